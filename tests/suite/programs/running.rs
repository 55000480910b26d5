//! A running program's input, output and end.

use std::{
    fs,
    io::{BufRead, BufReader, Write},
    path::Path,
    process::{Command, Stdio},
};

use serde_json::json;

use super::{repository, run, runner};
use crate::support::json_of;

const PROGRAM: &str = "tests/programs/manners.cu";

#[test]
fn output_appears_before_the_input_that_it_asks_for() {
    let mut command = runner(repository(), &format!("{PROGRAM} -- echo"));
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut child = command.spawn().unwrap();
    let mut lines = BufReader::new(child.stdout.take().unwrap())
        .lines()
        .map(Result::unwrap);
    assert_eq!(lines.next().unwrap(), "a number?");
    child.stdin.take().unwrap().write_all(b"41\n").unwrap();
    assert_eq!(Vec::from_iter(lines), ["device 41"]);
    assert!(child.wait().unwrap().success());
}

#[test]
fn the_report_has_the_programs_status_output_and_launches() {
    let failed = run(repository(), &format!("{PROGRAM} --json -- fail"));
    let expected = json!({
        "schema": 1, "device": "simulator", "verdict": "fail", "exit_code": 7, "stdout": "",
        "stderr": "no\n", "findings": [], "launches": [], "notes": [],
    });
    let mut report = json_of(&failed);
    let usage = report.as_object_mut().unwrap().remove("usage").unwrap();
    assert_eq!(
        (failed.status, report, &usage["copies"]),
        (1, expected, &json!(0.0))
    );

    let report = json_of(&run(repository(), &format!("{PROGRAM} --json -- forget")));
    let launch = &report["launches"][0];
    assert_eq!(
        (&launch["kernel"], &launch["grid"], &launch["block"]),
        (&json!("greet"), &json!([2, 3, 1]), &json!([1, 1, 1]))
    );
    assert!(launch["counters"]["instructions"].as_u64().unwrap() >= 6);
    assert_eq!(
        (&report["verdict"], &report["stdout"]),
        (&json!("pass"), &json!(""))
    );
    assert!(
        report["notes"][0]
            .as_str()
            .unwrap()
            .contains("`printf` was lost")
    );
}

#[test]
fn a_long_launch_says_so_early_and_an_interruption_leaves_nothing_behind() {
    let scratch = tempfile::tempdir().unwrap();
    let mut command = runner(repository(), &format!("{PROGRAM} -- toil"));
    command
        .env("TMPDIR", scratch.path())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    let mut child = command.spawn().unwrap();
    let (mut processes, mut warning) = (String::new(), String::new());
    BufReader::new(child.stdout.as_mut().unwrap())
        .read_line(&mut processes)
        .unwrap();
    BufReader::new(child.stderr.as_mut().unwrap())
        .read_line(&mut warning)
        .unwrap();

    let interrupt = format!("kill -INT {}", child.id());
    assert!(
        Command::new("sh")
            .args(["-c", &interrupt])
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert!(
        warning.contains("this launch of `toil` will take"),
        "{warning}"
    );
    let exist = processes
        .split_whitespace()
        .map(|it| Path::new("/proc").join(it).exists());
    assert_eq!(Vec::from_iter(exist), [false, false]);
    assert_eq!(fs::read_dir(scratch.path()).unwrap().count(), 0);
}
