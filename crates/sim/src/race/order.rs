//! What comes before what, for the threads of one block.
//!
//! Order is kept at the coarsest level that can express it. A block's last barrier is one number.
//! What whole warps have learnt of each other is a number for each pair of warps. Vector clocks for
//! single threads appear only once a kernel uses fences, or only some lanes of a warp take part.

use super::clock::Clock;
use super::stamp::{Mode, Stamp, Time, Timeline};
use crate::lanes::{self, Lanes};
use crate::program::Scope;
use crate::thread::{BlockIndex, ThreadIndex, WarpIndex};

/// For each lane of a warp or each warp of a block, the time up to which its accesses are known.
type Times = [Time; 32];

#[inline(always)]
fn later(one: &Times, other: &Times) -> Times {
    lanes::row(|index| one[index].max(other[index]))
}

/// Whose accesses an entry of a clock stands for.
#[derive(Clone, Copy)]
enum Member {
    Thread(ThreadIndex),
    Warp(WarpIndex),
    Block,
}

fn key(block: BlockIndex, member: Member) -> u64 {
    let member = match member {
        Member::Thread(thread) => thread.0,
        Member::Warp(warp) => 1024 + warp.0,
        Member::Block => 2047,
    };
    (block.0 << 11 | member as u64) % AGENTS
}

/// The keys from here on are those of agents.
const AGENTS: u64 = 1 << 62;
/// With this bit, a member's key tells up to when a proxy fence has followed its accesses.
const FENCED: u64 = 1 << 63;

/// Some work in the background that ends in order: the copies that report to one barrier, the bulk
/// stores of a thread, or the products of a warp.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Agent(pub u64);

impl Agent {
    pub fn key(self) -> u64 {
        AGENTS | self.0
    }
}

/// A block's place in time.
#[derive(Clone, Copy, Default)]
pub struct View {
    pub block: BlockIndex,
    /// When it first ran.
    started: Time,
    /// Since when it has been running.
    resumed: Time,
    /// When it last passed a barrier of all its threads.
    pub barrier: Time,
}

impl View {
    /// The view of shared memory, in which every stamp is the block's own or out of date.
    pub fn private(self) -> View {
        View {
            started: Time::default(),
            resumed: Time::default(),
            ..self
        }
    }

    /// Whether a thread of this block made the access.
    #[inline(always)]
    pub fn owns(&self, stamp: Stamp, timeline: &Timeline) -> bool {
        let time = stamp.time();
        time >= self.resumed || time >= self.started && timeline.block_at(time) == self.block
    }
}

#[derive(Clone, Default)]
struct WarpOrder {
    /// What all its lanes know of each warp. Its own entry is when they last synchronised.
    warps: Times,
    /// What each lane knows of each other lane, beyond that.
    lanes: Option<Box<[Times; 32]>>,
}

/// What a thread has learnt through memory, and what its next atomic would pass on.
#[derive(Clone, Default)]
struct Knowledge {
    acquired: Clock,
    /// The signal read last, and its series. It is kept apart because a spinning thread reads many
    /// of one series, each of which takes the place of the one before.
    latest: (u64, Clock),
    /// If it has read a signal with no fence since, the part of all that which its cache cannot hide.
    fresh: Option<Clock>,
    released: Signal,
}

impl Knowledge {
    /// All that it has acquired.
    fn gathered(&mut self) -> &mut Clock {
        self.acquired.join(&std::mem::take(&mut self.latest).1);
        &mut self.acquired
    }

    /// Learns of something that no cache can hide.
    fn learn(&mut self, news: &Clock) {
        self.acquired.join(news);
        self.fresh.iter_mut().for_each(|fresh| fresh.join(news));
    }
}

/// What an atomic leaves at its address for those who read it.
#[derive(Clone, Default)]
pub struct Signal {
    /// For any thread.
    device: Clock,
    /// For the threads of `block`.
    local: Clock,
    block: BlockIndex,
    /// Signals of one series only ever grow.
    series: u64,
}

