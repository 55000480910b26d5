//! The utilization chapter, as far as the simulator can take it.

use warpbook_course::Kind::{OutOfBounds, Race, Uninitialized, WrongResult};

use crate::support::{
    assert_book_output, assert_misses_technique, assert_rejects, check, run, solution,
};

#[test]
fn a_dropped_barrier_is_rejected() {
    for stage in ["batched", "overlapped", "graph"] {
        assert_rejects(
            &format!("utilization/{stage}"),
            "__syncthreads();",
            "",
            &[Race],
        );
    }
    assert_rejects(
        "utilization/batched",
        "__syncthreads();  // Everyone",
        "//",
        &[Race],
    );
    assert_rejects("utilization/overlapped", "turn ^= 1", "turn = 0", &[Race]);
}

#[test]
fn a_dropped_bounds_check_is_rejected() {
    for (stage, old, new) in [
        ("serial", "if (o >= outputs) return;", ""),
        ("workers", "o < outputs;", "o <= outputs;"),
        ("batched", "min(TILE, inputs - i0)", "TILE"),
        ("overlapped", "p0 + p < count && ", ""),
        ("graph", "*count_in_memory;", "gridDim.y * GROUP;"),
    ] {
        assert_rejects(&format!("utilization/{stage}"), old, new, &[OutOfBounds]);
    }
}

#[test]
fn a_swapped_index_is_rejected() {
    for (stage, old, new) in [
        ("serial", "i * outputs + o];", "o * inputs + i];"),
        ("workers", "i * outputs + o];", "o * inputs + i];"),
        ("batched", "(i0 + i) * outputs + o", "o * inputs + i0 + i"),
        ("overlapped", "add(sum, tiles[turn]", "add(sum, tiles[0]"),
        ("graph", "blockIdx.y * GROUP", "blockIdx.x * GROUP"),
    ] {
        let kinds = [WrongResult, Uninitialized];
        assert_rejects(&format!("utilization/{stage}"), old, new, &kinds);
    }
}

#[test]
fn a_wrong_score_points_at_the_line_that_stored_it() {
    for stage in ["utilization/serial", "utilization/graph"] {
        let text = solution(stage).replace("fmaxf(", "fminf(");
        let line = check(stage, &text).findings[0].line as usize;
        assert!(
            text.lines().nth(line - 1).unwrap().contains("fminf"),
            "{stage}: {line}"
        );
    }
}

#[test]
fn the_previous_method_falls_short() {
    let one_each = "o += gridDim.x * blockDim.x";
    assert_rejects(
        "utilization/workers",
        one_each,
        "o = outputs",
        &[WrongResult],
    );

    let position_by_position = r#"
        extern "C" __global__ void layer(const float* weights, const float* bias, const float* in,
                                         float* out, int inputs, int outputs, int count) {
            int o = blockIdx.x * 64 + threadIdx.x;
            for (int p = blockIdx.y; p < count && o < outputs; p += gridDim.y) {
                float sum = bias[o];
                for (int i = 0; i < inputs; i++) sum += in[p * inputs + i] * weights[i * outputs + o];
                out[p * outputs + o] = fmaxf(sum, 0);
            }
        }"#;
    assert_misses_technique("utilization/batched", position_by_position);
    assert_misses_technique("utilization/overlapped", &solution("utilization/batched"));
}

#[test]
fn without_a_gpu_the_chapter_says_what_needs_one() {
    let outcome = run("utilization");
    assert_eq!((outcome.status, outcome.stderr.as_str()), (0, ""));
    assert!(outcome.stdout.contains("need a card"));
    assert_book_output("utilization/table", &outcome.stdout);
}

#[test]
fn workers_also_run_as_processes() {
    let outcome = run("utilization --stage workers --spawn processes --device sim,sim --layers 2");
    assert_eq!((outcome.status, outcome.stderr.as_str()), (0, ""));
}

#[test]
fn goals_do_not_depend_on_the_list_of_devices() {
    let list = ["sim"; 9].join(",");
    let outcome = run(&format!(
        "utilization --stage overlapped --device {list} --layers 1"
    ));
    assert_eq!(outcome.status, 0, "{}", outcome.stdout);
}

#[test]
fn a_value_out_of_range_is_refused_with_the_range() {
    for (options, range) in [
        ("--batch 0", "1..=1024"),
        ("--threads 65", "64"),
        ("--seconds nan", "0.2..=300"),
        ("--size 4000", "the limit is 2577"),
        ("burn --seconds -1", "above 0"),
        ("burn --repeat 2 --seconds 2", "cannot be used with"),
        ("burn --repeat 2 --corrupt 3", "past the last product"),
        ("burn", "there is no card to test"),
    ] {
        let outcome = run(&format!("utilization {options}"));
        assert_eq!(outcome.status, 2, "{options}");
        assert!(outcome.stderr.contains(range), "{}", outcome.stderr);
    }
}
