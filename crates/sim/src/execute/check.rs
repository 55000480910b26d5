//! What an access relies on, beyond being aligned and inside its array.

use super::port::Port;
use crate::fault::{Flow, Mistake};
use crate::lanes::{self, Lanes};
use crate::memory::{Array, Element};
use crate::program::{Access, Check, Register};
use crate::ptx::Space;

/// A row of no more bytes may well be a vector, which a cast has taken apart.
const WIDEST_VECTOR: u32 = 16;

pub fn execute(port: &mut Port, inputs: &[Register], check: &Check, lanes: Lanes) -> Flow {
    // An unset address is the access's own finding.
    let lanes = inputs
        .iter()
        .fold(lanes, |lanes, &input| lanes - port.frame[input].unset());
    match *check {
        Check::Subscript { row_bytes, step } => subscript(port, inputs, row_bytes, step, lanes),
        Check::Tile(access) if !lanes.is_empty() => tile(port, inputs, &access, lanes),
        Check::Tile(_) => Ok(()),
    }
}

fn subscript(
    port: &mut Port,
    inputs: &[Register],
    row_bytes: u32,
    step: u32,
    lanes: Lanes,
) -> Flow {
    let value = |first: usize, lane: usize| {
        lanes::join(
            port.values(inputs[first])[lane],
            port.values(inputs[first + 1])[lane],
        )
    };
    let (low, high) = (port.values(inputs[2]), port.values(inputs[3]));
    let strays = lanes & Lanes::those(|lane| (high[lane] != 0) | (low[lane] >= row_bytes));
    if strays.is_empty() {
        return Ok(());
    }
    let (address, offset) = (value(0, strays.first()), value(2, strays.first()) as i64);
    // Plain bytes are cut up by hand, with sums that look like subscripts.
    let is_row = |array: &Array| {
        array.depth_of(row_bytes).is_some()
            || row_bytes > WIDEST_VECTOR && (step > 1 || !array.is_flat())
    };
    match port.element_at(address, Space::Generic, step) {
        Some(row) if is_row(&row.array) => {
            let (index, length) = (offset / i64::from(step), row_bytes / step);
            Err(port.fault(
                strays,
                Mistake::LeavesRow {
                    row,
                    row_bytes,
                    index,
                    length,
                },
            ))
        }
        _ => Ok(()),
    }
}

fn tile(port: &mut Port, inputs: &[Register], access: &Access, lanes: Lanes) -> Flow {
    let address = port.addresses(inputs, access).of(lanes.first());
    let stride = port.values(inputs[2])[lanes.first()];
    // A card may lay out shared arrays otherwise, so only 16 bytes are asked of an array's own start.
    let is_misaligned = |start: &Element| !address.is_multiple_of(16) || start.offset % 32 != 0;
    if let Some(start) = port
        .element_at(address, access.space, access.bytes)
        .filter(is_misaligned)
    {
        return Err(port.fault(lanes, Mistake::TileStart(start)));
    }
    let multiple = 16 / access.bytes;
    match stride.is_multiple_of(multiple) {
        true => Ok(()),
        false => Err(port.fault(lanes, Mistake::TileStride { stride, multiple })),
    }
}
