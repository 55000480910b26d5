//! The `cp.async` copies that a warp has under way.
//!
//! The bytes of such a copy move at once. Only the race detector treats it as unfinished: its
//! target counts as being written until the thread has waited for the copy's group.

use crate::lanes::{Lanes, Row};
use crate::memory::{ArrayId, Request};
use std::collections::VecDeque;

/// The most copies that a warp has under way. Beyond that, the oldest arrives by itself.
const COPY_LIMIT: usize = 256;

pub struct PendingCopy {
    pub array: ArrayId,
    pub request: Request,
    /// The lanes that have not waited for it.
    pub lanes: Lanes,
    /// For each lane, the number of the group that it belongs to.
    groups: Row,
}

#[derive(Default)]
pub struct Copies {
    pending: VecDeque<PendingCopy>,
    /// How many groups each lane has committed.
    committed: Row,
}

impl Copies {
    pub fn len(&self) -> usize {
        self.pending.len()
    }

    /// Adds a copy, and gives the oldest if there is no room for both.
    pub fn start(&mut self, array: ArrayId, request: &Request) -> Option<PendingCopy> {
        self.pending.push_back(PendingCopy {
            array,
            request: request.clone(),
            lanes: request.lanes,
            groups: self.committed,
        });
        (self.len() > COPY_LIMIT).then(|| self.pending.pop_front())?
    }

    /// Closes the lanes' present group.
    pub fn commit(&mut self, lanes: Lanes) {
        for lane in lanes {
            self.committed[lane] = self.committed[lane].wrapping_add(1);
        }
    }

    /// Ends the lanes' copies, apart from their latest `groups` groups. `land` hears of each, with
    /// the lanes that have just waited for it.
    #[inline(always)]
    pub fn wait(&mut self, groups: u32, lanes: Lanes, mut land: impl FnMut(&PendingCopy, Lanes)) {
        self.pending.retain_mut(|copy| {
            let age = |lane: usize| self.committed[lane].wrapping_sub(copy.groups[lane]);
            let due = copy.lanes & lanes & Lanes::those(|lane| age(lane) > groups);
            copy.lanes -= due;
            land(copy, due);
            !copy.lanes.is_empty()
        });
    }
}
