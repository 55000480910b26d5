//! The race detector's face. It hears of every access, and of all that creates order.

mod pipeline;

use super::clock;
use super::copies::Copies;
use super::history::{Conflict, History};
use super::observer::Observer;
use super::order::{Agent, Arrivals, Order, Signal};
use super::stamp::{Mode, Stamp, Timeline};
use super::tiles::Tiles;
use crate::budget::Work;
use crate::fault::{Fault, Hazard, Limit, Race};
use crate::lanes::Lanes;
use crate::launch::Plan;
use crate::listen::{Action, Event, Synchronisation};
use crate::memory::{Array, ArrayId, Home, PerArray, Seat, Spot};
use crate::program::{Cache, Location, Role, Strength};
use crate::ptx::Space;
use crate::thread::{BlockIndex, Party, Thread};
use pipeline::Background;
use std::collections::{BTreeMap, HashMap};

/// What is kept of an array.
struct Watched {
    history: History,
    tiles: Tiles,
    /// What fenced atomics have left at each offset.
    signals: HashMap<u32, Signal>,
    /// Its part of the detector's `memory`.
    memory: usize,
}

impl Watched {
    /// Brings its part of the detector's `total` up to date.
    fn recount(&mut self, total: &mut usize) {
        let memory = self.history.memory() + self.tiles.memory() + 256 * self.signals.len();
        *total = *total + memory - std::mem::replace(&mut self.memory, memory);
    }
}

/// What has been left at a barrier in memory.
#[derive(Default)]
struct Phases {
    /// By all arrivals so far.
    pending: Arrivals,
    /// By those of the phases that are complete.
    complete: Option<Arrivals>,
    /// How many threads do nothing until the present phase is over.
    waiting: usize,
    /// Who makes the bulk copies that report to it.
    agent: Option<Agent>,
}

impl Phases {
    fn end(&mut self) {
        (self.complete, self.waiting) = (Some(self.pending.clone()), 0);
    }
}

/// What is kept of a block while it runs.
#[derive(Default)]
struct Resident {
    order: Order,
    shared: Vec<ArrayId>,
    copies: Vec<Copies>,
    named_barriers: BTreeMap<usize, Arrivals>,
    background: Background,
}

pub struct Detector {
    timeline: Timeline,
    arrays: PerArray<Watched>,
    running: Resident,
    /// The blocks that wait for their next turn, by seat. That of the running one is empty.
    seats: Vec<Resident>,
    seat: usize,
    barriers_in_memory: BTreeMap<Spot, Phases>,
    cluster_size: usize,
    /// Whether a block's threads are the only users of its shared memory.
    is_shared_private: bool,
    /// How many agents have been given work.
    agents: u64,
    /// A mistake that must stop the launch.
    fault: Option<Box<Fault>>,
    /// How many signals have been left, which gives each new series its number.
    releases: u64,
    /// The slow steps since the work was last taken.
    steps: u64,
    memory: usize,
    memory_limit: usize,
    /// The first race in shared memory, and the first in global memory.
    races: Vec<Race>,
}

impl Detector {
    pub fn new(plan: &Plan) -> Detector {
        clock::take_work();
        Detector {
            timeline: Timeline::default(),
            arrays: PerArray::default(),
            running: Resident::default(),
            seats: vec![Resident::default()],
            seat: 0,
            barriers_in_memory: BTreeMap::new(),
            cluster_size: plan.clusters.size(),
            is_shared_private: plan.clusters.size() == 1 && !plan.scene.program.has_pipelines,
            agents: 0,
            fault: None,
            releases: 0,
            steps: 0,
            memory: 0,
            memory_limit: plan.terms.race_memory,
            races: Vec::new(),
        }
    }

    /// A new block takes a seat, and with it the shared arrays that the last one had.
    pub fn start_block(&mut self, seat: &Seat, block: BlockIndex, threads: usize) {
        self.switch_seat(seat);
        let has_abandoned_copies = self.running.copies.iter().any(|copies| copies.len() > 0);
        self.barriers_in_memory
            .retain(|barrier, _| !seat.arrays.contains(&barrier.array));
        for &array in &seat.arrays {
            if has_abandoned_copies || !self.is_shared_private {
                self.forget(array);
            } else if let Some(watched) = self.arrays.get_mut(array) {
                watched.history.hand_over();
                watched.signals.clear();
            }
        }
        self.running = Resident {
            order: Order::new(block, threads, &mut self.timeline),
            shared: seat.arrays.clone(),
            copies: Vec::from_iter((0..threads.div_ceil(32)).map(|_| Copies::default())),
            ..Resident::default()
        };
    }

