//! A student's folder, of which only the kernels are read.

use std::{
    collections::HashSet,
    io::ErrorKind::{NotADirectory, NotFound},
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use warpbook_course::Source;

/// File names may have 255 bytes, and a character takes up to four.
const LONGEST_NAME: usize = 60;

/// A student's folder.
pub struct Submission {
    /// The folder's name, or its path where two share a name.
    pub name: String,
    /// The student's feedback file.
    pub feedback: PathBuf,
    folder: PathBuf,
}

/// The submissions in these folders, each once. `feedback` is none, even if a wildcard names it.
pub fn collect(folders: &[PathBuf], feedback: &Path) -> Result<Vec<Submission>> {
    let short = |(given, real): &(&Path, PathBuf)| {
        let name = given.file_name().or(real.file_name()).unwrap_or_default();
        name.to_string_lossy().into_owned()
    };
    let mut found: Vec<(&Path, PathBuf)> = Vec::new();
    for folder in folders {
        (folder.symlink_metadata()).with_context(|| format!("cannot find {}", folder.display()))?;
        let real = folder.canonicalize().unwrap_or_else(|_| folder.clone());
        let is_feedback =
            feedback.canonicalize().is_ok_and(|it| it == real) && !real.join("kernels").exists();
        // A link under another name is another student, as when partners share their work.
        let entry = (folder.as_path(), real);
        let is_same =
            |known: &(&Path, PathBuf)| known.1 == entry.1 && short(known) == short(&entry);
        if !is_feedback && !found.iter().any(is_same) {
            found.push(entry);
        }
    }
    ensure!(!found.is_empty(), "no folder but the feedback's was named");

    let names: Vec<String> = found.iter().map(short).collect();
    let mut taken = HashSet::new();
    let submissions = found
        .into_iter()
        .zip(&names)
        .map(|((given, folder), name)| {
            let name = match names.iter().filter(|&other| other == name).count() {
                1 => name.clone(),
                _ => given.components().as_path().display().to_string(),
            };
            Submission {
                feedback: feedback.join(file_name(&name, &mut taken)),
                name,
                folder,
            }
        });
    Ok(submissions.collect())
}

/// A harmless file name that is not yet `taken`, even on a disk that ignores case.
fn file_name(student: &str, taken: &mut HashSet<String>) -> String {
    let harmless = |c: char| {
        if c.is_alphanumeric() || c == '-' || c == '.' {
            c
        } else {
            '_'
        }
    };
    let letters = student.trim_start_matches(['.', '/', '-']).chars();
    let stem: String = letters.take(LONGEST_NAME).map(harmless).collect();
    let (mut name, mut number) = (format!("{stem}.txt"), 1);
    while stem.is_empty() && number == 1 || !taken.insert(name.to_lowercase()) {
        number += 1;
        name = format!("{stem}_{number}.txt");
    }
    name
}

impl Submission {
    /// Whether this is a folder with `kernels/` in it.
    pub fn has_kernels(&self) -> bool {
        self.folder.join("kernels").symlink_metadata().is_ok()
    }

    /// The kernel at `file`, or `None` if there is none.
    pub fn read(&self, file: &str) -> Result<Option<Source>> {
        let path = self.folder.join(file);
        let mut inside = path.ancestors().take_while(|&it| it != self.folder);
        match path.canonicalize() {
            Ok(real) if real.starts_with(&self.folder) => Source::read(&real, file).map(Some),
            // The same words whether or not the link's target exists.
            _ if inside.any(Path::is_symlink) => {
                bail!("{file} is behind a link that leads to no file of this submission")
            }
            Err(error) if !matches!(error.kind(), NotFound | NotADirectory) => {
                Err(error).with_context(|| format!("cannot read {file}"))
            }
            _ => Ok(None),
        }
    }
}
