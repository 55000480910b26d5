//! How many instructions each thread executes.

use super::seat;
use crate::lanes::Lanes;
use crate::listen::Issue;
use std::ops::Range;

#[derive(Default)]
pub struct Balance {
    warps: Vec<Tally>,
    threads: u64,
    total: u64,
    most: u64,
}

/// One warp's instructions. A run of them by the same lanes is entered only when it ends.
#[derive(Default)]
struct Tally {
    by_lane: [u64; 32],
    lanes: Lanes,
    run: u64,
}

impl Tally {
    fn end_run(&mut self) {
        for lane in self.lanes {
            self.by_lane[lane] += self.run;
        }
        self.run = 0;
    }
}

impl Balance {
    pub fn start_block(&mut self, warps: Range<usize>, threads: usize) {
        self.threads += threads as u64;
        self.collect(warps);
    }

    pub fn instruction(&mut self, warp: usize, issue: Issue) {
        let tally = &mut self.warps[warp];
        if tally.lanes != issue.present {
            tally.end_run();
            tally.lanes = issue.present;
        }
        tally.run += u64::from(issue.instruction.opcode.is_some());
    }

    /// The instructions of the busiest thread, and of the average one.
    pub fn finish(mut self) -> (u64, u64) {
        self.collect(0..self.warps.len());
        (self.most, self.total.div_ceil(self.threads.max(1)))
    }

    /// Enters what the threads in these places have done, and makes room for others.
    fn collect(&mut self, warps: Range<usize>) {
        for tally in seat(&mut self.warps, warps) {
            tally.end_run();
            for count in std::mem::take(&mut tally.by_lane) {
                self.total += count;
                self.most = self.most.max(count);
            }
        }
    }
}
