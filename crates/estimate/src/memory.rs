//! What gets past the L2 cache to the card's memory, which depends on what blocks have in common.
//!
//! Each burst of an array that the grid touches must move once. If the blocks touch more between them
//! than the array has, they overlap. That is free where they run at the same time, and otherwise
//! only for the part of the array that the cache happens to hold.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use warpbook_device::sim::excerpt::Storage;

use crate::{
    Card,
    sample::{Block, Sampling},
    traffic::{BURST, Flow, Volume},
};

/// Blocks overlap if they touch so many times their array between them.
const OVERLAP: f64 = 1.1;

/// How much of a flow comes from memory.
#[derive(Clone, Copy, Default)]
pub struct Misses {
    /// As a share of the bursts that are new to a block.
    pub of_fetched: f64,
    /// As a share of all that the L2 cache is asked for.
    pub of_asked: f64,
    /// Whether blocks fetch its bursts one by one, and not as parts of whole lines that others use.
    pub is_scattered: bool,
}

/// The misses of each flow, where `wave` blocks of so many `threads` run at once.
pub fn misses(
    sampling: &mut Sampling,
    blocks: &[Block],
    wave: u64,
    threads: u32,
) -> BTreeMap<Flow, Misses> {
    let capacity = sampling.setting.card.l2_bytes() / BURST;
    let mut flows: BTreeMap<Flow, (Volume, f64)> = BTreeMap::new();
    for block in blocks {
        for (&flow @ (storage, array, _), own) in &block.traffic.volumes {
            let (all, size) = flows.entry(flow).or_default();
            all.distinct += block.weight * own.distinct;
            all.fetched += block.weight * own.fetched;
            all.asked += block.weight * own.asked;
            let copies = match storage {
                Storage::Local => wave as f64 * f64::from(threads),
                _ => 1.0,
            };
            *size = (copies * f64::from(block.transcript.array_bytes[&(storage, array)]) / BURST)
                .ceil();
        }
    }
    // A card is timed on the same arrays again and again, so what fits the cache stays there.
    let footprint: f64 = flows
        .values()
        .map(|(all, size)| all.distinct.min(*size))
        .sum();
    let cold = (footprint / capacity - 1.0).clamp(0.0, 1.0);

    let mut neighbours = None;
    let misses = flows.into_iter().map(|(flow, (all, size))| {
        let (once, beyond_cache) = (all.distinct.min(size), (1.0 - capacity / size).max(0.0));
        let moved = if flow.0 == Storage::Local {
            all.fetched * beyond_cache
        } else if all.fetched > OVERLAP * once && beyond_cache > 0.0 {
            let others =
                neighbours.get_or_insert_with(|| sampling.neighbours(blocks[0].number, wave));
            (cold * once).max(all.fetched * unshared(&blocks[0], others, flow) * beyond_cache)
        } else {
            cold * once
        };
        let misses = Misses {
            of_fetched: moved / all.fetched.max(1.0),
            of_asked: moved / all.asked,
            is_scattered: moved > OVERLAP * once,
        };
        (flow, misses)
    });
    misses.collect()
}

/// The share of a block's bursts in a flow that none of the `others` touches.
fn unshared(block: &Block, others: &[Block], (storage, array, is_read): Flow) -> f64 {
    let (way, mut own, mut alone) = (usize::from(is_read), 0, 0);
    let lines = block.traffic.lines.iter();
    for (id, line) in lines.filter(|(id, _)| (id.0, id.1) == (storage, array)) {
        let theirs = others.iter().filter_map(|it| it.traffic.lines.get(id));
        let shared = theirs.fold(0, |bursts, it| bursts | it.touched[way]);
        own += line.touched[way].count_ones();
        alone += (line.touched[way] & !shared).count_ones();
    }
    f64::from(alone) / f64::from(own.max(1))
}

/// The nanoseconds for which atomics queue at the line that gets the most.
pub fn hottest_line(card: &Card, blocks: &[Block]) -> f64 {
    let mut lines: FxHashMap<_, (u32, f64, f64)> = FxHashMap::default();
    for block in blocks {
        for (id, line) in block.traffic.lines.iter().filter(|(_, it)| it.heat > 0.0) {
            let (visitors, seen, scaled) = lines.entry(id).or_default();
            *visitors += 1;
            *seen += line.heat;
            *scaled += line.heat * block.weight;
        }
    }
    // A line that few blocks of the sample touch is likely to be theirs alone.
    let is_common = |visitors: u32| visitors as usize >= (blocks.len() / 16).max(2);
    let heats = (lines.into_values())
        .map(|(visitors, seen, scaled)| if is_common(visitors) { scaled } else { seen });
    heats.fold(0.0, f64::max) / card.per_ns.hot_line
}
