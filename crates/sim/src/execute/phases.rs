//! What a cluster's barriers in memory keep beyond their eight bytes: the bytes that a phase waits
//! for, and enough of their history to tell what has gone wrong with one.
//!
//! A phase that counts bytes stays open until the cluster has nothing else to do. By then every
//! copy that could be meant for it has started, so a wrong count shows as one, and not as whatever
//! it would lead to.

use crate::fault::{Actor, BarrierState, Clash, PipelineFault, Tally};
use crate::lanes::Lanes;
use crate::listen::{Listeners, Pipeline, Synchronisation};
use crate::memory::{Element, Memory, Spot};
use crate::thread::{Party, Warps};
use std::collections::BTreeMap;

/// The bit of a barrier's state that holds the parity of its phase.
pub const PARITY: u64 = 1 << 63;

/// The state at the start of the next phase.
pub fn next_phase(state: u64) -> u64 {
    state ^ PARITY | (state & !PARITY) >> 32
}

pub fn state(memory: &Memory, Spot { array, offset }: Spot) -> u64 {
    let [low, high] = [0, 4].map(|word| memory[array].load(offset + word, 4).0);
    crate::lanes::join(low, high)
}

pub fn set_state(memory: &mut Memory, Spot { array, offset }: Spot, state: u64) {
    memory[array].put(offset, 4, state as u32);
    memory[array].put(offset + 4, 4, (state >> 32) as u32);
}

/// A wait that some lanes of a warp have got past.
#[derive(Clone, Copy)]
struct Look {
    party: Party,
    lanes: Lanes,
    /// How many phases had ended, and whether those lanes had seen as many before.
    ended: u64,
    is_repeat: bool,
}

/// The warps that have found a phase open, since there was last any news.
struct Waiters {
    first: Party,
    warps: Warps,
    news: u64,
}

#[derive(Default)]
pub struct Book {
    ended: u64,
    /// The bytes that this phase has been told to expect, and those that copies have brought.
    pub expected: Tally,
    pub delivered: Tally,
    /// The latest of each warp.
    looks: Vec<Option<Look>>,
    waiters: Option<Waiters>,
}

impl Book {
    pub fn counts_bytes(&self) -> bool {
        self.expected.bytes > 0 || self.delivered.bytes > 0
    }

    pub fn end_phase(&mut self) {
        self.ended += 1;
        (self.expected, self.delivered) = Default::default();
    }

    /// Lanes of the party's warp have found their phase over.
    #[inline(always)]
    pub fn note_pass(&mut self, party: Party, mut lanes: Lanes) {
        let (warp, ended) = (party.thread.index.warp().0, self.ended);
        self.looks.resize(self.looks.len().max(warp + 1), None);
        let before = self.looks[warp]
            .filter(|it| it.ended == ended)
            .map_or(Lanes::NONE, |it| it.lanes);
        let is_repeat = before.meets(lanes);
        lanes |= before;
        self.looks[warp] = Some(Look {
            party,
            lanes,
            ended,
            is_repeat,
        });
    }

    fn look_of(&self, party: Party) -> Option<Look> {
        let look = (*self.looks.get(party.thread.index.warp().0)?)?;
        (look.party.thread.block == party.thread.block).then_some(look)
    }
}

#[derive(Default)]
pub struct Phases {
    books: BTreeMap<Spot, Book>,
    /// How often something has happened that may end a wait.
    pub news: u64,
}

impl Phases {
    #[inline(always)]
    pub fn book(&mut self, barrier: Spot) -> &mut Book {
        self.books.entry(barrier).or_default()
    }

    /// Lanes of the party's warp have found their phase still open.
    pub fn note_wait(&mut self, barrier: Spot, first: Party) {
        let news = self.news;
        let waiters = &mut self.book(barrier).waiters;
        waiters.take_if(|it| it.news != news);
        let fresh = Waiters {
            first,
            warps: Warps::default(),
            news,
        };
        waiters
            .get_or_insert(fresh)
            .warps
            .add(first.thread.index.warp());
    }

