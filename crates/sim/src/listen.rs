//! The one point at which a launch announces what it does.
//!
//! The interpreter knows only [`Listeners`]. To measure something new, write a type that keeps its
//! own state, give it a field there, and pass on to it the announcements that it needs.

use crate::counts::Counts;
use crate::excerpt::Scribe;
use crate::footprint::Recorder;
use crate::lanes::Lanes;
use crate::memory::{Array, ArrayId, Element, Home, Request, Seat, Spot};
use crate::program::{Access, Instruction, Line, Location, Scope, Strength};
use crate::race::Detector;
use crate::survey::Surveyor;
use crate::thread::{BlockIndex, Here, ThreadIndex, WarpIndex, Warps};
use crate::trace::Tracer;
use crate::warp::Frame;
use std::ops::Range;
use std::sync::Arc;

/// An instruction that some lanes of a warp are about to execute.
#[derive(Clone, Copy)]
pub struct Issue<'e> {
    pub instruction: &'e Instruction,
    pub warp: WarpIndex,
    /// The registers that it is about to read.
    pub frame: &'e Frame<'e>,
    /// The line that it is charged to.
    pub line: Line,
    /// The lanes that have come to it, and those of them whose guard holds.
    pub present: Lanes,
    pub executing: Lanes,
}

/// An access to memory that has just been made. It is aligned, and inside its array.
#[derive(Clone, Copy)]
pub struct Event<'e> {
    pub here: Here,
    pub home: Home,
    pub array: &'e Arc<Array>,
    pub request: &'e Request,
    pub access: &'e Access,
    pub action: Action,
}

impl Event<'_> {
    pub fn element_at(&self, offset: u32) -> Element {
        Element {
            array: self.array.clone(),
            offset: offset.into(),
            width: self.request.bytes,
        }
    }
}

/// What an access did. The lanes that have `altered` memory left it with another value.
#[derive(Clone, Copy)]
pub enum Action {
    Read,
    Write {
        altered: Lanes,
    },
    /// The write of a `cp.async`.
    Copy {
        altered: Lanes,
    },
    /// An atomic. All lanes have `stored`, but for those whose comparison failed.
    Update {
        scope: Scope,
        is_result_used: bool,
        altered: Lanes,
        stored: Lanes,
    },
    /// An arrival at a barrier in memory, which may be the last of a phase. Lanes that are sure
    /// to do nothing else until then say that it `waits`.
    Arrive {
        completes: bool,
        waits: bool,
    },
    /// A test of such a barrier. The lanes that have `passed` found their phase over.
    Test {
        passed: Lanes,
    },
}

impl Action {
    pub fn altered(self) -> Lanes {
        match self {
            Action::Write { altered }
            | Action::Copy { altered }
            | Action::Update { altered, .. } => altered,
            _ => Lanes::NONE,
        }
    }

    pub fn is_result_used(self) -> bool {
        matches!(
            self,
            Action::Update {
                is_result_used: true,
                ..
            }
        )
    }
}

/// A step by which threads get in order with each other, or with their copies.
#[derive(Clone, Copy)]
pub enum Synchronisation {
    /// All threads of the block pass the barrier with this number.
    Barrier(usize),
    /// A warp reaches a barrier that not all warps wait at.
    ReachNamed(usize, WarpIndex),
    /// That barrier opens for the warps that wait there.
    OpenNamed(usize, Warps),
    /// `__syncwarp`
    Warp(WarpIndex, Lanes),
    /// A shuffle, a vote or the like, by which one lane may tell others what it has acquired.
    Exchange(WarpIndex, Lanes),
    Fence(WarpIndex, Lanes, Scope),
    CommitCopies(WarpIndex, Lanes),
    /// The lanes wait for their copies, apart from so many of their latest groups.
    AwaitCopies(WarpIndex, Lanes, u32),
    Pipeline(Pipeline),
}

/// Such a step, where work in the background or another block takes part.
#[derive(Clone, Copy)]
pub enum Pipeline {
    /// A thread's bulk copy reports to a barrier in memory.
    Deliver(ThreadIndex, Spot),
    /// A phase ends that has waited for such copies.
    EndPhase(Spot),
    CommitStores(WarpIndex, Lanes),
    /// The lanes wait for their bulk stores, apart from so many of their latest groups.
    AwaitStores(WarpIndex, Lanes, u32),
    CommitProducts(WarpIndex),
    /// The same for the products of a warp, once its whole warpgroup has come there.
    AwaitProducts(WarpIndex, u32),
    ProxyFence(WarpIndex, Lanes),
    /// Lanes reach the cluster's barrier. It opens when all have, and then they pass it.
    ReachCluster(WarpIndex, Lanes),
    OpenCluster,
    PassCluster(WarpIndex, Lanes),
}

/// What works on shared memory in the background.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Engine {
    /// A bulk copy writes there, and reports to this barrier.
    Fill(Spot),
    /// Such a copy reads there, on its way to another block.
    Send(Spot),
    /// A bulk copy reads there, on its way to global memory.
    Store,
    /// A `wgmma` reads there.
    Product,
}

