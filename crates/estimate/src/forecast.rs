//! All the launches and copies of some work, and when the last of them would end.
//!
//! A card has an engine for kernels, and one for each direction of the bus. Each takes its pieces one
//! at a time, once those that they wait for have ended. The host's own time is left out.

use std::collections::{BTreeMap, HashMap};

use warpbook_device::{
    Properties,
    sampler::{Launch, Route, Sampler, Work},
    sim,
};

use crate::{
    Card, Estimate, KernelEstimate, Limit, LineShare,
    assembler::{self, Resources},
    code::Code,
    launch::{self, Launched},
};

/// The simulator's work after which a block leaps over the rest of a loop. It shrinks as
/// `ALL_WORK` is used up.
const LOOP_WORK: std::ops::RangeInclusive<u64> = 20_000..=150_000;
const ALL_WORK: u64 = 6_000_000;
/// Host code that gets this far probably waits for a result that no sample gives.
const MOST_PIECES: usize = 100_000;
/// The lines to name: at most so many, each with at least this share.
const LINES: usize = 3;
const LEAST_SHARE: f64 = 0.05;

#[derive(Clone, Copy)]
enum Engine {
    Kernels,
    Upload,
    Download,
}

/// A kernel's mangled name, its grid and block, and its dynamic shared memory.
type Kind = (String, [[u32; 3]; 2], u32);

/// Hears of a card's work from a simulator that poses as it, and gives the [`Estimate`].
pub struct Forecast {
    card: Card,
    resources: HashMap<String, Resources>,
    /// By a kernel's mangled name.
    code: HashMap<String, Code>,
    /// The launches so far, by their arguments other than arrays.
    known: HashMap<Kind, BTreeMap<Vec<Vec<u8>>, Launched>>,
    spent: u64,
    tally: Tally,
    /// Why the work cannot be estimated.
    obstacle: Option<String>,
}

/// What the pieces so far come to, in milliseconds.
#[derive(Default)]
struct Tally {
    ends: Vec<f64>,
    engines: [f64; 3],
    /// The least time of the pinned copies, since the two directions hold each other up.
    bus: f64,
    limits: BTreeMap<Limit, f64>,
    /// Each kernel, with the time of its longest launch.
    kernels: Vec<(KernelEstimate, f64)>,
    lines: BTreeMap<u32, f64>,
}

impl Forecast {
    /// One for kernels of which `ptxas -v` has written this log, when it assembled them for `card`.
    pub fn new(card: &Card, assembler_log: &str) -> Self {
        Self {
            card: card.clone(),
            resources: assembler::read(assembler_log),
            code: HashMap::new(),
            known: HashMap::new(),
            spent: 0,
            tally: Tally::default(),
            obstacle: None,
        }
    }

    /// Why the work cannot be estimated, if something has shown that.
    pub fn obstacle(&self) -> Option<&str> {
        self.obstacle.as_deref()
    }

    /// The estimate of the work since the last restart, which was to solve this `problem`.
    pub fn estimate(&self, problem: String) -> Option<Estimate> {
        let tally = &self.tally;
        let kernels_ms: f64 = tally.kernels.iter().map(|(it, _)| it.ms).sum();
        let lines = tally.lines.iter().map(|(&line, ms)| LineShare {
            line,
            share: ms / kernels_ms,
        });
        let mut lines = Vec::from_iter(lines.filter(|it| it.share >= LEAST_SHARE));
        lines.sort_by(|a, b| b.share.total_cmp(&a.share));
        lines.truncate(LINES);
        Some(Estimate {
            card: self.card.id.clone(),
            ms: tally.end(),
            limit: *tally.limits.iter().max_by(|a, b| a.1.total_cmp(b.1))?.0,
            problem,
            kernels: tally.kernels.iter().map(|(it, _)| it.clone()).collect(),
            lines,
        })
    }

    fn launched(&mut self, launch: Launch) -> Result<Launched, String> {
        let (name, symbol, shape) = (launch.name, launch.symbol, launch.shape);
        let is_array = |bytes: &[u8]| {
            <[u8; 8]>::try_from(bytes)
                .is_ok_and(|it| sim::buffer_of(u64::from_le_bytes(it)).is_some())
        };
        let numbers = Vec::from_iter(launch.arguments.iter().filter(|it| !is_array(it)).cloned());
        let kind = (
            symbol.to_owned(),
            [shape.grid, shape.block],
            shape.shared_bytes,
        );
        let alike = self.known.entry(kind).or_default();
        let any = alike.values().next().filter(|_| self.spent > ALL_WORK);
        if let Some(known) = alike.get(&numbers).or(any) {
            return Ok(known.clone());
        }
        let resources = self.resources.get(symbol);
        let &resources = resources.ok_or(format!("the assembler has not seen `{name}`"))?;
        let code = (self.code.entry(symbol.to_owned()))
            .or_insert_with(|| Code::new(&self.card, launch.module.listing()));
        let work =
            (ALL_WORK.saturating_sub(self.spent) / 32).clamp(*LOOP_WORK.start(), *LOOP_WORK.end());
        let launched = launch::estimate(&self.card, code, resources, launch, work);
        let launched = launched.map_err(|cause| format!("in `{name}`, {cause}"))?;
        self.spent += launched.spent;
        alike.insert(numbers, launched.clone());
        Ok(launched)
    }

