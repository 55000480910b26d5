//! From a sample of blocks to the time of their launch.
//!
//! Each part of the card would take some time over the grid if it were the only one, and so would
//! the warps' waiting. The parts work at once, so the longest of those times counts most. But work
//! comes in bursts, and two parts that are both nearly full also hold each other up.

use std::collections::BTreeMap;

use warpbook_device::sampler::Launch;

use crate::{
    Card, KernelEstimate, Limit,
    assembler::{Resources, SCHEDULERS},
    code::Code,
    memory,
    price::{UNITS, Unit},
    replay::{Demand, Replay, Replayed},
    sample::{Block, Sampling},
    spread::LINE,
    traffic::{Setting, Shares},
};

/// The times combine as the root of the sum of these powers. At 1 nothing would overlap, and at
/// infinity everything.
const POWER: i32 = 3;

/// The estimate of one launch, without its fixed cost.
#[derive(Clone)]
pub struct Launched {
    pub kernel: KernelEstimate,
    /// The milliseconds that each source line accounts for.
    pub lines: BTreeMap<u32, f64>,
    /// The simulator's work.
    pub spent: u64,
}

/// How a grid lies on the card.
struct Placement {
    /// The blocks on a multiprocessor at a time, and on the whole card.
    together: u64,
    wave: u64,
    /// The share of the grid that the busiest multiprocessor gets.
    busiest: f64,
}

/// A time that a launch takes at least, in cycles.
#[derive(Clone, Copy)]
struct Bound {
    cycles: f64,
    unit: Unit,
}

/// Estimates a launch from blocks that leap over the rest of a loop after `loop_work`.
pub fn estimate(
    card: &Card,
    code: &Code,
    resources: Resources,
    launch: Launch,
    loop_work: u64,
) -> Result<Launched, String> {
    let (shape, multiprocessors) = (launch.shape, u64::from(card.multiprocessors));
    let (grid, threads) = (
        shape.grid.map(u64::from),
        shape.block.iter().product::<u32>(),
    );
    let blocks: u64 = grid.iter().product();
    let resident = resources.resident_blocks(card, threads, shape.shared_bytes);
    if resident == 0 {
        return Err("a block needs more registers or shared memory than this card has".to_owned());
    }
    let together = blocks.div_ceil(multiprocessors).min(resident.into());
    let wave = blocks.min(together * multiprocessors);
    let shared = resident * resources.shared_with(card, shape.shared_bytes);
    let l1 = (card.each.l1_kib * 1024).saturating_sub(shared);
    let shares = Shares {
        l1: l1 / LINE / together as u32,
        l2: (card.l2_bytes() / f64::from(LINE) / wave as f64) as u32,
    };
    let mut sampling = Sampling {
        setting: &Setting { card, code, shares },
        grid,
        run: launch.run,
        loop_work,
        spent: 0,
    };
    let sample = sampling.choose()?;
    let misses = memory::misses(&mut sampling, &sample, wave, threads);
    let mut replay = Replay::new(card, code, &misses);
    let replayed = Vec::from_iter(sample.iter().map(|it| replay.block(it)));

    let placement = Placement {
        together,
        wave,
        busiest: blocks.div_ceil(multiprocessors) as f64 / blocks as f64,
    };
    let spills = Spills::new(code, &replay.ledger, resources);
    let bounds = bounds(card, &placement, &sample, &replayed, spills);
    let powers: f64 = bounds.iter().map(|it| it.cycles.powi(POWER)).sum();
    let ms = powers.powf(1.0 / f64::from(POWER)) / card.ghz / 1e6;

    let mut lines = BTreeMap::new();
    for Bound { cycles, unit } in bounds {
        let all: f64 = replay.ledger.iter().map(|it| it[unit as usize]).sum();
        for (step, demand) in code.steps.iter().zip(&replay.ledger) {
            if let Some(site) = step.site.as_ref().filter(|_| demand[unit as usize] > 0.0) {
                let share = cycles.powi(POWER) / powers * demand[unit as usize] / all;
                *lines.entry(site.line).or_default() += share * ms;
            }
        }
    }
    let unit = longest(bounds).unit;
    let warps = f64::from(resident * threads.div_ceil(32));
    Ok(Launched {
        kernel: KernelEstimate {
            name: launch.name.to_owned(),
            launches: 1,
            ms,
            limit: limit(
                unit,
                busy_blocks(&sample, &replayed) / multiprocessors as f64,
                resident,
            ),
            blocks,
            threads,
            registers: resources.registers,
            spill_bytes: resources.spill_stores,
            occupancy: 32.0 * warps / f64::from(card.each.threads),
        },
        lines,
        spent: sampling.spent,
    })
}

