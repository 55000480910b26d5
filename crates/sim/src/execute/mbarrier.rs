//! Barriers in memory, on which `cuda::barrier` and `cuda::pipeline` are built.
//!
//! One has eight bytes. The low word counts the arrivals still missing. The high word has the number
//! that each phase expects and, in its top bit, the parity of the phase. The rest is in
//! [`phases`].
//!
//! Lanes that must wait for a phase rest until the other warps have had a turn, so a wait takes a
//! test or two and not a spin.

use super::phases::{self, Book};
use super::port::Port;
use super::{Core, Next, transfer};
use crate::fault::{Fault, Flow, Mistake, PipelineFault, Purpose, Verb};
use crate::lanes::{self, Lanes, Row};
use crate::listen::{Action, Pipeline, Synchronisation};
use crate::memory::{Home, Request, Spot};
use crate::processor::vectorised;
use crate::program::{Access, Instruction, Register};
use crate::ptx::Space;
use crate::warp::State;

/// A look at a barrier that orders nothing.
const GLANCE: Action = Action::Test {
    passed: Lanes::NONE,
};

pub fn set_up(port: &mut Port, instruction: &Instruction, access: &Access, lanes: Lanes) -> Flow {
    transfer::store(port, instruction, access, lanes)?;
    for lane in lanes {
        let address = port.addresses(&instruction.inputs, access).of(lane);
        if let Some((Home::Stored(array, _), base)) = port.locate(address, access.space) {
            let offset = address.wrapping_sub(base) as u32;
            *port.core.phases.book(Spot { array, offset }) = Book::default();
        }
    }
    Ok(())
}

/// Tells a barrier's phase to wait for some bytes of copies.
pub fn expect(port: &mut Port, instruction: &Instruction, access: &Access, lanes: Lanes) -> Flow {
    let inputs = &instruction.inputs;
    each_barrier(
        port,
        inputs,
        access,
        lanes,
        Verb::Update,
        |port, barrier, request| {
            land(port.core, barrier);
            for lane in request.lanes {
                let (bytes, party) = (port.values(inputs[2])[lane], port.here().party(lane));
                port.core.phases.book(barrier).expected.add(bytes, party);
            }
            Ok(GLANCE)
        },
    )
}

/// Tells it that some of those have come, by the lanes' own stores.
pub fn complete(port: &mut Port, instruction: &Instruction, access: &Access, lanes: Lanes) -> Flow {
    for lane in port.addressing(&instruction.inputs, access, lanes) {
        let address = port.addresses(&instruction.inputs, access).of(lane);
        let (barrier, bytes) = (
            find(port, lane, address)?,
            port.values(instruction.inputs[2])[lane],
        );
        land_without_copies(port.core, barrier);
        count_in(port, lane, barrier, bytes)?;
    }
    Ok(())
}

/// The barrier at `address`, for a lane's bulk copy to report to.
pub fn find(port: &mut Port, lane: usize, address: u64) -> Flow<Spot> {
    let stretch = port.stretch(lane, address, Space::Shared, 8, 8, Verb::Update)?;
    let barrier = Spot {
        array: stretch.array,
        offset: stretch.range.start,
    };
    if port.store(barrier.array).load(barrier.offset, 4).1.bits != 0 {
        return Err(not_set_up(port, Lanes::only(lane), barrier));
    }
    port.visit(lane, &stretch, Verb::Read, |_, _, _| GLANCE);
    Ok(barrier)
}

/// A lane's bulk copy brings so many bytes.
pub fn deliver(port: &mut Port, lane: usize, barrier: Spot, bytes: u32) -> Flow {
    port.core.phases.book(barrier).has_copies = true;
    count_in(port, lane, barrier, bytes)
}

fn count_in(port: &mut Port, lane: usize, barrier: Spot, bytes: u32) -> Flow {
    let (party, core) = (port.here().party(lane), &mut *port.core);
    core.phases.book(barrier).delivered.add(bytes, party);
    core.phases.news += 1;
    let step = Pipeline::Deliver(party.thread.index, barrier);
    core.listeners
        .synchronisation(Synchronisation::Pipeline(step));
    check_bytes(port, lane, barrier)
}

/// Once a phase has all its arrivals, nobody can tell it to expect more.
fn check_bytes(port: &mut Port, lane: usize, barrier: Spot) -> Flow {
    let (witness, core) = (port.here().party(lane), &mut *port.core);
    let book = core.phases.book(barrier);
    if book.delivered.bytes > book.expected.bytes
        && phases::state(&core.memory, barrier) as u32 == 0
    {
        let barrier = core.phases.describe(barrier, &core.memory);
        return Err(PipelineFault::ByteCount { barrier, witness }.into());
    }
    Ok(())
}

/// Ends a phase that is complete, for a thread that already deals with the next.
fn land(core: &mut Core, barrier: Spot) {
    core.phases
        .land(barrier, &mut core.memory, &mut core.listeners);
}

