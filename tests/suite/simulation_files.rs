//! The simulation's subcommands as they are used: their files, their refusals, and whose kernels run.

use std::fs;
use std::path::Path;

use warpbook::nbody::simulation::snapshot::Snapshot;

use crate::simulation_physics::{save_start, saved, succeed};
use crate::support::{assert_book_output, run, run_in, solution, stage};

const SMALL: &str = "simulate --stage cpu --num 20";

fn names(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    let mut names: Vec<String> = entries
        .map(|entry| entry.unwrap().file_name().into_string().unwrap())
        .collect();
    names.sort();
    names
}

#[track_caller]
fn assert_refused(folder: &Path, line: &str, cause: &str) {
    let outcome = run_in(folder, &format!("nbody {line}"));
    assert!(
        outcome.status == 2 && outcome.stderr.contains(cause),
        "{line}: {}",
        outcome.stderr
    );
}

#[test]
fn a_run_leaves_snapshots_a_log_and_pictures_that_plot_redraws() {
    let folder = tempfile::tempdir().unwrap();
    let at = |path: &str| folder.path().join("run").join(path);
    succeed(
        folder.path(),
        &format!("{SMALL} --finish 0.125 --out run --file a&b"),
    );
    assert_eq!(
        names(&at("dat")),
        [
            "a&b_snp000.h5",
            "a&b_snp000.xdmf",
            "a&b_snp001.h5",
            "a&b_snp001.xdmf"
        ]
    );
    assert!(
        fs::read_to_string(at("dat/a&b_snp001.xdmf"))
            .unwrap()
            .contains(">a&amp;b_snp001.h5:/particle/pos<")
    );
    let header = "exec,N,time[s],step,time_per_step[s],interactions_per_sec,Flop/s,FP_L,FP_M,dt,energy_error_final,energy_error_worst";
    assert!(
        fs::read_to_string(at("log/a&b_run.csv"))
            .unwrap()
            .starts_with(&format!("{header}\nleapfrog:cpu,20,"))
    );

    let pictures = || {
        Vec::from_iter(
            names(&at("fig"))
                .iter()
                .map(|name| fs::read(at("fig").join(name)).unwrap()),
        )
    };
    let drawn = pictures();
    assert_eq!(drawn.len(), 5);
    fs::remove_dir_all(at("fig")).unwrap();
    assert_eq!(
        run_in(folder.path(), "nbody plot --out run --file a&b").status,
        0
    );
    assert!(pictures() == drawn);
}

#[test]
fn an_earlier_run_is_replaced_only_by_force_and_its_log_never() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, log) = (folder.path(), folder.path().join("log/collapse_run.csv"));
    succeed(folder, &format!("{SMALL} --finish 0.5"));
    assert_refused(folder, &format!("{SMALL} --finish 0.125"), "--force");
    assert_eq!(names(&folder.join("dat")).len(), 10);

    // As a spreadsheet would save it.
    fs::write(
        &log,
        format!(
            "\u{FEFF}{}",
            fs::read_to_string(&log)
                .unwrap()
                .trim()
                .replace('\n', "\r\n")
        ),
    )
    .unwrap();
    succeed(folder, &format!("{SMALL} --finish 0.125 --force"));
    assert_eq!(names(&folder.join("dat")).len(), 4);
    let two_runs = fs::read_to_string(&log).unwrap();
    assert_eq!(two_runs.lines().count(), 3);

    succeed(
        folder,
        &format!("{SMALL} --finish 0.125 --force --scheme hermite"),
    );
    assert!(fs::read_to_string(&log).unwrap().contains(",eta,"));
    assert_eq!(
        fs::read_to_string(log.with_extension("1.csv")).unwrap(),
        two_runs
    );
}

#[test]
fn a_resumed_run_ends_as_an_unbroken_one_does() {
    let folder = tempfile::tempdir().unwrap();
    let folder = folder.path();
    succeed(
        folder,
        &format!("{SMALL} --precision 64 --finish 0.5 --out whole"),
    );
    succeed(folder, &format!("{SMALL} --precision 64 --finish 0.25"));
    assert_refused(
        folder,
        &format!("{SMALL} --initial dat/collapse_snp001.h5"),
        "collapse_snp002.h5 is from an earlier run",
    );
    assert_refused(
        folder,
        &format!("{SMALL} --initial dat/collapse_snp002.h5 --finish 0.1"),
        "before the start",
    );
    succeed(
        folder,
        &format!("{SMALL} --precision 64 --finish 0.5 --initial dat/collapse_snp002.h5"),
    );

    let [resumed, whole] =
        [folder, &folder.join("whole")].map(|run| Snapshot::read(&saved(run, 4)).unwrap());
    assert_eq!((resumed.time, &resumed.state), (whole.time, &whole.state));
    let error = |snapshot: &Snapshot| snapshot.ledger.unwrap().worst.energy.unwrap();
    assert!((error(&resumed) - error(&whole)).abs() < 1e-14);
}

