//! A module's steps with their prices, after what the assembler would do to them.
//!
//! The simulator runs PTX, which the assembler still improves. The changes that matter most are
//! foreseen here: it widens neighbouring accesses to shared memory, unrolls small counted loops
//! further, turns short branches into predicates, and treats values that a warp shares as such.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use warpbook_device::sim::excerpt::{Deed, Step, Word};

use crate::{
    Card,
    dependence::{Registers, registers},
    price::Price,
};

/// The most instructions that the assembler puts under a predicate, in place of a branch.
const PREDICATED: f64 = 10.0;
/// It unrolls a counted loop of at most so many instructions so many times.
const SMALL_LOOP: f64 = 48.0;
pub const UNROLLING: u32 = 4;

pub struct Code {
    pub steps: Vec<Step>,
    pub facts: Vec<Facts>,
    pub registers: usize,
    /// Whether a loop repeats a compare-and-swap until it succeeds, as a lock does.
    pub has_retries: bool,
    /// The places of each loop.
    loops: Vec<Range<usize>>,
}

/// What is known of a step before it runs.
#[derive(Clone, Copy)]
pub struct Facts {
    pub price: Price,
    /// Whether its first operand, such as an address, is sure to be the same in all lanes.
    pub is_uniform: bool,
    /// Whether it is an access whose address comes from memory.
    pub is_indirect: bool,
    /// Whether it reads what goes into an address, or what decides when a loop ends.
    pub gives_address: bool,
    pub ends_loop: bool,
    pub boundary: Boundary,
    pub widening: Option<Widening>,
}

/// Whether the assembler can move instructions up past a step.
#[derive(Clone, Copy, PartialEq)]
pub enum Boundary {
    Open,
    Closed,
    /// It is the end of a loop that is unrolled, so all but every few times.
    Unrolled,
}

/// An access to shared memory that becomes part of a wider one, if its addresses are aligned.
#[derive(Clone, Copy)]
pub struct Widening {
    pub bytes: u32,
    /// Its own place in those.
    pub offset: u32,
    /// Whether it is the one part that pays for all.
    pub is_first: bool,
}

pub fn is_exchange(opcode: &str) -> bool {
    opcode.contains(".cas") || opcode.contains(".exch")
}

impl Code {
    pub fn new(card: &Card, steps: Vec<Step>) -> Self {
        let facts = steps.iter().map(|step| Facts {
            price: match step.deed {
                Deed::Multiply { depth, bits } => Price::of_product(card, depth, bits),
                Deed::StartProduct { columns, .. } => Price::of_warpgroup(card, columns),
                // The arguments and the way back go into registers of their own.
                Deed::Call => Price::plain(3.0 + step.inputs.len() as f64, 0.0),
                Deed::Identify => Price::plain(1.0, card.cycles.shared),
                _ => Price::of(card, &step.opcode),
            },
            is_uniform: false,
            is_indirect: false,
            gives_address: false,
            ends_loop: false,
            boundary: Boundary::Open,
            widening: None,
        });
        let mut code = Self {
            facts: facts.collect(),
            registers: Registers::count(&steps),
            steps,
            has_retries: false,
            loops: Vec::new(),
        };
        code.follow_branches();
        code.find_uniform_values();
        code.share_reciprocals(card);
        code.follow_loaded_values();
        code.widen_shared_accesses();
        code
    }

    /// Whether what one launch has stored may change the work of another.
    pub fn follows_data(&self) -> bool {
        self.facts.iter().any(|it| it.gives_address || it.ends_loop)
    }

    /// Whether it has the instructions that keep the simulator from leaping over a loop's turns.
    pub fn has_pipelines(&self) -> bool {
        (self.steps.iter()).any(|it| matches!(it.deed, Deed::BulkCopy | Deed::StartProduct { .. }))
    }

    /// Whether any loop may wait for another block's store.
    pub fn may_wait(&self) -> bool {
        (0..self.steps.len()).any(|place| self.polls(place))
    }

    /// Whether the step at this place is a load that a loop repeats until it sees another block's store.
    pub fn polls(&self, place: usize) -> bool {
        let step = &self.steps[place];
        let is_fresh = matches!(step.deed, Deed::Load { is_uncached, .. } if is_uncached);
        let is_atomic =
            step.opcode.starts_with("atom") && step.inputs.get(2) == Some(&Word::Literal(0));
        (is_fresh || is_atomic) && self.facts[place].ends_loop && !step.opcode.contains("shared")
    }

