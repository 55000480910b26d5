//! Judging a kernel file on the simulator: the awkward cases, the counted one, and the large ones.

mod awkward;
mod counted;
mod large;
pub(crate) mod printing;
#[cfg(target_os = "linux")]
pub(crate) mod program;
mod trial;

use anyhow::Result;
use warpbook_device::{Compiler, Properties};

pub(crate) use self::trial::{measured_exam, usual_exam};
use self::{awkward::Awkward, printing::Printed, trial::Trial};
use crate::{
    Attainment, Finding, Kernels, Profile, Role, Settings, Task,
    attempt::Account,
    experiment::Case,
    finding::{self, Findings},
    task::measured_case,
};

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
    let kernels = Kernels::of(&task.stage, compiler, task.source.clone(), task.parameters);
    check_builds(task, &kernels, settings, device, with_large_cases)
}

/// The same, for a caller that has further use for the task's builds.
pub(crate) fn check_builds(
    task: &Task,
    kernels: &Kernels,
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
            let note = obstacle.map(|reason| format!("checked on the simulator alone: {reason}"));
            #[cfg(target_os = "linux")]
            if let Some(problem) = &stage.program {
                let mut evidence = program::check(problem, task, settings, measured.as_deref())?;
                evidence.notes.extend(note);
                return Ok(Checked::Tried(Box::new(evidence)));
            }
            let mut evidence = all_cases(
                task,
                kernels,
                settings,
                measured.as_deref(),
                with_large_cases,
            )?;
            evidence.notes.extend(note);
            Checked::Tried(Box::new(evidence))
        }
    })
}

/// The counted cases matter only if the awkward ones all pass. Once the smallest has, a free
/// processor starts on them, and is interrupted if its work turns out to be in vain.
fn all_cases(
    task: &Task,
    kernels: &Kernels,
    settings: &Settings,
    measured: Option<&dyn Case>,
    with_large_cases: bool,
) -> Result<Evidence> {
    let awkward = Awkward::begin(task, Trial::new(task, kernels, settings))?;
    let trial = Trial::new(task, kernels, settings);
    if awkward.has_failed() {
        return awkward.finish(&trial.interrupt);
    }
    let (awkward, counted) = rayon::join(
        || awkward.finish(&trial.interrupt),
        || counted::run(task, &trial, measured, with_large_cases),
    );
    let awkward = awkward?;
    if !awkward.findings.is_empty() {
        return Ok(awkward);
    }
    let mut evidence = counted?;
    if !awkward.printed.0.is_empty() {
        evidence.printed = awkward.printed;
    }
    Ok(evidence)
}
