//! Each stage's host code.

use anyhow::Result;
use warpbook_course::{Buffer, Run, blocks_for, shape};

use super::problem::Input;

/// As in the kernels: the threads that share a histogram in `fewer-atomics` and `unified`.
const GROUP: u32 = 16;

// ANCHOR: base
pub fn base(run: &Run, input: &Input) -> Result<Vec<u32>> {
    let values = run.upload("values", &input.values)?;
    let bins = run.unset("bins", input.bin_count)?;
    let (n, bin_count) = (values.len() as i32, bins.len() as i32);

    let grid = shape(blocks_for(values.len(), run.threads()), run.threads(), 0);
    run.timed(|| {
        run.clear(&bins)?;
        run.launch("histogram", grid, &[&values, &n, &bins, &bin_count])
    })?;
    run.download(&bins)
}
// ANCHOR_END: base

// ANCHOR: two_pass
/// A grid that counts into several copies of the histogram, and a second that sums the copies.
struct TwoPass {
    blocks: u32,
    copies: u32,
    partial: Buffer<u32>,
}

impl TwoPass {
    fn new(run: &Run, input: &Input, copies_per_block: u32) -> Result<Self> {
        // No more blocks than fill the card, since each one costs memory for its copies.
        let filling = run.properties().resident_blocks(run.threads());
        let blocks = blocks_for(input.values.len(), run.threads()).min(filling);
        let copies = blocks * copies_per_block;
        let partial = run.unset("partial", copies as usize * input.bin_count)?;
        Ok(Self {
            blocks,
            copies,
            partial,
        })
    }

    fn launch(&self, run: &Run, values: &Buffer<i32>, bins: &Buffer<u32>) -> Result<()> {
        let (n, bin_count) = (values.len() as i32, bins.len() as i32);
        let counting = shape(self.blocks, run.threads(), 0);
        let summing = shape(bin_count as u32, self.copies.min(256), 0);
        run.clear(&self.partial)?;
        run.launch("count", counting, &[values, &n, &self.partial, &bin_count])?;
        // `sum` starts only when every block of `count` has ended. That is the grid-wide barrier.
        run.launch(
            "sum",
            summing,
            &[&self.partial, &self.copies, bins, &bin_count],
        )
    }
}
// ANCHOR_END: two_pass

fn in_two_passes(run: &Run, input: &Input, copies_per_block: u32) -> Result<Vec<u32>> {
    let values = run.upload("values", &input.values)?;
    let bins = run.unset("bins", input.bin_count)?;
    let passes = TwoPass::new(run, input, copies_per_block)?;
    run.timed(|| passes.launch(run, &values, &bins))?;
    run.download(&bins)
}

pub fn reduction(run: &Run, input: &Input) -> Result<Vec<u32>> {
    in_two_passes(run, input, 1)
}

pub fn fewer_atomics(run: &Run, input: &Input) -> Result<Vec<u32>> {
    in_two_passes(run, input, run.threads() / GROUP)
}

// ANCHOR: unified
pub fn unified(run: &Run, input: &Input) -> Result<Vec<u32>> {
    let device = run.device();
    let values = device.managed("values", &input.values)?;
    let bins = run.unset("bins", input.bin_count)?;
    let passes = TwoPass::new(run, input, run.threads() / GROUP)?;
    let histogram = || passes.launch(run, &values, &bins);

    if run.is_timed() {
        // A store by the CPU draws the page to the host, so writing the values again starts afresh.
        let start_on_host = || Ok(device.write(&values, &input.values)?);
        run.timed_as("first touch", start_on_host, histogram)?;
        run.timed_as("prefetched", start_on_host, || {
            run.step("prefetch", || Ok(device.prefetch(&values)?))?;
            histogram()
        })?;
    }
    run.timed_as("resident", || Ok(()), histogram)?;
    run.download(&bins)
}
// ANCHOR_END: unified

// ANCHOR: shared
pub fn shared(run: &Run, input: &Input) -> Result<Vec<u32>> {
    let values = run.upload("values", &input.values)?;
    let bins = run.unset("bins", input.bin_count)?;
    let (n, bin_count) = (values.len() as i32, bins.len() as i32);

    // Every block pays to clear and to hand in its bins, so launch just those that can run at once.
    let shared_bytes = input.bin_count * size_of::<u32>();
    let filling = run.occupancy("histogram", run.threads(), shared_bytes)?;
    let blocks = blocks_for(values.len(), run.threads()).min(filling);
    let grid = shape(blocks, run.threads(), shared_bytes);
    run.timed(|| {
        // Timed as part of the kernel: an event between the two would take as long as the clearing.
        run.device().clear(&bins)?;
        run.launch("histogram", grid, &[&values, &n, &bins, &bin_count])
    })?;
    run.download(&bins)
}
// ANCHOR_END: shared
