//! Each basics stage rejects the usual slips, and accepts other honest ways to the answer.

use std::fs;

use warpbook_course::Kind::{OutOfBounds, Race, Uninitialized, WarpMask, WrongResult};

use crate::support::{
    assert_book_output, assert_misses_technique, assert_passes, assert_rejects, check, run, run_in,
    solution, stage,
};

const TILED: [&str; 2] = ["basics/shared", "basics/banks"];
const BIASED: [&str; 2] = ["basics/matrix", "basics/coalescing"];

const NO_GUARD: &str = "c[i] = a[i] + b[i];";
const NO_LOOP: &str = "if (first < n) c[first] = a[first] + b[first];";
const A_RUN_EACH: &str = "\
int each = (n - 1) / (gridDim.x * blockDim.x) + 1;
for (int i = first * each; i < min(n, (first + 1) * each); i++)
    c[i] = a[i] + b[i];";
const X_ALONG_THE_ROWS: &str = "\
int row = first_row + y, column = first_column + x;
int i = column * rows + row;
if (row < rows && column < columns) out[i] = in[i] + bias[column];";
const PACKED_TILE: &str = "return row * TILE + column;";

/// The stage's stub with `code` in its blank, as a student would write it.
fn filled(path: &str, code: &str) -> String {
    let text = solution(path);
    let (before, rest) = text.split_once("// BEGIN SOLUTION").unwrap();
    let (_, after) = rest.split_once("// END SOLUTION").unwrap();
    let indent = &before[before.rfind('\n').unwrap()..];
    [before, &code.replace('\n', indent), after].concat()
}

#[test]
fn a_dropped_barrier_is_rejected() {
    for stage in TILED {
        assert_rejects(stage, "__syncthreads();", "", &[Race]);
    }
}

#[test]
fn a_dropped_bounds_check_is_rejected() {
    assert_rejects("basics/guard", "i < n", "i <= n", &[OutOfBounds]);
    assert_rejects("basics/grid-stride", "i < n", "i <= n", &[OutOfBounds]);
    assert_rejects("basics/shuffle", "row >= rows", "false", &[OutOfBounds]);
    for stage in BIASED.into_iter().chain(TILED) {
        assert_rejects(stage, "row < rows && ", "", &[OutOfBounds]);
        assert_rejects(stage, " && column < columns", "", &[OutOfBounds]);
    }
}

#[test]
fn a_swapped_index_is_rejected() {
    let wrong = [WrongResult, OutOfBounds, Uninitialized];
    for stage in ["elements", "guard", "matrix", "grid-stride", "shuffle"] {
        let (old, new) = ("blockDim.x + threadIdx.x", "threadIdx.x + blockDim.x");
        assert_rejects(&format!("basics/{stage}"), old, new, &wrong);
    }
    for stage in BIASED {
        assert_rejects(stage, "bias[column]", "bias[row]", &wrong);
    }
    assert_rejects("basics/shared", "tile[x][y]", "tile[y][x]", &wrong);
    assert_rejects("basics/banks", "slot(x, y)", "slot(y, x)", &wrong);
}

#[test]
fn a_slip_in_the_stages_own_idea_is_rejected() {
    let (old, new) = ("row * (TILE + 1)", "row * (TILE - 1)");
    assert_rejects("basics/banks", old, new, &[Race]);
    assert_rejects("basics/shared", "float tile", "int tile", &[WrongResult]);
    assert_rejects("basics/shuffle", "= 16", "= 8", &[WrongResult]);
    assert_rejects("basics/shuffle", "if (lane == 0)", "", &[Race]);
    let (old, new) = ("(ALL_LANES, ", "(0xffff, ");
    assert_rejects("basics/shuffle", old, new, &[WarpMask]);
}

