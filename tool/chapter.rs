//! `warpbook chapter`: what a chapter's binary does, for any chapter.

use std::{
    env,
    ffi::OsString,
    process::{Command, ExitCode},
};

use anyhow::{Context, Result};

use crate::{course::Origin, exercise};

/// The options of `chapter`.
#[derive(clap::Args)]
#[command(override_usage = "warpbook chapter NAME [--from DIR] [OPTIONS]...")]
pub struct Arguments {
    /// The chapter
    #[arg(value_name = "NAME")]
    name: String,
    #[command(flatten)]
    pub origin: Origin,
    /// The chapter's own options, which `warpbook chapter NAME --help` lists
    #[arg(last = true, value_name = "OPTIONS")]
    options: Vec<OsString>,
}

/// The command line with `--` before the chapter's own options, which only the chapter can read.
pub fn respell(words: Vec<OsString>) -> Vec<OsString> {
    if words.get(1).is_none_or(|command| command != "chapter") {
        return words;
    }
    let (mut ours, mut theirs) = (Vec::new(), vec![OsString::from("--")]);
    let (mut words, mut plain_words) = (words.into_iter(), 0);
    while let Some(word) = words.next() {
        if word == "--from" {
            ours.extend([word].into_iter().chain(words.next()));
        } else if word.to_string_lossy().starts_with("--from=") {
            ours.push(word);
        } else if plain_words < 3 {
            // The program, the command and the chapter's name.
            plain_words += 1;
            ours.push(word);
        } else {
            theirs.push(word);
        }
    }
    [ours, theirs].concat()
}

/// Judges the chapter's stages, and prints the report.
pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let chapter = exercise::chapter(&exercise::plain_name(&arguments.name))?;
    if chapter.is_program() {
        let name = OsString::from(format!("warpbook chapter {}", chapter.name));
        return chapter.run_program([name].into_iter().chain(arguments.options.clone()));
    }
    // A kernel chapter's options and further commands are in its binary.
    let status = binary(chapter.name, |it| it.args(&arguments.options).status())?;
    Ok(ExitCode::from(status.code().map_or(2, |code| code as u8)))
}

/// Runs a built-in chapter's binary, which is installed beside this one.
fn binary<T>(name: &str, run: impl FnOnce(&mut Command) -> std::io::Result<T>) -> Result<T> {
    let path = env::current_exe()?.with_file_name(name.to_owned() + env::consts::EXE_SUFFIX);
    let outcome = run(&mut Command::new(&path));
    outcome.with_context(|| {
        format!(
            "cannot run {}; `cargo build --release` builds it",
            path.display()
        )
    })
}
