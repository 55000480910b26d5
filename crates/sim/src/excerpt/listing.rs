//! A module's decoded instructions, for those who read a [`Transcript`](super::Transcript).

use crate::program::{
    Cache, ClusterStep, Collective, Function, Instruction, Op, Program, Special, Strength,
};
use crate::ptx::Space;
use crate::{Module, Site};

/// A kind of memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Storage {
    /// Buffers and `__device__` variables.
    Global,
    /// A block's.
    Shared,
    /// A thread's.
    Local,
    /// `__constant__` variables.
    Constant,
}

impl Storage {
    pub(crate) fn of(space: Space) -> Storage {
        match space {
            Space::Shared => Storage::Shared,
            Space::Constant => Storage::Constant,
            Space::Local => Storage::Local,
            _ => Storage::Global,
        }
    }
}

/// One step. A PTX instruction becomes one or a few.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Step {
    /// The PTX instruction's opcode on its first step, and nothing on the others.
    pub opcode: String,
    /// What it does.
    pub deed: Deed,
    /// Its line, if that is in one of the program's own files.
    pub site: Option<Site>,
    /// The predicate that it depends on.
    pub guard: Option<u32>,
    /// The words that it reads. An address or a value of up to 64 bits is two, low word first.
    pub inputs: Vec<Word>,
    /// The registers that it writes.
    pub outputs: Vec<u32>,
    /// Whether it is in a kernel, and not in a function that one calls.
    pub is_in_kernel: bool,
    /// Its place in an order where each branch but a loop's leads forward.
    pub rank: u32,
    /// Whether it begins a loop that the assembler must not unroll.
    pub is_rolled: bool,
}

/// Thirty-two bits that a step reads.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Word {
    /// A register. No two functions share a number.
    Register(u32),
    /// A number in the code.
    Literal(u32),
}

/// What a step does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Deed {
    /// Arithmetic.
    Compute,
    /// A copy between registers, or of a value that a whole block shares.
    Move,
    /// Asks for the thread's or the lane's number.
    Identify,
    /// Reads memory.
    Load {
        /// What is added to the address.
        offset: i64,
        /// Whether it goes past the multiprocessor's cache.
        is_uncached: bool,
        /// Whether it need not see any store of the launch.
        is_read_only: bool,
    },
    /// Writes memory.
    Store {
        /// What is added to the address.
        offset: i64,
        /// Whether it is volatile or atomic.
        is_strong: bool,
    },
    /// Reads, changes and writes memory.
    Atomic,
    /// `cp.async`
    Copy,
    /// Ends a group of such copies.
    CommitCopies,
    /// Waits until at most this many groups are under way.
    AwaitCopies(u32),
    /// A bulk copy. Its touches are those of global memory, and of the barrier that it reports to.
    BulkCopy,
    /// Asks whether a phase of a barrier in memory is over.
    TestPhase,
    /// Starts a warp's part of a `wgmma`, which has 16 rows and a depth of 32 bytes.
    StartProduct {
        /// The columns of the sums.
        columns: u32,
        /// Whether only the right factor comes from shared memory.
        is_a_in_registers: bool,
    },
    /// Ends a group of such products.
    CommitProducts,
    /// Waits until at most this many groups are under way.
    AwaitProducts(u32),
    /// A barrier of the block or of its cluster.
    Barrier,
    /// A fence.
    Fence,
    /// A branch to this place in the listing.
    Branch(u32),
    /// A call. Its inputs are the arguments.
    Call,
    /// A return, or a jump through a table.
    Jump,
    /// A shuffle, a vote or the like.
    Exchange,
    /// A tensor core's product of 16 x 8 x `depth`.
    Multiply {
        /// The length of the sums.
        depth: u32,
        /// The width of a factor.
        bits: u32,
    },
    /// Anything else, such as a check of the simulator's own.
    Other,
}

impl Module {
    /// The steps of all its functions, one function after another.
    pub fn listing(&self) -> Vec<Step> {
        let program = &*self.0;
        let first_steps = starts(program, |function| function.code.len());
        let first_registers = starts(program, |function| function.rows);
        let functions =
            (program.functions.iter()).zip(first_steps.into_iter().zip(first_registers));
        let steps = functions.flat_map(|(function, firsts)| {
            let code = function.code.iter();
            code.map(move |it| step(program, function, it, firsts))
        });
        steps.collect()
    }
}

