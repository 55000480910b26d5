//! Whose a file is, by the name that Canvas or Moodle gives it in an export.

use super::paths::is_number;

/// A course system's number for a student.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Id {
    /// The `ID` of Canvas's gradebook, or a code where grading is anonymous.
    Canvas(String),
    /// The `Identifier` of Moodle's grading worksheet, which differs from assignment to assignment.
    Moodle(String),
}

impl Id {
    /// The number as it is written.
    pub fn text(&self) -> &str {
        let (Self::Canvas(text) | Self::Moodle(text)) = self;
        text
    }
}

/// What the name of one file or folder in an export says.
#[derive(Debug, PartialEq)]
pub struct Label<'a> {
    pub student: String,
    pub id: Id,
    pub is_late: bool,
    /// Canvas's number for the file, or 0.
    pub upload: u64,
    /// The name that the student gave it. Moodle's own folder has none.
    pub rest: &'a str,
}

/// Reads such a name.
pub fn label(name: &str) -> Option<Label<'_>> {
    moodle(name).or_else(|| canvas(name))
}

/// `NAME_ID_assignsubmission_PLUGIN`, and `_FILE` after it unless it is a folder.
fn moodle(name: &str) -> Option<Label<'_>> {
    let (owner, plugin) = name.split_once("_assignsubmission_")?;
    let numbered = owner.rsplit_once('_').filter(|it| is_number(it.1));
    let (student, id) = numbered.unwrap_or((owner, owner));
    Some(Label {
        student: student.to_owned(),
        id: Id::Moodle(id.to_owned()),
        is_late: false,
        upload: 0,
        rest: plugin.split_once('_').map_or("", |it| it.1),
    })
}

/// `NAME_ID_UPLOAD_FILE`, with `LATE_` before the ID if it was. What was typed into Canvas has
/// `text.html` or `link.html` after the ID. Anonymous grading has `anon_CODE` for name and ID.
fn canvas(name: &str) -> Option<Label<'_>> {
    let parts = Vec::from_iter(name.split('_'));
    let is_typed = |at: usize| matches!(parts[at..], ["text.html" | "link.html"]);
    let is_upload = |at: usize| is_number(parts[at]) && at + 1 < parts.len();
    let is_id = |at: usize| is_number(parts[at]) || parts[at - 1] == "anon";
    let is_owner = |&at: &usize| is_id(at) && (is_upload(at + 1) || is_typed(at + 1));
    let at = (1..parts.len() - 1).find(is_owner)?;

    let mut student = parts[..at].to_vec();
    let is_mark = |it: &str| it == "LATE" || it == "late" && at > 1;
    student.retain(|it| !is_mark(it));
    let skipped = at + if is_typed(at + 1) { 1 } else { 2 };
    Some(Label {
        is_late: student.len() < at,
        student: student.join("_"),
        id: Id::Canvas(parts[at].to_owned()),
        upload: parts[at + 1].parse().unwrap_or(0),
        rest: name.splitn(skipped + 1, '_').last()?,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_gives_its_student_and_the_students_own_name_for_the_file() {
        for (name, parts) in [
            ("a_1001_55000_02_guard.cu", "a 1001 false 55000 02_guard.cu"),
            ("b_LATE_2_56_02_guard-1.cu", "b 2 true 56 02_guard-1.cu"),
            ("b_c_late_2_56_1_2_3.zip", "b_c 2 true 56 1_2_3.zip"),
            ("late_7_text.html", "late 7 false 0 text.html"),
            ("LATE_anon_x1Y_9_a.cu", "anon x1Y true 9 a.cu"),
            ("D E_11_assignsubmission_file", "D E 11 false 0 "),
            ("D_11_assignsubmission_file_", "D 11 false 0 "),
            ("D_11_assignsubmission_file_1_2_a", "D 11 false 0 1_2_a"),
        ] {
            let it = label(name).unwrap();
            let (student, id) = (&it.student, it.id.text());
            let read = format!("{student} {id} {} {} {}", it.is_late, it.upload, it.rest);
            assert_eq!(read, parts);
        }
        for name in [
            "",
            "_",
            "02_guard.cu",
            "student_1",
            "a_1_2",
            "submission_12",
        ] {
            assert_eq!(label(name), None, "{name}");
        }
    }
}
