//! The host's side of a simulated device: modules, buffers and launches.

use crate::budget::{Budget, Interrupt};
use crate::fault::{Purpose, Rejection, UnsetUse, wording};
use crate::launch::{self, Experience, Launch, Loan, Terms};
use crate::memory::address::{self, Area};
use crate::memory::{Array, Contents, Element, Heap, Store};
use crate::program::{self, Placement, Program};
use crate::sites::{SiteId, Sites};
use crate::unset::Origins;
use crate::{
    Architecture, Effects, Finding, Host, MEMORY_LIMIT, MemoryError, Outcome, Shape, Site, Survey,
    Surveyed, ptx,
};
use std::collections::VecDeque;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, LazyLock, Weak};

/// The longest PTX text that is read.
const TEXT_LIMIT: usize = 16 << 20;

/// The constant memory that a card has for a module.
const CONSTANT_LIMIT: u64 = 64 << 10;

static PROCESSORS: LazyLock<usize> =
    LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));

/// Decoded PTX. Cloning one is cheap.
#[derive(Clone)]
pub struct Module(pub(crate) Arc<Program>);

impl Module {
    /// Decodes `ptx`. An instruction that the simulator lacks is a finding only once it is reached.
    #[expect(clippy::result_large_err, reason = "a module is parsed once")]
    pub fn parse(ptx: &str) -> Result<Module, Finding> {
        Module::decode(ptx, None, false)
    }

    /// The same for [excerpts](Survey::excerpt) and their [listing](Module::listing).
    #[expect(clippy::result_large_err, reason = "a module is parsed once")]
    pub fn parse_for_excerpts(ptx: &str) -> Result<Module, Finding> {
        Module::decode(ptx, None, true)
    }

    #[expect(clippy::result_large_err, reason = "a module is parsed once")]
    pub(crate) fn decode(
        ptx: &str,
        placement: Option<Placement>,
        is_for_excerpts: bool,
    ) -> Result<Module, Finding> {
        let too_large = |limit| wording::rejection(Rejection::TooLarge(limit));
        if ptx.len() > TEXT_LIMIT {
            return Err(too_large(format!("{} MiB of PTX", TEXT_LIMIT >> 20)));
        }
        let source =
            ptx::parse(ptx).map_err(|problem| wording::rejection(Rejection::Syntax(problem)))?;
        let constants = source
            .variables
            .iter()
            .filter(|it| it.space == ptx::Space::Constant);
        let (bytes, limit) = (
            constants.map(|it| u64::from(it.bytes)).sum(),
            CONSTANT_LIMIT,
        );
        if bytes > limit {
            return Err(wording::rejection(Rejection::ConstantMemory {
                bytes,
                limit,
            }));
        }
        program::link(
            &source,
            placement.map(|it| Placement {
                own: it.own,
                slot: it.slot,
            }),
            is_for_excerpts,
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
    site_ids: Arc<[SiteId]>,
    experience: Vec<Experience>,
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
    sites: Sites,
    origins: Origins,
    threads: usize,
    architecture: Architecture,
    interrupt: Interrupt,
    pub(crate) is_for_excerpts: bool,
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
            sites: Sites::default(),
            origins: Origins::default(),
            threads: *PROCESSORS,
            architecture: Architecture::default(),
            interrupt: Interrupt::default(),
            is_for_excerpts: false,
        }
    }

    /// A machine for [excerpts](Survey::excerpt) of launches of a card's size. Its buffers start
    /// as zeros, which stand in for what the blocks that are left out would have stored.
    pub fn for_excerpts(capacity: usize) -> Machine {
        Machine {
            is_for_excerpts: true,
            ..Machine::new(capacity, 0)
        }
    }

    /// Lets a launch use up to this many threads, in place of one for each processor. Results,
    /// findings and counts are the same for any number.
    pub fn use_threads(&mut self, threads: usize) {
        self.threads = threads;
    }

    /// From now on, launches have the limits of this generation of cards.
    pub fn pose_as(&mut self, architecture: Architecture) {
        self.architecture = architecture;
    }

    /// The generation of cards that it poses as.
    pub fn architecture(&self) -> Architecture {
        self.architecture
    }

