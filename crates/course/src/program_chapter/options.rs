//! A program chapter's own command-line options: one for each dimension, `--picture` and `--matrix`.

use std::{
    collections::{BTreeMap, BTreeSet},
    path::PathBuf,
};

use clap::{Arg, ArgMatches, Command, builder::PossibleValuesParser};

use super::matrix_option;
use crate::{Stage, program::matrix};

/// The dimensions of these stages' problems, each with the words that it may be.
fn dimensions(stages: &[Stage]) -> BTreeMap<&str, BTreeSet<&str>> {
    let mut all: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
    for (name, words) in stages
        .iter()
        .flat_map(|it| &it.program)
        .flat_map(|it| it.options())
    {
        all.entry(name).or_default().extend(words);
    }
    all
}

/// The command with an option for each dimension, and those others that a problem has a key for.
pub(crate) fn add(command: Command, stages: &[Stage]) -> Command {
    let mut problems = stages.iter().flat_map(|it| &it.program);
    let picture = problems.any(|it| !it.picture.is_empty()).then(|| {
        (Arg::new("picture").long("picture").value_name("FILE.gif"))
            .help("Also draw what the one stage named gives on the simulator")
            .value_parser(gif_file)
    });
    let command = command.args(picture).args(matrix_option::option(stages));
    command.args(dimensions(stages).into_iter().map(|(name, words)| {
        let option = Arg::new(format!("dimension {name}")).long(name.replace('_', "-"));
        let option = option.help(format!("The value of `{name}` in the measured run"));
        match words.is_empty() {
            true => option
                .value_name("N")
                .allow_negative_numbers(true)
                .value_parser(finite),
            false => (option.value_name("WORD")).value_parser(PossibleValuesParser::new(
                words.into_iter().map(str::to_owned),
            )),
        }
    }))
}

fn finite(text: &str) -> Result<f64, &'static str> {
    text.parse()
        .ok()
        .filter(|it: &f64| it.is_finite())
        .ok_or("it is not a number")
}

/// The ending keeps a slip of the shell's completion from replacing a kernel.
fn gif_file(text: &str) -> Result<PathBuf, &'static str> {
    match text.to_lowercase().ends_with(".gif") {
        true => Ok(text.into()),
        false => Err("the picture is a GIF, so end its name in .gif"),
    }
}

/// The file that `--picture` names.
#[cfg(target_os = "linux")]
pub(crate) fn picture(matches: &ArgMatches) -> Option<&PathBuf> {
    matches.try_get_one("picture").ok()?
}

/// The values of the options that [`add`] has added.
pub(crate) fn read(matches: &ArgMatches, stages: &[Stage]) -> serde_json::Value {
    let given = dimensions(stages).into_iter().map(|(name, words)| {
        let id = format!("dimension {name}");
        let value = match words.is_empty() {
            true => serde_json::json!(matches.get_one::<f64>(&id)),
            false => serde_json::json!(matches.get_one::<String>(&id)),
        };
        (name.to_owned(), value)
    });
    let path = matches.try_get_one::<String>(matrix::OPTION).ok().flatten();
    let path = path.map(|it| (matrix::OPTION.to_owned(), it.as_str().into()));
    serde_json::Value::Object(given.chain(path).collect())
}

#[test]
fn no_dimension_can_be_named_like_an_option_of_every_chapter() {
    let common = <crate::Arguments as clap::Args>::augment_args(clap::Command::new(""));
    let common = <crate::Estimating as clap::Args>::augment_args(common);
    for option in common.get_arguments().filter_map(|it| it.get_long()) {
        assert!(crate::program::values::TAKEN.contains(&option), "{option}");
    }
}
