//! Grades a class whose files all differ, so that no two share a check.
//!
//! `cargo bench --bench grading -- [STUDENTS]`. The goal is 100 students in 15 minutes on 2 cores.

#![allow(clippy::print_stdout, reason = "a benchmark may panic")]

use std::{env, process::Command, time::Instant};

use anyhow::{Result, ensure};
use serde_json::Value;
use warpbook::CHAPTERS;
use warpbook_course::write_atomically;

const GRADED: [&str; 3] = ["histogram", "matmul", "nbody"];
const GOAL_SECONDS_EACH: f64 = 9.0;

/// Most kernels are right, which is the longest check. One in ten lacks a barrier, if it had one,
/// and one in fifty never ends.
fn kernel(solution: &str, serial: usize) -> String {
    let text = match serial % 50 {
        7 => solution.replacen("\n{\n", "\n{\n    while (clock64() >= 0) {}\n", 1),
        slip if slip % 10 == 3 => solution.replacen("__syncthreads();", "", 1),
        _ => solution.to_owned(),
    };
    format!("{text}\n__device__ int serial_number = {serial};\n")
}

fn main() -> Result<()> {
    let students: usize = env::args().find_map(|it| it.parse().ok()).unwrap_or(100);
    let class = tempfile::tempdir()?;
    let names: Vec<String> = (0..students).map(|it| format!("student{it:03}")).collect();
    let chapters = CHAPTERS.iter().filter(|it| GRADED.contains(&it.name));
    let stages = chapters.flat_map(|chapter| chapter.exercises());
    let solutions: Vec<_> = stages.filter_map(|stage| stage.solution()).collect();
    for (student, name) in names.iter().enumerate() {
        for (stage, solution) in solutions.iter().enumerate() {
            let path = class.path().join(name).join("kernels").join(solution.path);
            write_atomically(&path, kernel(solution.text, student + stage).as_bytes())?;
        }
    }

    let start = Instant::now();
    let output = Command::new(env!("CARGO_BIN_EXE_warpbook"))
        .args([
            "grade",
            "--json",
            "--jobs",
            "2",
            "--stages",
            &GRADED.join(","),
        ])
        .args(&names)
        .current_dir(class.path())
        .output()?;
    let seconds = start.elapsed().as_secs_f64();
    ensure!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );

    let sheet: Value = serde_json::from_slice(&output.stdout)?;
    let rows = sheet["students"].as_array().into_iter().flatten();
    let cells: Vec<&Value> = rows
        .filter_map(|it| it["stages"].as_array())
        .flatten()
        .collect();
    for verdict in ["pass", "technique", "fail", "review", "skipped"] {
        let count = cells.iter().filter(|it| it["verdict"] == verdict).count();
        println!("{count:6} {verdict}");
    }
    let (stages, goal) = (solutions.len(), GOAL_SECONDS_EACH * students as f64);
    println!("{students} students, {stages} stages, 2 jobs: {seconds:.0} s (the goal is {goal} s)");
    ensure!(seconds <= goal, "the goal was missed");
    Ok(())
}
