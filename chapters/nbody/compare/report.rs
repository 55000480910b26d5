//! The comparison's rows, and its table.

use serde::{Deserialize, Serialize};
use warpbook_course::{
    Finding, Kind, Mode, Row, Timing, Verdict,
    present::{self, STRONG, figure},
};

use super::subject::Subject;
use crate::nbody::simulation::integrator::Scheme;

/// The processor that really ran a loop.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Place {
    Cpu,
    Gpu,
}

/// A CUDA stage, or one build of a C++ version.
#[derive(Clone, Serialize, Deserialize)]
pub struct Entry {
    #[serde(flatten)]
    pub row: Row,
    /// Whether it may use an approximate reciprocal square root.
    pub relaxed: bool,
    /// Known only for a right answer, as is `bodies`.
    pub ran_on: Option<Place>,
    pub bodies: Option<usize>,
}

impl Entry {
    pub fn new(row: Row, relaxed: bool) -> Self {
        Self {
            row,
            relaxed,
            ran_on: None,
            bodies: None,
        }
    }

    /// The entry of a CUDA row. All but the first take an approximate root.
    pub fn cuda(row: Row) -> Self {
        let relaxed = row.name != "naive";
        Self::new(row, relaxed)
    }

    /// Enters the milliseconds of right answers. The first was the warm-up.
    pub fn time<S: Subject>(&mut self, problem: &S, input: &S::Input, place: Place, times: &[f64]) {
        self.row.timing = Some(Timing::of(&times[1..], problem.work(), S::UNIT));
        self.row.problem = Some(problem.to_string());
        self.bodies = Some(S::bodies(input));
        self.ran_on = Some(place);
    }

    /// Fails it, at the line that begins its function, and on this problem if one is to blame.
    pub fn fail<S: Subject>(
        &mut self,
        kind: Kind,
        message: String,
        cure: &str,
        problem: Option<&S>,
    ) {
        let line = self.row.source.line_of(S::FUNCTION).unwrap_or(1);
        let file = self.row.file.as_deref().unwrap_or_default();
        self.row.fail(Finding {
            input: problem.map(S::to_string),
            ..Finding::new(kind, file, line, message, cure)
        });
    }

    pub fn root(&self) -> &'static str {
        if self.relaxed { "relaxed" } else { "exact" }
    }

    fn cells(&self) -> Vec<String> {
        let timing = self.row.timing.as_ref();
        let place = self.ran_on.map(|place| match place {
            Place::Cpu => "CPU".to_owned(),
            Place::Gpu => "GPU".to_owned(),
        });
        let cells = [
            Some(self.row.name.clone()),
            Some(self.root().to_owned()),
            place,
            self.bodies.map(|n| n.to_string()),
            timing.map(|it| figure(it.median_ms)),
            timing.map(|it| figure(it.rate)),
            timing.and_then(|it| Some(format!("{:.1}%", 100.0 * it.share?))),
            Some(self.row.verdict.to_string()),
        ];
        Vec::from(cells.map(Option::unwrap_or_default))
    }

    fn note(&self) -> Option<String> {
        match self.row.verdict {
            Verdict::Skipped => Some(format!("Skipped: {}.", self.row.reason.as_ref()?)),
            Verdict::Todo => Some(format!("Fill in the TODO in {}.", self.row.file.as_ref()?)),
            Verdict::Pass | Verdict::Fail => None,
        }
    }
}

/// One run of `nbody compare`. Serialised, it is a chapter's report with further fields.
#[derive(Serialize)]
pub struct Comparison {
    pub schema: u32,
    pub chapter: &'static str,
    /// Absent for leapfrog.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scheme: Option<Scheme>,
    pub device: String,
    pub mode: Mode,
    pub seed: u64,
    pub compiler: Option<String>,
    pub stages: Vec<Entry>,
    pub notes: Vec<String>,
}

impl Comparison {
    /// Each row's findings, then the table and its notes.
    pub fn text(&self) -> String {
        let feedback = self.stages.iter().map(|it| present::feedback(&it.row));
        let mut feedback: Vec<String> = feedback.collect();
        feedback.dedup();
        let compiler = self.compiler.iter().map(|it| format!(", built by {it}"));
        let title = format!("{} mode{}", self.mode, compiler.collect::<String>());
        let scheme = self.scheme.map(|it| format!(" --scheme {}", it.name()));
        let headings = [
            "version", "root", "ran on", "bodies", "ms", "Gpairs/s", "share", "verdict",
        ];
        let rows: Vec<Vec<String>> = self.stages.iter().map(Entry::cells).collect();
        let mut notes: Vec<String> = self.stages.iter().filter_map(Entry::note).collect();
        notes.dedup();
        notes.extend_from_slice(&self.notes);
        format!(
            "{}{STRONG}nbody compare{}{STRONG:#}, {}\n\n{}\n{}\n",
            feedback.concat(),
            scheme.unwrap_or_default(),
            present::printable(&title),
            present::table(&headings, &rows),
            present::printable(&notes.join("\n")),
        )
    }
}
