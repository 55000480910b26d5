//! Every stage's goals reject a lazy kernel and accept an honest one that is not our solution.
//!
//! Each chapter's file and `tests/cases` have the lazy kernels that are particular to a stage.

use std::fs;

use rayon::prelude::*;
use warpbook_course::{Row, Stage, Verdict, present};

use crate::support::{check_in_full, exercises, solution};

/// The same file, but block 0 of each launch does the work of every block in turn.
fn in_one_block(text: &str) -> String {
    let mut lazy = "__device__ bool is_first() { return blockIdx.x + blockIdx.y == 0; }\n\
                    __shared__ uint3 pretended;\n#define blockIdx pretended\n"
        .to_owned();
    let mut rest = text;
    while let Some(at) = rest.find("__global__") {
        let start = at + rest[at..].find("\n{\n").unwrap() + 3;
        let end = start + rest[start..].find("\n}\n").unwrap();
        lazy += &format!(
            "{}if (!is_first()) return;
            for (unsigned turn = 0; turn < gridDim.x * gridDim.y; turn++) {{
                __syncthreads();
                if (threadIdx.x + threadIdx.y == 0) pretended = {{turn % gridDim.x, turn / gridDim.x, 0}};
                __syncthreads();
                [=]() mutable {{\n{}\n}}();
            }}",
            &rest[..start],
            &rest[start..end]
        );
        rest = &rest[end..];
    }
    lazy + rest
}

/// Demands that every stage for which there is a text gets a fitting row.
fn assert_each(text: impl Fn(&str, &Stage) -> Option<String> + Sync, fits: fn(&Row) -> bool) {
    let faults = exercises().into_par_iter().filter_map(|(path, stage)| {
        let row = check_in_full(&path, &text(&path, &stage)?);
        let fault = format!("{path}: {:?}\n{}\n", row.goals, present::feedback(&row));
        (!fits(&row)).then_some(fault)
    });
    let faults: String = faults.collect();
    assert!(faults.is_empty(), "{faults}");
}

#[test]
fn only_three_first_stages_have_no_goal() {
    let mut free = exercises();
    free.retain(|(_, stage)| stage.techniques.is_empty());
    let free = Vec::from_iter(free.into_iter().map(|(path, _)| path));
    assert_eq!(free, ["histogram/base", "matmul/naive", "nbody/naive"]);
}

#[test]
fn every_lesson_states_the_bounds_of_its_goals() {
    for (path, stage) in exercises() {
        let lesson = stage.solution().unwrap().path.replace(".cu", ".md");
        let lesson = fs::read_to_string(format!("book/src/{lesson}")).unwrap();
        let (_, goals) = lesson.split_once("**Technique goal").unwrap_or_default();
        let goals = goals.split("```").next().unwrap().to_lowercase();
        let goals = Vec::from_iter(goals.split_whitespace()).join(" ");
        for technique in &stage.techniques {
            let bound = technique.bound.to_string();
            assert!(
                goals.contains(&bound),
                "{path} lacks `{bound} {}`",
                technique.figure
            );
        }
    }
}

#[test]
#[ignore = "takes a minute or two; .ci/run runs it"]
fn one_block_that_does_everything_misses_a_goal() {
    assert_each(
        |path, stage| (!stage.techniques.is_empty()).then(|| in_one_block(&solution(path))),
        |row| row.verdict == Verdict::Fail && row.is_right(),
    );
}

#[test]
#[ignore = "takes a minute or two; .ci/run runs it"]
fn kernels_written_without_sight_of_the_solutions_pass() {
    let honest = |stage: &Stage| format!("tests/honest/{}", stage.solution().unwrap().path);
    assert_each(
        |_, stage| Some(fs::read_to_string(honest(stage)).unwrap()),
        |row| row.verdict == Verdict::Pass,
    );
}

#[test]
#[ignore = "takes a minute or two; .ci/run runs it"]
fn the_solutions_pass_at_a_cards_size_too() {
    assert_each(
        |path, _| Some(solution(path)),
        |row| row.verdict == Verdict::Pass,
    );
}
