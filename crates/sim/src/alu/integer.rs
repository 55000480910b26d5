//! Integer and bitwise instructions.

use super::{Formula, Spread};
use crate::ptx::{Class, Opcode, Type};

const U32: Type = Type::U32;

pub fn formula(opcode: &mut Opcode, ty: Type) -> Option<Formula> {
    let int = move |value| ty.integer(value);
    let unary = |f: fn(i128) -> i128| Formula::new(ty, &[ty], move |[a, ..]| f(int(a)) as u64);
    let binary = |f: fn(i128, i128) -> i128| {
        Formula::new(ty, &[ty, ty], move |[a, b, ..]| f(int(a), int(b)) as u64)
    };
    let name = opcode.name;
    Some(match name {
        "add" | "sub" if opcode.take("sat") => {
            let sign = if opcode.name == "add" { 1 } else { -1 };
            Formula::new(ty, &[ty, ty], move |[a, b, ..]| {
                ty.saturate(int(a) + sign * int(b))
            })
        }
        "add" => binary(|a, b| a + b).spreading(Spread::Upward),
        "sub" => binary(|a, b| a - b).spreading(Spread::Upward),
        "mul" | "mad" | "mul24" | "mad24" => product(opcode, ty)?,
        // The hardware answers a division by zero with all ones.
        "div" => binary(|a, b| a.checked_div(b).unwrap_or(-1)),
        "rem" => binary(|a, b| a.checked_rem(b).unwrap_or(-1)),
        "min" if opcode.take("relu") => binary(|a, b| a.min(b).max(0)),
        "max" if opcode.take("relu") => binary(|a, b| a.max(b).max(0)),
        "min" => binary(i128::min),
        "max" => binary(i128::max),
        "abs" => unary(i128::abs),
        "neg" => unary(|a| -a),
        "sad" => Formula::new(ty, &[ty; 3], move |[a, b, c, _]| {
            ((int(a) - int(b)).abs() + int(c)) as u64
        }),
        "cnot" => unary(|a| (a == 0).into()),
        "and" => binary(|a, b| a & b).spreading(Spread::Traced),
        "or" => binary(|a, b| a | b).spreading(Spread::Traced),
        "xor" => binary(|a, b| a ^ b).spreading(Spread::InPlace),
        "not" => unary(|a| !a).spreading(Spread::InPlace),
        "lop3" => Formula::new(ty, &[ty; 4], look_up_bits).spreading(Spread::InPlace),
        "popc" => Formula::new(U32, &[ty], move |[a, ..]| {
            (a & ty.mask()).count_ones().into()
        }),
        "clz" => Formula::new(U32, &[ty], move |[a, ..]| {
            ((a & ty.mask()).leading_zeros() - (64 - ty.bits)).into()
        }),
        "bfind" => {
            let as_shift = opcode.take("shiftamt");
            Formula::new(U32, &[ty], move |[a, ..]| {
                match int(a).max(!int(a)).checked_ilog2() {
                    Some(bit) if as_shift => (ty.bits - 1 - bit).into(),
                    Some(bit) => bit.into(),
                    None => u64::MAX,
                }
            })
        }
        "fns" => Formula::new(U32, &[U32; 3], find_nth_set),
        _ => rearrangement(opcode, ty)?.spreading(Spread::Traced),
    })
}

