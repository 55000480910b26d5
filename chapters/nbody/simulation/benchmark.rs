//! `nbody benchmark`: the speed of each stage over a range of N.

use std::time::Instant;

use anyhow::{Result, ensure};
use clap::{Args, value_parser};
use warpbook_course::present;

use super::chart::{Chart, Series};
use super::given::Given;
use super::integrator::Scheme;
use super::machine::{Hardware, Machine, Program};
use super::options::{Model, Place, Steps, body_count, not_negative, positive};
use super::output::{Output, protect, stop_cleanly, tell, write_whole};
use super::report::{Format, Row, Work, csv};
use super::run::{Simulation, Timeline};
use super::variant::{CPU, Variant, Width};

/// Unless it was asked for by name, `cpu` stops before a size that would take more seconds than this.
const PATIENCE: f64 = 10.0;

/// The options of the subcommand.
#[derive(Args, Debug)]
#[command(allow_negative_numbers = true)]
pub struct Benchmark {
    #[command(flatten)]
    given: Given,
    /// Only this scheme
    #[arg(long)]
    scheme: Option<Scheme>,
    /// The width of the numbers [default: 32, but 64 for Hermite and the stage newton]
    #[arg(long)]
    precision: Option<Width>,
    /// Only this stage, or cpu; may be repeated
    #[arg(long, value_name = "NAME")]
    stage: Vec<String>,
    /// Leave out the potential
    #[arg(long = "no-potential", alias = "no_potential")]
    no_potential: bool,
    /// Time whole simulations to --finish, instead of the force alone
    #[arg(long)]
    whole: bool,
    /// The smallest N [default: 1024]
    #[arg(long = "num_min", visible_alias = "num-min", value_name = "N", value_parser = body_count)]
    num_min: Option<usize>,
    /// The largest N [default: 4194304, but 32768 on a card that drives a display, and 8192 with --whole or with no GPU]
    #[arg(long = "num_max", visible_alias = "num-max", value_name = "N", value_parser = body_count)]
    num_max: Option<usize>,
    /// The number of sizes, evenly spaced in log N [default: one for each doubling, which makes 13]
    #[arg(long = "num_bin", visible_alias = "num-bin", value_name = "COUNT", value_parser = value_parser!(u32).range(1..=1000))]
    num_bin: Option<u32>,
    /// Repeat each force for at least this long
    #[arg(long = "elapse_min", visible_alias = "elapse-min", value_name = "SECONDS", default_value = "1", value_parser = not_negative)]
    elapse_min: f64,
    /// With --whole: the time at which to stop
    #[arg(long, default_value = "10", value_parser = positive, help_heading = "Time")]
    finish: f64,
    /// Replace the results of an earlier benchmark
    #[arg(long, help_heading = "Files")]
    force: bool,
    #[command(flatten)]
    model: Model,
    #[command(flatten)]
    steps: Steps,
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    hardware: Hardware,
    #[command(flatten)]
    format: Format,
}

impl Benchmark {
    /// Runs the subcommand.
    pub fn run(&self) -> Result<()> {
        let mut variants = Variant::all(&self.stage, self.scheme, self.precision)?;
        let machine = Machine::open(&self.hardware, &variants, &self.given)?;
        if self.whole {
            self.given.ignore_other_steps(&variants);
            self.given
                .ignore(&["elapse_min"], "--whole times each run once");
        } else {
            let of_runs = ["finish", "interval", "time_step", "eta"];
            self.given
                .ignore(&of_runs, "no step is taken without --whole");
        }
        if variants.iter().any(|&variant| machine.simulates(variant)) {
            ensure!(
                self.stage.is_empty(),
                "the simulator's speed says nothing of a GPU's, so here only --stage cpu can be timed"
            );
            tell(
                "With no GPU, only cpu is timed. `nbody` with no subcommand compares the stages by their counts.",
            );
            variants.retain(|variant| variant.stage == CPU);
        }
        let on_gpu = variants.iter().any(|variant| variant.stage != CPU);
        let sizes = self.sizes(match on_gpu && !self.whole {
            true if machine.has_time_limit() => 1 << 15,
            true => 1 << 22,
            false => 8192,
        })?;
        let output = Output::new(&self.place, "benchmark");
        let kind = if self.whole { "whole" } else { "force" };
        let paths = [output.log(kind), output.picture(&format!("{kind}.svg"))];
        protect(&paths, self.force)?;
        let programs = variants.iter().map(|&variant| {
            machine.program(
                variant,
                self.model.physics(variant.precision, !self.no_potential),
            )
        });
        let programs = programs.collect::<Result<Vec<_>>>()?;
        stop_cleanly(format!("What was measured is in {}.", paths[0].display()))?;

        let (mut rows, mut series) = (Vec::new(), Vec::<Series>::new());
        let unit = if self.whole { "seconds" } else { "Gpairs/s" };
        for (variant, program) in variants.iter().zip(&programs) {
            let hurried = variant.stage == CPU && self.stage.is_empty();
            let (mut points, mut seconds_per_pair) = (Vec::new(), 0.0);
            for &num in &sizes {
                let pairs = (num as f64).powi(2);
                if hurried && seconds_per_pair * pairs > PATIENCE {
                    tell(format!(
                        "{} stops before N = {num}, which would take over {PATIENCE} s. --stage cpu goes on.",
                        program.name
                    ));
                    break;
                }
                machine.admit(*variant, num)?;
                let (work, row) = if self.whole {
                    self.time_run(program, num)?
                } else {
                    self.time_force(program, num)?
                };
                seconds_per_pair = work.seconds / if self.whole { pairs } else { work.pairs };
                let figure = if self.whole {
                    work.seconds
                } else {
                    work.pairs / work.seconds / 1e9
                };
                let shown = present::figure(figure);
                tell(format!("{}, N = {num}: {shown} {unit}", program.name));
                points.push((num as f64, figure));
                rows.push(row);
                write_whole(&[(paths[0].clone(), csv(&rows, true)?)])?;
            }
            series.push((
                format!("{} ({})", program.name, program.precision.name()),
                points,
            ));
        }

        let device = machine.name(variants[0]);
        let title = format!(
            "{} ({device})",
            if self.whole {
                "Whole simulations"
            } else {
                "The force alone"
            }
        );
        let text = format!(
            "{title}, in {unit}\n\n{}\n{}\n{}",
            table(&sizes, &series),
            paths[0].display(),
            paths[1].display()
        );
        let chart = Chart {
            title: &title,
            x: "N",
            y: unit,
            series,
        };
        write_whole(&[(paths[1].clone(), chart.logarithmic()?.into_bytes())])?;
        self.format.print(device, &rows, &text)
    }

