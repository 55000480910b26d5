//! `init` and `update`.

use std::{
    fs,
    path::{Path, PathBuf},
};

use sha2::{Digest, Sha256};
use warpbook::CHAPTERS;

use super::{BASE, Folder, assert_has};
use crate::support::{run_in, solution};

fn files_below(folder: &Path) -> Vec<PathBuf> {
    let paths = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path());
    let files = paths.flat_map(|path| {
        if path.is_dir() {
            files_below(&path)
        } else {
            vec![path]
        }
    });
    files.collect()
}

/// Every page of the workbook's book, with its path.
fn pages(book: &Folder) -> Vec<(PathBuf, String)> {
    let mut files = files_below(&book.path("book/src"));
    files.retain(|path| path.extension().is_some_and(|it| it == "md"));
    let with_text = |path: PathBuf| (path.clone(), fs::read_to_string(path).unwrap());
    files.into_iter().map(with_text).collect()
}

/// Makes it seem that an older release handed out `text` as `file`.
fn pretend_handed_out(book: &Folder, file: &str, text: &str) {
    let mut record: serde_json::Value = serde_json::from_str(&book.read("warpbook.lock")).unwrap();
    record["files"][file] = format!("{:x}", Sha256::digest(text))[..32].into();
    book.write("warpbook.lock", record.to_string());
    book.write(file, text);
}

#[test]
fn init_overwrites_nothing() {
    let folder = Folder::empty();
    folder.write("work/kernels/mine.cu", "mine");
    folder.refuses("init work", "overwrites nothing");
    folder.refuses("init work/kernels/mine.cu", "is a file");
    folder.refuses("init new --chapters matmull", "Did you mean `matmul`?");
    assert_eq!(files_below(folder.root()).len(), 1);

    folder.write("repository/README.md", "mine");
    folder.succeeds("init repository --chapters histogram");
    assert_eq!(folder.read("repository/README.md"), "mine");
    assert!(!folder.path("repository/kernels/matmul").exists());
}

/// The files that a page includes or links to.
fn references(page: &str) -> impl Iterator<Item = &str> {
    let after = |opening| page.split(opening).skip(1);
    let includes = after("{{#include ").filter_map(|it| it.split([':', '}']).next());
    includes.chain(after("](").filter_map(|it| it.split(['#', ')']).next()))
}

/// The repository's own file at the place of this one in the handout.
fn original(book: &Folder, path: &Path) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path.strip_prefix(book.root()).unwrap())
}

#[test]
fn a_whole_handout_has_all_that_the_book_refers_to() {
    let book = Folder::workbook("");
    for (path, page) in pages(&book) {
        assert!(!page.contains("cargo run --release --bin"), "{path:?}");
        let source = original(&book, &path);
        for target in references(&fs::read_to_string(&source).unwrap()) {
            let is_there = |page: &Path| page.with_file_name(target).is_file();
            assert_eq!(is_there(&path), is_there(&source), "{path:?}: {target}");
        }
    }
}

#[test]
fn a_partial_handout_refers_to_nothing_that_was_left_out() {
    for options in [
        "--chapters matmul",
        "--chapters basics,nbody --no-solutions",
    ] {
        let book = Folder::workbook(options);
        for (path, page) in pages(&book) {
            let source = original(&book, &path);
            for target in references(&page) {
                let is_there = |page: &Path| page.with_file_name(target).is_file();
                assert_eq!(is_there(&path), is_there(&source), "{path:?}: {target}");
            }
        }
    }
}

#[test]
fn no_solutions_means_none_in_any_file_or_command() {
    let book = Folder::workbook("--no-solutions");
    assert!(!book.path("solutions").exists());
    for line in [
        "solution histogram/base",
        "solution --diff",
        "mode solution",
    ] {
        book.refuses(line, "turned off");
    }
    assert_eq!(run_in(book.root(), "histogram --solution").status, 2);

    let read = |path: &PathBuf| String::from_utf8_lossy(&fs::read(path).unwrap()).into_owned();
    let files = files_below(&book.path("book")).into_iter();
    let files: Vec<(String, PathBuf)> = files.map(|path| (read(&path), path)).collect();
    let stages = CHAPTERS.iter().flat_map(|chapter| chapter.exercises());
    for solution in stages.filter_map(|stage| stage.solution()) {
        // A hint may give a line or two of an answer.
        let (lines, stub) = (solution.text.lines().map(str::trim), solution.stub());
        let secret: Vec<&str> = lines
            .filter(|it| it.contains(';') && !stub.contains(it))
            .collect();
        for (text, path) in &files {
            assert!(!text.contains("\n<details class=\"solution\""), "{path:?}");
            let shown = secret.len() > 3 && secret.iter().all(|line| text.contains(line));
            assert!(!shown, "{path:?} shows {}", solution.path);
        }
    }

    let settings = book.read("warpbook.toml");
    book.write("warpbook.toml", settings.replace("= false", "= true"));
    book.succeeds("update");
    assert_has(&book.read("book/src/histogram/01_base.md"), "## Solution");
    assert_eq!(
        book.read("solutions/histogram/01_base.cu"),
        solution("histogram/base")
    );
    book.write("warpbook.toml", settings);
    book.succeeds("update");
    assert!(!book.path("solutions/histogram/01_base.cu").exists());
}

#[test]
fn update_corrects_untouched_stubs_and_leaves_edited_ones() {
    let book = Folder::workbook("--chapters histogram");
    assert_has(&book.succeeds("update"), "up to date");
    let [edited, noted, lost] =
        ["02_reduction", "05_shared", "07_tuned"].map(|it| format!("kernels/histogram/{it}.cu"));
    let (base, tuned) = (book.read(BASE), book.read(&lost));

    pretend_handed_out(&book, BASE, "old\nstub\n");
    book.write(BASE, "old\r\nstub\r\n");
    pretend_handed_out(&book, &edited, "old stub");
    book.write(&edited, "my work");
    let with_note = book.read(&noted) + "// my note\n";
    book.write(&noted, &with_note);
    fs::remove_file(book.path(&lost)).unwrap();
    book.refuses("check", "`warpbook update` restores its stub");

    assert_has(
        &book.succeeds("update --chapters matmul"),
        &format!("kept     {edited}"),
    );
    let now = [BASE, &edited, &noted, &lost].map(|file| book.read(file));
    assert_eq!(now, [base, "my work".to_owned(), with_note, tuned]);
    assert_has(&book.succeeds("list"), "matmul/naive");
    assert_has(&book.read("book/src/SUMMARY.md"), "matmul/01_naive.md");
}

#[test]
fn update_in_a_clone_restores_stubs_and_nothing_else() {
    let clone = Folder::empty();
    for file in ["Cargo.toml", "tool/main.rs", BASE] {
        clone.write(file, "mine");
    }
    clone.succeeds("update");
    assert_eq!(clone.read(BASE), "mine");
    assert!(clone.path("kernels/nbody/compare/macros.cpp").exists());
    assert_eq!(fs::read_dir(clone.root()).unwrap().count(), 3);
}
