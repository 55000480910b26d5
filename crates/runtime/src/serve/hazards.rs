//! Races between pieces of work, and between a piece of work and the host.
//!
//! Two accesses race if they share a byte, one of them writes, they are not both atomic, and the
//! later one's clock does not include the earlier one. An access is kept until every host thread has
//! waited for it, or until a later one stands for it.

use std::{collections::HashMap, ops::Range, rc::Rc};

use warpbook_device::{Site, sim::Usage};

use super::{
    call::Origin,
    client::flag,
    clock::{Clock, Stamp},
};

/// The most accesses that are kept for one allocation. A race with an older one is missed.
const MOST_ACCESSES: usize = 1024;

/// A piece of work, as findings describe it.
pub struct Doer {
    /// Such as ``the kernel `add` ``.
    pub what: String,
    pub stream: String,
    pub origin: Rc<Origin>,
    pub stamp: Stamp,
}

#[derive(Clone)]
pub struct Access {
    pub by: Rc<Doer>,
    pub usage: Usage,
    /// Offsets in the allocation, in rising order.
    pub ranges: Vec<Range<usize>>,
    /// A kernel's lines, each with its lowest and highest byte.
    pub lines: Vec<(Site, Range<usize>)>,
}

impl Access {
    /// The kernel's line that may have touched this byte.
    pub fn line_at(&self, offset: usize) -> Option<&Site> {
        let found = self.lines.iter().find(|(_, hull)| hull.contains(&offset));
        found.map(|(site, _)| site)
    }

    /// The first byte at which this conflicts with a use of `ranges`.
    fn conflict(&self, usage: Usage, ranges: &[Range<usize>]) -> Option<usize> {
        if usage == self.usage && usage != Usage::Write {
            return None;
        }
        let (mut own, mut other) = (self.ranges.iter().peekable(), ranges.iter().peekable());
        loop {
            let (a, b) = (own.peek()?, other.peek()?);
            if a.start.max(b.start) < a.end.min(b.end) {
                return Some(a.start.max(b.start));
            }
            if a.end <= b.end {
                own.next()
            } else {
                other.next()
            };
        }
    }

    /// Whether all that races with `earlier`, which this comes after, races with this too.
    fn stands_for(&self, earlier: &Access) -> bool {
        let holds = |it: &Range<usize>| {
            earlier
                .ranges
                .iter()
                .all(|old| it.start <= old.start && old.end <= it.end)
        };
        (self.usage == earlier.usage || self.usage == Usage::Write)
            && (self.ranges.first().is_some_and(holds) || self.ranges == earlier.ranges)
    }
}

#[derive(Default)]
struct History {
    /// Each access, and whether the client is watching its bytes.
    accesses: Vec<(Access, bool)>,
    is_visible_to_host: bool,
}

/// Flags to set and to clear on the host's memory.
pub struct WatchChange {
    pub ranges: Vec<Range<u64>>,
    pub set: u8,
    pub clear: u8,
}

/// The accesses that may be under way, by the address of their allocation.
#[derive(Default)]
pub struct Hazards(HashMap<u64, History>);

impl Hazards {
    /// Records an access that comes after `clock`. If it races, the result is the other access and
    /// a byte that they share.
    pub fn add(
        &mut self,
        allocation: u64,
        is_visible_to_host: bool,
        access: &Access,
        clock: &Clock,
    ) -> Option<(Access, usize)> {
        let race = self.conflict(allocation, access.usage, &access.ranges, clock);
        let history = self.0.entry(allocation).or_default();
        history.is_visible_to_host = is_visible_to_host;
        let is_replaced = |old: &Access| {
            old.by.stamp != access.by.stamp
                && clock.includes(old.by.stamp)
                && access.stands_for(old)
        };
        history.accesses.retain(|(old, _)| !is_replaced(old));
        if history.accesses.len() == MOST_ACCESSES {
            history.accesses.remove(0);
        }
        history.accesses.push((access.clone(), false));
        race
    }

    /// An access that is not before `clock`, and that conflicts with a use of these bytes.
    pub fn conflict(
        &self,
        allocation: u64,
        usage: Usage,
        ranges: &[Range<usize>],
        clock: &Clock,
    ) -> Option<(Access, usize)> {
        let accesses = self.0.get(&allocation)?.accesses.iter().rev();
        let mut unordered = accesses.filter(|(old, _)| !clock.includes(old.by.stamp));
        unordered.find_map(|(old, _)| {
            old.conflict(usage, ranges)
                .map(|offset| (old.clone(), offset))
        })
    }

    pub fn remove(&mut self, allocation: u64) {
        self.0.remove(&allocation);
    }

    pub fn forget(&mut self, has_ended: impl Fn(Stamp) -> bool) {
        self.0.retain(|_, history| {
            history
                .accesses
                .retain(|(access, is_watched)| *is_watched || !has_ended(access.by.stamp));
            !history.accesses.is_empty()
        });
    }

    /// What the client must do to watch just the accesses that are not before `view`.
    pub fn watch_changes(&mut self, view: &Clock) -> Vec<WatchChange> {
        let mut changes = Vec::new();
        for (&start, history) in self.0.iter_mut().filter(|(_, it)| it.is_visible_to_host) {
            let place = |it: &Range<usize>| start + it.start as u64..start + it.end as u64;
            let accesses = history.accesses.iter();
            let ended =
                accesses.filter(|(it, is_watched)| *is_watched && view.includes(it.by.stamp));
            let cleared = Vec::from_iter(ended.flat_map(|(it, _)| it.ranges.iter().map(place)));
            // The bytes that are cleared may belong to other accesses too.
            let marks_all = !cleared.is_empty();
            if marks_all {
                changes.push(WatchChange {
                    ranges: cleared,
                    set: 0,
                    clear: flag::READ_RACES | flag::WRITE_RACES,
                });
            }
            for (access, is_watched) in &mut history.accesses {
                let is_pending = !view.includes(access.by.stamp);
                if is_pending && (marks_all || !*is_watched) {
                    let set = match access.usage {
                        Usage::Read => flag::WRITE_RACES,
                        _ => flag::READ_RACES | flag::WRITE_RACES,
                    };
                    changes.push(WatchChange {
                        ranges: access.ranges.iter().map(place).collect(),
                        set,
                        clear: 0,
                    });
                }
                *is_watched = is_pending;
            }
        }
        changes
    }
}
