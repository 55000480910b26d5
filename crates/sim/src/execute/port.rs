//! The one way by which instructions reach memory.
//!
//! [`Port::access`] takes every access through the same steps. Its address must be set. The address
//! leads to an array, and must be aligned and inside that. Then the instruction moves its bytes,
//! with their unset bits. Last, the listeners hear of it.

use super::{Core, Next};
use crate::budget::Work;
use crate::fault::{Fault, Flow, Mistake, Purpose, Region, Verb};
use crate::lanes::{self, Lanes, Row};
use crate::listen::{Action, Event};
use crate::memory::address::{self, Area};
use crate::memory::bounds::{self, Addresses, Extent, Stray};
use crate::memory::{Array, ArrayId, Element, Home, Request, Store};
use crate::program::{Access, Atomic, Instruction, Location, Register};
use crate::ptx::Space;
use crate::thread::{BlockIndex, Here, WarpIndex};
use crate::unset::{Cause, OriginId, Taint, TrackedRow};
use crate::warp::{Frame, Path, State, Warp};
use std::sync::Arc;

/// A path's way to its registers and to memory.
pub struct Port<'p, 'a> {
    pub core: &'p mut Core<'a>,
    /// The path's own frame, and those that the warp has before and after it.
    pub frame: &'p mut Frame<'a>,
    before: &'p mut [Frame<'a>],
    after: &'p mut [Frame<'a>],
    polls: &'p mut [u64; 8],
    block: BlockIndex,
    pub warp: WarpIndex,
    /// The instruction being executed.
    pub instruction: &'a Instruction,
}

/// The address of a local array of the warp's frame number `index`.
#[inline(always)]
pub fn local_base(frame: &Frame, index: usize, array: usize) -> u64 {
    address::base(Area::Local, index * address::LOCAL_ARRAYS + array)
        + u64::from(frame.function.arrays[array].phase)
}

#[inline(always)]
fn addresses<'r>(frame: &'r Frame, pointer: &[Register], access: &Access) -> Addresses<'r> {
    Addresses {
        low: &frame[pointer[0]].values,
        high: (!access.is_short).then(|| &frame[pointer[1]].values),
        offset: access.offset,
    }
}

/// The steps of an access.
impl<'p, 'a> Port<'p, 'a> {
    #[inline(always)]
    pub fn new(core: &'p mut Core<'a>, warp: &'p mut Warp<'a>, path: &Path) -> Port<'p, 'a> {
        let (before, rest) = warp.frames.split_at_mut(path.frame);
        let (frame, after) = rest.split_first_mut().expect("a path has a frame");
        Port {
            core,
            instruction: &frame.function.code[path.at],
            frame,
            before,
            after,
            polls: &mut warp.polls,
            block: warp.block,
            warp: warp.index,
        }
    }

    #[inline(always)]
    fn location(&self) -> Location {
        self.frame.location(self.instruction)
    }

    #[inline(always)]
    pub fn here(&self) -> Here {
        Here {
            block: self.block,
            warp: self.warp,
            location: self.location(),
        }
    }