#[test]
fn force_keeps_the_snapshot_that_the_run_starts_from() {
    let folder = tempfile::tempdir().unwrap();
    succeed(folder.path(), &format!("{SMALL} --finish 0.5"));
    let start = fs::read(saved(folder.path(), 1)).unwrap();
    succeed(
        folder.path(),
        &format!("{SMALL} --initial ./dat/collapse_snp001.h5 --finish 0.25 --precision 64 --force"),
    );
    assert_eq!(fs::read(saved(folder.path(), 1)).unwrap(), start);
    assert_eq!(names(&folder.path().join("dat")).len(), 6);
}

#[test]
fn a_step_that_does_not_divide_the_interval_is_shortened() {
    let folder = tempfile::tempdir().unwrap();
    save_start(
        folder.path(),
        vec![[0.0, 0.0, 0.0, 1.0]],
        vec![[1.0, 0.0, 0.0, 0.0]],
    );
    let rows = succeed(
        folder.path(),
        "simulate --stage cpu --initial start.h5 --interval 0.1 --time_step 0.03 --finish 0.25",
    );
    assert_eq!(
        (rows[0]["dt"].as_f64(), rows[0]["step"].as_u64()),
        (Some(0.025), Some(10))
    );
    for (number, time) in [(1, 0.1), (2, 0.2), (3, 0.25)] {
        let snapshot = Snapshot::read(&saved(folder.path(), number)).unwrap();
        assert_eq!(snapshot.time, time);
        assert!((snapshot.state.bodies[0][0] - time).abs() < 1e-7);
    }
}

#[test]
fn without_the_potential_there_is_no_energy() {
    let folder = tempfile::tempdir().unwrap();
    let rows = succeed(
        folder.path(),
        &format!("{SMALL} --finish 0.125 --no-potential"),
    );
    assert!(rows[0]["energy_error_worst"].is_null());
    assert!(
        hdf5_pure::File::open(saved(folder.path(), 1))
            .unwrap()
            .dataset("particle/pot")
            .is_err()
    );
    assert_eq!(
        names(&folder.path().join("fig")),
        [
            "collapse_angular_momentum.svg",
            "collapse_bodies.gif",
            "collapse_momentum.svg"
        ]
    );
}

#[test]
fn nonsense_is_refused_with_its_cause() {
    let folder = tempfile::tempdir().unwrap();
    for (line, cause) in [
        ("simulate --time_step -0.1", "must be positive"),
        ("simulate --time_step 1e-11", "steps"),
        ("simulate --interval 1e-9", "snapshots"),
        ("simulate --softening NaN", "finite"),
        ("simulate --finish 1/0", "finite"),
        ("simulate --eta 2", "0.001 to 1"),
        ("simulate --num 0", "from 1 to"),
        ("simulate --num 100000", "too many for the simulator"),
        ("simulate --file ../x", "plain name"),
        ("simulate --device sim,sim", "one device"),
        ("simulate --initial none.h5", "none.h5"),
        (
            "simulate --stage naive --scheme hermite",
            "--stage hermite|cpu",
        ),
        ("benchmark --num_min 64 --num-max 32", "above"),
        ("benchmark --stage naive", "only --stage cpu"),
        ("convergence --stage cpu --num 1", "no order to fit"),
        ("plot", "no snapshot"),
    ] {
        assert_refused(folder.path(), line, cause);
    }
    assert_eq!(names(folder.path()), [""; 0]);
    assert_book_output(
        "nbody/combinations",
        &run("nbody simulate --stage split --precision 64").stderr,
    );
}

#[test]
fn bodies_in_one_place_are_refused_in_every_precision() {
    for x in [0.0, 1e-30, 1e-60, 1e-200] {
        for precision in ["32", "mixed", "64"] {
            let folder = tempfile::tempdir().unwrap();
            let bodies = vec![[0.0, 0.0, 0.0, 1.0], [x, 0.0, 0.0, 1.0]];
            save_start(folder.path(), bodies, vec![[0.0; 4]; 2]);
            let line = format!(
                "simulate --device sim --scheme hermite --precision {precision} --initial start.h5 --softening 0"
            );
            assert_refused(folder.path(), &line, "too close for --softening");
        }
    }
}

