//! `nbody simulate`: one run, with its snapshots, log and pictures.

use std::fmt::Write;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::given::Given;
use super::integrator::Scheme;
use super::machine::{Hardware, Machine};
use super::options::{Model, Place, SOFTENING_FOR_FEW, Steps, body_count, not_negative};
use super::output::{Output, protect, snapshot_number, stop_cleanly, tell, write_whole};
use super::pictures::{self, PICTURES};
use super::report::{self, Format, Work};
use super::run::{Simulation, Timeline};
use super::snapshot::{Extras, Snapshot};
use super::variant::{Variant, Width};

/// The number of bodies if none is given.
const DEFAULT_NUM: usize = 1031;
/// The same on the simulator and in 128 bits, with which either scheme ends in seconds.
const SIMULATOR_NUM: usize = 64;
const QUAD_NUM: usize = 16;

/// The options of the subcommand.
#[derive(Args, Debug)]
#[command(allow_negative_numbers = true)]
pub struct Simulate {
    #[command(flatten)]
    given: Given,
    /// How the bodies are moved [default: the stage's own, else leapfrog]
    #[arg(long)]
    scheme: Option<Scheme>,
    /// The width of the numbers [default: 32, but 64 for Hermite and the stage newton]
    #[arg(long)]
    precision: Option<Width>,
    /// The stage whose kernel computes the forces, or cpu [default: one that suits the scheme and precision]
    #[arg(long, value_name = "NAME")]
    stage: Option<String>,
    /// Leave out the potential, and with it the energy
    #[arg(long = "no-potential", alias = "no_potential")]
    no_potential: bool,
    /// Number of bodies [default: 1031; with --softening 1/16, 64 on the simulator and 16 in precision 128]
    #[arg(long, visible_alias = "size", value_name = "N", value_parser = body_count, help_heading = "Bodies")]
    num: Option<usize>,
    /// Start from this snapshot instead of a new sphere
    #[arg(long, value_name = "FILE.h5", conflicts_with_all = ["mass", "radius", "virial"], help_heading = "Bodies")]
    initial: Option<PathBuf>,
    /// The time at which to stop
    #[arg(long, default_value = "10", value_parser = not_negative, help_heading = "Time")]
    finish: f64,
    /// Replace the snapshots and pictures of an earlier run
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

impl Simulate {
    /// Runs the subcommand.
    pub fn run(&self) -> Result<()> {
        let variant = Variant::choose(self.stage.as_deref(), self.scheme, self.precision)?;
        let machine = Machine::open(&self.hardware, &[variant], &self.given)?;
        self.given.ignore_other_steps(&[variant]);
        let (start, chosen) = self.start(&machine, variant)?;
        let chosen = chosen.filter(|_| !self.given.has("softening"));
        let model = Model {
            softening: chosen.unwrap_or(self.model.softening),
            ..self.model
        };
        let step = self.steps.of(variant.scheme);
        let timeline = Timeline::new(
            start.time,
            self.finish,
            self.steps.interval,
            variant.scheme,
            step,
        )?;
        if (timeline.step / step - 1.0).abs() > 1e-6 {
            tell(format!(
                "Steps of {step} would miss the snapshots, so they are shortened to {}.",
                timeline.step
            ));
        }

        let output = Output::new(&self.place, "collapse");
        let mut number = self
            .initial
            .as_deref()
            .and_then(snapshot_number)
            .unwrap_or(0);
        let own_path = output.snapshot(number).canonicalize().ok();
        let resumes = own_path.is_some()
            && own_path
                == self
                    .initial
                    .as_ref()
                    .and_then(|path| path.canonicalize().ok());
        let mut earlier = Vec::new();
        for (_, path) in output
            .snapshots()?
            .into_iter()
            .filter(|&(other, _)| !resumes || other > number)
        {
            earlier.extend([path.clone(), path.with_extension("xdmf")]);
        }
        if !resumes {
            earlier.extend(PICTURES.map(|ending| output.picture(ending)));
        }
        protect(&earlier, self.force)?;

        let program = machine.program(
            variant,
            model.physics(variant.precision, !self.no_potential),
        )?;
        let mut run = Simulation::new(&program, start)?;
        stop_cleanly("Every saved snapshot is whole: --initial goes on from one, and `nbody plot` draws them.".into())?;
        for path in earlier.iter().filter(|path| path.exists()) {
            std::fs::remove_file(path)
                .with_context(|| format!("cannot replace {}", path.display()))?;
        }
        let save = |run: &Simulation, number: u32| {
            let (path, stored) = (output.snapshot(number), variant.precision.stored());
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            let extras = Extras {
                error: Some(run.error),
                softening: chosen,
            };
            write_whole(&[
                (path.clone(), run.latest.hdf5_with(stored, extras)?),
                (
                    path.with_extension("xdmf"),
                    run.latest.xdmf(&name, stored).into_bytes(),
                ),
            ])
        };
        if !resumes {
            save(&run, number)?;
        }
        let work = run.complete(timeline, |run| {
            number += 1;
            save(run, number)
        })?;

        let row = run.row(timeline, work);
        report::append(&output.log("run"), &row)?;
        let mut text = format!(
            "{} in precision {} ({})\n{}",
            program.name,
            variant.precision.name(),
            machine.name(variant),
            summary(&run, work)?
        );
        write!(
            text,
            "\nlast snapshot  {}\nlog            {}",
            output.snapshot(number).display(),
            output.log("run").display()
        )?;
        for path in pictures::draw(&output)? {
            write!(text, "\npicture        {}", path.display())?;
        }
        if run
            .ledger
            .worst
            .energy
            .is_some_and(|error| error.abs() > 0.05)
        {
            tell(
                "Warning: the energy strayed by over 5%, so do not trust this run. Take shorter steps, or more --softening.",
            );
        }
        self.format.print(machine.name(variant), &[row], &text)
    }

