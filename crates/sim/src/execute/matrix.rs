//! The tensor cores' instructions. A matrix is spread over the warp: lane `4 * g + t` holds part
//! `t` of row `g` of each 8-row tile (of column `g`, for the right-hand factor).

use crate::alu::rounding::{Mode, encode, widen_half};
use crate::lanes::{self, Lanes, Row};
use crate::processor::vectorised;
use crate::ptx::{Class, Type};
use crate::unset::{Taint, TrackedRow};
use std::cmp::Ordering;

/// `ldmatrix`. Lane `8 * m + r` has loaded the four `words` of row `r` of matrix `m`.
pub fn deal(words: &[&TrackedRow], transpose: bool, matrices: &mut [TrackedRow]) {
    let words = [words[0], words[1], words[2], words[3]];
    let unset = words
        .iter()
        .fold(Lanes::NONE, |unset, word| unset | word.unset());
    for (result, first) in matrices.iter_mut().zip([0, 8, 16, 24]) {
        // The word and the lane that have one half of a lane's result, and how to move it there.
        let source = |lane: usize, half: usize| {
            let (row, column) = (lane / 4, lane % 4 * 2 + half);
            let (row, column) = if transpose {
                (column, row)
            } else {
                (row, column)
            };
            let place = move |bits: u32| (bits >> (column % 2 * 16) & 0xffff) << (half * 16);
            (words[column / 2], first + row, place)
        };
        let value = |lane, half| {
            let (word, holder, place) = source(lane, half);
            place(word.values[holder])
        };
        result.values = match transpose {
            true => lanes::row(|lane| value(lane, 0) | value(lane, 1)),
            false => lanes::row(|lane| words[lane % 4].values[first + lane / 4]),
        };
        if unset.meets(Lanes::below(first + 8) - Lanes::below(first)) {
            let taint = |lane, half| {
                let (word, holder, place) = source(lane, half);
                word.taint(holder).with_bits(place(word.taint(holder).bits))
            };
            (0..32).for_each(|lane| result.set_taint(lane, taint(lane, 0).or(taint(lane, 1))));
        }
    }
}

/// `mma` of shape 16 x 8 x `depth`, from the registers of its three operands.
///
/// The products and their sum are exact here. A single-precision result is then cut off, not
/// rounded, as a tensor core does; the low bits that the hardware drops from each term are kept.
pub fn multiply(
    operands: &[&TrackedRow],
    depth: usize,
    factor: Type,
    sum: Type,
    results: &mut [TrackedRow; 4],
) {
    let (a, rest) = operands.split_at(depth * factor.bits as usize / 64);
    let (b, c) = rest.split_at(a.len() / 2);
    let packed = 32 / sum.bits as usize;
    vectorised(
        #[inline(always)]
        || {
            let product = match factor.bits {
                16 => product::<2>(a, b, factor),
                _ => product::<1>(a, b, factor),
            };
            // A lane has four elements: two neighbours in the upper tile, and two in the lower.
            for index in 0..4 {
                let (tile, member) = (product[index / 2].as_flattened(), index % packed);
                let addends = elements(&c[index / packed].values, sum, member);
                let exact = lanes::row(|lane| tile[2 * lane + index % 2] + addends[lane]);
                let bits = match packed {
                    1 => truncate(&exact),
                    _ => {
                        exact.map(|value| encode(sum, value, Ordering::Equal, Mode::Nearest) as u32)
                    }
                };
                let result = &mut results[index / packed].values;
                *result = lanes::row(|lane| result[lane] | bits[lane] << (member * 16));
            }
        },
    );
    if operands.iter().all(|operand| operand.unset().is_empty()) {
        return;
    }
    let quad = |number: usize| Lanes::from_mask(0xf << (4 * number));
    for index in 0..4 {
        for lane in 0..32 {
            let of_row = a
                .iter()
                .skip(index / 2)
                .step_by(2)
                .map(|part| part.any_taint(quad(lane / 4)));
            let of_column = b
                .iter()
                .map(|part| part.any_taint(quad(lane % 4 * 2 + index % 2)));
            let taint = of_row
                .chain(of_column)
                .fold(c[index / packed].taint(lane).smeared(), Taint::or);
            if taint.bits != 0 {
                results[index / packed].set_taint(lane, taint);
            }
        }
    }
}

/// The upper and the lower tile of `a` times `b`, whose registers each hold `PACKED` elements.
#[inline(always)]
fn product<const PACKED: usize>(
    a: &[&TrackedRow],
    b: &[&TrackedRow],
    ty: Type,
) -> [[[f64; 8]; 8]; 2] {
    let mut sums = [[[0.0; 8]; 8]; 2];
    for (a, b) in a.chunks_exact(2).zip(b) {
        let mut right = [[[0.0; 8]; 4]; PACKED];
        for (member, parts) in right.iter_mut().enumerate() {
            for (lane, value) in elements(&b.values, ty, member).into_iter().enumerate() {
                parts[lane % 4][lane / 4] = value;
            }
        }
        for (tile, a) in sums.iter_mut().zip(a) {
            let mut left = [[0.0; 32]; PACKED];
            for (member, values) in left.iter_mut().enumerate() {
                *values = elements(&a.values, ty, member);
            }
            for (row, sums) in tile.iter_mut().enumerate() {
                let mut running = *sums;
                for part in 0..4 {
                    for (left, right) in left.iter().zip(&right) {
                        for column in 0..8 {
                            running[column] += left[4 * row + part] * right[part][column];
                        }
                    }
                }
                *sums = running;
            }
        }
    }
    sums
}

/// The value of one `member` of each lane's word.
#[inline(always)]
fn elements(words: &Row, ty: Type, member: usize) -> [f64; 32] {
    let bits = |lane: usize| words[lane] >> (16 * member);
    let singles = match (ty.class, ty.bits) {
        (Class::BrainFloat, _) => lanes::row(|lane| f32::from_bits(bits(lane) << 16)),
        (Class::TensorFloat, _) => lanes::row(|lane| f32::from_bits(words[lane] & !0x1fff)),
        (_, 16) => lanes::row(|lane| widen_half(bits(lane))),
        _ => lanes::row(|lane| f32::from_bits(words[lane])),
    };
    lanes::row(|lane| singles[lane].into())
}

/// Each value in single precision, rounded towards zero.
#[inline(always)]
fn truncate(values: &[f64; 32]) -> Row {
    let nearest = lanes::row(|lane| values[lane] as f32);
    let has_grown = |lane: usize| f64::from(nearest[lane]).abs() > values[lane].abs();
    // One step towards zero also turns an overflow into the largest number.
    lanes::row(|lane| match nearest[lane].is_nan() {
        true => 0x7fff_ffff,
        false => nearest[lane].to_bits().wrapping_sub(has_grown(lane).into()),
    })
}
