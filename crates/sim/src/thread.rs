//! The numbers of blocks, warps and threads.

use crate::lanes::Lanes;
use crate::program::Location;

/// A block's number in its grid. Numbers run along x first, then y, then z.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct BlockIndex(pub u64);

/// A cluster's number in its grid, counted in the same way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct ClusterIndex(pub u64);

/// A warp's number in its block.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct WarpIndex(pub usize);

/// A thread's number in its block.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct ThreadIndex(pub usize);

impl WarpIndex {
    pub fn thread(self, lane: usize) -> ThreadIndex {
        ThreadIndex(self.0 * 32 + lane)
    }
}

impl ThreadIndex {
    pub fn warp(self) -> WarpIndex {
        WarpIndex(self.0 / 32)
    }

    pub fn lane(self) -> usize {
        self.0 % 32
    }
}

/// A set of a block's warps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Warps(u32);

impl Warps {
    pub fn add(&mut self, warp: WarpIndex) {
        self.0 |= 1 << warp.0;
    }

    pub fn count(self) -> usize {
        self.0.count_ones() as usize
    }

    pub fn iter(self) -> impl Iterator<Item = WarpIndex> {
        Lanes::from_mask(self.0).into_iter().map(WarpIndex)
    }
}

/// A thread of the grid.
#[derive(Clone, Copy, Debug)]
pub struct Thread {
    pub block: BlockIndex,
    pub index: ThreadIndex,
}

/// A warp, and the source line that it is executing.
#[derive(Clone, Copy, Debug)]
pub struct Here {
    pub block: BlockIndex,
    pub warp: WarpIndex,
    pub location: Location,
}

/// A thread, and the source line where it did something.
#[derive(Clone, Copy, Debug)]
pub struct Party {
    pub thread: Thread,
    pub location: Location,
}

impl Here {
    pub fn party(self, lane: usize) -> Party {
        Party {
            thread: self.thread(lane),
            location: self.location,
        }
    }

    pub fn thread(self, lane: usize) -> Thread {
        Thread {
            block: self.block,
            index: self.warp.thread(lane),
        }
    }
}

/// The x, y and z of item number `index` in a box with these sides.
pub fn coordinates(index: u64, [x, y, _]: [u32; 3]) -> [u32; 3] {
    let (x, y) = (u64::from(x), u64::from(y));
    [index % x, index / x % y, index / x / y].map(|coordinate| coordinate as u32)
}
