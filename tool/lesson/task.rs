//! A stage's task and hints, read from its lesson, so that they are written only once.

use super::terminal::plain;
use crate::{exercise::Exercise, library};

/// What watch mode and `hint` show of a lesson, as plain text.
pub struct Lesson {
    /// The task, with its technique goal.
    pub task: String,
    /// The hints, the gentlest first.
    pub hints: Vec<String>,
}

impl Lesson {
    /// The lesson of this exercise.
    pub fn of(exercise: &Exercise) -> Self {
        Self::parse(&library::text(&exercise.lesson_file()).unwrap_or_default())
    }

    fn parse(page: &str) -> Self {
        // The stub follows the task, and the student has that open already.
        let task = section(page, "Task").split("\n```").next();
        let folds = section(page, "Hints").split("</summary>").skip(1);
        let hints = folds.filter_map(|fold| Some(plain(fold.split_once("</details>")?.0)));
        Self {
            task: plain(task.unwrap_or_default()),
            hints: hints.collect(),
        }
    }
}

/// The text under the heading `## title`.
fn section<'a>(page: &'a str, title: &str) -> &'a str {
    let mut sections = page.split("\n## ");
    let found = sections.find_map(|it| it.strip_prefix(title)?.strip_prefix('\n'));
    found.unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lesson_gives_its_task_and_hints_as_plain_text() {
        let lesson = Lesson::parse(
            "# Title\n## Task\nFill in\n[`f`](f.md).\n\n**Technique goal:** 2<sup>8</sup> &lt; n.\n\
             ```cpp\nstub\n```\n## Hints\n<details><summary>Hint 1</summary>\n\nLook.\n\n</details>\n\
             <details><summary>Hint 2</summary>\n\nThus:\n```cpp\na *b* c;\n```\n</details>\n\
             ## Solution\n<details><summary>Show</summary>\n\nAnswer\n\n</details>\n",
        );
        assert_eq!(lesson.task, "Fill in `f`.\n\nTechnique goal: 2^8 < n.");
        assert_eq!(lesson.hints, ["Look.", "Thus:\n\n    a *b* c;"]);
    }
}
