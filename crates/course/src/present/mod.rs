//! Reports as text. Strings here may hold colour codes, which [`print`] drops where unwanted.

mod diagnostic;
mod estimates;
mod explain;
mod figures;
mod spreadsheet;
mod table;

use std::{
    io::{ErrorKind, Write},
    thread,
    time::Duration,
};

use anstyle::{AnsiColor, Style};
use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish};

pub use diagnostic::{Diagnostic, Quote, diagnostic};
pub use estimates::{estimate_beside, estimates};
pub use explain::{COLUMNS, counts_by_line};
pub(crate) use spreadsheet::csv_with;
pub use spreadsheet::{csv, csv_text};
pub use table::{cell, details, table};

pub use crate::number::figure;
use crate::{Report, Row, Verdict};

/// The width that all output fits.
pub const WIDTH: usize = 100;
/// The style of a success.
pub const GOOD: Style = AnsiColor::Green.on_default().bold();
/// The style of a failure.
pub const BAD: Style = AnsiColor::Red.on_default().bold();
/// The style of something left to do.
pub const OPEN: Style = AnsiColor::Yellow.on_default().bold();
/// The style of a heading.
pub const STRONG: Style = Style::new().bold();

const MOST_PRINTED_LINES: usize = 40;

/// Writes to standard output, in colour only on a terminal that wants it. A reader that has gone
/// away, as `head` does, is no error.
pub fn print(text: &str) -> Result<()> {
    let mut output = anstream::stdout().lock();
    match output
        .write_all(text.as_bytes())
        .and_then(|()| output.flush())
    {
        Err(error) if error.kind() == ErrorKind::BrokenPipe => Ok(()),
        written => written.context("cannot write the report"),
    }
}

/// A line of progress on standard error, shown only on a terminal, and cleared when dropped.
pub fn spinner() -> ProgressBar {
    let spinner = ProgressBar::new_spinner().with_finish(ProgressFinish::AndClear);
    // indicatif would panic on a machine that has no thread to spare.
    let spare = thread::Builder::new().spawn(|| ());
    if spare.is_ok_and(|thread| thread.join().is_ok()) {
        spinner.enable_steady_tick(Duration::from_millis(120));
    }
    spinner
}

/// A user's text without the control characters that would command a terminal.
pub fn printable(text: &str) -> String {
    text.replace(
        |c: char| c.is_control() && c != '\n' && c != '\t',
        "\u{FFFD}",
    )
}

/// A verdict in its colour.
pub fn verdict(verdict: Verdict) -> String {
    let style = match verdict {
        Verdict::Pass => GOOD,
        Verdict::Fail => BAD,
        Verdict::Todo => OPEN,
        Verdict::Skipped => Style::new(),
    };
    format!("{style}{verdict}{style:#}")
}

/// What one stage has to say: what its kernel printed, its findings, and its counts by line.
pub fn feedback(row: &Row) -> String {
    feedback_within(row, WIDTH)
}

/// The same, with its prose wrapped for a screen of this width.
pub fn feedback_within(row: &Row, width: usize) -> String {
    let mut text = String::new();
    if !row.printed.is_empty() {
        let printed = printable(&row.printed);
        text += &format!("{STRONG}{} printed{STRONG:#} ", row.name);
        text.extend(
            printed
                .lines()
                .take(MOST_PRINTED_LINES + 1)
                .flat_map(|line| [line, "\n"]),
        );
        if printed.lines().count() > MOST_PRINTED_LINES + 1 {
            text += "(and more)\n";
        }
        text += "(A line such as `#define PRINT_INPUT 2` in the file chooses the input.)\n\n";
    }
    for finding in &row.findings {
        text += &diagnostic::diagnostic_within(finding, &row.source.text, width);
        text += "\n\n";
    }
    if !row.lines.is_empty() {
        text += &format!("{}\n", explain::annotated(row));
    }
    text
}

/// The whole report: each stage's feedback, then the table and its notes.
pub fn report(report: &Report) -> String {
    let mut feedback: Vec<String> = report.stages.iter().map(feedback).collect();
    // A sweep finds the same mistake at each of its values.
    feedback.dedup();
    feedback.concat() + &table::summary(report)
}