    /// Ends a phase that counts bytes, if it has all those and all its arrivals.
    pub fn land(&mut self, barrier: Spot, memory: &mut Memory, listeners: &mut Listeners) {
        let (book, state) = (
            self.books.entry(barrier).or_default(),
            state(memory, barrier),
        );
        if book.counts_bytes() && book.expected.bytes == book.delivered.bytes && state as u32 == 0 {
            book.end_phase();
            set_state(memory, barrier, next_phase(state));
            listeners.synchronisation(Synchronisation::Pipeline(Pipeline::EndPhase(barrier)));
            self.news += 1;
        }
    }

    pub fn land_all(&mut self, memory: &mut Memory, listeners: &mut Listeners) {
        let open = self.books.iter().filter(|(_, book)| book.counts_bytes());
        for barrier in Vec::from_iter(open.map(|(&barrier, _)| barrier)) {
            self.land(barrier, memory, listeners);
        }
    }
}

/// Telling what has gone wrong.
impl Phases {
    pub fn describe(&self, barrier: Spot, memory: &Memory) -> BarrierState {
        let (book, state) = (&self.books[&barrier], state(memory, barrier));
        let needed = ((state & !PARITY) >> 32) as u32;
        BarrierState {
            place: Element {
                array: memory[barrier.array].array.clone(),
                offset: barrier.offset.into(),
                width: 8,
            },
            phase: book.ended,
            arrivals: needed.saturating_sub(state as u32),
            needed,
            expected: book.expected,
            delivered: book.delivered,
        }
    }

    /// The likeliest reason why threads wait and there is no news. It is none if nobody waits.
    pub fn explain_stall(&self, memory: &Memory) -> Option<PipelineFault> {
        let awaited = self.books.iter().filter_map(|(&barrier, book)| {
            let waiters = book.waiters.as_ref().filter(|it| it.news == self.news)?;
            Some((self.describe(barrier, memory), waiters))
        });
        let mut awaited = Vec::from_iter(awaited);
        // Where consumers and their producer wait for each other, the producer has to go first.
        awaited.sort_by_key(|(it, waiters)| {
            (
                it.arrivals < it.needed,
                it.arrivals == 0,
                waiters.warps.count(),
            )
        });
        let mut awaited = awaited
            .into_iter()
            .map(|(barrier, waiters)| (barrier, waiters.first));
        let (barrier, waiter) = awaited.next()?;
        if barrier.arrivals == barrier.needed && barrier.expected.bytes != barrier.delivered.bytes {
            return Some(PipelineFault::ByteCount {
                barrier,
                witness: waiter,
            });
        }
        let repeat = self.books.iter().find_map(|(&barrier, book)| {
            Some((
                barrier,
                *book.looks.iter().flatten().find(|look| look.is_repeat)?,
            ))
        });
        Some(match repeat.filter(|_| barrier.arrivals == 0) {
            Some((barrier, look)) => self.stale_wait(barrier, look, None, memory),
            None => PipelineFault::Stall {
                barrier,
                waiter,
                other: awaited.next().map(|it| it.1),
            },
        })
    }

    /// The wait that should have kept two users of a tile apart, if it named a phase long over.
    pub fn explain_clash(&self, clash: &Clash, memory: &Memory) -> Option<PipelineFault> {
        let (later, earlier) = (clash.later, clash.earlier);
        let of_reader = [(later, earlier), (earlier, later)]
            .into_iter()
            .find_map(|sides| {
                let ((reader, actor), (_, Actor::Fill(barrier))) = sides else {
                    return None;
                };
                let look = self
                    .books
                    .get(&barrier)?
                    .look_of(reader)
                    .filter(|_| !actor.writes())?;
                (look.is_repeat || look.ended == 0).then_some((barrier, look, reader))
            });
        let of_writer = || {
            self.books
                .iter()
                .filter(|_| later.1.writes())
                .find_map(|(&barrier, book)| {
                    Some((
                        barrier,
                        book.look_of(later.0).filter(|look| look.is_repeat)?,
                        later.0,
                    ))
                })
        };
        let (barrier, look, user) = of_reader.or_else(of_writer)?;
        Some(self.stale_wait(barrier, look, Some(user), memory))
    }

    fn stale_wait(
        &self,
        barrier: Spot,
        look: Look,
        user: Option<Party>,
        memory: &Memory,
    ) -> PipelineFault {
        let barrier = BarrierState {
            phase: look.ended,
            ..self.describe(barrier, memory)
        };
        PipelineFault::StaleWait {
            barrier,
            waiter: look.party,
            user,
        }
    }
}
