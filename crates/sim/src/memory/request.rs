//! What one instruction of a warp asks of one array, and what that costs the hardware.
//!
//! A kernel makes millions of requests in a handful of patterns. All that follows from how the
//! lanes' addresses lie to each other is therefore worked out once, and kept with the pattern.

use crate::lanes::{self, Lanes, Row};
use crate::processor::vectorised;
use std::cell::Cell;
use std::ops::Range;
use std::rc::Rc;

/// How the addresses of a warp's lanes lie to each other.
pub struct Pattern {
    pub lanes: Lanes,
    /// How many bytes each lane accesses.
    pub bytes: u32,
    /// How far the lowest address is below the lowest lane's.
    pub below: u32,
    /// How far the highest address is above the lowest.
    pub span: u32,
    /// Whether all steps are multiples of `bytes`.
    pub is_aligned: bool,
    /// Each lane's address less that of the lowest lane; 0 for lanes that take no part.
    steps: Row,
    /// All ones in the lanes that take part.
    members: Row,
    layout: Layout,
    is_dense: bool,
    /// The lanes that ask for the same bytes as the lane before them, or for the next ones.
    followers: Lanes,
    places: Memo,
    /// For each place of the lowest address in a sector.
    sectors: [Memo; 32],
    /// For each place of the lowest address in a word.
    bank_conflicts: [Memo; 4],
}

/// What holds for every group of so many neighbouring lanes. It tells how to gather them quickly.
#[derive(Clone, Copy)]
enum Layout {
    AllSame,
    EightSame,
    EightConsecutive,
    FourSame,
    FourConsecutive,
    Scattered,
}

/// A count that is worked out when it is first needed.
#[derive(Default)]
struct Memo(Cell<Option<u8>>);

impl Memo {
    #[inline(always)]
    fn get(&self, count: impl FnOnce() -> u32) -> u32 {
        let count = self.0.get().unwrap_or_else(|| count() as u8);
        self.0.set(Some(count));
        count.into()
    }
}

impl Pattern {
    #[inline(always)]
    fn new(addresses: &Row, lanes: Lanes, bytes: u32) -> Pattern {
        let (first, members) = (addresses[lanes.first()], lanes.to_row());
        let steps = lanes::row(|lane| addresses[lane].wrapping_sub(first) & members[lane]);
        let signed = steps.iter().map(|&step| step as i32);
        let (lowest, highest) = (signed.clone().fold(0, i32::min), signed.fold(0, i32::max));
        let previous = lanes::row(|lane| steps[lane.saturating_sub(1)]);
        let follow =
            |stride: u32| Lanes::those(|lane| steps[lane] == previous[lane].wrapping_add(stride));
        let (same, next_word, next) = (follow(0), follow(4), follow(bytes));
        let in_groups =
            |followers: Lanes, starts: u32| followers | Lanes::from_mask(starts) == Lanes::ALL;
        Pattern {
            lanes,
            bytes,
            below: lowest.unsigned_abs(),
            span: highest.abs_diff(lowest),
            is_aligned: steps.iter().fold(0, |bits, step| bits | step) & (bytes - 1) == 0,
            layout: match () {
                () if lowest == highest => Layout::AllSame,
                () if in_groups(same, 0x0101_0101) => Layout::EightSame,
                () if in_groups(next_word, 0x0101_0101) => Layout::EightConsecutive,
                () if in_groups(same, 0x1111_1111) => Layout::FourSame,
                () if in_groups(next_word, 0x1111_1111) => Layout::FourConsecutive,
                () => Layout::Scattered,
            },
            is_dense: lanes == Lanes::ALL && in_groups(next, 1),
            followers: (same | next) & lanes & Lanes::from_mask(lanes.mask() << 1),
            steps,
            members,
            places: Memo::default(),
            sectors: Default::default(),
            bank_conflicts: Default::default(),
        }
    }

    /// Whether all lanes have one address.
    #[inline(always)]
    pub fn is_broadcast(&self) -> bool {
        self.span == 0
    }

    /// Whether all 32 lanes take part, and each begins where the one before it ends.
    #[inline(always)]
    pub fn is_dense(&self) -> bool {
        self.is_dense
    }

    /// Whether no few neighbouring lanes can be served together.
    #[inline(always)]
    pub fn is_scattered(&self) -> bool {
        matches!(self.layout, Layout::Scattered)
    }

