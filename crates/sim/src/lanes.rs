//! The 32 lanes of a warp: a value for each, and sets of them.

use std::ops::{BitAnd, BitOr, BitOrAssign, Sub, SubAssign};

/// One 32-bit value for each lane.
pub type Row = [u32; 32];

/// A set of a warp's lanes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Lanes(u32);

/// Each lane's bit. Testing against a table vectorises well, and shifting by the lane does not.
const BIT: Row = {
    let mut bits = [0; 32];
    let mut lane = 0;
    while lane < 32 {
        bits[lane] = 1 << lane;
        lane += 1;
    }
    bits
};

impl Lanes {
    pub const NONE: Lanes = Lanes(0);
    pub const ALL: Lanes = Lanes(u32::MAX);

    /// The lanes of a mask as CUDA writes it, with lane 0 in the lowest bit.
    pub fn from_mask(mask: u32) -> Lanes {
        Lanes(mask)
    }

    pub fn mask(self) -> u32 {
        self.0
    }

    pub fn only(lane: usize) -> Lanes {
        Lanes(1 << lane)
    }

    /// The lanes below `end`.
    pub fn below(end: usize) -> Lanes {
        Lanes(!u32::MAX.unbounded_shl(end.min(32) as u32))
    }

    /// The lanes that pass `test`.
    #[inline(always)]
    pub fn those(test: impl Fn(usize) -> bool) -> Lanes {
        let mut mask = 0;
        for (lane, bit) in BIT.iter().enumerate() {
            mask |= bit & u32::from(test(lane)).wrapping_neg();
        }
        Lanes(mask)
    }

    /// The lanes in which a predicate register is true.
    #[inline(always)]
    pub fn where_true(predicate: &Row) -> Lanes {
        Lanes::those(|lane| predicate[lane] & 1 != 0)
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn meets(self, other: Lanes) -> bool {
        self.0 & other.0 != 0
    }

    pub fn has(self, lane: usize) -> bool {
        self.0 >> lane & 1 != 0
    }

    /// Adds `lane` if `condition` holds.
    pub fn add_if(&mut self, lane: usize, condition: bool) {
        self.0 |= u32::from(condition) << lane;
    }

    pub fn count(self) -> u32 {
        self.0.count_ones()
    }

    /// The lowest lane of a set that is not empty.
    pub fn first(self) -> usize {
        self.0.trailing_zeros() as usize % 32
    }

    /// The lowest and the highest lane of a set that is not empty.
    pub fn ends(self) -> Lanes {
        Lanes(1 << self.first() | 1 << self.0.ilog2())
    }

    /// All ones in these lanes, and zeros in the others.
    #[inline(always)]
    pub fn to_row(self) -> Row {
        row(|lane| u32::from(self.0 & BIT[lane] != 0).wrapping_neg())
    }

    /// Each distinct value that these lanes have in a row, with the lanes that have it.
    pub fn groups(self, values: &Row) -> Groups<'_> {
        Groups { rest: self, values }
    }

    /// Whether these lanes all have one value in a row.
    #[inline(always)]
    pub fn agree(self, values: &Row) -> bool {
        let wanted = values[self.first()];
        let mut differences = 0;
        for value in values {
            differences |= value ^ wanted;
        }
        differences == 0 || !self.meets(Lanes::those(|lane| values[lane] != wanted))
    }

    /// Those of these lanes whose value no lower one of them has.
    #[inline(always)]
    pub fn distinct(self, values: &Row) -> Lanes {
        let mut repeats = [0; 32];
        for lane in self {
            let higher = u32::MAX << 1 << lane;
            for other in 0..32 {
                repeats[other] |= higher & u32::from(values[other] == values[lane]).wrapping_neg();
            }
        }
        self - Lanes::those(|lane| repeats[lane] & BIT[lane] != 0)
    }
}

impl BitAnd for Lanes {
    type Output = Lanes;

    fn bitand(self, other: Lanes) -> Lanes {
        Lanes(self.0 & other.0)
    }
}

impl BitOr for Lanes {
    type Output = Lanes;

    fn bitor(self, other: Lanes) -> Lanes {
        Lanes(self.0 | other.0)
    }
}

impl Sub for Lanes {
    type Output = Lanes;

    fn sub(self, other: Lanes) -> Lanes {
        Lanes(self.0 & !other.0)
    }
}

impl BitOrAssign for Lanes {
    fn bitor_assign(&mut self, other: Lanes) {
        *self = *self | other;
    }
}

impl SubAssign for Lanes {
    fn sub_assign(&mut self, other: Lanes) {
        *self = *self - other;
    }
}

impl IntoIterator for Lanes {
    type Item = usize;
    type IntoIter = Each;

    fn into_iter(self) -> Each {
        Each(self)
    }
}

/// The lanes of a set, lowest first.
#[derive(Clone)]
pub struct Each(Lanes);

impl Iterator for Each {
    type Item = usize;

    #[inline(always)]
    fn next(&mut self) -> Option<usize> {
        let lane = (!self.0.is_empty()).then(|| self.0.first())?;
        self.0.0 &= self.0.0 - 1;
        Some(lane)
    }
}

/// The groups of lanes that have one value in a row, in the order of their lowest lanes.
pub struct Groups<'r> {
    rest: Lanes,
    values: &'r Row,
}

impl Iterator for Groups<'_> {
    type Item = (u32, Lanes);

    #[inline(always)]
    fn next(&mut self) -> Option<(u32, Lanes)> {
        let value = (!self.rest.is_empty()).then(|| self.values[self.rest.first()])?;
        let group = self.rest & Lanes::those(|lane| self.values[lane] == value);
        self.rest -= group;
        Some((value, group))
    }
}

/// The row of `value(lane)`.
#[inline(always)]
pub fn row<T: Copy + Default>(value: impl Fn(usize) -> T) -> [T; 32] {
    let mut row = [T::default(); 32];
    for (lane, slot) in row.iter_mut().enumerate() {
        *slot = value(lane);
    }
    row
}

/// Copies the given lanes of a row.
#[inline(always)]
pub fn blend(into: &mut Row, from: &Row, lanes: Lanes) {
    if lanes == Lanes::ALL {
        *into = *from;
        return;
    }
    let chosen = lanes.to_row();
    for lane in 0..32 {
        into[lane] = into[lane] & !chosen[lane] | from[lane] & chosen[lane];
    }
}

/// A 64-bit value from its halves.
#[inline(always)]
pub fn join(low: u32, high: u32) -> u64 {
    u64::from(high) << 32 | u64::from(low)
}
