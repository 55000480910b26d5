//! The longest series of reads of which each has to follow the one before.
//!
//! Each thread has a clock, which ticks for every word that it reads: by a load, an atomic or a
//! shuffle. A store leaves the clock's reading on its word, and whoever reads that word goes on
//! from there, as with Lamport's logical clocks. So a sum of n values reads about n if one thread
//! adds them all or the threads take turns, and about 2 log2(n) as a tree.

use super::seat;
use crate::lanes::Row;
use crate::listen::{Action, Event, Issue};
use crate::memory::{Home, PerArray};
use crate::program::{Collective, Op};
use std::ops::Range;

#[derive(Default)]
pub struct Chains {
    clocks: Vec<Row>,
    /// The reading that was left on each word.
    words: PerArray<Vec<u32>>,
    longest: u32,
}

impl Chains {
    pub fn start_block(&mut self, warps: Range<usize>) {
        seat(&mut self.clocks, warps).fill([0; 32]);
    }

    pub fn instruction(&mut self, warp: usize, issue: Issue) {
        if let Op::Collective(Collective::Shuffle(_) | Collective::Reduce(..)) =
            issue.instruction.op
        {
            let (clocks, lanes) = (&mut self.clocks[warp], issue.executing.into_iter());
            let latest = lanes.clone().map(|lane| clocks[lane]).max().unwrap_or(0);
            lanes.for_each(|lane| clocks[lane] = latest.saturating_add(1));
            self.longest = self.longest.max(latest.saturating_add(1));
        }
    }

    pub fn access(&mut self, warp: usize, event: &Event) {
        let Home::Stored(array, _) = event.home else {
            return;
        };
        let (reads, writes) = match event.action {
            Action::Read => (true, false),
            Action::Write { .. } | Action::Copy { .. } => (false, true),
            Action::Update { .. } => (true, true),
            _ => return,
        };
        let untouched = || vec![0; event.array.bytes.div_ceil(4) as usize];
        let (words, request) = (
            self.words.get_or_insert_with(array, untouched),
            event.request,
        );
        for lane in request.lanes {
            let (clock, first) = (
                &mut self.clocks[warp][lane],
                request.offset(lane) as usize / 4,
            );
            for word in &mut words[first..][..request.bytes.div_ceil(4) as usize] {
                if reads {
                    *clock = (*clock).max(*word).saturating_add(1);
                }
                if writes {
                    *word = *clock;
                }
            }
            self.longest = self.longest.max(*clock);
        }
    }

    pub fn finish(self) -> u64 {
        self.longest.into()
    }
}
