//! Barriers in memory, on which `cuda::barrier` and `cuda::pipeline` are built.
//!
//! One has eight bytes. The low word counts the arrivals still missing. The high word has the number
//! that each phase expects and, in its top bit, the parity of the phase.
//!
//! Lanes that find a phase incomplete rest until the other warps have had a turn, so a wait takes two
//! tests and not a spin.

use super::Next;
use super::port::Port;
use crate::fault::{Flow, Mistake, Purpose, Verb};
use crate::lanes::{self, Lanes};
use crate::listen::Action;
use crate::memory::{ArrayId, Home, Request};
use crate::processor::vectorised;
use crate::program::{Access, Instruction, Register};
use crate::ptx::Space;
use crate::warp::State;

const PHASE: u64 = 1 << 63;

pub fn arrive(port: &mut Port, instruction: &Instruction, access: &Access, lanes: Lanes) -> Flow {
    let inputs = &instruction.inputs;
    port.require(&inputs[2..], lanes, Purpose::Barrier);
    let (counts, drops) = (*port.values(inputs[2]), *port.values(inputs[3]));
    let mut before = [[0; 32]; 2];
    each_barrier(
        port,
        inputs,
        access,
        lanes,
        Verb::Update,
        |port, id, request, mut state| {
            let mut completes = false;
            for lane in request.lanes {
                (before[0][lane], before[1][lane]) = (state as u32, (state >> 32) as u32);
                state = state.wrapping_sub(lanes::join(counts[lane], drops[lane]));
                if state as u32 == 0 {
                    state = state ^ PHASE | (state & !PHASE) >> 32;
                    completes = true;
                }
            }
            port.store_mut(id).put(request.start, 4, state as u32);
            port.store_mut(id)
                .put(request.start + 4, 4, (state >> 32) as u32);
            Action::Arrive { completes }
        },
    )?;
    for (&output, words) in instruction.outputs.iter().zip(&before) {
        port.output(output).set(lanes, words);
    }
    Ok(())
}

pub fn test(
    port: &mut Port,
    instruction: &Instruction,
    access: &Access,
    lanes: Lanes,
) -> Flow<Next> {
    let inputs = &instruction.inputs;
    port.require(&inputs[2..], lanes, Purpose::Barrier);
    let (phases, mut all_passed) = (*port.values(inputs[2]), Lanes::NONE);
    each_barrier(
        port,
        inputs,
        access,
        lanes,
        Verb::Read,
        |_, _, request, state| {
            let passed = request.lanes
                & Lanes::those(|lane| (phases[lane] ^ (state >> 32) as u32) >> 31 != 0);
            all_passed |= passed;
            Action::Test { passed }
        },
    )?;
    let outcomes = all_passed.to_row().map(|bits| bits & 1);
    port.output(instruction.outputs[0]).set(lanes, &outcomes);
    Ok(if all_passed == lanes {
        Next::Continue
    } else {
        Next::Pause(State::Resting)
    })
}

/// Makes one access for each barrier that the lanes name. `perform` is given its state.
fn each_barrier(
    port: &mut Port,
    pointer: &[Register],
    access: &Access,
    lanes: Lanes,
    verb: Verb,
    mut perform: impl FnMut(&mut Port, ArrayId, &Request, u64) -> Action,
) -> Flow {
    let addresses = *port.values(pointer[0]);
    vectorised(
        #[inline(always)]
        || {
            for (_, lanes) in lanes.groups(&addresses) {
                port.access(
                    pointer,
                    access,
                    lanes,
                    verb,
                    #[inline(always)]
                    |port, home, request| {
                        let Home::Stored(id, Space::Global | Space::Shared) = home else {
                            return Err(port.fault(request.lanes, Mistake::PrivateAtomic));
                        };
                        let (low, high) =
                            (port.read(home, request, 0), port.read(home, request, 1));
                        port.require_row(&low, request.lanes, Purpose::Barrier);
                        let lane = request.lanes.first();
                        Ok(perform(
                            port,
                            id,
                            request,
                            lanes::join(low.values[lane], high.values[lane]),
                        ))
                    },
                )?;
            }
            Ok(())
        },
    )
}
