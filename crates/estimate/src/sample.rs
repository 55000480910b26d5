//! Which of a launch's blocks run, and how many others each stands for.

use std::collections::BTreeSet;

use warpbook_device::{
    sampler::Blocks,
    sim::excerpt::{Excerpt, Storage, Touch},
};

use crate::{block::Block, setting::Setting, stragglers, traffic::Traffic};

/// A sample has at most so many blocks, and ends once they have taken so many long loops' work.
const MOST_BLOCKS: usize = 192;
const SAMPLE_LOOPS: u64 = 8;
/// No larger grid runs whole, unless it must.
const MOST_WHOLE: u64 = 4096;
/// A block that has not ended after this work is given up. One that cannot leap gets twice as much.
const MOST_WORK: u64 = 6_000_000;
/// A block is out of the ordinary if it has so many times the work of the usual one.
const OUTLIER: f64 = 8.0;
/// For each axis, a step by which any number of blocks lie evenly over the grid: the golden ratio's,
/// and two that have no simple relation to it.
const STEPS: [f64; 3] = [0.618_033_988_7, 0.414_213_562_4, 0.732_050_807_6];

/// How much of a launch may run.
#[derive(Clone, Copy)]
pub enum Terms {
    Sample {
        /// The work after which a block leaps over the rest of a loop.
        loop_work: u64,
        /// If its results may matter and take no more work than this, all of it runs.
        whole_work: u64,
        /// Whether earlier launches have left out blocks.
        has_gaps: bool,
    },
    /// All of it must, within this work.
    Whole(u64),
}

pub struct Sampling<'a> {
    pub setting: &'a Setting<'a>,
    grid: [u64; 3],
    launch: &'a mut dyn Blocks,
    terms: Terms,
    /// The blocks that have run, and their work.
    done: BTreeSet<u64>,
    pub spent: u64,
}

impl<'a> Sampling<'a> {
    pub fn new(
        setting: &'a Setting,
        grid: [u64; 3],
        launch: &'a mut dyn Blocks,
        terms: Terms,
    ) -> Self {
        Self {
            setting,
            grid,
            launch,
            terms,
            done: BTreeSet::new(),
            spent: 0,
        }
    }

    /// The blocks that stand for the grid.
    pub fn choose(&mut self) -> Result<Vec<Block>, String> {
        let Terms::Sample {
            whole_work,
            has_gaps,
            ..
        } = self.terms
        else {
            return self.rest(Vec::new());
        };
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
        let is_cheap = self.blocks() <= MOST_WHOLE
            && self.spent * self.blocks() <= whole_work * self.done.len() as u64
            && !others.iter().chain([&first]).any(Block::has_leapt);
        if is_cheap && code.follows_data() || self.done.len() as u64 == self.blocks() {
            others.extend(second.into_iter().chain([first]));
            return self.rest(others);
        }
        others.extend(second.filter(|_| in_order || others.is_empty()));
        if has_gaps {
            // Zeros where addresses should be are likely to be those of blocks that were left out.
            let fewest = others.iter().map(|it| self.blanks(it)).min();
            others.retain(|it| Some(self.blanks(it)) == fewest);
        }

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

        if !in_order {
            for number in stragglers::suspects(code, &outside, self.launch, self.blocks()) {
                if !self.done.contains(&number) {
                    let block = self.block(number)?;
                    outside.push(Block {
                        is_straggler: true,
                        ..block
                    });
                }
            }
        }
        Ok(outside)
    }

    /// These blocks, and all that have not run.
    fn rest(&mut self, mut blocks: Vec<Block>) -> Result<Vec<Block>, String> {
        for number in 0..self.blocks() {
            if matches!(self.terms, Terms::Whole(work) if self.spent > work) {
                return Err("even a small run is too long for the simulator".to_owned());
            } else if !self.done.contains(&number) {
                blocks.push(self.block(number)?);
            }
        }
        Ok(blocks)
    }

