//! `wgmma`. Each warp makes its 16 rows of the product at once, as `ldmatrix` and `mma` would.
//!
//! Nobody may rely on that. The sums count as in flight until their group has been waited for, and
//! for that long the race detector takes the factors in shared memory as being read.

use super::matrix;
use super::port::Port;
use crate::budget::Work;
use crate::fault::{Flow, Mistake, Purpose};
use crate::lanes::{self, Lanes};
use crate::listen::Engine;
use crate::memory::swizzle::{PIECE, swizzle};
use crate::memory::{ArrayId, Home};
use crate::processor::vectorised;
use crate::program::{Instruction, Product, Register, WINDOW};
use crate::ptx::Space;
use crate::unset::{OriginId, TrackedRow};
use crate::warp::Warp;

/// A matrix in shared memory, as its descriptor has it. It is made of squares: eight pieces, which
/// hold eight rows (of B, columns) for half the depth of the product.
#[derive(Clone, Copy)]
struct Descriptor {
    start: u32,
    leading: u32,
    stride: u32,
    /// The line at which the swizzle's pattern starts, and the bytes that it spans.
    first_line: u32,
    span: u32,
    /// Whether a piece runs across the rows, and not along one.
    is_transposed: bool,
}

impl Descriptor {
    fn new(low: u32, high: u32, is_transposed: bool) -> Descriptor {
        let bytes = |field: u32| field % (1 << 14) * PIECE;
        Descriptor {
            start: bytes(low),
            leading: bytes(low >> 16),
            stride: bytes(high),
            first_line: high >> 17 & 7,
            span: [PIECE, 128, 64, 32][high as usize >> 30],
            is_transposed,
        }
    }

    /// Where a piece lies, in the square for one `group` of eight rows and one `half` of the depth.
    #[inline(always)]
    fn place(&self, group: u32, half: u32, piece: u32) -> u32 {
        let across = self.span / PIECE;
        let square = match (self.span, self.is_transposed) {
            (PIECE, _) => group * self.stride + half * self.leading,
            (_, false) => group * self.stride + half * PIECE,
            (_, true) => {
                group % across * PIECE + group / across * self.leading + half * self.stride
            }
        };
        swizzle(
            self.start + square + piece * self.span,
            self.span,
            self.first_line,
        )
    }
}

/// A factor in shared memory, while a warp reads it.
struct Factor {
    descriptor: Descriptor,
    /// Its array, and the place where that starts.
    array: (ArrayId, u32),
    /// The offsets of the pieces read so far.
    pieces: Vec<u32>,
}

impl Factor {
    fn new(port: &mut Port, words: &[Register], is_transposed: bool) -> Flow<Factor> {
        let [low, high] = [0, 1].map(|word| port.values(words[word]));
        if !(Lanes::ALL.agree(low) && Lanes::ALL.agree(high)) {
            return Err(port.fault(Lanes::ALL, Mistake::UnevenDescriptor));
        }
        let descriptor = Descriptor::new(low[0], high[0], is_transposed);
        let array = port.core.memory.described(descriptor.start);
        Ok(Factor {
            descriptor,
            array: array
                .ok_or_else(|| port.fault(Lanes::ALL, Mistake::WildDescriptor(descriptor.start)))?,
            pieces: Vec::new(),
        })
    }

    /// Reads up to four squares, each named by its group and half, into the fragments of an `mma`.
    #[inline(always)]
    fn read(
        &mut self,
        port: &mut Port,
        squares: [(u32, u32); 4],
        fragments: &mut [TrackedRow],
    ) -> Flow {
        let ((id, start), count) = (self.array, 8 * fragments.len());
        let offsets = lanes::row(|lane| {
            let (group, half) = squares[lane / 8];
            self.descriptor
                .place(group, half, lane as u32 % 8)
                .wrapping_sub(start)
                % WINDOW
        });
        let request = port.pieces(id, &offsets, Lanes::below(count))?;
        self.pieces.extend(&offsets[..count]);
        let home = Home::Stored(id, Space::Shared);
        let words = match port.store(id).gather_vectors(&request) {
            Some(rows) => rows.map(TrackedRow::new),
            None => [0, 1, 2, 3].map(|word| port.read_each_lane(home, &request, word)),
        };
        fragments.fill_with(TrackedRow::default);
        matrix::deal(&words.each_ref(), self.descriptor.is_transposed, fragments);
        Ok(())
    }

