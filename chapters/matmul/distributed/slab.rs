//! One device's share of a product: some rows of a, and the same rows of c.

use std::{
    ops::Range,
    time::{Duration, Instant},
};

use anyhow::Result;
use serde_json::json;
use warpbook_course::{Buffer, Detail, Run, blocks_for, shape};

/// The kernels' TILE_M and TILE_N, and their BLOCK_SIZE.
const TILE: u32 = 128;
const THREADS: u32 = 256;
/// The number of pieces in which `mpi` broadcasts b.
const PANELS: usize = 4;

/// The rows of `part`, out of `parts`. The first `m % parts` parts get one more than the rest.
pub fn rows_of(m: usize, part: usize, parts: usize) -> Range<usize> {
    let start = |part: usize| part * (m / parts) + part.min(m % parts);
    start(part)..start(part + 1)
}

/// The most rows of b in a panel.
pub fn panel_depth(k: usize) -> usize {
    k.div_ceil(PANELS)
}

/// The rows of b in each panel.
pub fn panels(k: usize) -> impl Iterator<Item = Range<usize>> {
    let depth = panel_depth(k);
    (0..k)
        .step_by(depth)
        .map(move |first| first..k.min(first + depth))
}

/// Times all of `work`, copies and all, by the host's clock. The simulator only does it.
pub fn timed_on_gpu<T>(run: &Run, mut work: impl FnMut() -> Result<T>) -> Result<T> {
    if run.properties().is_simulator() && !run.is_estimate() {
        return work();
    }
    run.note("the total is by the host's clock, and includes moving the matrices");
    run.timed_on_host(work)
}

/// Where one device's time went.
#[derive(Default)]
pub struct Times {
    copy: Duration,
    compute: Duration,
}

/// Adds the time that `work` takes to `total`.
pub fn clock<T>(total: &mut Duration, work: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = work();
    *total += start.elapsed();
    result
}

/// The arrays on one device.
pub struct Slab<'a> {
    pub rows: Range<usize>,
    run: &'a Run,
    n: usize,
    a: Buffer<f32>,
    b: Buffer<f32>,
    c: Buffer<f32>,
}

impl<'a> Slab<'a> {
    /// Makes room for these rows of a and of c, and for `depth` rows of b.
    pub fn new(run: &'a Run, rows: Range<usize>, [n, k]: [usize; 2], depth: usize) -> Result<Self> {
        let c = run.unset("c", rows.len() * n)?;
        // Only the first slab's elements lie where they do in the whole of c.
        if rows.start == 0 {
            run.trace(&c);
        }
        Ok(Self {
            a: run.unset("a", rows.len() * k)?,
            b: run.unset("b", depth * n)?,
            c,
            rows,
            run,
            n,
        })
    }

    /// Copies the slab's rows of a to the device.
    pub fn send_a(&self, a: &[f32], times: &mut Times) -> Result<()> {
        self.send(&self.a, a, times)
    }

    fn send(&self, buffer: &Buffer<f32>, values: &[f32], times: &mut Times) -> Result<()> {
        let device = self.run.device();
        let copy = || {
            device
                .write(buffer, values)
                .and_then(|()| device.synchronize())
        };
        Ok(clock(&mut times.copy, copy)?)
    }

    // ANCHOR: multiply
    /// Copies `b` to the device, and runs the kernel with these five numbers after its arrays.
    pub fn multiply(&self, b: &[f32], numbers: [usize; 5], times: &mut Times) -> Result<()> {
        // With more devices than rows some have none, and CUDA refuses an empty grid.
        if self.rows.is_empty() {
            return Ok(());
        }
        self.send(&self.b, b, times)?;
        let grid = (blocks_for(self.n, TILE), blocks_for(self.rows.len(), TILE));
        let [m, n, k, x, y] = numbers.map(|number| number as i32);
        clock(&mut times.compute, || {
            let (a, b, c) = (&self.a, &self.b, &self.c);
            self.run.launch(
                "matmul",
                shape(grid, THREADS, 0),
                &[a, b, c, &m, &n, &k, &x, &y],
            )?;
            Ok(self.run.device().synchronize()?)
        })
    }
    // ANCHOR_END: multiply

    /// Copies the slab's rows of c back.
    pub fn fetch_c(&self, c: &mut [f32], times: &mut Times) -> Result<()> {
        Ok(clock(&mut times.copy, || {
            self.run.device().read(&self.c, c)
        })?)
    }

    /// The device's line of the table. The simulator's times would say nothing of a GPU's.
    pub fn describe(&self, times: &Times) -> Detail {
        let device = self.run.properties();
        let ms = |time: Duration| (!device.is_simulator()).then_some(time.as_secs_f64() * 1e3);
        let cells = [
            ("device", json!(device.id.to_string())),
            ("rows", json!(self.rows.len())),
            ("copy ms", json!(ms(times.copy))),
            ("compute ms", json!(ms(times.compute))),
        ];
        Detail::from_iter(cells.map(|(name, value)| (name.to_owned(), value)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn parts_and_panels_cover_everything_once() {
        for (m, parts) in (1..40).flat_map(|m| (1..9).map(move |parts| (m, parts))) {
            let shares: Vec<_> = (0..parts).map(|part| rows_of(m, part, parts)).collect();
            assert!(shares.iter().cloned().flatten().eq(0..m));
            assert!(shares[0].len() - shares[parts - 1].len() <= 1);
            assert!(panels(m).flatten().eq(0..m));
        }
    }
}