impl Signal {
    pub fn new(series: u64) -> Signal {
        Signal {
            series,
            ..Signal::default()
        }
    }

    pub fn join(&mut self, other: &Signal) {
        self.device.join(&other.device);
        if self.block != other.block && !other.local.is_empty() {
            (self.block, self.local) = (other.block, Clock::default());
        }
        self.local.join(&other.local);
    }
}

/// What the threads know that have reached a named barrier, or a barrier in memory.
#[derive(Clone, Default)]
pub struct Arrivals {
    warps: Times,
    rest: Clock,
}

impl Arrivals {
    /// Adds what is known in another block, or of an agent.
    pub fn add(&mut self, news: &Clock) {
        self.rest.join(news);
    }
}

#[derive(Default)]
pub struct Order {
    pub view: View,
    size: usize,
    warps: Vec<WarpOrder>,
    /// Empty until some thread has any.
    threads: Vec<Knowledge>,
    /// Whether the threads' knowledge may differ.
    is_uneven: bool,
}

impl Order {
    /// The order of a block of `size` threads that starts now.
    pub fn new(block: BlockIndex, size: usize, timeline: &mut Timeline) -> Order {
        let now = timeline.switch_to(block);
        Order {
            view: View {
                block,
                started: now,
                resumed: now,
                barrier: now,
            },
            size,
            warps: vec![WarpOrder::default(); size.div_ceil(32)],
            ..Order::default()
        }
    }

    /// Gives the coming time to this block.
    pub fn resume(&mut self, timeline: &mut Timeline) {
        self.view.resumed = timeline.switch_to(self.view.block);
    }

    /// Whether the access `earlier` happens before whatever `thread` does now.
    #[inline(always)]
    pub fn precedes(
        &self,
        earlier: Stamp,
        thread: ThreadIndex,
        view: &View,
        timeline: &Timeline,
    ) -> bool {
        let (time, other) = (earlier.time(), earlier.thread());
        if earlier.mode() == Mode::Copy {
            return false;
        }
        if view.owns(earlier, timeline) {
            if time < view.barrier || other == thread {
                return true;
            }
            let known = &self.warps[thread.warp().0];
            if time < known.warps[other.warp().0 % 32] {
                return true;
            }
            if let Some(lanes) = &known.lanes
                && other.warp() == thread.warp()
                && time < lanes[thread.lane()][other.lane()]
            {
                return true;
            }
        }
        let knowledge = self.threads.get(thread.0);
        knowledge.is_some_and(|knowledge| {
            covers(
                &[&knowledge.acquired, &knowledge.latest.1],
                earlier,
                timeline,
            )
        })
    }

    /// Whether `thread` may still find in its cache what was there before another block's `earlier`
    /// store, since it has passed no fence after learning of that.
    #[inline(always)]
    pub fn may_miss(&self, earlier: Stamp, thread: ThreadIndex, timeline: &Timeline) -> bool {
        let fresh = self
            .threads
            .get(thread.0)
            .and_then(|knowledge| knowledge.fresh.as_ref());
        fresh.is_some_and(|fresh| {
            !self.view.owns(earlier, timeline) && !covers(&[fresh], earlier, timeline)
        })
    }

    /// All threads pass a barrier.
    pub fn barrier(&mut self, timeline: &mut Timeline) {
        self.view.barrier = timeline.tick();
        if std::mem::take(&mut self.is_uneven) {
            self.pool((0..self.threads.len()).map(ThreadIndex));
        }
    }

    /// Some lanes of a warp pass a `__syncwarp`.
    pub fn synchronize(&mut self, warp: WarpIndex, lanes: Lanes, timeline: &mut Timeline) {
        let now = timeline.tick();
        if self.is_whole(warp, lanes) {
            self.warps[warp.0].warps[warp.0] = now;
        } else {
            let known = self.warps[warp.0].lanes.get_or_insert_default();
            let mut common = lanes::row(|lane| {
                if lanes.has(lane) {
                    now
                } else {
                    Time::default()
                }
            });
            for lane in lanes {
                common = later(&common, &known[lane]);
            }
            for lane in lanes {
                known[lane] = common;
            }
        }
        if self.is_uneven {
            self.pool(lanes.into_iter().map(|lane| warp.thread(lane)));
        }
    }

