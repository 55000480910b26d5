//! The accesses to one array that a later access could still race with.
//!
//! The array is cut into cells as large as its smallest access. A cell keeps its last write. Of
//! reads, and of atomics, any number may be unordered, so it keeps a [`Pair`] of each. If barriers
//! and whole warps' `__syncwarp` leave any of them unordered with a new access, they leave one of
//! these two.
//!
//! Most requests visit no cell at all. A read is checked only if it comes near an unsettled write,
//! and waits in a [`Log`] until a write comes near it, or until a barrier makes it moot.
//!
//! Threads that all store the same value do not race. A cell keeps such *twins* beside its write.

use super::cells::{Grain, Hull, Pair, add_reads, sized, split};
use super::log::Log;
use super::observer::Observer;
use super::stamp::{Mode, Stamp, Time, Timeline};
use crate::lanes::Lanes;
use crate::memory::Request;
use std::collections::HashMap;
use std::ops::Range;

/// The log may take 128 bytes for each byte of the array, within these limits.
const LOG_LIMITS: (usize, usize) = (1 << 18, 1 << 25);
/// The most groups of twins that a cell keeps apart.
const TWIN_LIMIT: usize = 64;

/// A lane whose access races with an earlier one.
#[derive(Debug)]
pub struct Conflict {
    pub lane: usize,
    pub offset: u32,
    pub earlier: Stamp,
}

/// Some lanes of a warp that stored the value which a cell already had, and their lane 0's stamp.
type Twins = (Stamp, Lanes);

pub struct History {
    bytes: usize,
    grain: Grain,
    /// Each of these tables is empty until it has an entry.
    writes: Vec<Stamp>,
    reads: Vec<Pair>,
    atomics: Vec<Pair>,
    atomic_reads: Vec<Pair>,
    twins: HashMap<usize, Vec<Twins>>,
    log: Log,
    log_limit: usize,
    /// Where the reads are that have left the log, and that some thread may not be ordered after.
    read: Hull,
    /// Where the writes and atomics are that some thread may not be ordered after.
    written: Hull,
    copies_under_way: usize,
    /// Whether a check has had to look at twins since this was last taken, which is slow.
    pub has_met_twins: bool,
    /// Whether a read has done more than go into the log.
    pub has_worked: bool,
}

impl History {
    pub fn new(bytes: u32) -> History {
        History {
            bytes: bytes as usize,
            grain: Grain { shift: 4 },
            writes: Vec::new(),
            reads: Vec::new(),
            atomics: Vec::new(),
            atomic_reads: Vec::new(),
            twins: HashMap::new(),
            log: Log::default(),
            log_limit: (128 * bytes as usize).clamp(LOG_LIMITS.0, LOG_LIMITS.1),
            read: Hull::default(),
            written: Hull::default(),
            copies_under_way: 0,
            has_met_twins: false,
            has_worked: false,
        }
    }

    /// The memory that it would take if every cell were touched.
    pub fn memory(&self) -> usize {
        let pairs = self.reads.len() + self.atomics.len() + self.atomic_reads.len();
        size_of::<Stamp>() * self.writes.len() + size_of::<Pair>() * pairs + 256 * self.twins.len()
    }

    /// Forgets what a barrier has put in the past. Only for shared memory, which one block uses.
    pub fn settle(&mut self) {
        self.log.clear();
        self.read = Hull::default();
        if self.copies_under_way == 0 {
            self.written = Hull::default();
        }
    }

    /// Forgets all that an earlier block did with a shared array.
    pub fn hand_over(&mut self) {
        self.settle();
        self.twins.clear();
    }

    /// Checks and records a load.
    #[inline(always)]
    pub fn read(&mut self, request: &Request, by: &Observer) -> Result<(), Conflict> {
        self.fit_grain(request);
        if self.written.meets(request) {
            self.check_read(request, by)?;
        }
        if by.stamp.mode() == Mode::Read {
            self.log.push(request, by.stamp, by.view);
            if self.log.bytes > self.log_limit {
                self.enter_log(by.timeline);
            }
        } else {
            self.read.add(request);
            let cells = self.cells();
            let pairs = sized(&mut self.atomic_reads, cells);
            add_reads(pairs, self.grain, request, by.stamp, &by.view, by.timeline);
        }
        Ok(())
    }

