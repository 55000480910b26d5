//! Running the benchmark's commands on a card.

use std::{
    env,
    path::Path,
    process::Command,
    sync::{Mutex, PoisonError},
};

use anyhow::{Context, Result, bail, ensure};
use rayon::{ThreadPoolBuilder, prelude::*};
use warpbook_course::{
    Report,
    ceiling::{self, Ceiling},
    present,
};
use warpbook_device::{Compiler, Device, DeviceId};

use super::{
    Arguments, peers,
    record::{self, Measurement, Record},
    targets,
};
use crate::exercise;

/// Names the file through which programs take turns at timing, as `harness/card.h` says.
const TURNS: &str = "WARPBOOK_TURNS";

/// Measures what the arguments ask for. The file is written after each command, so that an
/// interrupted run keeps what it has.
pub fn all(arguments: &Arguments) -> Result<Record> {
    let chosen = arguments.chapters.iter();
    let chosen = chosen.map(|it| Ok(exercise::chapter(it)?.name));
    let chosen = chosen.collect::<Result<Vec<_>>>()?;
    let is_chosen = |chapter: &str| chosen.is_empty() || chosen.contains(&chapter);

    let id = DeviceId::Gpu(arguments.device);
    let card = Device::describe(id).context("only a GPU can be timed")?;
    let progress = present::spinner();
    let commit = arguments.commit.clone().or_else(commit);
    let mut record = match !chosen.is_empty() && arguments.out.exists() {
        true => Record::read(&arguments.out)?,
        false => {
            progress.set_message("the card's ceilings");
            blank_record(id, &card.name, commit.clone())?
        }
    };
    ensure!(
        record.card == card.name,
        "{} has the figures of another card, {}; choose another --out",
        arguments.out.display(),
        record.card
    );
    if is_chosen("histogram") {
        progress.set_message("CUB");
        record.cub = peers::cub(&card, arguments.device).map_err(|error| format!("{error:#}"));
    }

    let record = Mutex::new(record);
    let turns = tempfile::NamedTempFile::new().context("cannot make a temporary file")?;
    let measure = |command: &String| {
        progress.set_message(command.clone());
        let report = run(command, arguments.device, turns.path());
        let mut record = record.lock().unwrap_or_else(PoisonError::into_inner);
        record.add(Measurement {
            command: command.clone(),
            // A size that a small card refuses does not end the other measurements.
            report: report.map_err(|error| format!("{error:#}")),
            commit: commit.clone(),
        });
        record.write(&arguments.out)
    };
    let commands = targets::commands().into_iter();
    let (programs, kernels): (Vec<_>, Vec<_>) = commands
        .filter(|it| is_chosen(targets::chapter_of(it)))
        .partition(|it| is_program(it));
    kernels.iter().try_for_each(measure)?;
    let jobs = ThreadPoolBuilder::new().num_threads(arguments.jobs.get());
    jobs.build()?
        .install(|| programs.iter().par_bridge().try_for_each(measure))?;
    Ok(record.into_inner().unwrap_or_else(PoisonError::into_inner))
}

/// A record with the card's ceilings, and no run yet.
fn blank_record(id: DeviceId, card: &str, commit: Option<String>) -> Result<Record> {
    let (compiler, device) = (Compiler::find()?, Device::open(id)?);
    let ceilings = [Ceiling::Read, Ceiling::Fp32, Ceiling::Fp64].into_iter();
    let ceilings = ceilings.map(|kind| Ok((kind, ceiling::measure(kind, &device, &compiler)?)));
    let driver = warpbook_device::driver_version().unwrap_or_default();
    Ok(Record {
        schema: record::SCHEMA,
        card: card.to_owned(),
        driver: format!("CUDA {}.{}", driver / 1000, driver % 1000 / 10),
        compiler: compiler.version(),
        commit,
        ceilings: ceilings.collect::<Result<_>>()?,
        cub: Ok(Vec::new()),
        runs: Vec::new(),
    })
}

fn is_program(command: &str) -> bool {
    exercise::chapter(targets::chapter_of(command)).is_ok_and(|it| it.is_program())
}

/// Runs a chapter as a user would, so that the recorded command repeats the figure.
fn run(command: &str, device: u32, turns: &Path) -> Result<Report> {
    let output = Command::new(env::current_exe()?)
        .arg("chapter")
        .args(command.split_whitespace())
        .args(["--solution", "--json", "--device", &device.to_string()])
        .env(TURNS, turns)
        .output()?;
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
