//! `nbody compare`: the force loop in OpenACC, OpenMP and standard C++, beside the CUDA stages.
//!
//! This is the only place where the workbook needs a C++ compiler or runs a student's native code.

mod build;
mod hermite;
mod jerk;
mod leapfrog;
mod native;
mod report;
mod subject;
mod toolchain;

use std::{
    path::{Path, PathBuf},
    process::ExitCode,
};

use anyhow::{Result, ensure};
use warpbook_course::{
    Devices, Hardware, KernelChoice, Problem, Row, Size, Verdict, Workbook, present, suggest,
};
use warpbook_device::{Device, DeviceId};

use super::{CHAPTER, Gravity, simulation::integrator::Scheme};
use build::Build;
pub use build::Version;
pub use hermite::HERMITE_VERSIONS;
use jerk::Jerk;
pub use leapfrog::VERSIONS;
use native::Trial;
use report::{Comparison, Entry};
use subject::{Setting, Subject};
use toolchain::Toolchain;

/// The options of `nbody compare`.
#[derive(clap::Args)]
pub struct Compare {
    /// Whose force: leapfrog's in floats, or Hermite's, with the jerk, in doubles [default: leapfrog, or that of --run]
    #[arg(long, hide_possible_values = true, value_name = "leapfrog|hermite")]
    scheme: Option<Scheme>,
    /// Run only this C++ version or CUDA stage; may be repeated
    #[arg(long = "stage", value_name = "NAME", value_delimiter = ',')]
    stages: Vec<String>,
    #[command(flatten)]
    choice: KernelChoice,
    /// auto (the first GPU, if any), a GPU's number, or sim to keep everything on the CPU
    #[arg(long, value_name = "DEVICE", default_value = "auto")]
    device: Devices,
    /// Number of bodies; a row that runs on the CPU gets at most 8192 [default: 131072, or 32768 on a card that drives a display]
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    size: Option<Size>,
    /// Seed of the random inputs
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,
    /// The nvc++ or g++ to use [default: the first of them on the PATH]
    #[arg(long, value_name = "PROGRAM")]
    compiler: Option<PathBuf>,
    /// Only build the programs, into a folder that another machine can run
    #[arg(long, value_name = "DIR")]
    build: Option<PathBuf>,
    /// Run the programs in a folder that --build made, with no compiler
    #[arg(long, value_name = "DIR", conflicts_with_all = ["build", "compiler", "kernel"])]
    run: Option<PathBuf>,
    /// Print the report as JSON
    #[arg(long)]
    json: bool,
}

impl Compare {
    /// Builds, checks and times the chosen versions, and prints the report.
    pub fn run(&self) -> Result<ExitCode> {
        let built = self.run.as_deref().map(Build::load).transpose()?;
        let built_for = built
            .as_ref()
            .map(|it| it.scheme.unwrap_or(Scheme::Leapfrog));
        let scheme = self.scheme.or(built_for).unwrap_or(Scheme::Leapfrog);
        ensure!(
            built_for.is_none_or(|it| it == scheme),
            "the folder of --run was built for the other scheme; build one with --scheme {}",
            scheme.name()
        );
        match scheme {
            Scheme::Leapfrog => self.compare::<Gravity>(built),
            Scheme::Hermite => self.compare::<Jerk>(built),
        }
    }

    fn compare<S: Subject>(&self, built: Option<Build>) -> Result<ExitCode> {
        self.check_names::<S>()?;
        let workbook = Workbook::find()?;
        let devices = self.device.resolve();
        ensure!(devices.len() == 1, "compare takes one --device, not a list");
        let device = Device::describe(devices[0])?;
        let size = (self.size.clone()).unwrap_or_else(|| match device.has_time_limit() {
            true => Gravity::short_size(),
            false => Gravity::default_size(Hardware::Gpu),
        });
        let trial = Trial::<S>::new(device.id, &size, self.seed)?;

        let scratch = tempfile::tempdir()?;
        let folder = self.run.as_deref().or(self.build.as_deref());
        let folder = folder.unwrap_or(scratch.path());
        let mut build = match built {
            Some(build) => build,
            None => self.compile::<S>(&workbook, folder)?,
        };
        build.entries.retain(|entry| self.wants(&entry.row.name));
        for Version { name, .. } in S::VERSIONS {
            let is_there = build.entries.iter().any(|it| it.row.name == *name);
            ensure!(
                is_there || !self.stages.iter().any(|it| it == name),
                "{} was built without `{name}`; build it again with that --stage",
                folder.display()
            );
        }

        let built = (build.entries.iter_mut()).filter(|it| it.row.verdict == Verdict::Pass);
        if self.build.is_some() {
            let reason = format!("only built; `--run {}` runs them", folder.display());
            built.for_each(|entry| entry.row = entry.row.clone().skip(reason.clone()));
        } else {
            let progress = present::spinner();
            for entry in built {
                progress.set_message(format!("running {}", entry.row.name));
                trial.judge(&build::program(folder, entry), entry)?;
            }
            drop(progress);
            let cuda = self.cuda::<S>(&workbook, device.id, &size)?;
            build
                .notes
                .extend(relate(&mut build.entries, cuda, &device.name));
        }

        let comparison = Comparison {
            schema: 1,
            chapter: CHAPTER.name,
            scheme: build.scheme,
            device: device.name,
            mode: build.mode,
            seed: self.seed,
            compiler: build.compiler,
            stages: build.entries,
            notes: build.notes,
        };
        present::print(&match self.json {
            true => serde_json::to_string_pretty(&comparison)? + "\n",
            false => comparison.text(),
        })?;
        let is_open = |it: &Entry| matches!(it.row.verdict, Verdict::Fail | Verdict::Todo);
        let status = u8::from(comparison.stages.iter().any(is_open));
        Ok(ExitCode::from(status))
    }

