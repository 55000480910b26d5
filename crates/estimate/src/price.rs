//! What a PTX instruction costs once the assembler has turned it into the card's own.
//!
//! Most become one. Some vanish into an operand of their neighbour, and a division or a root becomes
//! a short routine.

use crate::Card;

/// A part of a card that work can queue up at. Those from `L2` on serve all multiprocessors.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    /// The schedulers, each of which issues one instruction a cycle.
    Issue,
    Fp32,
    /// Logic, shifts and comparisons.
    Logic,
    /// Products of integers.
    Product,
    Fp64,
    /// Roots, exponentials and conversions.
    Special,
    Tensor,
    /// These three take turns at the same banks.
    Shared,
    SharedAtomics,
    L1,
    /// A multiprocessor's own way to the L2 cache.
    Port,
    /// No unit: the cycles for which a warp waits.
    Stall,
    L2,
    Atomics,
    /// No unit: what atomics lose, since their queues are not all equally long.
    Crowding,
    Memory,
}

pub const UNITS: usize = Unit::Memory as usize + 1;

/// The cycles from an ordinary instruction to one that needs its result.
const PLAIN: f64 = 4.5;
const SPECIAL: f64 = 20.0;
const TENSOR: f64 = 33.0;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Price {
    /// The card's instructions.
    pub slots: f64,
    /// The unit that it keeps busiest, and for how many of a multiprocessor's cycles.
    pub unit: Unit,
    pub cycles: f64,
    pub latency: f64,
    /// Whether it is a routine with a branch for its rare cases.
    pub has_branch: bool,
}

impl Price {
    pub const FREE: Self = Self::plain(0.0, 0.0);

    /// Instructions that any of several units can take.
    pub const fn plain(slots: f64, latency: f64) -> Self {
        Self {
            slots,
            unit: Unit::Issue,
            cycles: 0.0,
            latency,
            has_branch: false,
        }
    }

    /// So many instructions, of which `count` go to `unit`.
    fn on(card: &Card, unit: Unit, count: f64, slots: f64, latency: f64) -> Self {
        let lanes = match unit {
            Unit::Fp32 => card.lanes.fp32,
            Unit::Fp64 => card.lanes.fp64,
            Unit::Special => card.lanes.special,
            Unit::Shared => 32.0,
            _ => card.lanes.integer,
        };
        let cycles = count * 32.0 / lanes;
        Self {
            slots,
            unit,
            cycles,
            latency: latency.max(cycles),
            has_branch: false,
        }
    }

    fn branching(self) -> Self {
        Self {
            has_branch: true,
            ..self
        }
    }

    /// A tensor core's product of 16 x 8 x `depth`, with factors of so many bits.
    pub fn of_product(card: &Card, depth: u32, bits: u32) -> Self {
        Self {
            slots: 1.0,
            unit: Unit::Tensor,
            cycles: f64::from(16 * 8 * depth * bits / 16) / card.lanes.tensor,
            latency: TENSOR,
            has_branch: false,
        }
    }

    /// A warp's part of a `wgmma` with so many columns.
    pub fn of_warpgroup(card: &Card, columns: u32) -> Self {
        let lanes = card.lanes.warpgroup.unwrap_or(card.lanes.tensor);
        Self {
            slots: 1.0,
            unit: Unit::Tensor,
            cycles: f64::from(16 * columns * 16) / lanes,
            latency: 2.0 * TENSOR,
            has_branch: false,
        }
    }

    /// A division of integers whose divisor's reciprocal has been worked out for an earlier one.
    pub fn of_prepared_division(card: &Card) -> Self {
        Self::on(card, Unit::Logic, 7.0, 12.0, 8.0 * PLAIN)
    }

