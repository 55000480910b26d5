//! Times `warpbook show` on every stage's solution and on a whole program, and weighs the pages.
//!
//! `cargo bench --bench show`. On 2 cores the goals are 3 s and 5 MB for each. A kernel file and the
//! whole program are compiled afresh. A program's stage has been built before, as after a check.

#![allow(clippy::print_stdout, reason = "a benchmark may panic")]

use std::{fs, path::Path, process::Command, time::Instant};

use anyhow::{Result, ensure};

const PROGRAM: &str = include_str!("../book/src/start/sum.cu");
const REPEATS: usize = 3;
const SECONDS: f64 = 3.0;
const MEGABYTES: f64 = 5.0;

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let mut subjects = vec!["sum.cu".to_owned()];
    for chapter in warpbook::catalogue() {
        let stages = chapter.exercises().into_iter();
        let simulated = warpbook_device::Properties::simulator();
        let runnable = stages.filter(|it| it.runs_on(&simulated).is_ok());
        subjects.extend(runnable.map(|it| format!("{}/{}", chapter.name, it.name)));
    }

    let mut are_met = true;
    for subject in &subjects {
        // This one may download a compiler.
        time(folder.path(), subject, 0)?;
        let times = (1..=REPEATS).map(|save| time(folder.path(), subject, save));
        let mut times: Vec<f64> = times.collect::<Result<_>>()?;
        times.sort_by(f64::total_cmp);
        let seconds = times[REPEATS / 2];
        let megabytes = fs::metadata(folder.path().join("show.html"))?.len() as f64 / 1e6;
        println!("{seconds:5.2} s {megabytes:5.2} MB  {subject}");
        are_met &= seconds <= SECONDS && megabytes <= MEGABYTES;
    }
    ensure!(are_met, "the goals are {SECONDS} s and {MEGABYTES} MB");
    Ok(())
}

/// The seconds that it takes to write the page in `folder`, after this save of the program.
fn time(folder: &Path, subject: &str, save: usize) -> Result<f64> {
    fs::write(
        folder.join("sum.cu"),
        format!("{PROGRAM}int save = {save};\n"),
    )?;
    let start = Instant::now();
    let mut command = Command::new(env!("CARGO_BIN_EXE_warpbook"));
    let output = command
        .args(["show", subject])
        .current_dir(folder)
        .output()?;
    let said = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.success(), "{subject}: {said}");
    Ok(start.elapsed().as_secs_f64())
}
