//! What can go wrong with bulk copies, `wgmma`, barriers in memory and clusters.

use super::Fault;
use crate::listen::Engine;
use crate::memory::{Element, Spot};
use crate::program::{Line, Location};
use crate::ptx::Space;
use crate::race::Mode;
use crate::thread::{BlockIndex, Party};

/// A mistake in how threads keep in step with their copies, their products or their cluster.
pub enum PipelineFault {
    /// A phase has all its arrivals, and other bytes than it expects. The witness shows that.
    ByteCount {
        barrier: BarrierState,
        witness: Party,
    },
    /// A wait has ended at once, since its parity is that of a phase long over. The `user` has then
    /// touched a tile too soon.
    StaleWait {
        barrier: BarrierState,
        waiter: Party,
        user: Option<Party>,
    },
    /// A wait never ends, because the barrier is so many `unseen` phases ahead of the waiter.
    Missed {
        barrier: BarrierState,
        waiter: Party,
        unseen: u64,
    },
    /// A phase lacks arrivals, and nobody is left to make them.
    Stall {
        barrier: BarrierState,
        waiter: Party,
        other: Option<Party>,
    },
    /// An arrival at a phase that lacks only bytes.
    SurplusArrival {
        barrier: BarrierState,
        arriver: Party,
    },
    Clash(Clash),
    /// The sums of the `wgmma` on line `product` are used before they have been waited for.
    EarlyRead {
        reader: Party,
        product: Line,
    },
    /// A block's shared memory is used with nothing to keep the block from having exited.
    Departure {
        visitor: Party,
        place: Element,
        host: BlockIndex,
        exit: Location,
    },
}

impl PipelineFault {
    /// The thread that it is about.
    pub fn party(&self) -> Party {
        match *self {
            PipelineFault::ByteCount { witness: party, .. }
            | PipelineFault::StaleWait { waiter: party, .. }
            | PipelineFault::Missed { waiter: party, .. }
            | PipelineFault::Stall { waiter: party, .. }
            | PipelineFault::SurplusArrival { arriver: party, .. }
            | PipelineFault::Clash(Clash {
                later: (party, _), ..
            })
            | PipelineFault::EarlyRead { reader: party, .. }
            | PipelineFault::Departure { visitor: party, .. } => party,
        }
    }
}

impl From<PipelineFault> for Box<Fault> {
    #[cold]
    fn from(fault: PipelineFault) -> Box<Fault> {
        Box::new(Fault::Pipeline(fault))
    }
}

/// Some bytes of a phase, and who last added to them.
#[derive(Clone, Copy, Default)]
pub struct Tally {
    pub bytes: u64,
    pub by: Option<Party>,
}

impl Tally {
    pub fn add(&mut self, bytes: u32, by: Party) {
        (self.bytes, self.by) = (self.bytes + u64::from(bytes), Some(by));
    }
}

/// How far a barrier in memory has come.
pub struct BarrierState {
    pub place: Element,
    /// The number of the phase that is open, counted from 0.
    pub phase: u64,
    /// The arrivals that it has had, and those that it needs.
    pub arrivals: u32,
    pub needed: u32,
    pub expected: Tally,
    pub delivered: Tally,
}

/// Two uses of a tile, of which at least one goes on in the background.
pub struct Clash {
    pub place: Element,
    /// The block that has the tile.
    pub host: BlockIndex,
    pub later: (Party, Actor),
    pub earlier: (Party, Actor),
    pub trouble: Trouble,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trouble {
    Unordered,
    /// The same, where the earlier is a read of what only the later copy brings.
    NeverFilled,
    /// They are in order, but no proxy fence stands between them.
    Unfenced,
}

/// What a thread does with a tile.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Actor {
    Read,
    Write,
    /// It has a bulk copy write there, which reports to this barrier.
    Fill(Spot),
    /// It has a bulk copy read there.
    Drain,
    /// It has a `wgmma` read there.
    Product,
}

impl Actor {
    pub fn writes(self) -> bool {
        matches!(self, Actor::Write | Actor::Fill(_))
    }
}

impl From<Mode> for Actor {
    fn from(mode: Mode) -> Actor {
        match mode {
            Mode::Read | Mode::Poll | Mode::AtomicRead => Actor::Read,
            _ => Actor::Write,
        }
    }
}

impl From<Engine> for Actor {
    fn from(engine: Engine) -> Actor {
        match engine {
            Engine::Fill(barrier) => Actor::Fill(barrier),
            Engine::Send(_) | Engine::Store => Actor::Drain,
            Engine::Product => Actor::Product,
        }
    }
}

/// A bulk copy that a card would refuse.
pub enum BulkMistake {
    /// One end begins at an address that is no `multiple` of so many bytes.
    Start {
        start: Element,
        multiple: u32,
    },
    /// One end is not wholly inside its array.
    Stray {
        start: Element,
        bytes: u64,
        space: Space,
    },
    Size(u32),
    /// The bytes that should be a tensor map are none.
    NoMap,
    /// The tensor map is in local or shared memory.
    PrivateMap,
    /// So many coordinates are `given` for a map of another rank.
    Rank {
        given: usize,
        rank: usize,
    },
    /// A box's innermost coordinate is no `multiple` of so many elements.
    Column {
        column: i32,
        multiple: u32,
    },
    NegativeStore(i32),
    /// A multicast names more blocks than the cluster's `members`.
    Mask {
        mask: u32,
        members: usize,
    },
    /// The tile and its barrier are in different blocks.
    DistantBarrier,
}
