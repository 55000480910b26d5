//! `warpbook check`: judges the files in `kernels/`, whatever the workbook's mode.

use std::process::ExitCode;

use anyhow::Result;
use warpbook_course::{Devices, Mode, Report, Session, Settings, Task, present};
use warpbook_device::Compiler;

use crate::{
    exercise::{self, Exercise},
    progress::Progress,
};

/// The options of `check`.
#[derive(clap::Args)]
pub struct Arguments {
    /// What to check [default: every chapter]
    #[arg(id = "stage", value_name = "CHAPTER[/STAGE]")]
    names: Vec<String>,
    /// auto (the first GPU, else the simulator), sim, or a GPU's number
    #[arg(long, value_name = "LIST", default_value = "auto")]
    device: Devices,
    /// Seed of the random inputs
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// Also print each kernel with the simulator's counts beside its lines
    #[arg(long)]
    explain: bool,
    /// Print each chapter's report as one line of JSON
    #[arg(long)]
    json: bool,
}

/// Prints a report for each chapter. The status is 1 if a stage is `fail` or `todo`.
pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let mut progress = Progress::find()?;
    let chosen = choose(&arguments.names, &progress)?;
    let tasks = (chosen.iter()).map(|it| Ok(it.task(it.read(&progress.workbook)?)));
    let mut tasks = tasks.collect::<Result<Vec<Task>>>()?.into_iter();
    let settings = Settings {
        devices: arguments.device.resolve(),
        seed: arguments.seed,
        explain: arguments.explain,
        ..Settings::default()
    };
    let session = Session::new(Compiler::find()?, settings)?;

    let mut success = true;
    for exercises in chosen.chunk_by(|a, b| a.chapter.name == b.chapter.name) {
        let tasks: Vec<Task> = tasks.by_ref().take(exercises.len()).collect();
        let chapter = exercises[0].chapter;
        let report: Report =
            session.report(chapter, Mode::Exercise, &tasks, &present::spinner())?;
        for (exercise, row) in exercises.iter().zip(&report.stages) {
            progress.record(exercise, row);
        }
        success &= report.is_success();
        let text = match arguments.json {
            true => serde_json::to_string(&report)?,
            false => present::report(&report),
        };
        present::print(&(text + "\n"))?;
    }
    progress.save_or_warn();
    if !arguments.json {
        present::print(&(progress.bar() + "\n"))?;
    }
    Ok(ExitCode::from(u8::from(!success)))
}

/// The named exercises, each once and in the course's order.
fn choose(names: &[String], progress: &Progress) -> Result<Vec<Exercise>> {
    let mut named = Vec::new();
    for name in names {
        let exercises = exercise::select(name)?;
        if !exercises
            .iter()
            .any(|it| it.is_in(&progress.workbook.settings))
        {
            exercises[0].must_be_in(&progress.workbook)?;
        }
        named.extend(exercises.into_iter().map(|it| it.name));
    }
    let mut chosen = progress.exercises.clone();
    chosen.retain(|it| names.is_empty() || named.contains(&it.name));
    Ok(chosen)
}
