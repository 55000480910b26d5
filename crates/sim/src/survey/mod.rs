//! What a launch measures only on request: how its work is shared out, and how long threads wait.
//!
//! The [`Profile`](crate::Profile) says how much was executed. An [`Effort`] says whether it was
//! done in parallel, which is what tells a technique from a token of it.

mod balance;
mod chain;
mod dissent;
mod overflow;
mod overlap;
mod prefetch;
mod sample;

pub use dissent::Dissent;
pub(crate) use sample::run_sample;

use crate::launch::Plan;
use crate::listen::{Action, Event, Haul, Issue};
use crate::memory::{Home, Seat};
use crate::program::{Program, Role};
use crate::ptx::Space;
use crate::thread::WarpIndex;
use crate::{MULTIPROCESSORS, Outcome, Site};
use balance::Balance;
use chain::Chains;
use dissent::Comparisons;
use overflow::Overflows;
use overlap::Overlap;
use prefetch::Prefetch;
use serde::Serialize;
use std::ops::AddAssign;

/// How to run a launch, and what to find out about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Survey {
    /// Whether to measure the [`Effort`], apart from the costly parts below.
    pub effort: bool,
    /// Whether to measure its `chain` too.
    pub chain: bool,
    /// Whether to measure its `awaited_loads` and `early_loads` too.
    pub prefetch: bool,
    /// Whether to look for [`Surveyed::overflows`] too.
    pub overflows: bool,
    /// Whether to look for [`Surveyed::dissents`] too.
    pub dissents: bool,
    /// If set, blocks from all over the grid run until they have taken this many instructions, and
    /// the rest are left out. The last block always runs.
    pub sample: Option<u64>,
    /// The instructions after which a block lets others have a turn, even if it does not spin.
    pub block_turn: u64,
    /// The size of the card.
    pub multiprocessors: u32,
    /// If set, a [`Trace`](crate::Trace) is made, with room for so many steps.
    pub trace: Option<u32>,
    /// If set, only this part of the launch runs, for the sake of [`Surveyed::transcript`].
    pub excerpt: Option<crate::excerpt::Excerpt>,
}

impl Default for Survey {
    fn default() -> Survey {
        Survey {
            effort: false,
            chain: false,
            prefetch: false,
            overflows: false,
            dissents: false,
            sample: None,
            block_turn: 1 << 19,
            multiprocessors: MULTIPROCESSORS,
            trace: None,
            excerpt: None,
        }
    }
}

/// What a surveyed launch did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Surveyed {
    /// Its findings, counts and output.
    pub outcome: Outcome,
    /// The measures that were asked for. The others are zero.
    pub effort: Effort,
    /// The lines on which a product of two 32-bit integers did not fit an `int`.
    pub overflows: Vec<Site>,
    /// The comparisons of floats that came out differently for a few threads than for the rest.
    pub dissents: Vec<Dissent>,
    /// Its steps, if they were asked for.
    pub trace: Option<crate::Trace>,
    /// Whether a sample left out any block.
    pub is_partial: bool,
    /// What the block of an excerpt did.
    pub transcript: crate::excerpt::Transcript,
    /// The smallest `__device__` variable that no longer has its first value, and who changed it.
    pub leftover: Option<(String, Site)>,
}

/// How the work of some launches was shared out and overlapped.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Effort {
    /// The instructions of each launch's busiest thread.
    pub busiest_thread: u64,
    /// The instructions of each launch's average thread.
    pub average_thread: u64,
    /// Places in shared or global memory that requests stored to, and atomics for each thread.
    pub values_stored: u64,
    /// Words that threads read or wrote in local memory.
    pub local_accesses: u64,
    /// The longest series of reads of which each has to follow the one before. Sums keep the larger.
    pub chain: u64,
    /// Words that a warp asked of global memory, and later used or waited for.
    pub awaited_loads: u64,
    /// Those of them for which it had products to work on meanwhile.
    pub early_loads: u64,
    /// Bulk copies, with or without a tensor map. One that goes to several blocks counts once.
    pub bulk_copies: u64,
    /// The bytes that those read from global memory.
    pub bulk_load_bytes: u64,
    /// The bytes that they wrote to global memory.
    pub bulk_store_bytes: u64,
    /// The bytes that they brought to other blocks than the one that asked.
    pub multicast_bytes: u64,
    /// `wgmma` products, counted once for a warpgroup.
    pub warpgroup_products: u64,
    /// A warp's instructions on floats, while it had committed products and not waited for them.
    pub overlapped_instructions: u64,
}

impl AddAssign for Effort {
    fn add_assign(&mut self, other: Effort) {
        self.busiest_thread += other.busiest_thread;
        self.average_thread += other.average_thread;
        self.values_stored += other.values_stored;
        self.local_accesses += other.local_accesses;
        self.chain = self.chain.max(other.chain);
        self.awaited_loads += other.awaited_loads;
        self.early_loads += other.early_loads;
        self.bulk_copies += other.bulk_copies;
        self.bulk_load_bytes += other.bulk_load_bytes;
        self.bulk_store_bytes += other.bulk_store_bytes;
        self.multicast_bytes += other.multicast_bytes;
        self.warpgroup_products += other.warpgroup_products;
        self.overlapped_instructions += other.overlapped_instructions;
    }
}

