//! The chapter `stencil`: each goal stops a lazy solution and lets an honest one through, and a
//! stage's result can be drawn.

use std::fs::{self, File};

use warpbook_course::Kind;

use crate::{
    support::{folder_with, run_in},
    trials::{Edits, Lazy, Trials},
};

#[rustfmt::skip]
const LAZY: &[Lazy] = &[
    ("line", "sectors per store request; values stored per output", &[
        ("+ threadIdx.x;", "+ threadIdx.x % 32 * 8 + threadIdx.x / 32;"),
        ("float sum = 0.0f;", "float& sum = out[i] = 0.0f;"),
    ]),
    ("image", "sectors stored per 8 pixels", &[("+ threadIdx.y,", "+ threadIdx.x % 16,"), ("+ threadIdx.x;", "+ 2 * threadIdx.y + threadIdx.x / 16;")]),
    ("constant", "loads from global memory per pixel", &[("__constant__", "__device__")]),
    // Every row of threads loads the whole tile.
    ("halo", "values loaded from global memory per pixel", &[("y = threadIdx.y;", "y = 0;"), ("y += HEIGHT", "y++")]),
    ("unrolled", "instructions per pixel", &[("if (FIXED > 0) side = FIXED;", "")]),
    // One sum after another, as in the stage before.
    ("registers", "reads of shared memory per pixel; accesses to local memory", &[
        ("// TODO", "\n#pragma unroll 1
          for (int r = 0; r < ROWS; r++) for (int y = 0; y < side; y++) for (int x = 0; x < side; x++)
              sums[r] += weights[y * side + x] * tile[first + r + y][threadIdx.x + x]; //"),
        ("y < ROWS + side - 1", "false"),
    ]),
    ("registers", "instructions per pixel", &[("#pragma unroll", "")]),
    ("tuned", "reads of shared memory per pixel", &[("pixels[4 + c - SIDE / 2 + x]", "((const float*)quads)[4 + c - SIDE / 2 + x]")]),
    ("heat", "loads per quad", &[("#pragma unroll 4", ""), ("finish(z, below, here, above);", "finish(z, quad_in(z - 1), quad_in(z), above);")]),
    ("life", "loads from global memory per cell", &[("HEIGHT = 16", "HEIGHT = 1")]),
    ("life", "instructions in the busiest thread; bytes copied to the host", &[
        ("HEIGHT = 16", "HEIGHT = 128"),
        ("#pragma unroll 4", "#pragma unroll 1"),
        ("three_in(row + 1 < rows ? row + 1 : 0);", "three_in((row + 1) % rows); north = three_in((row + rows - 1) % rows);"),
        ("CHECK(cudaGetLastError());", "int first; cudaMemcpy(&first, next, sizeof first, cudaMemcpyDefault);"),
    ]),
];

#[rustfmt::skip]
const HONEST: &[(&str, Edits)] = &[
    // One loop over all the pixels of the tile.
    ("halo", &[(
        "// TODO",
        "int wide = WIDTH + side - 1;
         for (int i = WIDTH * threadIdx.y + threadIdx.x; i < wide * (HEIGHT + side - 1); i += WIDTH * HEIGHT)
             tile[i / wide][i % wide] = pixel_at(image, top - side / 2 + i / wide, left - side / 2 + i % wide, rows, columns);
         __syncthreads();
         return; //",
    )]),
    // The other order of the loops.
    ("registers", &[(
        "for (int y = 0; y < ROWS + side - 1; y++)\n#pragma unroll\n        for (int x = 0; x < side; x++)",
        "for (int x = 0; x < side; x++)\n#pragma unroll\n        for (int y = 0; y < ROWS + side - 1; y++)",
    )]),
    // It loads one plane further ahead.
    ("heat", &[
        ("here = quad_in(first);", "here = quad_in(first), ahead = quad_in(first + 1);"),
        ("above = quad_in(z + 1);", "above = ahead; ahead = quad_in(z + 2);"),
    ]),
    ("life", &[("HEIGHT = 16", "HEIGHT = 4")]),
    // The loop's bounds keep it inside the line.
    ("line", &[
        ("int k = 0; k < side; k++", "int k = max(0LL, radius - i); k < min((long long)side, n - i + radius); k++"),
        ("if (from >= 0 && from < n) ", ""),
    ]),
    // One loop over all the weights.
    ("image", &[(
        "for (int y = 0; y < side; y++)\n        for (int x = 0; x < side; x++) {",
        "for (int k = 0; k < side * side; k++) { int y = k / side, x = k % side;",
    )]),
    // The filter goes by way of the host.
    ("constant", &[(
        "CHECK(cudaMemcpyToSymbolAsync(weights, filter, bytes, 0, cudaMemcpyDeviceToDevice));",
        "float on_host[MAX_SIDE * MAX_SIDE];
         CHECK(cudaMemcpy(on_host, filter, bytes, cudaMemcpyDeviceToHost));
         CHECK(cudaMemcpyToSymbol(weights, on_host, bytes));",
    )]),
    // The choice is made when the kernel is compiled, and one more side has a copy.
    ("unrolled", &[
        ("if (FIXED > 0)", "if constexpr (FIXED != 0)"),
        ("if (side == 7)", "if (side == 9) kernel = weigh<9>; else if (side == 7)"),
    ]),
    // It takes the filter's columns from right to left.
    ("tuned", &[("int x = 0; x < SIDE; x++", "int x = SIDE - 1; x >= 0; x--")]),
];

const TRIALS: Trials = Trials {
    chapter: "stencil",
    lazy: LAZY,
    honest: HONEST,
};

#[test]
fn a_window_must_not_reach_into_the_row_above() {
    let flat = &[("column >= 0 &&", "row * columns + column >= 0 &&")];
    TRIALS.assert_rejects("image", flat, Kind::WrongResult);
}

#[test]
#[ignore = "simulates a million rows; .ci/run runs it"]
fn a_tall_board_does_not_fit_the_y_of_a_grid() {
    let rows_along_y = &[
        ("blockIdx.x / across(columns)", "blockIdx.y"),
        (
            "<<<tiles(rows, columns),",
            "<<<dim3(across(columns), (rows - 1) / HEIGHT + 1),",
        ),
    ];
    TRIALS.assert_rejects("life", rows_along_y, Kind::Signature);
}

/// The width and the colours' numbers.
fn pixels(file: File) -> (usize, Vec<u8>) {
    let mut decoder = gif::Decoder::new(file).unwrap();
    let frame = decoder.read_next_frame().unwrap().unwrap();
    (frame.width.into(), frame.buffer.to_vec())
}

#[test]
fn the_books_picture_is_what_its_command_draws() {
    let folder = folder_with(&[]);
    let line = "stencil --stage tuned --size 240 --effect edges --picture edges.gif";
    let outcome = run_in(folder.path(), line);
    assert_eq!(outcome.status, 0, "{}{}", outcome.stdout, outcome.stderr);

    let (width, drawn) = pixels(File::open(folder.path().join("edges.gif")).unwrap());
    let kept = pixels(File::open("book/src/stencil/figures/edges.gif").unwrap());
    assert_eq!((width, drawn.len()), (484, 484 * 240));
    assert!(drawn.iter().zip(kept.1).all(|(a, b)| a.abs_diff(b) <= 1));
    // The disc and the ground differ in the image, and are equally free of edges.
    let (disc, ground) = (50 * width + 70, 10 * width + 200);
    assert!(drawn[disc] > 100 && drawn[ground] == 0);
    assert!(drawn[disc + 244].abs_diff(drawn[ground + 244]) <= 1);
}

#[test]
fn a_picture_that_cannot_be_made_is_refused_at_once() {
    let folder = folder_with(&[("mine.cu", b"work")]);
    for (options, words) in [
        ("--picture a.gif", "exactly one --stage"),
        ("--stage heat --picture a.gif", "is no picture"),
        ("--stage life --picture mine.cu", "end its name in .gif"),
        ("--stage life --size 1x40000 --picture a.gif", "80004 wide"),
        ("--stage life --size 8192 --picture a.gif", "the simulator"),
    ] {
        let outcome = run_in(folder.path(), &format!("stencil {options}"));
        let is_refused = outcome.status == 2 && outcome.stderr.contains(words);
        assert!(is_refused, "{options}: {}", outcome.stderr);
    }
    assert_eq!(fs::read(folder.path().join("mine.cu")).unwrap(), b"work");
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
