//! `--gradebook`: a course system's own CSV file, written back with one column filled in.

mod layout;
mod matching;
mod table;

use std::{
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use warpbook_course::{
    Draft,
    present::{WIDTH, csv_text, printable},
    write_atomically,
};

use self::{
    layout::{Layout, System, number},
    table::Table,
};
use super::{handin::Submission, marks::Class};
use crate::text;

/// What Canvas has for a student who need not hand in.
const EXCUSED: &str = "EX";

/// A gradebook, and the place in it of each submission's mark.
pub struct Gradebook {
    path: PathBuf,
    table: Table,
    layout: Layout,
    column: usize,
    rows: Vec<Result<Vec<usize>, &'static str>>,
}

/// The students of whom the instructor must hear.
#[derive(Default)]
struct Lists {
    unmatched: Vec<String>,
    absent: Vec<String>,
    for_review: Vec<String>,
    excused: Vec<String>,
    changed: Vec<String>,
}

impl Gradebook {
    /// Reads the file and finds each student in it, so that it is refused before any kernel runs.
    pub fn open(path: &Path, column: Option<&str>, class: &[Submission]) -> Result<Self> {
        let open = || {
            let (table, layout) = Table::read(path, Layout::of)?;
            let column = layout.column(&table.rows, column)?;
            ensure!(
                layout.system != System::Worksheet
                    || layout::find(&table.rows[0], &["scale"]).is_none(),
                "its assignment is graded on a scale; give it points, and download it again"
            );
            let rows = matching::rows_of(class, &table.rows, &layout);
            ensure!(
                rows.iter().any(Result::is_ok),
                "none of the students who handed in is in it; is it of this course and assignment?"
            );
            for &row in rows.iter().flatten().flatten() {
                let most = layout.most(&table.rows, row, column).unwrap_or("").trim();
                ensure!(
                    most.is_empty() || number(most).is_some(),
                    "the assignment's points are `{most}`, which is no number"
                );
            }
            Ok(Self {
                path: path.to_owned(),
                table,
                layout,
                column,
                rows,
            })
        };
        open().with_context(|| format!("cannot use the gradebook {}", path.display()))
    }

    /// Writes the marks, warns of each student who gets none, and says what it did.
    pub fn fill(mut self, class: &Class) -> Result<String> {
        let (mut lists, mut entered, mut scale) = (Lists::default(), 0, None);
        let mut has_handed_in = vec![false; self.table.rows.len()];
        for (student, rows) in class.students.iter().zip(&self.rows) {
            let (name, total) = (&student.submission.name, class.total(student));
            if let Err(cause) = rows {
                (lists.unmatched).push(format!("{name}, with {total} points: {cause}"));
            }
            for &row in rows.iter().flatten() {
                has_handed_in[row] = true;
                let most = self.layout.most(&self.table.rows, row, self.column);
                let mark = mark_text(total, class.out_of(), most);
                scale = most.and_then(number).filter(|&it| it > 0.0).or(scale);
                let cell = &mut self.table.rows[row][self.column];
                if cell.trim().eq_ignore_ascii_case(EXCUSED) {
                    lists.excused.push(name.clone());
                } else if class.needs_review(student) {
                    (lists.for_review).push(format!("{name}, with {mark} so far"));
                    // Neither a zero, nor less than the instructor has given by hand.
                    if number(&mark) > number(cell).or(Some(0.0)) {
                        *cell = mark;
                        entered += 1;
                    }
                } else {
                    if !["", "-"].contains(&cell.trim()) && number(cell) != number(&mark) {
                        lists.changed.push(format!("{name}, from {cell} to {mark}"));
                    }
                    *cell = mark;
                    entered += 1;
                }
            }
        }
        for (row, has_handed_in) in self.table.rows.iter().zip(has_handed_in).skip(1) {
            if !has_handed_in && self.layout.is_students(row) {
                lists.absent.push(self.layout.name(row));
            }
        }
        self.keep_names_text();
        lists.warn();
        let copy = replace(&self.path, &self.table.bytes()?)?;

        let (marks, file) = (text::count(entered, "mark"), self.path.display());
        let heading = self.table.rows[0][self.column].trim();
        let mut report = format!("{file} has {marks} in its column `{heading}`");
        report += &match scale {
            Some(most) if most != class.out_of() => {
                format!(", scaled from {} to {most} points.", class.out_of())
            }
            _ => format!(", out of {}.", class.out_of()),
        };
        report.extend(copy.map(|it| format!(" The file as it was is {}.", it.display())));
        Ok(text::wrap(&printable(&report), WIDTH).join("\n") + "\n")
    }

    /// Guards what students wrote against a spreadsheet. An import finds them by other columns.
    fn keep_names_text(&mut self) {
        let typed = ["group", "onlinetext"].map(|it| layout::find(&self.table.rows[0], &[it]));
        for row in &mut self.table.rows[1..] {
            for &at in self.layout.names.iter().chain(typed.iter().flatten()) {
                row[at] = csv_text(&row[at]);
            }
        }
    }
}

impl Lists {
    fn warn(&self) {
        for (students, words) in [
            (
                &self.unmatched,
                "these hand-ins were not matched, and are not in the gradebook",
            ),
            (
                &self.absent,
                "no hand-in was matched with these rows, which stay as they were",
            ),
            (
                &self.for_review,
                "review these before you import, since they may deserve more",
            ),
            (&self.excused, "these are excused, and stay so"),
            (&self.changed, "these had another mark in the gradebook"),
        ] {
            if !students.is_empty() {
                text::warn(&format!("{words}:\n    {}", students.join("\n    ")));
            }
        }
    }
}

/// The mark out of the column's `most` points if it has any, written as that number is.
fn mark_text(total: f64, out_of: f64, most: Option<&str>) -> String {
    let mark = match most.and_then(number) {
        Some(most) if most > 0.0 && out_of > 0.0 => total / out_of * most,
        _ => total,
    };
    let separator = most.and_then(|it| it.rmatches([',', '.']).next());
    format!("{mark:.2}").replace('.', separator.unwrap_or("."))
}

/// Gives the file these contents. If that changes it, the old ones go into a numbered copy.
fn replace(path: &Path, bytes: &[u8]) -> Result<Option<PathBuf>> {
    let old = fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
    if old == bytes {
        return Ok(None);
    }
    // A link stays a link.
    let draft = Draft::new(&path.canonicalize()?, bytes)?;
    let mut copies = (1..).map(|number: u32| {
        let mut copy = path.as_os_str().to_owned();
        copy.push(format!(".{number}"));
        PathBuf::from(copy)
    });
    let copy = copies.find(|it| it.symlink_metadata().is_err());
    let copy = copy.context("there is no free name for a copy")?;
    write_atomically(&copy, &old)?;
    // Marks are private, so neither file may be easier to read than the old one was.
    let permissions = path.metadata()?.permissions();
    draft.commit()?;
    for file in [path, &copy] {
        // Some disks have no permissions.
        let _ = fs::set_permissions(file, permissions.clone());
    }
    Ok(Some(copy))
}
