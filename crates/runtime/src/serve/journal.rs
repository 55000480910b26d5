//! What a run has shown so far, and which of that counts as a finding in the end.

use std::collections::BTreeMap;

use warpbook_device::sim;

use super::code::Code;
use crate::{Finding, Kind, Launch};

const MOST_FINDINGS: usize = 10;
const MOST_LAUNCHES: usize = 10_000;

struct Entry {
    finding: Finding,
    /// For an error that a program may handle: the thread that got it, and the code.
    error: Option<(u64, Code)>,
    is_collected: bool,
}

#[derive(Default)]
pub(crate) struct Journal {
    entries: Vec<Entry>,
    keeps_lines: bool,
    pub launches: Vec<Launch>,
    pub usage: BTreeMap<String, f64>,
    pub notes: Vec<String>,
    /// Whether we stopped serving before the program's end.
    pub was_cut_short: bool,
}

impl Journal {
    pub(super) fn new(keeps_lines: bool) -> Self {
        Self {
            keeps_lines,
            ..Self::default()
        }
    }

    pub(super) fn add(&mut self, finding: Finding) {
        self.push(Entry {
            finding,
            error: None,
            is_collected: false,
        });
    }

    /// Records a call that returned an error. `is_collected` if the program looks at its result.
    pub(super) fn add_failure(
        &mut self,
        finding: Finding,
        thread: u64,
        code: Code,
        is_collected: bool,
    ) {
        let may_be_handled = matches!(finding.kind, Kind::FailedCall | Kind::RefusedLaunch);
        let error = may_be_handled.then_some((thread, code));
        self.push(Entry {
            finding,
            error,
            is_collected: is_collected && may_be_handled,
        });
    }

    fn push(&mut self, entry: Entry) {
        let key = |it: &Entry| {
            (
                it.finding.kind,
                it.finding.file.clone(),
                it.finding.line,
                it.is_collected,
            )
        };
        let new = key(&entry);
        if !self.entries.iter().any(|known| key(known) == new) {
            self.entries.push(entry);
        }
    }

    /// A thread has asked for its last error, and got this code.
    pub(super) fn collect(&mut self, thread: u64, code: Code) {
        if code == Code::Success {
            return;
        }
        for mut entry in std::mem::take(&mut self.entries) {
            entry.is_collected |= entry.error == Some((thread, code));
            self.push(entry);
        }
    }

    pub(super) fn has_findings(&self) -> bool {
        self.entries.iter().any(|it| !it.is_collected)
    }

    pub(super) fn note_once(&mut self, note: &str) {
        if !self.notes.iter().any(|known| known == note) {
            self.notes.push(note.to_owned());
        }
    }

    pub(super) fn add_launch(&mut self, mut launch: Launch) {
        if !self.keeps_lines {
            launch.lines.clear();
        }
        match self.launches.len() {
            MOST_LAUNCHES => self.note_once(&format!(
                "only the first {MOST_LAUNCHES} launches are listed"
            )),
            _ => self.launches.push(launch),
        }
    }

    /// The findings, given how the program ended.
    pub fn findings(&mut self, ended_well: bool) -> Vec<Finding> {
        // A program that was stopped has had no chance to end well.
        let is_excused = |it: &Entry| it.is_collected && (ended_well || self.was_cut_short);
        let mut findings: Vec<Finding> = Vec::new();
        for Entry { finding, .. } in self.entries.iter().filter(|it| !is_excused(it)) {
            // After another mistake, these are most likely its symptoms.
            let is_symptom =
                finding.kind == sim::Kind::Uninitialized.into() || finding.kind == Kind::Crash;
            let is_known = |it: &Finding| {
                (it.kind, &it.file, it.line) == (finding.kind, &finding.file, finding.line)
            };
            if findings.is_empty() || !(is_symptom || findings.iter().any(is_known)) {
                findings.push(finding.clone());
            }
        }
        findings.truncate(MOST_FINDINGS);
        findings
    }
}
