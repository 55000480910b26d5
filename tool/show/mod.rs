//! `warpbook show`: one page that shows which thread of a stage or a program touches what.
//!
//! The simulator records the steps, `page` puts them beside the source as JSON, and the script in
//! `viewer/` draws them.

mod page;
#[cfg(target_os = "linux")]
mod program;

use std::{
    ffi::OsString,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Result, bail, ensure};
use warpbook_course::{KernelChoice, Session, Settings, Size, Task, Workbook, present};
use warpbook_device::Compiler;

use self::page::Page;
use crate::{
    building::BuildOptions,
    course::Origin,
    exercise::{self, Exercise},
    progress::Progress,
};

const PROGRAM_ENDINGS: [&str; 5] = ["cu", "cpp", "cc", "cxx", "c"];

/// The options of `show`.
#[derive(clap::Args)]
pub struct Arguments {
    /// A stage, or a whole program's files [default: the stage you are on]
    #[arg(value_name = "STAGE|FILE")]
    subject: Vec<PathBuf>,
    /// The page to write
    #[arg(long, short, value_name = "FILE.html", default_value = "show.html")]
    out: PathBuf,
    #[command(flatten)]
    pub origin: Origin,
    #[command(flatten, next_help_heading = "For a stage")]
    stage: StageOptions,
    #[command(flatten, next_help_heading = "For a whole program")]
    build: BuildOptions,
    /// The program's own arguments
    #[arg(last = true, value_name = "ARGS")]
    arguments: Vec<OsString>,
}

#[derive(clap::Args, Default, PartialEq)]
struct StageOptions {
    /// Show the file in kernels/ [default in a workbook]
    #[arg(long)]
    exercise: bool,
    /// Show the solution
    #[arg(long, conflicts_with = "exercise")]
    solution: bool,
    /// Show this file
    #[arg(long, value_name = "FILE", conflicts_with = "solution")]
    kernel: Option<PathBuf>,
    /// The input's size [default: one that shows the first mistake, or else a small one]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    size: Option<Size>,
    /// Threads a block, where the stage lets you choose
    #[arg(long, value_name = "N")]
    threads: Option<u32>,
    /// Unrolling, where the stage lets you choose
    #[arg(long, value_name = "N")]
    unroll: Option<u32>,
    /// Seed of the random inputs [default: 1]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

/// Writes the page. A mistake is what it is there to show, so the status is 1 only if the file does
/// not build.
pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    page::must_be_free(&arguments.out)?;
    let page = match arguments.exercise()? {
        Some((exercise, file)) => {
            ensure!(
                arguments.build == BuildOptions::default() && arguments.arguments.is_empty(),
                "-I, -D, -l, --std and ARGS are for a whole program, and {} is a stage",
                exercise.name
            );
            arguments.stage.page(&exercise, file)?
        }
        None => {
            ensure!(
                arguments.stage == StageOptions::default(),
                "those options are for a stage. Name one, as in `warpbook show STAGE --kernel FILE`; \
                 a whole program takes its own arguments after `--`"
            );
            #[cfg(not(target_os = "linux"))]
            bail!("whole programs need Linux, or WSL");
            #[cfg(target_os = "linux")]
            program::page(arguments)?
        }
    };
    page.write(&arguments.out)?;
    present::print(&page.summary(&arguments.out))?;
    Ok(ExitCode::from(u8::from(!page.is_built())))
}

impl Arguments {
    /// The stage that is meant if it is one, and its file if that is how it was named.
    fn exercise(&self) -> Result<Option<(Exercise, Option<&Path>)>> {
        let is_source = |path: &Path| {
            let mut endings = PROGRAM_ENDINGS.iter();
            endings.any(|it| path.extension().is_some_and(|own| own == *it))
        };
        Ok(match &self.subject[..] {
            [] => Some((Progress::find()?.named_or_current(None)?, None)),
            [file] if is_source(file) && file.exists() => {
                let whole = std::path::absolute(file)?;
                let mut all = exercise::all().into_iter();
                let found = all.find(|it| whole.ends_with(it.solution.path));
                found.map(|it| (it, Some(&**file)))
            }
            [name] => match exercise::one(&name.to_string_lossy()) {
                Err(_) if is_source(name) => None,
                found => Some((found?, None)),
            },
            several if several.iter().all(|it| is_source(it)) => None,
            _ => bail!("name one stage, or the source files of one program"),
        })
    }
}

impl StageOptions {
    fn page(&self, exercise: &Exercise, file: Option<&Path>) -> Result<Page> {
        let workbook = Workbook::find()?;
        let named = file.filter(|_| !self.solution).map(Path::to_owned);
        let choice = KernelChoice {
            // The student's file, whatever the workbook's mode.
            exercise: self.exercise || !self.solution && workbook.root.is_some(),
            solution: self.solution,
            kernel: self.kernel.clone().or(named),
        };
        if choice.exercise && choice.kernel.is_none() {
            exercise.must_be_in(&workbook)?;
        }
        let mut task = exercise.task(choice.read(&exercise.solution, &workbook)?);
        for (option, chosen, value) in [
            ("threads", self.threads, &mut task.parameters.threads),
            ("unroll", self.unroll, &mut task.parameters.unroll),
        ] {
            let name = &exercise.name;
            ensure!(
                chosen.is_none() || value.is_some(),
                "{name} has no --{option} to set"
            );
            *value = chosen.or(*value);
        }
        let usual = Settings::default();
        let settings = Settings {
            size: self.size.clone(),
            seed: self.seed.unwrap_or(usual.seed),
            ..usual
        };
        // Before the compiler, which may take a download.
        settings.admit(std::slice::from_ref(&task))?;
        let _spinner = present::spinner().with_message("running on the simulator");
        of_stage(exercise, &task, settings)
    }
}

/// The page of a stage.
pub fn of_stage(exercise: &Exercise, task: &Task, settings: Settings) -> Result<Page> {
    let showing = Session::new(Compiler::find()?, settings)?.show(task)?;
    Page::of_stage(&exercise.name, &task.source, showing)
}
