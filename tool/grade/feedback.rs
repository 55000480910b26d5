//! One student's feedback file.

use std::path::{Path, PathBuf};

use anstream::adapter::strip_str;
use anyhow::Result;
use warpbook_course::{
    Source,
    present::{self, figure, printable},
    write_atomically,
};

use super::{
    handin::Pick,
    marks::{Cell, Class, Mark, Student},
};
use crate::state;

/// Opens a file's last line, whose digest of the rest tells whether someone has edited it.
const STAMP: &str = "\nWarpbook's checksum: ";

/// The student's marks, and then the findings of each stage, as plain text. The seed is not
/// in it, since the next hand-in may get the same inputs.
pub fn of(class: &Class, student: &Student) -> String {
    let mut text = format!(
        "{}: {} of {} points\nChecked on the simulator with NVRTC {}.\n",
        printable(&student.submission.name),
        class.total(student),
        class.out_of(),
        class.compiler
    );
    text.extend(
        class
            .device
            .iter()
            .map(|it| format!("Timed on the {it}.\n")),
    );

    let rows = class.cells(student).map(|cell| {
        let timing = cell.row.timing.as_ref();
        vec![
            cell.item.exercise.name.clone(),
            cell.mark.to_string(),
            match cell.mark {
                Mark::Skipped => String::new(),
                _ => format!("{} of {}", cell.points, cell.item.weight),
            },
            timing.map(|it| figure(it.median_ms)).unwrap_or_default(),
            (timing.map(|it| format!("{} {}", figure(it.rate), it.unit))).unwrap_or_default(),
            unusual_file(&cell).unwrap_or_default().to_owned(),
        ]
    });
    text += "\n";
    text += &present::table(
        &["stage", "mark", "points", "ms", "rate", "your file"],
        &rows.collect::<Vec<_>>(),
    );
    text.extend(class.cells(student).map(|cell| section(&cell)));
    strip_str(&text).to_string()
}

/// The file that was taken, unless it is where a workbook has it.
fn unusual_file<'a>(cell: &Cell<'a>) -> Option<&'a str> {
    let shown = cell.pick.map(|it| it.shown.as_str());
    shown.filter(|it| !it.ends_with(&cell.item.exercise.file()))
}

fn section(cell: &Cell) -> String {
    match remarks(cell).as_str() {
        "" => String::new(),
        body => format!(
            "\n== {}: {}\n\n{body}\n",
            cell.item.exercise.name, cell.mark
        ),
    }
}

/// All that there is to tell the student about one stage, as plain text.
pub fn remarks(cell: &Cell) -> String {
    let Cell { mark, row, .. } = cell;
    let choice = cell.pick.and_then(Pick::choice);
    let remarks = choice.iter().chain(&row.reason).chain(&row.notes);
    let mut body: String = remarks.map(|remark| printable(remark) + "\n").collect();
    if *mark == Mark::Review {
        body += "Warpbook could not judge this kernel, which need not be your mistake.\n";
    }
    if !row.findings.is_empty() {
        body += &present::feedback(row);
    }
    strip_str(body.trim_end()).to_string()
}

/// Writes the feedback at `path`, unless that would lose an edit. Then it goes beside that file,
/// and the result says where. An edited copy of this same feedback is just left alone.
pub fn write(path: &Path, feedback: &str) -> Result<Option<PathBuf>> {
    let mut place = path.to_owned();
    while place.symlink_metadata().is_ok() {
        let old = Source::read(&place, "").unwrap_or_default().text;
        let is_untouched = |(body, _): (&str, &str)| old == stamped(body);
        if old == feedback || old.rsplit_once(STAMP).is_some_and(is_untouched) {
            break;
        }
        if old.contains(&stamp(feedback)) {
            return Ok((place != path).then_some(place));
        }
        place.as_mut_os_string().push(".new");
    }
    write_atomically(&place, stamped(feedback).as_bytes())?;
    Ok((place != path).then_some(place))
}

/// Whether this is the text of a feedback file.
pub fn is_feedback(text: &str) -> bool {
    text.contains(STAMP)
}

fn stamp(feedback: &str) -> String {
    format!("{STAMP}{:.12}", state::digest(feedback.as_bytes()))
}

fn stamped(feedback: &str) -> String {
    format!("{feedback}{}\n", stamp(feedback))
}
