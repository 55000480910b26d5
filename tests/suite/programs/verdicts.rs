//! Each program in `tests/programs` gets its verdict and its line.
//!
//! The first line of one says `pass`, `finding` or a finding's kind; the labels are model-labelled.
//! A right program prints `ok` last. In a wrong one, the lines that may be named end in `// <-`.

use std::fs;

use rayon::prelude::*;

use super::{repository, run};
use crate::support::json_of;

fn fault(folder: &str, name: &str) -> Option<String> {
    let options = if folder == "hopper" {
        "--arch sm_90a"
    } else {
        ""
    };
    let folder = repository().join("tests/programs").join(folder);
    let text = fs::read_to_string(folder.join(name)).unwrap();
    let expected = text
        .lines()
        .next()
        .unwrap()
        .strip_prefix("// expect: ")
        .unwrap();
    let outcome = run(&folder, &format!("--json {options} {name}"));
    let report = json_of(&outcome);
    let (first, stdout) = (&report["findings"][0], report["stdout"].as_str().unwrap());
    let is_right = match expected {
        "pass" => outcome.status == 0 && stdout.ends_with("ok\n") && !stdout.contains("wrong"),
        _ => {
            let line = first["line"]
                .as_u64()
                .and_then(|it| text.lines().nth(it as usize - 1));
            (outcome.status, &report["verdict"], &first["file"])
                == (1, &"fail".into(), &name.into())
                && line.is_some_and(|it| it.ends_with("// <-"))
                && (first["kind"] == expected
                    || expected == "finding" && first["kind"] != "unsupported")
        }
    };
    (!is_right).then(|| format!("{name}: {} {stdout}", report["findings"]))
}

fn judge_all(folder: &str, least: usize) {
    let entries = fs::read_dir(repository().join("tests/programs").join(folder)).unwrap();
    let names = entries.map(|it| it.unwrap().file_name().into_string().unwrap());
    let names = Vec::from_iter(names.filter(|it| it.ends_with(".cu")));
    assert!(names.len() >= least);
    let faults: Vec<String> = names
        .par_iter()
        .filter_map(|it| fault(folder, it))
        .collect();
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

#[test]
fn common_programs_get_their_verdicts_and_lines() {
    judge_all("common", 25);
}

#[test]
#[ignore = "takes a minute; .ci/run runs it"]
fn further_programs_get_their_verdicts_and_lines() {
    judge_all("further", 25);
}

#[test]
#[ignore = "takes half a minute; .ci/run runs it"]
fn hopper_programs_get_their_verdicts_and_lines() {
    judge_all("hopper", 10);
}

#[test]
fn return_codes_are_those_of_an_h100() {
    let folder = repository().join("tests/programs");
    let faults = ["", "address", "host", "misaligned", "assert", "trap"];
    let outputs = faults.map(|it| run(&folder, &format!("return-codes.cu -- {it}")).stdout);
    let recorded = fs::read_to_string(folder.join("return-codes.txt")).unwrap();
    let ours = outputs.concat();
    assert!(
        ours == recorded,
        "{}",
        similar::TextDiff::from_lines(&recorded, &ours).unified_diff()
    );
}
