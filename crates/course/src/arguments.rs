//! The options that every chapter binary takes, and the tasks that they ask for.

use std::{path::PathBuf, str::FromStr};

use anyhow::{Result, anyhow, ensure};
use warpbook_device::DeviceId;

use crate::{
    Chapter, Mode, Parameters, Role, Settings, Size, Solution, Source, Stage, Task, Workbook,
};

const MOST_DEVICES: usize = 64;
const MOST_SWEPT: usize = 256;

/// The options that every chapter binary takes.
#[derive(clap::Args, Clone, Debug)]
#[command(about = None, long_about = None)]
pub struct Arguments {
    /// Run only this stage; may be repeated
    #[arg(long = "stage", value_name = "NAME", value_delimiter = ',')]
    pub stages: Vec<String>,
    /// Where the kernels come from.
    #[command(flatten)]
    pub choice: KernelChoice,
    /// auto (the first GPU, else the simulator), sim, or GPU numbers such as 0,1
    #[arg(long, value_name = "LIST", default_value = "auto")]
    pub device: Devices,
    /// Size of the measured run; the checks use their own awkward sizes as well
    #[arg(long, value_name = "N", allow_negative_numbers = true)]
    pub size: Option<Size>,
    /// Threads a block, where a stage lets you choose; a list is swept
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    pub threads: Vec<u32>,
    /// Unrolling, where a stage lets you choose; a list is swept
    #[arg(long, value_name = "N,...", value_delimiter = ',')]
    pub unroll: Vec<u32>,
    /// Seed of the random inputs
    #[arg(long, value_name = "N", default_value_t = 1)]
    pub seed: u64,
    /// Also print each kernel with the simulator's counts beside its lines
    #[arg(long)]
    pub explain: bool,
    /// Run each stage on the GPU just once and untimed, for a profiler or a sanitizer
    #[arg(long)]
    pub once: bool,
    /// Print the report as JSON
    #[arg(long)]
    pub json: bool,
    /// Print the table as CSV
    #[arg(long, conflicts_with = "json")]
    pub csv: bool,
}

/// The options that choose between the student's kernels and the solutions.
#[derive(clap::Args, Clone, Debug, Default)]
#[command(about = None, long_about = None)]
pub struct KernelChoice {
    /// Take the kernels from kernels/
    #[arg(long)]
    pub exercise: bool,
    /// Take the kernels from solutions/ [default: the workbook's mode]
    #[arg(long, conflicts_with = "exercise")]
    pub solution: bool,
    /// Use this file for the one stage named
    #[arg(long, value_name = "FILE")]
    pub kernel: Option<PathBuf>,
}

impl KernelChoice {
    /// The mode that the options and the workbook agree on. A file of one's own is an exercise.
    pub fn mode(&self, workbook: &Workbook) -> Mode {
        match self {
            Self {
                kernel: Some(_), ..
            }
            | Self { exercise: true, .. } => Mode::Exercise,
            Self { solution: true, .. } => Mode::Solution,
            _ => workbook.settings.mode,
        }
    }

    /// The file to run for `stage`. A baseline's is empty.
    pub fn source(&self, stage: &Stage, workbook: &Workbook) -> Result<Source> {
        match stage.solution() {
            Some(solution) => self.read(&solution, workbook),
            None => Ok(Source::default()),
        }
    }

    /// The file to run in the place of `solution`.
    pub fn read(&self, solution: &Solution, workbook: &Workbook) -> Result<Source> {
        match &self.kernel {
            Some(path) => Source::read(path, path.display().to_string()),
            None => workbook.source(solution, self.mode(workbook)),
        }
    }
}

/// The value of `--device`.
#[derive(Clone, Debug, Default)]
pub struct Devices(Option<Vec<DeviceId>>);

impl Devices {
    /// The listed devices, or for `auto` the first GPU, else the simulator.
    pub fn resolve(&self) -> Vec<DeviceId> {
        self.0
            .clone()
            .unwrap_or_else(|| match warpbook_device::gpu_count() {
                Ok(_) => vec![DeviceId::Gpu(0)],
                Err(_) => vec![DeviceId::Simulator],
            })
    }

    /// The listed devices, or for `auto` every GPU, else the simulator.
    pub fn resolve_all(&self) -> Vec<DeviceId> {
        match (&self.0, warpbook_device::gpu_count()) {
            (None, Ok(count)) => (0..count).map(DeviceId::Gpu).collect(),
            _ => self.resolve(),
        }
    }
}

