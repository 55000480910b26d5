//! `--precision 128`.

use warpbook::nbody::simulation::snapshot::Snapshot;

use crate::simulation_physics::{saved, succeed};
use crate::support::{assert_book_output, run, run_in};

#[test]
fn the_error_in_128_bits_still_falls_at_the_order_where_64_bits_have_a_floor() {
    let folder = tempfile::tempdir().unwrap();
    let outcome = run_in(folder.path(), "nbody convergence --precision 64,128");
    let orders = outcome.stdout.lines().filter(|it| it.contains(": order"));
    assert_book_output(
        "nbody/floor",
        &String::from_iter(orders.map(|it| format!("{it}\n"))),
    );
    let plot = std::fs::read_to_string(folder.path().join("fig/convergence_order.svg")).unwrap();
    assert_eq!(plot.matches(": order").count(), 4);

    let log = csv::Reader::from_path(folder.path().join("log/convergence_order.csv")).unwrap();
    let errors = log
        .into_records()
        .map(|row| row.unwrap()[4].parse().unwrap());
    let errors: Vec<f64> = errors.collect();
    assert_eq!(errors.len(), 48);
    for (runs, order) in errors.chunks(24).zip([2.0, 4.0]) {
        let (double, quad) = runs.split_at(12);
        assert!((double[0] / quad[0] - 1.0).abs() < 1e-3, "{runs:?}");
        assert!(double[11] > 10.0 * quad[11], "{runs:?}");
        for pair in quad[6..].windows(2) {
            assert!(
                ((pair[0] / pair[1]).log2() - order).abs() < 0.05,
                "{quad:?}"
            );
        }
    }
}

#[test]
fn a_snapshot_holds_the_nearest_doubles_and_a_restart_says_so() {
    for scheme in ["leapfrog", "hermite"] {
        let folder = tempfile::tempdir().unwrap();
        let line = format!("simulate --stage cpu --scheme {scheme} --num 4 --finish 0.125");
        let rows = succeed(folder.path(), &format!("{line} --precision 128"));
        assert_eq!([&rows[0]["FP_L"], &rows[0]["FP_M"]], [128, 128]);
        succeed(
            folder.path(),
            &format!("{line} --precision 64 --out double"),
        );

        let file = hdf5_pure::File::open(saved(folder.path(), 1)).unwrap();
        assert_eq!(
            file.dataset("particle/pos").unwrap().dtype().unwrap(),
            hdf5_pure::DType::F64
        );
        let [quad, double] = [folder.path(), &folder.path().join("double")].map(|run| {
            Snapshot::read(&saved(run, 1))
                .unwrap()
                .state
                .bodies
                .concat()
        });
        assert!(quad != double && quad.iter().zip(double).all(|(a, b)| (a - b).abs() < 1e-14));

        let again = format!(
            "nbody simulate --scheme {scheme} --precision 128 --finish 0.25 --initial dat/collapse_snp001.h5"
        );
        let outcome = run_in(folder.path(), &again);
        assert!(
            outcome.status == 0 && outcome.stderr.contains("keeps 64 bits"),
            "{}",
            outcome.stderr
        );
    }
}

#[test]
fn a_gpu_stage_refuses_it_with_the_reason() {
    for line in [
        "simulate --stage newton",
        "convergence --stage hermite",
        "benchmark --stage naive",
    ] {
        let outcome = run(&format!("nbody {line} --precision 128"));
        let cause = "no hardware for 128-bit floats";
        assert!(
            outcome.status == 2 && outcome.stderr.contains(cause),
            "{line}: {}",
            outcome.stderr
        );
    }
}
