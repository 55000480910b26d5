//! A program that has been built, and the two ways to run it.

use std::{fs, os::unix::net::UnixStream, path::Path};

use anyhow::{Context, Result};
use warpbook_device::{DeviceId, Properties};

use crate::{
    Finding, Invocation, Progress, Recipe, Report,
    build::{Build, Target},
    debug::Symbols,
    process, serve,
};

/// An executable in a scratch folder.
pub struct Program {
    build: Build,
}

impl Program {
    /// Builds for `device` in the empty folder `scratch`. The outer error is the machine's fault,
    /// and the findings are the program's.
    pub fn build(
        recipe: &Recipe,
        device: &Properties,
        scratch: &Path,
    ) -> Result<Result<Self, Vec<Finding>>> {
        let target = match device.id {
            DeviceId::Simulator => Target::Simulator,
            DeviceId::Gpu(_) => Target::Card(device.architecture),
        };
        Ok(Build::new(recipe, target, scratch)?.map(|build| Self { build }))
    }

    /// Runs a program that was built for the simulator. With `explain`, launches keep their counts
    /// for each line.
    pub fn simulate(
        &self,
        invocation: &Invocation,
        explain: bool,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Report> {
        let image = fs::read(&self.build.executable).context("cannot read the built program")?;
        let symbols = Symbols::new(&image, &self.build.files)?;
        let (ours, theirs) = UnixStream::pair().context("cannot make a socket")?;
        let command = process::with_channel(&self.build.executable, theirs)?;
        let mut running = process::start(command, invocation)?;

        let mut journal = serve::serve(&ours, &self.build, symbols, explain, progress)?;
        if journal.was_cut_short {
            running.kill();
        }
        let ended = running.finish()?;
        let findings = journal.findings(ended.status.success());
        let mut report = Report::new(
            "simulator",
            Some(ended.status).filter(|_| !journal.was_cut_short),
            findings,
        );
        (report.stdout, report.stderr) = (ended.stdout, ended.stderr);
        (report.launches, report.notes) = (journal.launches, journal.notes);
        report.usage = journal.usage;
        report.notes.extend(self.build.warnings.iter().cloned());
        report.notes.extend(ended.notes);
        Ok(report)
    }

    /// Runs a program that was built for this card. The card is the program's device 0, and the
    /// machine's other cards follow it.
    pub fn run_on(&self, card: &Properties, invocation: &Invocation) -> Result<Report> {
        let mut command = std::process::Command::new(&self.build.executable);
        if let DeviceId::Gpu(chosen @ 1..) = card.id {
            command.env(VISIBLE, cards_from(chosen as usize)?);
        }
        let ended = process::start(command, invocation)?.finish()?;
        let mut report = Report::new(&card.name, Some(ended.status), Vec::new());
        (report.stdout, report.stderr, report.notes) = (ended.stdout, ended.stderr, ended.notes);
        Ok(report)
    }
}

const VISIBLE: &str = "CUDA_VISIBLE_DEVICES";

/// The cards that this process sees, with the chosen one first.
fn cards_from(chosen: usize) -> Result<String> {
    let mut cards: Vec<String> = match std::env::var(VISIBLE) {
        Ok(list) => list.split(',').map(str::to_owned).collect(),
        Err(_) => (0..warpbook_device::gpu_count()?)
            .map(|n| n.to_string())
            .collect(),
    };
    cards
        .get_mut(..=chosen)
        .context("there is no such card")?
        .rotate_right(1);
    Ok(cards.join(","))
}
