//! A word for each lane, together with what is unset in it.

use super::{OriginId, Taint};
use crate::lanes::{self, Lanes, Row};

/// A register of a warp, or a value on its way to one.
#[derive(Clone, Default)]
#[repr(C, align(32))]
pub struct TrackedRow {
    pub values: Row,
    /// The lanes that have unset bits.
    unset: Lanes,
    /// Those among them that have no taint of their own, and the origin that they share. They have
    /// been neither written nor read, or are in flight.
    untouched: Lanes,
    common: OriginId,
    /// Meaningful only in the other unset lanes, and made when the first of those needs it.
    taints: Option<Box<[Taint; 32]>>,
}

impl TrackedRow {
    /// A row in which everything is set.
    #[inline(always)]
    pub fn new(values: Row) -> TrackedRow {
        TrackedRow {
            values,
            unset: Lanes::NONE,
            untouched: Lanes::NONE,
            common: OriginId::UNTOUCHED,
            taints: None,
        }
    }

    /// Makes everything unset, as in a variable that has just been declared.
    pub fn forget(&mut self) {
        (self.unset, self.untouched) = (Lanes::ALL, Lanes::ALL);
        self.common = OriginId::UNTOUCHED;
    }

    /// Puts a row that has just been written in flight. One with unset bits stays as it is.
    #[inline(always)]
    pub fn hold(&mut self, origin: OriginId) {
        if self.unset.is_empty() {
            (self.unset, self.untouched, self.common) = (Lanes::ALL, Lanes::ALL, origin);
        }
    }

    /// The origin of a row that is in flight as a whole.
    #[inline(always)]
    pub fn flight(&self) -> Option<OriginId> {
        (self.untouched == Lanes::ALL && self.common != OriginId::UNTOUCHED).then_some(self.common)
    }

    /// Ends the flights that are due.
    #[inline(always)]
    pub fn settle(&mut self, is_due: impl Fn(OriginId) -> bool) {
        let ends = |origin: OriginId| origin.product().is_some() && is_due(origin);
        if ends(self.common) {
            self.unset -= std::mem::take(&mut self.untouched);
        }
        for lane in self.unset - self.untouched {
            if ends(self.taint(lane).origin) {
                self.unset -= Lanes::only(lane);
            }
        }
    }

    /// The lanes that have unset bits.
    #[inline(always)]
    pub fn unset(&self) -> Lanes {
        self.unset
    }

    #[inline(always)]
    pub fn set(&mut self, lanes: Lanes, values: &Row) {
        lanes::blend(&mut self.values, values, lanes);
        self.unset -= lanes;
        self.untouched -= lanes;
    }

    /// A copy in which only some lanes count.
    #[inline(always)]
    pub fn part(&self, lanes: Lanes) -> TrackedRow {
        let mut part = TrackedRow::new(self.values);
        for lane in self.unset & lanes {
            part.set_taint(lane, self.taint(lane));
        }
        part
    }

    /// Takes over some lanes of another row, with what is unset in them.
    #[inline(always)]
    pub fn copy_from(&mut self, other: &TrackedRow, lanes: Lanes) {
        self.set(lanes, &other.values);
        for lane in other.unset & lanes {
            self.set_taint(lane, other.taint(lane));
        }
    }

    #[inline(always)]
    pub fn taint(&self, lane: usize) -> Taint {
        match &self.taints {
            _ if !self.unset.has(lane) => Taint::default(),
            Some(taints) if !self.untouched.has(lane) => taints[lane],
            _ => Taint {
                bits: u32::MAX,
                origin: self.common,
            },
        }
    }

    /// The taint of a result that depends on all of `lanes`.
    pub fn any_taint(&self, lanes: Lanes) -> Taint {
        let unset = self.unset & lanes;
        match unset.is_empty() {
            true => Taint::default(),
            false => self.taint(unset.first()).smeared(),
        }
    }

    #[inline]
    pub fn set_taint(&mut self, lane: usize, taint: Taint) {
        self.untouched -= Lanes::only(lane);
        self.unset -= Lanes::only(lane);
        if taint.bits != 0 {
            self.unset |= Lanes::only(lane);
            self.taints.get_or_insert_default()[lane] = taint;
        }
    }
}
