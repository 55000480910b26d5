//! Where the assembler's spills are likely to be, since it tells only how many there are.

use warpbook_device::sim::excerpt::Deed;

use crate::{
    assembler::{Resources, Spilled},
    block::Block,
    code::Code,
    dependence::Registers,
};

/// The registers that a loop needs for its work, beyond the values that it keeps from turn to turn.
const WORKING: f64 = 20.0;

pub struct Spills {
    pub by_step: Vec<Spilled>,
    /// Whether the L1 cache has room for them.
    pub stay_near: bool,
}

/// For each step, the spills that go with it. The list is empty if nothing spills.
pub fn by_step(code: &Code, sample: &[Block], resources: Resources) -> Vec<Spilled> {
    let Resources {
        mut spilled,
        spilled_in_calls,
        ..
    } = resources;
    if spilled.stores + spilled_in_calls.stores == 0.0 {
        return Vec::new();
    }
    let (mut steps, mut has_run) = (
        vec![Spilled::default(); code.steps.len()],
        vec![false; code.steps.len()],
    );
    let warps = sample.iter().flat_map(|it| &it.transcript.warps);
    (warps.flat_map(|it| &it.events)).for_each(|&it| has_run[it as usize] = true);

    // A loop that keeps more values than there are registers must fetch the surplus in each turn.
    for body in code.innermost_loops().filter(|it| has_run[it.end - 1]) {
        let (kept, changed) = Registers::kept_by(&code.steps[body.clone()]);
        let surplus = (kept as f64 + WORKING - f64::from(resources.registers)).max(0.0);
        let own = Spilled {
            stores: surplus.min(changed as f64).min(spilled.stores),
            loads: surplus.min(spilled.loads),
        };
        (spilled.stores, spilled.loads) = (spilled.stores - own.stores, spilled.loads - own.loads);
        steps[body.end - 1] = own;
    }

    // The rest count as spread evenly over the code that runs.
    let slots = |place: usize| code.facts[place].price.slots * f64::from(has_run[place]);
    let all = (0..steps.len()).map(slots).sum::<f64>().max(1.0);
    for (place, own) in steps.iter_mut().enumerate() {
        own.stores += spilled.stores * slots(place) / all;
        own.loads += spilled.loads * slots(place) / all;
        if code.steps[place].deed == Deed::Call {
            own.stores += spilled_in_calls.stores;
            own.loads += spilled_in_calls.loads;
        }
    }
    steps
}
