//! Simulations are held to Kepler's solution, to the orders of their schemes, and to Miki's runs.

use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::Value;
use warpbook::nbody::simulation::integrator::Precision;
use warpbook::nbody::simulation::levels::{BlockStep, census, step_ticks};
use warpbook::nbody::simulation::snapshot::Snapshot;
use warpbook::nbody::simulation::state::{Real4, State};

use crate::support::{assert_book_output, run, run_in};

/// Runs `nbody`, demands success, and returns the rows of its report.
#[track_caller]
pub fn succeed(folder: &Path, line: &str) -> Vec<Value> {
    let outcome = run_in(folder, &format!("nbody {line} --json"));
    assert_eq!(outcome.status, 0, "{line}: {}", outcome.stderr);
    let report: Value = serde_json::from_str(&outcome.stdout).unwrap();
    report["runs"].as_array().unwrap().clone()
}

/// Saves bodies as `start.h5`.
pub fn save_start(folder: &Path, bodies: Vec<Real4>, velocities: Vec<Real4>) {
    let state = State {
        bodies,
        velocities,
        ..State::default()
    };
    let snapshot = Snapshot {
        time: 0.0,
        state,
        ids: None,
        ledger: None,
    };
    std::fs::write(
        folder.join("start.h5"),
        snapshot.hdf5(Precision::Double).unwrap(),
    )
    .unwrap();
}

/// The path of a snapshot of the default run.
pub fn saved(folder: &Path, number: u32) -> PathBuf {
    folder.join(format!("dat/collapse_snp{number:03}.h5"))
}

/// The relative L2 difference of one array in two snapshots, whose rows are matched by ID.
fn difference(name: &str, ours: &Path, theirs: &Path) -> f64 {
    let read = |path: &Path| {
        let file = hdf5_pure::File::open(path).unwrap();
        let read = |name: &str| {
            file.dataset(&format!("particle/{name}"))
                .and_then(|data| data.read_f64())
        };
        let (values, n) = (read(name).unwrap(), read("mass").unwrap().len());
        let mut rows: Vec<_> = values.chunks(values.len() / n).enumerate().collect();
        if let Ok(ids) = read("ID") {
            rows.sort_by_key(|&(row, _)| ids[row] as u32);
        }
        Vec::from_iter(rows.into_iter().flat_map(|(_, row)| row).copied())
    };
    let (ours, theirs) = (read(ours), read(theirs));
    let error: f64 = ours.iter().zip(&theirs).map(|(a, b)| (a - b).powi(2)).sum();
    (error / theirs.iter().map(|b| b * b).sum::<f64>()).sqrt()
}

#[test]
fn two_bodies_follow_keplers_ellipse_on_the_simulator() {
    // The semi-major axis and the total mass are 1, so the mean anomaly is the time. The orbit is
    // tilted out of the xy plane, and begins at its pericentre.
    let e: f64 = 0.5;
    let tilted =
        |x: f64, y: f64, scale: f64, w: f64| [x * scale, 0.6 * y * scale, 0.8 * y * scale, w];
    let speed = ((1.0 + e) / (1.0 - e)).sqrt();
    let shares = [(0.75, 0.25), (-0.25, 0.75)];
    let kepler = |time: f64| {
        let anomaly = (0..100).fold(time, |anomaly, _| time + e * anomaly.sin());
        shares.map(|(share, mass)| {
            tilted(
                anomaly.cos() - e,
                (1.0 - e * e).sqrt() * anomaly.sin(),
                share,
                mass,
            )
        })
    };
    for (options, tolerance) in [
        ("--precision 32", 2e-3),
        ("--precision mixed --memory unified", 2e-3),
        ("--precision 64 --time-step 1/256", 5e-4),
        ("--scheme hermite --precision 32", 1e-4),
        ("--scheme hermite --precision mixed --no-potential", 1e-4),
        ("--scheme hermite --eta 0.02 --memory unified", 1e-7),
    ] {
        let folder = tempfile::tempdir().unwrap();
        save_start(
            folder.path(),
            kepler(0.0).into(),
            shares
                .map(|(share, _)| tilted(0.0, speed, share, 0.0))
                .into(),
        );
        succeed(
            folder.path(),
            &format!(
                "simulate --device sim --initial start.h5 --softening 0 --interval 1 --finish 6.5 {options}"
            ),
        );
        for number in 0..=7 {
            let snapshot = Snapshot::read(&saved(folder.path(), number)).unwrap();
            assert_eq!(snapshot.time, f64::from(number).min(6.5));
            for (got, exact) in snapshot
                .state
                .bodies
                .as_flattened()
                .iter()
                .zip(kepler(snapshot.time).as_flattened())
            {
                assert!(
                    (got - exact).abs() < tolerance,
                    "{options} at t = {}: {got}, not {exact}",
                    snapshot.time
                );
            }
        }
    }
}

#[test]
fn every_stage_moves_the_bodies_as_the_cpu_does() {
    let folder = tempfile::tempdir().unwrap();
    let last = |stage: &str, options: &str| {
        succeed(
            folder.path(),
            &format!(
                "simulate --num 150 --finish 1/64 --stage {stage} {options} --out {stage} --force"
            ),
        );
        saved(&folder.path().join(stage), 1)
    };
    for (options, stages, tolerance) in [
        (
            "--precision 32",
            &[
                "naive",
                "rsqrt",
                "shared",
                "registers",
                "split",
                "mutual",
                "leapfrog",
                "newton",
            ][..],
            1e-5,
        ),
        ("--precision 64", &["leapfrog", "newton"], 1e-12),
        ("--scheme hermite", &["hermite"], 1e-12),
    ] {
        let answer = last("cpu", options);
        for stage in stages {
            let ours = last(stage, options);
            for name in ["pos", "vel", "acc", "pot"] {
                assert!(
                    difference(name, &ours, &answer) < tolerance,
                    "{name} of {stage} {options}"
                );
            }
        }
    }
}

