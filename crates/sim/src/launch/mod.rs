//! One launch of a kernel.
//!
//! Blocks run one after another, and within a block one warp at a time, each until it has to wait.
//! Only when a block spins or runs for long are more let in, as many as a GPU of this size would
//! hold, to take turns with it. The schedule depends on nothing but the program and its input.

mod access;
mod atomic;
mod attachment;
mod block;
mod calls;
mod collective;
mod compute;
mod copy;
mod frame;
mod heap;
mod locate;
mod matrix;
mod origins;
mod print;
mod races;
mod report;
mod step;

mod validate;
mod warp;

pub use attachment::Attachment;
pub use heap::Heap;
pub use report::Thread;

use crate::address::{self, Area};
use crate::memory::{Array, Store};
use crate::program::{Function, Line, NO_LINE, Program, RESERVED_SHARED};
use crate::race::{self, History, Timeline};
use crate::request::Patterns;
use crate::unset::Origin;
use crate::{
    Counters, Effects, Finding, MULTIPROCESSORS, Outcome, Profile, Shape, Site, resident_blocks,
};
use block::Block;
use report::Report;
use std::collections::VecDeque;
use std::sync::Arc;

/// The most memory that the frames of all warps may take.
const FRAME_MEMORY: usize = 256 << 20;

/// A block that ends was not endless, and gives its instructions back to the budget: in all, up to
/// this many times the budget.
const REFUNDS: u64 = 3;

/// Either the launch goes on, or a finding stops it.
type Flow<T = ()> = Result<T, Box<Finding>>;

/// The part of a machine that a launch works on.
pub struct Memory<'a> {
    pub buffers: &'a mut [Store],
    pub variables: &'a mut [Store],
    pub heap: &'a mut Heap,
    pub origins: &'a mut Vec<Origin>,
    /// The machine's number for each line of the program, and the sites so numbered.
    pub site_numbers: &'a [u32],
    pub sites: &'a [Site],
    /// The most memory that the race detector may take.
    pub history_limit: usize,
    /// Only a whole program's launch has one.
    pub attachment: Option<Attachment<'a>>,
}

/// An array outside the frames, and what has been done to it in this launch.
struct Region {
    store: Store,
    history: History,
    /// The atomics on each word; empty until there is one.
    atomics: Vec<u32>,
    /// What the history adds to the launch's `history_bytes`.
    footprint: usize,
}

impl Region {
    fn new(store: Store) -> Region {
        Region {
            history: History::new(store.array.bytes),
            store,
            atomics: Vec::new(),
            footprint: 0,
        }
    }
}

struct Launch<'a> {
    program: &'a Program,
    kernel: &'a Function,
    shape: Shape,
    /// The words of all arguments.
    arguments: Vec<u32>,
    memory: Memory<'a>,
    /// The buffers, then the variables, then allocations and the shared arrays of each block.
    regions: Vec<Region>,
    /// What a block has of each of the program's shared arrays.
    shared: Vec<Arc<Array>>,
    timeline: Timeline,
    patterns: Patterns,
    budget: u64,
    /// What is left of the budget.
    fuel: i64,
    refunded: u64,
    frame_bytes: usize,
    history_bytes: usize,
    /// How many signals have been left, which gives each new series its number.
    releases: u64,
    /// How many atomic or volatile requests have altered memory.
    signalled: u64,
    /// The regions that `malloc` has made.
    heap_regions: Vec<usize>,
    lines: Vec<Counters>,
    opcodes: Vec<u64>,
    printed: String,
    report: Report,
}

/// Runs a kernel.
pub fn run<'a>(
    program: &'a Program,
    name: &str,
    shape: Shape,
    arguments: &[Vec<u8>],
    budget: u64,
    memory: Memory<'a>,
) -> Effects {
    let (kernel, shared) = match validate::launch(program, name, shape, arguments) {
        Ok(found) => found,
        Err(finding) => {
            let mut effects = Effects::default();
            effects.outcome.findings.push(*finding);
            return effects;
        }
    };
    let word = |bytes: &[u8]| {
        bytes
            .iter()
            .rev()
            .fold(0, |word, &byte| word << 8 | u32::from(byte))
    };
    let heap_regions = (memory.buffers.len() + memory.variables.len()..)
        .take(memory.heap.allocations.len())
        .collect();
    let stores = memory
        .buffers
        .iter_mut()
        .chain(&mut *memory.variables)
        .chain(&mut memory.heap.allocations);
    let mut launch = Launch {
        program,
        kernel,
        shape,
        arguments: arguments
            .iter()
            .flat_map(|argument| argument.chunks(4).map(word))
            .collect(),
        regions: stores.map(std::mem::take).map(Region::new).collect(),
        report: Report::new(memory.origins.len()),
        memory,
        shared,
        timeline: Timeline::default(),
        patterns: Patterns::default(),
        budget,
        fuel: budget.try_into().unwrap_or(i64::MAX),
        refunded: 0,
        frame_bytes: 0,
        history_bytes: 0,
        releases: 0,
        signalled: 0,
        heap_regions,
        lines: vec![Counters::default(); program.sites.len()],
        opcodes: vec![0; program.opcodes.len()],
        printed: String::new(),
    };
    race::take_clock_work();
    let stop = launch.run_grid().err();
    launch.finish(stop)
}

