//! How many thread-instructions a second the simulator runs, with all its checks on.
//!
//! `cargo bench -p warpbook-sim` runs four kinds of kernel, each at a size and at ten times the
//! work. It fails if their mean rate is below the goal, or if time or memory outgrows the work.

#![allow(clippy::print_stdout, reason = "a benchmark may panic")]

use std::process::ExitCode;
use std::time::Instant;
use warpbook_sim::{Machine, Module, Shape};

const GOAL: f64 = 300e6;
/// How much more than tenfold a cost may grow, to allow for caches and noise.
const SLACK: f64 = 1.5;
const THREADS: u32 = 256;

/// A kernel of 256 threads a block: `%t` in the block, `%i` in the grid, reading 64 Ki words of
/// `%in` and `%other`. Its `step` runs `steps` times, counting in `%k`, and `%sum` is stored at the end.
fn kernel(steps: u32, step: &str) -> String {
    format!(
        ".entry bench(.param .u64 input, .param .u64 other, .param .u64 output) {{
        .reg .pred %p; .reg .b32 %t, %i, %k, %sum, %x, %y, %z, %w, %r<8>; .reg .b64 %in, %other, %out, %d<4>;
        .shared .align 16 .b8 left[4096]; .shared .align 16 .b8 right[1024];
        ld.param.u64 %in, [input]; ld.param.u64 %other, [other]; ld.param.u64 %out, [output];
        mov.u32 %t, %tid.x; mad.lo.s32 %i, %ctaid.x, {THREADS}, %t;
        mov.u32 %k, 0; mov.f32 %sum, 0.0; mov.f32 %x, 0.0; mov.f32 %y, 0.0; mov.f32 %z, 0.0;
        STEP: mad.lo.s32 %r0, %k, {THREADS}, %i; and.b32 %r0, %r0, 16383; mul.wide.u32 %d0, %r0, 4;
        add.s64 %d1, %in, %d0;
        {step}
        add.s32 %k, %k, 1; setp.lt.u32 %p, %k, {steps}; @%p bra STEP;
        mul.wide.u32 %d0, %i, 4; add.s64 %d0, %out, %d0; st.global.f32 [%d0+1024], %sum; ret; }}"
    )
}

fn unrolled(count: u32, line: impl Fn(u32) -> String) -> String {
    (0..count).map(line).collect()
}

/// The inner loops of the book's chapters, as the compiler unrolls them.
fn workloads() -> [(&'static str, String); 4] {
    let histogram = "ld.global.u32 %r1, [%d1]; rem.s32 %r1, %r1, 251; add.s32 %r1, %r1, 251; rem.s32 %r1, %r1, 251;
        mul.wide.s32 %d2, %r1, 4; add.s64 %d2, %out, %d2; atom.global.add.u32 %r2, [%d2], 1;";
    let naive = unrolled(4, |p| {
        format!(
            "ld.global.f32 %r2, [%d2+{}]; ld.global.f32 %r3, [%d3+{}]; fma.rn.f32 %sum, %r2, %r3, %sum;",
            4 * p,
            1024 * p
        )
    });
    let naive = format!(
            "and.b32 %r1, %i, 4080; mad.lo.s32 %r1, %r1, 4, %k; mul.wide.u32 %d2, %r1, 16; add.s64 %d2, %in, %d2;
        and.b32 %r1, %t, 15; mad.lo.s32 %r1, %k, 1024, %r1; mul.wide.u32 %d3, %r1, 4; add.s64 %d3, %other, %d3;
        {naive}"
);
    let products = unrolled(16, |p| {
        format!(
            "ld.shared.f32 %r2, [%r4+{}]; ld.shared.f32 %r3, [%r5+{}]; fma.rn.f32 %sum, %r2, %r3, %sum;",
            4 * p,
            64 * p
        )
    });
    let tiled = format!(
        "ld.global.f32 %r1, [%d1]; mad.lo.s32 %r2, %t, 4, left; st.shared.f32 [%r2], %r1;
        ld.global.f32 %r1, [%d1+4096]; mad.lo.s32 %r2, %t, 4, right; st.shared.f32 [%r2], %r1; bar.sync 0;
        and.b32 %r4, %t, 240; mad.lo.s32 %r4, %r4, 4, left; and.b32 %r5, %t, 15; mad.lo.s32 %r5, %r5, 4, right;
        {products} bar.sync 0;"
    );
    let pulls = unrolled(256, |body| {
        format!(
            "ld.shared.v4.f32 {{%r1, %r2, %r3, %r4}}, [left+{}];
            sub.f32 %r1, %r1, %w; sub.f32 %r2, %r2, %w; sub.f32 %r3, %r3, %w;
            fma.rn.f32 %r5, %r1, %r1, 0.01; fma.rn.f32 %r5, %r2, %r2, %r5; fma.rn.f32 %r5, %r3, %r3, %r5;
            rsqrt.approx.f32 %r5, %r5; mul.f32 %r4, %r4, %r5; sub.f32 %sum, %sum, %r4;
            mul.f32 %r5, %r5, %r5; mul.f32 %r4, %r4, %r5;
            fma.rn.f32 %x, %r4, %r1, %x; fma.rn.f32 %y, %r4, %r2, %y; fma.rn.f32 %z, %r4, %r3, %z;",
            16 * body
        )
    });
    let gravity = format!(
        "mul.wide.u32 %d2, %r0, 16; add.s64 %d2, %in, %d2; ld.global.v4.f32 {{%w, %r2, %r3, %r4}}, [%d2];
        mad.lo.s32 %r1, %t, 16, left; st.shared.v4.f32 [%r1], {{%w, %r2, %r3, %r4}}; bar.sync 0; {pulls} bar.sync 0;"
    );
    [
        ("histogram", kernel(64, histogram)),
        ("naive matmul", kernel(64, &naive)),
        ("tiled matmul", kernel(32, &tiled)),
        ("gravity", kernel(1, &gravity)),
    ]
}

/// The thread-instructions of a launch, and the best of its times in seconds.
fn measure(module: &Module, blocks: u32) -> (f64, f64) {
    let mut machine = Machine::default();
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
        (
            outcome.profile.total.thread_instructions as f64,
            start.elapsed().as_secs_f64() - (time_waited() - waited),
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
    println!(
        "{:<14}{:>12}{:>14}{:>10}{:>16}",
        "kernel", "million/s", "10x the work", "time", "memory, MiB"
    );
    let (mut product, mut is_linear) = (1.0, true);
    let workloads = workloads();
    for (name, ptx) in &workloads {
        let module = Module::parse(ptx).expect("the PTX is valid");
        peak_memory();
        let [
            ((work, time), memory),
            ((more_work, more_time), more_memory),
        ] = [64, 640].map(|blocks| (measure(&module, blocks), peak_memory().unwrap_or(f64::NAN)));
        let (rate, growth) = (work / time, more_time / time);
        println!(
            "{name:<14}{:>12.0}{:>14.0}{growth:>9.1}x{memory:>9.0} to {more_memory:.0}",
            rate / 1e6,
            more_work / more_time / 1e6
        );
        product *= rate;
        is_linear &= growth.max(more_memory / memory) <= 10.0 * SLACK;
    }
    let mean = product.powf(1.0 / workloads.len() as f64);
    println!(
        "geometric mean: {:.0} million thread-instructions a second; the goal is {:.0}",
        mean / 1e6,
        GOAL / 1e6
    );
    if mean >= GOAL && is_linear {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}
