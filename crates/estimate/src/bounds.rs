//! From what a sample of blocks asks of the card to the cycles of their whole grid.
//!
//! Each part of the card would take some time over the grid if it were the only one, and so would
//! the warps' waiting. The parts work at once, so the longest of those times counts most. But work
//! comes in bursts, and two parts that are both nearly full also hold each other up.

use crate::{
    Card, Limit,
    block::Block,
    memory,
    price::{UNITS, Unit},
    replay::{Demand, Replayed},
    signals::Dependence,
};

/// The times combine as the root of the sum of these powers. At 1 nothing would overlap, and at
/// infinity everything.
const POWER: i32 = 3;

const CORES: [Unit; 7] = {
    use Unit::*;
    [Issue, Fp32, Logic, Product, Fp64, Special, Tensor]
};
const BANKS: [Unit; 3] = [Unit::Shared, Unit::SharedAtomics, Unit::L1];

/// How a grid lies on the card.
#[derive(Clone, Copy)]
pub struct Placement {
    pub blocks: u64,
    /// The blocks that a multiprocessor could hold, and those that it does.
    pub resident: u32,
    pub together: u64,
    /// The blocks on the whole card at a time.
    pub wave: u64,
}

/// A time that a launch takes at least, in cycles.
#[derive(Clone, Copy)]
struct Bound {
    cycles: f64,
    unit: Unit,
}

/// The cycles of a launch.
pub struct Times {
    /// Those of the cores, the banks, the way to memory, the atomics, and the waiting.
    bounds: [Bound; 5],
    /// Those in which little else happens: all blocks look back by this step, or one goes on alone.
    look_back: Option<(usize, f64)>,
    tail: f64,
    /// How many blocks like the busiest would have a multiprocessor's work, and how many it holds.
    busy: f64,
    resident: u32,
}

impl Times {
    pub fn new(card: &Card, placement: Placement, sample: &[Block], replayed: &[Replayed]) -> Self {
        let blocks = placement.blocks as f64;
        let (mut all, mut most) = ([0.0; UNITS], [0.0f64; UNITS]);
        let (mut weight, mut waiting, mut slowest) = (0.0, 0.0, 0.0f64);
        let ordinary = sample.iter().zip(replayed).filter(|it| !it.0.is_straggler);
        for (block, replayed) in ordinary {
            for (unit, cycles) in replayed.demand.into_iter().enumerate() {
                all[unit] += block.weight * cycles;
                most[unit] = most[unit].max(cycles);
            }
            weight += block.weight;
            waiting += block.weight * replayed.latency;
            slowest = slowest.max(replayed.latency);
        }
        let share = placement.blocks.div_ceil(card.multiprocessors.into());
        let waves = share.div_ceil(placement.together) as f64;
        let bound = |unit, cycles| Bound { cycles, unit };
        let of_card = |unit: Unit| bound(unit, all[unit as usize]);
        let of_busiest = |unit: Unit| {
            let cycles = all[unit as usize] * share as f64 / blocks;
            bound(unit, cycles.max(most[unit as usize]))
        };

        let banks = BANKS.map(of_busiest);
        let hottest = memory::hottest_spot(card, sample, placement.wave) * card.ghz;
        let dependence = usual_dependence(card, placement.wave, replayed);
        let chain = blocks * dependence.map_or(0.0, |it| it.link(card));
        let starts = (blocks - placement.wave as f64) / card.per_ns.blocks * card.ghz;
        let stalls = [waves * waiting / weight, slowest, chain, starts];
        let bounds = [
            longest(CORES.map(of_busiest)),
            bound(longest(banks).unit, banks.iter().map(|it| it.cycles).sum()),
            longest([
                of_busiest(Unit::Port),
                of_card(Unit::L2),
                of_card(Unit::Memory),
            ]),
            // The longest queue has its share of all other atomics too.
            bound(
                Unit::Atomics,
                of_card(Unit::Atomics).cycles + of_card(Unit::Crowding).cycles.max(hottest),
            ),
            longest(stalls.map(|it| bound(Unit::Stall, it))),
        ];

        // Blocks start in the order of their numbers.
        let bulk = combined(bounds.map(|it| it.cycles));
        let stragglers = sample.iter().zip(replayed).filter(|it| it.0.is_straggler);
        let ends = stragglers.map(|(block, replayed)| {
            let before = block.number.saturating_sub(placement.wave) as f64 / blocks;
            before * bulk + alone(replayed)
        });
        let issued = |demand: &Demand| demand[Unit::Issue as usize];
        let busiest = replayed
            .iter()
            .map(|it| issued(&it.demand))
            .fold(f64::MIN_POSITIVE, f64::max);
        Self {
            bounds,
            look_back: dependence.map(|it| (it.place, waves * it.look_back(placement.wave))),
            tail: ends.fold(bulk, f64::max) - bulk,
            busy: issued(&all) / busiest / f64::from(card.multiprocessors),
            resident: placement.resident,
        }
    }

