//! The way of a chapter's stages, from end to end: check, measure, report.

use std::sync::atomic::{AtomicUsize, Ordering};

use anyhow::Result;
use indicatif::ProgressBar;
use rayon::prelude::*;
use warpbook_device::{Compiler, Properties};

use crate::{
    Chapter, Mode, Report, Row, Settings, Showing, Task,
    check::{Checked, check},
    measure::{Bench, Measured},
    tabulate,
    task::measured_case,
    worker,
};

/// A compiler and a device, ready to judge stages.
pub struct Session {
    compiler: Compiler,
    settings: Settings,
    device: Properties,
    with_large_cases: bool,
}

impl Session {
    /// Checks that every device of `settings` exists.
    pub fn new(compiler: Compiler, settings: Settings) -> Result<Self> {
        let device = settings.first_device()?;
        crate::threads::start()?;
        Ok(Self {
            compiler,
            settings,
            device,
            with_large_cases: true,
        })
    }

    /// The same session without the large cases, for a first verdict that comes sooner.
    pub fn quick(self) -> Self {
        Self {
            with_large_cases: false,
            ..self
        }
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
        Ok(tabulate::row(
            task,
            self.check_one(task)?,
            None,
            self.settings.explain,
        ))
    }

    /// Records one run of a stage on the simulator, for a picture of it.
    pub fn show(&self, task: &Task) -> Result<Showing> {
        crate::show::show(task, &self.compiler, &self.settings)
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
        let checked = self.check_all(tasks, progress)?;
        let measured = self.measure_all(chapter, tasks, &checked, progress)?;
        let results = tasks.iter().zip(checked).zip(measured);
        let mut rows: Vec<Row> = results
            .map(|((task, checked), measured)| {
                tabulate::row(task, checked, measured, self.settings.explain)
            })
            .collect();
        tabulate::relate(tasks, &mut rows);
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

    fn check_one(&self, task: &Task) -> Result<Checked> {
        check(
            task,
            &self.compiler,
            &self.settings,
            &self.device,
            self.with_large_cases,
        )
    }

    fn check_all(&self, tasks: &[Task], progress: &ProgressBar) -> Result<Vec<Checked>> {
        let (finished, all) = (AtomicUsize::new(0), tasks.len());
        let announce =
            |count| progress.set_message(format!("checking on the simulator: {count} of {all}"));
        announce(0);
        let checked = tasks.par_iter().with_max_len(1).map(|task| {
            let mut checked = self.check_one(task)?;
            if !self.device.is_simulator() && task.stage.runs_on(&self.device).is_ok() {
                checked.excuse_the_simulator();
            }
            announce(finished.fetch_add(1, Ordering::Relaxed) + 1);
            Ok(checked)
        });
        checked.collect()
    }

    /// Measures the tasks that are right: on a GPU by a child process, and then the few that no
    /// child can measure.
    fn measure_all(
        &self,
        chapter: &Chapter,
        tasks: &[Task],
        checked: &[Checked],
        progress: &ProgressBar,
    ) -> Result<Vec<Option<Measured>>> {
        let Self {
            compiler,
            settings,
            device,
            ..
        } = self;
        let mut measured: Vec<_> = tasks.iter().map(|_| None).collect();
        let right = (0..tasks.len())
            .filter(|&at| checked[at].is_right() && tasks[at].stage.runs_on(device).is_ok());
        let (here, in_child): (Vec<_>, Vec<_>) = right.partition(|&at| tasks[at].stage.stays_here);

        if !device.is_simulator() {
            let announce = |task: &Task, shown: &str| {
                let message = format!("timing {} on the GPU\n{shown}", task.stage.name);
                progress.set_message(message.trim_end().to_owned());
            };
            let sent: Vec<&Task> = in_child.iter().map(|&at| &tasks[at]).collect();
            let answers = worker::measure(chapter, compiler, settings, &sent, &announce)?;
            for (at, answer) in in_child.into_iter().zip(answers) {
                measured[at] = Some(answer);
            }
        }
        let announce = |task: &Task| progress.set_message(format!("timing {}", task.stage.name));
        #[cfg(target_os = "linux")]
        let (programs, here): (Vec<_>, Vec<_>) = here
            .into_iter()
            .partition(|&at| tasks[at].stage.program.is_some());
        #[cfg(target_os = "linux")]
        if !device.is_simulator() {
            progress.set_message("building for the GPU");
            let sent = programs.iter().map(|&at| &tasks[at]);
            let sent = Vec::from_iter(sent.filter_map(|it| Some((it, it.stage.program.as_ref()?))));
            let answers = crate::measure::program::measure_all(&sent, settings, device, &announce)?;
            for (at, answer) in programs.into_iter().zip(answers) {
                measured[at] = Some(answer);
            }
        }
        for at in here {
            let task = &tasks[at];
            announce(task);
            let case = measured_case(&task.stage, settings, device)?;
            measured[at] = Some(Bench::new(compiler, settings, None).measure(task, &*case)?);
        }
        Ok(measured)
    }
}
