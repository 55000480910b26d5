//! The operations that instructions are decoded to.

use crate::alu::wide::Wide;
use crate::alu::{Formula, Scalar, Spread};
use crate::lanes::Lanes;
use crate::ptx::{Space, Type};
use std::sync::Arc;

/// What an instruction does. Each variant says how its inputs are laid out; an address or a
/// value of up to 64 bits is two rows, low word first.
pub enum Op {
    /// Copies each input to its output.
    Move,
    /// Inputs: each operand.
    Compute(Box<Formula>, Option<Wide>),
    Special(Special),
    /// The address of a byte of one of the function's local arrays.
    LocalAddress {
        array: usize,
        offset: i64,
    },
    /// Inputs: the address. Outputs: whole words, or less than one extended with zeros.
    Load(Access),
    /// Checks a read for races, and does nothing else. Inputs: the address, and a predicate that
    /// must have the given value.
    Observe(Access, bool),
    Check(Check),
    /// Inputs: the address, then the words.
    Store(Access),
    /// Inputs: the address and two values.
    Atomic(Arc<Atomic>),
    /// `cp.async`. Inputs: both addresses, then how many bytes to read before filling with zeros.
    CopyAsync {
        to: Access,
        from: Access,
    },
    CommitCopies,
    /// Waits until at most this many groups of copies are under way.
    AwaitCopies(u32),
    /// A [`Op::Store`] that sets up a barrier in memory.
    SetUpBarrier(Access),
    /// Tells such a barrier to wait for copies too. Inputs: its address, and their bytes.
    ExpectBytes(Access),
    /// Tells it that some of those bytes have come, with the same inputs.
    DeliverBytes(Access),
    /// Arrives at a barrier in memory. Inputs: its address, how many arrivals this stands for, and
    /// how many of those will not come again. Outputs: its state before.
    Arrive {
        access: Access,
        /// Whether the thread does nothing else until the phase is over.
        waits: bool,
    },
    /// Asks whether a phase of such a barrier is over. Inputs: its address, and a word whose top
    /// bit is the phase's parity.
    TestPhase(Access),
    /// Inputs: the addresses of the tile, of the other end or the tensor map, and of the barrier;
    /// the mask of a multicast; the size of a plain copy; and the coordinates of a box.
    BulkCopy(BulkCopy),
    CommitStores,
    /// Waits until at most this many groups of bulk stores are under way.
    AwaitStores(u32),
    /// `wgmma`. Inputs: whether it adds to the sums, B's descriptor, A's descriptor or its four
    /// registers, and the sums.
    Product(Product),
    CommitProducts,
    /// Waits until at most this many groups of those are under way.
    AwaitProducts(u32),
    Cluster(ClusterStep),
    /// Lets bulk copies and `wgmma` see the stores to shared memory that came before.
    ProxyFence,
    Fence(Scope),
    Branch(usize),
    /// Inputs: an index into the targets.
    Switch(Box<[usize]>),
    /// Inputs: the rows of all arguments. Outputs: those of the results.
    Call(Callee),
    Return,
    Exit,
    Trap,
    /// Inputs: its number, how many threads take part or else 0, and the predicate to reduce.
    Barrier(Barrier),
    /// Inputs: the mask of lanes that take part, then the operands.
    Collective(Collective),
    Nothing,
    /// The instruction that could not be decoded, or the function that is missing, in words.
    Unsupported(Box<str>),
}

impl Op {
    /// The instructions that this one may jump to.
    pub fn targets(&mut self) -> &mut [usize] {
        match self {
            Op::Branch(target) => std::slice::from_mut(target),
            Op::Switch(targets) => targets,
            _ => &mut [],
        }
    }

    /// Whether a lane that executes it never goes on to the next instruction.
    pub fn jumps(&self) -> bool {
        matches!(
            self,
            Op::Branch(_) | Op::Switch(_) | Op::Return | Op::Exit | Op::Trap
        )
    }
}

/// A special register, with its axis if it has three.
#[derive(Clone, Copy)]
pub enum Special {
    Thread(usize),
    BlockSize(usize),
    Block(usize),
    GridSize(usize),
    /// The cluster's place in the grid, and how many the grid has.
    Cluster(usize),
    Clusters(usize),
    /// The block's place in its cluster, and how many that has.
    Member(usize),
    Members(usize),
    /// The same two, counted along all axes.
    Rank,
    Ranks,
    HasClusters,
    Warp,
    Multiprocessor,
    DynamicSharedBytes,
    Clock,
    ActiveMask,
    /// The same, in code that takes for granted which lanes it names.
    AssumedMask,
    /// The address that `grid.sync()` works at, shifted right by this many bits.
    Workspace(u32),
    /// A function of the lane's number.
    OfLane(fn(u32) -> u32),
}

