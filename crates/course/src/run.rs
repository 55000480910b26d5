//! What a stage's host function works with.

use std::{
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use bytemuck::Pod;
use warpbook_device::{
    Argument, Buffer, Device, DeviceId, Kernel, Module, Properties, Shape,
    sim::{Interrupt, Survey},
};

use crate::{
    Detail, Kernels, Parameters,
    notebook::Notebook,
    stopwatch::{self, Stopwatch},
};

/// One stream on a device, with a stage's kernels loaded. It hands the timing to a stopwatch, and
/// what the table needs to know to a notebook.
pub struct Run {
    device: Device,
    module: Option<Module>,
    stopwatch: Stopwatch,
    /// Shared with the runs on the other devices and streams, as is the notebook.
    setup: Arc<Setup>,
    notebook: Arc<Mutex<Notebook>>,
}

/// How a run is set up.
pub(crate) struct Setup {
    pub kernels: Kernels,
    pub devices: Vec<DeviceId>,
    pub parameters: Parameters,
    pub purpose: Purpose,
    pub screen: Option<Screen>,
    pub interrupt: Interrupt,
}

/// Why a host function is run.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Purpose {
    /// To judge the kernels on the simulator.
    Check(Exam),
    /// For the answer, from kernels that have passed that check.
    Answer,
    /// For the times in the table.
    Timing,
    /// For an estimate of those times, on a simulator that poses as a card.
    Estimate,
}

/// Ends a host function whose work has been estimated, since what it left is no answer.
#[derive(Debug)]
pub(crate) struct TimedWorkIsOver;

impl std::error::Error for TimedWorkIsOver {}

impl std::fmt::Display for TimedWorkIsOver {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("an estimate ends with the timed work")
    }
}

/// How the simulator runs a check.
#[derive(Clone, Copy, Default, PartialEq)]
pub(crate) struct Exam {
    /// The warp instructions for each launch.
    pub budget: u64,
    /// Whether the timed work is done twice, as a GPU would do it many times.
    pub repeats: bool,
    pub survey: Survey,
}

/// Where the lines go that host code shows while it runs.
pub(crate) type Screen = Arc<dyn Fn(&str) + Send + Sync>;

impl Setup {
    /// For kernels that are no stage's, on one device.
    pub(crate) fn alone(kernels: Kernels, device: &Device, purpose: Purpose) -> Self {
        Self {
            kernels,
            devices: vec![device.properties().id],
            parameters: Parameters::default(),
            purpose,
            screen: None,
            interrupt: Interrupt::default(),
        }
    }
}

impl Run {
    /// Loads `kernels` on `device`, for host code that is not a stage and keeps its own time.
    pub fn on(device: &Device, kernels: &Kernels, parameters: Parameters) -> Result<Self> {
        let setup = Setup {
            parameters,
            ..Setup::alone(kernels.clone(), device, Purpose::Answer)
        };
        Self::load(device.clone(), Arc::new(setup), Arc::default())
    }

    pub(crate) fn start(setup: Setup) -> Result<Self> {
        let first = *setup.devices.first().context("no device was chosen")?;
        Self::open(first, Arc::new(setup), Arc::default())
    }

    /// A run on a device that is open already.
    pub(crate) fn start_on(device: Device, setup: Setup) -> Result<Self> {
        Self::load(device, Arc::new(setup), Arc::default())
    }

    fn open(id: DeviceId, setup: Arc<Setup>, notebook: Arc<Mutex<Notebook>>) -> Result<Self> {
        let device = match setup.purpose {
            Purpose::Check(exam) => Device::simulator(exam.survey),
            _ => Device::open(id)?,
        };
        device.limit_instructions(match setup.purpose {
            Purpose::Check(exam) => exam.budget,
            _ => u64::MAX,
        });
        device.heed(&setup.interrupt);
        let run = Self::load(device.clone(), setup, notebook)?;
        run.notebook().devices.push(device);
        Ok(run)
    }

    fn load(device: Device, setup: Arc<Setup>, notebook: Arc<Mutex<Notebook>>) -> Result<Self> {
        Ok(Self {
            module: setup.kernels.load(&device)?,
            stopwatch: Stopwatch::new(&device),
            device,
            setup,
            notebook,
        })
    }

    pub(crate) fn finish(self) -> Notebook {
        std::mem::take(&mut self.notebook())
    }

