//! A run in progress: it goes from snapshot to snapshot, keeps the books and counts the work.

use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use indicatif::{ProgressBar, ProgressStyle};
use serde_json::json;

use super::conserved::{Ledger, Totals};
use super::integrator::{Integrator, Scheme, steps_in};
use super::machine::Program;
use super::output::tell;
use super::report::{Row, Work};
use super::snapshot::Snapshot;

const MAX_SNAPSHOTS: u64 = 100_000;
const MAX_STEPS: u64 = 1_000_000_000;

/// When a run stops for a snapshot, and how it steps in between.
#[derive(Clone, Copy, Debug)]
pub struct Timeline {
    start: f64,
    finish: f64,
    interval: f64,
    /// The time step, or eta.
    pub step: f64,
}

impl Timeline {
    /// Snapshots come every `interval` after `start`, and at `finish`.
    pub fn new(
        start: f64,
        finish: f64,
        interval: f64,
        scheme: Scheme,
        mut step: f64,
    ) -> Result<Self> {
        ensure!(
            finish >= start,
            "--finish {finish} is before the start, t = {start}"
        );
        let duration = finish - start;
        ensure!(
            steps_in(duration, interval) <= MAX_SNAPSHOTS,
            "--interval {interval} would make more than {MAX_SNAPSHOTS} snapshots by t = {finish}"
        );
        if scheme == Scheme::Leapfrog {
            ensure!(
                steps_in(duration, step) <= MAX_STEPS,
                "--time_step {step} would take more than {MAX_STEPS} steps to t = {finish}"
            );
            let span = if duration > 0.0 {
                interval.min(duration)
            } else {
                interval
            };
            step = span / steps_in(span, step) as f64;
        }
        Ok(Self {
            start,
            finish,
            interval,
            step,
        })
    }

    /// The length of each span, and the time at its end.
    fn spans(self) -> impl Iterator<Item = (f64, f64)> {
        let count = if self.finish > self.start {
            steps_in(self.finish - self.start, self.interval)
        } else {
            0
        };
        let time = move |k: u64| self.start + k as f64 * self.interval;
        (1..=count).map(move |k| {
            if k < count {
                (self.interval, time(k))
            } else {
                (self.finish - time(k - 1), self.finish)
            }
        })
    }
}

/// Bodies in an engine, and all that has been seen of them.
pub struct Simulation<'a> {
    program: &'a Program,
    integrator: Integrator<'a>,
    /// The last moment at which all bodies met.
    pub latest: Snapshot,
    /// The books as of then.
    pub ledger: Ledger,
    /// The errors then, which in 128 bits are finer than the books can show.
    pub error: Totals,
    /// The errors that an earlier run had left when this one began.
    inherited: Totals,
}

impl<'a> Simulation<'a> {
    /// Loads the bodies of `start` and evaluates their forces.
    pub fn new(program: &'a Program, start: Snapshot) -> Result<Self> {
        let integrator = program.load(&start.state)?;
        integrator.engine().evaluate()?;
        let state = integrator.engine().state()?;
        let mut ledger = Ledger::open(&state, program.physics.potential);
        if let Some(earlier) = start.ledger {
            match earlier.current.energy.zip(ledger.current.energy) {
                Some((saved, found))
                    if (found - saved).abs() <= 1e-5 * (2.0 * ledger.kinetic - found) =>
                {
                    (ledger.initial, ledger.worst) = (earlier.initial, earlier.worst);
                }
                Some((saved, found)) => tell(format!(
                    "The snapshot's energy is {saved:.6}, but with --softening {} it is {found:.6}. Errors are counted from here.",
                    program.physics.softening
                )),
                None => {}
            }
        }
        let run = Self {
            program,
            integrator,
            latest: Snapshot {
                state,
                ledger: Some(ledger),
                ..start
            },
            ledger,
            error: ledger.error(),
            inherited: ledger.error(),
        };
        run.ensure_finite()?;
        Ok(run)
    }

    /// Runs to the end of `timeline`, and calls `save` at each snapshot after the first.
    pub fn complete(
        &mut self,
        timeline: Timeline,
        mut save: impl FnMut(&Self) -> Result<()>,
    ) -> Result<Work> {
        let num = self.latest.state.bodies.len();
        let mut work = Work {
            num,
            ..Work::default()
        };
        let mut progress = Progress::new(&self.program.name, timeline)?;
        let began = Instant::now();
        for (span, end) in timeline.spans() {
            let mut now = self.latest.time;
            let took = |done: f64, moved: Option<usize>| {
                work.steps += 1;
                work.pairs += moved.unwrap_or(num) as f64 * num as f64;
                now = end - span * (1.0 - done);
                progress.show(now);
            };
            let advanced =
                self.integrator
                    .advance(span, timeline.step, self.program.physics.precision, took);
            advanced.with_context(|| format!("the run cannot get past t = {now:.6}"))?;
            (self.latest.time, self.latest.state) = (end, self.integrator.engine().state()?);
            self.ensure_finite()?;
            let finer = self.integrator.engine().finer_errors();
            let finer = finer.map(|since| self.inherited.merge(since, |a, b| a + b));
            self.error = self.ledger.enter(&self.latest.state, finer);
            self.latest.ledger = Some(self.ledger);
            save(self)?;
        }
        Ok(Work {
            seconds: began.elapsed().as_secs_f64(),
            ..work
        })
    }

    /// The log's row for a completed run.
    pub fn row(&self, timeline: Timeline, work: Work) -> Row {
        let mut row = work.row(self.program);
        row.insert(self.program.scheme.step_name().into(), json!(timeline.step));
        row.insert("energy_error_final".into(), json!(self.error.energy));
        row.insert("energy_error_worst".into(), json!(self.ledger.worst.energy));
        row
    }

    fn ensure_finite(&self) -> Result<()> {
        let Some(row) = self.latest.state.broken_row() else {
            return Ok(());
        };
        bail!(
            "at t = {}, the body in row {row} has a NaN or an infinite value: bodies are too close for --softening {}, \
             so raise it (two bodies in one place need some)",
            self.latest.time,
            self.program.physics.softening
        )
    }
}

/// A bar on a terminal; elsewhere, a line every few seconds.
struct Progress {
    bar: ProgressBar,
    timeline: Timeline,
    shown: Instant,
}

impl Progress {
    const PARTS: u64 = 100_000;

    fn new(name: &str, timeline: Timeline) -> Result<Self> {
        let style = ProgressStyle::with_template("{prefix} {wide_bar} {msg}, {eta} left")?;
        let bar = ProgressBar::new(Self::PARTS)
            .with_style(style)
            .with_prefix(name.to_string());
        Ok(Self {
            bar: bar.with_finish(indicatif::ProgressFinish::AndClear),
            timeline,
            shown: Instant::now(),
        })
    }

    fn show(&mut self, time: f64) {
        if self.shown.elapsed()
            < Duration::from_millis(if self.bar.is_hidden() { 5000 } else { 100 })
        {
            return;
        }
        self.shown = Instant::now();
        let Timeline { start, finish, .. } = self.timeline;
        self.bar.set_message(format!("t = {time:.3} of {finish}"));
        self.bar
            .set_position(((time - start) / (finish - start) * Self::PARTS as f64) as u64);
        if self.bar.is_hidden() {
            tell(format!("{}: {}", self.bar.prefix(), self.bar.message()));
        }
    }
}