impl FromStr for Devices {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if text == "auto" {
            return Ok(Self(None));
        }
        let list: Vec<DeviceId> = text.split(',').map(str::parse).collect::<Result<_, _>>()?;
        let simulated = list.iter().filter(|&&id| id == DeviceId::Simulator).count();
        if list.len() > MOST_DEVICES {
            Err(format!("the limit is {MOST_DEVICES} entries"))
        } else if simulated != 0 && simulated != list.len() {
            Err("a list holds either GPUs or simulators, not both".to_owned())
        } else {
            Ok(Self(Some(list)))
        }
    }
}

impl Arguments {
    /// The settings of the run, with the chapter's own `options`.
    pub fn settings(&self, options: &impl serde::Serialize) -> Result<Settings> {
        Ok(Settings {
            devices: self.device.resolve(),
            size: self.size.clone(),
            seed: self.seed,
            options: serde_json::to_value(options)?,
            explain: self.explain,
            once: self.once,
        })
    }

    /// A task for each chosen stage and each value of a sweep, in the chapter's order.
    pub fn tasks(
        &self,
        chapter: &Chapter,
        workbook: &Workbook,
        settings: &Settings,
    ) -> Result<Vec<Task>> {
        let mut stages = self.chosen_stages(chapter, settings)?;
        if self.choice.mode(workbook) == Mode::Exercise && self.choice.kernel.is_none() {
            let is_withheld = |stage: &Stage| {
                stage.solution().is_some()
                    && !workbook.settings.includes_stage(chapter.name, &stage.name)
            };
            for stage in stages
                .iter()
                .filter(|it| is_withheld(it) && self.stages.contains(&it.name))
            {
                workbook.must_have_stage(chapter.name, &stage.name)?;
            }
            workbook.must_have(chapter.name)?;
            stages.retain(|stage| !is_withheld(stage));
        }
        ensure!(
            self.choice.kernel.is_none()
                || !self.stages.is_empty()
                    && stages.iter().filter_map(Stage::solution).count() == 1,
            "--kernel needs exactly one --stage, to say which stage the file is for"
        );
        ensure!(
            self.threads.len().max(1) * self.unroll.len().max(1) <= MOST_SWEPT,
            "the limit for a sweep is {MOST_SWEPT} combinations"
        );

        let mut tasks = Vec::new();
        for stage in &stages {
            let source = self.choice.source(stage, workbook)?;
            for threads in sweep(stage.defaults.threads, &self.threads) {
                for unroll in sweep(stage.defaults.unroll, &self.unroll) {
                    let parameters = Parameters { threads, unroll };
                    tasks.push(Task {
                        parameters,
                        ..Task::new(stage, source.clone())
                    });
                }
            }
        }
        must_use("threads", &self.threads, &tasks, |it| it.threads)?;
        must_use("unroll", &self.unroll, &tasks, |it| it.unroll)?;
        Ok(tasks)
    }

    fn chosen_stages(&self, chapter: &Chapter, settings: &Settings) -> Result<Vec<Stage>> {
        for name in &self.stages {
            chapter.stage(name)?;
        }
        let has_gpu = !settings.devices.contains(&DeviceId::Simulator);
        let mut stages = (chapter.stages)();
        // A program chapter has many problems, and a library's row says nothing of the others.
        let named = stages.iter().filter(|it| self.stages.contains(&it.name));
        let families = Vec::from_iter(named.map(|it| it.experiment.family()));
        let is_rival = |stage: &Stage| {
            stage.program.is_none()
                || families.is_empty()
                || families.contains(&stage.experiment.family())
        };
        stages.retain(|stage| {
            self.stages.contains(&stage.name)
                || match stage.role {
                    Role::Library => has_gpu && !self.once && is_rival(stage),
                    Role::Exercise(_) | Role::Cpu => self.stages.is_empty(),
                }
        });
        Ok(stages)
    }
}

/// The values to run a parameter at. A stage that lacks the parameter runs once.
fn sweep(default: Option<u32>, chosen: &[u32]) -> Vec<Option<u32>> {
    match default {
        Some(_) if !chosen.is_empty() => chosen.iter().copied().map(Some).collect(),
        _ => vec![default],
    }
}

/// Refuses a value that none of the chosen stages can run with.
fn must_use(
    option: &str,
    values: &[u32],
    tasks: &[Task],
    get: fn(&Parameters) -> Option<u32>,
) -> Result<()> {
    values.iter().try_for_each(|&value| {
        let users = tasks
            .iter()
            .filter(|task| get(&task.parameters) == Some(value));
        let verdict = users
            .map(|task| task.stage.accepts(task.parameters))
            .reduce(Result::or);
        let verdict =
            verdict.unwrap_or_else(|| Err(format!("no chosen stage has a --{option} to set")));
        verdict.map_err(|reason| anyhow!(reason))
    })
}
