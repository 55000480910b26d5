//! Options that several subcommands share, and the parsers that refuse nonsense.
//! Names with an underscore are Miki's; each is also taken with a hyphen.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::Args;

use super::integrator::{Physics, Scheme};
use super::snapshot::Snapshot;
use super::state::{MAX_BODIES, MAX_SCALE, State};
use super::variant::Width;

/// The bodies of a sphere are closest, and its steps hardest, when they are few and heavy. A run that
/// gets few because its engine is slow gets this softening with them, unless another is given.
pub const SOFTENING_FOR_FEW: f64 = 1.0 / 16.0;

/// The bodies to begin with, and the law of their force.
#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Bodies")]
pub struct Model {
    /// Total mass of the sphere
    #[arg(long, default_value = "1", value_parser = positive)]
    pub mass: f64,
    /// Radius of the sphere
    #[arg(long, default_value = "1", value_parser = positive)]
    pub radius: f64,
    /// Initial ratio of kinetic to potential energy; 0.5 is equilibrium
    #[arg(long, default_value = "0.2", value_parser = not_negative)]
    pub virial: f64,
    /// Plummer softening length; 0 is Newton's law itself
    #[arg(long, default_value = "1/64", value_parser = not_negative)]
    pub softening: f64,
    /// Seed of the random sphere
    #[arg(long, default_value_t = 1)]
    pub seed: u64,
}

impl Model {
    /// A new sphere of `num` bodies at time 0.
    pub fn sphere(&self, num: usize) -> Result<Snapshot> {
        let state = State::sphere(num, self.mass, self.radius, self.virial, self.seed);
        state
            .validate()
            .context("--mass, --radius and --virial are out of proportion")?;
        Ok(Snapshot {
            time: 0.0,
            state,
            ids: None,
            ledger: None,
        })
    }

    /// The law of the force.
    pub fn physics(&self, precision: Width, potential: bool) -> Physics {
        Physics {
            precision: precision.stored(),
            softening: self.softening,
            potential,
        }
    }
}

/// The steps of a run.
#[derive(Args, Clone, Copy, Debug)]
#[command(next_help_heading = "Time")]
pub struct Steps {
    /// Time between snapshots
    #[arg(long, default_value = "0.125", value_parser = positive)]
    pub interval: f64,
    /// Leapfrog: the step, which is shortened if it does not divide the interval
    #[arg(long = "time_step", visible_alias = "time-step", default_value = "1/128", value_parser = positive)]
    pub time_step: f64,
    /// Hermite: the accuracy parameter, from 0.001 to 1
    #[arg(long, default_value = "0.1", value_parser = eta)]
    pub eta: f64,
}

impl Steps {
    /// The number that sets the length of this scheme's steps.
    pub fn of(&self, scheme: Scheme) -> f64 {
        match scheme {
            Scheme::Leapfrog => self.time_step,
            Scheme::Hermite => self.eta,
        }
    }
}

/// Where the files of a run are.
#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Files")]
pub struct Place {
    /// The folder that holds dat/, log/ and fig/
    #[arg(long, value_name = "DIR", default_value = ".")]
    pub out: PathBuf,
    /// The name that the files begin with [default: collapse, or benchmark or convergence for those commands]
    #[arg(long, value_name = "NAME", value_parser = file_name)]
    pub file: Option<String>,
}

/// A finite number, which may be written as a fraction such as 1/128.
fn number(text: &str) -> Result<f64> {
    let (above, below) = text.split_once('/').unwrap_or((text, "1"));
    let parse = |part: &str| {
        part.trim()
            .parse::<f64>()
            .context("it is not a number, such as 0.125 or 1/8")
    };
    let value = parse(above)? / parse(below)?;
    ensure!(value.is_finite(), "it must be a finite number");
    ensure!(value.abs() <= MAX_SCALE, "it must be at most {MAX_SCALE:e}");
    Ok(value)
}

/// Parses a number that may be 0.
pub fn not_negative(text: &str) -> Result<f64> {
    let value = number(text)?;
    ensure!(value >= 0.0, "it must not be negative");
    Ok(value)
}

/// Parses a number above 0.
pub fn positive(text: &str) -> Result<f64> {
    let value = number(text)?;
    ensure!(value > 0.0, "it must be positive");
    ensure!(
        value >= 1.0 / MAX_SCALE,
        "it must be at least {:e}",
        1.0 / MAX_SCALE
    );
    Ok(value)
}

fn eta(text: &str) -> Result<f64> {
    let value = positive(text)?;
    ensure!((0.001..=1.0).contains(&value), "it must be from 0.001 to 1");
    Ok(value)
}

/// Parses a number of bodies.
pub fn body_count(text: &str) -> Result<usize> {
    let count = text
        .parse()
        .ok()
        .filter(|count| (1..=MAX_BODIES).contains(count));
    count.with_context(|| format!("a run takes a whole number of bodies, from 1 to {MAX_BODIES}"))
}

/// XDMF ends a file's name at the first colon, and trims the space around it.
fn file_name(text: &str) -> Result<String> {
    let forbidden = |c: char| c.is_control() || "/\\:".contains(c);
    ensure!(
        !text.contains(forbidden),
        "it must be a plain name, with no / \\ or : (--out names the folder)"
    );
    ensure!(text.trim() == text, "it must not begin or end with a space");
    ensure!(
        (1..=200).contains(&text.len()),
        "it must be 1 to 200 bytes long"
    );
    Ok(text.into())
}
