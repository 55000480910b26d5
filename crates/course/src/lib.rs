//! What Warpbook's chapters share: arguments, checking, timing and reports.
//!
//! A [`Chapter`] is a list of [`Stage`]s. A stage joins a kernel file, a [`Problem`] to solve, and
//! a host function that drives the kernel through a [`Run`]. A [`Session`] judges stages, first on
//! the simulator and then on a GPU if there is one, and gives a [`Report`].
//!
//! The stages of a [`ProgramChapter`] have their host code in the student's file, and their problem
//! in a `chapter.toml`. They take the same way.
//!
//! The way runs in one direction, and no module imports one that comes later on it: `compile`,
//! `check`, `measure`, and `tabulate`, which writes the report. `session` calls them in turn.

mod arguments;
mod attempt;
pub mod ceiling;
mod characters;
mod check;
mod command;
pub mod compare;
mod compile;
mod counts;
mod draft;
mod estimate;
mod estimating;
mod exhibit;
mod experiment;
mod finding;
mod formula;
mod goals;
mod measure;
mod notebook;
mod number;
mod parameters;
pub mod present;
mod problem;
mod program;
mod program_chapter;
#[cfg(target_os = "linux")]
mod program_judge;
mod rate;
mod released;
mod report;
mod run;
mod session;
mod show;
mod size;
pub mod source;
mod stage;
mod stopwatch;
mod suggest;
mod tabulate;
mod task;
mod technique;
mod threads;
mod timing;
mod workbook;
mod worker;

pub use arguments::{Arguments, Devices, KernelChoice};
pub use command::{main, run, start};
pub use compare::Mismatch;
pub use compile::{Kernels, Rejected};
pub use draft::{Draft, write_atomically};
pub use estimate::{Estimated, Estimator};
pub use estimating::{Estimating, find_card};
pub use exhibit::Panel;
pub use experiment::Host;
pub use finding::{Finding, Related};
pub use formula::Formula;
pub use goals::with_goals;
pub use parameters::Parameters;
pub use problem::{Large, NoOptions, Problem, random_values};
pub use program::Files;
pub use program_chapter::ProgramChapter;
#[cfg(target_os = "linux")]
pub use program_judge::confine_programs;
pub use rate::Unit;
pub use released::Goal;
pub use report::{Report, Row, Verdict};
pub use run::Run;
pub use session::Session;
pub use show::Showing;
pub use size::{Hardware, Size};
pub use source::Source;
pub use stage::{Chapter, Role, Solution, Stage};
pub use stopwatch::quantile;
pub use suggest::suggest;
pub use task::{Settings, Task};
pub use technique::{Attainment, Bound, Technique};
pub use timing::{Detail, KernelTime, Timing, Variant};
pub use warpbook_device::{Buffer, Counters, Kind, Profile, Properties, blocks_for, shape};
pub use warpbook_estimate::{Card, Estimate, Limit};
pub use workbook::{Mode, Workbook, WorkbookSettings};
