//! Loads and stores.

use super::Flow;
use super::frame::Column;
use super::locate::Home;
use super::step::Step;
use super::warp::PendingCopy;
use crate::Kind;
use crate::lanes;
use crate::program::{Access, Instruction, Register, Strength};
use crate::ptx::Space;
use crate::race::Mode;
use crate::request::Request;
use crate::unset::{Cause, Taint};

impl Step<'_, '_> {
    #[inline(never)]
    pub fn load(&mut self, instruction: &Instruction, access: &Access, lanes: u32) -> Flow {
        let all = self.addressing(&instruction.inputs, access, lanes);
        let mut lanes = all;
        while lanes != 0 {
            let (home, request) = self.request(&instruction.inputs, access, lanes, "reads")?;
            lanes &= !request.lanes;
            for (word, &output) in instruction.outputs.iter().enumerate() {
                if let Home::Region(region, _) = home
                    && access.bytes >= 4
                    && let Some(values) =
                        self.launch.regions[region].store.gather_set(&request, word)
                {
                    self.frame_mut().write(output, request.lanes, &values);
                } else {
                    self.fetch(home, &request, word).scatter(
                        self.frame_mut(),
                        output,
                        request.lanes,
                    );
                }
            }
            self.note_read(home, &request, access)?;
        }
        if access.strength != Strength::Weak {
            self.watch_for_spinning(instruction, all);
        }
        Ok(())
    }

    /// Checks a read by the lanes whose predicate has the `wanted` value.
    pub fn observe(
        &mut self,
        inputs: &[Register],
        access: &Access,
        wanted: bool,
        lanes: u32,
    ) -> Flow {
        let predicate = self.row(inputs[2]);
        let needing = lanes & lanes::those(|lane| (predicate[lane] & 1 != 0) == wanted);
        let mut lanes = self.addressing(inputs, access, needing);
        while lanes != 0 {
            let (home, request) = self.request(inputs, access, lanes, "reads")?;
            lanes &= !request.lanes;
            if let Home::Region(region, space @ (Space::Global | Space::Shared)) = home {
                self.check(region, space, &request, Mode::Read, 0)?;
            }
        }
        Ok(())
    }

    /// One word of what each lane of a request reads, with what is unset in it.
    #[inline(never)]
    pub fn fetch(&mut self, home: Home, request: &Request, word: usize) -> Column {
        let (mut column, bytes) = (Column::default(), request.bytes.min(4));
        for lane in lanes::each(request.lanes) {
            let (value, taint) =
                self.peek(home, lane, request.offset(lane) + 4 * word as u32, bytes);
            column.values[lane] = value;
            if taint.bits != 0 {
                column.spoil(lane, self.traced(taint, home, request, lane));
            }
        }
        self.launch.fuel -=
            i64::from(request.lanes.count_ones() / if column.taints.is_some() { 4 } else { 32 });
        column
    }

    /// Up to 4 bytes of an array, unchecked and uncounted.
    #[inline(always)]
    pub fn peek(&self, home: Home, lane: usize, offset: u32, bytes: u32) -> (u32, Taint) {
        match home {
            Home::Region(region, _) => self.launch.regions[region].store.load(offset, bytes),
            Home::Frame(frame, array) => self.warp.frames[frame].load(array, lane, offset, bytes),
        }
    }

    /// Makes this read the origin of unset bits that have none yet.
    pub fn traced(
        &mut self,
        mut taint: Taint,
        home: Home,
        request: &Request,
        lane: usize,
    ) -> Taint {
        if taint.origin == Taint::UNTOUCHED {
            let (array, reader) = (self.array(home).clone(), self.who(lane));
            taint.origin = self.origin(Cause::Memory {
                array,
                offset: request.offset(lane),
                bytes: request.bytes,
                reader,
            });
        }
        taint
    }

    /// Counts a read, and checks it against other threads' accesses.
    #[inline(always)]
    pub fn note_read(&mut self, home: Home, request: &Request, access: &Access) -> Flow {
        let Home::Region(region, space @ (Space::Global | Space::Shared)) = home else {
            if let Home::Region(region, Space::Constant) = home {
                self.leave_footprint(region, request, Mode::Read);
            }
            return Ok(());
        };
        let counters = self.counters();
        if space == Space::Global {
            counters.global_load_requests += 1;
            counters.global_load_sectors += request.sectors();
        } else {
            counters.shared_loads += 1;
            counters.bank_conflicts += request.bank_conflicts();
        }
        let mode = match access.strength {
            _ if !access.is_observed => return Ok(()),
            Strength::Weak | Strength::Volatile => Mode::Read,
            Strength::Poll => Mode::Poll,
            Strength::Atomic(_) => Mode::AtomicRead,
        };
        if access.strength != Strength::Weak && self.launch.releases > 0 {
            lanes::each(request.lanes)
                .for_each(|lane| self.acquire(region, request.offset(lane), lane));
        }
        self.check(region, space, request, mode, 0)
    }

