//! All the launches and copies of some work, and when the last of them would end.
//!
//! A sample of the blocks leaves gaps in a launch's results. Host code that goes by those results, as
//! a search does until it finds nothing new, would then take the wrong way. Such work is run again
//! as a miniature: at a small size but with every block, and counted as many times as it is smaller.

use std::collections::HashMap;

use warpbook_device::{
    Properties,
    sampler::{Launch, Route, Sampler, Work},
    sim,
};

use crate::{
    Card, Estimate,
    assembler::{self, Resources},
    code::Code,
    launch::{self, Launched, Scale},
    sample::Terms,
    tally::Tally,
};

/// The simulator's work after which a block leaps over the rest of a loop. It shrinks as
/// `ALL_WORK` is used up.
const LOOP_WORK: std::ops::RangeInclusive<u64> = 20_000..=150_000;
const ALL_WORK: u64 = 6_000_000;
/// While that lasts, a launch of up to this work may run whole.
const WHOLE_WORK: u64 = 2_000_000;
/// The work of all launches of a miniature.
const MINIATURE_WORK: u64 = 15_000_000;
/// Host code that gets this far probably waits for a result that no sample gives.
const MOST_PIECES: usize = 100_000;
/// A copy of no more bytes to the host brings a count or a flag, which may decide what comes next.
const ANSWER: u64 = 64;

/// A kernel's mangled name, its grid and block, and its dynamic shared memory.
type Kind = (String, [[u32; 3]; 2], u32);

/// A launch's arguments other than arrays.
type Numbers = Vec<Vec<u8>>;

/// Hears of a card's work from a simulator that poses as it, and gives the [`Estimate`].
pub struct Forecast {
    card: Card,
    resources: HashMap<String, Resources>,
    /// By a kernel's mangled name.
    code: HashMap<String, Code>,
    /// The launches so far.
    known: HashMap<Kind, Vec<(Numbers, Launched)>>,
    spent: u64,
    tally: Tally,
    miniature: Option<Miniature>,
    /// Whether a launch has left out blocks, and whether the host has asked for a result since.
    has_gaps: bool,
    has_asked: bool,
    /// Whether a launch has followed that.
    is_steered: bool,
    /// Why the work cannot be estimated.
    obstacle: Option<String>,
}

/// What a miniature stands for.
struct Miniature {
    magnification: f64,
    /// The grid of each kernel that had just one at the full size, by its mangled name.
    grids: HashMap<String, Option<[u32; 3]>>,
}

impl Forecast {
    /// One for kernels of which `ptxas -v` has written this log, when it assembled them for `card`.
    pub fn new(card: &Card, assembler_log: &str) -> Self {
        Self::with(card, assembler::read(assembler_log), None)
    }

    /// One for a miniature of the same work, which is smaller by this `magnification`.
    pub fn miniature(&self, magnification: f64) -> Self {
        let mut grids = HashMap::new();
        for (symbol, [grid, _], _) in self.known.keys() {
            let only = grids.entry(symbol.clone()).or_insert(Some(*grid));
            only.take_if(|it| it != grid);
        }
        let miniature = Miniature {
            magnification,
            grids,
        };
        Self::with(&self.card, self.resources.clone(), Some(miniature))
    }

    fn with(
        card: &Card,
        resources: HashMap<String, Resources>,
        miniature: Option<Miniature>,
    ) -> Self {
        Self {
            card: card.clone(),
            resources,
            code: HashMap::new(),
            known: HashMap::new(),
            spent: 0,
            tally: Tally::default(),
            miniature,
            has_gaps: false,
            has_asked: false,
            is_steered: false,
            obstacle: None,
        }
    }

    /// Why the work cannot be estimated, if something has shown that.
    pub fn obstacle(&self) -> Option<&str> {
        self.obstacle.as_deref()
    }

    /// Whether any launch has left out blocks.
    pub fn has_gaps(&self) -> bool {
        self.has_gaps
    }

    /// Whether the host has asked for a result that those blocks may have had a part in.
    pub fn may_be_misled(&self) -> bool {
        self.has_gaps && self.has_asked
    }