    fn frame_at(&self, number: usize) -> &Frame<'a> {
        match number.checked_sub(self.before.len()) {
            None => &self.before[number],
            Some(0) => self.frame,
            Some(later) => &self.after[later - 1],
        }
    }

    fn frame_at_mut(&mut self, number: usize) -> &mut Frame<'a> {
        match number.checked_sub(self.before.len()) {
            None => &mut self.before[number],
            Some(0) => self.frame,
            Some(later) => &mut self.after[later - 1],
        }
    }

    /// Makes an access with the address in the two registers `pointer`. Since lanes may go to
    /// different arrays, `perform` gets a request for each. Gives the lanes that took part.
    #[inline(always)]
    pub fn access(
        &mut self,
        pointer: &[Register],
        access: &Access,
        lanes: Lanes,
        verb: Verb,
        mut perform: impl FnMut(&mut Self, Home, &Request) -> Flow<Action>,
    ) -> Flow<Lanes> {
        let all = self.addressing(pointer, access, lanes);
        let mut rest = all;
        while !rest.is_empty() {
            let (home, request) = self.request(pointer, access, rest, verb)?;
            rest -= request.lanes;
            let action = perform(self, home, &request)?;
            self.announce(home, &request, access, action);
        }
        Ok(all)
    }

    /// The lanes that give an address, which are none of those in which it is unset.
    #[inline(always)]
    pub fn addressing(&mut self, pointer: &[Register], access: &Access, lanes: Lanes) -> Lanes {
        let lanes = lanes & access.lanes;
        match (self.frame[pointer[0]].unset() | self.frame[pointer[1]].unset()).meets(lanes) {
            true => lanes - self.require(&pointer[..2], lanes, Purpose::Address),
            false => lanes,
        }
    }

    #[inline(always)]
    pub fn addresses(&self, pointer: &[Register], access: &Access) -> Addresses<'_> {
        addresses(self.frame, pointer, access)
    }

    /// The request of the lowest of `lanes`, and of those others that are inside the same array.
    #[inline(always)]
    pub fn request(
        &mut self,
        pointer: &[Register],
        access: &Access,
        lanes: Lanes,
        verb: Verb,
    ) -> Flow<(Home, Request)> {
        let address = self.addresses(pointer, access).of(lanes.first());
        let Some((home, base)) = self.locate(address, access.space) else {
            return Err(self.wild(lanes, verb, address));
        };
        let extent = Extent {
            base,
            bytes: self.array(home).bytes,
        };
        let addresses = addresses(self.frame, pointer, access);
        match bounds::check(
            addresses,
            lanes,
            access.bytes,
            extent,
            &mut self.core.patterns,
            self.instruction.rank,
        ) {
            Ok(request) => {
                if let Home::Stored(id, _) = home {
                    self.core.memory.prepare(id, &request, verb != Verb::Read);
                }
                self.charge(Work::Request {
                    is_scattered: request.is_scattered(),
                });
                Ok((home, request))
            }
            Err(stray) => Err(self.stray(home, stray, access, lanes, verb)),
        }
    }

    /// The array that `address` was derived from, and the address of its first byte.
    #[inline(always)]
    pub fn locate(&mut self, address: u64, space: Space) -> Option<(Home, u64)> {
        let full = match space {
            Space::Shared => address::widen_shared(address),
            _ => address,
        };
        let Some((area, index)) = address::split(full) else {
            matches!(space, Space::Global | Space::Generic).then_some(())?;
            let (id, base) = self.core.memory.locate_in_host(address)?;
            return Some((Home::Stored(id, Space::Global), base));
        };
        area.is_in(space).then_some(())?;
        if area == Area::Local {
            let (number, array) = (index / address::LOCAL_ARRAYS, index % address::LOCAL_ARRAYS);
            let frame =
                (number <= self.before.len() + self.after.len()).then(|| self.frame_at(number))?;
            let is_alive = !frame.lanes.is_empty() && array < frame.function.arrays.len();
            return is_alive.then(|| {
                (
                    Home::Local {
                        frame: number,
                        array,
                    },
                    local_base(frame, number, array),
                )
            });
        }
        let (id, base) = self.core.memory.locate(area, index)?;
        Some((Home::Stored(id, area.space()), base - (full - address)))
    }

    #[inline(always)]
    pub fn announce(&mut self, home: Home, request: &Request, access: &Access, action: Action) {
        let here = self.here();
        let Core {
            memory,
            listeners,
            plan,
            ..
        } = &mut *self.core;
        if let Home::Stored(id, Space::Global) = home
            && !matches!(action, Action::Read | Action::Test { .. })
        {
            memory[id].note_writer(request, plan.site_ids[here.location.line as usize]);
        }
        let array = match home {
            Home::Stored(id, _) => &memory[id].array,
            Home::Local { frame, array } => {
                let mut frames = self.before.iter().chain([&*self.frame]).chain(&*self.after);
                &frames
                    .nth(frame)
                    .expect("the array was located")
                    .function
                    .arrays[array]
                    .array
            }
        };
        listeners.access(&Event {
            here,
            home,
            array,
            request,
            access,
            action,
        });
    }

    /// The mistake of an access to an address that leads to no array.
    #[cold]
    pub fn wild(&self, lanes: Lanes, verb: Verb, address: u64) -> Box<Fault> {
        let full = address::widen_shared(address);
        let (rank, members) = (
            self.core.memory.rank_of(full),
            self.core.plan.clusters.size(),
        );
        let is_shared = matches!(address::split(full), Some((Area::Shared, _)));
        match is_shared && rank >= members && self.core.plan.scene.program.is_for_hopper {
            true => self.fault(lanes, Mistake::NoSuchRank { rank, members }),
            false => self.fault(lanes, Mistake::Wild { verb, address }),
        }
    }

    /// Whether a local array is one of the kernel's own parameters.
    pub fn is_argument(&self, frame: usize, array: usize) -> bool {
        let this = self.frame_at(frame);
        frame == 0 && this.function.parameters.contains(&this.row_of(array, 0))
    }

    #[cold]
    fn stray(
        &self,
        home: Home,
        stray: Stray,
        access: &Access,
        lanes: Lanes,
        verb: Verb,
    ) -> Box<Fault> {
        let Stray { offset, is_aligned } = stray;
        let element = Element {
            array: self.array(home).clone(),
            offset,
            width: access.bytes,
        };
        let region = match home {
            Home::Stored(_, Space::Global) => Region::Global,
            Home::Stored(id, _) if self.core.memory.is_dynamic_shared(id) => Region::DynamicShared,
            _ => Region::Declared,
        };
        self.fault(
            lanes,
            Mistake::Stray {
                verb,
                element,
                is_aligned,
                region,
            },
        )
    }

    /// The mistake of the first of `lanes`.
    pub fn fault(&self, lanes: Lanes, mistake: Mistake) -> Box<Fault> {
        mistake.by(self.here().party(lanes.first()))
    }

    #[inline(always)]
    pub fn charge(&mut self, work: Work) {
        self.core.budget.charge(work);
    }

    /// Enters an atomic on global memory in the core's journal, if it keeps one.
    pub fn journal(
        &mut self,
        atomic: &Arc<Atomic>,
        array: ArrayId,
        request: &Request,
        operand: impl Fn(usize) -> u64,
    ) {
        let here = self.here();
        if let Some(journal) = &mut self.core.journal {
            journal.add(here, atomic, array, request, operand);
        }
    }

    /// Parks the path if it has read the same values from the same places as last time.
    pub fn watch_for_spinning(&mut self, instruction: &Instruction, lanes: Lanes) -> Next {
        let (addresses, values) = (
            self.values(instruction.inputs[0]),
            self.values(instruction.outputs[0]),
        );
        let mix = |hash: u64, lane: usize| {
            (hash.rotate_left(23) ^ lanes::join(addresses[lane], values[lane]))
                .wrapping_mul(0x9e37_79b9_7f4a_7c15)
        };
        let fingerprint = lanes
            .into_iter()
            .fold(lanes::join(lanes.mask(), instruction.rank), mix);
        self.charge(Work::Poll(lanes));
        let last = &mut self.polls[instruction.rank as usize % 8];
        match std::mem::replace(last, fingerprint) == fingerprint {
            true => Next::Pause(State::Parked),
            false => Next::Continue,
        }
    }
}

