//! Choosing one file of a hand-in for each stage, and remembering what was not understood.

use std::{
    cmp::Reverse,
    collections::{BTreeMap, BTreeSet},
};

use warpbook_course::{Source, WorkbookSettings};

use super::{
    files::{Body, File, SETTINGS},
    owner::{self, Id},
    paths::{copy_number, ending, handed_out_folder, last_name},
    stages::{Naming, Stages, Target},
};
use crate::{grade::feedback, text};

/// The file that was taken for a stage.
pub struct Pick {
    /// Its path.
    pub shown: String,
    pub body: Body,
    pub is_stub: bool,
    /// The other files that could have been meant.
    pub passed_over: Vec<String>,
}

impl Pick {
    /// Which file was taken, if there was a choice.
    pub fn choice(&self) -> Option<String> {
        let others = text::some_of(&self.passed_over);
        (!others.is_empty()).then(|| format!("took {}, and not {others}", self.shown))
    }

    /// Its text, if the student has worked on it.
    pub fn work(&self) -> Option<&str> {
        match &self.body {
            Body::Text(text) if !self.is_stub => Some(text),
            _ => None,
        }
    }
}

/// A file that was not understood.
pub struct Doubt {
    pub cause: String,
    pub reach: Reach,
}

/// Which stages' work such a file may be.
#[derive(PartialEq)]
pub enum Reach {
    /// Any stage's, since it could not be opened.
    Any,
    /// That of a stage that has no file, or of one of these.
    MissingOr(Vec<String>),
    /// Only these stages'.
    Only(Vec<String>),
}

/// What a hand-in holds.
#[derive(Default)]
pub struct Contents {
    /// By the stage's full name.
    pub picks: BTreeMap<String, Pick>,
    pub doubts: Vec<Doubt>,
    /// The files that have no sign of a kernel.
    pub unused: Vec<String>,
    /// What its workbook says was handed out.
    pub settings: Option<WorkbookSettings>,
}

struct Candidate<'a> {
    file: &'a File,
    naming: Naming,
    is_stub: bool,
}

impl Contents {
    pub fn of(files: &[File], stages: &Stages) -> Self {
        let mut contents = Self::default();
        if holds_a_class(files) {
            let cause = "it holds several students' files; give each export to --class";
            contents.doubt(cause.to_owned(), Reach::Any);
            return contents;
        }
        let is_in_kernels = |it: &File| it.path.to_lowercase().split('/').any(|it| it == "kernels");
        let is_workbook = files.iter().any(is_in_kernels);
        let mut candidates: BTreeMap<&str, (&Target, Vec<Candidate>)> = BTreeMap::new();
        for file in files {
            let is_students = handed_out_folder(&file.path).is_none();
            if stages.is_no_stages(&file.path) || !is_students && is_workbook {
                continue;
            }
            for (target, naming) in contents.sort(file, stages) {
                let is_stub = matches!(&file.body, Body::Text(text)
                    if Source::decode("", text.as_bytes()).is_same_code(&target.stub));
                let entry = candidates.entry(&target.exercise.name);
                (entry.or_insert((target, Vec::new())).1).push(Candidate {
                    file,
                    naming,
                    is_stub,
                });
            }
        }
        for (name, (target, candidates)) in candidates {
            (contents.picks).insert(name.to_owned(), best_of(candidates, target));
        }
        if contents.picks.is_empty() && contents.doubts.is_empty() && !contents.unused.is_empty() {
            let cause = format!("no kernel was found in {}", text::some_of(&contents.unused));
            contents.doubt(cause, Reach::MissingOr(Vec::new()));
        }
        contents
    }