#[test]
fn the_orders_are_two_and_four() {
    let outcome = run("nbody convergence --stage cpu");
    assert_book_output("nbody/convergence", &outcome.stdout);
    for (scheme, order) in [("leapfrog", 2.0), ("hermite", 4.0)] {
        let prefix = format!("{scheme}: order ");
        let fitted: f64 = outcome
            .stdout
            .lines()
            .find_map(|line| line.strip_prefix(&prefix))
            .unwrap()
            .parse()
            .unwrap();
        assert!((fitted - order).abs() < 0.3, "{scheme}: {fitted}");
    }
}

#[test]
fn a_cold_sphere_collapses_and_settles() {
    let folder = tempfile::tempdir().unwrap();
    succeed(
        folder.path(),
        "simulate --stage cpu --num 256 --mass 4 --radius 2 --interval 1",
    );
    let ratio = |number| {
        Snapshot::read(&saved(folder.path(), number))
            .unwrap()
            .ledger
            .unwrap()
            .virial_ratio()
            .unwrap()
    };
    assert!((ratio(0) - 0.2).abs() < 0.03, "{}", ratio(0));
    assert!(ratio(2) > 0.6, "{}", ratio(2));
    assert!(((6..=10).map(ratio).sum::<f64>() / 5.0 - 0.5).abs() < 0.05);
}

#[test]
fn bodies_at_rest_or_without_mass_take_hermite_steps() {
    let folder = tempfile::tempdir().unwrap();
    // The body in the middle feels no force at all.
    let bodies = vec![[-1.0, 0.0, 0.0, 1.0], [0.0; 4], [1.0, 0.0, 0.0, 1.0]];
    save_start(folder.path(), bodies, vec![[0.0; 4]; 3]);
    for stage in ["cpu", "hermite"] {
        let rows = succeed(
            folder.path(),
            &format!(
                "simulate --initial start.h5 --scheme hermite --stage {stage} --interval 2 --finish 2 --force"
            ),
        );
        assert!(
            rows[0]["energy_error_worst"].as_f64().unwrap().abs() < 1e-5,
            "{rows:?}"
        );
    }
}

#[test]
fn a_body_whose_pulls_cancel_keeps_a_sensible_step() {
    // Three bodies circle a fourth, on which only rounding errors act.
    let folder = tempfile::tempdir().unwrap();
    let turns = [0.0, 1.0, 2.0].map(|k| (0.3 + k * std::f64::consts::TAU / 3.0).sin_cos());
    let bodies = turns.iter().map(|&(sin, cos)| [cos, sin, 0.0, 1.0]);
    let velocities = turns
        .iter()
        .map(|&(sin, cos)| [-1.25 * sin, 1.25 * cos, 0.0, 0.0]);
    save_start(
        folder.path(),
        bodies.chain([[0.0, 0.0, 0.0, 1.0]]).collect(),
        velocities.chain([[0.0; 4]]).collect(),
    );
    for options in [
        "--stage cpu",
        "--stage cpu --precision 32 --eta 0.001",
        "--precision 32",
    ] {
        let rows = succeed(
            folder.path(),
            &format!(
                "simulate --initial start.h5 --scheme hermite --interval 1 --finish 1 --force {options}"
            ),
        );
        assert!(
            rows[0]["energy_error_worst"].as_f64().unwrap().abs() < 1e-4,
            "{rows:?}"
        );
        assert!(
            rows[0]["step"].as_f64().unwrap() * rows[0]["eta"].as_f64().unwrap() < 50.0,
            "{rows:?}"
        );
    }
}

#[test]
fn the_cpu_repeats_the_reference_runs() {
    let reference = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/nbody-reference");
    if !reference.exists() {
        eprintln!("skipped: there is no {}", reference.display());
        return;
    }
    for (scheme, tolerance) in [("leapfrog", 1e-5), ("hermite", 1e-11)] {
        let folder = tempfile::tempdir().unwrap();
        let theirs = |number: u32| reference.join(format!("{scheme}4096_snp{number:03}.h5"));
        std::fs::copy(theirs(0), folder.path().join("start.h5")).unwrap();
        succeed(
            folder.path(),
            &format!("simulate --stage cpu --scheme {scheme} --initial start.h5 --finish 0.625"),
        );
        for name in ["acc", "pot"] {
            assert!(
                difference(name, &saved(folder.path(), 0), &theirs(0)) < tolerance,
                "{scheme} {name}"
            );
        }
        assert!(
            difference("pos", &saved(folder.path(), 5), &theirs(5)) < 1e-5,
            "{scheme}"
        );
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn block_steps_take_every_body_to_the_end_of_the_span(levels in prop::collection::vec(0..7, 1..20)) {
        let (mut step, mut reached) = (BlockStep::start(1.0, 0.1), vec![0; levels.len()]);
        while step.now < step_ticks(0) {
            step = step.next(&census(&levels)).unwrap();
            let due: Vec<usize> = (0..levels.len()).filter(|&i| reached[i] + step_ticks(levels[i]) == step.now).collect();
            prop_assert_eq!(due.len(), step.count);
            due.into_iter().for_each(|i| reached[i] = step.now);
        }
        prop_assert!(reached.iter().all(|&time| time == step_ticks(0)));
    }
}
