//! The registers and local memory of one call, for all lanes of a warp.

use crate::lanes::{Lanes, Row};
use crate::memory::field;
use crate::program::{Function, Instruction, Location, Register};
use crate::unset::{OriginId, Taint, TrackedRow};
use std::ops::{Index, IndexMut};

/// Where a frame was called from.
#[derive(Clone, Copy, Default)]
pub struct Caller {
    pub frame: usize,
    pub instruction: usize,
    pub depth: u32,
    pub location: Location,
    /// A hash of all the calls that led here.
    pub chain: u64,
}

pub struct Frame<'a> {
    pub function: &'a Function,
    pub caller: Caller,
    /// The lanes that have not yet returned.
    pub lanes: Lanes,
    rows: Vec<TrackedRow>,
}

impl<'a> Frame<'a> {
    pub fn new(function: &'a Function) -> Frame<'a> {
        Frame {
            function,
            caller: Caller::default(),
            lanes: Lanes::NONE,
            rows: Vec::new(),
        }
    }

    /// Begins a call with everything unset, and tells by how many bytes the frame had to grow.
    pub fn enter(&mut self, function: &'a Function, caller: Caller, lanes: Lanes) -> usize {
        let has_literals = !self.rows.is_empty() && std::ptr::eq(self.function, function);
        (self.function, self.caller, self.lanes) = (function, caller, lanes);
        let growth = function.rows.saturating_sub(self.rows.len());
        self.rows
            .resize(self.rows.len() + growth, TrackedRow::new([u32::MAX; 32]));
        let (variables, literals) = self
            .rows
            .split_at_mut(function.rows - function.literals.len());
        variables.iter_mut().for_each(TrackedRow::forget);
        if !has_literals {
            for (row, values) in literals.iter_mut().zip(&function.literals) {
                row.set(Lanes::ALL, values);
            }
        }
        growth * size_of::<Row>()
    }

    /// Ends the flights of the values that are due.
    pub fn settle(&mut self, is_due: impl Fn(OriginId) -> bool + Copy) {
        self.rows.iter_mut().for_each(|row| row.settle(is_due));
    }

    /// The source line of one of the function's instructions.
    #[inline(always)]
    pub fn location(&self, instruction: &Instruction) -> Location {
        self.caller.location.inside(instruction.line)
    }

    /// Sets the low and, if it has one, the high word of a result.
    #[inline(always)]
    pub fn set(&mut self, outputs: &[Register], lanes: Lanes, words: &[Row; 2]) {
        if let [low, rest @ ..] = outputs {
            self[*low].set(lanes, &words[0]);
            if let [high, ..] = rest {
                self[*high].set(lanes, &words[1]);
            }
        }
    }

    /// Up to 4 bytes of one of a lane's local arrays.
    #[inline(always)]
    pub fn load(&self, array: usize, lane: usize, offset: u32, bytes: u32) -> (u32, Taint) {
        let (row, shift, mask) = field(self.function.arrays[array].start + offset, bytes);
        let (value, taint) = (self.rows[row].values[lane], self.rows[row].taint(lane));
        (
            (value & mask) >> shift,
            taint.with_bits((taint.bits & mask) >> shift),
        )
    }

    #[inline(always)]
    pub fn store(
        &mut self,
        array: usize,
        lane: usize,
        offset: u32,
        bytes: u32,
        (value, taint): (u32, Taint),
    ) {
        let (row, shift, mask) = field(self.function.arrays[array].start + offset, bytes);
        let row = &mut self.rows[row];
        row.values[lane] ^= (row.values[lane] ^ value << shift) & mask;
        let (new, old) = (taint.with_bits(taint.bits << shift & mask), row.taint(lane));
        row.set_taint(lane, new.or(old.with_bits(old.bits & !mask)));
    }

    /// The row that holds a whole word of a local array, for all lanes.
    #[inline(always)]
    pub fn row_of(&self, array: usize, offset: u32) -> Register {
        (self.function.arrays[array].start + offset) / 4
    }
}

impl Index<Register> for Frame<'_> {
    type Output = TrackedRow;

    #[inline(always)]
    fn index(&self, register: Register) -> &TrackedRow {
        &self.rows[register as usize]
    }
}

impl IndexMut<Register> for Frame<'_> {
    #[inline(always)]
    fn index_mut(&mut self, register: Register) -> &mut TrackedRow {
        &mut self.rows[register as usize]
    }
}
