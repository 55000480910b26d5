//! The `main` of a chapter binary.

use std::{ffi::OsString, io::Write, process::ExitCode, slice};

use anyhow::{Context, Result};
use clap::{Args, Command, FromArgMatches};
use serde::Serialize;
use serde_json::json;
use warpbook_device::{Compiler, child, compiler};

use crate::{
    Arguments, Card, Chapter, Estimated, Estimating, Estimator, Hardware, Report, Session,
    Workbook, present,
    program_chapter::{matrix_option, options},
    worker,
};

/// The whole program, for a chapter whose own options are `Options`.
pub fn main<Options: Args + Serialize>(chapter: &Chapter) -> ExitCode {
    start(&[chapter], || {
        let (arguments, estimating, options) = chapter.parse_all::<Options>()?;
        estimating.run(chapter, &arguments, &options)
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

    /// The same, with `--estimate` too.
    pub fn parse_all<Options: Args>(&self) -> Result<(Arguments, Estimating, Options)> {
        let matches = self
            .describe(Options::augment_args(self.common_options()))
            .get_matches();
        Ok((
            Arguments::from_arg_matches(&matches)?,
            Estimating::from_arg_matches(&matches)?,
            Options::from_arg_matches(&matches)?,
        ))
    }

    fn common_options(&self) -> Command {
        Estimating::augment_args(Arguments::augment_args(Command::new(self.name)))
    }

    /// Does what a program chapter's binary does with this command line.
    pub fn run_program(&self, words: impl IntoIterator<Item = OsString>) -> Result<ExitCode> {
        let stages = (self.stages)();
        let command = options::add(self.common_options(), &stages);
        let matches = self.describe(command).get_matches_from(words);
        let estimating = Estimating::from_arg_matches(&matches)?;
        let arguments = Arguments::from_arg_matches(&matches)?;
        let options = options::read(&matches, &stages);
        #[cfg(target_os = "linux")]
        if let Some(path) = options::picture(&matches) {
            let settings = arguments.settings(&options)?;
            let tasks = arguments.tasks(self, &Workbook::find()?, &settings)?;
            let picture = crate::program_judge::picture::Picture::new(tasks, &settings)?;
            let status = estimating.run(self, &arguments, &options)?;
            if picture.write(path)? {
                return Ok(status);
            }
            let remark = "There is no picture, since the stage did not run to its end.";
            let _ = writeln!(anstream::stderr(), "{remark}");
            return Ok(ExitCode::FAILURE);
        }
        estimating.run(self, &arguments, &options)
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
    Estimating::default().run(chapter, arguments, options)
}

impl Estimating {
    /// Like [`run`], with an estimate for each right stage if a card was named.
    pub fn run(
        &self,
        chapter: &Chapter,
        arguments: &Arguments,
        options: &impl Serialize,
    ) -> Result<ExitCode> {
        let (card, workbook) = (self.card()?, Workbook::find()?);
        let asked = arguments.settings(options)?;
        let tasks = arguments.tasks(chapter, &workbook, &asked)?;
        let tasks = matrix_option::choose(tasks, arguments, &asked, |task| match card {
            Some(_) => {
                let (problem, gpu) = (&task.stage.experiment, Hardware::Gpu);
                (problem.case(&asked.options, &problem.default_size(gpu), gpu)).map(drop)
            }
            None => asked.admit(slice::from_ref(task)),
        })?;
        let mut settings = asked.clone();
        // A size that is too large for the device may still be one to estimate.
        if card.is_some() && settings.admit(&tasks).is_err() {
            settings.size = None;
            matrix_option::forget(&mut settings);
        }
        // Before the compiler, which may take a download.
        settings.admit(&tasks)?;
        let compiler = Compiler::find()?;
        let estimator = card
            .as_ref()
            .map(|it| Estimator::new(it, &compiler, &asked));
        estimator.iter().try_for_each(|it| it.admit(&tasks))?;

        let (mode, progress) = (arguments.choice.mode(&workbook), present::spinner());
        let report = Session::new(compiler, settings)?.report(chapter, mode, &tasks, &progress)?;
        let estimates = tasks.iter().zip(&report.stages).map(|(task, row)| {
            let estimator = estimator
                .as_ref()
                .filter(|_| row.file.is_some() && row.is_right());
            progress.set_message(format!("estimating {}", row.name));
            estimator.map(|it| it.estimate(task)).transpose()
        });
        let estimates = estimates.collect::<Result<Vec<_>>>()?;
        drop(progress);
        present::print(&render(arguments, &report, card.as_ref(), &estimates)?)?;
        Ok(ExitCode::from(u8::from(!report.is_success())))
    }
}

/// The report in the format that was asked for, with whatever estimate each row has.
fn render(
    arguments: &Arguments,
    report: &Report,
    card: Option<&Card>,
    estimates: &[Option<Estimated>],
) -> Result<String> {
    if arguments.json {
        let mut json = serde_json::to_value(report)?;
        for (place, estimated) in estimates.iter().enumerate() {
            match estimated {
                Some(Ok(estimate)) => json["stages"][place]["estimate"] = json!(estimate),
                Some(Err(reason)) => json["stages"][place]["no_estimate"] = json!(reason),
                None => {}
            }
        }
        Ok(serde_json::to_string_pretty(&json)? + "\n")
    } else if arguments.csv {
        let made = Vec::from_iter(estimates.iter().map(|it| it.as_ref()?.as_ref().ok()));
        present::csv_with(report, card.map(|_| &made[..]))
    } else {
        let rows = report.stages.iter().zip(estimates);
        let rows = Vec::from_iter(rows.filter_map(|(row, it)| Some((row, it.as_ref()?))));
        let estimates = card.map(|card| present::estimates(card, &rows));
        Ok(present::report(report) + &estimates.unwrap_or_default())
    }
}
