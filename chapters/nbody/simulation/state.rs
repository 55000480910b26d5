//! The bodies and the forces on them, as the host sees them: in double precision, at one time.

use anyhow::{Result, ensure};
use rand::{Rng, SeedableRng, rngs::StdRng};
use rand_distr::{StandardNormal, UnitBall};

use super::number;

/// x, y, z and a fourth number, laid out like the kernels' `real4`.
pub type Real4 = [f64; 4];

/// The most bodies in one run. Eight numbers for each must be countable in a kernel's `int`.
pub const MAX_BODIES: usize = 1 << 26;
/// The most on the simulator.
pub const SIMULATOR_BODIES: usize = 8192;

/// The largest length, speed or mass. Every precision takes r^2 and 1 / r^3 through a `float`.
pub const MAX_SCALE: f64 = 1e12;

/// Everything that is known about the bodies at one time. The forces are empty until evaluated.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct State {
    /// (x, y, z, mass)
    pub bodies: Vec<Real4>,
    /// (vx, vy, vz, 0)
    pub velocities: Vec<Real4>,
    /// (ax, ay, az, potential)
    pub field: Vec<Real4>,
    /// The time derivative of the acceleration, under the Hermite scheme only.
    pub jerks: Vec<Real4>,
}

impl State {
    /// A uniform sphere, centred and at rest as a whole, whose ratio -K/W is about `virial`.
    pub fn sphere(num: usize, mass: f64, radius: f64, virial: f64, seed: u64) -> Self {
        let mut rng = StdRng::seed_from_u64(seed);
        let dispersion = (1.2 * mass * virial / radius / 3.0).sqrt();
        let mut state = Self::default();
        for _ in 0..num {
            let [x, y, z] = rng.sample::<[f64; 3], _>(UnitBall).map(|x| x * radius);
            let [u, v, w] = [(); 3].map(|()| dispersion * rng.sample::<f64, _>(StandardNormal));
            state.bodies.push([x, y, z, mass / num as f64]);
            state.velocities.push([u, v, w, 0.0]);
        }
        for rows in [&mut state.bodies, &mut state.velocities] {
            let total = rows
                .iter()
                .fold([0.0; 4], |total, row| add_scaled(total, *row, 1.0));
            rows.iter_mut()
                .for_each(|row| *row = add_scaled(*row, total, -1.0 / num as f64));
        }
        state
    }

    /// Refuses bodies that no run can start from.
    pub fn validate(&self) -> Result<()> {
        for (row, (body, velocity)) in self.bodies.iter().zip(&self.velocities).enumerate() {
            for (name, values) in [
                ("position", &body[..3]),
                ("velocity", &velocity[..3]),
                ("mass", &body[3..]),
            ] {
                ensure!(
                    values.iter().all(|value| value.abs() <= MAX_SCALE),
                    "the {name} in row {row} is {values:?}, but must be finite and at most {MAX_SCALE:e} (in units with G = 1)"
                );
            }
            ensure!(
                body[3] >= 0.0,
                "the mass in row {row} is negative: {}",
                body[3]
            );
        }
        Ok(())
    }

    /// The position, velocity, acceleration and jerk of one body.
    pub(super) fn motion(&self, i: usize) -> [Real4; 4] {
        [
            self.bodies[i],
            self.velocities[i],
            self.field[i],
            self.jerks[i],
        ]
    }

    /// The row of a body that has a NaN or an infinity anywhere.
    pub fn broken_row(&self) -> Option<usize> {
        [&self.field, &self.jerks, &self.bodies, &self.velocities]
            .iter()
            .find_map(|rows| {
                rows.iter()
                    .position(|row| row.iter().any(|value| !value.is_finite()))
            })
    }
}

/// a + b * scale in x, y and z. The fourth number is a's.
pub fn add_scaled(a: Real4, b: Real4, scale: f64) -> Real4 {
    number::add_scaled(a, b, scale)
}

/// The length of (x, y, z).
pub fn length([x, y, z, _]: Real4) -> f64 {
    (x * x + y * y + z * z).sqrt()
}
