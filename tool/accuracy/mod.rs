//! `warpbook accuracy`: the estimates beside a card's real times.

mod record;
mod score;

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
    thread,
};

use anyhow::{Context, Result, anyhow, ensure};
use indicatif::ProgressBar;
use walkdir::WalkDir;
use warpbook::catalogue;
use warpbook_course::{
    Card, Chapter, Estimator, Mode, Session, Settings, Source, Task, find_card, present,
    write_atomically,
};
use warpbook_device::{Compiler, Device, DeviceId};

use crate::exercise;
use record::{Entry, Record};

/// The options of `warpbook accuracy`.
#[derive(clap::Args)]
pub struct Arguments {
    /// Only these chapters
    #[arg(value_name = "CHAPTER")]
    chapters: Vec<String>,
    /// The card to estimate for, which should be the one that measures
    #[arg(long, value_name = "CARD", default_value = Card::names()[0])]
    card: String,
    /// Also compare the kernel files in this folder, each as CHAPTER/STAGE/NAME.cu
    #[arg(long, value_name = "DIR")]
    kernels: Option<PathBuf>,
    /// The GPU to measure [default: 0, but none with --times]
    #[arg(long, value_name = "N")]
    device: Option<u32>,
    /// Take the times from this earlier result; with --device, measure only what it lacks
    #[arg(long, value_name = "FILE")]
    times: Option<PathBuf>,
    /// The JSON file to write. The same in Markdown goes beside it
    #[arg(long, value_name = "FILE", default_value = "accuracy.json")]
    out: PathBuf,
    /// Replace those files if they exist
    #[arg(long)]
    force: bool,
}

/// A task, and its file's name if that is not the stage's solution.
type Subject = (Task, Option<String>);

/// Compares, and writes the files anew after each chapter. The exit status is 1 if a goal is missed.
pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let (card, page) = (
        find_card(&arguments.card)?,
        arguments.out.with_extension("md"),
    );
    ensure!(
        page != arguments.out,
        "--out names the JSON file, so it cannot end in .md"
    );
    for file in [&arguments.out, &page]
        .into_iter()
        .filter(|_| !arguments.force)
    {
        let name = file.display();
        ensure!(
            !file.exists(),
            "{name} exists; choose another --out, or add --force"
        );
    }
    let chosen = arguments.chapters.iter().map(|it| exercise::chapter(it));
    let mut chapters = chosen.collect::<Result<Vec<_>>>()?;
    if chapters.is_empty() {
        chapters.extend(catalogue().iter().copied());
    }
    let earlier = arguments.times.as_deref().map(Record::read).transpose()?;
    let gpu = DeviceId::Gpu(arguments.device.unwrap_or(0));
    let measures = earlier.is_none() || arguments.device.is_some();
    let device = match &earlier {
        Some(record) => record.device.clone(),
        None => {
            Device::describe(gpu)
                .context("only a GPU can be timed; without one, give --times")?
                .name
        }
    };
    let subjects = chapters
        .iter()
        .map(|it| subjects(it, arguments.kernels.as_deref()));
    let subjects = subjects.collect::<Result<Vec<_>>>()?;

    let (compiler, progress) = (Compiler::find()?, present::spinner());
    let mut record = Record::new(&card, device);
    for (chapter, mut subjects) in chapters.into_iter().zip(subjects) {
        let name = |(task, _): &Subject| format!("{}/{}", chapter.name, task.stage.name);
        let known = |it: &Subject| earlier.as_ref()?.time_of(&name(it), it.1.as_deref());
        subjects.retain(|it| measures || known(it).is_some());
        let estimator = Estimator::new(&card, &compiler, &Settings::default());
        let estimate = || Vec::from_iter(subjects.iter().map(|(task, _)| estimator.estimate(task)));
        progress.set_message(format!("estimating {}", chapter.name));
        let (times, estimates) = thread::scope(|scope| -> Result<_> {
            let estimates = thread::Builder::new().spawn_scoped(scope, estimate)?;
            let lacking = Vec::from_iter(subjects.iter().filter(|it| known(it).is_none()));
            let mut fresh = measure(chapter, &lacking, &compiler, gpu, &progress)?.into_iter();
            let times = Vec::from_iter(
                subjects
                    .iter()
                    .map(|it| known(it).or_else(|| fresh.next()?)),
            );
            Ok((
                times,
                estimates
                    .join()
                    .map_err(|_| anyhow!("the estimates' thread broke off"))?,
            ))
        })?;
        for ((subject, time), estimated) in subjects.iter().zip(times).zip(estimates) {
            let estimated = estimated.unwrap_or_else(|trouble| Err(format!("{trouble:#}")));
            record.entries.extend(time.map(|measured_ms| Entry {
                stage: name(subject),
                kernel: subject.1.clone(),
                measured_ms,
                estimated_ms: estimated.as_ref().ok().map(|it| it.ms),
                remark: estimated.map_or_else(|reason| reason, |it| it.limit.to_string()),
            }));
        }
        write_atomically(
            &arguments.out,
            (serde_json::to_string_pretty(&record)? + "\n").as_bytes(),
        )?;
        write_atomically(&page, score::markdown(&record).as_bytes())?;
    }
    drop(progress);
    present::print(&score::text(&record))?;
    Ok(ExitCode::from(u8::from(!score::meets_the_goals(&record))))
}

/// A chapter's solutions, each followed by the further files for its stage.
fn subjects(chapter: &Chapter, folder: Option<&Path>) -> Result<Vec<Subject>> {
    if let Some(folder) = folder {
        ensure!(folder.is_dir(), "there is no folder {}", folder.display());
    }
    let mut subjects = Vec::new();
    for stage in chapter.exercises() {
        subjects.extend(
            stage
                .solution()
                .map(|it| (Task::new(&stage, it.source()), None)),
        );
        let own = folder.map(|it| it.join(chapter.name).join(&stage.name));
        let own = own.filter(|it| it.is_dir()).into_iter();
        for file in own.flat_map(|it| WalkDir::new(it).max_depth(1).sort_by_file_name()) {
            let file = file?;
            let name = file.file_name().to_string_lossy().into_owned();
            if name.ends_with(".cu") {
                let source = Source::read(file.path(), file.path().display().to_string())?;
                subjects.push((Task::new(&stage, source), Some(name)));
            }
        }
    }
    Ok(subjects)
}

/// Each subject's time on the GPU, if it is right and its stage is timed.
fn measure(
    chapter: &Chapter,
    subjects: &[&Subject],
    compiler: &Compiler,
    gpu: DeviceId,
    progress: &ProgressBar,
) -> Result<Vec<Option<f64>>> {
    if subjects.is_empty() {
        return Ok(Vec::new());
    }
    let settings = Settings {
        devices: vec![gpu],
        ..Settings::default()
    };
    let tasks = Vec::from_iter(subjects.iter().map(|(task, _)| task.clone()));
    let session = Session::new(compiler.clone(), settings)?.quick();
    let rows = session
        .report(chapter, Mode::Solution, &tasks, progress)?
        .stages;
    for row in rows.iter().filter(|it| it.timing.is_none()) {
        progress.suspend(|| present::print(&present::feedback(row)))?;
    }
    Ok(Vec::from_iter(
        rows.into_iter().map(|row| Some(row.timing?.median_ms)),
    ))
}
