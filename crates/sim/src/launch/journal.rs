//! The atomics that a core has aimed at global memory, to be made again in the order of the blocks.
//!
//! That order decides how a floating-point sum is rounded, and which line meets the hottest address.

use super::Plan;
use crate::counts::Counts;
use crate::lanes;
use crate::memory::{ArrayId, Memory, Request};
use crate::program::{Atomic, Line};
use crate::thread::{BlockIndex, Here};
use std::ops::Range;
use std::sync::Arc;

struct Entry {
    block: BlockIndex,
    line: Line,
    atomic: Arc<Atomic>,
    array: ArrayId,
    /// Its part of the journal's `updates`.
    updates: Range<usize>,
}

#[derive(Default)]
pub struct Journal {
    entries: Vec<Entry>,
    /// The offset and the operand of each thread.
    updates: Vec<(u32, u64)>,
}

impl Journal {
    pub fn add(
        &mut self,
        here: Here,
        atomic: &Arc<Atomic>,
        array: ArrayId,
        request: &Request,
        operand: impl Fn(usize) -> u64,
    ) {
        let first = self.updates.len();
        let lanes = request.lanes.into_iter();
        self.updates
            .extend(lanes.map(|lane| (request.offset(lane), operand(lane))));
        let (block, line) = (here.block, here.location.line);
        self.entries.push(Entry {
            block,
            line,
            atomic: atomic.clone(),
            array,
            updates: first..self.updates.len(),
        });
    }

    /// How many threads' atomics it holds.
    pub fn updates(&self) -> usize {
        self.updates.len()
    }

    /// Whether any needs more than its operand, as a compare-and-swap does.
    pub fn is_incomplete(&self) -> bool {
        self.entries
            .iter()
            .any(|entry| entry.atomic.operation == "cas")
    }
}

/// Makes the atomics of all journals.
pub fn replay(journals: &[Journal], plan: &Plan, memory: &mut Memory, counts: &mut Counts) {
    let mut entries = Vec::new();
    for journal in journals {
        let own = journal.entries.iter();
        entries.extend(own.map(|entry| (entry, &journal.updates[entry.updates.clone()])));
    }
    entries.sort_by_key(|(entry, _)| entry.block.0);
    for (
        &Entry {
            line,
            ref atomic,
            array,
            ..
        },
        updates,
    ) in entries
    {
        let (store, bytes) = (&mut memory[array], atomic.access.bytes);
        for &(offset, operand) in updates {
            let high = if bytes == 8 {
                store.load(offset + 4, 4).0
            } else {
                0
            };
            let old = lanes::join(store.load(offset, bytes.min(4)).0, high);
            let new = atomic.updates[0]([old, operand, 0, 0]);
            for word in 0..bytes.div_ceil(4) {
                store.put(offset + 4 * word, bytes.min(4), (new >> (32 * word)) as u32);
                store.writers_mut()[(offset / 4 + word) as usize] = plan.site_ids[line as usize];
            }
        }
        counts.heat(
            line,
            array,
            store.array.bytes,
            updates.iter().map(|&(offset, _)| offset),
        );
    }
}
