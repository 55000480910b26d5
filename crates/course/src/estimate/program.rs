//! The same for a program chapter's stage, whose own host code runs on the stand-in runtime.

use std::path::Path;

use anyhow::Result;
use warpbook_device::{DeviceId, Properties};
use warpbook_estimate::Forecast;
use warpbook_runtime::{Array, Confinement, Exam, Program};

use super::{Estimated, Estimator, MOST_GIB, foresee};
use crate::{
    Hardware, Size, Task,
    experiment::{self, Case as _},
    program::{Problem, case::Case},
    program_judge::{
        answer::lookalike_inputs,
        harness::{self, Place},
        recipe, scratch,
    },
};

/// The most bytes of a miniature's arrays.
const MINIATURE: usize = 2 << 20;

impl Estimator {
    pub(super) fn estimate_program(
        &self,
        problem: &Problem,
        task: &Task,
        case: &dyn experiment::Case,
    ) -> Result<Estimated> {
        if problem.is_whole_program {
            return Ok(Err("a whole program is not timed".to_owned()));
        }
        // The simulator that poses as the card would run instructions that the card lacks.
        let card = Properties {
            id: DeviceId::Gpu(0),
            ..self.card.properties()
        };
        if let Err(reason) = task.stage.runs_on(&card) {
            return Ok(Err(reason));
        }
        let (case, seed, folder) = (Case::of(case)?, self.settings.seed, scratch()?);
        let (built, inputs) = rayon::join(
            || self.build(problem, task, folder.path()),
            || lookalike_inputs(case, seed),
        );
        let (program, forecast) = match built? {
            Ok(built) => built,
            Err(reason) => return Ok(Err(reason)),
        };
        let (forecast, sampled) = run(&program, forecast, case, inputs?, case.describe())?;
        let is_in_doubt = forecast.may_be_misled() || forecast.has_gaps() && sampled.is_err();
        let Some(small) = is_in_doubt.then(|| self.miniature(task)).flatten() else {
            return Ok(sampled);
        };

        let (small, magnification) = (
            Case::of(&*small)?,
            case.work().0.max(1.0) / small.work().0.max(1.0),
        );
        let words = format!("{} (scaled up from {})", case.describe(), small.describe());
        let (forecast, inputs) = (
            forecast.miniature(magnification),
            lookalike_inputs(small, seed)?,
        );
        let (forecast, scaled) = run(&program, forecast, small, inputs, words)?;
        let is_better = match sampled {
            Ok(_) => forecast.is_steered(),
            Err(_) => scaled.is_ok(),
        };
        Ok(if is_better { scaled } else { sampled })
    }

    /// The task's program and a forecast for its kernels, or why there are none.
    fn build(
        &self,
        problem: &Problem,
        task: &Task,
        folder: &Path,
    ) -> Result<Result<(Program, Forecast), String>> {
        let mut recipe = recipe(problem, task, Place::Simulator);
        // Host code can wait for ever for a result that no sample of the blocks gives.
        let caps = recipe
            .confinement
            .get_or_insert_with(Confinement::caps_only);
        caps.memory_mib = caps.memory_mib.max(4 * 1024 * MOST_GIB as u64);
        let Ok(program) = Program::build(&recipe, &Properties::simulator(), folder)? else {
            return Ok(Err("it does not compile".to_owned()));
        };
        Ok(match program.assemble(self.card.architecture, folder)? {
            Ok(log) => Ok((program, Forecast::new(&self.card, &log))),
            Err(log) => Err(format!("it does not compile for this card: {}", log.trim())),
        })
    }

    /// The task's case with its sides halved until it is small, if the problem allows such a size.
    fn miniature(&self, task: &Task) -> Option<Box<dyn experiment::Case>> {
        let (Size(sides), experiment) = (self.size(task), &task.stage.experiment);
        let halvings = 0..=sides.iter().max()?.checked_ilog2()?;
        let sizes =
            halvings.map(|it| Size(sides.iter().map(|side| side.div_ceil(1 << it)).collect()));
        let cases = sizes.map(|it| experiment.case(&self.settings.options, &it, Hardware::Gpu));
        // A matrix from a file has one size only.
        let mut before = usize::MAX;
        (cases.flatten())
            .take_while(|it| it.bytes() < std::mem::replace(&mut before, it.bytes()))
            .find(|it| it.bytes() <= MINIATURE)
    }
}

fn run(
    program: &Program,
    forecast: Forecast,
    case: &Case,
    inputs: Vec<Array>,
    words: String,
) -> Result<(Forecast, Estimated)> {
    foresee(forecast, words, |sampler| {
        let mut exam = Exam::default();
        (exam.arrays, exam.sampler) = (inputs, Some(sampler));
        let invocation = harness::student_invocation(case, Path::new(""), "answer");
        let report = program.examine(&invocation, &mut exam)?;
        let cause =
            (report.findings.first()).map_or(report.stderr.trim(), |it| it.message.as_str());
        let stop = || format!("its host code stops if only a sample of the blocks runs: {cause}");
        Ok(exam.returned.is_none().then(stop))
    })
}
