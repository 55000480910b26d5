//! Several files, options and the cache; and what is said when a program cannot be built.

use std::{fs, os::unix::fs::PermissionsExt};

use super::{run, runner};
use crate::support::{command, folder_with, json_of, outcome_of};

const MAIN: &str = r#"
#include <cstdio>
#include "near.h"
#include <far.h>
extern "C" int from_c(void);
int main() { printf("%d %d %d %s %ld %s\n", NEAR, FAR, on_device(from_c()), WORDS, __cplusplus, __FILE__); }
"#;

const KERNEL: &str = r#"
static __managed__ int result;
static __global__ void twice(int value) { result = 2 * value; }
int on_device(int value) { twice<<<1, 1>>>(value); cudaDeviceSynchronize(); return result; }
"#;

#[test]
fn files_and_options_reach_the_compiler_as_text_and_a_changed_header_rebuilds() {
    let odd = "a $(b) `c` 'd' \"é\"";
    let saved_on_windows = [&[0xef, 0xbb, 0xbf], KERNEL.replace('\n', "\r\n").as_bytes()].concat();
    let folder = folder_with(&[
        (&format!("{odd}/main.cpp"), MAIN.as_bytes()),
        (
            &format!("{odd}/near.h"),
            b"#define NEAR 1\nint on_device(int);\n",
        ),
        (&format!("{odd}/inner/far.h"), b"#define FAR 2\n"),
        ("kernel.cu", &saved_on_windows),
        (
            "plain.c",
            b"int from_c(void) { int class = 21; return class; }\n",
        ),
    ]);
    let output = || {
        let mut command = runner(folder.path(), "kernel.cu plain.c -std=c++20");
        command
            .arg(format!("{odd}/main.cpp"))
            .arg(format!("-I{odd}/inner"));
        let outcome = outcome_of(command.args(["-D", "WORDS=\"x, $y; z\""]));
        assert_eq!(outcome.status, 0, "{}", outcome.stderr);
        outcome.stdout
    };
    assert_eq!(output(), format!("1 2 42 x, $y; z 202002 {odd}/main.cpp\n"));
    fs::write(
        folder.path().join(odd).join("inner/far.h"),
        "#define FAR 3\n",
    )
    .unwrap();
    assert!(output().starts_with("1 3 42 "));
}

#[test]
fn a_program_that_does_not_build_gets_its_line() {
    let folder = folder_with(&[
        ("header.cu", b"#include \"mine.h\"\nint main() {}\n"),
        ("mine.h", b"\n\nint x = missing;\n"),
        (
            "undefined.cpp",
            b"int helper(int);\nint main() {\n  return helper(1);\n}\n",
        ),
        ("library.cpp", b"\n#include <cublas_v2.h>\nint main() {}\n"),
    ]);
    for (source, kind, file, line, words) in [
        ("header.cu", "compile", "mine.h", 3, "missing"),
        (
            "undefined.cpp",
            "compile",
            "undefined.cpp",
            3,
            "`helper(int)` is used",
        ),
        (
            "library.cpp",
            "unsupported",
            "library.cpp",
            2,
            "cublas_v2.h",
        ),
    ] {
        let outcome = run(folder.path(), &format!("--json {source}"));
        let finding = &json_of(&outcome)["findings"][0];
        assert_eq!(
            (
                outcome.status,
                &finding["kind"],
                &finding["file"],
                &finding["line"]
            ),
            (1, &kind.into(), &file.into(), &line.into())
        );
        assert!(
            finding["message"].as_str().unwrap().contains(words),
            "{finding}"
        );
    }
}

#[test]
fn a_beginners_compile_error_gets_a_line_of_help() {
    let folder = folder_with(&[("a.cu", b"int main() { cudaDeviceSynchronise(); }\n")]);
    assert_eq!(
        json_of(&run(folder.path(), "--json a.cu"))["findings"][0]["cure"],
        "Did you mean `cudaDeviceSynchronize`? Capitals and underscores count."
    );
}

#[test]
fn a_wrong_call_or_set_up_is_named_and_is_no_verdict() {
    let folder = folder_with(&[
        ("a.cpp", b"int main() {}\n"),
        ("a.h", b""),
        ("new-g++", b"#!/bin/sh\necho 99.1.0\n"),
    ]);
    let new = folder.path().join("new-g++");
    fs::set_permissions(&new, fs::Permissions::from_mode(0o755)).unwrap();
    for (words, (setting, value), cause) in [
        ("b.cu", ("", ""), "cannot read b.cu"),
        ("a.h", ("", ""), "is not a source file"),
        (
            "a.cpp -I nowhere",
            ("", ""),
            "cannot open the folder nowhere",
        ),
        ("a.cpp -l nowhere", ("", ""), "cannot find -lnowhere"),
        ("a.cpp --device 0", ("", ""), "there is no GPU 0"),
        ("a.cpp", ("PATH", ""), "g++ was not found. Install one"),
        (
            "a.cpp",
            ("NVCC_CCBIN", new.to_str().unwrap()),
            "99.1.0, which is too new",
        ),
        ("a.cpp", ("WARPBOOK_NVCC", "a.h"), "no usable nvcc"),
        (
            "a.cpp",
            ("TMPDIR", "nowhere"),
            "cannot make a temporary folder",
        ),
    ] {
        let setting = (!setting.is_empty()).then_some((setting, value));
        let outcome = outcome_of(runner(folder.path(), words).envs(setting));
        assert!(
            outcome.status == 2 && outcome.stderr.contains(cause),
            "{words}: {}",
            outcome.stderr
        );
    }
    let doctor = outcome_of(command(folder.path(), "warpbook doctor").env("NVCC_CCBIN", &new));
    let said = Vec::from_iter(doctor.stdout.split_whitespace()).join(" ");
    assert!(
        said.contains("nvcc ok 13.4") && said.contains("too new for nvcc"),
        "{said}"
    );
}
