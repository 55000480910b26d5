//! A mistake in a whole program, and the lines that it involves.

use std::fmt;

use serde::Serialize;
use warpbook_device::sim;

/// The kind of a mistake. It is written in kebab case, in JSON and on the screen alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Kind {
    /// A copy or a set has the wrong size or direction.
    BadCopy,
    /// A kernel uses memory that only the host can reach.
    HostPointer,
    /// The host, or another device, uses memory that only one device can reach.
    DevicePointer,
    /// Memory, a stream or an event is used after it was given back.
    UseAfterFree,
    /// Memory is freed twice.
    DoubleFree,
    /// A pointer is freed that the matching function did not give out.
    BadFree,
    /// A launch breaks one of CUDA's limits, so its kernel never runs.
    RefusedLaunch,
    /// Any other call returns an error.
    FailedCall,
    /// The host code dies of a signal.
    Crash,
    /// A confined program, or its compiler, reaches a cap.
    Limit,
    /// One of the kinds that chapters have too.
    #[serde(untagged)]
    Common(sim::Kind),
}

impl From<sim::Kind> for Kind {
    fn from(kind: sim::Kind) -> Self {
        Self::Common(kind)
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// A further line that a finding involves.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Place {
    /// The file, as the user would name it.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// Its part in the mistake.
    pub message: String,
}

/// One mistake.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Finding {
    /// Its kind.
    pub kind: Kind,
    /// What happened.
    pub message: String,
    /// The file, as the user would name it.
    pub file: String,
    /// The line, from 1.
    pub line: u32,
    /// The column, from 1, if the compiler gave one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<usize>,
    /// The other line that matters most, such as a race's other access.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub related: Option<Place>,
    /// Any further lines.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub also: Vec<Place>,
    /// For a mistake in a kernel, the launch in which it happened.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub launch: Option<String>,
    /// The usual cure.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub cure: String,
}

impl Finding {
    pub(crate) fn new(kind: impl Into<Kind>, site: sim::Site, message: String, cure: &str) -> Self {
        Self {
            kind: kind.into(),
            message,
            file: site.file,
            line: site.line,
            column: None,
            related: None,
            also: Vec::new(),
            launch: None,
            cure: cure.to_owned(),
        }
    }

    /// The same finding with one more line, if that line is known.
    pub(crate) fn and(mut self, site: Option<&sim::Site>, message: impl Into<String>) -> Self {
        let place = site.map(|site| Place {
            file: site.file.clone(),
            line: site.line,
            message: message.into(),
        });
        match self.related {
            None => self.related = place,
            Some(_) => self.also.extend(place),
        }
        self
    }

    /// The lines besides its own.
    pub fn places(&self) -> impl Iterator<Item = &Place> {
        self.related.iter().chain(&self.also)
    }

    /// Whether this is something that Warpbook lacks, and not the program's mistake.
    pub fn is_unsupported(&self) -> bool {
        self.kind == sim::Kind::Unsupported.into()
    }
}
