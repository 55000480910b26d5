//! What is asked for: stages with their files, and the settings that hold for all of them.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use warpbook_device::{Device, DeviceId, Properties};

use crate::{Hardware, Parameters, Size, Source, Stage, experiment::Case};

/// What holds for every stage of a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settings {
    /// Where to measure. Most stages use the first entry alone.
    pub devices: Vec<DeviceId>,
    /// The measured size, if not the problem's default.
    pub size: Option<Size>,
    /// The seed of the inputs.
    pub seed: u64,
    /// The chapter's own options, serialised, or null for their defaults.
    pub options: serde_json::Value,
    /// Whether to keep the counts of each line.
    pub explain: bool,
    /// Whether a GPU runs each stage just once and untimed, for a profiler.
    pub once: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            devices: vec![DeviceId::Simulator],
            size: None,
            seed: 1,
            options: serde_json::Value::Null,
            explain: false,
            once: false,
        }
    }
}

impl Settings {
    /// Describes the device that measures, once every listed one is known to exist.
    pub(crate) fn first_device(&self) -> Result<Properties> {
        let devices = self.devices.iter().map(|&id| Device::describe(id));
        let devices = devices.collect::<Result<Vec<_>, _>>()?;
        devices.into_iter().next().context("no device was chosen")
    }

    /// Refuses a size that a task cannot run at, before any time is spent.
    pub fn admit(&self, tasks: &[Task]) -> Result<()> {
        let device = self.first_device()?;
        tasks
            .iter()
            .try_for_each(|task| measured_case(&task.stage, self, &device).map(drop))
    }
}

/// A stage to judge, with the file and the parameters to judge it by.
#[derive(Clone)]
pub struct Task {
    /// The stage.
    pub stage: Stage,
    /// Its kernel file. A baseline's is empty.
    pub source: Source,
    /// The values of its parameters.
    pub parameters: Parameters,
}

impl Task {
    /// The stage with this file and its usual parameters.
    pub fn new(stage: &Stage, source: Source) -> Self {
        Self {
            stage: stage.clone(),
            source,
            parameters: stage.defaults,
        }
    }
}

/// The case that the table describes, or the reason why this device cannot hold it.
pub(crate) fn measured_case(
    stage: &Stage,
    settings: &Settings,
    device: &Properties,
) -> Result<Box<dyn Case>> {
    let hardware = Hardware::of(device);
    let size = (settings.size.clone()).unwrap_or_else(|| match device.has_time_limit() {
        true => stage.experiment.short_size(),
        false => stage.experiment.default_size(hardware),
    });
    let size = size.capped(stage.largest);
    let case = stage.experiment.case(&settings.options, &size, hardware)?;
    ensure!(
        case.bytes() <= device.memory,
        "--size {size} needs {} MiB, and the limit is the {} MiB of the {}",
        case.bytes().div_ceil(1 << 20),
        device.memory >> 20,
        device.name
    );
    Ok(case)
}
