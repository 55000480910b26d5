//! The chapter `scan`: each goal stops a lazy solution, and lets an honest one through.

use warpbook_course::Kind;

use crate::{
    support::assert_passes,
    trials::{Edits, Lazy, Trials},
};

#[rustfmt::skip]
const LAZY: &[Lazy] = &[
    ("tree", "reads that must follow one another in a block; requests to shared memory per block", &[(
        "// TODO",
        "__syncthreads();
         if (threadIdx.x > 0) return 0;
         for (int i = 1; i < BLOCK; i++) value += sums[i];
         return value; //",
    )]),
    ("shuffles", "barriers per warp", &[(
        "// TODO",
        "__shared__ float sums[BLOCK];
         sums[threadIdx.x] = value;
         for (int d = BLOCK / 2; d > 0; d /= 2) { __syncthreads(); if (threadIdx.x < d) sums[threadIdx.x] += sums[threadIdx.x + d]; }
         return sums[threadIdx.x]; //",
    )]),
    ("sum", "values per load request; sectors loaded per 8 values", &[(
        "// TODO",
        "for (int i = 0; i < 4 * QUADS; i++) own += tile[4 * QUADS * threadIdx.x + i];
         return own; //",
    )]),
    ("warp", "reads that must follow one another", &[
        ("distance *= 2", "distance++"),
        ("value, distance);", "value, 1);"),
        ("lane >= distance", "lane == distance"),
    ]),
    ("block", "reads that must follow one another", &[(
        "if (warp == 0) totals[lane] = scan_warp(totals[lane]);",
        "if (threadIdx.x == 0) for (int w = 1; w < WARPS; w++) totals[w] += totals[w - 1];",
    )]),
    ("quads", "barriers per warp", &[(
        "// TODO",
        "int before = 0;
         for (int field : {quad.x, quad.y, quad.z, quad.w}) { before += scan_block(field) - field; __syncthreads(); }
         return plus({quad.x, quad.x + quad.y, quad.x + quad.y + quad.z, quad.x + quad.y + quad.z + quad.w}, before); //",
    )]),
    // It scans into `out` twice.
    ("passes", "values stored in global memory per value; launches", &[(
        "    scan_totals<<<",
        "scan_each<<<tiles, BLOCK>>>(in, out, totals, n); scan_totals<<<",
    )]),
    // It keeps no hold of its tile while it waits.
    ("chained", "values loaded per value", &[(
        "plus(quad, before)",
        "plus(scan_tile(load_quad(in, first, n)), before)",
    )]),
    ("look-back", "requests for notes per tile", &[("post_note(board, tile, PREFIX, before + total);", "")]),
    ("look-back", "reads that must follow one another", &[
        ("post_note(board, tile, TOTAL, total);", ""),
        ("post_note(board, tile, PREFIX,", "post_note(board, tile, TOTAL, total); post_note(board, tile, PREFIX,"),
    ]),
    ("window", "requests for notes per tile", &[(
        "// TODO",
        "while (tile-- > 0) { Note note = wait_for(board, tile); before += note.value; if (note.kind == PREFIX) break; }
         return before; //",
    )]),
    ("tuned", "shuffles per row of 128 values; barriers per row of 128 values; accesses to local memory", &[
        ("#pragma unroll", "#pragma unroll 1"),
        ("int so_far = scan_warp(quad.w);", "int so_far = scan_warp(quad.x) + scan_warp(quad.y - quad.x) + scan_warp(quad.w - quad.y); __syncthreads();"),
    ]),
    ("compact", "shuffles per row of 32 values", &[("__popc(keepers & lower_lanes)", "place"), ("if (keeps)", "int place = scan_warp(keeps) - 1; if (keeps)")]),
    ("runs", "instructions in the busiest thread; bytes copied to the host", &[
        ("describe<<<tiles, BLOCK>>>", "cudaMemcpy(new int[n + 1], in, n * sizeof(int), cudaMemcpyDefault); describe<<<1, 1>>>"),
        ("run += gridDim.x * BLOCK", "run++"),
    ]),
];

