//! The chapter `attention`: each goal stops a lazy solution and lets an honest one through, and the
//! inputs show up a kernel that is right only for tame numbers.

use rayon::prelude::*;
use warpbook_course::Kind;

use crate::trials::{Edits, Lazy, Trials};

#[rustfmt::skip]
const LAZY: &[Lazy] = &[
    // One value at a time.
    ("gate", "bytes loaded and stored per value; requests per 256 values", &[
        ("if (first + 8 <= n)", "if (false)"),
        ("i < n; i++", "i < min(n, first + 8); i++"),
    ]),
    // Each thread takes a stretch of the row.
    ("stable", "values loaded per value", &[
        ("int i = threadIdx.x; i < columns; i += BLOCK",
         "int each = columns / BLOCK + 1, i = threadIdx.x * each, end = min(columns, i + each); i < end; i++"),
    ]),
    ("online", "values loaded per value", &[
        ("// TODO", "for (int i = threadIdx.x; i < columns; i += BLOCK) top = fmaxf(top, in[i]); //"),
    ]),
    ("softmax", "values loaded per value; accesses to local memory", &[
        ("#pragma unroll", "#pragma unroll 1"),
        ("for (float& value : quads[j].values) value *= share;",
         "quads[j] = load_quad(in, first(j), columns, 0);
         for (float& value : quads[j].values) value = __expf(value - top) * share;"),
    ]),
    ("norm", "values loaded per value", &[
        ("value -= mean;", "value = load_quad(in, first(j), columns, 0).values[i] - mean;"),
    ]),
    ("quantised", "bytes loaded per weight", &[("ROWS = 4;", "ROWS = 1;")]),
    // A lane takes a whole key.
    ("naive", "sectors loaded per score", &[
        ("int key = 0; key < tokens; key++) {", "int key = lane; key < tokens; key += 32) {"),
        ("int i = lane; i < width; i += 32", "int i = 0; i < width; i++"),
        ("dot = sum_warp(dot);", ""),
        ("if (lane == 0) ", ""),
    ]),
    ("fused", "exponentials per score", &[
        ("__shfl_sync(ALL_LANES, own_weight, key)", "__expf(__shfl_sync(ALL_LANES, own_score, key) - top)"),
    ]),
    ("mma", "percent of the products on tensor cores; load requests per square", &[
        ("// TODO: multiply",
         "for (int part = 0; part < 4; part++)
             for (int i = 0; i < WIDTH; i++) {
                 auto at = [&](int row) { return min(row, tokens - 1) * WIDTH + i; };
                 float own = q[at(first_query + row_of(part))];
                 sums.parts[part].x += own * float(k[at(first_key + column_of(part))]);
                 sums.parts[part].y += own * float(k[at(first_key + column_of(part) + 1)]);
             } //"),
        ("column < WIDTH; column += 16", "false;"),
    ]),
    ("tensor", "shuffles per warp and tile; bytes stored in global memory per output", &[
        ("fmaxf(scores.parts[part].x, scores.parts[part].y)",
         "max_row(fmaxf(scores.parts[part].x, scores.parts[part].y))"),
        ("mix(slab, values);", "mix(slab, values); store(slab, out, first_query + own_row, tokens);"),
    ]),
    // Only the values come by ldmatrix.
    ("ldmatrix", "loads from shared memory per warp and tile", &[
        ("// TODO: call",
         "for (int p = 0; p < 4; p++) square.parts[p] = *(const unsigned*)&tile[row + row_of(p)][column + column_of(p)];
         return square; //"),
    ]),
    ("causal", "percent of all products done", &[("if (causal) end", "if (false) end")]),
    ("pipeline", "percent of the bytes fetched while others are multiplied; barriers per warp and tile", &[
        ("score(slab, queries", "await_fills(); score(slab, queries"),
        ("hide(slab, first_query +", "await_fills(); hide(slab, first_query +"),
    ]),
    ("slabs", "loads from shared memory per 100 mma", &[
        ("Square square = load_turned(values, 16 * j, 16 * i);", ""),
        ("weights[s], square)", "weights[s], load_turned(values, 16 * j, 16 * i))"),
    ]),
    ("tuned", "multiplications per score", &[("if (!__any_sync(ALL_LANES, too_high)) return;", "")]),
    // One warp goes over the whole cache, and does so twice.
    ("decode", "instructions in the busiest thread; bytes loaded per byte of the cache", &[
        ("PIECE = 256", "PIECE = 4096"),
        ("    attend_piece(q +", "for (int i = 0; i < 2; i++) attend_piece(q +"),
    ]),
    ("window", "percent of all products done", &[("max(first_query - window + 1, 0)", "0")]),
    // A thread takes a query.
    ("window", "products on tensor cores, in percent of the windows'", &[
        ("// The queries pass",
         "int query = first_query + threadIdx.x;
         if (threadIdx.x >= QUERIES || query >= tokens) return;
         float top = -FLT_MAX, sum = 0, mixed[WIDTH] = {};
         for (int key = max(query - window + 1, 0); key <= query; key++) {
             float dot = 0;
             for (int i = 0; i < WIDTH; i++) dot += float(q[query * WIDTH + i]) * float(k[key * WIDTH + i]) * SCALE;
             float fade = __expf(top - fmaxf(top, dot)), weight = __expf(dot - fmaxf(top, dot));
             top = fmaxf(top, dot), sum = sum * fade + weight;
             for (int i = 0; i < WIDTH; i++) mixed[i] = mixed[i] * fade + weight * float(v[key * WIDTH + i]);
         }
         for (int i = 0; i < WIDTH; i++) out[query * WIDTH + i] = bf16(mixed[i] / sum);
         return; //"),
    ]),
];

#[rustfmt::skip]
const HONEST: &[(&str, Edits)] = &[
    // The exact exponential, and a branch in the place of a fade of 1.
    ("online", &[
        ("sum = sum * __expf(top - new_top) + __expf(value - new_top);",
         "if (value > top) sum = sum * expf(top - value) + 1; else sum += expf(value - top);"),
    ]),
    // The lanes vote on the tops of whole rows, and allow less slack.
    ("tuned", &[
        ("// TODO", "own[0] = max_row(own[0]), own[1] = max_row(own[1]); //"),
        ("SLACK = 8", "SLACK = 6"),
    ]),
    // Tiles start at multiples of KEYS.
    ("window", &[
        ("max(first_query - window + 1, 0)", "max(first_query - window + 1, 0) / KEYS * KEYS"),
    ]),
];

#[rustfmt::skip]
const WRONG: &[(&str, Edits)] = &[
    // The top starts at 0.
    ("stable", &[("top = -FLT_MAX;", "top = 0;")]),
    // The variance is the mean of the squares, less the square of the mean.
    ("norm", &[
        ("squares += value * value", "squares += (value + mean) * (value + mean)"),
        ("/ columns + EPSILON", "/ columns - mean * mean + EPSILON"),
    ]),
    // The mixed values do not fade.
    ("fused", &[("mixed *= fade", "mixed *= 1")]),
    // Only the first tile sets the tops.
    ("tuned", &[("ALL_LANES, too_high", "ALL_LANES, slab.top[0] == -FLT_MAX")]),
];

const TRIALS: Trials = Trials {
    chapter: "attention",
    lazy: LAZY,
    honest: HONEST,
};

#[test]
fn every_goal_is_in_its_lesson_and_has_a_lazy_solution() {
    TRIALS.assert_goals_are_stated_and_tried();
}

#[test]
#[ignore = "builds every stage twice; .ci/run runs it"]
fn every_solution_passes_and_every_stub_fails() {
    TRIALS.assert_solutions_pass_and_stubs_fail();
}

#[test]
#[ignore = "builds a program for every stage; .ci/run runs it"]
fn a_lazy_solution_misses_its_goal() {
    TRIALS.assert_lazy_ones_miss();
}

#[test]
#[ignore = "builds several programs; .ci/run runs it"]
fn an_honest_solution_that_is_not_ours_passes() {
    TRIALS.assert_honest_ones_pass();
}

#[test]
#[ignore = "builds several programs; .ci/run runs it"]
fn a_kernel_that_needs_tame_numbers_is_wrong() {
    let wrong = WRONG.par_iter();
    wrong.for_each(|&(name, edits)| TRIALS.assert_rejects(name, edits, Kind::WrongResult));
}
