//! Finds the array that an address belongs to, and checks that the access stays inside it.

use super::Flow;
use super::step::Step;
use crate::address::{self, Area};
use crate::lanes;
use crate::memory::Array;
use crate::program::{Access, Register, ZERO};
use crate::ptx::Space;
use crate::request::Request;
use crate::{Finding, Kind};
use std::sync::Arc;

/// Where an array's contents are.
#[derive(Clone, Copy)]
pub enum Home {
    /// One of the launch's regions.
    Region(usize, Space),
    /// A frame, and one of its function's arrays.
    Frame(usize, usize),
}

impl Step<'_, '_> {
    /// The array that `address` was derived from, and the address of its first byte.
    #[inline(always)]
    pub fn locate(&self, address: u64, space: Space) -> Option<(Home, u64)> {
        let full = if space == Space::Shared {
            address::widen_shared(address)
        } else {
            address
        };
        let Some((area, index)) = address::split(full) else {
            let (slot, start) = self.launch.memory.attachment.as_ref()?.mirrored(address)?;
            let is_global = matches!(space, Space::Global | Space::Generic);
            return is_global.then_some((Home::Region(slot, Space::Global), start));
        };
        let is_parameter = (space, area) == (Space::Parameter, Area::Local);
        (space == area.space() || space == Space::Generic || is_parameter).then_some(())?;
        let (buffers, program) = (self.launch.memory.buffers.len(), self.launch.program);
        let region = |region| Home::Region(region, area.space());
        let (home, phase) = match area {
            Area::Buffer if index < buffers => {
                let array = &self.launch.regions[index].store.array;
                let is_freed = array.bytes == 0 && array.name.is_empty();
                (!is_freed).then_some((region(index), 0))?
            }
            Area::Global | Area::Constant if program.is_linked => {
                (index < buffers).then_some((region(index), 0))?
            }
            Area::Global | Area::Constant => {
                (region(buffers + index), program.variables.get(index)?.phase)
            }
            Area::Shared => (
                region(self.block.first_region + index),
                program.shared.get(index)?.phase,
            ),
            Area::Heap => {
                let is_allocated =
                    |&&region: &&usize| !self.launch.regions[region].store.array.name.is_empty();
                (
                    region(*self.launch.heap_regions.get(index).filter(is_allocated)?),
                    0,
                )
            }
            Area::Local => {
                let (frame, array) = (index / address::LOCAL_ARRAYS, index % address::LOCAL_ARRAYS);
                let function = self
                    .warp
                    .frames
                    .get(frame)
                    .filter(|frame| frame.lanes != 0)?
                    .function;
                (Home::Frame(frame, array), function.arrays.get(array)?.start)
            }
            _ => return None,
        };
        Some((
            home,
            address::base(area, index) - (full - address) + u64::from(phase),
        ))
    }

    #[inline(always)]
    pub fn array(&self, home: Home) -> &Arc<Array> {
        match home {
            Home::Region(region, _) => &self.launch.regions[region].store.array,
            Home::Frame(frame, array) => &self.warp.frames[frame].function.arrays[array].array,
        }
    }

    /// The lanes that give an address, which are none of those in which it is unset.
    #[inline(always)]
    pub fn addressing(&mut self, pointer: &[Register], access: &Access, lanes: u32) -> u32 {
        let lanes = lanes & access.lanes;
        lanes & !self.require_set(&pointer[..2], lanes, "goes into an address")
    }

    /// A lane's address. One in a 32-bit register wraps round.
    #[inline(always)]
    pub fn address(&self, pointer: &[Register], access: &Access, lane: usize) -> u64 {
        let address = lanes::join(self.row(pointer[0])[lane], self.row(pointer[1])[lane])
            .wrapping_add_signed(access.offset);
        if pointer[1] == ZERO {
            address & u64::from(u32::MAX)
        } else {
            address
        }
    }

