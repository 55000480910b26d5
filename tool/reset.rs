//! `warpbook reset`: puts a stub back, and keeps the student's file.

use std::{fs, io, path::Path};

use anyhow::{Context, Result};
use warpbook_course::{Draft, Source, Workbook, present};

use crate::{exercise, library};

const BACKUPS: &str = ".warpbook/backups";

/// The options of `reset`.
#[derive(clap::Args)]
pub struct Arguments {
    /// A stage, a whole chapter, or any file in kernels/
    #[arg(id = "stage", value_name = "CHAPTER[/STAGE]", required = true)]
    names: Vec<String>,
}

/// Resets the named files, once every name is known to be good.
pub fn run(arguments: &Arguments) -> Result<()> {
    let workbook = Workbook::find()?;
    let root = workbook.root()?;
    let mut stubs = Vec::new();
    for name in &arguments.names {
        stubs.extend(stubs_named(name)?);
    }
    for (path, _) in &stubs {
        workbook.must_have(path.split('/').next().unwrap_or_default())?;
    }
    // Of a chapter that is released stage by stage, only those stages.
    let mut withheld = exercise::all();
    withheld.retain(|it| !it.is_in(&workbook.settings));
    let withheld = |path: &str| withheld.iter().find(|it| it.solution.path == path);
    if let [(path, _)] = &stubs[..]
        && let Some(exercise) = withheld(path)
    {
        exercise.must_be_in(&workbook)?;
    }
    stubs.retain(|(path, _)| withheld(path).is_none());
    for (path, stub) in stubs {
        present::print(&restore(root, &format!("kernels/{path}"), &stub)?)?;
    }
    Ok(())
}

/// Paths come first, since they also reach the files that belong to no stage.
fn stubs_named(typed: &str) -> Result<Vec<(&'static str, String)>> {
    let name = exercise::plain_name(typed);
    let is_named = |path: &str| !name.is_empty() && Path::new(path).starts_with(&name);
    let found: Vec<_> = (library::stubs().filter(|(path, _)| is_named(path))).collect();
    if !found.is_empty() {
        return Ok(found);
    }
    let solution = exercise::one(typed)?.solution;
    Ok(vec![(solution.path, solution.stub())])
}

/// Whether the workbook's `file` is this text, line ends aside.
pub fn holds(root: &Path, file: &str, text: &str) -> bool {
    Source::read(&root.join(file), file).is_ok_and(|source| source.text == text)
}

/// Makes `file` the stub, and says what became of the old one.
pub fn restore(root: &Path, file: &str, stub: &str) -> Result<String> {
    if holds(root, file, stub) {
        return Ok(format!("{file} is the stub already\n"));
    }
    // The stub is on the disk before the old file moves, so a full disk changes nothing.
    let draft = Draft::new(&root.join(file), stub.as_bytes())?;
    let kept = set_aside(root, file)?.map(|copy| format!("; the old file is {copy}"));
    let kept = kept.unwrap_or_default();
    (draft.commit()).with_context(|| format!("cannot put the stub in place{kept}"))?;
    Ok(format!("{file} is the stub again{kept}\n"))
}

/// Moves the workbook's `file` among the backups, under a new number, and gives its new path.
/// There is none if the file is missing, or if another process has just moved it.
pub fn set_aside(root: &Path, file: &str) -> Result<Option<String>> {
    let path = root.join(file);
    let keep = || -> io::Result<String> {
        let is_folder = path.symlink_metadata()?.is_dir();
        let copy = claim_backup(root, file, is_folder)?;
        let target = root.join(&copy);
        fs::rename(&path, &target).inspect_err(|_| {
            let _ = fs::remove_file(&target).or_else(|_| fs::remove_dir(&target));
        })?;
        Ok(copy)
    };
    match keep() {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
        kept => (kept.map(Some))
            .with_context(|| format!("cannot keep {file} in {BACKUPS}, so it stays as it is")),
    }
}

/// Makes an empty backup under the first free number. Only one process can make each.
fn claim_backup(root: &Path, file: &str, is_folder: bool) -> io::Result<String> {
    let name = file.split_once('/').map_or(file, |(_, name)| name);
    fs::create_dir_all(root.join(BACKUPS).join(name).parent().unwrap_or(root))?;
    let mut number = 0u64;
    loop {
        number += 1;
        let copy = format!("{BACKUPS}/{name}.{number}");
        let made = match is_folder {
            true => fs::create_dir(root.join(&copy)),
            false => fs::File::create_new(root.join(&copy)).map(drop),
        };
        match made {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => {}
            made => return made.map(|()| copy),
        }
    }
}
