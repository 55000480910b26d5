//! Puts each access to the race detector, and words what it finds.

use super::Flow;
use super::step::Step;
use crate::ptx::Space;
use crate::race::{self, Conflict, Mode, Observer};
use crate::request::Request;
use crate::{Finding, Kind, Usage};

/// The visits to a cell of a history, and to a node of a clock, that count as one instruction.
const CELL_VISITS: u64 = 12;
const NODE_VISITS: u64 = 4;

impl Step<'_, '_> {
    /// Looks for a race, unless this space has had one. `History::access` explains `marked`.
    #[inline(always)]
    pub fn check(
        &mut self,
        region: usize,
        space: Space,
        request: &Request,
        mode: Mode,
        marked: u32,
    ) -> Flow {
        if space == Space::Global {
            self.leave_footprint(region, request, mode);
        }
        if self.launch.report.has_race(space) {
            return Ok(());
        }
        let (order, timeline) = (&self.block.order, &self.launch.timeline);
        let view = if space == Space::Shared {
            order.view.private()
        } else {
            order.view
        };
        let by = Observer {
            order,
            view,
            timeline,
            stamp: race::stamp(timeline.now(), self.thread(0), mode, self.line),
        };
        if let Err(conflict) = self.launch.regions[region]
            .history
            .access(request, marked, &by)
        {
            self.race(region, space, request.bytes, mode, &conflict);
        }
        let region = &mut self.launch.regions[region];
        if mode == Mode::Read && region.history.work == 0 {
            return Ok(());
        }
        let before = std::mem::replace(&mut region.footprint, region.history.footprint());
        self.launch.history_bytes = self.launch.history_bytes + region.footprint - before;
        let visits = std::mem::take(&mut region.history.work);
        self.charge_for_order(visits)
    }

    #[inline(always)]
    pub fn leave_footprint(&mut self, region: usize, request: &Request, mode: Mode) {
        if let Some(attachment) = &mut self.launch.memory.attachment {
            let usage = match mode {
                Mode::Read | Mode::Poll => Usage::Read,
                Mode::Write | Mode::VolatileWrite | Mode::Copy => Usage::Write,
                Mode::AtomicRead | Mode::Atomic | Mode::BlockAtomic => Usage::Atomic,
            };
            let bytes = self.launch.regions[region].store.array.bytes;
            attachment
                .footprints
                .record(region, bytes, request, usage, self.line);
        }
    }

    /// Holds the race detector's time to the budget, and its memory to the limit.
    pub fn charge_for_order(&mut self, visits: u64) -> Flow {
        self.launch.fuel -= (visits / CELL_VISITS + race::take_clock_work() / NODE_VISITS) as i64;
        if self.launch.history_bytes + race::clock_bytes() > self.launch.memory.history_limit {
            return Err(self.unsupported(&format!(
                "has {} GiB for finding races, too little for this launch",
                self.launch.memory.history_limit >> 30
            )));
        }
        Ok(())
    }

    #[cold]
    fn race(&mut self, region: usize, space: Space, bytes: u32, mode: Mode, conflict: &Conflict) {
        let verb = |mode| match mode {
            Mode::Read | Mode::Poll | Mode::AtomicRead => "reads",
            Mode::Write | Mode::VolatileWrite => "writes",
            Mode::Atomic | Mode::BlockAtomic => "atomically updates",
            Mode::Copy => "copies to",
        };
        let (other_mode, other_thread) =
            (race::mode(conflict.earlier), race::thread(conflict.earlier));
        let other_block = u64::from(self.launch.timeline.block_at(race::time(conflict.earlier)));
        let (this, other) = (
            self.who(conflict.lane),
            self.launch.who(other_block, other_thread),
        );
        let element = self.launch.regions[region]
            .store
            .array
            .element_at(conflict.offset.into(), bytes);
        let (does, did, other_line) = (verb(mode), verb(other_mode), race::line(conflict.earlier));
        let message = match other_mode {
            Mode::Copy => format!(
                "{this} {does} {element} while an asynchronous copy by {other} may still be filling it"
            ),
            _ => format!(
                "{this} {does} {element} and {other} {did} it, with nothing to order the two"
            ),
        };
        let cure = if other_mode == Mode::Copy {
            "Commit the copy and wait for its group, then pass a barrier if another thread made it."
        } else if [mode, other_mode]
            .iter()
            .all(|&mode| verb(mode) == verb(Mode::Atomic))
        {
            "An atomic with block scope is atomic only among the threads of one block: use the plain one."
        } else if other_line == self.line && other_mode == Mode::Read {
            "If several threads update one place, use an atomic such as `atomicAdd`; else put a barrier between the read and the write."
        } else if other_block != self.block.index {
            "No barrier orders different blocks: use atomics, give each block its own place, or split the work into two launches."
        } else if other_line == self.line && other_mode == mode {
            "Give each thread its own place, or let only one of them write."
        } else if other_thread / 32 == self.warp.index {
            "Put `__syncthreads()` between the two, or `__syncwarp()` if only one warp is involved: its lanes need not run in lockstep."
        } else {
            "Put `__syncthreads()` between the two accesses."
        };
        let finding = Finding::new(Kind::Race, message, cure).at(self.launch.site(self.line));
        let finding = finding.related_to(
            self.launch.site(other_line),
            format!("{other} {did} it here"),
        );
        self.launch.report.races.push((space, finding));
    }
}
