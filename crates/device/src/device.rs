//! The device: its memory and its launches. Each method names its CUDA runtime counterpart.

use std::sync::Arc;

use bytemuck::Pod;
use warpbook_sim::{Interrupt, MULTIPROCESSORS, Survey, resident_blocks};

use crate::{
    Argument, Buffer, Compiled, DeviceId, Error, Kernel, Measures, Module, Observations, POISON,
    Properties, Result, Shape, Site,
    backend::{Backend, Entry, Memory},
    gpu::Gpu,
    sampler::SharedSampler,
    simulated::Simulated,
};

/// One stream on a GPU or on a simulator. Clones share the stream.
#[derive(Clone)]
pub struct Device {
    pub(crate) backend: Arc<dyn Backend>,
}

impl Device {
    /// Opens a stream on a GPU, or makes a new simulator: `cudaSetDevice`, `cudaStreamCreate`.
    pub fn open(id: DeviceId) -> Result<Self> {
        let backend: Arc<dyn Backend> = match id {
            DeviceId::Simulator => Arc::new(Simulated::new(Survey::default())),
            DeviceId::Gpu(ordinal) => Arc::new(Gpu::open(ordinal)?),
        };
        Ok(Self { backend })
    }

    /// Makes a new simulator that runs and measures every launch as `survey` says.
    pub fn simulator(survey: Survey) -> Self {
        Self {
            backend: Arc::new(Simulated::new(survey)),
        }
    }

    /// Makes a new simulator that poses as the `sampler`'s card, and hands all work to it.
    pub fn sampled(sampler: SharedSampler) -> Self {
        Self {
            backend: Arc::new(Simulated::sampled(sampler)),
        }
    }

    /// The sampler that it was made with.
    pub fn sampler(&self) -> Option<&SharedSampler> {
        self.backend.simulated()?.sampler.as_ref()
    }

    /// What a device offers, without opening it.
    pub fn describe(id: DeviceId) -> Result<Properties> {
        match id {
            DeviceId::Simulator => Ok(Properties::simulator()),
            DeviceId::Gpu(ordinal) => crate::gpu::describe(ordinal),
        }
    }

    /// `cudaGetDeviceProperties`.
    pub fn properties(&self) -> &Properties {
        self.backend.properties()
    }

    /// A new array that holds poison, so that an element that no thread writes shows: `cudaMalloc`.
    pub fn unset<T: Pod>(&self, name: &str, len: usize) -> Result<Buffer<T>> {
        let buffer = Buffer::allocate(&self.backend, name, len, Memory::Device)?;
        // The simulator poisons by itself, and a fill would make it regard the array as set.
        if let Some(gpu) = self.backend.gpu() {
            gpu.fill(buffer.address(), buffer.bytes(), POISON)?;
            gpu.synchronize()?;
        }
        Ok(buffer)
    }

    /// A new array of zeros: `cudaMalloc`, `cudaMemset`.
    pub fn zeros<T: Pod>(&self, name: &str, len: usize) -> Result<Buffer<T>> {
        let buffer = Buffer::allocate(&self.backend, name, len, Memory::Device)?;
        self.clear(&buffer)?;
        self.synchronize()?;
        Ok(buffer)
    }

    /// A new array that holds `values`: `cudaMalloc`, `cudaMemcpy`.
    pub fn upload<T: Pod>(&self, name: &str, values: &[T]) -> Result<Buffer<T>> {
        let buffer = Buffer::allocate(&self.backend, name, values.len(), Memory::Device)?;
        self.write(&buffer, values)?;
        self.synchronize()?;
        Ok(buffer)
    }

    /// A new managed array, filled by the CPU: `cudaMallocManaged`.
    pub fn managed<T: Pod>(&self, name: &str, values: &[T]) -> Result<Buffer<T>> {
        let buffer = Buffer::allocate(&self.backend, name, values.len(), Memory::Managed)?;
        self.write(&buffer, values)?;
        Ok(buffer)
    }

    /// Overwrites the start of `buffer`: `cudaMemcpy`. The CPU stores into a managed array itself,
    /// which draws its pages to the host.
    pub fn write<T: Pod>(&self, buffer: &Buffer<T>, values: &[T]) -> Result<()> {
        buffer.must_hold(values.len())?;
        match self.backend.gpu() {
            Some(gpu) if buffer.is_managed() => gpu.write_managed(buffer, values),
            _ => (self.backend).write(buffer.address(), bytemuck::cast_slice(values)),
        }
    }

    /// Waits for the stream and reads the start of `buffer`: `cudaMemcpy`. The CPU loads from a
    /// managed array itself.
    pub fn read<T: Pod>(&self, buffer: &Buffer<T>, into: &mut [T]) -> Result<()> {
        buffer.must_hold(into.len())?;
        match self.backend.gpu() {
            Some(gpu) if buffer.is_managed() => gpu.read_managed(buffer, into),
            _ => (self.backend).read(buffer.address(), bytemuck::cast_slice_mut(into)),
        }
    }

