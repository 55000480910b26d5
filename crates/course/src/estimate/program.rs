//! The same for a program chapter's stage, whose own host code runs on the stand-in runtime.

use std::path::Path;

use anyhow::Result;
use warpbook_device::Properties;
use warpbook_estimate::Card;
use warpbook_runtime::{Confinement, Exam, Program};

use super::{Estimated, MOST_GIB, foresee};
use crate::{
    Task, experiment,
    program::{Problem, case::Case},
    program_judge::{
        answer::lookalike_inputs,
        harness::{self, Place},
        recipe, scratch,
    },
};

pub(super) fn estimate(
    problem: &Problem,
    task: &Task,
    case: &dyn experiment::Case,
    card: &Card,
    seed: u64,
) -> Result<Estimated> {
    if problem.is_whole_program {
        return Ok(Err("a whole program is not timed".to_owned()));
    }
    let (folder, mut recipe) = (scratch()?, recipe(problem, task, Place::Simulator));
    // Host code can wait for ever for a result that no sample of the blocks gives.
    let caps = recipe
        .confinement
        .get_or_insert_with(Confinement::caps_only);
    caps.memory_mib = caps.memory_mib.max(4 * 1024 * MOST_GIB as u64);
    let Ok(program) = Program::build(&recipe, &Properties::simulator(), folder.path())? else {
        return Ok(Err("it does not compile".to_owned()));
    };
    let log = match program.assemble(card.architecture, folder.path())? {
        Ok(log) => log,
        Err(log) => {
            return Ok(Err(format!(
                "it does not compile for this card: {}",
                log.trim()
            )));
        }
    };
    foresee(card, &log, case, |sampler| {
        let (case, mut exam) = (Case::of(case)?, Exam::default());
        (exam.arrays, exam.sampler) = (lookalike_inputs(case, seed)?, Some(sampler));
        let invocation = harness::student_invocation(case, Path::new(""), "answer");
        let report = program.examine(&invocation, &mut exam)?;
        let cause =
            (report.findings.first()).map_or(report.stderr.trim(), |it| it.message.as_str());
        let stop = || format!("its host code stops if only a sample of the blocks runs: {cause}");
        Ok(exam.returned.is_none().then(stop))
    })
}
