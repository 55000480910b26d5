//! Judging stages: on the simulator first, then on a GPU if there is one.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::{Context, Result, ensure};
use indicatif::ProgressBar;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use warpbook_device::{Compiler, Device, DeviceId, Properties};

use crate::{
    Chapter, Hardware, Kernels, Mode, Parameters, Report, Role, Row, Size, Source, Stage, Timing,
    Verdict,
    check::Check,
    experiment::{Case, Inputs},
    measure::Bench,
    present::figure,
    worker,
};

/// What holds for every stage of a run.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Settings {
    /// Where to measure. Most stages use the first entry alone.
    pub devices: Vec<DeviceId>,
    /// The measured size, if not the problem's default.
    pub size: Option<Size>,
    /// The seed of the inputs.
    pub seed: u64,
    /// The chapter's own options, serialised, or null for their defaults.
    pub options: serde_json::Value,
    /// Whether to keep the counts of each line.
    pub explain: bool,
    /// Whether a GPU runs each stage just once and untimed, for a profiler.
    pub once: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            devices: vec![DeviceId::Simulator],
            size: None,
            seed: 1,
            options: serde_json::Value::Null,
            explain: false,
            once: false,
        }
    }
}

/// A stage to judge, with the file and the parameters to judge it by.
#[derive(Clone)]
pub struct Task {
    /// The stage.
    pub stage: Stage,
    /// Its kernel file. A baseline's is empty.
    pub source: Source,
    /// The values of its parameters.
    pub parameters: Parameters,
}

impl Task {
    /// The stage with this file and its usual parameters.
    pub fn new(stage: &Stage, source: Source) -> Self {
        Self {
            stage: stage.clone(),
            source,
            parameters: stage.defaults,
        }
    }
}

/// A compiler and a device, ready to judge stages.
pub struct Session {
    compiler: Compiler,
    settings: Settings,
    device: Properties,
}

/// The case that the table describes, or the reason why this device cannot hold it.
pub(crate) fn measured_case(
    stage: &Stage,
    settings: &Settings,
    device: &Properties,
) -> Result<Box<dyn Case>> {
    let hardware = Hardware::of(device);
    let size = (settings.size.clone()).unwrap_or_else(|| stage.experiment.default_size(hardware));
    let size = size.capped(stage.largest);
    let case = stage.experiment.case(&settings.options, &size, hardware)?;
    ensure!(
        case.bytes() <= device.memory,
        "--size {size} needs {} MiB, and the limit is the {} MiB of the {}",
        case.bytes().div_ceil(1 << 20),
        device.memory >> 20,
        device.name
    );
    Ok(case)
}

impl Session {
    /// Checks that every device of `settings` exists.
    pub fn new(compiler: Compiler, settings: Settings) -> Result<Self> {
        let device = settings.first_device()?;
        Ok(Self {
            compiler,
            settings,
            device,
        })
    }

    /// The device that measures.
    pub fn device(&self) -> &Properties {
        &self.device
    }

    /// The compiler.
    pub fn compiler(&self) -> &Compiler {
        &self.compiler
    }

    /// Judges one stage on the simulator, whatever the device. Sessions may do so in parallel.
    pub fn check(&self, task: &Task) -> Result<Row> {
        let Task {
            stage,
            source,
            parameters,
        } = task;
        let mut row = Row {
            name: stage.name.clone(),
            file: stage.solution().map(|_| source.file.clone()),
            parameters: *parameters,
            source: source.clone(),
            ..Row::default()
        };
        if let Err(reason) = stage.runs_on(&self.device).and(stage.accepts(*parameters)) {
            return Ok(row.skip(reason));
        }
        match stage.role {
            Role::Library if self.device.is_simulator() => {
                row = row.skip("it needs a GPU".to_owned())
            }
            Role::Library | Role::Cpu => {}
            Role::Exercise(solution) if source.is_same_code(&solution.stub()) => {
                row.verdict = Verdict::Todo
            }
            Role::Exercise(_) => {
                let measured = (self.device.is_simulator())
                    .then(|| measured_case(stage, &self.settings, &self.device));
                let check = Check {
                    task,
                    kernels: Kernels::of(stage, &self.compiler, source.clone(), *parameters),
                    settings: &self.settings,
                    inputs: Inputs::new(self.settings.seed),
                };
                check.run(measured.transpose()?.as_deref(), &mut row)?;
                crate::characters::explain(&mut row);
            }
        }
        Ok(row)
    }

    /// Judges and measures the tasks, all of one chapter. `progress` is told what is going on.
    pub fn report(
        &self,
        chapter: &Chapter,
        mode: Mode,
        tasks: &[Task],
        progress: &ProgressBar,
    ) -> Result<Report> {
        self.settings.admit(tasks)?;
        let finished = AtomicUsize::new(0);
        let announce = |count: usize| {
            progress.set_message(format!(
                "checking on the simulator: {count} of {}",
                tasks.len()
            ))
        };
        announce(0);
        let rows = tasks.par_iter().with_max_len(1).map(|task| {
            let row = self.check(task);
            announce(finished.fetch_add(1, Ordering::Relaxed) + 1);
            row
        });
        let mut rows = rows.collect::<Result<Vec<Row>>>()?;

        if !self.device.is_simulator() {
            self.measure_on_gpu(chapter, tasks, &mut rows, progress)?;
        }
        self.measure_here(tasks, &mut rows, progress)?;
        relate(tasks, &mut rows);
        Ok(Report {
            schema: 1,
            chapter: chapter.name.to_owned(),
            device: self.device.name.clone(),
            mode,
            seed: self.settings.seed,
            compiler: self.compiler.version(),
            stages: rows,
        })
    }