    /// Lets `interrupt` end this machine's launches.
    pub fn heed(&mut self, interrupt: Interrupt) {
        self.interrupt = interrupt;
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
        let size = bytes.try_into().map_err(|_| too_large())?;
        let array = Array::flat(name, element_bytes.try_into().unwrap_or(0), size);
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
        let new = if self.is_for_excerpts {
            Store::zeroed
        } else {
            Store::new
        };
        (self.buffers[slot], self.in_use[slot]) = (new(array), true);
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

    /// Fills the whole buffer at `address` with repeats of `pattern`, unless that is empty.
    pub fn write_repeats(
        &mut self,
        address: u64,
        pattern: bytes::Bytes,
    ) -> Result<(), MemoryError> {
        let (slot, _) = self.locate(address, 0)?;
        if !pattern.is_empty() {
            self.buffers[slot].repeat(pattern, self.is_for_excerpts);
        }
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
        store.read(range.clone(), into);
        Ok(store.first_spoilt(range).map(|(offset, origin)| {
            let element = Element {
                array: store.array.clone(),
                offset: offset as i64,
                width: 1,
            };
            wording::unset(UnsetUse {
                origin: self.origins.get(origin).clone(),
                purpose: Purpose::Output(element),
                site: self.sites.get(store.writer(offset)),
            })
        }))
    }

    /// The line of a kernel that last stored to `address`, unless the host has written there since.
    pub fn last_writer(&self, address: u64) -> Option<Site> {
        let (slot, range) = self.locate(address, 1).ok()?;
        self.sites.get(self.buffers[slot].writer(range.start))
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
        self.survey(module, kernel, shape, arguments, budget, Survey::default())
            .outcome
    }

    /// Like [`Machine::launch`], but runs and measures the launch as `survey` says.
    pub fn survey(
        &mut self,
        module: &Module,
        kernel: &str,
        shape: Shape,
        arguments: &[Vec<u8>],
        budget: u64,
        survey: Survey,
    ) -> Surveyed {
        let launch = Launch {
            program: &module.0,
            kernel,
            shape,
            cluster: None,
            arguments,
            workspace: 0,
            terms: Terms {
                survey,
                block_turn: survey.block_turn,
                ..self.terms(Budget::new(budget))
            },
        };
        let effects = self.perform(&launch, None);
        Surveyed {
            outcome: effects.outcome,
            effort: effects.effort,
            overflows: effects.overflows,
            dissents: effects.dissents,
            is_partial: effects.is_partial,
            trace: effects.trace,
            transcript: effects.transcript,
            // Many excerpts follow one another, and a variable may be huge.
            leftover: (survey.excerpt.is_none())
                .then(|| self.leftover(&module.0))
                .flatten(),
        }
    }

    /// The smallest of a module's variables that a kernel has changed, and the line that did.
    fn leftover(&mut self, program: &Arc<Program>) -> Option<(String, Site)> {
        let index = self.load(program);
        let stores = self.modules[index].variables.iter().zip(&program.variables);
        let changed = stores.filter_map(|(store, variable)| {
            let at_first = variable.initial.iter().chain(std::iter::repeat(&0));
            let offset = store
                .bytes()
                .iter()
                .zip(at_first)
                .position(|(now, then)| now != then)?;
            Some((&store.array, self.sites.get(store.writer(offset))?))
        });
        let (array, site) = changed.min_by_key(|(array, _)| array.bytes)?;
        Some((array.name.clone(), site))
    }

    /// The terms for a launch from one kernel file.
    pub(crate) fn terms(&self, budget: Budget) -> Terms {
        Terms {
            budget,
            architecture: self.architecture,
            interrupt: self.interrupt.clone(),
            block_turn: Survey::default().block_turn,
            output: 64 << 10,
            race_memory: (2 * self.capacity).max(2 << 30),
            survey: Survey::default(),
        }
    }

    pub(crate) fn perform(&mut self, launch: &Launch, host: Option<&mut dyn Host>) -> Effects {
        let index = self.load(launch.program);
        let loaded = &mut self.modules[index];
        let loan = Loan {
            contents: Contents {
                buffers: &mut self.buffers,
                variables: &mut loaded.variables,
                heap: &mut self.heap,
            },
            origins: &mut self.origins,
            site_ids: loaded.site_ids.clone(),
            experience: &mut loaded.experience,
            threads: self.threads,
            host: host.map(|host| host as &mut dyn Host),
        };
        launch::run(launch, loan)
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
        let site_ids = program
            .sites
            .iter()
            .map(|site| self.sites.id(site.as_ref()))
            .collect();
        self.modules.push(Loaded {
            program: weak,
            variables: variables.collect(),
            site_ids,
            experience: vec![Experience::default(); program.functions.len()],
        });
        self.modules.len() - 1
    }
}
