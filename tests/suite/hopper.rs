//! The chapter `hopper`: each goal stops a lazy solution, and lets an honest one through. Many of
//! the lazy ones are the stage before.

use crate::trials::{Edits, Lazy, Trials};

#[rustfmt::skip]
const LAZY: &[Lazy] = &[
    // It loads a square of b again for each square of a.
    ("fragments", "load requests to shared memory per warp and step", &[
        ("mma(sum[i][2 * j], ",
         "load_square(b[j], piece(slot.b, x + 16 * j + row, number)); mma(sum[i][2 * j], "),
    ]),
    // Only two rows in eight differ.
    ("swizzle", "bank conflicts per request to shared memory", &[("row % 8;", "row % 2;")]),
    ("tma", "percent of the loaded bytes that do not come by the TMA", &[("", include_str!("../../solutions/hopper/02_swizzle.cu"))]),
    ("tma", "block barriers per warp and pair", &[
        ("add_products(sum, shared.slots[t % SLOTS], y, x);",
         "__syncthreads(); add_products(sum, shared.slots[t % SLOTS], y, x);"),
    ]),
    ("wgmma", "percent of the products not done by wgmma", &[("", include_str!("../../solutions/hopper/03_tma.cu"))]),
    ("wgmma", "waits for batches per warp and pair", &[
        ("wgmma(sum, describe(slot.a + y, column), describe(slot.b, column));",
         "begin_batch(), wgmma(sum, describe(slot.a + y, column), describe(slot.b, column)), commit_batch(), wait_for_batches<0>(sum);"),
    ]),
    ("wgmma", "batches that were never begun", &[("begin_batch();", "")]),
    ("producer", "block barriers per warp", &[("", include_str!("../../solutions/hopper/04_wgmma.cu"))]),
    ("cluster", "KiB loaded per block and pair", &[("", include_str!("../../solutions/hopper/05_producer.cu"))]),
    ("persistent", "blocks per multiprocessor", &[("min(blocks, multiprocessors / CLUSTER * CLUSTER)", "blocks")]),
    ("persistent", "share of the multiprocessors that get a block", &[("multiprocessors / CLUSTER * CLUSTER", "CLUSTER")]),
    ("tuned", "percent of c not stored by the TMA", &[("", include_str!("../../solutions/hopper/07_persistent.cu"))]),
    // Plain stores fill the box.
    ("tuned", "store requests to shared memory per warp and tile", &[
        ("const float *l = sum[8 * i + j], *r = sum[8 * i + j + 1];",
         "const float *l = sum[8 * i + j], *r = sum[8 * i + j + 1];
         auto store_square = [&](bf16*, auto... words) {
             int q = 0;
             for (unsigned word : {words...}) ((unsigned*)piece(box, lane / 4 + q % 2 * 8, j + q / 2))[lane % 4] = word, q++;
         };"),
    ]),
    // The weights go through shuffles.
    ("attend", "shuffles and stores to shared memory per warp and tile", &[
        ("pack(scores[j][2 * h], scores[j][2 * h + 1])",
         "__shfl_sync(ALL_LANES, pack(scores[j][2 * h], scores[j][2 * h + 1]), threadIdx.x)"),
    ]),
    ("flash", "instructions on floats beside a batch, per warp and tile", &[("wait_for_batches<1>(scores)", "wait_for_batches<0>(scores)")]),
    // Two products by `mma`, and a kernel that joins them.
    ("gated", "launches; percent of the loaded bytes that do not come by the TMA; percent of the products not done by wgmma", &[
        ("", include_str!("../../solutions/hopper/02_swizzle.cu")),
        ("using bf16 = __nv_bfloat16;",
         "using bf16 = __nv_bfloat16;
         void multiply(const bf16*, const bf16*, bf16*, int, int, int);
         __global__ void join(const bf16* gs, bf16* us) { float g = gs[blockIdx.x * 8 + threadIdx.x]; us += blockIdx.x * 8 + threadIdx.x; *us = float(*us) * g / (1 + expf(-g)); }
         void gated_layer(const bf16* x, const bf16* gate, const bf16* up, bf16* out, int m, int n, int k) {
             bf16* g;
             CHECK(cudaMalloc(&g, 2 * m * n));
             multiply(x, gate, g, m, n, k), multiply(x, up, out, m, n, k);
             join<<<m * n / 8, 8>>>(g, out);
             CHECK(cudaFree(g));
         }"),
    ]),
];

#[rustfmt::skip]
const HONEST: &[(&str, Edits)] = &[
    // The pieces are rotated.
    ("swizzle", &[("number ^= row % 8;", "number = (number + row) % 8;")]),
    // Every thread arrives.
    ("producer", &[
        ("if (lane == 0) arrive", "arrive"),
        ("empty[s], CONSUMERS)", "empty[s], 32 * CONSUMERS)"),
    ]),
    // One box, and every lane waits.
    ("tuned", &[
        ("boxes[i % 2]", "boxes[0]"),
        ("if (lane == 0) wait_for_stores<1>", "wait_for_stores<0>"),
    ]),
    // No baton, and each slot is taken when it is needed.
    ("flash", &[
        ("            await_turn(group);", ""),
        ("            pass_turn(group);", ""),
        ("int next = ring.take();", ""),
        ("next = ring.take();", ""),
        ("keys = next;", "keys = ring.take();"),
        ("slots[next]", "slots[ring.take()]"),
    ]),
];

const TRIALS: Trials = Trials {
    chapter: "hopper",
    lazy: LAZY,
    honest: HONEST,
};

#[test]
#[ignore = "builds a program; .ci/run runs it"]
fn a_ring_that_starts_again_with_each_tile_is_wrong() {
    let row = TRIALS.check("persistent", &[("count, before);", "count, 0);")]);
    assert!(!row.is_right());
}

#[test]
fn every_goal_is_in_its_lesson_and_has_a_lazy_solution() {
    TRIALS.assert_goals_are_stated_and_tried();
}

#[test]
#[ignore = "builds every stage twice; .ci/run runs it"]
fn every_solution_passes_and_every_stub_fails() {
    TRIALS.assert_solutions_pass_and_stubs_fail();
}

#[test]
#[ignore = "builds a program for every stage; .ci/run runs it"]
fn a_lazy_solution_misses_its_goal() {
    TRIALS.assert_lazy_ones_miss();
}

#[test]
#[ignore = "builds several programs; .ci/run runs it"]
fn an_honest_solution_that_is_not_ours_passes() {
    TRIALS.assert_honest_ones_pass();
}
