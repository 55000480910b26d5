//! The small cases of odd shapes, on which most mistakes show.

use anyhow::Result;
use warpbook_device::sim::Interrupt;

use super::{
    Evidence,
    trial::{SMALL_CASE, Trial, is_cause},
};
use crate::{Finding, Kind, Task, experiment::Case};

/// So many of the smallest cases are launched again, to see what the first launch left behind. So
/// is any cheap one that leaves a variable changed.
const RELAUNCHED: usize = 2;

/// A kernel file on its way through the cases.
pub(super) struct Awkward<'a> {
    task: &'a Task,
    trial: Trial,
    /// The smallest comes first.
    cases: Vec<Box<dyn Case>>,
    evidence: Evidence,
    /// Whether further cases would show nothing.
    is_over: bool,
}

impl<'a> Awkward<'a> {
    /// Compiles the file, and tries the smallest case.
    pub(super) fn begin(task: &'a Task, trial: Trial) -> Result<Self> {
        let mut this = Self {
            task,
            trial,
            cases: task.stage.experiment.awkward(),
            evidence: Evidence::default(),
            is_over: false,
        };
        if let Some(smallest) = this.cases.first() {
            match this.trial.compile_for(&**smallest)? {
                Some(complaint) => {
                    this.evidence.findings.add(complaint);
                    this.is_over = true;
                }
                None => this.try_case(0)?,
            }
        }
        Ok(this)
    }

    pub(super) fn has_failed(&self) -> bool {
        !self.evidence.findings.is_empty()
    }

    /// Tries the other cases, and raises `failure` as soon as one fails.
    pub(super) fn finish(mut self, failure: &Interrupt) -> Result<Evidence> {
        for index in 1..self.cases.len() {
            if !self.is_over {
                self.try_case(index)?;
            }
            if self.has_failed() {
                failure.raise();
            }
        }
        let has_run = |it: &Finding| !matches!(it.kind, Kind::Compile | Kind::Signature);
        if self.evidence.findings.iter().all(has_run) {
            (self.evidence.printed).obey(&self.task.source, &self.cases, &self.trial)?;
        }
        Ok(self.evidence)
    }

    fn try_case(&mut self, index: usize) -> Result<()> {
        let (trial, cases, evidence) = (&self.trial, &self.cases, &mut self.evidence);
        let (case, is_smallest) = (&*cases[index], index == 0);
        let mut attempt = trial.run(case)?;
        let first_failure = evidence.findings.is_empty() && !attempt.findings.is_empty();
        evidence
            .printed
            .offer(cases, index, &attempt, first_failure);
        trial.blame_unsupported(case, &mut attempt.findings)?;

        let affordable = SMALL_CASE * if first_failure { 10 } else { 1 };
        let is_cheap = is_smallest || attempt.profile.total.instructions < affordable;
        let mut erased = false;
        // The optimiser makes an endless loop of a spin on a plain variable, and moves its read.
        let can_end = !attempt.is_final() || attempt.has(Kind::Race);
        if is_cheap && can_end && !evidence.findings.iter().any(is_cause) {
            let causes = trial.unoptimised_causes(case, &attempt, is_smallest)?;
            erased = causes.iter().any(|it| !attempt.has(it.kind));
            if !causes.is_empty() {
                attempt.findings.retain(|it| it.kind == Kind::WrongResult);
                attempt.findings.extend(causes);
            } else if first_failure {
                trial.blame_comparison(case, &mut attempt)?;
            }
        }
        evidence.findings.add_new_kinds(&attempt.findings);
        // Once the optimiser has built on a mistake, what its code does next means nothing.
        self.is_over = erased || attempt.is_final();
        let is_dirty =
            attempt.leftover.is_some() && attempt.profile.total.instructions < 10 * SMALL_CASE;
        if (index < RELAUNCHED || is_dirty) && evidence.findings.is_empty() {
            evidence
                .findings
                .add_new_kinds(&trial.relaunch(case, &attempt)?);
        }
        Ok(())
    }
}
