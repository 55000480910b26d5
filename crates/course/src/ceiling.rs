//! The card's limits, measured: how fast it reads memory, and how fast it multiplies and adds.

use anyhow::{Context, Result, ensure};
use warpbook_device::{Compiler, Device};

pub use crate::rate::Ceiling;
use crate::{
    Kernels, Run, Source, blocks_for, random_values,
    run::{Purpose, Setup},
    shape, stopwatch,
};

const THREADS: u32 = 256;
/// Many times any card's cache.
const READ_BYTES: usize = 1 << 30;
/// As in the kernel file: the independent sums of a thread.
const CHAINS: f64 = 16.0;

/// Measures a limit of the GPU behind `device`, in the same way as a stage is timed.
pub fn measure(ceiling: Ceiling, device: &Device, compiler: &Compiler) -> Result<f64> {
    ensure!(
        !device.properties().is_simulator(),
        "only a GPU has ceilings"
    );
    let signature = match ceiling {
        Ceiling::Read => "read(const int4* values, int n, int* sink)",
        Ceiling::Fp32 => "multiply_add<float>(int rounds, int* sink)",
        Ceiling::Fp64 => "multiply_add<double>(int rounds, int* sink)",
    };
    let kernel = signature.split('(').next().unwrap_or_default();
    let source = Source::decode("ceilings.cu", include_bytes!("../kernels/ceilings.cu"));
    let kernels = Kernels::new(compiler, source, &[signature]);
    let run = Run::start(Setup::alone(kernels, device, Purpose::Timing))?;
    let sink = run.unset::<i32>("sink", 1)?;

    let work = if ceiling == Ceiling::Read {
        // Random, since a card spends less power, and may run faster, on data that never changes.
        let piece: Vec<[i32; 4]> = random_values(0, 1 << 20, rand::Rng::random);
        let pieces = READ_BYTES.min(device.properties().memory / 8) / size_of_val(&piece[..]);
        let values = run.unset("values", pieces.max(1) * piece.len())?;
        for start in (0..values.len()).step_by(piece.len()) {
            run.device()
                .write(&values.slice(start..start + piece.len())?, &piece)?;
        }
        // Many short blocks read a little faster than a grid that just fills the card.
        let launch = shape(blocks_for(values.len(), 4 * THREADS), THREADS, 0);
        run.timed(|| run.launch(kernel, launch, &[&values, &(values.len() as i32), &sink]))?;
        (values.len() * size_of::<[i32; 4]>()) as f64
    } else {
        let (rounds, blocks): (i32, u32) = (1 << 13, run.occupancy(kernel, THREADS, 0)?);
        let launch = shape(blocks, THREADS, 0);
        run.timed(|| run.launch(kernel, launch, &[&rounds, &sink]))?;
        2.0 * CHAINS * f64::from(rounds) * f64::from(blocks * THREADS)
    };
    let timed = run.finish().timed.pop().context("nothing was timed")?;
    Ok(stopwatch::summarise(&timed.laps, work, ceiling.unit()).rate)
}
