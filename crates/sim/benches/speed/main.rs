//! How many thread-instructions a second the simulator runs, with all its checks on.
//!
//! `cargo bench -p warpbook-sim` runs each kernel on one thread, at a size and at ten times the
//! work, and then on all processors. It fails if a goal is missed. Names after `--` choose
//! kernels.

#![allow(clippy::print_stdout, reason = "a benchmark may panic")]

mod kernels;

use kernels::{MEMORY_BARRIER, PLAIN_BARRIER, THREADS};
use std::collections::HashMap;
use std::process::ExitCode;
use std::time::Instant;
use warpbook_sim::{Machine, Module, Shape};

/// The least rate of any kernel, on all processors.
const FLOOR: f64 = 200e6;
/// How many times as long as `__syncthreads()` a `cuda::barrier` may take.
const BARRIER_RATIO: f64 = 5.0;
/// How much more than tenfold a cost may grow, to allow for caches and noise.
const SLACK: f64 = 1.5;

/// The thread-instructions of a launch, and the best of its times in seconds.
fn measure(module: &Module, blocks: u32, threads: usize) -> (f64, f64) {
    let mut machine = Machine::default();
    machine.use_threads(threads);
    let scrambled =
        |index: u32| (index.wrapping_mul(index).wrapping_mul(2_654_435_761) as f32 / 4e9).to_bits();
    let input = Vec::from_iter((0..1 << 16).map(scrambled));
    let output = vec![0; ((blocks + 1) * THREADS) as usize];
    let arguments = [input.clone(), input, output].map(|words| {
        let address = machine
            .alloc("buffer", 4, 4 * words.len())
            .expect("the buffers are small");
        machine
            .write(address, bytemuck::cast_slice(&words))
            .expect("the words fit");
        address.to_le_bytes().to_vec()
    });
    let shape = Shape {
        grid: [blocks, 1, 1],
        block: [THREADS, 1, 1],
        shared_bytes: 0,
    };
    let runs = (0..3).map(|_| {
        let (start, waited) = (Instant::now(), time_waited());
        let outcome = machine.launch(module, "bench", shape, &arguments, u64::MAX);
        assert_eq!(outcome.findings, []);
        // While one of several threads waits, the others get on.
        let waited = if threads == 1 {
            time_waited() - waited
        } else {
            0.0
        };
        (
            outcome.profile.total.thread_instructions as f64,
            start.elapsed().as_secs_f64() - waited,
        )
    });
    runs.min_by(|a, b| a.1.total_cmp(&b.1))
        .expect("there are runs")
}

/// The seconds for which this thread has waited for a processor, where Linux tells.
fn time_waited() -> f64 {
    let statistics = std::fs::read_to_string("/proc/thread-self/schedstat").unwrap_or_default();
    statistics
        .split(' ')
        .nth(1)
        .and_then(|nanoseconds| nanoseconds.parse().ok())
        .unwrap_or(0.0)
        / 1e9
}

/// The most memory that the process has held since the last call, in MiB, where Linux tells.
fn peak_memory() -> Option<f64> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    std::fs::write("/proc/self/clear_refs", "5").ok()?;
    let kibibytes = status.split_once("VmHWM:")?.1.split_whitespace().next()?;
    Some(kibibytes.parse::<f64>().ok()? / 1024.0)
}

fn main() -> ExitCode {
    let chosen = Vec::from_iter(std::env::args().skip(1).filter(|it| !it.starts_with('-')));
    let processors = std::thread::available_parallelism().map_or(1, usize::from);
    println!(
        "{:<14}{:>10}{:>14}{:>8}{:>14}{:>14}",
        "kernel",
        "million/s",
        "10x the work",
        "time",
        "memory, MiB",
        format!("{processors} threads")
    );
    let (mut rates, mut times, mut is_linear) = (Vec::new(), HashMap::new(), true);
    for (name, ptx) in kernels::all() {
        if !chosen.is_empty() && !chosen.iter().any(|it| it == name) {
            continue;
        }
        let module = Module::parse(&ptx).expect("the PTX is valid");
        peak_memory();
        let [
            ((work, time), memory),
            ((more_work, more_time), more_memory),
        ] = [32, 320].map(|blocks| {
            (
                measure(&module, blocks, 1),
                peak_memory().unwrap_or(f64::NAN),
            )
        });
        let (_, parallel_time) = measure(&module, 320, processors);
        let (rate, growth) = (work / time, more_time / time);
        println!(
            "{name:<14}{:>10.0}{:>14.0}{growth:>7.1}x{memory:>7.0} to {more_memory:<3.0}{:>14.0}",
            rate / 1e6,
            more_work / more_time / 1e6,
            more_work / parallel_time / 1e6
        );
        rates.push(more_work / parallel_time);
        times.insert(name, more_time);
        is_linear &= growth.max(more_memory / memory) <= 10.0 * SLACK;
    }
    let mean = rates.iter().product::<f64>().powf(1.0 / rates.len() as f64);
    let lowest = rates.iter().copied().fold(f64::INFINITY, f64::min);
    println!(
        "on {processors} threads, the geometric mean is {:.0} and the lowest {:.0}; the goal is {:.0}",
        mean / 1e6,
        lowest / 1e6,
        FLOOR / 1e6
    );
    let barriers = times.get(MEMORY_BARRIER).zip(times.get(PLAIN_BARRIER));
    let ratio = barriers.map(|(memory, plain)| memory / plain);
    if let Some(ratio) = ratio {
        println!(
            "{MEMORY_BARRIER} takes {ratio:.1} times as long as {PLAIN_BARRIER}; the goal is {BARRIER_RATIO}"
        );
    }
    if lowest >= FLOOR && is_linear && ratio.is_none_or(|ratio| ratio <= BARRIER_RATIO) {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