    /// Some lanes of a warp exchange values. That orders nothing by itself, but one of them may have
    /// waited or signalled for all, as in the wide tiles of cooperative groups.
    pub fn exchange(&mut self, warp: WarpIndex, lanes: Lanes) {
        if !self.is_uneven {
            return;
        }
        let threads = lanes.into_iter().map(|lane| warp.thread(lane));
        let mut pooled = self.pooled(threads.clone());
        let Signal { device, local, .. } = std::mem::take(&mut pooled.released);
        pooled.learn(&device);
        pooled.learn(&local);
        for thread in threads {
            let known = &mut self.threads[thread.0];
            (known.acquired, known.fresh) = (pooled.acquired.clone(), pooled.fresh.clone());
        }
    }

    /// Some lanes of a warp reach a barrier, and leave there all that came before them.
    #[inline(always)]
    pub fn arrive(
        &mut self,
        warp: WarpIndex,
        lanes: Lanes,
        arrivals: &mut Arrivals,
        timeline: &mut Timeline,
    ) {
        let (now, is_whole) = (timeline.tick(), self.is_whole(warp, lanes));
        arrivals.warps = later(&arrivals.warps, &self.warps[warp.0].warps);
        if is_whole {
            arrivals.warps[warp.0] = now;
        }
        if !is_whole || self.has_clocks() {
            let mut previous = Clock::default();
            for thread in lanes.into_iter().map(|lane| warp.thread(lane)) {
                let known = self.acquired(thread);
                if !known.is(&previous) {
                    arrivals.rest.join(&known);
                    previous = known;
                }
                if !is_whole {
                    self.add_known_lanes(thread, &mut arrivals.rest);
                    arrivals
                        .rest
                        .raise(key(self.view.block, Member::Thread(thread)), now);
                }
            }
        }
    }

    /// Some lanes of a warp get past such a barrier, and learn what was left there.
    #[inline(always)]
    pub fn depart(&mut self, warp: WarpIndex, lanes: Lanes, arrivals: &Arrivals) {
        let mut news = arrivals.rest.clone();
        if self.is_whole(warp, lanes) {
            let known = &mut self.warps[warp.0].warps;
            *known = later(known, &arrivals.warps);
        } else {
            self.add_warps(&arrivals.warps, &mut news);
        }
        if news.is_empty() {
            return;
        }
        // Lanes mostly know the same, and can then share the result.
        let (mut before, mut after) = (Clock::default(), news.clone());
        for lane in lanes {
            let knowledge = self.knowledge(warp.thread(lane));
            knowledge
                .fresh
                .iter_mut()
                .for_each(|fresh| fresh.join(&news));
            let known = knowledge.gathered();
            if !known.is(&before) {
                (before, after) = (known.clone(), known.clone());
                after.join(&news);
            }
            *known = after.clone();
        }
    }

    /// After a fence, a thread's atomics pass on all that came before it.
    pub fn fence(&mut self, warp: WarpIndex, lanes: Lanes, scope: Scope, timeline: &mut Timeline) {
        let (now, block) = (timeline.tick(), self.view.block);
        let mut previous: Option<(Clock, Clock)> = None;
        for thread in lanes.into_iter().map(|lane| warp.thread(lane)) {
            // Lanes mostly know the same, and can then share most of a clock.
            let acquired = self.acquired(thread);
            let mut past = match previous.take() {
                Some((known, past)) if known.is(&acquired) => past,
                _ => {
                    let mut past = acquired.clone();
                    past.raise(key(block, Member::Block), self.view.barrier);
                    self.add_warps(&self.warps[warp.0].warps, &mut past);
                    past
                }
            };
            previous = Some((acquired, past.clone()));
            self.add_known_lanes(thread, &mut past);
            past.raise(key(block, Member::Thread(thread)), now);
            let Knowledge {
                released, fresh, ..
            } = self.knowledge(thread);
            match scope {
                Scope::Block => (released.block, released.local) = (block, past),
                Scope::Device => {
                    *fresh = None;
                    *released = Signal {
                        device: past,
                        ..Signal::default()
                    }
                }
            }
        }
    }

