//! No command loses a student's kernel, an instructor's words or a handout's settings.

use std::{fs, process::Stdio};

use super::{BASE, Folder, assert_has};
use crate::support::{command, run_in, solution, stage};

const BACKUPS: &str = ".warpbook/backups/histogram";

#[cfg(unix)]
#[test]
fn reset_on_a_full_disk_leaves_the_kernel_in_place() {
    let book = Folder::workbook("--chapters histogram");
    book.write(BASE, "mine");
    let outcome = crate::support::run_after(book.root(), super::FULL_DISK, "warpbook reset base");
    assert_eq!(outcome.status, 2);
    assert_has(&outcome.stderr, "cannot write");
    assert_eq!(book.read(BASE), "mine");
    assert!(!book.path(BACKUPS).exists());
}

#[test]
fn resets_at_once_keep_every_version() {
    let book = Folder::workbook("--chapters histogram");
    let stub = stage("histogram/base").solution().unwrap().stub();
    let versions: Vec<String> = (0..8).map(|round| format!("version {round}")).collect();
    for version in &versions {
        book.write(BASE, version);
        let mut reset = command(book.root(), "warpbook reset base");
        let resets = [(); 4].map(|()| reset.stdout(Stdio::null()).spawn().unwrap());
        for mut reset in resets {
            assert!(reset.wait().unwrap().success());
        }
        assert_eq!(book.read(BASE), stub);
    }
    let backups = fs::read_dir(book.path(BACKUPS)).unwrap();
    let mut kept: Vec<String> =
        (backups.map(|it| fs::read_to_string(it.unwrap().path()).unwrap())).collect();
    kept.retain(|text| *text != stub);
    kept.sort();
    assert_eq!(kept, versions);
}

#[test]
fn a_handout_without_its_settings_stays_that_handout() {
    let book = Folder::workbook("--chapters basics,histogram --no-solutions");
    book.write("warpbook.toml", "mode = ");
    book.refuses(
        "list",
        "the settings that this workbook was handed out with",
    );
    book.write("warpbook.toml", "format = 1");
    assert_has(&book.succeeds("mode"), "exercise mode");

    fs::remove_file(book.path("warpbook.toml")).unwrap();
    let outcome = run_in(book.root(), "histogram --stage base");
    assert_has(&outcome.stdout, "exercise mode");
    book.refuses("solution histogram/base", "turned off");
    assert_has(&book.succeeds("update"), "up to date");

    book.write("warpbook.lock", "[");
    book.refuses("mode", "warpbook.toml is missing");
}

#[test]
fn grading_again_keeps_edited_feedback() {
    let class = Folder::empty();
    let grade = |student: &str, text: &str| {
        class.write(&format!("{student}/{BASE}"), text);
        class.run("grade a b --stages histogram/base").stderr
    };
    let stub = stage("histogram/base").solution().unwrap().stub();
    class.write(&format!("a/{BASE}"), &stub);
    grade("b", &stub);
    let edited = class.read("feedback/a.txt") + "See me after class.\n";
    class.write("feedback/a.txt", &edited);

    assert_eq!(grade("b", &solution("histogram/base")), "");
    assert_has(&class.read("feedback/b.txt"), "b: 1 of 1");
    assert_eq!(fs::read_dir(class.path("feedback")).unwrap().count(), 2);

    assert_has(&grade("a", &solution("histogram/base")), "a.txt.new");
    assert_eq!(class.read("feedback/a.txt"), edited);
    assert_has(&class.read("feedback/a.txt.new"), "a: 1 of 1");
}

#[test]
fn a_folder_named_in_several_ways_is_one_student() {
    let class = Folder::empty();
    class.write("s1/kernels/notes", "");
    let whole = class.path("s1");
    let line = format!("grade s1 ./s1 s1/kernels/.. {}", whole.display());
    let csv = class.succeeds(&format!("{line} --stages base --csv"));
    let records: Vec<&str> = csv.lines().skip(1).collect();
    assert_eq!(records, ["s1,missing,0,1,feedback/s1.txt"]);
}

#[test]
fn a_handouts_first_pages_need_no_clone() {
    let book = Folder::workbook("--chapters basics");
    assert_has(&book.read("book/src/start/setup.md"), "warpbook --version");
    for page in fs::read_dir(book.path("book/src/start")).unwrap() {
        let text = fs::read_to_string(page.unwrap().path()).unwrap_or_default();
        for word in ["clone", "cargo ", "<!-- handout"] {
            assert!(!text.contains(word), "`{word}` in {text}");
        }
    }
}
