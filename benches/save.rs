//! Times the answer to a save in a program chapter: a build of the changed file, and all its cases.
//!
//! `cargo bench --bench save`. It times each built-in stage, and the book's convolution assignment.
//! The goals are for 2 cores.

#![allow(clippy::print_stdout, reason = "a benchmark may panic")]

use std::{
    path::Path,
    process::Command,
    time::{Instant, SystemTime},
};

use anyhow::{Result, ensure};
use warpbook_course::{quantile, write_atomically};

/// How often a save is timed again if it misses its goal. It may have built what all saves share.
const REPEATS: usize = 3;

/// The seconds in which the file at this path should be checked.
fn goal(path: &str) -> f64 {
    match path.split('/').next() {
        Some("scan" | "stencil" | "sorting" | "sparse") => 6.0,
        Some("attention" | "hopper") => 10.0,
        _ => 5.0,
    }
}

macro_rules! example {
    ($($folder:literal $file:literal),*) => {
        [$((concat!($folder, "/convolution/", $file), include_str!(concat!("../book/src/instructors/example/", $file)))),*]
    };
}

const EXAMPLE: [(&str, &str); 4] = example![
    "chapters" "chapter.toml", "chapters" "problem.cu", "solutions" "01_naive.cu", "solutions" "02_tiled.cu"
];

fn warpbook(folder: &Path, arguments: &[&str]) -> Result<()> {
    let mut command = Command::new(env!("CARGO_BIN_EXE_warpbook"));
    let output = command.args(arguments).current_dir(folder).output()?;
    let said = [output.stdout, output.stderr].concat();
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&said)
    );
    Ok(())
}

/// Checks a text of the solution that no cache has seen.
fn save(workbook: &Path, path: &str, solution: &str) -> Result<f64> {
    let serial = SystemTime::UNIX_EPOCH.elapsed()?.as_nanos() as u64;
    let text = format!("{solution}\nunsigned long long serial_number = {serial}ull;\n");
    write_atomically(&workbook.join("kernels").join(path), text.as_bytes())?;
    let start = Instant::now();
    warpbook(workbook, &["check", path, "--device", "sim"])?;
    Ok(start.elapsed().as_secs_f64())
}

fn main() -> Result<()> {
    let folder = tempfile::tempdir()?;
    for (path, text) in EXAMPLE {
        write_atomically(&folder.path().join("course").join(path), text.as_bytes())?;
    }
    let built_in = warpbook::catalogue().iter().filter(|it| it.is_program());
    let names = Vec::from_iter(built_in.clone().map(|it| it.name).chain(["convolution"]));
    let chapters = names.join(",");
    warpbook(
        folder.path(),
        &[
            "init",
            "workbook",
            "--from",
            "course",
            "--chapters",
            &chapters,
        ],
    )?;

    let solutions = built_in
        .flat_map(|it| it.exercises())
        .filter_map(|it| it.solution());
    let example = EXAMPLE
        .iter()
        .filter_map(|&(path, text)| Some((path.strip_prefix("solutions/")?, text)));
    let (workbook, mut misses) = (folder.path().join("workbook"), Vec::new());
    println!("{:40} {:>5} {:>5}", "seconds", "took", "goal");
    for (path, text) in solutions.map(|it| (it.path, it.text)).chain(example) {
        let (mut seconds, goal) = (save(&workbook, path, text)?, goal(path));
        if seconds > goal {
            let again = (0..REPEATS).map(|_| save(&workbook, path, text));
            seconds = quantile(&again.collect::<Result<Vec<_>>>()?, 0.5);
        }
        println!("{path:40} {seconds:5.1} {goal:5.0}");
        misses.extend((seconds > goal).then_some(path));
    }
    ensure!(misses.is_empty(), "these missed: {}", misses.join(", "));
    Ok(())
}
