//! The child process that uses the GPU.
//!
//! A kernel's fault ruins its process's context. So a child measures the stages one after another
//! and sends back each result, and after a fault another child goes on with the rest.

use std::{
    collections::{BTreeMap, btree_map::Entry},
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
    Chapter, Finding, Kind, Parameters, Role, Settings, Source, Task, ceiling,
    measure::{Bench, Measured},
    run::Screen,
    task::measured_case,
};

/// The child role that [`serve`] plays.
pub(crate) const ROLE: &str = "gpu";

/// How long one stage may take on the GPU.
const PATIENCE: Duration = Duration::from_secs(900);
/// A longer gap between two of a stage's reports may be a pause, as after Ctrl-Z.
const LONGEST_GAP: Duration = Duration::from_secs(1);

#[derive(Serialize, Deserialize)]
struct Order {
    chapter: String,
    compiler: Compiler,
    settings: Settings,
    /// Each task's stage, parameters and file.
    tasks: Vec<(String, Parameters, Source)>,
}

/// What the child sends.
#[derive(Serialize, Deserialize)]
enum News {
    /// Lines that the running stage's host code has to show.
    Shown(String),
    /// The next stage is done.
    Measured(Box<Measured>),
}

/// Measures each task on the GPU. `progress` hears which one is running, and what its host code
/// has to show.
pub(crate) fn measure(
    chapter: &Chapter,
    compiler: &Compiler,
    settings: &Settings,
    tasks: &[&Task],
    progress: &dyn Fn(&Task, &str),
) -> Result<Vec<Measured>> {
    let mut done: Vec<Measured> = Vec::new();
    while done.len() < tasks.len() {
        let waiting = tasks[done.len()..].iter();
        let order = Order {
            chapter: chapter.name.to_owned(),
            compiler: compiler.clone(),
            settings: settings.clone(),
            tasks: waiting
                .map(|it| (it.stage.name.clone(), it.parameters, it.source.clone()))
                .collect(),
        };
        // `--once` stays in this process: compute-sanitizer can hang on a second one that uses CUDA.
        let Some(command) = child::command(ROLE).filter(|_| !settings.once) else {
            work(&[chapter], order, None, &mut |measured| {
                done.push(measured);
                Ok(())
            })?;
            // There is no child to replace, and the GPU serves this process no more.
            let reason = "an earlier stage faulted, which ends a run with --once";
            done.resize_with(tasks.len(), || Measured::skipped(reason.to_owned()));
            break;
        };
        let breakdown = supervise(command, &order, &mut done, &|finished, shown| {
            (tasks.get(finished)).inspect(|task| progress(task, shown));
        })?;
        if let Some((task, breakdown)) = tasks.get(done.len()).zip(breakdown) {
            done.push(blame(task, &breakdown)?);
        }
    }
    Ok(done)
}

/// What it means for `task` that the child broke down during it. A kernel can keep the GPU busy,
/// but it takes the machine, the driver or a library to end a process.
fn blame(task: &Task, breakdown: &Breakdown) -> Result<Measured> {
    match (task.stage.role, breakdown) {
        (Role::Library, _) => Ok(Measured::skipped(format!("it broke down: {breakdown}"))),
        (_, Breakdown::Silent(_)) => {
            let message = format!("the GPU had not finished after {} s", PATIENCE.as_secs());
            let cure =
                "try a smaller --size; if that works, look for what only a large size brings about";
            Ok(Measured {
                findings: vec![Finding::new(
                    Kind::Timeout,
                    &task.source.file,
                    1,
                    message,
                    cure,
                )],
                ..Measured::default()
            })
        }
        _ => bail!(
            "the GPU's process broke down during `{}`: {breakdown}. If this machine is short of \
             memory, try a smaller --size; `--device sim` needs no GPU",
            task.stage.name
        ),
    }
}

/// Runs one child to its end. Returns what went wrong, if it crashed or had to be killed.
fn supervise(
    command: Command,
    order: &Order,
    done: &mut Vec<Measured>,
    progress: &dyn Fn(usize, &str),
) -> Result<Option<Breakdown>> {
    let child = Child::start(command, order).context("cannot start the GPU's process")?;
    let (mut child, mut shown, mut spent) = (child.aloud(), String::new(), Duration::ZERO);
    loop {
        progress(done.len(), &shown);
        let asked = Instant::now();
        match child.next_answer(PATIENCE.saturating_sub(spent)) {
            Ok(Some(News::Shown(lines))) => {
                shown = lines;
                spent += asked.elapsed().min(LONGEST_GAP);
            }
            Ok(Some(News::Measured(measured))) => {
                done.push(*measured);
                (shown, spent) = (String::new(), Duration::ZERO);
            }
            Ok(None) => return Ok(None),
            Err(it @ (Breakdown::Ended { .. } | Breakdown::Silent(_))) => return Ok(Some(it)),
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
        work(chapters, order, Some(Arc::new(show)), &mut |measured| {
            Ok(Parent::answer(&News::Measured(Box::new(measured)))?)
        })
    })?)
}

/// Measures the order's tasks, up to the first that faults, and hands over each when it is done.
fn work(
    chapters: &[&Chapter],
    order: Order,
    screen: Option<Screen>,
    hand_over: &mut dyn FnMut(Measured) -> Result<()>,
) -> Result<()> {
    let Order {
        chapter,
        compiler,
        settings,
        tasks,
    } = order;
    let chapter = chapters.iter().find(|it| it.name == chapter);
    let chapter = chapter.context("this program does not have that chapter")?;
    let bench = Bench::new(&compiler, &settings, screen);
    let mut ceilings = BTreeMap::new();
    // Held throughout, since closing the last stream would tear down the card's context.
    let device = Device::open(settings.devices[0])?;

    for (stage, parameters, source) in tasks {
        let task = Task {
            stage: chapter.stage(&stage)?,
            source,
            parameters,
        };
        let case = measured_case(&task.stage, &settings, device.properties())?;
        let mut measured = match (bench.measure(&task, &*case), task.stage.role) {
            // A library that does not work here costs only its own row.
            (Err(cause), Role::Library) => Measured::skipped(format!("{cause:#}")),
            (measured, _) => measured?,
        };
        if let Some((kind, _)) = task
            .stage
            .ceiling()
            .filter(|_| !measured.timings.is_empty())
        {
            measured.ceiling = Some(match ceilings.entry(kind) {
                Entry::Occupied(known) => *known.get(),
                Entry::Vacant(place) => *place.insert(ceiling::measure(kind, &device, &compiler)?),
            });
        }
        let faulted = measured.faulted;
        hand_over(measured)?;
        if faulted {
            break;
        }
    }
    Ok(())
}
