//! `cp.async`. The bytes move at once, and the race detector sees to it that nobody relies on that.

use super::port::Port;
use super::transfer::write_words;
use crate::fault::{Flow, Mistake, Purpose, Verb};
use crate::lanes::{self, Lanes};
use crate::listen::Action;
use crate::processor::vectorised;
use crate::program::{Access, Instruction, Register};
use crate::unset::TrackedRow;

pub fn execute(
    port: &mut Port,
    instruction: &Instruction,
    to: &Access,
    from: &Access,
    lanes: Lanes,
) -> Flow {
    let (target, source, size) = (
        &instruction.inputs[..2],
        &instruction.inputs[2..4],
        instruction.inputs[4],
    );
    vectorised(
        #[inline(always)]
        || {
            port.require(&[size], lanes, Purpose::CopySize);
            let sizes = *port.values(size);
            let mut words: [TrackedRow; 4] = Default::default();
            for (asked, lanes) in lanes.groups(&sizes) {
                if asked > from.bytes {
                    return Err(port.fault(
                        lanes,
                        Mistake::OverlongCopy {
                            asked,
                            bytes: from.bytes,
                        },
                    ));
                } else if asked > 0 {
                    read_prefix(port, source, from, asked, lanes, &mut words)?;
                }
            }
            port.access(
                target,
                to,
                lanes,
                Verb::Write,
                #[inline(always)]
                |port, home, request| {
                    let altered = write_words(port, home, request, |_, word| words[word].clone())?;
                    Ok(Action::Copy { altered })
                },
            )
        },
    )?;
    Ok(())
}

/// Reads only the first `size` bytes of an access, in pieces, since the rest need not exist.
#[inline(always)]
fn read_prefix(
    port: &mut Port,
    pointer: &[Register],
    access: &Access,
    size: u32,
    lanes: Lanes,
    words: &mut [TrackedRow; 4],
) -> Flow {
    if size < access.bytes {
        // The whole access must be aligned all the same. A lane where it is not fails its request.
        let (lanes, addresses) = (
            port.addressing(pointer, access, lanes),
            port.addresses(pointer, access),
        );
        let misaligned =
            lanes & Lanes::those(|lane| !addresses.of(lane).is_multiple_of(access.bytes.into()));
        if !misaligned.is_empty() {
            port.request(pointer, access, misaligned, Verb::Read)?;
        }
    }
    let mut done = 0;
    while done < size {
        let piece = Access {
            bytes: 1 << (size - done).ilog2(),
            offset: access.offset.wrapping_add(done.into()),
            ..*access
        };
        let (targets, shift) = (
            &mut words[done as usize / 4..][..piece.bytes.div_ceil(4) as usize],
            done % 4 * 8,
        );
        port.access(
            pointer,
            &piece,
            lanes,
            Verb::Read,
            #[inline(always)]
            |port, home, request| {
                if let Some(rows) = port.read_vectors(home, request) {
                    for (target, values) in targets.iter_mut().zip(&rows) {
                        target.set(request.lanes, values);
                    }
                    return Ok(Action::Read);
                }
                for (word, target) in targets.iter_mut().enumerate() {
                    let row = port.read(home, request, word);
                    let merged = lanes::row(|lane| target.values[lane] | row.values[lane] << shift);
                    lanes::blend(&mut target.values, &merged, request.lanes);
                    for lane in row.unset() {
                        let taint = row.taint(lane);
                        target.set_taint(
                            lane,
                            taint.with_bits(taint.bits << shift).or(target.taint(lane)),
                        );
                    }
                }
                Ok(Action::Read)
            },
        )?;
        done += piece.bytes;
    }
    Ok(())
}
