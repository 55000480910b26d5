//! The pictures of a run, drawn from its saved snapshots.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::animation::Animation;
use super::chart::{Chart, Series};
use super::conserved::{Ledger, MOMENTA, Totals};
use super::output::{Output, write_whole};
use super::snapshot::Snapshot;

/// How the name of each picture ends.
pub const PICTURES: [&str; 5] = [
    "energy.svg",
    "virial.svg",
    "momentum.svg",
    "angular_momentum.svg",
    "bodies.gif",
];

/// A longer run is animated from every second snapshot, or every third, and so on.
const MAX_FRAMES: usize = 400;

/// What the charts show of one snapshot.
struct Moment {
    time: f64,
    ledger: Ledger,
    error: Totals,
}

/// Draws all the pictures that the snapshots allow, and returns their paths.
pub fn draw(output: &Output) -> Result<Vec<PathBuf>> {
    let snapshots = output.snapshots()?;
    ensure!(
        !snapshots.is_empty(),
        "there is no snapshot like {}: run `nbody simulate` first, or name the run with --out and --file",
        output.snapshot(0).display()
    );
    let mut animation = Animation::new(&Snapshot::read(&snapshots[0].1)?.state.bodies)?;
    let mut history = Vec::new();
    for (k, (_, path)) in snapshots.iter().enumerate() {
        let (snapshot, extras) = Snapshot::read_all(path, |_| Ok(()))?;
        if k % snapshots.len().div_ceil(MAX_FRAMES) == 0 {
            animation.add(snapshot.time, &snapshot.state.bodies)?;
        }
        history.extend(snapshot.ledger.map(|ledger| Moment {
            time: snapshot.time,
            ledger,
            error: extras.error.unwrap_or(ledger.error()),
        }));
    }

    let line = |name: &str, value: &dyn Fn(&Moment) -> Option<f64>| -> Series {
        let points = history
            .iter()
            .filter_map(|moment| Some((moment.time, value(moment)?)));
        (
            name.into(),
            points.filter(|(_, value)| value.is_finite()).collect(),
        )
    };
    let components = |first: usize| {
        (first..first + 3)
            .map(|k| line(MOMENTA[k], &|it| Some(it.error.momenta[k])))
            .collect()
    };
    let virial = vec![
        line("measured", &|it| it.ledger.virial_ratio()),
        line("equilibrium", &|_| Some(0.5)),
    ];
    let charts: [(_, _, Vec<Series>); 4] = [
        (
            "Energy error",
            "E(t) / E(0) - 1",
            vec![line("E", &|it| it.error.energy)],
        ),
        ("Virial ratio", "-K / W", virial),
        ("Momentum error", "p(t) - p(0)", components(0)),
        ("Angular momentum error", "L(t) - L(0)", components(3)),
    ];
    let mut files = Vec::new();
    for (name, (title, y, series)) in PICTURES.into_iter().zip(charts) {
        if !series[0].1.is_empty() {
            files.push((
                output.picture(name),
                Chart {
                    title,
                    x: "time",
                    y,
                    series,
                }
                .linear()?
                .into_bytes(),
            ));
        }
    }
    files.push((output.picture(PICTURES[4]), animation.finish()?));
    write_whole(&files)?;
    Ok(files.into_iter().map(|(path, _)| path).collect())
}
