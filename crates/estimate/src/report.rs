//! What an estimate says. Serialised, these types are a stage's `estimate` in the JSON report.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The estimated time of some work on a card.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Estimate {
    /// The card, as it was named.
    pub card: String,
    /// The time.
    pub ms: f64,
    /// What accounts for most of it.
    pub limit: Limit,
    /// The instance that it is for, in words.
    pub problem: String,
    /// Each kernel, in the order of the first launches.
    pub kernels: Vec<KernelEstimate>,
    /// The source lines that cost most, the costliest first.
    pub lines: Vec<LineShare>,
}

/// All launches of one kernel. The limit and the shape are those of the longest.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct KernelEstimate {
    /// Its name.
    pub name: String,
    /// How often it is launched.
    pub launches: u64,
    /// The time of those launches together.
    pub ms: f64,
    /// What accounts for most of it.
    pub limit: Limit,
    /// The blocks of the grid.
    pub blocks: u64,
    /// The threads of a block.
    pub threads: u32,
    /// The registers of a thread.
    pub registers: u32,
    /// The bytes that the assembler's spills store.
    pub spill_bytes: u32,
    /// The warps that a multiprocessor can hold of it, as a share of the most that it can hold.
    pub occupancy: f64,
}

/// A source line's part in the kernels' time.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct LineShare {
    /// The line, counted from 1.
    pub line: u32,
    /// Its share, from 0 to 1.
    pub share: f64,
}

/// What keeps work from being faster.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Limit {
    /// The bytes to and from the card's memory.
    #[serde(rename = "memory bandwidth")]
    Memory,
    /// The requests to the L1 or the L2 cache.
    Cache,
    /// The passes over shared memory.
    #[serde(rename = "shared memory")]
    Shared,
    /// The instructions.
    Arithmetic,
    /// Atomics, in global or shared memory.
    Atomics,
    /// Waiting, with too few other warps to run meanwhile.
    Latency,
    /// A grid that leaves much of the card idle.
    #[serde(rename = "too few blocks")]
    Blocks,
    /// Copies between the host and the card.
    Copies,
    /// The fixed cost of each launch.
    Launches,
}

impl Limit {
    /// What it means, and what may help.
    pub fn advice(self) -> &'static str {
        match self {
            Self::Memory => "At the memory's bandwidth, only moving fewer bytes helps.",
            Self::Cache => {
                "To spare the cache, let lanes touch neighbouring elements, and reuse values."
            }
            Self::Shared => "To spare shared memory, avoid bank conflicts, and reuse values.",
            Self::Arithmetic => {
                "Where arithmetic is the limit, only fewer or cheaper instructions help."
            }
            Self::Atomics => "To spare atomics, add up within a warp or a block first.",
            Self::Latency => "To hide latency, ask for several values before you need the first.",
            Self::Blocks => {
                "With too few blocks, much of the card is idle. Share the work among more."
            }
            Self::Copies => "To spare the bus, copy less, or copy pinned memory while kernels run.",
            Self::Launches => {
                "Each launch has a fixed cost. Make fewer, or replay them as a graph."
            }
        }
    }
}

impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