impl Engine {
    pub fn writes(self) -> bool {
        matches!(self, Engine::Fill(_))
    }
}

/// The work on a shared array that a lane has just given to an engine.
pub struct Sweep<'e> {
    pub here: Here,
    pub lane: usize,
    pub engine: Engine,
    pub array: ArrayId,
    pub declared: &'e Arc<Array>,
    /// The offset of each piece of 16 bytes.
    pub pieces: &'e [u32],
}

/// What one bulk copy has moved.
#[derive(Clone, Copy, Default)]
pub struct Haul {
    /// From and to global memory.
    pub loaded: Traffic,
    pub stored: Traffic,
    /// The bytes that went to other blocks.
    pub passed_on: u64,
}

#[derive(Clone, Copy, Default)]
pub struct Traffic {
    pub bytes: u64,
    pub sectors: u64,
}

impl Traffic {
    pub fn add(&mut self, range: &Range<u32>) {
        self.bytes += range.len() as u64;
        self.sectors += u64::from(range.end.div_ceil(32) - range.start / 32);
    }
}

/// Something that a warp does, and that has a counter of its own.
#[derive(Clone, Copy)]
pub enum Occurrence {
    Divergence,
    BarrierArrival,
    Shuffle,
}

pub struct Listeners {
    pub races: Detector,
    pub counts: Counts,
    /// Only where someone wants them.
    pub footprints: Option<Recorder>,
    pub tracer: Option<Box<Tracer>>,
    pub surveyor: Option<Box<Surveyor>>,
    /// If there is one, it alone hears of accesses.
    pub scribe: Option<Box<Scribe>>,
    /// How many atomic or volatile requests have altered memory, and so may have ended a spin.
    pub signals: u64,
}

impl Listeners {
    /// A block of so many threads takes a seat.
    pub fn start_block(&mut self, seat: &Seat, block: BlockIndex, threads: usize) {
        self.races.start_block(seat, block, threads);
        if let Some(tracer) = &mut self.tracer {
            tracer.start_block(seat, block);
        }
        if let Some(surveyor) = &mut self.surveyor {
            surveyor.start_block(seat, threads);
        }
        if let Some(scribe) = &mut self.scribe {
            scribe.start_block(seat, block);
        }
    }

    /// The block in a seat begins a turn. Until the next, all that is announced is that block's.
    pub fn resume_block(&mut self, seat: &Seat) {
        self.races.resume_block(seat);
        if let Some(tracer) = &mut self.tracer {
            tracer.resume_block(seat);
        }
        if let Some(surveyor) = &mut self.surveyor {
            surveyor.resume_block(seat);
        }
        if let Some(scribe) = &mut self.scribe {
            scribe.resume_block(seat);
        }
    }

    #[inline(always)]
    pub fn instruction(&mut self, issue: Issue) {
        if let Some(scribe) = &mut self.scribe {
            return scribe.instruction(issue);
        }
        self.counts.instruction(issue);
        if let Some(tracer) = &mut self.tracer {
            tracer.instruction(issue);
        }
        if let Some(surveyor) = &mut self.surveyor {
            surveyor.instruction(issue);
        }
    }

    #[inline(always)]
    pub fn access(&mut self, event: &Event) {
        let is_signal =
            event.access.strength != Strength::Weak && !event.action.altered().is_empty();
        self.signals += u64::from(is_signal);
        if let Some(scribe) = &mut self.scribe {
            return scribe.access(event);
        }
        self.counts.access(event);
        self.races.access(event);
        if let Some(tracer) = &mut self.tracer {
            tracer.access(event);
        }
        if let Some(surveyor) = &mut self.surveyor {
            surveyor.access(event);
        }
        if let Some(footprints) = &mut self.footprints {
            footprints.access(event);
        }
    }

    pub fn sweep(&mut self, sweep: &Sweep) {
        if self.scribe.is_none() {
            self.races.sweep(sweep);
        }
    }

    pub fn bulk_copy(&mut self, line: Line, haul: Haul) {
        self.counts.bulk_copy(line, haul);
        if let Some(surveyor) = &mut self.surveyor {
            surveyor.bulk_copy(haul);
        }
    }

    /// The running block's last thread has exited at this place.
    pub fn end_block(&mut self, exit: Location) {
        self.races.end_block(exit);
    }

    /// A kernel frees an allocation.
    pub fn free(&mut self, array: ArrayId) {
        self.races.forget(array);
    }

    pub fn synchronisation(&mut self, step: Synchronisation) {
        self.races.synchronisation(step);
        if let Some(tracer) = &mut self.tracer {
            tracer.synchronisation(step);
        }
    }

    #[inline(always)]
    pub fn occurrence(&mut self, line: Line, occurrence: Occurrence) {
        self.counts.occurrence(line, occurrence);
    }
}
