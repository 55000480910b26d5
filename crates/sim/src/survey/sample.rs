//! Running only some of a grid's blocks.

use crate::execute::Core;
use crate::fault::Flow;
use crate::schedule::Scheduler;
use crate::thread::ClusterIndex;
use std::cell::Cell;

/// Runs one cluster after another, each to its end, until they have done so much `work`. Tells how
/// many blocks have run.
pub fn run_sample(core: &mut Core, work: u64) -> Flow<u64> {
    let next = Cell::new(None);
    let mut scheduler = Scheduler::new(std::iter::from_fn(|| next.take()));
    for cluster in scattered(core.plan.clusters.count()) {
        next.set(Some(cluster));
        while scheduler.advance(core)? {}
        if core.budget.spent() >= work {
            break;
        }
    }
    Ok(scheduler.ended())
}

/// Every block once: the last, whose indices are the highest, then the first, and then the others
/// in steps of the golden ratio, so that any number of them lie evenly over the grid.
fn scattered(blocks: u64) -> impl Iterator<Item = ClusterIndex> {
    let others = blocks.saturating_sub(1);
    let ideal = (others as f64 * 0.618) as u64;
    let step = (ideal..).find(|&step| gcd(step, others) == 1).unwrap_or(1);
    let rest = (0..others).map(move |nth| u128::from(nth) * u128::from(step) % u128::from(others));
    std::iter::once(others)
        .chain(rest.map(|index| index as u64))
        .map(ClusterIndex)
}

fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

#[test]
fn every_block_comes_once_and_the_ends_first() {
    for blocks in 1..200 {
        let mut order = Vec::from_iter(scattered(blocks).map(|block| block.0));
        assert!(order[0] == blocks - 1 && order.get(1).is_none_or(|&it| it == 0));
        order.sort_unstable();
        assert!(order.into_iter().eq(0..blocks));
    }
}
