//! The stages that move bodies reject the usual slips, and the method of the stage before.

use warpbook_course::Kind::{OutOfBounds, Race, WrongResult};

use crate::support::{
    assert_book_output, assert_misses_technique, assert_passes, assert_rejects, check, solution,
};

const LEAPFROG: &str = "nbody/leapfrog";
const NEWTON: &str = "nbody/newton";
const HERMITE: &str = "nbody/hermite";

const NEWTON_STEP: &str = "guess * (1.5 - 0.5 * (x * guess * guess))";

#[test]
fn a_dropped_barrier_is_rejected() {
    for stage in [LEAPFROG, NEWTON] {
        assert_rejects(stage, "__syncthreads();  // The tile", "//", &[Race]);
    }
    assert_rejects(HERMITE, "__syncthreads_or(awkward)", "awkward", &[Race]);
    for stage in [LEAPFROG, NEWTON, HERMITE] {
        assert_rejects(stage, "__syncthreads();  // Everyone", "//", &[Race]);
    }
}

#[test]
fn a_dropped_bounds_check_is_rejected() {
    assert_rejects(LEAPFROG, "if (i >= n) return;", "", &[OutOfBounds]);
    assert_rejects(NEWTON, "if (threadIdx.x < filled)", "", &[OutOfBounds]);
    assert_rejects(HERMITE, "if (slot >= count) return;", "", &[OutOfBounds]);
}

#[test]
fn a_swapped_index_is_rejected() {
    assert_rejects(LEAPFROG, "a.y * dt", "a.x * dt", &[WrongResult]);
    assert_rejects(
        NEWTON,
        "blockIdx.y * n + i",
        "i * gridDim.y + blockIdx.y",
        &[WrongResult],
    );
    assert_rejects(HERMITE, "i = active[slot]", "i = slot", &[WrongResult]);
}

#[test]
fn a_wrong_formula_is_rejected() {
    for (stage, old, new) in [
        (LEAPFROG, "v.z * dt, x.w}", "v.z * dt}"),
        (NEWTON, "(x * guess", "((float)x * guess"),
        (HERMITE, "j * (dt / 3)", "j * (dt / 6)"),
        (HERMITE, "closing = -", "closing = "),
        (HERMITE, "(v0 + v1)", "(v0 + v0)"),
        (HERMITE, "same ? 1 : softening_squared", "softening_squared"),
    ] {
        assert_rejects(stage, old, new, &[WrongResult]);
    }
}

#[test]
fn the_previous_method_misses_each_goal() {
    let guarded = "const int i = blockIdx.x * blockDim.x + threadIdx.x;\n    if (i >= n) return;";
    let one_thread = solution(LEAPFROG)
        .replace(
            guarded,
            "if (blockIdx.x + threadIdx.x == 0) for (int i = 0; i < n; ++i) {",
        )
        .replace("// END SOLUTION", "}");
    assert_misses_technique(LEAPFROG, &one_thread);
    assert_misses_technique(NEWTON, &solution(LEAPFROG));
    let divided = "* 3 / (softening_squared + dx * dx + dy * dy + dz * dz);\n    ux";
    assert_misses_technique(
        HERMITE,
        &solution(HERMITE).replace("* three_over_r2;\n    ux", divided),
    );
}

#[test]
fn a_root_that_is_not_refined_is_wrong_in_its_later_digits() {
    let row = check(NEWTON, &solution(NEWTON).replace(NEWTON_STEP, "guess"));
    assert_eq!(row.findings[0].kind, WrongResult);
    let message = row.findings[0]
        .message
        .replace("; ", ";\n")
        .replace(": ", ":\n");
    assert_book_output("nbody/unrefined", &(message + "\n"));
}

#[test]
fn other_honest_solutions_pass() {
    let by_component = solution(LEAPFROG).replace(
        "velocities[i] = {v.x + a.x * dt, v.y + a.y * dt, v.z + a.z * dt, 0};",
        "velocities[i].x += a.x * dt; velocities[i].y += a.y * dt; velocities[i].z += a.z * dt;",
    );
    assert_passes(&check(LEAPFROG, &by_component));
    let residual = solution(NEWTON).replace(
        NEWTON_STEP,
        "fma(guess / 2, fma(-x, guess * guess, 1.0), guess)",
    );
    assert_passes(&check(NEWTON, &residual));
    let divided = solution(HERMITE).replace(
        "x + (v + (a + j * (dt / 3)) * (dt / 2)) * dt",
        "x + v * dt + a * (dt * dt / 2) + j * (dt * dt * dt / 6)",
    );
    assert_passes(&check(HERMITE, &divided));
}
