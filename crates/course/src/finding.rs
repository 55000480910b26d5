//! A mistake in a kernel file, and when two of them are the same.

use std::ops::Deref;

use serde::{Deserialize, Serialize};
use warpbook_device::{Kind, sim};

/// One mistake, placed in the student's file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Finding {
    /// Its kind.
    pub kind: Kind,
    /// What happened.
    pub message: String,
    /// The kernel file.
    pub file: String,
    /// The line, from 1. A mistake that belongs to no one line points at the kernel's name.
    pub line: u32,
    /// The column, from 1, if the compiler gave one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub column: Option<usize>,
    /// A second line: a race's other access, or where an unset value came from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub related: Option<Related>,
    /// The instance on which it happened. Further lines show a small one beside its wrong result.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub input: Option<String>,
    /// The usual cure.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub cure: String,
}

/// A second line that a finding involves.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Related {
    /// The line, from 1.
    pub line: u32,
    /// Its part in the mistake.
    pub message: String,
}

impl Finding {
    /// A finding on this line of `file`.
    pub fn new(kind: Kind, file: &str, line: u32, message: String, cure: &str) -> Self {
        Self {
            kind,
            message,
            file: file.to_owned(),
            line,
            column: None,
            related: None,
            input: None,
            cure: sentence(cure),
        }
    }

    /// The simulator's finding, placed in `file`, on `fallback` if it has no line.
    pub(crate) fn simulated(seen: sim::Finding, file: &str, fallback: u32) -> Self {
        let line = seen.site.map_or(fallback, |site| site.line);
        let related = (seen.related).map(|(site, message)| Related {
            line: site.line,
            message,
        });
        Self {
            related,
            ..Self::new(seen.kind, file, line, seen.message, &seen.cure)
        }
    }

    /// Adds the line that most likely caused it. A wrong result moves there, since the store that
    /// it stood on is only a symptom.
    pub(crate) fn trace_to(&mut self, line: u32, message: String, cure: &str) {
        if self.kind == Kind::WrongResult {
            self.line = line;
        }
        (self.related, self.cure) = (Some(Related { line, message }), sentence(cure));
    }

    /// The kind and the message to show. A program's mistake may have a more exact kind than
    /// [`Kind`] has a name for, and then its message begins with that.
    pub fn heading(&self) -> (String, &str) {
        let is_kind = |word: &str| word.chars().all(|c| c.is_ascii_lowercase() || c == '-');
        let parts = self
            .message
            .strip_prefix('[')
            .and_then(|it| it.split_once("] "));
        match parts.filter(|(word, _)| is_kind(word)) {
            Some((exact, message)) => (exact.to_owned(), message),
            None => (self.kind.to_string(), &self.message),
        }
    }

    pub(crate) fn has_same_cause(&self, other: &Self) -> bool {
        let origin = |finding: &Self| finding.related.as_ref().map(|related| related.line);
        self.kind == other.kind
            && match self.kind {
                Kind::WrongResult | Kind::Timeout => true,
                Kind::Compile | Kind::Signature | Kind::Technique => {
                    (self.line, &self.message) == (other.line, &other.message)
                }
                // Either side of a race may be seen first.
                Kind::Race
                    if (Some(self.line), origin(self)) == (origin(other), Some(other.line)) =>
                {
                    true
                }
                Kind::Uninitialized if origin(self).is_some() && origin(self) == origin(other) => {
                    true
                }
                _ => self.line == other.line,
            }
    }
}

/// The text with a capital letter and a full stop.
fn sentence(text: &str) -> String {
    let mut letters = text.chars();
    let stop = if text.ends_with(['.', '?']) { "" } else { "." };
    let first = letters.next().map(|first| first.to_ascii_uppercase());
    first.map_or_else(String::new, |first| {
        format!("{first}{}{stop}", letters.as_str())
    })
}

/// A file's findings so far, each cause once.
#[derive(Clone, Default)]
pub(crate) struct Findings(Vec<Finding>);

impl Findings {
    pub(crate) fn add(&mut self, finding: Finding) {
        if !self.iter().any(|known| known.has_same_cause(&finding)) {
            self.0.push(finding);
        }
    }

    /// Adds those of a further input. A kind that is known already is most likely the same mistake
    /// again, met on another line because the input differs.
    pub(crate) fn add_new_kinds(&mut self, findings: &[Finding]) {
        let known: Vec<Kind> = self.iter().map(|it| it.kind).collect();
        let news = findings.iter().filter(|it| !known.contains(&it.kind));
        news.for_each(|finding| self.add(finding.clone()));
    }

    /// In the order to read them in: a wrong result is the symptom, and comes after its causes.
    /// A missed goal matters least.
    pub(crate) fn in_order(mut self) -> Vec<Finding> {
        self.0
            .sort_by_key(|it| (it.kind == Kind::Technique, it.kind == Kind::WrongResult));
        self.0
    }
}

impl Deref for Findings {
    type Target = [Finding];

    fn deref(&self) -> &[Finding] {
        &self.0
    }
}

/// Whether a kernel with these findings gives right answers safely, whatever its technique.
pub(crate) fn leave_it_right(findings: &[Finding]) -> bool {
    findings.iter().all(|it| it.kind == Kind::Technique)
}

/// Whether the only trouble is something that the simulator lacks.
pub(crate) fn are_our_limits(findings: &[Finding]) -> bool {
    !findings.is_empty() && findings.iter().all(|it| it.kind == Kind::Unsupported)
}
