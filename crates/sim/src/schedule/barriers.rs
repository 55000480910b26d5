//! The sixteen barriers of a block, and one for each warpgroup.
//! Threads that have exited are not waited for.

use crate::execute::{Arrival, Core, NAMED_BARRIERS, Place, tally};
use crate::fault::{Fault, Flow};
use crate::lanes::Lanes;
use crate::listen::Synchronisation;
use crate::program::{Barrier, Op};
use crate::thread::{WarpIndex, Warps};
use crate::warp::Warp;

/// A barrier that some threads have reached.
#[derive(Default)]
struct Gathering {
    /// Where all must wait, if the barrier demands that.
    place: Option<Place>,
    /// How many threads it waits for; 0 for all.
    expected: u32,
    /// How many threads have voted, and how many of them yes.
    voters: u32,
    yes: u32,
    /// The threads that have arrived, in whole warps.
    arrived: u32,
    waiting: Warps,
}

#[derive(Default)]
pub struct Barriers {
    /// By number, as far as the block has used them.
    gatherings: Vec<Gathering>,
    /// Where all threads last met.
    last_place: Option<Place>,
}

impl Barriers {
    /// Some lanes have come to a barrier.
    pub fn arrive(&mut self, arrival: Arrival) -> Flow {
        if arrival.number >= self.gatherings.len() {
            self.gatherings
                .resize_with(arrival.number + 1, Gathering::default);
        }
        let gathering = &mut self.gatherings[arrival.number];
        gathering.expected = arrival.expected;
        gathering.voters += arrival.lanes.count();
        gathering.yes += arrival.yes.count();
        if let Some(here) = arrival.place {
            let there = *gathering.place.get_or_insert(here);
            if there.id != here.id {
                return Err(self.skipped([there, here]));
            }
        }
        Ok(())
    }

    /// Counts a warp in, if all its live lanes have reached one barrier.
    pub fn count_in(&mut self, core: &mut Core, warps: &mut [Warp], index: WarpIndex) {
        let warp = &mut warps[index.0];
        let Some(number) = warp.barrier() else { return };
        let gathering = &mut self.gatherings[number];
        gathering.arrived += 32;
        if let Op::Barrier(Barrier { waits: false, .. }) = warp.instruction(&warp.paths[0]).op {
            core.listeners
                .synchronisation(Synchronisation::ReachNamed(number, index));
            warp.release(Lanes::ALL);
        } else {
            gathering.waiting.add(index);
        }
        if gathering.expected > 0 {
            self.open_if_complete(core, warps, number);
        }
    }

    pub fn open_complete(&mut self, core: &mut Core, warps: &mut [Warp]) {
        for number in 0..self.gatherings.len() {
            self.open_if_complete(core, warps, number);
        }
    }

    fn open_if_complete(&mut self, core: &mut Core, warps: &mut [Warp], number: usize) {
        let Gathering {
            waiting,
            expected,
            arrived,
            ..
        } = self.gatherings[number];
        let live = warps.iter().filter(|warp| !warp.live.is_empty()).count();
        let is_named = number < NAMED_BARRIERS;
        let has_everyone = is_named && live > 0 && waiting.count() == live;
        if !(has_everyone || (1..=arrived).contains(&expected)) {
            return;
        }
        let gathering = std::mem::take(&mut self.gatherings[number]);
        if has_everyone {
            core.listeners
                .synchronisation(Synchronisation::Barrier(number));
            self.last_place = gathering.place;
        } else if is_named {
            for warp in waiting.iter() {
                core.listeners
                    .synchronisation(Synchronisation::ReachNamed(number, warp));
            }
            core.listeners
                .synchronisation(Synchronisation::OpenNamed(number, waiting));
        }
        waiting
            .iter()
            .for_each(|warp| gathering.let_pass(&mut warps[warp.0]));
    }

    /// Threads wait at two different `__syncthreads`. The one that some have skipped is the one
    /// that comes first, unless those have gone round a loop to where all met last.
    fn skipped(&self, mut places: [Place; 2]) -> Box<Fault> {
        places.sort_by_key(|place| {
            (
                self.last_place.is_some_and(|last| last.id == place.id),
                place.rank,
            )
        });
        let [waiter, skipper] = places.map(|place| place.party);
        Box::new(Fault::SkippedBarrier { waiter, skipper })
    }
}

impl Gathering {
    /// Gives a warp the outcome of the vote, if it asked for one, and lets it go on.
    fn let_pass(&self, warp: &mut Warp) {
        for path in &warp.paths {
            let instruction = warp.instruction(path);
            if let Op::Barrier(Barrier {
                vote: Some(vote), ..
            }) = instruction.op
            {
                let outcome = [tally(vote, self.yes, self.voters); 32];
                warp.frames[path.frame].set(&instruction.outputs, path.lanes, &[outcome, [0; 32]]);
            }
        }
        warp.release(Lanes::ALL);
    }
}
