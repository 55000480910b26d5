//! One block's accesses on their way through its multiprocessor's banks and L1 cache.
//!
//! The warps take turns, a round of a loop at a time, as they would on a card. A line stays in a cache
//! until the block has brought in as many others as its share of that cache holds.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;
use warpbook_device::sim::excerpt::{Deed, Storage, Touch, Transcript, Word};

use crate::{
    Card,
    code::Code,
    price::Unit,
    spread::{LINE, Line, Spread},
    weights::Weights,
};

/// The card's memory is read and written in pieces of two sectors.
pub const BURST: f64 = 64.0;
/// The most accesses of a warp's turn.
const TURN: usize = 16;
/// An atomic takes the banks once to read, and once to write.
const ATOMIC_PASSES: f32 = 2.0;

/// A block's share of each cache, in lines.
#[derive(Clone, Copy)]
pub struct Shares {
    pub l1: u32,
    pub l2: u32,
}

/// An array, and whether it is read or written.
pub type Flow = (Storage, u32, bool);

/// What one access asks of the card.
#[derive(Clone, Copy)]
pub struct Cost {
    /// Whose turn at the banks it counts as, and for how many cycles.
    pub unit: Unit,
    pub passes: f32,
    /// The instructions that it takes beyond its price, or that it spares.
    pub slots: f32,
    /// How often it must be tried, each time after the last has come back.
    pub tries: u8,
    /// What it asks of the L2 cache.
    pub lines: u8,
    pub sectors: u8,
    /// The further turns of an atomic, for lanes with one address.
    pub repeats: u8,
    /// The bursts that are not in the L2 cache for this block's sake.
    pub bursts: u8,
    /// Whether it waits for the L2 cache, if only for another warp's request.
    pub is_far: bool,
}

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
    /// The turns that atomics have taken on it.
    pub heat: f64,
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

/// What stays the same while a block's accesses are followed.
pub struct Setting<'a> {
    pub card: &'a Card,
    pub code: &'a Code,
    pub shares: Shares,
}

/// One access, with all that is known of it.
struct Access<'a> {
    touch: &'a Touch,
    place: usize,
    spread: &'a Spread,
    warp: usize,
    weight: f64,
}

const NOTHING: Cost = Cost {
    unit: Unit::Shared,
    passes: 0.0,
    slots: 0.0,
    tries: 1,
    lines: 0,
    sectors: 0,
    repeats: 0,
    bursts: 0,
    is_far: false,
};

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
                let mut previous = None;
                for touch in warp.touches[traffic.costs[number].len()..]
                    .iter()
                    .take(TURN)
                {
                    let place = warp.events[touch.event as usize] as usize;
                    if previous.replace(place).is_some_and(|it| place <= it) {
                        break;
                    }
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
                        warp: number,
                        weight: weights[number].at(touch.event),
                    };
                    let cost = match touch.storage {
                        Storage::Shared => in_shared_memory(setting.code, &access),
                        Storage::Constant => in_constant_memory(setting.code, &access),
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
        // With an address that it knows to be one, the assembler lets a single lane act for all.
        let is_combined =
            facts.is_uniform && !step.opcode.contains(".f") && !is_exchange(&step.opcode);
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
        for &Line {
            index,
            sectors,
            most_alike,
        } in &spread.lines
        {
            let id = (touch.storage, touch.array, first + index, owner);
            let line = self.lines.entry(id).or_default();
            if line.present == 0 || self.l1_intake - line.l1_age > setting.shares.l1 {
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

            if line.kept == [0; 2] || self.l2_intake - line.l2_age > setting.shares.l2 {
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
            if is_atomic {
                let turns = if is_combined { 1 } else { most_alike };
                cost.repeats += turns - 1;
                line.heat += access.weight * f64::from(turns.max(missed.count_ones() as u8));
            }
        }
        if asked > 0 {
            let volume = self.volumes.entry(flow_of(touch)).or_default();
            volume.distinct += access.weight * f64::from(distinct);
            volume.fetched += access.weight * f64::from(cost.bursts);
            volume.asked += access.weight * f64::from(asked);
        }
        cost
    }
}

pub fn flow_of(touch: &Touch) -> Flow {
    (touch.storage, touch.array, touch.is_read)
}

fn is_exchange(opcode: &str) -> bool {
    opcode.contains(".cas") || opcode.contains(".exch")
}

fn in_shared_memory(code: &Code, &Access { place, spread, .. }: &Access) -> Cost {
    let (step, passes) = (&code.steps[place], spread.passes as f32);
    if step.deed != Deed::Atomic {
        return Cost { passes, ..NOTHING };
    }
    let atomic = Cost {
        unit: Unit::SharedAtomics,
        ..NOTHING
    };
    // Shared memory has no atomic for these, so each lane tries a compare-and-swap until it wins.
    if (step.opcode.contains(".f") || step.opcode.ends_with("64")) && !is_exchange(&step.opcode) {
        let tries = spread.most_alike as f32;
        return Cost {
            passes: (tries + passes - 1.0) * (1.0 + 2.0 * ATOMIC_PASSES),
            slots: 5.0 * tries,
            tries: spread.most_alike as u8,
            ..atomic
        };
    }
    // An instruction of its own adds up the lanes that count one.
    let counts = step.opcode.contains(".add") && step.inputs.get(2) == Some(&Word::Literal(1));
    let repeats = match counts || code.facts[place].is_uniform {
        true => 0,
        false => spread.most_alike - 1,
    };
    Cost {
        passes: ATOMIC_PASSES * (passes + repeats as f32),
        ..atomic
    }
}

/// A constant at a fixed address is an operand, and otherwise each address takes its own turn.
fn in_constant_memory(code: &Code, &Access { place, spread, .. }: &Access) -> Cost {
    let is_fixed = matches!(code.steps[place].inputs[0], Word::Literal(_));
    Cost {
        unit: Unit::L1,
        passes: 2.0 * (spread.places - 1) as f32,
        slots: -f32::from(is_fixed),
        ..NOTHING
    }
}
