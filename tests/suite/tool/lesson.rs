//! `lesson` and `file`.

use std::fs;

use walkdir::WalkDir;

use super::{BASE, Folder, assert_has};
use crate::support::{command, outcome_of, solution};

const SHARED: &str = "book/src/basics/06_shared.md";

#[test]
fn the_lesson_and_the_file_are_those_of_the_current_stage() {
    let book = Folder::workbook("--chapters histogram");
    assert!(book.succeeds("file").ends_with(&format!("/{BASE}\n")));
    assert!(book.succeeds("lesson").starts_with("Base"));
    book.write(BASE, solution("histogram/base"));
    assert!(book.succeeds("file").ends_with("/02_reduction.cu\n"));
    assert!(book.succeeds("lesson").starts_with("Reduction"));

    for verb in ["lesson", "file"] {
        book.refuses(&format!("{verb} basics/guard"), "not in this workbook");
        book.refuses(&format!("{verb} histogram/bass"), "Did you mean `base`?");
        Folder::empty().refuses(verb, "go to your workbook");
    }
}

#[test]
fn the_terminal_gets_the_words_and_the_stub_but_no_hint_or_solution() {
    let book = Folder::workbook("--chapters basics");
    let lesson = book.succeeds("lesson basics/shared");
    assert_has(&lesson, "[Picture: A warp copies a row");
    assert_has(&lesson, "// TODO");
    assert_has(&lesson, "[Folded: Hint 3]");
    assert_has(&lesson, "refers to: start/reading, basics/05_coalescing");
    assert!(!lesson.contains("tile[x][y]"), "{lesson}");

    assert_eq!(book.succeeds(&format!("lesson {SHARED}")), lesson);
    assert!(book.succeeds("lesson basics").starts_with("Basics\n"));
    assert!(book.succeeds("lesson start/gpu").starts_with("How a GPU"));
    book.refuses("lesson ../../README", "there is no page");
}

#[test]
fn a_page_alone_has_its_pictures_and_folds_and_no_dead_link() {
    let book = Folder::workbook("--chapters basics,nbody");
    let html = book.succeeds("lesson basics/shared --html");
    assert_has(&html, "<svg viewBox");
    assert_has(&html, "BEGIN SOLUTION");
    assert!(!html.contains("href="));
    let html = book.succeeds("lesson nbody/simulation --html");
    assert_has(&html, "src=\"data:image/gif;base64,R0lGOD");

    let settings = book.read("warpbook.toml").replace("= true", "= false");
    book.write("warpbook.toml", settings);
    let html = book.succeeds("lesson basics/shared --html");
    assert!(!html.contains("BEGIN SOLUTION"));
}

#[test]
#[cfg(unix)]
fn the_browser_gets_a_book_whose_links_all_work() {
    let book = Folder::workbook("");
    let mut lesson = command(book.root(), "warpbook lesson --browser");
    let outcome = outcome_of(lesson.env("BROWSER", "true"));
    assert_eq!(outcome.stderr, "");
    assert_has(&outcome.stdout, "book/basics/01_elements.html");

    let entries = WalkDir::new(book.path(".warpbook/book")).into_iter();
    let mut pages = Vec::from_iter(entries.map(|it| it.unwrap().into_path()));
    pages.retain(|it| it.is_file() && !it.to_string_lossy().contains("/measured/"));
    assert!(pages.len() > 100);
    for page in &pages {
        let html = fs::read_to_string(page).unwrap();
        let links = html.split("<a href=\"").skip(1);
        for link in links.filter_map(|it| it.split('"').next().filter(|it| !it.contains(':'))) {
            let (file, id) = link.split_once('#').unwrap_or((link, ""));
            let target = match file {
                "" => Ok(html.clone()),
                file => fs::read_to_string(page.with_file_name(file)),
            };
            let has_id = |it: String| id.is_empty() || it.contains(&format!("id=\"{id}\""));
            assert!(target.is_ok_and(has_id), "{page:?}: {link}");
        }
    }
}

#[test]
fn a_page_that_cannot_be_shown_is_named() {
    let book = Folder::workbook("--chapters basics");
    book.write(SHARED, "{{#include 06_shared.md}}{{#include 06_shared.md}}");
    book.refuses("lesson basics/shared", "include itself?");
    book.write(SHARED, "{{#include gone.svg}}");
    book.refuses("lesson basics/shared", "book/src/basics/gone.svg");
    fs::remove_file(book.path(SHARED)).unwrap();
    book.refuses("lesson basics/shared", "`warpbook update` restores");
}
