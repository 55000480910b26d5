//! What the instructor should look at before trusting the marks.

use super::{
    handin::{Pick, Reach},
    marks::{Cell, Class, Mark, Student},
};
use crate::text::some_of;

/// The warnings, a student at a time.
pub fn of(class: &Class) -> Vec<String> {
    let students = class.students.iter();
    students.flat_map(|it| about(class, it)).collect()
}

fn about(class: &Class, student: &Student) -> Vec<String> {
    let (name, contents) = (&student.submission.name, &student.submission.contents);
    let cells = Vec::from_iter(class.cells(student).filter(|it| it.mark != Mark::Skipped));
    let with = |mark: Mark| Vec::from_iter(cells.iter().filter(|it| it.mark == mark));
    let stages = |cells: &[&Cell]| {
        let names = cells.iter().map(|it| it.item.exercise.name.clone());
        some_of(&Vec::from_iter(names))
    };

    let mut warnings = Vec::new();
    for cell in &cells {
        let choice = cell.pick.and_then(Pick::choice);
        warnings.extend(choice.map(|it| format!("for {} of {name}, {it}", stages(&[cell]))));
    }
    let for_review = with(Mark::Review);
    for alike in for_review.chunk_by(|a, b| cause(a) == cause(b)) {
        let (stages, cause) = (stages(alike), cause(alike[0]));
        warnings.push(format!("mark {stages} of {name} by hand: {cause}"));
    }

    let unopened = contents.doubts.iter().filter(|it| it.reach == Reach::Any);
    let unopened = Vec::from_iter(unopened.map(|it| it.cause.clone()));
    if for_review.is_empty() && !unopened.is_empty() {
        let causes = some_of(&unopened);
        warnings.push(format!("{name} is marked by their other files: {causes}"));
    }
    let missing = with(Mark::Missing);
    if !missing.is_empty() && missing.len() == cells.len() {
        warnings.push(format!("{name} has no file for any stage that counts"));
    } else if !missing.is_empty() && !contents.unused.is_empty() {
        let (stages, files) = (stages(&missing), some_of(&contents.unused));
        warnings.push(format!(
            "{name} has no file for {stages}, unless it is in {files}"
        ));
    }
    warnings
}

fn cause<'a>(cell: &Cell<'a>) -> &'a str {
    let first = cell.row.findings.first().map(|finding| &finding.message);
    first.or(cell.row.reason.as_ref()).map_or("", |it| it)
}
