//! The book has a lesson for every stage, its includes and links lead somewhere, and its commands
//! run.

use std::{
    collections::{BTreeMap, BTreeSet},
    env, fs,
    path::{Path, PathBuf},
    process::Command,
};

use rayon::prelude::*;
use regex::Regex;
use walkdir::WalkDir;
use warpbook::catalogue;

use crate::support::{command, run_in};

const SECTIONS: [&str; 8] = [
    "The idea", "Task", "Predict", "Hints", "Run", "Solution", "Result", "Try next",
];

/// Makes `cargo run --bin NAME -- ARGUMENTS` run the binary that is already built, and skips the
/// rest of cargo. Status 1 only says that a stage is still to do.
const PRELUDE: &str = r#"
set -o errtrace -o pipefail
trap 'status=$?; [ $status -le 1 ] || { echo "$BASH_COMMAND: status $status" >&2; exit 2; }' ERR
cargo() {
    [ "$1" = run ] || return 0
    local binary=warpbook
    while shift && [ $# -gt 0 ]; do
        case $1 in
            --release) ;;
            --bin) binary=$2; shift ;;
            --) shift; break ;;
            *) echo "unexpected argument of cargo run: $1" >&2; return 2 ;;
        esac
    done
    "$binary" "$@"
}
"#;

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap().replace("\r\n", "\n")
}

/// The text of every file below `folder` that has this extension.
fn files(folder: &Path, extension: &str) -> BTreeMap<PathBuf, String> {
    let paths = WalkDir::new(folder).into_iter();
    let paths = paths.map(|entry| entry.unwrap().into_path());
    let wanted = paths.filter(|path| path.extension().is_some_and(|it| it == extension));
    wanted.map(|path| (path.clone(), read(&path))).collect()
}

fn pages() -> BTreeMap<PathBuf, String> {
    files(&repository().join("book/src"), "md")
}

/// What the pattern's one group matches, at each match in `text`.
fn captured<'a>(pattern: &str, text: &'a str) -> Vec<&'a str> {
    let pattern = Regex::new(pattern).unwrap();
    let matches = pattern.captures_iter(text);
    matches.map(|found| found.extract::<1>().1[0]).collect()
}

#[track_caller]
fn assert_none(faults: &[String]) {
    assert!(faults.is_empty(), "\n{}", faults.join("\n"));
}

/// What the lesson for the kernel file at `kernel` lacks.
fn lacks(lesson: &str, kernel: &str) -> Vec<&'static str> {
    let headings = captured(r"(?m)^## (.+)$", lesson);
    let sections = headings.into_iter().filter(|it| SECTIONS.contains(it));
    let hints = captured(r"<summary>Hint (\d+)</summary>", lesson);
    let fold = Regex::new(r#"(?s)<details class="solution">.*?</details>"#).unwrap();
    let (handout, solution) = (fold.replace(lesson, ""), format!("/solutions/{kernel}"));
    let demands = [
        (sections.eq(SECTIONS), "every section, in order"),
        ((2..=3).contains(&hints.len()), "two or three hints"),
        (lesson.contains("<figure>"), "a picture"),
        (lesson.contains(&format!("/kernels/{kernel}")), "its stub"),
        (lesson.contains(&solution), "its solution"),
        (!handout.contains("/solutions/"), "a fold for the solution"),
    ];
    let unmet = demands.into_iter().filter(|(met, _)| !met);
    unmet.map(|(_, demand)| demand).collect()
}

#[test]
fn every_stage_has_a_lesson_with_hints() {
    let (pages, mut faults) = (pages(), Vec::new());
    for stage in catalogue().iter().flat_map(|chapter| chapter.exercises()) {
        let kernel = stage.solution().unwrap().path;
        let path = repository().join("book/src").join(kernel);
        let lacking = match pages.get(&path.with_extension("md")) {
            Some(lesson) => lacks(lesson, kernel),
            None => vec!["a page"],
        };
        faults.extend((lacking.iter()).map(|it| format!("the lesson for {kernel} needs {it}")));
    }
    assert_none(&faults);
}

/// mdBook itself passes over a missing anchor in silence, and over a page that nothing lists.
#[test]
fn every_include_exists_and_every_page_is_used() {
    let (pages, mut faults) = (pages(), Vec::new());
    let summary = repository().join("book/src/SUMMARY.md");
    let listed = captured(r"\]\((.+\.md)\)", &pages[&summary]).into_iter();
    let mut used: BTreeSet<PathBuf> = listed.map(|page| summary.with_file_name(page)).collect();
    used.insert(summary);

    for (page, text) in &pages {
        for include in captured(r"(?m)(?:^|[^\\])\{\{#include +([^}]+?) *\}\}", text) {
            let (file, part) = include.split_once(':').unwrap_or((include, ""));
            let has = |file: &Path, mark: &str| {
                captured(&format!(r"{mark}: *([\w-]+)"), &read(file)).contains(&part)
            };
            let is_anchor = part.starts_with(char::is_alphabetic);
            match fs::canonicalize(page.with_file_name(file)) {
                Ok(file) if !is_anchor || has(&file, "ANCHOR") && has(&file, "ANCHOR_END") => {
                    used.insert(file);
                }
                _ => faults.push(format!("{}: there is no {include}", page.display())),
            }
        }
    }
    let used: BTreeSet<_> = used.iter().flat_map(fs::canonicalize).collect();
    let unused = pages.keys().filter(|page| {
        let is_generated = page.starts_with(repository().join("book/src/measured"));
        !is_generated && !used.contains(&fs::canonicalize(page).unwrap())
    });
    faults.extend(unused.map(|page| format!("{} is not in SUMMARY.md", page.display())));
    assert_none(&faults);
}

