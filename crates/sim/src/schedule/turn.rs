//! A warp's turn: its paths run in the order of their keys, until all wait or time is up.

use super::barriers::Barriers;
use crate::execute::{Core, run_path};
use crate::fault::{Fault, Flow, Mistake, PipelineFault};
use crate::lanes::Lanes;
use crate::warp::{Path, State, Warp};

/// The instructions after which a warp lets others have a turn.
const TURN: u64 = 1 << 16;
/// An excerpt's block may be cut off, and by then each of its warps should have had its share.
const EXCERPT_TURN: u64 = 1 << 13;

pub fn take<'a>(core: &mut Core<'a>, warp: &mut Warp<'a>, barriers: &mut Barriers) -> Flow {
    warp.wake(State::Parked);
    warp.wake(State::Resting);
    let turn = core
        .listeners
        .scribe
        .as_ref()
        .map_or(TURN, |_| EXCERPT_TURN);
    let mut deadline = core.budget.deadline(turn);
    let (mut have_run, mut is_overtime) = (Lanes::NONE, false);
    let mut signals = core.listeners.signals;
    loop {
        let Some(path) = warp.next() else {
            // The warp's own lanes may have just done what the parked ones wait for.
            let is_news = std::mem::replace(&mut signals, core.listeners.signals) != signals;
            if is_overtime || !is_news || !warp.has_path(State::Parked) {
                return Ok(());
            }
            warp.wake(State::Parked);
            continue;
        };
        if core.budget.is_used_up()
            || core.listeners.races.is_out_of_time()
            || core.plan.terms.interrupt.is_raised()
        {
            return Err(timeout(core, warp, &path));
        }
        if core.budget.is_past(deadline) {
            warp.add(path);
            if is_overtime || !park_for_the_starved(warp, have_run) {
                return Ok(());
            }
            (deadline, is_overtime) = (core.budget.deadline(turn), true);
            continue;
        }
        have_run |= path.lanes;
        let outcome = run_path(core, warp, path, deadline);
        // What was noted on the way came first, and may be the cause of whatever stopped the path.
        if let Some(fault) = core.listeners.races.take_fault() {
            return Err(fault);
        } else if let Some((location, product)) = core.unset.take_early_read() {
            let reader = warp.here(location).party(path.lanes.first());
            return Err(PipelineFault::EarlyRead { reader, product }.into());
        }
        if let Some(arrival) = outcome? {
            barriers.arrive(arrival)?;
        }
        let work = core.listeners.races.take_work();
        core.budget
            .charge(work.map_err(|limit| limit.at(warp.location(&path)))?);
        if core.unset.has_found() {
            core.budget.cut_short();
        }
    }
}

/// Lanes that have not run for a whole turn may be what the others are waiting for. If there are
/// any, parks those others and says so.
fn park_for_the_starved(warp: &mut Warp, have_run: Lanes) -> bool {
    let is_ready = |path: &Path| path.state == State::Ready;
    let any_starved = warp
        .paths
        .iter()
        .any(|path| is_ready(path) && !path.lanes.meets(have_run));
    for path in &mut warp.paths {
        if any_starved && is_ready(path) && path.lanes.meets(have_run) {
            path.state = State::Parked;
        }
    }
    any_starved
}

#[cold]
fn timeout(core: &Core, warp: &Warp, path: &Path) -> Box<Fault> {
    let location = core.budget.endless_loop().unwrap_or(warp.location(path));
    Mistake::Endless(core.budget.allowance()).by(warp.here(location).party(path.lanes.first()))
}