    /// The block in a seat begins a turn. Until the next, all that is heard is that block's.
    pub fn resume_block(&mut self, seat: &Seat) {
        self.switch_seat(seat);
        self.running.order.resume(&mut self.timeline);
    }

    /// An array is freed.
    pub fn forget(&mut self, array: ArrayId) {
        self.memory -= self
            .arrays
            .remove(array)
            .map_or(0, |watched| watched.memory);
    }

    pub fn synchronisation(&mut self, step: Synchronisation) {
        let Resident {
            order,
            copies,
            named_barriers,
            ..
        } = &mut self.running;
        let timeline = &mut self.timeline;
        match step {
            Synchronisation::Barrier(number) => {
                named_barriers.remove(&number);
                self.pass_barrier();
            }
            Synchronisation::ReachNamed(number, warp) => {
                order.synchronize(warp, Lanes::ALL, timeline);
                order.arrive(
                    warp,
                    Lanes::ALL,
                    named_barriers.entry(number).or_default(),
                    timeline,
                );
            }
            Synchronisation::OpenNamed(number, warps) => {
                let arrivals = named_barriers.remove(&number).unwrap_or_default();
                for warp in warps.iter() {
                    order.depart(warp, Lanes::ALL, &arrivals);
                    self.steps += 4;
                }
            }
            Synchronisation::Warp(warp, lanes) => order.synchronize(warp, lanes, timeline),
            Synchronisation::Exchange(warp, lanes) => order.exchange(warp, lanes),
            Synchronisation::Fence(warp, lanes, scope) => order.fence(warp, lanes, scope, timeline),
            Synchronisation::Pipeline(step) => self.step_pipeline(step),
            Synchronisation::CommitCopies(warp, lanes) => copies[warp.0].commit(lanes),
            Synchronisation::AwaitCopies(warp, lanes, groups) => {
                self.steps += copies[warp.0].len() as u64 / 4;
                copies[warp.0].wait(groups, lanes, |copy, due| {
                    if let Some(watched) = self.arrays.get_mut(copy.array) {
                        watched.history.land(
                            &copy.request,
                            due,
                            timeline.now(),
                            copy.lanes.is_empty(),
                        );
                    }
                });
            }
        }
    }

    #[inline(always)]
    pub fn access(&mut self, event: &Event) {
        if let Home::Stored(array, space @ (Space::Global | Space::Shared)) = event.home
            && event.access.role != Role::Speculation
        {
            match (event.action, event.access.strength) {
                (Action::Read, Strength::Weak) => self.check(event, array, space, Mode::Read),
                (Action::Write { .. }, Strength::Weak) => {
                    self.check(event, array, space, Mode::Write)
                }
                _ => self.other_access(&{ *event }, array, space),
            }
        }
    }

    /// The work since the last call, unless the detector has run out of memory.
    pub fn take_work(&mut self) -> Result<Work, Limit> {
        if self.memory + clock::bytes_in_use() > self.memory_limit {
            return Err(Limit::RaceMemory(self.memory_limit));
        }
        Ok(Work::Ordering {
            steps: std::mem::take(&mut self.steps),
            nodes: clock::take_work(),
        })
    }

    /// Whether threads have synchronised so often that stamps cannot tell the time much longer.
    pub fn is_out_of_time(&self) -> bool {
        self.timeline.is_exhausted()
    }

    pub fn has_found(&self) -> bool {
        !self.races.is_empty()
    }

    pub fn finish(self) -> Vec<Race> {
        self.races
    }

    fn switch_seat(&mut self, seat: &Seat) {
        if seat.number >= self.seats.len() {
            self.seats.resize_with(seat.number + 1, Resident::default);
        }
        if seat.number != self.seat {
            let next = std::mem::take(&mut self.seats[seat.number]);
            self.seats[self.seat] = std::mem::replace(&mut self.running, next);
            self.seat = seat.number;
        }
    }

