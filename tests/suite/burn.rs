//! `utilization burn`, the load test, as far as the simulator can take it.

use serde_json::Value;

use crate::support::{assert_book_output, run};

const BURN: &str = "utilization burn --device sim,sim --size 70x50x20";

#[test]
fn burn_ends_by_itself_and_invents_no_readings() {
    let outcome = run(&format!("{BURN} --seconds 0.2 --json"));
    assert_eq!(outcome.status, 0);
    let report: Value = serde_json::from_str(&outcome.stdout).unwrap();
    for card in [&report["cards"][0], &report["cards"][1]] {
        assert_eq!(card["verdict"], "pass");
        assert!(card["products"].as_u64().unwrap() > 0);
        assert!(card["rate"].is_null() && card["power_watts"].is_null());
    }
}

#[test]
fn burn_notices_one_flipped_bit_and_names_the_card() {
    let outcome = run(&format!("{BURN} --repeat 5 --corrupt 3"));
    assert_eq!(outcome.status, 1);
    let blame = "simulator 1 failed on product 3: 1 of 3500 values changed";
    assert!(outcome.stdout.contains(blame), "{}", outcome.stdout);
    assert_book_output("utilization/burn_corrupt", &outcome.stdout);
}

#[cfg(unix)]
#[test]
fn burn_stops_cleanly_on_ctrl_c() {
    use std::{
        io::{BufRead, BufReader},
        process::{Command, Stdio},
    };

    let folder = tempfile::tempdir().unwrap();
    let mut command = crate::support::command(folder.path(), &format!("{BURN} --seconds 100"));
    let mut child = command
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    // The first line of its log shows that it is under way.
    let mut log = BufReader::new(child.stderr.take().unwrap()).lines();
    assert!(log.next().unwrap().unwrap().contains("utilization"));
    let interrupt = format!("kill -INT {}", child.id());
    Command::new("sh")
        .args(["-c", &interrupt])
        .status()
        .unwrap();

    let output = child.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(0));
    assert!(String::from_utf8_lossy(&output.stdout).contains("stopped early"));
}
