//! A cluster's turn: its blocks run in order, again and again, until they end or should give way.

use super::block::{Block, Turn};
use crate::execute::{Core, Phases};
use crate::fault::{Fault, Flow, Mistake, PipelineFault};
use crate::listen::{Pipeline, Synchronisation};
use crate::thread::ClusterIndex;
use crate::warp::State;

/// After so many rounds in which threads only find their phases open, they will wait for ever.
const STALL: u32 = 4096;
/// A kernel that gives up after so many has met the same trouble.
const SUSPICION: u32 = 8;

pub struct Cluster<'a> {
    blocks: Vec<Block<'a>>,
    /// The core has them for the length of a turn.
    phases: Phases,
    /// The rounds since there was any news.
    quiet_rounds: u32,
}

impl<'a> Cluster<'a> {
    /// Makes room for a cluster. Many run in it, one after another.
    pub fn new(core: &mut Core<'a>) -> Cluster<'a> {
        Cluster {
            blocks: (0..core.plan.clusters.size())
                .map(|_| Block::new(core))
                .collect(),
            phases: Phases::default(),
            quiet_rounds: 0,
        }
    }

    pub fn start(&mut self, core: &mut Core<'a>, index: ClusterIndex) -> Flow {
        (self.phases, self.quiet_rounds) = Default::default();
        for (rank, block) in self.blocks.iter_mut().enumerate() {
            block.start(core, core.plan.clusters.block(index, rank))?;
        }
        Ok(())
    }

    /// Whether its last turn ended because some lanes spin.
    pub fn spins(&self) -> bool {
        self.has_path(State::Parked)
    }

    /// Runs for one turn, and tells whether all its blocks have ended.
    pub fn take_turn(&mut self, core: &mut Core<'a>) -> Flow<bool> {
        std::mem::swap(&mut self.phases, &mut core.phases);
        let has_ended = self.run(core).map_err(|fault| self.explain(fault, core));
        std::mem::swap(&mut self.phases, &mut core.phases);
        has_ended
    }

    fn run(&mut self, core: &mut Core<'a>) -> Flow<bool> {
        let deadline = core.budget.deadline(core.plan.terms.block_turn);
        loop {
            let (news, mut is_busy) = (core.phases.news, false);
            for block in self.blocks.iter_mut().filter(|it| !it.has_ended()) {
                is_busy |= block.take_turn(core)? == Turn::Busy;
            }
            if self.blocks.iter().all(Block::has_ended) {
                return Ok(true);
            }
            core.phases.land_all(&mut core.memory, &mut core.listeners);
            self.open_barrier(core);
            if is_busy || core.phases.news != news {
                self.quiet_rounds = 0;
            } else if self.quiet_rounds == STALL || !self.has_path(State::Resting) {
                return Err(self.stall(core));
            } else {
                self.quiet_rounds += 1;
            }
            if is_busy || core.budget.is_past(deadline) {
                return Ok(false);
            }
        }
    }

    fn has_path(&self, state: State) -> bool {
        let mut warps = self.blocks.iter().flat_map(|block| &block.warps);
        warps.any(|warp| warp.has_path(state))
    }

    /// Opens the cluster's barrier, if every thread has arrived there or has exited.
    fn open_barrier(&mut self, core: &mut Core) {
        let mut warps = self.blocks.iter().flat_map(|block| &block.warps);
        if !warps.all(|warp| (warp.live - warp.at_cluster_barrier).is_empty()) {
            return;
        }
        for warp in self.blocks.iter_mut().flat_map(|block| &mut block.warps) {
            warp.past_cluster_barrier = std::mem::take(&mut warp.at_cluster_barrier);
            warp.wake(State::Cluster);
        }
        core.listeners
            .synchronisation(Synchronisation::Pipeline(Pipeline::OpenCluster));
        core.phases.news += 1;
    }

    /// Why no thread can go on.
    fn stall(&self, core: &Core) -> Box<Fault> {
        let at_phase =
            (self.has_path(State::Resting)).then(|| core.phases.explain_stall(&core.memory));
        match at_phase.flatten() {
            Some(fault) => fault.into(),
            None => super::deadlock::explain(self.blocks.iter().flat_map(|block| &block.warps)),
        }
    }

    /// Puts a fault down to a barrier in memory, where one is to blame.
    fn explain(&self, fault: Box<Fault>, core: &Core) -> Box<Fault> {
        let cause = match &*fault {
            Fault::Pipeline(PipelineFault::Clash(clash)) => {
                core.phases.explain_clash(clash, &core.memory)
            }
            Fault::Thread(_, Mistake::Trap { .. } | Mistake::Endless(_))
                if self.quiet_rounds >= SUSPICION =>
            {
                core.phases.explain_stall(&core.memory)
            }
            _ => None,
        };
        cause.map_or(fault, Box::from)
    }
}
