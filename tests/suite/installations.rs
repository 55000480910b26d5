//! Other people's libraries, drivers and networks.

use std::{
    fs,
    io::{Read, Write},
    net::TcpListener,
    path::Path,
    process::Command,
    thread,
};

use tempfile::TempDir;
use warpbook::CHAPTERS;
use warpbook_course::{Report, Session, Settings, Source, Task, Verdict, present};
use warpbook_device::Compiler;

use crate::{
    cases::{CASES, first_stage, is_as_labelled},
    support::{Outcome, command, folder_with, outcome_of, run, solution, stage},
};

/// Runs a command line in an empty folder, with these variables.
fn run_with(line: &str, variables: &[(&str, &str)]) -> Outcome {
    let folder = tempfile::tempdir().unwrap();
    outcome_of(command(folder.path(), line).envs(variables.iter().copied()))
}

/// Builds a shared library from C, with the compiler that Rust links with.
fn build_library(path: &Path, code: &str) {
    let source = path.with_extension("c");
    fs::write(&source, code).unwrap();
    let mut compiler = Command::new("cc");
    compiler.args(["-shared", "-fPIC", "-w", "-o"]);
    assert!(compiler.args([path, &source]).status().unwrap().success());
}

#[track_caller]
fn assert_refused(outcome: &Outcome, words: &str) {
    let Outcome { status, stderr, .. } = outcome;
    assert!(*status == 2 && stderr.contains(words), "{status}: {stderr}");
}

#[test]
fn a_library_that_is_cut_short_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let (whole, mut start) = (Compiler::pinned().unwrap(), vec![0; 1 << 20]);
    let mut whole = fs::File::open(whole.library()).unwrap();
    whole.read_exact(&mut start).unwrap();
    fs::write(folder.path().join("libnvrtc.so.12"), start).unwrap();
    let setting = [("WARPBOOK_NVRTC", folder.path().to_str().unwrap())];
    assert_refused(&run_with("basics", &setting), "cut short");
}

#[test]
fn the_toolkits_stub_is_no_driver() {
    let folder = tempfile::tempdir().unwrap();
    let stub = "int cuDriverGetVersion() { return 34; } int cuInit() { return 34; }";
    build_library(&folder.path().join("libcuda.so"), stub);
    let setting = [("LD_LIBRARY_PATH", folder.path().to_str().unwrap())];
    let outcome = run_with("basics --stage elements", &setting);
    assert!(outcome.status == 0 && outcome.stdout.contains("on the simulator"));
    assert_refused(&run_with("basics --device 0", &setting), "stub libcuda");
}

/// A folder with the driver of a card that runs nothing, and what else `code` defines.
fn old_card(code: &str) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    let driver = code.to_owned() + include_str!("old_card.c");
    build_library(&folder.path().join("libcuda.so"), &driver);
    folder
}

fn run_on(card: &TempDir, line: &str) -> Outcome {
    run_with(line, &[("LD_LIBRARY_PATH", card.path().to_str().unwrap())])
}

#[test]
fn an_old_card_has_the_tensor_stages_judged_and_a_broken_cublas_costs_only_its_row() {
    let card = old_card("");
    let cublas = card.path().join("libcublas.so.13");
    build_library(&cublas, "int cublasCreate_v2() { return 8; }");
    let rows = |line: &str, status| {
        let outcome = run_on(&card, &format!("matmul --size 64 --json {line}"));
        assert_eq!(outcome.status, status, "{}", outcome.stderr);
        serde_json::from_str::<Report>(&outcome.stdout)
            .unwrap()
            .stages
    };

    let right = rows("--stage split", 0);
    assert_eq!(
        (right[0].verdict, right[0].timing.is_none()),
        (Verdict::Pass, true)
    );
    assert!(right[0].notes[0].ends_with("this card is sm_75"));
    // A machine with a real cuBLAS tries that too, and then gives its reason.
    assert_eq!(right[1].verdict, Verdict::Skipped);

    let kernel = card.path().join("wrong.cu");
    fs::write(&kernel, solution("matmul/split") + "mistake").unwrap();
    build_library(&cublas, "int cublasCreate_v2() { abort(); }");
    let wrong = rows(&format!("--stage split --kernel {}", kernel.display()), 1);
    assert_eq!(wrong[0].verdict, Verdict::Fail);
    assert!(wrong[1].reason.as_ref().unwrap().contains("SIGABRT"));
}

#[test]
#[ignore = "builds two programs; .ci/run runs it"]
fn another_card_leaves_hopper_to_the_simulator_and_says_so() {
    let (card, note) = (
        old_card(""),
        "needs a Hopper card, such as an H100, and this card is sm_75",
    );
    let toml = r#"about = "Clusters"
        [[problem]]
        architecture = "sm_90a"
        function = "void ranks(int* out, int n)"
        arrays.out = { length = "n" }
        simulator = { n = 4 }
        library = "rival""#;
    let answer = "void ranks(int* out, int n) { while (n--) out[n] = n % 2; }";
    let solution = "__global__ void __cluster_dims__(2) rank(int* out) { out[blockIdx.x] = __clusterRelativeBlockRank(); }
        // BEGIN SOLUTION
        void ranks(int* out, int n) { rank<<<n, 1>>>(out); }
        // END SOLUTION\n";
    let course = folder_with(&[
        ("chapters/pairs/chapter.toml", toml.as_bytes()),
        ("chapters/pairs/problem.cu", answer.as_bytes()),
        ("solutions/pairs/01_ranks.cu", solution.as_bytes()),
        ("nothing.cpp", b"int main() {}"),
    ]);
    let from = course.path().display();

    let line = format!("warpbook chapter pairs --from {from} --solution --json");
    let outcome = run_on(&card, &line);
    assert_eq!(outcome.status, 0, "{}{}", outcome.stdout, outcome.stderr);
    let rows = serde_json::from_str::<Report>(&outcome.stdout)
        .unwrap()
        .stages;
    assert!(rows[0].verdict == Verdict::Pass && rows[0].timing.is_none());
    assert!(rows[0].notes.iter().any(|it| it.ends_with(note)));
    assert_eq!(rows[1].verdict, Verdict::Skipped);

    let outcome = run_on(
        &card,
        &format!("warpbook run --json -arch=sm_90a {from}/nothing.cpp"),
    );
    assert!(outcome.status == 0 && outcome.stdout.contains(note));

    let toml = toml.replace("sm_90a", "sm_90");
    fs::write(course.path().join("chapters/pairs/chapter.toml"), toml).unwrap();
    assert_refused(
        &run_on(&card, &line),
        "line 3: the simulator cannot pose as `sm_90`",
    );
}

