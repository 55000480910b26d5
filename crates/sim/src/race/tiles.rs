//! What bulk copies and `wgmma` have done to a shared array.
//!
//! They work in the background, so the order of the thread that started one says nothing of when
//! it ends. Each belongs to an [`Agent`] instead, which has an entry in the threads' clocks just as
//! a thread has. Waiting for a phase or a group raises that entry, and from there the news spreads
//! as any other does.

use super::order::Agent;
use super::stamp::{Stamp, Time};
use crate::listen::Engine;
use crate::memory::swizzle::PIECE;
use std::ops::Range;

/// One agent's latest access to each piece.
struct Track {
    agent: Agent,
    engine: Engine,
    stamps: Vec<Stamp>,
    /// The bytes outside which it has none.
    hull: Range<u32>,
}

/// An access that may still be under way, and the offset of its piece.
pub struct Unfinished {
    pub offset: u32,
    pub stamp: Stamp,
    pub engine: Engine,
}

#[derive(Default)]
pub struct Tiles(Vec<Track>);

/// The bytes from the lowest of some pieces to the end of the highest.
pub fn hull(pieces: &[u32]) -> Range<u32> {
    let (lowest, highest) = (pieces.iter().min(), pieces.iter().max());
    lowest.copied().unwrap_or(0)..highest.map_or(0, |piece| piece + PIECE)
}

impl Track {
    fn meets(&self, hull: &Range<u32>) -> bool {
        self.hull.start < hull.end && hull.start < self.hull.end
    }
}

impl Tiles {
    pub fn memory(&self) -> usize {
        self.0.iter().map(|it| size_of_val(&it.stamps[..])).sum()
    }

    /// Whether a copy has ever filled the piece at an offset.
    pub fn is_filled(&self, offset: u32) -> bool {
        let mut fills = self.0.iter().filter(|it| it.engine.writes());
        fills.any(|track| track.stamps[(offset / PIECE) as usize] != Stamp::NONE)
    }

    /// What an access to these offsets, all within `hull`, would clash with. `known` tells up to
    /// what time its thread comes after an agent.
    pub fn find(
        &self,
        offsets: &[u32],
        hull: Range<u32>,
        writes: bool,
        known: impl Fn(Agent) -> Time,
    ) -> Option<Unfinished> {
        let mut rivals = self
            .0
            .iter()
            .filter(|it| (writes || it.engine.writes()) && it.meets(&hull));
        rivals.find_map(|track| {
            let (known, engine) = (known(track.agent), track.engine);
            offsets.iter().find_map(|&offset| {
                let stamp = track.stamps[(offset / PIECE) as usize];
                (stamp != Stamp::NONE && stamp.time() >= known).then_some(Unfinished {
                    offset,
                    stamp,
                    engine,
                })
            })
        })
    }

    /// Records an access to an array of so many `bytes`. A write takes the place of all before it.
    pub fn record(
        &mut self,
        agent: Agent,
        engine: Engine,
        pieces: &[u32],
        stamp: Stamp,
        bytes: u32,
    ) {
        let hull = hull(pieces);
        let is_own = |track: &Track| (track.agent, track.engine) == (agent, engine);
        if !self.0.iter().any(is_own) {
            let stamps = bytemuck::zeroed_vec(bytes.div_ceil(PIECE) as usize);
            self.0.push(Track {
                agent,
                engine,
                stamps,
                hull: hull.clone(),
            });
        }
        for track in &mut self.0 {
            let entry = if is_own(track) {
                track.hull = track.hull.start.min(hull.start)..track.hull.end.max(hull.end);
                stamp
            } else if engine.writes() && track.meets(&hull) {
                Stamp::NONE
            } else {
                continue;
            };
            for piece in pieces {
                track.stamps[(piece / PIECE) as usize] = entry;
            }
        }
    }
}
