//! Small pieces of text that several commands print.

use std::io::Write;

use warpbook_course::present::{GOOD, OPEN, printable};

/// Writes to standard error, which may be closed.
pub fn remark(text: &str) {
    let _ = write!(anstream::stderr(), "{text}");
}

/// Tells of a trouble that does not stop the command.
pub fn warn(message: &str) {
    remark(&format!("{OPEN}warning:{OPEN:#} {}\n", printable(message)));
}

/// A count with its noun, such as `1 stage` or `2 stages`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// The first few items of a list that may be long, and how many more it has.
pub fn some_of(items: &[String]) -> String {
    const MOST: usize = 3;
    match items.len().saturating_sub(MOST) {
        0 => items.join(", "),
        more => format!("{} and {more} more", items[..MOST].join(", ")),
    }
}

/// The lines of `text` at this width. The rest of a long line keeps that line's indentation.
pub fn wrap(text: &str, width: usize) -> Vec<String> {
    let lines = text.lines().flat_map(|line| {
        let line = line.replace('\t', "    ");
        let indent = " ".repeat((line.len() - line.trim_start().len()).min(width / 2));
        let options = textwrap::Options::new(width)
            .subsequent_indent(&indent)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        let pieces = textwrap::wrap(&line, options).into_iter();
        pieces.map(String::from).collect::<Vec<_>>()
    });
    lines.collect()
}

/// A progress bar with its count.
pub fn bar(done: usize, total: usize) -> String {
    const CELLS: usize = 30;
    let filled = (CELLS * done).div_ceil(total.max(1));
    let (full, empty) = ("#".repeat(filled), "-".repeat(CELLS - filled));
    format!("[{GOOD}{full}{GOOD:#}{empty}] {done} of {total} stages pass")
}

/// A path as a shell needs it written.
pub fn shell_word(path: &std::path::Path) -> String {
    let shown = warpbook_course::present::printable(&path.display().to_string());
    let is_plain = |c: char| c.is_alphanumeric() || "/._-".contains(c);
    match shown.chars().all(is_plain) {
        true => shown,
        false => format!("'{}'", shown.replace('\'', r"'\''")),
    }
}
