//! A program's use of the runtime is counted as it would be by hand.

use std::path::Path;

use serde_json::Value;

use crate::support::run_in;

#[track_caller]
fn assert_counts(way: &str, expected: &[(&str, f64)]) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/suite");
    let outcome = run_in(&folder, &format!("warpbook run usage.cu --json -- {way}"));
    assert_eq!(outcome.status, 0, "{}{}", outcome.stdout, outcome.stderr);
    let report: Value = serde_json::from_str(&outcome.stdout).unwrap();
    for &(name, value) in expected {
        assert_eq!(report["usage"][name].as_f64(), Some(value), "{way}: {name}");
    }
}

#[test]
fn calls_bytes_and_unchecked_lines_are_counted() {
    let plain = [
        ("allocations", 2.0),
        ("allocated_bytes", 12288.0),
        ("leaked_bytes", 12288.0),
        ("copies", 3.0),
        ("bytes_to_device", 4096.0),
        ("bytes_to_host", 2048.0),
        ("bytes_within_devices", 4096.0),
        ("pageable_bytes", 4096.0),
        ("pinned_bytes", 2048.0),
        ("waits", 2.0),
        ("launches", 2.0),
        ("threads", 2048.0),
        ("waves", 0.125),
        ("timed_launches", 1.0),
        ("timed_copies", 1.0),
        ("default_stream_work", 5.0),
        ("unchecked_results", 2.0),
        ("unchecked_launches", 1.0),
        ("serial_share", 1.0),
    ];
    assert_counts("plain", &plain);
    let managed = [
        ("managed_bytes", 12288.0),
        ("prefetched_to_device", 4096.0),
        ("faulted_bytes", 8192.0),
        ("managed_bytes_on_devices", 0.0),
        ("launches", 5.0),
        ("launch_calls", 1.0),
        ("graph_builds", 1.0),
        ("graph_launches", 5.0),
        ("leaked_bytes", 0.0),
        ("waits", 0.0),
    ];
    assert_counts("managed", &managed);
}

#[test]
fn only_unordered_work_on_different_engines_overlaps() {
    // Twelve equal pieces on three engines end after six steps.
    assert_counts("pipeline", &[("serial_share", 0.5), ("streams", 4.0)]);
    assert_counts("phases", &[("serial_share", 1.0), ("waits", 3.0)]);
    assert_counts("threads", &[("serial_share", 0.25), ("host_threads", 4.0)]);
    assert_counts("turns", &[("serial_share", 1.0), ("devices", 4.0)]);
}

#[test]
fn the_book_explains_every_count() {
    let page = include_str!("../../book/src/reference/usage.md");
    for name in warpbook_runtime::usage_names() {
        assert!(page.contains(&format!("`{name}`")), "{name}");
    }
}
