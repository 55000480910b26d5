//! Bulk copies, which the tensor memory accelerator makes for one thread.
//!
//! The bytes move at once, by way of a [`Parcel`]. The race detector sees to it that nobody relies
//! on that, and the barrier hears of them only once its block has nothing else to do.

use super::mbarrier;
use super::port::Port;
use super::stretch::{Parcel, Stretch};
use crate::TensorMap;
use crate::alu;
use crate::budget::Work;
use crate::fault::{BulkMistake, Flow, Limit, Mistake, Purpose, Verb};
use crate::lanes::{self, Lanes};
use crate::listen::{Engine, Haul};
use crate::memory::ArrayId;
use crate::memory::address::widen_shared;
use crate::memory::swizzle::{PIECE, swizzle};
use crate::program::{BulkCopy, Register, Route};
use crate::ptx::Space;
use std::ops::Range;

/// What a copy moves. Its bytes are numbered as in a tile with neither padding nor swizzle.
struct Cargo {
    /// The bytes of a row, and from one row to the next in shared memory.
    row_bytes: u32,
    pitch: u32,
    rows: u64,
    /// The map, and the coordinates of its box.
    tensor: Option<(TensorMap, Vec<i32>)>,
}

impl Cargo {
    fn of_box(map: TensorMap, corner: Vec<i32>) -> Cargo {
        let row_bytes = map.axis(0).count * map.element_bytes();
        Cargo {
            row_bytes,
            pitch: row_bytes.max(map.swizzle_span()),
            rows: (1..map.rank())
                .map(|axis| u64::from(map.axis(axis).count))
                .product(),
            tensor: Some((map, corner)),
        }
    }

    fn bytes(&self) -> u32 {
        self.row_bytes * self.rows as u32
    }

    /// The array of the tile at `address`, and the offset there of each piece.
    fn tile(
        &self,
        port: &mut Port,
        lane: usize,
        address: u64,
        verb: Verb,
    ) -> Flow<(ArrayId, Vec<u32>)> {
        let (multiple, span) = match &self.tensor {
            Some((map, _)) => (128, map.swizzle_span()),
            None => (PIECE, PIECE),
        };
        let bytes = self.rows * u64::from(self.pitch);
        let Stretch { array, range, .. } =
            port.stretch(lane, address, Space::Shared, bytes, multiple, verb)?;
        let (start, shift) = (address as u32, (address as u32).wrapping_sub(range.start));
        let pieces = (0..self.rows as u32).flat_map(|row| {
            let columns = (0..self.row_bytes).step_by(PIECE as usize);
            columns.map(move |column| {
                swizzle(start + row * self.pitch + column, span, 0).wrapping_sub(shift)
            })
        });
        Ok((array, pieces.collect()))
    }

    /// Each run of its bytes that has a place in global memory, with the address of that.
    fn runs(&self, plain_address: u64, route: Route) -> Vec<(u64, Range<u32>)> {
        let Some((map, corner)) = &self.tensor else {
            return vec![(plain_address, 0..self.row_bytes)];
        };
        let (inner, left) = (map.axis(0), i64::from(corner[0]));
        // A card stores whole pieces, even where a row ends inside one.
        let length = match route {
            Route::Store => inner
                .length
                .next_multiple_of(u64::from(PIECE) / inner.stride),
            _ => inner.length,
        };
        let [first, end] =
            [0, length as i64].map(|edge| (edge - left).clamp(0, inner.count.into()));
        let run = |row: u32| {
            let mut address = map
                .address()
                .wrapping_add_signed((left + first) * inner.stride as i64);
            let mut rest = row;
            for (axis, &corner) in corner.iter().enumerate().skip(1) {
                let axis = map.axis(axis);
                let index = i64::from(corner) + i64::from(rest % axis.count * axis.step);
                let index = u64::try_from(index).ok().filter(|&it| it < axis.length)?;
                address = address.wrapping_add(index.wrapping_mul(axis.stride));
                rest /= axis.count;
            }
            let byte = |column: i64| row * self.row_bytes + column as u32 * map.element_bytes();
            (first < end).then(|| (address, byte(first)..byte(end)))
        };
        (0..self.rows as u32).filter_map(run).collect()
    }
}

