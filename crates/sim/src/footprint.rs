//! Which bytes of the buffers a launch has touched. A runtime compares the footprints of launches
//! to find the races between streams.

use crate::program::Line;
use crate::request::Request;
use crate::{Site, lanes};
use std::ops::Range;

/// How bytes are touched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Usage {
    /// They are only read.
    Read,
    /// They are written.
    Write,
    /// They are touched by atomics, which other atomics cannot race with.
    Atomic,
}

const USAGES: [Usage; 3] = [Usage::Read, Usage::Write, Usage::Atomic];

/// The bytes of one buffer that a launch has touched in one way.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Footprint {
    /// The address of the buffer's first byte.
    pub buffer: u64,
    /// How they were touched.
    pub usage: Usage,
    /// The bytes, as offsets in rising order.
    pub ranges: Vec<Range<usize>>,
    /// The lines that did it, each with the lowest and highest byte that it touched.
    pub lines: Vec<(Site, Range<usize>)>,
}

/// A bit for each byte of a buffer.
#[derive(Default)]
struct Marks {
    bits: Vec<u64>,
    lines: Vec<(Line, Range<usize>)>,
}

/// Collects the footprints of one launch.
pub struct Recorder(Vec<[Marks; 3]>);

impl Recorder {
    pub fn new(buffers: usize) -> Recorder {
        Recorder(Vec::from_iter((0..buffers).map(|_| Default::default())))
    }

    /// Notes a request to an array of `bytes` bytes, if `slot` is a buffer's.
    pub fn record(&mut self, slot: usize, bytes: u32, request: &Request, usage: Usage, line: Line) {
        let Some(marks) = self.0.get_mut(slot).map(|all| &mut all[usage as usize]) else {
            return;
        };
        if marks.bits.is_empty() {
            marks.bits = vec![0; bytes.div_ceil(64) as usize];
        }
        let hull = request.start as usize..request.end() as usize;
        if (request.places * request.bytes) as usize == hull.len() {
            marks.set(hull.clone());
        } else {
            // An aligned access of at most 16 bytes stays within one word of bits.
            let bits = (1 << request.bytes) - 1;
            for offset in lanes::each(request.lanes).map(|lane| request.offset(lane) as usize) {
                marks.bits[offset / 64] |= bits << (offset % 64);
            }
        }
        match marks.lines.iter_mut().rfind(|(known, _)| *known == line) {
            Some((_, old)) => *old = old.start.min(hull.start)..old.end.max(hull.end),
            None => marks.lines.push((line, hull)),
        }
    }

    /// The footprints, given the address of each slot and the site of each line.
    pub fn finish(
        self,
        address: impl Fn(usize) -> u64,
        site: impl Fn(Line) -> Option<Site>,
    ) -> Vec<Footprint> {
        let mut footprints = Vec::new();
        for (slot, all) in self.0.into_iter().enumerate() {
            for (marks, usage) in all.into_iter().zip(USAGES) {
                let located =
                    |(line, hull): &(Line, Range<usize>)| Some((site(*line)?, hull.clone()));
                if !marks.lines.is_empty() {
                    footprints.push(Footprint {
                        buffer: address(slot),
                        usage,
                        ranges: marks.ranges(),
                        lines: marks.lines.iter().filter_map(located).collect(),
                    });
                }
            }
        }
        footprints
    }
}

impl Marks {
    fn set(&mut self, Range { mut start, end }: Range<usize>) {
        while start < end {
            let count = (end - start).min(64 - start % 64);
            self.bits[start / 64] |= u64::MAX >> (64 - count) << (start % 64);
            start += count;
        }
    }

    fn ranges(&self) -> Vec<Range<usize>> {
        let hulls = || self.lines.iter().map(|(_, hull)| hull);
        let first = hulls().map(|hull| hull.start / 64).min().unwrap_or(0);
        let last = hulls().map(|hull| hull.end.div_ceil(64)).max().unwrap_or(0);
        let mut ranges: Vec<Range<usize>> = Vec::new();
        for word in first..last {
            let mut bits = self.bits[word];
            while bits != 0 {
                let skipped = bits.trailing_zeros();
                let count = (bits >> skipped).trailing_ones();
                bits &= !(u64::MAX >> (64 - count) << skipped);
                let start = 64 * word + skipped as usize;
                match ranges.last_mut() {
                    Some(last) if last.end == start => last.end += count as usize,
                    _ => ranges.push(start..start + count as usize),
                }
            }
        }
        ranges
    }
}
