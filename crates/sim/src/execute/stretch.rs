//! The accesses that no lane makes by itself: those of bulk copies and of `wgmma`.
//!
//! In global memory they are announced as one thread's requests. In shared memory they go on in
//! the background, and are announced as a [`Sweep`].

use super::port::Port;
use crate::TensorMap;
use crate::alu::Scalar;
use crate::budget::Work;
use crate::fault::{BulkMistake, Flow, Limit, Mistake, Verb};
use crate::lanes::{Lanes, Row};
use crate::listen::{Action, Engine, Sweep};
use crate::memory::swizzle::PIECE;
use crate::memory::{ArrayId, Element, Home, Request, address};
use crate::program::{Access, Cache, Role, Scope, Strength, weak};
use crate::ptx::Space;
use crate::unset::{Cause, OriginId, Taint};
use std::ops::Range;

/// The most bytes that are announced as one request.
const WIDEST: u32 = 256;

/// Consecutive bytes inside an array.
pub struct Stretch {
    pub array: ArrayId,
    pub space: Space,
    pub range: Range<u32>,
}

/// The bytes of a copy, on their way.
pub struct Parcel {
    pub words: Vec<u32>,
    /// What is unset in each byte. It is empty while nothing is.
    taints: Vec<Taint>,
}

impl Parcel {
    pub fn new(bytes: u32, filler: u32) -> Parcel {
        Parcel {
            words: vec![filler; bytes as usize / 4],
            taints: Vec::new(),
        }
    }

    /// Changes each element by its counterpart in `other`, whose elements start at byte `at`.
    fn combine(&mut self, other: &Parcel, at: usize, change: &Scalar, width: usize) {
        let length = 4 * self.words.len();
        for start in (0..length).step_by(width) {
            let [(old, own), (operand, theirs)] =
                [self.element(start, width), other.element(at + start, width)];
            let new = change([old, operand, 0, 0]).to_le_bytes();
            bytemuck::cast_slice_mut(&mut self.words)[start..][..width]
                .copy_from_slice(&new[..width]);
            if own.or(theirs).bits != 0 {
                self.taints.resize(length, Taint::default());
                self.taints[start..][..width].fill(own.or(theirs).smeared());
            }
        }
    }

    fn element(&self, start: usize, width: usize) -> (u64, Taint) {
        let mut bytes = [0; 8];
        bytes[..width].copy_from_slice(&bytemuck::cast_slice(&self.words)[start..][..width]);
        let taints = self.taints.iter().skip(start).take(width).copied();
        (
            u64::from_le_bytes(bytes),
            taints.fold(Taint::default(), Taint::or),
        )
    }
}

fn span(start: u32, bytes: u32) -> Range<usize> {
    start as usize..(start + bytes) as usize
}

/// Finding the bytes.
impl Port<'_, '_> {
    /// The `bytes` from `address` on, which must be a `multiple` of some number and inside one array.
    pub fn stretch(
        &mut self,
        lane: usize,
        address: u64,
        space: Space,
        bytes: u64,
        multiple: u32,
        verb: Verb,
    ) -> Flow<Stretch> {
        let lanes = Lanes::only(lane);
        let Some((Home::Stored(array, space), base)) = self.locate(address, space) else {
            return Err(self.wild(lanes, verb, address));
        };
        let (offset, size) = (address.wrapping_sub(base), self.store(array).array.bytes);
        let start = || self.element(array, offset as i64, 1);
        let mistake = if !address.is_multiple_of(multiple.into()) {
            BulkMistake::Start {
                start: start(),
                multiple,
            }
        } else if offset.saturating_add(bytes) > size.into() {
            BulkMistake::Stray {
                start: start(),
                bytes,
                space,
            }
        } else {
            let range = offset as u32..(offset + bytes) as u32;
            return Ok(Stretch {
                array,
                space,
                range,
            });
        };
        Err(self.fault(lanes, Mistake::Bulk(mistake)))
    }

