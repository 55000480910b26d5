//! A finding, drawn like a compiler's error.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::{WIDTH, printable};
use crate::{Finding, Kind};

const NARROWEST: usize = 40;

/// A line to quote.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quote<'a> {
    /// The file's name.
    pub file: &'a str,
    /// The file's whole text.
    pub source: &'a str,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1, if one word is meant.
    pub column: Option<usize>,
    /// What to write under it.
    pub label: &'a str,
}

/// What there is to draw of a finding, be it a chapter's or a whole program's.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Diagnostic<'a> {
    /// The kind's name.
    pub kind: String,
    /// What happened.
    pub message: &'a str,
    /// Its own line, and then any others, in any files.
    pub quotes: Vec<Quote<'a>>,
    /// Further facts, each under a name.
    pub notes: Vec<(&'a str, &'a str)>,
    /// The usual cure.
    pub cure: &'a str,
}

/// The finding with its lines quoted from `source`.
pub fn diagnostic(finding: &Finding, source: &str) -> String {
    diagnostic_within(finding, source, WIDTH)
}

pub(super) fn diagnostic_within(finding: &Finding, source: &str, width: usize) -> String {
    let quote = |line, column, label| Quote {
        file: &finding.file,
        source,
        line,
        column,
        label,
    };
    let related = finding
        .related
        .iter()
        .map(|it| quote(it.line, None, it.message.as_str()));
    let (kind, message) = finding.heading();
    let diagnostic = Diagnostic {
        kind,
        message,
        quotes: [quote(finding.line, finding.column, "")]
            .into_iter()
            .chain(related)
            .collect(),
        notes: finding
            .input
            .iter()
            .map(|it| ("input", it.as_str()))
            .collect(),
        cure: &finding.cure,
    };
    diagnostic.draw(width)
}

impl Diagnostic<'_> {
    /// The text, for a terminal of this width.
    pub fn draw(&self, width: usize) -> String {
        let width = width.clamp(NARROWEST, WIDTH);
        let wrap = |text: &str, margin: usize| textwrap::fill(&printable(text), width - margin);
        let level = match self.kind == Kind::Unsupported.to_string() {
            true => Level::ERROR.with_name("limit"),
            false => Level::ERROR,
        };
        let title = level.secondary_title(wrap(self.message, self.kind.len() + 9));
        let mut group = Group::with_title(title.id(&self.kind));

        for (at, first) in self.quotes.iter().enumerate() {
            if self.quotes[..at].iter().any(|it| it.file == first.file) {
                continue;
            }
            let in_file = self
                .quotes
                .iter()
                .enumerate()
                .filter(|(_, it)| it.file == first.file);
            let marks = in_file.filter_map(|(at, it)| {
                let place = span(it.source, it.line, it.column)?;
                Some(match at {
                    0 => AnnotationKind::Primary.span(place),
                    _ => AnnotationKind::Context
                        .span(place)
                        .label(printable(it.label)),
                })
            });
            let file = printable(first.file);
            group = match span(first.source, first.line, first.column) {
                Some(_) => {
                    group.element(Snippet::source(first.source).path(file).annotations(marks))
                }
                None => group.element(Origin::path(file)),
            };
        }
        let notes = self.notes.iter().map(|(name, note)| {
            // The lines after the first are a table.
            let (words, table) = note.split_at(note.find('\n').unwrap_or(note.len()));
            let text = wrap(words, name.len() + 9) + &printable(table);
            Level::NOTE.with_name(*name).message(text)
        });
        let cure = (!self.cure.is_empty()).then(|| Level::HELP.message(wrap(self.cure, 14)));
        Renderer::styled()
            .term_width(WIDTH)
            .render(&[group.elements(notes).elements(cure)])
    }
}

/// The bytes of a line's code, or of the word at one of its columns. A blank line has none.
fn span(source: &str, line: u32, column: Option<usize>) -> Option<Range<usize>> {
    let mut lines = source.split_inclusive('\n');
    let start: usize = lines
        .by_ref()
        .take((line as usize).checked_sub(1)?)
        .map(str::len)
        .sum();
    let text = lines.next()?.trim_end();
    let at_column = column.and_then(|column| text.char_indices().nth(column.checked_sub(1)?));
    let within = match at_column {
        Some((at, first)) => {
            let word = text[at..]
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .next();
            at..at + word.map_or(0, str::len).max(first.len_utf8())
        }
        None => text.len() - text.trim_start().len()..text.len(),
    };
    (!within.is_empty()).then(|| start + within.start..start + within.end)
}