    /// What an atomic of this thread passes on, if anything.
    pub fn signal(&self, thread: ThreadIndex) -> Option<&Signal> {
        let released = &self.threads.get(thread.0)?.released;
        (!released.device.is_empty() || !released.local.is_empty()).then_some(released)
    }

    /// A thread reads an address that carries `signal`. Unless the read `acquires`, its plain
    /// loads need a fence before they can rely on that.
    pub fn read_signal(&mut self, thread: ThreadIndex, signal: &Signal, acquires: bool) {
        let is_local = signal.block == self.view.block;
        let knowledge = self.knowledge(thread);
        match (&mut knowledge.fresh, acquires) {
            (Some(fresh), true) => fresh.join(&signal.device),
            (None, false) if !signal.device.is_empty() => {
                knowledge.fresh = Some(knowledge.gathered().clone())
            }
            _ => {}
        }
        if knowledge.latest.0 != signal.series {
            knowledge.gathered();
        }
        knowledge.latest = (signal.series, signal.device.clone());
        if is_local {
            knowledge.learn(&signal.local);
        }
    }

    /// How many threads the block has.
    pub fn size(&self) -> usize {
        self.size
    }

    /// Whether any thread has fenced or acquired.
    pub fn has_clocks(&self) -> bool {
        !self.threads.is_empty()
    }

    /// Whether `lanes` are all the threads of the warp. A block's last warp may have fewer than 32.
    fn is_whole(&self, warp: WarpIndex, lanes: Lanes) -> bool {
        (Lanes::below(self.size - warp.thread(0).0) - lanes).is_empty()
    }

    fn knowledge(&mut self, thread: ThreadIndex) -> &mut Knowledge {
        self.threads
            .resize_with(self.warps.len() * 32, Knowledge::default);
        self.is_uneven = true;
        &mut self.threads[thread.0]
    }

    /// What a thread has learnt through memory.
    fn acquired(&mut self, thread: ThreadIndex) -> Clock {
        let knowledge = self.threads.get_mut(thread.0);
        knowledge
            .map(|it| it.gathered().clone())
            .unwrap_or_default()
    }

    /// Adds to a clock what is known of the block's warps, beyond its last barrier.
    fn add_warps(&self, times: &Times, clock: &mut Clock) {
        for (warp, &time) in times[..self.warps.len()].iter().enumerate() {
            if time > self.view.barrier {
                clock.raise(key(self.view.block, Member::Warp(WarpIndex(warp))), time);
            }
        }
    }

    /// Adds to a clock what a thread knows of single lanes of its warp.
    fn add_known_lanes(&self, thread: ThreadIndex, clock: &mut Clock) {
        let (warp, known) = (thread.warp(), &self.warps[thread.warp().0]);
        let Some(lanes) = &known.lanes else { return };
        for (lane, &time) in lanes[thread.lane()].iter().enumerate() {
            if time > self.view.barrier.max(known.warps[warp.0]) {
                clock.raise(
                    key(self.view.block, Member::Thread(warp.thread(lane))),
                    time,
                );
            }
        }
    }

    /// Threads that synchronise share what they know. They share their fences too, so that one
    /// of them may signal for all.
    fn pool(&mut self, threads: impl Iterator<Item = ThreadIndex> + Clone) {
        let pooled = self.pooled(threads.clone());
        threads.for_each(|thread| self.threads[thread.0] = pooled.clone());
    }

    /// What some threads know between them.
    fn pooled(&mut self, threads: impl Iterator<Item = ThreadIndex> + Clone) -> Knowledge {
        let mut pooled = Knowledge::default();
        for thread in threads.clone() {
            pooled.acquired.join(self.threads[thread.0].gathered());
            pooled.released.join(&self.threads[thread.0].released);
        }
        let each = threads.map(|thread| &self.threads[thread.0]);
        if each.clone().any(|known| known.fresh.is_some()) {
            let fresh = pooled.fresh.insert(Clock::default());
            each.for_each(|known| fresh.join(known.fresh.as_ref().unwrap_or(&known.acquired)));
        }
        pooled
    }
}

