//! Puts a stall or a race down to the barrier that is most likely to blame.
//!
//! The mistake is certain by then. What the barriers remember only chooses the line and the words.

use super::{Book, Look, PARITY, Phases, state};
use crate::fault::{Actor, BarrierState, Clash, PipelineFault};
use crate::memory::{Element, Memory, Spot};
use crate::thread::Party;

/// What a barrier shows of why its waiters are stuck, the most telling first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Symptom {
    /// It has all its arrivals, and lacks bytes.
    Bytes,
    /// Several phases have ended that the waiter has not seen.
    Overrun,
    /// It has some of its arrivals.
    Arrivals,
    /// The last phase has ended, and the waiter has not seen that.
    Skipped,
    Nothing,
}

/// A barrier at which threads are stuck.
struct Awaited {
    symptom: Symptom,
    warps: usize,
    barrier: BarrierState,
    waiter: Party,
    unseen: u64,
}

impl Book {
    fn look_of(&self, party: Party) -> Option<Look> {
        let look = (*self.looks.get(party.thread.index.warp().0)?)?;
        (look.party.thread.block == party.thread.block).then_some(look)
    }
}

impl Look {
    /// Whether the wait has told its lanes nothing.
    fn is_stale(&self) -> bool {
        self.is_repeat || self.ended == 0
    }
}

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
        let mut all = Vec::from_iter(self.books.keys().filter_map(|&it| self.awaited(it, memory)));
        // Where consumers and their producer wait for each other, the producer has to go first.
        all.sort_by_key(|it| (it.symptom, it.warps));
        let other = all.get(1).map(|it| it.waiter);
        let Awaited {
            symptom,
            barrier,
            waiter,
            unseen,
            ..
        } = all.into_iter().next()?;
        let repeat = self
            .looks(|book| book.looks.iter().flatten().copied().find(|it| it.is_repeat))
            .next();
        Some(match (symptom, repeat) {
            (Symptom::Bytes, _) => PipelineFault::ByteCount {
                barrier,
                witness: waiter,
            },
            (Symptom::Overrun | Symptom::Skipped | Symptom::Nothing, Some(stale)) => {
                self.stale_wait(stale, None, memory)
            }
            (Symptom::Overrun | Symptom::Skipped, None) => PipelineFault::Missed {
                barrier,
                waiter,
                unseen,
            },
            _ => PipelineFault::Stall {
                barrier,
                waiter,
                other,
            },
        })
    }

    fn awaited(&self, spot: Spot, memory: &Memory) -> Option<Awaited> {
        let book = &self.books[&spot];
        let waiters = book.waiters.as_ref().filter(|it| it.news == self.news)?;
        let (barrier, waiter) = (self.describe(spot, memory), waiters.first);
        let unseen = book.ended - book.look_of(waiter).map_or(0, |look| look.ended);
        let symptom = match (barrier.arrivals, unseen) {
            (arrivals, _) if arrivals == barrier.needed && book.counts_bytes() => Symptom::Bytes,
            (_, 2..) => Symptom::Overrun,
            (1.., _) => Symptom::Arrivals,
            (0, 1) => Symptom::Skipped,
            (0, 0) => Symptom::Nothing,
        };
        Some(Awaited {
            symptom,
            warps: waiters.warps.count(),
            barrier,
            waiter,
            unseen,
        })
    }

    /// The wait that should have kept two users of a tile apart, if it named a phase long over.
    pub fn explain_clash(&self, clash: &Clash, memory: &Memory) -> Option<PipelineFault> {
        let (later, earlier) = (clash.later, clash.earlier);
        // A reader should have waited at the copy's barrier, and a writer wherever it last did.
        let of_reader = [(later, earlier), (earlier, later)]
            .into_iter()
            .find_map(|sides| {
                let ((reader, actor), (_, Actor::Fill(barrier))) = sides else {
                    return None;
                };
                let look = self.books.get(&barrier)?.look_of(reader)?;
                (!actor.writes() && look.is_stale()).then_some(((barrier, look), reader))
            });
        let of_writer = || {
            let latest = self
                .looks(|book| book.look_of(later.0))
                .max_by_key(|(_, look)| look.news)?;
            (later.1.writes() && latest.1.is_stale()).then_some((latest, later.0))
        };
        let (stale, user) = of_reader.or_else(of_writer)?;
        Some(self.stale_wait(stale, Some(user), memory))
    }

    /// The look that `choose` finds at each barrier.
    fn looks(&self, choose: impl Fn(&Book) -> Option<Look>) -> impl Iterator<Item = (Spot, Look)> {
        self.books
            .iter()
            .filter_map(move |(&barrier, book)| Some((barrier, choose(book)?)))
    }

    fn stale_wait(
        &self,
        (barrier, look): (Spot, Look),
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
