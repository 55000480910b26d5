//! The `warpbook` command, run as its users run it.

mod class;
#[cfg(target_os = "linux")]
mod course;
mod editor;
mod exports;
mod grade;
mod gradebook;
#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod gradescope;
mod handins;
mod handout;
#[cfg(target_os = "linux")]
mod hostile;
mod keeping;
mod lesson;
mod marking;
mod routes;
mod stored;
mod student;
#[cfg(target_os = "linux")]
mod trouble;
#[cfg(target_os = "linux")]
mod watch;

use std::{
    fs,
    path::{Path, PathBuf},
};

use tempfile::TempDir;
use warpbook_course::write_atomically;

use crate::support::{Outcome, run_in};

const BASE: &str = "kernels/histogram/01_base.cu";
/// A shell command after which no file can grow.
#[cfg(unix)]
const FULL_DISK: &str = "trap '' XFSZ; ulimit -f 0";

/// A temporary folder to run commands in.
struct Folder(TempDir);

impl Folder {
    fn empty() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// A workbook, made by `init` with these options.
    fn workbook(options: &str) -> Self {
        let folder = Self::empty();
        folder.succeeds(&format!("init . {options}"));
        folder
    }

    fn root(&self) -> &Path {
        self.0.path()
    }

    fn path(&self, file: &str) -> PathBuf {
        self.root().join(file)
    }

    #[track_caller]
    fn read(&self, file: &str) -> String {
        fs::read_to_string(self.path(file)).unwrap()
    }

    fn write(&self, file: &str, contents: impl AsRef<[u8]>) {
        write_atomically(&self.path(file), contents.as_ref()).unwrap();
    }

    fn run(&self, arguments: &str) -> Outcome {
        run_in(self.root(), &format!("warpbook {arguments}"))
    }

    /// The output of a command that must end with status 0.
    #[track_caller]
    fn succeeds(&self, arguments: &str) -> String {
        let outcome = self.run(arguments);
        assert_eq!(outcome.status, 0, "{}{}", outcome.stdout, outcome.stderr);
        outcome.stdout
    }

    /// Demands status 2, and an error with these words.
    #[track_caller]
    fn refuses(&self, arguments: &str, words: &str) {
        let outcome = self.run(arguments);
        assert_eq!(outcome.status, 2, "{arguments}: {}", outcome.stdout);
        assert_has(&outcome.stderr, words);
    }
}

#[track_caller]
fn assert_has(text: &str, words: &str) {
    assert!(text.contains(words), "no `{words}` in:\n{text}");
}