    fn bulk(&self) -> f64 {
        combined(self.bounds.map(|it| it.cycles))
    }

    pub fn total(&self) -> f64 {
        self.bulk() + self.look_back.map_or(0.0, |it| it.1) + self.tail
    }

    /// The cycles that each step accounts for, if the `ledger` has their demands.
    pub fn by_step(&self, ledger: &[Demand]) -> Vec<f64> {
        let (mut steps, bulk) = (vec![0.0; ledger.len()], self.bulk());
        let parts = (self.bounds).map(|it| (it.unit, bulk * (it.cycles / bulk).powi(POWER)));
        for (unit, cycles) in parts.into_iter().chain([(Unit::Stall, self.tail)]) {
            let all: f64 = ledger.iter().map(|it| it[unit as usize]).sum();
            for (step, demand) in steps.iter_mut().zip(ledger).filter(|_| all > 0.0) {
                *step += cycles * demand[unit as usize] / all;
            }
        }
        if let Some((place, cycles)) = self.look_back {
            steps[place] += cycles;
        }
        steps
    }

    pub fn limit(&self) -> Limit {
        let bulk = self.bulk();
        match longest(self.bounds).unit {
            _ if self.tail > bulk => Limit::Blocks,
            _ if self.total() > 2.0 * bulk => Limit::Latency,
            Unit::Memory => Limit::Memory,
            Unit::L2 => Limit::Cache,
            Unit::Atomics => Limit::Atomics,
            _ if self.busy <= 0.5 => Limit::Blocks,
            Unit::Stall if self.busy <= f64::from(self.resident) / 2.0 => Limit::Blocks,
            Unit::Stall => Limit::Latency,
            Unit::Shared => Limit::Shared,
            Unit::SharedAtomics => Limit::Atomics,
            Unit::L1 | Unit::Port => Limit::Cache,
            _ => Limit::Arithmetic,
        }
    }
}

fn combined<const N: usize>(cycles: [f64; N]) -> f64 {
    let powers: f64 = cycles.iter().map(|it| it.powi(POWER)).sum();
    powers.powf(1.0 / f64::from(POWER))
}

fn longest(bounds: impl IntoIterator<Item = Bound>) -> Bound {
    let longest = bounds
        .into_iter()
        .max_by(|a, b| a.cycles.total_cmp(&b.cycles));
    longest.expect("there is a bound")
}

/// The cycles of a block that has its multiprocessor to itself.
fn alone(block: &Replayed) -> f64 {
    let of = |unit: Unit| block.demand[unit as usize];
    let cores = CORES.map(of).into_iter().fold(0.0, f64::max);
    combined([
        cores,
        BANKS.map(of).iter().sum(),
        of(Unit::Port),
        block.latency,
    ])
}

/// One block that does not wait breaks a chain, so it takes the usual block to make one.
fn usual_dependence(card: &Card, wave: u64, replayed: &[Replayed]) -> Option<Dependence> {
    let cycles = |it: &Option<Dependence>| it.map_or(0.0, |it| it.link(card) + it.look_back(wave));
    let mut all = Vec::from_iter(replayed.iter().map(|it| it.dependence));
    all.sort_by(|a, b| cycles(a).total_cmp(&cycles(b)));
    all[all.len() / 2]
}
