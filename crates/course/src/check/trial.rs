//! Trying one kernel file on one case on the simulator, optimised or not.

use std::{ops::RangeInclusive, thread};

use anyhow::Result;
use warpbook_device::{DeviceId, Target, sim::Interrupt};

use crate::{
    Finding, Kernels, Kind, Parameters, Settings, Task,
    attempt::Attempt,
    experiment::{Case, Inputs},
    run::{Exam, Purpose, Setup},
};

/// The warp instructions after which a launch counts as endless. Nearly every endless loop shows on
/// a small case, which gets the least. A larger one leaves a slow but right kernel room to finish.
const BUDGET: RangeInclusive<u64> = 12_000_000..=20_000_000;
const BUDGET_PER_STEP: u64 = 1000;
/// Warp instructions for a size that the user chose.
const MEASURED_BUDGET_PER_STEP: u64 = 32;
/// The unoptimised build takes some twenty times the instructions. It gets the cases that took the
/// optimised one fewer than this, and ten times as many if there is a failure to explain.
pub(super) const SMALL_CASE: u64 = 40_000;
/// It counts as endless after this many times the optimised build's instructions.
const UNOPTIMISED_ALLOWANCE: u64 = 100;

/// A kernel file, ready to be tried on any case.
pub(super) struct Trial {
    pub kernels: Kernels,
    /// Ends its runs.
    pub interrupt: Interrupt,
    parameters: Parameters,
    devices: usize,
    inputs: Inputs,
    /// Other values, for a second round.
    others: Inputs,
    /// The text of the stage's solution.
    solution: &'static str,
}

impl Trial {
    pub(super) fn new(task: &Task, kernels: &Kernels, settings: &Settings) -> Self {
        Self {
            kernels: kernels.clone(),
            interrupt: Interrupt::default(),
            parameters: task.parameters,
            devices: settings.devices.len(),
            inputs: Inputs::new(settings.seed),
            others: Inputs::new(settings.seed.wrapping_add(1)),
            solution: task.stage.solution().map_or("", |it| it.text),
        }
    }

    /// Makes all builds at once, for the sake of the wait, and gives the assembler's complaint if
    /// there is one. The compiler's errors come up again in a run.
    pub(super) fn compile_for(&self, case: &dyn Case) -> Result<Option<Finding>> {
        let kernels = self.kernels.defining(case.defines());
        thread::scope(|scope| {
            for target in [Target::SimulatorDebug, Target::Simulator] {
                let kernels = &kernels;
                let build = move || kernels.compile(target).is_ok();
                // Without this thread the wait is only longer.
                let _ = thread::Builder::new().spawn_scoped(scope, build);
            }
            match kernels.needs_assembling(self.solution) {
                true => kernels.assemble(),
                false => Ok(None),
            }
        })
    }

    /// Turns "the simulator lacks this" into a compile error if no GPU has it either.
    pub(super) fn blame_unsupported(
        &self,
        case: &dyn Case,
        findings: &mut [Finding],
    ) -> Result<()> {
        if let Some(limit) = findings.iter_mut().find(|it| it.kind == Kind::Unsupported)
            && let Some(complaint) = self.kernels.defining(case.defines()).assemble()?
        {
            *limit = Finding {
                line: limit.line,
                ..complaint
            };
        }
        Ok(())
    }

    /// Runs the optimised build.
    pub(super) fn run(&self, case: &dyn Case) -> Result<Attempt> {
        self.examine(case, usual_exam(case))
    }

    /// The same, in another way than the usual.
    pub(super) fn examine(&self, case: &dyn Case, exam: Exam) -> Result<Attempt> {
        Attempt::new(case, self.setup(&self.kernels, exam), &self.inputs)
    }