    /// The bodies to begin with, and the softening that goes with them if that is not the usual.
    fn start(&self, machine: &Machine, variant: Variant) -> Result<(Snapshot, Option<f64>)> {
        let is_quad = variant.precision == Width::Quad;
        if let Some(path) = &self.initial {
            self.given
                .ignore(&["seed"], "the bodies come from --initial");
            let (snapshot, extras) = Snapshot::read_all(path, |found| {
                ensure!(
                    self.num.is_none_or(|num| num == found),
                    "it holds {found} bodies: leave out --num"
                );
                machine.admit(variant, found)
            })?;
            if is_quad && snapshot.ledger.is_some() {
                tell(
                    "A snapshot keeps 64 bits, so this run goes on from bodies that are rounded to those.",
                );
            }
            return Ok((snapshot, extras.softening));
        }
        if self.num.is_none() && (is_quad || machine.simulates(variant)) {
            let (slow, few, faster) = match is_quad {
                true => ("Precision 128", QUAD_NUM, "--precision 64"),
                false => ("The simulator", SIMULATOR_NUM, "--stage cpu"),
            };
            let softer = if self.given.has("softening") {
                ""
            } else {
                ", with --softening 1/16"
            };
            tell(format!(
                "{slow} gets a smaller run: {few} bodies, not {DEFAULT_NUM}{softer}. --num sets that, and {faster} is faster."
            ));
            return Ok((self.model.sphere(few)?, Some(SOFTENING_FOR_FEW)));
        }
        let num = self.num.unwrap_or(DEFAULT_NUM);
        machine.admit(variant, num)?;
        Ok((self.model.sphere(num)?, None))
    }
}

fn summary(run: &Simulation, work: Work) -> Result<String> {
    let mut text = format!(
        "N = {} reached t = {} in {} steps and {:.3} s\n",
        work.num, run.latest.time, work.steps, work.seconds
    );
    if let Some((last, worst)) = run.error.energy.zip(run.ledger.worst.energy) {
        write!(
            text,
            "\nenergy error   {last:.1e} at the end, {worst:.1e} at worst"
        )?;
    }
    if let Some(ratio) = run.ledger.virial_ratio() {
        write!(text, "\nvirial ratio   {ratio:.3}")?;
    }
    Ok(text)
}
