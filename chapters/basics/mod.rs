//! First kernels: threads and their indices, coalescing, shared memory and shuffles.

mod host;
mod matrices;
mod vectors;

use anyhow::Result;
use rand::Rng;
use warpbook_course::{Chapter, Hardware, Size, Stage, random_values, solution};

use matrices::{BiasByColumns, BiasByRows, Matrix, RowSums, Transpose};
use vectors::Vectors;

/// The chapter.
pub static CHAPTER: Chapter = Chapter {
    name: "basics",
    about: "Write your first kernels, from one thread an element to a sum by shuffles",
    stages,
};

const ADD: &str = "add(const float* a, const float* b, float* c, int n)";
const ADD_BIAS: &str =
    "add_bias(const float* in, const float* bias, float* out, int rows, int columns)";
const TRANSPOSE: &str = "transpose(const float* in, float* out, int rows, int columns)";

fn stages() -> Vec<Stage> {
    let stages = vec![
        Stage::new::<Vectors<256>>(solution!("basics/01_elements.cu"), host::elements)
            .kernel("add(const float* a, const float* b, float* c)"),
        Stage::new::<Vectors<1>>(solution!("basics/02_guard.cu"), host::guard)
            .kernel(ADD)
            .threads(256),
        Stage::new::<Matrix<BiasByRows>>(solution!("basics/03_matrix.cu"), host::matrix)
            .kernel(ADD_BIAS),
        Stage::new::<Vectors<1>>(solution!("basics/04_grid_stride.cu"), host::grid_stride)
            .kernel(ADD)
            .threads(256),
        Stage::new::<Matrix<BiasByColumns>>(solution!("basics/05_coalescing.cu"), host::coalescing)
            .kernel(ADD_BIAS),
        Stage::new::<Matrix<Transpose>>(solution!("basics/06_shared.cu"), host::transpose)
            .kernel(TRANSPOSE),
        Stage::new::<Matrix<Transpose>>(solution!("basics/07_banks.cu"), host::transpose)
            .kernel(TRANSPOSE),
        Stage::new::<Matrix<RowSums>>(solution!("basics/08_shuffle.cu"), host::shuffle)
            .kernel("sum_rows(const float* in, float* sums, int rows, int columns)")
            .threads(256),
    ];
    crate::with_goals(stages, include_str!("goals.toml"))
}

/// The number of elements without `--size`. Both are squares.
fn default_size(hardware: Hardware) -> Size {
    Size::from(match hardware {
        Hardware::Simulator => 1 << 16,
        Hardware::Gpu => 1 << 26,
    })
}

/// The number of elements that `size` asks for.
fn element_count(size: &Size, hardware: Hardware) -> Result<usize> {
    let limit = match hardware {
        Hardware::Simulator => 1 << 22,
        Hardware::Gpu => 1 << 28,
    };
    size.count(limit, hardware)
}

/// Random quarters from -250 to 250. A float holds the sum of the longest row of them exactly, in
/// whatever order it is taken, so answers are compared with no tolerance.
fn quarters(seed: u64, count: usize) -> Vec<f32> {
    random_values(seed, count, |random| {
        random.random_range(-1000..=1000) as f32 / 4.0
    })
}
