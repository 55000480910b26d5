//! Checks that an access is aligned and stays inside its array. Only then is it a [`Request`].

use super::request::{Patterns, Request};
use crate::lanes::{self, Lanes, Row};

/// The address of each lane.
#[derive(Clone, Copy)]
pub struct Addresses<'r> {
    pub low: &'r Row,
    /// None for an address in a 32-bit register, which wraps round.
    pub high: Option<&'r Row>,
    pub offset: i64,
}

impl Addresses<'_> {
    #[inline(always)]
    pub fn of(self, lane: usize) -> u64 {
        match self.high {
            Some(high) => lanes::join(self.low[lane], high[lane]).wrapping_add_signed(self.offset),
            None => self.low[lane].wrapping_add(self.offset as u32).into(),
        }
    }
}

/// Where an array lies.
#[derive(Clone, Copy)]
pub struct Extent {
    /// The address of its first byte.
    pub base: u64,
    pub bytes: u32,
}

/// An access that is misaligned, or not wholly inside its array.
pub struct Stray {
    pub offset: i64,
    pub is_aligned: bool,
}

/// The request of the lowest of `lanes`, and of those others that fit the same array. The
/// `instruction` is any number that tells it from its neighbours.
#[inline(always)]
pub fn check(
    addresses: Addresses,
    lanes: Lanes,
    bytes: u32,
    array: Extent,
    patterns: &mut Patterns,
    instruction: u32,
) -> Result<Request, Stray> {
    let address = addresses.of(lanes.first());
    let pattern = patterns.find_for(instruction, addresses.low, lanes, bytes);
    // The pattern was taken from the low words, so it holds only if they have no carry between them.
    let lowest = addresses.low[lanes.first()].checked_sub(pattern.below);
    let is_close = lowest.is_some_and(|lowest| lowest.checked_add(pattern.span).is_some());
    let start = address
        .wrapping_sub(array.base)
        .wrapping_sub(pattern.below.into());
    let end = start.saturating_add(u64::from(pattern.span) + u64::from(bytes));
    let fits =
        end <= array.bytes.into() && address & u64::from(bytes - 1) == 0 && pattern.is_aligned;
    let have_one_high_word = match addresses.high {
        Some(high) => lanes.agree(high),
        None => true,
    };
    if fits && is_close && have_one_high_word {
        let start = start as u32;
        return Ok(Request { pattern, start });
    }
    check_each_lane(addresses, lanes, bytes, array, patterns)
}

/// The same, for when not all of them fit.
#[cold]
fn check_each_lane(
    addresses: Addresses,
    lanes: Lanes,
    bytes: u32,
    array: Extent,
    patterns: &mut Patterns,
) -> Result<Request, Stray> {
    let first = lanes.first();
    let offset = |lane| addresses.of(lane).wrapping_sub(array.base);
    let is_aligned = |lane| addresses.of(lane) & u64::from(bytes - 1) == 0;
    let is_inside = |lane| offset(lane).saturating_add(bytes.into()) <= array.bytes.into();
    // The steps of a pattern are signed 32-bit numbers.
    let is_near = |lane| offset(lane).abs_diff(offset(first)) < 1 << 30;
    let fitting = lanes & Lanes::those(|lane| is_aligned(lane) && is_inside(lane) && is_near(lane));
    if !fitting.has(first) {
        return Err(Stray {
            offset: offset(first) as i64,
            is_aligned: is_aligned(first),
        });
    }
    let offsets = lanes::row(|lane| offset(lane) as u32);
    let pattern = patterns.find(&offsets, fitting, bytes);
    let start = offsets[first] - pattern.below;
    Ok(Request { pattern, start })
}
