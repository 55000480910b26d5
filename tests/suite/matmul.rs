//! Each matmul stage rejects the usual slips and the method of the stage before, and accepts
//! other honest ways to use its idea.

use warpbook_course::{
    Kind::{self, Misaligned, OutOfBounds, Race, Uninitialized, WrongResult},
    Properties,
};

use crate::support::{
    assert_book_output, assert_misses_technique, assert_passes, assert_rejects, check, run, run_in,
    solution, stage,
};

/// The stage's solution, with every occurrence of each `old` replaced by its `new`.
#[track_caller]
fn edited(stage: &str, edits: &[(&str, &str)]) -> String {
    let mut text = solution(&format!("matmul/{stage}"));
    for (old, new) in edits {
        assert!(text.contains(old), "{stage} has no `{old}`");
        text = text.replace(old, new);
    }
    text
}

/// Demands that each `(stage, old, new)` gets a finding of one of these kinds.
#[track_caller]
fn assert_all_rejected(kinds: &[Kind], slips: &[(&str, &str, &str)]) {
    for (stage, old, new) in slips {
        assert_rejects(&format!("matmul/{stage}"), old, new, kinds);
    }
}

#[test]
fn a_dropped_barrier_is_rejected() {
    let (first, second) = ("__syncthreads();", "__syncthreads();  // Everyone has read");
    assert_all_rejected(
        &[Race],
        &[
            ("tiled", first, ""),
            ("tiled", second, "//"),
            ("registers", second, "//"),
            ("vectors", second, "//"),
            ("buffered", first, ""),
            ("buffered", "now ^= 1", "now = 0"),
            ("tuned", "    __syncthreads();\n", "\n"),
            ("tensor", first, ""),
        ],
    );
}

#[test]
fn a_copy_that_is_not_waited_for_is_rejected() {
    let (old, new) = ("<SLOTS - 2>", "<SLOTS - 1>");
    assert_rejects("matmul/tensor", old, new, &[Race, Uninitialized]);
}

#[test]
fn a_dropped_bounds_check_is_rejected() {
    assert_all_rejected(
        &[OutOfBounds],
        &[
            ("naive", "row >= m || ", ""),
            ("tiled", "k0 + y < k && ", ""),
            ("registers", "row < m && ", ""),
            ("vectors", " && col < n", ""),
            ("buffered", "if (k0 + TILE_K < k) ", ""),
            ("tuned", "if (k0 + 2 * TILE_K < k) ", ""),
            ("split", " && col < cols", ""),
            ("tensor", "a[min(t, count - 1)]", "a[t]"),
        ],
    );
}

#[test]
fn a_swapped_index_is_rejected() {
    assert_all_rejected(
        &[WrongResult],
        &[
            ("naive", "b[p * n + col]", "b[col * k + p]"),
            ("tiled", "b_tile[p][x]", "b_tile[x][p]"),
            (
                "registers",
                "a_part[i] * b_part[j]",
                "a_part[j] * b_part[i]",
            ),
            ("vectors", "[y + i * GAP_M]", "[x + i * GAP_M]"),
            ("buffered", "fetch(k0 + TILE_K)", "fetch(k0)"),
            ("tuned", "x = warp % WARPS_N", "x = warp / WARPS_N"),
            ("split", "low[lane], j % 2", "low[lane], i % 2"),
            ("tensor", "SLOTS].b, y, x", "SLOTS].b, x, y"),
        ],
    );
}

#[test]
fn padding_that_breaks_alignment_is_rejected() {
    let text = edited("vectors", &[("M + 4]", "M + 1]"), ("S + 4]", "S + 1]")]);
    let row = check("matmul/vectors", &text);
    assert_eq!(row.findings[0].kind, Misaligned);
}

