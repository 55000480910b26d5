//! What a stage's host function works with.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use anyhow::{Context, Result};
use bytemuck::Pod;
use warpbook_device::{
    Argument, Buffer, Device, DeviceId, Event, Kernel, Module, Observations, Properties, Shape,
    Site,
};

use crate::{
    Detail, Kernels, Parameters,
    stopwatch::{self, Lap},
};

/// A device with a stage's kernels loaded. It keeps the notes from which the table is made.
pub struct Run {
    device: Device,
    module: Option<Module>,
    shared: Arc<Shared>,
    /// Inside a timed repeat: the event after each step so far.
    marks: Mutex<Option<Vec<(String, Event)>>>,
}

/// How a run is set up.
pub(crate) struct Setup {
    pub kernels: Kernels,
    pub devices: Vec<DeviceId>,
    pub parameters: Parameters,
    /// Warp instructions for each simulated launch.
    pub budget: u64,
    /// Whether `timed` repeats and times its work, or only does it.
    pub timing: bool,
    /// Whether the kernels have already passed their check on the simulator.
    pub trusted: bool,
    pub screen: Option<Screen>,
}

/// Where the lines go that host code shows while it runs.
pub(crate) type Screen = Arc<dyn Fn(&str) + Send + Sync>;

struct Shared {
    setup: Setup,
    log: Mutex<Log>,
}

/// What the host function did.
#[derive(Default)]
pub(crate) struct Log {
    pub widest: Option<Shape>,
    pub copying: Duration,
    /// Each timed region's name, repeats and further figures.
    pub timed: Vec<(String, Vec<Lap>, Detail)>,
    pub details: Vec<Detail>,
    pub notes: Vec<String>,
    /// For each downloaded array, the line that last stored to a byte of it.
    pub writers: HashMap<String, Box<dyn Fn(usize) -> Option<Site> + Send>>,
    opened: Vec<Device>,
}

