//! What the stages `leapfrog`, `newton` and `hermite` are checked on: one step from a random state.
//! The state's forces are random too, so that every term of a formula has a say in the result.

use std::fmt;

use anyhow::Result;
use rand::{Rng, SeedableRng, rngs::StdRng};
use rayon::prelude::*;
use warpbook_course::compare::{Array, Expected};
use warpbook_course::{Hardware, Large, Mismatch, NoOptions, Panel, Problem, Run, Size, Unit};

use super::arrays::{Memory, Real, defines};
use super::cpu::{correct, force, predict};
use super::hermite::DeviceHermite;
use super::integrator::{Engine, Hermite, Leapfrog, Physics, Precision};
use super::leapfrog::{DeviceLeapfrog, own_force};
use super::levels::{BlockStep, census, step_ticks};
use super::state::{MAX_BODIES, Real4, SIMULATOR_BODIES, State, add_scaled, length};

/// The values of [`Step`]'s parameter: which stage it is for.
pub const LEAPFROG: u8 = 0;
/// See [`LEAPFROG`].
pub const NEWTON: u8 = 1;
/// See [`LEAPFROG`].
pub const HERMITE: u8 = 2;

/// The leapfrog step.
const DT: f64 = 0.125;
/// The forces on this many bodies are compared with the CPU's.
const SAMPLE: usize = 256;
/// More bodies than 16 bits can number.
const LARGE: usize = 65_569;

/// One step of some bodies.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Step<const STAGE: u8> {
    n: usize,
    precision: Precision,
    softening: f64,
    /// Under the Hermite scheme, whether only some bodies are due.
    staggered: bool,
}

/// The state before the step.
pub struct Input {
    state: State,
    physics: Physics,
    levels: Vec<i32>,
    step: BlockStep,
}

/// The state after it, and the Hermite scheme's predicted bodies and velocities.
pub type Output = (State, [Vec<Real4>; 2]);

/// The host function of `leapfrog` and `newton`: kick, drift, and the new forces.
pub fn leapfrog(run: &Run, input: &Input) -> Result<Output> {
    fn step<R: Real>(run: &Run, Input { state, physics, .. }: &Input) -> Result<Output> {
        let force = own_force::<R>(run, state.bodies.len(), physics.softening)?;
        let engine = DeviceLeapfrog::new(run, force, state, Memory::Explicit)?;
        let work = || {
            engine.kick(DT / 2.0)?;
            engine.drift(DT)?;
            engine.evaluate()
        };
        run.timed_as("", || engine.upload(state), work)?;
        Ok((engine.state()?, Default::default()))
    }
    match input.physics.precision {
        Precision::Single => step::<f32>(run, input),
        _ => step::<f64>(run, input),
    }
}

/// The host function of `hermite`: one block step.
pub fn hermite(run: &Run, input: &Input) -> Result<Output> {
    let engine = DeviceHermite::<f64>::new(run, &input.state, input.physics, Memory::Explicit)?;
    run.timed_as(
        "",
        || engine.begin(&input.state, &input.levels),
        || engine.launch(&input.step),
    )?;
    Ok((engine.unsynchronised()?, engine.predicted()?))
}

impl<const STAGE: u8> Step<STAGE> {
    fn of(n: usize) -> Self {
        let precision = if STAGE == LEAPFROG {
            Precision::Single
        } else {
            Precision::Double
        };
        Self {
            n,
            precision,
            softening: 1.0 / 64.0,
            staggered: false,
        }
    }

    fn physics(&self) -> Physics {
        Physics {
            precision: self.precision,
            softening: self.softening,
            potential: STAGE != HERMITE,
        }
    }
}

impl<const STAGE: u8> fmt::Display for Step<STAGE> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let bodies = if self.n == 1 { "body" } else { "bodies" };
        write!(
            f,
            "a step of {} {bodies} in FP{}",
            self.n,
            self.precision.stored_bits()
        )?;
        f.write_str(if self.staggered { ", not all due" } else { "" })?;
        f.write_str(if self.softening == 0.0 {
            ", with no softening"
        } else {
            ""
        })
    }
}

impl<const STAGE: u8> Problem for Step<STAGE> {
    type Options = NoOptions;
    type Input = Input;
    type Output = Output;

    const UNIT: Unit = Unit::Pairs;

    fn awkward() -> Vec<Self> {
        // The last is large enough for a slice to have more than one tile.
        let staggered = STAGE == HERMITE;
        vec![
            Self::of(1),
            Self {
                softening: 0.0,
                ..Self::of(2)
            },
            Self {
                staggered,
                precision: Precision::Double,
                ..Self::of(37)
            },
            Self {
                staggered,
                ..Self::of(if staggered { 2111 } else { 643 })
            },
        ]
    }

    fn large() -> Vec<Large<Self>> {
        let staggered = STAGE == HERMITE;
        let step = Self {
            staggered,
            ..Self::of(LARGE)
        };
        // Hermite's blocks draw up one list together. It is quick all the same, since few are due.
        vec![if staggered {
            Large::Crowded(step)
        } else {
            Large::Sampled(step)
        }]
    }

