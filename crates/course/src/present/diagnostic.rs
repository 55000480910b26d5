//! A finding, drawn like a compiler's error.

use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

use super::{WIDTH, printable};
use crate::{Finding, Kind};

const NARROWEST: usize = 40;

/// The finding with its lines quoted from `source`.
pub fn diagnostic(finding: &Finding, source: &str) -> String {
    diagnostic_within(finding, source, WIDTH)
}

pub(super) fn diagnostic_within(finding: &Finding, source: &str, width: usize) -> String {
    let width = width.clamp(NARROWEST, WIDTH);
    let kind = finding.kind.to_string();
    let wrap = |text: &str, margin: usize| textwrap::fill(&printable(text), width - margin);
    let level = match finding.kind {
        Kind::Unsupported => Level::ERROR.with_name("limit"),
        _ => Level::ERROR,
    };
    let title = level
        .secondary_title(wrap(&finding.message, kind.len() + 9))
        .id(&kind);
    let (file, mut group) = (printable(&finding.file), Group::with_title(title));

    group = match span(source, finding.line, finding.column) {
        Some(place) => {
            let mut snippet = Snippet::source(source)
                .path(&file)
                .annotation(AnnotationKind::Primary.span(place));
            if let Some(related) = &finding.related
                && let Some(place) = span(source, related.line, None)
            {
                snippet = snippet.annotation(
                    AnnotationKind::Context
                        .span(place)
                        .label(printable(&related.message)),
                );
            }
            group.element(snippet)
        }
        None => group.element(Origin::path(&file)),
    };
    let input = finding.input.iter().map(|input| {
        // The lines after the first are a table.
        let (case, table) = input.split_at(input.find('\n').unwrap_or(input.len()));
        let text = wrap(case, 14) + &printable(table);
        Level::NOTE.with_name("input").message(text)
    });
    let cure = (!finding.cure.is_empty()).then(|| Level::HELP.message(wrap(&finding.cure, 14)));
    Renderer::styled()
        .term_width(WIDTH)
        .render(&[group.elements(input).elements(cure)])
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
