//! Times the answer to a save in a program chapter: a build of the changed file, and all its cases.
//!
//! `cargo bench --bench save`. The goal is 5 s on 2 cores, for each built-in stage and for the
//! book's convolution assignment.

#![allow(clippy::print_stdout, reason = "a benchmark may panic")]

use std::{
    path::Path,
    process::Command,
    time::{Instant, SystemTime},
};

use anyhow::{Result, ensure};
use warpbook_course::{quantile, write_atomically};

const GOAL_SECONDS: f64 = 5.0;
const SAVES: usize = 3;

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
    let (workbook, mut slowest) = (folder.path().join("workbook"), 0.0);
    println!("{:40} first  later", "seconds");
    for (path, text) in solutions.map(|it| (it.path, it.text)).chain(example) {
        // The first may also build what all saves share.
        let first = save(&workbook, path, text)?;
        let later: Vec<f64> = (0..SAVES)
            .map(|_| save(&workbook, path, text))
            .collect::<Result<_>>()?;
        let median = quantile(&later, 0.5);
        println!("{path:40} {first:5.1}  {median:5.1}");
        slowest = median.max(slowest);
    }
    println!("The slowest median is {slowest:.1} s (the goal is {GOAL_SECONDS} s).");
    ensure!(slowest <= GOAL_SECONDS, "the goal was missed");
    Ok(())
}