    /// Anything but a plain load or store. Most of these create order as well as needing it.
    #[inline(never)]
    fn other_access(&mut self, event: &Event, array: ArrayId, space: Space) {
        let (warp, lanes, strength) = (event.here.warp, event.request.lanes, event.access.strength);
        let mode = match event.action {
            Action::Read => {
                self.pass_signals(event, array, lanes, Lanes::NONE);
                match strength {
                    Strength::Weak | Strength::Volatile => Mode::Read,
                    Strength::Poll => Mode::Poll,
                    Strength::Wait | Strength::Atomic(_) => Mode::AtomicRead,
                }
            }
            Action::Write { .. } => match strength {
                Strength::Weak => Mode::Write,
                Strength::Atomic(scope) => Mode::atomic(scope),
                _ if self
                    .running
                    .order
                    .signal(warp.thread(lanes.first()))
                    .is_some() =>
                {
                    Mode::Atomic
                }
                _ => Mode::VolatileWrite,
            },
            Action::Update {
                scope,
                is_result_used,
                stored,
                ..
            } => {
                let readers = if is_result_used { lanes } else { Lanes::NONE };
                self.pass_signals(event, array, readers, stored);
                Mode::atomic(scope)
            }
            Action::Copy { .. } => {
                if let Some(oldest) = self.running.copies[warp.0].start(array, event.request)
                    && let Some(watched) = self.arrays.get_mut(oldest.array)
                {
                    let now = self.timeline.now();
                    watched
                        .history
                        .land(&oldest.request, oldest.lanes, now, true);
                }
                Mode::Copy
            }
            // These need only come after the barrier's initialisation, as reads would.
            Action::Arrive { completes, waits } => {
                self.arrive_in_memory(event, array, space, completes, waits);
                return;
            }
            Action::Test { passed } => {
                let offset = event.request.start;
                let phases = self.barriers_in_memory.get(&Spot { array, offset });
                if let Some(Phases {
                    complete: Some(arrivals),
                    ..
                }) = phases.filter(|_| !passed.is_empty())
                {
                    self.running.order.depart(warp, passed, arrivals);
                }
                Mode::Read
            }
        };
        self.check(event, array, space, mode);
        if matches!(event.action, Action::Write { .. }) && mode != Mode::Write {
            self.replace_signals(event, array);
        }
    }

    fn arrive_in_memory(
        &mut self,
        event: &Event,
        array: ArrayId,
        space: Space,
        completes: bool,
        waits: bool,
    ) {
        self.check(event, array, space, Mode::Read);
        let Resident { order, shared, .. } = &mut self.running;
        let (warp, lanes, offset) = (event.here.warp, event.request.lanes, event.request.start);
        let phases = self
            .barriers_in_memory
            .entry(Spot { array, offset })
            .or_default();
        if shared.contains(&array) {
            order.arrive(warp, lanes, &mut phases.pending, &mut self.timeline);
        } else {
            phases
                .pending
                .add(&order.publish(warp, lanes, &mut self.timeline));
        }
        phases.waiting += usize::from(waits) * lanes.count() as usize;
        if !completes {
            return;
        }
        if phases.waiting == order.size() && phases.agent.is_none() && self.cluster_size == 1 {
            // The whole block waits, just as at a `__syncthreads()`.
            *phases = Phases::default();
            self.pass_barrier();
        } else {
            phases.end();
        }
    }

    /// All threads of the block pass a barrier.
    fn pass_barrier(&mut self) {
        self.running.order.barrier(&mut self.timeline);
        // The barrier says nothing to the rest of a cluster.
        for &array in self
            .running
            .shared
            .iter()
            .filter(|_| self.cluster_size == 1)
        {
            if let Some(watched) = self.arrays.get_mut(array) {
                watched.history.settle();
            }
        }
    }

