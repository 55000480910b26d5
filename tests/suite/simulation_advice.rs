//! What a run does unasked: its defaults, its warnings, and stopping when it cannot end.

use warpbook::nbody::simulation::snapshot::Snapshot;

use crate::simulation_physics::{saved, succeed};
use crate::support::{run, run_in};

#[test]
fn an_option_that_does_nothing_is_named() {
    let simulate = "simulate --stage cpu --num 4 --finish 0";
    let benchmark = "benchmark --num_min 4 --num_max 4 --elapse_min 0";
    let convergence = "convergence --stage cpu --num 4 --runs 2";
    for (command, options, idle) in [
        (simulate, "--eta 0.1", Some("--eta")),
        (
            simulate,
            "--scheme hermite --time-step 1/128",
            Some("--time_step"),
        ),
        (simulate, "--memory unified", Some("--memory")),
        (simulate, "--scheme hermite --eta 0.1", None),
        (benchmark, "--finish 1", Some("--finish")),
        (benchmark, "--scheme leapfrog --eta 0.1", Some("--eta")),
        (convergence, "--scheme leapfrog --eta 0.1", Some("--eta")),
        (convergence, "--eta 0.1 --time_step 1/256", None),
    ] {
        let outcome = run(&format!("nbody {command} {options}"));
        assert_eq!(outcome.status, 0, "{}", outcome.stderr);
        let warnings = outcome.stderr.lines();
        let named =
            warnings.filter_map(|it| it.strip_prefix("Warning: ")?.split_once(" has no effect"));
        assert_eq!(
            Vec::from_iter(named.map(|it| it.0)),
            idle.as_slice(),
            "{command} {options}"
        );
    }
}

#[test]
fn a_pair_that_rounding_has_trapped_stops_the_run() {
    let outcome = run(
        "nbody simulate --stage cpu --scheme hermite --precision 32 --num 64 --softening 0 --virial 0",
    );
    assert_eq!(outcome.status, 2);
    for words in ["t = 0.068", "two bodies are so close", "--softening"] {
        assert!(outcome.stderr.contains(words), "{}", outcome.stderr);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_standard_error_that_cannot_be_written_stops_nothing() {
    for line in [
        "nbody benchmark --num_min 4 --num_max 8 --elapse_min 0",
        "nbody simulate --stage cpu --num 4 --finish 0.125 --eta 0.1 --time_step 0.1",
    ] {
        let folder = tempfile::tempdir().unwrap();
        let outcome = crate::support::run_after(folder.path(), "exec 2>/dev/full", line);
        assert!(
            outcome.status == 0 && outcome.stdout.contains("log"),
            "{line}"
        );
    }
}

#[test]
fn the_simulators_default_run_keeps_its_energy_and_settles_even_if_it_is_resumed() {
    let folder = tempfile::tempdir().unwrap();
    succeed(folder.path(), "simulate --finish 0.125");
    let outcome = run_in(
        folder.path(),
        "nbody simulate --stage cpu --initial dat/collapse_snp001.h5",
    );
    // Another softening would be told of here, as a change in energy.
    assert_eq!((outcome.status, outcome.stderr.as_str()), (0, ""));
    let ledger = Snapshot::read(&saved(folder.path(), 80))
        .unwrap()
        .ledger
        .unwrap();
    assert!(ledger.worst.energy.unwrap().abs() < 1e-3, "{ledger:?}");
    assert!(
        (ledger.virial_ratio().unwrap() - 0.5).abs() < 0.1,
        "{ledger:?}"
    );
}

#[test]
fn the_simulators_default_study_shows_both_orders() {
    let folder = tempfile::tempdir().unwrap();
    let rows = succeed(folder.path(), "convergence --runs 2");
    let orders = rows.iter().map(|row| row["order"].as_f64().unwrap());
    let is_near = |(got, order): (f64, f64)| (got - order).abs() < 0.3;
    assert!(
        rows.len() == 4 && orders.zip([2.0, 2.0, 4.0, 4.0]).all(is_near),
        "{rows:?}"
    );
}