#[test]
fn a_bad_snapshot_is_refused_with_its_cause() {
    let folder = tempfile::tempdir().unwrap();
    let (folder, path) = (folder.path(), folder.path().join("start.h5"));
    let start = "simulate --stage cpu --initial start.h5 --softening 0";
    for (body, cause) in [
        ([f64::NAN, 0.0, 0.0, 1.0], "position in row 1"),
        ([1.0, 0.0, 0.0, -1.0], "negative"),
        ([0.0, 0.0, 0.0, 1.0], "--softening"),
    ] {
        save_start(folder, vec![[0.0, 0.0, 0.0, 1.0], body], vec![[0.0; 4]; 2]);
        assert_refused(folder, start, cause);
    }
    let whole = fs::read(&path).unwrap();
    let mut foreign = hdf5_pure::FileBuilder::new();
    foreign.create_dataset("temperature").with_f64_data(&[20.0]);
    for (bytes, cause) in [
        (&whole[..whole.len() - 1], "cut off"),
        (&whole[..100], "cut off"),
        (b"x,y,z\n", "not an HDF5 file"),
        (&foreign.finish().unwrap(), "not an N-body snapshot"),
    ] {
        fs::write(&path, bytes).unwrap();
        assert_refused(folder, start, cause);
    }
    assert_eq!(names(folder), ["start.h5"]);
}

#[test]
fn a_students_kernel_runs_only_once_it_passes() {
    let folder = tempfile::tempdir().unwrap();
    let line = "simulate --num 8 --finish 0.125 --stage leapfrog --kernel mine.cu";
    let (stub, text) = (
        stage("nbody/leapfrog").solution().unwrap().stub(),
        solution("nbody/leapfrog"),
    );
    for (text, cause) in [
        (stub, "still the stub"),
        (text.replacen("if (i >= n) return;", "", 1), "out-of-bounds"),
    ] {
        fs::write(folder.path().join("mine.cu"), text).unwrap();
        let outcome = run_in(folder.path(), &format!("nbody {line}"));
        assert!(
            outcome.status == 1 && outcome.stderr.contains(cause),
            "{}",
            outcome.stderr
        );
    }
    // Right at the sizes that are checked, but at this one it leaves the bodies where they are.
    fs::write(
        folder.path().join("mine.cu"),
        text.replace("if (i >= n)", "if (i >= n || n == 8)"),
    )
    .unwrap();
    succeed(folder.path(), line);
    let [first, last] =
        [0, 1].map(|number| Snapshot::read(&saved(folder.path(), number)).unwrap().state);
    assert_eq!(first, last);
}

#[test]
fn a_benchmark_has_a_row_for_each_scheme_and_size() {
    let folder = tempfile::tempdir().unwrap();
    let sizes = "benchmark --num_min 16 --num_max 64 --num_bin 3";
    for (options, kind) in [
        ("--elapse_min 0.001", "force"),
        ("--whole --finish 0.125", "whole"),
    ] {
        let rows = succeed(folder.path(), &format!("{sizes} {options}"));
        let cases: Vec<String> = rows
            .iter()
            .map(|row| format!("{} {}", row["exec"].as_str().unwrap(), row["N"]))
            .collect();
        assert_eq!(
            cases.join(", "),
            "leapfrog:cpu 16, leapfrog:cpu 32, leapfrog:cpu 64, hermite:cpu 16, hermite:cpu 32, hermite:cpu 64"
        );
        assert_eq!(
            csv::Reader::from_path(folder.path().join(format!("log/benchmark_{kind}.csv")))
                .unwrap()
                .records()
                .flatten()
                .count(),
            6
        );
        assert!(
            folder
                .path()
                .join(format!("fig/benchmark_{kind}.svg"))
                .exists()
        );
    }
}

#[cfg(unix)]
#[test]
fn ctrl_c_leaves_whole_snapshots() {
    let folder = tempfile::tempdir().unwrap();
    let mut child =
        crate::support::command(folder.path(), &format!("nbody {SMALL} --finish 10000"))
            .spawn()
            .unwrap();
    while !saved(folder.path(), 3).exists() {
        assert_eq!(child.try_wait().unwrap(), None);
        std::thread::sleep(std::time::Duration::from_millis(5));
    }
    std::process::Command::new("sh")
        .args(["-c", &format!("kill -INT {}", child.id())])
        .status()
        .unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    let files = names(&folder.path().join("dat"));
    assert!(
        files.len().is_multiple_of(2) && files.iter().all(|name| name.starts_with("collapse_snp")),
        "{files:?}"
    );
    assert_eq!(run_in(folder.path(), "nbody plot").status, 0);
}
