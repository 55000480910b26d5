//! A producer and its consumers, and each way in which they can get out of step.

use super::{PASS_ON, expect, fetch, job, set_up, wait};
use crate::support::{Run, related_line};
use warpbook_sim::Kind;

/// One slot, which thread 0 fills four times. Two other warps add up their words of it, and one
/// lane of each hands it back. `changes` replaces lines, by their numbers.
fn ring(changes: &[(usize, &str)]) -> Run {
    let lines = [
        &set_up(1, 2),
        "mov.u32 %r1, 0; mov.u32 %r3, 0; setp.ge.u32 %p1, %t, 32; @%p1 bra CONSUME; @!%p0 ret;",
        "PRODUCE: and.b32 %r2, %r1, 1; xor.b32 %r2, %r2, 1; shl.b32 %r4, %r1, 3;",
        &wait("empty", "%r2"),
        &expect(1024),
        &fetch("0, %r4"),
        "add.u32 %r1, %r1, 1; setp.lt.u32 %p2, %r1, 4; @%p2 bra PRODUCE; ret;",
        "CONSUME: and.b32 %r2, %r1, 1;",
        &wait("full", "%r2"),
        "ld.shared.u32 %r5, [%word]; add.u32 %r3, %r3, %r5;",
        "bar.warp.sync -1; elect.sync _|%p3, -1; @%p3 mbarrier.arrive.shared.b64 _, [empty];",
        "add.u32 %r1, %r1, 1; setp.lt.u32 %p2, %r1, 4; @%p2 bra CONSUME; st.u32 [%mine], %r3;",
    ];
    let mut lines = lines.to_vec();
    changes
        .iter()
        .for_each(|&(number, line)| lines[number - 1] = line);
    job(96).run(&lines)
}

#[test]
fn a_ring_passes_its_tiles_on() {
    assert_eq!(ring(&[]).passes()[40], 4 * 40 + 256 * 6);
    let copy_first = ring(&[(5, &fetch("0, %r4")), (6, &expect(1024))]);
    assert_eq!(copy_first.passes()[95], 4 * 95 + 256 * 6);
}

#[test]
fn a_wrong_byte_count_is_named_where_it_is_given() {
    let run = ring(&[(5, &expect(512))]);
    assert_eq!(
        related_line(run.fails(
            Kind::Barrier,
            5,
            "expect 512 bytes, but its copies bring at least 1024"
        )),
        6
    );
    let run = ring(&[(5, &expect(2048))]);
    assert_eq!(
        related_line(run.fails(
            Kind::Barrier,
            5,
            "expect 2048 bytes, but its copies bring 1024"
        )),
        9
    );
}

#[test]
fn a_bounded_wait_has_the_same_finding() {
    let bounded = "mov.u32 %r6, 0; { W: add.u32 %r6, %r6, 1; setp.gt.u32 %p6, %r6, 100; @%p6 trap; \
        mbarrier.try_wait.parity.shared.b64 %p7, [full], %r2; @!%p7 bra W; }";
    ring(&[(9, bounded)]).passes();
    ring(&[(5, &expect(2048)), (9, bounded)]).fails(Kind::Barrier, 5, "expect 2048 bytes");
}

#[test]
fn a_wrong_phase_is_named_at_its_wait() {
    ring(&[(9, &wait("full", "0"))]).fails(Kind::Barrier, 9, "already seen end");
    ring(&[(9, &wait("full", "1"))]).fails(Kind::Barrier, 9, "a new barrier");
    ring(&[(4, &wait("empty", "1"))]).fails(Kind::Barrier, 4, "wrong phase of `empty`");
    let run = ring(&[(4, &wait("empty", "0"))]);
    assert_eq!(
        related_line(run.fails(Kind::Barrier, 4, "for ever for phase 0 of `empty`")),
        9
    );
}

#[test]
fn a_wait_for_a_later_phase_is_named() {
    let start = [
        &set_up(1, 1),
        "@%p0 mbarrier.arrive.shared.b64 _, [full]; bar.sync 0;",
    ];
    job(32)
        .run(&[start[0], start[1], &wait("full", "1")])
        .fails(Kind::Barrier, 3, "not yet seen phase 0 end");
}

