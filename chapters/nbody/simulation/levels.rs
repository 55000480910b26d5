//! Block time steps. A body on level L steps by 2^-L of the span between two snapshots, and each
//! step ends on a multiple of its own length. So the number of bodies on each level is enough to
//! tell when the next step ends, and for how many.

use anyhow::{Result, ensure};

use super::number::{Number, add_scaled};
use super::state::{Real4, State, length};

/// The level whose step is one tick. `DEEPEST` in the kernel file is the same.
pub const DEEPEST: i32 = 40;

/// The number of bodies on each level.
pub type Population = [i32; DEEPEST as usize + 1];

/// The length of a step on `level`. Level 0 is a whole span.
pub fn step_ticks(level: i32) -> i64 {
    1 << (DEEPEST - level)
}

/// Counts the bodies on each level.
pub fn census(levels: &[i32]) -> Population {
    let mut population = [0; DEEPEST as usize + 1];
    levels
        .iter()
        .for_each(|&level| population[level as usize] += 1);
    population
}

/// The size of the rounding errors in the accelerations of `state`, if each pair is good to `epsilon`.
pub fn noise(state: &State, epsilon: f64) -> f64 {
    8.0 * epsilon * state.field.iter().map(|&a| length(a)).sum::<f64>() / state.field.len() as f64
}

/// The most steps from one snapshot to the next.
const MAX_STEPS: i64 = 100_000_000;

/// Notices when block steps have become so short that the span would not end.
pub(super) struct Pace {
    /// The steps that are judged together. One close pass takes far fewer, whatever eta.
    window: i64,
    steps: i64,
    /// When the window began, in ticks.
    began: i64,
}

impl Pace {
    /// The pace at the beginning of a span.
    pub fn new(eta: f64) -> Self {
        Self {
            window: (500.0 / eta) as i64,
            steps: 0,
            began: 0,
        }
    }

    /// Counts a step, and refuses to go on after a window of very short ones.
    pub fn count(&mut self, step: &BlockStep) -> Result<()> {
        self.steps += 1;
        if self.steps < self.window {
            return Ok(());
        }
        let mean = (step.now - self.began) / self.steps;
        ensure!(
            mean >= step_ticks(0) / MAX_STEPS,
            "two bodies are so close that the last {} steps were only {:.0e} long on average, and the next \
             snapshot is out of reach. Raise --softening; or --precision, since rounding can trap a close pair",
            self.steps,
            mean as f64 * step.tick
        );
        (self.steps, self.began) = (0, step.now);
        Ok(())
    }
}

/// One moment at which some bodies finish a step.
#[derive(Clone, Copy, Debug)]
pub struct BlockStep {
    /// The time in ticks since the span began.
    pub now: i64,
    /// The length of a tick.
    pub tick: f64,
    /// How many bodies finish a step.
    pub count: usize,
    /// The accuracy parameter that sets their next steps.
    pub eta: f64,
    /// A change in acceleration that rounding can explain, and that must not shorten a step. Where
    /// the pulls on a body cancel, it would do so without end.
    pub noise: f64,
}

impl BlockStep {
    /// The beginning of a span, when no body is due.
    pub fn start(span: f64, eta: f64) -> Self {
        Self {
            now: 0,
            tick: span / step_ticks(0) as f64,
            count: 0,
            eta,
            noise: 0.0,
        }
    }

    /// The moment after this one.
    pub fn next(self, population: &Population) -> Result<Self> {
        let deepest = population
            .iter()
            .rposition(|&bodies| bodies > 0)
            .unwrap_or(0) as i32;
        ensure!(
            deepest < DEEPEST,
            "a body needs a step of under 2^-{DEEPEST} of the interval: raise --softening, --eta or --precision, or lower --interval"
        );
        let now = (self.now / step_ticks(deepest) + 1) * step_ticks(deepest);
        let due = (0..=deepest).filter(|&level| now % step_ticks(level) == 0);
        let count = due.map(|level| population[level as usize] as usize).sum();
        Ok(Self { now, count, ..self })
    }

    /// The time since the last step of a body on `level` ended.
    pub fn elapsed(&self, level: i32) -> f64 {
        self.elapsed_in(level)
    }

    /// The same in numbers of any width.
    pub(super) fn elapsed_in<T: Number>(&self, level: i32) -> T {
        T::of(((self.now - 1) % step_ticks(level) + 1) as f64) * T::of(self.tick)
    }

    /// Whether the bodies on `level` finish a step now.
    pub fn is_due(&self, level: i32) -> bool {
        self.now % step_ticks(level) == 0
    }

    /// Aarseth's rule, from the acceleration and jerk at both ends of the step just taken.
    pub fn next_level(&self, level: i32, before: [Real4; 2], after: [Real4; 2]) -> i32 {
        self.next_level_in::<f64>(level, before, after)
    }

    /// The same in numbers of any width. Its differences cancel most of their digits.
    pub(super) fn next_level_in<T: Number>(
        &self,
        level: i32,
        [a0, j0]: [[T; 4]; 2],
        [a1, j1]: [[T; 4]; 2],
    ) -> i32 {
        let dt = self.elapsed(level);
        let size = |row: [T; 4]| length(row.map(T::to_f64));
        let change = add_scaled(a1, a0, T::of(-1.0));
        let beyond_noise = |jerks: f64, changes: f64| {
            let sum = add_scaled(j0, j1, T::of(jerks));
            let rest = add_scaled(sum, change, T::of(-changes) / self.elapsed_in(level));
            (size(rest) - changes * self.noise / dt).max(0.0)
        };
        let snap = 2.0 * beyond_noise(2.0, 3.0) / dt;
        let crackle = 6.0 * beyond_noise(1.0, 2.0) / (dt * dt);
        let (a, jerk) = (size(a1), size(j1));
        let wanted = self.eta * ((a * snap + jerk * jerk) / (jerk * crackle + snap * snap)).sqrt();
        if wanted < dt {
            return self.level_for(wanted, DEEPEST);
        }
        let stays = level == 0 || wanted < 2.0 * dt || !self.is_due(level - 1);
        if stays { level } else { level - 1 }
    }

    /// Levels for a first step, when only the acceleration and the jerk are known. They err on the
    /// short side, which costs little: a step that is too short doubles until it fits.
    pub fn first_levels(&self, state: &State) -> Vec<i32> {
        let size = state
            .bodies
            .iter()
            .map(|&body| length(add_scaled(body, state.bodies[0], -1.0)))
            .fold(0.0, f64::max);
        let level = |(&a, &jerk)| {
            // Bodies at rest have no jerk. The time to fall across the system stands in, with a wide margin.
            let fall = (size / length(a)).sqrt() / 64.0;
            self.level_for(
                self.eta / 16.0 * fall.min(length(a) / length(jerk)),
                DEEPEST - 8,
            )
        };
        state.field.iter().zip(&state.jerks).map(level).collect()
    }

    /// The first level whose step is no longer than `wanted`, down to `deepest`.
    fn level_for(&self, wanted: f64, deepest: i32) -> i32 {
        (0..deepest)
            .take_while(|&level| wanted < step_ticks(level) as f64 * self.tick)
            .count() as i32
    }
}
