//! The operations for which lanes of a warp wait for each other.
//!
//! As on the hardware, lanes meet if they execute the same operation with the same mask, even at
//! different places in the code, and lanes that have exited are not waited for.

use super::{Core, Next, exchange, matrix};
use crate::budget::Work;
use crate::fault::{Flow, Mistake, Purpose};
use crate::lanes::{Lanes, Row};
use crate::listen::{Occurrence, Synchronisation};
use crate::processor::vectorised;
use crate::program::{Collective, Instruction, Op};
use crate::thread::Here;
use crate::unset::{Cause, TrackedRow};
use crate::warp::{Path, State, Warp};

/// The most operands of an operation, which are those of the deepest `mma`.
const OPERANDS: usize = 16;

/// Brings a path to its operation. It `is_whole` unless it has just left lanes behind.
pub fn arrive(
    core: &mut Core,
    warp: &mut Warp,
    path: Path,
    collective: &Collective,
    is_whole: bool,
) -> Flow<Next> {
    vectorised(
        #[inline(always)]
        || {
            let (instruction, here) = (warp.instruction(&path), warp.here(warp.location(&path)));
            let (frame, inputs) = (&mut warp.frames[path.frame], &instruction.inputs);
            core.unset.require(
                frame,
                &inputs[..1],
                path.lanes,
                here.location,
                Purpose::Mask,
            );
            core.unset
                .read(frame, &inputs[1..], path.lanes, here.location);
            let mut is_complete = is_whole;
            for (mask, lanes) in path.lanes.groups(&frame[inputs[0]].values) {
                let mask = Lanes::from_mask(mask);
                if !(lanes - mask).is_empty() {
                    return Err(Mistake::OutsideMask(mask).by(here.party((lanes - mask).first())));
                }
                is_complete &= mask & warp.live == path.lanes;
            }
            if matches!(
                collective,
                Collective::Multiply { .. } | Collective::Deal { .. } | Collective::Collect { .. }
            ) && warp.live != Lanes::ALL
            {
                return Err(Mistake::PartialMatrix.by(here.party(path.lanes.first())));
            }
            if !is_complete {
                warp.add(Path {
                    state: State::Meeting,
                    ..path
                });
                hold_complete_meetings(core, warp);
                return Ok(Next::Done);
            }

            // Nearly always the path is all that the operation needs, and its registers serve as they are.
            let mut operands = [&frame[inputs[0]]; OPERANDS];
            for (operand, &input) in operands.iter_mut().zip(&inputs[1..]) {
                *operand = &frame[input];
            }
            let mut results: [TrackedRow; 4] = Default::default();
            perform(
                core,
                here,
                instruction,
                collective,
                &operands[..inputs.len() - 1],
                path.lanes,
                &mut results,
            );
            for (&output, result) in instruction.outputs.iter().zip(&results) {
                frame[output].copy_from(result, path.lanes);
            }
            warp.note_meeting(path.lanes);
            Ok(Next::Continue)
        },
    )
}

/// Carries out every operation whose lanes are all there.
pub fn hold_complete_meetings(core: &mut Core, warp: &mut Warp) {
    while let Some((collective, lanes)) = complete_meeting(warp) {
        let parties = Vec::from_iter(waiting(warp).filter(|(path, ..)| path.lanes.meets(lanes)));
        let (first, instruction, _) = parties[0];
        let mut operands = vec![TrackedRow::default(); instruction.inputs.len() - 1];
        for (path, instruction, _) in &parties {
            for (operand, &input) in operands.iter_mut().zip(&instruction.inputs[1..]) {
                operand.copy_from(&warp.frames[path.frame][input], path.lanes & lanes);
            }
        }
        let (here, mut results) = (warp.here(warp.location(&first)), Default::default());
        perform(
            core,
            here,
            instruction,
            collective,
            &Vec::from_iter(&operands),
            lanes,
            &mut results,
        );
        for (path, instruction, _) in &parties {
            for (&output, result) in instruction.outputs.iter().zip(&results) {
                warp.frames[path.frame][output].copy_from(result, path.lanes & lanes);
            }
        }
        warp.release(lanes);
    }
}

/// The paths that wait at a collective operation, with their instructions.
fn waiting<'a>(warp: &Warp<'a>) -> impl Iterator<Item = (Path, &'a Instruction, &'a Collective)> {
    let meeting = warp
        .paths
        .iter()
        .filter(|path| path.state == State::Meeting);
    meeting.filter_map(|path| {
        let instruction = warp.instruction(path);
        let Op::Collective(collective) = &instruction.op else {
            return None;
        };
        Some((*path, instruction, collective))
    })
}

/// An operation whose lanes are all there, and those lanes.
fn complete_meeting<'a>(warp: &Warp<'a>) -> Option<(&'a Collective, Lanes)> {
    let masks = |path: &Path, instruction: &Instruction| -> &Row {
        &warp.frames[path.frame][instruction.inputs[0]].values
    };
    waiting(warp).find_map(|(path, instruction, collective)| {
        let present = |mask: u32| {
            let alike = waiting(warp).filter(|other| other.2 == collective);
            alike.fold(Lanes::NONE, |present, (path, instruction, _)| {
                let masks = masks(&path, instruction);
                present | path.lanes & Lanes::those(|lane| masks[lane] == mask)
            })
        };
        path.lanes
            .groups(masks(&path, instruction))
            .find_map(|(mask, lanes)| {
                let needed = Lanes::from_mask(mask) & warp.live;
                (lanes == needed || present(mask) == needed).then_some((collective, needed))
            })
    })
}

fn perform(
    core: &mut Core,
    here: Here,
    instruction: &Instruction,
    collective: &Collective,
    operands: &[&TrackedRow],
    lanes: Lanes,
    results: &mut [TrackedRow; 4],
) {
    core.budget.charge(Work::Collective);
    let step = match collective {
        Collective::Synchronize => Some(Synchronisation::Warp(here.warp, lanes)),
        // Once the rows have been dealt out, any one lane may hand their tile back to a producer.
        Collective::Deal { .. } if core.plan.scene.program.has_pipelines => {
            Some(Synchronisation::Warp(here.warp, lanes))
        }
        Collective::Deal { .. } | Collective::Collect { .. } | Collective::Multiply { .. } => None,
        _ => Some(Synchronisation::Exchange(here.warp, lanes)),
    };
    if let Some(step) = step {
        core.listeners.synchronisation(step);
    }
    match *collective {
        Collective::Synchronize => {}
        Collective::Elect => {
            results[0].values = [lanes.first() as u32; 32];
            results[1].values[lanes.first()] = 1;
        }
        Collective::Collect { transpose } => matrix::collect(operands, transpose, results),
        Collective::Shuffle(mode) => {
            core.listeners
                .occurrence(here.location.line, Occurrence::Shuffle);
            exchange::shuffle(mode, operands, lanes, results, |reader, lane| {
                let reader = here.thread(reader);
                core.unset
                    .arise(here.location, Cause::Shuffle { lane, reader })
            });
        }
        Collective::Vote(vote) => results[0] = exchange::vote(vote, operands[0], lanes),
        Collective::MatchAny | Collective::MatchAll | Collective::Reduce(..) => {
            exchange::combine(collective, operands, lanes, results)
        }
        Collective::Deal { transpose } => {
            matrix::deal(
                operands,
                transpose,
                &mut results[..instruction.outputs.len()],
            );
        }
        Collective::Multiply { depth, factor, sum } => {
            core.budget.charge(Work::MatrixProduct);
            matrix::multiply(operands, depth, factor, sum, results);
        }
    }
}