#[test]
fn the_previous_method_misses_each_goal() {
    let one_thread = "for (int j = 0; j < n && blockIdx.x + threadIdx.x == 0; j++)
        c[j] = a[j] + b[j];";
    let thread_for_a_row = "int row = blockIdx.y * blockDim.y + threadIdx.y;
        if (row >= rows || blockIdx.x + threadIdx.x > 0) return;
        for (int j = 0; j < columns; j++) out[row * columns + j] = in[row * columns + j] + bias[j];";
    let scattered_stores = "for (int y = threadIdx.y; y < TILE; y += HEIGHT) {
        int row = first_row + y, column = first_column + threadIdx.x;
        if (row < rows && column < columns) out[column * rows + row] = tile[y][threadIdx.x];
    }";
    let through_memory = "__shared__ float all[1024];
        all[threadIdx.x] = sum;
        __syncwarp();
        if (lane > 0) return;
        for (int other = 1; other < 32; other++) sum += all[threadIdx.x + other];
        sums[row] = sum;";
    for (path, code) in [
        ("basics/guard", one_thread),
        ("basics/matrix", thread_for_a_row),
        ("basics/grid-stride", one_thread),
        ("basics/coalescing", X_ALONG_THE_ROWS),
        ("basics/shared", scattered_stores),
        ("basics/banks", PACKED_TILE),
        ("basics/shuffle", through_memory),
    ] {
        assert_misses_technique(path, &filled(path, code));
    }
}

#[test]
fn other_honest_solutions_pass() {
    let butterfly = "for (int bit = 1; bit < 32; bit *= 2) sum += __shfl_xor_sync(~0u, sum, bit);
        sums[row] = sum;";
    for (path, code) in [
        ("basics/guard", "if (i >= n) return; c[i] = b[i] + a[i];"),
        ("basics/grid-stride", A_RUN_EACH),
        ("basics/banks", "return row * TILE + (row ^ column);"),
        ("basics/banks", "return row * TILE + (row + column) % TILE;"),
        ("basics/shuffle", butterfly),
    ] {
        assert_passes(&check(path, &filled(path, code)));
    }
}

#[test]
fn the_book_shows_the_simulators_table() {
    let outcome = run("basics");
    assert_eq!((outcome.status, outcome.stderr.as_str()), (0, ""));
    assert_book_output("basics/table", &outcome.stdout);
}

/// What `basics` prints for a workbook that has `code` in the blank of this stage.
fn attempt(name: &str, code: &str, options: &str) -> String {
    let (path, workbook) = (format!("basics/{name}"), tempfile::tempdir().unwrap());
    let kernels = workbook.path().join("kernels");
    fs::create_dir_all(kernels.join("basics")).unwrap();
    let file = kernels.join(stage(&path).solution().unwrap().path);
    fs::write(file, filled(&path, code)).unwrap();

    let line = format!("basics --exercise --stage {name} {options}");
    let printed = run_in(workbook.path(), &line).stdout;
    let (before_the_table, _) = printed.split_once("\nbasics on the simulator").unwrap();
    before_the_table.to_owned()
}

#[test]
fn the_book_shows_what_the_first_attempts_get() {
    for (name, code) in [
        ("guard", NO_GUARD),
        ("grid-stride", NO_LOOP),
        ("coalescing", X_ALONG_THE_ROWS),
        ("banks", PACKED_TILE),
    ] {
        assert_book_output(&format!("basics/{name}"), &attempt(name, code, ""));
    }
    let explained = attempt("grid-stride", A_RUN_EACH, "--explain");
    assert_book_output("basics/explain", &explained);
}

#[test]
fn only_stages_with_one_answer_share_a_problem() {
    let report: warpbook_course::Report =
        serde_json::from_str(&run("basics --json").stdout).unwrap();
    let pairs = report.stages.windows(2);
    let alike = pairs.filter(|pair| pair[0].problem == pair[1].problem);
    let names: Vec<_> = alike.map(|pair| (&*pair[0].name, &*pair[1].name)).collect();
    assert_eq!(names, [("elements", "guard"), ("shared", "banks")]);
}