    /// The request for one piece of a shared array in each of some lanes.
    #[inline(always)]
    pub fn pieces(&mut self, array: ArrayId, offsets: &Row, lanes: Lanes) -> Flow<Request> {
        let size = self.store(array).array.bytes;
        let strays = lanes
            & Lanes::those(|lane| {
                offsets[lane] + PIECE > size || !offsets[lane].is_multiple_of(PIECE)
            });
        if !strays.is_empty() {
            let piece = self.element(array, offsets[strays.first()].into(), 1);
            return Err(self.fault(lanes, Mistake::StrayDescriptor(piece)));
        }
        let pattern = self.core.patterns.find(offsets, lanes, PIECE);
        self.charge(Work::Request { is_scattered: true });
        Ok(Request {
            start: offsets[lanes.first()] - pattern.below,
            pattern,
        })
    }

    /// The same place as a shared address, in the cluster's block of this rank.
    pub fn in_block(&self, address: u64, rank: usize) -> Flow<u64> {
        let limit = || Limit::ClusterArrays(address::CLUSTER_ARRAYS).at(self.here().location);
        self.core.memory.in_block(address, rank).ok_or_else(limit)
    }

    /// The tensor map at an address. A card finds one in any memory but a block's or a thread's.
    pub fn tensor_map(&mut self, lane: usize, address: u64) -> Flow<TensorMap> {
        let refuse = |port: &Port, mistake| port.fault(Lanes::only(lane), Mistake::Bulk(mistake));
        let mut parcel = Parcel::new(TensorMap::BYTES as u32, 0);
        match self.locate(address, Space::Generic) {
            Some((Home::Local { frame, array }, _)) if self.is_argument(frame, array) => {
                for (byte, offset) in bytemuck::cast_slice_mut(&mut parcel.words)
                    .iter_mut()
                    .zip(0..)
                {
                    *byte = self.byte(address.wrapping_add(offset), lane).unwrap_or(0);
                }
            }
            Some((Home::Local { .. } | Home::Stored(_, Space::Shared), _)) => {
                return Err(refuse(self, BulkMistake::PrivateMap));
            }
            _ => {
                let stretch = self.stretch(
                    lane,
                    address,
                    Space::Generic,
                    TensorMap::BYTES as u64,
                    64,
                    Verb::Read,
                )?;
                self.read_stretch(lane, &stretch, &mut parcel, 0);
            }
        }
        let bytes = bytemuck::cast_slice(&parcel.words).first_chunk();
        bytes
            .and_then(TensorMap::from_bytes)
            .ok_or_else(|| refuse(self, BulkMistake::NoMap))
    }

    pub fn element(&self, array: ArrayId, offset: i64, width: u32) -> Element {
        Element {
            array: self.store(array).array.clone(),
            offset,
            width,
        }
    }
}

/// Moving them.
impl Port<'_, '_> {
    /// Reads a stretch into a parcel, from byte `at` of that on.
    pub fn read_stretch(&mut self, lane: usize, stretch: &Stretch, parcel: &mut Parcel, at: u32) {
        self.visit(lane, stretch, Verb::Read, |port, start, bytes| {
            port.pack(
                lane,
                stretch.array,
                span(start, bytes),
                parcel,
                (at + start - stretch.range.start) as usize,
            );
            Action::Read
        });
    }

    pub fn write_stretch(&mut self, lane: usize, stretch: &Stretch, parcel: &Parcel, at: u32) {
        self.visit(lane, stretch, Verb::Write, |port, start, bytes| {
            let part = span(at + start - stretch.range.start, bytes);
            let alters = port.unpack(stretch.array, stretch.space, start, parcel, part);
            Action::Write {
                altered: if alters {
                    Lanes::only(lane)
                } else {
                    Lanes::NONE
                },
            }
        });
    }

    /// Combines a stretch with a parcel, as atomics on elements of some `width` would.
    pub fn update_stretch(
        &mut self,
        lane: usize,
        stretch: &Stretch,
        parcel: &Parcel,
        at: u32,
        (change, width): (&Scalar, usize),
    ) {
        self.visit(lane, stretch, Verb::Update, |port, start, bytes| {
            let mut result = Parcel::new(bytes, 0);
            port.pack(lane, stretch.array, span(start, bytes), &mut result, 0);
            result.combine(
                parcel,
                (at + start - stretch.range.start) as usize,
                change,
                width,
            );
            port.unpack(stretch.array, stretch.space, start, &result, span(0, bytes));
            let stored = Lanes::only(lane);
            Action::Update {
                scope: Scope::Device,
                is_result_used: false,
                altered: stored,
                stored,
            }
        });
    }