    fn default_size(hardware: Hardware) -> Size {
        Size::from(if hardware == Hardware::Gpu {
            1 << 17
        } else {
            1024
        })
    }

    fn short_size() -> Size {
        Size::from(1 << 15)
    }

    fn small_size() -> Size {
        Size::from(64)
    }

    fn new(_: &NoOptions, size: &Size, hardware: Hardware) -> Result<Self> {
        let limit = if hardware == Hardware::Gpu {
            MAX_BODIES
        } else {
            SIMULATOR_BODIES
        };
        Ok(Self::of(size.count(limit, hardware)?))
    }

    fn dimensions(&self) -> Vec<(&'static str, usize)> {
        vec![("n", self.n)]
    }

    fn steps(&self) -> u64 {
        (self.n as u64).pow(2)
    }

    fn work(&self) -> f64 {
        self.steps() as f64
    }

    fn bytes(&self) -> usize {
        self.n * size_of::<Real4>() * if STAGE == HERMITE { 11 } else { 4 }
    }

    fn defines(&self) -> Vec<(&'static str, String)> {
        defines(self.physics())
    }

    fn generate(&self, seed: u64) -> Input {
        let mut rng = StdRng::seed_from_u64(seed);
        let mut rows = |fourth: f64| -> Vec<Real4> {
            let row = |_| {
                let [x, y, z] = [(); 3].map(|()| rng.random_range(-1.0..1.0));
                self.precision
                    .round([x, y, z, fourth * rng.random_range(0.5..1.5)])
            };
            (0..self.n).map(row).collect()
        };
        let mut state = State {
            bodies: rows(1.0 / self.n as f64),
            velocities: rows(0.0),
            field: rows(-1.0),
            jerks: rows(0.0),
        };
        // At three quarters of the span, the bodies on levels 2 and 3 are due.
        let level = |i| {
            if self.staggered && self.n >= LARGE {
                if i % 8191 == 0 { 3 } else { i as i32 % 2 }
            } else if self.staggered {
                [0, 0, 0, 1, 1, 1, 2, 3][rng.random_range(0..8)]
            } else {
                2
            }
        };
        let mut levels: Vec<i32> = (1..self.n).map(level).chain([2]).collect();
        // Two bodies share a place and keep to it, so that only its index tells a body from others.
        if self.n > 4 && self.softening > 0.0 {
            let State {
                bodies,
                velocities,
                field,
                jerks,
            } = &mut state;
            for rows in [bodies, velocities, field, jerks] {
                rows[1] = rows[self.n - 1];
            }
            levels[1] = levels[self.n - 1];
        }
        let now = 3 * step_ticks(2);
        let count = census(&levels)[2..].iter().sum::<i32>() as usize;
        let step = BlockStep {
            now,
            count,
            ..BlockStep::start(1.0, 0.1)
        };
        Input {
            state,
            physics: self.physics(),
            levels,
            step,
        }
    }

    fn verify_sample(&self, input: &Input, (after, _): &Output) -> Result<(), Mismatch> {
        Judge(self.physics()).kick_and_drift(&input.state, after)
    }

    fn exhibit(&self, Input { state: before, .. }: &Input, (after, _): &Output) -> Vec<Panel> {
        let judge = Judge(self.physics());
        let (name, got, cause, answers) = match judge.kick_and_drift(before, after) {
            _ if STAGE == HERMITE => return Vec::new(),
            Ok(()) => return Vec::new(),
            Err(wrong) if wrong.array == "bodies" => {
                let cause = [
                    ("bodies", &before.bodies),
                    ("velocities", &after.velocities),
                ];
                ("bodies", &after.bodies, cause, drifted(before, after))
            }
            Err(_) => {
                let cause = [("velocities", &before.velocities), ("field", &before.field)];
                ("velocities", &after.velocities, cause, kicked(before))
            }
        };
        let inputs = cause.map(|(name, rows)| Panel::input(name, 4, rows.as_flattened()));
        let answers = judge.expected(name, answers.into_iter());
        [inputs, Panel::output(name, 4, got.as_flattened(), answers)].concat()
    }

    fn verify(&self, input: &Input, (after, predicted): &Output) -> Result<(), Mismatch> {
        let Input {
            state: before,
            levels,
            step,
            ..
        } = input;
        let judge = Judge(self.physics());
        let all = || 0..self.n;
        if STAGE != HERMITE {
            judge.kick_and_drift(before, after)?;
            return judge.forces(after, [&after.bodies, &after.velocities], all().collect());
        }

        let taylor = |i| predict(before.motion(i), step.elapsed(levels[i]));
        let cure = "the terms are v dt, a dt^2 / 2 and j dt^3 / 6, and the mass stays";
        judge.rows(
            "predicted_bodies",
            &predicted[0],
            all().map(|i| taylor(i)[0]),
            cure,
        )?;
        judge.rows(
            "predicted_velocities",
            &predicted[1],
            all().map(|i| taylor(i)[1]),
            "the terms are a dt and j dt^2 / 2",
        )?;
        judge.forces(
            after,
            [&predicted[0], &predicted[1]],
            all().filter(|&i| step.is_due(levels[i])).collect(),
        )?;
        let corrected = |i: usize| match step.is_due(levels[i]) {
            true => correct(
                before.motion(i),
                step.elapsed(levels[i]),
                [after.field[i], after.jerks[i]],
            ),
            false => [before.bodies[i], before.velocities[i]],
        };
        let cure = "the dt^2 / 12 term takes the slope at the start minus the slope at the end";
        judge.rows(
            "velocities",
            &after.velocities,
            all().map(|i| corrected(i)[1]),
            cure,
        )?;
        let cure = "the position is corrected like the velocity, from the old and the corrected velocity; the mass stays";
        judge.rows(
            "bodies",
            &after.bodies,
            all().map(|i| corrected(i)[0]),
            cure,
        )
    }
}

