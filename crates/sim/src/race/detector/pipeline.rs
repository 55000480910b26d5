//! The detector's part for what Hopper has added: work in the background, and clusters.

use super::{Detector, Resident, watch};
use crate::fault::{Actor, Clash, Fault, PipelineFault, Trouble};
use crate::lanes::Lanes;
use crate::listen::{Engine, Event, Pipeline, Sweep};
use crate::memory::swizzle::PIECE;
use crate::memory::{ArrayId, Element};
use crate::program::Location;
use crate::race::clock::Clock;
use crate::race::order::{Agent, Arrivals, covers};
use crate::race::stamp::{Mode, Stamp, Time};
use crate::race::tiles::{self, Unfinished};
use crate::thread::{BlockIndex, Here, Party, Thread, WarpIndex};
use std::collections::BTreeMap;

/// Whose work ends in groups, in the order in which those were committed.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Queue {
    /// The bulk stores of the thread with this number.
    Stores(usize),
    /// The products of the warp with this number.
    Products(usize),
}

struct Groups {
    agent: Agent,
    commits: Vec<Time>,
}

/// An access to the shared memory of another block.
struct Visit {
    party: Party,
    /// That of lane 0.
    stamp: Stamp,
    place: Element,
}

/// What is kept of a block for the sake of this part.
#[derive(Default)]
pub struct Background {
    queues: BTreeMap<Queue, Groups>,
    /// What its threads have left at the cluster's barrier, and what they find when that opens.
    to_cluster: Clock,
    from_cluster: Arrivals,
    /// The latest visit from each block, warp and mask of lanes.
    visits: BTreeMap<(u64, usize, u32), Visit>,
    /// Where its last thread has exited.
    exit: Option<Location>,
}

/// Order.
impl Detector {
    pub(super) fn step_pipeline(&mut self, step: Pipeline) {
        let Resident {
            order, background, ..
        } = &mut self.running;
        let timeline = &mut self.timeline;
        match step {
            Pipeline::ProxyFence(warp, lanes) => order.fence_proxy(warp, lanes, timeline),
            Pipeline::Deliver(thread, barrier) => {
                let mut past = order.publish(thread.warp(), Lanes::only(thread.lane()), timeline);
                let agent = self.agent(Engine::Fill(barrier), thread.0);
                past.raise(agent.key(), self.timeline.now());
                self.barriers_in_memory
                    .entry(barrier)
                    .or_default()
                    .pending
                    .add(&past);
            }
            Pipeline::EndPhase(barrier) => {
                self.barriers_in_memory.entry(barrier).or_default().end()
            }
            Pipeline::CommitStores(warp, lanes) => {
                lanes
                    .into_iter()
                    .for_each(|lane| self.commit(Queue::Stores(warp.thread(lane).0)));
            }
            Pipeline::AwaitStores(warp, lanes, groups) => {
                for lane in lanes {
                    let queue = Queue::Stores(warp.thread(lane).0);
                    self.finish_groups(warp, Lanes::only(lane), queue, &[queue], groups);
                }
            }
            Pipeline::CommitProducts(warp) => self.commit(Queue::Products(warp.0)),
            // A product is one piece of work, so a warp that has waited for it speaks for all four.
            Pipeline::AwaitProducts(warp, groups) => {
                let all = [0, 1, 2, 3].map(|member| Queue::Products(warp.0 / 4 * 4 + member));
                self.finish_groups(warp, Lanes::ALL, Queue::Products(warp.0), &all, groups);
            }
            Pipeline::ReachCluster(warp, lanes) => {
                background
                    .to_cluster
                    .join(&order.publish(warp, lanes, timeline));
            }
            Pipeline::OpenCluster => {
                let mut arrivals = Arrivals::default();
                self.cluster()
                    .for_each(|it| arrivals.add(&it.background.to_cluster));
                self.cluster()
                    .for_each(|it| it.background.from_cluster = arrivals.clone());
            }
            Pipeline::PassCluster(warp, lanes) => {
                order.depart(warp, lanes, &background.from_cluster)
            }
        }
    }

    /// The blocks of the running cluster.
    fn cluster(&mut self) -> impl Iterator<Item = &mut Resident> {
        let first = self.seat / self.cluster_size * self.cluster_size;
        let seats = self
            .seats
            .iter_mut()
            .enumerate()
            .skip(first)
            .take(self.cluster_size);
        let others = seats
            .filter(|&(seat, _)| seat != self.seat)
            .map(|(_, resident)| resident);
        others.chain([&mut self.running])
    }

