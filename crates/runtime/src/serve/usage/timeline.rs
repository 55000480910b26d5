//! How much of a program's work can overlap, on an idealised card.
//!
//! A device has three engines: one copies to it, one copies from it, and one runs kernels. Each
//! takes its pieces one at a time, in the order in which they were asked for. A piece starts once
//! its engine is free and all that its vector clock includes has ended, and it takes one unit of
//! time for each of its bytes. So the result tells of the program's order, and not of a real time.

use std::collections::HashMap;

use serde::Serialize;

use crate::serve::clock::{Actor, Clock, Stamp};

#[derive(Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Engine {
    Upload,
    Download,
    Compute,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Kernel,
    Copy,
    Fill,
}

/// When a piece runs, and on which engine of which device.
#[derive(Clone, Copy)]
pub struct Slot {
    pub engine: (usize, Engine),
    pub start: u64,
    pub end: u64,
}

struct Piece {
    kind: Kind,
    tick: u64,
    end: u64,
    is_timed: bool,
}

#[derive(Default)]
pub struct Timeline {
    /// Each actor's pieces, in the order of their ticks.
    pieces: HashMap<Actor, Vec<Piece>>,
    /// When each engine of each device becomes free.
    engines: HashMap<(usize, Engine), u64>,
    bytes: u64,
    /// That of the piece which was added last.
    pub slot: Option<Slot>,
}

/// How many of an actor's pieces a clock includes.
fn included(actor: Actor, pieces: &[Piece], clock: &Clock) -> usize {
    pieces.partition_point(|&Piece { tick, .. }| clock.includes(Stamp { actor, tick }))
}

impl Timeline {
    /// Adds the piece with this stamp, which comes after all else in `clock`.
    pub fn add(
        &mut self,
        kind: Kind,
        engine: (usize, Engine),
        bytes: u64,
        (stamp, clock): (Stamp, &Clock),
    ) {
        let ends = self.pieces.iter().filter_map(|(&actor, pieces)| {
            Some(pieces[..included(actor, pieces, clock)].last()?.end)
        });
        let free = self.engines.entry(engine).or_default();
        *free = ends.fold(*free, u64::max) + bytes;
        self.bytes += bytes;
        self.slot = Some(Slot {
            engine,
            start: *free - bytes,
            end: *free,
        });
        self.pieces.entry(stamp.actor).or_default().push(Piece {
            kind,
            tick: stamp.tick,
            end: *free,
            is_timed: false,
        });
    }

    pub fn serial_share(&self) -> f64 {
        match (self.engines.values().max(), self.bytes) {
            (Some(&end), bytes @ 1..) => end as f64 / bytes as f64,
            _ => 1.0,
        }
    }

    /// Marks the pieces that lie between two events as timed.
    pub fn time(&mut self, start: &Clock, stop: &Clock) {
        for (&actor, pieces) in &mut self.pieces {
            let between = included(actor, pieces, start)..included(actor, pieces, stop);
            for piece in pieces.get_mut(between).unwrap_or_default() {
                piece.is_timed = true;
            }
        }
    }

    pub fn timed(&self, kind: Kind) -> u64 {
        let pieces = self.pieces.values().flatten();
        pieces.filter(|it| it.is_timed && it.kind == kind).count() as u64
    }
}
