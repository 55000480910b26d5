//! Why no lane of a cluster can go on, when none waits for a barrier in memory.

use crate::execute::NAMED_BARRIERS;
use crate::fault::{Fault, Limit, Mistake};
use crate::lanes::Lanes;
use crate::program::Location;
use crate::warp::{Path, State, Warp};

pub fn explain<'w>(warps: impl Iterator<Item = &'w Warp<'w>> + Clone) -> Box<Fault> {
    let paths = || {
        warps
            .clone()
            .flat_map(|warp| warp.paths.iter().map(move |path| (warp, path)))
    };
    let first = paths().min_by_key(|(warp, path)| {
        (
            path.state != State::Meeting,
            path.state == State::Cluster,
            warp.key(path),
        )
    });
    let Some((warp, path)) = first else {
        return Limit::Schedule.at(Location::default());
    };
    let waiter = warp.here(warp.location(path)).party(path.lanes.first());
    if let State::Barrier(NAMED_BARRIERS..) = path.state {
        return Mistake::PartialWarpgroup.by(waiter);
    } else if path.state != State::Meeting {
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
