//! Times the estimate of each stage's solution, from the kernel file to the figure.
//!
//! `cargo bench --bench estimates [CHAPTER...]`. On 2 cores the goal is 5 s for each.

#![allow(clippy::print_stdout, reason = "a benchmark may panic")]

use std::{process::ExitCode, time::Instant};

use anyhow::{Result, ensure};
use warpbook_course::{Card, Estimator, Settings, Task};
use warpbook_device::Compiler;

const GOAL: f64 = 5.0;

fn main() -> ExitCode {
    warpbook_course::start(warpbook::CHAPTERS, || {
        time_all().map(|()| ExitCode::SUCCESS)
    })
}

fn time_all() -> Result<()> {
    let chosen = Vec::from_iter(std::env::args().skip(1).filter(|it| !it.starts_with('-')));
    let (compiler, mut times) = (Compiler::find()?, Vec::new());
    for chapter in warpbook::catalogue() {
        if !chosen.is_empty() && !chosen.iter().any(|it| it == chapter.name) {
            continue;
        }
        for stage in chapter.exercises() {
            let source = stage.solution().map(|it| it.source()).unwrap_or_default();
            let task = Task::new(&stage, source);
            // A new estimator makes its inputs anew.
            let estimate = || {
                Estimator::new(&Card::default(), &compiler, &Settings::default()).estimate(&task)
            };
            // An estimate follows a check, which has left a program's build in the cache.
            if chapter.is_program() {
                let _ = estimate()?;
            }
            let start = Instant::now();
            if estimate()?.is_ok() {
                let seconds = start.elapsed().as_secs_f64();
                println!("{}/{}: {seconds:.2} s", chapter.name, stage.name);
                times.push(seconds);
            }
        }
    }
    ensure!(!times.is_empty(), "no stage was estimated");
    times.sort_by(f64::total_cmp);
    let (median, worst) = (times[times.len() / 2], times[times.len() - 1]);
    println!("{median:.2} s, at worst {worst:.2} s (the goal is {GOAL} s)");
    ensure!(worst <= GOAL, "the goal was missed");
    Ok(())
}
