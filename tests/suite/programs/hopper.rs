//! Programs for sm_90a: the simulator prints what a card did, and names Hopper's own mistakes.
//!
//! Beside each program in `tests/instructions/hopper` is its output on an H200, which has the
//! H100's processor. After changing one, run the script `record` there on such a card.

use std::fs;

use rayon::prelude::*;

use super::{repository, run};
use crate::support::{Outcome, assert_book_output, folder_with, json_of, patched};

fn assert_recorded(name: &str) {
    let folder = repository().join("tests/instructions/hopper");
    let outcome = run(&folder, &format!("--arch sm_90a {name}.cu"));
    let recorded = fs::read_to_string(folder.join(format!("{name}.txt"))).unwrap();
    let difference = similar::TextDiff::from_lines(&recorded, &outcome.stdout);
    // One program is there to make calls that fail.
    let is_clean = outcome.status == 0 || name == "return_codes";
    assert!(
        outcome.stdout == recorded && is_clean,
        "{}{}",
        difference.unified_diff(),
        outcome.stderr
    );
}

#[test]
fn tensor_maps_match_the_recording() {
    assert_recorded("tensor_maps");
}

#[test]
fn barriers_and_bulk_copies_match_the_recording() {
    assert_recorded("barriers");
}

#[test]
fn wgmma_matches_the_recording() {
    assert_recorded("wgmma");
}

#[test]
fn clusters_match_the_recording() {
    assert_recorded("clusters");
}

#[test]
#[ignore = "one more build; .ci/run runs it"]
fn return_codes_match_the_recording() {
    assert_recorded("return_codes");
}

/// A page of the gallery.
struct Page {
    name: &'static str,
    kind: &'static str,
    /// Words of the message.
    words: &'static str,
    /// Part of the line that the finding names.
    line: &'static str,
    /// What the mended program prints.
    answer: &'static str,
}

const fn page(name: &'static str, [kind, words, line, answer]: [&'static str; 4]) -> Page {
    Page {
        name,
        kind,
        words,
        line,
        answer,
    }
}

const GALLERY: [Page; 7] = [
    page(
        "byte_count",
        ["barrier", "expect 512 bytes", "arrive_and_expect(", "128"],
    ),
    page(
        "phase",
        ["barrier", "wrong phase", "wait_for_phase(", "768"],
    ),
    page("early_read", ["race", "has arrived", "= tile[", "127"]),
    page("refill", ["race", "refills", "start_copy(", "768"]),
    page(
        "proxy_fence",
        ["race", "no proxy fence", "copy_out(", "127"],
    ),
    page("early_sums", ["race", "accumulator", "= sum[0]", "16"]),
    page("early_exit", ["race", "may have left", "twin_in(", "128"]),
];

fn read(file: &str) -> String {
    fs::read_to_string(repository().join("book/src/mistakes/hopper").join(file)).unwrap()
}

/// Runs `text` as the page's program.
fn run_as(name: &str, text: &str, options: &str) -> Outcome {
    let (file, helpers) = (format!("{name}.cu"), read("helpers.h"));
    let folder = folder_with(&[(&file, text.as_bytes()), ("helpers.h", helpers.as_bytes())]);
    run(folder.path(), &format!("{options} {file}"))
}

/// Demands that the page's mistake is the only finding in `text`.
fn assert_named(page: &Page, text: &str) {
    let report = json_of(&run_as(page.name, text, "--arch sm_90a --json"));
    let findings = &report["findings"];
    let (first, file) = (&findings[0], format!("{}.cu", page.name));
    let line = text
        .lines()
        .nth(first["line"].as_u64().unwrap() as usize - 1);
    assert!(
        first["kind"] == page.kind
            && first["message"].as_str().unwrap().contains(page.words)
            && first["file"] == file
            && line.unwrap().contains(page.line)
            && findings[1].is_null(),
        "{file}: {findings}"
    );
}

#[test]
#[ignore = "takes half a minute; .ci/run runs it"]
fn each_mistake_is_named_on_its_line_as_its_page_shows_and_its_cure_works() {
    GALLERY.par_iter().for_each(|page @ Page { name, .. }| {
        let text = read(&format!("{name}.cu"));
        assert_named(page, &text);
        let shown = run_as(name, &text, "--arch sm_90a").stderr;
        let (findings, _verdict) = shown.rsplit_once("\n\n").unwrap();
        assert_book_output(
            &format!("mistakes/hopper/{name}"),
            findings.trim_matches('\n'),
        );

        let mended = patched(&text, &read(&format!("{name}.diff")));
        let cured = run_as(name, &mended, "--arch sm_90a");
        assert_eq!(
            (cured.status, cured.stdout.trim()),
            (0, page.answer),
            "{name}: {}",
            cured.stderr
        );
    });
}

#[test]
#[ignore = "two more builds; .ci/run runs it"]
fn a_wait_that_would_hang_a_card_is_named() {
    let too_many = read("byte_count.cu").replace("expect(full, sizeof(a))", "expect(full, 2048)");
    assert_named(
        &Page {
            words: "2048",
            ..GALLERY[0]
        },
        &too_many,
    );
    let ahead = read("phase.cu").replace("phase(full, 0)", "phase(full, t + 1)");
    assert_named(&GALLERY[1], &ahead);
}

#[test]
#[ignore = "four more builds; .ci/run runs it"]
fn a_program_that_needs_hopper_is_told_of_the_option() {
    let map = include_str!("../../programs/hopper/stride-in-elements.cu");
    let launch = "__global__ void k() {}
        int main() {
            cudaLaunchAttribute size = {cudaLaunchAttributeClusterDimension};
            size.val.clusterDim = {2, 1, 1};
            cudaLaunchConfig_t launch = {2, 32, 0, 0, &size, 1};
            return cudaLaunchKernelEx(&launch, k);
        }";
    let instruction = r#"__global__ void k() { asm volatile("fence.proxy.async;"); }
        int main() { k<<<1, 1>>>(); }"#;
    for (name, text) in [
        ("attribute", read("early_exit.cu").as_str()),
        ("map", map),
        ("launch", launch),
        ("instruction", instruction),
    ] {
        let finding = &json_of(&run_as(name, text, "--json"))["findings"][0];
        let cure = finding["cure"].as_str().unwrap_or_default();
        assert!(cure.contains("--arch sm_90a"), "{name}: {finding}");
    }
}

#[test]
#[ignore = "one more build; .ci/run runs it"]
fn variables_keep_their_names_beside_a_tensor_map() {
    let folder = repository().join("tests/programs/hopper");
    let outcome = run(
        &folder,
        "--arch sm_90a --json boxes-overlap-in-two-streams.cu",
    );
    let finding = json_of(&outcome)["findings"][0]["message"].to_string();
    assert!(
        finding.contains("`matrix[240]` in the stream `second`"),
        "{finding}"
    );
}
