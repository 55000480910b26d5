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
        let rows = words.map(|word| &word.values[first..first + 8]);
        result.values = deal_rows(rows, transpose);
        if unset.meets(Lanes::below(first + 8) - Lanes::below(first)) {
            for lane in 0..32 {
                let [low, high] = [0, 1].map(|half| {
                    let (row, column) = place(lane, half, transpose);
                    let taint = words[column / 2].taint(first + row);
                    taint.with_bits((taint.bits >> (column % 2 * 16) & 0xffff) << (half * 16))
                });
                result.set_taint(lane, low.or(high));
            }
        }
    }
}

/// `stmatrix`, the reverse of [`deal`].
pub fn collect(matrices: &[&TrackedRow], transpose: bool, words: &mut [TrackedRow; 4]) {
    for (matrix, first) in matrices.iter().zip([0, 8, 16, 24]) {
        for (lane, half) in (0..64).map(|element| (element / 2, element % 2)) {
            let (row, column) = place(lane, half, transpose);
            let moved = |bits: u32| (bits >> (half * 16) & 0xffff) << (column % 2 * 16);
            let (word, taint) = (&mut words[column / 2], matrix.taint(lane));
            word.values[first + row] |= moved(matrix.values[lane]);
            if moved(taint.bits) != 0 {
                word.set_taint(
                    first + row,
                    word.taint(first + row)
                        .or(taint.with_bits(moved(taint.bits))),
                );
            }
        }
    }
}

/// The row and the column of the element that goes to one half of a lane's word.
fn place(lane: usize, half: usize, transpose: bool) -> (usize, usize) {
    let (row, column) = (lane / 4, lane % 4 * 2 + half);
    if transpose {
        (column, row)
    } else {
        (row, column)
    }
}

/// Each lane's two elements, given word 0 of all eight rows, then word 1, and so on.
#[inline(always)]
fn deal_rows(words: [&[u32]; 4], transpose: bool) -> Row {
    let mut result = [0; 32];
    for (word, rows) in words.into_iter().enumerate() {
        for pair in 0..4 {
            let (even, odd) = (rows[2 * pair], rows[2 * pair + 1]);
            if transpose {
                result[8 * word + pair] = even & 0xffff | odd << 16;
                result[8 * word + 4 + pair] = even >> 16 | odd & !0xffff;
            } else {
                (result[8 * pair + word], result[8 * pair + 4 + word]) = (even, odd);
            }
        }
    }
    result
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
            let mut product = [[0.0; 32]; 4];
            match depth {
                4 => multiply_factors::<1>(a, b, factor, &mut product),
                8 => multiply_factors::<2>(a, b, factor, &mut product),
                _ => multiply_factors::<4>(a, b, factor, &mut product),
            }
            for (index, product) in product.iter().enumerate() {
                let member = index % packed;
                let addends = elements(&c[index / packed].values, sum, member);
                let exact = lanes::row(|lane| product[lane] + f64::from(addends[lane]));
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

/// Sets each lane's four elements of `a` times `b`: two neighbours in the upper tile, and two in the
/// lower. The factors are taken in `SLICES` that are four deep, with one element from each lane.
#[inline(always)]
fn multiply_factors<const SLICES: usize>(
    a: &[&TrackedRow],
    b: &[&TrackedRow],
    ty: Type,
    product: &mut [[f64; 32]; 4],
) {
    let (mut left, mut right) = ([[[0.0; 32]; SLICES]; 2], [[[0.0; 8]; 4]; SLICES]);
    for slice in 0..SLICES {
        let (register, member) = if ty.bits == 16 {
            (slice / 2, slice % 2)
        } else {
            (slice, 0)
        };
        for (tile, left) in left.iter_mut().enumerate() {
            let values = elements(&a[2 * register + tile].values, ty, member);
            left[slice] = lanes::row(|lane| f64::from(values[lane]));
        }
        // The even columns come first, so that sums lie as the lanes of a row want them.
        let values = elements(&b[register].values, ty, member);
        for (part, columns) in right[slice].iter_mut().enumerate() {
            for (column, lane) in columns.iter_mut().zip([0, 8, 16, 24, 4, 12, 20, 28]) {
                *column = f64::from(values[lane + part]);
            }
        }
    }
    for (tile, left) in left.iter().enumerate() {
        for row in 0..8 {
            let mut sums = [0.0; 8];
            for (left, right) in left.iter().zip(&right) {
                for (part, columns) in right.iter().enumerate() {
                    for column in 0..8 {
                        sums[column] = left[4 * row + part].mul_add(columns[column], sums[column]);
                    }
                }
            }
            product[2 * tile][4 * row..][..4].copy_from_slice(&sums[..4]);
            product[2 * tile + 1][4 * row..][..4].copy_from_slice(&sums[4..]);
        }
    }
}

/// The value of one `member` of each lane's word.
#[inline(always)]
fn elements(words: &Row, ty: Type, member: usize) -> [f32; 32] {
    let bits = |lane: usize| words[lane] >> (16 * member);
    match (ty.class, ty.bits) {
        (Class::BrainFloat, _) => lanes::row(|lane| f32::from_bits(bits(lane) << 16)),
        (Class::TensorFloat, _) => lanes::row(|lane| f32::from_bits(words[lane] & !0x1fff)),
        (_, 16) => lanes::row(|lane| widen_half(bits(lane))),
        _ => lanes::row(|lane| f32::from_bits(words[lane])),
    }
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
