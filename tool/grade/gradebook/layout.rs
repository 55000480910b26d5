//! Where each course system's gradebook has its students, its assignments and their points.

use anyhow::{Result, bail};
use unicode_normalization::UnicodeNormalization;

use crate::grade::handin::Id;

/// The kinds of gradebook.
#[derive(Clone, Copy, PartialEq)]
pub enum System {
    Canvas,
    /// Moodle's offline grading worksheet, which is for one assignment.
    Worksheet,
    /// Moodle's export of a course's grades, which has no number that an export of files has too.
    Grades,
}

/// The columns that say who a row is.
pub struct Layout {
    pub system: System,
    /// The whole name, or the first name and the last.
    pub names: Vec<usize>,
    id: Option<usize>,
    /// Logins, addresses and the like, by which a folder may be named.
    pub aliases: Vec<usize>,
    /// The columns that may name a student's group.
    pub groups: Vec<usize>,
}

/// The letters and digits of a text, in lower case and without accents.
pub fn plain(text: &str) -> String {
    let characters = text.nfkd().flat_map(char::to_lowercase);
    characters.filter(|it| it.is_alphanumeric()).collect()
}

/// The first column with one of these headings, which are [`plain`].
pub fn find(headings: &[String], names: &[&str]) -> Option<usize> {
    headings.iter().position(|it| names.contains(&&*plain(it)))
}

/// A number as either system writes it in any language: the last comma or dot is the decimal one.
pub fn number(cell: &str) -> Option<f64> {
    let cell = String::from_iter(cell.trim().nfkc());
    let (whole, part) = cell.rsplit_once([',', '.']).unwrap_or((&cell, ""));
    let whole = whole.replace([',', '.', ' ', '\''], "");
    format!("{whole}.{part}").parse().ok()
}

/// The number at the end of `Participant 11`, whose word is in the site's language.
fn participant(cell: &str) -> Option<&str> {
    let cell = cell.trim();
    let word = cell.trim_end_matches(|c: char| c.is_ascii_digit());
    Some(&cell[word.len()..]).filter(|it| !it.is_empty() && !word.is_empty())
}

impl Layout {
    /// The layout of these rows, if the first has the headings of a gradebook.
    pub fn of(rows: &[Vec<String>]) -> Option<Self> {
        let at = |names: &[&str]| find(&rows[0], names);
        let both = at(&["firstname"]).zip(at(&["lastname", "surname"]));
        let both = both.map(|(first, last)| vec![first, last]);
        let whole = |heading| at(&[heading]).map(|it| vec![it]);
        let is_numbered = |row: &Vec<String>| participant(&row[0]).is_some();
        let is_translated = rows[0].len() >= 8
            && rows.len() > 1
            && !is_numbered(&rows[0])
            && rows[1..].iter().all(is_numbered);

        let (system, id, names) = match (at(&["id"]), whole("student").or(both.clone())) {
            (Some(id), Some(names)) => (System::Canvas, Some(id), names),
            _ if at(&["identifier"]).is_some() => {
                let names = whole("fullname").or(both).unwrap_or_default();
                (System::Worksheet, at(&["identifier"]), names)
            }
            _ if both.is_some() => (System::Grades, None, both?),
            _ if is_translated => (System::Worksheet, Some(0), vec![1]),
            _ => return None,
        };
        let aliases = [
            "id",
            "sisuserid",
            "sisloginid",
            "idnumber",
            "username",
            "emailaddress",
        ];
        let groups = match system {
            System::Worksheet if at(&["identifier"]).is_none() => (2..rows[0].len()).collect(),
            System::Worksheet => Vec::from_iter(at(&["group"])),
            _ => Vec::new(),
        };
        Some(Self {
            system,
            names,
            id,
            aliases: aliases.iter().filter_map(|it| at(&[it])).collect(),
            groups,
        })
    }

    /// The number that an export of files has for this row's student.
    pub fn id(&self, row: &[String]) -> Option<Id> {
        // A script that has read the column as numbers writes `1001.0`.
        let cell = row[self.id?].trim().trim_end_matches(".0");
        (!cell.is_empty()).then(|| match self.system {
            System::Canvas => Id::Canvas(cell.to_owned()),
            _ => Id::Moodle(participant(cell).unwrap_or(cell).to_owned()),
        })
    }

    /// Whether the row is a student's. Canvas has others, for points and for when marks are posted.
    pub fn is_students(&self, row: &[String]) -> bool {
        let name = plain(&self.name(row));
        self.id(row).is_some() || !name.is_empty() && name != "pointspossible"
    }