    /// Checks and records a store, in which the lanes `altered` changed what memory held.
    #[inline(always)]
    pub fn write(
        &mut self,
        request: &Request,
        altered: Lanes,
        by: &Observer,
    ) -> Result<(), Conflict> {
        self.prepare_to_alter(request, by);
        let is_alone = !self.written.meets(request) && !self.read.meets(request);
        self.written.add(request);
        let cells = self.cells();
        let writes = sized(&mut self.writes, cells);
        self.copies_under_way += usize::from(by.stamp.mode() == Mode::Copy);
        if !(is_alone && self.twins.is_empty() && request.places() == request.lanes.count()) {
            return self.each_cell(request, request.lanes, |history, cell, lane| {
                history.write_cell(cell, lane, altered.has(lane), by)
            });
        }
        if request.is_dense() && self.grain.cells_per_lane(request) == 1 {
            let cells = &mut writes[self.grain.cells(request, 0).start..][..32];
            (0..32).for_each(|lane| cells[lane] = by.stamp.of_lane(lane));
        } else if self.grain.cells_per_lane(request) == 1 {
            for lane in request.lanes {
                writes[self.grain.cells(request, lane).start] = by.stamp.of_lane(lane);
            }
        } else {
            for lane in request.lanes {
                writes[self.grain.cells(request, lane)].fill(by.stamp.of_lane(lane));
            }
        }
        Ok(())
    }

    /// Checks and records an atomic.
    pub fn update(
        &mut self,
        request: &Request,
        is_result_used: bool,
        by: &Observer,
    ) -> Result<(), Conflict> {
        self.prepare_to_alter(request, by);
        self.written.add(request);
        let cells = self.cells();
        sized(&mut self.atomics, cells);
        let lanes = self.lanes_to_check(request, by, |history, cell| {
            let reads = pair_at(&history.reads, cell);
            by.ignores(reads.latest) && by.ignores(reads.furthest)
        });
        self.each_cell(request, lanes, |history, cell, lane| {
            history.update_cell(cell, lane, is_result_used, by)
        })
    }

    /// The copies of these lanes of a warp have been waited for, and count as writes from `now`.
    pub fn land(&mut self, request: &Request, lanes: Lanes, now: Time, is_last: bool) {
        self.copies_under_way = self.copies_under_way.saturating_sub(is_last.into());
        for lane in lanes {
            let cells = self.grain.cells(request, lane);
            for write in self.writes.get_mut(cells).unwrap_or_default() {
                if write.mode() == Mode::Copy {
                    *write = Stamp::new(now, write.thread(), Mode::Write, write.line());
                }
            }
        }
    }

    fn cells(&self) -> usize {
        self.bytes.div_ceil(1 << self.grain.shift)
    }

    #[inline(always)]
    fn fit_grain(&mut self, request: &Request) {
        if self.grain.cells_per_lane(request) == 0 {
            self.split_cells(request.bytes.ilog2());
        }
    }

    #[cold]
    fn split_cells(&mut self, shift: u32) {
        let parts = 1 << (self.grain.shift - shift);
        self.grain = Grain { shift };
        split(&mut self.writes, parts);
        for pairs in [&mut self.reads, &mut self.atomics, &mut self.atomic_reads] {
            split(pairs, parts);
        }
        for (cell, twins) in std::mem::take(&mut self.twins) {
            let parts = (0..parts).map(|part| (cell * parts + part, twins.clone()));
            self.twins.extend(parts);
        }
    }

    #[inline(always)]
    fn prepare_to_alter(&mut self, request: &Request, by: &Observer) {
        self.fit_grain(request);
        if self.log.hull.meets(request) {
            self.enter_log(by.timeline);
        }
    }

    /// Moves the reads from the log to their cells.
    #[inline(never)]
    fn enter_log(&mut self, timeline: &Timeline) {
        self.has_worked = true;
        let cells = self.cells();
        let pairs = sized(&mut self.reads, cells);
        self.log.drain(|request, stamp, view| {
            self.read.add(request);
            add_reads(pairs, self.grain, request, stamp, view, timeline);
        });
    }

