//! What the tests share: judging a kernel in this process, and running the binaries.

use std::{path::Path, process::Command};

use serde_json::Value;
use tempfile::TempDir;
use warpbook::CHAPTERS;
use warpbook_course::{Kind, Row, Session, Settings, Source, Stage, Task, Verdict, present};
use warpbook_device::Compiler;

/// The stage named `chapter/stage`.
pub fn stage(path: &str) -> Stage {
    let (chapter, stage) = path.split_once('/').unwrap();
    let mut chapters = warpbook::catalogue().iter();
    let chapter = chapters.find(|it| it.name == chapter).unwrap();
    chapter.stage(stage).unwrap()
}

/// Every stage that has a kernel to write, with its name as `chapter/stage`.
pub fn exercises() -> Vec<(String, Stage)> {
    let chapters = CHAPTERS.iter().flat_map(|chapter| {
        let stages = chapter.exercises().into_iter();
        stages.map(|stage| (format!("{}/{}", chapter.name, stage.name), stage))
    });
    chapters.collect()
}

/// The text of that stage's solution.
pub fn solution(path: &str) -> String {
    stage(path).solution().unwrap().source().text
}

/// Judges `text` as that stage's kernel file, without the large cases.
pub fn check(path: &str, text: &str) -> Row {
    check_as(&stage(path), text)
}

/// The same, for a stage that the test has made or changed.
pub fn check_as(stage: &Stage, text: &str) -> Row {
    check_in(&session().quick(), stage, text)
}

/// Like [`check`], with the large cases too, and even if the stage needs MPI.
pub fn check_in_full(path: &str, text: &str) -> Row {
    check_in(&session(), &stage(path).needs(|_| Ok(())), text)
}

fn session() -> Session {
    Session::new(Compiler::pinned().unwrap(), Settings::default()).unwrap()
}

fn check_in(session: &Session, stage: &Stage, text: &str) -> Row {
    let source = Source::decode("kernel.cu", text.as_bytes());
    session.check(&Task::new(stage, source)).unwrap()
}

/// Demands a pass.
#[track_caller]
pub fn assert_passes(row: &Row) {
    assert_eq!(
        row.verdict,
        Verdict::Pass,
        "{}: {}",
        row.name,
        present::feedback(row)
    );
}

/// Demands that the stage's solution, with the first `old` replaced by `new`, gets a finding of
/// one of these kinds.
#[track_caller]
pub fn assert_rejects(path: &str, old: &str, new: &str, kinds: &[Kind]) {
    let text = solution(path);
    assert!(text.contains(old), "{path} has no `{old}`");
    let row = check(path, &text.replacen(old, new, 1));
    let found = row
        .findings
        .iter()
        .any(|finding| kinds.contains(&finding.kind));
    assert!(
        found,
        "{path} with `{new}` for `{old}`: {}\n{}",
        row.verdict,
        present::feedback(&row)
    );
}

/// Demands that `text` is right as that stage's kernel, but misses a technique goal.
#[track_caller]
pub fn assert_misses_technique(path: &str, text: &str) {
    let row = check(path, text);
    let missed = row.verdict == Verdict::Fail && row.is_right();
    assert!(
        missed,
        "{path}: {} {:?}\n{}",
        row.verdict,
        row.goals,
        present::feedback(&row)
    );
}

/// What a binary did.
pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

/// A command for one of the workbook's binaries, in `folder`, with no GPU and no colour.
pub fn command(folder: &Path, line: &str) -> Command {
    // Fetched here, so that no binary's output tells of the download.
    Compiler::pinned().unwrap();
    let mut words = line.split_whitespace();
    let binary = Path::new(env!("CARGO_BIN_EXE_warpbook")).with_file_name(words.next().unwrap());
    let mut command = Command::new(binary);
    command.args(words).current_dir(folder);
    command
        .env("CUDA_VISIBLE_DEVICES", "")
        .env("NO_COLOR", "1")
        .env("COLUMNS", "100");
    if std::env::var_os("WARPBOOK_NVRTC").is_none() {
        command.env("WARPBOOK_NVRTC", "pinned");
    }
    if std::env::var_os("WARPBOOK_NVCC").is_none() {
        command.env("WARPBOOK_NVCC", "pinned");
    }
    command
}

/// Runs a command line, such as `histogram --stage base`, in `folder`.
pub fn run_in(folder: &Path, line: &str) -> Outcome {
    outcome_of(&mut command(folder, line))
}

/// Runs a command line in `folder`, in a shell that has first run `setting`, such as a `ulimit`.
#[cfg(unix)]
pub fn run_after(folder: &Path, setting: &str, line: &str) -> Outcome {
    let (inner, mut shell) = (command(folder, line), Command::new("sh"));
    shell.args(["-c", &format!("{setting}; exec \"$@\""), "sh"]);
    shell.arg(inner.get_program()).args(inner.get_args());
    shell.envs(inner.get_envs().filter_map(|(name, it)| Some((name, it?))));
    outcome_of(shell.current_dir(folder))
}

/// Runs a command to its end.
pub fn outcome_of(command: &mut Command) -> Outcome {
    let output = command.output().unwrap();
    Outcome {
        status: output.status.code().unwrap(),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

/// Runs a command line in an empty folder, where the built-in solutions are used.
pub fn run(line: &str) -> Outcome {
    run_in(tempfile::tempdir().unwrap().path(), line)
}

/// Demands that `text` is the content of `book/src/output/NAME.txt`, which the book includes.
/// With `INSTA_UPDATE=always` it rewrites the file, as insta does its snapshots.
#[track_caller]
pub fn assert_book_output(name: &str, text: &str) {
    assert_book_file(&format!("output/{name}.txt"), text);
}

/// The same, for any file below `book/src`.
#[track_caller]
pub fn assert_book_file(name: &str, text: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("book/src/{name}"));
    if std::env::var("INSTA_UPDATE").is_ok_and(|value| value == "always") {
        warpbook_course::write_atomically(&path, text.as_bytes()).unwrap();
    }
    let kept = Source::read(&path, name)
        .map(|it| it.text)
        .unwrap_or_default();
    let difference = similar::TextDiff::from_lines(kept.as_str(), text);
    assert!(
        kept == text,
        "{} differs:\n{}",
        path.display(),
        difference.unified_diff()
    );
}

/// A temporary folder with these files in it.
pub fn folder_with(files: &[(&str, &[u8])]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        warpbook_course::write_atomically(&folder.path().join(name), bytes).unwrap();
    }
    folder
}

/// Runs `histogram --stage base` on this kernel, with further options.
pub fn judge(kernel: &str, options: &str) -> Outcome {
    let folder = folder_with(&[("mine.cu", kernel.as_bytes())]);
    run_in(
        folder.path(),
        &format!("histogram --stage base --kernel mine.cu {options}"),
    )
}

/// The report that a binary printed with `--json`.
pub fn json_of(outcome: &Outcome) -> Value {
    serde_json::from_str(&outcome.stdout).unwrap_or_else(|_| panic!("{}", outcome.stderr))
}

/// `text` after a diff whose hunks have no line numbers.
pub fn patched(text: &str, diff: &str) -> String {
    diff.split("@@\n").fold(text.to_owned(), |text, hunk| {
        let without = |mark: char| -> String {
            let kept = hunk
                .split_inclusive('\n')
                .filter(|it| !it.starts_with(mark));
            kept.map(|line| &line[1..]).collect()
        };
        assert!(text.contains(&without('+')), "{hunk}");
        text.replacen(&without('+'), &without('-'), 1)
    })
}