    fn announce(&self, port: &mut Port) {
        port.sweep(0, Engine::Product, self.array.0, &self.pieces);
    }
}

/// Starts a product, as part of the warp's group number `group`.
pub fn start(
    port: &mut Port,
    instruction: &Instruction,
    product: &Product,
    lanes: Lanes,
    group: u32,
) -> Flow {
    if lanes != Lanes::ALL {
        return Err(port.fault(lanes, Mistake::PartialMatrix));
    } else if (port.warp.0 / 4 + 1) * 128 > port.core.plan.threads() {
        return Err(port.fault(lanes, Mistake::PartialWarpgroup));
    }
    let (inputs, sums) = (&instruction.inputs, &instruction.outputs);
    let settings = &inputs[..if product.is_a_in_registers { 3 } else { 5 }];
    if !port.require(settings, lanes, Purpose::Address).is_empty() {
        return Ok(());
    }
    let adds = port.values(inputs[0])[0] & 1 != 0;
    if port.core.listeners.scribe.is_some() {
        // An excerpt's results mean nothing, and working them out would take most of its time.
        (sums.iter()).for_each(|&sum| port.output(sum).set(lanes, &[0; 32]));
        port.charge(Work::MatrixProduct);
        return Ok(());
    }
    let in_flight = OriginId::in_flight(group, port.here().location.line);
    let (depth, width) = (
        256 / product.factor.bits as usize,
        product.sum.bits as usize / 8,
    );
    let a = left_factor(port, &inputs[3..], product)?;
    let mut right = Factor::new(port, &inputs[1..3], product.are_transposed[1])?;
    vectorised(
        #[inline(always)]
        || {
            let (mut b, mut c): ([TrackedRow; 4], [TrackedRow; 4]) = Default::default();
            for (sums, first) in sums.chunks(2 * width).zip((0..).step_by(2)) {
                let squares = [(first, 0), (first, 1), (first + 1, 0), (first + 1, 1)];
                right.read(port, squares, &mut b[..2 * sums.len() / width])?;
                for (sums, b) in sums.chunks(width).zip(b.chunks(2)) {
                    for (c, &sum) in c.iter_mut().zip(sums).filter(|_| adds) {
                        // One product may add to what another has not finished.
                        port.output(sum).settle(|_| true);
                        *c = port.input(sum, lanes);
                    }
                    let operands = [
                        &a[0], &a[1], &a[2], &a[3], &b[0], &b[1], &c[0], &c[1], &c[2], &c[3],
                    ];
                    let mut results = Default::default();
                    matrix::multiply(
                        &operands[..6 + width],
                        depth,
                        product.factor,
                        product.sum,
                        &mut results,
                    );
                    port.charge(Work::MatrixProduct);
                    for (&sum, result) in sums.iter().zip(&results) {
                        port.output(sum).copy_from(result, lanes);
                        port.output(sum).hold(in_flight);
                    }
                }
            }
            Flow::Ok(())
        },
    )?;
    right.announce(port);
    Ok(())
}

/// The warp's 16 rows of A, as the fragments of an `mma`.
fn left_factor(port: &mut Port, inputs: &[Register], product: &Product) -> Flow<[TrackedRow; 4]> {
    let mut a: [TrackedRow; 4] = Default::default();
    if product.is_a_in_registers {
        a = [0, 1, 2, 3].map(|index| port.input(inputs[index], Lanes::ALL));
    } else {
        let mut left = Factor::new(port, inputs, product.are_transposed[0])?;
        let first = port.warp.0 as u32 % 4 * 2;
        left.read(
            port,
            [(first, 0), (first + 1, 0), (first, 1), (first + 1, 1)],
            &mut a,
        )?;
        left.announce(port);
    }
    if product.negates {
        let signs = if product.factor.bits == 16 {
            0x8000_8000
        } else {
            1 << 31
        };
        a.iter_mut()
            .flat_map(|it| &mut it.values)
            .for_each(|word| *word ^= signs);
    }
    Ok(a)
}

/// Ends the flight of the warp's sums, wherever they have been moved to, apart from those of its
/// latest `groups` groups.
pub fn settle(warp: &mut Warp, groups: u32) {
    let committed = warp.product_groups;
    for frame in &mut warp.frames {
        frame.settle(|origin| origin.age(committed) > groups);
    }
}