/// The velocities after the first half kick.
fn kicked(before: &State) -> Vec<Real4> {
    let pairs = before.velocities.iter().zip(&before.field);
    pairs.map(|(&v, &a)| add_scaled(v, a, DT / 2.0)).collect()
}

/// The bodies after a drift with the velocities that the kernel gave them.
fn drifted(before: &State, after: &State) -> Vec<Real4> {
    let pairs = before.bodies.iter().zip(&after.velocities);
    pairs.map(|(&x, &v)| add_scaled(x, v, DT)).collect()
}

/// Compares arrays, to within the rounding of a precision.
struct Judge(Physics);

impl Judge {
    fn kick_and_drift(&self, before: &State, after: &State) -> Result<(), Mismatch> {
        let cure = "a kick adds the acceleration times dt to the velocity";
        self.rows(
            "velocities",
            &after.velocities,
            kicked(before).into_iter(),
            cure,
        )?;
        let cure = "a drift adds the velocity times dt to the position, and keeps the mass";
        self.rows(
            "bodies",
            &after.bodies,
            drifted(before, after).into_iter(),
            cure,
        )
    }

    /// Demands every row.
    fn rows(
        &self,
        name: &str,
        got: &[Real4],
        answers: impl Iterator<Item = Real4>,
        cure: &'static str,
    ) -> Result<(), Mismatch> {
        self.compare(name, got, self.expected(name, answers), cure)
    }

    fn expected(
        &self,
        name: &str,
        answers: impl Iterator<Item = Real4>,
    ) -> impl Iterator<Item = Expected> {
        answers.enumerate().flat_map(move |(i, row)| {
            // The fourth number of a velocity means nothing.
            let used = if name.ends_with("velocities") { 3 } else { 4 };
            self.near(i, row, 1.0 + length(row)).take(used)
        })
    }

    /// Demands the forces on a sample of the `targets`.
    fn forces(
        &self,
        got: &State,
        [bodies, velocities]: [&[Real4]; 2],
        targets: Vec<usize>,
    ) -> Result<(), Mismatch> {
        let stride = targets.len().div_ceil(SAMPLE).max(1) | 1;
        let sample: Vec<usize> = targets.into_iter().rev().step_by(stride).rev().collect();
        let mut answers: Vec<_> = sample
            .par_iter()
            .map(|&i| {
                (
                    i,
                    force::<f64, f64, true>(bodies, velocities, i, self.0.softening),
                )
            })
            .collect();
        if !self.0.potential {
            answers
                .iter_mut()
                .for_each(|(_, [field, _])| field[3] = 0.0);
        }
        let part = |k: usize| {
            answers.iter().flat_map(move |&(i, answer)| {
                self.near(i, answer[k], 10.0 * (1.0 + length(answer[k])))
            })
        };
        let cure = "if only the later digits are wrong, a root is not refined, or a value passes through a float";
        self.compare("field", &got.field, part(0), cure)?;
        if got.jerks.is_empty() {
            return Ok(());
        }
        self.compare(
            "jerks",
            &got.jerks,
            part(1),
            "`pull` must add strength * (u - 3 (d . u) d / r^2)",
        )
    }

    fn near(&self, i: usize, row: Real4, scale: f64) -> impl Iterator<Item = Expected> {
        let tolerance = scale
            * if self.0.precision == Precision::Single {
                2e-6
            } else {
                1e-12
            };
        (0..4).map(move |k| Expected {
            index: 4 * i + k,
            value: row[k],
            tolerance,
        })
    }

    fn compare(
        &self,
        name: &str,
        got: &[Real4],
        answers: impl Iterator<Item = Expected>,
        cure: &'static str,
    ) -> Result<(), Mismatch> {
        let (array, got) = (
            Array::Fields(name, &["x", "y", "z", "w"]),
            got.as_flattened(),
        );
        let verdict = match self.0.precision {
            Precision::Single => array.is_close(
                &Vec::from_iter(got.iter().map(|&value| value as f32)),
                got.len(),
                answers,
            ),
            _ => array.is_close(got, got.len(), answers),
        };
        verdict.map_err(|wrong| Mismatch { cure, ..wrong })
    }
}
