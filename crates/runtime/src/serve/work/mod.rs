//! The pieces of work that go into streams and graphs, and running them.

mod charting;
mod launch;
mod sampling;
mod transfer;

use std::{collections::HashMap, ops::Range, rc::Rc, time::Instant};

use warpbook_device::{Site, sim::Usage};

pub use self::{
    launch::Launch,
    sampling::Sampled,
    transfer::{Fill, Region, Transfer},
};
use super::{
    Health, Runtime,
    allocations::Allocation,
    call::{Call, Origin, Outcome},
    clock::{Clock, Stamp},
    graph::Graph,
    hazards::{Access, Doer},
    mistakes,
    order::StreamId,
};

#[derive(Clone)]
pub enum Work {
    Nothing,
    Launch(Rc<Launch>),
    Copy(Transfer),
    Fill(Fill),
    /// A host function and its arguments.
    Callback(u64, [u64; 3]),
    /// The allocation at this address begins or ends, in a stream's order.
    Lifetime(u64),
    Record(u64),
    Wait(u64),
    Graph(Graph),
}

#[derive(Clone)]
pub struct Task {
    pub work: Work,
    pub origin: Rc<Origin>,
}

/// A piece of work while it runs.
struct Turn<'a> {
    by: Rc<Doer>,
    clock: &'a Clock,
}

impl Turn<'_> {
    fn moment(&self) -> (Stamp, &Clock) {
        (self.by.stamp, self.clock)
    }
}

/// Where work runs: in which stream, and how many of its branches a graph has taken so far.
struct Lane {
    stream: StreamId,
    branches: usize,
    label: String,
}

