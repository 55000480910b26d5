//! Times the two verdicts that watch mode gives on a save, for the solution of every stage.
//!
//! `cargo bench --bench saving`. On 2 cores the first must come within 2 s, and the last, which
//! has tried the large cases, within 15 s.

use std::{
    io::{Write, stdout},
    process::ExitCode,
    time::Instant,
};

use anyhow::{Result, ensure};
use warpbook::CHAPTERS;
use warpbook_course::{Session, Settings, Task, Verdict};
use warpbook_device::Compiler;

const GOAL_SECONDS: [f64; 2] = [2.0, 15.0];

fn main() -> ExitCode {
    warpbook_course::start(CHAPTERS, || measure().map(|()| ExitCode::SUCCESS))
}

fn measure() -> Result<()> {
    let session = || Session::new(Compiler::pinned()?, Settings::default());
    let (sessions, mut slowest) = ([session()?.quick(), session()?], [0.0f64; 2]);
    writeln!(
        stdout(),
        "{:24} {:>7} {:>7}",
        "seconds after a save",
        "first",
        "last"
    )?;
    for chapter in CHAPTERS {
        for stage in chapter.exercises() {
            let source = stage.solution().map(|it| it.source()).unwrap_or_default();
            let (task, start, mut seconds) = (Task::new(&stage, source), Instant::now(), [0.0; 2]);
            for (at, session) in sessions.iter().enumerate() {
                let verdict = session.check(&task)?.verdict;
                ensure!(verdict != Verdict::Fail, "{} fails", stage.name);
                seconds[at] = start.elapsed().as_secs_f64();
                slowest[at] = slowest[at].max(seconds[at]);
            }
            let name = format!("{}/{}", chapter.name, stage.name);
            writeln!(stdout(), "{name:24} {:7.2} {:7.2}", seconds[0], seconds[1])?;
        }
    }
    writeln!(
        stdout(),
        "{:24} {:7.2} {:7.2}",
        "the slowest",
        slowest[0],
        slowest[1]
    )?;
    let is_met = slowest
        .iter()
        .zip(GOAL_SECONDS)
        .all(|(&time, goal)| time <= goal);
    ensure!(is_met, "the goals are {GOAL_SECONDS:?} s");
    Ok(())
}