    /// Lane by lane, `readers` learn what has been left at their address, and `writers` add to it
    /// what they knew at their last fence.
    fn pass_signals(&mut self, event: &Event, array: ArrayId, readers: Lanes, writers: Lanes) {
        let (order, signals) = (
            &mut self.running.order,
            &mut watch(&mut self.arrays, array, event.array).signals,
        );
        if signals.is_empty() && !order.has_clocks() {
            return;
        }
        for lane in readers | writers {
            let (thread, offset) = (event.here.warp.thread(lane), event.request.offset(lane));
            if readers.has(lane)
                && let Some(signal) = signals.get(&offset)
            {
                order.read_signal(thread, signal, event.access.acquires);
            }
            if writers.has(lane)
                && let Some(signal) = order.signal(thread)
            {
                self.releases += 1;
                self.steps += 1;
                signals
                    .entry(offset)
                    .or_insert(Signal::new(self.releases))
                    .join(signal);
            }
        }
    }

    /// Unlike an update, a store wipes out what earlier atomics had left at its address.
    fn replace_signals(&mut self, event: &Event, array: ArrayId) {
        if self.releases == 0 && !self.running.order.has_clocks() {
            return;
        }
        for lane in event.request.lanes {
            watch(&mut self.arrays, array, event.array)
                .signals
                .remove(&event.request.offset(lane));
            self.pass_signals(event, array, Lanes::NONE, Lanes::only(lane));
        }
    }

    /// Looks for a race, unless this space has had one.
    #[inline(always)]
    fn check(&mut self, event: &Event, array: ArrayId, space: Space, mode: Mode) {
        if self.has_found() && self.races.iter().any(|race| race.space == space) {
            return;
        }
        if space == Space::Shared && !self.is_shared_private {
            self.check_beside_engines(&{ *event }, array, mode);
        }
        let (order, timeline, here) = (&self.running.order, &self.timeline, event.here);
        let by = Observer {
            order,
            view: match space {
                Space::Shared if self.cluster_size == 1 => order.view.private(),
                _ => order.view,
            },
            timeline,
            stamp: Stamp::new(
                timeline.now(),
                here.warp.thread(0),
                mode,
                here.location.line,
            ),
            cache: match (space, event.access.strength) {
                (Space::Global, Strength::Weak) => event.access.cache,
                _ => Cache::Bypassed,
            },
        };
        let watched = watch(&mut self.arrays, array, event.array);
        let (history, request) = (&mut watched.history, event.request);
        let checked = match mode {
            Mode::Read | Mode::Poll | Mode::AtomicRead => history.read(request, &by),
            Mode::Atomic | Mode::BlockAtomic => {
                history.update(request, event.action.is_result_used(), &by)
            }
            Mode::Write | Mode::VolatileWrite | Mode::Copy => {
                history.write(request, event.action.altered(), &by)
            }
        };
        if mode != Mode::Read || history.has_worked {
            let twins = std::mem::take(&mut history.has_met_twins);
            self.steps += u64::from(twins) * u64::from(request.lanes.count());
            history.has_worked = false;
            watched.recount(&mut self.memory);
        }
        if let Err(conflict) = checked {
            let hazard = match by.cache {
                _ if by.races(conflict.earlier, conflict.lane) => Hazard::Unordered,
                Cache::ReadOnly => Hazard::ReadOnlyCache,
                _ => Hazard::Unfenced,
            };
            self.report(&{ *event }, space, mode, conflict, hazard);
        }
    }

    #[cold]
    fn report(
        &mut self,
        event: &Event,
        space: Space,
        mode: Mode,
        conflict: Conflict,
        hazard: Hazard,
    ) {
        let Conflict {
            lane,
            offset,
            earlier,
        } = conflict;
        let other = Thread {
            block: self.timeline.block_at(earlier.time()),
            index: earlier.thread(),
        };
        self.races.push(Race {
            hazard,
            space,
            element: event.element_at(offset),
            later: (event.here.party(lane), mode),
            earlier: (
                Party {
                    thread: other,
                    location: Location::at(earlier.line()),
                },
                earlier.mode(),
            ),
        });
    }
}

#[inline(always)]
fn watch<'w>(
    arrays: &'w mut PerArray<Watched>,
    array: ArrayId,
    declared: &Array,
) -> &'w mut Watched {
    arrays.get_or_insert_with(array, move || Watched {
        history: History::new(declared.bytes),
        tiles: Tiles::default(),
        signals: HashMap::new(),
        memory: 0,
    })
}
