//! What a whole CUDA program needs of a machine, beyond what one kernel file does: several modules
//! with variables that the host can reach, host memory that kernels can reach, and long launches.

use crate::budget::Budget;
use crate::launch::{Launch, Terms};
use crate::memory::Store;
use crate::memory::address::{self, Area};
use crate::program::{self, Placement, RESERVED_SHARED};
use crate::ptx::Space;
use crate::unset::OriginId;
use crate::{Architecture, Finding, Footprint, Machine, MemoryError, Module, Outcome, Shape, Site};
use std::ops::Range;

/// The program that launches kernels.
pub trait Host {
    /// The buffer that stands for the host's memory at `address`, if kernels may use that memory.
    /// It is asked once for each such buffer in a launch.
    fn mirror(&mut self, address: u64) -> Option<Mirror>;

    /// Hears, many times a second, how many blocks have ended.
    fn progress(&mut self, blocks: u64);
}

/// A buffer that stands for some of the host's memory.
#[derive(Debug)]
#[non_exhaustive]
pub struct Mirror {
    /// The buffer's address.
    pub buffer: u64,
    /// The host's address for its first byte.
    pub start: u64,
    /// The host's addresses that count as derived from it, in bounds or not.
    pub reach: Range<u64>,
    /// What the host's memory holds now, or nothing if the buffer is up to date.
    pub contents: Vec<u8>,
}

impl Mirror {
    /// A mirror with these fields.
    pub fn new(buffer: u64, start: u64, reach: Range<u64>, contents: Vec<u8>) -> Mirror {
        Mirror {
            buffer,
            start,
            reach,
            contents,
        }
    }
}

/// A launch that a program asks for.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Call<'a> {
    /// A module from [`Machine::link`].
    pub module: &'a Module,
    /// The kernel's mangled name.
    pub kernel: &'a str,
    /// Its grid, block and dynamic shared memory.
    pub shape: Shape,
    /// The blocks of a cluster along x, y and z, if the launch gives them.
    pub cluster: Option<[u32; 3]>,
    /// The bytes of each argument.
    pub arguments: &'a [Vec<u8>],
    /// How many instructions of a warp may pass with no block ending.
    pub patience: u64,
    /// For a cooperative launch, the buffer in which `grid.sync()` counts blocks. Otherwise 0.
    pub workspace: u64,
    /// What to measure besides the counts.
    pub survey: crate::Survey,
}

impl<'a> Call<'a> {
    /// An ordinary launch, which is patient for some seconds.
    pub fn new(
        module: &'a Module,
        kernel: &'a str,
        shape: Shape,
        arguments: &'a [Vec<u8>],
    ) -> Self {
        Call {
            module,
            kernel,
            shape,
            cluster: None,
            arguments,
            patience: 1 << 28,
            workspace: 0,
            survey: crate::Survey::default(),
        }
    }
}

/// What a program's launch did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Effects {
    /// Its findings, counts and output.
    pub outcome: Outcome,
    /// The bytes of buffers that it touched.
    pub footprints: Vec<Footprint>,
    /// If it was stopped by an address that belongs to no array, that address.
    pub wild_address: Option<u64>,
    pub(crate) overflows: Vec<Site>,
    pub(crate) dissents: Vec<crate::Dissent>,
    /// The measures that its survey asked for.
    pub effort: crate::Effort,
    pub(crate) is_partial: bool,
    /// Its steps, if its survey asked for them.
    pub trace: Option<crate::Trace>,
    /// What the block of an excerpt did.
    pub transcript: crate::excerpt::Transcript,
}

/// What a runtime must know of a kernel.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct KernelFacts {
    /// The size of each parameter.
    pub parameter_bytes: Vec<u32>,
    /// The size of its static shared arrays together.
    pub shared_bytes: u32,
    /// The most threads that a block may have.
    pub most_threads: u32,
    /// The sides of its clusters, if `__cluster_dims__` gives them.
    pub cluster: Option<[u32; 3]>,
    /// Whether it runs only in clusters. If it gives no sides, its launch must.
    pub needs_cluster: bool,
    /// The most blocks of a cluster, if `__launch_bounds__` gives that.
    pub most_cluster_blocks: Option<u32>,
    /// Where it begins.
    pub site: Option<Site>,
}

/// Whether a byte of a buffer has been set.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ByteState {
    /// It has a value.
    Set,
    /// Nobody has written it.
    Unwritten,
    /// A kernel has stored an unset value in it.
    Spoilt,
}

impl Module {
    /// The facts of the kernel with this mangled name.
    pub fn kernel(&self, name: &str) -> Option<KernelFacts> {
        let program = &self.0;
        let index = program.kernel(name)?;
        let kernel = &program.functions[index];
        let arrays = program.shared_arrays(index);
        let sizes = arrays.range(RESERVED_SHARED + 1..);
        let sizes = sizes.map(|&array| program.shared[array].array.bytes);
        Some(KernelFacts {
            parameter_bytes: kernel.parameter_bytes.clone(),
            shared_bytes: sizes.fold(0, u32::saturating_add),
            most_threads: kernel.max_threads.unwrap_or(1024).min(1024) as u32,
            cluster: kernel.cluster,
            needs_cluster: kernel.needs_cluster,
            most_cluster_blocks: kernel.max_cluster,
            site: program.site(kernel.line),
        })
    }

    /// The address and size of a linked module's `__device__` or `__constant__` variable.
    pub fn variable(&self, symbol: &str) -> Option<(u64, usize)> {
        let mut variables = self.0.variables.iter();
        let variable = variables.find(|variable| variable.symbol == symbol)?;
        let address = address::base(Area::Buffer, variable.index);
        Some((address, variable.array.bytes as usize))
    }
}