#[rustfmt::skip]
const HONEST: &[(&str, Edits)] = &[
    // The last five rounds need no barrier across the block.
    ("tree", &[("__syncthreads();", "if (distance >= 32) __syncthreads(); else __syncwarp();")]),
    // Every warp scans the totals.
    ("block", &[(
        "if (warp == 0) totals[lane] = scan_warp(totals[lane]);",
        "return value + __shfl_sync(ALL_LANES, scan_warp(totals[lane]) - totals[lane], warp);",
    )]),
    // Tile 0 says at once that it has a prefix, and a tile gives its neighbour a second chance.
    ("look-back", &[
        ("post_note(board, tile, TOTAL, total);", "post_note(board, tile, tile == 0 ? PREFIX : TOTAL, total);"),
        ("before += note.value;", "if (note.kind == TOTAL && other == tile - 1) note = read_note(board, other); before += note.value;"),
    ]),
    // The warp reads its whole window again until no note is missing.
    ("window", &[(
        "if (nearest - lane >= 0) note = wait_for(board, nearest - lane);",
        "do { if (nearest - lane >= 0) note = read_note(board, nearest - lane); }
         while (__any_sync(ALL_LANES, note.kind == NOTHING));",
    )]),
    ("tuned", &[("__shfl_sync(ALL_LANES, so_far, 31)", "sum_warp(quad.w)")]),
    // Two kernels that read the array, as in a scan of three passes.
    ("runs", &[(
        "    describe<<<",
        "cudaMemsetAsync(room, 0, bytes);
         find_ends<<<tiles, BLOCK>>>(in, ends, count, n, board, (int*)(board + tiles));
         int runs;
         cudaMemcpy(&runs, count, sizeof runs, cudaMemcpyDefault);
         tiles = runs / BLOCK + 1;
         describe<<<",
    )]),
    // Every warp adds up the totals.
    ("shuffles", &[("if (warp == 0) value = sum_warp(", "value = sum_warp(")]),
    // Each warp takes one stretch of the tile.
    ("sum", &[("q * BLOCK + threadIdx.x", "(threadIdx.x / 32 * QUADS + q) * 32 + threadIdx.x % 32")]),
    // The distances go from long to short, and a lane names the one that it reads.
    ("warp", &[
        ("distance = 1; distance < 32; distance *= 2", "distance = 16; distance > 0; distance /= 2"),
        ("__shfl_up_sync(ALL_LANES, value, distance)", "__shfl_sync(ALL_LANES, value, lane - distance)"),
    ]),
    // It scans the threads' totals first, and works back from the last field.
    ("quads", &[(
        "// TODO",
        "int last = scan_block(quad.x + quad.y + quad.z + quad.w);
         return {last - quad.w - quad.z - quad.y, last - quad.w - quad.z, last - quad.w, last}; //",
    )]),
    // The first pass adds and does not scan the fields.
    ("passes", &[(
        "int4 quad = scan_tile(load_quad(in, first, n));\n    if (threadIdx.x == BLOCK - 1) totals",
        "int4 quad = load_quad(in, first, n);
         quad.w = scan_block(quad.x + quad.y + quad.z + quad.w);
         if (threadIdx.x == BLOCK - 1) totals",
    )]),
    // It waits for the kind, and then reads the value, which no longer changes.
    ("chained", &[(
        "// TODO",
        "while (tile > 0 && read_note(board, tile - 1).kind != PREFIX) {}
         if (tile > 0) before = read_note(board, tile - 1).value;
         post_note(board, tile, PREFIX, before + total);
         return before; //",
    )]),
    // It counts from the top, and takes off the lanes from its own on.
    ("compact", &[("__popc(keepers & lower_lanes)", "__popc(keepers) - __popc(keepers >> threadIdx.x % 32)")]),
];

const TRIALS: Trials = Trials {
    chapter: "scan",
    lazy: LAZY,
    honest: HONEST,
};

#[test]
fn a_single_pass_is_right_and_must_wait_for_its_notes() {
    assert_passes(&TRIALS.check("tuned", &[]));
    let no_wait = &[("while (note.kind == NOTHING)", "if (false)")];
    TRIALS.assert_rejects("chained", no_wait, Kind::WrongResult);
}

#[test]
#[ignore = "builds two programs; .ci/run runs it"]
fn a_notes_kind_and_value_must_come_from_one_read() {
    let kind_again = &[(
        "(note.kind == PREFIX)",
        "(wait_for(board, other).kind == PREFIX)",
    )];
    TRIALS.assert_rejects("look-back", kind_again, Kind::WrongResult);
    let value_again = &[("+= note.value", "+= wait_for(board, other).value")];
    TRIALS.assert_rejects("look-back", value_again, Kind::WrongResult);
}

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
