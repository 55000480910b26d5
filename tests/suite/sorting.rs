//! The chapter `sorting`: each goal stops a lazy solution, and lets an honest one through.

use rayon::prelude::*;
use warpbook_course::Kind;

use crate::trials::{Edits, Lazy, Trials};

#[rustfmt::skip]
const LAZY: &[Lazy] = &[
    // Each key counts the smaller ones.
    ("bitonic", "reads that must follow one another", &[(
        "// TODO",
        "int t = threadIdx.x, low = 0, high = 0;
         unsigned a = keys[t], b = keys[t + 512];
         for (int i = 0; i < TILE; i++) { low += keys[i] < a + (unsigned long long)(i < t); high += keys[i] < b + (unsigned long long)(i < t + 512); }
         __syncthreads();
         keys[low] = a; keys[high] = b;
         return; //",
    )]),
    ("search", "instructions in the busiest thread", &[("low + (high - low) / 2", "min(low + 63, low + (high - low) / 2)")]),
    // It searches for every key, as the stage before does.
    ("merge-path", "instructions per key", &[("bool takes_a", "i = find_cut(a, b, k), j = k - i; bool takes_a")]),
    ("merge-sort", "launches", &[(
        "merge_pairs<<<tiles, BLOCK>>>(from, to, n, width);",
        "for (int i = 0; i < n; i += 2 * width) merge_pairs<<<2 * width / TILE, BLOCK>>>(from + i, to + i, min(n - i, 2 * width), width);",
    )]),
    ("split", "shuffles per row of 32 keys", &[("zeros += __popc(lanes);", "zeros += sum_warp(is_zero);")]),
    ("digits", "atomics in global memory per key; reads that must follow one another in the scan", &[
        ("atomicAdd(&own[pass][digit_of(keys[r], pass)], 1)", "atomicAdd(&counts[pass * DIGITS + digit_of(keys[r], pass)], 1)"),
        ("counts[i] = sum_lower_threads(counts[i]);", "int sum = 0; for (int d = 1; d <= threadIdx.x; d++) sum += counts[i - d]; __syncthreads(); counts[i] = sum;"),
    ]),
    ("peers", "ballots and shuffles per key; calls of __match_any_sync", &[(
        "// TODO",
        "for (int lane = 0; lane < 32; lane++) if (__shfl_sync(ALL_LANES, digit, lane) != digit) others |= 1u << lane;
         return ~others & __match_any_sync(ALL_LANES, digit); //",
    )]),
    // The first is right only where the lanes' atomics happen to be served in order.
    ("ranks", "atomics of one row on the same counter; requests to shared memory per row of 32 keys", &[(
        "// TODO",
        "if (blockIdx.x % 2 == 0) return atomicAdd(&next[digit], 1);
         for (int turn = 0; turn < 32; turn++) { if (lane == turn) place = next[digit]++; __syncwarp(); }
         return place; //",
    )]),
    // Four threads see to all the digits, and post no PREFIX.
    ("sweep", "reads that must follow one another in the four sweeps; notes read per look-back", &[
        ("int digit = threadIdx.x, total = 0;", "for (int digit = threadIdx.x; digit < DIGITS && threadIdx.x < 4; digit += 4) { int total = 0;"),
        ("place += count;", "place += count; }"),
        ("post_note(board, tile, digit, PREFIX, before + total);", ""),
    ]),
    // Each thread stores a stretch of its own.
    ("tuned", "sectors stored per 8 keys and pass", &[("r * BLOCK + threadIdx.x", "threadIdx.x * ROWS + r")]),
    // The host looks at the keys, one warp counts them all, and each round makes a copy.
    ("median", "keys loaded per key; keys stored in global memory per key; atomics in global memory per key; instructions in the busiest thread; bytes copied to the host", &[
        ("__global__ void count_candidates(", "__global__ void copy_keys(const unsigned* in, unsigned* to, int n) { int i = blockIdx.x * BLOCK + threadIdx.x; if (i < n) to[i] = in[i]; }
          __global__ void count_candidates("),
        ("Search* search = (", "cudaMemcpy(new unsigned[n], in, n * sizeof(unsigned), cudaMemcpyDefault); Search* search = ("),
        ("workspace(sizeof(Search))", "workspace(sizeof(Search) + n * sizeof(unsigned))"),
        ("count_candidates<<<n / TILE + 1,", "copy_keys<<<n / BLOCK + 1, BLOCK>>>(in, (unsigned*)(search + 1), n); count_candidates<<<1,"),
        ("load_strip(in, blockIdx.x, n, keys);", "for (int i = threadIdx.x; i < n && threadIdx.x < 32; i += 32) if ((in[i] & higher_digits) == known) atomicAdd(&search->counts[pass][digit_of(in[i], pass)], 1);"),
        ("if ((keys[r] & higher_digits) == known)", "if (false)"),
    ]),
];

#[rustfmt::skip]
const HONEST: &[(&str, Edits)] = &[
    // Of equal keys, those of `b` go first.
    ("search", &[("a[i], false", "a[i], true"), ("b[i], true", "b[i], false")]),
    // It copies the result if that lands in the wrong array.
    ("merge-sort", &[
        ("for (unsigned width = TILE; width < n; width *= 2) std::swap(from, to);", ""),
        ("CHECK(cudaGetLastError());", "if (from != out) CHECK(cudaMemcpyAsync(out, from, n * sizeof(unsigned), cudaMemcpyDefault));"),
    ]),
    // The lowest peer takes the places for all, with one atomic.
    ("ranks", &[(
        "// TODO",
        "int leader = __ffs(peers) - 1;
         if (lane == leader) place = atomicAdd(&next[digit], __popc(peers));
         return __shfl_sync(ALL_LANES, place, leader) + __popc(peers & ((1u << lane) - 1)); //",
    )]),
];

#[rustfmt::skip]
const WRONG: &[(&str, Kind, Edits)] = &[
    // Equal keys of `a` and `b` get the same place, and leave another one unset.
    ("search", Kind::WrongResult, &[("b[i], true", "b[i], false")]),
    // Each pass sorts by its digit, but undoes the order that the passes before it made.
    ("sweep", Kind::WrongResult, &[("for (int w = 0; w < WARPS; w++) {", "for (int w = WARPS - 1; w >= 0; w--) {")]),
];

const TRIALS: Trials = Trials {
    chapter: "sorting",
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
fn the_usual_slips_are_found() {
    let wrong = WRONG.par_iter();
    wrong.for_each(|&(name, kind, edits)| TRIALS.assert_rejects(name, edits, kind));
}
