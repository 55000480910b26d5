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
    block::Block,
    sample::Sampling,
    setting::Flow,
    spread::LINE,
    traffic::{BURST, LineId, Volume},
};

/// Blocks overlap if they touch so many times their array between them.
const OVERLAP: f64 = 1.1;
/// The atomics on so many neighbouring bytes share one queue in the L2 cache.
const SPOT: u32 = 512;

/// How much of a flow comes from memory.
#[derive(Clone, Copy, Default)]
pub struct Misses {
    /// As a share of the bursts that are new to a block.
    pub of_fetched: f64,
    /// As a share of all that the L2 cache is asked for.
    pub of_asked: f64,
    /// As a share of the bursts that are new to a block, with those that it waits for while
    /// another block fetches them.
    pub awaited: f64,
    /// Whether blocks fetch its bursts one by one, and not as parts of whole lines that others use.
    pub is_scattered: bool,
    /// The share by which atomics take longer, since few spots cannot fill all the queues evenly.
    pub crowding: f64,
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
        for (&flow, own) in &block.traffic.volumes {
            let (all, size) = flows.entry(flow).or_default();
            all.distinct += block.weight * own.distinct;
            all.fetched += block.weight * own.fetched;
            all.asked += block.weight * own.asked;
            let bytes = flow.bytes(&block.transcript);
            let copies = match flow.storage {
                Storage::Local => wave as f64 * f64::from(threads),
                _ => sampling.setting.growth(bytes),
            };
            *size = (copies * f64::from(bytes) / BURST).ceil();
        }
    }
    // A card is timed on the same arrays again and again, so what fits the cache stays there.
    let footprint: f64 = flows
        .values()
        .map(|(all, size)| all.distinct.min(*size))
        .sum();
    let cold = (footprint / capacity - 1.0).clamp(0.0, 1.0);

    let count: f64 = blocks.iter().map(|it| it.weight).sum();
    let rates = &sampling.setting.card.per_ns;
    let (queues, mut neighbours) = (rates.atomics / rates.hot_line, None);
    let misses = flows.into_iter().map(|(flow, (all, size))| {
        let (once, beyond_cache) = (all.distinct.min(size), (1.0 - capacity / size).max(0.0));
        let moved = if flow.storage == Storage::Local {
            all.fetched * beyond_cache
        } else if all.fetched > OVERLAP * once && beyond_cache > 0.0 {
            let own = blocks
                .iter()
                .find(|it| it.traffic.volumes.contains_key(&flow));
            let own = own.unwrap_or(&blocks[0]);
            let more = neighbours.get_or_insert_with(|| sampling.neighbours(own.number, wave));
            let is_near = |it: &&Block| (1..wave).contains(&it.number.abs_diff(own.number));
            let others = Vec::from_iter(blocks.iter().chain(&*more).filter(is_near));
            (cold * once).max(all.fetched * unshared(own, &others, flow) * beyond_cache)
        } else {
            cold * once
        };
        let at_once = (all.distinct * (wave as f64 / count).min(1.0)).min(size);
        let misses = Misses {
            of_fetched: moved / all.fetched.max(1.0),
            of_asked: moved / all.asked,
            awaited: cold * beyond_cache,
            is_scattered: moved > OVERLAP * once,
            crowding: (2.0 * queues * f64::from(SPOT) / (at_once * BURST).max(SPOT.into())).sqrt(),
        };
        (flow, misses)
    });
    misses.collect()
}

/// The share of a block's bursts in a flow that none of the `others` touches.
fn unshared(block: &Block, others: &[&Block], flow: Flow) -> f64 {
    let (way, mut own, mut alone) = (usize::from(flow.is_read), 0, 0);
    let is_in_flow = |&(storage, array, line, _): &LineId| {
        (storage, array) == (flow.storage, flow.array)
            && (flow.start / LINE..=flow.end / LINE).contains(&line)
    };
    for (id, line) in block.traffic.lines.iter().filter(|it| is_in_flow(it.0)) {
        let theirs = others.iter().filter_map(|it| it.traffic.lines.get(id));
        let shared = theirs.fold(0, |bursts, it| bursts | it.touched[way]);
        own += line.touched[way].count_ones();
        alone += (line.touched[way] & !shared).count_ones();
    }
    f64::from(alone) / f64::from(own.max(1))
}

/// The nanoseconds for which atomics queue at the spot that gets the most.
pub fn hottest_spot(card: &Card, blocks: &[Block], wave: u64) -> f64 {
    // Whoever wins a compare-and-swap or a lock sends all rivals round again.
    let round_trip = card.cycles.l2 / card.ghz * card.per_ns.hot_line;
    let rivals = round_trip + wave as f64;
    let mut lines: FxHashMap<_, (u32, f64, f64)> = FxHashMap::default();
    for block in blocks {
        for (id, line) in block.traffic.lines.iter().filter(|(_, it)| it.heat > 0.0) {
            let (visitors, seen, scaled) = lines.entry(id).or_default();
            *visitors += 1;
            *seen += line.heat + line.wins * round_trip;
            *scaled += (line.heat + line.wins * rivals) * block.weight;
        }
    }
    // A line that few blocks of the sample touch is likely to be theirs alone.
    let is_common = |visitors: u32| visitors as usize >= (blocks.len() / 16).max(2);
    let mut spots: FxHashMap<_, f64> = FxHashMap::default();
    for (&(_, array, line, _), (visitors, seen, scaled)) in lines {
        let heat = if is_common(visitors) { scaled } else { seen };
        *spots.entry((array, line / (SPOT / LINE))).or_default() += heat;
    }
    spots.into_values().fold(0.0, f64::max) / card.per_ns.hot_line
}
