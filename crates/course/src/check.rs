//! Judging a kernel file: one attempt at one case, and the whole series on the simulator.

use std::ops::RangeInclusive;

use anyhow::Result;
use warpbook_device::{DeviceId, Error, Shape, Target};

use crate::{
    Finding, Hardware, Kernels, Kind, Profile, Rejected, Row, Run, Settings, Task, Verdict,
    experiment::{Case, Inputs},
    report::LineCounts,
    run::{Log, Setup},
};

/// The warp instructions after which a launch counts as endless. Nearly every endless loop shows on
/// a small case, which gets the least. A larger one leaves a slow but right kernel room to finish.
const BUDGET: RangeInclusive<u64> = 12_000_000..=20_000_000;
const BUDGET_PER_STEP: u64 = 1000;
/// The same for a size that the user chose, which comes after all the checks have ended.
const MEASURED_BUDGET_PER_STEP: u64 = 32;
/// The unoptimised build takes some twenty times the instructions. It gets the cases that took the
/// optimised one fewer than this, and ten times as many if there is a failure to explain.
const SMALL_CASE: u64 = 40_000;
/// It counts as endless after this many times the optimised build's instructions.
const UNOPTIMISED_ALLOWANCE: u64 = 100;

/// What came of one run of a host function.
#[derive(Default)]
pub(crate) struct Attempt {
    pub findings: Vec<Finding>,
    pub profile: Profile,
    pub printed: String,
    pub log: Log,
    /// Whether the GPU aborted the kernel, and is lost to this process.
    pub faulted: bool,
}

impl Attempt {
    /// Runs `case`. The kernel's mistakes are findings; only a broken set-up is an error.
    pub(crate) fn new(case: &dyn Case, mut setup: Setup, inputs: &Inputs) -> Result<Self> {
        let (file, fallback) = (
            setup.kernels.source().file.clone(),
            setup.kernels.first_line(),
        );
        setup.kernels = setup.kernels.defining(case.defines());
        let mut attempt = Self::default();
        let outcome = Run::start(setup).and_then(|run| {
            let outcome = case.attempt(&run, inputs);
            attempt.log = run.finish();
            outcome
        });
        for seen in attempt.log.observations() {
            let findings = seen.findings.into_iter();
            (attempt.findings).extend(findings.map(|it| Finding::simulated(it, &file, fallback)));
            attempt.profile.merge(&seen.profile);
            attempt.printed += &seen.printed;
        }
        let last = match outcome {
            Ok(Ok(())) => None,
            Ok(Err(wrong)) => {
                let writer = attempt.log.writers.get(&wrong.array);
                // For an element that nobody wrote, the store that wrote the first is the best lead.
                let site = writer.and_then(|writer| writer(wrong.byte).or_else(|| writer(0)));
                let line = site.map_or(fallback, |site| site.line);
                Some(Finding::new(
                    Kind::WrongResult,
                    &file,
                    line,
                    wrong.message,
                    wrong.cure,
                ))
            }
            Err(error) => match (error.downcast_ref(), error.downcast_ref()) {
                (Some(Rejected(findings)), _) => {
                    return Ok(Self {
                        findings: findings.clone(),
                        ..attempt
                    });
                }
                (_, Some(Error::Stopped(cause))) => {
                    Some(Finding::simulated(*cause.clone(), &file, fallback))
                }
                (_, Some(Error::Fault { kind, .. })) => {
                    attempt.faulted = true;
                    let cure = "a GPU does not say where: run the same command under compute-sanitizer, with --once";
                    Some(Finding::new(
                        *kind,
                        &file,
                        fallback,
                        error.to_string(),
                        cure,
                    ))
                }
                _ => return Err(error),
            },
        };
        attempt.findings.extend(last);
        for finding in &mut attempt.findings {
            finding.input = Some(case.describe());
        }
        Ok(attempt)
    }