/// The instructions that only move bits.
fn rearrangement(opcode: &mut Opcode, ty: Type) -> Option<Formula> {
    let amount = move |count: u64| (count as u32).min(ty.bits);
    let ones = |count: u64| ((1u128 << count.min(64)) - 1) as u64;
    Some(match opcode.name {
        "shl" => Formula::new(ty, &[ty, U32], move |[a, b, ..]| {
            (u128::from(a) << amount(b)) as u64
        }),
        "shr" => Formula::new(ty, &[ty, U32], move |[a, b, ..]| {
            (ty.integer(a) >> amount(b)) as u64
        }),
        "shf" => {
            let left = opcode.choose(&["l", "r"])? == "l";
            let wrap = opcode.choose(&["wrap", "clamp"])? == "wrap";
            Formula::new(U32, &[U32; 3], move |[low, high, count, _]| {
                let count = if wrap {
                    count as u32 % 32
                } else {
                    (count as u32).min(32)
                };
                let both = high << 32 | low & U32.mask();
                if left {
                    both << count >> 32
                } else {
                    both >> count
                }
            })
        }
        "brev" => Formula::new(ty, &[ty], move |[a, ..]| a.reverse_bits() >> (64 - ty.bits)),
        "bfe" => Formula::new(ty, &[ty, U32, U32], move |[a, start, length, _]| {
            let length = length & 0xff;
            let field = ty.integer(a) >> (start & 0xff).min(64);
            let negative =
                ty.class == Class::Signed && length > 0 && field >> (length - 1).min(64) & 1 != 0;
            if negative {
                field as u64 | !ones(length)
            } else {
                field as u64 & ones(length)
            }
        }),
        "bfi" => Formula::new(
            ty,
            &[ty, ty, U32, U32],
            move |[field, into, start, length]| {
                let place = |bits: u64| bits.unbounded_shl(start as u32 & 0xff);
                let mask = place(ones(length & 0xff));
                into & !mask | place(field) & mask
            },
        ),
        "bmsk" => {
            let wrap = opcode.choose(&["wrap", "clamp"])? == "wrap";
            let count = move |value: u64| {
                if wrap {
                    value % 32
                } else {
                    amount(value).into()
                }
            };
            Formula::new(U32, &[U32; 2], move |[start, length, ..]| {
                ones(count(length)) << count(start)
            })
        }
        "szext" => {
            let wrap = opcode.choose(&["wrap", "clamp"])? == "wrap";
            Formula::new(ty, &[ty, U32], move |[a, bits, ..]| {
                match if wrap { bits as u32 % 32 } else { amount(bits) } {
                    0 => 0,
                    bits => Type::new(ty.class, bits).integer(a) as u64,
                }
            })
        }
        "prmt" => {
            let modes = [
                ("f4e", [0x3210, 0x4321, 0x5432, 0x6543]),
                ("b4e", [0x5670, 0x6701, 0x7012, 0x0123]),
                ("rc8", [0x0000, 0x1111, 0x2222, 0x3333]),
                ("ecl", [0x3210, 0x3211, 0x3222, 0x3333]),
                ("ecr", [0x0000, 0x1110, 0x2210, 0x3210]),
                ("rc16", [0x1010, 0x3232, 0x1010, 0x3232]),
            ];
            let mode = opcode.look_up(&modes);
            Formula::new(U32, &[U32; 3], move |[low, high, choice, _]| {
                permute(
                    high << 32 | low & U32.mask(),
                    mode.map_or(choice, |m| m[choice as usize % 4]),
                )
            })
        }
        _ => return None,
    })
}

fn product(opcode: &mut Opcode, ty: Type) -> Option<Formula> {
    let short = opcode.name.ends_with("24");
    let factor = if short { Type::new(ty.class, 24) } else { ty };
    let (result, shift) = match opcode.choose(&["lo", "hi", "wide"])? {
        "lo" => (ty, 0),
        "hi" => (ty, if short { 16 } else { ty.bits }),
        _ if ty.bits <= 32 => (Type::new(ty.class, 2 * ty.bits), 0),
        _ => return None,
    };
    let count = if opcode.name.starts_with("mad") { 3 } else { 2 };
    let saturate = opcode.take("sat");
    let formula = Formula::new(result, &[ty, ty, result][..count], move |[a, b, c, _]| {
        let part = (factor.integer(a).wrapping_mul(factor.integer(b)) >> shift) as u64;
        let sum = result.integer(part) + result.integer(c);
        if saturate {
            result.saturate(sum)
        } else {
            sum as u64
        }
    });
    Some(if shift == 0 {
        formula.spreading(Spread::UnlessAbsorbed)
    } else {
        formula
    })
}

