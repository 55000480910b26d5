//! The student's commands.

use std::{fs, process::Stdio};

use super::{BASE, Folder, assert_has};
use crate::support::{assert_book_output, command, run_in, solution, stage};

fn stub() -> String {
    stage("histogram/base").solution().unwrap().stub()
}

#[test]
fn check_judges_the_kernels_whatever_the_mode() {
    let book = Folder::workbook("--chapters histogram");
    let table = |line: &str| run_in(book.root(), line).stdout;
    assert_has(&table("histogram --stage base"), "exercise mode");
    book.succeeds("mode solution");
    assert_has(&table("histogram --stage base"), "solution mode");

    let outcome = book.run("check histogram/base --json");
    assert_eq!(outcome.status, 1);
    assert_has(&outcome.stdout, r#""verdict":"todo""#);
    book.write(BASE, solution("histogram/base"));
    assert_has(&book.succeeds(&format!("check {BASE}")), "1 of 7 stages");
}

#[test]
fn list_follows_the_files_and_hint_follows_the_list() {
    let book = Folder::workbook("--chapters histogram");
    book.write(BASE, solution("histogram/base"));
    book.write("kernels/histogram/02_reduction.cu", "broken");
    assert_book_output("tool/list", &book.succeeds("list"));

    let first = book.succeeds("hint");
    assert!(first.starts_with("histogram/reduction") && !first.contains("Hint 2"));
    assert_has(&book.succeeds("hint"), "Hint 2 of");

    book.write(BASE, stub());
    assert_has(&book.succeeds("list"), "0 of 7 stages");
}

#[test]
fn a_mistyped_name_gets_a_suggestion() {
    let book = Folder::workbook("--chapters histogram");
    book.refuses("check histgram", "Did you mean `histogram`?");
    book.refuses("hint histogram/bsae", "Did you mean `base`?");
    book.refuses("reset fewer-atomic", "Did you mean `fewer-atomics`?");
    book.refuses("solution naive", "matmul/naive, nbody/naive");
    book.refuses("solution histogram", "name one stage");
    book.refuses(
        "check matmul",
        "`warpbook update --chapters matmul` adds it",
    );
    book.refuses(
        "reset matmul",
        "`warpbook update --chapters matmul` adds it",
    );
    Folder::empty().refuses("list", "warpbook init");
}

#[test]
fn solution_prints_the_file_or_the_diff() {
    let text = Folder::empty().succeeds("solution histogram/base");
    assert!(text.contains("atomicAdd") && !text.contains("SOLUTION"));
    let book = Folder::workbook("--chapters histogram");
    assert_has(&book.succeeds("solution --diff"), "\n+    atomicAdd");
}

#[test]
fn reset_keeps_every_version() {
    let book = Folder::workbook("--chapters histogram,nbody");
    let versions: [&[u8]; 2] = [b"first \xFF\0", b"second"];
    for version in versions {
        book.write(BASE, version);
        book.succeeds("reset histogram/base");
        assert_eq!(book.read(BASE), stub());
    }
    assert_has(&book.succeeds("reset histogram"), "is the stub already");
    let copies = [1, 2, 3].map(|number| {
        fs::read(book.path(&format!(".warpbook/backups/histogram/01_base.cu.{number}"))).ok()
    });
    assert_eq!(
        copies,
        [Some(versions[0].into()), Some(versions[1].into()), None]
    );

    let other = "kernels/nbody/compare/macros.cpp";
    let original = book.read(other);
    book.write(other, "mine");
    book.succeeds(&format!("reset {other}"));
    assert_eq!(book.read(other), original);
}

#[test]
fn damaged_files_are_reported_and_cost_no_kernel() {
    let book = Folder::workbook("--chapters histogram");
    book.write(BASE, solution("histogram/base"));
    for damage in ["{\"format\": 1, \"sta", "{\"format\": 2}"] {
        book.write(".warpbook/progress.json", damage);
        let outcome = book.run("list");
        assert_has(&outcome.stderr, "cannot use .warpbook/progress.json");
        assert_has(&outcome.stdout, "1 of 7 stages");
    }
    assert_has(&book.read(".warpbook/progress.json"), "\"format\": 1");

    book.write("warpbook.lock", "[");
    book.refuses("update", "cannot use warpbook.lock");
    for (damage, cause) in [
        ("mode = ", "warpbook.toml"),
        ("format = 7", "it has format 7"),
    ] {
        book.write("warpbook.toml", damage);
        book.refuses("check", cause);
        assert_has(&book.run("doctor").stdout, "broken");
    }
    assert_eq!(book.read(BASE), solution("histogram/base"));
}

#[test]
fn pipes_get_plain_text_and_may_be_closed() {
    let book = Folder::workbook("--chapters histogram");
    book.refuses("", "watch mode needs a terminal");
    for line in [
        "warpbook list",
        "warpbook completions bash",
        "warpbook solution",
    ] {
        let mut command = command(book.root(), line);
        let piped = command.env_remove("NO_COLOR").output().unwrap();
        assert!(!piped.stdout.is_empty() && !piped.stdout.contains(&0x1B));

        let (_, closed) = std::io::pipe().unwrap();
        let output = command
            .stdout(closed)
            .stderr(Stdio::piped())
            .output()
            .unwrap();
        assert!(
            output.status.success() && output.stderr.is_empty(),
            "{line}"
        );
    }
}

#[test]
fn completions_know_the_stages() {
    for shell in ["bash", "zsh"] {
        let script = Folder::empty().succeeds(&format!("completions {shell}"));
        assert_has(&script, "histogram/fewer-atomics");
    }
}

#[test]
fn doctor_runs_a_kernel_and_names_a_broken_setting() {
    let folder = Folder::empty();
    assert_has(&folder.succeeds("doctor"), "a test kernel ran");
    let mut doctor = command(folder.root(), "warpbook doctor");
    let output = doctor
        .env("WARPBOOK_NVRTC", folder.root())
        .output()
        .unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert_has(
        &String::from_utf8_lossy(&output.stdout),
        "WARPBOOK_NVRTC is set",
    );
}

#[test]
fn stubs_finds_and_mends_drift() {
    let book = Folder::workbook("");
    book.succeeds("stubs --check");
    book.write(BASE, "drifted");
    book.write("kernels/nbody/orphan.cu", "");
    let outcome = book.run("stubs --check");
    assert_eq!((outcome.status, outcome.stdout.lines().count()), (1, 3));
    book.refuses("stubs", "this is a handout");
    fs::remove_file(book.path("warpbook.lock")).unwrap();
    book.succeeds("stubs");
    book.succeeds("stubs --check");
    assert_eq!(
        book.read(".warpbook/backups/histogram/01_base.cu.1"),
        "drifted"
    );
}