/// One thread's operands.
struct Order {
    lane: usize,
    tile: u64,
    /// The other end of a plain copy, or the tensor map.
    other: u64,
    barrier: u64,
    mask: u32,
}

pub fn execute(port: &mut Port, inputs: &[Register], copy: BulkCopy, lanes: Lanes) -> Flow {
    for lane in lanes - port.require(inputs, lanes, Purpose::Address) {
        let words = Vec::from_iter(inputs.iter().map(|&input| port.values(input)[lane]));
        let order = Order {
            lane,
            tile: widen_shared(words[0].into()),
            other: lanes::join(words[2], words[3]),
            barrier: widen_shared(words[4].into()),
            mask: words[6] & 0xffff,
        };
        let cargo = cargo(port, &order, copy.route, words[7], &words[8..])?;
        let haul = match copy.route {
            Route::Load => load(port, &order, &cargo, copy.is_multicast)?,
            Route::Store => store(port, &order, &cargo, copy)?,
            Route::Send => send(port, &order, &cargo)?,
        };
        port.charge(Work::Bulk {
            bytes: cargo.bytes(),
        });
        let line = port.here().location.line;
        port.core.listeners.bulk_copy(line, haul);
    }
    Ok(())
}

fn cargo(port: &mut Port, order: &Order, route: Route, size: u32, corner: &[u32]) -> Flow<Cargo> {
    let refuse =
        |port: &Port, mistake| Err(port.fault(Lanes::only(order.lane), Mistake::Bulk(mistake)));
    if corner.is_empty() {
        return match size.is_multiple_of(PIECE) {
            true => Ok(Cargo {
                row_bytes: size,
                pitch: size,
                rows: 1,
                tensor: None,
            }),
            false => refuse(port, BulkMistake::Size(size)),
        };
    }
    let map = port.tensor_map(order.lane, order.other)?;
    let corner = Vec::from_iter(corner.iter().map(|&it| it as i32));
    let multiple = PIECE / map.element_bytes();
    if corner.len() != map.rank() {
        refuse(
            port,
            BulkMistake::Rank {
                given: corner.len(),
                rank: map.rank(),
            },
        )
    } else if corner[0] % multiple as i32 != 0 {
        refuse(
            port,
            BulkMistake::Column {
                column: corner[0],
                multiple,
            },
        )
    } else if let Some(&below) = corner.iter().find(|&&it| it < 0 && route == Route::Store) {
        refuse(port, BulkMistake::NegativeStore(below))
    } else {
        Ok(Cargo::of_box(map, corner))
    }
}

fn load(port: &mut Port, order: &Order, cargo: &Cargo, is_multicast: bool) -> Flow<Haul> {
    let (lane, members) = (order.lane, port.core.plan.clusters.size());
    // The tile must fit before room is made for it.
    cargo.tile(port, lane, order.tile, Verb::Write)?;
    let map = cargo.tensor.as_ref().map(|(map, _)| map);
    let mut parcel = Parcel::new(cargo.bytes(), map.map_or(0, TensorMap::filler));
    let mut haul = Haul::default();
    for (address, part) in cargo.runs(order.other, Route::Load) {
        let stretch = port.stretch(
            lane,
            address,
            Space::Global,
            part.len() as u64,
            PIECE,
            Verb::Read,
        )?;
        port.read_stretch(lane, &stretch, &mut parcel, part.start);
        haul.loaded.add(&stretch.range);
    }
    if map.is_some_and(TensorMap::rounds_to_tf32) {
        parcel.words.iter_mut().for_each(round_to_tf32);
    }
    if !is_multicast {
        haul.passed_on = deliver(port, lane, cargo, &parcel, [order.tile, order.barrier])?;
        return Ok(haul);
    }
    if order.mask >> members != 0 {
        let mistake = BulkMistake::Mask {
            mask: order.mask,
            members,
        };
        return Err(port.fault(Lanes::only(lane), Mistake::Bulk(mistake)));
    }
    for rank in Lanes::from_mask(order.mask) {
        let places = [
            port.in_block(order.tile, rank)?,
            port.in_block(order.barrier, rank)?,
        ];
        haul.passed_on += deliver(port, lane, cargo, &parcel, places)?;
    }
    Ok(haul)
}

