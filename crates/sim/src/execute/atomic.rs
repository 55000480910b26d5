//! Atomics. The lanes of a request take their turns in rising order.

use super::Next;
use super::port::Port;
use crate::alu::Spread;
use crate::budget::Work;
use crate::fault::{Flow, Mistake, Verb};
use crate::lanes::{self, Lanes};
use crate::listen::Action;
use crate::memory::{ArrayId, Home, Request};
use crate::processor::vectorised;
use crate::program::{Atomic, Instruction};
use crate::ptx::Space;
use crate::unset::{Taint, TrackedRow};
use std::sync::Arc;

/// One atomic instruction of a warp, under way. Values have a low and a high word.
struct Update<'u> {
    atomic: &'u Atomic,
    /// The operand, and then the new value of a compare-and-swap.
    operands: [TrackedRow; 4],
    results: [TrackedRow; 2],
}

pub fn execute(
    port: &mut Port,
    instruction: &Instruction,
    atomic: &Arc<Atomic>,
    lanes: Lanes,
) -> Flow<Next> {
    let (inputs, is_result_used) = (&instruction.inputs, !instruction.outputs.is_empty());
    let lanes = vectorised(
        #[inline(always)]
        || {
            let mut update = Update {
                atomic,
                operands: [
                    port.input(inputs[2], lanes),
                    port.input(inputs[3], lanes),
                    port.input(inputs[4], lanes),
                    port.input(inputs[5], lanes),
                ],
                results: Default::default(),
            };
            let lanes = port.access(
                inputs,
                &atomic.access,
                lanes,
                Verb::Update,
                |port, home, request| {
                    let Home::Stored(id, space @ (Space::Global | Space::Shared)) = home else {
                        return Err(port.fault(request.lanes, Mistake::PrivateAtomic));
                    };
                    port.charge(Work::Atomics(request.lanes));
                    let altered = update.perform(port, id, space, request);
                    if space == Space::Global {
                        port.journal(atomic, id, request, |lane| pair(&update.operands, lane));
                    }
                    let stored = altered | update.matching(request.lanes);
                    Ok(Action::Update {
                        scope: atomic.scope,
                        is_result_used,
                        altered,
                        stored,
                    })
                },
            )?;
            for (&output, result) in instruction.outputs.iter().zip(&update.results) {
                port.output(output).copy_from(result, lanes);
            }
            Flow::Ok(lanes)
        },
    )?;
    Ok(match is_result_used {
        true => port.watch_for_spinning(instruction, lanes),
        false => Next::Continue,
    })
}

fn pair(rows: &[TrackedRow], lane: usize) -> u64 {
    lanes::join(rows[0].values[lane], rows[1].values[lane])
}

impl Update<'_> {
    /// Updates memory, and tells which lanes altered it.
    fn perform(&mut self, port: &mut Port, id: ArrayId, space: Space, request: &Request) -> Lanes {
        let change = &self.atomic.updates[usize::from(space == Space::Shared)];
        let (store, mut altered) = (port.store_mut(id), Lanes::NONE);
        let are_operands_set = self
            .operands
            .iter()
            .all(|operand| operand.unset().is_empty());
        if request.bytes == 4 && are_operands_set && store.is_set(request, 0) {
            for lane in request.lanes {
                let word = store.word_mut(request.offset(lane));
                let old = *word;
                *word = change(
                    [
                        old,
                        self.operands[0].values[lane],
                        self.operands[2].values[lane],
                        0,
                    ]
                    .map(u64::from),
                ) as u32;
                self.results[0].values[lane] = old;
                altered.add_if(lane, *word != old);
            }
        } else {
            for lane in request.lanes {
                altered.add_if(lane, self.perform_for_lane(port, id, space, request, lane));
            }
        }
        altered
    }

    /// The same for one lane, with any size and any unset bits.
    fn perform_for_lane(
        &mut self,
        port: &mut Port,
        id: ArrayId,
        space: Space,
        request: &Request,
        lane: usize,
    ) -> bool {
        let change = &self.atomic.updates[usize::from(space == Space::Shared)];
        let (store, bytes) = (port.store_mut(id), request.bytes.min(4));
        let words =
            (0..request.bytes.div_ceil(4)).map(|word| (word, request.offset(lane) + 4 * word));
        let mut before = [Taint::default(); 2];
        for (word, offset) in words.clone() {
            (
                self.results[word as usize].values[lane],
                before[word as usize],
            ) = store.load(offset, bytes);
        }
        let new = change([
            pair(&self.results, lane),
            pair(&self.operands, lane),
            pair(&self.operands[2..], lane),
            0,
        ]);
        let mut alters = false;
        for (word, offset) in words.clone() {
            alters |= store.put(offset, bytes, (new >> (32 * word)) as u32);
        }

        for (result, taint) in self.results.iter_mut().zip(&mut before) {
            if taint.bits != 0 {
                *taint = port.traced(*taint, Home::Stored(id, space), request, lane);
                result.set_taint(lane, *taint);
            }
        }
        for (word, offset) in words {
            port.spoil(
                id,
                space,
                offset,
                bytes,
                self.taint_after(before, word as usize, lane),
            );
        }
        alters
    }

    /// What is unset in a word of memory after a lane's update, given what was in each before.
    fn taint_after(&self, before: [Taint; 2], word: usize, lane: usize) -> Taint {
        let (value, operand) = (
            self.operands[word].values[lane],
            self.operands[word].taint(lane),
        );
        // The bits whose old value does not matter.
        let defined = match self.atomic.operation {
            "exch" => u32::MAX,
            "and" => !value & !operand.bits,
            "or" => value & !operand.bits,
            _ => 0,
        };
        let own = before[word]
            .with_bits(before[word].bits & !defined)
            .or(operand);
        match self.atomic.spread {
            Spread::InPlace => own,
            Spread::Upward if self.atomic.access.bytes <= 4 => {
                own.with_bits(own.bits | own.bits.wrapping_neg())
            }
            _ => {
                let operands = self.operands.iter().map(|operand| operand.taint(lane));
                operands.fold(before[0].or(before[1]), Taint::or).smeared()
            }
        }
    }

    /// Those of `lanes` that have not failed a comparison.
    fn matching(&self, lanes: Lanes) -> Lanes {
        match self.atomic.operation {
            "cas" => {
                lanes & Lanes::those(|lane| pair(&self.results, lane) == pair(&self.operands, lane))
            }
            _ => lanes,
        }
    }
}
