//! `warpbook show`: what its pages hold, the book's copies of them, and their use in a browser.

use std::{fs, path::Path, process::Command};

use rayon::prelude::*;
use regex::Regex;
use serde_json::{Value, json};

use crate::support::{assert_book_file, folder_with, outcome_of, run_in, solution};

const SUM: &str = include_str!("../../book/src/start/sum.cu");
const TWO_STREAMS: &str = include_str!("../../book/src/programs/mistakes/two_streams.cu");
/// Markup that would run if a student's text were ever taken for it.
const MARKUP: &str =
    "// </script><!-- <img src=x onerror=\"document.title='broken'\"> /* script */\n";

/// The page that `show` writes with these arguments, in a folder that has `source` as `file`.
#[track_caller]
fn page(arguments: &str, file: &str, source: &str) -> String {
    let folder = folder_with(&[(file, source.as_bytes())]);
    let outcome = run_in(folder.path(), &format!("warpbook show {arguments}"));
    assert_eq!(outcome.status, 0, "{}{}", outcome.stdout, outcome.stderr);
    fs::read_to_string(folder.path().join("show.html")).unwrap()
}

fn of_solution(arguments: &str) -> String {
    page(arguments, "unused", "")
}

fn of_program(source: &str) -> String {
    page("sum.cu", "sum.cu", source)
}

/// The page of a stage's solution, with each old text replaced by a new.
#[track_caller]
fn of_changed(stage: &str, changes: &[(&str, &str)]) -> String {
    let source = changes.iter().fold(solution(stage), |text, (old, new)| {
        assert!(text.contains(old), "{stage} has no `{old}`");
        text.replacen(old, new, 1)
    });
    page(&format!("{stage} --kernel mine.cu"), "mine.cu", &source)
}

fn scattered() -> String {
    let changes = [("row + x", "row + y"), ("column + y", "column + x")];
    of_changed("basics/coalescing", &changes)
}

fn conflicting() -> String {
    let changes = [
        ("(TILE + 1)", "TILE"),
        ("constexpr", &format!("{MARKUP}constexpr")),
    ];
    of_changed("basics/banks", &changes)
}

fn racing_sum() -> String {
    let lines = SUM.split_inclusive('\n');
    of_program(&String::from_iter(
        lines.filter(|it| !it.contains("This round is over")),
    ))
}

/// What stands between the tag that begins with `opening` and its end.
fn content<'a>(page: &'a str, opening: &str) -> &'a str {
    let (_, rest) = page.split_once(opening).unwrap();
    let (content, _) = rest.split_once(&format!("</{}", &opening[1..3])).unwrap();
    content
}

