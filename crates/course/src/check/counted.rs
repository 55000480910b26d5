//! The cases for a kernel that gets the awkward ones right: the typical one, on which its technique
//! is judged, the large ones, and the one that the table describes.

use anyhow::Result;

use super::{
    Evidence,
    large::{self, Habits},
    trial::{Trial, measured_exam, usual_exam},
};
use crate::{
    Finding, Kind, Task,
    attempt::Attempt,
    counts::{Counts, survey_for},
    experiment::Case,
};

/// Judges the technique on the typical case, and counts the `measured` one if there is one.
pub(super) fn run(
    task: &Task,
    trial: &Trial,
    measured: Option<&dyn Case>,
    with_large_cases: bool,
) -> Result<Evidence> {
    let (mut evidence, typical) = (Evidence::default(), task.stage.experiment.typical()?);
    let mut exam = usual_exam(&*typical);
    exam.survey = survey_for(task.stage.techniques.iter().map(|it| &it.value));
    let mut attempt = trial.examine(&*typical, exam)?;
    evidence.findings.add_new_kinds(&attempt.findings);
    // The bounds and the large cases are set for the stage's own parameters.
    if attempt.findings.is_empty() && task.parameters == task.stage.defaults {
        judge_technique(task, trial, &attempt, &*typical, &mut evidence)?;
        let habits = Habits::of(&attempt, &*typical);
        for case in task.stage.experiment.large() {
            if with_large_cases && evidence.is_right() && !trial.interrupt.is_raised() {
                let findings = large::findings(trial, &case, &*typical, &habits)?;
                evidence.findings.add_new_kinds(&findings);
            }
        }
    }

    if measured.is_none() {
        // The row will describe a GPU's run, of which these remarks may not be true.
        attempt.notebook.notes.clear();
    }
    let measured = measured.unwrap_or(&*typical);
    if evidence.is_right() && !measured.is_same(&*typical) && !trial.interrupt.is_raised() {
        attempt = trial.examine(measured, measured_exam(measured))?;
        evidence.findings.add_new_kinds(&attempt.findings);
    }
    if evidence.is_right() {
        evidence.printed.offer_last(measured, &attempt);
        evidence.counted = Some((attempt.account(measured), attempt.profile));
    }
    Ok(evidence)
}

fn judge_technique(
    task: &Task,
    trial: &Trial,
    attempt: &Attempt,
    case: &dyn Case,
    evidence: &mut Evidence,
) -> Result<()> {
    let (source, techniques) = (&task.source, &task.stage.techniques);
    let counts = Counts::new(
        &attempt.profile,
        &attempt.efforts,
        case.dimensions(),
        case.steps(),
    );
    for (attainment, cure) in task.stage.judge_technique(&counts)? {
        if !attainment.met {
            let technique = techniques.iter().find(|it| it.figure == attainment.figure);
            let line = technique.and_then(|it| it.place(&attempt.profile, source));
            let line = line.unwrap_or_else(|| trial.kernels.first_line());
            let message = format!("the answer is right, but with {attainment}");
            evidence.findings.add(Finding {
                input: Some(case.describe()),
                ..Finding::new(Kind::Technique, &source.file, line, message, cure)
            });
        }
        evidence.goals.push(attainment);
    }
    Ok(())
}