/// The registers of the instruction.
impl Port<'_, '_> {
    #[inline(always)]
    pub fn values(&self, register: Register) -> &Row {
        &self.frame[register].values
    }

    /// Some lanes of a register, with what is unset in them.
    #[inline(always)]
    pub fn input(&mut self, register: Register, lanes: Lanes) -> TrackedRow {
        if !self.frame[register].unset().meets(lanes) {
            return TrackedRow::new(self.frame[register].values);
        }
        let location = self.location();
        self.core
            .unset
            .read(self.frame, &[register], lanes, location);
        self.frame[register].part(lanes)
    }

    /// The same, for one that stays in its thread, and so may be in flight.
    #[inline(always)]
    pub fn moved(&mut self, register: Register, lanes: Lanes) -> TrackedRow {
        if self.frame[register].unset().meets(lanes) {
            let location = self.location();
            self.core.unset.carry(self.frame, register, lanes, location);
        }
        self.frame[register].part(lanes)
    }

    #[inline(always)]
    pub fn output(&mut self, register: Register) -> &mut TrackedRow {
        &mut self.frame[register]
    }

    /// Reports it if a register is unset where it matters, and tells in which lanes it is.
    #[inline(always)]
    pub fn require(&mut self, registers: &[Register], lanes: Lanes, purpose: Purpose) -> Lanes {
        if registers
            .iter()
            .all(|&register| !self.frame[register].unset().meets(lanes))
        {
            return Lanes::NONE;
        }
        let location = self.location();
        self.core
            .unset
            .require(self.frame, registers, lanes, location, purpose)
    }