    /// How many different addresses there are.
    #[inline(always)]
    pub fn places(&self) -> u32 {
        self.places.get(|| self.count_pieces(0, self.bytes.ilog2()))
    }

    #[inline(always)]
    fn fits(&self, addresses: &Row, lanes: Lanes, bytes: u32) -> bool {
        let first = addresses[lanes.first()];
        let mut misfits = 0;
        for (lane, address) in addresses.iter().enumerate() {
            misfits |= (address.wrapping_sub(first) ^ self.steps[lane]) & self.members[lane];
        }
        (self.lanes, self.bytes, misfits) == (lanes, bytes, 0)
    }

    /// The aligned pieces of `1 << shift` bytes that the lanes ask for, if the lowest address is `start`.
    #[inline(always)]
    fn pieces(&self, start: u32, shift: u32) -> Row {
        lanes::row(|lane| {
            self.steps[lane]
                .wrapping_add(self.below)
                .wrapping_add(start)
                >> shift
        })
    }

    #[inline(never)]
    fn count_pieces(&self, start: u32, shift: u32) -> u32 {
        vectorised(
            #[inline(always)]
            || self.lanes.distinct(&self.pieces(start, shift)).count(),
        )
    }

    /// A pass over shared memory moves one word from each of 32 banks. Accesses of 8 bytes are
    /// served half a warp at a time and those of 16 a quarter, so only lanes of one part conflict.
    #[inline(never)]
    fn count_extra_passes(&self, start: u32) -> u32 {
        let shift = self.bytes.max(4).ilog2();
        let (pieces, part) = (self.pieces(start, shift), 128 >> shift);
        let passes = |first: usize| {
            let lanes = self.lanes & (Lanes::below(first + part) - Lanes::below(first));
            let mut queues = [0; 32];
            for lane in vectorised(
                #[inline(always)]
                || lanes.distinct(&pieces),
            ) {
                queues[pieces[lane] as usize & (part - 1)] += 1;
            }
            queues.into_iter().fold(1, u32::max)
        };
        (0..32).step_by(part).map(|first| passes(first) - 1).sum()
    }
}

/// The patterns seen lately.
pub struct Patterns {
    by_hash: Box<[Option<Rc<Pattern>>; 1024]>,
    /// The last of each instruction, which nearly always is its next too.
    by_instruction: Box<[Option<Rc<Pattern>>; 256]>,
}

impl Default for Patterns {
    fn default() -> Patterns {
        Patterns {
            by_hash: Box::new([const { None }; 1024]),
            by_instruction: Box::new([const { None }; 256]),
        }
    }
}

impl Patterns {
    /// The pattern of some lanes, from the low words of their addresses.
    #[inline(never)]
    pub fn find(&mut self, addresses: &Row, lanes: Lanes, bytes: u32) -> Rc<Pattern> {
        vectorised(
            #[inline(always)]
            || {
                let first = addresses[lanes.first()];
                let mut hash = lanes.mask() ^ bytes;
                for lane in [1, 4, 16, 31] {
                    let step = addresses[lane].wrapping_sub(first) * u32::from(lanes.has(lane));
                    hash = hash.rotate_left(7) ^ step;
                }
                match &mut self.by_hash[(hash.wrapping_mul(0x9e37_79b9) >> 22) as usize] {
                    Some(known) if known.fits(addresses, lanes, bytes) => known.clone(),
                    slot => slot
                        .insert(Rc::new(Pattern::new(addresses, lanes, bytes)))
                        .clone(),
                }
            },
        )
    }

    /// The same, for an instruction with this number.
    #[inline(always)]
    pub fn find_for(
        &mut self,
        instruction: u32,
        addresses: &Row,
        lanes: Lanes,
        bytes: u32,
    ) -> Rc<Pattern> {
        match &self.by_instruction[instruction as usize % 256] {
            Some(last) if last.fits(addresses, lanes, bytes) => last.clone(),
            _ => {
                let pattern = self.find(addresses, lanes, bytes);
                self.by_instruction[instruction as usize % 256]
                    .insert(pattern)
                    .clone()
            }
        }
    }
}

/// A pattern, placed inside an array.
#[derive(Clone)]
pub struct Request {
    pub pattern: Rc<Pattern>,
    /// The lowest byte that it touches.
    pub start: u32,
}

