//! From a sample of blocks to the time of their launch.

use std::collections::BTreeMap;

use warpbook_device::{sampler::Launch, sim::excerpt};

use crate::{
    Card, KernelEstimate,
    assembler::Resources,
    block::Block,
    bounds::{Placement, Times},
    code::Code,
    memory,
    replay::Replay,
    sample::{Sampling, Terms},
    setting::{Setting, Shares},
    spills::{self, Spills},
    spread::LINE,
};

/// The estimate of one launch, without its fixed cost.
#[derive(Clone)]
pub struct Launched {
    pub kernel: KernelEstimate,
    /// The milliseconds that each source line accounts for.
    pub lines: BTreeMap<u32, f64>,
    /// The simulator's work.
    pub spent: u64,
    /// Whether all of it has run, so that its results are right.
    pub is_whole: bool,
    /// Whether its addresses come from memory.
    pub is_indirect: bool,
}

/// How many times the work and the blocks of a launch count.
#[derive(Clone, Copy)]
pub struct Scale {
    pub work: f64,
    pub blocks: f64,
}

/// Estimates a launch from as much of it as the `terms` let run.
pub fn estimate(
    card: &Card,
    code: &Code,
    resources: Resources,
    launch: Launch,
    terms: Terms,
    scale: Scale,
) -> Result<Launched, String> {
    let (shape, multiprocessors) = (launch.shape, u64::from(card.multiprocessors));
    let (grid, threads) = (
        shape.grid.map(u64::from),
        shape.block.iter().product::<u32>(),
    );
    let launched: u64 = grid.iter().product();
    let blocks = (launched as f64 * scale.blocks).ceil() as u64;
    let resident = resources.resident_blocks(card, threads, shape.shared_bytes);
    if resident == 0 {
        return Err("a block needs more registers or shared memory than this card has".to_owned());
    }
    let together = blocks.div_ceil(multiprocessors).min(resident.into());
    let placement = Placement {
        blocks,
        resident,
        together,
        wave: blocks.min(together * multiprocessors),
    };
    let shared = resident * resources.shared_with(card, shape.shared_bytes);
    let l1 = (card.each.l1_kib * 1024).saturating_sub(shared);
    let shares = Shares {
        l1: l1 / LINE / together as u32,
        l2: (card.l2_bytes() / f64::from(LINE) / placement.wave as f64) as u32,
    };
    let words = launch.arguments.iter().flat_map(|it| it.as_chunks().0);
    let mut pointers =
        Vec::from_iter(words.filter_map(|&it| excerpt::target_of(u64::from_le_bytes(it))));
    pointers.sort_unstable();
    let setting = Setting {
        card,
        code,
        registers: resources.registers,
        shares,
        pointers: &pointers,
        magnification: scale.work,
    };

    let mut sampling = Sampling::new(&setting, grid, launch.blocks, terms);
    let mut sample = sampling.choose()?;
    sample.iter_mut().for_each(|it| it.weight *= scale.work);
    let misses = memory::misses(&mut sampling, &sample, placement.wave, threads);
    let spills = Spills {
        by_step: spills::by_step(code, &sample, resources),
        stay_near: resources.stack_bytes * threads <= shares.l1 * LINE,
    };
    let mut replay = Replay::new(&setting, &misses, &spills);
    let replayed = Vec::from_iter(sample.iter().map(|it| replay.block(it)));
    let times = Times::new(card, placement, &sample, &replayed);

    let ms = |cycles: f64| cycles / card.ghz / 1e6;
    let mut lines = BTreeMap::new();
    for (step, cycles) in code.steps.iter().zip(times.by_step(&replay.ledger)) {
        if let Some(site) = step.site.as_ref().filter(|_| cycles > 0.0) {
            *lines.entry(site.line).or_default() += ms(cycles);
        }
    }
    let warps = f64::from(resident * threads.div_ceil(32));
    Ok(Launched {
        kernel: KernelEstimate {
            name: launch.name.to_owned(),
            launches: 1,
            ms: ms(times.total()),
            limit: times.limit(),
            blocks,
            threads,
            registers: resources.registers,
            spill_bytes: 4 * resources.spilled.stores as u32,
            occupancy: 32.0 * warps / f64::from(card.each.threads),
        },
        lines,
        spent: sampling.spent,
        is_whole: sample.len() as u64 == launched && !sample.iter().any(Block::has_leapt),
        is_indirect: sample[0]
            .touches()
            .any(|(place, _)| code.facts[place].is_indirect),
    })
}