    pub fn of(card: &Card, opcode: &str) -> Self {
        let parts = Vec::from_iter(opcode.split('.'));
        let has = |part| parts.contains(&part);
        let is_float = |part: &&str| {
            ["f1", "f3", "f6", "bf1"]
                .iter()
                .any(|it| part.starts_with(it))
        };
        let on = |unit, count, slots, latency| Self::on(card, unit, count, slots, latency);
        match parts[0] {
            "" | "mov" | "cvta" | "ret" => Self::FREE,
            _ if has("param") || has("pred") && parts.len() == 2 => Self::FREE,
            "ld" | "ldu" | "st" | "atom" | "red" | "cp" | "bra" | "wgmma" => Self::plain(1.0, 0.0),
            "shfl" => on(Unit::Shared, 1.0, 1.0, card.cycles.shared),
            "redux" => on(Unit::Shared, 2.0, 1.0, card.cycles.shared),
            // It takes a turn for each different value, so from 1 to 32.
            "match" => on(Unit::Special, 16.0, 1.0, 8.0 * SPECIAL),
            "bar" | "barrier" if !has("warp") => on(Unit::Special, 1.0, 1.0, PLAIN),
            "cvt" if has("tf32") => on(Unit::Logic, 2.0, 3.0, 2.0 * PLAIN),
            "cvt" if parts.iter().any(is_float) => on(Unit::Special, 1.0, 1.0, SPECIAL),
            "cvt" => Self::plain(0.5, PLAIN / 2.0),
            "selp" if opcode.ends_with("64") => on(Unit::Logic, 2.0, 2.0, PLAIN),
            "selp" | "copysign" => on(Unit::Logic, 1.0, 1.0, PLAIN),
            name if parts.iter().any(is_float) => match name {
                "neg" | "abs" => Self::FREE,
                "div" | "rcp" | "sqrt" | "rsqrt" if has("f64") && !has("ftz") => {
                    on(Unit::Fp64, 7.0, 16.0, 110.0).branching()
                }
                "div" | "rcp" | "sqrt" if !has("approx") && !has("full") => {
                    // A division also has its operands checked there.
                    let count = if name == "div" { 2.0 } else { 1.0 };
                    on(Unit::Special, count, 11.0, 60.0).branching()
                }
                "div" | "rcp" | "sqrt" | "rsqrt" | "ex2" | "lg2" | "sin" | "cos" | "tanh" => {
                    // Without `ftz`, a tiny operand is scaled before and after.
                    match has("ftz") {
                        true => on(Unit::Special, 1.0, 1.0, SPECIAL),
                        false => on(Unit::Special, 1.0, 4.0, SPECIAL + 3.0 * PLAIN),
                    }
                }
                _ if has("f64") => on(Unit::Fp64, 1.0, 1.0, 2.0 * PLAIN),
                "setp" | "set" | "min" | "max" => on(Unit::Logic, 1.0, 1.0, PLAIN),
                _ => on(Unit::Fp32, 1.0, 1.0, PLAIN),
            },
            "div" | "rem" if opcode.ends_with("64") => on(Unit::Product, 40.0, 80.0, 300.0),
            "div" | "rem" => on(Unit::Special, 3.0, 24.0, 130.0),
            "popc" | "clz" | "bfind" | "brev" => on(Unit::Special, 1.0, 1.0, SPECIAL),
            "mul" | "mad" if opcode.ends_with("64") => on(Unit::Product, 3.0, 4.0, 3.0 * PLAIN),
            "mul" | "mad" => on(Unit::Product, 1.0, 1.0, PLAIN),
            "setp" | "and" | "or" | "xor" | "shr" | "min" | "max" | "bfe" | "bfi" | "prmt" => {
                let words = if opcode.ends_with("64") { 2.0 } else { 1.0 };
                on(Unit::Logic, words, words, PLAIN)
            }
            "add" | "sub" | "neg" | "shl" if opcode.ends_with("64") => {
                Self::plain(1.5, 1.5 * PLAIN)
            }
            _ => Self::plain(1.0, PLAIN),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn doubles_cost_a_small_card_32_times_as_much_as_floats() {
        let t4 = Card::built_in("t4").unwrap();
        let cycles = |opcode| Price::of(&t4, opcode).cycles;
        assert_eq!(cycles("fma.rn.f64") / cycles("fma.rn.f32"), 32.0);
        assert_eq!(cycles("ld.global.f64"), 0.0);
        assert_eq!(Price::of(&t4, "ld.param.u64"), Price::FREE);
    }
}
