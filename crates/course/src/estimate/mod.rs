//! Estimating a stage's time on a card, by running its host code at the card's size on a simulator
//! that poses as the card.

#[cfg(target_os = "linux")]
mod program;

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::Result;
use warpbook_device::{Compiler, Device, DeviceId, Target, sampler::SharedSampler};
use warpbook_estimate::{Card, Estimate, Forecast};

use crate::{
    Hardware, Kernels, Rejected, Run, Settings, Task,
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
            return program::estimate(problem, task, &*case, &self.card, self.settings.seed);
        }
        self.estimate_kernels(task, &*case)
    }

    fn case(&self, task: &Task) -> Result<Box<dyn Case>> {
        let (experiment, Settings { size, options, .. }) = (&task.stage.experiment, &self.settings);
        let size = (size.clone()).unwrap_or_else(|| experiment.default_size(Hardware::Gpu));
        experiment.case(options, &size.capped(task.stage.largest), Hardware::Gpu)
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
        foresee(&self.card, &log, case, |sampler| {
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
        })
    }
}

/// The estimate of the work that `run` hands to its sampler, unless that gives a reason for stopping.
fn foresee(
    card: &Card,
    assembler_log: &str,
    case: &dyn Case,
    run: impl FnOnce(SharedSampler) -> Result<Option<String>>,
) -> Result<Estimated> {
    let forecast = Arc::new(Mutex::new(Forecast::new(card, assembler_log)));
    let stop = run(SharedSampler(forecast.clone()))?;
    let forecast = forecast.lock().unwrap_or_else(PoisonError::into_inner);
    Ok(match forecast.obstacle().map(str::to_owned).or(stop) {
        Some(reason) => Err(reason),
        None => (forecast.estimate(case.describe())).ok_or("it gives the card no work".to_owned()),
    })
}