/// A picture shrinks with the page. A phone leaves it 359 px, of which 1/32 is 11 px.
#[test]
fn the_text_of_every_picture_can_be_read_on_a_phone() {
    let picture = r"(?:<figure>\s*\{\{#include +|!\[[^\]]*\]\()(\S+\.svg)";
    let mut faults = Vec::new();
    for (page, text) in pages() {
        for file in captured(picture, &text) {
            let svg = read(&page.with_file_name(file));
            let numbers = |pattern| captured(pattern, &svg).into_iter().flat_map(str::parse);
            let width: f64 = numbers(r#"viewBox="\S+ \S+ (\S+)"#).next().unwrap();
            let least = numbers(r#"font-size="([^"]+)""#).reduce(f64::min);
            // The theme's size holds where a picture names none.
            if least.unwrap_or(20.0) < width / 32.0 {
                let (page, needed) = (page.display(), width / 32.0);
                faults.push(format!("{page}: {file} needs a font-size of {needed}"));
            }
        }
    }
    assert_none(&faults);
}

/// Runs a page's commands in a stand-in for a fresh clone. Returns what they said if one broke.
fn try_commands(script: &str) -> Option<String> {
    let scratch = tempfile::tempdir().unwrap();
    let clone = scratch.path().join("warpbook");
    let put = |path: &Path, text: &str| {
        let path = clone.join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    };
    for stage in catalogue().iter().flat_map(|chapter| chapter.exercises()) {
        let solution = stage.solution().unwrap();
        put(&Path::new("kernels").join(solution.path), &solution.stub());
    }
    for (path, text) in files(&repository().join("book/src"), "cu") {
        put(path.strip_prefix(repository()).unwrap(), &text);
    }
    let tool = command(&clone, "warpbook");
    let binaries = Path::new(tool.get_program()).parent().unwrap();
    let search_path = format!("{}:{}", binaries.display(), env::var("PATH").unwrap());
    let output = Command::new("bash")
        .args(["-c", &format!("{PRELUDE}{script}\nexit 0")])
        .current_dir(&clone)
        .envs(tool.get_envs().filter_map(|(key, it)| Some((key, it?))))
        .env("PATH", search_path)
        .output()
        .unwrap();
    (!output.status.success()).then(|| String::from_utf8_lossy(&output.stderr).into_owned())
}

#[test]
#[cfg(unix)]
fn the_commands_of_every_page_run() {
    assert!(try_commands("cargo run --bin basics -- --stage none\ntrue").is_some());

    let faults = pages().into_par_iter().filter_map(|(page, text)| {
        let blocks = captured(r"(?ms)^ *```sh$(.*?)^ *```$", &text);
        let said = (!blocks.is_empty()).then(|| try_commands(&blocks.concat()))??;
        Some(format!("{}:\n{said}", page.display()))
    });
    assert_none(&faults.collect::<Vec<_>>());
}

/// Builds the book in `folder`, demands no warning and no broken link, and returns its pages.
fn build(folder: &Path) -> BTreeMap<PathBuf, String> {
    let site = tempfile::tempdir().unwrap();
    let site = fs::canonicalize(&site).unwrap();
    let output = Command::new("mdbook")
        .arg("build")
        .arg(folder)
        .arg("--dest-dir")
        .arg(&site)
        .env("MDBOOK_LOG", "warn")
        .output()
        .expect("mdbook 0.5 should be on the PATH");
    assert_eq!(String::from_utf8_lossy(&output.stderr), "");
    assert!(output.status.success());

    let (mut built, mut faults) = (files(&site, "html"), Vec::new());
    // These two repeat what the other pages hold.
    built.retain(|page, _| !page.ends_with("print.html") && !page.ends_with("404.html"));
    let ids = built.iter().map(|(page, html)| {
        let ids = captured(r#"<\w[^>]* id="([^"]+)""#, html);
        (page, ids)
    });
    let ids: BTreeMap<_, _> = ids.collect();
    for (page, html) in &built {
        let links = captured(r#"<\w[^>]* (?:href|src)="([^":]+)""#, html);
        for link in links {
            let (file, id) = link.split_once('#').unwrap_or((link, ""));
            let target = match file {
                "" => Ok(page.clone()),
                _ => fs::canonicalize(page.with_file_name(file)),
            };
            let has_id = |target| ids.get(&target).is_some_and(|ids| ids.contains(&id));
            if !target.is_ok_and(|target| id.is_empty() || has_id(target)) {
                faults.push(format!("{}: {link} leads nowhere", page.display()));
            }
        }
    }
    assert_none(&faults);
    built
}

#[test]
#[ignore = "needs mdbook; .ci/run runs it"]
fn mdbook_builds_it_with_no_warning_and_no_broken_link() {
    let built = build(&repository().join("book"));
    assert!(built.values().any(|html| html.contains("BEGIN SOLUTION")));
}

#[test]
#[ignore = "needs mdbook; .ci/run runs it"]
fn a_handouts_book_builds_too_and_can_leave_out_the_solutions() {
    for (options, has_solutions) in [
        ("", true),
        ("--no-solutions", false),
        ("--chapters matmul --no-solutions", false),
    ] {
        let scratch = tempfile::tempdir().unwrap();
        let outcome = run_in(scratch.path(), &format!("warpbook init handout {options}"));
        assert_eq!(outcome.status, 0, "{}", outcome.stderr);
        let built = build(&scratch.path().join("handout/book"));
        // That page shows the marks themselves.
        let mut pages = built.iter().filter(|it| !it.0.ends_with("adding.html"));
        let shown = pages.any(|(_, html)| html.contains("BEGIN SOLUTION"));
        assert_eq!(shown, has_solutions, "{options}");
    }
}
