//! The command line that every chapter binary shares, tried through `histogram`.

use std::fs;

use crate::support::{assert_book_output, command, folder_with, run, run_in, solution, stage};

#[test]
fn help_lists_the_options_and_stages() {
    assert_book_output("reference/help", &run("histogram --help").stdout);
}

#[test]
fn a_wrong_call_exits_2_and_names_the_cause() {
    let calls = [
        "--stage tunde",
        "--size 0",
        "--size -5",
        "--size 4x4",
        "--size 99999999999",
        "--size 99999999999999999999999",
        "--bins 0",
        "--bins 4097",
        "--device gpu",
        "--device 0,sim",
        "--threads 100",
        "--stage base --unroll 2",
        "--exercise",
        "--exercise --solution",
        "--kernel mine.cu",
        "--stage base --kernel missing.cu",
        "--stage base --kernel .",
    ];
    let transcript = calls.map(|call| {
        let outcome = run(&format!("histogram {call}"));
        assert_eq!((outcome.status, outcome.stdout.as_str()), (2, ""), "{call}");
        format!(
            "$ histogram {call}\n{}\n",
            outcome.stderr.lines().next().unwrap()
        )
    });
    insta::assert_snapshot!(transcript.concat());
}

#[test]
fn a_missing_gpu_or_compiler_is_a_broken_set_up() {
    let outcome = run("histogram --device 0");
    assert!(outcome.status == 2 && outcome.stderr.contains("there is no GPU 0"));

    let folder = tempfile::tempdir().unwrap();
    let mut command = command(folder.path(), "histogram");
    let output = command.env("WARPBOOK_NVRTC", "nowhere").output().unwrap();
    assert_eq!(output.status.code(), Some(2));
    assert!(String::from_utf8_lossy(&output.stderr).contains("WARPBOOK_NVRTC is set to nowhere"));
}

#[test]
fn the_workbooks_mode_chooses_the_kernels_from_any_folder_inside() {
    let stub = stage("histogram/base").solution().unwrap().stub();
    let folder = folder_with(&[
        (
            "warpbook.toml",
            b"\xEF\xBB\xBFformat = 1\r\nmode = 'exercise'\r\n",
        ),
        ("kernels/histogram/01_base.cu", stub.as_bytes()),
    ]);
    let inside = folder.path().join("kernels/histogram");
    let outcome = run_in(&inside, "histogram --stage base");
    assert_eq!(outcome.status, 1);
    insta::assert_snapshot!(outcome.stdout);
    assert_eq!(
        run_in(&inside, "histogram --stage base --solution").status,
        0
    );

    fs::write(inside.join("01_base.cu"), solution("histogram/base")).unwrap();
    assert_eq!(run_in(&inside, "histogram --stage base").status, 0);
}
