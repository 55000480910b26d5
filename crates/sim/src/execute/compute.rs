//! Executes moves and arithmetic, and carries unset bits through them.

use super::Core;
use crate::alu::wide::Wide;
use crate::alu::{Formula, Spread};
use crate::budget::Work;
use crate::lanes::{self, Lanes, Row};
use crate::program::Instruction;
use crate::unset::{OriginId, Taint, Tracker};
use crate::warp::Frame;

#[inline(always)]
pub fn copy_registers(
    tracker: &mut Tracker,
    frame: &mut Frame,
    instruction: &Instruction,
    lanes: Lanes,
) {
    for (&input, &output) in instruction.inputs.iter().zip(&instruction.outputs) {
        let values = frame[input].values;
        if !frame[input].unset().meets(lanes) {
            frame[output].set(lanes, &values);
        } else if let (Some(origin), Lanes::ALL) = (frame[input].flight(), lanes) {
            frame[output].set(lanes, &values);
            frame[output].hold(origin);
        } else {
            tracker.carry(frame, input, lanes, frame.location(instruction));
            let row = frame[input].part(lanes);
            frame[output].copy_from(&row, lanes);
        }
    }
}

/// Executes arithmetic. `result` is only room to work in.
#[inline(always)]
pub fn compute(
    core: &mut Core,
    frame: &mut Frame,
    instruction: &Instruction,
    (formula, wide): (&Formula, Option<Wide>),
    lanes: Lanes,
    result: &mut [Row; 2],
) {
    let unset = match wide {
        Some(wide) if !lanes.mask().is_power_of_two() => wide(frame, &instruction.inputs, result),
        _ => {
            core.budget.charge(Work::LaneByLane(lanes));
            compute_each(frame, instruction, formula, lanes, result)
        }
    };
    if unset.meets(lanes) {
        finish_unset(core, frame, instruction, formula, lanes, result);
    } else {
        frame.set(&instruction.outputs, lanes, result);
    }
}

/// Computes one lane at a time, and tells in which lanes an operand has unset bits.
#[inline(never)]
fn compute_each(
    frame: &Frame,
    instruction: &Instruction,
    formula: &Formula,
    lanes: Lanes,
    result: &mut [Row; 2],
) -> Lanes {
    let (rows, mask) = (operand_rows(frame, instruction), formula.result.mask());
    for lane in lanes {
        let value = (formula.scalar)(operands(&rows, lane)) & mask;
        (result[0][lane], result[1][lane]) = (value as u32, (value >> 32) as u32);
    }
    let inputs = instruction.inputs.iter();
    inputs.fold(Lanes::NONE, |unset, &input| unset | frame[input].unset())
}

#[inline(always)]
fn operand_rows<'r>(frame: &'r Frame, instruction: &Instruction) -> [&'r Row; 8] {
    let mut rows = [&[0; 32]; 8];
    for (row, &input) in rows.iter_mut().zip(&instruction.inputs) {
        *row = &frame[input].values;
    }
    rows
}

/// Writes a result, some of whose operands have unset bits.
#[inline(never)]
fn finish_unset(
    core: &mut Core,
    frame: &mut Frame,
    instruction: &Instruction,
    formula: &Formula,
    lanes: Lanes,
    result: &[Row; 2],
) {
    let unset = core.unset.read(
        frame,
        &instruction.inputs,
        lanes,
        frame.location(instruction),
    );
    let (mut unset_bits, mut origins) = ([[0; 4]; 32], [OriginId::UNTOUCHED; 32]);
    let inputs = instruction.inputs.iter().take(2 * formula.operands.len());
    for (input, &register) in inputs.enumerate().rev() {
        let (operand, shift) = (input / 2, input % 2 * 32);
        let mask = formula.operands[operand].mask();
        for lane in frame[register].unset() & unset {
            let taint = frame[register].taint(lane);
            unset_bits[lane][operand] |= u64::from(taint.bits) << shift & mask;
            origins[lane] = taint.origin;
        }
    }
    let (rows, mut spoilt) = (operand_rows(frame, instruction), [0; 32]);
    for lane in unset {
        spoilt[lane] =
            spread(formula, || operands(&rows, lane), unset_bits[lane]) & formula.result.mask();
    }
    frame.set(&instruction.outputs, lanes, result);
    for (&output, shift) in instruction.outputs.iter().zip([0, 32]) {
        for lane in unset {
            let (bits, origin) = ((spoilt[lane] >> shift) as u32, origins[lane]);
            frame[output].set_taint(lane, Taint { bits, origin });
        }
    }
    core.budget.charge(Work::Unset(unset));
}

#[inline(always)]
fn operands(rows: &[&Row; 8], lane: usize) -> [u64; 4] {
    [0, 2, 4, 6].map(|low| lanes::join(rows[low][lane], rows[low + 1][lane]))
}

/// The unset bits of a result, from those of its operands.
fn spread(formula: &Formula, values: impl Fn() -> [u64; 4], unset: [u64; 4]) -> u64 {
    let any = unset.iter().fold(0, |any, bits| any | bits);
    let all_if = |bits: u64, all: u64| if bits != 0 { all } else { 0 };
    let sensitive = || {
        let values = values();
        let with = |fill: u64| {
            (formula.scalar)(std::array::from_fn(|i| {
                values[i] & !unset[i] | unset[i] & fill
            }))
        };
        (with(0) ^ with(u64::MAX)) & formula.result.mask()
    };
    match formula.spread {
        Spread::Everywhere => all_if(any, u64::MAX),
        Spread::ByHalf => all_if(any & 0xffff, 0xffff) | all_if(any >> 16, 0xffff << 16),
        Spread::Upward => any | any.wrapping_neg(),
        Spread::InPlace => any,
        Spread::Traced => sensitive(),
        // Two unset operands could cancel in the trial, as in `a * b + c`.
        Spread::UnlessAbsorbed => all_if(sensitive() | unset[2], u64::MAX),
    }
}