/// For each function, the sum of the sizes of those before it.
pub(super) fn starts(program: &Program, size: fn(&Function) -> usize) -> Vec<u32> {
    let sizes = program.functions.iter().map(|it| size(it) as u32);
    let advance = |next: &mut u32, size| Some(std::mem::replace(next, *next + size));
    sizes.scan(0, advance).collect()
}

fn step(
    program: &Program,
    function: &Function,
    instruction: &Instruction,
    (first_step, first_register): (u32, u32),
) -> Step {
    let first_literal = (function.rows - function.literals.len()) as u32;
    let word = |&row: &u32| match row.checked_sub(first_literal) {
        Some(literal) => Word::Literal(function.literals[literal as usize][0]),
        None => Word::Register(first_register + row),
    };
    let opcode = instruction.opcode.map(|it| &program.opcodes[it as usize]);
    let outputs = instruction.outputs.iter();
    Step {
        opcode: opcode.cloned().unwrap_or_default(),
        deed: deed(instruction, first_step),
        site: program.site(instruction.line),
        guard: instruction.guard.map(|(row, _)| first_register + row),
        inputs: instruction.inputs.iter().map(word).collect(),
        outputs: outputs.map(|row| first_register + row).collect(),
        is_in_kernel: function.is_kernel,
        rank: instruction.rank,
        is_rolled: instruction.is_rolled,
    }
}

fn deed(instruction: &Instruction, first_step: u32) -> Deed {
    match &instruction.op {
        Op::Compute(..) => Deed::Compute,
        Op::Special(Special::Thread(_) | Special::OfLane(_) | Special::Warp) => Deed::Identify,
        Op::Move | Op::Special(_) | Op::LocalAddress { .. } => Deed::Move,
        Op::Load(access) => Deed::Load {
            offset: access.offset,
            is_uncached: access.cache == Cache::Bypassed || access.strength != Strength::Weak,
            is_read_only: access.cache == Cache::ReadOnly,
        },
        Op::Store(access) | Op::SetUpBarrier(access) => Deed::Store {
            offset: access.offset,
            is_strong: access.strength != Strength::Weak,
        },
        Op::Atomic(_) | Op::Arrive { .. } => Deed::Atomic,
        Op::CopyAsync { .. } => Deed::Copy,
        Op::CommitCopies => Deed::CommitCopies,
        &Op::AwaitCopies(groups) => Deed::AwaitCopies(groups),
        Op::BulkCopy(_) => Deed::BulkCopy,
        Op::TestPhase(_) => Deed::TestPhase,
        Op::Product(product) => Deed::StartProduct {
            columns: instruction.outputs.len() as u32 * 64 / product.sum.bits,
            is_a_in_registers: product.is_a_in_registers,
        },
        Op::CommitProducts => Deed::CommitProducts,
        &Op::AwaitProducts(groups) => Deed::AwaitProducts(groups),
        Op::Barrier(barrier) if barrier.is_of_warpgroup => Deed::Other,
        Op::Barrier(_) | Op::Cluster(ClusterStep::Pass) => Deed::Barrier,
        Op::Fence(_) => Deed::Fence,
        &Op::Branch(target) => Deed::Branch(first_step + target as u32),
        Op::Call(_) => Deed::Call,
        Op::Switch(_) | Op::Return | Op::Exit | Op::Trap => Deed::Jump,
        &Op::Collective(Collective::Multiply { depth, factor, .. }) => Deed::Multiply {
            depth: depth as u32,
            bits: factor.bits,
        },
        Op::Collective(
            Collective::Deal { .. } | Collective::Collect { .. } | Collective::Synchronize,
        ) => Deed::Other,
        Op::Collective(_) => Deed::Exchange,
        Op::ExpectBytes(_) | Op::DeliverBytes(_) | Op::CommitStores | Op::AwaitStores(_) => {
            Deed::Other
        }
        Op::ProxyFence | Op::Cluster(_) => Deed::Other,
        Op::Observe(..) | Op::Check(_) | Op::Nothing | Op::Unsupported(_) => Deed::Other,
    }
}
