//! Each stage's host code.

use anyhow::Result;
use serde_json::json;
use warpbook_course::{Buffer, Run, blocks_for, shape};
use warpbook_device::{Argument, Blas, Shape};

use super::problem::Input;

/// The kernels' TILE_M and TILE_N, from `registers` on.
const TILE: u32 = 128;
/// The kernels' TILE_K, except in `tuned`.
const TILE_K: u32 = 16;

// ANCHOR: matrices
/// The three matrices in the device's memory.
pub struct Matrices {
    pub a: Buffer<f32>,
    pub b: Buffer<f32>,
    pub c: Buffer<f32>,
    /// m, n and k.
    pub sides: [usize; 3],
}

impl Matrices {
    pub fn upload(run: &Run, input: &Input) -> Result<Self> {
        let [m, n, _] = input.sides;
        Ok(Self {
            a: run.upload("a", &input.a)?,
            b: run.upload("b", &input.b)?,
            c: run.unset("c", m * n)?,
            sides: input.sides,
        })
    }

    /// A block for each tile of c. The grid's x runs along the columns, and its y down the rows.
    fn grid(&self, tile_m: u32, tile_n: u32) -> (u32, u32) {
        let [m, n, _] = self.sides;
        (blocks_for(n, tile_n), blocks_for(m, tile_m))
    }

    /// Launches a kernel that reads `a` and `b`, which may be rearranged copies, and fills c.
    fn multiply(
        &self,
        run: &Run,
        kernel: &str,
        shape: Shape,
        [a, b]: [&Buffer<f32>; 2],
    ) -> Result<()> {
        let [m, n, k] = self.sides.map(|side| side as i32);
        run.launch(kernel, shape, &[a, b, &self.c, &m, &n, &k])
    }
}
// ANCHOR_END: matrices

// ANCHOR: plain
fn in_one_launch(run: &Run, input: &Input, tile: u32, threads: (u32, u32)) -> Result<Vec<f32>> {
    let matrices = Matrices::upload(run, input)?;
    let shape = shape(matrices.grid(tile, tile), threads, 0);
    run.timed(|| matrices.multiply(run, "matmul", shape, [&matrices.a, &matrices.b]))?;
    run.download(&matrices.c)
}

pub fn naive(run: &Run, input: &Input) -> Result<Vec<f32>> {
    in_one_launch(run, input, 16, (16, 16))
}

pub fn tiled(run: &Run, input: &Input) -> Result<Vec<f32>> {
    in_one_launch(run, input, 32, (32, 32))
}

pub fn registers(run: &Run, input: &Input) -> Result<Vec<f32>> {
    in_one_launch(run, input, TILE, (256, 1))
}
// ANCHOR_END: plain

// ANCHOR: padded
/// Room for a copy of a matrix that is padded to whole tiles, unless it has whole tiles already.
struct Padding {
    copy: Option<Buffer<f32>>,
    from: [u32; 2],
    to: [u32; 2],
}

impl Padding {
    fn new(run: &Run, name: &str, sides: [usize; 2], tile: [u32; 2]) -> Result<Self> {
        let from = sides.map(|side| side as u32);
        let to = [0, 1].map(|axis| from[axis].next_multiple_of(tile[axis]));
        let copy = (to != from).then(|| run.unset(name, (to[0] * to[1]) as usize));
        let copy = copy.transpose()?;
        Ok(Self { copy, from, to })
    }

    /// The matrix in whole tiles.
    fn apply<'a>(&'a self, run: &Run, matrix: &'a Buffer<f32>) -> Result<&'a Buffer<f32>> {
        let Some(copy) = &self.copy else {
            return Ok(matrix);
        };
        let ([rows, cols], [to_rows, to_cols]) = (self.from, self.to);
        let shape = shape(blocks_for(copy.len(), 256), 256, 0);
        prepare(
            run,
            "pad",
            shape,
            &[matrix, &rows, &cols, copy, &to_rows, &to_cols],
        )?;
        Ok(copy)
    }
}

/// The launches of a kernel that reads whole tiles.
pub struct Padded {
    a: Padding,
    b: Padding,
    kernel: &'static str,
    shape: Shape,
}

impl Padded {
    fn new(
        run: &Run,
        matrices: &Matrices,
        kernel: &'static str,
        [tile_m, tile_k]: [u32; 2],
        threads: u32,
    ) -> Result<Self> {
        let [m, n, k] = matrices.sides;
        Ok(Self {
            a: Padding::new(run, "padded_a", [m, k], [tile_m, tile_k])?,
            b: Padding::new(run, "padded_b", [k, n], [tile_k, TILE])?,
            kernel,
            shape: shape(matrices.grid(tile_m, TILE), threads, 0),
        })
    }

    pub fn launch(&self, run: &Run, matrices: &Matrices) -> Result<()> {
        let a = self.a.apply(run, &matrices.a)?;
        let b = self.b.apply(run, &matrices.b)?;
        matrices.multiply(run, self.kernel, self.shape, [a, b])
    }
}

