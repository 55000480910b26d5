//! How many events each of a warp's events stands for, given the turns of loops that it leapt over.

use warpbook_device::sim::excerpt::WarpTranscript;

/// Gives the weights of one warp's events, which must be asked for in order.
pub struct Weights {
    /// The events at which the weight changes, and by what factor. The earliest is last.
    changes: Vec<(u32, f64)>,
    weight: f64,
}

impl Weights {
    pub fn of(warp: &WarpTranscript) -> Self {
        let leaps = warp.leaps.iter();
        let changes = leaps.flat_map(|it| {
            [
                (it.events.start, it.factor),
                (it.events.end, 1.0 / it.factor),
            ]
        });
        let mut changes = Vec::from_iter(changes);
        changes.sort_by_key(|&(event, _)| std::cmp::Reverse(event));
        Self {
            changes,
            weight: 1.0,
        }
    }

    #[inline]
    pub fn at(&mut self, event: u32) -> f64 {
        while let Some(&(from, factor)) = self.changes.last()
            && from <= event
        {
            self.weight *= factor;
            self.changes.pop();
        }
        self.weight
    }

    /// All the events that a warp would have had.
    pub fn total(warp: &WarpTranscript) -> f64 {
        let mut weights = Self::of(warp);
        let ends = weights.changes.iter().rev().map(|it| it.0);
        let ends = Vec::from_iter(
            [0].into_iter()
                .chain(ends)
                .chain([warp.events.len() as u32]),
        );
        let stretches = ends.windows(2);
        stretches
            .map(|it| weights.at(it[0]) * f64::from(it[1] - it[0]))
            .sum()
    }
}
