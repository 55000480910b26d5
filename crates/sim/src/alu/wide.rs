//! The commonest arithmetic once more, for all 32 lanes at a time.
//!
//! These compute idle lanes too, so none may trap. A lane that runs alone takes the plain
//! definition, which lets a property test hold the two together.

use super::rounding::widen_half;
use crate::lanes::{Lanes, Row, join};
use crate::memory::address::widen_shared;
use crate::processor::vectorised;
use crate::program::Register;
use crate::warp::Frame;
use std::cmp::Ordering;

/// Computes the low and, if there is one, the high word of a result. The operands are pairs of
/// registers, low word first. Tells in which lanes an operand has unset bits.
pub type Wide = fn(&Frame, &[Register], &mut [Row; 2]) -> Lanes;

/// A type that lives in one row, or in two.
trait Lane: Copy {
    fn get(low: u32, high: u32) -> Self;
    fn put(self, result: &mut [Row; 2], lane: usize);
}

macro_rules! lane {
    ($($ty:ty: |$low:ident, $high:pat_param| $get:expr, |$value:ident| $put:expr;)*) => {$(
        impl Lane for $ty {
            #[inline(always)]
            fn get($low: u32, $high: u32) -> Self {
                $get
            }

            #[inline(always)]
            fn put(self, result: &mut [Row; 2], lane: usize) {
                let $value = self;
                let bits = $put;
                result[0][lane] = bits as u32;
                if size_of::<Self>() == 8 {
                    result[1][lane] = (bits as u64 >> 32) as u32;
                }
            }
        }
    )*};
}

lane! {
    bool: |low, _| low & 1 != 0, |value| value;
    u16: |low, _| low as u16, |value| value;
    i16: |low, _| low as i16, |value| value;
    u32: |low, _| low, |value| value;
    i32: |low, _| low as i32, |value| value;
    u64: |low, high| join(low, high), |value| value;
    i64: |low, high| join(low, high) as i64, |value| value;
    f32: |low, _| f32::from_bits(low), |value| if value.is_nan() { NAN } else { value.to_bits() };
    f64: |low, high| f64::from_bits(join(low, high)), |value| value.to_bits();
}

/// A 64-bit number as it lies in its rows. A sum is quicker this way than by joining them.
#[derive(Clone, Copy)]
struct Halves(u32, u32);

impl Halves {
    #[inline(always)]
    fn plus(self, other: Halves) -> Halves {
        let low = self.0.wrapping_add(other.0);
        Halves(
            low,
            self.1
                .wrapping_add(other.1)
                .wrapping_add((low < self.0).into()),
        )
    }
}

impl Lane for Halves {
    #[inline(always)]
    fn get(low: u32, high: u32) -> Halves {
        Halves(low, high)
    }

    #[inline(always)]
    fn put(self, result: &mut [Row; 2], lane: usize) {
        Halves(result[0][lane], result[1][lane]) = self;
    }
}

/// The only NaN that a GPU's single-precision arithmetic makes.
const NAN: u32 = 0x7fff_ffff;

/// The bits of the nearest BF16 value.
#[inline(always)]
fn narrow_to_bf16(value: f32) -> u32 {
    let bits = value.to_bits();
    match value.is_nan() {
        true => NAN >> 16,
        false => bits.wrapping_add(0x7fff + (bits >> 16 & 1)) >> 16,
    }
}

/// A [`Wide`] from what it does to one lane.
macro_rules! wide {
    (|$($name:ident: $ty:ty),*| $body:expr) => {
        |frame, operands, result| {
            vectorised(
                #[inline(always)]
                || {
                    let (mut operands, mut unset) = (operands.chunks_exact(2), Lanes::NONE);
                    $(
                        let Some(&[low, high]) = operands.next() else { return Lanes::ALL };
                        let $name = (&frame[low], &frame[if size_of::<$ty>() == 8 { high } else { low }]);
                        unset |= $name.0.unset() | $name.1.unset();
                    )*
                    // A row of its own cannot overlap an operand, which lets the loop be vectorised.
                    let mut words = [[0; 32]; 2];
                    let mut is_long = false;
                    for lane in 0..32 {
                        $(let $name = <$ty>::get($name.0.values[lane], $name.1.values[lane]);)*
                        let value = $body;
                        is_long = size_of_val(&value) == 8;
                        Lane::put(value, &mut words, lane);
                    }
                    result[0] = words[0];
                    if is_long {
                        result[1] = words[1];
                    }
                    unset
                },
            )
        }
    };
}