    /// The same, for a value that is not in a register.
    pub fn require_row(&mut self, row: &TrackedRow, lanes: Lanes, purpose: Purpose) {
        self.core
            .unset
            .require_row(row, lanes, self.location(), purpose);
    }
}

/// The bytes of arrays, for an access that has been checked.
impl Port<'_, '_> {
    #[inline(always)]
    fn array(&self, home: Home) -> &Arc<Array> {
        match home {
            Home::Stored(id, _) => &self.core.memory[id].array,
            Home::Local { frame, array } => &self.frame_at(frame).function.arrays[array].array,
        }
    }

    #[inline(always)]
    pub fn store(&self, id: ArrayId) -> &Store {
        &self.core.memory[id]
    }

    #[inline(always)]
    pub fn store_mut(&mut self, id: ArrayId) -> &mut Store {
        &mut self.core.memory[id]
    }

    /// Word number `word` of what each lane asks for, unless that needs [`Port::read_each_lane`].
    #[inline(always)]
    pub fn read_if_set(&self, home: Home, request: &Request, word: usize) -> Option<Row> {
        match home {
            Home::Stored(id, _) => {
                let store = &self.core.memory[id];
                store
                    .is_set(request, word)
                    .then(|| store.gather(request, word))
            }
            Home::Local { frame, array } => {
                (request.is_broadcast() && request.bytes >= 4).then_some(())?;
                let frame = self.frame_at(frame);
                let row = &frame[frame.row_of(array, request.start) + word as Register];
                (!row.unset().meets(request.lanes)).then_some(row.values)
            }
        }
    }

    /// All that the lanes ask for, if they are scattered vectors of 16 bytes that are set.
    #[inline(always)]
    pub fn read_vectors(&self, home: Home, request: &Request) -> Option<[Row; 4]> {
        match home {
            Home::Stored(id, _) if request.bytes == 16 && request.is_scattered() => {
                self.core.memory[id].gather_vectors(request)
            }
            _ => None,
        }
    }

    /// Word number `word` of what each lane asks for, with what is unset in it.
    #[inline(always)]
    pub fn read(&mut self, home: Home, request: &Request, word: usize) -> TrackedRow {
        match self.read_if_set(home, request, word) {
            Some(values) => TrackedRow::new(values),
            None => self.read_each_lane(home, request, word),
        }
    }