    fn take(&mut self, work: Work, after: Option<&[usize]>) -> Result<(), String> {
        if self.tally.ends.len() == MOST_PIECES {
            return Err(format!(
                "it has more than {MOST_PIECES} launches and copies"
            ));
        }
        let (rates, overheads) = (self.card.gb_per_s.clone(), self.card.microseconds.clone());
        let moving = |bytes: u64, rate: f64| bytes as f64 / rate / 1e6;
        let mut fixed = overheads.launch / 1e3;
        let (engine, limit, ms) = match work {
            Work::Launch(launch) => {
                if launch.is_in_graph {
                    fixed = overheads.graph_node / 1e3;
                }
                let launched = self.launched(launch)?;
                self.tally.add_kernel(&launched, fixed);
                (Engine::Kernels, launched.kernel.limit, launched.kernel.ms)
            }
            Work::Fill(bytes) => (Engine::Kernels, Limit::Memory, moving(bytes, rates.memory)),
            Work::Copy(Route::Within, bytes) => (
                Engine::Kernels,
                Limit::Memory,
                moving(2 * bytes, rates.memory),
            ),
            Work::Copy(route, bytes) => {
                let (engine, rate) = match route {
                    Route::Upload => (Engine::Upload, rates.pinned),
                    Route::Download => (Engine::Download, rates.pinned),
                    Route::Prefetch => (Engine::Upload, rates.prefetch),
                    Route::Fault => (Engine::Kernels, rates.fault),
                    // The host copies these through a buffer of its own, one at a time.
                    _ => (Engine::Upload, rates.pageable),
                };
                if matches!(route, Route::Upload | Route::Download) {
                    self.tally.bus += moving(bytes, rates.both_ways);
                }
                (engine, Limit::Copies, moving(bytes, rate))
            }
        };
        let tally = &mut self.tally;
        let ready = after.map_or(tally.end(), |pieces| {
            let ends = pieces.iter().filter_map(|&it| tally.ends.get(it));
            ends.copied().fold(0.0, f64::max)
        });
        let free = &mut tally.engines[engine as usize];
        *free = free.max(ready) + fixed + ms;
        tally.ends.push(*free);
        *tally.limits.entry(limit).or_default() += ms;
        *tally.limits.entry(Limit::Launches).or_default() += fixed;
        Ok(())
    }
}

impl Tally {
    fn end(&self) -> f64 {
        self.engines.into_iter().fold(self.bus, f64::max)
    }

    fn add_kernel(&mut self, launched: &Launched, fixed: f64) {
        let mut new = launched.kernel.clone();
        if fixed > new.ms {
            new.limit = Limit::Launches;
        }
        let ms = new.ms + fixed;
        for (&line, ms) in &launched.lines {
            *self.lines.entry(line).or_default() += ms;
        }
        match self.kernels.iter_mut().find(|(it, _)| it.name == new.name) {
            Some((kernel, longest)) => {
                let totals = (kernel.launches + 1, kernel.ms + ms);
                if ms > *longest {
                    (*kernel, *longest) = (new, ms);
                }
                (kernel.launches, kernel.ms) = totals;
            }
            None => self.kernels.push((KernelEstimate { ms, ..new }, ms)),
        }
    }
}

impl Sampler for Forecast {
    fn properties(&self) -> Properties {
        self.card.properties()
    }

    fn resident_blocks(&self, symbol: &str, threads: u32, dynamic_shared: u32) -> u32 {
        let resources = self.resources.get(symbol).copied().unwrap_or_default();
        resources.resident_blocks(&self.card, threads, dynamic_shared)
    }

    fn restart(&mut self) {
        self.tally = Tally::default();
    }

    fn add(&mut self, work: Work, after: Option<&[usize]>) -> Result<(), String> {
        let taken = self.take(work, after);
        taken.inspect_err(|cause| self.obstacle = Some(cause.clone()))
    }
}