/// The listener that makes a launch's [`Effort`].
pub(crate) struct Surveyor {
    warps_per_block: usize,
    /// The number of the running block's first warp, among the warps of all seats.
    first_warp: usize,
    effort: Effort,
    balance: Balance,
    chains: Option<Chains>,
    prefetch: Option<Prefetch>,
    overlap: Option<Overlap>,
    overflows: Option<Overflows>,
    comparisons: Option<Comparisons>,
}

impl Surveyor {
    /// One for this launch, if it has been asked for. It must hear of all blocks, on one core.
    pub fn for_plan(plan: &Plan) -> Option<Box<Surveyor>> {
        let (survey, program) = (plan.terms.survey, &plan.scene.program);
        survey.effort.then(|| {
            Box::new(Surveyor {
                warps_per_block: plan.warps(),
                first_warp: 0,
                effort: Effort::default(),
                balance: Balance::default(),
                chains: survey.chain.then(Chains::default),
                prefetch: survey.prefetch.then(|| Prefetch::new(program)),
                overlap: program.has_pipelines.then(|| Overlap::new(program)),
                overflows: survey.overflows.then(|| Overflows::new(program)),
                comparisons: survey.dissents.then(|| Comparisons::new(program)),
            })
        })
    }

    pub fn start_block(&mut self, seat: &Seat, threads: usize) {
        let warps = seat.number * self.warps_per_block..(seat.number + 1) * self.warps_per_block;
        self.balance.start_block(warps.clone(), threads);
        if let Some(chains) = &mut self.chains {
            chains.start_block(warps.clone());
        }
        if let Some(comparisons) = &mut self.comparisons {
            comparisons.start_block(warps.clone());
        }
        if let Some(overlap) = &mut self.overlap {
            overlap.start_block(warps.clone());
        }
        if let Some(prefetch) = &mut self.prefetch {
            prefetch.start_block(warps);
        }
    }

    pub fn resume_block(&mut self, seat: &Seat) {
        self.first_warp = seat.number * self.warps_per_block;
    }

    #[inline(never)]
    pub fn instruction(&mut self, issue: Issue) {
        let warp = self.number(issue.warp);
        self.balance.instruction(warp, issue);
        if let Some(chains) = &mut self.chains {
            chains.instruction(warp, issue);
        }
        if let Some(prefetch) = &mut self.prefetch {
            prefetch.instruction(warp, issue);
        }
        if let Some(overlap) = &mut self.overlap {
            overlap.instruction(warp, issue);
        }
        if let Some(overflows) = &mut self.overflows {
            overflows.instruction(issue);
        }
        if let Some(comparisons) = &mut self.comparisons {
            comparisons.instruction(warp, issue);
        }
    }

    #[inline(never)]
    pub fn access(&mut self, event: &Event) {
        if event.access.role == Role::Observation {
            return;
        }
        let (warp, request) = (self.number(event.here.warp), event.request);
        let threads = u64::from(request.lanes.count());
        match (event.home, event.action) {
            // A narrow parameter is loaded from the frame here, but is no local memory on a card.
            (Home::Local { .. }, _) if event.access.space == Space::Parameter => {}
            (Home::Local { .. }, _) => {
                self.effort.local_accesses += threads * u64::from(request.bytes.div_ceil(4));
            }
            (_, Action::Write { .. } | Action::Copy { .. }) => {
                self.effort.values_stored += u64::from(request.places());
            }
            (_, Action::Update { .. }) => self.effort.values_stored += threads,
            _ => {}
        }
        if let Some(chains) = &mut self.chains {
            chains.access(warp, event);
        }
        if let Some(prefetch) = &mut self.prefetch
            && matches!(
                (event.home, event.action),
                (Home::Stored(_, Space::Global), Action::Read)
            )
        {
            prefetch.global_read(warp);
        }
        if let Some(comparisons) = &mut self.comparisons
            && let (Home::Stored(array, Space::Global), Action::Write { .. }) =
                (event.home, event.action)
        {
            comparisons.global_write(warp, array, event);
        }
    }

    pub fn bulk_copy(&mut self, haul: Haul) {
        self.effort.bulk_copies += 1;
        self.effort.bulk_load_bytes += haul.loaded.bytes;
        self.effort.bulk_store_bytes += haul.stored.bytes;
        self.effort.multicast_bytes += haul.passed_on;
    }

    pub fn overflows(&self, program: &Program) -> Vec<Site> {
        self.overflows
            .as_ref()
            .map_or_else(Vec::new, |it| it.sites(program))
    }

    pub fn dissents(&self, program: &Program) -> Vec<Dissent> {
        let comparisons = self.comparisons.as_ref();
        comparisons.map_or_else(Vec::new, |it| it.dissents(program))
    }

    pub fn finish(self) -> Effort {
        let (busiest_thread, average_thread) = self.balance.finish();
        let (awaited_loads, early_loads) = self.prefetch.map_or((0, 0), Prefetch::finish);
        Effort {
            busiest_thread,
            average_thread,
            chain: self.chains.map_or(0, Chains::finish),
            awaited_loads,
            early_loads,
            warpgroup_products: self.overlap.as_ref().map_or(0, |it| it.products),
            overlapped_instructions: self.overlap.map_or(0, |it| it.instructions),
            ..self.effort
        }
    }

    fn number(&self, warp: WarpIndex) -> usize {
        self.first_warp + warp.0
    }
}

/// The state of a block's warps, in a table that grows to hold them.
fn seat<T: Default>(table: &mut Vec<T>, warps: std::ops::Range<usize>) -> &mut [T] {
    table.resize_with(table.len().max(warps.end), T::default);
    &mut table[warps]
}
