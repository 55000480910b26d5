//! The two schemes, written once over an engine: the CPU, or kernels on a device.

use anyhow::Result;
use clap::ValueEnum;
use serde::{Deserialize, Serialize};

use super::conserved::Totals;
use super::levels::{self, BlockStep, Pace, Population, census, step_ticks};
use super::state::{Real4, State};

/// How the bodies are moved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Scheme {
    /// Second order, one step for all bodies
    Leapfrog,
    /// Fourth order, individual block time steps
    Hermite,
}

impl Scheme {
    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Leapfrog => "leapfrog",
            Self::Hermite => "hermite",
        }
    }

    /// The log's name for the number that sets the length of its steps.
    pub fn step_name(self) -> &'static str {
        match self {
            Self::Leapfrog => "dt",
            Self::Hermite => "eta",
        }
    }

    /// The operations that one interaction counts as, by convention.
    pub fn flops(self) -> f64 {
        match self {
            Self::Leapfrog => 24.0,
            Self::Hermite => 46.0,
        }
    }
}

/// The width of the numbers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Precision {
    /// Everything in single precision
    #[value(name = "32")]
    Single,
    /// Bodies and totals in double precision, each pair in single
    Mixed,
    /// Everything in double precision
    #[value(name = "64")]
    Double,
}

impl Precision {
    /// Its name on the command line.
    pub fn name(self) -> &'static str {
        match self {
            Self::Single => "32",
            Self::Mixed => "mixed",
            Self::Double => "64",
        }
    }

    /// The bits in the arithmetic of one pair.
    pub fn pair_bits(self) -> u32 {
        if self == Self::Double { 64 } else { 32 }
    }

    /// The relative rounding error of one pair.
    pub fn epsilon(self) -> f64 {
        if self == Self::Double {
            f64::EPSILON
        } else {
            f32::EPSILON.into()
        }
    }

    /// A row as it would be stored.
    pub fn round(self, row: Real4) -> Real4 {
        if self == Self::Single {
            row.map(|value| f64::from(value as f32))
        } else {
            row
        }
    }

    /// The bits in a stored number.
    pub fn stored_bits(self) -> u32 {
        if self == Self::Single { 32 } else { 64 }
    }
}

/// What an engine must know besides the bodies.
#[derive(Clone, Copy, Debug)]
pub struct Physics {
    /// The width of the numbers.
    pub precision: Precision,
    /// The Plummer softening length.
    pub softening: f64,
    /// Whether the potential is wanted.
    pub potential: bool,
}

/// Holds the bodies and computes their forces.
pub trait Engine {
    /// Starts to compute the forces on all bodies where they are.
    fn evaluate(&self) -> Result<()>;
    /// Waits for all that was started.
    fn wait(&self) -> Result<()>;
    /// The bodies and their forces, after [`Engine::evaluate`].
    fn state(&self) -> Result<State>;
    /// The errors since the first evaluation, if the engine has more digits than its state shows.
    fn finer_errors(&self) -> Option<Totals> {
        None
    }
}

/// An engine that can take the parts of a leapfrog step.
pub trait Leapfrog: Engine {
    /// Changes the velocities by the acceleration over `dt`.
    fn kick(&self, dt: f64) -> Result<()>;
    /// Changes the positions by the velocity over `dt`.
    fn drift(&self, dt: f64) -> Result<()>;

    // ANCHOR: leapfrog
    /// One whole step. The forces are up to date before it and after it.
    fn step(&self, dt: f64) -> Result<()> {
        self.kick(dt / 2.0)?;
        self.drift(dt)?;
        self.evaluate()?;
        self.kick(dt / 2.0)
    }
    // ANCHOR_END: leapfrog
}

/// An engine that can take Hermite steps.
pub trait Hermite: Engine {
    /// Takes `state`, forces included, as the start of each body's first step, on its level.
    fn begin(&self, state: &State, levels: &[i32]) -> Result<()>;
    /// Predicts all bodies, corrects those that are due, and counts the bodies on each level anew.
    fn block_step(&self, step: &BlockStep) -> Result<Population>;
}

/// A scheme with its engine.
pub enum Integrator<'a> {
    /// The leapfrog scheme.
    Leapfrog(Box<dyn Leapfrog + 'a>),
    /// The Hermite scheme, and once it has begun, its population and its [`BlockStep::noise`].
    Hermite(Box<dyn Hermite + 'a>, Option<Box<(Population, f64)>>),
}

/// The number of equal steps, none longer than `time_step`, that make up `span`.
pub fn steps_in(span: f64, time_step: f64) -> u64 {
    (span / time_step - 1e-6).ceil().max(1.0) as u64
}

impl Integrator<'_> {
    /// The part that both schemes share.
    pub fn engine(&self) -> &dyn Engine {
        match self {
            Self::Leapfrog(engine) => engine.as_ref(),
            Self::Hermite(engine, _) => engine.as_ref(),
        }
    }

    /// Moves all bodies on by `span`, from evaluated forces to evaluated forces. `step` is the time
    /// step or eta. After each step, `took` is given the part of the span that is done and, if not
    /// all bodies moved, how many did. No span may be longer than the first.
    pub fn advance(
        &mut self,
        span: f64,
        step: f64,
        precision: Precision,
        mut took: impl FnMut(f64, Option<usize>),
    ) -> Result<()> {
        match self {
            Self::Leapfrog(engine) => {
                let steps = steps_in(span, step);
                let dt = span / steps as f64;
                for taken in 1..=steps {
                    engine.step(dt)?;
                    // Or else the progress shown would be that of the launches, not of the work.
                    engine.wait()?;
                    took(taken as f64 / steps as f64, None);
                }
                Ok(())
            }
            Self::Hermite(engine, schedule) => {
                let mut block = BlockStep::start(span, step);
                let (population, noise) = &mut **match schedule {
                    Some(schedule) => schedule,
                    None => {
                        let state = engine.state()?;
                        let levels = block.first_levels(&state);
                        engine.begin(&state, &levels)?;
                        schedule.insert(Box::new((
                            census(&levels),
                            levels::noise(&state, precision.epsilon()),
                        )))
                    }
                };
                block.noise = *noise;
                let mut pace = Pace::new(step);
                while block.now < step_ticks(0) {
                    block = block.next(population)?;
                    *population = engine.block_step(&block)?;
                    took(block.now as f64 / step_ticks(0) as f64, Some(block.count));
                    pace.count(&block)?;
                }
                // The last forces were those at the predicted positions, not the corrected ones.
                engine.evaluate()
            }
        }
    }
}
