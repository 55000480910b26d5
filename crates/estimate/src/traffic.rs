//! One block's accesses on their way through its multiprocessor's banks and L1 cache.
//!
//! The warps take turns, a round of a loop at a time, as they would on a card. A line stays in a cache
//! until the block has brought in as many others as its share of that cache holds.

use std::{collections::BTreeMap, hash::BuildHasher};

use rustc_hash::{FxBuildHasher, FxHashMap};
use warpbook_device::sim::excerpt::{Deed, Storage, Touch, Transcript, WarpTranscript};

use crate::{
    code::{Code, is_exchange},
    cost::{self, Cost, NOTHING},
    price::Unit,
    setting::{Flow, Setting, TABLE},
    spread::{LINE, Line, Spread},
    weights::Weights,
};

/// The card's memory is read and written in pieces of two sectors.
pub const BURST: f64 = 64.0;
/// The most accesses of a warp's turn.
const TURN: usize = 16;
/// No cache drops its lines exactly in order. A line lasts from so many to so many times the share.
const L1_LIFE: [f32; 2] = [0.75, 1.25];
const L2_LIFE: [f32; 2] = [1.0, 2.5];
/// A float takes so many turns' time to add to, before the next atomic can have that address.
const FLOAT_TURNS: f64 = 2.4;

/// What a block moves of one flow, in bursts.
#[derive(Clone, Copy, Default)]
pub struct Volume {
    /// Each burst once.
    pub distinct: f64,
    /// Each again if the L2 cache would have dropped it meanwhile.
    pub fetched: f64,
    /// All that it asks of the L2 cache.
    pub asked: f64,
}

/// An array's line. In local memory, each warp has its own.
pub type LineId = (Storage, u32, u32, u8);

#[derive(Default)]
pub struct LineState {
    /// The sectors in the L1 cache, and those of them that came in the round of this number.
    present: u8,
    arriving: u8,
    round: u32,
    /// For writes and for reads, the bursts that were ever touched, and those still in the L2 cache.
    pub touched: [u8; 2],
    kept: [u8; 2],
    /// How many lines each cache had taken in when it was last used.
    l1_age: u32,
    l2_age: u32,
    /// The turns that atomics have taken on it, and stores to a flag.
    pub heat: f64,
    /// The changes to it by atomics that a loop repeats until they succeed.
    pub wins: f64,
}

#[derive(Default)]
pub struct Traffic {
    /// For each warp, the cost of each of its touches.
    pub costs: Vec<Vec<Cost>>,
    pub volumes: BTreeMap<Flow, Volume>,
    pub lines: FxHashMap<LineId, LineState>,
    round: u32,
    l1_intake: u32,
    l2_intake: u32,
}

/// One access, with all that is known of it.
struct Access<'a> {
    touch: &'a Touch,
    place: usize,
    spread: &'a Spread,
    transcript: &'a Transcript,
    warp: usize,
    weight: f64,
}

/// The accesses that a warp makes in one go, after it has made the `first` few.
fn next_turn<'a>(code: &Code, warp: &'a WarpTranscript, first: usize) -> &'a [Touch] {
    let (rest, mut previous, mut has_stored) = (&warp.touches[first..], None, false);
    let goes_on = |touch: &&Touch| {
        let (place, is_global) = (
            warp.events[touch.event as usize],
            touch.storage == Storage::Global,
        );
        let earlier = previous.replace((touch.event, place));
        let has_looped = earlier.is_some_and(|it| it.0 != touch.event && place <= it.1);
        // A load cannot pass a store, and the store waits for the loads before it.
        let deed = code.steps[place as usize].deed;
        let waits = has_stored && matches!(deed, Deed::Load { is_read_only, .. } if !is_read_only);
        has_stored |= is_global && !touch.is_read;
        !(has_looped || is_global && waits)
    };
    &rest[..rest.iter().take(TURN).take_while(goes_on).count()]
}

impl LineState {
    /// Queues an atomic's part of this line, or a store to a flag, and gives its turns.
    fn queue(&mut self, setting: &Setting, access: &Access, part: Line) -> u8 {
        let (step, facts) = (
            &setting.code.steps[access.place],
            &setting.code.facts[access.place],
        );
        let (is_atomic, is_exchange) = (step.deed == Deed::Atomic, is_exchange(&step.opcode));
        let is_float = is_atomic && step.opcode.contains(".f");
        // With an address that it knows to be one, the assembler lets a single lane act for all.
        let is_combined = !is_atomic || facts.is_uniform && !is_float && !is_exchange;
        let turns = if is_combined {
            part.sectors.count_ones() as u8
        } else {
            part.turns
        };
        let in_a_row = f64::from(is_float) * FLOAT_TURNS * f64::from(part.most_alike);

        let bytes = setting.flow_of(access.touch).bytes(access.transcript);
        let weight = access.weight / setting.growth(bytes);
        self.heat += weight * in_a_row.max(turns.into());
        if is_exchange && setting.code.has_retries && (facts.is_uniform || bytes <= TABLE) {
            // Lanes with different addresses win side by side.
            let side_by_side = access.spread.places * access.spread.lines.len() as u32;
            self.wins += weight * f64::from(access.touch.alterations) / f64::from(side_by_side);
        }
        turns
    }
}

