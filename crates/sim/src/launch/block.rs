//! A block: its warps, its shared memory and its barriers.

use super::frame::{Caller, Frame};
use super::step::Step;
use super::warp::{Path, State, Warp};
use super::{Flow, Launch, Region, collective};
use crate::lanes::{self, ALL};
use crate::memory::Store;
use crate::program::{Barrier, Line, Op};
use crate::race::{Arrivals, History, Order};

/// The instructions after which a block lets others have a turn.
const TURN: i64 = 1 << 19;
/// The same in a whole program, where blocks that end one by one show how long the rest will take.
const PROGRAM_TURN: i64 = 1 << 23;

/// One of the instructions that wait at a barrier, as reached by a chain of calls.
#[derive(Clone, Copy)]
pub struct Place {
    pub id: (u64, usize),
    pub rank: (u32, u32),
    pub line: Line,
    /// One of the threads that wait there.
    pub thread: usize,
}

/// A barrier that some threads have reached.
#[derive(Default)]
pub struct Gathering {
    /// Where all must wait, if the barrier demands that.
    pub place: Option<Place>,
    /// How many threads it waits for; 0 for all.
    pub expected: u32,
    /// How many threads have voted, and how many of them yes.
    pub votes: (u32, u32),
    /// The threads that have arrived, in whole warps.
    arrived: u32,
    /// The warps that wait.
    warps: u32,
    arrivals: Arrivals,
}

/// What the warps of a block have in common.
#[derive(Default)]
pub struct Common {
    pub index: u64,
    /// Where its shared arrays are among the launch's regions.
    pub first_region: usize,
    pub order: Order,
    pub barriers: [Gathering; 16],
    /// Where all threads last met.
    pub last_place: Option<Place>,
}

pub struct Block<'a> {
    /// How much of the budget it has used.
    pub spent: u64,
    common: Common,
    warps: Vec<Warp<'a>>,
}

impl<'a> Block<'a> {
    /// Makes room for a block. Many run in it, one after another.
    pub fn new(launch: &mut Launch<'a>) -> Block<'a> {
        let first_region = launch.regions.len();
        launch.regions.extend(
            launch
                .shared
                .iter()
                .map(|array| Region::new(Store::new(array.clone()))),
        );
        let warp = |index| Warp {
            index,
            frames: vec![Frame::new(launch.kernel)],
            ..Warp::default()
        };
        let warps = (0..launch.threads().div_ceil(32)).map(warp).collect();
        Block {
            spent: 0,
            common: Common {
                first_region,
                ..Common::default()
            },
            warps,
        }
    }

    pub fn start(&mut self, launch: &mut Launch<'a>, index: u64) -> Flow {
        let order = Order::new(index as u32, self.warps.len(), &mut launch.timeline);
        self.common = Common {
            index,
            first_region: self.common.first_region,
            order,
            ..Common::default()
        };
        let abandoned_copies = self.warps.iter().any(|warp| !warp.copies.is_empty());
        for region in self.shared(launch) {
            region.store.clear();
            region.history.settle();
            region.history.signals.clear();
            if abandoned_copies {
                region.history = History::new(region.store.array.bytes);
            }
        }
        launch.fuel -= i64::from(launch.shared_bytes() / 1024);

        for warp in &mut self.warps {
            warp.live = ALL >> (32 * warp.index + 32).saturating_sub(launch.threads());
            warp.copies.clear();
            warp.polls.fill(0);
            warp.spare_frames = (1..warp.frames.len()).collect();
            launch.enter(
                &mut warp.frames[0],
                launch.kernel,
                Caller::default(),
                warp.live,
            )?;
            for (&row, &word) in launch.kernel.parameters.iter().zip(&launch.arguments) {
                warp.frames[0].write(row, ALL, &[word; 32]);
            }
            warp.add(Path {
                lanes: warp.live,
                frame: 0,
                at: 0,
                state: State::Ready,
                looped: false,
            });
        }
        Ok(())
    }

    fn shared<'l>(&self, launch: &'l mut Launch) -> &'l mut [Region] {
        &mut launch.regions[self.common.first_region..][..launch.shared.len()]
    }

    /// Runs for one turn, and tells whether the block has ended.
    pub fn run(&mut self, launch: &mut Launch<'a>) -> Flow<bool> {
        self.common.order.resume(&mut launch.timeline);
        let end = launch.fuel
            - if launch.memory.attachment.is_some() {
                PROGRAM_TURN
            } else {
                TURN
            };
        loop {
            let (mut ran, mut spun) = (false, false);
            for index in 0..self.warps.len() {
                let warp = &mut self.warps[index];
                if warp.can_run() {
                    spun |= Step::run(launch, &mut self.common, warp)?;
                    ran = true;
                    self.arrive(launch, index);
                }
            }
            (0..self.common.barriers.len()).for_each(|number| self.release(launch, number));
            if self.live() == 0 {
                return Ok(true);
            } else if !ran {
                return Err(launch.deadlock(&self.common, &self.warps));
            } else if spun || launch.fuel < end {
                return Ok(false);
            }
        }
    }

    /// The warps that have not exited.
    fn live(&self) -> u32 {
        self.warps.iter().fold(0, |live, warp| {
            live | u32::from(warp.live != 0) << warp.index
        })
    }

    /// Counts a warp in, if all its live lanes have reached one barrier.
    fn arrive(&mut self, launch: &mut Launch, index: usize) {
        let warp = &mut self.warps[index];
        let Some(number) = warp.barrier() else { return };
        let gathering = &mut self.common.barriers[number];
        gathering.arrived += 32;
        if let Op::Barrier(Barrier { waits: false, .. }) = warp.instruction(&warp.paths[0]).op {
            self.common
                .order
                .arrive(index, &mut gathering.arrivals, &mut launch.timeline);
            warp.release(ALL);
        } else {
            gathering.warps |= 1 << index;
        }
        if gathering.expected > 0 {
            self.release(launch, number);
        }
    }

    /// Opens a barrier if it is complete. Threads that have exited are not waited for.
    fn release(&mut self, launch: &mut Launch, number: usize) {
        let Gathering {
            warps,
            expected,
            arrived,
            ..
        } = self.common.barriers[number];
        let everyone = warps != 0 && warps == self.live();
        if !(everyone || (1..=arrived).contains(&expected)) {
            return;
        }
        let mut gathering = std::mem::take(&mut self.common.barriers[number]);
        let order = &mut self.common.order;
        if everyone {
            order.barrier(&mut launch.timeline);
            self.common.last_place = gathering.place;
            self.shared(launch)
                .iter_mut()
                .for_each(|region| region.history.settle());
        } else {
            lanes::each(warps)
                .for_each(|warp| order.arrive(warp, &mut gathering.arrivals, &mut launch.timeline));
            lanes::each(warps).for_each(|warp| order.depart(warp, &gathering.arrivals));
            launch.fuel -= 4 * i64::from(warps.count_ones());
        }
        for index in lanes::each(warps) {
            let warp = &mut self.warps[index];
            for path in &warp.paths {
                let instruction = warp.instruction(path);
                if let (
                    Op::Barrier(Barrier {
                        vote: Some(vote), ..
                    }),
                    Some(&output),
                ) = (&instruction.op, instruction.outputs.first())
                {
                    let (voters, yes) = gathering.votes;
                    warp.frames[path.frame].write(
                        output,
                        path.lanes,
                        &[collective::tally(*vote, yes, voters); 32],
                    );
                }
            }
            warp.release(ALL);
        }
    }
}