impl Log {
    /// What each simulator saw.
    pub(crate) fn observations(&self) -> impl Iterator<Item = Observations> {
        self.opened.iter().map(Device::take_observations)
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Run {
    /// Loads `kernels` on `device`, for host code that is not a stage and keeps its own time.
    pub fn on(device: &Device, kernels: &Kernels, parameters: Parameters) -> Result<Self> {
        let setup = Setup {
            kernels: kernels.clone(),
            devices: vec![device.properties().id],
            parameters,
            budget: u64::MAX,
            timing: false,
            trusted: true,
            screen: None,
        };
        Self::load(
            device.clone(),
            Arc::new(Shared {
                setup,
                log: Mutex::default(),
            }),
        )
    }

    pub(crate) fn start(setup: Setup) -> Result<Self> {
        let first = *setup.devices.first().context("no device was chosen")?;
        Self::open(
            first,
            Arc::new(Shared {
                setup,
                log: Mutex::default(),
            }),
        )
    }

    fn open(id: DeviceId, shared: Arc<Shared>) -> Result<Self> {
        let device = Device::open(id)?;
        device.limit_instructions(shared.setup.budget);
        lock(&shared.log).opened.push(device.clone());
        Self::load(device, shared)
    }

    fn load(device: Device, shared: Arc<Shared>) -> Result<Self> {
        let module = shared.setup.kernels.load(&device)?;
        Ok(Self {
            device,
            module,
            shared,
            marks: Mutex::default(),
        })
    }

    pub(crate) fn finish(self) -> Log {
        std::mem::take(&mut self.log())
    }

    fn log(&self) -> MutexGuard<'_, Log> {
        lock(&self.shared.log)
    }

    /// A run on each entry of `--device`.
    pub fn on_each_device(&self) -> Result<Vec<Self>> {
        let devices = self.shared.setup.devices.iter();
        devices
            .map(|&id| Self::open(id, Arc::clone(&self.shared)))
            .collect()
    }

    /// The same device and kernels, in another stream.
    pub fn in_new_stream(&self) -> Result<Self> {
        Ok(Self {
            device: self.device.stream()?,
            module: self.module.clone(),
            shared: Arc::clone(&self.shared),
            marks: Mutex::default(),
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
        &self.shared.setup.kernels
    }

    /// The stage's threads a block: its default, or a value of `--threads`.
    pub fn threads(&self) -> u32 {
        self.shared.setup.parameters.threads.unwrap_or(256)
    }

    /// The stage's unrolling: its default, or a value of `--unroll`.
    pub fn unroll(&self) -> u32 {
        self.shared.setup.parameters.unroll.unwrap_or(1)
    }

    /// Whether this is the run whose times go into the table, and not one of the checks.
    pub fn is_timed(&self) -> bool {
        self.shared.setup.timing
    }

    /// Whether this run is part of the simulator's check, which comes before any measuring.
    pub fn is_check(&self) -> bool {
        !self.shared.setup.trusted
    }

    /// Shows these lines under the progress line, in place of the last ones, while a GPU measures.
    pub fn show(&self, lines: &str) {
        if let Some(screen) = &self.shared.setup.screen {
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
            self.log().writers.insert(buffer.name().to_owned(), writer);
        }
    }

    fn copying(&self, copy: impl FnOnce() -> warpbook_device::Result<()>) -> Result<()> {
        self.device.synchronize()?;
        let start = Instant::now();
        copy()?;
        self.device.synchronize()?;
        self.log().copying += start.elapsed();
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
        let threads = |shape: &Shape| {
            shape
                .grid
                .iter()
                .chain(&shape.block)
                .map(|&n| u128::from(n))
                .product::<u128>()
        };
        let mut log = self.log();
        log.widest = [shape].into_iter().chain(log.widest).max_by_key(threads);
        drop(log);
        self.step(kernel, || {
            Ok(self.device.launch(self.kernel(kernel)?, shape, arguments)?)
        })
    }

    /// Puts other work into the stream, such as a library call, as a named step of the timed work.
    pub fn step(&self, name: &str, work: impl FnOnce() -> Result<()>) -> Result<()> {
        work()?;
        if let Some(marks) = &mut *lock(&self.marks) {
            marks.push((name.to_owned(), self.device.record()?));
        }
        Ok(())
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
        prepare().and_then(|()| work())?;
        if !self.is_timed() || self.properties().is_simulator() {
            return Ok(());
        }
        self.device.synchronize()?;
        let (warm_ups, repeats) = stopwatch::plan(start.elapsed());

        // Every repeat is queued before any is read, so that the card does not wait for the host.
        let mut queued = Vec::new();
        for _ in 0..warm_ups + repeats {
            prepare()?;
            *lock(&self.marks) = Some(vec![(String::new(), self.device.record()?)]);
            let worked = work();
            queued.extend(lock(&self.marks).take());
            worked?;
        }
        let step = |pair: &[(String, Event)]| -> Result<(String, f64)> {
            let time = pair[1].1.milliseconds_since(&pair[0].1)?;
            Ok((pair[1].0.clone(), time.unwrap_or_default()))
        };
        let laps = queued[warm_ups as usize..]
            .iter()
            .map(|marks| marks.windows(2).map(step).collect());
        let laps = laps.collect::<Result<_>>()?;
        (self.log().timed).push((variant.to_owned(), laps, Detail::new()));
        Ok(())
    }

    /// Like [`Run::timed`] by the host's clock, for work that no one stream sees whole.
    pub fn timed_on_host<T>(&self, mut work: impl FnMut() -> Result<T>) -> Result<T> {
        let start = Instant::now();
        let mut output = work()?;
        if self.is_timed() {
            let mut times = Vec::new();
            for _ in 0..stopwatch::plan(start.elapsed()).1 {
                let start = Instant::now();
                output = work()?;
                times.push(start.elapsed());
            }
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
            .map(|time| vec![(stopwatch::WHOLE.to_owned(), time.as_secs_f64() * 1e3)]);
        (self.log().timed).push((variant.to_owned(), laps.collect(), figures));
    }

    /// Adds a line to a table under the main one, from a `json!` object of columns and values.
    pub fn detail(&self, columns: serde_json::Value) {
        if let serde_json::Value::Object(columns) = columns {
            self.log().details.push(columns);
        }
    }

    /// Adds a remark under the table.
    pub fn note(&self, remark: impl Into<String>) {
        self.log().notes.push(remark.into());
    }
}