    /// Enters the findings in `row`. A kind that it already has is most likely the same mistake
    /// again, met on another line because the input differs.
    pub(crate) fn blame(&self, row: &mut Row) {
        let known: Vec<Kind> = row.findings.iter().map(|it| it.kind).collect();
        let news = self.findings.iter().filter(|it| !known.contains(&it.kind));
        news.for_each(|finding| row.fail(finding.clone()));
    }

    fn has(&self, kind: Kind) -> bool {
        self.findings.iter().any(|it| it.kind == kind)
    }

    /// Whether the kernel was not, or could not be, run to its end on any input.
    fn is_final(&self) -> bool {
        let kinds = [Kind::Compile, Kind::Signature, Kind::Timeout];
        kinds.into_iter().any(|kind| self.has(kind))
    }

    /// Enters in `row` what the host function did, as that of the measured run.
    pub(crate) fn describe(&mut self, case: &dyn Case, row: &mut Row) {
        let volume = |sides: [u32; 3]| sides.map(u64::from).iter().product();
        (row.problem, row.bytes) = (Some(case.describe()), Some(case.bytes()));
        row.threads = self.log.widest.map(|Shape { block, .. }| volume(block));
        row.blocks = self.log.widest.map(|Shape { grid, .. }| volume(grid));
        row.details = std::mem::take(&mut self.log.details);
        for note in self.log.notes.drain(..) {
            if !row.notes.contains(&note) {
                row.notes.push(note);
            }
        }
    }
}

/// The series of simulated runs that judges one kernel file.
pub(crate) struct Check<'a> {
    pub task: &'a Task,
    pub kernels: Kernels,
    pub settings: &'a Settings,
    pub inputs: Inputs,
}

