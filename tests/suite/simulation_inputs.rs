//! Snapshots that other programs and earlier releases wrote. Those in `tests/files/nbody` are h5py's.

use std::fs;
use std::path::{Path, PathBuf};

use warpbook::nbody::simulation::snapshot::Snapshot;

use crate::simulation_physics::{saved, succeed};
use crate::support::run_in;

fn kept(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests")
        .join(path)
}

fn file(name: &str) -> PathBuf {
    kept(&format!("files/nbody/{name}.h5"))
}

#[test]
fn floats_of_any_width_and_byte_order_are_read() {
    let last = |name| Snapshot::read(&file(name)).unwrap().state.bodies[15];
    assert_eq!(
        last("float16"),
        [0.095458984375, 0.03558349609375, -0.50634765625, 0.0625]
    );
    for name in ["big-endian-half", "long-double", "chunked"] {
        assert_eq!(last(name), [1.875, -0.875, 0.875, 0.0625], "{name}");
    }
}

#[test]
fn a_sound_file_is_refused_for_the_feature_that_is_not_supported() {
    for (name, feature) in [
        ("latest-gzip", "new in HDF5 2.0"),
        ("softlink", "soft link"),
        ("external-link", "external link"),
        ("szip", "szip"),
        ("many-attributes", "many attributes"),
    ] {
        let said = format!("{:#}", Snapshot::read(&file(name)).unwrap_err());
        let cause = said.split_once(".h5: ").unwrap().1;
        assert_eq!(cause.matches(feature).count(), 1, "{said}");
        assert!(
            cause.contains("not supported") && !cause.contains("damaged"),
            "{said}"
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn what_cannot_fit_is_refused_before_it_is_allocated() {
    let folder = tempfile::tempdir().unwrap();
    fs::copy(file("huge"), folder.path().join("huge.h5")).unwrap();
    // The highest byte of a chunk's size.
    let mut damaged = fs::read(file("chunked")).unwrap();
    damaged[2907] = 0xFF;
    fs::write(folder.path().join("damaged.h5"), damaged).unwrap();
    for (options, cause) in [
        ("--stage cpu --initial huge.h5", "never written"),
        ("--initial huge.h5", "never written"),
        (
            "--stage cpu --initial damaged.h5",
            "past the end of the file",
        ),
        ("--stage cpu --num 67108864", "of memory"),
    ] {
        let line = format!("nbody simulate {options}");
        let outcome = crate::support::run_after(folder.path(), "ulimit -v 4000000", &line);
        assert!(
            outcome.status == 2 && outcome.stderr.contains(cause),
            "{line}: {}",
            outcome.stderr
        );
    }
}

#[test]
fn the_snapshots_of_version_0_1_0_open_whole_and_their_runs_go_on() {
    for (scheme, z, vz, worst) in [
        (
            "leapfrog",
            0.4599255323410034,
            -0.30941087007522583,
            -0.39397459609876995,
        ),
        (
            "hermite",
            0.4650892327911525,
            0.058718722892952935,
            -1.0565358044001272e-7,
        ),
    ] {
        let path = kept(&format!("stored/{scheme}_snp001.h5"));
        let old = Snapshot::read(&path).unwrap();
        assert_eq!((old.time, old.state.bodies.len()), (0.125, 8));
        assert_eq!(
            (old.state.bodies[7][2], old.state.velocities[7][2]),
            (z, vz)
        );
        assert_eq!(old.ids, (scheme == "hermite").then(|| (0..8).collect()));
        assert_eq!(old.ledger.unwrap().worst.energy, Some(worst));

        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("dat")).unwrap();
        fs::copy(&path, saved(folder.path(), 1)).unwrap();
        assert_eq!(run_in(folder.path(), "nbody plot").status, 0);
        let start = "simulate --stage cpu --initial dat/collapse_snp001.h5";
        succeed(
            folder.path(),
            &format!("{start} --scheme {scheme} --finish 0.25"),
        );
        let new = Snapshot::read(&saved(folder.path(), 2)).unwrap();
        let first_momenta = |it: &Snapshot| it.ledger.unwrap().initial.momenta;
        assert_eq!((new.time, first_momenta(&new)), (0.25, first_momenta(&old)));
    }
}
