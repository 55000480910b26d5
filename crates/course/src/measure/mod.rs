//! Timing a stage on real hardware: check, time, and check again.

#[cfg(target_os = "linux")]
pub(crate) mod program;

use anyhow::Result;
use serde::{Deserialize, Serialize};
use warpbook_device::{Compiler, DeviceId};

use crate::{
    Finding, Kernels, Role, Settings, Task, Variant,
    attempt::{Account, Attempt},
    experiment::{Case, Inputs},
    notebook::{Notebook, Timed},
    run::{Purpose, Screen, Setup},
    stopwatch,
};

/// What real hardware makes of a task that the simulator found right.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Measured {
    /// Why it was not run after all.
    pub skipped: Option<String>,
    pub findings: Vec<Finding>,
    /// Whether the GPU aborted the kernel, and is lost to the process that measured.
    pub faulted: bool,
    /// The last run.
    pub account: Option<Account>,
    /// Each piece of timed work. The only one of a stage has no name.
    pub timings: Vec<Variant>,
    /// The rate of the problem's ceiling on this card.
    pub ceiling: Option<f64>,
}

impl Measured {
    pub(crate) fn skipped(reason: String) -> Self {
        Self {
            skipped: Some(reason),
            ..Self::default()
        }
    }
}

/// What the measurements of one process share.
pub(crate) struct Bench<'a> {
    compiler: &'a Compiler,
    settings: &'a Settings,
    inputs: Inputs,
    screen: Option<Screen>,
}

impl<'a> Bench<'a> {
    pub(crate) fn new(
        compiler: &'a Compiler,
        settings: &'a Settings,
        screen: Option<Screen>,
    ) -> Self {
        Self {
            compiler,
            settings,
            inputs: Inputs::new(settings.seed),
            screen,
        }
    }

    /// Times `task` on `case`, unless there is a finding on the way.
    pub(crate) fn measure(&self, task: &Task, case: &dyn Case) -> Result<Measured> {
        let kernels = Kernels::of(
            &task.stage,
            self.compiler,
            task.source.clone(),
            task.parameters,
        );
        let on_cpu = matches!(task.stage.role, Role::Cpu);
        let setup = |purpose| Setup {
            interrupt: Default::default(),
            kernels: kernels.clone(),
            devices: if on_cpu {
                vec![DeviceId::Simulator]
            } else {
                self.settings.devices.clone()
            },
            parameters: task.parameters,
            purpose,
            screen: self.screen.clone(),
        };

        // A profiler wants one launch, and not a dozen tiny ones before it.
        let once = self.settings.once;
        let awkward = match task.stage.role {
            Role::Exercise(_) if !once => task.stage.experiment.awkward(),
            _ => Vec::new(),
        };
        let small_inputs = Inputs::new(self.settings.seed);
        let mut series: Vec<_> = awkward
            .iter()
            .map(|small| (&**small, &small_inputs, Purpose::Answer))
            .collect();
        if once || !on_cpu {
            series.push((case, &self.inputs, Purpose::Answer));
        }
        if !once {
            series.push((case, &self.inputs, Purpose::Timing));
        }

        let mut measured = Measured::default();
        for (case, inputs, purpose) in series {
            let attempt = Attempt::new(case, setup(purpose), inputs)?;
            measured.account = Some(attempt.account(case));
            if !attempt.findings.is_empty() {
                (measured.findings, measured.faulted) = (attempt.findings, attempt.faulted);
                measured.timings.clear();
                break;
            }
            measured.timings = timings(&attempt.notebook, case);
        }
        Ok(measured)
    }
}

fn timings(notebook: &Notebook, case: &dyn Case) -> Vec<Variant> {
    let ((work, unit), copying) = (case.work(), notebook.copying.as_secs_f64() * 1e3);
    let summarise = |Timed {
                         variant,
                         laps,
                         figures,
                     }: &Timed| {
        let mut timing = stopwatch::summarise(laps, work, unit);
        timing.figures = figures.clone();
        // Work that is timed as a whole has its copies inside.
        let in_stream = timing
            .kernels
            .iter()
            .all(|step| step.name != stopwatch::WHOLE);
        timing.kernels.retain(|_| in_stream);
        // The variants of a stage share its copies, which therefore belong to none of them.
        let has_copies = in_stream && copying > 0.0 && variant.is_empty();
        timing.with_copies_ms = has_copies.then_some(timing.median_ms + copying);
        Variant {
            name: variant.clone(),
            timing,
        }
    };
    notebook.timed.iter().map(summarise).collect()
}
