//! One run of a stage with its steps recorded: on the input that shows its first mistake, or else
//! on one that is small enough to draw.

use anyhow::{Result, bail};
use warpbook_device::{
    Compiler, DeviceId, Properties, Target,
    sim::{Interrupt, Module, Recording},
};

use crate::{
    Finding, Kernels, Kind, Settings, Task,
    attempt::Attempt,
    check::{self, Checked},
    experiment::{Case, Inputs},
    finding::Findings,
    run::{Purpose, Setup},
    task::measured_case,
};

/// What `warpbook show` draws of a stage.
#[derive(Default)]
#[non_exhaustive]
pub struct Showing {
    /// The input that was run.
    pub input: String,
    /// What went wrong on it, and any other kind of mistake that the check has found.
    pub findings: Vec<Finding>,
    /// The launches.
    pub recording: Recording,
    /// The array and the byte at which the result first differs from the answer.
    pub wrong: Option<(String, usize)>,
    /// Remarks on the run.
    pub notes: Vec<String>,
    /// A program's copies, launches and waits.
    #[cfg(target_os = "linux")]
    pub chart: Option<warpbook_runtime::Chart>,
}

/// Checks `task` without its large cases, and records one run.
pub(crate) fn show(task: &Task, compiler: &Compiler, settings: &Settings) -> Result<Showing> {
    let (device, experiment) = (Properties::simulator(), &task.stage.experiment);
    let usual = match settings.size {
        Some(_) => measured_case(&task.stage, settings, &device)?,
        None => experiment.small(&settings.options)?,
    };
    let kernels = Kernels::of(&task.stage, compiler, task.source.clone(), task.parameters);
    let checking = Settings {
        size: None,
        ..settings.clone()
    };
    let checked = check::check_builds(task, &kernels, &checking, &device, false)?;
    let (known, notes) = match checked {
        Checked::Skipped(reason) => bail!("{} cannot run here: {reason}", task.stage.name),
        Checked::Todo => (Vec::new(), vec!["The file is still the stub.".to_owned()]),
        Checked::Tried(evidence) => (evidence.findings.in_order(), Vec::new()),
    };

    let mistake =
        (known.first()).filter(|it| it.kind != Kind::Technique && settings.size.is_none());
    let failed = mistake.and_then(|it| it.input.as_deref()?.lines().next());
    let mut cases = experiment.awkward();
    cases.push(experiment.typical()?);
    let failed = (cases.iter()).find(|it| Some(&*it.describe()) == failed);
    let case = &**failed.unwrap_or(&usual);

    let mut showing = match &task.stage.program {
        #[cfg(target_os = "linux")]
        Some(problem) => program(problem, task, settings, case)?,
        _ => kernel_file(&kernels, task, settings, case, mistake)?,
    };
    (showing.recording.launches.iter_mut()).for_each(|it| it.set_rows(|name| case.columns(name)));
    // The check may have gone on to find a better line for the same mistake.
    if let (Some(own), Some(mistake)) = (showing.findings.first_mut(), mistake)
        && mistake.message.starts_with(&own.message)
    {
        own.clone_from(mistake);
    }
    let mut findings = Findings::default();
    findings.add_new_kinds(&showing.findings);
    findings.add_new_kinds(&known);
    showing.findings = findings.in_order();
    showing.input = case.describe();
    showing.notes.extend(notes);
    Ok(showing)
}

/// Runs the optimised build, unless only the other one shows the `mistake` as the check has put it.
fn kernel_file(
    kernels: &Kernels,
    task: &Task,
    settings: &Settings,
    case: &dyn Case,
    mistake: Option<&Finding>,
) -> Result<Showing> {
    let run = |kernels: Kernels| {
        let mut exam = check::measured_exam(case);
        if mistake.is_some_and(|it| it.kind == Kind::Timeout) {
            exam = check::usual_exam(case);
        }
        exam.survey.trace = Some(0);
        let setup = Setup {
            kernels,
            devices: vec![DeviceId::Simulator],
            parameters: task.parameters,
            purpose: Purpose::Check(exam),
            screen: None,
            interrupt: Interrupt::default(),
        };
        Attempt::new(case, setup, &Inputs::new(settings.seed))
    };
    let mut attempt = run(kernels.clone())?;
    let has = |attempt: &Attempt, wanted: &Finding| {
        let mut findings = attempt.findings.iter();
        findings.any(|it| (it.line, &it.message) == (wanted.line, &wanted.message))
    };
    if let Some(mistake) = mistake.filter(|it| !attempt.is_final() && !has(&attempt, it)) {
        let unoptimised = run(kernels.unoptimised())?;
        if has(&unoptimised, mistake) {
            attempt = unoptimised;
        }
    }
    let unoptimised = kernels.defining(case.defines());
    if let Ok(compiled) = unoptimised.compile(Target::SimulatorDebug)
        && let Ok(module) = Module::parse(&String::from_utf8_lossy(&compiled.image))
    {
        (attempt.recording.launches.iter_mut()).for_each(|it| it.adopt_dimensions(&module));
    }
    Ok(Showing {
        findings: attempt.findings,
        recording: attempt.recording,
        wrong: attempt.wrong,
        ..Showing::default()
    })
}

#[cfg(target_os = "linux")]
fn program(
    problem: &std::sync::Arc<crate::program::Problem>,
    task: &Task,
    settings: &Settings,
    case: &dyn Case,
) -> Result<Showing> {
    let exam = warpbook_runtime::Exam::recorded();
    Ok(
        match check::program::once(problem, task, settings, case, exam)? {
            Ok(attempt) => Showing {
                findings: attempt.findings,
                recording: attempt.exam.recording,
                wrong: attempt.wrong,
                chart: attempt.exam.chart,
                ..Showing::default()
            },
            Err(findings) => Showing {
                findings,
                ..Showing::default()
            },
        },
    )
}
