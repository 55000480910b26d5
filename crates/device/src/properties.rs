//! How a device is named, and what it offers.

use std::{fmt, str::FromStr};

use serde::{Deserialize, Serialize};
use warpbook_sim::Architecture;

use crate::{Target, gpu};

/// The simulator, or a GPU by its CUDA ordinal.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum DeviceId {
    /// The built-in simulator.
    Simulator,
    /// The GPU at this place in `CUDA_VISIBLE_DEVICES`.
    Gpu(u32),
}

impl FromStr for DeviceId {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.trim() {
            "sim" => Ok(Self::Simulator),
            number => number
                .parse()
                .map(Self::Gpu)
                .map_err(|_| format!("`{number}` is neither `sim` nor a GPU's number")),
        }
    }
}

impl fmt::Display for DeviceId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Simulator => f.write_str("sim"),
            Self::Gpu(ordinal) => ordinal.fmt(f),
        }
    }
}

/// The facts that host code needs to choose a launch shape: CUDA's `cudaDeviceProp`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Properties {
    /// Which device this is.
    pub id: DeviceId,
    /// The card's name, or `simulator`.
    pub name: String,
    /// The PCI address, by which NVML knows the same card. Empty on the simulator.
    pub bus: String,
    /// The compute capability as one number: 90 for sm_90.
    pub architecture: u32,
    /// The number of streaming multiprocessors.
    pub multiprocessors: u32,
    /// The most threads that one multiprocessor holds at a time.
    pub threads_per_multiprocessor: u32,
    /// The most shared memory, in bytes, that a block can ask for.
    pub shared_per_block: u32,
    /// Global memory in bytes.
    pub memory: usize,
    /// Whether managed memory migrates on demand and can be prefetched. It cannot on Windows.
    pub pages_on_demand: bool,
}

impl Properties {
    /// The simulator is a small sm_80 card, the same everywhere.
    pub fn simulator() -> Self {
        Self {
            id: DeviceId::Simulator,
            name: "simulator".to_owned(),
            bus: String::new(),
            architecture: warpbook_sim::ARCHITECTURE,
            multiprocessors: warpbook_sim::MULTIPROCESSORS,
            threads_per_multiprocessor: 2048,
            shared_per_block: 160 << 10,
            memory: warpbook_sim::MEMORY_LIMIT,
            pages_on_demand: true,
        }
    }

    /// Whether this is the simulator.
    pub fn is_simulator(&self) -> bool {
        self.id == DeviceId::Simulator
    }

    /// Whether the driver ends a kernel after about 2 s, as it does on a card that drives a
    /// display: `cudaDevAttrKernelExecTimeout`.
    pub fn has_time_limit(&self) -> bool {
        matches!(self.id, DeviceId::Gpu(ordinal) if gpu::has_time_limit(ordinal).unwrap_or(false))
    }

    /// Whether a program that was written for `architecture` runs here, or the reason why not.
    pub fn offers(&self, architecture: Architecture) -> Result<(), String> {
        // What ends in `a` is for one generation of cards, and no later one.
        let fits = self.is_simulator()
            || architecture == Architecture::default()
            || self.architecture == architecture.number();
        fits.then_some(()).ok_or_else(|| {
            let (needed, own) = (architecture.suffix(), self.architecture);
            format!("sm_{needed} needs a Hopper card, such as an H100, and this card is sm_{own}")
        })
    }

    /// What to compile for, to run here.
    pub fn target(&self) -> Target {
        match self.id {
            DeviceId::Simulator => Target::Simulator,
            DeviceId::Gpu(_) => Target::Gpu(self.architecture),
        }
    }

    /// How many blocks of `threads` threads fill the device, if registers and shared memory allow.
    pub fn resident_blocks(&self, threads: u32) -> u32 {
        self.multiprocessors * (self.threads_per_multiprocessor / threads.max(1)).clamp(1, 16)
    }
}
