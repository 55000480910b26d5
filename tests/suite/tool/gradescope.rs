//! The autograder's bundle, run in the layout that Gradescope gives it.

use std::{fs, process::Command};

use serde_json::{Value, json};
use zip::ZipArchive;

use super::{
    Folder, assert_has,
    course::{NAIVE, convolution},
    exports::{file, zip},
};
use crate::support::{Outcome, outcome_of, solution};

/// Writes a bundle with these options, and unpacks it as Gradescope does.
fn install(folder: &Folder, options: &str) {
    folder.succeeds(&format!("autograder gradescope --out a.zip {options}"));
    let mut bundle = ZipArchive::new(fs::File::open(folder.path("a.zip")).unwrap()).unwrap();
    bundle.extract(folder.path("autograder/source")).unwrap();
    let script = |place: &str| folder.path(&format!("autograder/{place}run_autograder"));
    fs::copy(script("source/"), script("")).unwrap();
}

/// Runs the autograder with the compilers that the other tests have fetched.
fn run_autograder(folder: &Folder) -> Outcome {
    let cache = warpbook_device::cache().unwrap();
    let mut script = Command::new("bash");
    script.arg("run_autograder").env("WARPBOOK_CACHE", cache);
    outcome_of(script.current_dir(folder.path("autograder")))
}

#[track_caller]
fn results(folder: &Folder) -> Value {
    let outcome = run_autograder(folder);
    assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    serde_json::from_str(&folder.read("autograder/results/results.json")).unwrap()
}

#[test]
fn the_bundle_marks_a_flat_upload_and_gives_no_score_when_it_breaks() {
    let folder = Folder::empty();
    install(
        &folder,
        "--stages guard,matrix --weights 2,3 --seed 987654321",
    );
    folder.write(
        "autograder/submission/02_Guard.cu",
        solution("basics/guard"),
    );
    let results = results(&folder);
    assert_eq!(results["score"], 2.0);
    let tests = results["tests"].as_array().unwrap().iter();
    let tests = tests.map(|it| json!([it["name"], it["score"], it["max_score"], it["status"]]));
    assert_eq!(
        Vec::from_iter(tests),
        [
            json!(["basics/guard: pass", 2.0, 2.0, "passed"]),
            json!(["basics/matrix: missing", 0.0, 3.0, "failed"]),
        ]
    );
    assert!(!results.to_string().contains("987654321"));

    folder.write("autograder/source/scheme.toml", "");
    assert_eq!(run_autograder(&folder).status, 1);
    assert!(!folder.path("autograder/results/results.json").exists());
}

#[test]
#[ignore = "slow; run by .ci/run"]
fn the_bundle_carries_an_instructors_own_chapter() {
    let folder = convolution();
    install(&folder, "--from course --stages convolution/naive");
    fs::remove_dir_all(folder.path("course")).unwrap();
    assert_has(&folder.read("autograder/source/packages.txt"), "g++");
    folder.write("autograder/submission/01_naive.cu", NAIVE);
    assert_eq!(results(&folder)["score"], 1.0);
}

#[test]
fn a_wheel_whose_program_would_not_do_is_refused() {
    let folder = Folder::empty();
    let ours = format!("warpbook-{}", env!("CARGO_PKG_VERSION"));
    for (name, words) in [
        ("torch-2.0", "not of this version"),
        (&ours, "no program for Linux on x86-64"),
    ] {
        let program = file(&format!("{name}.data/scripts/warpbook"), "#!/bin/sh");
        folder.write("w.whl", zip(&[program]));
        folder.refuses("autograder gradescope --out a.zip --wheel w.whl", words);
    }
}
