//! Which of a launch's blocks run, and how many others each stands for.

use std::collections::BTreeSet;

use warpbook_device::sim::excerpt::{Excerpt, Transcript};

use crate::{
    traffic::{Setting, Traffic},
    weights::Weights,
};

/// A sample has at most so many blocks, and ends once they have taken so many long loops' work.
const MOST_BLOCKS: usize = 192;
const SAMPLE_LOOPS: u64 = 8;
/// A block that has not ended after this work is given up.
const MOST_WORK: u64 = 6_000_000;
/// A block is out of the ordinary if it has so many times the work of the usual one.
const OUTLIER: f64 = 8.0;
/// For each axis, a step by which any number of blocks lie evenly over the grid: the golden ratio's,
/// and two that have no simple relation to it.
const STEPS: [f64; 3] = [0.618_033_988_7, 0.414_213_562_4, 0.732_050_807_6];

/// A block that has run.
pub struct Block {
    pub number: u64,
    pub transcript: Transcript,
    pub traffic: Traffic,
    /// How many blocks of the grid it stands for.
    pub weight: f64,
}

impl Block {
    /// The work of all of it.
    fn work(&self) -> f64 {
        self.transcript.warps.iter().map(Weights::total).sum()
    }
}

pub struct Sampling<'a> {
    pub setting: &'a Setting<'a>,
    pub grid: [u64; 3],
    pub run: &'a mut dyn FnMut(Excerpt) -> Transcript,
    /// The work after which a block leaps over the rest of a loop.
    pub loop_work: u64,
    /// The work of all blocks so far.
    pub spent: u64,
}

impl Sampling<'_> {
    /// The blocks that stand for the grid.
    pub fn choose(&mut self) -> Result<Vec<Block>, String> {
        let code = self.setting.code;
        let first = self.block(0)?;
        let second = (self.blocks() > 1 && code.may_wait())
            .then(|| self.block(1))
            .transpose()?;
        // A block that waits for those before it can run only after them.
        let in_order = second.as_ref().is_some_and(|block| {
            let mut events = block.transcript.warps.iter().flat_map(|it| &it.events);
            events.any(|&it| code.polls(it as usize))
        });
        let mut others = match in_order {
            true => self.take(2..self.blocks())?,
            false => self.take(self.scattered())?,
        };
        others.extend(second.filter(|_| in_order || others.is_empty()));

        // Where only the blocks in a corner of the grid have work, the others are likely to miss it.
        let mut works = Vec::from_iter(others.iter().map(Block::work));
        works.sort_by(f64::total_cmp);
        let usual = works.get(works.len() / 2).copied().unwrap_or(0.0);
        let corner = match first.work() > OUTLIER * usual && !in_order {
            true => [0, 1, 2].map(|axis| self.extent(axis, (OUTLIER * usual) as u64)),
            false => [1; 3],
        };
        let is_inside = |it: &Block| (0..3).all(|axis| self.at(it.number, axis) < corner[axis]);
        let (mut inside, mut outside): (Vec<_>, Vec<_>) = others.into_iter().partition(is_inside);
        inside.push(first);
        let corner: u64 = corner.iter().product();
        for (blocks, all) in [
            (&mut inside, corner),
            (&mut outside, self.blocks() - corner),
        ] {
            let weight = all as f64 / blocks.len() as f64;
            blocks.iter_mut().for_each(|it| it.weight = weight);
        }
        outside.extend(inside);
        Ok(outside)
    }

    /// Blocks that run at the same time as this one, the nearest first. `wave` blocks run at once.
    pub fn neighbours(&mut self, block: u64, wave: u64) -> Vec<Block> {
        let (blocks, row) = (self.blocks(), self.grid[0]);
        let distances = [1, row].into_iter().chain((2..).filter(|&it| it != row));
        let distances = distances.take(MOST_BLOCKS).filter(|&it| it < wave);
        let numbers = distances.flat_map(|it| [block.checked_add(it), block.checked_sub(it)]);
        let found = self.take(numbers.flatten().filter(|&it| it < blocks));
        found.unwrap_or_default()
    }

    fn blocks(&self) -> u64 {
        self.grid.iter().product()
    }

    fn stride(&self, axis: usize) -> u64 {
        self.grid[..axis].iter().product()
    }

    fn at(&self, block: u64, axis: usize) -> u64 {
        block / self.stride(axis) % self.grid[axis]
    }

    /// Blocks from all over the grid, without the first.
    fn scattered(&self) -> Vec<u64> {
        let nth = |count: usize| -> u64 {
            let share = |axis: usize| (0.5 + count as f64 * STEPS[axis]).fract();
            let along = |axis: usize| (share(axis) * self.grid[axis] as f64) as u64;
            (0..3).map(|axis| along(axis) * self.stride(axis)).sum()
        };
        let mut seen = BTreeSet::from([0]);
        Vec::from_iter((0..4 * MOST_BLOCKS).map(nth).filter(|&it| seen.insert(it)))
    }

    /// Runs as many of these blocks as the work allows.
    fn take(&mut self, numbers: impl IntoIterator<Item = u64>) -> Result<Vec<Block>, String> {
        let (end, mut blocks) = (self.spent + SAMPLE_LOOPS * self.loop_work, Vec::new());
        for number in numbers.into_iter().take(MOST_BLOCKS) {
            blocks.push(self.block(number)?);
            if self.spent >= end {
                break;
            }
        }
        Ok(blocks)
    }

    /// How many blocks from the first one on along an axis have more than this work.
    fn extent(&mut self, axis: usize, work: u64) -> u64 {
        let (mut busy, mut idle) = (0, self.grid[axis]);
        while idle - busy > 1 {
            let middle = busy.midpoint(idle);
            let excerpt = Excerpt::new(
                middle * self.stride(axis),
                work.min(self.loop_work),
                u64::MAX,
            );
            let transcript = (self.run)(excerpt);
            self.spent += transcript.work;
            *(if transcript.has_ended {
                &mut idle
            } else {
                &mut busy
            }) = middle;
        }
        idle
    }

    fn block(&mut self, number: u64) -> Result<Block, String> {
        let transcript = (self.run)(Excerpt::new(number, MOST_WORK, self.loop_work));
        if let Some(fault) = &transcript.fault {
            return Err(format!("a sample of its blocks cannot run alone: {fault}"));
        }
        self.spent += transcript.work;
        if !transcript.has_ended {
            return Err(match self.setting.code.may_wait() {
                true => "the blocks wait for one another, so no few of them can run alone".into(),
                false => "a long loop has no counter that tells when it ends".into(),
            });
        }
        Ok(Block {
            number,
            traffic: Traffic::of(self.setting, &transcript),
            transcript,
            weight: 0.0,
        })
    }
}
