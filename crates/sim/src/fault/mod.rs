//! What can go wrong, as values. [`wording`] alone turns them into sentences.

mod pipeline;
pub mod wording;

pub use pipeline::{Actor, BarrierState, BulkMistake, Clash, PipelineFault, Tally, Trouble};

use crate::lanes::Lanes;
use crate::memory::Element;
use crate::program::{Function, Location, NO_LINE, Program};
use crate::ptx::Space;
use crate::race::Mode;
use crate::thread::Party;
use crate::unset::{Cause, Origin};
use crate::{Shape, Site};
use std::fmt;
use std::sync::Arc;

/// Either the launch goes on, or a fault stops it.
pub type Flow<T = ()> = Result<T, Box<Fault>>;

/// Something that a launch has found.
pub enum Fault {
    /// One thread's mistake.
    Thread(Party, Mistake),
    /// Threads wait at two different `__syncthreads`.
    SkippedBarrier {
        waiter: Party,
        skipper: Party,
    },
    /// All threads wait, and no barrier can fill.
    StuckBarrier {
        waiter: Party,
        others: Option<Location>,
    },
    /// A warp operation waits for a lane that waits elsewhere, or here with another mask.
    AbsentLane {
        waiter: Party,
        mask: Lanes,
        lane: usize,
        elsewhere: Option<Location>,
    },
    Pipeline(PipelineFault),
    Race(Race),
    Unset(UnsetUse),
    /// No mistake, but more than the simulator can do.
    Limit(Location, Limit),
}

/// What one thread can do wrong by itself.
pub enum Mistake {
    /// An access to an address that belongs to no array.
    Wild {
        verb: Verb,
        address: u64,
    },
    /// An access that is misaligned, or not wholly inside its array.
    Stray {
        verb: Verb,
        element: Element,
        is_aligned: bool,
        region: Region,
    },
    /// An index that leaves its row, which has `length` elements and begins at `row`.
    LeavesRow {
        row: Element,
        row_bytes: u32,
        index: i64,
        length: u32,
    },
    /// A `wmma` tile that begins at this element.
    TileStart(Element),
    /// A `wmma` stride that is not a `multiple` of so many elements.
    TileStride {
        stride: u32,
        multiple: u32,
    },
    WriteToConstant,
    /// An atomic on local or constant memory.
    PrivateAtomic,
    /// A `cp.async` that reads more than it writes.
    OverlongCopy {
        asked: u32,
        bytes: u32,
    },
    Bulk(BulkMistake),
    /// A `wgmma` descriptor that starts at this place of shared memory, where no array is.
    WildDescriptor(u32),
    /// One that leads to this piece, which is not inside its array.
    StrayDescriptor(Element),
    /// The lanes of a warp give different descriptors.
    UnevenDescriptor,
    /// A `wgmma` that lacks some of its four warps.
    PartialWarpgroup,
    /// An access to a block that a cluster of so many `members` does not have.
    NoSuchRank {
        rank: usize,
        members: usize,
    },
    /// A barrier in memory is used, by a copy or from another block, before it has been set up.
    BarrierNotSetUp {
        place: Element,
        is_own: bool,
    },
    /// A wait at a barrier in another block's memory.
    DistantWait,
    BadFree,
    BadCall,
    /// A jump through a table, with an index past its end.
    BadJump,
    /// Calls nest this deep.
    DeepRecursion(u32),
    Assertion(String),
    /// `grid.sync()` traps if it lacks its workspace.
    Trap {
        lacks_workspace: bool,
    },
    BadBarrier {
        number: u32,
        threads: u32,
    },
    /// It takes part in a warp operation whose mask leaves it out.
    OutsideMask(Lanes),
    /// It counts on which lanes `__activemask()` names, after they have parted.
    AssumedMembers,
    /// A matrix operation after other lanes have exited.
    PartialMatrix,
    /// The launch has used up a budget of this size.
    Endless(u64),
    /// It did so while all of the `resident` blocks were spinning, and others could not start.
    Crowded {
        resident: usize,
        blocks: u64,
    },
}

impl Mistake {
    /// Whether it is made by an instruction that C++ has no word for.
    pub fn is_in_assembly(&self) -> bool {
        use Mistake::*;
        matches!(
            self,
            Bulk(_)
                | WildDescriptor(_)
                | StrayDescriptor(_)
                | UnevenDescriptor
                | PartialWarpgroup
                | BarrierNotSetUp { .. }
                | DistantWait
        )
    }

    #[cold]
    pub fn by(self, party: Party) -> Box<Fault> {
        Box::new(Fault::Thread(party, self))
    }
}

/// What an access was meant to do.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verb {
    Read,
    Write,
    Update,
}