    fn sizes(&self, usual_largest: usize) -> Result<Vec<usize>> {
        let low = self
            .num_min
            .unwrap_or(self.num_max.map_or(1024, |high| high.min(1024)));
        let high = self.num_max.unwrap_or(low.max(usual_largest));
        ensure!(low <= high, "--num_min {low} is above --num_max {high}");
        let ratio = high as f64 / low as f64;
        let gaps = self
            .num_bin
            .map_or(ratio.log2().ceil() as u32, |count| count - 1);
        let size =
            |k| (low as f64 * ratio.powf(f64::from(k) / f64::from(gaps.max(1)))).round() as usize;
        let mut sizes: Vec<usize> = (0..=gaps).map(size).collect();
        sizes.dedup();
        Ok(sizes)
    }

    /// Times ever longer batches of evaluations, and reports the first that is long enough.
    fn time_force(&self, program: &Program, num: usize) -> Result<(Work, Row)> {
        let integrator = program.load(&self.model.sphere(num)?.state)?;
        let engine = integrator.engine();
        let time = |steps: u64| -> Result<Work> {
            let began = Instant::now();
            (0..steps).try_for_each(|_| engine.evaluate())?;
            engine.wait()?;
            Ok(Work {
                num,
                steps,
                pairs: steps as f64 * (num as f64).powi(2),
                seconds: began.elapsed().as_secs_f64(),
            })
        };
        // The first evaluation warms up, and counts only if it is so long that warming up is lost in it.
        let mut work = time(1)?;
        if work.seconds < 1.0 {
            work = time(1)?;
        }
        while work.seconds < self.elapse_min {
            let growth = (1.1 * self.elapse_min / work.seconds).min(100.0);
            work = time((work.steps as f64 * growth).ceil() as u64)?;
        }
        ensure!(
            engine.state()?.broken_row().is_none(),
            "{} gave a NaN at N = {num}: raise --softening",
            program.name
        );
        Ok((work, work.row(program)))
    }

    fn time_run(&self, program: &Program, num: usize) -> Result<(Work, Row)> {
        let timeline = Timeline::new(
            0.0,
            self.finish,
            self.steps.interval,
            program.scheme,
            self.steps.of(program.scheme),
        )?;
        let mut run = Simulation::new(program, self.model.sphere(num)?)?;
        let work = run.complete(timeline, |_| Ok(()))?;
        let mut row = work.row(program);
        for scheme in [Scheme::Leapfrog, Scheme::Hermite] {
            row.insert(scheme.step_name().into(), serde_json::Value::Null);
        }
        row.extend(run.row(timeline, work));
        Ok((work, row))
    }
}

/// A row for each series and a column for each size, in as many tables as that takes.
fn table(sizes: &[usize], series: &[Series]) -> String {
    let part = |sizes: &[usize]| {
        let headings: Vec<String> = ["N".to_owned()]
            .into_iter()
            .chain(sizes.iter().map(usize::to_string))
            .collect();
        let row = |(name, points): &Series| {
            let at = |&num: &usize| {
                points
                    .iter()
                    .find(|point| point.0 == num as f64)
                    .map(|point| present::figure(point.1))
            };
            [name.clone()]
                .into_iter()
                .chain(sizes.iter().map(|num| at(num).unwrap_or_default()))
                .collect()
        };
        present::table(&headings, &Vec::from_iter(series.iter().map(row)))
    };
    Vec::from_iter(sizes.chunks(7).map(part)).join("\n")
}
