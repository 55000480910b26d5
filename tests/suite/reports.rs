//! A chapter's report: as a table, with `--explain`, as JSON and as CSV.

use serde_json::{Value, json};
use warpbook_course::{Report, present};

use crate::support::{assert_book_output, folder_with, json_of, run, run_in, solution};

#[test]
fn json_has_counts_and_no_time_on_the_simulator() {
    let outcome = run("histogram --stage base --size 1000 --json");
    assert_book_output("reference/json", &outcome.stdout);
    let report = json_of(&outcome);
    assert_eq!(
        (&report["schema"], &report["device"]),
        (&json!(1), &json!("simulator"))
    );
    let [row] = &report["stages"].as_array().unwrap()[..] else {
        panic!("{report}")
    };
    assert_eq!(
        (&row["verdict"], &row["findings"]),
        (&json!("pass"), &json!([]))
    );
    assert_eq!(row["counters"]["global_load_sectors"], 125);
    assert!(row.get("timing").is_none());
}

#[test]
fn a_sweep_gives_a_csv_record_for_each_value() {
    let outcome = run("histogram --stage tuned --size 5000 --threads 32,96 --unroll 1,3 --csv");
    assert_eq!(outcome.status, 0, "{}", outcome.stdout);
    insta::assert_snapshot!(outcome.stdout);
}

#[test]
fn a_file_name_stays_text_in_csv() {
    let folder = folder_with(&[("=1+1", solution("histogram/base").as_bytes())]);
    let outcome = run_in(folder.path(), "histogram --stage base --kernel =1+1 --csv");
    assert!(outcome.stdout.contains(",'=1+1,"), "{}", outcome.stdout);
}

#[test]
fn explain_puts_the_counts_beside_the_lines() {
    insta::assert_snapshot!(run("histogram --stage base --explain").stdout);
}

#[test]
fn a_gpus_table_fits_100_columns() {
    let timing = |total: f64, kernels: &[f64]| {
        let kernels: Vec<Value> = kernels
            .iter()
            .map(|ms| json!({"name": "k", "median_ms": ms}))
            .collect();
        json!({"median_ms": total, "rate": 1073.7 / total, "unit": "GB/s", "spread": 0.104, "repeats": 9,
               "kernels": kernels, "with_copies_ms": total + 100.0, "speedup": 43.0 / total,
               "share": 0.353 / total, "share_of": "the read ceiling, 3,040 GB/s"})
    };
    let row = |name: &str, blocks: u64, timing: Value| json!({"name": name, "file": "f", "problem": "n = 2^28", "threads": 1024, "blocks": blocks, "timing": timing});
    let mut unified = row("unified", 1056, timing(1.2, &[1.2]));
    unified["variants"] = json!([
        {"name": "prefetched", "timing": timing(27.0, &[25.8, 0.002, 1.19, 0.004])},
        {"name": "resident", "timing": timing(1.2, &[0.002, 1.19, 0.004])},
    ]);
    let report = json!({"schema": 1, "chapter": "made-up", "device": "card", "mode": "solution", "seed": 1,
        "compiler": "12.9", "stages": [
            row("base", 1_048_576, timing(43.0, &[0.002, 43.0])),
            row("fewer-atomics", 1056, timing(0.354, &[0.002, 0.348, 0.004])),
            unified,
            {"name": "cublas", "verdict": "skipped", "reason": "it is not installed"},
    ]});
    let text = present::report(&serde_json::from_value::<Report>(report).unwrap());
    let text = anstream::adapter::strip_str(&text).to_string();
    assert!(
        text.lines().all(|line| line.chars().count() <= 100),
        "{text}"
    );
    insta::assert_snapshot!(text);
}

#[test]
fn a_sweep_names_its_threads_where_the_launches_are_not_known() {
    let timing = json!({"median_ms": 1.0, "rate": 1.0, "unit": "GB/s", "spread": 0.0, "repeats": 9, "kernels": []});
    let rows =
        [64, 256].map(|it| json!({"name": "sum", "parameters": {"threads": it}, "timing": timing}));
    let report = json!({"schema": 1, "chapter": "c", "device": "card", "mode": "solution", "seed": 1, "compiler": "", "stages": rows});
    let table = present::report(&serde_json::from_value::<Report>(report).unwrap());
    assert!(table.contains(" 64 ") && table.contains(" 256 "), "{table}");
}
