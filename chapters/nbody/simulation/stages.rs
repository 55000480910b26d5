//! The chapter's stages that move bodies.

use warpbook_course::{Stage, solution};

use super::problem::{self, HERMITE, LEAPFROG, NEWTON, Step};

const KICK: &str = "kick(real4* velocities, const real4* field, int n, real dt)";
const DRIFT: &str = "drift(real4* bodies, const real4* velocities, int n, real dt)";
const GRAVITY: &str =
    "gravity(const real4* bodies, real4* parts, int n, int slice_length, real softening_squared)";
const COMBINE: &str = "combine(const real* parts, real* sums, int count, int slices)";
const PREDICT: &str = "predict(const real4* bodies, const real4* velocities, const real4* field, const real4* jerks, \
    const int* levels, int n, long long now, double tick, real4* predicted_bodies, real4* predicted_velocities, int* active, int* listed)";
macro_rules! gravity_jerk {
    ($bodies:literal, $with_potential:literal) => {
        concat!(
            "gravity_jerk<",
            $bodies,
            ", ",
            $with_potential,
            ">(const real4* bodies, const real4* velocities, real4* parts, ",
            "int n, const int* active, int count, int slice_length, real softening_squared)"
        )
    };
}
const CORRECT: &str = "correct(real4* bodies, real4* velocities, real4* field, real4* jerks, int* levels, \
    const int* active, int count, const real4* sums, long long now, double tick, double eta, double noise, int* population, int* listed)";

/// `leapfrog`, `newton` and `hermite`.
pub fn stages() -> [Stage; 3] {
    let with = |stage: Stage, unroll, kernels: &[&'static str]| {
        let stage = kernels.iter().copied().fold(stage, Stage::kernel);
        stage
            .threads_among(128, [32, 64, 128, 256])
            .unroll(unroll, 1..=32)
    };
    let leapfrog =
        Stage::new::<Step<LEAPFROG>>(solution!("nbody/07_leapfrog.cu"), problem::leapfrog);
    let newton = Stage::new::<Step<NEWTON>>(solution!("nbody/08_newton.cu"), problem::leapfrog);
    let hermite = Stage::new::<Step<HERMITE>>(solution!("nbody/09_hermite.cu"), problem::hermite);
    let stages = [
        with(leapfrog, 16, &[KICK, DRIFT, GRAVITY, COMBINE]),
        with(newton, 16, &[GRAVITY, KICK, DRIFT, COMBINE]),
        with(
            hermite,
            8,
            &[
                PREDICT,
                gravity_jerk!(1, false),
                gravity_jerk!(1, true),
                gravity_jerk!(4, false),
                gravity_jerk!(4, true),
                COMBINE,
                CORRECT,
            ],
        ),
    ];
    crate::with_goals(stages, include_str!("goals.toml"))
}
