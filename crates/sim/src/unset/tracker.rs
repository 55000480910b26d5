//! Notes where unset values arise in a launch, and the first place where one matters.

use super::{Cause, Origin, OriginId, Origins, Taint, TrackedRow};
use crate::fault::{Purpose, Scene, UnsetUse};
use crate::lanes::Lanes;
use crate::program::{Line, Location, NO_LINE, Register};
use crate::warp::Frame;
use std::collections::HashMap;

/// The origins that a launch records one by one, and that a machine does. After that, all unset
/// values from a line are described by one of them.
const LAUNCH_LIMIT: usize = 1 << 16;
const MACHINE_LIMIT: usize = 1 << 20;

pub struct Tracker<'a> {
    scene: &'a Scene,
    /// The origins from earlier launches, and those from this one, whose numbers follow on.
    inherited: &'a Origins,
    own: Origins,
    /// The latest origin on each line, and those of unset registers.
    latest: HashMap<(Line, Option<Register>), OriginId>,
    /// Whether an unset value was stored in global memory, and so outlives the launch.
    has_escaped: bool,
    first_use: Option<UnsetUse>,
    /// Where a value in flight has been used, and the line of its `wgmma`.
    early_read: Option<(Location, Line)>,
}

impl<'a> Tracker<'a> {
    pub fn new(scene: &'a Scene, inherited: &'a Origins) -> Tracker<'a> {
        Tracker {
            scene,
            inherited,
            own: Origins::default(),
            latest: HashMap::new(),
            has_escaped: false,
            first_use: None,
            early_read: None,
        }
    }

    /// Records that an unset value arises on a line.
    pub fn arise(&mut self, at: Location, cause: Cause) -> OriginId {
        let count = self.own.0.len();
        let is_full = count >= LAUNCH_LIMIT || self.inherited.0.len() + count >= MACHINE_LIMIT;
        match self.latest.get(&(at.line, None)) {
            Some(&latest) if is_full => latest,
            _ => self.record(at, None, cause),
        }
    }

    /// Notes that a line reads these registers, and tells in which of `lanes` any has unset bits.
    #[inline(always)]
    pub fn read(
        &mut self,
        frame: &mut Frame,
        registers: &[Register],
        lanes: Lanes,
        at: Location,
    ) -> Lanes {
        let mut unset = Lanes::NONE;
        for &register in registers {
            unset |= frame[register].unset() & lanes;
        }
        if !unset.is_empty() {
            unset = self.read_slowly(frame, registers, unset, at);
        }
        unset
    }

    /// Notes that a line moves a register within its thread, as it may one that is in flight.
    pub fn carry(&mut self, frame: &mut Frame, register: Register, lanes: Lanes, at: Location) {
        self.trace_variables(frame, &[register], lanes, at);
    }

    /// The first use of a value in flight since the last call.
    #[inline(always)]
    pub fn take_early_read(&mut self) -> Option<(Location, Line)> {
        self.early_read.take()
    }

    /// The same, for a `purpose` in which an unset bit is a mistake.
    #[inline]
    pub fn require(
        &mut self,
        frame: &mut Frame,
        registers: &[Register],
        lanes: Lanes,
        at: Location,
        purpose: Purpose,
    ) -> Lanes {
        let unset = self.read(frame, registers, lanes, at);
        if !unset.is_empty() {
            let taints = registers.iter().map(|&it| frame[it].taint(unset.first()));
            self.report(taints.fold(Taint::default(), Taint::or), at, purpose);
        }
        unset
    }

    /// The same, for a value that is not in a register.
    pub fn require_row(&mut self, row: &TrackedRow, lanes: Lanes, at: Location, purpose: Purpose) {
        if row.unset().meets(lanes) {
            self.report(row.any_taint(lanes), at, purpose);
        }
    }

    /// Notes that an unset value has been stored in global memory.
    pub fn escape(&mut self) {
        self.has_escaped = true;
    }

    /// Whether an unset value has been used where it matters.
    pub fn has_found(&self) -> bool {
        self.first_use.is_some()
    }

    /// Whether an unset value has been stored in global memory.
    pub fn has_escaped(&self) -> bool {
        self.has_escaped
    }

    /// Ends the launch. Gives the first such use, and the origins that the machine must keep.
    pub fn finish(self) -> (Option<UnsetUse>, Origins) {
        let kept = if self.has_escaped {
            self.own
        } else {
            Origins::default()
        };
        (self.first_use, kept)
    }

    fn record(&mut self, at: Location, register: Option<Register>, cause: Cause) -> OriginId {
        self.own.0.push(Origin {
            cause,
            location: at,
            scene: self.scene.clone(),
        });
        let id = OriginId((self.inherited.0.len() + self.own.0.len()) as u32);
        self.latest.insert((at.line, register), id);
        id
    }

    /// The rest of [`Tracker::read`]. A value in flight is noted, and then counts as set.
    #[inline(never)]
    fn read_slowly(
        &mut self,
        frame: &mut Frame,
        registers: &[Register],
        lanes: Lanes,
        at: Location,
    ) -> Lanes {
        self.trace_variables(frame, registers, lanes, at);
        let mut unset = Lanes::NONE;
        for &register in registers {
            let row = &mut frame[register];
            let mut doubtful = (row.unset() & lanes)
                .into_iter()
                .filter(|_| self.scene.program.has_pipelines);
            if let Some(product) = doubtful.find_map(|lane| row.taint(lane).origin.product()) {
                self.early_read.get_or_insert((at, product));
                row.settle(|_| true);
            }
            unset |= row.unset() & lanes;
        }
        unset
    }

    /// Gives an origin to the registers that are read before they were ever written.
    #[inline(never)]
    fn trace_variables(
        &mut self,
        frame: &mut Frame,
        registers: &[Register],
        lanes: Lanes,
        at: Location,
    ) {
        for &register in registers {
            let mut origin = None;
            for lane in frame[register].unset() & lanes {
                let taint = frame[register].taint(lane);
                if taint.origin == OriginId::UNTOUCHED {
                    let origin = *origin.get_or_insert_with(|| self.variable(frame, register, at));
                    frame[register].set_taint(lane, Taint { origin, ..taint });
                }
            }
        }
    }

    /// The origin for a register: its declaration if that is known, and else the line that reads it.
    fn variable(&mut self, frame: &Frame, register: Register, at: Location) -> OriginId {
        let (name, at) = match frame.function.names.get(&register) {
            Some((name, NO_LINE)) => (Some(name), at),
            Some((name, declared)) => (
                Some(name),
                Location {
                    line: *declared,
                    ..at
                },
            ),
            None => (None, at),
        };
        match self.latest.get(&(at.line, Some(register))) {
            Some(&known) => known,
            None => self.record(at, Some(register), Cause::Variable(name.cloned())),
        }
    }

    #[cold]
    fn report(&mut self, taint: Taint, at: Location, purpose: Purpose) {
        let origin = match taint.origin.0.checked_sub(self.inherited.0.len() as u32) {
            Some(number @ 1..) => self.own.get(OriginId(number)),
            _ => self.inherited.get(taint.origin),
        };
        self.first_use.get_or_insert_with(|| UnsetUse {
            origin: origin.clone(),
            purpose,
            site: self.scene.site(at),
        });
    }
}
