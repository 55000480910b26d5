//! Each histogram stage rejects the usual slips, and the method of the stage before.

use warpbook_course::{
    Kind::{OutOfBounds, Race, Uninitialized, WrongResult},
    present,
};

use crate::support::{
    assert_book_output, assert_misses_technique, assert_rejects, check, run, solution,
};

#[test]
fn a_dropped_barrier_is_rejected() {
    for stage in [
        "reduction",
        "fewer-atomics",
        "unified",
        "shared",
        "wide",
        "tuned",
    ] {
        assert_rejects(
            &format!("histogram/{stage}"),
            "__syncthreads();",
            "",
            &[Race],
        );
    }
    for stage in ["histogram/shared", "histogram/wide", "histogram/tuned"] {
        assert_rejects(stage, "__syncthreads();  // Nobody may hand", "//", &[Race]);
    }
}

#[test]
fn a_dropped_bounds_check_is_rejected() {
    assert_rejects("histogram/base", "if (i >= n) return;", "", &[OutOfBounds]);
    for stage in ["reduction", "fewer-atomics", "unified", "shared"] {
        assert_rejects(
            &format!("histogram/{stage}"),
            "i < n;",
            "i <= n;",
            &[OutOfBounds],
        );
    }
    assert_rejects(
        "histogram/reduction",
        "if (partner < left)",
        "",
        &[Uninitialized, Race],
    );
    assert_rejects(
        "histogram/wide",
        "if (first + u * blockDim.x < quad_count)",
        "",
        &[OutOfBounds],
    );
    assert_rejects("histogram/wide", "thread < n % 4", "false", &[WrongResult]);
}

#[test]
fn a_swapped_index_is_rejected() {
    for stage in ["base", "shared", "wide", "tuned"] {
        let (old, new) = ("blockDim.x + threadIdx.x", "threadIdx.x + blockDim.x");
        assert_rejects(&format!("histogram/{stage}"), old, new, &[WrongResult]);
    }
    for stage in ["reduction", "fewer-atomics", "unified"] {
        let (old, new) = ("copy * bin_count + bin", "bin * copies + copy");
        assert_rejects(&format!("histogram/{stage}"), old, new, &[WrongResult]);
    }
}

#[test]
fn the_previous_method_misses_each_goal() {
    let one_row =
        solution("histogram/reduction").replace("partial + blockIdx.x * bin_count", "partial");
    assert_misses_technique("histogram/reduction", &one_row);
    assert_misses_technique("histogram/fewer-atomics", &solution("histogram/reduction"));
    assert_misses_technique(
        "histogram/shared",
        &solution("histogram/base")
            .replace(
                "if (i >= n) return;",
                "for (; i < n; i += gridDim.x * blockDim.x) {",
            )
            .replace("1u);", "1u); }"),
    );
    assert_misses_technique("histogram/wide", &solution("histogram/shared"));
    assert_misses_technique("histogram/tuned", &solution("histogram/wide"));
}

#[test]
fn a_remainder_that_is_only_nearly_right_is_rejected() {
    for (old, new) in [
        ("rest < by.d ? rest : rest - by.d", "rest"),
        ("rest < by.d ?", "rest <= by.d ?"),
        ("value < 0 ? value + by.lift : value", "value"),
        ("value < 0 ? value + by.lift : value", "value + by.lift"),
        ("lifted - quotient * by.d", "lifted & (by.d - 1)"),
    ] {
        assert_rejects("histogram/tuned", old, new, &[WrongResult, OutOfBounds]);
    }
}

#[test]
fn the_book_shows_the_simulators_table() {
    let outcome = run("histogram");
    assert_eq!((outcome.status, outcome.stderr.as_str()), (0, ""));
    assert_book_output("histogram/table", &outcome.stdout);
}

#[test]
fn the_book_shows_the_race_of_a_plain_increment() {
    let kernel = solution("histogram/base").replace("atomicAdd(&bins[bin], 1u)", "bins[bin] += 1");
    let row = check("histogram/base", &kernel);
    assert_eq!(row.findings[0].kind, Race);
    let shown = present::diagnostic(&row.findings[0], &kernel) + "\n";
    assert_book_output(
        "histogram/plain_increment",
        &anstream::adapter::strip_str(&shown).to_string(),
    );
}