    /// Who does the work that the thread with this number gives to an engine.
    fn agent(&mut self, engine: Engine, thread: usize) -> Agent {
        let mut hire = || {
            self.agents += 1;
            Agent(self.agents)
        };
        let queue = match engine {
            Engine::Fill(barrier) | Engine::Send(barrier) => {
                return *self
                    .barriers_in_memory
                    .entry(barrier)
                    .or_default()
                    .agent
                    .get_or_insert_with(hire);
            }
            Engine::Store => Queue::Stores(thread),
            Engine::Product => Queue::Products(thread / 32),
        };
        let groups = self.running.background.queues.entry(queue);
        groups
            .or_insert_with(|| Groups {
                agent: hire(),
                commits: Vec::new(),
            })
            .agent
    }

    fn commit(&mut self, queue: Queue) {
        if let Some(groups) = self.running.background.queues.get_mut(&queue) {
            groups.commits.push(self.timeline.tick());
        }
    }

    /// The lanes learn that `all` these queues have come as far as their `own`, less some groups.
    fn finish_groups(
        &mut self,
        warp: WarpIndex,
        lanes: Lanes,
        own: Queue,
        all: &[Queue],
        groups: u32,
    ) {
        let Resident {
            order, background, ..
        } = &mut self.running;
        let committed = background.queues.get(&own).map_or(0, |it| it.commits.len());
        let Some(last) = committed.checked_sub((groups as usize).saturating_add(1)) else {
            return;
        };
        let (mut news, mut arrivals) = (Clock::default(), Arrivals::default());
        for Groups { agent, commits } in all.iter().filter_map(|it| background.queues.get(it)) {
            news.raise(agent.key(), commits.get(last).copied().unwrap_or_default());
        }
        arrivals.add(&news);
        order.depart(warp, lanes, &arrivals);
    }
}

/// Checks.
impl Detector {
    /// The mistake that has been found since the last call. A launch does not go on after one.
    #[inline(always)]
    pub fn take_fault(&mut self) -> Option<Box<Fault>> {
        self.fault.take()
    }

    /// An engine begins to read or write some pieces of a shared array.
    pub fn sweep(&mut self, sweep: &Sweep) {
        let &Sweep {
            here,
            lane,
            engine,
            array,
            declared,
            pieces,
        } = sweep;
        let (party, hull) = (here.party(lane), tiles::hull(pieces));
        let first = Stamp::new(
            self.timeline.now(),
            here.warp.thread(0),
            Mode::Read,
            here.location.line,
        );
        let place = |offset: u32| Element {
            array: declared.clone(),
            offset: offset.into(),
            width: 1,
        };
        let (thread, agent) = (party.thread.index, self.agent(engine, party.thread.index.0));
        let (order, timeline) = (&self.running.order, &self.timeline);
        let watched = watch(&mut self.arrays, array, declared);

        let unfinished = watched
            .tiles
            .find(pieces, hull.clone(), engine.writes(), |it| {
                order.known(thread, it)
            });
        let mut found =
            unfinished.map(|it| (it.offset, it.stamp, it.engine.into(), Trouble::Unordered));
        if engine.writes() {
            watched.history.enter_reads(hull.clone(), timeline);
        }
        let mut checked = Stamp::NONE;
        for &piece in pieces {
            watched
                .history
                .each_access(piece..piece + PIECE, engine.writes(), |stamp| {
                    if found.is_some() || std::mem::replace(&mut checked, stamp) == stamp {
                    } else if !order.precedes(stamp, thread, &order.view, timeline) {
                        found = Some((piece, stamp, stamp.mode().into(), Trouble::Unordered));
                    } else if !engine.writes() && !order.is_fenced(stamp, thread, timeline) {
                        found = Some((piece, stamp, stamp.mode().into(), Trouble::Unfenced));
                    }
                });
        }
        if let Some((offset, stamp, actor, mut trouble)) = found {
            if engine.writes()
                && !watched.tiles.is_filled(offset)
                && !watched.history.is_written(offset)
            {
                trouble = Trouble::NeverFilled;
            }
            return self.clash(
                (array, place(offset)),
                (party, engine.into()),
                (stamp, actor),
                trouble,
            );
        }

        if engine.writes() {
            pieces
                .iter()
                .for_each(|&piece| watched.history.erase(piece..piece + PIECE));
        }
        watched
            .tiles
            .record(agent, engine, pieces, first.of_lane(lane), declared.bytes);
        watched.recount(&mut self.memory);
        self.steps += pieces.len() as u64 / 32;
        self.note_visit(array, here, Lanes::only(lane), first, || place(hull.start));
    }

