//! One product over several devices: a thread for each, or an MPI rank for each.

#[cfg(feature = "mpi")]
mod ranks;
mod slab;
#[cfg(feature = "mpi")]
mod world;

use std::thread;

use anyhow::Result;
use warpbook_course::{Run, Stage, solution};

use self::slab::{Slab, Times, rows_of, timed_on_gpu};
use super::{Input, Product};

#[cfg(feature = "mpi")]
pub use world::among_ranks;

const PART: &str =
    "matmul(const float* a, const float* b, float* c, int m, int n, int k, int part, int parts)";
const PANEL: &str = "matmul(const float* a, const float* b, float* c, int m, int n, int k, \
                     int first, int depth)";

/// Runs `program`. With the feature `mpi`, this is where the process joins its job.
#[cfg(not(feature = "mpi"))]
pub fn among_ranks<T>(_: &warpbook_course::Arguments, program: impl FnOnce() -> T) -> T {
    program()
}

/// The stage `multi-gpu`.
pub fn multi_gpu() -> Stage {
    Stage::new::<Product>(solution!("matmul/09_multi_gpu.cu"), in_threads).kernel(PART)
}

/// The stage `mpi`.
pub fn mpi() -> Stage {
    let stage = Stage::new::<Product>(solution!("matmul/10_mpi.cu"), in_ranks)
        .kernel(PANEL)
        .without_estimate("its time depends on the network between the ranks");
    #[cfg(feature = "mpi")]
    if world::is_joined() {
        return stage.in_this_process();
    }
    stage.needs(|_| match cfg!(feature = "mpi") {
        true => Ok(()),
        false => Err(
            "this build has no MPI; install one and libclang, and give cargo \
                      `--features mpi`"
                .to_owned(),
        ),
    })
}

fn in_threads(run: &Run, input: &Input) -> Result<Vec<f32>> {
    let mut devices = run.on_each_device()?;
    if run.is_check() && devices.len() == 1 {
        // On one device, a kernel that ignored `part` and `parts` would pass.
        devices.extend(
            [run.on_each_device()?, run.on_each_device()?]
                .into_iter()
                .flatten(),
        );
    }
    // ANCHOR: threads
    let ([m, n, k], parts) = (input.sides, devices.len());
    let slab = |(part, device)| Slab::new(device, rows_of(m, part, parts), [n, k], k);
    let slabs: Vec<Slab> = devices
        .iter()
        .enumerate()
        .map(slab)
        .collect::<Result<_>>()?;

    let work = |part: usize, c: &mut [f32]| -> Result<Times> {
        let (slab, mut times) = (&slabs[part], Times::default());
        slab.send_a(&input.a[slab.rows.start * k..slab.rows.end * k], &mut times)?;
        slab.multiply(&input.b, [m, n, k, part, parts], &mut times)?;
        slab.fetch_c(c, &mut times)?;
        Ok(times)
    };
    let mut c = vec![0.0; m * n];
    let times: Vec<Times> = timed_on_gpu(run, || {
        thread::scope(|scope| {
            let (mut rest, mut threads) = (&mut c[..], Vec::new());
            for (part, slab) in slabs.iter().enumerate() {
                let own;
                (own, rest) = rest.split_at_mut(slab.rows.len() * n);
                threads.push(scope.spawn(move || work(part, own)));
            }
            // Only now, with every device at work, does anybody wait.
            let joined = threads.into_iter().map(|thread| thread.join());
            joined
                .map(|it| it.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        })
    })?;
    // ANCHOR_END: threads

    for (slab, times) in slabs.iter().zip(times) {
        run.detail(slab.describe(&times).into());
    }
    Ok(c)
}

fn in_ranks(run: &Run, input: &Input) -> Result<Vec<f32>> {
    #[cfg(feature = "mpi")]
    if world::is_joined() && !run.is_check() {
        return Ok(world::lead(run, input));
    }
    // The kernel is judged by one process alone, so that a mistake is a finding and not an abort.
    let [m, n, k] = input.sides;
    let slab = Slab::new(run, 0..m, [n, k], slab::panel_depth(k))?;
    let (mut c, mut times) = (vec![0.0; m * n], Times::default());
    timed_on_gpu(run, || {
        slab.send_a(&input.a, &mut times)?;
        for panel in slab::panels(k) {
            let values = &input.b[panel.start * n..panel.end * n];
            slab.multiply(values, [m, n, k, panel.start, panel.len()], &mut times)?;
        }
        slab.fetch_c(&mut c, &mut times)
    })?;
    Ok(c)
}
