//! Handing a program's work to a sampler, which estimates what a card would take over it.

use std::{
    collections::{HashMap, HashSet},
    ops::Range,
};

use warpbook_device::{
    sampler::{self, Route, SharedSampler, Work},
    sim::{
        self, Mirror,
        excerpt::{Excerpt, Transcript},
    },
};

use super::{Launch, Transfer, Turn, launch::Bridge};
use crate::serve::{
    Runtime,
    allocations::Space,
    call::{Outcome, Stop},
    clock::{Actor, Stamp},
    mistakes,
};

/// The pieces that a sampler has been given.
#[derive(Default)]
pub struct Sampled {
    count: usize,
    /// The tick and the number of each actor's pieces.
    pieces: HashMap<Actor, Vec<(u64, usize)>>,
    /// The last move of managed pages. No clock has it, and all later work counts as waiting for it.
    migration: Option<usize>,
    /// The managed allocations that are on the card.
    on_card: HashSet<u64>,
}

impl Sampled {
    fn add(&mut self, sampler: &SharedSampler, work: Work, turn: Option<&Turn>) -> Outcome {
        let after = turn.map(|turn| {
            let latest = self.pieces.iter().filter_map(|(&actor, pieces)| {
                let is_before =
                    |&(tick, _): &(u64, usize)| turn.clock.includes(Stamp { actor, tick });
                Some(pieces[..pieces.partition_point(is_before)].last()?.1)
            });
            Vec::from_iter(latest.chain(self.migration))
        });
        // The sampler keeps the reason.
        (sampler.lock().add(work, after.as_deref())).map_err(|_| Stop::GiveUp)?;
        match turn.map(|it| it.by.stamp) {
            Some(Stamp { actor, tick }) => self
                .pieces
                .entry(actor)
                .or_default()
                .push((tick, self.count)),
            None => self.migration = Some(self.count),
        }
        self.count += 1;
        Ok(())
    }
}

/// Fetches each piece of the host's memory for just the first block that touches it.
struct Once<'a, 'b> {
    bridge: Bridge<'a, 'b>,
    fetched: Vec<Mirror>,
}

impl sim::Host for Once<'_, '_> {
    fn mirror(&mut self, address: u64) -> Option<Mirror> {
        let bare = |it: &Mirror| Mirror::new(it.buffer, it.start, it.reach.clone(), Vec::new());
        if let Some(known) = self.fetched.iter().find(|it| it.reach.contains(&address)) {
            return Some(bare(known));
        }
        let mirror = self.bridge.mirror(address)?;
        self.fetched.push(bare(&mirror));
        Some(mirror)
    }

    fn progress(&mut self, _: u64) {}
}

/// A launch that the sampler has been given.
struct Grid<'a, 'b> {
    machine: &'a mut sim::Machine,
    call: sim::Call<'a>,
    host: Once<'a, 'b>,
}

impl sampler::Blocks for Grid<'_, '_> {
    fn run(&mut self, excerpt: Excerpt) -> Transcript {
        self.call.survey.excerpt = Some(excerpt);
        self.machine.run(&self.call, &mut self.host).transcript
    }

    fn peek(&self, array: u32, range: Range<usize>) -> Vec<u8> {
        self.machine.peek(array, range)
    }
}

impl Runtime<'_> {
    /// The number of multiprocessors that the program is told of.
    pub(in crate::serve) fn multiprocessors(&self) -> u32 {
        let card = self.exam.sampler.as_ref().map(|it| it.lock().properties());
        card.map_or(sim::MULTIPROCESSORS, |it| it.multiprocessors)
    }

    /// Hands over work, if there is a sampler. Without a turn it waits for all earlier work.
    pub(super) fn sample(&mut self, work: Work, turn: Option<&Turn>) -> Outcome {
        let sampler = self.exam.sampler.as_ref();
        sampler.map_or(Ok(()), |sampler| self.sampled.add(sampler, work, turn))
    }

    pub(super) fn sample_copy(&mut self, transfer: &Transfer, bytes: u64, turn: &Turn) -> Outcome {
        let ends = [transfer.to, transfer.from].map(|it| self.allocations.around(it.address));
        let is_on_card = ends.map(|end| end.is_some_and(|it| !it.is_visible_to_host()));
        let route = match is_on_card {
            [false, false] => return Ok(()),
            [true, true] => Route::Within,
            [true, false] if ends[1].is_none() => Route::Send,
            [false, true] if ends[0].is_none() => Route::Fetch,
            [true, false] => Route::Upload,
            [false, true] => Route::Download,
        };
        self.sample(Work::Copy(route, bytes), Some(turn))
    }

    pub(in crate::serve) fn sample_prefetch(
        &mut self,
        address: u64,
        bytes: u64,
        to_card: bool,
    ) -> Outcome {
        let start = self
            .allocations
            .around(address)
            .map_or(address, |it| it.start);
        match to_card {
            true => self.sampled.on_card.insert(start),
            false => self.sampled.on_card.remove(&start),
        };
        self.sample(Work::Copy(Route::Prefetch, bytes), None)
    }

    pub(super) fn sample_launch(
        &mut self,
        sampler: &SharedSampler,
        launch: &Launch,
        call: sim::Call,
        turn: &Turn,
    ) -> Outcome {
        // A kernel counts as touching all of each managed array that it is given.
        for word in launch.arguments.iter().flat_map(|it| it.as_chunks().0) {
            let passed = self.allocations.around(u64::from_ne_bytes(*word));
            if let Some(array) = passed.filter(|it| it.space == Space::Managed)
                && self.sampled.on_card.insert(array.start)
            {
                self.sample(Work::Copy(Route::Fault, array.bytes as u64), None)?;
            }
        }
        let host = Once {
            bridge: Bridge {
                client: &mut self.client,
                allocations: &self.allocations,
                progress: &mut |_| (),
                trouble: None,
            },
            fetched: Vec::new(),
        };
        let work = Work::Launch(sampler::Launch {
            name: &launch.name,
            symbol: &launch.kernel.registered.symbol,
            module: &launch.kernel.module,
            shape: launch.shape,
            arguments: &launch.arguments,
            is_in_graph: turn.by.stream == mistakes::IN_A_GRAPH,
            blocks: &mut Grid {
                machine: &mut self.machine,
                call,
                host,
            },
        });
        self.sampled.add(sampler, work, Some(turn))
    }
}
