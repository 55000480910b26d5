//! What a run found. Serialised, these types are the `--json` output.

use serde::{Deserialize, Serialize};

use crate::{
    Attainment, Counters, Detail, Finding, Mode, Parameters, Source, Timing, Variant, finding,
};

/// One run of a chapter.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Report {
    /// The version of this format.
    pub schema: u32,
    /// The chapter's name.
    pub chapter: String,
    /// The card's name, or `simulator`.
    pub device: String,
    /// Where the kernels came from.
    pub mode: Mode,
    /// The seed of the inputs.
    pub seed: u64,
    /// NVRTC's version.
    pub compiler: String,
    /// A row for each stage, and for each value of a sweep.
    pub stages: Vec<Row>,
}

impl Report {
    /// Whether no stage is `fail` or `todo`.
    pub fn is_success(&self) -> bool {
        let fine = |row: &Row| matches!(row.verdict, Verdict::Pass | Verdict::Skipped);
        self.stages.iter().all(fine)
    }
}

/// The judgement on a stage.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Right, with no finding.
    #[default]
    Pass,
    /// There is a finding.
    Fail,
    /// The file is still the stub.
    Todo,
    /// It cannot run here, for the row's reason.
    Skipped,
}

impl std::fmt::Display for Verdict {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}

/// One stage's result.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Row {
    /// The stage's name.
    pub name: String,
    /// The judgement.
    pub verdict: Verdict,
    /// Why it was skipped.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The kernel file. A baseline has none.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    /// The tunable parameters' values.
    pub parameters: Parameters,
    /// The measured instance, in words.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub problem: Option<String>,
    /// The device memory that this instance takes.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bytes: Option<usize>,
    /// Threads a block, in the launch with the most threads.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub threads: Option<u64>,
    /// Blocks in that launch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub blocks: Option<u64>,
    /// What is wrong.
    pub findings: Vec<Finding>,
    /// The figures behind the technique goals.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub goals: Vec<Attainment>,
    /// The counts of one run on the simulator.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counters: Option<Counters>,
    /// The same counts for each source line, kept only with `--explain`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub lines: Vec<LineCounts>,
    /// The measured time of a right answer.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub timing: Option<Timing>,
    /// Each way of running that was timed, if there are several. `timing` is the last.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub variants: Vec<Variant>,
    /// Further figures from the host code.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub details: Vec<Detail>,
    /// What the kernel printed, on one input.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub printed: String,
    /// Remarks that are no mistake.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
    /// The text that was judged, to quote from.
    #[serde(skip)]
    pub source: Source,
}

impl Row {
    /// Whether the kernel gives right answers safely, whatever its technique.
    pub fn is_right(&self) -> bool {
        matches!(self.verdict, Verdict::Pass | Verdict::Fail)
            && finding::leave_it_right(&self.findings)
    }

    /// Whether the only trouble is something that the simulator lacks.
    pub fn is_unsupported(&self) -> bool {
        finding::are_our_limits(&self.findings)
    }

    /// Each variant's name with its timing, or for a row without variants its own, unnamed.
    pub fn timings(&self) -> Vec<(&str, Option<&Timing>)> {
        match &self.variants[..] {
            [] => vec![("", self.timing.as_ref())],
            variants => variants
                .iter()
                .map(|it| (it.name.as_str(), Some(&it.timing)))
                .collect(),
        }
    }

    /// Fails the row with this finding, unless it has the same cause as an earlier one.
    pub fn fail(&mut self, finding: Finding) {
        self.verdict = Verdict::Fail;
        if !self
            .findings
            .iter()
            .any(|known| known.has_same_cause(&finding))
        {
            self.findings.push(finding);
        }
    }

    /// The same row, skipped for this reason.
    pub fn skip(mut self, reason: String) -> Self {
        (self.verdict, self.reason) = (Verdict::Skipped, Some(reason));
        self
    }
}

/// The counts of one source line.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LineCounts {
    /// The line, counted from 1.
    pub line: u32,
    /// Its counts.
    pub counters: Counters,
}
