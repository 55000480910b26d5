//! What students hand in, in whatever form: from files and archives to a kernel for each stage.

mod choice;
mod export;
mod files;
mod notebook;
mod owner;
mod paths;
mod stages;
mod store;

use std::{
    collections::HashSet,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};

pub use self::{
    choice::{Contents, Pick, Reach},
    files::Body,
    owner::Id,
};
use self::{files::Files, stages::Stages};

/// File names may have 255 bytes, and a character takes up to four.
const LONGEST_NAME: usize = 60;

/// One student's hand-in.
pub struct Submission {
    /// The name of the student or the folder, with more where two share it.
    pub name: String,
    /// That name alone.
    pub owner: String,
    /// The course system's number for the student.
    pub id: Option<Id>,
    /// Whether the course system calls it late.
    pub is_late: bool,
    /// The student's feedback file.
    pub feedback: PathBuf,
    pub contents: Contents,
}

impl Submission {
    fn new(name: &str, files: &Files, stages: &Stages) -> Self {
        Self {
            name: name.to_owned(),
            owner: name.to_owned(),
            id: None,
            is_late: false,
            feedback: PathBuf::new(),
            contents: Contents::of(&files.all, stages),
        }
    }
}

/// The submissions in a course system's `export`, or else those in the `folders`. Each gets a file
/// name in the folder `feedback`.
pub fn collect(
    export: Option<&Path>,
    folders: &[PathBuf],
    feedback: &Path,
) -> Result<Vec<Submission>> {
    let stages = Stages::new();
    let mut submissions = match export {
        Some(path) => export::read(path, feedback, &stages)
            .with_context(|| format!("cannot use {}", path.display()))?,
        None => one_each(folders, feedback, &stages)?,
    };
    let mut taken = HashSet::new();
    for submission in &mut submissions {
        submission.feedback = feedback.join(file_name(&submission.name, &mut taken));
    }
    Ok(submissions)
}

/// A submission for each of these folders or archives. `feedback` is none, even if a wildcard names it.
fn one_each(folders: &[PathBuf], feedback: &Path, stages: &Stages) -> Result<Vec<Submission>> {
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
    let submissions = found.iter().zip(&names).map(|((given, real), name)| {
        let mut files = Files::default();
        files.add_from_disk(real, if real.is_dir() { "" } else { name });
        let mut submission = Submission::new(name, &files, stages);
        if let Some(label) = owner::label(name) {
            (submission.owner, submission.id) = (label.student, Some(label.id));
        } else if !real.is_dir() {
            submission.owner = paths::stem(name).to_owned();
        }
        if names.iter().filter(|&other| other == name).count() > 1 {
            submission.name = given.components().as_path().display().to_string();
        }
        submission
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