    pub fn innermost_loops(&self) -> impl Iterator<Item = Range<usize>> {
        let is_within = |inner: &Range<usize>, outer: &Range<usize>| {
            inner != outer && outer.start <= inner.start && inner.end <= outer.end
        };
        let is_innermost =
            move |outer: &&Range<usize>| !self.loops.iter().any(|it| is_within(it, outer));
        self.loops.iter().filter(is_innermost).cloned()
    }

    /// Whether a loop's steps leave these words as they are.
    fn is_fixed_in(&self, body: Range<usize>, words: &[Word]) -> bool {
        registers(words).all(|it| {
            !self.steps[body.clone()]
                .iter()
                .any(|step| step.outputs.contains(&it))
        })
    }

    fn slots(&self, places: Range<usize>) -> f64 {
        self.facts[places].iter().map(|it| it.price.slots).sum()
    }

    fn is_straight(&self, places: Range<usize>) -> bool {
        // A branch with no opcode is only the simulator's own way into a label.
        let turns = |it: &Step| {
            matches!(
                it.deed,
                Deed::Branch(_) | Deed::Call | Deed::Jump | Deed::Barrier
            ) && !it.opcode.is_empty()
        };
        !self.steps[places].iter().any(turns)
    }

    fn follow_branches(&mut self) {
        for place in 0..self.steps.len() {
            let step = &self.steps[place];
            let target = match step.deed {
                Deed::Branch(target) => target as usize,
                deed => {
                    let parts =
                        matches!(deed, Deed::Call | Deed::Jump | Deed::Barrier | Deed::Fence);
                    if parts || self.facts[place].price.has_branch {
                        self.facts[place].boundary = Boundary::Closed;
                    }
                    continue;
                }
            };
            let (head, skipped) = (&self.steps[target], place + 1..target);
            if head.rank <= step.rank {
                self.loops.push(target.min(place)..place.max(target) + 1);
                self.facts[place].boundary = Boundary::Closed;
                self.unroll(target..place);
            } else if target > place
                && self.slots(skipped.clone()) <= PREDICATED
                && self.is_straight(skipped)
            {
                self.facts[place].price = Price::FREE;
            } else if step.guard.is_some() {
                self.facts[place].boundary = Boundary::Closed;
            }
        }
    }

    /// If this is the body of a small loop that counts by a fixed step, the counting gets cheaper.
    fn unroll(&mut self, body: Range<usize>) -> Option<()> {
        (!body.is_empty() && self.is_straight(body.clone())).then_some(())?;
        let is_rolled = self.steps[body.clone()].iter().any(|it| it.is_rolled);
        (!is_rolled && self.slots(body.clone()) <= SMALL_LOOP).then_some(())?;
        let writer = |it: u32| {
            body.clone()
                .rfind(|&at| self.steps[at].outputs.contains(&it))
        };
        let test = writer(self.steps[body.end].guard?)?;
        let [Word::Register(counter), _, end, ..] = self.steps[test].inputs[..] else {
            return None;
        };
        let count = writer(counter).filter(|_| self.is_fixed_in(body.clone(), &[end]))?;
        let [Word::Register(own), _, Word::Literal(_), ..] = self.steps[count].inputs[..] else {
            return None;
        };
        (own == counter && self.steps[count].opcode.starts_with("add")).then_some(())?;
        for place in [count, test, body.end] {
            let price = &mut self.facts[place].price;
            price.slots /= f64::from(UNROLLING);
            price.cycles /= f64::from(UNROLLING);
            price.latency /= f64::from(UNROLLING);
        }
        self.facts[body.end].boundary = Boundary::Unrolled;
        Some(())
    }

    /// A value differs from lane to lane only if it comes from a thread's number or an atomic.
    fn find_uniform_values(&mut self) {
        let varying = Registers::after(&self.steps, |step| {
            matches!(step.deed, Deed::Identify | Deed::Atomic | Deed::Exchange)
                || !step.is_in_kernel
        });
        for (step, facts) in self.steps.iter().zip(&mut self.facts) {
            facts.is_uniform =
                !varying.has_any(registers(step.inputs.get(..1).unwrap_or_default()));
            // Lanes that may part need further instructions to meet again.
            if facts.boundary == Boundary::Closed && varying.has_any(step.guard.into_iter()) {
                facts.price.slots += 1.0;
            }
        }
    }

