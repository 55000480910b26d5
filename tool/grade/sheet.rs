//! The class's marks as a table, as CSV and as JSON.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use serde::Serialize;
use serde_json::json;
use warpbook_course::{
    Kind,
    present::{self, csv_text},
};

use super::{
    alike::Pair,
    handin::Id,
    marks::{Cell, Class, Mark},
};

const MOST_MISTAKES: usize = 10;

/// Each mark's letter in the table, where a word for every stage would not fit.
const LETTERS: [(Mark, char); 7] = [
    (Mark::Pass, 'P'),
    (Mark::Technique, 't'),
    (Mark::Fail, 'F'),
    (Mark::Todo, '.'),
    (Mark::Missing, 'm'),
    (Mark::Review, '?'),
    (Mark::Skipped, 's'),
];
/// Up to this many stages, each has a column and its mark is a word.
const FEW_STAGES: usize = 4;

/// A row for each student.
pub fn table(class: &Class) -> String {
    let in_words = class.scheme.items.len() <= FEW_STAGES;
    let mut headings = vec!["student"];
    headings.extend(class.scheme.items.iter().map(|item| match in_words {
        true => item.exercise.name.as_str(),
        false => item.exercise.chapter.name,
    }));
    headings.dedup();
    let total = format!("points of {}", class.out_of());
    headings.push(&total);

    let letter = |cell: &Cell| LETTERS.iter().find(|it| it.0 == cell.mark).map(|it| it.1);
    let rows = class.students.iter().map(|student| {
        let cells: Vec<Cell> = class.cells(student).collect();
        let mut row = vec![student.submission.name.replace('\n', " ")];
        if in_words {
            row.extend(cells.iter().map(|cell| cell.mark.to_string()));
        } else {
            let chapters =
                cells.chunk_by(|a, b| a.item.exercise.chapter.name == b.item.exercise.chapter.name);
            row.extend(chapters.map(|cells| cells.iter().filter_map(letter).collect::<String>()));
        }
        row.push(class.total(student).to_string());
        row
    });
    let mut table = present::table(&headings, &rows.collect::<Vec<_>>());
    if !in_words {
        let key = LETTERS.map(|(mark, letter)| format!("{letter} {mark}"));
        table += &format!("\nA letter for each stage:  {}\n", key.join("  "));
    }
    table
}

/// A record for each student.
pub fn csv(class: &Class) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    let stages = || {
        class
            .scheme
            .items
            .iter()
            .map(|item| item.exercise.name.clone())
    };
    let timed = class.device.is_some();
    let mut header = vec!["student".to_owned()];
    header.extend(stages());
    header.extend(["total", "out_of", "feedback"].map(String::from));
    header.extend(stages().filter(|_| timed).map(|name| name + " ms"));
    writer.write_record(header)?;
    for student in &class.students {
        let mut record = vec![csv_text(&student.submission.name)];
        record.extend(class.cells(student).map(|cell| cell.mark.to_string()));
        record.extend([class.total(student), class.out_of()].map(|it| it.to_string()));
        record.push(csv_text(&student.submission.feedback.to_string_lossy()));
        record.extend(class.cells(student).filter(|_| timed).map(|cell| {
            let timing = cell.row.timing.as_ref();
            timing
                .map(|it| it.median_ms.to_string())
                .unwrap_or_default()
        }));
        writer.write_record(record)?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

/// Everything, for a program to read.
pub fn json(class: &Class, alike: &[Pair]) -> Result<String> {
    let students = class.students.iter().map(|student| {
        let stages = class.cells(student).map(|cell| {
            json!({
                "name": cell.item.exercise.name,
                "verdict": cell.mark,
                "points": cell.points,
                "weight": cell.item.weight,
                "reason": cell.row.reason,
                "findings": cell.row.findings,
                "timing": cell.row.timing,
                "file": cell.pick.map(|it| &it.shown),
                "passed_over": cell.pick.map_or(&[][..], |it| &it.passed_over),
            })
        });
        json!({
            "student": student.submission.name,
            "total": class.total(student),
            "feedback": student.submission.feedback.to_string_lossy(),
            "stages": stages.collect::<Vec<_>>(),
            "id": student.submission.id.as_ref().map(Id::text),
            "late": student.submission.is_late,
        })
    });
    let sheet = json!({
        "schema": 1,
        "seed": class.scheme.seed,
        "compiler": class.compiler,
        "device": class.device,
        "out_of": class.out_of(),
        "students": students.collect::<Vec<_>>(),
        "mistakes": mistakes(class),
        "alike": alike,
    });
    Ok(serde_json::to_string_pretty(&sheet)? + "\n")
}

/// A kind of finding on a stage, and how many students have it.
#[derive(Serialize)]
struct Mistake<'a> {
    stage: &'a str,
    kind: Kind,
    students: usize,
}

/// The commonest first, and then in the course's order.
fn mistakes(class: &Class) -> Vec<Mistake<'_>> {
    let mut counts: BTreeMap<(usize, Kind), usize> = BTreeMap::new();
    for student in &class.students {
        for (index, cell) in class.cells(student).enumerate() {
            let mut kinds: BTreeSet<Kind> = cell.row.findings.iter().map(|it| it.kind).collect();
            kinds.remove(&Kind::Unsupported);
            // Beside its cause, a wrong result is no second mistake.
            if kinds.len() > 1 {
                kinds.remove(&Kind::WrongResult);
            }
            for kind in kinds {
                *counts.entry((index, kind)).or_default() += 1;
            }
        }
    }
    let mistakes = counts.into_iter().map(|((index, kind), students)| Mistake {
        stage: &class.scheme.items[index].exercise.name,
        kind,
        students,
    });
    let mut mistakes: Vec<Mistake> = mistakes.collect();
    mistakes.sort_by_key(|mistake| std::cmp::Reverse(mistake.students));
    mistakes
}

/// The table of the class's commonest mistakes, if it made any.
pub fn commonest_mistakes(class: &Class) -> String {
    let commonest = mistakes(class).into_iter().take(MOST_MISTAKES);
    let rows: Vec<Vec<String>> = commonest
        .map(|it| {
            vec![
                it.stage.to_owned(),
                it.kind.to_string(),
                it.students.to_string(),
            ]
        })
        .collect();
    if rows.is_empty() {
        return String::new();
    }
    let table = present::table(&["stage", "mistake", "students"], &rows);
    format!("The commonest mistakes:\n\n{table}\n")
}
