//! One small API over a CUDA GPU or the simulator, and the compiler that feeds both.
//!
//! A [`Compiler`] turns CUDA C++ into a [`Compiled`] image. A [`Device`] loads the image, holds
//! [`Buffer`]s and launches [`Kernel`]s. Code written against `Device` runs on either kind.

pub mod allowance;
mod backend;
mod buffer;
pub mod channel;
pub mod child;
pub mod compiler;
mod device;
mod error;
#[allow(unsafe_code, reason = "this module is the boundary to the CUDA driver")]
mod gpu;
mod launch;
mod library;
mod monitor;
mod nvcc;
mod properties;
pub mod sampler;
mod simulated;
mod stream;

pub use buffer::{Buffer, POISON};
pub use compiler::wheel::cache;
pub use compiler::{Compiled, Compiler, Target};
pub use device::Device;
pub use error::{Error, Result};
pub use gpu::{Blas, Pinned, driver_version, gpu_count};
pub use launch::{Argument, Extent, Kernel, Module, blocks_for, shape};
pub use monitor::Reading;
pub use nvcc::{HostCompiler, Nvcc};
pub use properties::{DeviceId, Properties};
pub use simulated::{Measures, Observations};
pub use stream::{Event, Graph};
pub use warpbook_sim::{self as sim, Counters, Kind, Profile, Shape, Site};
