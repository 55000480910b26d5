//! Launches and copies in their order on a card.
//!
//! A card has an engine for kernels, and one for each direction of the bus. Each takes its pieces one
//! at a time, once those that they wait for have ended. The host's own time is left out.

use std::collections::BTreeMap;

use warpbook_device::sampler::Route;

use crate::{Card, Estimate, KernelEstimate, Limit, LineShare, launch::Launched};

/// The lines to name: at most so many, each with at least this share.
const LINES: usize = 3;
const LEAST_SHARE: f64 = 0.05;

#[derive(Clone, Copy)]
enum Engine {
    Kernels,
    Upload,
    Download,
}

/// A launch, a copy or a fill.
struct Piece {
    engine: Engine,
    limit: Limit,
    ms: f64,
    fixed_microseconds: f64,
}

/// What the pieces so far come to, in milliseconds.
#[derive(Default)]
pub struct Tally {
    ends: Vec<f64>,
    engines: [f64; 3],
    /// The least time of the pinned copies, since the two directions hold each other up.
    bus: f64,
    limits: BTreeMap<Limit, f64>,
    /// Each kernel, with the time of its longest launch.
    kernels: Vec<(KernelEstimate, f64)>,
    lines: BTreeMap<u32, f64>,
}

fn moving(bytes: f64, gb_per_s: f64) -> f64 {
    bytes / gb_per_s / 1e6
}

impl Tally {
    pub fn pieces(&self) -> usize {
        self.ends.len()
    }

    pub fn launch(
        &mut self,
        card: &Card,
        launched: &Launched,
        is_in_graph: bool,
        after: Option<&[usize]>,
    ) {
        let fixed_microseconds = match is_in_graph {
            true => card.microseconds.graph_node,
            false => card.microseconds.launch,
        };
        self.add_kernel(launched, fixed_microseconds / 1e3);
        let KernelEstimate { limit, ms, .. } = launched.kernel;
        self.add(
            Piece {
                engine: Engine::Kernels,
                limit,
                ms,
                fixed_microseconds,
            },
            after,
        );
    }

    pub fn fill(&mut self, card: &Card, bytes: f64, after: Option<&[usize]>) {
        let piece = Piece {
            engine: Engine::Kernels,
            limit: Limit::Memory,
            ms: moving(bytes, card.gb_per_s.memory),
            fixed_microseconds: card.microseconds.launch,
        };
        self.add(piece, after);
    }

    pub fn copy(&mut self, card: &Card, route: Route, bytes: f64, after: Option<&[usize]>) {
        let (rates, overheads) = (&card.gb_per_s, &card.microseconds);
        let (engine, rate) = match route {
            Route::Within => return self.fill(card, 2.0 * bytes, after),
            Route::Upload => (Engine::Upload, rates.pinned),
            Route::Download => (Engine::Download, rates.pinned),
            Route::Prefetch => (Engine::Upload, rates.prefetch),
            Route::Fault => (Engine::Kernels, rates.fault),
            // The host copies these through a buffer of its own, one at a time.
            Route::Send | Route::Fetch => (Engine::Upload, rates.pageable),
        };
        if matches!(route, Route::Upload | Route::Download) {
            self.bus += moving(bytes, rates.both_ways);
        }
        let waited = overheads.fetch.filter(|_| route == Route::Fetch);
        let piece = Piece {
            engine,
            limit: Limit::Copies,
            ms: moving(bytes, rate),
            fixed_microseconds: waited.unwrap_or(overheads.launch),
        };
        self.add(piece, after);
    }

    pub fn estimate(&self, card: &Card, problem: String) -> Option<Estimate> {
        let kernels_ms: f64 = self.kernels.iter().map(|(it, _)| it.ms).sum();
        let lines = self.lines.iter().map(|(&line, ms)| LineShare {
            line,
            share: ms / kernels_ms,
        });
        let mut lines = Vec::from_iter(lines.filter(|it| it.share >= LEAST_SHARE));
        lines.sort_by(|a, b| b.share.total_cmp(&a.share));
        lines.truncate(LINES);
        Some(Estimate {
            card: card.id.clone(),
            ms: self.end(),
            limit: *self.limits.iter().max_by(|a, b| a.1.total_cmp(b.1))?.0,
            problem,
            kernels: self.kernels.iter().map(|(it, _)| it.clone()).collect(),
            lines,
        })
    }

    fn end(&self) -> f64 {
        self.engines.into_iter().fold(self.bus, f64::max)
    }

    /// The piece waits for those in `after`, or without that for all.
    fn add(&mut self, piece: Piece, after: Option<&[usize]>) {
        let ready = after.map_or(self.end(), |pieces| {
            let ends = pieces.iter().filter_map(|&it| self.ends.get(it));
            ends.copied().fold(0.0, f64::max)
        });
        let (free, fixed) = (
            &mut self.engines[piece.engine as usize],
            piece.fixed_microseconds / 1e3,
        );
        *free = free.max(ready) + fixed + piece.ms;
        self.ends.push(*free);
        *self.limits.entry(piece.limit).or_default() += piece.ms;
        *self.limits.entry(Limit::Launches).or_default() += fixed;
    }

    fn add_kernel(&mut self, launched: &Launched, fixed: f64) {
        let mut new = launched.kernel.clone();
        if fixed > new.ms {
            new.limit = Limit::Launches;
        }
        let ms = new.ms + fixed;
        for (&line, ms) in &launched.lines {
            *self.lines.entry(line).or_default() += ms;
        }
        match self.kernels.iter_mut().find(|(it, _)| it.name == new.name) {
            Some((kernel, longest)) => {
                let totals = (kernel.launches + 1, kernel.ms + ms);
                if ms > *longest {
                    (*kernel, *longest) = (new, ms);
                }
                (kernel.launches, kernel.ms) = totals;
            }
            None => self.kernels.push((KernelEstimate { ms, ..new }, ms)),
        }
    }
}
