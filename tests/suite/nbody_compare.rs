//! `nbody compare` on the CPU. The tests that need g++ are ignored unless asked for.

use std::fs;

use serde_json::Value;
use warpbook::nbody::compare::{HERMITE_VERSIONS, VERSIONS, Version};

use crate::support::{Outcome, command, run, run_in};

fn rows(outcome: &Outcome) -> Vec<Value> {
    let report: Value = serde_json::from_str(&outcome.stdout).expect(&outcome.stderr);
    report["stages"].as_array().unwrap().clone()
}

/// A scheme's option, and its versions.
type Scheme = (&'static str, &'static [Version]);
static LEAPFROG: Scheme = ("", &VERSIONS);
static HERMITE: Scheme = ("--scheme hermite", HERMITE_VERSIONS);

/// The first finding on `openacc` with `old` replaced by `new`.
fn finding((scheme, versions): Scheme, old: &str, new: &str) -> Value {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    let version = versions.iter().find(|it| it.name == "openacc").unwrap();
    assert!(version.solution.text.contains(old));
    let text = version.solution.text.replace(old, new);
    fs::write(folder.join("mine.cpp"), text.replace('\n', "\r\n")).unwrap();
    let line = "nbody compare --compiler g++ --stage openacc --kernel mine.cpp --json";
    let outcome = run_in(folder, &format!("{line} {scheme}"));
    let row = &rows(&outcome)[0];
    assert_eq!((outcome.status, &row["verdict"]), (1, &"fail".into()));
    assert!(row["timing"].is_null() && row["ran_on"].is_null());
    row["findings"][0].clone()
}

#[test]
fn a_missing_compiler_skips_and_names_the_package() {
    let folder = tempfile::tempdir().unwrap();
    let mut command = command(folder.path(), "nbody compare");
    let output = command.env("PATH", folder.path()).output().unwrap();
    assert!(output.status.success());
    insta::assert_snapshot!(String::from_utf8(output.stdout).unwrap());
}

#[test]
fn the_stubs_are_todo() {
    for (scheme, versions) in [LEAPFROG, HERMITE] {
        let root = tempfile::tempdir().unwrap();
        for version in versions {
            let path = root.path().join("kernels").join(version.solution.path);
            warpbook_course::write_atomically(&path, version.solution.stub().as_bytes()).unwrap();
        }
        let outcome = run_in(
            root.path(),
            &format!("nbody compare --exercise --json {scheme}"),
        );
        assert_eq!(outcome.status, 1);
        let rows = rows(&outcome);
        assert!(
            rows[..versions.len()]
                .iter()
                .all(|it| it["verdict"] == "todo")
        );
    }
}

#[test]
fn a_wrong_call_is_refused_with_its_cause() {
    for (line, cause) in [
        ("--stage openac", "Did you mean `openacc`?"),
        ("--kernel mine.cpp", "exactly one --stage"),
        ("--size 3000000", "the limit is 2097152"),
        ("--compiler no-such-program", "--compiler no-such-program"),
        ("--run nowhere", "nbody compare --build DIR"),
        ("--device sim,sim", "one --device"),
    ] {
        let outcome = run(&format!("nbody compare {line}"));
        assert_eq!(outcome.status, 2, "{line}");
        assert!(outcome.stderr.contains(cause), "{}", outcome.stderr);
    }
}

#[test]
fn a_version_or_scheme_that_the_folder_lacks_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let mut build = command(folder.path(), "nbody compare --build a --stage plain");
    assert!(build.env("PATH", "").output().unwrap().status.success());
    let outcome = run_in(folder.path(), "nbody compare --run a --stage openacc");
    assert!(outcome.status == 2 && outcome.stderr.contains("built without `openacc`"));
    let outcome = run_in(folder.path(), "nbody compare --run a --scheme hermite");
    assert!(outcome.status == 2 && outcome.stderr.contains("the other scheme"));
}

#[test]
fn a_folder_with_other_files_is_not_built_into() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("plain-exact"), "mine").unwrap();
    let outcome = run_in(folder.path(), "nbody compare --build .");
    assert!(outcome.status == 2 && outcome.stderr.contains("holds other files"));
    let kept = fs::read_to_string(folder.path().join("plain-exact"));
    assert_eq!(kept.unwrap(), "mine");
}

#[test]
#[ignore = "needs g++; .ci/run runs it"]
fn with_gcc_every_version_is_right_and_says_that_it_ran_on_the_cpu() {
    for (scheme, versions) in [LEAPFROG, HERMITE] {
        let folder = tempfile::tempdir().unwrap();
        let built = run_in(
            folder.path(),
            &format!("nbody compare --compiler g++ --build a {scheme}"),
        );
        assert_eq!(built.status, 0, "{}{}", built.stdout, built.stderr);
        fs::rename(folder.path().join("a"), folder.path().join("b")).unwrap();

        let outcome = run_in(folder.path(), "nbody compare --run b --size 1001 --json");
        assert_eq!(outcome.status, 0, "{}", outcome.stdout);
        let rows = rows(&outcome);
        for version in versions {
            let row = rows.iter().find(|it| it["name"] == version.name).unwrap();
            assert_eq!([&row["verdict"], &row["ran_on"]], ["pass", "cpu"], "{row}");
            assert_eq!(row["bodies"], 1001);
        }
        assert!(rows.iter().all(|it| it["ran_on"] != "gpu"));
    }
}

#[test]
#[ignore = "needs g++; .ci/run runs it"]
fn with_gcc_mistakes_are_findings_and_get_no_time() {
    let broken = finding(LEAPFROG, "field[i] = sum;", "field[i] = total;");
    assert_eq!([&broken["kind"], &broken["file"]], ["compile", "mine.cpp"]);
    assert_eq!(broken["line"], 17);

    let wrong = finding(LEAPFROG, "j < n;", "j < n - 1;");
    assert_eq!(wrong["kind"], "wrong-result");

    let stopped = finding(LEAPFROG, "field[i] = sum;", "__builtin_trap();");
    assert!(stopped["message"].as_str().unwrap().contains("stopped"));
}

#[test]
#[ignore = "needs g++; .ci/run runs it"]
fn with_gcc_a_wrong_jerk_fails() {
    for (old, new) in [
        ("-3 * dot", "3 * dot"),
        ("const double closing", "const float closing"),
    ] {
        let wrong = finding(HERMITE, old, new);
        assert_eq!(wrong["kind"], "wrong-result");
        assert!(
            wrong["message"].as_str().unwrap().contains("jerks["),
            "{wrong}"
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
#[ignore = "needs g++; .ci/run runs it"]
fn with_gcc_the_machines_trouble_is_no_finding() {
    let folder = tempfile::tempdir().unwrap();
    let line = "nbody compare --compiler g++ --stage plain";
    // The sources fit in files of 8 KiB, and the program does not.
    let outcome = crate::support::run_after(folder.path(), "trap '' XFSZ; ulimit -f 16", line);
    assert_eq!(outcome.status, 2, "{}", outcome.stdout);
    assert!(
        outcome.stderr.contains("even the finished `plain`"),
        "{}",
        outcome.stderr
    );
}