impl std::ops::Deref for Request {
    type Target = Pattern;

    #[inline(always)]
    fn deref(&self) -> &Pattern {
        &self.pattern
    }
}

impl Request {
    pub fn has_pattern_of(&self, other: &Request) -> bool {
        Rc::ptr_eq(&self.pattern, &other.pattern)
    }

    /// The memory that a clone would keep alive, and that no earlier clone does.
    pub fn bytes_to_keep(&self) -> usize {
        // One reference is this request's, and two are in the tables of patterns.
        size_of::<Pattern>() * usize::from(Rc::strong_count(&self.pattern) <= 3)
    }

    /// The byte after the highest that it touches.
    #[inline(always)]
    pub fn end(&self) -> u32 {
        self.start + self.span + self.bytes
    }

    /// The first byte of a lane. Those that take no part repeat the lowest lane's.
    #[inline(always)]
    pub fn offset(&self, lane: usize) -> u32 {
        self.start
            .wrapping_add(self.below)
            .wrapping_add(self.steps[lane])
    }

    /// The bytes that it touches, in a stretch for each run of lanes. Stretches may overlap.
    #[inline(always)]
    pub fn stretches(&self) -> impl Iterator<Item = Range<usize>> {
        let firsts = self.lanes - self.followers;
        let lasts = self.lanes - Lanes::from_mask(self.followers.mask() >> 1);
        let stretch =
            |(first, last)| self.offset(first) as usize..(self.offset(last) + self.bytes) as usize;
        firsts.into_iter().zip(lasts).map(stretch)
    }

    /// For each lane, word number `word` of what it asks of `table`.
    #[inline(always)]
    pub fn gather(&self, table: &[u32], word: usize) -> Row {
        let table = &table[word..];
        match self.layout {
            Layout::AllSame => self.gather_groups::<32, false>(table),
            Layout::EightSame => self.gather_groups::<8, false>(table),
            Layout::EightConsecutive => self.gather_groups::<8, true>(table),
            Layout::FourSame => self.gather_groups::<4, false>(table),
            Layout::FourConsecutive => self.gather_groups::<4, true>(table),
            Layout::Scattered => {
                // No index is past the end, and saying so spares a branch for each lane.
                let last = table
                    .len()
                    .checked_sub(1)
                    .expect("a request is inside its array");
                lanes::row(|lane| table[(self.offset(lane) as usize / 4).min(last)])
            }
        }
    }

    /// For each lane, all four words of the 16 bytes that it asks of `table`.
    #[inline(always)]
    pub fn gather_vectors(&self, table: &[u32]) -> [Row; 4] {
        let mut vectors = [[0; 4]; 32];
        for (lane, vector) in vectors.iter_mut().enumerate() {
            let first = self.offset(lane) as usize / 4;
            vector.copy_from_slice(&table[first..first + 4]);
        }
        let mut rows = [[0; 32]; 4];
        for (lane, vector) in vectors.into_iter().enumerate() {
            [rows[0][lane], rows[1][lane], rows[2][lane], rows[3][lane]] = vector;
        }
        rows
    }

    /// For groups of `SIZE` lanes that ask for one word, or else for consecutive ones.
    #[inline(always)]
    fn gather_groups<const SIZE: usize, const IS_CONSECUTIVE: bool>(&self, table: &[u32]) -> Row {
        let mut row = [0; 32];
        for (group, values) in row.as_chunks_mut::<SIZE>().0.iter_mut().enumerate() {
            let first = self.offset(group * SIZE) as usize / 4;
            match IS_CONSECUTIVE {
                true => values.copy_from_slice(&table[first..first + SIZE]),
                false => *values = [table[first]; SIZE],
            }
        }
        row
    }

    /// The 32-byte sectors of global memory that it touches.
    #[inline(always)]
    pub fn sectors(&self) -> u32 {
        let start = self.start % 32;
        self.sectors[start as usize].get(|| self.count_pieces(start, 5))
    }

    /// The passes over shared memory that it takes beyond those that its width demands.
    #[inline(always)]
    pub fn bank_conflicts(&self) -> u32 {
        let start = self.start % 4;
        self.bank_conflicts[start as usize].get(|| self.count_extra_passes(start))
    }
}
