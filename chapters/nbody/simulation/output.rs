//! The files of a run: their names, and writing them so that none is ever half there or lost.

use std::fmt::Display;
use std::fs;
use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use anyhow::{Context, Result, bail};
use warpbook_course::write_atomically;

use super::options::Place;

/// Held while files are written, so that Ctrl-C can wait for them.
static WRITING: Mutex<()> = Mutex::new(());

/// The names of one run's files.
pub struct Output {
    folder: PathBuf,
    name: String,
}

impl Output {
    /// The run that `place` names, or else the one called `default_name`.
    pub fn new(place: &Place, default_name: &str) -> Self {
        Self {
            folder: place.out.clone(),
            name: place.file.as_deref().unwrap_or(default_name).into(),
        }
    }

    /// The HDF5 file of a snapshot.
    pub fn snapshot(&self, number: u32) -> PathBuf {
        self.folder
            .join("dat")
            .join(format!("{}_snp{number:03}.h5", self.name))
    }

    /// The CSV file whose name ends in `kind`.
    pub fn log(&self, kind: &str) -> PathBuf {
        self.folder
            .join("log")
            .join(format!("{}_{kind}.csv", self.name))
    }

    /// The picture whose name ends in `ending`.
    pub fn picture(&self, ending: &str) -> PathBuf {
        self.folder
            .join("fig")
            .join(format!("{}_{ending}", self.name))
    }

    /// The saved snapshots with their numbers, in order.
    pub fn snapshots(&self) -> Result<Vec<(u32, PathBuf)>> {
        let folder = self.folder.join("dat");
        let entries = match fs::read_dir(&folder) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
            entries => {
                entries.with_context(|| format!("cannot open the folder {}", folder.display()))?
            }
        };
        let mut found = Vec::new();
        for entry in entries {
            let path = entry?.path();
            found.extend(
                snapshot_number(&path)
                    .filter(|&number| self.snapshot(number) == path)
                    .map(|number| (number, path)),
            );
        }
        found.sort();
        Ok(found)
    }
}

/// The NNN of a file called `FILE_snpNNN.h5`.
pub fn snapshot_number(path: &Path) -> Option<u32> {
    let digits = path
        .file_name()?
        .to_str()?
        .strip_suffix(".h5")?
        .rsplit_once("_snp")?
        .1;
    digits.parse().ok().filter(|_| digits.len() <= 9)
}

/// Refuses to go on if one of `paths` exists, unless `force` is set.
pub fn protect(paths: &[PathBuf], force: bool) -> Result<()> {
    match paths.iter().find(|path| path.exists()) {
        Some(path) if !force => bail!(
            "{} is from an earlier run: choose another --out or --file, or replace that run with --force",
            path.display()
        ),
        _ => Ok(()),
    }
}

/// Writes files, each of which appears whole or not at all. Ctrl-C waits for the last of them.
pub fn write_whole(files: &[(PathBuf, Vec<u8>)]) -> Result<()> {
    let _writing = WRITING.lock();
    files
        .iter()
        .try_for_each(|(path, bytes)| write_atomically(path, bytes))
}

/// Writes a line on standard error. A run is worth more than its remarks, so failing to is no error.
pub fn tell(line: impl Display) {
    let _ = writeln!(anstream::stderr(), "{line}");
}

/// Makes Ctrl-C end the program between files, with `advice` as its last words.
pub fn stop_cleanly(advice: String) -> Result<()> {
    Ok(ctrlc::set_handler(move || {
        let _writing = WRITING.lock();
        tell(format!("\nStopped. {advice}"));
        std::process::exit(130);
    })?)
}