fn store(port: &mut Port, order: &Order, cargo: &Cargo, copy: BulkCopy) -> Flow<Haul> {
    let update = copy.update.map(|(operation, ty)| {
        let ty = ty.or(cargo.tensor.as_ref().map(|(map, _)| map.element_type()));
        let change =
            ty.and_then(|ty| Some((alu::update(operation, ty, false)?, ty.bits as usize / 8)));
        change.ok_or_else(|| {
            Limit::Lacks(format!("a bulk `{operation}` of this type").into())
                .at(port.here().location)
        })
    });
    let update = update.transpose()?;
    let (lane, mut haul) = (order.lane, Haul::default());
    let (array, pieces) = cargo.tile(port, lane, order.tile, Verb::Read)?;
    let parcel = port.read_pieces(lane, array, &pieces);
    port.sweep(lane, Engine::Store, array, &pieces);
    for (address, part) in cargo.runs(order.other, Route::Store) {
        let stretch = port.stretch(
            lane,
            address,
            Space::Global,
            part.len() as u64,
            PIECE,
            Verb::Write,
        )?;
        match &update {
            Some((change, width)) => {
                port.update_stretch(lane, &stretch, &parcel, part.start, (change, *width))
            }
            None => port.write_stretch(lane, &stretch, &parcel, part.start),
        }
        haul.stored.add(&stretch.range);
    }
    Ok(haul)
}

/// A copy from the block's shared memory to another's.
fn send(port: &mut Port, order: &Order, cargo: &Cargo) -> Flow<Haul> {
    let (lane, source) = (order.lane, widen_shared(order.other & u64::from(u32::MAX)));
    let (array, pieces) = cargo.tile(port, lane, source, Verb::Read)?;
    let parcel = port.read_pieces(lane, array, &pieces);
    let barrier = mbarrier::find(port, lane, order.barrier)?;
    port.sweep(lane, Engine::Send(barrier), array, &pieces);
    Ok(Haul {
        passed_on: deliver(port, lane, cargo, &parcel, [order.tile, order.barrier])?,
        ..Haul::default()
    })
}

/// Fills a tile and tells a barrier, given their addresses. Gives the bytes if they left the block.
fn deliver(
    port: &mut Port,
    lane: usize,
    cargo: &Cargo,
    parcel: &Parcel,
    [tile, barrier]: [u64; 2],
) -> Flow<u64> {
    let (array, pieces) = cargo.tile(port, lane, tile, Verb::Write)?;
    if port.core.memory.rank_of(tile) != port.core.memory.rank_of(barrier) {
        return Err(port.fault(
            Lanes::only(lane),
            Mistake::Bulk(BulkMistake::DistantBarrier),
        ));
    }
    let barrier = mbarrier::find(port, lane, barrier)?;
    port.write_pieces(array, &pieces, parcel);
    port.sweep(lane, Engine::Fill(barrier), array, &pieces);
    mbarrier::deliver(port, lane, barrier, cargo.bytes())?;
    Ok(u64::from(cargo.bytes()) * u64::from(!port.core.memory.is_own(array)))
}

/// Rounds to the nearest, and a tie to the even one.
fn round_to_tf32(word: &mut u32) {
    if f32::from_bits(*word).is_finite() {
        *word = (*word + 0xfff + (*word >> 13 & 1)) & !0x1fff;
    }
}
