//! Which bytes of the buffers a launch has touched. A runtime compares the footprints of launches
//! to find the races between streams, and cores compare theirs to see that their blocks were apart.

use crate::Site;
use crate::fault::Scene;
use crate::listen::{Action, Event};
use crate::memory::address::{self, Area};
use crate::memory::{ArrayId, Home, PerArray};
use crate::program::{Line, Location, Role, Scope, Strength};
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

/// After so many reads of an array, and no store, a rough recorder takes it for an input.
const READS_OF_AN_INPUT: u32 = 1 << 12;

/// A bit for each byte of a buffer.
#[derive(Default)]
struct Marks {
    bits: Vec<u64>,
    requests: u32,
    /// Whether any byte may have been touched, whatever the bits say.
    is_everywhere: bool,
    lines: Vec<(Line, Range<usize>)>,
}

/// The listener that collects the footprints of one launch.
#[derive(Default)]
pub struct Recorder {
    arrays: PerArray<[Marks; 3]>,
    is_rough: bool,
    /// Whether a thread may have learnt something from another block, or may have told it something.
    pub has_signals: bool,
}

impl Recorder {
    /// One that saves time by counting all of an input as read. It serves only to compare cores.
    pub fn rough() -> Recorder {
        Recorder {
            is_rough: true,
            ..Recorder::default()
        }
    }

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
        let is_one_way = matches!(
            event.action,
            Action::Update {
                scope: Scope::Device,
                is_result_used: false,
                ..
            }
        );
        self.has_signals |= event.access.strength != Strength::Weak && !is_one_way;
        let (request, line) = (event.request, event.here.location.line);
        let all = self.arrays.get_or_insert_with(array, Default::default);
        let [reads, writes, atomics] = all;
        if self.is_rough
            && usage == Usage::Read
            && reads.requests > READS_OF_AN_INPUT
            && (writes.requests, atomics.requests) == (0, 0)
        {
            reads.is_everywhere = true;
            return;
        }
        let marks = &mut all[usage as usize];
        marks.requests = marks.requests.saturating_add(1);
        if marks.bits.is_empty() {
            marks.bits = vec![0; event.array.bytes.div_ceil(64) as usize];
        }
        for stretch in request.stretches() {
            marks.set(stretch);
        }
        marks.widen(line, request.start as usize..request.end() as usize);
    }

    /// The bytes of an array that plain stores have set.
    pub fn written(&self, array: ArrayId) -> Vec<Range<usize>> {
        self.arrays
            .get(array)
            .map_or(Vec::new(), |all| all[Usage::Write as usize].ranges())
    }

    /// Whether atomics have some byte in common with loads or stores.
    pub fn mixes_atomics(&self) -> bool {
        self.arrays
            .entries()
            .any(|(_, [read, write, atomic])| atomic.meets(read) || atomic.meets(write))
    }

    /// Takes in the footprints of other blocks, unless a store of either side matters to the other.
    pub fn merge_if_apart(&mut self, other: &Recorder) -> Option<()> {
        for (array, theirs @ [their_reads, their_writes, _]) in other.arrays.entries() {
            let ours = self.arrays.get_or_insert_with(array, Default::default);
            let [reads, writes, _] = &*ours;
            if writes.meets(their_reads)
                || reads.meets(their_writes)
                || writes.contests(their_writes)
            {
                return None;
            }
            ours.iter_mut()
                .zip(theirs)
                .for_each(|(own, more)| own.merge(more));
        }
        Some(())
    }

    /// The footprints in the arrays that are among the first `buffers`.
    pub fn finish(self, buffers: usize, scene: &Scene) -> Vec<Footprint> {
        let mut footprints = Vec::new();
        for (ArrayId(slot), all) in self.arrays.into_entries().filter(|(id, _)| id.0 < buffers) {
            for (mut marks, usage) in all.into_iter().zip(USAGES) {
                marks.lines.sort_by_key(|&(line, _)| line);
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
        if end - start <= 64 - start % 64 {
            self.bits[start / 64] |= u64::MAX >> (64 - (end - start)) << (start % 64);
            return;
        }
        while start < end {
            let count = (end - start).min(64 - start % 64);
            self.bits[start / 64] |= u64::MAX >> (64 - count) << (start % 64);
            start += count;
        }
    }

    /// Notes that a line has touched bytes within `hull`.
    #[inline(always)]
    fn widen(&mut self, line: Line, hull: Range<usize>) {
        match self.lines.iter_mut().rfind(|(known, _)| *known == line) {
            Some((_, old)) => *old = old.start.min(hull.start)..old.end.max(hull.end),
            None => self.lines.push((line, hull)),
        }
    }

    /// The words of `bits` outside which none is set.
    fn span(&self) -> Range<usize> {
        let hulls = || self.lines.iter().map(|(_, hull)| hull);
        let first = hulls().map(|hull| hull.start / 64).min().unwrap_or(0);
        first..hulls().map(|hull| hull.end.div_ceil(64)).max().unwrap_or(0)
    }

    /// The bits of both, where both may have any.
    fn beside<'m>(&'m self, other: &'m Marks) -> impl Iterator<Item = (u64, u64)> + 'm {
        let (ours, theirs) = (self.span(), other.span());
        (ours.start.max(theirs.start)..ours.end.min(theirs.end))
            .map(|word| (self.bits[word], other.bits[word]))
    }

    fn meets(&self, other: &Marks) -> bool {
        let covers = |one: &Marks, another: &Marks| one.is_everywhere && !another.lines.is_empty();
        covers(self, other)
            || covers(other, self)
            || self.beside(other).any(|(ours, theirs)| ours & theirs != 0)
    }

    /// Whether the order of two sets of stores matters. Memory remembers the last line to have
    /// stored to each four bytes, so it does even for neighbours, unless only one line has stored.
    fn contests(&self, other: &Marks) -> bool {
        if matches!((&self.lines[..], &other.lines[..]), ([one], [another]) if one.0 == another.0) {
            return self.meets(other);
        }
        let quads = |bits: u64| (bits | bits >> 1 | bits >> 2 | bits >> 3) & 0x1111_1111_1111_1111;
        self.beside(other)
            .any(|(ours, theirs)| quads(ours) & quads(theirs) != 0)
    }

    fn merge(&mut self, other: &Marks) {
        self.is_everywhere |= other.is_everywhere;
        if self.bits.is_empty() {
            self.bits = vec![0; other.bits.len()];
        }
        other
            .span()
            .for_each(|word| self.bits[word] |= other.bits[word]);
        other
            .lines
            .iter()
            .for_each(|(line, hull)| self.widen(*line, hull.clone()));
    }

    fn ranges(&self) -> Vec<Range<usize>> {
        let mut ranges: Vec<Range<usize>> = Vec::new();
        for word in self.span() {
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
