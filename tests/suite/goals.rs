//! Technique goals as data: how they are read, and what their mistakes are told.

use warpbook_course::{Bound, Goal, Stage, with_goals};

use crate::support::{check_as, solution, stage};

const GOAL: &str = r#"
[[goal]]
stages = ["base"]
figure = "atomics and remainders"
value = "(global_atomics + {rem.*}) / n + bin_count"
at_least = 11
cure = "do more"
"#;

fn base_with(goals: &str) -> anyhow::Result<Stage> {
    with_goals([stage("histogram/base")], goals).map(|[stage]| stage)
}

#[test]
fn a_goal_reckons_with_counts_opcodes_and_dimensions_beside_one_in_rust() {
    let stage = base_with(GOAL).unwrap().goal(Goal {
        figure: "steps",
        measure: |_, steps| steps,
        bound: Bound::AtLeast(1.0),
        cure: "",
    });
    let row = check_as(&stage, &solution("histogram/base"));
    let goals: Vec<_> = row.goals.iter().map(|it| (it.value, it.met)).collect();
    assert_eq!(goals, [(10.0, false), (131_072.0, true)]);
    assert_eq!(row.findings[0].cure, "Do more.");
}

#[test]
fn a_mistake_in_a_goal_names_its_line_and_cause() {
    for (old, new, line, cause) in [
        (
            "global_atomics",
            "global_atomic",
            2,
            "Did you mean `global_atomics`?",
        ),
        ("\"base\"", "\"bass\"", 2, "Did you mean `base`?"),
        ("at_least = 11", "", 2, "either `at_most` or `at_least`"),
        ("at_least", "atleast", 6, "unknown field `atleast`"),
        (
            "bin_count",
            "{chain in histogam}",
            2,
            "Did you mean `histogram`?",
        ),
        ("/ n +", "/ n + *", 5, "is not a formula"),
    ] {
        let error = base_with(&GOAL.replace(old, new)).err().unwrap();
        let said = format!("{error:#}");
        assert!(
            said.contains(&format!("line {line}")) && said.contains(cause),
            "{said}"
        );
    }
}
