//! The `utilization` command.

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};
use warpbook::utilization::{Burn, CHAPTER, Options};
use warpbook_course::{Arguments, Estimating};

#[derive(Parser)]
#[command(name = "utilization", args_conflicts_with_subcommands = true)]
#[command(mut_arg("threads", |threads| threads.help(
    "Workers, 1 to 64; a list is swept [default: 4, or one for each entry of a --device list]"
)))]
#[command(mut_arg("size", |size| size.help(
    "Number of different games; a GPU goes round them for --seconds"
)))]
#[command(mut_arg("unroll", |unroll| unroll.hide(true)))]
struct CommandLine {
    #[command(flatten)]
    arguments: Arguments,
    #[command(flatten)]
    estimating: Estimating,
    #[command(flatten)]
    options: Options,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(clap::Subcommand)]
enum Command {
    Burn(Burn),
}

fn main() -> ExitCode {
    warpbook_course::start(&[&CHAPTER], || {
        let matches = CHAPTER.describe(CommandLine::command()).get_matches();
        let CommandLine {
            arguments,
            estimating,
            mut options,
            command,
        } = CommandLine::from_arg_matches(&matches)?;
        if let Some(Command::Burn(burn)) = command {
            return burn.run();
        }
        let listed = arguments.device.resolve().len();
        options.workers = (listed > 1 && arguments.threads.is_empty()).then_some(listed);
        estimating.run(&CHAPTER, &arguments, &options)
    })
}