    pub fn read_pieces(&mut self, lane: usize, array: ArrayId, pieces: &[u32]) -> Parcel {
        let mut parcel = Parcel::new(pieces.len() as u32 * PIECE, 0);
        for (&piece, at) in pieces.iter().zip((0..).step_by(PIECE as usize)) {
            self.pack(lane, array, span(piece, PIECE), &mut parcel, at);
        }
        parcel
    }

    pub fn write_pieces(&mut self, array: ArrayId, pieces: &[u32], parcel: &Parcel) {
        for (&piece, at) in pieces.iter().zip((0..).step_by(PIECE as usize)) {
            self.unpack(array, Space::Shared, piece, parcel, span(at, PIECE));
        }
    }

    /// Tells the listeners that a lane has set an engine to work on these pieces of a shared array.
    pub fn sweep(&mut self, lane: usize, engine: Engine, array: ArrayId, pieces: &[u32]) {
        let (here, core) = (self.here(), &mut *self.core);
        let declared = &core.memory[array].array;
        core.listeners.sweep(&Sweep {
            here,
            lane,
            engine,
            array,
            declared,
            pieces,
        });
    }

    /// Makes a stretch's requests, which count as no lane's. `perform` is given each one's start
    /// and size.
    pub fn visit(
        &mut self,
        lane: usize,
        stretch: &Stretch,
        verb: Verb,
        mut perform: impl FnMut(&mut Self, u32, u32) -> Action,
    ) {
        let Range { mut start, end } = stretch.range;
        while start < end {
            let bytes = 1 << (start | WIDEST).trailing_zeros().min((end - start).ilog2());
            let pattern = self.core.patterns.find(&[0; 32], Lanes::only(lane), bytes);
            let request = Request { pattern, start };
            self.core
                .memory
                .prepare(stretch.array, &request, verb != Verb::Read);
            let action = perform(self, start, bytes);
            let access = Access {
                cache: Cache::Bypassed,
                role: Role::Observation,
                strength: match verb {
                    Verb::Update => Strength::Atomic(Scope::Device),
                    _ => Strength::Weak,
                },
                ..weak(stretch.space, bytes)
            };
            self.announce(
                Home::Stored(stretch.array, stretch.space),
                &request,
                &access,
                action,
            );
            start += bytes;
        }
    }

    /// Copies bytes of an array into a parcel, with what is unset in them.
    fn pack(
        &mut self,
        lane: usize,
        array: ArrayId,
        range: Range<usize>,
        parcel: &mut Parcel,
        at: usize,
    ) {
        let (here, core) = (self.here(), &mut *self.core);
        let store = &core.memory[array];
        bytemuck::cast_slice_mut(&mut parcel.words)[at..][..range.len()]
            .copy_from_slice(&store.bytes()[range.clone()]);
        let mut origin = None;
        for (offset, mut taint) in store.unset_bytes(range.clone()) {
            if taint.origin == OriginId::UNTOUCHED {
                taint.origin = *origin.get_or_insert_with(|| {
                    let element = Element {
                        array: store.array.clone(),
                        offset: offset as i64,
                        width: 1,
                    };
                    core.unset.arise(
                        here.location,
                        Cause::Memory {
                            element,
                            reader: here.thread(lane),
                        },
                    )
                });
            }
            parcel
                .taints
                .resize(4 * parcel.words.len(), Taint::default());
            parcel.taints[at + offset - range.start] = taint;
        }
    }

    /// Copies part of a parcel into an array, and tells whether that altered it.
    fn unpack(
        &mut self,
        array: ArrayId,
        space: Space,
        start: u32,
        parcel: &Parcel,
        part: Range<usize>,
    ) -> bool {
        let bytes: &[u8] = &bytemuck::cast_slice(&parcel.words)[part.clone()];
        let target = self
            .store_mut(array)
            .overwrite(span(start, bytes.len() as u32));
        let alters = target != bytes;
        target.copy_from_slice(bytes);
        for (&taint, offset) in parcel
            .taints
            .get(part)
            .unwrap_or_default()
            .iter()
            .zip(start..)
        {
            self.spoil(array, space, offset, 1, taint);
        }
        alters
    }
}
