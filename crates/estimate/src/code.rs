//! A module's steps with their prices, after what the assembler would do to them.
//!
//! The simulator runs PTX, which the assembler still improves. The changes that matter most are
//! foreseen here: it widens neighbouring accesses to shared memory, unrolls small counted loops
//! further, turns short branches into predicates, and treats values that a warp shares as such.

use std::ops::Range;

use rustc_hash::{FxHashMap, FxHashSet};
use warpbook_device::sim::excerpt::{Deed, Step, Word};

use crate::{Card, price::Price};

/// The most instructions that the assembler puts under a predicate, in place of a branch.
const PREDICATED: f64 = 10.0;
/// It unrolls a counted loop of at most so many instructions so many times.
const SMALL_LOOP: f64 = 48.0;
pub const UNROLLING: u32 = 4;

pub struct Code {
    pub steps: Vec<Step>,
    pub facts: Vec<Facts>,
    pub registers: usize,
}

/// What is known of a step before it runs.
#[derive(Clone, Copy)]
pub struct Facts {
    pub price: Price,
    pub is_in_loop: bool,
    /// Whether its first operand, such as an address, is sure to be the same in all lanes.
    pub is_uniform: bool,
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

pub fn registers(words: &[Word]) -> impl Iterator<Item = u32> {
    words.iter().filter_map(|word| match word {
        Word::Register(register) => Some(*register),
        _ => None,
    })
}

impl Code {
    pub fn new(card: &Card, steps: Vec<Step>) -> Self {
        let facts = steps.iter().map(|step| Facts {
            price: match step.deed {
                Deed::Multiply { depth, bits } => Price::of_product(card, depth, bits),
                Deed::Identify => Price::plain(1.0, card.cycles.shared),
                _ => Price::of(card, &step.opcode),
            },
            is_in_loop: false,
            is_uniform: false,
            boundary: Boundary::Open,
            widening: None,
        });
        let used = steps.iter().flat_map(|it| {
            let written = it.outputs.iter().copied();
            registers(&it.inputs).chain(it.guard).chain(written)
        });
        let mut code = Self {
            facts: facts.collect(),
            registers: used.max().map_or(0, |last| last as usize + 1),
            steps,
        };
        code.follow_branches();
        code.find_uniform_values(card);
        code.widen_shared_accesses();
        code
    }

    /// Whether any loop may wait for another block's store.
    pub fn may_wait(&self) -> bool {
        (0..self.steps.len()).any(|place| self.facts[place].is_in_loop && self.polls(place))
    }

    /// Whether the step at this place is a load that can see another block's store.
    pub fn polls(&self, place: usize) -> bool {
        let step = &self.steps[place];
        let is_fresh = matches!(step.deed, Deed::Load { is_uncached, .. } if is_uncached);
        let is_atomic =
            step.opcode.starts_with("atom") && step.inputs.get(2) == Some(&Word::Literal(0));
        (is_fresh || is_atomic) && !step.opcode.contains("shared")
    }

    fn slots(&self, places: Range<usize>) -> f64 {
        self.facts[places].iter().map(|it| it.price.slots).sum()
    }

    fn is_straight(&self, places: Range<usize>) -> bool {
        // A branch with no opcode is only the simulator's own way into a label.
        let turns = |it: &Step| {
            matches!(it.deed, Deed::Branch(_) | Deed::Jump | Deed::Barrier) && !it.opcode.is_empty()
        };
        !self.steps[places].iter().any(turns)
    }

    fn follow_branches(&mut self) {
        for place in 0..self.steps.len() {
            let step = &self.steps[place];
            let target = match step.deed {
                Deed::Branch(target) => target as usize,
                Deed::Jump | Deed::Barrier | Deed::Fence => {
                    self.facts[place].boundary = Boundary::Closed;
                    continue;
                }
                _ => continue,
            };
            let (head, skipped) = (&self.steps[target], place + 1..target);
            if head.rank <= step.rank {
                let body = &mut self.facts[target.min(place)..=place.max(target)];
                body.iter_mut().for_each(|it| it.is_in_loop = true);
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

    /// If this is the body of a small loop that counts down to 0, the counting gets cheaper.
    fn unroll(&mut self, body: Range<usize>) -> Option<()> {
        (!body.is_empty() && self.is_straight(body.clone())).then_some(())?;
        (self.slots(body.clone()) <= SMALL_LOOP).then_some(())?;
        let writer = |it: u32| {
            body.clone()
                .rfind(|&at| self.steps[at].outputs.contains(&it))
        };
        let test = writer(self.steps[body.end].guard?)?;
        let [Word::Register(counter), _, Word::Literal(0), ..] = self.steps[test].inputs[..] else {
            return None;
        };
        let count = writer(counter).filter(|_| self.steps[test].opcode.starts_with("setp.ne"))?;
        self.steps[count].opcode.starts_with("add").then_some(())?;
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
    fn find_uniform_values(&mut self, card: &Card) {
        let mut varies = vec![false; self.registers];
        let mut has_spread = true;
        while std::mem::take(&mut has_spread) {
            for step in &self.steps {
                if matches!(step.deed, Deed::Identify | Deed::Atomic | Deed::Exchange)
                    || !step.is_in_kernel
                    || registers(&step.inputs).any(|it| varies[it as usize])
                {
                    for &output in &step.outputs {
                        has_spread |= !std::mem::replace(&mut varies[output as usize], true);
                    }
                }
            }
        }
        for (step, facts) in self.steps.iter().zip(&mut self.facts) {
            let is_uniform = |operand: usize| {
                let words = step
                    .inputs
                    .get(2 * operand..=2 * operand)
                    .unwrap_or_default();
                registers(words).all(|it| !varies[it as usize])
            };
            facts.is_uniform = is_uniform(0);
            let divides = ["div.s32", "div.u32", "rem.s32", "rem.u32"].contains(&&*step.opcode);
            let is_by_number = matches!(step.inputs.get(2), Some(Word::Literal(_)));
            if divides && (is_by_number || facts.is_in_loop && is_uniform(1)) {
                facts.price = Price::of_prepared_division(card);
            }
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
