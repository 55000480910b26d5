//! Time, and the record of one access.

use crate::program::{Line, Scope};
use crate::thread::{BlockIndex, ThreadIndex};
use bytemuck::Zeroable;

/// A moment of a launch. The first block starts at 1, so the default comes before everything.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Time(u32);

/// The time of a launch, and which block was running when.
#[derive(Default)]
pub struct Timeline {
    now: Time,
    /// The start of each stretch of time, and its block.
    stretches: Vec<(Time, BlockIndex)>,
}

impl Timeline {
    pub fn now(&self) -> Time {
        self.now
    }

    /// Advances the time, so that all accesses so far are earlier than the result.
    pub fn tick(&mut self) -> Time {
        self.now.0 += 1;
        self.now
    }

    /// Gives the coming time to `block`, and tells since when it has been running.
    pub fn switch_to(&mut self, block: BlockIndex) -> Time {
        match self.stretches.last() {
            Some(&(start, running)) if running == block => start,
            _ => {
                let start = self.tick();
                self.stretches.push((start, block));
                start
            }
        }
    }

    pub fn block_at(&self, time: Time) -> BlockIndex {
        let later = self.stretches.partition_point(|&(start, _)| start <= time);
        self.stretches[later.saturating_sub(1)].1
    }

    /// Whether time is close to overflowing a stamp.
    pub fn is_exhausted(&self) -> bool {
        self.now.0 > 1 << 30
    }
}

/// The kind of an access.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    Read,
    Write,
    /// A volatile load of a flag.
    Poll,
    /// A volatile store with no fence before it.
    VolatileWrite,
    AtomicRead,
    Atomic,
    /// An update that is atomic only within its block.
    BlockAtomic,
    /// A `cp.async` that has not been waited for. Nothing comes after it, even in its own thread.
    Copy,
}

impl Mode {
    pub fn atomic(scope: Scope) -> Mode {
        match scope {
            Scope::Block => Mode::BlockAtomic,
            Scope::Device => Mode::Atomic,
        }
    }

    pub fn is_atomic_update(self) -> bool {
        matches!(self, Mode::Atomic | Mode::BlockAtomic)
    }
}

/// One thread's access, in 31 bits of time, 10 of thread, 3 of mode and 20 of line.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Zeroable)]
pub struct Stamp(u64);

impl Stamp {
    /// No access. It is all zeros, so that fresh memory is an empty history.
    pub const NONE: Stamp = Stamp(0);

    #[inline(always)]
    pub fn new(time: Time, thread: ThreadIndex, mode: Mode, line: Line) -> Stamp {
        let (time, thread) = (u64::from(time.0), thread.0 as u64);
        Stamp(time << 33 | thread << 23 | (mode as u64) << 20 | u64::from(line))
    }

    #[inline(always)]
    pub fn time(self) -> Time {
        Time((self.0 >> 33) as u32)
    }

    #[inline(always)]
    pub fn thread(self) -> ThreadIndex {
        ThreadIndex((self.0 >> 23) as usize % 1024)
    }

    #[inline(always)]
    pub fn mode(self) -> Mode {
        match self.0 >> 20 & 7 {
            0 => Mode::Read,
            1 => Mode::Write,
            2 => Mode::Poll,
            3 => Mode::VolatileWrite,
            4 => Mode::AtomicRead,
            5 => Mode::Atomic,
            6 => Mode::BlockAtomic,
            _ => Mode::Copy,
        }
    }

    pub fn line(self) -> Line {
        self.0 as Line % (1 << 20)
    }

    /// Given the stamp of a warp's lane 0, that of another lane.
    #[inline(always)]
    pub fn of_lane(self, lane: usize) -> Stamp {
        Stamp(self.0 + ((lane as u64) << 23))
    }
}
