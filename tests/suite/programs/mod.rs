//! `warpbook run`: whole programs, built by the pinned nvcc.

mod building;
mod gallery;
mod hopper;
mod running;
mod verdicts;

use std::{path::Path, process::Command, sync::Once};

use crate::support::{Outcome, command, outcome_of};

/// `warpbook run` with these further words, in `folder`.
fn runner(folder: &Path, words: &str) -> Command {
    // So that no test's output tells of the download.
    static FETCHED: Once = Once::new();
    FETCHED.call_once(|| {
        let first = outcome_of(&mut command(
            repository(),
            "warpbook run book/src/programs/first.cu",
        ));
        assert_eq!(first.status, 0, "{}", first.stderr);
    });
    command(folder, &format!("warpbook run {words}"))
}

fn run(folder: &Path, words: &str) -> Outcome {
    outcome_of(&mut runner(folder, words))
}

fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}
