//! Pairs of submissions that are alike beyond the stub. They are for a person to look at, and
//! change no mark.
//!
//! A file is the set of its short runs of tokens, less the stub's. Many stages have one natural
//! answer, so a pair must also share runs that few others have.

use std::collections::{BTreeMap, HashMap, HashSet};

use serde::Serialize;
use warpbook_course::present;

use super::{code::Code, handin::Pick, marks::Class};
use crate::exercise::Exercise;

/// The tokens in a run.
const RUN: usize = 5;
/// Of all the runs in two files, the share that both must have.
const LIKENESS: f64 = 0.7;
/// The rare runs that a pair must share in all: about three lines.
const EVIDENCE: usize = 25;
const MOST_SHOWN: usize = 10;

/// Two students, and where their work is alike.
#[derive(Serialize)]
pub struct Pair<'a> {
    students: [&'a str; 2],
    stages: Vec<&'a str>,
    /// Of all their runs in those stages, the share that both have.
    likeness: f64,
}

/// What two students have in common.
#[derive(Default)]
struct Overlap<'a> {
    stages: Vec<&'a str>,
    rare: usize,
    both: usize,
    either: usize,
}

/// The pair with the most rare code in common comes first.
pub fn pairs(class: &Class) -> Vec<Pair<'_>> {
    let mut overlaps: BTreeMap<[usize; 2], Overlap> = BTreeMap::new();
    for item in &class.scheme.items {
        let files = runs_of_each(class, &item.exercise);
        for (pair, rare) in rare_runs_shared(&files) {
            let [first, second] = pair.map(|it| &files[it]);
            let both = first.intersection(second).count();
            let either = first.len() + second.len() - both;
            if both as f64 >= LIKENESS * either as f64 {
                let overlap = overlaps.entry(pair).or_default();
                overlap.stages.push(&item.exercise.name);
                overlap.rare += rare;
                overlap.both += both;
                overlap.either += either;
            }
        }
    }
    let mut overlaps = Vec::from_iter(overlaps.into_iter().filter(|it| it.1.rare >= EVIDENCE));
    overlaps.sort_by_key(|it| std::cmp::Reverse(it.1.rare));
    let pairs = overlaps.into_iter().map(|(pair, overlap)| Pair {
        students: pair.map(|it| class.students[it].submission.name.as_str()),
        stages: overlap.stages,
        likeness: (100.0 * overlap.both as f64 / overlap.either as f64).floor() / 100.0,
    });
    pairs.collect()
}

/// For each student, the runs of their file that the stub lacks, each by a number.
fn runs_of_each(class: &Class, exercise: &Exercise) -> Vec<HashSet<usize>> {
    let mut numbers: HashMap<String, usize> = HashMap::new();
    let mut runs_of = |text: &str| -> HashSet<usize> {
        let code = Code::of(text);
        let shapes = code.shapes();
        let runs = shapes.windows(RUN).map(|run| {
            let next = numbers.len();
            *numbers.entry(run.join(" ")).or_insert(next)
        });
        runs.collect()
    };
    let given = runs_of(&exercise.solution.stub());
    let files = class.students.iter().map(|student| {
        let pick = student.submission.contents.picks.get(&exercise.name);
        &runs_of(pick.and_then(Pick::work).unwrap_or_default()) - &given
    });
    files.collect()
}

/// How many rare runs each two files share, if any.
fn rare_runs_shared(files: &[HashSet<usize>]) -> BTreeMap<[usize; 2], usize> {
    let written = files.iter().filter(|it| !it.is_empty()).count();
    // A tenth of a large class, and up to two thirds of a small one.
    let most_holders = (written / 10).clamp(5, 20).min(2 * written / 3).max(2);
    let mut holders: HashMap<usize, Vec<usize>> = HashMap::new();
    for (student, runs) in files.iter().enumerate() {
        (runs.iter()).for_each(|&run| holders.entry(run).or_default().push(student));
    }
    let mut shared = BTreeMap::new();
    for students in holders.values().filter(|it| it.len() <= most_holders) {
        for (at, &first) in students.iter().enumerate() {
            for &second in &students[at + 1..] {
                *shared.entry([first, second]).or_default() += 1;
            }
        }
    }
    shared
}

/// The table of the first pairs, if there are any.
pub fn summary(pairs: &[Pair]) -> String {
    if pairs.is_empty() {
        return String::new();
    }
    let rows = pairs.iter().take(MOST_SHOWN).map(|pair| {
        let stages = Vec::from_iter(pair.stages.iter().map(|it| it.to_string()));
        let mut row = Vec::from(pair.students.map(|it| it.replace('\n', " ")));
        row.push(format!("{:.0}%", 100.0 * pair.likeness));
        row.push(crate::text::some_of(&stages));
        row
    });
    let table = present::table(&["student", "and", "alike", "in"], &Vec::from_iter(rows));
    let more = match pairs.len().saturating_sub(MOST_SHOWN) {
        0 => String::new(),
        more => format!("--json lists {more} more.\n"),
    };
    format!("Alike beyond the stub, for you to look at. No mark has changed:\n\n{table}{more}\n")
}
