//! Counting values into bins: atomics, reduction, managed memory and shared memory.

mod host;
mod problem;

use warpbook_course::{Chapter, Stage, solution};

pub use problem::{Distribution, Histogram, Options};

/// The chapter.
pub static CHAPTER: Chapter = Chapter {
    name: "histogram",
    about: "Count values into bins, from one atomic a value to the speed of memory",
    stages,
};

const HISTOGRAM: &str = "histogram(const int* values, int n, unsigned* bins, int bin_count)";
const COUNT: &str = "count(const int* values, int n, unsigned* partial, int bin_count)";
const SUM: &str = "sum(const unsigned* partial, int copies, unsigned* bins, int bin_count)";

// ANCHOR: stages
fn stages() -> Vec<Stage> {
    let stage = Stage::new::<Histogram>;
    let stages = vec![
        stage(solution!("histogram/01_base.cu"), host::base)
            .kernel(HISTOGRAM)
            .threads(256),
        stage(solution!("histogram/02_reduction.cu"), host::reduction)
            .kernel(COUNT)
            .kernel(SUM)
            .threads(256),
        stage(
            solution!("histogram/03_fewer_atomics.cu"),
            host::fewer_atomics,
        )
        .kernel(COUNT)
        .kernel(SUM)
        .threads(256),
        stage(solution!("histogram/04_unified.cu"), host::unified)
            .kernel(COUNT)
            .kernel(SUM)
            .threads(256)
            .capped(1 << 26),
        stage(solution!("histogram/05_shared.cu"), host::shared)
            .kernel(HISTOGRAM)
            .threads(256),
        stage(solution!("histogram/06_wide.cu"), host::shared)
            .kernel(HISTOGRAM)
            .threads(1024)
            .unroll(2, 1..=8),
        stage(solution!("histogram/07_tuned.cu"), host::shared)
            .kernel(HISTOGRAM)
            .threads(1024)
            .unroll(3, 1..=8),
    ];
    crate::with_goals(stages, include_str!("goals.toml"))
}
// ANCHOR_END: stages
