//! Which warp runs when.
//!
//! Blocks run one after another, and within a block one warp at a time, each until it has to wait.
//! Only when a block spins or runs for long are more let in, as many as a GPU of this size would
//! hold, to take turns with it. The schedule depends on nothing but the program and its input.

mod barriers;
mod block;
mod turn;

use crate::execute::{Core, FRAME_MEMORY};
use crate::fault::{Fault, Flow, Mistake};
use crate::launch::Plan;
use crate::thread::BlockIndex;
use block::Block;
use std::collections::VecDeque;

/// The blocks of a launch, on their way through a core.
pub struct Scheduler<'a, Waiting> {
    waiting: Waiting,
    running: VecDeque<Block<'a>>,
    /// The seats of blocks that have ended, for others to use.
    spare: Vec<Block<'a>>,
    ended: u64,
}

impl<'a, Waiting: Iterator<Item = BlockIndex>> Scheduler<'a, Waiting> {
    /// A scheduler that starts these blocks, in this order.
    pub fn new(waiting: Waiting) -> Self {
        Scheduler {
            waiting,
            running: VecDeque::new(),
            spare: Vec::new(),
            ended: 0,
        }
    }

    /// How many blocks have ended.
    pub fn ended(&self) -> u64 {
        self.ended
    }

    /// Gives a block its turn, and tells whether there was any left.
    pub fn advance(&mut self, core: &mut Core<'a>) -> Flow<bool> {
        let has_room =
            self.running.len() < core.plan.resident_blocks && core.frame_bytes < FRAME_MEMORY / 2;
        if (has_room || self.running.is_empty())
            && let Some(index) = self.waiting.next()
        {
            let mut block = self.spare.pop().unwrap_or_else(|| Block::new(core));
            block.start(core, index)?;
            self.running.push_back(block);
        }
        let Some(mut block) = self.running.pop_front() else {
            return Ok(false);
        };
        if block
            .take_turn(core)
            .map_err(|fault| self.explain(fault, core.plan))?
        {
            self.ended += 1;
            core.budget.refund();
            self.spare.push(block);
        } else {
            self.running.push_back(block);
        }
        Ok(true)
    }

    /// Gives a timeout its likeliest reason, if the blocks that run all wait for those that cannot.
    fn explain(&self, mut fault: Box<Fault>, plan: &Plan) -> Box<Fault> {
        let (resident, blocks) = (plan.resident_blocks, plan.blocks());
        let is_crowded =
            self.ended == 0 && self.running.len() + 1 == resident && blocks > resident as u64;
        if let Fault::Thread(_, mistake @ Mistake::Endless(_)) = &mut *fault
            && is_crowded
            && self.running.iter().all(Block::spins)
        {
            *mistake = Mistake::Crowded { resident, blocks };
        }
        fault
    }
}
