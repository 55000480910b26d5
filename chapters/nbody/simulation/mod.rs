//! N-body as a simulation: the time-stepping stages, and the subcommands that run and draw it.

mod animation;
mod arrays;
mod benchmark;
mod chart;
pub mod conserved;
mod convergence;
mod cpu;
mod given;
mod hdf5;
mod hermite;
pub mod integrator;
mod leapfrog;
pub mod levels;
mod machine;
mod memory;
mod number;
mod options;
mod output;
mod pictures;
mod problem;
mod report;
mod run;
mod simulate;
pub mod snapshot;
mod stages;
pub mod state;
mod study;
mod variant;

use std::process::ExitCode;

use anyhow::Result;
use clap::Subcommand;
use warpbook_course::present;

pub use stages::stages;
pub(super) use {
    arrays::{Memory, defines},
    cpu::force,
    hermite::DeviceHermite,
};

/// What `nbody` can do with its forces.
#[derive(Debug, Subcommand)]
pub enum Command {
    /// Follow the cold collapse of a uniform sphere, or go on from a snapshot
    Simulate(simulate::Simulate),
    /// Redraw the pictures of a run from its snapshots
    Plot(options::Place),
    /// Time the force of each stage, under both schemes, over a range of N
    Benchmark(benchmark::Benchmark),
    /// Repeat one run with ever shorter steps, and fit the order of each scheme
    Convergence(convergence::Convergence),
}

impl Command {
    /// Runs the subcommand. As in the chapter's table, a kernel that is wrong or unwritten gives status 1.
    pub fn run(&self) -> Result<ExitCode> {
        let outcome = match self {
            Self::Simulate(command) => command.run(),
            Self::Benchmark(command) => command.run(),
            Self::Convergence(command) => command.run(),
            Self::Plot(place) => {
                let paths = pictures::draw(&output::Output::new(place, "collapse"))?;
                present::print(&String::from_iter(
                    paths.iter().map(|path| format!("{}\n", path.display())),
                ))
            }
        };
        match outcome {
            Err(error) if error.is::<machine::Unfit>() => {
                output::tell(error);
                Ok(ExitCode::FAILURE)
            }
            outcome => outcome.map(|()| ExitCode::SUCCESS),
        }
    }
}