    fn notebook(&self) -> MutexGuard<'_, Notebook> {
        self.notebook.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// A run on each entry of `--device`.
    pub fn on_each_device(&self) -> Result<Vec<Self>> {
        if self.is_estimate() {
            return Ok(vec![self.in_new_stream()?]);
        }
        let open = |&id| Self::open(id, Arc::clone(&self.setup), Arc::clone(&self.notebook));
        self.setup.devices.iter().map(open).collect()
    }

    /// The same device and kernels, in another stream.
    pub fn in_new_stream(&self) -> Result<Self> {
        let device = self.device.stream()?;
        Ok(Self {
            module: self.module.clone(),
            stopwatch: Stopwatch::new(&device),
            device,
            setup: Arc::clone(&self.setup),
            notebook: Arc::clone(&self.notebook),
        })
    }

    /// The device, for pinned memory, events and graphs.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// What the device offers.
    pub fn properties(&self) -> &Properties {
        self.device.properties()
    }

    /// The kernel file and its macros.
    pub fn kernels(&self) -> &Kernels {
        &self.setup.kernels
    }

    /// The stage's threads a block: its default, or a value of `--threads`.
    pub fn threads(&self) -> u32 {
        self.setup.parameters.threads.unwrap_or(256)
    }

    /// The stage's unrolling: its default, or a value of `--unroll`.
    pub fn unroll(&self) -> u32 {
        self.setup.parameters.unroll.unwrap_or(1)
    }

    /// Whether this is the run whose times go into the table, and not one of the checks.
    pub fn is_timed(&self) -> bool {
        self.setup.purpose == Purpose::Timing
    }

    /// Whether this run is part of the simulator's check, which comes before any measuring.
    pub fn is_check(&self) -> bool {
        matches!(self.setup.purpose, Purpose::Check(_))
    }

    /// Whether this run is for an estimate. It then ends with its first timed work.
    pub fn is_estimate(&self) -> bool {
        self.setup.purpose == Purpose::Estimate
    }

    /// In a run for an estimate, does `work` as all that counts, and ends the run.
    fn end_if_estimate<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<()> {
        let Some(sampler) = self.device.sampler() else {
            return Ok(());
        };
        sampler.lock().restart();
        work().and(Err(TimedWorkIsOver.into()))
    }

    /// Whether a launch may run only some of its blocks.
    pub(crate) fn is_sampled(&self) -> bool {
        matches!(self.setup.purpose, Purpose::Check(exam) if exam.survey.sample.is_some())
    }

    /// Shows these lines under the progress line, in place of the last ones, while a GPU measures.
    pub fn show(&self, lines: &str) {
        if let Some(screen) = &self.setup.screen {
            screen(lines);
        }
    }

    /// A new array that holds `values`: `cudaMalloc` and `cudaMemcpy`.
    pub fn upload<T: Pod>(&self, name: &str, values: &[T]) -> Result<Buffer<T>> {
        let buffer = self.unset(name, values.len())?;
        self.copying(|| self.device.write(&buffer, values))?;
        Ok(buffer)
    }

    /// A new array that holds poison: `cudaMalloc`.
    pub fn unset<T: Pod>(&self, name: &str, len: usize) -> Result<Buffer<T>> {
        Ok(self.device.unset(name, len)?)
    }

    /// Sets an array to zero, as a step of the timed work: `cudaMemsetAsync`.
    pub fn clear<T: Pod>(&self, buffer: &Buffer<T>) -> Result<()> {
        self.step("clear", || Ok(self.device.clear(buffer)?))
    }

    /// Waits for the kernels and copies an array back: `cudaMemcpy`.
    pub fn download<T: Pod + Send>(&self, buffer: &Buffer<T>) -> Result<Vec<T>> {
        // Ones, since the system would hand over pages of zeros only during the timed copy.
        let mut values = vec![bytemuck::pod_read_unaligned(&vec![1; size_of::<T>()]); buffer.len()];
        self.copying(|| self.device.read(buffer, &mut values))?;
        self.trace(buffer);
        Ok(values)
    }

