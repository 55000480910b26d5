//! Writing a file so that a reader, or a crash, finds either all of the old or all of the new.

use std::{
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result};
use tempfile::NamedTempFile;

/// A file's new contents, safe on the disk but not yet in its place. Dropped, it leaves nothing.
pub struct Draft {
    file: NamedTempFile,
    path: PathBuf,
}

impl Draft {
    /// Writes `bytes` beside `path`. A full disk shows here, before anything has changed.
    pub fn new(path: &Path, bytes: &[u8]) -> Result<Self> {
        let write = || -> io::Result<NamedTempFile> {
            let folder = path.parent().filter(|it| !it.as_os_str().is_empty());
            let folder = folder.unwrap_or(Path::new("."));
            fs::create_dir_all(folder)?;
            // Made like any other file, since a temporary one would be readable by its owner alone.
            let mut file = tempfile::Builder::new().make_in(folder, |it| File::create_new(it))?;
            file.as_file_mut().write_all(bytes)?;
            file.as_file().sync_all()?;
            Ok(file)
        };
        Ok(Self {
            file: write().with_context(|| cannot_write(path))?,
            path: path.to_owned(),
        })
    }

    /// Puts the draft in the file's place.
    pub fn commit(self) -> Result<()> {
        let placed = self.file.persist(&self.path).map_err(|it| it.error);
        placed.map(drop).with_context(|| cannot_write(&self.path))
    }
}

fn cannot_write(path: &Path) -> String {
    format!("cannot write {}", path.display())
}

/// Replaces a file in one step.
pub fn write_atomically(path: &Path, bytes: &[u8]) -> Result<()> {
    Draft::new(path, bytes)?.commit()
}
