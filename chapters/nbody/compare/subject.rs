//! What a scheme brings to the comparison: its force, as C++ versions and as CUDA.

use anyhow::Result;
use bytemuck::Pod;
use num_traits::FromPrimitive;
use warpbook_course::{KernelChoice, NoOptions, Problem, Size, Workbook};
use warpbook_device::DeviceId;

use super::{build::Version, report::Entry};
use crate::nbody::simulation::integrator::Scheme;

/// A force whose versions are compared. Its output is the rows of its arrays, one array after another.
pub trait Subject: Problem<Options = NoOptions, Output = Vec<[Self::Real; 4]>> {
    /// `real` in `driver.cpp`.
    type Real: Pod + FromPrimitive + Into<f64>;

    /// The scheme that needs this force.
    const SCHEME: Scheme;
    /// The C++ versions, in the order of the table.
    const VERSIONS: &[Version];
    /// The function that each version defines.
    const FUNCTION: &str;
    /// The name and the text of the header that each version includes.
    const HEADER: (&str, &str);
    /// The usual cure for a wrong answer.
    const CURE: &str;

    /// The number of bodies.
    fn bodies(input: &Self::Input) -> usize;
    /// The squared softening, and then the arrays that the force reads.
    fn arguments(input: &Self::Input) -> Vec<Self::Real>;

    /// The names of the CUDA rows.
    fn cuda_names() -> Vec<String>;
    /// Judges and times the CUDA rows of these names.
    fn cuda(names: &[String], setting: &Setting) -> Result<Vec<Entry>>;
}

/// Whose kernels the CUDA rows run, where, and on what.
pub struct Setting<'a> {
    pub choice: &'a KernelChoice,
    pub workbook: &'a Workbook,
    pub device: DeviceId,
    pub size: &'a Size,
    pub seed: u64,
}
