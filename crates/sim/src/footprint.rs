//! Which bytes of the buffers a launch has touched. A runtime compares the footprints of launches
//! to find the races between streams.

use crate::Site;
use crate::fault::Scene;
use crate::listen::{Action, Event};
use crate::memory::address::{self, Area};
use crate::memory::{ArrayId, Home, PerArray};
use crate::program::{Line, Location, Role, Strength};
use crate::ptx::Space;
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

/// The listener that collects the footprints of one launch.
#[derive(Default)]
pub struct Recorder(PerArray<[Marks; 3]>);

impl Recorder {
    #[inline(always)]
    pub fn access(&mut self, event: &Event) {
        let Home::Stored(array, Space::Global | Space::Constant) = event.home else {
            return;
        };
        let usage = match (event.action, event.access.strength) {
            _ if event.access.role == Role::Speculation => return,
            (_, Strength::Atomic(_)) => Usage::Atomic,
            (Action::Read, _) => Usage::Read,
            _ => Usage::Write,
        };
        let (request, line) = (event.request, event.here.location.line);
        let marks = &mut self.0.get_or_insert_with(array, Default::default)[usage as usize];
        if marks.bits.is_empty() {
            marks.bits = vec![0; event.array.bytes.div_ceil(64) as usize];
        }
        for stretch in request.stretches() {
            marks.set(stretch);
        }
        let hull = request.start as usize..request.end() as usize;
        match marks.lines.iter_mut().rfind(|(known, _)| *known == line) {
            Some((_, old)) => *old = old.start.min(hull.start)..old.end.max(hull.end),
            None => marks.lines.push((line, hull)),
        }
    }

    /// The footprints in the arrays that are among the first `buffers`.
    pub fn finish(self, buffers: usize, scene: &Scene) -> Vec<Footprint> {
        let mut footprints = Vec::new();
        for (ArrayId(slot), all) in self.0.into_entries().filter(|(id, _)| id.0 < buffers) {
            for (marks, usage) in all.into_iter().zip(USAGES) {
                let located = |(line, hull): &(Line, Range<usize>)| {
                    Some((scene.site(Location::at(*line))?, hull.clone()))
                };
                if !marks.lines.is_empty() {
                    footprints.push(Footprint {
                        buffer: address::base(Area::Buffer, slot),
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
    #[inline(always)]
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
