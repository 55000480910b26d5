//! What Warpbook's chapters share: arguments, checking, timing and reports.
//!
//! A [`Chapter`] is a list of [`Stage`]s. A stage joins a kernel file, a [`Problem`] to solve, and
//! a host function that drives the kernel through a [`Run`]. A [`Session`] judges stages, first on
//! the simulator and then on a GPU if there is one, and gives a [`Report`].

mod arguments;
pub mod ceiling;
mod characters;
mod check;
mod command;
pub mod compare;
mod compile;
mod draft;
mod experiment;
mod goal;
mod measure;
pub mod present;
mod problem;
mod report;
mod run;
mod session;
mod size;
pub mod source;
mod stage;
mod stopwatch;
mod workbook;
mod worker;

pub use arguments::{Arguments, Devices, KernelChoice};
pub use command::{main, run, start};
pub use compare::Mismatch;
pub use compile::{Kernels, Rejected};
pub use draft::{Draft, write_atomically};
pub use goal::{Attainment, Bound, Goal};
pub use problem::{Hardware, NoOptions, Problem, Unit, random_values};
pub use report::{Detail, Finding, KernelTime, Related, Report, Row, Timing, Variant, Verdict};
pub use run::Run;
pub use session::{Session, Settings, Task};
pub use size::Size;
pub use source::Source;
pub use stage::{Chapter, Host, Parameters, Role, Solution, Stage, suggest};
pub use stopwatch::quantile;
pub use warpbook_device::{Buffer, Counters, Kind, Profile, Properties, blocks_for, shape};
pub use workbook::{Mode, Workbook, WorkbookSettings};