    /// The row's student, for a message.
    pub fn name(&self, row: &[String]) -> String {
        let columns = match self.names.iter().all(|&at| row[at].trim().is_empty()) {
            true => self.id.as_slice(),
            false => &self.names,
        };
        Vec::from_iter(columns.iter().map(|&at| row[at].trim())).join(" ")
    }

    /// The cell that has the most points of `column`, for the student in `row`.
    pub fn most<'a>(&self, rows: &'a [Vec<String>], row: usize, column: usize) -> Option<&'a str> {
        let cell = match self.system {
            System::Canvas => {
                let is_points = |row: &&Vec<String>| plain(&self.name(row)) == "pointspossible";
                &rows.iter().take(4).find(is_points)?[column]
            }
            System::Worksheet => {
                rows[row].get(find(&rows[0], &["maximumgrade"]).unwrap_or(column + 1))?
            }
            System::Grades => return None,
        };
        Some(cell)
    }

    /// The column to fill: the one that is `wanted`, or else the only assignment's.
    pub fn column(&self, rows: &[Vec<String>], wanted: Option<&str>) -> Result<usize> {
        let headings = &rows[0];
        let mut open = self.assignments(rows);
        if open.is_empty() {
            // In another language any column may be the one, but it must be named.
            let is_free = |at: &usize| Some(*at) != self.id && !self.names.contains(at);
            open.extend(
                (0..headings.len())
                    .filter(is_free)
                    .filter(|_| wanted.is_some()),
            );
        }
        let list = |columns: &[usize]| {
            let lines = columns.iter().map(|&at| format!("\n    {}", headings[at]));
            String::from_iter(lines)
        };
        let Some(wanted) = wanted else {
            return match open[..] {
                [only] => Ok(only),
                [] => bail!("no column is known as an assignment's; name one with --column"),
                _ => bail!(
                    "it has several assignments; choose with --column:{}",
                    list(&open)
                ),
            };
        };
        // `Week 1` means `Week 1 (345)` or `Assignment: Week 1 (Real)`, and not `Week 10 (346)`.
        let is_meant = |at: &usize| {
            let heading = headings[*at].trim();
            let (title, note) = heading.rsplit_once(" (").unwrap_or((heading, ""));
            let short = title.split_once(": ").map_or(title, |it| it.1);
            let mut names = [heading, title, short, note.trim_end_matches(')')].into_iter();
            names.any(|it| it.to_lowercase() == wanted.trim().to_lowercase())
        };
        match Vec::from_iter(open.iter().copied().filter(is_meant))[..] {
            [only] => Ok(only),
            [] => bail!("it has no assignment `{wanted}`, but these:{}", list(&open)),
            ref several => bail!("`{wanted}` could be any of these:{}", list(several)),
        }
    }

    fn assignments(&self, rows: &[Vec<String>]) -> Vec<usize> {
        let headings = &rows[0];
        let those = |test: &dyn Fn(&str) -> bool| {
            Vec::from_iter(
                (0..headings.len()).filter(|&at| test(&headings[at].trim().to_lowercase())),
            )
        };
        match self.system {
            // Totals have no number after their name, and no points to reach.
            System::Canvas => {
                let has_points = |&at: &usize| self.most(rows, 0, at).and_then(number).is_some();
                let numbered = those(&|it| {
                    let note = it.strip_suffix(')').and_then(|it| it.rsplit_once('('));
                    note.is_some_and(|it| it.1.parse::<u64>().is_ok())
                });
                let is_total = |&at: &usize| {
                    (self.most(rows, 0, at)).is_some_and(|it| plain(it) == "readonly")
                };
                let is_open = |at: &usize| has_points(at) || numbered.contains(at) && !is_total(at);
                (0..headings.len()).filter(is_open).collect()
            }
            System::Worksheet => {
                let grade = find(headings, &["grade"]);
                Vec::from_iter(grade.or_else(|| column_of_most(rows)?.checked_sub(1)))
            }
            // Older releases write no `(Real)` after the points.
            System::Grades => those(&|it| match it.strip_suffix(" (real)") {
                Some(title) => !title.ends_with("total"),
                None => it.starts_with("assignment:") && !it.ends_with(')'),
            }),
        }
    }
}

/// A worksheet's `Maximum grade` in any language: the last column that has the same points, with
/// their decimals, for everyone. `Grade` is the one before it.
fn column_of_most(rows: &[Vec<String>]) -> Option<usize> {
    let first = rows.get(1)?;
    (0..first.len()).rfind(|&at| {
        let is_points = first[at].matches([',', '.']).count() == 1 && number(&first[at]).is_some();
        is_points && rows[2..].iter().all(|row| row[at] == first[at])
    })
}
