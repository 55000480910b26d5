//! `warpbook completions`: a shell's script, which knows the stages' names too.

use anyhow::Result;
use clap::{Arg, Command, builder::PossibleValuesParser};
use clap_complete::Shell;
use warpbook_course::present;

use crate::exercise;

/// The options of `completions`.
#[derive(clap::Args)]
pub struct Arguments {
    /// The shell
    shell: Shell,
}

/// Prints the script for `command`.
pub fn run(arguments: &Arguments, command: Command) -> Result<()> {
    let mut command = command.mut_subcommands(|command| command.mut_args(with_names));
    let mut script = Vec::new();
    clap_complete::generate(arguments.shell, &mut command, "warpbook", &mut script);
    present::print(&String::from_utf8(script)?)
}

/// The real parser takes any word, so that a stage can be named in several ways.
fn with_names(argument: Arg) -> Arg {
    let chapters = crate::library::chapters()
        .iter()
        .map(|chapter| chapter.name.to_owned());
    let stages = exercise::all().into_iter().map(|exercise| exercise.name);
    match argument.get_id().as_str() {
        "chapters" => argument.value_parser(PossibleValuesParser::new(chapters)),
        "stage" | "stages" => {
            argument.value_parser(PossibleValuesParser::new(chapters.chain(stages)))
        }
        _ => argument,
    }
}