impl Machine {
    /// A machine for a whole program, which holds `capacity` bytes. It is slow to give out the
    /// address of a freed buffer again, so that a later use of that address is caught.
    pub fn for_program(capacity: usize) -> Machine {
        Machine::new(capacity, 1024)
    }

    /// The bytes of all buffers together.
    pub fn bytes_in_use(&self) -> usize {
        self.bytes
    }

    /// Decodes one of a program's modules, and makes buffers of its variables. Findings name the
    /// lines of the files that are the program's `own`. A second build of a source names the first
    /// as its `twin`, and shares its variables.
    #[expect(clippy::result_large_err, reason = "a module is linked once")]
    pub fn link(
        &mut self,
        ptx: &str,
        own: &dyn Fn(&str) -> bool,
        twin: Option<&Module>,
    ) -> Result<Module, Finding> {
        let shared = twin.map_or(&[][..], |twin| &twin.0.variables);
        let (mut made, is_for_excerpts) = (Vec::new(), self.is_for_excerpts);
        let mut slot = |variable: &program::Variable| {
            // Each build numbers its string literals its own way, so a name alone does not tell.
            let is_same = |other: &&program::Variable| {
                (&other.symbol, other.array.bytes, &other.initial)
                    == (&variable.symbol, variable.array.bytes, &variable.initial)
            };
            if let Some(other) = shared.iter().find(is_same) {
                return Some(other.index);
            }
            let slot = self.add_buffer(variable.array.clone())?;
            made.push(slot);
            Some(slot)
        };
        let placement = Placement {
            own,
            slot: &mut slot,
        };
        let module = Module::decode(ptx, Some(placement), is_for_excerpts)?;
        let variables = module.0.variables.iter();
        for variable in variables.filter(|variable| made.contains(&variable.index)) {
            self.buffers[variable.index] = variable.store();
        }
        Ok(module)
    }

    /// Makes a buffer for a [`Mirror`]. The host's memory starts as repeats of `filler`, and a word
    /// counts as unset for as long as it keeps that value.
    pub fn alloc_mirror(
        &mut self,
        name: &str,
        element_bytes: usize,
        bytes: usize,
        filler: u32,
    ) -> Result<u64, MemoryError> {
        let address = self.alloc(name, element_bytes, bytes)?;
        let (slot, _) = self.locate(address, 0)?;
        self.buffers[slot].fill_unset(filler);
        Ok(address)
    }

    /// Brings a mirror up to date with the host's memory, outside a launch.
    pub fn refresh(&mut self, buffer: u64, contents: &[u8]) -> Result<(), MemoryError> {
        let (slot, _) = self.locate(buffer, contents.len())?;
        self.buffers[slot].absorb(contents);
        Ok(())
    }

    /// Copies between buffers. What was unset stays so.
    pub fn copy(&mut self, to: u64, from: u64, bytes: usize) -> Result<(), MemoryError> {
        let ((target, into), (source, range)) =
            (self.locate(to, bytes)?, self.locate(from, bytes)?);
        let source = &self.buffers[source];
        let mut values = vec![0; bytes];
        source.read(range.clone(), &mut values);
        let unset = Vec::from_iter(source.unset_bytes(range.clone()));
        let target = &mut self.buffers[target];
        target.overwrite(into.clone()).copy_from_slice(&values);
        for (offset, taint) in unset {
            target.spoil((into.start + offset - range.start) as u32, 1, taint);
        }
        Ok(())
    }

    /// The state of each byte of a range, unless all are set.
    pub fn states(
        &self,
        address: u64,
        bytes: usize,
    ) -> Result<Option<Vec<ByteState>>, MemoryError> {
        let (slot, range) = self.locate(address, bytes)?;
        let mut states = None;
        for (offset, taint) in self.buffers[slot].unset_bytes(range.clone()) {
            let states = states.get_or_insert_with(|| vec![ByteState::Set; bytes]);
            states[offset - range.start] = if taint.origin == OriginId::UNTOUCHED {
                ByteState::Unwritten
            } else {
                ByteState::Spoilt
            };
        }
        Ok(states)
    }

    /// Runs a program's launch to its end.
    pub fn run(&mut self, call: &Call, host: &mut dyn Host) -> Effects {
        let launch = Launch {
            program: &call.module.0,
            kernel: call.kernel,
            shape: call.shape,
            cluster: call.cluster,
            arguments: call.arguments,
            workspace: call.workspace,
            terms: Terms {
                // Blocks that end one by one show how long the rest will take.
                block_turn: 1 << 23,
                output: 8 << 20,
                survey: call.survey,
                ..self.terms(Budget::patient(call.patience))
            },
        };
        self.perform(&launch, Some(host))
    }

    /// Runs a launch on a copy of all memory, only for the sake of its findings.
    pub fn rehearse(&mut self, call: &Call, host: &mut dyn Host) -> Effects {
        let before: (Vec<Store>, _) = (self.buffers.clone(), self.heap.clone());
        let effects = self.run(call, host);
        (self.buffers, self.heap) = before;
        effects
    }
}

/// The address of the buffer that a device's `address` was derived from, in bounds or not, and
/// the offset from there.
pub fn buffer_of(address: u64) -> Option<(u64, i64)> {
    let (area, slot) = address::split(address)?;
    let is_buffer = matches!(area.space(), Space::Global | Space::Constant) && area != Area::Heap;
    let offset = address.wrapping_sub(address::base(area, slot)) as i64;
    is_buffer.then(|| (address::base(Area::Buffer, slot), offset))
}

/// How many blocks one multiprocessor holds at a time.
pub fn resident_blocks(threads: u32, shared_bytes: u32) -> u32 {
    Architecture::default().resident_blocks(threads, shared_bytes)
}