#[test]
fn stores_to_another_block_may_count_as_bytes() {
    let send = "xor.b32 %r1, %b, 1; mapa.shared::cluster.u32 %r2, %word, %r1; mapa.shared::cluster.u32 %r3, full, %r1; \
        st.async.weak.shared::cluster.mbarrier::complete_tx::bytes.u32 [%r2], %i, [%r3];";
    let run = super::pair(32).run(&[
        &set_up(1, 1),
        &expect(128),
        send,
        &wait("full", "0"),
        PASS_ON,
    ]);
    assert!((0..64).eq(run.passes()[..64].iter().map(|word| word ^ 32)));
}

#[test]
fn a_wrong_number_of_arrivals_is_named() {
    ring(&[(1, &set_up(1, 64))]).fails(Kind::Barrier, 4, "2 of its 64 arrivals");
    let every_lane = "mbarrier.arrive.shared.b64 _, [empty];";
    ring(&[(11, every_lane)]).fails(Kind::Barrier, 4, "32 phases have ended");
    job(32)
        .run(&[&set_up(1, 1), &expect(16), &expect(16)])
        .fails(Kind::Barrier, 3, "too soon");
    let everyone = "mbarrier.arrive.expect_tx.shared.b64 _, [full], 1024;";
    job(32)
        .run(&[&set_up(1, 1), everyone])
        .fails(Kind::Barrier, 2, "more threads than the 1");
}

#[test]
fn a_tile_is_not_there_until_its_phase_has_been_seen() {
    let start = [&set_up(1, 1), &expect(1024), &fetch("0, 0")];
    let run = job(64).run(&[start[0], start[1], start[2], "bar.sync 0;", PASS_ON]);
    assert_eq!(related_line(run.fails(Kind::Race, 5, "has arrived")), 3);
    // Here the readers run before the copy has started.
    let late = "setp.eq.u32 %p0, %t, 63;".to_owned() + start[1];
    job(64)
        .run(&[start[0], &late, start[2], PASS_ON])
        .fails(Kind::Race, 4, "has arrived");
    let one_waits = format!("@!%p0 bra ON; {} ON: bar.sync 0;", wait("full", "0"));
    assert_eq!(
        job(64)
            .run(&[start[0], start[1], start[2], &one_waits, PASS_ON])
            .passes()[63],
        63
    );
}

#[test]
fn a_tile_is_not_refilled_while_in_use() {
    ring(&[(4, "")]).fails(Kind::Race, 6, "may still be filling it");
    let hand_back =
        "bar.warp.sync -1; elect.sync _|%p3, -1; @%p3 mbarrier.arrive.shared.b64 _, [empty];";
    let run = ring(&[(10, hand_back), (11, "ld.shared.u32 %r3, [%word];")]);
    assert_eq!(
        related_line(run.fails(Kind::Race, 6, "may still be reading it")),
        11
    );
}

const WRITE: &str = "st.shared.u32 [%word], %t;";
const STORE: &str = "@%p0 cp.async.bulk.global.shared::cta.bulk_group [%out], [%smem], 256; cp.async.bulk.commit_group;";

#[test]
fn a_proxy_fence_must_stand_between_a_store_and_a_copy() {
    let run = |between: &str| job(64).run(&[WRITE, between, STORE]);
    assert_eq!(run("fence.proxy.async; bar.sync 0;").passes()[63], 63);
    run("bar.sync 0; @%p0 fence.proxy.async.shared::cta;").passes();
    for between in [
        "bar.sync 0;",
        "@%p0 fence.proxy.async; bar.sync 0;",
        "fence.proxy.async.global; bar.sync 0;",
    ] {
        assert_eq!(
            related_line(run(between).fails(Kind::Race, 3, "no proxy fence")),
            1
        );
    }
    run("fence.proxy.async;").fails(Kind::Race, 3, "may still be writing it");
}

#[test]
fn a_bulk_store_reads_its_tile_until_its_group_is_waited_for() {
    let run = |between: &str| {
        job(64).run(&[
            WRITE,
            "fence.proxy.async; bar.sync 0;",
            STORE,
            between,
            WRITE,
        ])
    };
    run("cp.async.bulk.wait_group.read 0; bar.sync 0;").passes();
    for between in [
        "bar.sync 0;",
        "cp.async.bulk.wait_group.read 1; bar.sync 0;",
        "cp.async.bulk.wait_group.read 0;",
    ] {
        assert_eq!(
            related_line(run(between).fails(Kind::Race, 5, "bulk copy")),
            3
        );
    }
}
