//! Timing a stage on real hardware: check, time, and check again.

use anyhow::Result;
use warpbook_device::{Compiler, DeviceId};

use crate::{
    Kernels, Role, Row, Settings, Task, Variant,
    check::Attempt,
    experiment::{Case, Inputs},
    run::{Screen, Setup},
    stopwatch,
};

/// What the measurements of one process share.
pub(crate) struct Bench<'a> {
    pub compiler: &'a Compiler,
    pub settings: &'a Settings,
    pub inputs: Inputs,
    pub screen: Option<Screen>,
}

impl Bench<'_> {
    /// Adds the timing of `case` to `row`, or else findings. Returns whether the GPU faulted.
    pub(crate) fn measure(&self, task: &Task, case: &dyn Case, row: &mut Row) -> Result<bool> {
        let kernels = Kernels::of(
            &task.stage,
            self.compiler,
            task.source.clone(),
            task.parameters,
        );
        let on_cpu = matches!(task.stage.role, Role::Cpu);
        let attempt = |case: &dyn Case, inputs: &Inputs, timing: bool| {
            let setup = Setup {
                kernels: kernels.clone(),
                devices: if on_cpu {
                    vec![DeviceId::Simulator]
                } else {
                    self.settings.devices.clone()
                },
                parameters: task.parameters,
                budget: u64::MAX,
                timing,
                trusted: true,
                screen: self.screen.clone(),
            };
            Attempt::new(case, setup, inputs)
        };

        // A profiler wants one launch, and not a dozen tiny ones before it.
        let once = self.settings.once;
        let awkward = match task.stage.role {
            Role::Exercise(_) if !once => task.stage.experiment.awkward(),
            _ => Vec::new(),
        };
        let small_inputs = Inputs::new(self.settings.seed);
        let series = awkward.iter().map(|small| (&**small, &small_inputs, false));
        let series = series.chain((!on_cpu && !once).then_some((case, &self.inputs, false)));
        let mut last = Attempt::default();
        for (case, inputs, timing) in series.chain([(case, &self.inputs, !once)]) {
            last = attempt(case, inputs, timing)?;
            last.blame(row);
            if !last.findings.is_empty() {
                last.describe(case, row);
                return Ok(last.faulted);
            }
        }

        last.describe(case, row);
        let ((work, unit), copying) = (case.work(), last.log.copying.as_secs_f64() * 1e3);
        let variants = last.log.timed.iter().map(|(name, laps, figures)| {
            let mut timing = stopwatch::summarise(laps, work, unit);
            timing.figures = figures.clone();
            // Work that is timed as a whole has its copies inside.
            let in_stream = timing
                .kernels
                .iter()
                .all(|step| step.name != stopwatch::WHOLE);
            timing.kernels.retain(|_| in_stream);
            // The variants of a stage share its copies, which therefore belong to none of them.
            let has_copies = in_stream && copying > 0.0 && name.is_empty();
            timing.with_copies_ms = has_copies.then_some(timing.median_ms + copying);
            Variant {
                name: name.clone(),
                timing,
            }
        });
        row.variants = variants.collect();
        row.timing = row.variants.last().map(|last| last.timing.clone());
        row.variants.retain(|variant| !variant.name.is_empty());
        Ok(false)
    }
}