pub fn vectors(run: &Run, input: &Input) -> Result<Vec<f32>> {
    let matrices = Matrices::upload(run, input)?;
    let padded = Padded::new(run, &matrices, "matmul", [TILE, TILE_K], 256)?;
    run.timed(|| padded.launch(run, &matrices))?;
    run.download(&matrices.c)
}
// ANCHOR_END: padded

// ANCHOR: tuned
/// Whether tiles of half the height let the busiest multiprocessor finish first.
fn prefers_halves(run: &Run, matrices: &Matrices) -> bool {
    let rows_on_busiest = |tile_m| {
        let (across, down) = matrices.grid(tile_m, TILE);
        (across * down).div_ceil(run.properties().multiprocessors) * tile_m
    };
    // The smaller tile reuses its values less, so it has to win by a tenth.
    11 * rows_on_busiest(TILE / 2) < 10 * rows_on_busiest(TILE)
}

pub fn plan_tuned(run: &Run, matrices: &Matrices) -> Result<Padded> {
    if prefers_halves(run, matrices) {
        Padded::new(run, matrices, "matmul_small", [TILE / 2, 8], 128)
    } else {
        Padded::new(run, matrices, "matmul", [TILE, 8], 128)
    }
}
// ANCHOR_END: tuned

pub fn tuned(run: &Run, input: &Input) -> Result<Vec<f32>> {
    let matrices = Matrices::upload(run, input)?;
    let padded = plan_tuned(run, &matrices)?;
    run.timed(|| padded.launch(run, &matrices))?;
    run.download(&matrices.c)
}

// ANCHOR: tensor
/// The floats in the kernels' `Tile`: a high and a low part of each value.
const SPLIT_TILE: usize = 2 * (TILE * TILE_K) as usize;

fn on_tensor_cores(run: &Run, input: &Input, threads: u32, slots: usize) -> Result<Vec<f32>> {
    let matrices = Matrices::upload(run, input)?;
    let [m, n, k] = input.sides.map(|side| side as i32);
    let (across, down) = matrices.grid(TILE, TILE);
    let deep = blocks_for(input.sides[2], TILE_K);
    let a_tiles = run.unset("a_tiles", (down * deep) as usize * SPLIT_TILE)?;
    let b_tiles = run.unset("b_tiles", (across * deep) as usize * SPLIT_TILE)?;

    // Only `tensor` has a kernel for half tiles, and a file may leave that out.
    let (kernel, parts) = match run.kernel("matmul_halves") {
        Ok(_) if prefers_halves(run, &matrices) => ("matmul_halves", 2),
        _ => ("matmul", 1),
    };
    // A slot holds the block's part of a `Tile` of a, and a whole one of b.
    let slot = (SPLIT_TILE / parts as usize + SPLIT_TILE) * size_of::<f32>();

    let [over_a, over_b] = [down, across].map(|count| shape((deep, count), 256, 0));
    let over_c = shape(matrices.grid(TILE / parts, TILE), threads, slots * slot);
    run.timed(|| {
        prepare(run, "split_a", over_a, &[&matrices.a, &a_tiles, &m, &k])?;
        prepare(run, "split_b", over_b, &[&matrices.b, &b_tiles, &n, &k])?;
        matrices.multiply(run, kernel, over_c, [&a_tiles, &b_tiles])
    })?;
    download_with_error(run, input, &matrices.c)
}

pub fn split(run: &Run, input: &Input) -> Result<Vec<f32>> {
    on_tensor_cores(run, input, 256, 0)
}

pub fn tensor(run: &Run, input: &Input) -> Result<Vec<f32>> {
    on_tensor_cores(run, input, 128, 3)
}
// ANCHOR_END: tensor

// ANCHOR: cublas
pub fn cublas(run: &Run, input: &Input) -> Result<Vec<f32>> {
    let Matrices { a, b, c, sides } = Matrices::upload(run, input)?;
    let blas = Blas::new(run.device())?;
    run.timed(|| run.step("sgemm", || Ok(blas.multiply(&a, &b, &c, sides)?)))?;
    download_with_error(run, input, &c)
}
// ANCHOR_END: cublas

/// Launches a kernel that prepares an input. Its time counts, but the table leaves out its shape.
fn prepare(run: &Run, kernel: &str, shape: Shape, arguments: &[&dyn Argument]) -> Result<()> {
    let launch = || Ok(run.device().launch(run.kernel(kernel)?, shape, arguments)?);
    run.step(kernel, launch)
}

fn download_with_error(run: &Run, input: &Input, c: &Buffer<f32>) -> Result<Vec<f32>> {
    let c = run.download(c)?;
    run.detail(json!({ "relative error": input.answer.relative_error(&c) }));
    Ok(c)
}
