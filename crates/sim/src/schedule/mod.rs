//! Which warp runs when.
//!
//! Blocks run one after another, and within a block one warp at a time, each until it has to wait.
//! Only when a block spins or runs for long are more let in, as many as a GPU of this size would
//! hold, to take turns with it. The schedule depends on nothing but the program and its input.
//!
//! The blocks of a cluster start together and share a turn. Most launches have one in each.

mod barriers;
mod block;
mod cluster;
mod deadlock;
mod turn;

use crate::execute::{Core, FRAME_MEMORY};
use crate::fault::{Fault, Flow, Mistake};
use crate::launch::Plan;
use crate::thread::ClusterIndex;
use cluster::Cluster;
use std::collections::VecDeque;

/// The blocks of a launch, on their way through a core.
pub struct Scheduler<'a, Waiting> {
    waiting: Waiting,
    running: VecDeque<Cluster<'a>>,
    /// The seats of clusters that have ended, for others to use.
    spare: Vec<Cluster<'a>>,
    ended: u64,
}

impl<'a, Waiting: Iterator<Item = ClusterIndex>> Scheduler<'a, Waiting> {
    /// A scheduler that starts these clusters, in this order.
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

    /// Gives a cluster its turn, and tells whether there was any left.
    pub fn advance(&mut self, core: &mut Core<'a>) -> Flow<bool> {
        let size = core.plan.clusters.size();
        let has_room = (self.running.len() + 1) * size <= core.plan.resident_blocks
            && core.frame_bytes < FRAME_MEMORY / 2;
        if (has_room || self.running.is_empty())
            && let Some(index) = self.waiting.next()
        {
            let mut cluster = self.spare.pop().unwrap_or_else(|| Cluster::new(core));
            cluster.start(core, index)?;
            self.running.push_back(cluster);
        }
        let Some(mut cluster) = self.running.pop_front() else {
            return Ok(false);
        };
        if cluster
            .take_turn(core)
            .map_err(|fault| self.explain(fault, core.plan))?
        {
            self.ended += size as u64;
            self.spare.push(cluster);
        } else {
            self.running.push_back(cluster);
        }
        Ok(true)
    }

    /// Gives a timeout its likeliest reason, if the blocks that run all wait for those that cannot.
    fn explain(&self, mut fault: Box<Fault>, plan: &Plan) -> Box<Fault> {
        let (size, blocks) = (plan.clusters.size(), plan.blocks());
        let resident = plan.resident_blocks / size * size;
        let is_crowded = self.ended == 0
            && (self.running.len() + 1) * size == resident
            && blocks > resident as u64;
        if let Fault::Thread(_, mistake @ Mistake::Endless(_)) = &mut *fault
            && is_crowded
            && self.running.iter().all(Cluster::spins)
        {
            *mistake = Mistake::Crowded { resident, blocks };
        }
        fault
    }
}
