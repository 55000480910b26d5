//! The host side of every chapter: its stages, its inputs, the CPU's answer and its launches.

pub mod basics;
mod catalogue;
pub mod histogram;
pub mod matmul;
pub mod nbody;
pub mod utilization;

pub use catalogue::{built_in_files, catalogue, files_of, program_main};
use warpbook_course::{Chapter, Stage};

/// The kernel chapters, in order. The [`catalogue`] has the program chapters too.
pub static CHAPTERS: &[&Chapter] = &[
    &basics::CHAPTER,
    &histogram::CHAPTER,
    &matmul::CHAPTER,
    &nbody::CHAPTER,
    &utilization::CHAPTER,
];

/// The stages, with the goals of a built-in `goals.toml`.
fn with_goals<Stages: AsMut<[Stage]>>(stages: Stages, text: &str) -> Stages {
    warpbook_course::with_goals(stages, text).expect("the tests read every built-in goal")
}
