//! `--estimate`: what it prints, and that the model answers to what is known to slow a card.

use std::{fs, path::Path};

use warpbook_course::{Card, Estimate, Estimator, Limit, Settings, Source, Task};
use warpbook_device::Compiler;

use crate::support::{
    assert_book_output, folder_with, json_of, judge, run, run_in, solution, stage,
};

fn estimate_on(card: &str, path: &str, text: &str, size: usize) -> Result<Estimate, String> {
    let settings = Settings {
        size: Some(size.into()),
        ..Settings::default()
    };
    let card = Card::built_in(card).unwrap();
    let task = Task::new(&stage(path), Source::decode("kernel.cu", text.as_bytes()));
    let estimator = Estimator::new(&card, &Compiler::pinned().unwrap(), &settings);
    estimator.estimate(&task).unwrap()
}

fn estimate(path: &str, size: usize) -> Estimate {
    estimate_on("h100", path, &solution(path), size).unwrap()
}

/// A kernel for `basics/guard` with this body, in which `i` is the thread's number.
fn adding(bounds: &str, body: &str, size: usize) -> Estimate {
    let text = format!(
        "extern \"C\" __global__ void {bounds} add(const float* a, const float* b, float* c, int n) {{
            int i = blockIdx.x * blockDim.x + threadIdx.x;
            {body}
        }}"
    );
    estimate_on("h100", "basics/guard", &text, size).unwrap()
}

#[test]
fn the_books_estimate_and_card_are_real() {
    let outcome = run("basics --solution --stage shared --estimate");
    let (_, below) = outcome.stdout.split_once("\nEstimates").unwrap();
    assert_book_output("start/estimate", &format!("Estimates{below}"));
    let card = Path::new(env!("CARGO_MANIFEST_DIR")).join("crates/estimate/cards/h100.toml");
    assert_book_output("reference/card", &fs::read_to_string(card).unwrap());
}

#[test]
fn an_estimate_is_no_timing_and_may_be_for_more_than_the_simulator_runs() {
    let outcome = run("basics --stage guard --size 8000000 --estimate T4 --json");
    let row = &json_of(&outcome)["stages"][0];
    assert_eq!((outcome.status, &row["problem"]), (0, &"n = 65536".into()));
    assert!(row["timing"].is_null());
    let estimate: Estimate = serde_json::from_value(row["estimate"].clone()).unwrap();
    assert_eq!((&*estimate.card, &*estimate.problem), ("t4", "n = 8000000"));
    assert_eq!(row["estimate"]["limit"], "memory bandwidth");
    // A T4 moves at most 320 GB/s.
    let least = 12.0 * 8e6 / 320e6;
    assert!((least..1.5 * least).contains(&estimate.ms), "{estimate:?}");
}

