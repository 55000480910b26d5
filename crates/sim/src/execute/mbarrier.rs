//! Barriers in memory, on which `cuda::barrier` and `cuda::pipeline` are built.
//!
//! One has eight bytes. The low word counts the arrivals still missing. The high word has the number
//! that each phase expects and, in its top bit, the parity of the phase.
//!
//! Lanes that must wait for a phase rest until the other warps have had a turn, so a wait takes a
//! test or two and not a spin.

use super::Next;
use super::port::Port;
use crate::fault::{Flow, Mistake, Purpose, Verb};
use crate::lanes::{self, Lanes, Row};
use crate::listen::Action;
use crate::memory::{ArrayId, Home, Request};
use crate::processor::vectorised;
use crate::program::{Access, Instruction, Register};
use crate::ptx::Space;
use crate::warp::State;

const PHASE: u64 = 1 << 63;

pub fn arrive(
    port: &mut Port,
    instruction: &Instruction,
    access: &Access,
    waits: bool,
    lanes: Lanes,
) -> Flow<Next> {
    let inputs = &instruction.inputs;
    let (mut before, mut is_pending) = ([[0; 32]; 2], false);
    each_barrier(
        port,
        inputs,
        access,
        lanes,
        Verb::Update,
        #[inline(always)]
        |port, id, request, state| {
            let (counts, drops) = (port.values(inputs[2]), port.values(inputs[3]));
            let (state, completes) = count_down(state, request.lanes, counts, drops, &mut before);
            is_pending |= !completes;
            port.store_mut(id).put(request.start, 4, state as u32);
            port.store_mut(id)
                .put(request.start + 4, 4, (state >> 32) as u32);
            Action::Arrive { completes, waits }
        },
    )?;
    port.frame.set(&instruction.outputs, lanes, &before);
    Ok(rest_if(waits && is_pending))
}

/// The state after the lanes' arrivals, and whether they completed a phase. Notes what each saw.
#[inline(always)]
fn count_down(
    mut state: u64,
    lanes: Lanes,
    counts: &Row,
    drops: &Row,
    before: &mut [Row; 2],
) -> (u64, bool) {
    let missing = state as u32;
    if lanes == Lanes::ALL && missing > 32 && *counts == [1; 32] && *drops == [0; 32] {
        *before = [
            lanes::row(|lane| missing - lane as u32),
            [(state >> 32) as u32; 32],
        ];
        return (state - 32, false);
    }
    let mut completes = false;
    for lane in lanes {
        (before[0][lane], before[1][lane]) = (state as u32, (state >> 32) as u32);
        state = state.wrapping_sub(lanes::join(counts[lane], drops[lane]));
        if state as u32 == 0 {
            state = state ^ PHASE | (state & !PHASE) >> 32;
            completes = true;
        }
    }
    (state, completes)
}

pub fn test(
    port: &mut Port,
    instruction: &Instruction,
    access: &Access,
    lanes: Lanes,
) -> Flow<Next> {
    let (inputs, mut all_passed) = (&instruction.inputs, Lanes::NONE);
    each_barrier(
        port,
        inputs,
        access,
        lanes,
        Verb::Read,
        #[inline(always)]
        |port, _, request, state| {
            let (phases, parity) = (port.values(inputs[2]), (state >> 32) as u32);
            let outcomes = lanes::row(|lane| (phases[lane] ^ parity) >> 31);
            port.frame[instruction.outputs[0]].set(request.lanes, &outcomes);
            let passed = request.lanes & Lanes::where_true(&outcomes);
            all_passed |= passed;
            Action::Test { passed }
        },
    )?;
    Ok(rest_if(all_passed != lanes))
}

fn rest_if(condition: bool) -> Next {
    if condition {
        Next::Pause(State::Resting)
    } else {
        Next::Continue
    }
}

/// Makes one access for each barrier that the lanes name. `perform` is given its state.
fn each_barrier(
    port: &mut Port,
    inputs: &[Register],
    access: &Access,
    lanes: Lanes,
    verb: Verb,
    mut perform: impl FnMut(&mut Port, ArrayId, &Request, u64) -> Action,
) -> Flow {
    vectorised(
        #[inline(always)]
        || {
            port.require(&inputs[2..], lanes, Purpose::Barrier);
            let addresses = *port.values(inputs[0]);
            for (_, lanes) in lanes.groups(&addresses) {
                port.access(
                    inputs,
                    access,
                    lanes,
                    verb,
                    #[inline(always)]
                    |port, home, request| {
                        let Home::Stored(id, Space::Global | Space::Shared) = home else {
                            return Err(port.fault(request.lanes, Mistake::PrivateAtomic));
                        };
                        let store = port.store(id);
                        let [(low, unset), (high, _)] = [
                            store.load(request.start, 4),
                            store.load(request.start + 4, 4),
                        ];
                        if unset.bits != 0 {
                            let row = port.read_each_lane(home, request, 0);
                            port.require_row(&row, request.lanes, Purpose::Barrier);
                        }
                        Ok(perform(port, id, request, lanes::join(low, high)))
                    },
                )?;
            }
            Ok(())
        },
    )
}
