//! Reading NVRTC's log.
//!
//! An entry is `kernel.cu(12): error: what`, then the source line and a caret, both indented by
//! two, then a blank line.

use warpbook_device::compiler::advice;

use crate::{Finding, Kind, Source};

/// Later errors are mostly echoes of the first.
const MOST_ERRORS: usize = 5;
const LONGEST_MESSAGE: usize = 400;

/// The errors in `log`, as findings in `source`, which the compiler knew as `name`.
pub(super) fn findings(log: &str, name: &str, source: &Source) -> Vec<Finding> {
    let lines: Vec<&str> = log.lines().collect();
    let entries = (0..lines.len()).filter_map(|at| entry(&lines[at..], name, source));
    let mut found: Vec<Finding> = entries.take(MOST_ERRORS).collect();
    if found.is_empty() {
        // The assembler writes `ptxas input, line 40; error   : what`, of a text that nobody sees.
        let assembler = lines
            .iter()
            .find_map(|line| line.strip_prefix("ptxas")?.split_once(" : "));
        let words = assembler.map_or(log, |(_, what)| what);
        let words = words.trim().chars().take(LONGEST_MESSAGE).collect();
        found.push(Finding::new(Kind::Compile, &source.file, 1, words, ""));
    }
    found
}

/// The lines of the file `name` on which `log` warns of a subscript out of range. A line with a
/// condition is left out, since it may run and never reach the subscript.
pub(super) fn overruns<'a>(log: &'a str, name: &'a str) -> impl Iterator<Item = u32> + 'a {
    let entries = log.lines().zip(log.lines().skip(1));
    entries.filter_map(move |(head, code)| {
        let (place, _) = head.split_once("): warning #175-D")?;
        let guarded = ["if", "?", "&&", "||"].iter().any(|it| code.contains(it));
        number_after(place.strip_prefix(name)?, "(").filter(|_| !guarded)
    })
}

fn entry(lines: &[&str], name: &str, source: &Source) -> Option<Finding> {
    let last_line = source.text.lines().count().max(1) as u32;
    if let Some(message) = lines[0].strip_prefix("At end of source: error: ") {
        // The next line, if any, is a note on the brace that was left open.
        let opened = lines
            .get(1)
            .and_then(|note| number_after(note, &format!("{name}(")));
        let message = format!("the file ends too soon: {message}");
        let cure = "give every opening brace and parenthesis its closing one";
        let line = opened.unwrap_or(last_line);
        return Some(Finding::new(
            Kind::Compile,
            &source.file,
            line,
            message,
            cure,
        ));
    }
    let (place, message) = lines[0]
        .split_once("error")
        .filter(|_| !lines[0].starts_with(' '))?;
    if !(place.ends_with("): ") || place.ends_with("): catastrophic ")) {
        return None;
    }
    let message: String = message
        .split_once(": ")?
        .1
        .chars()
        .take(LONGEST_MESSAGE)
        .collect();
    let rest = || lines[1..].iter().take_while(|line| !line.is_empty());
    let own_line = number_after(place, &format!("{name}("));
    // An error inside a header ends with the line of the file that led there.
    let led_from = || {
        let last = rest().filter(|line| line.ends_with(name)).last()?;
        number_after(last, "at line ")
    };
    let (line, message) = match own_line.or_else(led_from) {
        Some(line) => (line.clamp(1, last_line), message),
        None => (1, format!("{place}{message}")),
    };
    let caret = rest()
        .find(|line| line.trim() == "^")
        .filter(|_| own_line.is_some());
    let details = Vec::from_iter(rest().copied()).join("\n");
    let (message, cure) = explain(message, &details);
    Some(Finding {
        column: caret.map(|caret| caret.len().saturating_sub(2)),
        ..Finding::new(Kind::Compile, &source.file, line, message, &cure)
    })
}

fn number_after(text: &str, prefix: &str) -> Option<u32> {
    let (_, rest) = text.rsplit_once(prefix)?;
    rest.split(|c: char| !c.is_ascii_digit())
        .next()?
        .parse()
        .ok()
}

/// The message and its cure. Errors that come from how we compile, and not from C++, are reworded.
fn explain(message: String, details: &str) -> (String, String) {
    let (message, cure) = if message.contains("open source file") {
        // The compiler's wording would tell a file that exists from one that does not.
        (
            "this is not one of the headers that a kernel can include",
            "keep the kernel in one file; the book's reference lists the headers",
        )
    } else if message.contains("JIT mode") {
        (
            "this is host code, and a kernel file holds device code only",
            "mark a helper `__device__` and a constant `constexpr`; remove `main`",
        )
    } else {
        let cure = advice::for_error(&message, details);
        return (message, cure);
    };
    (message.to_owned(), cure.to_owned())
}
