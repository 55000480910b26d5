//! `warpbook bench`: every figure in the book, measured in one run.

mod pages;
mod peers;
mod plots;
mod record;
mod targets;

use std::{
    path::{Path, PathBuf},
    process::{Command, ExitCode},
};

use anyhow::{Context, Result, bail, ensure};
use warpbook_course::{
    Report,
    ceiling::{self, Ceiling},
    present, write_atomically,
};
use warpbook_device::{Compiler, Device, DeviceId};

pub use pages::markdown;
use record::{Measurement, Record};

/// The options of `warpbook bench`.
#[derive(clap::Args)]
pub struct Arguments {
    /// The JSON file to write
    #[arg(long, value_name = "FILE", default_value = "bench.json")]
    out: PathBuf,
    /// Replace that file if it exists
    #[arg(long)]
    force: bool,
    /// The GPU to measure
    #[arg(long, value_name = "N", default_value_t = 0)]
    device: u32,
    /// The commit to record [default: what git says in this folder]
    #[arg(long, value_name = "HASH")]
    commit: Option<String>,
    /// Measure nothing: write the book's tables and plots beside this file of results
    #[arg(long, value_name = "FILE", conflicts_with_all = ["out", "force", "device", "commit"])]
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
    let record = measure(arguments)?;
    write_atomically(
        &arguments.out,
        (serde_json::to_string(&record)? + "\n").as_bytes(),
    )?;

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

fn measure(arguments: &Arguments) -> Result<Record> {
    let id = DeviceId::Gpu(arguments.device);
    let card = Device::describe(id).context("only a GPU can be timed")?;
    let compiler = Compiler::find()?;
    let progress = present::spinner();

    progress.set_message("the card's ceilings");
    let device = Device::open(id)?;
    let ceilings = [Ceiling::Read, Ceiling::Fp32, Ceiling::Fp64].into_iter();
    let ceilings = ceilings.map(|kind| Ok((kind, ceiling::measure(kind, &device, &compiler)?)));
    let ceilings = ceilings.collect::<Result<_>>()?;
    drop(device);

    let runs = targets::commands().into_iter().map(|command| {
        progress.set_message(command.clone());
        // A size that a small card refuses does not end the other measurements.
        let report = run_chapter(&command, arguments.device).map_err(|error| format!("{error:#}"));
        Measurement { command, report }
    });
    let runs = runs.collect();

    progress.set_message("CUB");
    let driver = warpbook_device::driver_version().unwrap_or_default();
    Ok(Record {
        schema: record::SCHEMA,
        card: card.name.clone(),
        driver: format!("CUDA {}.{}", driver / 1000, driver % 1000 / 10),
        compiler: compiler.version(),
        commit: arguments.commit.clone().or_else(commit),
        ceilings,
        cub: peers::cub(&card, arguments.device).map_err(|error| format!("{error:#}")),
        runs,
    })
}

/// Runs a chapter's binary as a user would, so that the recorded command repeats the figure.
fn run_chapter(command: &str, device: u32) -> Result<Report> {
    let (name, options) = command.split_once(' ').unwrap_or((command, ""));
    let output = crate::chapter::binary(name, |binary| {
        binary.args(options.split_whitespace());
        binary
            .args(["--solution", "--json", "--device", &device.to_string()])
            .output()
    })?;
    match output.status.code() {
        Some(0 | 1) => Ok(serde_json::from_slice(&output.stdout)?),
        _ => bail!("{}", String::from_utf8_lossy(&output.stderr).trim()),
    }
}

fn commit() -> Option<String> {
    let output = Command::new("git")
        .args(["describe", "--always", "--dirty"])
        .output()
        .ok()?;
    output
        .status
        .success()
        .then(|| String::from_utf8_lossy(&output.stdout).trim().to_owned())
}

fn render(path: &Path) -> Result<()> {
    let record = Record::read(path).with_context(|| format!("cannot use {}", path.display()))?;
    for (file, text) in pages::all(&record).into_iter().chain(plots::all(&record)?) {
        write_atomically(&path.with_file_name(file), text.as_bytes())?;
    }
    Ok(())
}