    /// Measures the stages that no child process can.
    fn measure_here(&self, tasks: &[Task], rows: &mut [Row], progress: &ProgressBar) -> Result<()> {
        for (task, row) in tasks.iter().zip(rows) {
            if task.stage.stays_here && row.is_right() {
                progress.set_message(format!("timing {}", task.stage.name));
                let case = measured_case(&task.stage, &self.settings, &self.device)?;
                let inputs = Inputs::new(self.settings.seed);
                let bench = Bench {
                    compiler: &self.compiler,
                    settings: &self.settings,
                    inputs,
                    screen: None,
                };
                bench.measure(task, &*case, row)?;
                if let Role::Cpu = task.stage.role {
                    let (case, largest) = (case.describe(), task.stage.largest);
                    (row.notes).push(format!("{case} (its size is capped at {largest})"));
                }
            }
        }
        Ok(())
    }

    fn measure_on_gpu(
        &self,
        chapter: &Chapter,
        tasks: &[Task],
        rows: &mut [Row],
        progress: &ProgressBar,
    ) -> Result<()> {
        rows.iter_mut().for_each(excuse_the_simulator);
        let due = |&at: &usize| rows[at].is_right() && !tasks[at].stage.stays_here;
        let due: Vec<usize> = (0..tasks.len()).filter(due).collect();
        let jobs: Vec<(&Task, Row)> = due
            .iter()
            .map(|&at| (&tasks[at], rows[at].clone()))
            .collect();
        let announce = |task: &Task, shown: &str| {
            let message = format!("timing {} on the GPU\n{shown}", task.stage.name);
            progress.set_message(message.trim_end().to_owned());
        };
        let answers = worker::measure(chapter, &self.compiler, &self.settings, &jobs, &announce)?;

        for (at, worker::Measured { row, ceiling }) in due.into_iter().zip(answers) {
            rows[at] = Row {
                source: tasks[at].source.clone(),
                ..row
            };
            if let Some((limit, (kind, each))) = ceiling.zip(tasks[at].stage.experiment.ceiling()) {
                let name = format!("the {}, {} {}", kind.name(), figure(limit), kind.unit());
                for timing in timings(&mut rows[at]) {
                    let items = timing.rate * timing.unit.scale();
                    timing.share = Some(items * each / (limit * kind.unit().scale()));
                    timing.share_of = Some(name.clone());
                }
            }
        }
        Ok(())
    }
}

impl Settings {
    /// Describes the device that measures, once every listed one is known to exist.
    fn first_device(&self) -> Result<Properties> {
        let devices = self.devices.iter().map(|&id| Device::describe(id));
        let devices = devices.collect::<Result<Vec<_>, _>>()?;
        devices.into_iter().next().context("no device was chosen")
    }

    /// Refuses a size that a task cannot run at, before any time is spent.
    pub fn admit(&self, tasks: &[Task]) -> Result<()> {
        let device = self.first_device()?;
        tasks
            .iter()
            .try_for_each(|task| measured_case(&task.stage, self, &device).map(drop))
    }
}

/// Lets the GPU go on alone with a kernel whose only trouble is something the simulator lacks.
fn excuse_the_simulator(row: &mut Row) {
    if let Some(first) = row.findings.first()
        && row.is_unsupported()
    {
        let Row { notes, .. } = row;
        notes.push(format!(
            "checked on the GPU alone: {} (line {})",
            first.message, first.line
        ));
        row.findings.clear();
        row.verdict = Verdict::Pass;
    }
}

fn timings(row: &mut Row) -> impl Iterator<Item = &mut Timing> {
    let variants = row.variants.iter_mut().map(|variant| &mut variant.timing);
    variants.chain(&mut row.timing)
}

/// Sets each rate against the first stage's and the library's, on the same problem.
fn relate(tasks: &[Task], rows: &mut [Row]) {
    for at in 0..rows.len() {
        let family = tasks[at].stage.experiment.family();
        let first = |wanted: fn(&Role) -> bool| {
            let peers = tasks.iter().zip(&*rows);
            let mut peers = peers.filter(|(task, _)| {
                wanted(&task.stage.role) && task.stage.experiment.family() == family
            });
            peers.find_map(|(_, row)| {
                Some((
                    row.name.clone(),
                    row.variants
                        .first()
                        .map(|it| &it.timing)
                        .or(row.timing.as_ref())?
                        .rate,
                ))
            })
        };
        let exercise = first(|role| matches!(role, Role::Exercise(_)));
        let library = first(|role| matches!(role, Role::Library));
        for timing in timings(&mut rows[at]) {
            timing.speedup = exercise.as_ref().map(|(_, rate)| timing.rate / rate);
            if let Some((name, rate)) = &library {
                (timing.share, timing.share_of) = (Some(timing.rate / rate), Some(name.clone()));
            }
        }
    }
}
