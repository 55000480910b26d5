//! Writing the zip files that people upload.

use std::{
    fs::File,
    io::{Cursor, Write},
    path::Path,
};

use anyhow::{Result, ensure};
use warpbook_course::write_atomically;
use zip::{ZipArchive, ZipWriter, write::SimpleFileOptions};

/// A zip in the making. The same files give the same bytes.
pub struct Archive {
    zip: ZipWriter<Cursor<Vec<u8>>>,
    comment: String,
}

impl Archive {
    /// An empty zip, whose comment names the `command` that writes it.
    pub fn new(command: &str) -> Self {
        let comment = format!("Written by warpbook {command}");
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        zip.set_comment(comment.as_str());
        Self { zip, comment }
    }

    /// Adds a plain file.
    pub fn add(&mut self, path: &str, bytes: &[u8]) -> Result<()> {
        self.add_with(path, bytes, 0o644)
    }

    /// Adds a file that can be run.
    pub fn add_program(&mut self, path: &str, bytes: &[u8]) -> Result<()> {
        self.add_with(path, bytes, 0o755)
    }

    fn add_with(&mut self, path: &str, bytes: &[u8], mode: u32) -> Result<()> {
        let options = SimpleFileOptions::default().unix_permissions(mode);
        self.zip
            .start_file(path, options.compression_level(Some(2)))?;
        Ok(self.zip.write_all(bytes)?)
    }

    /// Writes it at `path`. It replaces only what the same command wrote.
    pub fn save(self, path: &Path) -> Result<()> {
        let is_ours = || {
            let zip = File::open(path)
                .ok()
                .and_then(|it| ZipArchive::new(it).ok());
            zip.is_some_and(|it| it.comment() == self.comment.as_bytes())
        };
        ensure!(
            !path.exists() || path.is_file() && is_ours(),
            "{} exists, and this command did not write it; move it, or choose another name with --out",
            path.display()
        );
        write_atomically(path, &self.zip.finish()?.into_inner())
    }
}