    /// If all lanes go to one place, and nothing there can race with any of them, two lanes are as
    /// good as all. `is_clear` tells that of whatever a cell has beyond its write and its atomics.
    #[inline(always)]
    fn lanes_to_check(
        &self,
        request: &Request,
        by: &Observer,
        is_clear: impl Fn(&History, usize) -> bool,
    ) -> Lanes {
        let is_harmless = |cell| {
            let Pair { latest, furthest } = pair_at(&self.atomics, cell);
            let stamps = [self.write_at(cell), latest, furthest];
            stamps.iter().all(|&stamp| by.ignores(stamp)) && is_clear(self, cell)
        };
        let is_one_place = request.is_broadcast() && self.twins.is_empty();
        match is_one_place && self.grain.cells(request, 0).all(is_harmless) {
            true => request.lanes.ends(),
            false => request.lanes,
        }
    }

    #[inline(always)]
    fn each_cell(
        &mut self,
        request: &Request,
        lanes: Lanes,
        mut visit: impl FnMut(&mut History, usize, usize) -> Result<(), Stamp>,
    ) -> Result<(), Conflict> {
        let grain = self.grain;
        for lane in lanes {
            for cell in grain.cells(request, lane) {
                visit(self, cell, lane).map_err(|earlier| Conflict {
                    lane,
                    offset: (cell as u32) << grain.shift,
                    earlier,
                })?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    fn write_at(&self, cell: usize) -> Stamp {
        self.writes.get(cell).copied().unwrap_or(Stamp::NONE)
    }

    #[inline(never)]
    fn check_read(&mut self, request: &Request, by: &Observer) -> Result<(), Conflict> {
        self.has_worked = true;
        let lanes = self.lanes_to_check(request, by, |_, _| true);
        self.each_cell(request, lanes, |history, cell, lane| {
            let write = history.write_at(cell);
            if by.races(write, lane) && !history.follows_a_twin(cell, lane, by) {
                return Err(write);
            }
            let atomics = pair_at(&history.atomics, cell);
            atomics.check(lane, by)?;
            // Whoever comes after a twin has the value that the write gave.
            match [write, atomics.latest]
                .into_iter()
                .find(|&it| by.may_miss(it, lane))
            {
                Some(missed) if history.twins_of(cell).is_none() => Err(missed),
                _ => Ok(()),
            }
        })
    }

    #[inline(always)]
    fn update_cell(
        &mut self,
        cell: usize,
        lane: usize,
        is_result_used: bool,
        by: &Observer,
    ) -> Result<(), Stamp> {
        self.check_writes(cell, lane, by)?;
        pair_at(&self.reads, cell).check(lane, by)?;
        let (pair, stamp) = (&mut self.atomics[cell], by.stamp.of_lane(lane));
        let modes = [stamp.mode(), pair.latest.mode(), pair.furthest.mode()];
        if modes.contains(&Mode::BlockAtomic) {
            pair.check(lane, by)?;
        }
        if is_result_used {
            // Whatever comes after this atomic comes after those whose effect it saw, so the thread
            // that draws the last ticket may reset the counter.
            (pair.latest, pair.furthest) = (stamp, Stamp::NONE);
        } else {
            pair.add(stamp, &by.view, by.timeline);
        }
        Ok(())
    }

    #[inline(always)]
    fn write_cell(
        &mut self,
        cell: usize,
        lane: usize,
        alters: bool,
        by: &Observer,
    ) -> Result<(), Stamp> {
        let previous = self.writes[cell];
        pair_at(&self.atomics, cell).check(lane, by)?;
        let repeats = !alters && (by.races(previous, lane) || self.twins_of(cell).is_some());
        if repeats && (previous.mode() == Mode::Copy) == (by.stamp.mode() == Mode::Copy) {
            self.add_twin(cell, lane, by);
            return Ok(());
        }
        self.check_writes(cell, lane, by)?;
        pair_at(&self.reads, cell).check(lane, by)?;
        pair_at(&self.atomic_reads, cell).check(lane, by)?;
        if !self.twins.is_empty() {
            self.twins.remove(&cell);
        }
        self.writes[cell] = by.stamp.of_lane(lane);
        Ok(())
    }

    /// What alters a cell must come after its last write, and after all of that write's twins.
    #[inline(always)]
    fn check_writes(&self, cell: usize, lane: usize, by: &Observer) -> Result<(), Stamp> {
        let write = self.write_at(cell);
        if by.races(write, lane) {
            return Err(write);
        }
        let Some(twins) = self.twins_of(cell) else {
            return Ok(());
        };
        let recent = twins.iter().filter(|(stamp, _)| !by.is_settled(*stamp));
        let mut recent = recent.flat_map(members);
        recent
            .find(|&twin| by.races(twin, lane))
            .map_or(Ok(()), Err)
    }

    #[inline(always)]
    fn twins_of(&self, cell: usize) -> Option<&Vec<Twins>> {
        if self.twins.is_empty() {
            None
        } else {
            self.twins.get(&cell)
        }
    }

    /// A read gets the same value whichever twin it sees, so it need only come after one.
    #[cold]
    fn follows_a_twin(&mut self, cell: usize, lane: usize, by: &Observer) -> bool {
        let Some(twins) = self.twins.get(&cell) else {
            return false;
        };
        self.has_met_twins = true;
        // Of a group of lanes, this lane's own is the likeliest to come before it.
        let own = |&(stamp, lanes): &Twins| members(&(stamp, lanes & Lanes::only(lane)));
        let likeliest = twins.iter().rev().flat_map(own);
        let mut all = likeliest.chain(twins.iter().flat_map(members));
        twins.len() == TWIN_LIMIT || all.any(|twin| by.follows(twin, lane))
    }

    #[cold]
    fn add_twin(&mut self, cell: usize, lane: usize, by: &Observer) {
        self.has_met_twins = true;
        if by.stamp.mode() == Mode::Copy {
            return;
        }
        let twins = self.twins.entry(cell).or_default();
        match twins.last_mut() {
            Some((stamp, lanes)) if *stamp == by.stamp => *lanes |= Lanes::only(lane),
            _ => {
                twins.truncate(TWIN_LIMIT - 1);
                twins.push((by.stamp, Lanes::only(lane)));
            }
        }
    }
}

/// What bulk copies and `wgmma` ask of it. Their ranges are whole cells.
impl History {
    /// Makes sure that the cells of a range know of all reads.
    pub fn enter_reads(&mut self, range: Range<u32>, timeline: &Timeline) {
        if self.log.hull.meets_range(range) {
            self.enter_log(timeline);
        }
    }

    /// Visits the writes and atomics that a range remembers, and its reads too if asked.
    #[inline(always)]
    pub fn each_access(&self, range: Range<u32>, with_reads: bool, mut visit: impl FnMut(Stamp)) {
        let cells = self.cells_of(range);
        let mut visit = |stamp| {
            if stamp != Stamp::NONE {
                visit(stamp);
            }
        };
        self.writes
            .get(cells.clone())
            .unwrap_or_default()
            .iter()
            .for_each(|&write| visit(write));
        let tables = [&self.atomics, &self.reads, &self.atomic_reads];
        for table in &tables[..if with_reads { 3 } else { 1 }] {
            for pair in table.get(cells.clone()).unwrap_or_default() {
                visit(pair.latest);
                visit(pair.furthest);
            }
        }
    }

    pub fn is_written(&self, offset: u32) -> bool {
        self.write_at((offset >> self.grain.shift) as usize) != Stamp::NONE
    }

    /// Forgets the accesses to a range, which a copy that comes after them all has overwritten.
    pub fn erase(&mut self, range: Range<u32>) {
        let cells = self.cells_of(range);
        self.writes
            .get_mut(cells.clone())
            .unwrap_or_default()
            .fill(Stamp::NONE);
        for table in [&mut self.atomics, &mut self.reads, &mut self.atomic_reads] {
            table
                .get_mut(cells.clone())
                .unwrap_or_default()
                .fill(Pair::NONE);
        }
        if !self.twins.is_empty() {
            cells.for_each(|cell| drop(self.twins.remove(&cell)));
        }
    }

    fn cells_of(&self, range: Range<u32>) -> Range<usize> {
        (range.start >> self.grain.shift) as usize..(range.end >> self.grain.shift) as usize
    }
}

#[inline(always)]
fn pair_at(table: &[Pair], cell: usize) -> Pair {
    table.get(cell).copied().unwrap_or(Pair::NONE)
}

fn members(&(stamp, lanes): &Twins) -> impl Iterator<Item = Stamp> + use<> {
    lanes.into_iter().map(move |lane| stamp.of_lane(lane))
}