#[test]
fn the_previous_method_misses_each_goal() {
    let misses = |stage: &str, edits: &[(&str, &str)]| {
        assert_misses_technique(&format!("matmul/{stage}"), &edited(stage, edits));
    };
    assert_misses_technique("matmul/tiled", &solution("matmul/naive"));
    assert_misses_technique("matmul/buffered", &solution("matmul/vectors"));

    let both_each_time = "(volatile float&)a_tile[y + i][p] * (volatile float&)b_tile[p][x + j]";
    misses("registers", &[("a_part[i] * b_part[j]", both_each_time)]);

    let four_floats = "{ const float* p = &corner[(row + i * STEP) * stride + col];
                         values[i] = {p[0], p[1], p[2], p[3]}; }";
    let one_float4 = "values[i] = *(const float4*)&corner[(row + i * STEP) * stride + col];";
    misses("vectors", &[(one_float4, four_floats)]);

    let in_two_halves = "for (int half = 0; half < 2; half++) {
        int down = (blockIdx.y + half) * 64;
        multiply<64>(a + down * ((k + 7) / 8 * 8), b, c + down * n, m - down, n, k);
        __syncthreads();
    }";
    misses(
        "tuned",
        &[("multiply<128>(a, b, c, m, n, k);", in_two_halves)],
    );

    let lanes_all_over = [
        ("threadIdx.x / 32", "threadIdx.x % 4"),
        ("threadIdx.x % 32", "threadIdx.x / 4"),
    ];
    misses("tuned", &lanes_all_over);

    misses(
        "split",
        &[
            ("mma(part,", "mma(sum[i][j],"),
            ("sum[i][j][e] += part[e]", ""),
        ],
    );
    let straight_from_global = [
        ("start_copy(slots", "// "),
        ("slots[t % SLOTS].a, slots[t % SLOTS].b", "a[t], b[t]"),
        ("matmul_halves", "unused"),
        ("TILE_M / 2", "TILE_M"),
    ];
    misses("tensor", &straight_from_global);
}

#[test]
fn other_honest_solutions_pass() {
    let passes = |stage: &str, edits: &[(&str, &str)]| {
        assert_passes(&check(&format!("matmul/{stage}"), &edited(stage, edits)));
    };
    let store_last = [
        ("store(tiles[now]);", ""),
        ("fetch(0);", "fetch(0); store(tiles[0]);"),
        (
            "multiply(tiles[now]);",
            "multiply(tiles[now]); store(tiles[now ^ 1]);",
        ),
    ];
    passes("buffered", &store_last);
    let lanes_down_first = [
        ("lane / LANES_N", "lane % LANES_M"),
        ("lane % LANES_N", "lane / LANES_M"),
    ];
    passes("tuned", &lanes_down_first);
    passes(
        "tensor",
        &[("start_copy(slots", "if (t < count) start_copy(slots")],
    );
}

#[test]
fn the_kernel_for_half_tiles_is_checked_if_a_file_has_it() {
    let upper_half_twice = ("blockIdx.y % (TILE_M / ROWS)", "0");
    let (old, new) = upper_half_twice;
    assert_rejects("matmul/tensor", old, new, &[WrongResult]);
    let (old, new) = ("matmul_halves(", "matmul_halves(int more, ");
    assert_rejects("matmul/tensor", old, new, &[Kind::Signature]);

    let without = edited("tensor", &[upper_half_twice, ("matmul_halves(", "unused(")]);
    assert_passes(&check("matmul/tensor", &without));
}

#[test]
fn one_tf32_product_is_not_accurate_enough() {
    let folder = tempfile::tempdir().unwrap();
    let edits = [
        ("mma(part, a[step].low", "// "),
        ("mma(part, a[step].high[lane], b[step].low", "// "),
    ];
    std::fs::write(folder.path().join("tf32.cu"), edited("split", &edits)).unwrap();
    let outcome = run_in(folder.path(), "matmul --stage split --kernel tf32.cu");
    assert_eq!(outcome.status, 1);
    let complaint = outcome
        .stdout
        .lines()
        .find(|it| it.contains("wrong-result"));
    assert_book_output("matmul/one_product", complaint.unwrap());
}

#[test]
fn older_cards_skip_the_tensor_cores() {
    let turing = Properties {
        architecture: 75,
        ..Properties::simulator()
    };
    assert_eq!(stage("matmul/tuned").runs_on(&turing), Ok(()));
    let reason = stage("matmul/tensor").runs_on(&turing).unwrap_err();
    assert!(
        reason.contains("sm_80") && reason.contains("sm_75"),
        "{reason}"
    );
}

#[test]
fn a_size_past_a_limit_is_refused_with_the_limit() {
    for (size, limit) in [
        ("1x4097x1", "4096"),
        ("2000", "4294967296"),
        ("3x4", "3 joined"),
    ] {
        let outcome = run(&format!("matmul --size {size}"));
        assert_eq!(outcome.status, 2);
        assert!(outcome.stderr.contains(limit), "{}", outcome.stderr);
    }
}

#[test]
fn a_thin_product_is_not_taken_for_an_endless_loop() {
    let outcome = run("matmul --stage registers --size 1x513x4096");
    assert_eq!(outcome.status, 0, "{}", outcome.stdout);
}

#[test]
#[cfg_attr(feature = "mpi", ignore = "the book shows a build without MPI")]
fn the_book_shows_the_simulators_table() {
    let outcome = run("matmul");
    assert_eq!((outcome.status, outcome.stderr.as_str()), (0, ""));
    assert_book_output("matmul/table", &outcome.stdout);
}
