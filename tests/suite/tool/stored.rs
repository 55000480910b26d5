//! Files that version 0.1.0 wrote still open whole. `tests/stored/README.md` says how each was made.

use std::fs;

use serde_json::{Value, json};
use warpbook_course::{Mode, Report, Workbook};

use super::{Folder, assert_has};
use crate::support::solution;

fn stored(file: &str) -> String {
    fs::read_to_string(format!("tests/stored/{file}")).unwrap()
}

fn parsed(text: &str) -> Value {
    serde_json::from_str(text).unwrap()
}

/// Demands that `now` has every field of `then`, with the same value. It may have more.
#[track_caller]
fn assert_keeps(now: &Value, then: &Value, place: &str) {
    match then {
        Value::Object(fields) => {
            for (name, then) in fields {
                assert!(now.get(name).is_some(), "{place}.{name} is gone");
                assert_keeps(&now[name], then, &format!("{place}.{name}"));
            }
        }
        Value::Array(items) => {
            assert_eq!(now.as_array().map(Vec::len), Some(items.len()), "{place}");
            for (at, then) in items.iter().enumerate() {
                assert_keeps(&now[at], then, &format!("{place}[{at}]"));
            }
        }
        _ => assert_eq!(now, then, "{place}"),
    }
}

#[track_caller]
fn assert_report_survives(report: &Value) {
    let read: Report = serde_json::from_value(report.clone()).unwrap();
    assert_keeps(&json!(read), report, "report");
}

#[test]
fn settings_keep_their_meaning() {
    let folder = Folder::empty();
    folder.write("warpbook.toml", stored("warpbook.toml"));
    let settings = Workbook::open(folder.root()).unwrap().settings;
    assert_eq!((settings.mode, settings.solutions), (Mode::Exercise, false));
    assert_eq!(settings.chapters.unwrap(), ["basics"]);
}

#[test]
fn the_lock_still_tells_an_untouched_file_from_an_edited_one() {
    let folder = Folder::empty();
    for file in ["warpbook.toml", "warpbook.lock"] {
        folder.write(file, stored(file));
    }
    // These settings withdraw the solutions, and only the lock can vouch that one is untouched.
    let (untouched, edited) = (
        "solutions/basics/01_elements.cu",
        "solutions/basics/02_guard.cu",
    );
    folder.write(untouched, stored("01_elements.cu"));
    folder.write(edited, "// mine");
    folder.succeeds("update");
    assert!(!folder.path(untouched).exists());
    assert_eq!(folder.read(edited), "// mine");
}

#[test]
fn progress_keeps_its_place_its_hints_and_its_verdicts() {
    let (folder, file) = (
        Folder::workbook("--chapters basics"),
        ".warpbook/progress.json",
    );
    folder.write(file, stored("progress.json"));
    let hint = folder.succeeds("hint");
    assert_has(&hint, "basics/grid-stride");
    assert_has(&hint, "Hint 2 of");

    let mut then = parsed(&stored("progress.json"));
    then["stages"]["basics/grid-stride"]["hints"] = json!(2);
    assert_keeps(&parsed(&folder.read(file)), &then, "progress");
}

#[test]
fn a_report_is_read_whole() {
    assert_report_survives(&parsed(&stored("report.json")));
}

#[test]
fn a_benchmark_is_read_whole_and_drawn() {
    let record = parsed(&stored("bench.json"));
    let runs = record["runs"].as_array().unwrap();
    let reports: Vec<&Value> = runs
        .iter()
        .filter_map(|it| it["report"].get("Ok"))
        .collect();
    assert!(reports.len() >= 5);
    reports.into_iter().for_each(assert_report_survives);

    let folder = Folder::empty();
    folder.write("bench.json", stored("bench.json"));
    folder.succeeds("bench --render bench.json");
    assert_has(&folder.read("basics/guard.md"), "1,846 GB/s");
}

/// Warpbook never reads marks, but an instructor's scripts do, and expect the same of a new sheet.
#[test]
fn the_same_class_gets_the_same_sheet_of_marks() {
    let folder = Folder::empty();
    folder.write(
        "ada/kernels/basics/01_elements.cu",
        stored("01_elements.cu"),
    );
    let unguarded = solution("basics/guard").replace("if (i < n)", "");
    folder.write("ada/kernels/basics/02_guard.cu", unguarded);
    let grade =
        "grade ada --stages basics/elements,basics/guard,basics/grid-stride --weights 1,2,3";
    assert_eq!(
        folder.succeeds(&format!("{grade} --csv")),
        stored("marks.csv")
    );

    let now = parsed(&folder.succeeds(&format!("{grade} --json")));
    let mut then = parsed(&stored("marks.json"));
    // A finding's words may improve, as long as its fields stay.
    for field in ["findings/0/message", "findings/0/input", "findings/0/cure"] {
        let place = format!("/students/0/stages/1/{field}");
        *then.pointer_mut(&place).unwrap() = json!(now.pointer(&place).unwrap().as_str().unwrap());
    }
    let missing = "/students/0/stages/2/reason";
    *then.pointer_mut(missing).unwrap() = json!(now.pointer(missing).unwrap().as_str().unwrap());
    assert_keeps(&now, &then, "marks");
}

#[test]
fn a_scheme_keeps_its_stages_points_and_seed() {
    let folder = Folder::empty();
    folder.write("scheme.toml", stored("scheme.toml"));
    folder.write("ada/kernels/notes", "");
    let sheet = parsed(&folder.succeeds("grade ada --scheme scheme.toml --json"));
    let stages = json!([
        {"name": "basics/guard", "weight": 1.0},
        {"name": "basics/grid-stride", "weight": 2.5},
    ]);
    let then = json!({"seed": 4_711_000_000_000_u64, "students": [{"stages": stages}]});
    assert_keeps(&sheet, &then, "marks");
}
