//! The scheme as a file, and `warpbook scheme`, which writes one.

use std::{
    collections::BTreeMap,
    fs::OpenOptions,
    io::{ErrorKind, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use serde::Deserialize;
use warpbook_course::{Source, present};

use super::{Choices, HEAVIEST, Scheme, items_of};
use crate::{course::Origin, exercise, text};

const FORMAT: i64 = 1;

/// The options of `scheme`.
#[derive(clap::Args)]
pub struct Arguments {
    /// The file to write, such as week1.toml
    #[arg(value_name = "FILE")]
    file: PathBuf,
    #[command(flatten)]
    pub origin: Origin,
    #[command(flatten)]
    choices: Choices,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Stored {
    seed: u64,
    technique_credit: f64,
    /// By stage or by chapter.
    points: BTreeMap<String, f64>,
}

/// A seed that nobody can guess, and that a script still reads exactly from JSON.
pub fn secret_seed() -> u64 {
    rand::random_range(1 << 40..1 << 53)
}

/// Writes a new scheme file, which only its owner can read.
pub fn run(arguments: &Arguments) -> Result<()> {
    let scheme = arguments.choices.resolve(&[], secret_seed())?;
    let (contents, shown) = (text_of(&scheme)?, text::shell_word(&arguments.file));
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    let file = options.write(true).create_new(true).open(&arguments.file);
    match file.and_then(|mut it| it.write_all(contents.as_bytes())) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => {
            bail!("{shown} exists, and its seed would be lost; edit it, or choose another name")
        }
        outcome => outcome.with_context(|| format!("cannot write {shown}"))?,
    }
    present::print(&format!(
        "Wrote a scheme of {} in {shown}. It holds the seed, so keep it from students.\n",
        scheme.extent()
    ))
}

/// The scheme as its file has it.
pub fn text_of(scheme: &Scheme) -> Result<String> {
    let (seed, credit) = (scheme.seed, scheme.technique_credit);
    ensure!(
        i64::try_from(seed).is_ok(),
        "a scheme file holds a seed of up to {}",
        i64::MAX
    );
    let points = scheme.items.iter().map(|item| {
        let name = toml::Value::from(item.exercise.name.as_str());
        format!("{name} = {}\n", item.weight)
    });
    Ok(format!(
        "# A marking scheme for `warpbook grade --scheme`. Keep it from students.\n\
         format = {FORMAT}\n\
         seed = {seed}\n\
         technique_credit = {credit}\n\n\
         [points]\n{}",
        String::from_iter(points)
    ))
}

/// Reads a scheme file.
pub fn read(path: &Path) -> Result<Scheme> {
    let shown = text::shell_word(path);
    ensure!(
        path.exists(),
        "there is no {shown}; `warpbook scheme {shown}` writes one"
    );
    let scheme = Source::read(path, "it").and_then(|it| parse(&it.text));
    scheme.with_context(|| format!("cannot use the scheme {shown}"))
}

fn parse(text: &str) -> Result<Scheme> {
    let mut table: toml::Table = text.parse()?;
    match table.remove("format") {
        Some(format) if format.as_integer() == Some(FORMAT) => {}
        Some(format) => bail!("it has format {format}, and this Warpbook reads format {FORMAT}"),
        None => bail!("it lacks the line `format = {FORMAT}`"),
    }
    let stored: Stored = table.try_into()?;
    ensure!(
        (0.0..=1.0).contains(&stored.technique_credit),
        "technique_credit is a share from 0 to 1"
    );
    for (name, points) in &stored.points {
        exercise::released(name).context("mend [points], or name your course with --from")?;
        exercise::select(name)?;
        ensure!(
            (0.0..=HEAVIEST).contains(points),
            "the points of {name} are a number from 0 to {HEAVIEST}, not {points}"
        );
    }
    let points_of = |name: &str| stored.points.get(name).map(|it| it.abs());
    let items = items_of(|it| points_of(&it.name).or(points_of(it.chapter.name)));
    ensure!(!items.is_empty(), "[points] names no stage");
    Ok(Scheme {
        items,
        technique_credit: stored.technique_credit,
        seed: stored.seed,
    })
}