    /// Lets a wrong result in the array of this name point at the line that stored it.
    /// [`Run::download`] does this by itself.
    pub fn trace<T: Pod + Send>(&self, buffer: &Buffer<T>) {
        if self.properties().is_simulator() {
            let (device, kept) = (self.device.clone(), buffer.clone());
            let writer = Box::new(move |byte| device.last_writer(&kept, byte));
            self.notebook()
                .writers
                .insert(buffer.name().to_owned(), writer);
        }
    }

    fn copying(&self, copy: impl FnOnce() -> warpbook_device::Result<()>) -> Result<()> {
        self.device.synchronize()?;
        let start = Instant::now();
        copy()?;
        self.device.synchronize()?;
        self.notebook().copying += start.elapsed();
        Ok(())
    }

    /// The stage's kernel of this name.
    pub fn kernel(&self, name: &str) -> Result<&Kernel> {
        Ok(self
            .module
            .as_ref()
            .context("a baseline has no kernels")?
            .kernel(name)?)
    }

    /// How many blocks of a kernel the device runs at once.
    pub fn occupancy(&self, kernel: &str, threads: u32, shared_bytes: usize) -> Result<u32> {
        Ok(self
            .device
            .occupancy(self.kernel(kernel)?, threads, shared_bytes)?)
    }

    /// `kernel<<<shape>>>(arguments)`.
    pub fn launch(&self, kernel: &str, shape: Shape, arguments: &[&dyn Argument]) -> Result<()> {
        self.notebook().enter_launch(shape);
        self.step(kernel, || {
            Ok(self.device.launch(self.kernel(kernel)?, shape, arguments)?)
        })
    }

    /// Puts other work into the stream, such as a library call, as a named step of the timed work.
    pub fn step(&self, name: &str, work: impl FnOnce() -> Result<()>) -> Result<()> {
        work()?;
        self.stopwatch.mark(name)
    }

    /// Does `work`. In the timed run it repeats it between CUDA events, so each repeat must leave
    /// the whole answer behind.
    pub fn timed(&self, work: impl Fn() -> Result<()>) -> Result<()> {
        self.timed_as("", || Ok(()), work)
    }

    /// Like [`Run::timed`], as one of several named variants, with untimed work before each repeat.
    pub fn timed_as(
        &self,
        variant: &str,
        prepare: impl Fn() -> Result<()>,
        work: impl Fn() -> Result<()>,
    ) -> Result<()> {
        let start = Instant::now();
        prepare()?;
        self.end_if_estimate(&work)?;
        work()?;
        if matches!(self.setup.purpose, Purpose::Check(exam) if exam.repeats) {
            return prepare().and_then(|()| work());
        }
        if !self.is_timed() || self.properties().is_simulator() {
            return Ok(());
        }
        self.device.synchronize()?;
        let laps = self.stopwatch.repeat(start.elapsed(), prepare, work)?;
        self.notebook().enter_laps(variant, laps, Detail::new());
        Ok(())
    }

    /// Like [`Run::timed`] by the host's clock, for work that no one stream sees whole.
    pub fn timed_on_host<T>(&self, mut work: impl FnMut() -> Result<T>) -> Result<T> {
        self.end_if_estimate(&mut work)?;
        let start = Instant::now();
        let mut output = work()?;
        if self.is_timed() {
            let again = || work().map(|latest| output = latest);
            let times = stopwatch::repeat_on_host(start.elapsed(), again)?;
            self.record("", &times);
        }
        Ok(output)
    }

    /// Enters times that the host function took by itself, each for the whole problem.
    pub fn record(&self, variant: &str, times: &[Duration]) {
        self.record_with(variant, times, serde_json::Value::Null);
    }

    /// Like [`Run::record`], with a `json!` object of further columns for the table.
    pub fn record_with(&self, variant: &str, times: &[Duration], figures: serde_json::Value) {
        let figures = figures.as_object().cloned().unwrap_or_default();
        let laps = times
            .iter()
            .map(|time| stopwatch::whole_lap(time.as_secs_f64() * 1e3));
        self.notebook().enter_laps(variant, laps.collect(), figures);
    }

    /// Adds a line to a table under the main one, from a `json!` object of columns and values.
    pub fn detail(&self, columns: serde_json::Value) {
        if let serde_json::Value::Object(columns) = columns {
            self.notebook().details.push(columns);
        }
    }

    /// Adds a remark under the table.
    pub fn note(&self, remark: impl Into<String>) {
        self.notebook().notes.push(remark.into());
    }
}
