//! Repeating work, timing each repeat, and turning the times into a [`Timing`].

use std::{
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use anyhow::Result;
use warpbook_device::{Device, Event};

use crate::{Detail, KernelTime, Timing, Unit};

/// How long to keep the card busy before timing, so that its clock has risen.
const WARM_UP: Duration = Duration::from_millis(40);
/// How long the timed repeats should take together.
const MEASURING: Duration = Duration::from_millis(150);
/// Past this, one repeat is its own warm-up and its noise is negligible.
const LONG: Duration = Duration::from_millis(400);
const FEWEST_REPEATS: u32 = 5;
const MOST_REPEATS: u32 = 200;

/// The name of the only step of a repeat that was timed by the host's clock.
pub(crate) const WHOLE: &str = "";

/// One repeat: the name and the milliseconds of each of its steps.
pub(crate) type Lap = Vec<(String, f64)>;

/// The event after each step of a repeat, by the step's name.
type Marks = Vec<(String, Event)>;

/// Times the steps in one stream with CUDA events.
pub(crate) struct Stopwatch {
    stream: Device,
    /// There are none outside a timed repeat.
    marks: Mutex<Option<Marks>>,
}

impl Stopwatch {
    pub(crate) fn new(stream: &Device) -> Self {
        Self {
            stream: stream.clone(),
            marks: Mutex::default(),
        }
    }

    fn marks(&self) -> MutexGuard<'_, Option<Marks>> {
        self.marks.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// Ends the step of this name, if a repeat is being timed.
    pub(crate) fn mark(&self, step: &str) -> Result<()> {
        if let Some(marks) = &mut *self.marks() {
            marks.push((step.to_owned(), self.stream.record()?));
        }
        Ok(())
    }

    /// Repeats and times `work`, which took `once` the first time. `prepare` is not timed.
    pub(crate) fn repeat(
        &self,
        once: Duration,
        prepare: impl Fn() -> Result<()>,
        work: impl Fn() -> Result<()>,
    ) -> Result<Vec<Lap>> {
        let (warm_ups, repeats) = plan(once);
        // Every repeat is queued before any is read, so that the card does not wait for the host.
        let mut queued = Vec::new();
        for _ in 0..warm_ups + repeats {
            prepare()?;
            *self.marks() = Some(vec![(String::new(), self.stream.record()?)]);
            let worked = work();
            queued.extend(self.marks().take());
            worked?;
        }
        let step = |pair: &[(String, Event)]| -> Result<(String, f64)> {
            let time = pair[1].1.milliseconds_since(&pair[0].1)?;
            Ok((pair[1].0.clone(), time.unwrap_or_default()))
        };
        let timed = queued[warm_ups as usize..].iter();
        timed
            .map(|marks| marks.windows(2).map(step).collect())
            .collect()
    }
}

/// Repeats `work`, which took `once` the first time, and times it by the host's clock.
pub(crate) fn repeat_on_host(
    once: Duration,
    mut work: impl FnMut() -> Result<()>,
) -> Result<Vec<Duration>> {
    let time = |_| {
        let start = Instant::now();
        work().map(|()| start.elapsed())
    };
    (0..plan(once).1).map(time).collect()
}

/// A repeat that was timed as a whole.
pub(crate) fn whole_lap(milliseconds: f64) -> Lap {
    vec![(WHOLE.to_owned(), milliseconds)]
}

/// How many warm-up and timed repeats suit work that took `once` the first time.
fn plan(once: Duration) -> (u32, u32) {
    let fit = |time: Duration| time.div_duration_f64(once).min(MOST_REPEATS.into()) as u32;
    if once > LONG {
        (0, 2)
    } else {
        (fit(WARM_UP), fit(MEASURING).max(FEWEST_REPEATS))
    }
}

/// The value below which this share of `values` lies, between neighbours if need be.
pub fn quantile(values: &[f64], share: f64) -> f64 {
    let mut sorted = values.to_vec();
    sorted.sort_by(f64::total_cmp);
    let place = share * sorted.len().saturating_sub(1) as f64;
    let at = |place: f64| sorted.get(place as usize).copied().unwrap_or_default();
    at(place.floor()) + place.fract() * (at(place.ceil()) - at(place.floor()))
}

impl Timing {
    /// The timing of repeats that took these milliseconds, each for `work` of the unit's items.
    pub fn of(milliseconds: &[f64], work: f64, unit: Unit) -> Self {
        let laps = milliseconds.iter().copied().map(whole_lap);
        summarise(&Vec::from_iter(laps), work, unit)
    }
}

/// The timing of these repeats, each of which did `work` of the unit's items.
pub(crate) fn summarise(laps: &[Lap], work: f64, unit: Unit) -> Timing {
    let time_of = |keep: &dyn Fn(&str) -> bool| -> Vec<f64> {
        let sum = |lap: &Lap| {
            lap.iter()
                .filter(|step| keep(&step.0))
                .map(|step| step.1)
                .sum()
        };
        laps.iter().map(sum).collect()
    };
    let mut kernels: Vec<KernelTime> = Vec::new();
    for (name, _) in laps.first().into_iter().flatten() {
        if kernels.iter().all(|known| known.name != *name) {
            let median_ms = quantile(&time_of(&|step| step == name), 0.5);
            kernels.push(KernelTime {
                name: name.clone(),
                median_ms,
            });
        }
    }
    let totals = time_of(&|_| true);
    // A nanosecond is below any clock's resolution, and keeps the rate finite.
    let median_ms = quantile(&totals, 0.5).max(1e-6);
    Timing {
        median_ms,
        rate: unit.rate(work, median_ms),
        unit,
        spread: (quantile(&totals, 0.75) - quantile(&totals, 0.25)) / 2.0 / median_ms,
        repeats: laps.len(),
        kernels,
        with_copies_ms: None,
        speedup: None,
        share: None,
        share_of: None,
        figures: Detail::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_outlier_moves_neither_the_median_nor_the_spread() {
        let lap = |count: f64| {
            vec![
                ("count".into(), count),
                ("sum".into(), 0.5),
                ("sum".into(), 0.5),
            ]
        };
        let timing = summarise(&[2.0, 3.0, 90.0, 4.0, 1.0].map(lap), 8e6, Unit::Bytes);
        assert_eq!(
            (timing.median_ms, timing.rate, timing.spread),
            (4.0, 2.0, 0.25)
        );
        let parts: Vec<_> = timing
            .kernels
            .iter()
            .map(|it| (&*it.name, it.median_ms))
            .collect();
        assert_eq!(parts, [("count", 3.0), ("sum", 1.0)]);
    }
}
