//! The chapter's stages that move bodies, with their technique goals.

use warpbook_course::{Bound, Goal, Profile, Stage, solution};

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
    let with = |stage: Stage, unroll, kernels: &[&'static str], goal| {
        let stage = kernels.iter().copied().fold(stage, Stage::kernel);
        stage
            .threads_among(128, [32, 64, 128, 256])
            .unroll(unroll, 1..=32)
            .goal(goal)
    };
    let leapfrog =
        Stage::new::<Step<LEAPFROG>>(solution!("nbody/07_leapfrog.cu"), problem::leapfrog);
    let newton = Stage::new::<Step<NEWTON>>(solution!("nbody/08_newton.cu"), problem::leapfrog);
    let hermite = Stage::new::<Step<HERMITE>>(solution!("nbody/09_hermite.cu"), problem::hermite);
    [
        with(
            leapfrog,
            16,
            &[KICK, DRIFT, GRAVITY, COMBINE],
            A_THREAD_A_BODY,
        ),
        with(newton, 16, &[GRAVITY, KICK, DRIFT, COMBINE], NO_DOUBLE_ROOT),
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
            ONE_ROOT,
        ),
    ]
}

const A_THREAD_A_BODY: Goal = Goal {
    figure: "global store requests per body",
    measure: |profile, pairs| profile.total.global_store_requests as f64 / pairs.sqrt(),
    bound: Bound::AtMost(1.0),
    cure: "give each body its own thread, so that a warp stores 32 bodies with one request",
};

const NO_DOUBLE_ROOT: Goal = Goal {
    figure: "double-precision roots and divisions per pair",
    // The flushing forms are one rough instruction each, like their single-precision kin.
    measure: |profile, pairs| {
        roots(profile, |opcode| {
            opcode.ends_with("f64") && !opcode.contains("ftz")
        }) / pairs
    },
    bound: Bound::AtMost(0.05),
    cure: "take the root of a float, and refine it with multiplications and additions",
};

const ONE_ROOT: Goal = Goal {
    figure: "roots and divisions per pair",
    measure: |profile, pairs| roots(profile, |_| true) / pairs,
    bound: Bound::AtMost(1.25),
    cure: "the jerk needs only powers of 1 / r, which `pull` has already",
};

/// How many roots and floating-point divisions were executed, of those whose opcode `counts`.
fn roots(profile: &Profile, counts: fn(&str) -> bool) -> f64 {
    let is_root = |opcode: &str| {
        ["sqrt.", "rsqrt.", "rcp.", "div."]
            .iter()
            .any(|name| opcode.starts_with(name))
    };
    let counted = profile
        .opcodes
        .iter()
        .filter(|(opcode, _)| is_root(opcode) && opcode.contains(".f") && counts(opcode));
    counted.map(|(_, count)| count).sum::<u64>() as f64
}
