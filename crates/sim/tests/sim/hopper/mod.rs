//! Bulk copies, `wgmma` and clusters. What they compute is also held to recordings from a card, by
//! the workbook's own tests.

mod clusters;
mod copies;
mod pipelines;
mod products;

use crate::support::{Run, WORDS, module};
use warpbook_sim::{
    Architecture, Effort, Machine, Module, Shape, Survey, Surveyed, TensorMap, Tiling,
};

/// A launch of a kernel for `sm_90a`, in clusters of `cluster` blocks.
///
/// Beyond what [`module`] gives it, the kernel has `%smem`, the address of 8 KiB of shared memory,
/// and the barriers `full` and `empty`. `%map` is a tensor map. `%p0` holds in thread 0.
#[derive(Clone)]
struct Job {
    blocks: u32,
    cluster: u32,
    threads: u32,
    input: Vec<u32>,
    /// The map, and whether it is of `out` and not of `in`.
    tiling: Tiling,
    maps_output: bool,
    survey: Survey,
    processors: usize,
}

/// One block of so many threads, with `in[i] = i`. The map has 32 rows of 32 words, in boxes of 8.
fn job(threads: u32) -> Job {
    let mut tiling = Tiling::default();
    (tiling.data_type, tiling.dimensions, tiling.strides) = (2, vec![32, 32], vec![128]);
    (tiling.box_sides, tiling.element_strides) = (vec![32, 8], vec![1, 1]);
    Job {
        blocks: 1,
        cluster: 1,
        threads,
        input: Vec::from_iter(0..WORDS as u32),
        tiling,
        maps_output: false,
        survey: Survey::default(),
        processors: 1,
    }
}

/// A cluster of two such blocks.
fn pair(threads: u32) -> Job {
    Job {
        blocks: 2,
        cluster: 2,
        ..job(threads)
    }
}

/// Thread 0 sets up `full` and `empty` for so many arrivals, and the cluster waits for that.
fn set_up(full: u32, empty: u32) -> String {
    format!(
        "@%p0 mbarrier.init.shared.b64 [full], {full}; @%p0 mbarrier.init.shared.b64 [empty], {empty}; {SYNC_CLUSTER}"
    )
}

fn wait(barrier: &str, parity: &str) -> String {
    format!("{{ W: mbarrier.try_wait.parity.shared.b64 %p7, [{barrier}], {parity}; @!%p7 bra W; }}")
}

fn expect(bytes: u32) -> String {
    format!("@%p0 mbarrier.arrive.expect_tx.shared.b64 _, [full], {bytes};")
}

/// Thread 0 copies the map's box at these coordinates to `%smem`.
fn fetch(corner: &str) -> String {
    format!(
        "@%p0 cp.async.bulk.tensor.2d.shared::cluster.global.mbarrier::complete_tx::bytes [%smem], [%map, {{{corner}}}], [full];"
    )
}

const SYNC_CLUSTER: &str = "barrier.cluster.arrive; barrier.cluster.wait;";
/// Each thread passes its word of `%smem` on to `out`.
const PASS_ON: &str = "ld.shared.u32 %r9, [%word]; st.u32 [%mine], %r9;";

impl Job {
    fn run(&self, lines: &[&str]) -> Run {
        self.measure(lines).0
    }

    fn measure(&self, lines: &[&str]) -> (Run, Effort) {
        let (run, surveyed) = self.survey(lines);
        (run, surveyed.effort)
    }

    fn survey(&self, lines: &[&str]) -> (Run, Surveyed) {
        let outside =
            ".extern .shared .align 1024 .b8 memory[]; .shared .align 8 .u64 full, empty;";
        let head = format!(
            ", .param .align 64 .b8 map[128]) .reqnctapercluster {} {{ .reg .b32 %smem, %word, %f<8>; .reg .b64 %map;",
            self.cluster
        );
        let start = "mov.u32 %smem, memory; mad.lo.s32 %word, %t, 4, %smem; cvta.param.u64 %map, map; setp.eq.u32 %p0, %t, 0;";
        let text = module(outside, &(start.to_owned() + &lines.join("\n")));
        let module =
            Module::parse(&text.replace("sm_80", "sm_90a").replacen(") {", &head, 1)).unwrap();

        let (mut machine, mut out) = (Machine::default(), vec![0; WORDS]);
        machine.pose_as(Architecture::Hopper);
        machine.use_threads(self.processors);
        let addresses = [("in", &self.input), ("out", &out)].map(|(name, words)| {
            let address = machine.alloc(name, 4, 4 * words.len()).unwrap();
            machine.write(address, bytemuck::cast_slice(words)).unwrap();
            address
        });
        let mut tiling = self.tiling.clone();
        tiling.address = addresses[usize::from(self.maps_output)];
        let mut arguments = Vec::from(addresses.map(|it| it.to_le_bytes().to_vec()));
        arguments.push(TensorMap::tiled(&tiling).unwrap().to_bytes().into());
        let shape = Shape {
            grid: [self.blocks, 1, 1],
            block: [self.threads, 1, 1],
            shared_bytes: 8192,
        };
        let mut surveyed =
            machine.survey(&module, "test", shape, &arguments, 10_000_000, self.survey);
        let mut outcome = std::mem::take(&mut surveyed.outcome);
        let unset = machine
            .read(addresses[1], bytemuck::cast_slice_mut(&mut out))
            .unwrap();
        if outcome.findings.is_empty() {
            outcome.findings.extend(unset);
        }
        (Run { outcome, out }, surveyed)
    }
}