    /// Divisions by one value share its reciprocal, but each turn of a loop works that out anew.
    fn share_reciprocals(&mut self, card: &Card) {
        let mut known = FxHashSet::default();
        for (place, step) in self.steps.iter().enumerate() {
            if self.loops.iter().any(|it| it.start == place) {
                known.clear();
            }
            let divides = ["div.s32", "div.u32", "rem.s32", "rem.u32"].contains(&&*step.opcode);
            if divides
                && (matches!(step.inputs[2], Word::Literal(_)) || !known.insert(step.inputs[2]))
            {
                self.facts[place].price = Price::of_prepared_division(card);
            }
        }
    }

    fn follow_loaded_values(&mut self) {
        let steps = &self.steps;
        let reads = |step: &Step| matches!(step.deed, Deed::Load { .. } | Deed::Atomic);
        let address = |step: &Step| {
            let is_access = reads(step) || matches!(step.deed, Deed::Store { .. });
            let words = step.inputs.iter().take(if is_access { 2 } else { 0 });
            Vec::from_iter(registers(&Vec::from_iter(words.copied())))
        };
        let exits = self.loops.iter().flat_map(|body| {
            let stays = |to: u32| (body.start + 1..body.end).contains(&(to as usize));
            let decides = move |step: &&Step| matches!(step.deed, Deed::Branch(to) if !stays(to));
            steps[body.clone()].iter().filter(decides)
        });
        let tests = Registers::before(steps, exits.filter_map(|it| it.guard));
        let addresses = Registers::before(steps, steps.iter().flat_map(address));
        let loaded = Registers::after(steps, reads);
        for (step, facts) in steps.iter().zip(&mut self.facts) {
            let feeds = |set: &Registers| reads(step) && set.has_any(step.outputs.iter().copied());
            (facts.gives_address, facts.ends_loop) = (feeds(&addresses), feeds(&tests));
            self.has_retries |= facts.ends_loop && is_exchange(&step.opcode);
            facts.is_indirect = loaded.has_any(address(step).into_iter());
        }
    }

    /// Gathers the accesses from one register that no branch or access of the other kind parts.
    fn widen_shared_accesses(&mut self) {
        let targets = FxHashSet::from_iter(self.steps.iter().filter_map(|it| match it.deed {
            Deed::Branch(target) => Some(target as usize),
            _ => None,
        }));
        let mut groups: FxHashMap<_, Vec<(usize, u32)>> = FxHashMap::default();
        let (mut stretch, mut was_load) = (0, true);
        for (place, step) in self.steps.iter().enumerate() {
            stretch += usize::from(targets.contains(&place) || !self.is_straight(place..place + 1));
            let (offset, is_load) = match step.deed {
                Deed::Load { offset, .. } => (offset, true),
                Deed::Store { offset, .. } => (offset, false),
                _ => continue,
            };
            let bytes = match step.opcode.get(2..) {
                Some(".shared.f32" | ".shared.u32" | ".shared.b32" | ".shared.s32") => 4,
                Some(".shared.f64" | ".shared.u64" | ".shared.b64" | ".shared.s64") => 8,
                _ => continue,
            };
            stretch += usize::from(std::mem::replace(&mut was_load, is_load) != is_load);
            let key = (stretch, step.inputs[0], offset.div_euclid(16), bytes);
            let member = (place, offset.rem_euclid(16) as u32);
            groups.entry(key).or_default().push(member);
        }
        for ((.., each), members) in groups {
            let bytes = if members.len() as u32 * each > 8 {
                16
            } else {
                8
            };
            for &(place, offset) in &members {
                let mut mates = members.iter().filter(|it| it.1 / bytes == offset / bytes);
                let is_first = mates.next().is_some_and(|it| it.0 == place);
                self.facts[place].widening = mates.next().map(|_| Widening {
                    bytes,
                    offset: offset % bytes,
                    is_first,
                });
            }
        }
    }
}