#[test]
#[ignore = "builds a program; .ci/run runs it"]
fn an_old_card_leaves_attention_on_tensor_cores_to_the_simulator() {
    let outcome = run_on(
        &old_card(""),
        "attention --solution --stage mma --size 16 --json",
    );
    assert_eq!(outcome.status, 0, "{}{}", outcome.stdout, outcome.stderr);
    let report: Report = serde_json::from_str(&outcome.stdout).unwrap();
    let row = &report.stages[0];
    assert!(row.verdict == Verdict::Pass && row.timing.is_none());
    assert!(row.notes[0].ends_with("needs sm_80 or later, and this card is sm_75"));
}

#[test]
fn a_card_with_a_display_gets_smaller_sizes() {
    // The card has too little memory for any of them, so the refusal tells which was chosen.
    let (plain, with_display) = (old_card(""), old_card("#define TIME_LIMIT 1\n"));
    for (line, usual, short) in [
        ("matmul", 4096, 2048),
        ("nbody --stage naive", 1 << 17, 1 << 15),
        ("nbody --stage hermite", 1 << 17, 1 << 15),
    ] {
        assert_refused(&run_on(&plain, line), &format!("--size {usual} needs"));
        assert_refused(
            &run_on(&with_display, line),
            &format!("--size {short} needs"),
        );
    }
}

#[test]
fn a_card_or_its_process_that_is_stopped_gives_no_verdict() {
    for (allocation, cause) in [("702", "drives a display"), ("raise(9)", "SIGKILL")] {
        let card = old_card(&format!("#define ALLOCATION {allocation}\n"));
        assert_refused(&run_on(&card, "basics --stage guard --size 64"), cause);
    }
}

#[test]
fn a_download_goes_through_the_proxy_that_curl_would_take() {
    // A SOCKS proxy that learns where its client wants to go, and hangs up.
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let proxy = format!("socks5h://{}", listener.local_addr().unwrap());
    let destinations = thread::spawn(move || {
        [(); 2].map(|()| {
            let (mut client, mut request) = (listener.accept().unwrap().0, [0; 300]);
            assert!(client.read(&mut request).unwrap() > 0);
            client.write_all(&[5, 0]).unwrap();
            assert!(client.read(&mut request).unwrap() > 0);
            String::from_utf8_lossy(&request[5..][..request[4].into()]).into_owned()
        })
    });
    let unused = TcpListener::bind("127.0.0.1:0").unwrap();
    let unused = format!("socks5h://{}", unused.local_addr().unwrap());
    let cache = tempfile::tempdir().unwrap();
    for (all, https) in [(&*proxy, ""), (&*unused, &*proxy)] {
        let settings = [
            ("WARPBOOK_CACHE", cache.path().to_str().unwrap()),
            ("WARPBOOK_NVRTC", "pinned"),
            ("ALL_PROXY", all),
            ("HTTPS_PROXY", https),
            ("https_proxy", ""),
            ("NO_PROXY", ""),
        ];
        let address = proxy.trim_start_matches("socks5h://");
        assert_refused(&run_with("basics", &settings), address);
    }
    assert_eq!(destinations.join().unwrap(), ["files.pythonhosted.org"; 2]);
}

/// Cases that the oldest release has been seen to trip over.
const DELICATE: [&str; 5] = [
    "histogram/int4-with-tail.cu",
    "matmul/dead-constant-overrun.cu",
    "matmul/templated-view.cu",
    "matmul/wmma-halves.cu",
    "nbody/double-pow.cu",
];

#[test]
#[ignore = "needs NVRTC 12.0 in WARPBOOK_NVRTC; .ci/run runs it"]
fn the_oldest_nvrtc_gives_the_same_verdicts() {
    let compiler = Compiler::find().unwrap();
    assert_eq!(compiler.version(), "12.0");
    let session = Session::new(compiler, Settings::default()).unwrap();
    for case in DELICATE {
        let source = Source::read(&Path::new(CASES).join(case), case).unwrap();
        let row = session
            .check(&Task::new(&stage(first_stage(case)), source))
            .unwrap();
        assert!(
            is_as_labelled(&row, &row.source.text),
            "{case}: {}",
            present::feedback(&row)
        );
    }
    for chapter in CHAPTERS {
        let Outcome {
            status,
            stdout,
            stderr,
        } = run(chapter.name);
        assert_eq!(status, 0, "{stdout}{stderr}");
    }
}
