//! The machine's trouble is never a student's `fail`.

use std::{
    fs,
    process::{Command, Stdio},
    thread,
    time::Duration,
};

use super::{BASE, FULL_DISK, Folder, assert_has};
use crate::support::{command, run_after, solution};

const GRADE: &str = "warpbook grade . --stages histogram/base --csv";

/// A workbook whose first histogram is right, and has this in front of it.
fn workbook_with(preamble: &str) -> Folder {
    let book = Folder::workbook("--chapters histogram");
    book.write(BASE, preamble.to_owned() + &solution("histogram/base"));
    book
}

/// Keeps the compiler busy in little memory, twice as long for each level.
fn busywork(levels: u32) -> String {
    let doubling = (1..=levels).map(|n| format!("#define M{n} M{0} M{0}\n", n - 1));
    format!("#define M0\n{}M{levels}\n", String::from_iter(doubling))
}

fn endless() -> String {
    busywork(63)
}

/// Takes the compiler more memory than any limit allows.
fn greedy() -> String {
    let nest = format!("{};{}", "D(".repeat(12), ")".repeat(12));
    format!("#define D(x) x x x x x x x x\n{nest}\n")
}

/// The numbers of a process's children, with spaces between them.
fn children(process: u32) -> String {
    let threads = fs::read_dir(format!("/proc/{process}/task")).unwrap();
    let lists = threads.flatten().map(|it| it.path().join("children"));
    lists.flat_map(fs::read_to_string).collect()
}

/// Signals those of the processes that have not ended meanwhile.
fn signal(name: &str, processes: &str) {
    let kill = format!("kill -{name} {processes} 2>/dev/null");
    Command::new("sh").args(["-c", &kill]).status().unwrap();
}

#[track_caller]
fn assert_blames_the_machine(book: &Folder, setting: &str, cause: &str) {
    for line in ["histogram --stage base", "warpbook check base"] {
        let outcome = run_after(book.root(), setting, line);
        assert_eq!(outcome.status, 2, "{line}: {}", outcome.stdout);
        assert_has(&outcome.stderr, cause);
    }
    assert!(!book.path(".warpbook/progress.json").exists());
    let graded = run_after(book.root(), setting, GRADE);
    assert!(graded.status == 2 || graded.stdout.contains(",review,"));
    assert_has(&graded.stderr, cause);
}

#[test]
fn a_right_kernel_passes_on_a_full_disk() {
    let book = workbook_with("");
    for line in ["histogram --stage base", "warpbook check base", GRADE] {
        let outcome = run_after(book.root(), FULL_DISK, line);
        assert_eq!(outcome.status, 0, "{line}: {}", outcome.stderr);
        assert_has(&outcome.stdout, "pass");
    }
}

#[test]
fn too_little_address_space_is_named() {
    assert_blames_the_machine(&workbook_with(""), "ulimit -v 140000", "only 136 MiB");
}

#[test]
fn a_limit_of_the_machines_below_ours_gives_no_verdict() {
    let short_of_memory = "ulimit -v 540000";
    assert_blames_the_machine(&workbook_with(&greedy()), short_of_memory, "out of memory");
    assert_blames_the_machine(&workbook_with(&endless()), "ulimit -t 1", "processor time");

    let mistaken = workbook_with("mistake\n");
    let outcome = run_after(mistaken.root(), short_of_memory, "histogram --stage base");
    assert_eq!(outcome.status, 1, "{}", outcome.stderr);
}

#[test]
fn a_compiler_that_is_killed_gives_no_verdict() {
    let book = workbook_with(&endless());
    let mut chapter = command(book.root(), "histogram --stage base");
    let mut chapter = chapter.stderr(Stdio::piped()).spawn().unwrap();
    // As the system does when it runs out of memory.
    while chapter.try_wait().unwrap().is_none() {
        signal("KILL", &children(chapter.id()));
        thread::sleep(Duration::from_millis(50));
    }
    let output = chapter.wait_with_output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert_has(&String::from_utf8_lossy(&output.stderr), "SIGKILL");
}

#[test]
#[ignore = "waits for two minutes; .ci/run runs it"]
fn a_long_pause_costs_a_right_kernel_nothing() {
    let book = workbook_with(&busywork(18));
    let mut chapter = command(book.root(), "histogram --stage base");
    let mut chapter = chapter.stdout(Stdio::null()).spawn().unwrap();
    let mut compilers = String::new();
    while compilers.is_empty() {
        assert!(chapter.try_wait().unwrap().is_none(), "it compiled unseen");
        compilers = children(chapter.id());
    }
    let all = format!("{} {compilers}", chapter.id());
    signal("STOP", &all);
    // Longer than a compiler may be silent.
    thread::sleep(Duration::from_secs(125));
    signal("CONT", &all);
    assert!(chapter.wait().unwrap().success());
}