    fn wants(&self, name: &str) -> bool {
        self.stages.is_empty() || self.stages.iter().any(|it| it == name)
    }

    fn check_names<S: Subject>(&self) -> Result<()> {
        let stages = S::cuda_names();
        let versions = S::VERSIONS.iter().map(|it| it.name);
        let names: Vec<&str> = versions.chain(stages.iter().map(String::as_str)).collect();
        for name in &self.stages {
            ensure!(
                names.contains(&name.as_str()),
                "compare has no version `{name}`. {}",
                suggest(name, &names)
            );
        }
        ensure!(
            self.choice.kernel.is_none() || self.stages.len() == 1,
            "--kernel needs exactly one --stage, to say which version the file is for"
        );
        ensure!(
            self.choice.kernel.is_none() || S::SCHEME == Scheme::Leapfrog || !self.wants("naive"),
            "the Hermite force's `naive` is built in, so it takes no --kernel"
        );
        Ok(())
    }

    fn compile<S: Subject>(&self, workbook: &Workbook, folder: &Path) -> Result<Build> {
        let versions = S::VERSIONS.iter().filter(|it| self.wants(it.name));
        let sources = versions.map(|it| Ok((it, self.choice.read(&it.solution, workbook)?)));
        let sources = sources.collect::<Result<Vec<_>>>()?;
        let progress = present::spinner();
        progress.set_message("building the C++ versions");
        let toolchain = Toolchain::find(self.compiler.as_deref())?;

        Build::claim(folder)?;
        let mode = self.choice.mode(workbook);
        let build = Build::new::<S>(toolchain.as_ref(), &sources, mode, folder)?;
        if let (Some(toolchain), Some(_)) = (toolchain, &self.build) {
            toolchain.copy_libraries(folder)?;
        }
        build.save(folder)?;
        Ok(build)
    }

    /// The chosen CUDA rows.
    fn cuda<S: Subject>(
        &self,
        workbook: &Workbook,
        device: DeviceId,
        size: &Size,
    ) -> Result<Vec<Entry>> {
        let mut names = S::cuda_names();
        names.retain(|name| self.wants(name));
        if device == DeviceId::Simulator || names.is_empty() {
            let skipped = |name| {
                let row = Row {
                    name,
                    ..Row::default()
                };
                Entry::cuda(row.skip("only a GPU can time the CUDA stages".to_owned()))
            };
            return Ok(names.into_iter().map(skipped).collect());
        }
        let setting = Setting {
            choice: &self.choice,
            workbook,
            device,
            size,
            seed: self.seed,
        };
        S::cuda(&names, &setting)
    }
}

/// Appends the CUDA stages, sets every rate against the fastest of them, and says which that is.
fn relate(entries: &mut Vec<Entry>, cuda: Vec<Entry>, device: &str) -> Option<String> {
    let rate = |entry: &Entry| Some((entry.row.name.clone(), entry.row.timing.as_ref()?.rate));
    let best = cuda
        .iter()
        .filter_map(rate)
        .max_by(|a, b| a.1.total_cmp(&b.1));
    entries.extend(cuda);
    let (name, best) = best?;
    for timing in entries.iter_mut().filter_map(|it| it.row.timing.as_mut()) {
        (timing.share, timing.share_of) = (Some(timing.rate / best), Some(name.clone()));
    }
    Some(format!("The GPU is the {device}. Share is of `{name}`."))
}
