//! The chapter `sparse`: each goal stops a lazy solution and lets an honest one through, and the
//! stages run on a user's own matrix.

use warpbook_course::Kind;

use crate::{
    support::{folder_with, run_in},
    trials::{Edits, Lazy, Trials},
};

#[rustfmt::skip]
const LAZY: &[Lazy] = &[
    ("thread", "sectors stored per row", &[("sum += a.values[i]", "y[row] = sum += a.values[i]")]),
    // Lane 0 walks the row alone.
    ("warp", "sectors loaded per entry", &[("+ lane; i < end; i += 32", "; lane == 0 && i < end; i++")]),
    // Neighbouring threads take rows that are far apart.
    ("ell", "sectors stored per row; sectors loaded per slot", &[(
        "blockIdx.x * BLOCK + threadIdx.x",
        "threadIdx.x * gridDim.x + blockIdx.x",
    )]),
    ("coo", "atomics per entry", &[("// TODO", "if (row >= 0) atomicAdd(&y[row], product); return; //")]),
    ("coo", "shuffles per warp", &[("distance *= 2", "distance++"), ("sum, distance", "product, distance")]),
    ("block", "load requests per 32 entries; sectors loaded per entry", &[(
        "tile.begin + threadIdx.x; i < tile.end; i += BLOCK",
        "tile.begin; threadIdx.x == 0 && i < tile.end; i++",
    )]),
    ("balanced", "instructions in the busiest thread", &[("highest - (highest - row) / 2", "row + 1")]),
    ("long-rows", "loads from shared memory per 32 entries", &[("end - begin > LONG", "false")]),
    ("long-rows", "shuffles per row", &[("end - begin > LONG", "true")]),
    ("tuned", "load requests per 32 entries; sectors loaded per entry; streaming loads per quad", &[(
        "__ldcs(reinterpret_cast<const int4*>(a.indices + begin) + quad);",
        "{a.indices[begin + 4 * quad], a.indices[begin + 4 * quad + 1], a.indices[begin + 4 * quad + 2], a.indices[begin + 4 * quad + 3]};",
    )]),
    // Every vertex that has been reached stays in the frontier.
    ("levels", "atomics per edge", &[("    int end =", "in_next[vertex] = true; int end =")]),
    ("frontier", "instructions per edge", &[("blocks = size /", "blocks = vertices /")]),
    ("pagerank", "atomics on the busiest address per link; bytes copied to the host", &[
        ("    int lane =", "if (row >= 0) atomicAdd(&y[row], product); return; int lane ="),
        ("    begin<<<", "cudaMemcpy(new int[pages], counts, pages * sizeof(int), cudaMemcpyDefault); begin<<<"),
    ]),
    // One thread marks all the links to a page.
    ("pagerank", "instructions in the busiest thread", &[(
        "    if (link >= links) return;\n    targets[link] = find_target(starts, pages, link);",
        "if (link < pages) for (int i = starts[link]; i < starts[link + 1]; i++) targets[i] = link;
         if (link >= links) return;",
    )]),
];

#[rustfmt::skip]
const HONEST: &[(&str, Edits)] = &[
    // It stops at the padding.
    ("ell", &[("if (column >= 0) sum", "if (column < 0) break; sum")]),
    // The sums run downwards, to each segment's first lane.
    ("coo", &[
        ("__shfl_down_sync(ALL_LANES, row, 1)", "__shfl_sync(ALL_LANES, row, lane - 1)"),
        ("__shfl_up_sync", "__shfl_down_sync"),
        ("lane >= distance", "lane + distance < 32"),
        ("lane == 31", "lane == 0"),
    ]),
    // The search finds the row's bits, from the highest down.
    ("balanced", &[(
        "    int highest = a.rows;",
        "for (int bit = 1 << 30; bit > 0; bit /= 2) if (row + bit <= a.rows && a.starts[row + bit] + row + bit <= steps) row += bit;
         int highest = row;",
    )]),
    // It tests the vote's bits one by one.
    ("long-rows", &[(
        "for (unsigned waiting = votes; waiting != 0; waiting &= waiting - 1) {\n        int owner = __ffs(waiting) - 1;",
        "for (int owner = 0; owner < 32; owner++) { if (!(votes >> owner & 1)) continue;",
    )]),
    ("frontier", &[("atomicCAS(&distances[neighbour], UNSEEN, level + 1)", "(int)atomicMin((unsigned*)&distances[neighbour], level + 1)")]),
];

#[rustfmt::skip]
const WRONG: &[(&str, Edits, Kind)] = &[
    ("coo", &[("lane == 31 || ", "")], Kind::WrongResult),
    ("balanced", &[(" || row == to.row", "")], Kind::Race),
    ("tuned", &[("if (quad >= count) continue;", "")], Kind::OutOfBounds),
    ("levels", &[(
        "if (atomicCAS(&distances[neighbour], UNSEEN, level + 1) != UNSEEN) continue;",
        "if (distances[neighbour] != UNSEEN) continue; distances[neighbour] = level + 1;",
    )], Kind::Race),
];

const TRIALS: Trials = Trials {
    chapter: "sparse",
    lazy: LAZY,
    honest: HONEST,
};

/// Its values are beyond a float's range, and one row is empty.
const OBLONG: &[u8] = b"%%MatrixMarket matrix coordinate real general
3 4 4
3 4 1e50
1 2 2
3 1 -1e50
1 2 0.5
";

#[test]
fn a_matrix_that_cannot_be_used_is_refused_at_once() {
    let huge = b"%%MatrixMarket matrix coordinate pattern general\n9 9 99000000\n";
    let folder = folder_with(&[
        ("oblong.mtx", OBLONG),
        ("cut.mtx", &OBLONG[..OBLONG.len() - 8]),
        ("huge.mtx", huge),
    ]);
    for (options, words) in [
        ("missing.mtx", "cannot read missing.mtx"),
        ("cut.mtx", "cut short"),
        ("huge.mtx", "99000000 is too large for the simulator"),
        ("oblong.mtx --stage thread,levels", "must be square"),
        ("oblong.mtx --size 9", "cannot be used with"),
        ("oblong.mtx --entries 9", "cannot be used with"),
    ] {
        let outcome = run_in(folder.path(), &format!("sparse --matrix {options}"));
        let is_refused = outcome.status == 2 && outcome.stderr.contains(words);
        assert!(is_refused, "{options}: {}", outcome.stderr);
    }
}

#[test]
#[ignore = "builds a program for most stages; .ci/run runs it"]
fn the_stages_that_can_take_a_matrix_run_on_it() {
    let folder = folder_with(&[("oblong.mtx", OBLONG)]);
    let outcome = run_in(folder.path(), "sparse --solution --matrix oblong.mtx");
    assert_eq!(outcome.status, 0, "{}{}", outcome.stdout, outcome.stderr);
    for case in ["entries = 3, oblong.mtx", "width = 2, oblong.mtx"] {
        assert!(outcome.stdout.contains(case), "{}", outcome.stdout);
    }
    let left_out = outcome
        .stderr
        .matches("left out: the matrix must be square");
    assert_eq!(left_out.count(), 3, "{}", outcome.stderr);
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

#[test]
#[ignore = "builds several programs; .ci/run runs it"]
fn a_usual_slip_is_found() {
    for &(name, edits, kind) in WRONG {
        TRIALS.assert_rejects(name, edits, kind);
    }
}
