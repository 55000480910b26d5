//! A block's turn: its warps run in order, again and again, until it ends or should give way.

use super::barriers::Barriers;
use super::turn;
use crate::budget::Work;
use crate::execute::{Core, start_kernel};
use crate::fault::{Fault, Flow, Limit};
use crate::lanes::Lanes;
use crate::memory::Seat;
use crate::program::Location;
use crate::thread::{BlockIndex, WarpIndex};
use crate::warp::{Path, State, Warp};

pub struct Block<'a> {
    seat: Seat,
    warps: Vec<Warp<'a>>,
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
            seat: core.memory.add_seat(&core.plan.shared),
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

    /// Whether its last turn ended because some lanes spin.
    pub fn spins(&self) -> bool {
        self.warps.iter().any(|warp| warp.has_path(State::Parked))
    }

    /// Runs for one turn, and tells whether the block has ended.
    pub fn take_turn(&mut self, core: &mut Core<'a>) -> Flow<bool> {
        core.budget.set_clock(self.spent);
        core.memory.switch_seat(&self.seat);
        core.listeners.resume_block(&self.seat);
        let deadline = core.budget.deadline(core.plan.terms.block_turn);
        loop {
            let (mut has_run, mut spins) = (false, false);
            for index in 0..self.warps.len() {
                let warp = &mut self.warps[index];
                if warp.can_run() {
                    turn::take(core, warp, &mut self.barriers)?;
                    (has_run, spins) = (true, spins || warp.has_path(State::Parked));
                    self.barriers
                        .count_in(core, &mut self.warps, WarpIndex(index));
                }
            }
            self.barriers.open_complete(core, &mut self.warps);
            self.spent = core.budget.clock();
            if self.warps.iter().all(|warp| warp.live.is_empty()) {
                return Ok(true);
            } else if !has_run {
                return Err(deadlock(&self.warps));
            } else if spins || core.budget.is_past(deadline) || core.listeners.scribe.is_some() {
                return Ok(false);
            }
        }
    }
}

/// Why no lane of a block can go on.
fn deadlock(warps: &[Warp]) -> Box<Fault> {
    let paths = || {
        warps
            .iter()
            .flat_map(|warp| warp.paths.iter().map(move |path| (warp, path)))
    };
    let first = paths().min_by_key(|(warp, path)| (path.state != State::Meeting, warp.key(path)));
    let Some((warp, path)) = first else {
        return Limit::Schedule.at(Location::default());
    };
    let waiter = warp.here(warp.location(path)).party(path.lanes.first());
    if path.state != State::Meeting {
        let other = paths().find(|(_, other)| other.state != path.state);
        let others = other.map(|(warp, other)| warp.location(other));
        return Box::new(Fault::StuckBarrier { waiter, others });
    }
    let masks = &warp.frames[path.frame][warp.instruction(path).inputs[0]].values;
    let (mask, present) = path.lanes.groups(masks).next().unwrap_or_default();
    let mask = Lanes::from_mask(mask);
    let lane = ((mask & warp.live) - present).first();
    let has_lane = |other: &&Path| (other.lanes - path.lanes).has(lane);
    let elsewhere = warp
        .paths
        .iter()
        .find(has_lane)
        .map(|other| warp.location(other));
    Box::new(Fault::AbsentLane {
        waiter,
        mask,
        lane,
        elsewhere,
    })
}
