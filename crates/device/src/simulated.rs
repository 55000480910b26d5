//! The simulator as a backend.

use std::{
    collections::{BTreeMap, BTreeSet},
    ops::Range,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use warpbook_sim::{
    Call, Dissent, Effort, Finding, Interrupt, Machine, Module, Recording, Survey,
    excerpt::{Excerpt, Transcript},
};

use crate::{
    Compiled, Error, Profile, Properties, Result, Shape, Site,
    backend::{Backend, Entry, Memory, foreign_kernel},
    sampler::{Blocks, Launch, Route, SharedSampler, Work},
};

/// Warp instructions for one launch, until the caller sets its own budget.
const DEFAULT_BUDGET: u64 = 1 << 30;
/// Bounds on what piles up when many launches go by unobserved.
const MOST_FINDINGS: usize = 64;
const MOST_PRINTED_BYTES: usize = 1 << 16;

/// What the simulator saw over some launches.
#[derive(Default)]
pub struct Observations {
    /// The kernels' mistakes.
    pub findings: Vec<Finding>,
    /// The counts, in total and by line.
    pub profile: Profile,
    /// The kernels' `printf` output.
    pub printed: String,
}

/// What the simulator measured over some launches, as its [`Survey`] asked.
#[derive(Default)]
#[non_exhaustive]
pub struct Measures {
    /// Each kernel's effort, by its name.
    pub efforts: BTreeMap<String, Effort>,
    /// The lines on which a product did not fit an `int`.
    pub overflows: BTreeSet<u32>,
    /// The comparisons of floats that came out differently for a few threads than for the rest.
    pub dissents: Vec<Dissent>,
    /// A `__device__` variable that the last launch left changed, and the line that changed it.
    pub leftover: Option<(String, Site)>,
    /// The kernel and the shape of the first launch that had a finding, or else of the last.
    pub suspect: Option<(String, Shape)>,
    /// The launches' steps.
    pub recording: Recording,
}

/// A simulated device. Its streams are all the same one.
#[derive(Clone)]
pub(crate) struct Simulated {
    properties: Properties,
    state: Arc<Mutex<State>>,
    pub(crate) sampler: Option<SharedSampler>,
}

struct State {
    machine: Machine,
    budget: u64,
    seen: Observations,
    survey: Survey,
    measures: Measures,
    /// Whether a sample has left out blocks. Later launches would find their results missing, and
    /// are therefore left out too.
    is_partial: bool,
}

impl State {
    fn note(&mut self, findings: impl IntoIterator<Item = Finding>) {
        let room = MOST_FINDINGS.saturating_sub(self.seen.findings.len());
        self.seen.findings.extend(findings.into_iter().take(room));
    }
}

impl Simulated {
    pub(crate) fn new(survey: Survey) -> Self {
        let state = State {
            machine: Machine::default(),
            budget: DEFAULT_BUDGET,
            seen: Observations::default(),
            survey,
            measures: Measures::default(),
            is_partial: false,
        };
        Self {
            properties: Properties {
                multiprocessors: survey.multiprocessors,
                ..Properties::simulator()
            },
            state: Arc::new(Mutex::new(state)),
            sampler: None,
        }
    }

    pub(crate) fn sampled(sampler: SharedSampler) -> Self {
        let (plain, properties) = (Self::new(Survey::default()), sampler.lock().properties());
        plain.state().machine = Machine::for_excerpts(properties.memory);
        Self {
            properties,
            sampler: Some(sampler),
            ..plain
        }
    }

    /// Hands work to the sampler, if there is one.
    fn tell(&self, work: Work) -> Result<()> {
        let told = self.sampler.as_ref().map(|it| it.lock().add(work, None));
        told.unwrap_or(Ok(())).map_err(Error::Misuse)
    }

    pub(crate) fn limit_instructions(&self, budget: u64) {
        self.state().budget = budget;
    }

    pub(crate) fn heed(&self, interrupt: Interrupt) {
        self.state().machine.heed(interrupt);
    }

    pub(crate) fn take(&self) -> Observations {
        std::mem::take(&mut self.state().seen)
    }

    pub(crate) fn take_measures(&self) -> Measures {
        std::mem::take(&mut self.state().measures)
    }

    pub(crate) fn last_writer(&self, address: u64) -> Option<Site> {
        self.state().machine.last_writer(address)
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A launch that a sampler has been given.
struct Grid<'a> {
    machine: &'a mut Machine,
    call: Call<'a>,
}

impl Blocks for Grid<'_> {
    fn run(&mut self, excerpt: Excerpt) -> Transcript {
        let Grid { machine, call } = self;
        call.survey.excerpt = Some(excerpt);
        let (module, budget) = (call.module, DEFAULT_BUDGET);
        (machine.survey(
            module,
            call.kernel,
            call.shape,
            call.arguments,
            budget,
            call.survey,
        ))
        .transcript
    }

    fn peek(&self, array: u32, range: Range<usize>) -> Vec<u8> {
        self.machine.peek(array, range)
    }
}

fn misuse(error: warpbook_sim::MemoryError) -> Error {
    Error::Misuse(error.to_string())
}

impl Backend for Simulated {
    fn properties(&self) -> &Properties {
        &self.properties
    }

    fn stream(&self) -> Result<Arc<dyn Backend>> {
        Ok(Arc::new(self.clone()))
    }

    fn allocate(&self, name: &str, element: usize, bytes: usize, _: Memory) -> Result<u64> {
        let address = self.state().machine.alloc(name, element, bytes);
        address.map_err(|_| Error::OutOfMemory {
            device: format!("the simulator, with {} MiB,", self.properties.memory >> 20),
            name: name.to_owned(),
            bytes,
        })
    }

    fn free(&self, address: u64) {
        self.state().machine.free(address);
    }

    fn write(&self, address: u64, bytes: &[u8]) -> Result<()> {
        self.tell(Work::Copy(Route::Send, bytes.len() as u64))?;
        self.state().machine.write(address, bytes).map_err(misuse)
    }

    fn read(&self, address: u64, into: &mut [u8]) -> Result<()> {
        self.tell(Work::Copy(Route::Fetch, into.len() as u64))?;
        let mut state = self.state();
        let unset = state.machine.read(address, into).map_err(misuse)?;
        state.note(unset);
        Ok(())
    }

    fn fill(&self, address: u64, bytes: usize, value: u8) -> Result<()> {
        self.tell(Work::Fill(bytes as u64))?;
        let filled = self.state().machine.fill(address, bytes, value);
        filled.map_err(misuse)
    }

    fn load(&self, compiled: &Compiled) -> Result<Vec<Entry>> {
        let parse = if self.sampler.is_some() {
            Module::parse_for_excerpts
        } else {
            Module::parse
        };
        let module = parse(&String::from_utf8_lossy(&compiled.image));
        let module = Arc::new(module.map_err(|finding| Error::Stopped(Box::new(finding)))?);
        let symbols = compiled.kernels.iter();
        Ok(symbols
            .map(|symbol| Entry::Simulated(Arc::clone(&module), symbol.clone()))
            .collect())
    }

    fn launch(&self, entry: &Entry, shape: Shape, arguments: &[Vec<u8>]) -> Result<()> {
        let Entry::Simulated(module, symbol) = entry else {
            return Err(foreign_kernel());
        };
        if self.sampler.is_some() {
            return self.tell(Work::Launch(Launch {
                name: &symbol.name,
                symbol: &symbol.lowered,
                module,
                shape,
                arguments,
                is_in_graph: false,
                blocks: &mut Grid {
                    machine: &mut self.state().machine,
                    call: Call::new(module, &symbol.lowered, shape, arguments),
                },
            }));
        }
        let mut state = self.state();
        let State {
            budget,
            mut survey,
            is_partial: false,
            ..
        } = *state
        else {
            return Ok(());
        };
        survey.trace = (survey.trace).map(|_| state.measures.recording.room_for(&symbol.name));
        let surveyed =
            (state.machine).survey(module, &symbol.lowered, shape, arguments, budget, survey);
        *state
            .measures
            .efforts
            .entry(symbol.name.clone())
            .or_default() += surveyed.effort;
        (state.measures.leftover, state.is_partial) = (surveyed.leftover, surveyed.is_partial);
        (state.measures.overflows).extend(surveyed.overflows.iter().map(|site| site.line));
        state.measures.dissents.extend(surveyed.dissents);
        if state.seen.findings.is_empty() {
            state.measures.suspect = Some((symbol.name.clone(), shape));
        }
        if let Some(trace) = surveyed.trace {
            state.measures.recording.add(&symbol.name, trace);
        }
        let outcome = surveyed.outcome;
        state.seen.profile.merge(&outcome.profile);
        if state.seen.printed.len() < MOST_PRINTED_BYTES {
            state.seen.printed.push_str(&outcome.printed);
        }
        let last = outcome.findings.last().cloned();
        state.note(outcome.findings);
        match last {
            Some(cause) if !outcome.finished => Err(Error::Stopped(Box::new(cause))),
            _ => Ok(()),
        }
    }

    fn synchronize(&self) -> Result<()> {
        Ok(())
    }

    fn simulated(&self) -> Option<&Simulated> {
        Some(self)
    }
}