    /// The stages whose kernel this file may be. If there are none, it notes what else it is.
    fn sort<'a>(&mut self, file: &File, stages: &'a Stages) -> Vec<(&'a Target, Naming)> {
        let File { path, shown, .. } = file;
        let text = match &file.body {
            Body::Text(text) => text.as_str(),
            _ => "",
        };
        let is_cuda = last_name(path).to_lowercase().contains(".cu") || text.contains("__global__");
        let meant = stages.meant_by(path, text);
        let names = |targets: &mut dyn Iterator<Item = &Target>| {
            Vec::from_iter(targets.map(|it| it.exercise.name.clone()))
        };
        let is_numbered = meant.iter().any(|it| it.1 == Naming::NumberAndName);
        let only_those = Reach::Only(names(&mut meant.iter().map(|it| it.0)));
        match (&file.body, handed_out_folder(path)) {
            (Body::Text(_), _) if last_name(path) == SETTINGS => {
                self.settings = toml::from_str(text).ok().filter(|_| !text.is_empty());
            }
            // It quotes a kernel, and may lie beside the next week's.
            (Body::Text(_), _) if feedback::is_feedback(text) => {}
            (Body::Unread(_), None) if is_cuda && is_numbered => return meant,
            (Body::Unread(cause), _) => {
                self.doubt(format!("cannot read {shown}: {cause}"), Reach::Any);
            }
            (Body::Text(_) | Body::Refused(_), None) if is_cuda && !meant.is_empty() => {
                return meant;
            }
            (_, Some(folder)) if is_numbered => {
                let cause = format!("{shown} is in {folder}/, which is not for a student's work");
                self.doubt(cause, only_those);
            }
            (_, None) if is_numbered => {
                self.doubt(format!("{shown} is no kernel in plain text"), only_those);
            }
            (Body::Text(_), None) if is_cuda => {
                let fitting = names(&mut stages.all.iter().filter(|it| it.fits(text)));
                let cause = format!("the name of {shown} tells no stage");
                self.doubt(cause, Reach::MissingOr(fitting));
            }
            (Body::Text(_), _) if text.is_empty() => {}
            _ => {
                // A link may stand for a whole folder of kernels.
                let is_below = |it: &&Target| it.exercise.file().starts_with(&format!("{path}/"));
                let below = stages.all.iter().filter(is_below);
                let below = Vec::from_iter(below.map(|it| (it, Naming::Name)));
                if matches!(file.body, Body::Refused(_)) && !below.is_empty() {
                    return below;
                }
                self.unused.push(shown.clone());
            }
        }
        Vec::new()
    }

    fn doubt(&mut self, cause: String, reach: Reach) {
        self.doubts.push(Doubt { cause, reach });
    }

    /// Why a stage that has no file, or only its stub, may have been handed in all the same.
    pub fn doubt_about(&self, stage: &str) -> Option<String> {
        let pick = self.picks.get(stage);
        let is_among = |stages: &[String]| stages.iter().any(|it| it == stage);
        let doubts = self.doubts.iter().filter(|it| match &it.reach {
            _ if pick.is_some_and(|it| !it.is_stub) => false,
            Reach::Any => true,
            Reach::MissingOr(stages) => pick.is_none() || is_among(stages),
            Reach::Only(stages) => is_among(stages),
        });
        let causes = Vec::from_iter(doubts.map(|it| it.cause.clone()));
        (!causes.is_empty()).then(|| text::some_of(&causes))
    }
}

/// No file's date has a part in this, since unpacking an export changes the dates.
fn best_of(mut candidates: Vec<Candidate>, target: &Target) -> Pick {
    let usual = target.exercise.file();
    candidates.sort_by_cached_key(|it| {
        let File { path, upload, .. } = it.file;
        let (folders, name) = path.rsplit_once('/').unwrap_or(("", path));
        let merit = (
            !it.is_stub,
            !matches!(it.file.body, Body::Refused(_)),
            it.naming,
            !matches!(&it.file.body, Body::Text(text) if !target.fits(text)),
            *upload,
            *path == usual,
            folders.split('/').map(copy_number).max(),
            path.to_lowercase().ends_with(&usual),
            copy_number(name),
        );
        (Reverse(merit), path.len(), path)
    });
    let others = candidates[1..].iter().map(|it| it.file.shown.clone());
    Pick {
        shown: candidates[0].file.shown.clone(),
        body: candidates[0].file.body.clone(),
        is_stub: candidates[0].is_stub,
        passed_over: others.collect(),
    }
}

/// Marking an export as one student would give that student the best of everyone's files.
fn holds_a_class(files: &[File]) -> bool {
    let kernels = files.iter().filter(|it| ending(&it.path) == "cu");
    let labels = kernels.filter_map(|it| it.path.split('/').find_map(owner::label));
    // A student's own name for a file may have two small numbers in it.
    let labels = labels.filter(|it| matches!(it.id, Id::Moodle(_)) || it.upload >= 1000);
    BTreeSet::from_iter(labels.map(|it| it.id)).len() > 1
}
