//! A block's turn: its warps run in order, again and again, until it ends or should give way.

use super::barriers::Barriers;
use super::turn;
use crate::budget::Work;
use crate::execute::{Core, start_kernel};
use crate::fault::Flow;
use crate::memory::Seat;
use crate::thread::{BlockIndex, WarpIndex};
use crate::warp::{State, Warp};

/// How a block's turn has ended.
#[derive(PartialEq, Eq)]
pub enum Turn {
    /// It spins or has run for long, so the other clusters should have theirs.
    Busy,
    /// It has ended, or can only wait for its copies and for the rest of its cluster.
    Idle,
}

pub struct Block<'a> {
    seat: Seat,
    pub warps: Vec<Warp<'a>>,
    barriers: Barriers,
    /// How much of the budget it has used.
    spent: u64,
}

impl<'a> Block<'a> {
    /// Makes room for a block. Many run in it, one after another.
    pub fn new(core: &mut Core<'a>) -> Block<'a> {
        let warp = |index| Warp {
            index: WarpIndex(index),
            ..Warp::default()
        };
        Block {
            seat: core
                .memory
                .add_seat(&core.plan.shared, core.plan.clusters.size()),
            warps: (0..core.plan.warps()).map(warp).collect(),
            barriers: Barriers::default(),
            spent: 0,
        }
    }

    pub fn start(&mut self, core: &mut Core<'a>, index: BlockIndex) -> Flow {
        core.budget.set_clock(0);
        core.memory.clear_seat(&self.seat);
        core.listeners
            .start_block(&self.seat, index, core.plan.threads());
        core.budget.charge(Work::SharedMemory {
            bytes: core.plan.shared_bytes(),
        });
        self.barriers = Barriers::default();
        for warp in &mut self.warps {
            start_kernel(core, warp, index)?;
        }
        self.spent = core.budget.clock();
        Ok(())
    }

    pub fn has_ended(&self) -> bool {
        self.warps.iter().all(|warp| warp.live.is_empty())
    }

    pub fn take_turn(&mut self, core: &mut Core<'a>) -> Flow<Turn> {
        core.budget.set_clock(self.spent);
        core.memory.switch_seat(&self.seat);
        core.listeners.resume_block(&self.seat);
        let deadline = core.budget.deadline(core.plan.terms.block_turn);
        loop {
            let (news, mut last, mut spins) = (core.phases.news, None, false);
            for index in 0..self.warps.len() {
                let warp = &mut self.warps[index];
                if warp.can_run() {
                    turn::take(core, warp, &mut self.barriers)?;
                    (last, spins) = (Some(warp.exit), spins || warp.has_path(State::Parked));
                    self.barriers
                        .count_in(core, &mut self.warps, WarpIndex(index));
                }
            }
            self.barriers.open_complete(core, &mut self.warps);
            self.spent = core.budget.clock();
            let is_ready = |warp: &Warp| warp.has_path(State::Ready);
            let Some(exit) = last else {
                return Ok(Turn::Idle);
            };
            if self.has_ended() {
                core.budget.refund();
                core.listeners.end_block(exit);
                return core
                    .listeners
                    .races
                    .take_fault()
                    .map_or(Ok(Turn::Idle), Err);
            } else if spins || core.listeners.scribe.is_some() {
                return Ok(Turn::Busy);
            } else if news == core.phases.news && !self.warps.iter().any(is_ready) {
                return Ok(Turn::Idle);
            } else if core.budget.is_past(deadline) {
                return Ok(Turn::Busy);
            }
        }
    }
}