impl Check<'_> {
    /// Fills `row`. `measured` is the case to count, if it is not the typical one.
    pub(crate) fn run(&self, measured: Option<&dyn Case>, row: &mut Row) -> Result<()> {
        self.awkward_cases(row)?;
        if row.verdict == Verdict::Pass {
            self.full_cases(measured, row)?;
        }
        // A wrong result is the symptom, and comes after its causes.
        row.findings
            .sort_by_key(|finding| finding.kind == Kind::WrongResult);
        Ok(())
    }

    fn attempt(&self, kernels: &Kernels, case: &dyn Case, budget: u64) -> Result<Attempt> {
        let setup = Setup {
            kernels: kernels.clone(),
            devices: vec![DeviceId::Simulator; self.settings.devices.len()],
            parameters: self.task.parameters,
            budget,
            timing: false,
            trusted: false,
            screen: None,
        };
        Attempt::new(case, setup, &self.inputs)
    }

    fn awkward_cases(&self, row: &mut Row) -> Result<()> {
        let cases = self.task.stage.experiment.awkward();
        if let Some(first) = cases.first() {
            // Both builds at once, for the sake of the wait. Their errors come up again below.
            let kernels = self.kernels.defining(first.defines());
            std::thread::scope(|scope| {
                scope.spawn(|| kernels.compile(Target::SimulatorDebug).is_ok());
                kernels.compile(Target::Simulator).is_ok()
            });
        }

        for (index, case) in cases.iter().enumerate() {
            let mut attempt = self.attempt(&self.kernels, &**case, budget(&**case))?;
            // Show what was printed on the first input that fails, or else on the first of all.
            let first_failure = row.findings.is_empty() && !attempt.findings.is_empty();
            if !attempt.printed.is_empty() && (row.printed.is_empty() || first_failure) {
                row.printed = format!("[{}]\n{}", case.describe(), attempt.printed);
            }
            let kernels = self.kernels.defining(case.defines());
            if attempt.has(Kind::Unsupported) {
                kernels.blame_invalid_assembly(&mut attempt.findings);
            }

            let instructions = attempt.profile.total.instructions;
            let affordable =
                index == 0 || instructions < SMALL_CASE * if first_failure { 10 } else { 1 };
            let mut erased = false;
            if affordable && !attempt.is_final() && !row.findings.iter().any(is_cause) {
                let causes = self.unoptimised_causes(&kernels, &**case, &attempt, index == 0)?;
                erased = causes.iter().any(|it| !attempt.has(it.kind));
                if !causes.is_empty() {
                    attempt.findings.retain(|it| it.kind == Kind::WrongResult);
                    attempt.findings.extend(causes);
                }
            }
            attempt.blame(row);
            // Once the optimiser has built on a mistake, what its code does next means nothing.
            if erased || attempt.is_final() {
                break;
            }
        }
        Ok(())
    }

    /// The mistakes that the unoptimised build shows. It still has those that the optimiser
    /// erases, and knows the names of variables and the exact lines.
    fn unoptimised_causes(
        &self,
        kernels: &Kernels,
        case: &dyn Case,
        optimised: &Attempt,
        is_smallest: bool,
    ) -> Result<Vec<Finding>> {
        let kernels = kernels.unoptimised();
        let instructions = optimised.profile.total.instructions.max(SMALL_CASE);
        let attempt = self.attempt(&kernels, case, instructions * UNOPTIMISED_ALLOWANCE)?;
        // The optimiser deletes some endless loops, but also turns some long ones into a formula.
        let may_be_endless = is_smallest || !optimised.findings.is_empty();
        let mut causes = kernels.constant_overruns(&attempt.profile);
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

    fn full_cases(&self, measured: Option<&dyn Case>, row: &mut Row) -> Result<()> {
        let stage = &self.task.stage;
        let size = stage.experiment.default_size(Hardware::Simulator);
        let typical =
            (stage.experiment).case(&serde_json::Value::Null, &size, Hardware::Simulator)?;
        let mut attempt = self.attempt(&self.kernels, &*typical, budget(&*typical))?;
        attempt.blame(row);
        // The bounds are set for the stage's own parameters.
        if row.findings.is_empty() && self.task.parameters == stage.defaults {
            self.judge_technique(&attempt.profile, &*typical, row);
        }

        if measured.is_none() {
            // The row will describe a GPU's run, of which these remarks may not be true.
            attempt.log.notes.clear();
        }
        let measured = measured.unwrap_or(&*typical);
        if row.is_right() && !measured.is_same(&*typical) {
            let scaled = measured.steps().saturating_mul(MEASURED_BUDGET_PER_STEP);
            attempt = self.attempt(&self.kernels, measured, budget(measured).max(scaled))?;
            attempt.blame(row);
        }
        if row.is_right() {
            attempt.describe(measured, row);
            row.counters = Some(attempt.profile.total);
            let lines = attempt
                .profile
                .lines
                .into_iter()
                .filter(|_| self.settings.explain);
            row.lines = lines
                .map(|(site, counters)| LineCounts {
                    line: site.line,
                    counters,
                })
                .collect();
            if row.printed.is_empty() && !attempt.printed.is_empty() {
                row.printed = format!("[{}]\n{}", measured.describe(), attempt.printed);
            }
        }
        Ok(())
    }

    fn judge_technique(&self, profile: &Profile, case: &dyn Case, row: &mut Row) {
        let (file, line) = (&self.kernels.source().file, self.kernels.first_line());
        for goal in &self.task.stage.goals {
            let attainment = goal.judge(profile, case.steps());
            if !attainment.met {
                let message = format!("the answer is right, but with {attainment}");
                row.fail(Finding {
                    input: Some(case.describe()),
                    ..Finding::new(Kind::Technique, file, line, message, goal.cure)
                });
            }
            row.goals.push(attainment);
        }
    }
}

fn budget(case: &dyn Case) -> u64 {
    (case.steps().saturating_mul(BUDGET_PER_STEP)).clamp(*BUDGET.start(), *BUDGET.end())
}

/// Whether a finding names a mistake, and not just its symptom or a limit of ours.
fn is_cause(finding: &Finding) -> bool {
    !matches!(finding.kind, Kind::WrongResult | Kind::Unsupported)
}
