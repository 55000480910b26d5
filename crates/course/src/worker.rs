//! The child process that uses the GPU.
//!
//! A kernel's fault ruins its process's context. So a child measures the stages one after another
//! and sends back each row, and after a fault another child goes on with the rest.

use std::{
    process::Command,
    sync::Arc,
    time::{Duration, Instant},
};

use anyhow::{Context, Result, bail};
use serde::{Deserialize, Serialize};
use warpbook_device::{
    Compiler, Device,
    child::{self, Breakdown, Child, Parent},
};

use crate::{
    Chapter, Finding, Kind, Parameters, Row, Settings, Source, Task,
    ceiling::{self, Ceiling},
    experiment::Inputs,
    measure::Bench,
    run::Screen,
    session::measured_case,
};

/// The child role that [`serve`] plays.
pub(crate) const ROLE: &str = "gpu";

/// How long one stage may take on the GPU.
const PATIENCE: Duration = Duration::from_secs(900);

#[derive(Serialize, Deserialize)]
struct Order {
    chapter: String,
    compiler: Compiler,
    settings: Settings,
    jobs: Vec<(Parameters, Source, Row)>,
}

/// A measured row, with the rate of its problem's ceiling on this card.
#[derive(Serialize, Deserialize)]
pub(crate) struct Measured {
    pub row: Row,
    pub ceiling: Option<f64>,
}

/// What the child sends.
#[derive(Serialize, Deserialize)]
enum News {
    /// Lines that the running stage's host code has to show.
    Shown(String),
    /// The next stage is done.
    Measured(Box<Measured>),
}

/// Measures each task on the GPU, starting from its row. `progress` hears which one is running,
/// and what its host code has to show.
pub(crate) fn measure(
    chapter: &Chapter,
    compiler: &Compiler,
    settings: &Settings,
    jobs: &[(&Task, Row)],
    progress: &dyn Fn(&Task, &str),
) -> Result<Vec<Measured>> {
    let mut done: Vec<Measured> = Vec::new();
    while done.len() < jobs.len() {
        let waiting = &jobs[done.len()..];
        let sent = waiting
            .iter()
            .map(|(task, row)| (task.parameters, task.source.clone(), row.clone()));
        let order = Order {
            chapter: chapter.name.to_owned(),
            compiler: compiler.clone(),
            settings: settings.clone(),
            jobs: sent.collect(),
        };
        // `--once` stays in this process: compute-sanitizer can hang on a second one that uses CUDA.
        let Some(command) = child::command(ROLE).filter(|_| !settings.once) else {
            work(&[chapter], order, Arc::new(|_| ()), &mut |measured| {
                done.push(measured);
                Ok(())
            })?;
            // There is no child to replace, and the GPU serves this process no more.
            let reason = "an earlier stage faulted, which ends a run with --once";
            done.extend(jobs[done.len()..].iter().map(|(_, row)| Measured {
                row: row.clone().skip(reason.to_owned()),
                ceiling: None,
            }));
            break;
        };
        let accident = supervise(command, &order, &mut done, &|finished, shown| {
            (jobs.get(finished)).inspect(|(task, _)| progress(task, shown));
        })?;
        if let Some(((task, row), (kind, message))) = jobs.get(done.len()).zip(accident) {
            let cure =
                "try a smaller --size; if that works, look for what only a large size brings about";
            let mut row = row.clone();
            row.fail(Finding::new(kind, &task.source.file, 1, message, cure));
            done.push(Measured { row, ceiling: None });
        }
    }
    Ok(done)
}

/// Runs one child to its end. Returns what went wrong, if it crashed or had to be killed.
fn supervise(
    command: Command,
    order: &Order,
    done: &mut Vec<Measured>,
    progress: &dyn Fn(usize, &str),
) -> Result<Option<(Kind, String)>> {
    let child = Child::start(command, order).context("cannot start the GPU's process")?;
    let (mut child, mut shown, mut since) = (child.aloud(), String::new(), Instant::now());
    loop {
        progress(done.len(), &shown);
        match child.next_answer(PATIENCE.saturating_sub(since.elapsed())) {
            Ok(Some(News::Shown(lines))) => shown = lines,
            Ok(Some(News::Measured(measured))) => {
                done.push(*measured);
                (shown, since) = (String::new(), Instant::now());
            }
            Ok(None) => return Ok(None),
            Err(Breakdown::Ended { status, .. }) if status.code() == Some(2) => {
                bail!("the GPU's process could not go on")
            }
            Err(Breakdown::Ended { status, .. }) => {
                let message = format!("the GPU's process ended with {status} during this stage");
                return Ok(Some((Kind::Unsupported, message)));
            }
            Err(Breakdown::Silent(_)) => {
                let message = format!("the GPU had not finished after {} s", PATIENCE.as_secs());
                return Ok(Some((Kind::Timeout, message)));
            }
            Err(other) => return Err(other.into()),
        }
    }
}

/// The child's side.
pub(crate) fn serve(chapters: &[&Chapter]) -> Result<()> {
    Ok(Parent::serve(|order, parent| {
        parent.never_outlive()?;
        // Progress is not worth an error.
        let show = |lines: &str| drop(Parent::answer(&News::Shown(lines.to_owned())));
        work(chapters, order, Arc::new(show), &mut |measured| {
            Ok(Parent::answer(&News::Measured(Box::new(measured)))?)
        })
    })?)
}

/// Measures the order's jobs, up to the first that faults, and hands over each when it is done.
fn work(
    chapters: &[&Chapter],
    order: Order,
    screen: Screen,
    hand_over: &mut dyn FnMut(Measured) -> Result<()>,
) -> Result<()> {
    let Order {
        compiler, settings, ..
    } = &order;
    let chapter = chapters
        .iter()
        .find(|chapter| chapter.name == order.chapter);
    let chapter = chapter.context("this program does not have that chapter")?;
    let bench = Bench {
        compiler,
        settings,
        inputs: Inputs::new(settings.seed),
        screen: Some(screen),
    };
    let mut ceilings: Vec<(Ceiling, f64)> = Vec::new();
    // Held throughout, since closing the last stream would tear down the card's context.
    let device = Device::open(settings.devices[0])?;

    for (parameters, source, mut row) in order.jobs.clone() {
        let task = Task {
            stage: chapter.stage(&row.name)?,
            source,
            parameters,
        };
        let case = measured_case(&task.stage, settings, device.properties())?;
        let faulted = bench.measure(&task, &*case, &mut row)?;
        let kind = task.stage.ceiling().filter(|_| row.timing.is_some());
        if let Some((kind, _)) = kind
            && ceilings.iter().all(|known| known.0 != kind)
        {
            ceilings.push((kind, ceiling::measure(kind, &device, compiler)?));
        }
        let known = kind.and_then(|(kind, _)| ceilings.iter().find(|known| known.0 == kind));
        let ceiling = known.map(|known| known.1);
        hand_over(Measured { row, ceiling })?;
        if faulted {
            break;
        }
    }
    Ok(())
}
