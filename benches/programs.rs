//! Times `warpbook run` on a small program, from a save to the verdict.
//!
//! `cargo bench --bench programs`. On 2 cores the goals are 4 s, and 1 s with nothing changed.

#![allow(clippy::print_stdout, reason = "a benchmark may panic")]

use std::{fs, process::Command, time::Instant};

use anyhow::{Result, ensure};

const PROGRAM: &str = include_str!("../book/src/programs/first.cu");
const REPEATS: usize = 7;

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let file = folder.path().join("first.cu");
    let time = |save: usize| -> Result<f64> {
        fs::write(&file, format!("{PROGRAM}int save = {save};\n"))?;
        let start = Instant::now();
        let mut command = Command::new(env!("CARGO_BIN_EXE_warpbook"));
        let output = command
            .args(["run", "--device", "sim"])
            .arg(&file)
            .output()?;
        ensure!(
            output.status.success(),
            "{}",
            String::from_utf8_lossy(&output.stderr)
        );
        Ok(start.elapsed().as_secs_f64())
    };
    // This one may download nvcc and build the client.
    time(0)?;

    let mut are_met = true;
    for (name, step, goal) in [("unchanged", 0, 1.0), ("after a save", 1, 4.0)] {
        let times = (1..=REPEATS).map(|repeat| time(step * repeat));
        let mut times: Vec<f64> = times.collect::<Result<_>>()?;
        times.sort_by(f64::total_cmp);
        let (median, worst) = (times[REPEATS / 2], times[REPEATS - 1]);
        println!("{name}: {median:.2} s, at worst {worst:.2} s (the goal is {goal} s)");
        are_met &= median <= goal;
    }
    ensure!(are_met, "a goal was missed");
    Ok(())
}
