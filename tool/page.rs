//! A page of the book as mdBook reads it: where its paths lead, and what it includes.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use pulldown_cmark::{Options, Parser};
use warpbook_course::Source;

/// The folder of the pages, in a workbook.
pub const PAGES: &str = "book/src/";

/// A page that needs more files than this includes itself.
const MOST_INCLUDES: usize = 200;

/// The page's Markdown, in mdBook's dialect.
pub fn parse(page: &str) -> Parser<'_> {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_HEADING_ATTRIBUTES;
    Parser::new_ext(page, options)
}

/// The path in the workbook of `target`, as the file `page` refers to it.
pub fn resolve(page: &str, target: &str) -> String {
    let mut parts: Vec<&str> = page.split('/').collect();
    parts.pop();
    for part in target.split('/').filter(|&part| !["", "."].contains(&part)) {
        match part {
            ".." => drop(parts.pop()),
            name => parts.push(name),
        }
    }
    parts.join("/")
}

/// The page with each include replaced, unless `replacement` gives `None`. That gets the include's
/// file, and what follows the file's colon.
pub fn replace_includes(
    page: &str,
    mut replacement: impl FnMut(&str, &str) -> Option<String>,
) -> String {
    const OPEN: &str = "{{#include ";
    let mut pieces = page.split(OPEN);
    let mut text = pieces.next().unwrap_or_default().to_owned();
    for piece in pieces {
        let (directive, rest) = piece.split_once("}}").unwrap_or((piece, ""));
        let (file, part) = directive.split_once(':').unwrap_or((directive, ""));
        let is_escaped = text.ends_with('\\');
        match (!is_escaped).then(|| replacement(file.trim(), part.trim())) {
            Some(Some(new)) => text.extend([&new, rest]),
            _ => text.extend([OPEN, piece]),
        }
    }
    text
}

/// `page`, which is the text of the workbook's `file`, with all that it includes in place.
pub fn with_included(root: &Path, file: &str, page: &str) -> Result<String> {
    let whole = expand(root, file, page, &mut 0);
    let whole = whole.with_context(|| format!("cannot show {file}"))?;
    Ok(whole.replace("\\{{#", "{{#"))
}

fn expand(root: &Path, file: &str, text: &str, count: &mut usize) -> Result<String> {
    let mut include = |target: &str, part: &str| {
        *count += 1;
        ensure!(
            *count <= MOST_INCLUDES,
            "it includes more than {MOST_INCLUDES} files; does {file} include itself?"
        );
        let inner = resolve(file, target);
        let text = Source::read(&root.join(&inner), &inner)?.text;
        expand(root, &inner, &excerpt(&text, part), count)
    };
    let mut outcome = Ok(());
    let whole = replace_includes(text, |target, part| {
        outcome.as_ref().ok()?;
        (include(target, part).map_err(|error| outcome = Err(error))).ok()
    });
    outcome.map(|()| whole)
}

/// The lines that `part` names: all, an anchor's, one by its number, or `FIRST:LAST`.
fn excerpt(text: &str, part: &str) -> String {
    let lines: Vec<&str> = if part.starts_with(char::is_alphabetic) {
        let marks = |line: &str, mark: &str| {
            let after = line.split_once(mark).map(|(_, name)| name);
            after.is_some_and(|it| it.split_whitespace().next() == Some(part))
        };
        let from = text.lines().skip_while(|it| !marks(it, "ANCHOR:"));
        let within = from.take_while(|it| !marks(it, "ANCHOR_END:"));
        let is_mark = |line: &str| line.contains("ANCHOR:") || line.contains("ANCHOR_END:");
        within.filter(|it| !is_mark(it)).collect()
    } else {
        let (first, last) = part.split_once(':').unwrap_or((part, part));
        let before = first.parse().unwrap_or(0usize).saturating_sub(1);
        let lines = text.lines().take(last.parse().unwrap_or(usize::MAX));
        lines.skip(before).collect()
    };
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_include_takes_all_lines_some_or_those_of_an_anchor() {
        let text = "a\n// ANCHOR: one\nb\n// ANCHOR: one-more\nc\n// ANCHOR_END: one\nd\n";
        assert_eq!(excerpt(text, ""), text.trim_end());
        assert_eq!(excerpt(text, "one"), "b\nc");
        assert_eq!(excerpt(text, "one-more"), "c\nd");
        for (part, lines) in [("2", "b"), ("2:", "b\nc"), (":2", "a\nb"), ("3:9", "c")] {
            assert_eq!(excerpt("a\nb\nc\n", part), lines);
        }
    }

    #[test]
    fn no_path_leaves_the_workbook() {
        assert_eq!(resolve("book/src/a.md", "../../../../x"), "x");
        assert_eq!(resolve("book/src/a.md", "../..//etc/x"), "etc/x");
    }
}