#[test]
fn a_wrong_kernel_gets_none_and_a_stage_that_cannot_have_one_says_why() {
    let wrong = solution("histogram/base").replace("1u", "2u");
    let outcome = judge(&wrong, "--estimate --csv");
    assert_eq!(outcome.status, 1);
    assert!(
        outcome.stdout.contains(",estimated_ms,estimated_limit\n")
            && outcome.stdout.ends_with(",,\n")
    );

    let reason = estimate_on("t4", "matmul/tensor", &solution("matmul/tensor"), 256);
    assert!(reason.unwrap_err().contains("need sm_80"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_program_that_the_card_could_not_run_gets_none() {
    for (path, need) in [("hopper/tuned", "sm_90"), ("attention/tensor", "sm_80")] {
        let reason = estimate_on("t4", path, &solution(path), 128).unwrap_err();
        assert!(reason.contains(need), "{reason}");
    }
}

#[test]
fn an_instruction_that_the_card_lacks_is_named() {
    let text = "extern \"C\" __global__ void add(const float*, const float*, float*, int) {
        asm volatile(\"cp.async.wait_all;\");
    }";
    let reason = estimate_on("t4", "basics/guard", text, 1024).unwrap_err();
    assert!(reason.contains("cp.async"), "{reason}");
}

#[test]
fn a_card_is_a_file_and_a_wrong_one_is_refused() {
    let card = include_str!("../../crates/estimate/cards/t4.toml");
    let short = card.replace("ghz", "# ghz");
    let folder = folder_with(&[
        ("mine.toml", card.as_bytes()),
        ("short.toml", short.as_bytes()),
    ]);
    let call = |more| {
        run_in(
            folder.path(),
            &format!("basics --stage guard --estimate {more}"),
        )
    };
    assert!(
        call("mine.toml --size 1000")
            .stdout
            .contains("never compared with this card")
    );
    for (more, cause) in [
        ("h200", "choose one of h100, t4, rtx4060-laptop"),
        ("absent.toml", "cannot read absent.toml"),
        ("short.toml", "missing field `ghz`"),
        ("--size 999999999", "too large for a GPU"),
    ] {
        let outcome = call(more);
        assert!(
            outcome.status == 2 && outcome.stderr.contains(cause),
            "{}",
            outcome.stderr
        );
    }
}

#[test]
fn each_limit_is_named_where_it_is_known_to_hold() {
    for (path, size, limit) in [
        ("histogram/base", 1 << 20, Limit::Atomics),
        ("matmul/naive", 1024, Limit::Cache),
        ("matmul/tiled", 1024, Limit::Shared),
        ("nbody/split", 1 << 15, Limit::Arithmetic),
        ("nbody/naive", 2048, Limit::Blocks),
        ("basics/guard", 1000, Limit::Launches),
    ] {
        assert_eq!(estimate(path, size).limit, limit, "{path}");
    }
}

#[test]
fn a_long_loop_counts_in_full_even_in_one_block_of_many() {
    let alone = "if (i == 0)\n for (int j = 0; j < n; j++) c[j] = a[j] + b[j];";
    let (short, long) = (adding("", alone, 1 << 16), adding("", alone, 1 << 20));
    assert!(
        (15.5..16.5).contains(&(long.ms / short.ms)),
        "{short:?} {long:?}"
    );
    assert_eq!((long.limit, long.lines[0].line), (Limit::Blocks, 4));
}

#[test]
fn long_loops_count_in_a_row_and_within_one_another() {
    let time = |loops: &str| {
        let step = "x = x * x + 0.5f;";
        let body = format!("float x = a[i]; {} c[i] = x;", loops.replace("STEP", step));
        adding("", &body, 1 << 16).ms
    };
    let one = "for (int j = 0; j < n; j++) STEP";
    let ratios = [
        format!("{one} x += b[i]; {one}"),
        "for (int j = 0, k = i; j < n; j++) { x += b[k]; if (++k == n) k = 0; }".to_owned(),
        format!("for (int k = 0; k < n / 64; k++) {{ {one} __syncthreads(); }}"),
    ]
    .map(|loops| time(&loops) / time(one));
    assert!(
        (1.9..2.1).contains(&ratios[0]) && (950.0..1100.0).contains(&ratios[2]) && ratios[1] > 1.0,
        "{ratios:?}"
    );
}

#[test]
fn an_outer_loop_leaps_though_its_test_comes_before_its_step() {
    let time = |end: u32| {
        let body = format!(
            "for (int e = threadIdx.x; e < {end}; e += 256) {{
                int at = e / 128 + e % 128;
                if (at >= n) continue;
                float sum = 0;
                for (int j = 0; j < n; j++) sum += a[j] * b[j];
                c[at] = sum;
            }}"
        );
        adding("", &body, 4096).ms
    };
    let ratio = time(32_768) / time(16_384);
    assert!((1.9..2.1).contains(&ratio), "{ratio}");
}

#[test]
fn what_is_known_to_be_slower_is_estimated_so() {
    let sum = |pragma: &str| {
        format!(
            "float x = 0;\n{pragma}\nfor (int j = 0; j < 999; j++) if (i < 32) x += a[j * 256 + i]; c[i] = x;"
        )
    };
    let chunk = "int first = i * 64; for (int j = first; j < min(n, first + 64); j++) c[j] =";
    let count = "int* count = (int*)c; if (threadIdx.x == 0)";
    for (slow, fast, times) in [
        // Lanes at one address that is known to be one act as a single lane, unless they add floats.
        (
            "atomicAdd(c, a[i]);".to_owned(),
            "atomicAdd((int*)c, (int)a[i]);".to_owned(),
            20.0,
        ),
        (
            format!(
                "{count} for (int old = 0, seen; (seen = atomicCAS(count, old, old + 1)) != old;) old = seen;"
            ),
            format!("{count} atomicAdd(count, 1);"),
            100.0,
        ),
        (
            format!("{chunk} a[j] + b[j];"),
            "c[i] = a[i] + b[i];".to_owned(),
            5.0,
        ),
        (sum("#pragma unroll 1"), sum(""), 1.5),
    ] {
        let [slow_ms, fast_ms] = [&slow, &fast].map(|it| adding("", it, 1 << 24).ms);
        assert!(slow_ms > times * fast_ms, "{slow}: {slow_ms} and {fast_ms}");
    }
}

#[test]
fn a_long_loop_that_has_no_counter_gets_no_estimate() {
    let text = "__global__ void add(const float* a, const float* b, float* c, int n) {
        unsigned x = threadIdx.x;
        while (x != n) x = x * 1664525 + 1013904223;
        c[0] = x;
    }";
    let reason = estimate_on("h100", "basics/guard", text, 256).unwrap_err();
    assert!(reason.contains("no counter"), "{reason}");
}

