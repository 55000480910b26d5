//! The host's side of a simulated device: modules, buffers and launches.

use crate::address::{self, Area};
use crate::launch::{self, Attachment, Heap, Memory};
use crate::memory::{Array, Store};
use crate::program::{self, Placement, Program};
use crate::unset::Origin;
use crate::{Finding, Kind, MEMORY_LIMIT, MemoryError, Outcome, Shape, Site, ptx};
use std::collections::{HashMap, VecDeque};
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Weak};

/// The longest PTX text that is read.
const TEXT_LIMIT: usize = 16 << 20;

/// Decoded PTX. Cloning one is cheap.
#[derive(Clone)]
pub struct Module(pub(crate) Arc<Program>);

impl Module {
    /// Decodes `ptx`. An instruction that the simulator lacks is a finding only once it is reached.
    #[expect(clippy::result_large_err, reason = "a module is parsed once")]
    pub fn parse(ptx: &str) -> Result<Module, Finding> {
        Module::decode(ptx, None)
    }

    #[expect(clippy::result_large_err, reason = "a module is parsed once")]
    pub(crate) fn decode(ptx: &str, placement: Option<Placement>) -> Result<Module, Finding> {
        let too_large = |limit: String| {
            let message = format!("the program is past the simulator's limit of {limit}");
            Finding::new(
                Kind::Unsupported,
                message,
                "Unroll less, and keep large arrays in buffers.",
            )
        };
        if ptx.len() > TEXT_LIMIT {
            return Err(too_large(format!("{} MiB of PTX", TEXT_LIMIT >> 20)));
        }
        let source = ptx::parse(ptx).map_err(|problem| {
            Finding::new(
                Kind::Compile,
                problem,
                "Check the text of any `asm` statements.",
            )
        })?;
        program::link(
            &source,
            placement.map(|it| Placement {
                own: it.own,
                slot: it.slot,
            }),
        )
        .map(|program| Module(Arc::new(program)))
        .map_err(too_large)
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter
            .debug_list()
            .entries(self.0.functions.iter().map(|function| &function.name))
            .finish()
    }
}

/// What a machine keeps for a module from launch to launch.
#[derive(Debug)]
struct Loaded {
    program: Weak<Program>,
    variables: Vec<Store>,
    /// The machine's number for each of the module's lines.
    sites: Vec<u32>,
}

/// One simulated device. Its launches and copies take effect in the order of the calls.
#[derive(Debug)]
pub struct Machine {
    /// The slots that are not in use hold empty stores.
    pub(crate) buffers: Vec<Store>,
    in_use: Vec<bool>,
    /// The slots that are not in use, oldest first. The last `quarantine` are not given out.
    freed: VecDeque<usize>,
    quarantine: usize,
    pub(crate) bytes: usize,
    capacity: usize,
    modules: Vec<Loaded>,
    pub(crate) heap: Heap,
    /// Sites are numbered from 1, so that 0 can stand for none.
    sites: Vec<Site>,
    site_numbers: HashMap<Site, u32>,
    origins: Vec<Origin>,
}

impl Default for Machine {
    fn default() -> Machine {
        Machine::new(MEMORY_LIMIT, 0)
    }
}

impl Machine {
    pub(crate) fn new(capacity: usize, quarantine: usize) -> Machine {
        Machine {
            buffers: Vec::new(),
            in_use: Vec::new(),
            freed: VecDeque::new(),
            quarantine,
            bytes: 0,
            capacity,
            modules: Vec::new(),
            heap: Heap::default(),
            sites: Vec::new(),
            site_numbers: HashMap::new(),
            origins: Vec::new(),
        }
    }

    /// Makes a buffer, which messages call `name`. It is unset, and reads as bytes of `0xFF`.
    pub fn alloc(
        &mut self,
        name: &str,
        element_bytes: usize,
        bytes: usize,
    ) -> Result<u64, MemoryError> {
        let too_large = || MemoryError::TooLarge {
            name: name.to_owned(),
            bytes,
        };
        let array = Array {
            name: name.to_owned(),
            bytes: bytes.try_into().map_err(|_| too_large())?,
            element: element_bytes.try_into().unwrap_or(0),
            dimensions: Some(vec![0]),
        };
        let slot = self.add_buffer(Arc::new(array)).ok_or_else(too_large)?;
        Ok(address::base(Area::Buffer, slot))
    }

    /// Makes an unset buffer and gives its slot, if there is room.
    pub(crate) fn add_buffer(&mut self, array: Arc<Array>) -> Option<usize> {
        let bytes = array.bytes as usize;
        (bytes <= self.capacity - self.bytes && self.buffers.len() < address::INDICES)
            .then_some(())?;
        let slot = if self.freed.len() > self.quarantine {
            self.freed.pop_front()?
        } else {
            self.in_use.push(false);
            self.buffers.push(Store::default());
            self.buffers.len() - 1
        };
        (self.buffers[slot], self.in_use[slot]) = (Store::new(array), true);
        self.bytes += bytes;
        Some(slot)
    }

