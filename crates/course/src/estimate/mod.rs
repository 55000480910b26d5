//! Estimating a stage's time on a card, by running its host code at the card's size on a simulator
//! that poses as the card.

#[cfg(target_os = "linux")]
mod program;

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Context, Result};
use warpbook_device::{Compiler, Device, DeviceId, Target, sampler::SharedSampler};
use warpbook_estimate::{Card, Estimate, Forecast};

use crate::{
    Hardware, Kernels, Rejected, Run, Settings, Size, Task,
    experiment::{Case, Inputs},
    run::{Purpose, Setup, TimedWorkIsOver},
};

/// The simulator holds a stage's inputs in this machine's memory.
const MOST_GIB: usize = 4;

/// A stage's estimate, or the reason why it has none.
pub type Estimated = Result<Estimate, String>;

/// Estimates stages on one card. It keeps the last stage's inputs for the next.
pub struct Estimator {
    card: Card,
    compiler: Compiler,
    settings: Settings,
    inputs: Inputs,
}

impl Estimator {
    /// One for the size, the seed and the options of these settings, whatever their devices.
    pub fn new(card: &Card, compiler: &Compiler, settings: &Settings) -> Self {
        Self {
            card: card.clone(),
            compiler: compiler.clone(),
            settings: settings.clone(),
            inputs: Inputs::new(settings.seed),
        }
    }

    /// Refuses a size that a task could not run at on a card.
    pub fn admit(&self, tasks: &[Task]) -> Result<()> {
        tasks.iter().try_for_each(|task| self.case(task).map(drop))
    }

    /// Estimates a task that a check has found right. Only trouble with the machine is an error.
    pub fn estimate(&self, task: &Task) -> Result<Estimated> {
        let (case, card) = (self.case(task)?, self.card.properties());
        let refusal = task.stage.no_estimate.map(str::to_owned);
        if let Some(reason) = refusal.or(task.stage.runs_on(&card).err()) {
            return Ok(Err(reason));
        }
        let most = card.memory.min(MOST_GIB << 30);
        if case.bytes() > most {
            let (needed, most) = (case.bytes().div_ceil(1 << 20), most >> 20);
            return Ok(Err(format!(
                "it needs {needed} MiB, and the limit is {most} MiB"
            )));
        }
        #[cfg(target_os = "linux")]
        if let Some(problem) = &task.stage.program {
            return self.estimate_program(problem, task, &*case);
        }
        self.estimate_kernels(task, &*case)
    }

    fn size(&self, task: &Task) -> Size {
        let usual = || task.stage.experiment.default_size(Hardware::Gpu);
        (self.settings.size.clone().unwrap_or_else(usual)).capped(task.stage.largest)
    }

    fn case(&self, task: &Task) -> Result<Box<dyn Case>> {
        (task.stage.experiment).case(&self.settings.options, &self.size(task), Hardware::Gpu)
    }

    fn estimate_kernels(&self, task: &Task, case: &dyn Case) -> Result<Estimated> {
        let kernels = Kernels::of(
            &task.stage,
            &self.compiler.verbose(),
            task.source.clone(),
            task.parameters,
        );
        let kernels = kernels.defining(case.defines());
        let (assembled, _) = rayon::join(
            || kernels.compile(Target::Gpu(self.card.architecture)),
            || kernels.compile(Target::Simulator),
        );
        let log = match assembled.map_err(anyhow::Error::downcast::<Rejected>) {
            Ok(compiled) => compiled.log.clone(),
            Err(Ok(rejected)) => {
                return Ok(Err(format!(
                    "it does not compile for this card: {rejected}"
                )));
            }
            Err(Err(trouble)) => return Err(trouble),
        };
        let forecast = Forecast::new(&self.card, &log);
        let (_, estimated) = foresee(forecast, case.describe(), |sampler| {
            let setup = Setup {
                kernels,
                devices: vec![DeviceId::Simulator],
                parameters: task.parameters,
                purpose: Purpose::Estimate,
                screen: None,
                interrupt: Default::default(),
            };
            let run = Run::start_on(Device::sampled(sampler), setup)?;
            Ok(match case.attempt(&run, &self.inputs) {
                Err(end) if end.is::<TimedWorkIsOver>() => None,
                Err(stop) => Some(format!("{stop:#}")),
                Ok(_) => Some("its host code has no timed work".to_owned()),
            })
        })?;
        Ok(estimated)
    }
}

/// The estimate of the work that `run` hands to the forecast, unless that gives a reason for stopping.
fn foresee(
    forecast: Forecast,
    problem: String,
    run: impl FnOnce(SharedSampler) -> Result<Option<String>>,
) -> Result<(Forecast, Estimated)> {
    let shared = Arc::new(Mutex::new(forecast));
    let stop = run(SharedSampler(shared.clone()))?;
    let forecast = Arc::into_inner(shared).context("the estimate's simulator is still running")?;
    let forecast = forecast
        .into_inner()
        .unwrap_or_else(PoisonError::into_inner);
    let estimated = match forecast.obstacle().map(str::to_owned).or(stop) {
        Some(reason) => Err(reason),
        None => (forecast.estimate(problem)).ok_or("it gives the card no work".to_owned()),
    };
    Ok((forecast, estimated))
}
