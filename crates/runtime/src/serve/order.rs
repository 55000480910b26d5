//! The order that CUDA promises between streams, events and host threads.

use std::{collections::HashMap, rc::Rc, time::Instant};

use super::{
    DEVICES,
    call::Origin,
    clock::{Actor, Clock, Stamp},
};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum StreamId {
    /// A device's default stream. It waits for all blocking streams, and they wait for it.
    Legacy {
        device: usize,
    },
    PerThread {
        device: usize,
        thread: u64,
    },
    Made {
        handle: u64,
    },
}

pub struct Stream {
    /// What findings call it.
    pub label: String,
    pub device: usize,
    pub is_blocking: bool,
    pub priority: u32,
    /// Its own actor, and then those of the branches of the graphs that it runs.
    actors: Vec<Actor>,
    clock: Clock,
}

pub struct Event {
    pub device: usize,
    pub is_timed: bool,
    /// The work before its last record, and when the simulator had done that.
    pub record: Option<(Clock, Instant)>,
}

#[derive(Default)]
struct Device {
    all: Clock,
    blocking: Clock,
}

#[derive(Default)]
pub struct Order {
    pub streams: HashMap<StreamId, Stream>,
    pub events: HashMap<u64, Event>,
    /// The streams and events that are no more, and the calls that destroyed them.
    pub destroyed: HashMap<u64, Rc<Origin>>,
    devices: [Device; DEVICES],
    actors: usize,
    /// What each running host thread has waited for.
    threads: HashMap<u64, Clock>,
    /// The same for threads that have ended, by their `pthread_t`.
    ended: HashMap<u64, Clock>,
    any_thread: Clock,
    /// Where threads wait for one another unseen, what one knows must count for all.
    threads_are_one: bool,
    /// For each stream or event, the work that its last query was told is not ready.
    polled: HashMap<u64, Clock>,
}

impl Order {
    pub fn new(threads_are_one: bool) -> Self {
        Self {
            threads_are_one,
            ..Self::default()
        }
    }

    pub fn add_stream(
        &mut self,
        id: StreamId,
        device: usize,
        label: impl FnOnce() -> String,
    ) -> &mut Stream {
        self.streams.entry(id).or_insert_with(|| Stream {
            label: label(),
            device,
            is_blocking: true,
            priority: 0,
            actors: Vec::new(),
            clock: Clock::default(),
        })
    }

    /// The actor of a stream's branch. Branch 0 is the stream itself.
    pub fn actor(&mut self, id: StreamId, branch: usize) -> Actor {
        let mut spare = Vec::new();
        let actors = self
            .streams
            .get_mut(&id)
            .map_or(&mut spare, |it| &mut it.actors);
        while actors.len() <= branch {
            actors.push(Actor(self.actors));
            self.actors += 1;
        }
        actors[branch]
    }

    /// All that the next piece of work in a stream comes after.
    pub fn before_next(&self, thread: u64, id: StreamId) -> Clock {
        let (stream, mut clock) = (&self.streams[&id], self.known_to(thread).clone());
        clock.join(&stream.clock);
        let legacy = StreamId::Legacy {
            device: stream.device,
        };
        if id == legacy {
            clock.join(&self.devices[stream.device].blocking);
        } else if let Some(legacy) = self.streams.get(&legacy).filter(|_| stream.is_blocking) {
            clock.join(&legacy.clock);
        }
        clock
    }

    /// Puts all later work of a stream after `clock`.
    pub fn append(&mut self, id: StreamId, clock: &Clock) {
        if let Some(stream) = self.streams.get_mut(&id) {
            let device = &mut self.devices[stream.device];
            stream.clock.join(clock);
            device.all.join(clock);
            if stream.is_blocking {
                device.blocking.join(clock);
            }
        }
    }

    pub fn all_work_of(&self, device: usize) -> Clock {
        self.devices[device].all.clone()
    }

    pub fn known_to(&self, thread: u64) -> &Clock {
        let own = self.threads.get(&thread).filter(|_| !self.threads_are_one);
        own.unwrap_or(&self.any_thread)
    }

    pub fn known_to_any_thread(&self) -> &Clock {
        &self.any_thread
    }

    /// Whether all work that can still be asked for will come after this piece.
    pub fn is_known_to_all_threads(&self, stamp: Stamp) -> bool {
        self.any_thread.includes(stamp)
            && self
                .threads
                .keys()
                .all(|&it| self.known_to(it).includes(stamp))
    }

    pub fn host_learns(&mut self, thread: u64, clock: &Clock) {
        self.any_thread.join(clock);
        if let Some(own) = self.threads.get_mut(&thread) {
            own.join(clock);
        }
    }

    /// Whether a query of a stream or event says that this work is done. Work that the host has not
    /// waited for is not ready the first time, so that a program which assumes it is shows that.
    pub fn poll(&mut self, thread: u64, handle: u64, work: &Clock) -> bool {
        self.known_to(thread).covers(work)
            || self
                .polled
                .insert(handle, work.clone())
                .is_some_and(|it| it.covers(work))
    }

    pub fn thread_starts(&mut self, parent: u64, child: u64) {
        let known = self.known_to(parent).clone();
        self.threads.insert(parent, known.clone());
        self.threads.insert(child, known);
    }

    pub fn thread_ends(&mut self, thread: u64, id: u64) {
        self.ended
            .extend(self.threads.remove(&thread).map(|known| (id, known)));
    }

    pub fn thread_joins(&mut self, thread: u64, id: u64) {
        let known = self
            .ended
            .remove(&id)
            .unwrap_or_else(|| self.any_thread.clone());
        self.host_learns(thread, &known);
    }
}