#[test]
fn the_assembler_tells_of_spills() {
    let greedy = "float kept[96];
        #pragma unroll
        for (int j = 0; j < 96; j++) kept[j] = ((volatile float*)a)[j];
        #pragma unroll
        for (int j = 95; j >= 0; j--) ((volatile float*)c)[i] = kept[j];";
    let [free, bound] =
        ["", "__launch_bounds__(256, 8)"].map(|it| adding(it, greedy, 4096).kernels.remove(0));
    assert!(
        free.registers > 96 && free.spill_bytes == 0 && free.occupancy == 0.25,
        "{free:?}"
    );
    assert!(
        bound.registers == 32 && bound.spill_bytes > 0 && bound.occupancy == 1.0,
        "{bound:?}"
    );
}

#[test]
fn without_a_gpu_the_comparison_needs_earlier_times() {
    let times = r#"{"schema": 1, "card": "h100", "device": "a card", "entries": [
        {"stage": "nbody/split", "kernel": "copy.cu", "measured_ms": 1000, "remark": ""}]}"#;
    let kernel = solution("nbody/split");
    let folder = folder_with(&[
        ("old.json", times.as_bytes()),
        ("more/nbody/split/copy.cu", kernel.as_bytes()),
    ]);
    let call = |more| {
        run_in(
            folder.path(),
            &format!("warpbook accuracy --kernels more {more}"),
        )
    };
    assert!(call("").stderr.contains("only a GPU can be timed"));
    let outcome = call("--times old.json");
    assert!(
        outcome.status == 1 && outcome.stdout.contains("nbody/split/copy.cu"),
        "{}",
        outcome.stderr
    );
    assert!(
        call("--times old.json")
            .stderr
            .contains("accuracy.json exists")
    );
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "builds whole programs; .ci/run runs it"]
fn a_programs_host_code_sees_the_card_and_its_streams_overlap() {
    let sized = estimate("runtime/any-size", 1 << 22);
    assert_eq!(
        (sized.kernels[0].blocks, sized.limit),
        (132 * 8, Limit::Arithmetic)
    );
    let [serial, overlapped] =
        ["runtime/stream", "runtime/overlap"].map(|it| estimate(it, 1 << 24));
    assert!(overlapped.ms < 0.6 * serial.ms, "{serial:?} {overlapped:?}");
    assert_eq!(serial.limit, Limit::Copies);
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "builds whole programs; .ci/run runs it"]
fn one_huge_row_is_found_and_cuts_that_an_earlier_launch_makes_are_used() {
    let [uneven, even] = ["sparse/thread", "sparse/balanced"].map(|it| estimate(it, 1 << 19));
    assert!(uneven.ms > 20.0 * even.ms, "{uneven:?} {even:?}");
    assert_eq!((uneven.limit, even.limit), (Limit::Blocks, Limit::Cache));
    assert!(!even.problem.contains("scaled"), "{even:?}");
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "builds whole programs; .ci/run runs it"]
fn a_search_has_all_its_levels_at_the_full_width() {
    let search = estimate("sparse/levels", 1 << 20);
    let (expand, problem) = (&search.kernels[1], &search.problem);
    assert!(
        problem.contains("scaled up from vertices = 65536"),
        "{problem}"
    );
    // It takes 100 hops to go round the graph, and the search goes both ways.
    assert!((50..100).contains(&expand.launches), "{expand:?}");
    assert!((4096..4200).contains(&expand.blocks), "{expand:?}");
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "builds whole programs; .ci/run runs it"]
fn blocks_that_wait_for_each_other_gain_from_looking_further_back() {
    let times =
        ["chained", "look-back", "window"].map(|it| estimate(&format!("scan/{it}"), 1 << 24).ms);
    assert!(
        times[0] > 5.0 * times[1] && times[1] > 1.3 * times[2],
        "{times:?}"
    );
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "builds whole programs; .ci/run runs it"]
fn a_hopper_pipeline_takes_a_little_more_than_its_tensor_cores_need() {
    let least = 2048f64.powi(3) / (132.0 * 2048.0 * 1.98e6);
    let ms = estimate("hopper/tuned", 2048).ms;
    assert!((least..2.5 * least).contains(&ms), "{ms}");
}
