//! Brings a path to a barrier of its block. The scheduler decides when that opens.

use super::Core;
use crate::fault::{Flow, Mistake, Purpose};
use crate::lanes::Lanes;
use crate::listen::Occurrence;
use crate::program::Barrier;
use crate::thread::Party;
use crate::warp::{Path, State, Warp};

/// The barriers that a kernel can name. Those of the warpgroups are numbered after them.
pub const NAMED_BARRIERS: usize = 16;

/// One of the instructions that wait at a barrier, as reached by a chain of calls.
#[derive(Clone, Copy)]
pub struct Place {
    pub id: (u64, usize),
    /// The depth of its call, and its rank.
    pub rank: (u32, u32),
    /// One of the threads that wait there.
    pub party: Party,
}

/// Some lanes that have come to a barrier.
pub struct Arrival {
    pub number: usize,
    /// How many threads the barrier waits for; 0 for all.
    pub expected: u32,
    /// Where they are, if the barrier demands that all threads wait at one instruction.
    pub place: Option<Place>,
    pub lanes: Lanes,
    /// Those that vote yes.
    pub yes: Lanes,
}

pub fn arrive(core: &mut Core, warp: &mut Warp, path: Path, barrier: Barrier) -> Flow<Arrival> {
    let (instruction, lanes) = (warp.instruction(&path), path.lanes);
    let party = warp.here(warp.location(&path)).party(lanes.first());
    let frame = &mut warp.frames[path.frame];
    core.unset.require(
        frame,
        &instruction.inputs,
        lanes,
        party.location,
        Purpose::Barrier,
    );
    let [number, threads] =
        [0, 1].map(|input| frame[instruction.inputs[input]].values[lanes.first()]);
    let number = if barrier.is_of_warpgroup {
        NAMED_BARRIERS + warp.index.0 / 4
    } else if number as usize >= NAMED_BARRIERS
        || threads % 32 != 0
        || threads as usize > 32 * core.plan.warps()
    {
        return Err(Mistake::BadBarrier { number, threads }.by(party));
    } else {
        core.listeners
            .occurrence(party.location.line, Occurrence::BarrierArrival);
        number as usize
    };
    let arrival = Arrival {
        number,
        expected: threads,
        place: (barrier.aligned && threads == 0).then_some(Place {
            id: (frame.caller.chain, path.at),
            rank: (frame.caller.depth, instruction.rank),
            party,
        }),
        lanes,
        yes: match barrier.vote {
            Some(_) => lanes & Lanes::where_true(&frame[instruction.inputs[2]].values),
            None => Lanes::NONE,
        },
    };
    warp.add(Path {
        state: State::Barrier(arrival.number),
        ..path
    });
    Ok(arrival)
}
