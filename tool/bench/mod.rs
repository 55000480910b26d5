//! `warpbook bench`: every figure in the book, measured in one run.

mod measure;
mod pages;
mod peers;
mod plots;
mod record;
mod targets;

use std::{
    num::NonZeroUsize,
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Result, ensure};
use warpbook_course::{present, write_atomically};

pub use pages::markdown;
use record::Record;

/// The options of `warpbook bench`.
#[derive(clap::Args)]
pub struct Arguments {
    /// Measure only these chapters, and keep the other figures that the file has
    #[arg(value_name = "CHAPTER")]
    chapters: Vec<String>,
    /// The JSON file to write
    #[arg(long, value_name = "FILE", default_value = "bench.json")]
    out: PathBuf,
    /// Replace that file if it exists
    #[arg(long)]
    force: bool,
    /// The GPU to measure
    #[arg(long, value_name = "N", default_value_t = 0)]
    device: u32,
    /// Prepare so many program chapters' runs at once. Each may take 12 GiB of memory
    #[arg(long, value_name = "N", default_value = "1")]
    jobs: NonZeroUsize,
    /// The commit to record [default: what git says in this folder]
    #[arg(long, value_name = "HASH")]
    commit: Option<String>,
    /// Measure nothing: write the book's tables and plots beside this file of results
    #[arg(long, value_name = "FILE", conflicts_with_all = ["chapters", "out", "force", "device", "jobs", "commit"])]
    render: Option<PathBuf>,
}

/// A generated file: its path below the folder of results, and its text.
type Page = (String, String);

/// Measures, or renders. The exit status is 1 if a command did not pass.
pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    if let Some(path) = &arguments.render {
        return render(path).map(|()| ExitCode::SUCCESS);
    }
    let out = arguments.out.display();
    ensure!(
        arguments.force || !arguments.out.exists(),
        "{out} exists; choose another --out, or add --force"
    );
    let record = measure::all(arguments)?;

    let failures = record.runs.iter().filter_map(|run| match &run.report {
        Ok(report) if report.is_success() => None,
        Ok(_) => Some(format!("`{}` did not pass.\n", run.command)),
        Err(cause) => Some(format!("`{}` did not run: {cause}\n", run.command)),
    });
    let failures: String = failures.collect();
    let skipped = record
        .cub
        .as_ref()
        .err()
        .map(|cause| format!("CUB was skipped: {cause}\n"));
    let table = present::table(&targets::HEADINGS, &targets::rows(&record));
    let skipped = skipped.unwrap_or_default();
    present::print(&format!(
        "{table}\n{skipped}{failures}All the figures are in {out}.\n"
    ))?;
    Ok(ExitCode::from(u8::from(!failures.is_empty())))
}

fn render(path: &Path) -> Result<()> {
    let record = Record::read(path)?;
    for (file, text) in pages::all(&record).into_iter().chain(plots::all(&record)?) {
        write_atomically(&path.with_file_name(file), text.as_bytes())?;
    }
    Ok(())
}
