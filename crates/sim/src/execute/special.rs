//! The special registers, such as `threadIdx`.

use super::Core;
use crate::MULTIPROCESSORS;
use crate::lanes::{self, Lanes, Row};
use crate::program::Special;
use crate::thread::{Here, coordinates};

/// What each lane finds in the register, when `active` are the lanes that read it.
pub fn read(special: Special, core: &Core, here: Here, active: Lanes) -> Row {
    let (plan, shape) = (core.plan, core.plan.scene.shape);
    let (clusters, block) = (&plan.clusters, |axis: usize| {
        coordinates(here.block.0, shape.grid)[axis]
    });
    let uniform = match special {
        Special::Thread(axis) => return plan.thread_coordinates[here.warp.0][axis],
        Special::OfLane(function) => return lanes::row(|lane| function(lane as u32)),
        Special::BlockSize(axis) => shape.block[axis],
        Special::Block(axis) => block(axis),
        Special::GridSize(axis) => shape.grid[axis],
        Special::Cluster(axis) => block(axis) / clusters.sides[axis],
        Special::Clusters(axis) => clusters.grid[axis],
        Special::Member(axis) => block(axis) % clusters.sides[axis],
        Special::Members(axis) => clusters.sides[axis],
        Special::Rank => core.memory.rank() as u32,
        Special::Ranks => clusters.size() as u32,
        Special::HasClusters => clusters.are_explicit.into(),
        Special::Warp => here.warp.0 as u32,
        Special::Multiprocessor => here.block.0 as u32 % MULTIPROCESSORS,
        Special::DynamicSharedBytes => shape.shared_bytes,
        Special::Clock => core.budget.clock() as u32,
        Special::ActiveMask | Special::AssumedMask => active.mask(),
        Special::Workspace(shift) => (plan.workspace >> shift) as u32,
    };
    [uniform; 32]
}