    /// Releases the buffer at `address`, if there is one.
    pub fn free(&mut self, address: u64) {
        if let Ok((slot, _)) = self.locate(address, 0) {
            self.bytes -= std::mem::take(&mut self.buffers[slot]).array.bytes as usize;
            self.in_use[slot] = false;
            self.freed.push_back(slot);
        }
    }

    /// Copies `bytes` to any address inside a buffer.
    pub fn write(&mut self, address: u64, bytes: &[u8]) -> Result<(), MemoryError> {
        let (slot, range) = self.locate(address, bytes.len())?;
        self.buffers[slot].overwrite(range).copy_from_slice(bytes);
        Ok(())
    }

    /// Sets `bytes` bytes to `value`.
    pub fn fill(&mut self, address: u64, bytes: usize, value: u8) -> Result<(), MemoryError> {
        let (slot, range) = self.locate(address, bytes)?;
        self.buffers[slot].overwrite(range).fill(value);
        Ok(())
    }

    /// Copies to the host. There is a finding if a kernel stored an unset value in the range; bytes
    /// that nobody wrote are merely `0xFF`.
    pub fn read(&self, address: u64, into: &mut [u8]) -> Result<Option<Finding>, MemoryError> {
        let (slot, range) = self.locate(address, into.len())?;
        let store = &self.buffers[slot];
        into.copy_from_slice(&store.bytes()[range.clone()]);
        Ok(store.first_spoilt(range).map(|(offset, origin)| {
            let origin = &self.origins[origin as usize - 1];
            let used = format!("reaches {}", store.array.element_at(offset as i64, 1));
            origin.finding(
                &used,
                self.site(store.writer(offset)),
                self.site(origin.site),
            )
        }))
    }

    /// The line of a kernel that last stored to `address`, unless the host has written there since.
    pub fn last_writer(&self, address: u64) -> Option<Site> {
        let (slot, range) = self.locate(address, 1).ok()?;
        self.site(self.buffers[slot].writer(range.start))
    }

    /// Runs the kernel with the (mangled) name `kernel` to its end, or for `budget` instructions
    /// of a warp. Those that are slow to simulate count as several, and those of blocks that have
    /// ended do not count until they come to three times the budget.
    pub fn launch(
        &mut self,
        module: &Module,
        kernel: &str,
        shape: Shape,
        arguments: &[Vec<u8>],
        budget: u64,
    ) -> Outcome {
        let memory = self.memory_for(&module.0, None);
        launch::run(&module.0, kernel, shape, arguments, budget, memory).outcome
    }

    /// What a launch of this program works on.
    pub(crate) fn memory_for<'a>(
        &'a mut self,
        program: &Arc<Program>,
        attachment: Option<Attachment<'a>>,
    ) -> Memory<'a> {
        let loaded = self.load(program);
        let Loaded {
            variables, sites, ..
        } = &mut self.modules[loaded];
        Memory {
            attachment,
            history_limit: (2 * self.capacity).max(2 << 30),
            buffers: &mut self.buffers,
            variables,
            heap: &mut self.heap,
            origins: &mut self.origins,
            site_numbers: sites,
            sites: &self.sites,
        }
    }

    fn site(&self, number: u32) -> Option<Site> {
        self.sites.get((number as usize).wrapping_sub(1)).cloned()
    }

    /// The slot of the buffer that holds a range, and where in the buffer that is.
    pub(crate) fn locate(
        &self,
        address: u64,
        bytes: usize,
    ) -> Result<(usize, Range<usize>), MemoryError> {
        let inside = || {
            let (Area::Buffer, slot) = address::split(address)? else {
                return None;
            };
            let start =
                usize::try_from(address.checked_sub(address::base(Area::Buffer, slot))?).ok()?;
            let end = start.checked_add(bytes)?;
            (*self.in_use.get(slot)? && end <= self.buffers[slot].array.bytes as usize)
                .then_some((slot, start..end))
        };
        inside().ok_or(MemoryError::OutOfRange { address, bytes })
    }

    /// The index of a module's state, which is made at its first launch.
    fn load(&mut self, program: &Arc<Program>) -> usize {
        self.modules
            .retain(|loaded| loaded.program.strong_count() > 0);
        let weak = Arc::downgrade(program);
        if let Some(index) = self
            .modules
            .iter()
            .position(|loaded| loaded.program.ptr_eq(&weak))
        {
            return index;
        }
        let variables = program.variables.iter().filter(|_| !program.is_linked);
        let variables = variables.map(program::Variable::store);
        let mut number = |site: &Site| {
            *self.site_numbers.entry(site.clone()).or_insert_with(|| {
                self.sites.push(site.clone());
                self.sites.len() as u32
            })
        };
        let sites = program
            .sites
            .iter()
            .map(|site| site.as_ref().map_or(0, &mut number))
            .collect();
        self.modules.push(Loaded {
            program: weak,
            variables: variables.collect(),
            sites,
        });
        self.modules.len() - 1
    }
}
