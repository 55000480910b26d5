//! Learners' kernels, right and wrong, each get their verdict on the right line.
//!
//! `tests/cases/README.md` describes the files.

use std::{fs, path::Path};

use rayon::prelude::*;
use warpbook_course::{Kind, Row, Source, Verdict, present};

use crate::support::{check, check_in_full};

pub const CASES: &str = "tests/cases";
const PASS: &str = "// expect: pass";

/// The first stage of the chapter in whose folder `case` lies.
pub fn first_stage(case: &str) -> &'static str {
    match case.split('/').next() {
        Some("histogram") => "histogram/base",
        Some("matmul") => "matmul/naive",
        _ => "nbody/naive",
    }
}

/// The stage that a case's third line names, or else its chapter's first.
fn stage_of(Source { file, text }: &Source) -> String {
    let named = text
        .lines()
        .nth(2)
        .and_then(|it| it.strip_prefix("// stage: "));
    match named.zip(file.split_once('/')) {
        Some((stage, (chapter, _))) => format!("{chapter}/{stage}"),
        None => first_stage(file).to_owned(),
    }
}

/// The files `CHAPTER/NAME.cu` under `folder`, with those names.
fn kernels(folder: &str, chapter: &str) -> Vec<Source> {
    let entries = fs::read_dir(Path::new(folder).join(chapter)).unwrap();
    let read = |entry: fs::DirEntry| {
        let name = format!("{chapter}/{}", entry.file_name().display());
        Source::read(&entry.path(), name).unwrap()
    };
    entries.map(Result::unwrap).map(read).collect()
}

/// Whether `row` is what the labels in `text` ask for.
pub fn is_as_labelled(row: &Row, text: &str) -> bool {
    let label = text.lines().next().unwrap().strip_prefix("// expect: ");
    let Some(first) = row.findings.first() else {
        return label == Some("pass") && row.verdict == Verdict::Pass;
    };
    let marked = (1..).zip(text.lines()).filter(|it| it.1.ends_with("// <-"));
    let marked: Vec<u32> = marked.map(|(line, _)| line).collect();
    let related = first.related.as_ref().map(|it| it.line);
    let repeats = row.findings.iter().filter(|it| it.kind == first.kind);
    let is_placed = marked.contains(&first.line) || related.is_some_and(|it| marked.contains(&it));
    // Each goal that is missed has a finding, whose line is only a lead.
    (label.unwrap().split('|')).any(|kind| kind == first.kind.to_string())
        && (first.kind == Kind::Technique || is_placed && repeats.count() == 1)
}

/// Tries the large cases only on a wrong kernel that the small ones let through.
fn check_as_needed(stage: &str, text: &str) -> Row {
    match check(stage, text) {
        row if row.findings.is_empty() && !text.starts_with(PASS) => check_in_full(stage, text),
        row => row,
    }
}

fn assert_all_as_labelled(chapter: &str) {
    assert_as_labelled(&kernels(CASES, chapter), check_as_needed);
}

fn assert_as_labelled(cases: &[Source], check: fn(&str, &str) -> Row) {
    let faults = cases.par_iter().filter_map(|case @ Source { file, text }| {
        let row = check(&stage_of(case), text);
        let fault = format!("{file}: {}\n{}\n", row.verdict, present::feedback(&row));
        (!is_as_labelled(&row, text)).then_some(fault)
    });
    let faults: String = faults.collect();
    assert!(!cases.is_empty() && faults.is_empty(), "{faults}");
}

#[test]
fn basics_cases_get_their_verdicts() {
    assert_all_as_labelled("basics");
}

#[test]
fn histogram_cases_get_their_verdicts() {
    assert_all_as_labelled("histogram");
}

#[test]
fn matmul_cases_get_their_verdicts() {
    assert_all_as_labelled("matmul");
}

#[test]
fn nbody_cases_get_their_verdicts() {
    assert_all_as_labelled("nbody");
}

#[test]
fn utilization_cases_get_their_verdicts() {
    assert_all_as_labelled("utilization");
}

#[test]
#[ignore = "takes minutes; .ci/run runs it"]
fn right_cases_pass_at_a_cards_size_too() {
    let chapters = warpbook::CHAPTERS.iter();
    let mut cases = Vec::from_iter(chapters.flat_map(|chapter| kernels(CASES, chapter.name)));
    cases.retain(|case| case.text.starts_with(PASS));
    assert_as_labelled(&cases, check_in_full);
}
