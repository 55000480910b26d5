//! What watch mode shows.

use warpbook_course::{
    Row, Verdict,
    present::{self, BAD, GOOD, OPEN, STRONG, printable},
};

use super::{Outcome, Page, Watch, terminal::Frame};
use crate::{hint, list, solution, text};

impl Watch {
    /// What a screen of this width should show now.
    pub(super) fn frame(&self, width: usize) -> Frame {
        let (body, focus) = match self.page {
            Page::Stage => self.stage(width),
            Page::List(at) => {
                let marked = &self.progress.exercises[at].name;
                (list::lines(&self.progress, Some(marked)), at)
            }
            Page::Diff => {
                let diff = solution::diff(&self.exercise, &self.progress.workbook);
                (
                    vec![diff.unwrap_or_else(|error| trouble(&format!("{error:#}")))],
                    0,
                )
            }
        };
        let notice = self.notice.iter();
        let notice = notice.map(|notice| format!("{OPEN}{}{OPEN:#}\n", printable(notice)));
        Frame {
            head: self.head(),
            body,
            focus,
            scroll: self.scroll,
            foot: format!(
                "{}{}\n{}",
                notice.collect::<String>(),
                self.progress.bar(),
                self.keys()
            ),
        }
    }

    fn head(&self) -> String {
        let state = match &self.outcome {
            Outcome::Checking => "checking".to_owned(),
            Outcome::Judged(row) => present::verdict(row.verdict),
            Outcome::Trouble(_) => format!("{BAD}not checked{BAD:#}"),
        };
        format!(
            "{STRONG}{}{STRONG:#}: {state}\nFile    {}\nLesson  {}, which `warpbook lesson` shows",
            self.exercise.name,
            self.exercise.file(),
            self.exercise.lesson_file()
        )
    }

    /// The task, the outcome and the hints, and which of them is the newest.
    fn stage(&self, width: usize) -> (Vec<String>, usize) {
        let outcome = match &self.outcome {
            Outcome::Checking => "Checking...".to_owned(),
            Outcome::Judged(row) => self.judgement(row, width),
            Outcome::Trouble(cause) => trouble(cause),
        };
        let mut parts = vec![
            format!("{}\n\n", self.lesson.task),
            outcome.trim_end().to_owned(),
        ];
        let hints = (0..self.hints_shown).map(|index| hint::numbered(&self.lesson.hints, index));
        parts.extend(hints.map(|hint| format!("\n{hint}")));
        let focus = match self.row() {
            _ if self.hint_is_newest => parts.len() - 1,
            Some(row) if row.verdict == Verdict::Todo => 0,
            _ => 1,
        };
        (parts, focus)
    }

    fn judgement(&self, row: &Row, width: usize) -> String {
        let feedback = present::feedback_within(row, width);
        let then = if self.manual {
            "save and press r"
        } else {
            "save"
        };
        match row.verdict {
            Verdict::Todo => {
                let file = self.exercise.file();
                format!("Open {file} in your editor, fill in the TODO, and {then}.")
            }
            Verdict::Skipped => {
                let reason = row.reason.as_deref().unwrap_or_default();
                format!("This stage cannot run here: {reason}. Press n to go on.")
            }
            Verdict::Fail => {
                let findings = text::count(row.findings.len(), "finding");
                format!("{BAD}Not yet:{BAD:#} {findings}. Mend the file, and {then}.\n\n{feedback}")
            }
            Verdict::Pass => {
                let mut advice = match self.progress.first_unfinished() {
                    Some(next) => format!("Press n to go on to {}", next.name),
                    None => "You have finished the workbook. Press q to quit".to_owned(),
                };
                if self.offers_diff() {
                    advice += ", or d for the diff to the solution";
                }
                let figures = self.comparison.as_deref();
                let figures = printable(
                    figures
                        .unwrap_or("Trying a large input, and running the solution to compare..."),
                );
                format!("{GOOD}It passes.{GOOD:#} {advice}.\n\n{figures}\n{feedback}")
            }
        }
    }

    fn keys(&self) -> String {
        let on_stage = self.page == Page::Stage;
        let in_list = matches!(self.page, Page::List(_));
        let keys = [
            ("up/down", "move", in_list),
            ("enter", "open", in_list),
            ("esc", "back", !on_stage),
            ("h", "hint", on_stage),
            ("n", "next", !in_list),
            ("d", "diff", on_stage && self.offers_diff()),
            ("s", "show", on_stage),
            ("l", "list", on_stage),
            ("r", "run", on_stage),
            ("q", "quit", true),
        ];
        let offered = keys.into_iter().filter(|&(.., offered)| offered);
        let keys = offered.map(|(key, action, _)| format!("{STRONG}{key}{STRONG:#} {action}"));
        keys.collect::<Vec<_>>().join("   ")
    }
}

fn trouble(cause: &str) -> String {
    format!("{BAD}error:{BAD:#} {}", printable(cause))
}
