//! What a program's run showed. Serialised, these types are the output of `warpbook run --json`.

use std::{collections::BTreeMap, process::ExitStatus};

use serde::Serialize;
use warpbook_device::{Counters, Site};

use crate::Finding;

/// One run of a program.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The version of this format.
    pub schema: u32,
    /// The card's name, or `simulator`.
    pub device: String,
    /// The judgement.
    pub verdict: Verdict,
    /// The program's own exit status, or 128 plus the signal that ended it. It has none if it did
    /// not compile, or if Warpbook stopped it.
    pub exit_code: Option<i32>,
    /// What it wrote to standard output, if that was captured.
    pub stdout: String,
    /// What it wrote to standard error, if that was captured.
    pub stderr: String,
    /// What is wrong, in the order in which it happened.
    pub findings: Vec<Finding>,
    /// The launches that the simulator ran.
    pub launches: Vec<Launch>,
    /// How it used the runtime on the simulator, by the [`usage_names`](crate::usage_names).
    pub usage: BTreeMap<String, f64>,
    /// Remarks that are no mistake.
    pub notes: Vec<String>,
}

/// The judgement on a program.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// It ended with status 0, and there is no finding.
    Pass,
    /// Anything else.
    Fail,
}

/// One launch on the simulator.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Launch {
    /// The kernel's name, as C++ writes it.
    pub kernel: String,
    /// Blocks along x, y and z.
    pub grid: [u32; 3],
    /// Threads of a block along x, y and z.
    pub block: [u32; 3],
    /// The file and line of the launch.
    #[serde(flatten)]
    pub site: Site,
    /// What it executed.
    pub counters: Counters,
    /// The same counts for each line, if they were asked for.
    #[serde(skip_serializing_if = "BTreeMap::is_empty", serialize_with = "as_list")]
    pub lines: BTreeMap<Site, Counters>,
}

fn as_list<S: serde::Serializer>(
    lines: &BTreeMap<Site, Counters>,
    to: S,
) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Line<'a> {
        #[serde(flatten)]
        site: &'a Site,
        counters: &'a Counters,
    }
    to.collect_seq(lines.iter().map(|(site, counters)| Line { site, counters }))
}

impl Launch {
    /// The launch as a program would write it: `add<<<4, (16, 16)>>>`.
    pub fn spelling(&self) -> String {
        format!(
            "{}<<<{}, {}>>>",
            self.kernel,
            dimensions(self.grid),
            dimensions(self.block)
        )
    }
}

/// A `dim3` without its trailing ones.
pub(crate) fn dimensions(size: [u32; 3]) -> String {
    match size {
        [x, 1, 1] => x.to_string(),
        [x, y, 1] => format!("({x}, {y})"),
        [x, y, z] => format!("({x}, {y}, {z})"),
    }
}

impl Report {
    pub(crate) fn new(device: &str, status: Option<ExitStatus>, findings: Vec<Finding>) -> Self {
        use std::os::unix::process::ExitStatusExt;
        let exit_code = status.and_then(|it| it.code().or(it.signal().map(|signal| 128 + signal)));
        Self {
            schema: 1,
            device: device.to_owned(),
            verdict: match (exit_code, findings.is_empty()) {
                (Some(0), true) => Verdict::Pass,
                _ => Verdict::Fail,
            },
            exit_code,
            stdout: String::new(),
            stderr: String::new(),
            findings,
            launches: Vec::new(),
            usage: BTreeMap::new(),
            notes: Vec::new(),
        }
    }

    /// The report on a program that did not build.
    pub fn of_rejection(findings: Vec<Finding>) -> Self {
        Self::new("simulator", None, findings)
    }

    /// This report from a card, with what the simulator's run before it showed.
    pub fn after(mut self, simulated: Report) -> Self {
        let lacked = simulated
            .findings
            .iter()
            .map(|it| format!("it was not checked in full: {}", it.message));
        self.notes.extend(
            lacked
                .chain(simulated.notes)
                .filter(|it| it != crate::serve::TIMES),
        );
        Self {
            launches: simulated.launches,
            usage: simulated.usage,
            ..self
        }
    }

    /// Whether the only trouble is something that Warpbook lacks.
    pub fn is_unsupported(&self) -> bool {
        !self.findings.is_empty() && self.findings.iter().all(Finding::is_unsupported)
    }
}
