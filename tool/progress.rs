//! How far the student is.
//!
//! The kernels are the truth. The progress file only remembers the verdict on each text, so that
//! it need not be checked again, and the student's place and hints.

use std::{collections::BTreeMap, path::PathBuf};

use anyhow::Result;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use warpbook_course::{Properties, Row, Session, Settings, Source, Verdict, Workbook, present};
use warpbook_device::Compiler;

use crate::{
    exercise::{self, Exercise},
    library,
    reset::set_aside,
    state, text,
};

const FILE: &str = ".warpbook/progress.json";

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Saved {
    /// The stage that the student has skipped ahead to, if any.
    place: String,
    stages: BTreeMap<String, Entry>,
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Entry {
    /// The fingerprint of the text that got the verdict.
    judged: String,
    verdict: Option<Verdict>,
    hints: usize,
}

/// A workbook's exercises, and where each stands.
pub struct Progress {
    /// The workbook.
    pub workbook: Workbook,
    /// The exercises that were handed out.
    pub exercises: Vec<Exercise>,
    /// What was wrong with the progress file, if anything.
    pub damage: Option<String>,
    path: PathBuf,
    saved: Saved,
}

impl Progress {
    /// The progress in the workbook around the current folder. A damaged file is set aside.
    pub fn find() -> Result<Self> {
        let workbook = Workbook::find()?;
        let (root, mut damage) = (workbook.root()?, None);
        let path = root.join(FILE);
        let saved = state::load(&path).or_else(|error| -> Result<Saved> {
            let copy = set_aside(root, FILE)?.unwrap_or_else(|| "gone".to_owned());
            let message = format!(
                "cannot use {FILE}: {error:#}. It is now {copy}, and your progress is worked out \
                 again from your kernels"
            );
            text::warn(damage.insert(message));
            Ok(Saved::default())
        })?;
        Ok(Self {
            exercises: exercise::handed_out(&workbook)?,
            workbook,
            damage,
            path,
            saved,
        })
    }

    /// Writes the progress file.
    pub fn save(&self) -> Result<()> {
        state::save(&self.path, &self.saved)
    }

    /// Writes the progress file for a command whose answer stands without it, as in a folder that
    /// is read-only.
    pub fn save_or_warn(&self) {
        if let Err(error) = self.save() {
            text::warn(&format!("{error:#}"));
        }
    }

    /// The verdict on the student's file, unless it has changed since its last check.
    pub fn verdict(&self, exercise: &Exercise) -> Option<Verdict> {
        let source = exercise.read(&self.workbook);
        let entry = (self.saved.stages.get(&exercise.name)).filter(|entry| {
            (source.as_ref()).is_ok_and(|source| entry.judged == fingerprint(exercise, source))
        });
        let cannot_run = exercise.stage.runs_on(&Properties::simulator()).is_err();
        match (entry, source) {
            (Some(entry), _) => entry.verdict,
            _ if cannot_run => Some(Verdict::Skipped),
            (_, Err(_)) => Some(Verdict::Fail),
            (_, Ok(source)) => {
                (source.is_same_code(&exercise.solution.stub())).then_some(Verdict::Todo)
            }
        }
    }

    /// Remembers the outcome of a check.
    pub fn record(&mut self, exercise: &Exercise, row: &Row) {
        if row.verdict != Verdict::Skipped {
            let entry = self.entry(exercise);
            entry.judged = fingerprint(exercise, &row.source);
            entry.verdict = Some(row.verdict);
        }
    }

    /// Checks the files that have changed since their last check. One that the machine fails to
    /// check gets no verdict, and gives the error.
    pub fn catch_up(&mut self) -> Result<()> {
        let mut changed = self.exercises.clone();
        changed.retain(|exercise| self.verdict(exercise).is_none());
        if changed.is_empty() {
            return Ok(());
        }
        let session = Session::new(Compiler::find()?, Settings::default())?;
        let spinner = present::spinner();
        let files = text::count(changed.len(), "changed file");
        spinner.set_message(format!("checking {files}"));
        let rows = (changed.par_iter())
            .map(|exercise| session.check(&exercise.task(exercise.read(&self.workbook)?)));
        let mut outcome = Ok(());
        for (exercise, row) in changed.iter().zip(rows.collect::<Vec<Result<Row>>>()) {
            outcome = outcome.and(row.map(|row| self.record(exercise, &row)));
        }
        drop(spinner);
        self.save_or_warn();
        outcome
    }

    /// The first unfinished stage from the student's place on, and then from the start.
    pub fn first_unfinished(&self) -> Option<&Exercise> {
        let place = (self.exercises.iter()).position(|it| it.name == self.saved.place);
        let (before, after) = self.exercises.split_at(place.unwrap_or(0));
        let is_finished = |it| matches!(self.verdict(it), Some(Verdict::Pass | Verdict::Skipped));
        after.iter().chain(before).find(|&it| !is_finished(it))
    }

    /// The stage that `name` names, or else the first unfinished one.
    pub fn named_or_current(&mut self, name: Option<&str>) -> Result<Exercise> {
        if let Some(name) = name {
            return exercise::one(name);
        }
        self.catch_up()?;
        let current = self.first_unfinished().cloned();
        current.ok_or_else(|| anyhow::anyhow!("no stage is unfinished, so name the one you mean"))
    }

    /// Remembers that the student is on this stage, unless it is the first unfinished one anyway.
    pub fn go_to(&mut self, exercise: &Exercise) {
        self.saved.place.clear();
        if self
            .first_unfinished()
            .is_none_or(|first| first.name != exercise.name)
        {
            self.saved.place.clone_from(&exercise.name);
        }
    }

    /// Counts one more of a stage's `available` hints as shown, and gives the number shown.
    pub fn reveal_hint(&mut self, exercise: &Exercise, available: usize) -> usize {
        let entry = self.entry(exercise);
        entry.hints = entry.hints.saturating_add(1).min(available);
        entry.hints
    }

    /// The progress bar. It leaves out the stages that cannot run here.
    pub fn bar(&self) -> String {
        let verdicts: Vec<_> = self.exercises.iter().map(|it| self.verdict(it)).collect();
        let with = |verdict| verdicts.iter().filter(|&&it| it == Some(verdict)).count();
        text::bar(with(Verdict::Pass), verdicts.len() - with(Verdict::Skipped))
    }

    fn entry(&mut self, exercise: &Exercise) -> &mut Entry {
        self.saved.stages.entry(exercise.name.clone()).or_default()
    }
}

/// A verdict holds for one text, and only until the stage or its checks may have changed.
fn fingerprint(exercise: &Exercise, source: &Source) -> String {
    let version = env!("CARGO_PKG_VERSION");
    // A program chapter's cases and goals may change with no new release.
    let file = |name| library::text(&format!("chapters/{}/{name}", exercise.chapter.name));
    let problem = String::from_iter(["chapter.toml", "problem.cu"].into_iter().filter_map(file));
    state::digest(
        [version, &problem, exercise.solution.text, &source.text]
            .concat()
            .as_bytes(),
    )
}
