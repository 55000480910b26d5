//! What a cluster's barriers in memory keep beyond their eight bytes: the bytes that a phase waits
//! for, and enough of their history to tell what has gone wrong with one.
//!
//! A phase that waits for copies stays open until the cluster has nothing else to do. By then every
//! copy that could be meant for it has started, so a wrong count shows as one, and not as whatever
//! it would lead to.

mod blame;

use crate::fault::Tally;
use crate::lanes::Lanes;
use crate::listen::{Listeners, Pipeline, Synchronisation};
use crate::memory::{Memory, Spot};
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
    /// The news by then, which tells a warp's latest look.
    news: u64,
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
    /// Whether any of those come in the background, and not from a thread itself.
    pub has_copies: bool,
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
        (self.expected, self.delivered, self.has_copies) = Default::default();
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

    /// Lanes of the party's warp have found their phase over.
    #[inline(always)]
    pub fn note_pass(&mut self, barrier: Spot, party: Party, lanes: Lanes) {
        let (news, warp) = (self.news, party.thread.index.warp().0);
        let &mut Book {
            ended,
            ref mut looks,
            ..
        } = self.book(barrier);
        looks.resize(looks.len().max(warp + 1), None);
        let before = looks[warp]
            .filter(|it| it.ended == ended)
            .map_or(Lanes::NONE, |it| it.lanes);
        looks[warp] = Some(Look {
            party,
            lanes: lanes | before,
            ended,
            is_repeat: before.meets(lanes),
            news,
        });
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