    /// Whether the host has asked for a result, and then gone on to launch more.
    pub fn is_steered(&self) -> bool {
        self.is_steered
    }

    /// The estimate of the work since the last restart, which was to solve this `problem`.
    pub fn estimate(&self, problem: String) -> Option<Estimate> {
        self.tally.estimate(&self.card, problem)
    }

    fn launched(&mut self, launch: Launch) -> Result<Launched, String> {
        self.is_steered |= self.has_asked;
        if self.may_be_misled() {
            return Err("its host code goes by results that only all the blocks give".to_owned());
        }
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
        if let Some(known) = self.like(&kind, &numbers).cloned() {
            self.has_gaps = true;
            return Ok(known);
        }
        let (terms, scale) = self.terms(&launch);
        let resources = self.resources.get(symbol);
        let &resources = resources.ok_or(format!("the assembler has not seen `{name}`"))?;
        let code = (self.code.entry(symbol.to_owned()))
            .or_insert_with(|| Code::new(&self.card, launch.module.listing()));
        let launched = launch::estimate(&self.card, code, resources, launch, terms, scale);
        let launched = launched.map_err(|cause| format!("in `{name}`, {cause}"))?;
        self.spent += launched.spent;
        self.has_gaps |= !launched.is_whole;
        self.known
            .entry(kind)
            .or_default()
            .push((numbers, launched.clone()));
        Ok(launched)
    }

    /// An earlier launch that can stand for one of this kind, with these arguments.
    fn like(&self, kind: &Kind, numbers: &[Vec<u8>]) -> Option<&Launched> {
        let alike = self.known.get(kind).filter(|_| self.miniature.is_none())?;
        // A kernel that takes its addresses from memory would be led astray by its own gaps.
        let (_, first) = alike.first()?;
        let any = self.spent > ALL_WORK || first.is_indirect && !first.is_whole;
        let same = alike.iter().find(|it| it.0 == numbers);
        same.map(|it| &it.1).or(any.then_some(first))
    }

    fn terms(&self, launch: &Launch) -> (Terms, Scale) {
        let Some(Miniature {
            magnification,
            grids,
        }) = &self.miniature
        else {
            let left = ALL_WORK.saturating_sub(self.spent);
            let terms = Terms::Sample {
                loop_work: (left / 32).clamp(*LOOP_WORK.start(), *LOOP_WORK.end()),
                whole_work: left.min(WHOLE_WORK),
                has_gaps: self.has_gaps,
            };
            return (
                terms,
                Scale {
                    work: 1.0,
                    blocks: 1.0,
                },
            );
        };
        let is_fixed = grids.get(launch.symbol) == Some(&Some(launch.shape.grid));
        let scale = Scale {
            work: *magnification,
            blocks: if is_fixed { 1.0 } else { *magnification },
        };
        (
            Terms::Whole(MINIATURE_WORK.saturating_sub(self.spent)),
            scale,
        )
    }

    fn take(&mut self, work: Work, after: Option<&[usize]>) -> Result<(), String> {
        if self.tally.pieces() == MOST_PIECES {
            return Err(format!(
                "it has more than {MOST_PIECES} launches and copies"
            ));
        }
        let magnification = self.miniature.as_ref().map_or(1.0, |it| it.magnification);
        let scaled = |bytes: u64| bytes as f64 * if bytes > ANSWER { magnification } else { 1.0 };
        match work {
            Work::Launch(launch) => {
                let is_in_graph = launch.is_in_graph;
                let launched = self.launched(launch)?;
                self.tally.launch(&self.card, &launched, is_in_graph, after);
            }
            Work::Fill(bytes) => self.tally.fill(&self.card, scaled(bytes), after),
            Work::Copy(route, bytes) => {
                let is_answer = matches!(route, Route::Fetch | Route::Download) && bytes <= ANSWER;
                let is_search = self.code.values().any(Code::follows_data);
                self.has_asked |=
                    is_answer && is_search && (self.has_gaps || self.miniature.is_some());
                self.tally.copy(&self.card, route, scaled(bytes), after);
            }
        }
        Ok(())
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
