//! Runs PTX on the CPU and names the line of a CUDA kernel's mistake.
//!
//! [`Module::parse`] reads the text (`ptx`) and decodes it once (`program`). [`Machine::launch`]
//! plans a launch (`launch`) and gives its blocks and warps their turns (`schedule`), for as long
//! as the `budget` lasts. In its turn a `warp` runs instructions (`execute`, `alu`) on `memory`,
//! with `unset` values followed on the way. What it does is announced in `listen`, to the `race`
//! detector, the `counts`, the `footprint`s, a `survey` and a `trace`. Whatever goes wrong is a
//! `fault`, which is put into words only at the end.
//! In place of all checks, an [`excerpt`] writes down what one block does, for an estimate.

mod alu;
mod architecture;
mod budget;
mod counts;
pub mod excerpt;
mod execute;
mod fault;
mod finding;
mod footprint;
mod hosted;
mod lanes;
mod launch;
mod listen;
mod machine;
mod memory;
mod processor;
mod profile;
mod program;
mod ptx;
mod race;
mod schedule;
mod sites;
mod survey;
mod tensor_map;
mod thread;
mod trace;
mod unset;
mod warp;

pub use architecture::Architecture;
pub use budget::Interrupt;
pub use finding::{Finding, Kind, Site};
pub use footprint::{Footprint, Usage};
pub use hosted::{ByteState, Call, Effects, Host, KernelFacts, Mirror, buffer_of, resident_blocks};
pub use machine::{Machine, Module};
pub use profile::{Counters, Profile};
pub use survey::{Dissent, Effort, Survey, Surveyed};
pub use tensor_map::{TensorMap, Tiling, TilingError};
pub use trace::{Recording, Trace};

use serde::{Deserialize, Serialize};

/// The virtual architecture to compile for: `compute_80`.
pub const ARCHITECTURE: u32 = 80;
/// The number of multiprocessors that the simulated device reports.
pub const MULTIPROCESSORS: u32 = 4;
/// The most bytes of buffers that one [`Machine`] holds.
pub const MEMORY_LIMIT: usize = 256 << 20;

/// The most bytes of shared memory, static and dynamic together, that a block may have.
pub const SHARED_LIMIT: u32 = 163 << 10;

/// How many threads a launch has, and how much dynamic shared memory each block gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shape {
    /// Blocks along x, y and z.
    pub grid: [u32; 3],
    /// Threads of a block along x, y and z.
    pub block: [u32; 3],
    /// The size of the block's `extern __shared__` array.
    pub shared_bytes: u32,
}

/// What a launch did.
#[derive(Clone, Debug, Default)]
pub struct Outcome {
    /// The mistakes seen, each cause once.
    pub findings: Vec<Finding>,
    /// What was executed.
    pub profile: Profile,
    /// The output of `printf`, cut off at a limit.
    pub printed: String,
    /// False if a fault, a deadlock or the instruction budget stopped the launch.
    pub finished: bool,
}

/// Why the host could not allocate or copy.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum MemoryError {
    /// The buffers together would pass [`MEMORY_LIMIT`].
    #[error("`{name}` needs {bytes} bytes, and the simulator holds at most {} MiB of buffers", MEMORY_LIMIT >> 20)]
    TooLarge { name: String, bytes: usize },
    /// The range is not inside one buffer.
    #[error("the {bytes} bytes at {address:#x} are not inside one buffer")]
    OutOfRange { address: u64, bytes: usize },
}
