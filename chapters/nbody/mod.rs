//! Gravity between every pair of bodies: arithmetic, tiles, registers and shuffles.

// These macros panic on a stream that cannot be written.
#![deny(clippy::print_stdout, clippy::print_stderr)]

pub mod compare;
mod cpu;
mod force;
mod problem;
pub mod simulation;

use warpbook_course::{Chapter, Stage, solution};

pub use force::Force;
pub use problem::{Float4, Gravity, Input};

/// The chapter.
pub static CHAPTER: Chapter = Chapter {
    name: "nbody",
    about: "Sum gravity over every pair of bodies, then follow their orbits",
    stages,
};

const GRAVITY: &str =
    "gravity(const float4* bodies, float4* field, int n, float softening_squared)";
const PARTS: &str = "gravity(const float4* bodies, float4* parts, int n, float softening_squared)";
const COMBINE: &str = "combine(const float* parts, float* field, int count, int slices)";

/// The most bodies that a row is given on the CPU.
const CPU_CAP: usize = 1 << 13;

fn stages() -> Vec<Stage> {
    let mut stages = vec![Stage::cpu::<Gravity>(CPU_CAP, cpu::solve)];
    stages.extend(force_stages());
    stages.extend(simulation::stages());
    stages
}

/// The stages that work out the field in single precision. [`Force::new`] launches any of them.
pub fn force_stages() -> Vec<Stage> {
    let stage = Stage::new::<Gravity>;
    let stages = vec![
        stage(solution!("nbody/01_naive.cu"), force::per_body)
            .kernel(GRAVITY)
            .threads(256),
        stage(solution!("nbody/02_rsqrt.cu"), force::per_body)
            .kernel(GRAVITY)
            .threads(256),
        stage(solution!("nbody/03_shared.cu"), force::per_body)
            .kernel(GRAVITY)
            .threads(256)
            .unroll(16, 1..=32),
        stage(solution!("nbody/04_registers.cu"), force::registers)
            .kernel(GRAVITY)
            .threads(128)
            .unroll(4, 1..=8),
        stage(solution!("nbody/05_split.cu"), force::split)
            .kernel(PARTS)
            .kernel(COMBINE)
            .threads(128)
            .unroll(4, 1..=8),
        stage(solution!("nbody/06_mutual.cu"), force::mutual)
            .kernel(GRAVITY)
            .threads_among(32, [32, 64, 96, 128])
            .unroll(12, 1..=16),
    ];
    crate::with_goals(stages, include_str!("goals.toml"))
}