/// The spills for each instruction. The assembler does not say where they are, so they count as
/// spread evenly over the code that runs.
#[derive(Clone, Copy)]
struct Spills {
    stores: f64,
    loads: f64,
}

impl Spills {
    fn new(code: &Code, ledger: &[Demand], resources: Resources) -> Self {
        let steps = code.facts.iter().zip(ledger);
        let run = steps.filter(|(_, it)| it[Unit::Issue as usize] > 0.0);
        let slots = run.map(|(it, _)| it.price.slots).sum::<f64>().max(1.0);
        Self {
            stores: f64::from(resources.spill_stores / 4) / slots,
            loads: f64::from(resources.spill_loads / 4) / slots,
        }
    }

    fn added_to(self, mut demand: Demand) -> Demand {
        let instructions = demand[Unit::Issue as usize] * f64::from(SCHEDULERS);
        demand[Unit::Issue as usize] *= 1.0 + self.stores + self.loads;
        demand[Unit::L1 as usize] += instructions * (self.stores + self.loads);
        demand[Unit::Port as usize] += instructions * self.stores * 4.0;
        demand
    }
}

fn longest(bounds: impl IntoIterator<Item = Bound>) -> Bound {
    let longest = bounds
        .into_iter()
        .max_by(|a, b| a.cycles.total_cmp(&b.cycles));
    longest.expect("there is a bound")
}

/// The times of the cores, the banks, the way to memory, the atomics, and the waiting.
fn bounds(
    card: &Card,
    placement: &Placement,
    sample: &[Block],
    replayed: &[Replayed],
    spills: Spills,
) -> [Bound; 5] {
    let (mut all, mut most) = ([0.0; UNITS], [0.0f64; UNITS]);
    let (mut blocks, mut waiting, mut slowest) = (0.0, 0.0, 0.0f64);
    for (block, replayed) in sample.iter().zip(replayed) {
        for (unit, cycles) in spills.added_to(replayed.demand).into_iter().enumerate() {
            all[unit] += block.weight * cycles;
            most[unit] = most[unit].max(cycles);
        }
        blocks += block.weight;
        waiting += block.weight * replayed.latency;
        slowest = slowest.max(replayed.latency);
    }
    // One block that does not wait breaks a chain, so it takes the usual block to make one.
    let mut handovers = Vec::from_iter(replayed.iter().map(|it| it.handover));
    handovers.sort_by(f64::total_cmp);
    let chain = blocks * handovers[handovers.len() / 2];
    let of_card = |unit: Unit| Bound {
        cycles: all[unit as usize],
        unit,
    };
    let of_busiest = |unit: Unit| Bound {
        cycles: (all[unit as usize] * placement.busiest).max(most[unit as usize]),
        unit,
    };
    let bound = |unit, cycles| Bound { cycles, unit };

    use Unit::*;
    let banks = [Shared, SharedAtomics, L1].map(of_busiest);
    let waves = (blocks * placement.busiest / placement.together as f64 - 1e-6).ceil();
    let starts = (blocks - placement.wave as f64) / card.per_ns.blocks * card.ghz;
    let hottest = memory::hottest_line(card, sample) * card.ghz;
    [
        longest([Issue, Fp32, Logic, Product, Fp64, Special, Tensor].map(of_busiest)),
        bound(longest(banks).unit, banks.iter().map(|it| it.cycles).sum()),
        longest([of_busiest(Port), of_card(L2), of_card(Memory)]),
        longest([of_card(Atomics), bound(Atomics, hottest)]),
        longest([waves * waiting / blocks, slowest, chain, starts].map(|it| bound(Stall, it))),
    ]
}

/// How many blocks like the slowest would have the same work as the grid.
fn busy_blocks(sample: &[Block], replayed: &[Replayed]) -> f64 {
    let work = |it: &Replayed| it.demand[Unit::Issue as usize];
    let all: f64 = sample
        .iter()
        .zip(replayed)
        .map(|(block, it)| block.weight * work(it))
        .sum();
    all / replayed.iter().map(work).fold(f64::MIN_POSITIVE, f64::max)
}

/// What to call it if this unit takes longest, with `each` busy blocks for each multiprocessor.
fn limit(unit: Unit, each: f64, resident: u32) -> Limit {
    match unit {
        Unit::Memory => Limit::Memory,
        Unit::L2 => Limit::Cache,
        Unit::Atomics => Limit::Atomics,
        _ if each <= 0.5 => Limit::Blocks,
        Unit::Stall if each <= f64::from(resident) / 2.0 => Limit::Blocks,
        Unit::Stall => Limit::Latency,
        Unit::Shared => Limit::Shared,
        Unit::SharedAtomics => Limit::Atomics,
        Unit::L1 | Unit::Port => Limit::Cache,
        _ => Limit::Arithmetic,
    }
}
