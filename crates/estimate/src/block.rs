//! A block that has run.

use warpbook_device::sim::excerpt::{Touch, Transcript};

use crate::{traffic::Traffic, weights::Weights};

pub struct Block {
    pub number: u64,
    pub transcript: Transcript,
    pub traffic: Traffic,
    /// How many blocks of the grid it stands for.
    pub weight: f64,
    /// Whether it was sought out for its long loops.
    pub is_straggler: bool,
}

impl Block {
    /// Each of its accesses, with the place of its step.
    pub fn touches(&self) -> impl Iterator<Item = (usize, &Touch)> {
        self.transcript.warps.iter().flat_map(|warp| {
            let touches = warp.touches.iter();
            touches.map(|it| (warp.events[it.event as usize] as usize, it))
        })
    }

    pub fn has_leapt(&self) -> bool {
        self.transcript.warps.iter().any(|it| !it.leaps.is_empty())
    }

    /// The work of all of it.
    pub fn work(&self) -> f64 {
        self.transcript.warps.iter().map(Weights::total).sum()
    }
}
