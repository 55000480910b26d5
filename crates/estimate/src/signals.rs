//! The time that blocks lose when they wait for each other's flags.
//!
//! In a sample, each block finds the ones before it finished, so it never has to wait. What it
//! would do otherwise follows from the order in which a warp polls an array and publishes there.

use std::collections::BTreeMap;

use warpbook_device::sim::excerpt::Deed;

use crate::{Card, code::Code};

/// How a block depends on those before it.
#[derive(Clone, Copy)]
pub struct Dependence {
    /// The step that polls.
    pub place: usize,
    /// The cycles from its last poll to what it publishes then.
    cycles: f64,
    /// If it has published a part of its result beforehand, how many blocks' flags a poll reads.
    reach: Option<f64>,
}

impl Dependence {
    /// The cycles that each block adds to a chain through the whole grid. Its store must reach the
    /// L2 cache, where the next block's polls are waiting.
    pub fn link(self, card: &Card) -> f64 {
        self.reach
            .map_or(self.cycles + card.cycles.l2 / 2.0, |_| 0.0)
    }

    /// The cycles for which a `wave` of blocks looks back. They have waited for each other before,
    /// so they all begin together. Each walks back until it meets a finished one. Those with k
    /// polls behind them are k polls ahead of those with one less, so k polls serve k²/2 blocks.
    pub fn look_back(self, wave: u64) -> f64 {
        let polls = |reach: f64| (2.0 * wave as f64 / reach).sqrt();
        self.reach.map_or(0.0, |reach| polls(reach) * self.cycles)
    }
}

#[derive(Default)]
struct Board {
    /// The lanes that published before any poll.
    announcers: Option<u32>,
    /// The last poll's step, time and lanes.
    poll: Option<(usize, f64, u32)>,
}

/// Follows one warp's accesses to global memory.
#[derive(Default)]
pub struct Signals {
    boards: BTreeMap<u32, Board>,
    pub dependence: Option<Dependence>,
}

impl Signals {
    pub fn follow(&mut self, code: &Code, place: usize, array: u32, lanes: u32, now: f64) {
        let publishes = match code.steps[place].deed {
            Deed::Store { is_strong, .. } => is_strong,
            _ => code.steps[place].opcode.contains(".exch"),
        };
        if code.polls(place) {
            self.boards.entry(array).or_default().poll = Some((place, now, lanes));
        } else if publishes {
            let board = self.boards.entry(array).or_default();
            let Some((place, polled, pollers)) = board.poll.take() else {
                board.announcers = Some(lanes);
                return;
            };
            self.dependence = Some(Dependence {
                place,
                cycles: now - polled,
                reach: (board.announcers).map(|it| f64::from(pollers.div_ceil(it))),
            });
        }
    }
}
