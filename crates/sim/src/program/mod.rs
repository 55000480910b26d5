//! PTX decoded for execution.
//!
//! A frame is a table of rows, each with one 32-bit word for every lane. Its first rows are the
//! function's parameters and local memory, then come registers, and last its literals; a 64-bit
//! value takes two rows. So an instruction is an operation, the rows that it reads and the rows that
//! it writes.

mod access;
mod builder;
mod bulk;
mod cluster;
mod control;
mod decode;
mod flow;
mod layout;
mod link;
mod mbarrier;
mod membership;
mod op;
mod operands;
mod registers;
mod speculation;
mod tensor;
mod waits;
mod warpgroup;
mod wrappers;

pub use access::weak;
pub use layout::WINDOW;
pub use link::{Placement, link};
pub use op::*;

use crate::Site;
use crate::lanes::Row;
use crate::memory::{Array, Store};
use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

/// The number of a row.
pub type Register = u32;
/// While a function is being decoded, literals are numbered from here.
const LITERAL: Register = 1 << 31;
/// The literal 0.
const ZERO: Register = LITERAL;

/// An index into [`Program::sites`].
pub type Line = u32;
/// The line of code that is not in the main source file.
pub const NO_LINE: Line = 0;
/// The most instructions, and the most lines, of a module.
pub const CODE_LIMIT: usize = 1 << 20;

/// The shared array that the driver adds to each block, for cooperative groups to work in.
pub const RESERVED_SHARED: usize = 1;

/// A line of the program's own files, and the calls that led there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    pub line: Line,
    /// The innermost call, and the outermost if that is another.
    pub calls: [Line; 2],
}

impl Location {
    /// A line whose calls are not known.
    pub fn at(line: Line) -> Location {
        Location {
            line,
            calls: [NO_LINE; 2],
        }
    }

    /// A line of the function that is called here. Code from a header counts as the call itself.
    #[inline(always)]
    pub fn inside(self, line: Line) -> Location {
        match (line, self.calls) {
            (NO_LINE, _) => self,
            (_, [outermost, NO_LINE] | [_, outermost]) => Location {
                line,
                calls: [self.line, outermost],
            },
        }
    }
}

/// A module.
#[derive(Default)]
pub struct Program {
    pub functions: Vec<Function>,
    /// The `__device__` and `__constant__` variables.
    pub variables: Vec<Variable>,
    /// Whether those are buffers of the machine that it was linked into.
    pub is_linked: bool,
    /// Whether any function calls `malloc` or `free`.
    pub uses_heap: bool,
    /// The shared arrays. The first is the dynamic one, which all `extern` arrays name.
    pub shared: Vec<Variable>,
    /// Whether each register has a row of its own, so that an excerpt can tell where a value is from.
    pub is_for_excerpts: bool,
    /// Whether it was built with `-G`, and so keeps close to the source.
    pub is_unoptimised: bool,
    /// Whether it was compiled for `sm_90` or later.
    pub is_for_hopper: bool,
    /// Whether any function starts bulk copies or `wgmma` products.
    pub has_pipelines: bool,
    /// Whether any bulk copy combines its values with those in global memory.
    pub has_bulk_updates: bool,
    /// Whether it looks for the workspace of `grid.sync()`.
    pub uses_workspace: bool,
    /// A source line is here once for each call that it was inlined at, which is in `callers`.
    pub sites: Vec<Option<Site>>,
    callers: Vec<Line>,
    /// The text of each distinct opcode.
    pub opcodes: Vec<String>,
}

impl Program {
    pub fn site(&self, line: Line) -> Option<Site> {
        self.sites[line as usize].clone()
    }

    /// The calls that led to a location, innermost first.
    pub fn calls(&self, Location { line, calls }: Location) -> Vec<Site> {
        let outward = |line: Line| {
            let lines =
                std::iter::successors(Some(line), |&line| Some(self.callers[line as usize]));
            lines.map_while(|line| self.site(line))
        };
        let mut sites = Vec::from_iter(outward(line).chain(calls.into_iter().flat_map(outward)));
        sites.dedup();
        sites.into_iter().skip(1).collect()
    }

    /// The index of the kernel with this mangled name.
    pub fn kernel(&self, name: &str) -> Option<usize> {
        let mut functions = self.functions.iter();
        functions.position(|function| function.is_kernel && function.name == name)
    }

    /// The shared arrays that a function, or any that it may call, refers to.
    pub fn shared_arrays(&self, function: usize) -> BTreeSet<usize> {
        let mut reached = BTreeSet::from([function]);
        let mut pending = vec![function];
        while let Some(caller) = pending.pop() {
            let callees = self.functions[caller].callees.iter();
            pending.extend(callees.filter(|&&callee| reached.insert(callee)));
        }
        reached
            .iter()
            .flat_map(|&function| &self.functions[function].shared)
            .copied()
            .collect()
    }
}

/// A variable outside the frames.
#[derive(Default)]
pub struct Variable {
    /// Its name in the PTX.
    pub symbol: String,
    /// The index in its address.
    pub index: usize,
    pub array: Arc<Array>,
    /// Its first bytes; the rest are zero.
    pub initial: Vec<u8>,
    /// What its address is modulo the width of the banks, had the arrays been packed as on a GPU.
    /// For Hopper it is the whole of its place in the block's memory.
    pub phase: u32,
}

impl Variable {
    /// Its contents before the first launch.
    pub fn store(&self) -> Store {
        let mut store = Store::new(self.array.clone());
        let bytes = store.overwrite(0..self.array.bytes as usize);
        bytes.fill(0);
        bytes[..self.initial.len()].copy_from_slice(&self.initial);
        store
    }
}

/// An array in a frame.
pub struct LocalArray {
    pub array: Arc<Array>,
    /// Its position in the thread's part of the frame, in bytes.
    pub start: u32,
    /// What its address is beyond a round number.
    pub phase: u32,
}

/// A kernel or a device function.
#[derive(Default)]
pub struct Function {
    pub name: String,
    pub is_kernel: bool,
    pub line: Line,
    pub max_threads: Option<u64>,
    /// The sides that its clusters must have, and whether it must have any.
    pub cluster: Option<[u32; 3]>,
    pub needs_cluster: bool,
    pub max_cluster: Option<u32>,
    pub code: Vec<Instruction>,
    /// The height of its frame.
    pub rows: usize,
    /// What its last rows hold.
    pub literals: Vec<Row>,
    pub parameter_bytes: Vec<u32>,
    /// The rows of all parameters, in order.
    pub parameters: Vec<Register>,
    pub results: Vec<Register>,
    pub arrays: Vec<LocalArray>,
    /// The variable that a row holds and the line that declares it, as far as they are known.
    pub names: HashMap<Register, (Arc<str>, Line)>,
    callees: BTreeSet<usize>,
    shared: BTreeSet<usize>,
}

/// One step. A PTX instruction becomes one or a few.
pub struct Instruction {
    pub op: Op,
    /// A predicate, and the value that it must have.
    pub guard: Option<(Register, bool)>,
    pub inputs: Box<[Register]>,
    pub outputs: Box<[Register]>,
    pub line: Line,
    /// An index into [`Program::opcodes`], on the one step of a PTX instruction that is counted.
    pub opcode: Option<u32>,
    /// Its place in an order where each branch but a loop's leads forward.
    pub rank: u32,
    /// At the head of a loop, the loop's highest rank.
    pub loop_end: u32,
    /// Whether the assembler is told not to unroll the loop that begins here.
    pub is_rolled: bool,
}
