//! The `nbody` command: the chapter's table, or one of its subcommands.

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser, Subcommand};
use warpbook::nbody::{CHAPTER, compare::Compare, simulation};
use warpbook_course::{Arguments, Estimating, NoOptions};

#[derive(Parser)]
#[command(name = "nbody", args_conflicts_with_subcommands = true)]
struct Cli {
    #[command(flatten)]
    arguments: Arguments,
    #[command(flatten)]
    estimating: Estimating,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Subcommand)]
enum Command {
    #[command(flatten)]
    Simulation(simulation::Command),
    /// Time the force loop in OpenACC, OpenMP and standard C++ beside the CUDA stages
    Compare(Compare),
}

fn main() -> ExitCode {
    warpbook_course::start(&[&CHAPTER], || {
        let cli = Cli::from_arg_matches(&CHAPTER.describe(Cli::command()).get_matches())?;
        match cli.command {
            Some(Command::Simulation(command)) => command.run(),
            Some(Command::Compare(compare)) => compare.run(),
            None => cli.estimating.run(&CHAPTER, &cli.arguments, &NoOptions {}),
        }
    })
}
