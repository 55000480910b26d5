//! Tables with an entry for each cell of an array.

use super::observer::Observer;
use super::order::View;
use super::stamp::{Stamp, Timeline};
use crate::memory::Request;
use bytemuck::Zeroable;
use std::ops::Range;

/// A range of bytes that grows to take in others.
#[derive(Clone, Copy)]
pub struct Hull {
    start: u32,
    end: u32,
}

impl Default for Hull {
    fn default() -> Hull {
        Hull {
            start: u32::MAX,
            end: 0,
        }
    }
}

impl Hull {
    #[inline(always)]
    pub fn add(&mut self, request: &Request) {
        self.start = self.start.min(request.start);
        self.end = self.end.max(request.end());
    }

    #[inline(always)]
    pub fn meets(self, request: &Request) -> bool {
        self.start < request.end() && request.start < self.end
    }

    pub fn meets_range(self, range: Range<u32>) -> bool {
        self.start < range.end && range.start < self.end
    }
}

/// How an array is cut into cells: each has `1 << shift` bytes.
#[derive(Clone, Copy)]
pub struct Grain {
    pub shift: u32,
}

impl Grain {
    /// The cells that a lane touches.
    #[inline(always)]
    pub fn cells(self, request: &Request, lane: usize) -> Range<usize> {
        let first = (request.offset(lane) >> self.shift) as usize;
        first..first + self.cells_per_lane(request) as usize
    }

    #[inline(always)]
    pub fn cells_per_lane(self, request: &Request) -> u32 {
        request.bytes >> self.shift
    }
}

/// The table, made on first use. Zeroed memory costs nothing until it is touched.
#[inline(always)]
pub fn sized<T: Zeroable>(table: &mut Vec<T>, cells: usize) -> &mut [T] {
    if table.is_empty() {
        *table = bytemuck::zeroed_vec(cells);
    }
    table
}

/// Cuts each cell into `parts`.
pub fn split<T: Copy + Zeroable + PartialEq>(table: &mut Vec<T>, parts: usize) {
    let mut finer = bytemuck::zeroed_vec(table.len() * parts);
    for (cells, &entry) in finer.chunks_mut(parts).zip(&*table) {
        if entry != T::zeroed() {
            cells.fill(entry);
        }
    }
    *table = finer;
}

/// Two accesses that stand for any number which have no order among themselves.
#[derive(Clone, Copy, PartialEq, Zeroable)]
pub struct Pair {
    pub latest: Stamp,
    /// The latest of those furthest from that one, in the order lane, warp, block.
    pub furthest: Stamp,
}

impl Pair {
    pub const NONE: Pair = Pair {
        latest: Stamp::NONE,
        furthest: Stamp::NONE,
    };

    /// The error is the one that the lane's access races with.
    #[inline(always)]
    pub fn check(self, lane: usize, by: &Observer) -> Result<(), Stamp> {
        if by.races(self.latest, lane) {
            Err(self.latest)
        } else if by.races(self.furthest, lane) {
            Err(self.furthest)
        } else {
            Ok(())
        }
    }

    /// Makes `new` the latest, and keeps whichever of the two is further from it.
    #[inline(always)]
    pub fn add(&mut self, new: Stamp, view: &View, timeline: &Timeline) {
        let distance = |old: Stamp| {
            let (one, other) = (old.thread(), new.thread());
            match view.owns(old, timeline) {
                true => {
                    u32::from(old.time() >= view.barrier)
                        * (u32::from(one != other) + u32::from(one.warp() != other.warp()))
                }
                false => 3 * u32::from(old != Stamp::NONE),
            }
        };
        if distance(self.furthest) <= distance(self.latest) {
            self.furthest = self.latest;
        }
        self.latest = new;
    }
}

/// Adds the reads of a request to the pairs of its cells.
pub fn add_reads(
    pairs: &mut [Pair],
    grain: Grain,
    request: &Request,
    stamp: Stamp,
    view: &View,
    timeline: &Timeline,
) {
    // Of lanes that all read one place, two are as good as all.
    let lanes = match request.is_broadcast() {
        true => request.lanes.ends(),
        false => request.lanes,
    };
    for lane in lanes {
        for pair in &mut pairs[grain.cells(request, lane)] {
            pair.add(stamp.of_lane(lane), view, timeline);
        }
    }
}