fn data(page: &str) -> Value {
    serde_json::from_str(content(
        page,
        r#"<script id="data" type="application/json">"#,
    ))
    .unwrap()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

fn number(value: &Value) -> usize {
    value.as_u64().unwrap() as usize
}

/// The cost of each recorded request to this memory.
fn costs(launch: &Value, memory: &str) -> Vec<usize> {
    let runs = list(&launch["blocks"])
        .iter()
        .flat_map(|it| list(&it["runs"]));
    let steps = runs.flat_map(|it| list(&it[2]));
    let touches = steps.map(|it| &launch["forms"][number(&it[0])]["touch"]);
    let there = touches
        .filter(|it| !it.is_null() && launch["arrays"][number(&it["array"])]["memory"] == memory);
    there.map(|it| number(&it["cost"])).collect()
}

/// The first launch's count under this heading.
fn total(data: &Value, heading: &str) -> usize {
    let column = list(&data["headings"]).iter().position(|it| it == heading);
    let lines = list(&data["launches"][0]["counts"]).iter();
    lines.map(|it| number(&it[1][column.unwrap()])).sum()
}

#[test]
fn the_steps_add_up_to_the_counts() {
    // Each of the 128 turns takes 32 + 4 + 32 sectors.
    let scattered = data(&scattered());
    let sectors = costs(&scattered["launches"][0], "global");
    assert_eq!((sectors.len(), sectors.iter().sum()), (128 * 3, 128 * 68));
    assert_eq!(total(&scattered, "global\nsectors"), 128 * 68);
    assert_eq!(scattered["findings"][0]["kind"], "technique");

    let conflicting = data(&conflicting());
    let conflicts = costs(&conflicting["launches"][0], "shared");
    assert_eq!(
        (conflicts.len(), conflicts.iter().sum()),
        (128 * 2, 128 * 31)
    );
    assert_eq!(total(&conflicting, "bank\nconflicts"), 128 * 31);
    assert!(
        conflicting["files"][0][1]
            .as_str()
            .unwrap()
            .contains(MARKUP)
    );
}

#[test]
fn a_mistake_is_drawn_on_its_own_input_with_its_thread_and_element() {
    let data = data(&of_changed("basics/guard", &[("i < n", "i <= n")]));
    let (launch, message) = (&data["launches"][0], &data["findings"][0]["message"]);
    let suspect = &launch["suspects"][0];
    let n: usize = data["input"].as_str().unwrap()["n = ".len()..]
        .parse()
        .unwrap();
    assert_eq!(&suspect["clue"], message);
    assert_eq!(suspect["threads"][0]["thread"], n);
    assert_eq!(suspect["element"][1], n * 4);
    assert_eq!(
        launch["arrays"][number(&suspect["element"][0])]["bytes"],
        n * 4
    );
}

#[test]
fn a_long_launch_is_cut_short_and_counted_whole() {
    let page = of_solution("basics/guard --size 1048576");
    let data = data(&page);
    assert_eq!(data["launches"][0]["is_cut"], true);
    assert_eq!(total(&data, "global\nrequests"), 3 << 15);
    assert!(page.len() < 5_000_000);
}

#[test]
fn a_wrong_call_is_refused_and_no_other_file_is_replaced() {
    let folder = folder_with(&[
        ("notes.html", b"mine"),
        ("broken.cu", b"__global__ void add("),
    ]);
    let show = |arguments: &str| run_in(folder.path(), &format!("warpbook show {arguments}"));
    for (arguments, words) in [
        ("basics/guard --out notes.html", "did not write it"),
        ("basics/guard --out .", "is not a file"),
        ("basics/guard --unroll 2", "has no --unroll"),
        ("basics/guard --size 99999999", "4194304"),
        ("basics/guard -D X", "for a whole program"),
        ("basics/guard basics/banks", "name one stage"),
        ("broken.cu --size 5", "for a stage"),
        ("absent.cu", "absent.cu"),
    ] {
        let outcome = show(arguments);
        assert_eq!(outcome.status, 2, "{arguments}");
        assert!(outcome.stderr.contains(words), "{}", outcome.stderr);
    }
    assert_eq!(fs::read(folder.path().join("notes.html")).unwrap(), b"mine");

    // The second page takes the place of the first.
    for _ in 0..2 {
        assert_eq!(show("basics/guard --kernel broken.cu").status, 1);
    }
    let data = data(&fs::read_to_string(folder.path().join("show.html")).unwrap());
    assert_eq!(
        (&data["findings"][0]["kind"], &data["launches"]),
        (&json!("compile"), &json!([]))
    );
}

type Maker = fn() -> String;

/// The book's pages, by their paths in it.
const IN_THE_BOOK: [(&str, Maker); 7] = [
    ("basics/05_coalescing", || of_solution("basics/coalescing")),
    ("basics/07_banks", || of_solution("basics/banks")),
    ("matmul/02_tiled", || {
        of_solution("matmul/tiled --size 32x32x64")
    }),
    ("runtime/07_stream", || {
        of_solution("runtime/stream --size 1024")
    }),
    ("runtime/08_overlap", || {
        of_solution("runtime/overlap --size 4096")
    }),
    ("start/sum", || of_program(SUM)),
    ("start/race", racing_sum),
];

/// They share one copy of the style and the script, and are otherwise what the command writes.
#[test]
fn the_book_has_the_pages_that_the_command_writes() {
    let pages: Vec<String> = IN_THE_BOOK.par_iter().map(|(_, make)| make()).collect();
    let (style, script) = (
        content(&pages[0], "<style>"),
        content(&pages[0], "<script>"),
    );
    for (file, text) in [("viewer.css", style), ("viewer.js", script)] {
        let text = format!("/* Generated from tool/show/viewer by tests/suite/show.rs. */\n{text}");
        assert_book_file(&format!("output/show/{file}"), &text);
    }

    let policy = Regex::new("<meta http-equiv=.*\n").unwrap();
    for ((path, _), page) in IN_THE_BOOK.iter().zip(&pages) {
        let page = (policy.replace(page, ""))
            .replace(
                &format!("<style>{style}</style>"),
                r#"<link rel="stylesheet" href="../output/show/viewer.css">"#,
            )
            .replace(
                &format!("<script>{script}"),
                r#"<script src="../output/show/viewer.js">"#,
            );
        assert_book_file(&format!("{path}.show.html"), &page);
    }
}

#[test]
#[ignore = "needs Chromium, and `npm ci` in tool/show; .ci/run runs it"]
fn the_pages_work_in_chromium() {
    let pages: [(&str, Maker); 9] = [
        ("coalesced", || of_solution("basics/coalescing")),
        ("scattered", scattered),
        ("padded", || of_solution("basics/banks")),
        ("conflicting", conflicting),
        ("overrun", || {
            of_changed("basics/guard", &[("i < n", "i <= n")])
        }),
        ("wrong", || {
            of_changed("basics/guard", &[("+ b[i]", "- b[i]")])
        }),
        ("sum", || of_program(SUM)),
        ("race", racing_sum),
        ("streams", || of_program(TWO_STREAMS)),
    ];
    let folder = tempfile::tempdir().unwrap();
    pages.par_iter().for_each(|(name, make)| {
        fs::write(folder.path().join(name).with_extension("html"), make()).unwrap();
    });
    let mut node = Command::new("node");
    node.current_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tool/show"));
    let outcome = outcome_of(node.arg("tests/viewer.js").arg(folder.path()));
    assert_eq!(outcome.status, 0, "{}{}", outcome.stdout, outcome.stderr);
}