    /// Checks a request to shared memory against the work in the background.
    #[inline(never)]
    pub(super) fn check_beside_engines(&mut self, event: &Event, array: ArrayId, mode: Mode) {
        let (here, request, actor) = (event.here, event.request, Actor::from(mode));
        let first = Stamp::new(
            self.timeline.now(),
            here.warp.thread(0),
            mode,
            here.location.line,
        );
        self.note_visit(array, here, request.lanes, first, || {
            event.element_at(request.start)
        });
        let (order, tiles) = (
            &self.running.order,
            &watch(&mut self.arrays, array, event.array).tiles,
        );
        // Lanes mostly know the same, and one can then stand for the rest.
        let found = order.alike(here.warp, request.lanes).find_map(|lanes| {
            let offsets = Vec::from_iter(lanes.into_iter().map(|lane| request.offset(lane)));
            let known = |agent| order.known(here.warp.thread(lanes.first()), agent);
            Some((
                lanes,
                tiles.find(
                    &offsets,
                    request.start..request.end(),
                    actor.writes(),
                    known,
                )?,
            ))
        });
        if let Some((
            lanes,
            Unfinished {
                offset,
                stamp,
                engine,
            },
        )) = found
        {
            let lane = (lanes & Lanes::those(|lane| request.offset(lane) == offset)).first();
            let later = (here.party(lane), actor);
            self.clash(
                (array, event.element_at(offset)),
                later,
                (stamp, engine.into()),
                Trouble::Unordered,
            );
        }
    }

    /// The running block's last thread has exited. Every visit to its memory must be over.
    pub fn end_block(&mut self, exit: Location) {
        let Resident {
            order, background, ..
        } = &mut self.running;
        background.exit = Some(exit);
        if background.visits.is_empty() {
            return;
        }
        let (known, host) = (order.known_to_any(), order.view.block);
        for (
            (_, _, mask),
            Visit {
                party,
                stamp,
                place,
            },
        ) in std::mem::take(&mut background.visits)
        {
            let mut lanes = Lanes::from_mask(mask).into_iter();
            if lanes.any(|lane| !covers(&[&known], stamp.of_lane(lane), &self.timeline)) {
                return self.report_departure(party, place, host, exit);
            }
        }
    }

    fn note_visit(
        &mut self,
        array: ArrayId,
        here: Here,
        lanes: Lanes,
        stamp: Stamp,
        place: impl FnOnce() -> Element,
    ) {
        if self.cluster_size == 1 || self.running.shared.contains(&array) {
            return;
        }
        let Some(host) = self.cluster().find(|it| it.shared.contains(&array)) else {
            return;
        };
        let (party, place, block) = (here.party(lanes.first()), place(), host.order.view.block);
        if let Some(exit) = host.background.exit {
            return self.report_departure(party, place, block, exit);
        }
        let visitor = (here.block.0, here.warp.0, lanes.mask());
        host.background.visits.insert(
            visitor,
            Visit {
                party,
                stamp,
                place,
            },
        );
    }

    fn report_departure(
        &mut self,
        visitor: Party,
        place: Element,
        host: BlockIndex,
        exit: Location,
    ) {
        self.fault.get_or_insert(
            PipelineFault::Departure {
                visitor,
                place,
                host,
                exit,
            }
            .into(),
        );
    }

    #[cold]
    fn clash(
        &mut self,
        (array, place): (ArrayId, Element),
        later: (Party, Actor),
        (stamp, actor): (Stamp, Actor),
        trouble: Trouble,
    ) {
        let thread = Thread {
            block: self.timeline.block_at(stamp.time()),
            index: stamp.thread(),
        };
        let host = self.cluster().find(|it| it.shared.contains(&array));
        let host = host.map_or(later.0.thread.block, |it| it.order.view.block);
        let earlier = (
            Party {
                thread,
                location: Location::at(stamp.line()),
            },
            actor,
        );
        self.fault.get_or_insert(
            PipelineFault::Clash(Clash {
                place,
                host,
                later,
                earlier,
                trouble,
            })
            .into(),
        );
    }
}
