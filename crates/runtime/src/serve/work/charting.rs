//! Entering work and waits in the chart, and launches in the recording, if the exam has those.

use warpbook_device::sim::Trace;

use super::{Lane, Region, Task, Work};
use crate::serve::{
    Runtime,
    call::Call,
    clock::Clock,
    usage::chart::{Deed, Heading, Owner},
};

impl Runtime<'_> {
    /// Enters a task that has just run. It came after `before`, and `clock` includes it.
    pub(super) fn chart_task(
        &mut self,
        task: &Task,
        (lane, branch): (&Lane, usize),
        [before, clock]: [&Clock; 2],
    ) {
        let name = |region: &Region| match self.allocations.around(region.address) {
            Some(allocation) if !allocation.name.is_empty() => format!("`{}`", allocation.name),
            Some(_) => "an allocation".to_owned(),
            None => "pageable memory".to_owned(),
        };
        let (deed, subject) = match &task.work {
            Work::Launch(_) => (Deed::Kernel, None),
            Work::Copy(it) => (
                Deed::Copy,
                Some(format!("from {} to {}", name(&it.from), name(&it.to))),
            ),
            Work::Fill(it) => (Deed::Fill, Some(format!("of {}", name(&it.to)))),
            Work::Callback(..) => (Deed::Callback, None),
            Work::Record(_) => (Deed::Record, None),
            Work::Wait(_) => (Deed::Wait, None),
            Work::Nothing | Work::Lifetime(_) | Work::Graph(_) => return,
        };
        let (Some(chart), Some(stream)) =
            (&mut self.exam.chart, self.order.streams.get(&lane.stream))
        else {
            return;
        };
        let label = match branch {
            0 => stream.label.clone(),
            _ => format!("branch {branch} of a graph in {}", stream.label),
        };
        let heading = Heading {
            deed,
            owner: Owner::Stream(lane.stream, branch),
            label: &label,
            origin: &task.origin,
        };
        chart.pending().subject.extend(subject);
        match deed {
            Deed::Record => chart.add_point(heading, clock, &Clock::default()),
            Deed::Wait => chart.add_point(heading, clock, before),
            // After a fault, nothing has run.
            _ if before == clock => {}
            _ => chart.add_work(heading, self.usage.take_slot(), clock),
        }
    }

    /// Enters that the host is about to wait for all that is before `clock`.
    pub(in crate::serve) fn chart_wait(&mut self, call: &Call, clock: &Clock) {
        if let Some(chart) = &mut self.exam.chart {
            let heading = Heading {
                deed: Deed::Wait,
                owner: Owner::Host,
                label: "the host",
                origin: &call.origin,
            };
            chart.add_point(heading, clock, self.order.known_to(call.thread));
        }
    }

    /// Keeps a launch's trace. A library's kernel has no lines, and gets the line of its launch.
    pub(super) fn keep_trace(
        &mut self,
        mut trace: Trace,
        launch: &super::Launch,
        record: &crate::Launch,
    ) {
        if let Some(module) = self.unoptimised(&launch.kernel) {
            trace.adopt_dimensions(&module);
        }
        let files = &self.build.files;
        trace.rename_sites(|site| {
            site.and_then(|it| files.site(it))
                .or(Some(record.site.clone()))
        });
        let place = self.exam.recording.add(&launch.name, trace);
        if let Some(details) = self.exam.chart.as_mut().map(|it| it.pending()) {
            (details.launch, details.subject) = (place, format!("`{}`", record.spelling()));
        }
    }
}