    #[inline(never)]
    pub fn store(&mut self, instruction: &Instruction, access: &Access, lanes: u32) -> Flow {
        let (pointer, values) = instruction.inputs.split_at(2);
        let is_fenced = || {
            self.block
                .order
                .signal(self.thread(lanes::first(lanes)))
                .is_some()
        };
        let mode = match access.strength {
            Strength::Weak => Mode::Write,
            Strength::Atomic(scope) => Mode::atomic(scope),
            _ if is_fenced() => Mode::Atomic,
            _ => Mode::VolatileWrite,
        };
        self.write(pointer, access, lanes, mode, |step, word| {
            step.column(values[word], lanes)
        })
    }

    /// Stores the words that `source` gives.
    #[inline(always)]
    pub fn write(
        &mut self,
        pointer: &[Register],
        access: &Access,
        lanes: u32,
        mode: Mode,
        source: impl Fn(&mut Self, usize) -> Column,
    ) -> Flow {
        let mut lanes = self.addressing(pointer, access, lanes);
        while lanes != 0 {
            let (home, request) = self.request(pointer, access, lanes, "writes")?;
            lanes &= !request.lanes;
            if let Home::Region(_, Space::Constant) = home {
                return Err(self.fault(
                    Kind::OutOfBounds,
                    request.lanes,
                    "writes to constant memory",
                    "Only the host can write there.",
                ));
            }
            let mut changed = 0;
            for word in 0..access.bytes.div_ceil(4) {
                let column = source(self, word as usize);
                changed |= self.deposit(home, &request, word, &column);
            }
            if let Home::Region(region, space) = home {
                self.note_write(region, space, request, mode, changed)?;
            }
        }
        Ok(())
    }

    /// Stores one word of each lane, and tells which lanes altered shared or global memory.
    fn deposit(&mut self, home: Home, request: &Request, word: u32, column: &Column) -> u32 {
        let (bytes, offset) = (request.bytes.min(4), |lane| request.offset(lane) + 4 * word);
        let mut changed = 0;
        for lane in lanes::each(request.lanes) {
            let (value, taint) = (column.values[lane], column.taint(lane));
            match home {
                Home::Frame(frame, array) => {
                    self.warp.frames[frame].store(array, lane, offset(lane), bytes, (value, taint))
                }
                Home::Region(region, space) => {
                    let store = &mut self.launch.regions[region].store;
                    changed |= u32::from(store.put(offset(lane), bytes, value)) << lane;
                    if taint.bits != 0 {
                        store.spoil(offset(lane), bytes, taint);
                        self.launch.report.unset_escaped |= space == Space::Global;
                    }
                }
            }
        }
        self.launch.fuel -= i64::from(request.places / 16);
        changed
    }

    /// Counts a write, and checks it against other threads' accesses.
    fn note_write(
        &mut self,
        region: usize,
        space: Space,
        request: Request,
        mode: Mode,
        changed: u32,
    ) -> Flow {
        let counters = self.counters();
        if space == Space::Global {
            counters.global_store_requests += 1;
            counters.global_store_sectors += request.sectors();
            self.sign(region, &request);
        } else {
            counters.shared_stores += 1;
            counters.bank_conflicts += request.bank_conflicts();
        }
        self.check(region, space, &request, mode, changed)?;
        self.launch.signalled += u64::from(changed != 0 && mode != Mode::Write);
        match mode {
            Mode::Copy => self.warp.copies.push(PendingCopy {
                region,
                lanes: request.lanes,
                request,
                groups: self.warp.committed,
            }),
            Mode::Write => {}
            _ if self.launch.releases == 0 && !self.block.order.has_clocks() => {}
            _ => lanes::each(request.lanes).for_each(|lane| {
                self.launch.regions[region]
                    .history
                    .signals
                    .remove(&request.offset(lane));
                self.release(region, request.offset(lane), lane);
            }),
        }
        Ok(())
    }

    /// Notes this line as the last to have stored there.
    pub fn sign(&mut self, region: usize, request: &Request) {
        let site = self.launch.memory.site_numbers[self.line as usize];
        let writers = self.launch.regions[region].store.writers();
        for word in 0..request.bytes.div_ceil(4) {
            lanes::each(request.lanes)
                .for_each(|lane| writers[(request.offset(lane) / 4 + word) as usize] = site);
        }
    }
}
