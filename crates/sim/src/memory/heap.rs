//! The books of the heap that `malloc` and `new` take from. Each allocation is an array.

use super::Store;
use std::collections::VecDeque;

/// The size of a GPU's heap, unless the host asks for another.
const HEAP_BYTES: u64 = 8 << 20;
/// What an allocation takes beyond its bytes.
const OVERHEAD: u64 = 64;
/// How many freed allocations keep their address, so that a later use of one is caught.
const QUARANTINE: usize = 1024;

/// A machine's heap, which lasts from launch to launch.
#[derive(Clone, Debug, Default)]
pub struct Heap {
    /// The contents, which a launch's [`super::Memory`] borrows.
    pub(super) allocations: Vec<Store>,
    /// How many indices have been given out.
    indices: usize,
    freed: VecDeque<usize>,
    bytes: u64,
}

impl Heap {
    /// The index for a new allocation, unless the heap is full.
    pub(super) fn reserve(&mut self, bytes: u64) -> Option<usize> {
        (bytes.saturating_add(self.bytes + OVERHEAD) <= HEAP_BYTES).then_some(())?;
        self.bytes += bytes + OVERHEAD;
        if self.freed.len() > QUARANTINE {
            return self.freed.pop_front();
        }
        self.indices += 1;
        Some(self.indices - 1)
    }

    pub(super) fn release(&mut self, index: usize, bytes: u32) {
        self.bytes -= u64::from(bytes) + OVERHEAD;
        self.freed.push_back(index);
    }
}
