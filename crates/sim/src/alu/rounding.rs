//! Floating-point formats and rounding.
//!
//! Every format's values are exact in `f64`. An operation is therefore done in `f64`, and the side
//! on which its exact result lies is enough to round it correctly to any format, in any mode.

use crate::ptx::{Class, Opcode, Type};
use std::cmp::Ordering;

/// The direction of rounding.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Nearest,
    NearestAway,
    Zero,
    Down,
    Up,
}

impl Mode {
    /// Takes the opcode's rounding modifier.
    pub fn of(opcode: &mut Opcode) -> Option<Mode> {
        use Mode::*;
        opcode.look_up(&[
            ("rn", Nearest),
            ("rna", NearestAway),
            ("rz", Zero),
            ("rm", Down),
            ("rp", Up),
        ])
    }

    /// `value`, rounded to an integer.
    pub fn to_integer(self, value: f64) -> f64 {
        match self {
            Mode::Nearest => value.round_ties_even(),
            Mode::NearestAway => value.round(),
            Mode::Zero => value.trunc(),
            Mode::Down => value.floor(),
            Mode::Up => value.ceil(),
        }
    }

    /// Whether a value of this sign is always rounded towards zero.
    fn shrinks(self, negative: bool) -> bool {
        self == Mode::Zero || self == if negative { Mode::Up } else { Mode::Down }
    }
}

/// The bits of exponent and of fraction in a format narrower than `f64`.
fn fields(ty: Type) -> (u32, u32) {
    match (ty.class, ty.bits) {
        (Class::BrainFloat, _) => (8, 7),
        (Class::TensorFloat, _) => (8, 10),
        (_, 16) => (5, 10),
        _ => (8, 23),
    }
}

fn power_of_two(exponent: i32) -> f64 {
    f64::from_bits(((exponent + 1023) as u64) << 52)
}

/// The value of the half-precision number in the low 16 bits.
#[inline(always)]
pub fn widen_half(bits: u32) -> f32 {
    // The fields move to their places in single precision, whose exponent has a bias larger by 112.
    let moved = ((bits << 16) as i32 >> 3) as u32 & 0x8fff_ffff;
    match bits & 0x7c00 {
        0x7c00 => f32::from_bits(moved | f32::INFINITY.to_bits()),
        _ => f32::from_bits(moved) * f32::from_bits((127 + 112) << 23),
    }
}

/// The value of `bits`.
pub fn decode(ty: Type, bits: u64) -> f64 {
    match (ty.class, ty.bits) {
        (_, 64) => f64::from_bits(bits),
        (Class::BrainFloat, _) => f32::from_bits((bits as u32) << 16).into(),
        (Class::TensorFloat, _) => f32::from_bits(bits as u32 & !0x1fff).into(),
        (_, 16) => widen_half(bits as u32).into(),
        _ => f32::from_bits(bits as u32).into(),
    }
}

/// `bits`, with a subnormal value replaced by a zero of its sign.
pub fn flush(ty: Type, bits: u64) -> u64 {
    let exponent_bits = if ty.bits == 64 { 11 } else { fields(ty).0 };
    let sign = 1 << (ty.bits - 1);
    let subnormal = (bits & (sign - 1)) >> (ty.bits - 1 - exponent_bits) == 0;
    if subnormal { bits & sign } else { bits }
}

/// Rounds a number that lies on the given `side` of `nearest`, the `f64` nearest to it.
pub fn encode(ty: Type, nearest: f64, side: Ordering, mode: Mode) -> u64 {
    let neighbour = match side {
        Ordering::Less => nearest.next_down(),
        Ordering::Equal => nearest,
        Ordering::Greater => nearest.next_up(),
    };
    if ty.bits == 64 {
        let chosen = match mode {
            Mode::Down if side.is_lt() => neighbour,
            Mode::Up if side.is_gt() => neighbour,
            Mode::Zero if neighbour.abs() < nearest.abs() => neighbour,
            _ => nearest,
        };
        return chosen.to_bits();
    }
    // Of two neighbours the odd one is never a tie, so rounding it again does no harm.
    let value = if nearest.to_bits() & 1 == 0 {
        neighbour
    } else {
        nearest
    };
    if ty == Type::F32 && mode == Mode::Nearest && !value.is_nan() {
        return (value as f32).to_bits().into();
    }
    let (exponent_bits, fraction_bits) = fields(ty);
    let padding = ty.bits - 1 - exponent_bits - fraction_bits;
    if value.is_nan() {
        return ty.mask() >> 1 >> padding << padding;
    }
    let infinity = ((1 << exponent_bits) - 1) << fraction_bits;
    let size = if value.is_infinite() {
        infinity
    } else {
        let lowest = 2 - (1 << (exponent_bits - 1));
        let exponent = ((value.to_bits() >> 52 & 0x7ff) as i32 - 1023).max(lowest);
        let steps = mode
            .to_integer(value * power_of_two(fraction_bits as i32 - exponent))
            .abs();
        let size = (((exponent - lowest) as u64) << fraction_bits) + steps as u64;
        size.min(infinity - u64::from(mode.shrinks(value < 0.0)))
    };
    u64::from(value.is_sign_negative()) << (ty.bits - 1) | size << padding
}

/// The side of `nearest` on which `a * b + c` lies, worked out exactly.
pub fn side_of(a: f64, b: f64, c: f64, nearest: f64) -> Ordering {
    if ![a, b, c].iter().all(|value| value.is_finite()) || nearest.is_nan() {
        return Ordering::Equal;
    }
    if nearest.is_infinite() {
        return if nearest > 0.0 {
            Ordering::Less
        } else {
            Ordering::Greater
        };
    }
    // A term is an integer and the power of two that scales it.
    let term = |value: f64| {
        let exponent = (value.to_bits() >> 52 & 0x7ff) as i32;
        let size = i128::from(value.to_bits() & ((1 << 52) - 1) | u64::from(exponent > 0) << 52);
        (
            if value < 0.0 { -size } else { size },
            exponent.max(1) - 1075,
        )
    };
    let top = |(size, scale): (i128, i32)| {
        size.unsigned_abs()
            .checked_ilog2()
            .map_or(i32::MIN, |bits| bits as i32 + scale)
    };
    let (a, b) = (term(a), term(b));
    let mut terms = [(a.0 * b.0, a.1 + b.1), term(c), term(-nearest)];
    loop {
        terms.sort_unstable_by_key(|&term| std::cmp::Reverse(top(term)));
        let [x, y, rest] = terms;
        if y.0 == 0 || top(x) > top(y) + 2 {
            return x.0.cmp(&0);
        }
        let scale = x.1.min(y.1);
        terms = [
            ((x.0 << (x.1 - scale)) + (y.0 << (y.1 - scale)), scale),
            rest,
            (0, 0),
        ];
    }
}
