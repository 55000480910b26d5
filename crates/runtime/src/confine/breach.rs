//! A cap that has been reached, and the words for it.

use std::{
    fmt,
    sync::{Arc, OnceLock},
};

use warpbook_device::{Site, sim};

use super::{Cell, Role, guard::MOST_FILES};
use crate::{Finding, Kind, process::MOST_OUTPUT_MIB};

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Cap {
    Time,
    Memory,
    Threads,
    Files,
    Output,
}

/// Holds the first cap that anyone has seen a process reach. Its guard then ends it.
#[derive(Clone, Default)]
pub(crate) struct Alarm(Arc<OnceLock<Cap>>);

impl Alarm {
    pub fn raise(&self, cap: Cap) {
        let _ = self.0.set(cap);
    }

    pub fn cause(&self) -> Option<Cap> {
        self.0.get().copied()
    }
}

#[derive(Debug)]
pub(crate) struct Breach {
    kind: Kind,
    message: String,
    cure: &'static str,
}

impl Breach {
    pub fn new(cap: Cap, cell: &Cell) -> Self {
        let caps = &cell.caps;
        let (deed, cure) = match cap {
            Cap::Time => (
                format!("had not ended after {} s", cell.seconds()),
                "Look for a loop or a wait that never ends, and for far more work than the task needs.",
            ),
            Cap::Memory => (
                format!("needed more than {} MiB of memory", caps.memory_mib),
                "Check the size of each allocation, and free what a loop allocates.",
            ),
            Cap::Threads => (
                format!("had more than {} host threads at once", caps.threads),
                "Start a few threads, and join them.",
            ),
            Cap::Files => (
                format!(
                    "wrote more than {} MiB or {MOST_FILES} files",
                    caps.files_mib
                ),
                "Write only what the task asks for.",
            ),
            Cap::Output => (
                format!("printed more than {MOST_OUTPUT_MIB} MiB"),
                "Take out the printing that was for debugging.",
            ),
        };
        let (who, cure) = match cell.role {
            Role::Compiler => (
                "compiler",
                "Look for a huge array with first values, and for a macro or a template that expands without end.",
            ),
            Role::OnSimulator | Role::OnCard => ("program", cure),
        };
        Self {
            kind: match cap {
                Cap::Time if cell.role != Role::Compiler => sim::Kind::Timeout.into(),
                _ => Kind::Limit,
            },
            message: format!("the {who} {deed}, and was stopped"),
            cure,
        }
    }

    pub fn at(self, site: Site) -> Finding {
        Finding::new(self.kind, site, self.message, self.cure)
    }
}

impl fmt::Display for Breach {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl std::error::Error for Breach {}
