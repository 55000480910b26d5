//! Whether one access races with another.

use super::order::{Order, View};
use super::stamp::{Mode, Stamp, Timeline};
use crate::program::Cache;

/// The warp that makes a request, looking back at earlier accesses.
pub struct Observer<'a> {
    pub order: &'a Order,
    pub view: View,
    pub timeline: &'a Timeline,
    /// The stamp of its lane 0.
    pub stamp: Stamp,
    pub cache: Cache,
}

impl Observer<'_> {
    /// Whether `earlier` is none, or comes before all that the block does now.
    #[inline(always)]
    pub fn is_settled(&self, earlier: Stamp) -> bool {
        earlier == Stamp::NONE
            || earlier.time() < self.view.barrier
                && earlier.mode() != Mode::Copy
                && self.view.owns(earlier, self.timeline)
    }

    /// Whether `earlier` happens before the lane's access.
    #[inline(always)]
    pub fn follows(&self, earlier: Stamp, lane: usize) -> bool {
        let thread = self.stamp.of_lane(lane).thread();
        earlier == Stamp::NONE
            || self
                .order
                .precedes(earlier, thread, &self.view, self.timeline)
    }

    /// Whether the lane's access races with `earlier`, given that one of the two writes.
    #[inline(always)]
    pub fn races(&self, earlier: Stamp, lane: usize) -> bool {
        !self.follows(earlier, lane) && self.needs_order(earlier)
    }

    /// Whether the lane's load may get what memory held before `earlier`, although it comes after.
    #[inline(always)]
    pub fn may_miss(&self, earlier: Stamp, lane: usize) -> bool {
        earlier != Stamp::NONE
            && match self.cache {
                Cache::ReadOnly => true,
                Cache::Usual => {
                    self.order
                        .may_miss(earlier, self.stamp.of_lane(lane).thread(), self.timeline)
                }
                Cache::Bypassed => false,
            }
    }

    /// Whether no lane's access can race with `earlier`.
    #[inline(always)]
    pub fn ignores(&self, earlier: Stamp) -> bool {
        self.is_settled(earlier) || !self.needs_order(earlier)
    }

    /// Whether the two kinds of access may not meet in any order, as two atomics may.
    #[inline(always)]
    fn needs_order(&self, earlier: Stamp) -> bool {
        use Mode::*;
        let is_same_block = || self.view.owns(earlier, self.timeline);
        match (earlier.mode(), self.stamp.mode()) {
            (Read | Write | Copy, _) | (_, Read | Write | Copy) => true,
            (VolatileWrite, VolatileWrite) => true,
            (BlockAtomic, _) | (_, BlockAtomic) => !is_same_block(),
            // Within a warp, this is code that trusts the lanes to run in lockstep.
            (VolatileWrite, Poll) | (Poll, VolatileWrite) => {
                earlier.thread().warp() == self.stamp.thread().warp() && is_same_block()
            }
            _ => false,
        }
    }
}