    /// How many of the steps by which a block reads addresses have found only zeros at first.
    fn blanks(&self, block: &Block) -> usize {
        let mut seen = BTreeSet::new();
        let firsts = block.touches().filter(|&(place, touch)| {
            self.setting.code.facts[place].gives_address
                && touch.storage == Storage::Global
                && seen.insert(place)
        });
        let is_blank = |(_, touch): &(usize, &Touch)| {
            let pattern = &block.transcript.patterns[touch.pattern as usize];
            let mut lanes = (0..32).filter(|lane| pattern.lanes >> lane & 1 == 1);
            lanes.all(|lane| {
                let start = (touch.start + pattern.offsets[lane]) as usize;
                let bytes = self
                    .launch
                    .peek(touch.array, start..start + pattern.bytes as usize);
                bytes.iter().all(|&it| it == 0)
            })
        };
        firsts.filter(is_blank).count()
    }

    fn loop_work(&self) -> u64 {
        match self.terms {
            Terms::Sample { loop_work, .. } => loop_work,
            Terms::Whole(_) => u64::MAX,
        }
    }

    /// Blocks that run at the same time as this one, the nearest first. `wave` blocks run at once.
    pub fn neighbours(&mut self, block: u64, wave: u64) -> Vec<Block> {
        let (blocks, row) = (self.blocks(), self.grid[0]);
        let distances = [1, row].into_iter().chain((2..).filter(|&it| it != row));
        let distances = distances.take(MOST_BLOCKS).filter(|&it| it < wave);
        // The first two always run: one beside it, and one above or below.
        let distances = Vec::from_iter(distances);
        let numbers = distances.chunks(2).flat_map(|pair| {
            let after = pair.iter().map(|it| block.checked_add(*it));
            after.chain(pair.iter().map(|it| block.checked_sub(*it)))
        });
        self.take(numbers.flatten().filter(|&it| it < blocks))
            .unwrap_or_default()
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

    /// Blocks from all over the grid, without the first. Each comes with its mirror image, so that
    /// two make a fair sample of work that grows along the grid, or along each part of it.
    fn scattered(&self) -> Vec<u64> {
        let nth = |count: usize| -> u64 {
            let share = |axis: usize| (count as f64 * STEPS[axis]).fract();
            let along = |axis: usize| (share(axis) * self.grid[axis] as f64) as u64;
            (0..3).map(|axis| along(axis) * self.stride(axis)).sum()
        };
        let mut seen = BTreeSet::from([0]);
        let pairs = (1..2 * MOST_BLOCKS)
            .map(nth)
            .flat_map(|it| [it, self.blocks() - 1 - it]);
        Vec::from_iter(pairs.filter(|&it| seen.insert(it)))
    }

    /// Runs as many pairs of these blocks as the work allows.
    fn take(&mut self, numbers: impl IntoIterator<Item = u64>) -> Result<Vec<Block>, String> {
        let (before, mut blocks) = (self.spent, Vec::new());
        for number in numbers.into_iter().take(MOST_BLOCKS) {
            if self.done.contains(&number) {
                continue;
            }
            blocks.push(self.block(number)?);
            if (self.spent - before) / SAMPLE_LOOPS >= self.loop_work() && blocks.len() % 2 == 0 {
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
                work.min(self.loop_work()),
                u64::MAX,
            );
            let transcript = self.launch.run(excerpt);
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
        let work = MOST_WORK << u32::from(self.setting.code.has_pipelines());
        let transcript = (self.launch).run(Excerpt::new(number, work, self.loop_work()));
        self.done.insert(number);
        if let Some(fault) = &transcript.fault {
            return Err(format!("a sample of its blocks cannot run alone: {fault}"));
        }
        self.spent += transcript.work;
        if !transcript.has_ended {
            let code = self.setting.code;
            return Err(String::from(
                match (code.may_wait(), code.has_pipelines()) {
                    (true, _) => "the blocks wait for one another, so no few of them can run alone",
                    (_, true) => {
                        "a block has too much work for the simulator; try a smaller --size"
                    }
                    _ => "a long loop has no counter that tells when it ends",
                },
            ));
        }
        Ok(Block {
            number,
            traffic: Traffic::of(self.setting, &transcript),
            transcript,
            weight: 1.0,
            is_straggler: false,
        })
    }
}