/// The same for any thread, if the phase has nothing in the background to wait for.
#[inline(always)]
fn land_without_copies(core: &mut Core, barrier: Spot) {
    if phases::state(&core.memory, barrier) as u32 == 0 && !core.phases.book(barrier).has_copies {
        land(core, barrier);
    }
}

#[cold]
fn not_set_up(port: &Port, lanes: Lanes, barrier: Spot) -> Box<Fault> {
    let (place, is_own) = (
        port.element(barrier.array, barrier.offset.into(), 8),
        port.core.memory.is_own(barrier.array),
    );
    port.fault(lanes, Mistake::BarrierNotSetUp { place, is_own })
}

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
        |port, barrier, request| {
            port.core.phases.news += 1;
            if phases::state(&port.core.memory, barrier) as u32 == 0 {
                land(port.core, barrier);
            }
            let state = phases::state(&port.core.memory, barrier);
            let (counts, drops) = (&port.frame[inputs[2]].values, &port.frame[inputs[3]].values);
            let book = port.core.phases.book(barrier);
            let Some((state, completes)) =
                count_down(state, book, request.lanes, counts, drops, &mut before)
            else {
                let (core, arriver) = (&port.core, port.here().party(request.lanes.first()));
                let barrier = core.phases.describe(barrier, &core.memory);
                return Err(PipelineFault::SurplusArrival { barrier, arriver }.into());
            };
            is_pending |= !completes;
            phases::set_state(&mut port.core.memory, barrier, state);
            if state as u32 == 0 {
                check_bytes(port, request.lanes.first(), barrier)?;
            }
            Ok(Action::Arrive { completes, waits })
        },
    )?;
    port.frame.set(&instruction.outputs, lanes, &before);
    Ok(rest_if(waits && is_pending))
}

/// The state after the lanes' arrivals, and whether they completed a phase. Notes what each saw.
/// It is none if they are too many for a phase that waits for bytes.
#[inline(always)]
fn count_down(
    mut state: u64,
    book: &mut Book,
    lanes: Lanes,
    counts: &Row,
    drops: &Row,
    before: &mut [Row; 2],
) -> Option<(u64, bool)> {
    let missing = state as u32;
    if lanes == Lanes::ALL && missing > 32 && *counts == [1; 32] && *drops == [0; 32] {
        *before = [
            lanes::row(|lane| missing - lane as u32),
            [(state >> 32) as u32; 32],
        ];
        return Some((state - 32, false));
    }
    let mut completes = false;
    for lane in lanes {
        (before[0][lane], before[1][lane]) = (state as u32, (state >> 32) as u32);
        (counts[lane] <= state as u32 || !book.counts_bytes()).then_some(())?;
        state = state.wrapping_sub(lanes::join(counts[lane], drops[lane]));
        if state as u32 == 0 && !book.counts_bytes() {
            state = phases::next_phase(state);
            book.end_phase();
            completes = true;
        }
    }
    Some((state, completes))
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
        |port, barrier, request| {
            land_without_copies(port.core, barrier);
            let (here, memory) = (port.here(), &port.core.memory);
            if port.core.plan.clusters.size() > 1 && !memory.is_own(barrier.array) {
                return Err(port.fault(request.lanes, Mistake::DistantWait));
            }
            let state = phases::state(memory, barrier);
            let (phases, parity) = (port.values(inputs[2]), (state >> 32) as u32);
            let outcomes = lanes::row(|lane| (phases[lane] ^ parity) >> 31);
            port.frame[instruction.outputs[0]].set(request.lanes, &outcomes);
            let passed = request.lanes & Lanes::where_true(&outcomes);
            all_passed |= passed;
            if !passed.is_empty() {
                port.core
                    .phases
                    .note_pass(barrier, here.party(passed.first()), passed);
            }
            if passed != request.lanes {
                port.core
                    .phases
                    .note_wait(barrier, here.party((request.lanes - passed).first()));
            }
            Ok(Action::Test { passed })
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

/// Makes one access for each barrier that the lanes name.
fn each_barrier(
    port: &mut Port,
    inputs: &[Register],
    access: &Access,
    lanes: Lanes,
    verb: Verb,
    mut perform: impl FnMut(&mut Port, Spot, &Request) -> Flow<Action>,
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
                        let Home::Stored(array, space @ (Space::Global | Space::Shared)) = home
                        else {
                            return Err(port.fault(request.lanes, Mistake::PrivateAtomic));
                        };
                        let barrier = Spot {
                            array,
                            offset: request.start,
                        };
                        if port.store(array).load(request.start, 4).1.bits != 0 {
                            if space == Space::Shared && !port.core.memory.is_own(array) {
                                return Err(not_set_up(port, request.lanes, barrier));
                            }
                            let row = port.read_each_lane(home, request, 0);
                            port.require_row(&row, request.lanes, Purpose::Barrier);
                        }
                        perform(port, barrier, request)
                    },
                )?;
            }
            Ok(())
        },
    )
}