/// What work in the background, and other blocks of the cluster, ask of it.
impl Order {
    /// All that has come before some lanes of a warp, in a form that holds in any block.
    pub fn publish(&mut self, warp: WarpIndex, lanes: Lanes, timeline: &mut Timeline) -> Clock {
        let mut arrivals = Arrivals::default();
        self.arrive(warp, lanes, &mut arrivals, timeline);
        self.add_warps(&arrivals.warps, &mut arrivals.rest);
        arrivals
            .rest
            .raise(key(self.view.block, Member::Block), self.view.barrier);
        arrivals.rest
    }

    /// After a proxy fence, engines see all that has come before the lanes. That is news like any
    /// other, so the fence may stand anywhere on the way from a store to the engine's start.
    pub fn fence_proxy(&mut self, warp: WarpIndex, lanes: Lanes, timeline: &mut Timeline) {
        let mut fenced = Arrivals::default();
        self.publish(warp, lanes, timeline).for_each(|key, time| {
            if key < AGENTS {
                fenced.rest.raise(key | FENCED, time);
            }
        });
        self.depart(warp, lanes, &fenced);
    }

    /// Whether a proxy fence stands between the access `earlier` and what `thread` does now.
    pub fn is_fenced(&self, earlier: Stamp, thread: ThreadIndex, timeline: &Timeline) -> bool {
        keys(earlier, timeline)
            .iter()
            .any(|key| earlier.time() < self.time_of(thread, key | FENCED))
    }

    /// The time before which all that an agent was given is over, as far as a thread knows.
    pub fn known(&self, thread: ThreadIndex, agent: Agent) -> Time {
        self.time_of(thread, agent.key())
    }

    /// Cuts some lanes of a warp into groups that have learnt the very same through memory.
    pub fn alike(&self, warp: WarpIndex, mut lanes: Lanes) -> impl Iterator<Item = Lanes> {
        let known = self
            .threads
            .get(warp.thread(0).0..)
            .filter(|it| !it.is_empty());
        std::iter::from_fn(move || {
            let first = (!lanes.is_empty()).then(|| lanes.first())?;
            let is_alike = |one: &Knowledge, other: &Knowledge| {
                one.acquired.is(&other.acquired) && one.latest.1.is(&other.latest.1)
            };
            let group =
                lanes & Lanes::those(|lane| known.is_none_or(|it| is_alike(&it[lane], &it[first])));
            lanes -= group;
            Some(group)
        })
    }

    /// What the block's threads know between them of other blocks.
    pub fn known_to_any(&mut self) -> Clock {
        self.pooled((0..self.threads.len()).map(ThreadIndex))
            .acquired
    }

    fn time_of(&self, thread: ThreadIndex, key: u64) -> Time {
        let knowledge = self.threads.get(thread.0);
        knowledge.map_or(Time::default(), |it| {
            it.acquired.get(key).max(it.latest.1.get(key))
        })
    }
}

/// The keys that may stand for the thread of an access.
fn keys(stamp: Stamp, timeline: &Timeline) -> [u64; 3] {
    let (block, thread) = (timeline.block_at(stamp.time()), stamp.thread());
    [
        Member::Block,
        Member::Warp(thread.warp()),
        Member::Thread(thread),
    ]
    .map(|member| key(block, member))
}

/// Whether one of the clocks has heard of an access.
#[inline(never)]
pub fn covers(clocks: &[&Clock], earlier: Stamp, timeline: &Timeline) -> bool {
    let known = |key| {
        clocks
            .iter()
            .map(|clock| clock.get(key))
            .max()
            .unwrap_or_default()
    };
    keys(earlier, timeline)
        .into_iter()
        .any(|key| earlier.time() < known(key))
}