    /// What goes wrong when kernels that got `case` right at the `first` attempt are launched again.
    pub(super) fn relaunch(&self, case: &dyn Case, first: &Attempt) -> Result<Vec<Finding>> {
        let exam = Exam {
            repeats: true,
            ..usual_exam(case)
        };
        let (setup, rounds) = (
            self.setup(&self.kernels, exam),
            [&self.inputs, &self.others],
        );
        let mut findings = Attempt::in_rounds(case, setup, &rounds)?.findings;
        // What follows from the first finding would only repeat these words.
        findings.truncate(1);
        for finding in &mut findings {
            finding
                .message
                .insert_str(0, "the first launch is right, but in a later one ");
            finding.cure =
                "A later launch finds what the first left behind, so do not change an input."
                    .to_owned();
            if let Some((variable, site)) = &first.leftover {
                let message = format!("`{variable}` is changed here, and not set back");
                let cure = "a `__device__` variable keeps its value from launch to launch, so let \
                            the last block to finish set it back";
                finding.trace_to(site.line, message, cure);
            }
        }
        Ok(findings)
    }

    /// The mistakes that the unoptimised build shows. It still has those that the optimiser
    /// erases, and knows the names of variables and the exact lines.
    pub(super) fn unoptimised_causes(
        &self,
        case: &dyn Case,
        optimised: &Attempt,
        is_smallest: bool,
    ) -> Result<Vec<Finding>> {
        let kernels = self.kernels.unoptimised();
        let setup = self.setup(&kernels, unoptimised_exam(optimised));
        let attempt = Attempt::new(case, setup, &self.inputs)?;
        // The optimiser deletes some endless loops, but also turns some long ones into a formula.
        let may_be_endless = is_smallest || !optimised.findings.is_empty();
        let mut causes = kernels
            .defining(case.defines())
            .constant_overruns(&attempt.profile);
        if causes.is_empty() {
            causes = attempt.findings;
        }
        causes.retain(|it| match it.kind {
            Kind::Timeout => may_be_endless,
            Kind::Compile => false,
            _ => is_cause(it),
        });
        Ok(causes)
    }

    /// Moves a wrong result that has no known cause to a comparison of floats, if that sets its
    /// thread apart from those that are right.
    pub(super) fn blame_comparison(&self, case: &dyn Case, optimised: &mut Attempt) -> Result<()> {
        if !matches!(&optimised.findings[..], [only] if only.kind == Kind::WrongResult) {
            return Ok(());
        }
        let mut exam = unoptimised_exam(optimised);
        (exam.survey.effort, exam.survey.dissents) = (true, true);
        let setup = self.setup(&self.kernels.unoptimised(), exam);
        let findings = Attempt::new(case, setup, &self.inputs)?.findings;
        if matches!(&findings[..], [only] if only.kind == Kind::WrongResult && only.related.is_some())
        {
            optimised.findings = findings;
        }
        Ok(())
    }

    fn setup(&self, kernels: &Kernels, exam: Exam) -> Setup {
        Setup {
            kernels: kernels.clone(),
            devices: vec![DeviceId::Simulator; self.devices],
            parameters: self.parameters,
            purpose: Purpose::Check(exam),
            screen: None,
            interrupt: self.interrupt.clone(),
        }
    }
}

pub(crate) fn usual_exam(case: &dyn Case) -> Exam {
    let budget = case.steps().saturating_mul(BUDGET_PER_STEP);
    Exam {
        budget: budget.clamp(*BUDGET.start(), *BUDGET.end()),
        ..Exam::default()
    }
}

/// For a case whose size the user may have chosen.
pub(crate) fn measured_exam(case: &dyn Case) -> Exam {
    let mut exam = usual_exam(case);
    exam.budget = (exam.budget).max(case.steps().saturating_mul(MEASURED_BUDGET_PER_STEP));
    exam
}

/// For the unoptimised build, on a case at which the other has made this attempt.
fn unoptimised_exam(optimised: &Attempt) -> Exam {
    Exam {
        budget: optimised.profile.total.instructions.max(SMALL_CASE) * UNOPTIMISED_ALLOWANCE,
        ..Exam::default()
    }
}

/// Whether a finding names a mistake, and not just its symptom or a limit of ours.
pub(super) fn is_cause(finding: &Finding) -> bool {
    !matches!(finding.kind, Kind::WrongResult | Kind::Unsupported)
}