    /// The request of the lowest of `lanes`, and of those others that are inside the same array.
    #[inline(always)]
    pub fn request(
        &mut self,
        pointer: &[Register],
        access: &Access,
        lanes: u32,
        verb: &str,
    ) -> Flow<(Home, Request)> {
        let first = lanes::first(lanes);
        let address = self.address(pointer, access, first);
        let Some((home, base)) = self.locate(address, access.space).or_else(|| {
            self.fetch_mirror(address)?;
            self.locate(address, access.space)
        }) else {
            return Err(self.wild(address, lanes, verb));
        };
        let rows = self.warp.frames[self.path.frame].rows(&self.launch.program.literals);
        let (low, high) = (rows.get(pointer[0]), rows.get(pointer[1]));
        let pattern = self.launch.patterns.find(low, lanes, access.bytes);
        let is_close = || {
            let near = low[first]
                .checked_sub(pattern.below)
                .and_then(|lowest| lowest.checked_add(pattern.span));
            near.is_some() && (pointer[1] == ZERO || lanes::agree(high, lanes))
        };
        let start = address
            .wrapping_sub(base)
            .wrapping_sub(pattern.below.into());
        let end = start.saturating_add(u64::from(pattern.span) + u64::from(access.bytes));
        if end <= self.array(home).bytes.into()
            && address & u64::from(access.bytes - 1) == 0
            && pattern.is_aligned
            && is_close()
        {
            let request = Request {
                pattern,
                start: start as u32,
            };
            self.launch.fuel -= if request.is_new() { 4 } else { 1 };
            return Ok((home, request));
        }
        self.partial_request(pointer, access, lanes, (home, base), verb)
    }

    /// The same, lane by lane, for when not all of them fit.
    #[cold]
    fn partial_request(
        &mut self,
        pointer: &[Register],
        access: &Access,
        lanes: u32,
        (home, base): (Home, u64),
        verb: &str,
    ) -> Flow<(Home, Request)> {
        let (first, bytes) = (lanes::first(lanes), u64::from(access.bytes));
        let offset = |lane| self.address(pointer, access, lane).wrapping_sub(base);
        let is_aligned = |lane| self.address(pointer, access, lane).is_multiple_of(bytes);
        let inside = lanes
            & lanes::those(|lane| {
                // The steps of a pattern are signed 32-bit numbers.
                is_aligned(lane)
                    && offset(lane).abs_diff(offset(first)) < 1 << 30
                    && offset(lane).saturating_add(bytes) <= self.array(home).bytes.into()
            });
        if !lanes::has(inside, first) {
            return Err(self.stray(
                home,
                offset(first) as i64,
                is_aligned(first),
                access.bytes,
                lanes,
                verb,
            ));
        }
        let offsets = lanes::row(|lane| offset(lane) as u32);
        let pattern = self.launch.patterns.find(&offsets, inside, access.bytes);
        self.launch.fuel -= 4;
        Ok((
            home,
            Request {
                start: offsets[first] - pattern.below,
                pattern,
            },
        ))
    }

    #[cold]
    fn wild(&mut self, address: u64, lanes: u32, verb: &str) -> Box<Finding> {
        if let Some(attachment) = &mut self.launch.memory.attachment {
            attachment.wild_address = Some(address);
        }
        let action = format!("{verb} address {address:#x}, which is in no array");
        let cure = "Check the pointer: it may be null, freed, far outside its array, or left over from a call that has returned.";
        self.fault(Kind::OutOfBounds, lanes, &action, cure)
    }

    /// The finding for an access that is misaligned or outside its array.
    fn stray(
        &self,
        home: Home,
        offset: i64,
        is_aligned: bool,
        bytes: u32,
        lanes: u32,
        verb: &str,
    ) -> Box<Finding> {
        let array = self.array(home);
        // A misaligned access says nothing about the size of an element.
        let element = array.element_at(offset, if is_aligned { bytes } else { bytes.min(4) });
        let starts_inside = (0..array.bytes.into()).contains(&offset);
        if starts_inside && !is_aligned {
            let inside = offset % i64::from(array.element.max(1));
            let place = if inside > 0 {
                format!("byte {inside} of {element}")
            } else {
                element
            };
            let action = format!(
                "{verb} {bytes} bytes at {place}, whose address is not a multiple of {bytes}"
            );
            let cure = "Use a wide access only where the address is a multiple of its size, and single elements elsewhere.";
            return self.fault(Kind::Misaligned, lanes, &action, cure);
        }
        let what = if starts_inside {
            format!("{bytes} bytes from {element} on")
        } else {
            element
        };
        let cure = match home {
            _ if offset < 0 => {
                "Keep the index from going below zero: in C, `%` keeps the sign of a negative value, and an `int` can overflow."
            }
            Home::Region(_, Space::Global) => {
                "Check the index against the array's length: the last block usually has threads to spare."
            }
            Home::Region(region, _) if region == self.block.first_region => {
                "An `extern __shared__` array has only the bytes that the launch asks for: stay within them, or declare a fixed size."
            }
            _ => {
                "Make the array large enough for every index, or check the index against its length."
            }
        };
        let extent = match home {
            Home::Region(region, _) if region == self.block.first_region && array.bytes == 0 => {
                "this launch gives no dynamic shared memory".to_owned()
            }
            _ => array.extent(bytes),
        };
        self.fault(
            Kind::OutOfBounds,
            lanes,
            &format!("{verb} {what}, but {extent}"),
            cure,
        )
    }
}
