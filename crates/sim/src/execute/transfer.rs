//! Loads and stores.

use super::Next;
use super::port::Port;
use crate::budget::Work;
use crate::fault::{Flow, Mistake, Verb};
use crate::lanes::Lanes;
use crate::listen::Action;
use crate::memory::{Home, Request};
use crate::processor::vectorised;
use crate::program::{Access, Instruction, Strength};
use crate::ptx::Space;
use crate::unset::TrackedRow;

#[inline(always)]
pub fn load(
    port: &mut Port,
    instruction: &Instruction,
    access: &Access,
    lanes: Lanes,
) -> Flow<Next> {
    let lanes = port.access(
        &instruction.inputs,
        access,
        lanes,
        Verb::Read,
        #[inline(always)]
        |port, home, request| {
            if let Some(rows) = port.read_vectors(home, request) {
                for (&output, values) in instruction.outputs.iter().zip(&rows) {
                    port.output(output).set(request.lanes, values);
                }
                return Ok(Action::Read);
            }
            for (word, &output) in instruction.outputs.iter().enumerate() {
                if let Some(values) = port.read_if_set(home, request, word) {
                    port.output(output).set(request.lanes, &values);
                } else {
                    let row = port.read_each_lane(home, request, word);
                    port.output(output).copy_from(&row, request.lanes);
                }
            }
            Ok(Action::Read)
        },
    )?;
    Ok(match access.strength {
        Strength::Weak => Next::Continue,
        _ => port.watch_for_spinning(instruction, lanes),
    })
}

/// Announces a read by the lanes whose predicate has the `wanted` value, and moves nothing.
pub fn observe(
    port: &mut Port,
    instruction: &Instruction,
    access: &Access,
    wanted: bool,
    lanes: Lanes,
) -> Flow {
    vectorised(
        #[inline(always)]
        || {
            let holds = Lanes::where_true(port.values(instruction.inputs[2]));
            let needing = if wanted { lanes & holds } else { lanes - holds };
            port.access(
                &instruction.inputs,
                access,
                needing,
                Verb::Read,
                |_, _, _| Ok(Action::Read),
            )
        },
    )?;
    Ok(())
}

pub fn store(port: &mut Port, instruction: &Instruction, access: &Access, lanes: Lanes) -> Flow {
    let (pointer, values) = instruction.inputs.split_at(2);
    vectorised(
        #[inline(always)]
        || {
            port.access(
                pointer,
                access,
                lanes,
                Verb::Write,
                #[inline(always)]
                |port, home, request| {
                    let altered = write_words(
                        port,
                        home,
                        request,
                        #[inline(always)]
                        |port, word| match home {
                            Home::Local { .. } => port.moved(values[word], lanes),
                            Home::Stored(..) => port.input(values[word], lanes),
                        },
                    )?;
                    Ok(Action::Write { altered })
                },
            )
        },
    )?;
    Ok(())
}

/// Stores the words that `source` gives, and tells which lanes altered shared or global memory.
#[inline(always)]
pub fn write_words(
    port: &mut Port,
    home: Home,
    request: &Request,
    source: impl Fn(&mut Port, usize) -> TrackedRow,
) -> Flow<Lanes> {
    if let Home::Stored(_, Space::Constant) = home {
        return Err(port.fault(request.lanes, Mistake::WriteToConstant));
    }
    if let (Home::Stored(id, _), 16) = (home, request.bytes) {
        let rows = [
            source(port, 0),
            source(port, 1),
            source(port, 2),
            source(port, 3),
        ];
        if rows.iter().all(|row| !row.unset().meets(request.lanes)) {
            (0..4).for_each(|_| port.charge(Work::Store(request.lanes)));
            let values = [
                &rows[0].values,
                &rows[1].values,
                &rows[2].values,
                &rows[3].values,
            ];
            return Ok(port.store_mut(id).scatter_vectors(request, values));
        }
    }
    let mut altered = Lanes::NONE;
    for word in 0..request.bytes.div_ceil(4) {
        let row = source(port, word as usize);
        altered |= port.write(home, request, word, &row);
    }
    Ok(altered)
}
