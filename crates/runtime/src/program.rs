//! A program that has been built, and the two ways to run it.

use std::{fs, os::unix::net::UnixStream, path::Path, process::Command};

use anyhow::{Context, Result};
use tempfile::TempDir;
use warpbook_device::{DeviceId, Properties};

use crate::{
    Exam, Finding, Invocation, Progress, Recipe, Report,
    build::{Build, Target},
    confine::{Cell, Role},
    debug::Symbols,
    hopper,
    process::{self, Ended},
    serve,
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
        let mut built = Build::new(recipe, target, scratch)?;
        if let Err(findings) = &mut built {
            hopper::advise(findings, recipe.architecture);
        }
        Ok(built.map(|build| Self { build }))
    }

    /// Builds a program that has no kernels, to be [run](Self::run_on) without a card.
    pub fn build_for_the_host(
        recipe: &Recipe,
        scratch: &Path,
    ) -> Result<Result<Self, Vec<Finding>>> {
        let id = DeviceId::Gpu(0);
        Self::build(
            recipe,
            &Properties {
                id,
                ..Properties::simulator()
            },
            scratch,
        )
    }

    /// Runs a program that was built for the simulator. With `explain`, launches keep their counts
    /// for each line.
    pub fn simulate(
        &self,
        invocation: &Invocation,
        explain: bool,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<Report> {
        self.serve(invocation, explain, progress, &mut Exam::default())
    }

    /// The log of `ptxas -v` on the kernels of a program that was built for the simulator, when they
    /// are assembled for a card of this architecture. The inner error is the assembler's complaint.
    pub fn assemble(&self, architecture: u32, scratch: &Path) -> Result<Result<String, String>> {
        self.build.assemble(architecture, scratch)
    }

    /// Runs a chapter's program on the simulator, and fills in the outcome of `exam`.
    pub fn examine(&self, invocation: &Invocation, exam: &mut Exam) -> Result<Report> {
        self.serve(invocation, false, &mut |_| (), exam)
    }

    /// Runs a program on the simulator, and gives what [`Exam::recorded`] keeps of it.
    pub fn record(
        &self,
        invocation: &Invocation,
        progress: &mut dyn FnMut(Progress),
    ) -> Result<(Report, Exam)> {
        let mut exam = Exam::recorded();
        Ok((self.serve(invocation, false, progress, &mut exam)?, exam))
    }

    fn serve(
        &self,
        invocation: &Invocation,
        explain: bool,
        progress: &mut dyn FnMut(Progress),
        exam: &mut Exam,
    ) -> Result<Report> {
        let image = fs::read(&self.build.executable).context("cannot read the built program")?;
        let symbols = Symbols::new(&image, &self.build.files)?;
        let (ours, theirs) = UnixStream::pair().context("cannot make a socket")?;
        let (cell, _folder) = self.cell(Role::OnSimulator, invocation)?;
        let command = Command::new(&self.build.executable);
        let mut running = process::start(command, invocation, cell, Some(theirs))?;

        let mut journal = serve::serve(
            (&ours, running.alarm.clone()),
            &self.build,
            symbols,
            explain,
            progress,
            exam,
        )?;
        if journal.was_cut_short {
            running.kill();
        }
        let ended = running.finish()?;
        let mut findings = journal.findings(ended.status.is_none_or(|it| it.success()));
        hopper::advise(&mut findings, self.build.architecture);
        let mut report = self.report("simulator", ended, findings);
        (report.launches, report.usage) = (journal.launches, journal.usage);
        let notes = journal.notes.into_iter().chain(self.build.warnings.clone());
        report.notes.splice(..0, notes);
        Ok(report)
    }

    /// Runs a program that was built for this card. The card is the program's device 0, and the
    /// machine's other cards follow it.
    pub fn run_on(&self, card: &Properties, invocation: &Invocation) -> Result<Report> {
        let mut command = Command::new(&self.build.executable);
        if let DeviceId::Gpu(chosen @ 1..) = card.id {
            command.env(VISIBLE, cards_from(chosen as usize)?);
        }
        let (cell, _folder) = self.cell(Role::OnCard, invocation)?;
        let ended = process::start(command, invocation, cell, None)?.finish()?;
        Ok(self.report(&card.name, ended, Vec::new()))
    }

    /// The cell for one run, if the program is confined, and any folder that was made for it.
    fn cell(&self, role: Role, invocation: &Invocation) -> Result<(Option<Cell>, Option<TempDir>)> {
        let Build {
            executable,
            confinement: Some(caps),
            software,
            ..
        } = &self.build
        else {
            return Ok((None, None));
        };
        let made = tempfile::tempdir_in(executable.with_file_name(""));
        let made = made.context("cannot make a folder for the program")?;
        let folder = invocation.folder.as_deref().unwrap_or(made.path());
        let readable = software.iter().chain([executable]).cloned().collect();
        Ok((Some(Cell::new(caps, role, readable, folder)), Some(made)))
    }

    fn report(&self, device: &str, ended: Ended, mut findings: Vec<Finding>) -> Report {
        findings.extend(ended.breach.map(|it| it.at(self.build.files.nowhere())));
        let mut report = Report::new(device, ended.status, findings);
        (report.stdout, report.stderr, report.notes) = (ended.stdout, ended.stderr, ended.notes);
        report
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