    #[inline(never)]
    pub fn read_each_lane(&mut self, home: Home, request: &Request, word: usize) -> TrackedRow {
        let (mut row, bytes) = (TrackedRow::default(), request.bytes.min(4));
        for lane in request.lanes {
            let (value, taint) =
                self.peek(home, lane, request.offset(lane) + 4 * word as u32, bytes);
            row.values[lane] = value;
            if taint.bits != 0 {
                row.set_taint(lane, self.traced(taint, home, request, lane));
            }
        }
        self.charge(Work::SlowLoad(row.unset()));
        row
    }

    /// Makes this read the origin of unset bits that have none yet.
    pub fn traced(
        &mut self,
        mut taint: Taint,
        home: Home,
        request: &Request,
        lane: usize,
    ) -> Taint {
        if taint.origin == OriginId::UNTOUCHED {
            let element = Element {
                array: self.array(home).clone(),
                offset: request.offset(lane).into(),
                width: request.bytes,
            };
            let cause = Cause::Memory {
                element,
                reader: self.here().thread(lane),
            };
            taint.origin = self.core.unset.arise(self.location(), cause);
        }
        taint
    }

    /// Stores word number `word` of each lane, and tells which lanes altered shared or global memory.
    #[inline(always)]
    pub fn write(&mut self, home: Home, request: &Request, word: u32, row: &TrackedRow) -> Lanes {
        let (bytes, offset) = (request.bytes.min(4), |lane| request.offset(lane) + 4 * word);
        self.charge(Work::Store(request.lanes));
        match home {
            Home::Stored(id, space) => {
                let altered = self.core.memory[id].scatter(request, word, &row.values);
                if row.unset().meets(request.lanes) {
                    // Lanes may share an address, and the last one's bits are those that stay.
                    for lane in request.lanes {
                        self.core.memory[id].put(offset(lane), bytes, row.values[lane]);
                        self.spoil(id, space, offset(lane), bytes, row.taint(lane));
                    }
                }
                return altered;
            }
            Home::Local { frame, array } if request.is_broadcast() && bytes == 4 => {
                let frame = self.frame_at_mut(frame);
                let register = frame.row_of(array, request.start) + word;
                frame[register].copy_from(row, request.lanes);
            }
            Home::Local { frame, array } => {
                for lane in request.lanes {
                    self.frame_at_mut(frame).store(
                        array,
                        lane,
                        offset(lane),
                        bytes,
                        (row.values[lane], row.taint(lane)),
                    );
                }
            }
        }
        Lanes::NONE
    }

    /// Makes bits of the bytes just stored unset.
    pub fn spoil(&mut self, id: ArrayId, space: Space, offset: u32, bytes: u32, taint: Taint) {
        self.core.memory[id].spoil(offset, bytes, taint);
        if space == Space::Global && taint.bits != 0 {
            self.core.unset.escape();
        }
    }

    /// The place of an address in the array that it was derived from.
    pub fn element_at(&mut self, address: u64, space: Space, width: u32) -> Option<Element> {
        let (home, base) = self.locate(address, space)?;
        Some(Element {
            array: self.array(home).clone(),
            offset: address.wrapping_sub(base) as i64,
            width,
        })
    }

    /// The byte at any address, if there is one. The read is neither checked nor announced.
    pub fn byte(&mut self, address: u64, lane: usize) -> Option<u8> {
        let (home, base) = self.locate(address, Space::Generic)?;
        let offset = address.wrapping_sub(base);
        (offset < self.array(home).bytes.into())
            .then(|| self.peek(home, lane, offset as u32, 1).0 as u8)
    }

    #[inline(always)]
    fn peek(&self, home: Home, lane: usize, offset: u32, bytes: u32) -> (u32, Taint) {
        match home {
            Home::Stored(id, _) => self.core.memory[id].load(offset, bytes),
            Home::Local { frame, array } => self.frame_at(frame).load(array, lane, offset, bytes),
        }
    }
}
