//! The address space. Every array has 2^38 bytes to itself and sits in the middle of them, so
//! that an address tells which array it was derived from, however far its index has strayed.
//!
//! ```text
//!  63  60 59        38 37                    0
//! | area |    index   |  middle + byte offset |
//! ```
//!
//! A generic address and one in a named space are the same number. A shared address may be cut
//! to 32 bits, so its low half names the array a second time.

use crate::ptx::Space;

/// What the index of an address counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Area {
    /// The host's buffers.
    Buffer = 1,
    /// A module's `__device__` variables.
    Global,
    /// A module's `__constant__` variables, numbered together with the former.
    Constant,
    /// A module's shared arrays.
    Shared,
    /// A frame of the warp, and a local array of that frame.
    Local,
    /// A module's functions.
    Function,
    /// What kernels have allocated.
    Heap,
}

/// The most indices of an area.
pub const INDICES: usize = 1 << 22;
/// The most shared arrays of a module.
pub const SHARED_ARRAYS: usize = 500;
/// The most shared arrays that the blocks of a cluster can reach in each other.
pub const CLUSTER_ARRAYS: usize = 32;
/// The indices from here on are for those. They have room for 16 blocks.
const FIRST_VISIT: usize = 511;
/// The most local arrays of a function.
pub const LOCAL_ARRAYS: usize = 1 << 10;
/// The most frames of a warp.
pub const FRAMES: usize = INDICES / LOCAL_ARRAYS;

/// The address of byte 0 of an array.
#[inline(always)]
pub fn base(area: Area, index: usize) -> u64 {
    let low = if area == Area::Shared {
        (index as u64 + 1) << 22 | 1 << 21
    } else {
        1 << 31
    };
    (area as u64) << 60 | (index as u64) << 38 | 1 << 37 | low
}

/// The array that `address` was derived from.
#[inline(always)]
pub fn split(address: u64) -> Option<(Area, usize)> {
    let area = match address >> 60 {
        1 => Area::Buffer,
        2 => Area::Global,
        3 => Area::Constant,
        4 => Area::Shared,
        5 => Area::Local,
        6 => Area::Function,
        7 => Area::Heap,
        _ => return None,
    };
    Some((area, (address >> 38) as usize % INDICES))
}

/// Restores the high half of a shared address that was cut to 32 bits.
#[inline(always)]
pub fn widen_shared(address: u64) -> u64 {
    match address >> 22 {
        slot @ 1..1024 => base(Area::Shared, slot as usize - 1) >> 32 << 32 | address,
        _ => address,
    }
}

/// The index for the array at some `place` among a kernel's, in the block of this rank.
pub fn visit(rank: usize, place: usize) -> Option<usize> {
    (place < CLUSTER_ARRAYS).then(|| FIRST_VISIT + rank.min(15) * CLUSTER_ARRAYS + place)
}

/// The rank and the place that a shared index stands for, if it leads to another block.
pub fn split_visit(index: usize) -> Option<(usize, usize)> {
    let number = index.checked_sub(FIRST_VISIT)?;
    Some((number / CLUSTER_ARRAYS, number % CLUSTER_ARRAYS))
}

impl Area {
    /// The state space that it belongs to.
    #[inline(always)]
    pub fn space(self) -> Space {
        match self {
            Area::Buffer | Area::Global | Area::Heap => Space::Global,
            Area::Constant => Space::Constant,
            Area::Shared => Space::Shared,
            Area::Local => Space::Local,
            Area::Function => Space::Register,
        }
    }

    /// Whether an instruction that names `space` may go here.
    #[inline(always)]
    pub fn is_in(self, space: Space) -> bool {
        space == self.space()
            || space == Space::Generic
            || (space, self) == (Space::Parameter, Area::Local)
    }
}
