//! The `warpbook` command: the student's loop and the instructor's kit.

mod accuracy;
mod archive;
mod autograder;
mod bench;
mod building;
mod chapter;
mod check;
mod completions;
mod course;
mod doctor;
mod exercise;
mod file;
mod grade;
mod handout;
mod hint;
mod lesson;
mod library;
mod list;
mod mode;
mod pack;
mod page;
mod progress;
mod reset;
#[cfg(target_os = "linux")]
mod run;
mod show;
mod solution;
mod state;
mod stubs;
mod text;
mod watch;

use std::{ffi::OsString, process::ExitCode};

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};
use warpbook_course::present;
use warpbook_device::child;

/// A workbook of staged CUDA exercises. With no command, it checks your kernel on every save.
#[derive(Parser)]
#[command(version, max_term_width = present::WIDTH, args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten)]
    watch: watch::Arguments,
}

#[derive(Subcommand)]
enum Command {
    /// Check the current stage on every save (the default)
    Watch(watch::Arguments),
    /// Show every stage and how far you are
    List,
    /// Judge the files in kernels/
    Check(check::Arguments),
    /// Show a stage's lesson, or another page of the book
    Lesson(lesson::Arguments),
    /// Print the path of a stage's file
    File(file::Arguments),
    /// Show a stage's next hint
    Hint(hint::Arguments),
    /// Show a stage's solution
    Solution(solution::Arguments),
    /// Put a stub back, and keep a copy of your file
    Reset(reset::Arguments),
    /// Write the one file to hand in
    Pack(pack::Arguments),
    /// Check and time a chapter's stages, as its own command does
    Chapter(chapter::Arguments),
    /// Build a whole CUDA program, run it, and name its mistakes
    #[cfg(target_os = "linux")]
    Run(run::Arguments),
    /// Write a page that shows which thread touches what
    Show(show::Arguments),
    /// Say what this machine has, and how to get what it lacks
    Doctor,
    /// Write a course folder, with one small chapter to copy from
    New(course::new::Arguments),
    /// Write a new workbook
    Init(handout::Init),
    /// Add chapters and corrected stubs, and leave edited files alone
    Update(handout::Update),
    /// Show or choose what the chapter binaries run
    Mode(mode::Arguments),
    /// Write a marking scheme, with a secret seed
    Scheme(grade::scheme::file::Arguments),
    /// Mark students' folders, or a course system's export
    Grade(grade::Arguments),
    /// Write the bundle with which a grading service marks each upload
    Autograder(autograder::Arguments),
    /// Measure every stage, the libraries and the card's ceilings
    Bench(bench::Arguments),
    /// Compare the estimates with a GPU's real times
    Accuracy(accuracy::Arguments),
    /// Print a shell's completion script
    Completions(completions::Arguments),
    /// Generate kernels/ from solutions/, in a course folder or in Warpbook's repository
    Stubs(stubs::Arguments),
}

impl Command {
    /// Adds the course that the command names, or for a student's command that of the workbook.
    fn open_library(&self) -> Result<()> {
        match self {
            Self::Init(it) => library::open(it.origin.from.as_deref()),
            Self::Grade(it) => library::open(it.origin.from.as_deref()),
            Self::Scheme(it) => library::open(it.origin.from.as_deref()),
            Self::Autograder(it) => library::open(it.origin.from.as_deref()),
            Self::Stubs(it) => library::open(it.origin.from.as_deref()),
            Self::Show(it) => library::open_in_workbook(it.origin.from.as_deref()),
            Self::Update(it) => library::open_in_workbook(it.origin.from.as_deref()),
            Self::Chapter(it) => library::open_in_workbook(it.origin.from.as_deref()),
            #[cfg(target_os = "linux")]
            Self::Run(_) => Ok(()),
            Self::New(_) | Self::Bench(_) | Self::Accuracy(_) => Ok(()),
            _ => library::open_in_workbook(None),
        }
    }
}

fn main() -> ExitCode {
    match child::enlist().as_deref() {
        Some(grade::ROLE) => ExitCode::from(u8::from(grade::serve().is_err())),
        _ => warpbook_course::start(warpbook::CHAPTERS, || run(Cli::parse_from(words()))),
    }
}

fn words() -> Vec<OsString> {
    let words = chapter::respell(std::env::args_os().collect());
    #[cfg(target_os = "linux")]
    let words = run::respell(words);
    words
}

fn run(cli: Cli) -> Result<ExitCode> {
    let command = cli.command.unwrap_or(Command::Watch(cli.watch));
    command.open_library()?;
    match command {
        Command::Chapter(arguments) => return chapter::run(&arguments),
        Command::Check(arguments) => return check::run(&arguments),
        Command::Accuracy(arguments) => return accuracy::run(&arguments),
        Command::Bench(arguments) => return bench::run(&arguments),
        #[cfg(target_os = "linux")]
        Command::Run(arguments) => return run::run(arguments),
        Command::Show(arguments) => return show::run(&arguments),
        Command::Doctor => return doctor::run(),
        Command::Stubs(arguments) => return stubs::run(&arguments),
        Command::Watch(arguments) => watch::run(&arguments)?,
        Command::List => list::run()?,
        Command::Lesson(arguments) => lesson::run(&arguments)?,
        Command::File(arguments) => file::run(&arguments)?,
        Command::Hint(arguments) => hint::run(&arguments)?,
        Command::Solution(arguments) => solution::run(&arguments)?,
        Command::Reset(arguments) => reset::run(&arguments)?,
        Command::New(arguments) => course::new::run(&arguments)?,
        Command::Init(arguments) => handout::init(&arguments)?,
        Command::Update(arguments) => handout::update(&arguments)?,
        Command::Mode(arguments) => mode::run(&arguments)?,
        Command::Pack(arguments) => pack::run(&arguments)?,
        Command::Scheme(arguments) => grade::scheme::file::run(&arguments)?,
        Command::Autograder(arguments) => autograder::run(&arguments)?,
        Command::Grade(arguments) => grade::run(&arguments)?,
        Command::Completions(arguments) => completions::run(&arguments, Cli::command())?,
    }
    Ok(ExitCode::SUCCESS)
}
