//! What both schemes keep on a device, in either width of number.

use anyhow::Result;
use bytemuck::Pod;
use clap::ValueEnum;
use warpbook_course::{Buffer, Run, blocks_for, shape};
use warpbook_device::Argument;

use super::integrator::Physics;
use super::state::Real4;

/// The kernels' `real`: `f32` or `f64`.
pub trait Real: Pod + Argument + Send + Into<f64> + std::fmt::Display {
    /// The nearest number of this type.
    fn nearest(value: f64) -> Self;
}

impl Real for f32 {
    fn nearest(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    fn nearest(value: f64) -> Self {
        value
    }
}

/// The macros with which a kernel file is compiled for `physics`.
pub fn defines(physics: Physics) -> Vec<(&'static str, String)> {
    let name = |bits| if bits == 64 { "double" } else { "float" }.to_owned();
    vec![
        ("REAL", name(physics.precision.stored_bits())),
        ("LOW", name(physics.precision.pair_bits())),
        ("POTENTIAL", u8::from(physics.potential).to_string()),
    ]
}

/// Where the bodies are kept.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Memory {
    /// On the device, with a copy for each snapshot
    Explicit,
    /// In managed memory, which the host reads in place
    Unified,
}

impl Memory {
    /// A new array for `n` rows. Explicit memory starts unset.
    pub fn rows<R: Real>(self, run: &Run, name: &str, n: usize) -> Result<Buffer<[R; 4]>> {
        match self {
            Self::Explicit => run.unset(name, n),
            Self::Unified => Ok(run.device().managed(name, &bytemuck::zeroed_vec(n))?),
        }
    }
}

/// Overwrites an array with `rows`, rounded to its type.
pub fn write<R: Real>(run: &Run, buffer: &Buffer<[R; 4]>, rows: &[Real4]) -> Result<()> {
    let rows: Vec<[R; 4]> = rows.iter().map(|row| row.map(R::nearest)).collect();
    Ok(run.device().write(buffer, &rows)?)
}

/// Waits for the kernels and reads an array.
pub fn read<R: Real>(run: &Run, buffer: &Buffer<[R; 4]>) -> Result<Vec<Real4>> {
    Ok(run
        .download(buffer)?
        .into_iter()
        .map(|row| row.map(Into::into))
        .collect())
}

/// How the sources are shared out over the rows of a grid, so that few targets still fill a GPU.
#[derive(Clone, Copy, Debug)]
pub struct Slices {
    /// The number of slices.
    pub count: u32,
    /// The sources in each but the last.
    pub length: i32,
}

impl Slices {
    /// Blocks for each multiprocessor. With many, the last wave of blocks is a small part of the time.
    const BLOCKS: usize = 512;

    /// The slices of `n` sources for a grid with this many columns, and tiles of this length.
    pub fn new(run: &Run, tile: usize, columns: u32, n: usize) -> Self {
        let multiprocessors = run.properties().multiprocessors as usize;
        let columns = columns as usize;
        // Whole tiles are quickest, unless they would leave multiprocessors with nothing to do.
        let starved = columns * n.div_ceil(tile) < multiprocessors;
        let (blocks, unit) = if starved {
            (4, 32)
        } else {
            (Self::BLOCKS, tile)
        };
        // `combine` adds the slices one after another, so they must not be too many.
        let count = (blocks * multiprocessors)
            .div_ceil(columns)
            .min(multiprocessors);
        let length = n.div_ceil(count).next_multiple_of(unit);
        Self {
            count: n.div_ceil(length) as u32,
            length: length as i32,
        }
    }

    /// Adds up the slices in `parts`, each of `rows` rows, into `sums`.
    pub fn combine<R: Real>(
        self,
        run: &Run,
        parts: &Buffer<[R; 4]>,
        sums: &Buffer<[R; 4]>,
        rows: usize,
    ) -> Result<()> {
        let shape = shape(blocks_for(4 * rows, run.threads()), run.threads(), 0);
        run.launch(
            "combine",
            shape,
            &[parts, sums, &(4 * rows as i32), &self.count],
        )
    }
}
