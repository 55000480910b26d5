//! The `main` of a chapter binary.

use std::{ffi::OsString, io::Write, process::ExitCode};

use anyhow::{Context, Result};
use clap::{Args, Command, FromArgMatches};
use serde::Serialize;
use warpbook_device::{Compiler, child, compiler};

use crate::{Arguments, Chapter, Session, Workbook, present, program_chapter::options, worker};

/// The whole program, for a chapter whose own options are `Options`.
pub fn main<Options: Args + Serialize>(chapter: &Chapter) -> ExitCode {
    start(&[chapter], || {
        let (arguments, options) = chapter.parse::<Options>()?;
        run(chapter, &arguments, &options)
    })
}

impl Chapter {
    /// Reads the command line: what every chapter takes, and this one's own `Options`.
    pub fn parse<Options: Args>(&self) -> Result<(Arguments, Options)> {
        let command = Options::augment_args(Arguments::augment_args(Command::new(self.name)));
        let matches = self.describe(command).get_matches();
        let arguments = Arguments::from_arg_matches(&matches)?;
        Ok((arguments, Options::from_arg_matches(&matches)?))
    }

    /// Does what a program chapter's binary does with this command line.
    pub fn run_program(&self, words: impl IntoIterator<Item = OsString>) -> Result<ExitCode> {
        let stages = (self.stages)();
        let command = options::add(Arguments::augment_args(Command::new(self.name)), &stages);
        let matches = self.describe(command).get_matches_from(words);
        let arguments = Arguments::from_arg_matches(&matches)?;
        let options = options::read(&matches, &stages);
        #[cfg(target_os = "linux")]
        if let Some(path) = options::picture(&matches) {
            let settings = arguments.settings(&options)?;
            let tasks = arguments.tasks(self, &Workbook::find()?, &settings)?;
            let picture = crate::program_judge::picture::Picture::new(tasks, &settings)?;
            let status = run(self, &arguments, &options)?;
            if picture.write(path)? {
                return Ok(status);
            }
            let remark = "There is no picture, since the stage did not run to its end.";
            let _ = writeln!(anstream::stderr(), "{remark}");
            return Ok(ExitCode::FAILURE);
        }
        run(self, &arguments, &options)
    }

    /// Gives a command this chapter's summary, version and list of stages.
    pub fn describe(&self, command: Command) -> Command {
        let names: Vec<String> = (self.stages)()
            .into_iter()
            .map(|stage| stage.name)
            .collect();
        command
            .about(self.about)
            .long_about(None)
            .version(env!("CARGO_PKG_VERSION"))
            .max_term_width(present::WIDTH)
            .after_help(format!("Stages: {}", names.join(", ")))
    }
}

/// Runs `program`, unless this process was started as a child with a role of its own. An error
/// is printed, and gives exit status 2. Every binary's `main` begins here.
pub fn start(chapters: &[&Chapter], program: impl FnOnce() -> Result<ExitCode>) -> ExitCode {
    let outcome = match child::enlist().as_deref() {
        Some(compiler::ROLE) => compiler::serve()
            .map(|()| ExitCode::SUCCESS)
            .map_err(Into::into),
        Some(worker::ROLE) => worker::serve(chapters).map(|()| ExitCode::SUCCESS),
        Some(role) => serve_stage(chapters, role).map(|()| ExitCode::SUCCESS),
        None => program(),
    };
    outcome.unwrap_or_else(|error| {
        let (style, cause) = (present::BAD, present::printable(&format!("{error:#}")));
        let _ = writeln!(anstream::stderr(), "{style}error:{style:#} {cause}");
        ExitCode::from(2)
    })
}

/// Plays a role that one of the stages has declared.
fn serve_stage(chapters: &[&Chapter], role: &str) -> Result<()> {
    let stages = chapters.iter().flat_map(|chapter| (chapter.stages)());
    let found = stages.filter_map(|it| it.child).find(|it| it.0 == role);
    let (_, main) = found.with_context(|| format!("this program has no child role `{role}`"))?;
    main()
}

/// Judges the stages that `arguments` choose, and prints the report.
pub fn run(chapter: &Chapter, arguments: &Arguments, options: &impl Serialize) -> Result<ExitCode> {
    let workbook = Workbook::find()?;
    let settings = arguments.settings(options)?;
    let tasks = arguments.tasks(chapter, &workbook, &settings)?;
    // Before the compiler, which may take a download.
    settings.admit(&tasks)?;
    let session = Session::new(Compiler::find()?, settings)?;
    let report = session.report(
        chapter,
        arguments.choice.mode(&workbook),
        &tasks,
        &present::spinner(),
    )?;

    present::print(&match arguments {
        Arguments { json: true, .. } => serde_json::to_string_pretty(&report)? + "\n",
        Arguments { csv: true, .. } => present::csv(&report)?,
        _ => present::report(&report),
    })?;
    Ok(ExitCode::from(u8::from(!report.is_success())))
}
