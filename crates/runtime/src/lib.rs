//! Builds a whole CUDA program, and runs it on the simulator or on a card.
//!
//! [`Program::build`] compiles with the real nvcc (`build`), and links a thin client (`client/`) in
//! the place of NVIDIA's runtime. [`Program::simulate`] starts that program (`process`) and answers
//! its calls (`serve`). The simulator and the verdict stay in this process, out of the program's
//! reach. The program's debug information (`debug`) gives each call its line. A stranger's
//! program is built and run in a [`Confinement`].
#![cfg(target_os = "linux")]

mod build;
mod confine;
mod debug;
mod exam;
mod family;
mod files;
mod finding;
mod hopper;
mod process;
mod program;
mod report;
mod serve;

pub use build::{Recipe, SourceFile};
pub use confine::Confinement;
pub use exam::{Array, Exam};
pub use family::{adopt_orphans, end_descendants};
pub use finding::{Finding, Kind, Place};
pub use process::{Input, Invocation};
pub use program::Program;
pub use report::{Launch, Report, Verdict};
pub use serve::{Chart, DEVICES, MEMORY, Progress, usage_names};