impl Traffic {
    pub fn of(setting: &Setting, transcript: &Transcript) -> Self {
        let mut traffic = Self {
            costs: vec![Vec::new(); transcript.warps.len()],
            ..Self::default()
        };
        let (mut spreads, mut has_moved) = (FxHashMap::default(), true);
        let mut weights = Vec::from_iter(transcript.warps.iter().map(Weights::of));
        let alignments = Vec::from_iter(
            (transcript.patterns.iter())
                .map(|it| it.offsets.iter().fold(0, |bits, offset| bits | offset)),
        );
        while std::mem::take(&mut has_moved) {
            traffic.round += 1;
            for (number, warp) in transcript.warps.iter().enumerate() {
                for touch in next_turn(setting.code, warp, traffic.costs[number].len()) {
                    let place = warp.events[touch.event as usize] as usize;
                    has_moved = true;
                    let pattern = &transcript.patterns[touch.pattern as usize];
                    let widening = setting.code.facts[place].widening.filter(|it| {
                        let start = touch.start.wrapping_sub(it.offset);
                        (start | alignments[touch.pattern as usize]).is_multiple_of(it.bytes)
                    });
                    if widening.is_some_and(|it| !it.is_first) {
                        let slots = -1.0;
                        traffic.costs[number].push(Cost { slots, ..NOTHING });
                        continue;
                    }
                    let bytes = widening.map_or(pattern.bytes, |it| it.bytes);
                    let start = touch.start % LINE / bytes * bytes;
                    let key = (touch.pattern, start, bytes, touch.storage);
                    let spread = spreads.entry(key).or_insert_with(|| match touch.storage {
                        Storage::Local => Spread::local(pattern),
                        _ => Spread::new(pattern, start, bytes),
                    });
                    let access = Access {
                        touch,
                        place,
                        spread,
                        transcript,
                        warp: number,
                        weight: weights[number].at(touch.event),
                    };
                    let cost = match touch.storage {
                        Storage::Shared => cost::in_shared_memory(
                            setting.code,
                            place,
                            spread,
                            transcript.warps.len(),
                        ),
                        Storage::Constant => cost::in_constant_memory(setting.code, place, spread),
                        _ => traffic.through_the_caches(setting, &access),
                    };
                    traffic.costs[number].push(cost);
                }
            }
        }
        traffic
    }

    fn through_the_caches(&mut self, setting: &Setting, access: &Access) -> Cost {
        let Access { touch, spread, .. } = *access;
        let (step, facts) = (
            &setting.code.steps[access.place],
            &setting.code.facts[access.place],
        );
        let is_atomic = step.deed == Deed::Atomic;
        let is_cached = match step.deed {
            Deed::Load { is_uncached, .. } => !is_uncached,
            Deed::Copy => !step.opcode.contains(".cg"),
            _ => false,
        };
        let is_flag = facts.is_uniform && !touch.is_read && touch.storage == Storage::Global;
        let lookups = spread.lines.len() as f32 * setting.card.cycles.line as f32;
        let mut cost = Cost {
            unit: Unit::L1,
            passes: lookups.max(spread.passes as f32),
            ..NOTHING
        };
        let (first, owner) = match touch.storage {
            Storage::Local => (touch.start / 4, access.warp as u8),
            _ => (touch.start / LINE, 0),
        };
        let (mut distinct, mut asked) = (0, 0);
        for &part @ Line { index, sectors, .. } in &spread.lines {
            let id = (touch.storage, touch.array, first + index, owner);
            let line = self.lines.entry(id).or_default();
            let luck = FxBuildHasher.hash_one((id, self.round)) as u8;
            let has_lapsed = |age: u32, share: u32, [least, most]: [f32; 2]| {
                age as f32 > share as f32 * (least + (most - least) * f32::from(luck) / 255.0)
            };
            if line.present == 0
                || has_lapsed(self.l1_intake - line.l1_age, setting.shares.l1, L1_LIFE)
            {
                line.present = 0;
                self.l1_intake += u32::from(!is_atomic);
            }
            if line.round != self.round {
                (line.arriving, line.round) = (0, self.round);
            }
            let missed = if is_cached {
                sectors & !line.present
            } else {
                sectors
            };
            line.arriving |= if touch.is_read { missed } else { 0 };
            (line.present, line.l1_age) = (line.present | sectors, self.l1_intake);
            cost.is_far |= is_atomic || line.arriving & sectors != 0;
            if missed == 0 {
                continue;
            }

            if line.kept == [0; 2]
                || has_lapsed(self.l2_intake - line.l2_age, setting.shares.l2, L2_LIFE)
            {
                line.kept = [0; 2];
                self.l2_intake += 1;
            }
            let (bursts, way) = ((missed | missed >> 1) & 0b0101, usize::from(touch.is_read));
            distinct += (bursts & !line.touched[way]).count_ones();
            asked += bursts.count_ones();
            cost.bursts = cost
                .bursts
                .saturating_add((bursts & !line.kept[way]).count_ones() as u8);
            line.touched[way] |= bursts;
            line.kept[way] |= bursts;
            line.l2_age = self.l2_intake;
            cost.lines += 1;
            cost.sectors = cost.sectors.saturating_add(missed.count_ones() as u8);
            if is_atomic || is_flag && spread.places == 1 {
                cost.repeats += line.queue(setting, access, part) - sectors.count_ones() as u8;
            }
        }
        if asked > 0 {
            let volume = self.volumes.entry(setting.flow_of(touch)).or_default();
            volume.distinct += access.weight * f64::from(distinct);
            volume.fetched += access.weight * f64::from(cost.bursts);
            volume.asked += access.weight * f64::from(asked);
        }
        cost
    }
}