/// The threads that a fence or an atomic has effect among.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    Block,
    Device,
}

/// What an access promises to other threads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Strength {
    Weak,
    Volatile,
    /// A volatile load whose value may decide a branch, as a flag's does.
    Poll,
    /// Such a load in a loop that goes on until the value is right.
    Wait,
    Atomic(Scope),
}

/// How a load from global memory uses its multiprocessor's cache, which other ones do not keep fresh.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Cache {
    Usual,
    /// As by `__ldg`. It need not see any store of the same launch.
    ReadOnly,
    Bypassed,
}

/// Something that an access relies on, beyond being aligned and inside its array.
#[derive(Clone, Copy)]
pub enum Check {
    /// An index stays in its row. Inputs: the row's address, and the index times `step`.
    Subscript { row_bytes: u32, step: u32 },
    /// A `wmma` tile is aligned. Inputs: its address, and its stride in elements of this access.
    Tile(Access),
}

/// How an instruction touches memory.
#[derive(Clone, Copy)]
pub struct Access {
    pub space: Space,
    pub bytes: u32,
    /// Added to the address.
    pub offset: i64,
    /// Whether the address has no high word, and so wraps round at 32 bits.
    pub is_short: bool,
    pub strength: Strength,
    pub cache: Cache,
    /// Whether later loads are sure to see all that it has learnt of, with no fence.
    pub acquires: bool,
    /// The lanes that give an address.
    pub lanes: Lanes,
    pub role: Role,
}

/// The optimiser may load what only some lanes need. Such a load is decoded in two parts.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    /// An access in one part.
    Whole,
    /// The load itself, which counts but cannot race.
    Speculation,
    /// The [`Op::Observe`] of what is needed, which can race but does not count.
    Observation,
}

/// A read, a change and a write in one.
pub struct Atomic {
    pub access: Access,
    pub scope: Scope,
    pub operation: &'static str,
    pub spread: Spread,
    /// The change, in global and in shared memory.
    pub updates: [Scalar; 2],
}

#[derive(Clone, Copy)]
pub enum Callee {
    Function(usize),
    /// The function whose address comes before the arguments.
    Pointer,
    Print,
    Allocate,
    Free,
    FailAssertion,
}

/// What a vote or a barrier makes of its threads' predicates.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Vote {
    All,
    Any,
    Uniform,
    Count,
    Ballot,
}

#[derive(Clone, Copy)]
pub struct Barrier {
    /// False for `bar.arrive`.
    pub waits: bool,
    /// Whether all threads must execute this very instruction.
    pub aligned: bool,
    pub vote: Option<Vote>,
    /// Whether it is where the warps of a `wgmma` wait for each other, which orders no access.
    pub is_of_warpgroup: bool,
}

#[derive(Clone, Copy)]
pub struct BulkCopy {
    pub route: Route,
    pub is_multicast: bool,
    /// For a store that combines, the operation. Its type is the tensor map's, if it names none.
    pub update: Option<(&'static str, Option<Type>)>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Route {
    /// From global to shared memory.
    Load,
    /// From shared to global memory.
    Store,
    /// From shared memory to that of another block.
    Send,
}

/// The kind of a `wgmma`. It has as many columns as its sums hold.
#[derive(Clone, Copy)]
pub struct Product {
    pub factor: Type,
    pub sum: Type,
    pub is_a_in_registers: bool,
    /// For A and for B, whether neighbours in memory belong to different sums.
    pub are_transposed: [bool; 2],
    pub negates: bool,
}

#[derive(Clone, Copy)]
pub enum ClusterStep {
    /// Arrives at the cluster's barrier, waits until that opens, and goes through it.
    Arrive,
    Wait,
    Pass,
    /// `mapa`. Inputs: the low word of a shared address, and a rank.
    Map,
    /// `getctarank`, with the same inputs.
    Rank,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shuffle {
    Up,
    Down,
    Butterfly,
    Index,
}

/// An operation for which lanes of a warp wait for each other.
#[derive(Clone, PartialEq, Eq)]
pub enum Collective {
    Synchronize,
    Shuffle(Shuffle),
    Vote(Vote),
    MatchAny,
    MatchAll,
    Reduce(&'static str, Type),
    /// The second half of `ldmatrix`: deals out the rows that the lanes have loaded.
    Deal {
        transpose: bool,
    },
    /// The first half of `stmatrix`: gives lanes the rows that they are to store.
    Collect {
        transpose: bool,
    },
    /// Outputs: the lane that is chosen, and whether it is this one.
    Elect,
    /// `mma` of shape 16 x 8 x `depth`.
    Multiply {
        depth: usize,
        factor: Type,
        sum: Type,
    },
}
