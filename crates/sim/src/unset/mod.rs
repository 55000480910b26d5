//! Unset values, and where they came from.
//!
//! Reading one is no mistake. It is followed bit by bit through registers and memory, and reported
//! only where it matters: in a branch, in an address, or in an output that the host reads. Each
//! unset word has a [`Taint`], which says which bits are unset and leads to their [`Origin`].
//!
//! The sums of a `wgmma` are followed in the same way while they are *in flight*. A compiler may
//! move them about before the wait, but any other use is a mistake.

mod row;
mod tracker;

pub use row::TrackedRow;
pub use tracker::Tracker;

use crate::fault::Scene;
use crate::memory::Element;
use crate::program::{CODE_LIMIT, Line, Location};
use crate::thread::Thread;
use std::sync::Arc;

/// What is unset in a word.
#[derive(Clone, Copy, Debug, Default)]
pub struct Taint {
    pub bits: u32,
    pub origin: OriginId,
}

impl Taint {
    /// The same origin, for other bits.
    pub fn with_bits(self, bits: u32) -> Taint {
        Taint { bits, ..self }
    }

    /// All bits, if any of `self` is unset.
    pub fn smeared(self) -> Taint {
        self.with_bits(if self.bits == 0 { 0 } else { u32::MAX })
    }

    /// The bits that are unset in either.
    pub fn or(self, other: Taint) -> Taint {
        if self.bits == 0 { other } else { self }.with_bits(self.bits | other.bits)
    }
}

/// The number of one of a machine's [`Origins`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct OriginId(u32);

impl OriginId {
    /// For bits that have been neither written nor read, and so have no origin yet.
    pub const UNTOUCHED: OriginId = OriginId(0);

    /// The origins from here on stand for a `wgmma`: the number of its group, and its line.
    const IN_FLIGHT: u32 = 1 << 31;
    const LINES: u32 = CODE_LIMIT as u32;
    const GROUPS: u32 = OriginId::IN_FLIGHT / OriginId::LINES;

    pub fn in_flight(group: u32, line: Line) -> OriginId {
        OriginId(OriginId::IN_FLIGHT + group % OriginId::GROUPS * OriginId::LINES + line)
    }

    /// The line of its `wgmma`, if it is in flight.
    pub fn product(self) -> Option<Line> {
        (self.0 >= OriginId::IN_FLIGHT).then_some(self.0 % OriginId::LINES)
    }

    /// For one in flight, how many of its warp's `committed` groups are its own or later ones.
    pub fn age(self, committed: u32) -> u32 {
        committed.wrapping_sub(self.0 / OriginId::LINES) % OriginId::GROUPS
    }
}

/// How an unset value got into a register.
#[derive(Clone, Debug)]
pub enum Cause {
    /// A variable, with its name if that is known.
    Variable(Option<Arc<str>>),
    Memory {
        element: Element,
        reader: Thread,
    },
    /// A shuffle from a lane that took no part in it.
    Shuffle {
        lane: usize,
        reader: Thread,
    },
}

/// The first read of an unset value.
#[derive(Clone, Debug)]
pub struct Origin {
    pub cause: Cause,
    pub location: Location,
    pub scene: Scene,
}

/// A machine keeps these from launch to launch, since an unset value may outlive one in a buffer.
#[derive(Debug, Default)]
pub struct Origins(Vec<Origin>);

impl Origins {
    /// The origin of bits that have been read.
    pub fn get(&self, id: OriginId) -> &Origin {
        &self.0[id.0 as usize - 1]
    }

    pub fn iter(&self) -> impl Iterator<Item = &Origin> {
        self.0.iter()
    }

    /// Adds those of a launch that has ended.
    pub fn append(&mut self, more: Origins) {
        self.0.extend(more.0);
    }
}
