//! The barrier of a cluster, and the addresses of its other blocks' shared memory.

use super::{Core, Next};
use crate::fault::{Flow, Limit, Purpose};
use crate::lanes::Lanes;
use crate::listen::{Pipeline, Synchronisation};
use crate::memory::address;
use crate::program::ClusterStep;
use crate::warp::{Path, State, Warp};

pub fn execute(
    core: &mut Core,
    warp: &mut Warp,
    path: Path,
    step: ClusterStep,
    lanes: Lanes,
) -> Flow<Next> {
    match step {
        ClusterStep::Arrive => {
            warp.at_cluster_barrier |= lanes;
            announce(core, Pipeline::ReachCluster(warp.index, lanes));
        }
        // The scheduler opens the barrier.
        ClusterStep::Wait if !(lanes - warp.past_cluster_barrier).is_empty() => {
            return Ok(Next::Pause(State::Cluster));
        }
        ClusterStep::Wait => {}
        ClusterStep::Pass => {
            warp.past_cluster_barrier -= lanes;
            announce(core, Pipeline::PassCluster(warp.index, lanes));
        }
        ClusterStep::Map | ClusterStep::Rank => map(core, warp, path, step, lanes)?,
    }
    Ok(Next::Continue)
}

/// Some lanes exit, which counts as their arrival at every later barrier of the cluster.
pub fn leave(core: &mut Core, warp: &Warp, lanes: Lanes) {
    if core.plan.clusters.size() > 1 {
        announce(core, Pipeline::ReachCluster(warp.index, lanes));
    }
}

fn announce(core: &mut Core, step: Pipeline) {
    core.listeners
        .synchronisation(Synchronisation::Pipeline(step));
}

fn map(core: &mut Core, warp: &mut Warp, path: Path, step: ClusterStep, lanes: Lanes) -> Flow {
    let (instruction, location) = (warp.instruction(&path), warp.location(&path));
    let (frame, inputs) = (&mut warp.frames[path.frame], &instruction.inputs);
    core.unset
        .require(frame, inputs, lanes, location, Purpose::Address);
    let mut results = [[0; 32]; 2];
    for lane in lanes {
        let [short, rank] = [0, 1].map(|input| frame[inputs[input]].values[lane]);
        let address = address::widen_shared(short.into());
        let result = match step {
            ClusterStep::Rank => core.memory.rank_of(address) as u64,
            _ => core
                .memory
                .in_block(address, rank as usize)
                .ok_or_else(|| Limit::ClusterArrays(address::CLUSTER_ARRAYS).at(location))?,
        };
        (results[0][lane], results[1][lane]) = (result as u32, (result >> 32) as u32);
    }
    frame.set(&instruction.outputs, lanes, &results);
    Ok(())
}