impl Launch<'_> {
    fn threads(&self) -> usize {
        self.shape.block.iter().product::<u32>() as usize
    }

    fn shared_bytes(&self) -> u32 {
        self.shared.iter().map(|array| array.bytes).sum()
    }

    fn run_grid(&mut self) -> Flow {
        // Cooperative groups' scratch space comes on top of what a block asks for.
        let shared_bytes = self.shared_bytes() - self.shared[RESERVED_SHARED].bytes;
        let resident = resident_blocks(self.threads() as u32, shared_bytes).max(1);
        let capacity = (MULTIPROCESSORS * resident) as usize;
        let mut ended = 0;

        let mut waiting = 0..self
            .shape
            .grid
            .iter()
            .map(|&side| u64::from(side))
            .product();
        let (mut running, mut spare) = (VecDeque::new(), Vec::new());
        loop {
            let has_room = running.len() < capacity && self.frame_bytes < FRAME_MEMORY / 2;
            if (has_room || running.is_empty())
                && let Some(index) = waiting.next()
            {
                let mut block = spare.pop().unwrap_or_else(|| Block::new(self));
                block.start(self, index)?;
                running.push_back(block);
            }
            let Some(mut block) = running.pop_front() else {
                return Ok(());
            };
            let fuel = self.fuel;
            let has_ended = block.run(self)?;
            block.spent += fuel.abs_diff(self.fuel);
            ended += u64::from(has_ended);
            if let Some(attachment) = &mut self.memory.attachment {
                attachment.host.progress(ended);
            }
            if has_ended {
                self.refund(std::mem::take(&mut block.spent));
                spare.push(block);
            } else {
                running.push_back(block);
            }
        }
    }

    fn refund(&mut self, spent: u64) {
        let refund = match self.memory.attachment {
            // A program may run for as long as its blocks keep ending.
            Some(_) => self.budget.saturating_add_signed(-self.fuel),
            None => spent.min(self.budget.saturating_mul(REFUNDS) - self.refunded),
        };
        if refund > 0 && self.report.unset.is_none() {
            self.fuel = self.fuel.saturating_add_unsigned(refund);
            self.refunded += refund;
            self.report.endless = None;
        }
    }

    fn site(&self, line: Line) -> Option<Site> {
        self.program.site(if line == NO_LINE {
            self.kernel.line
        } else {
            line
        })
    }

    fn finish(mut self, stop: Option<Box<Finding>>) -> Effects {
        let mut effects = Effects::default();
        if let Some(attachment) = self.memory.attachment.take() {
            let address = |slot| address::base(Area::Buffer, slot);
            effects.footprints = attachment
                .footprints
                .finish(address, |line| self.site(line));
            effects.wild_address = attachment.wild_address;
        }
        let mut profile = Profile::default();
        for (site, &counters) in self.program.sites.iter().zip(&self.lines) {
            profile.total += counters;
            profile.lines.extend(
                site.clone()
                    .filter(|_| counters.instructions > 0)
                    .zip(Some(counters)),
            );
        }
        let opcodes = self
            .program
            .opcodes
            .iter()
            .zip(self.opcodes)
            .filter(|&(_, count)| count > 0);
        profile.opcodes = opcodes
            .map(|(opcode, count)| (opcode.clone(), count))
            .collect();

        let allocation = |&region: &usize| std::mem::take(&mut self.regions[region].store);
        self.memory.heap.allocations = self.heap_regions.iter().map(allocation).collect();
        let stores = self.memory.buffers.iter_mut().chain(self.memory.variables);
        stores
            .zip(self.regions)
            .for_each(|(store, region)| *store = region.store);
        if !self.report.unset_escaped {
            self.memory.origins.truncate(self.report.first_origin);
        }
        let finished = stop.is_none();
        effects.outcome = Outcome {
            findings: self.report.findings(stop),
            profile,
            printed: std::mem::take(&mut self.printed),
            finished,
        };
        effects
    }
}
