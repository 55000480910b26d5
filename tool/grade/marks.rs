//! The class's work and its marks.

use std::{collections::HashMap, fmt};

use serde::Serialize;
use warpbook_course::{Finding, Kind, Properties, Row, Source, Verdict};

use super::{
    handin::{Body, Pick, Submission},
    scheme::{Item, Scheme},
};

/// The judgement on one student's stage.
#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Mark {
    Pass,
    /// Right, but without the stage's idea.
    Technique,
    Fail,
    Todo,
    Missing,
    /// Warpbook could not judge it, so a person must.
    Review,
    /// The simulator cannot run the stage, so it counts for nobody.
    Skipped,
}

impl fmt::Display for Mark {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// One text handed in for one stage. Students whose files are identical share it.
pub struct Work {
    /// The stage's place in the scheme.
    pub item: usize,
    /// The mark, or `None` until it is checked.
    pub mark: Option<Mark>,
    /// The text and, once it is checked, the findings.
    pub row: Row,
}

impl Work {
    /// Enters the outcome of the check. An error is Warpbook's failure, and not the kernel's.
    pub fn enter(&mut self, outcome: anyhow::Result<Row>) {
        let source = std::mem::take(&mut self.row.source);
        let (mark, row) = match outcome {
            Ok(row) => (mark_of(&row), row),
            Err(error) => (Mark::Review, because(format!("{error:#}"))),
        };
        (self.mark, self.row) = (Some(mark), Row { source, ..row });
    }
}

fn mark_of(row: &Row) -> Mark {
    match row.verdict {
        Verdict::Pass => Mark::Pass,
        Verdict::Todo => Mark::Todo,
        Verdict::Skipped => Mark::Skipped,
        Verdict::Fail if row.is_right() => Mark::Technique,
        Verdict::Fail if row.is_unsupported() => Mark::Review,
        Verdict::Fail => Mark::Fail,
    }
}

fn because(reason: String) -> Row {
    Row {
        reason: Some(reason),
        ..Row::default()
    }
}

/// A submission, with the place among the works of what it holds for each stage.
pub struct Student {
    pub submission: Submission,
    pub works: Vec<usize>,
}

/// One student's result on one stage.
pub struct Cell<'a> {
    pub item: &'a Item,
    pub mark: Mark,
    pub points: f64,
    pub row: &'a Row,
    /// The file that was taken.
    pub pick: Option<&'a Pick>,
}

/// All that was handed in.
pub struct Class {
    pub scheme: Scheme,
    /// NVRTC's version.
    pub compiler: String,
    /// The card that timed the right kernels, if one did.
    pub device: Option<String>,
    pub students: Vec<Student>,
    pub works: Vec<Work>,
}

impl Class {
    /// Reads every kernel that counts. Those that need no check get their mark at once.
    pub fn read(scheme: Scheme, submissions: Vec<Submission>, compiler: String) -> Self {
        let (mut works, mut students) = (Vec::new(), Vec::new());
        let mut known: HashMap<(usize, String), usize> = HashMap::new();
        for submission in submissions {
            let places = scheme.items.iter().enumerate().map(|(item, it)| {
                let (mark, row) = read_one(it, &submission);
                let place = match mark {
                    None => *known
                        .entry((item, row.source.text.clone()))
                        .or_insert(works.len()),
                    Some(_) => works.len(),
                };
                if place == works.len() {
                    works.push(Work { item, mark, row });
                }
                place
            });
            students.push(Student {
                works: places.collect(),
                submission,
            });
        }
        Self {
            scheme,
            compiler,
            device: None,
            students,
            works,
        }
    }

    /// The student's result on each stage of the scheme.
    pub fn cells<'a>(&'a self, student: &'a Student) -> impl Iterator<Item = Cell<'a>> {
        student.works.iter().map(|&place| {
            let Work { item, mark, row } = &self.works[place];
            let (item, mark) = (&self.scheme.items[*item], mark.unwrap_or(Mark::Review));
            let share = match mark {
                Mark::Pass => 1.0,
                Mark::Technique => self.scheme.technique_credit,
                _ => 0.0,
            };
            let points = rounded(share * item.weight);
            Cell {
                item,
                mark,
                points,
                row,
                pick: student.submission.contents.picks.get(&item.exercise.name),
            }
        })
    }

    /// The student's points.
    pub fn total(&self, student: &Student) -> f64 {
        rounded(self.cells(student).map(|cell| cell.points).sum())
    }

    /// The most points that a student can get.
    pub fn out_of(&self) -> f64 {
        self.scheme.out_of()
    }

    /// Whether a person must look at some stage before the student's points are final.
    pub fn needs_review(&self, student: &Student) -> bool {
        self.cells(student).any(|cell| cell.mark == Mark::Review)
    }
}

fn read_one(item: &Item, submission: &Submission) -> (Option<Mark>, Row) {
    let (exercise, file) = (&item.exercise, item.exercise.file());
    if let Err(reason) = exercise.stage.runs_on(&Properties::simulator()) {
        return (Some(Mark::Skipped), because(reason));
    }
    if let Some(cause) = submission.contents.doubt_about(&exercise.name) {
        return (Some(Mark::Review), because(cause));
    }
    let Some(pick) = submission.contents.picks.get(&exercise.name) else {
        return (Some(Mark::Missing), because(format!("there is no {file}")));
    };
    let cannot_read = |cause: &str| format!("cannot read {}: {cause}", pick.shown);
    let mut row = Row::default();
    match &pick.body {
        _ if pick.is_stub => (
            Some(Mark::Todo),
            because(format!("{} is still the stub", pick.shown)),
        ),
        // Under the stage's own name, so that the same text gets the same findings for everyone.
        Body::Text(text) => {
            row.source = Source::decode(file, text.as_bytes());
            (None, row)
        }
        Body::Refused(cause) => {
            let cure = "hand in the kernel itself, as a plain text file";
            row.fail(Finding::new(
                Kind::Compile,
                &file,
                1,
                cannot_read(cause),
                cure,
            ));
            (Some(Mark::Fail), row)
        }
        // The disk, the archive or the upload failed, and not the kernel.
        Body::Unread(cause) => (Some(Mark::Review), because(cannot_read(cause))),
        Body::Other => (Some(Mark::Review), because(cannot_read("it is no text"))),
    }
}

/// Points to a millionth, so that 0.1 and 0.2 make 0.3. An empty sum is -0, which adding 0 mends.
pub fn rounded(points: f64) -> f64 {
    (points * 1e6).round() / 1e6 + 0.0
}
