//! A program's [timeline](super::timeline) with names and lines, for `warpbook show` to draw.

use serde::Serialize;
use warpbook_device::Site;

use super::timeline::{Engine, Slot};
use crate::serve::{
    call::Origin,
    clock::{Clock, Stamp},
    order::StreamId,
};

/// Later entries are only counted.
const MOST_ENTRIES: usize = 1000;

/// A program's copies, launches and waits, in the order of its calls.
#[derive(Clone, Default, Serialize)]
pub struct Chart {
    /// What findings call each row's stream.
    rows: Vec<String>,
    entries: Vec<Entry>,
    left_out: usize,
    #[serde(skip)]
    owners: Vec<Owner>,
    /// What the simulator has learnt of the piece of work that is running.
    #[serde(skip)]
    pending: Details,
}

/// Whose row it is.
#[derive(Clone, Copy, PartialEq)]
pub enum Owner {
    Host,
    /// A stream, or a further branch of a graph in it.
    Stream(StreamId, usize),
}

#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Deed {
    Kernel,
    Copy,
    Fill,
    Callback,
    Record,
    Wait,
}

#[derive(Clone, Default, Serialize)]
pub struct Details {
    /// A kernel's place among the traced launches.
    pub launch: Option<usize>,
    /// The arrays of a copy or a set, or a launch as the program would write it.
    pub subject: String,
    race: Option<Race>,
}

#[derive(Clone, Serialize)]
struct Race {
    /// An entry that touches the same bytes, and that nothing puts before this one.
    earlier: usize,
    /// The allocation's name, and the first such byte.
    place: (String, usize),
}

#[derive(Clone, Serialize)]
struct Entry {
    deed: Deed,
    row: usize,
    /// The function that the program called, and where.
    call: String,
    site: Option<Site>,
    start: u64,
    end: u64,
    engine: Option<(usize, Engine)>,
    /// The pieces of work that it must wait for, without those that these wait for in turn.
    after: Vec<usize>,
    #[serde(flatten)]
    details: Details,
    /// The clock that includes it, if it is a piece of work and not just a point in the order.
    #[serde(skip)]
    clock: Option<Clock>,
}

/// Where an entry goes, and the call that it comes from.
pub struct Heading<'a> {
    pub deed: Deed,
    pub owner: Owner,
    pub label: &'a str,
    pub origin: &'a Origin,
}

impl Chart {
    /// The lines that it names.
    pub fn sites(&self) -> impl Iterator<Item = &Site> {
        self.entries.iter().filter_map(|it| it.site.as_ref())
    }

    /// The details of the next entry.
    pub(crate) fn pending(&mut self) -> &mut Details {
        &mut self.pending
    }

    /// The next entry races with the piece that has this stamp, which is the first to include it.
    pub(crate) fn note_race(&mut self, earlier: Stamp, allocation: &str, byte: usize) {
        let includes = |it: &Entry| it.clock.as_ref().is_some_and(|it| it.includes(earlier));
        let found = self.entries.iter().position(includes);
        if let Some(earlier) = found {
            let place = (allocation.to_owned(), byte);
            self.pending.race.get_or_insert(Race { earlier, place });
        }
    }

    /// Adds a piece of work that `clock` ends with. One that needs no engine takes no time.
    pub(crate) fn add_work(&mut self, heading: Heading, slot: Option<Slot>, clock: &Clock) {
        let after = self.latest(clock, Clock::default());
        self.add(heading, after, clock, |entry| {
            entry.clock = Some(clock.clone());
            if let Some(slot) = slot {
                (entry.start, entry.end, entry.engine) = (slot.start, slot.end, Some(slot.engine));
            }
        });
    }

    /// Adds the moment at which all of `clock` has ended, for someone who was sure only of `known`.
    /// The host's waits for nothing new are left out, since every `cudaFree` is one.
    pub(crate) fn add_point(&mut self, heading: Heading, clock: &Clock, known: &Clock) {
        if heading.owner != Owner::Host || !known.covers(clock) {
            let (after, mut both) = (self.latest(clock, known.clone()), known.clone());
            both.join(clock);
            self.add(heading, after, &both, |_| ());
        }
    }

    fn add(
        &mut self,
        heading: Heading,
        after: Vec<usize>,
        clock: &Clock,
        complete: impl FnOnce(&mut Entry),
    ) {
        let details = std::mem::take(&mut self.pending);
        if self.entries.len() == MOST_ENTRIES {
            self.left_out += 1;
            return;
        }
        let before = self.latest(clock, Clock::default()).into_iter();
        let time = before.map(|it| self.entries[it].end).max().unwrap_or(0);
        let mut entry = Entry {
            deed: heading.deed,
            row: self.row(heading.owner, heading.label),
            call: heading.origin.name.clone(),
            site: heading.origin.site().cloned(),
            start: time,
            end: time,
            engine: None,
            after,
            details,
            clock: None,
        };
        complete(&mut entry);
        self.entries.push(entry);
    }

    fn row(&mut self, owner: Owner, label: &str) -> usize {
        let known = self.owners.iter().position(|it| *it == owner);
        known.unwrap_or_else(|| {
            self.owners.push(owner);
            self.rows.push(label.to_owned());
            self.rows.len() - 1
        })
    }

    /// The pieces in `clock` that neither `seen` nor a later one of them includes.
    fn latest(&self, clock: &Clock, mut seen: Clock) -> Vec<usize> {
        let mut latest = Vec::new();
        let is_full = self.entries.len() == MOST_ENTRIES;
        let entries = self.entries.iter().enumerate().rev();
        for (place, entry) in entries.take_while(|_| !is_full) {
            if let Some(own) = &entry.clock
                && clock.covers(own)
                && !seen.covers(own)
            {
                latest.insert(0, place);
                seen.join(own);
            }
        }
        latest
    }
}
