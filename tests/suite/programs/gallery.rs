//! The book's first whole program and its gallery of host mistakes say what the pages show.

use std::fs;

use rayon::prelude::*;

use super::{repository, run};
use crate::support::{assert_book_output, folder_with, patched};

const GALLERY: [(&str, &str); 9] = [
    ("elements.diff", "uninitialized"),
    ("direction.diff", "bad-copy"),
    ("host_pointer.diff", "host-pointer"),
    ("device_pointer.diff", "device-pointer"),
    ("refused.diff", "refused-launch"),
    ("twice.diff", "double-free"),
    ("crash.diff", "crash"),
    ("no_wait.cu", "race"),
    ("two_streams.cu", "race"),
];

fn read(file: &str) -> String {
    fs::read_to_string(repository().join("book/src/programs").join(file)).unwrap()
}

#[test]
fn the_first_program_passes_and_explains_itself() {
    let folder = repository().join("book/src/programs");
    let (plain, explained) = (run(&folder, "first.cu"), run(&folder, "first.cu --explain"));
    assert_eq!(
        (plain.status, plain.stdout.as_str()),
        (0, "999 squared is 998001\n")
    );
    assert_book_output("programs/first", (plain.stdout + &plain.stderr).trim_end());
    assert_book_output(
        "programs/explain",
        explained
            .stderr
            .rsplit_once("\n\n")
            .unwrap()
            .0
            .trim_matches('\n'),
    );
}

#[test]
#[ignore = "takes a quarter of a minute; .ci/run runs it"]
fn each_mistake_gets_the_finding_that_its_page_shows() {
    GALLERY.par_iter().for_each(|(file, kind)| {
        let (name, extension) = file.split_once('.').unwrap();
        let (source, text) = match (extension, read(&format!("mistakes/{file}"))) {
            ("diff", diff) => ("first.cu", patched(&read("first.cu"), &diff)),
            (_, text) => (*file, text),
        };
        let outcome = run(folder_with(&[(source, text.as_bytes())]).path(), source);
        assert!(
            outcome.stderr.starts_with(&format!("\nerror[{kind}]")),
            "{file}: {}",
            outcome.stderr
        );
        let (findings, _verdict) = outcome.stderr.rsplit_once("\n\n").unwrap();
        assert_book_output(
            &format!("programs/{name}"),
            (outcome.stdout + findings).trim_matches('\n'),
        );
    });
}