impl Runtime<'_> {
    /// Puts work into a stream. It gives the clock after that work, unless it was captured.
    pub(super) fn submit(
        &mut self,
        call: &Call,
        stream: StreamId,
        work: Work,
    ) -> Outcome<Option<Clock>> {
        let task = Task {
            work,
            origin: call.origin.clone(),
        };
        if self.captures.of(stream).is_some() {
            let handle = self.new_handle();
            let added = self
                .captures
                .of(stream)
                .map(|it| it.add(stream, handle, task));
            return added.transpose().map(|_| None);
        }
        let mut clock = self.order.before_next(call.thread, stream);
        let label = self.order.streams[&stream].label.clone();
        let outcome = self.perform(
            &task,
            &mut Lane {
                stream,
                branches: 1,
                label,
            },
            0,
            &mut clock,
        );
        self.order.append(stream, &clock);
        outcome.map(|()| Some(clock))
    }

    /// Runs a task that comes after `clock`, and adds it to that clock.
    fn perform(
        &mut self,
        task: &Task,
        lane: &mut Lane,
        branch: usize,
        clock: &mut Clock,
    ) -> Outcome {
        // A graph can hold any amount of work that asks nothing of the program.
        self.afford(0)?;
        let begin = |runtime: &mut Self, clock: &mut Clock, what: String| {
            let stamp = clock.advance(runtime.order.actor(lane.stream, branch));
            runtime.usage.work_began(lane.stream);
            Rc::new(Doer {
                what,
                stream: lane.label.clone(),
                origin: task.origin.clone(),
                stamp,
            })
        };
        let called = || format!("`{}`", task.origin.name);
        let before = self.exam.chart.is_some().then(|| clock.clone());
        match &task.work {
            Work::Record(event) => {
                if let Some(event) = self.order.events.get_mut(event) {
                    event.record = Some((clock.clone(), Instant::now()));
                }
            }
            Work::Wait(event) => {
                if let Some((recorded, _)) = self
                    .order
                    .events
                    .get(event)
                    .and_then(|it| it.record.as_ref())
                {
                    clock.join(recorded);
                }
            }
            // After a fault, a card runs nothing more.
            _ if self.health != Health::Sound => {}
            Work::Nothing => {}
            Work::Launch(launch) => {
                let by = begin(self, clock, format!("the kernel `{}`", launch.name));
                self.launch(launch, &Turn { by, clock })?;
            }
            Work::Copy(transfer) => {
                let by = begin(self, clock, called());
                self.copy(transfer, &Turn { by, clock })?;
            }
            Work::Fill(fill) => {
                let by = begin(self, clock, called());
                self.fill(fill, &Turn { by, clock })?;
            }
            Work::Lifetime(start) => {
                let by = begin(self, clock, called());
                if let Some(allocation) = self.allocations.around(*start).cloned() {
                    let whole = 0..allocation.bytes;
                    self.touch(
                        &allocation,
                        Usage::Write,
                        vec![whole],
                        Vec::new(),
                        &Turn { by, clock },
                    );
                }
            }
            Work::Callback(function, arguments) => {
                begin(self, clock, called());
                self.call_back(*function, *arguments, clock)?;
            }
            Work::Graph(graph) => self.perform_graph(graph, lane, branch, clock)?,
        }
        if let Some(before) = before {
            self.chart_task(task, (lane, branch), [&before, clock]);
        }
        Ok(())
    }

    /// Nodes that follow one another share a branch, and each further one takes a new branch.
    fn perform_graph(
        &mut self,
        graph: &Graph,
        lane: &mut Lane,
        first_branch: usize,
        clock: &mut Clock,
    ) -> Outcome {
        let start = clock.clone();
        let outer_label = std::mem::replace(&mut lane.label, mistakes::IN_A_GRAPH.to_owned());
        // For each node that has run: its clock, and its branch while no later node has taken that.
        let mut done: HashMap<u64, (Clock, Option<usize>)> = HashMap::new();
        let mut unused = Some(first_branch);
        for id in graph.sorted().unwrap_or_default() {
            let (node, mut own, mut branch) = (&graph.0[&id], start.clone(), unused.take());
            for earlier in &node.after {
                if let Some((clock, free)) = done.get_mut(earlier) {
                    own.join(clock);
                    branch = branch.or_else(|| free.take());
                }
            }
            let branch = branch.unwrap_or_else(|| {
                lane.branches += 1;
                lane.branches - 1
            });
            let outcome = self.perform(&node.task, lane, branch, &mut own);
            clock.join(&own);
            outcome?;
            done.insert(id, (own, Some(branch)));
        }
        lane.label = outer_label;
        Ok(())
    }

    /// A callback may use what its stream has finished, though the host has not waited for that.
    fn call_back(&mut self, function: u64, arguments: [u64; 3], clock: &Clock) -> Outcome {
        let mut view = clock.clone();
        view.join(self.order.known_to_any_thread());
        self.callback = Some(view);
        self.update_watch()?;
        self.client.print(&std::mem::take(&mut self.printed))?;
        self.client.invoke(function, arguments)?;
        self.serve_until_answer()?;
        self.callback = None;
        // A callback may have woken one of the host's threads, which then knows what it knew.
        if self.build.has_unseen_waits {
            self.order.host_learns(0, clock);
        }
        Ok(())
    }

    /// Records that a piece of work uses some of an allocation's bytes, and reports a race.
    fn touch(
        &mut self,
        allocation: &Allocation,
        usage: Usage,
        ranges: Vec<Range<usize>>,
        lines: Vec<(Site, Range<usize>)>,
        turn: &Turn,
    ) {
        let access = Access {
            by: turn.by.clone(),
            usage,
            ranges,
            lines,
        };
        let race = self.hazards.add(
            allocation.start,
            allocation.is_visible_to_host(),
            &access,
            turn.clock,
        );
        if let Some((earlier, offset)) = race {
            if let Some(chart) = &mut self.exam.chart {
                chart.note_race(earlier.by.stamp, &allocation.name, offset);
            }
            self.report(
                &turn.by.origin,
                mistakes::stream_race(allocation, offset, &access, &earlier),
            );
        }
    }
}
