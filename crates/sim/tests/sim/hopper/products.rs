//! `wgmma`, on a tile of 8 rows of 64 BF16 values that a swizzled copy has fetched.

use super::{Job, expect, fetch, job, set_up, wait};
use crate::support::{Run, related_line};
use warpbook_sim::Kind;

fn value(row: usize, column: usize) -> f32 {
    ((7 * row + 3 * column) % 11) as f32 - 5.0
}

fn product_job(threads: u32) -> Job {
    let mut job = job(threads);
    let bits = |index: usize| value(index / 64, index % 64).to_bits() >> 16;
    job.input = Vec::from_iter((0..1024).map(|word| bits(2 * word) | bits(2 * word + 1) << 16));
    job.tiling.swizzle = 3;
    job
}

/// Line 1 fetches the tile, and puts its descriptor in `%d1` and that of its columns from 16 on in
/// `%d2`. Their stride is 0, so the 64 rows of A are the tile eight times over.
fn start() -> String {
    let describe = "and.b32 %r1, %smem, 0x3ffff; shr.u32 %r1, %r1, 4; mov.b64 %d1, {%r1, 0x40000000}; add.u64 %d2, %d1, 2;";
    [
        &set_up(1, 1),
        &expect(1024),
        &fetch("0, 0"),
        &wait("full", "0"),
        describe,
    ]
    .concat()
}

fn run(lines: &[&str]) -> Run {
    product_job(128).run(&[&[&*start()], lines].concat())
}

const FIRST: &str = "wgmma.fence.sync.aligned; wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf16 {%f0, %f1, %f2, %f3}, %d1, %d2, 0, 1, 1, 0, 0;";
const SECOND: &str = "wgmma.mma_async.sync.aligned.m64n8k16.f32.bf16.bf16 {%f4, %f5, %f6, %f7}, %d1, %d1, 0, 1, 1, 0, 0;";
const COMMIT: &str = "wgmma.commit_group.sync.aligned;";
const WAIT: &str = "wgmma.wait_group.sync.aligned 0;";
const USE: &str = "st.f32 [%mine], %f1;";

/// What `%f1` holds in a thread after [`FIRST`].
fn expected(thread: usize) -> f32 {
    let (row, column) = (thread % 32 / 4, thread % 4 * 2 + 1);
    (0..16).map(|k| value(row, k) * value(column, 16 + k)).sum()
}

#[test]
fn products_follow_the_swizzle_and_add_up_in_flight() {
    let again = FIRST.replace("%d2, 0,", "%d2, 1,");
    let run = run(&[FIRST, &again, COMMIT, WAIT, USE]);
    for thread in 0..128 {
        assert_eq!(f32::from_bits(run.passes()[thread]), 2.0 * expected(thread));
    }
}

#[test]
fn an_accumulator_is_read_only_after_its_wait() {
    assert_eq!(
        related_line(run(&[FIRST, COMMIT, USE, WAIT]).fails(Kind::Race, 4, "accumulator")),
        2
    );
    run(&[FIRST, WAIT, USE]).fails(Kind::Race, 4, "accumulator");
    run(&[FIRST, COMMIT, "mul.f32 %r5, %f2, %f2;", WAIT]).fails(Kind::Race, 4, "accumulator");
}

#[test]
fn a_wait_leaves_the_latest_groups_running() {
    let both = [
        FIRST,
        COMMIT,
        SECOND,
        COMMIT,
        "wgmma.wait_group.sync.aligned 1;",
    ]
    .concat();
    run(&[&both, USE]).passes();
    run(&[&both, "st.f32 [%mine], %f4;"]).fails(Kind::Race, 3, "accumulator");
}

#[test]
fn sums_in_flight_may_move_within_their_thread() {
    let spill = ".local .align 4 .b8 stack[8]; mov.u64 %d3, stack; mov.b32 %r5, %f1; st.local.f32 [%d3+4], %r5;";
    let reload = "ld.local.f32 %f1, [%d3+4];";
    let moved = run(&[FIRST, spill, COMMIT, WAIT, reload, USE]);
    assert_eq!(f32::from_bits(moved.passes()[77]), expected(77));
    run(&[FIRST, spill, COMMIT, reload, USE]).fails(Kind::Race, 6, "accumulator");
}

#[test]
fn one_thread_may_refill_for_its_warpgroup_but_only_after_the_wait() {
    let refill = expect(1024) + &fetch("0, 8");
    let right = run(&[FIRST, COMMIT, WAIT, &refill, USE]);
    assert_eq!(f32::from_bits(right.passes()[127]), expected(127));
    let early = run(&[FIRST, COMMIT, "bar.sync 0;", &refill, WAIT]);
    assert_eq!(related_line(early.fails(Kind::Race, 5, "`wgmma` by")), 2);
    let two = product_job(256).run(&[&start(), FIRST, COMMIT, WAIT, &refill]);
    two.fails(Kind::Race, 5, "`wgmma` by thread 128");
}

#[test]
fn a_product_needs_a_proxy_fence_after_plain_stores() {
    let write = "bar.sync 0; st.shared.u32 [%word], 0;";
    run(&[
        write,
        "fence.proxy.async; bar.sync 0;",
        FIRST,
        COMMIT,
        WAIT,
        USE,
    ])
    .passes();
    run(&[write, "bar.sync 0;", FIRST]).fails(Kind::Race, 4, "no proxy fence");
}

#[test]
fn bad_descriptors_and_partial_warpgroups_are_named() {
    run(&["mov.u64 %d2, 0;", FIRST]).fails(Kind::OutOfBounds, 3, "in no array");
    run(&["add.u64 %d1, %d1, 0x20000000000;", FIRST]).fails(
        Kind::OutOfBounds,
        3,
        "`memory` has 8192",
    );
    run(&["mad.wide.u32 %d2, %t, 1, %d2;", FIRST]).fails(Kind::WarpMask, 3, "another descriptor");
    product_job(64)
        .run(&[&start(), FIRST])
        .fails(Kind::WarpMask, 2, "four warps");
    run(&["setp.ge.u32 %p1, %t, 96; @%p1 ret;", FIRST, COMMIT, WAIT]).fails(
        Kind::WarpMask,
        5,
        "four warps",
    );
}

#[test]
fn unset_factors_reach_only_their_own_sums() {
    let beyond = "add.u64 %d1, %d1, 0x4000000000;";
    let upper_rows = "setp.lt.u32 %p1, %t, 32; @%p1 st.f32 [%mine], %f1;";
    run(&[beyond, FIRST, COMMIT, WAIT, upper_rows]).passes();
    run(&[beyond, FIRST, COMMIT, WAIT, USE]).fails(Kind::Uninitialized, 3, "`memory");
}

#[test]
fn products_and_the_work_beside_them_are_counted() {
    let mut job = product_job(128);
    job.survey.effort = true;
    let work = "add.f32 %r5, %t, %t; add.u32 %r5, %t, %t;";
    let (run, effort) = job.measure(&[&start(), work, FIRST, SECOND, COMMIT, work, WAIT, work]);
    run.passes();
    assert_eq!(
        (effort.warpgroup_products, effort.overlapped_instructions),
        (2, 4)
    );
}