/// The six comparisons of one type.
macro_rules! comparison {
    ($relation:expr, $ty:ty) => {
        match $relation {
            "eq" => wide!(|a: $ty, b: $ty| a == b),
            "lt" => wide!(|a: $ty, b: $ty| a < b),
            "le" => wide!(|a: $ty, b: $ty| a <= b),
            "gt" => wide!(|a: $ty, b: $ty| a > b),
            "ge" => wide!(|a: $ty, b: $ty| a >= b),
            "ne" | "neu" => wide!(|a: $ty, b: $ty| a != b),
            _ => return None,
        }
    };
}

/// The fast form of `opcode`, if it has one. It sets the high word only for a 64-bit result.
pub fn find(opcode: &str) -> Option<Wide> {
    Some(match opcode {
        "add.s32" | "add.u32" => wide!(|a: u32, b: u32| a.wrapping_add(b)),
        "sub.s32" | "sub.u32" => wide!(|a: u32, b: u32| a.wrapping_sub(b)),
        "neg.s32" => wide!(|a: u32| a.wrapping_neg()),
        "mul.lo.s32" | "mul.lo.u32" => wide!(|a: u32, b: u32| a.wrapping_mul(b)),
        "mad.lo.s32" | "mad.lo.u32" => {
            wide!(|a: u32, b: u32, c: u32| a.wrapping_mul(b).wrapping_add(c))
        }
        "mul.hi.s32" => wide!(|a: i32, b: i32| ((i64::from(a) * i64::from(b)) >> 32) as u32),
        "mul.hi.u32" => wide!(|a: u32, b: u32| ((u64::from(a) * u64::from(b)) >> 32) as u32),
        "mul.wide.s32" => wide!(|a: i32, b: i32| i64::from(a) * i64::from(b)),
        "mul.wide.u32" => wide!(|a: u32, b: u32| u64::from(a) * u64::from(b)),
        "mad.wide.s32" => {
            wide!(|a: i32, b: i32, c: i64| (i64::from(a) * i64::from(b)).wrapping_add(c))
        }
        "mad.wide.u32" => {
            wide!(|a: u32, b: u32, c: u64| (u64::from(a) * u64::from(b)).wrapping_add(c))
        }
        "div.s32" => wide!(|a: i32, b: i32| if b == 0 { -1 } else { a.wrapping_div(b) }),
        "rem.s32" => wide!(|a: i32, b: i32| if b == 0 { -1 } else { a.wrapping_rem(b) }),
        "div.u32" => wide!(|a: u32, b: u32| a.checked_div(b).unwrap_or(u32::MAX)),
        "rem.u32" => wide!(|a: u32, b: u32| a.checked_rem(b).unwrap_or(u32::MAX)),
        "min.s32" => wide!(|a: i32, b: i32| a.min(b)),
        "max.s32" => wide!(|a: i32, b: i32| a.max(b)),
        "min.u32" => wide!(|a: u32, b: u32| a.min(b)),
        "max.u32" => wide!(|a: u32, b: u32| a.max(b)),
        "and.b32" | "and.pred" => wide!(|a: u32, b: u32| a & b),
        "or.b32" | "or.pred" => wide!(|a: u32, b: u32| a | b),
        "xor.b32" | "xor.pred" => wide!(|a: u32, b: u32| a ^ b),
        "not.b32" | "not.pred" => wide!(|a: u32| !a),
        "abs.s32" => wide!(|a: i32| a.wrapping_abs()),
        "popc.b32" => wide!(|a: u32| a.count_ones()),
        "clz.b32" => wide!(|a: u32| a.leading_zeros()),
        "brev.b32" => wide!(|a: u32| a.reverse_bits()),
        "shf.l.wrap.b32" => {
            wide!(|low: u32, high: u32, by: u32| (join(low, high) << (by % 32) >> 32) as u32)
        }
        "shf.r.wrap.b32" => {
            wide!(|low: u32, high: u32, by: u32| (join(low, high) >> (by % 32)) as u32)
        }
        "bfi.b32" => wide!(|field: u32, into: u32, start: u32, length: u32| {
            let place = |bits: u32| bits.unbounded_shl(start & 0xff);
            let mask = place(!u32::MAX.unbounded_shl(length & 0xff));
            into & !mask | place(field) & mask
        }),
        "bfe.u32" => wide!(|a: u32, start: u32, length: u32| {
            a.unbounded_shr(start & 0xff) & !u32::MAX.unbounded_shl(length & 0xff)
        }),
        "and.b16" => wide!(|a: u32, b: u32| a & b & 0xffff),
        "cvt.u32.u16" | "cvt.u16.u32" => wide!(|a: u32| u64::from(a & 0xffff)),
        "shl.b32" => wide!(|a: u32, by: u32| a.unbounded_shl(by)),
        "shr.u32" => wide!(|a: u32, by: u32| a.unbounded_shr(by)),
        "shr.s32" => wide!(|a: i32, by: u32| a.unbounded_shr(by)),
        "selp.b32" | "selp.u32" | "selp.s32" | "selp.f32" => {
            wide!(|a: u32, b: u32, p: bool| if p { a } else { b })
        }

        "add.s64" | "add.u64" => wide!(|a: Halves, b: Halves| a.plus(b)),
        "sub.s64" | "sub.u64" => wide!(|a: u64, b: u64| a.wrapping_sub(b)),
        "mul.lo.s64" | "mul.lo.u64" => wide!(|a: u64, b: u64| a.wrapping_mul(b)),
        "and.b64" => wide!(|a: u64, b: u64| a & b),
        "or.b64" => wide!(|a: u64, b: u64| a | b),
        "xor.b64" => wide!(|a: u64, b: u64| a ^ b),
        "shr.s64" => wide!(|a: i64, by: u32| a.unbounded_shr(by)),
        "shl.b64" => wide!(|a: u64, by: u32| a.unbounded_shl(by)),
        "shr.u64" => wide!(|a: u64, by: u32| a.unbounded_shr(by)),
        "selp.b64" | "selp.f64" => wide!(|a: u64, b: u64, p: bool| if p { a } else { b }),
        "cvt.s64.s32" => wide!(|a: i32| i64::from(a)),
        "cvt.u64.u32" | "cvt.u32.u64" => wide!(|a: u32| u64::from(a)),

        "add.f32" | "add.rn.f32" => wide!(|a: f32, b: f32| a + b),
        "sub.f32" | "sub.rn.f32" => wide!(|a: f32, b: f32| a - b),
        "mul.f32" | "mul.rn.f32" => wide!(|a: f32, b: f32| a * b),
        "fma.rn.f32" => wide!(|a: f32, b: f32, c: f32| a.mul_add(b, c)),
        "div.rn.f32" => wide!(|a: f32, b: f32| a / b),
        "rcp.rn.f32" => wide!(|a: f32| a.recip()),
        "sqrt.rn.f32" => wide!(|a: f32| a.sqrt()),
        "rsqrt.approx.f32" => wide!(|a: f32| f64::from(a).sqrt().recip() as f32),
        "rsqrt.approx.ftz.f32" => {
            wide!(
                |a: f32| f64::from(if a.is_subnormal() { a * 0.0 } else { a })
                    .sqrt()
                    .recip() as f32
            )
        }
        "min.f32" => wide!(|a: f32, b: f32| if a == b {
            f32::from_bits(a.to_bits() | b.to_bits())
        } else if a < b || b.is_nan() {
            a
        } else {
            b
        }),
        "max.f32" => wide!(|a: f32, b: f32| if a == b {
            f32::from_bits(a.to_bits() & b.to_bits())
        } else if a > b || b.is_nan() {
            a
        } else {
            b
        }),
        "neg.f32" => wide!(|a: f32| -a),
        "abs.f32" => wide!(|a: f32| a.abs()),
        "cvt.rn.f32.s32" => wide!(|a: i32| a as f32),
        "cvt.rn.f32.u32" => wide!(|a: u32| a as f32),
        "cvt.rn.f64.s32" => wide!(|a: i32| f64::from(a)),
        "cvt.rzi.s32.f32" => wide!(|a: f32| i64::from(a as i32)),
        "cvt.rn.f32.f64" => wide!(|a: f64| a as f32),
        "cvt.f64.f32" => wide!(|a: f32| f64::from(a)),
        "cvt.f32.bf16" => wide!(|a: u32| a << 16),
        "cvt.rn.bf16.f32" => wide!(|a: f32| narrow_to_bf16(a)),
        "cvt.rn.bf16x2.f32" => {
            wide!(|high: f32, low: f32| narrow_to_bf16(high) << 16 | narrow_to_bf16(low))
        }
        "ex2.approx.f32" => wide!(|a: f32| f64::from(a).exp2() as f32),
        "ex2.approx.ftz.f32" => wide!(|a: f32| if a < -126.0 {
            0.0
        } else {
            f64::from(a).exp2() as f32
        }),
        "cvt.sat.f32.f32" => wide!(|a: f32| if a > 0.0 { a.min(1.0) } else { 0.0 }),
        "cvt.f32.f16" => wide!(|a: u32| widen_half(a)),
        "cvt.rna.tf32.f32" => {
            wide!(|a: u32| if f32::from_bits(a).is_nan() {
                NAN
            } else {
                a.wrapping_add(0x1000)
            } & !0x1fff)
        }

        "add.f64" | "add.rn.f64" => wide!(|a: f64, b: f64| a + b),
        "sub.f64" | "sub.rn.f64" => wide!(|a: f64, b: f64| a - b),
        "mul.f64" | "mul.rn.f64" => wide!(|a: f64, b: f64| a * b),
        "fma.rn.f64" => wide!(|a: f64, b: f64, c: f64| a.mul_add(b, c)),
        "div.rn.f64" => wide!(|a: f64, b: f64| a / b),
        "rcp.rn.f64" => wide!(|a: f64| a.recip()),
        "sqrt.rn.f64" => wide!(|a: f64| a.sqrt()),
        "rsqrt.approx.f64" => wide!(|a: f64| a.sqrt().recip()),
        "neg.f64" => wide!(|a: f64| -a),

        _ => match opcode.strip_prefix("setp.")?.split_once('.')? {
            (relation, "s32") => comparison!(relation, i32),
            (relation, "u32" | "b32") => comparison!(relation, u32),
            (relation, "s16") => comparison!(relation, i16),
            (relation, "u16" | "b16") => comparison!(relation, u16),
            ("geu", "f32") => wide!(|a: f32, b: f32| a.partial_cmp(&b).is_none_or(Ordering::is_ge)),
            ("gtu", "f32") => wide!(|a: f32, b: f32| a.partial_cmp(&b).is_none_or(Ordering::is_gt)),
            ("leu", "f32") => wide!(|a: f32, b: f32| a.partial_cmp(&b).is_none_or(Ordering::is_le)),
            ("ltu", "f32") => wide!(|a: f32, b: f32| a.partial_cmp(&b).is_none_or(Ordering::is_lt)),
            (relation, "f64") if relation != "ne" => comparison!(relation, f64),
            (relation, "s64") => comparison!(relation, i64),
            (relation, "u64" | "b64") => comparison!(relation, u64),
            (relation, "f32") if relation != "ne" => comparison!(relation, f32),
            _ => return None,
        },
    })
}

/// Takes a field from a word and extends it to 64 bits. After the word come the bits above the
/// field, and then all the bits that are not the field's.
pub fn extract(is_signed: bool) -> Wide {
    match is_signed {
        true => wide!(|word: i32, above: u32, others: u32| i64::from(
            word.wrapping_shl(above).wrapping_shr(others)
        )),
        false => wide!(|word: u32, above: u32, others: u32| u64::from(
            word.wrapping_shl(above).wrapping_shr(others)
        )),
    }
}

/// `cvta.shared`
pub const WIDEN_SHARED: Wide = wide!(|address: u64| widen_shared(address));