    /// Waits for the stream and returns all of `buffer`.
    pub fn download<T: Pod>(&self, buffer: &Buffer<T>) -> Result<Vec<T>> {
        let mut values = bytemuck::zeroed_vec(buffer.len());
        self.read(buffer, &mut values)?;
        Ok(values)
    }

    /// Sets every element to zero: `cudaMemsetAsync`.
    pub fn clear<T: Pod>(&self, buffer: &Buffer<T>) -> Result<()> {
        self.backend.fill(buffer.address(), buffer.bytes(), 0)
    }

    /// Moves a managed array's pages to the device: `cudaMemPrefetchAsync`.
    pub fn prefetch<T: Pod>(&self, buffer: &Buffer<T>) -> Result<()> {
        let gpu = self.backend.gpu();
        gpu.map_or(Ok(()), |gpu| gpu.prefetch(buffer.address(), buffer.bytes()))
    }

    /// Makes a compiled file's kernels ready to launch.
    pub fn load(&self, compiled: &Compiled) -> Result<Module> {
        let entries = self.backend.load(compiled)?;
        let named = compiled.kernels.iter().zip(entries);
        let kernels = named.map(|(symbol, entry)| Kernel {
            name: symbol.name.clone(),
            entry,
        });
        Ok(Module {
            kernels: kernels.collect(),
        })
    }

    /// `kernel<<<shape>>>(arguments)`. On a GPU this returns before the kernel ends.
    pub fn launch(&self, kernel: &Kernel, shape: Shape, arguments: &[&dyn Argument]) -> Result<()> {
        let [x, y, z] = shape.grid;
        if shape.grid.contains(&0) || x > i32::MAX as u32 || y.max(z) > 65_535 {
            return Err(Error::Misuse(format!(
                "`{}` would need a grid of {x} x {y} x {z} blocks; CUDA allows 1 to 2147483647 \
                 along x, and 1 to 65535 along y and z",
                kernel.name
            )));
        }
        let arguments: Vec<Vec<u8>> = arguments.iter().map(|value| value.encode()).collect();
        self.backend.launch(&kernel.entry, shape, &arguments)
    }

    /// How many blocks of this kernel the whole device runs at once:
    /// `cudaOccupancyMaxActiveBlocksPerMultiprocessor` times the number of multiprocessors.
    pub fn occupancy(&self, kernel: &Kernel, threads: u32, shared_bytes: usize) -> Result<u32> {
        let properties = self.properties();
        if let (Some(sampler), Entry::Simulated(_, symbol)) = (self.sampler(), &kernel.entry) {
            let each =
                (sampler.lock()).resident_blocks(&symbol.lowered, threads, shared_bytes as u32);
            return Ok(each.max(1) * properties.multiprocessors);
        }
        let each = match self.backend.gpu() {
            Some(gpu) => gpu.occupancy(&kernel.entry, threads, shared_bytes)?,
            // The simulator has no register file. Two blocks each let a grid-stride loop go round.
            None if properties.multiprocessors == MULTIPROCESSORS => 2,
            None => resident_blocks(threads, shared_bytes as u32),
        };
        Ok(each.max(1) * properties.multiprocessors)
    }

    /// Waits for everything in this stream: `cudaStreamSynchronize`.
    pub fn synchronize(&self) -> Result<()> {
        self.backend.synchronize()
    }

    /// Sets how many warp instructions a simulated launch may take before it counts as endless.
    pub fn limit_instructions(&self, budget: u64) {
        if let Some(simulated) = self.backend.simulated() {
            simulated.limit_instructions(budget);
        }
    }

    /// Lets `interrupt` end a simulator's launches. A GPU's cannot be ended.
    pub fn heed(&self, interrupt: &Interrupt) {
        if let Some(simulated) = self.backend.simulated() {
            simulated.heed(interrupt.clone());
        }
    }

    /// What the simulator has seen since the last call. A GPU sees nothing.
    pub fn take_observations(&self) -> Observations {
        let simulated = self.backend.simulated();
        simulated.map(Simulated::take).unwrap_or_default()
    }

    /// What a simulator has measured since the last call, as its survey asked.
    pub fn take_measures(&self) -> Measures {
        let simulated = self.backend.simulated();
        simulated.map(Simulated::take_measures).unwrap_or_default()
    }

    /// The line that last stored to a byte of `buffer`, which only the simulator knows.
    pub fn last_writer<T: Pod>(&self, buffer: &Buffer<T>, byte: usize) -> Option<Site> {
        let simulated = self.backend.simulated()?;
        simulated.last_writer(buffer.address() + byte as u64)
    }
}
