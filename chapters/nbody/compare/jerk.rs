//! The Hermite force as a problem: acceleration, potential and jerk in doubles, and the CPU's answer.

use std::fmt;

use anyhow::Result;
use rand::Rng;
use rayon::prelude::*;
use warpbook_course::{
    Hardware, Mismatch, NoOptions, Problem, Size, Unit,
    compare::{Array, Expected},
    random_values,
};

use crate::nbody::{
    Gravity,
    problem::sample,
    simulation::{
        force,
        state::{Real4, State, length},
    },
};

/// As many as leapfrog's force takes.
const MAX_BODIES: usize = 1 << 21;
/// The share of a sum's size, plus one, by which it may be off. A `float` anywhere costs far more.
const TOLERANCE: f64 = 1e-11;

/// The field and the jerk at each of so many bodies.
#[derive(PartialEq)]
pub struct Jerk {
    n: usize,
    softening: f64,
}

/// The bodies, with the CPU's answer for all of them or for a sample.
pub struct Input {
    /// Positions, masses and velocities.
    pub state: State,
    /// The Plummer length.
    pub softening: f64,
    answers: Vec<(usize, [Real4; 2])>,
}

impl Problem for Jerk {
    type Options = NoOptions;
    type Input = Input;
    /// The field of every body, and then the jerk of every body.
    type Output = Vec<Real4>;

    const UNIT: Unit = Unit::Pairs;

    fn awkward() -> Vec<Self> {
        let cases = [(1, 0.1), (2, 0.5), (45, 0.0), (257, 0.125), (1059, 0.03)];
        Vec::from(cases.map(|(n, softening)| Self { n, softening }))
    }

    fn default_size(hardware: Hardware) -> Size {
        Gravity::default_size(hardware)
    }

    fn new(_: &NoOptions, size: &Size, hardware: Hardware) -> Result<Self> {
        Ok(Self {
            n: size.count(MAX_BODIES, hardware)?,
            softening: 1.0 / 32.0,
        })
    }

    fn steps(&self) -> u64 {
        (self.n as u64).pow(2)
    }

    fn work(&self) -> f64 {
        self.steps() as f64
    }

    fn bytes(&self) -> usize {
        4 * self.n * size_of::<Real4>()
    }

    fn generate(&self, seed: u64) -> Input {
        let Self { n, softening } = *self;
        let rows: Vec<[Real4; 2]> = random_values(seed, n, |random| {
            let [x, y, z, u, v, w] = [(); 6].map(|()| random.random_range(-1.0..1.0));
            let mass = random.random_range(0.25..1.75) / n as f64;
            [[x, y, z, mass], [u, v, w, 0.0]]
        });
        let (bodies, velocities): (Vec<_>, Vec<_>) = rows.into_iter().map(Into::into).unzip();
        let answer = |i| {
            (
                i,
                force::<f64, f64, true>(&bodies, &velocities, i, softening),
            )
        };
        Input {
            answers: sample(seed, n).into_par_iter().map(answer).collect(),
            state: State {
                bodies,
                velocities,
                ..State::default()
            },
            softening,
        }
    }

    fn verify(&self, input: &Input, rows: &Vec<Real4>) -> Result<(), Mismatch> {
        let (field, jerks) = rows.split_at(self.n.min(rows.len()));
        let expected = |array: usize, width: usize| {
            input.answers.iter().flat_map(move |(i, answer)| {
                (0..width).map(move |k| Expected {
                    index: width * i + k,
                    value: answer[array][k],
                    tolerance: TOLERANCE * (1.0 + length(answer[array])),
                })
            })
        };
        let array = Array::Fields("field", &["x", "y", "z", "w"]);
        array.is_close(field.as_flattened(), 4 * self.n, expected(0, 4))?;
        // The fourth number of a jerk means nothing.
        let jerks: Vec<f64> = jerks.iter().flat_map(|row| &row[..3]).copied().collect();
        Array::Fields("jerks", &["x", "y", "z"]).is_close(&jerks, 3 * self.n, expected(1, 3))
    }
}

impl fmt::Display for Jerk {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "n = {}, softening = {}", self.n, self.softening)
    }
}
