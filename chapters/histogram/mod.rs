//! Counting values into bins: atomics, reduction, managed memory and shared memory.

mod host;
mod problem;

use warpbook_course::{Bound, Chapter, Goal, Stage, solution};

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
    vec![
        stage(solution!("histogram/01_base.cu"), host::base)
            .kernel(HISTOGRAM)
            .threads(256),
        stage(solution!("histogram/02_reduction.cu"), host::reduction)
            .kernel(COUNT)
            .kernel(SUM)
            .threads(256)
            .goal(crowd_at_most(
                16.0,
                "count into this block's own row of `partial`",
            ))
            .goal(TREE),
        stage(
            solution!("histogram/03_fewer_atomics.cu"),
            host::fewer_atomics,
        )
        .kernel(COUNT)
        .kernel(SUM)
        .threads(256)
        .goal(crowd_at_most(
            2.0,
            "count into this group's own row of `partial`",
        )),
        stage(solution!("histogram/04_unified.cu"), host::unified)
            .kernel(COUNT)
            .kernel(SUM)
            .threads(256)
            .capped(1 << 26),
        stage(solution!("histogram/05_shared.cu"), host::shared)
            .kernel(HISTOGRAM)
            .threads(256)
            .goal(FEW_GLOBAL_ATOMICS),
        stage(solution!("histogram/06_wide.cu"), host::shared)
            .kernel(HISTOGRAM)
            .threads(1024)
            .unroll(2, 1..=8)
            .goal(FEW_GLOBAL_ATOMICS)
            .goal(WIDE_LOADS),
        stage(solution!("histogram/07_tuned.cu"), host::shared)
            .kernel(HISTOGRAM)
            .threads(1024)
            .unroll(3, 1..=8)
            .goal(FEW_GLOBAL_ATOMICS)
            .goal(WIDE_LOADS)
            .goal(FEW_DIVISIONS),
    ]
}
// ANCHOR_END: stages

fn crowd_at_most(atomics: f64, cure: &'static str) -> Goal {
    Goal {
        figure: "atomics on the busiest counter per 1000 values",
        measure: |profile, values| 1000.0 * profile.total.hottest_atomic as f64 / values,
        bound: Bound::AtMost(atomics),
        cure,
    }
}

const TREE: Goal = Goal {
    figure: "barriers and shuffles",
    measure: |profile, _| (profile.total.barriers + profile.total.shuffles) as f64,
    bound: Bound::AtLeast(1.0),
    cure: "let the threads of `sum` add their values in pairs, with a barrier between the rounds",
};

// ANCHOR: goal
const FEW_GLOBAL_ATOMICS: Goal = Goal {
    figure: "global atomics per 1000 values",
    measure: |profile, values| 1000.0 * profile.total.global_atomics as f64 / values,
    bound: Bound::AtMost(50.0),
    cure: "count in shared memory, and add each of the block's bins to `bins` once, at the end",
};
// ANCHOR_END: goal

const WIDE_LOADS: Goal = Goal {
    figure: "values per load request",
    measure: |profile, values| values / profile.total.global_load_requests as f64,
    bound: Bound::AtLeast(96.0),
    cure: "load through a `const int4*`, so that a warp's request brings 128 values and not 32",
};

const FEW_DIVISIONS: Goal = Goal {
    figure: "divisions and remainders per value",
    measure: |profile, values| {
        let opcodes = profile.opcodes.iter();
        let divisions =
            opcodes.filter(|(name, _)| name.starts_with("div.") || name.starts_with("rem."));
        divisions.map(|(_, count)| count).sum::<u64>() as f64 / values
    },
    bound: Bound::AtMost(0.4),
    cure: "multiply by `by.reciprocal` to get the quotient, and subtract that many divisors",
};
