//! Learners' kernels, right and wrong, each get their verdict on the right line.
//!
//! `tests/cases/README.md` describes the files.

use std::{fs, path::Path};

use rayon::prelude::*;
use warpbook_course::{Row, Source, Verdict, present};

use crate::support::check;

pub const CASES: &str = "tests/cases";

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
    (label.unwrap().split('|')).any(|kind| kind == first.kind.to_string())
        && (marked.contains(&first.line) || related.is_some_and(|it| marked.contains(&it)))
        && repeats.count() == 1
}

fn assert_all_as_labelled(chapter: &str) {
    let cases = kernels(CASES, chapter);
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
