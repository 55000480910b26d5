//! A whole class in one zip or folder, sorted by student.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use anyhow::{Result, ensure};

use super::{
    Submission,
    files::Files,
    owner::{self, Id},
    paths::{ending, is_litter, stem},
    stages::Stages,
    store::{Entry, Store},
};
use crate::{library, pack, text};

const MOST_STUDENTS: usize = 5_000;
/// How many folders may be wrapped round the class.
const DEEPEST: usize = 8;

/// The endings of what lies beside the hand-ins: gradebooks, schemes and lists.
const BESIDE: [&str; 5] = ["csv", "toml", "yml", "json", "xlsx"];

/// A submission for each student of the export at `path`, in the order of their names.
pub fn read(path: &Path, feedback: &Path, stages: &Stages) -> Result<Vec<Submission>> {
    let (mut store, mut folder) = Store::open(path)?;
    let mut entries = entries_of(&store, &folder, feedback)?;
    for _ in 0..DEEPEST {
        match &entries[..] {
            [only] if is_wrapper(only) => folder = only.clone(),
            _ => break,
        }
        entries = entries_of(&store, &folder, feedback)?;
    }
    ensure!(!entries.is_empty(), "it holds no hand-in");

    if is_one_hand_in(&entries, stages) {
        let mut files = Files::default();
        store.add(&folder, "", &mut files);
        return Ok(vec![Submission::new(&folder.name, &files, stages)]);
    }

    let mut students: BTreeMap<(String, Option<Id>), Vec<Entry>> = BTreeMap::new();
    for entry in without_strays(entries) {
        students.entry(owner_of(&entry)).or_default().push(entry);
    }
    ensure!(
        students.len() <= MOST_STUDENTS,
        "it has more than the limit of {MOST_STUDENTS} students"
    );
    let class = students.into_iter().map(|((name, id), entries)| {
        let is_late = |it: &Entry| owner::label(&it.name).is_some_and(|it| it.is_late);
        Submission {
            id,
            is_late: entries.iter().any(is_late),
            ..Submission::new(&name, &files_of(&mut store, &entries), stages)
        }
    });
    let mut class = Vec::from_iter(class);
    class.sort_by_key(|it| it.owner.to_lowercase());
    tell_namesakes_apart(&mut class);
    Ok(class)
}

/// What is directly inside `folder` and may be somebody's.
fn entries_of(store: &Store, folder: &Entry, feedback: &Path) -> Result<Vec<Entry>> {
    let feedback: Option<PathBuf> = feedback.canonicalize().ok();
    let mut entries = store.list(folder)?;
    entries.retain(|it| match owner::label(&it.name) {
        // A student with one name may have a dot for the other. Only a Mac's `._` is litter.
        Some(_) => !it.name.starts_with("._") || it.is_folder,
        None if it.is_folder => !is_litter(&it.name) && Some(&it.place) != feedback.as_ref(),
        None => !is_litter(&it.name) && !BESIDE.contains(&&*ending(&it.name)),
    });
    Ok(entries)
}

/// Leaves out the instructor's own notes, where a course system has named the students' files.
fn without_strays(entries: Vec<Entry>) -> Vec<Entry> {
    let is_labelled = |it: &Entry| owner::label(&it.name).is_some();
    if !entries.iter().any(is_labelled) {
        return entries;
    }
    let (kept, strays): (Vec<_>, Vec<_>) = entries.into_iter().partition(|it| {
        is_labelled(it)
            || it.is_folder
            || ["cu", "ipynb", "zip", "gz", "tgz"].contains(&&*ending(&it.name))
    });
    if !strays.is_empty() {
        let names = Vec::from_iter(strays.into_iter().map(|it| it.name));
        text::warn(&format!(
            "no student's name is on {}",
            text::some_of(&names)
        ));
    }
    kept
}

/// The student's name, and the course system's number that tells namesakes apart.
fn owner_of(entry: &Entry) -> (String, Option<Id>) {
    match owner::label(&entry.name) {
        Some(label) if label.student.is_empty() => (label.id.text().to_owned(), Some(label.id)),
        Some(label) => (label.student, Some(label.id)),
        None if entry.is_folder => (entry.name.clone(), None),
        None => (stem(&entry.name).to_owned(), None),
    }
}

/// One student's files, under the names that the student gave them.
fn files_of(store: &mut Store, entries: &[Entry]) -> Files {
    let mut files = Files::default();
    for entry in entries {
        let label = owner::label(&entry.name).filter(|it| !it.rest.is_empty());
        let (prefix, own_name) = match &label {
            Some(label) => entry.name.split_at(entry.name.len() - label.rest.len()),
            None if entry.is_folder => ("", ""),
            None => ("", &*entry.name),
        };
        files.prefix = prefix.to_owned();
        files.upload = label.map_or(0, |it| it.upload);
        store.add(entry, own_name, &mut files);
    }
    files
}

fn is_wrapper(entry: &Entry) -> bool {
    entry.is_folder && owner::label(&entry.name).is_none() && !is_workbooks(&entry.name)
}

/// Whether a folder of this name is part of one student's work.
fn is_workbooks(name: &str) -> bool {
    let chapters = library::chapters().iter().map(|it| it.name);
    let mut names = chapters.chain([
        "kernels",
        "solutions",
        "book",
        "chapters",
        "notebooks",
        "wheels",
    ]);
    names.any(|it| name.eq_ignore_ascii_case(it))
}

/// As Gradescope's `submission` is, or a workbook.
fn is_one_hand_in(entries: &[Entry], stages: &Stages) -> bool {
    let is_work = |it: &Entry| match it.is_folder {
        true => is_workbooks(&it.name),
        false => stages.opens_with_one(&it.name),
    };
    let is_a_students = |it: &Entry| match it.is_folder {
        true => !is_workbooks(&it.name) && it.name != "course",
        false if ending(&it.name) == "zip" => it.name != pack::FILE,
        false => owner::label(&it.name).is_some(),
    };
    entries.iter().any(is_work) && !entries.iter().any(is_a_students)
}

fn tell_namesakes_apart(class: &mut [Submission]) {
    for namesakes in class.chunk_by_mut(|a, b| a.owner.to_lowercase() == b.owner.to_lowercase()) {
        if namesakes.len() > 1 {
            for (index, it) in namesakes.iter_mut().enumerate() {
                let number = it.id.as_ref().map(|id| id.text().to_owned());
                let number = number.unwrap_or_else(|| (index + 1).to_string());
                it.name = format!("{}_{number}", it.owner);
            }
        }
    }
}
