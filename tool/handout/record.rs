//! The record of what was handed out, which tells an untouched old file from an edited one.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use warpbook_course::write_atomically;

use super::Files;
use crate::state::{self, digest};

/// The record's file. It is not hidden, so that it travels with a copy of the workbook.
pub const FILE: &str = "warpbook.lock";

/// No file that is handed out comes near this size.
const LARGEST: u64 = 32 << 20;

/// What became of a file that was not up to date.
#[derive(Clone, Copy)]
pub enum Change {
    Added,
    Replaced,
    Removed,
    /// There is a newer one, but this one was edited.
    Kept,
}

/// The digest of each file as it was handed out.
#[derive(Default, Serialize, Deserialize)]
pub struct Record {
    files: BTreeMap<String, String>,
}

impl Record {
    /// The record of the workbook in `root`. Without one, every file that differs counts as edited.
    pub fn load(root: &Path) -> Result<Self> {
        state::load(&root.join(FILE)).with_context(|| {
            format!(
                "cannot use {FILE}; restore it or delete it, which leaves your kernels as they are"
            )
        })
    }

    /// Writes the record.
    pub fn save(&self, root: &Path) -> Result<()> {
        state::save(&root.join(FILE), self)
    }

    /// Whether a file was handed out whose path begins so.
    pub fn lists(&self, start: &str) -> bool {
        self.files.keys().any(|file| file.starts_with(start))
    }

    /// Makes the workbook hold `files`, except where that would lose an edit.
    pub fn hand_out(&mut self, root: &Path, files: &Files) -> Result<Vec<(String, Change)>> {
        let mut changes = Vec::new();
        for (file, bytes) in files {
            let (path, new, old) = (root.join(file), digest(bytes), self.files.get(file));
            let present = digest_of(&path);
            let change = if path.symlink_metadata().is_err() {
                Change::Added
            } else if present.as_ref() == Some(&new) || old == Some(&new) {
                self.files.insert(file.clone(), new);
                continue;
            } else if old.is_some() && old == present.as_ref() {
                Change::Replaced
            } else {
                changes.push((file.clone(), Change::Kept));
                continue;
            };
            write_atomically(&path, bytes)?;
            self.files.insert(file.clone(), new);
            changes.push((file.clone(), change));
        }

        let (current, withdrawn) = (std::mem::take(&mut self.files).into_iter())
            .partition::<BTreeMap<_, _>, _>(|(file, _)| files.contains_key(file));
        self.files = current;
        for (file, old) in withdrawn {
            let path = root.join(&file);
            // The record is a file like any other, and may name anything.
            let is_inside = (path.canonicalize())
                .is_ok_and(|path| root.canonicalize().is_ok_and(|root| path.starts_with(root)));
            if is_inside && digest_of(&path) == Some(old) {
                fs::remove_file(&path).with_context(|| format!("cannot remove {file}"))?;
                changes.push((file, Change::Removed));
            }
        }
        Ok(changes)
    }
}

fn digest_of(path: &Path) -> Option<String> {
    (path.metadata().ok()).filter(|it| it.is_file() && it.len() <= LARGEST)?;
    Some(digest(&fs::read(path).ok()?))
}
