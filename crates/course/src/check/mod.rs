//! Judging a kernel file on the simulator: the awkward cases, the counted one, and the large ones.

mod large;
pub(crate) mod printing;
#[cfg(target_os = "linux")]
pub(crate) mod program;
mod trial;

use anyhow::Result;
use warpbook_device::{Compiler, Properties};

use self::{
    large::Habits,
    printing::Printed,
    trial::{SMALL_CASE, Trial, is_cause, usual_exam},
};
use crate::{
    Attainment, Finding, Kind, Profile, Role, Settings, Task,
    attempt::{Account, Attempt},
    counts::{Counts, survey_for},
    experiment::Case,
    finding::{self, Findings},
    task::measured_case,
};

/// Warp instructions for a size that the user chose, which comes after all the checks have ended.
const MEASURED_BUDGET_PER_STEP: u64 = 32;

/// So many of the smallest cases are launched again, to see what the first launch left behind. So
/// is any cheap one that leaves a variable changed.
const RELAUNCHED: usize = 2;

/// What the simulator makes of a task.
pub(crate) enum Checked {
    /// The stage cannot run here, for this reason.
    Skipped(String),
    /// The file is still the stub.
    Todo,
    /// It was run. A baseline, which has no file, comes here with nothing against it.
    Tried(Box<Evidence>),
}

/// What the runs of a kernel file showed.
#[derive(Default)]
pub(crate) struct Evidence {
    pub findings: Findings,
    pub goals: Vec<Attainment>,
    /// What the kernel printed, on one input.
    pub printed: Printed,
    pub notes: Vec<String>,
    /// The counted run of a right kernel.
    pub counted: Option<(Account, Profile)>,
}

impl Checked {
    /// Whether the task deserves to be measured.
    pub(crate) fn is_right(&self) -> bool {
        matches!(self, Self::Tried(evidence) if evidence.is_right())
    }

    /// Lets a GPU go on alone with a kernel whose only trouble is something the simulator lacks.
    pub(crate) fn excuse_the_simulator(&mut self) {
        if let Self::Tried(evidence) = self
            && finding::are_our_limits(&evidence.findings)
        {
            let Finding { message, line, .. } = &std::mem::take(&mut evidence.findings)[0];
            let note = format!("checked on the GPU alone: {message} (line {line})");
            evidence.notes.push(note);
        }
    }
}

impl Evidence {
    fn is_right(&self) -> bool {
        finding::leave_it_right(&self.findings)
    }
}

/// Judges `task` on the simulator. `device` is the one that will measure it.
pub(crate) fn check(
    task: &Task,
    compiler: &Compiler,
    settings: &Settings,
    device: &Properties,
    with_large_cases: bool,
) -> Result<Checked> {
    let stage = &task.stage;
    // A card that is too old for a kernel only leaves it untimed, if the simulator can judge it.
    let is_judged = stage.solution().is_some() && stage.runs_on(&Properties::simulator()).is_ok();
    let obstacle = stage.runs_on(device).err();
    let refusal = obstacle.clone().filter(|_| !is_judged);
    if let Some(reason) = refusal.or(stage.accepts(task.parameters).err()) {
        return Ok(Checked::Skipped(reason));
    }
    Ok(match stage.role {
        Role::Library if device.is_simulator() => Checked::Skipped("it needs a GPU".to_owned()),
        Role::Library | Role::Cpu => Checked::Tried(Box::default()),
        Role::Exercise(solution) if task.source.is_same_code(&solution.stub()) => Checked::Todo,
        Role::Exercise(_) => {
            let measured = (device.is_simulator()).then(|| measured_case(stage, settings, device));
            let measured = measured.transpose()?;
            #[cfg(target_os = "linux")]
            if let Some(problem) = &stage.program {
                let evidence = program::check(problem, task, settings, measured.as_deref())?;
                return Ok(Checked::Tried(Box::new(evidence)));
            }
            let mut series = Series {
                task,
                trial: Trial::new(task, compiler, settings),
                evidence: Evidence::default(),
                with_large_cases,
            };
            series.awkward_cases()?;
            if series.evidence.findings.is_empty() {
                series.counted_cases(measured.as_deref())?;
            }
            let mut evidence = series.evidence;
            let note = obstacle.map(|reason| format!("checked on the simulator alone: {reason}"));
            evidence.notes.extend(note);
            Checked::Tried(Box::new(evidence))
        }
    })
}