/// `dp4a` and `dp2a`.
pub fn dot_product(opcode: &mut Opcode) -> Option<Formula> {
    let &[left, right] = &opcode.types[..] else {
        return None;
    };
    let (terms, skipped) = match opcode.name {
        "dp4a" => (4, 0),
        _ => (2, opcode.look_up(&[("lo", 0), ("hi", 2)])?),
    };
    let (left, right) = (Type::new(left.class, 32 / terms), Type::new(right.class, 8));
    Some(Formula::new(U32, &[U32; 3], move |[a, b, c, _]| {
        let term = |i| left.integer(a >> (i * left.bits)) * right.integer(b >> ((i + skipped) * 8));
        c.wrapping_add((0..terms).map(term).sum::<i128>() as u64)
    }))
}

/// `vabsdiff4` on unsigned bytes, the only video instruction that today's GPUs have.
pub fn byte_distances(opcode: &mut Opcode) -> Option<Formula> {
    (opcode.types[..] == [U32; 3]).then_some(())?;
    let summed = opcode.take("add");
    Some(Formula::new(U32, &[U32; 3], move |[a, b, c, _]| {
        let distance = |shift| u64::from(((a >> shift) as u8).abs_diff((b >> shift) as u8));
        let placed = |shift| distance(shift) << if summed { 0 } else { shift };
        let total: u64 = [0, 8, 16, 24].map(placed).iter().sum();
        total.wrapping_add(if summed { c } else { 0 })
    }))
}

/// `a + b + carry` in full. The hardware subtracts by adding `!b`, so that a clear carry means a
/// borrow, and the compiler's 128-bit division counts on that.
fn chain(ty: Type, subtract: bool, [a, b, carry, _]: [u64; 4]) -> i128 {
    let b = if subtract { !b } else { b };
    i128::from(a & ty.mask()) + i128::from(b & ty.mask()) + i128::from(carry & 1)
}

/// The result of one link in an extended-precision sum or difference.
pub fn with_carry(ty: Type, subtract: bool) -> Formula {
    Formula::new(ty, &[ty, ty, U32], move |values| {
        chain(ty, subtract, values) as u64
    })
}

/// The carry that leaves such a link.
pub fn carry_out(ty: Type, subtract: bool) -> Formula {
    Formula::new(U32, &[ty, ty, U32], move |values| {
        (chain(ty, subtract, values) >> ty.bits) as u64 & 1
    })
}

fn look_up_bits([a, b, c, table]: [u64; 4]) -> u64 {
    let literal = |value: u64, wanted: u32| if wanted != 0 { value } else { !value };
    let rows = (0..8).filter(|row| table >> row & 1 != 0);
    rows.fold(0, |bits, row| {
        bits | literal(a, row & 4) & literal(b, row & 2) & literal(c, row & 1)
    })
}

fn permute(bytes: u64, choices: u64) -> u64 {
    (0..4).fold(0, |result, place| {
        let choice = choices >> (4 * place);
        let byte = (bytes >> (choice % 8 * 8)) as i8;
        let byte = if choice & 8 != 0 { byte >> 7 } else { byte };
        result | u64::from(byte as u8) << (8 * place)
    })
}

fn find_nth_set([mask, base, offset, _]: [u64; 4]) -> u64 {
    let (base, offset) = (base % 32, offset as i32);
    let set = |bit: &u64| mask >> bit & 1 != 0;
    let skip = (offset.unsigned_abs() as usize).saturating_sub(1);
    let found = match offset {
        0 => Some(base).filter(set),
        1.. => (base..32).filter(set).nth(skip),
        _ => (0..=base).rev().filter(set).nth(skip),
    };
    found.unwrap_or(u64::MAX)
}
