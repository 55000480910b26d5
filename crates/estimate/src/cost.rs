//! What one access asks of the card, and the cost of those that pass no cache.

use warpbook_device::sim::excerpt::{Deed, Word};

use crate::{
    code::{Code, is_exchange},
    price::Unit,
    spread::Spread,
};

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

pub const NOTHING: Cost = Cost {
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

/// For the step at `place`, in a block of so many `warps`.
pub fn in_shared_memory(code: &Code, place: usize, spread: &Spread, warps: usize) -> Cost {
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
        // One lane in each bank wins a try. Each try loads for the lanes that are left, and swaps.
        let (parts, repeats) = (
            if step.opcode.ends_with("64") {
                2.0
            } else {
                1.0
            },
            spread.most_alike as f32 - 1.0,
        );
        let queue = (passes / parts).max(1.0);
        let tries = queue + repeats;
        return Cost {
            passes: parts * (queue * (queue + 1.0) / 2.0 + repeats + 2.0 * tries),
            slots: 5.0 * tries,
            tries: tries as u8,
            ..atomic
        };
    }
    // An instruction of its own adds up the lanes that count one, and gives no result.
    let counts = step.opcode.contains(".add")
        && step.outputs.is_empty()
        && step.inputs.get(2) == Some(&Word::Literal(1));
    let repeats = match counts || code.facts[place].is_uniform {
        true => 0,
        false => spread.most_alike - 1,
    };
    // Where the lanes of one warp spoil each other's tries, so will the other warps.
    let is_contested =
        is_exchange(&step.opcode) && code.facts[place].ends_loop && spread.most_alike > 1;
    let rivals = if is_contested { warps as f32 } else { 1.0 };
    Cost {
        passes: rivals * (passes + repeats as f32),
        ..atomic
    }
}

/// A constant at a fixed address is an operand, and otherwise each address takes its own turn.
pub fn in_constant_memory(code: &Code, place: usize, spread: &Spread) -> Cost {
    let is_fixed = matches!(code.steps[place].inputs[0], Word::Literal(_));
    Cost {
        unit: Unit::L1,
        passes: 2.0 * (spread.places - 1) as f32,
        slots: -f32::from(is_fixed),
        ..NOTHING
    }
}