/// The runs that judge one kernel file, and what they have shown so far.
struct Series<'a> {
    task: &'a Task,
    trial: Trial,
    evidence: Evidence,
    with_large_cases: bool,
}

impl Series<'_> {
    fn awkward_cases(&mut self) -> Result<()> {
        let Self {
            task,
            trial,
            evidence,
            ..
        } = self;
        let cases = task.stage.experiment.awkward();
        for (index, case) in cases.iter().enumerate() {
            let (case, is_smallest) = (&**case, index == 0);
            if is_smallest && let Some(complaint) = trial.compile_for(case)? {
                evidence.findings.add(complaint);
                break;
            }
            let mut attempt = trial.run(case)?;
            let first_failure = evidence.findings.is_empty() && !attempt.findings.is_empty();
            evidence
                .printed
                .offer(&cases, index, &attempt, first_failure);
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
            if erased || attempt.is_final() {
                break;
            }
            let is_dirty =
                attempt.leftover.is_some() && attempt.profile.total.instructions < 10 * SMALL_CASE;
            if (index < RELAUNCHED || is_dirty) && evidence.findings.is_empty() {
                evidence
                    .findings
                    .add_new_kinds(&trial.relaunch(case, &attempt)?);
            }
        }
        let has_run = |it: &Finding| !matches!(it.kind, Kind::Compile | Kind::Signature);
        if evidence.findings.iter().all(has_run) {
            evidence.printed.obey(&task.source, &cases, trial)?;
        }
        Ok(())
    }

    /// Judges the technique on the typical case, and counts the `measured` one if there is one.
    fn counted_cases(&mut self, measured: Option<&dyn Case>) -> Result<()> {
        let typical = self.task.stage.experiment.typical()?;
        let mut exam = usual_exam(&*typical);
        exam.survey = survey_for(self.task.stage.techniques.iter().map(|it| &it.value));
        let mut attempt = self.trial.examine(&*typical, exam)?;
        self.evidence.findings.add_new_kinds(&attempt.findings);
        // The bounds and the large cases are set for the stage's own parameters.
        if attempt.findings.is_empty() && self.task.parameters == self.task.stage.defaults {
            self.judge_technique(&attempt, &*typical)?;
            if self.with_large_cases {
                self.large_cases(&*typical, &Habits::of(&attempt, &*typical))?;
            }
        }

        if measured.is_none() {
            // The row will describe a GPU's run, of which these remarks may not be true.
            attempt.notebook.notes.clear();
        }
        let (measured, evidence) = (measured.unwrap_or(&*typical), &mut self.evidence);
        if evidence.is_right() && !measured.is_same(&*typical) {
            let mut exam = usual_exam(measured);
            exam.budget =
                (exam.budget).max(measured.steps().saturating_mul(MEASURED_BUDGET_PER_STEP));
            attempt = self.trial.examine(measured, exam)?;
            evidence.findings.add_new_kinds(&attempt.findings);
        }
        if evidence.is_right() {
            evidence.printed.offer_last(measured, &attempt);
            evidence.counted = Some((attempt.account(measured), attempt.profile));
        }
        Ok(())
    }

    fn large_cases(&mut self, typical: &dyn Case, habits: &Habits) -> Result<()> {
        for case in self.task.stage.experiment.large() {
            if self.evidence.is_right() {
                let findings = large::findings(&self.trial, &case, typical, habits)?;
                self.evidence.findings.add_new_kinds(&findings);
            }
        }
        Ok(())
    }

    fn judge_technique(&mut self, attempt: &Attempt, case: &dyn Case) -> Result<()> {
        let (source, techniques) = (&self.task.source, &self.task.stage.techniques);
        let counts = Counts::new(
            &attempt.profile,
            &attempt.efforts,
            case.dimensions(),
            case.steps(),
        );
        for (attainment, cure) in self.task.stage.judge_technique(&counts)? {
            if !attainment.met {
                let technique = techniques.iter().find(|it| it.figure == attainment.figure);
                let line = technique.and_then(|it| it.place(&attempt.profile, source));
                let line = line.unwrap_or_else(|| self.trial.kernels.first_line());
                let message = format!("the answer is right, but with {attainment}");
                self.evidence.findings.add(Finding {
                    input: Some(case.describe()),
                    ..Finding::new(Kind::Technique, &source.file, line, message, cure)
                });
            }
            self.evidence.goals.push(attainment);
        }
        Ok(())
    }
}