/// The kinds of array for which a stray index has different cures.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Region {
    Global,
    DynamicShared,
    /// One whose size the source declares.
    Declared,
}

/// Why one access may not see another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Hazard {
    Unordered,
    /// A plain load follows a lock or a flag with no fence.
    Unfenced,
    ReadOnlyCache,
}

/// Two accesses of which the later need not see the earlier.
pub struct Race {
    pub hazard: Hazard,
    pub space: Space,
    pub element: Element,
    pub earlier: (Party, Mode),
    pub later: (Party, Mode),
}

/// An unset value that has come to matter.
pub struct UnsetUse {
    pub origin: Origin,
    pub purpose: Purpose,
    pub site: Option<Site>,
}

/// What a value is used for, when none of its bits may be unset.
pub enum Purpose {
    Branch,
    Address,
    Barrier,
    Mask,
    Function,
    CopySize,
    AllocationSize,
    Free,
    /// The host reads it from this element.
    Output(Element),
}

/// A limit that a running launch has reached. Sizes are in bytes.
pub enum Limit {
    /// An instruction or a function, as the decoder describes it.
    Lacks(Box<str>),
    FrameMemory(usize),
    Frames(usize),
    RaceMemory(usize),
    ClusterArrays(usize),
    /// A block in which nothing can run, and nothing waits.
    Schedule,
}

impl Limit {
    #[cold]
    pub fn at(self, location: Location) -> Box<Fault> {
        Box::new(Fault::Limit(location, self))
    }
}

/// Why a launch does not begin, as a GPU's driver would not let it.
pub enum Refusal {
    NoKernel,
    /// The sizes of the parameters and of the arguments.
    Arguments {
        taken: Vec<usize>,
        given: Vec<usize>,
    },
    Shape(Shape),
    Threads {
        most: u64,
        given: u32,
    },
    StaticShared {
        bytes: u64,
        limit: u64,
    },
    Shared {
        bytes: u64,
        limit: u32,
    },
    /// The kernel declares clusters of other sides than the launch asks for.
    OtherCluster {
        declared: [u32; 3],
        asked: [u32; 3],
    },
    /// It needs clusters, and nobody gives their sides.
    NoCluster,
    ClusterSize {
        sides: [u32; 3],
        most: u32,
    },
    UnevenClusters {
        grid: [u32; 3],
        sides: [u32; 3],
    },
}

/// Why PTX does not become a module.
pub enum Rejection {
    /// What the parser says.
    Syntax(String),
    /// The limit that it is past, as the decoder describes it.
    TooLarge(String),
    ConstantMemory {
        bytes: u64,
        limit: u64,
    },
}

/// The launch in which something happened, as far as it takes to name its threads and lines.
#[derive(Clone)]
pub struct Scene {
    pub program: Arc<Program>,
    /// The kernel's index among the program's functions.
    pub kernel: usize,
    pub shape: Shape,
}

impl Scene {
    pub fn kernel(&self) -> &Function {
        &self.program.functions[self.kernel]
    }

    /// The line to show. Code that has none of its own is shown as the kernel's first.
    pub fn site(&self, location: Location) -> Option<Site> {
        self.program.site(match location.line {
            NO_LINE => self.kernel().line,
            line => line,
        })
    }
}

impl fmt::Debug for Scene {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        (&self.kernel().name, self.shape).fmt(formatter)
    }
}

/// Keeps causes and drops their consequences. A skipped barrier leads to races, a race to unset
/// values, and an unset value to anything.
pub fn causes(races: Vec<Race>, unset: Option<UnsetUse>, stop: Option<Fault>) -> Vec<Fault> {
    let races = races.into_iter().map(Fault::Race);
    let is_from_memory = |used: &UnsetUse| matches!(used.origin.cause, Cause::Memory { .. });
    match (unset, stop) {
        // A tile that is read too soon may not have been set yet.
        (
            _,
            Some(stop @ Fault::Pipeline(PipelineFault::Clash(_) | PipelineFault::StaleWait { .. })),
        ) => vec![stop],
        (Some(used), _) if !is_from_memory(&used) || races.len() == 0 => vec![Fault::Unset(used)],
        (_, Some(stop)) if stop.is_in_synchronisation() => vec![stop],
        (Some(_), _) => races.collect(),
        (None, stop) => races.chain(stop).collect(),
    }
}

impl Fault {
    fn is_in_synchronisation(&self) -> bool {
        use Mistake::{BadBarrier, OutsideMask, PartialMatrix};
        matches!(
            self,
            Fault::SkippedBarrier { .. }
                | Fault::StuckBarrier { .. }
                | Fault::AbsentLane { .. }
                | Fault::Thread(_, BadBarrier { .. } | OutsideMask(_) | PartialMatrix)
        )
    }
}
