//! The settings for clangd.

use std::{env, fs, path::Path, process::Command};

use rayon::prelude::*;
use walkdir::WalkDir;

use super::{BASE, Folder, assert_has};

/// The errors that clangd reports in a file, one a line.
fn errors(file: &Path) -> String {
    let output = Command::new(env::var_os("CLANGD").unwrap_or("clangd".into()))
        .arg(format!("--check={}", file.display()))
        .args(["--check-lines=1", "--log=error"])
        .output()
        .expect("clangd should be on the PATH");
    let errors = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.success(), errors.is_empty(), "{errors}");
    errors
}

#[test]
fn a_clone_has_the_settings_of_a_whole_handout() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(".clangd");
    let settings = Folder::workbook("").read(".clangd");
    if env::var("INSTA_UPDATE").is_ok_and(|value| value == "always") {
        fs::write(&path, &settings).unwrap();
    }
    let kept = fs::read_to_string(path).unwrap().replace("\r\n", "\n");
    assert_eq!(kept, settings, "INSTA_UPDATE=always rewrites .clangd");
}

#[test]
#[ignore = "needs clangd; .ci/run runs it"]
fn clangd_finds_no_error_in_any_stub_but_does_find_a_real_one() {
    let book = Folder::workbook("--no-solutions");
    let entries = WalkDir::new(book.path("kernels")).into_iter();
    let mut stubs = Vec::from_iter(entries.map(|it| it.unwrap().into_path()));
    stubs.retain(|it| it.is_file());
    assert!(stubs.len() > 60);
    let found = stubs.par_iter().map(|it| (it, errors(it)));
    let found: Vec<_> = found.filter(|(_, errors)| !errors.is_empty()).collect();
    assert!(found.is_empty(), "{found:#?}");

    // This stage's host defines no THREADS, and a kernel cannot call the runtime.
    let wrong =
        "__global__ void f(int* a) { a[threadIdx.w] = 1; a[0] = THREADS; cudaMemset(a, 0, 4); }";
    book.write(BASE, wrong);
    let errors = errors(&book.path(BASE));
    for name in ["'w'", "'THREADS'", "'cudaMemset'"] {
        assert_has(&errors, name);
    }
}
