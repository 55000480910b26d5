//! The kernels of `tests/simulator`, each in both builds, straight on the simulator.
//!
//! A finding must stand on a line that ends in `// <- KERNEL`, and so must its call if it has one.

use std::fs;

use rayon::prelude::*;
use warpbook_device::{
    Compiler, Kind, Target,
    compiler::Request,
    sim::{Machine, Module, Shape},
};

enum Expected {
    /// No finding, and this first word in the last buffer.
    Gives(u32),
    /// A finding of this kind, with these words.
    Fails(Kind, &'static str),
    /// The same, in only one of the builds.
    FailsOptimised(Kind, &'static str),
    FailsUnoptimised(Kind, &'static str),
}
use Expected::*;

/// A kernel's name, its blocks and threads, its arguments, and what it must do. An argument of 0
/// stands for a buffer of zeros.
type Launch = (&'static str, [u32; 2], &'static [u32], Expected);

#[rustfmt::skip]
const FILES: &[(&str, &[Launch])] = &[
    ("atomic-and-stays-unset", &[
        ("cause", [1, 1], &[0], Gives(7)),
        ("wide_sync", [1, 128], &[0], Gives(1)),
    ]),
    ("barrier-wait-slow", &[
        ("with_mbarrier", [2, 256], &[0, 5], Gives(5)),
        ("with_syncthreads", [2, 256], &[0, 5], Gives(5)),
    ]),
    ("bf16-atomic-race", &[
        ("library_bf16", [2, 64], &[0], Gives(0x4300)),
        ("library_bf16x2", [2, 64], &[0], Gives(0x4300_4300)),
        ("library_half2", [2, 64], &[0], Gives(0x5800_5800)),
        ("by_hand", [2, 64], &[0], Gives(63f32.to_bits())),
    ]),
    ("caches", &[
        ("exchange_lock", [4, 32], &[0], Fails(Kind::Race, "no fence")),
        ("ticket_lock", [4, 32], &[0], Fails(Kind::Race, "no fence")),
        ("lock_around_volatile", [4, 32], &[0], Gives(4)),
        ("fenced_flag", [4, 32], &[0], Gives(9)),
        ("acquired_flag", [4, 32], &[0], Gives(9)),
        ("last_block", [4, 32], &[0], Gives(10)),
        ("ldg_after_barrier", [4, 32], &[0], Fails(Kind::Race, "read-only cache")),
        ("ldg_then_store", [4, 32], &[0], Gives(1)),
    ]),
    ("cub-needs-is-pointer", &[("seven", [1, 7], &[0], Gives(7))]),
    ("cub-needs-iterator", &[("start", [1, 32], &[0], Gives(0))]),
    ("cub-umbrella", &[("total", [1, 64], &[0], Gives(64))]),
    ("grid-sync", &[("swap", [2, 32], &[0, 0], Fails(Kind::Assert, "not cooperative"))]),
    ("lanes", &[
        ("elected_lane_counts", [1, 32], &[0], Gives(16)),
        ("rejoined_by_syncwarp", [1, 32], &[0], Gives(16)),
        ("coalesced_group", [1, 32], &[0], Gives(16)),
        ("fixed_lane_sums", [1, 32], &[0], FailsOptimised(Kind::WarpMask, "__activemask")),
        ("relay", [1, 32], &[0], Gives(32)),
        ("lockstep_maximum", [1, 32], &[0], Fails(Kind::Race, "`best[")),
    ]),
    ("local-array-misnamed", &[
        ("pack", [1, 32], &[0, 0], Gives(0)),
        ("pack_two", [1, 32], &[0, 0], Gives(0)),
    ]),
    ("rows", &[
        ("shared_row", [1, 32], &[0], FailsUnoptimised(Kind::OutOfBounds, "`tile[3][17]`")),
        ("middle_index", [1, 32], &[0], FailsUnoptimised(Kind::OutOfBounds, "`cube[0][3]`")),
        ("local_row", [1, 1], &[0], FailsUnoptimised(Kind::OutOfBounds, "`sums[1][-1]`")),
        ("atomic_row", [1, 32], &[0], FailsUnoptimised(Kind::OutOfBounds, "`copies[0][31]`")),
        ("row_in_helper", [1, 32], &[0], FailsUnoptimised(Kind::OutOfBounds, "(called from line")),
        ("flat_views", [1, 32], &[0], Gives(3)),
    ]),
    ("tiles", &[
        ("padded", [1, 32], &[0], Gives(16f32.to_bits())),
        ("odd_start", [1, 32], &[0], Fails(Kind::Misaligned, "`buffer[2]`")),
        ("odd_stride", [1, 32], &[0], Fails(Kind::Misaligned, "stride of 17")),
    ]),
    ("wide-tile-race", &[
        ("sum", [1, 128], &[0], Gives(8128)),
        ("scan", [1, 128], &[0], Gives(1)),
        ("vote", [1, 128], &[0], Gives(1)),
        ("shuffle", [1, 128], &[0], Gives(70)),
        ("cause", [1, 64], &[0], Gives(1)),
    ]),
];

/// What is wrong with one launch, if anything.
fn judge(
    module: &Module,
    symbol: &str,
    launch: &Launch,
    text: &str,
    target: Target,
) -> Option<String> {
    let (name, [blocks, threads], arguments, expected) = launch;
    let (mut machine, mut buffer) = (Machine::default(), 0);
    let arguments = Vec::from_iter(arguments.iter().map(|&number| {
        if number > 0 {
            return number.to_le_bytes().to_vec();
        }
        buffer = machine.alloc("buffer", 4, 4096).unwrap();
        machine.fill(buffer, 4096, 0).unwrap();
        buffer.to_le_bytes().to_vec()
    }));
    let shape = Shape {
        grid: [*blocks, 1, 1],
        block: [*threads, 1, 1],
        shared_bytes: 0,
    };
    let mut findings = machine
        .launch(module, symbol, shape, &arguments, 12_000_000)
        .findings;
    let mut words = [0u32; 1024];
    findings.extend(
        machine
            .read(buffer, bytemuck::cast_slice_mut(&mut words))
            .unwrap(),
    );

    let is_marked = |line: u32| {
        text.lines()
            .nth(line as usize - 1)
            .unwrap()
            .ends_with(&format!("// <- {name}"))
    };
    let is_right = match (expected, target) {
        (Gives(first), _) => findings.is_empty() && words[0] == *first,
        (FailsUnoptimised(..), Target::Simulator)
        | (FailsOptimised(..), Target::SimulatorDebug) => true,
        (Fails(kind, words) | FailsUnoptimised(kind, words) | FailsOptimised(kind, words), _) => {
            findings.first().is_some_and(|it| {
                let call = it
                    .related
                    .iter()
                    .filter(|(_, label)| label == "called from here");
                let mut sites = it.site.iter().chain(call.map(|(site, _)| site));
                it.kind == *kind
                    && it.message.contains(words)
                    && sites.all(|site| is_marked(site.line))
            })
        }
    };
    (!is_right).then(|| format!("{name}, {target:?}: {:#x}, {findings:?}\n", words[0]))
}

#[test]
fn each_kernel_gets_its_verdict_and_its_line() {
    assert_eq!(
        FILES.len(),
        fs::read_dir("tests/simulator").unwrap().count()
    );
    let targets = [Target::Simulator, Target::SimulatorDebug];
    let builds = Vec::from_iter(FILES.iter().flat_map(|file| targets.map(|it| (file, it))));
    let faults = builds.par_iter().map(|&(&(file, launches), target)| {
        let request = Request {
            name: format!("{file}.cu"),
            source: fs::read_to_string(format!("tests/simulator/{file}.cu")).unwrap(),
            kernels: launches.iter().map(|it| it.0.to_owned()).collect(),
            defines: Vec::new(),
            target,
        };
        let compiled = Compiler::pinned()
            .unwrap()
            .compile(&request)
            .unwrap()
            .unwrap();
        let module = Module::parse(&String::from_utf8_lossy(&compiled.image)).unwrap();
        let kernels = compiled.kernels.iter().zip(launches);
        String::from_iter(kernels.filter_map(|(symbol, launch)| {
            judge(&module, &symbol.lowered, launch, &request.source, target)
        }))
    });
    let faults: String = faults.collect();
    assert!(faults.is_empty(), "{faults}");
}
