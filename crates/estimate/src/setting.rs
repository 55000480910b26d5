//! What stays the same for all blocks of a launch.

use warpbook_device::sim::excerpt::{Storage, Touch, Transcript};

use crate::{Card, code::Code};

/// An array of up to so many bytes is a counter or a table, which does not grow with a problem.
pub const TABLE: u32 = 4096;

/// A block's share of each cache, in lines.
#[derive(Clone, Copy)]
pub struct Shares {
    pub l1: u32,
    pub l2: u32,
}

/// The reads or the writes of an array, or of a part that the host has handed out as one.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Flow {
    pub storage: Storage,
    pub array: u32,
    /// The part's first byte, and that of the next part.
    pub start: u32,
    pub end: u32,
    pub is_read: bool,
}

/// What stays the same while a block's accesses are followed.
#[derive(Clone, Copy)]
pub struct Setting<'a> {
    pub card: &'a Card,
    pub code: &'a Code,
    pub registers: u32,
    pub shares: Shares,
    /// The array and the byte that each pointer among the launch's arguments leads to, in order.
    pub pointers: &'a [(u32, u32)],
    /// How many times as large as this launch the real one is.
    pub magnification: f64,
}

impl Flow {
    pub fn bytes(self, transcript: &Transcript) -> u32 {
        self.end
            .min(transcript.array_bytes[&(self.storage, self.array)])
            - self.start
    }
}

impl Setting<'_> {
    /// How many times as large the real launch has an array of so many bytes.
    pub fn growth(&self, bytes: u32) -> f64 {
        if bytes > TABLE {
            self.magnification
        } else {
            1.0
        }
    }

    pub fn flow_of(&self, touch: &Touch) -> Flow {
        let &Touch {
            storage,
            array,
            is_read,
            ..
        } = touch;
        let next = (self.pointers).partition_point(|&it| it <= (array, touch.start));
        let byte = |index: usize| {
            let pointer = self
                .pointers
                .get(index)
                .filter(|_| storage == Storage::Global);
            pointer.filter(|it| it.0 == array).map(|it| it.1)
        };
        Flow {
            storage,
            array,
            start: next.checked_sub(1).and_then(byte).unwrap_or(0),
            end: byte(next).unwrap_or(u32::MAX),
            is_read,
        }
    }
}
