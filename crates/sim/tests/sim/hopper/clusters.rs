//! Blocks that use each other's shared memory.

use super::{Job, PASS_ON, SYNC_CLUSTER, expect, job, pair, set_up, wait};
use crate::support::related_line;
use warpbook_sim::Kind;
use warpbook_sim::excerpt::{Excerpt, Storage};

const WRITE: &str = "st.shared.u32 [%word], %i; xor.b32 %r1, %cluster_ctarank, 1;";
const VISIT: &str = "mapa.shared::cluster.u32 %r2, %word, %r1; ld.shared::cluster.u32 %r3, [%r2]; st.u32 [%mine], %r3;";

#[test]
fn blocks_read_each_others_memory_on_any_number_of_processors() {
    // The loop makes the launch long enough to be shared out.
    let delay = "mov.u32 %r5, 0; L: add.u32 %r5, %r5, 1; setp.lt.u32 %p1, %r5, 2000; @%p1 bra L;";
    for processors in [1, 3] {
        let job = Job {
            blocks: 16,
            processors,
            ..pair(64)
        };
        let run = job.run(&[WRITE, delay, SYNC_CLUSTER, VISIT, SYNC_CLUSTER]);
        assert!((0..1024).eq(run.passes().iter().map(|word| word ^ 64)));
    }
}

#[test]
fn generic_atomics_reach_another_block() {
    let add = "cvta.shared.u64 %d1, memory; mapa.u64 %d1, %d1, 0; red.add.u32 [%d1], 1;";
    let job = Job {
        blocks: 4,
        cluster: 4,
        ..job(32)
    };
    let run = job.run(&[
        "st.shared.u32 [%word], 0;",
        SYNC_CLUSTER,
        add,
        SYNC_CLUSTER,
        PASS_ON,
    ]);
    assert_eq!([run.passes()[0], run.passes()[32]], [128, 0]);
}

#[test]
fn a_blocks_own_barrier_orders_nothing_for_its_cluster() {
    let run = pair(32).run(&[WRITE, "bar.sync 0;", VISIT, SYNC_CLUSTER]);
    assert_eq!(
        related_line(run.fails(Kind::Race, 1, "nothing to order")),
        3
    );
}

#[test]
fn a_block_must_stay_for_its_visitors() {
    pair(32)
        .run(&[WRITE, SYNC_CLUSTER, VISIT])
        .fails(Kind::Race, 3, "may have left");
    // Here the visit happens to come first.
    let only_first = "setp.ne.u32 %p1, %b, 0; @%p1 ret;";
    let run = pair(32).run(&[WRITE, SYNC_CLUSTER, only_first, VISIT]);
    assert_eq!(
        related_line(run.fails(Kind::Race, 4, "memory of block 1")),
        3
    );
}

#[test]
fn a_rank_must_exist() {
    job(32)
        .run(&[WRITE, VISIT])
        .fails(Kind::OutOfBounds, 2, "rank 1, but its cluster has only 1");
}

#[test]
fn a_grid_is_made_of_whole_clusters() {
    Job {
        blocks: 3,
        ..pair(32)
    }
    .run(&[WRITE])
    .fails(Kind::Signature, 1, "cannot be cut");
}

/// Each block fetches half of 256 bytes for both.
const MULTICAST: &str = "mad.lo.u32 %r1, %b, 128, %smem; mad.wide.u32 %d1, %b, 128, %in; \
    @%p0 cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [%r1], [%d1], 128, [full], 3;";

#[test]
fn a_multicast_counts_on_every_blocks_barrier() {
    let mut job = pair(64);
    job.survey.effort = true;
    let lines = |bytes| {
        [
            set_up(1, 1),
            expect(bytes),
            MULTICAST.into(),
            wait("full", "0"),
            PASS_ON.into(),
        ]
    };
    let (run, effort) = job.measure(&lines(256).each_ref().map(String::as_str));
    assert!((0..64).chain(0..64).eq(run.passes()[..128].iter().copied()));
    assert_eq!(
        (
            effort.bulk_copies,
            effort.bulk_load_bytes,
            effort.multicast_bytes
        ),
        (2, 256, 256)
    );
    job.run(&lines(128).each_ref().map(String::as_str))
        .fails(Kind::Barrier, 2, "expect 128 bytes");
}

#[test]
fn an_excerpt_runs_a_whole_cluster_and_has_one_blocks_copies() {
    let mut job = Job {
        blocks: 4,
        ..pair(64)
    };
    job.survey.excerpt = Some(Excerpt::new(3, 1 << 20, 1 << 20));
    let own_half = MULTICAST.replace(
        "mad.lo.u32 %r1, %b,",
        "and.b32 %r1, %b, 1; mad.lo.u32 %r1, %r1,",
    );
    let (run, surveyed) = job.survey(&[
        &set_up(1, 1),
        &expect(256),
        &own_half,
        &wait("full", "0"),
        PASS_ON,
    ]);
    assert!(run.passes()[..128] == [0; 128] && run.out[128..256].iter().all(|&it| it >= 64));

    let transcript = surveyed.transcript;
    let touches = transcript.warps.iter().flat_map(|it| &it.touches);
    let reads = touches.filter(|it| it.storage == Storage::Global && it.is_read);
    let reads = reads.map(|it| (it.start, transcript.patterns[it.pattern as usize].lanes));
    assert_eq!(Vec::from_iter(reads), [(3 * 128, 0xff)]);
}

#[test]
fn a_multicast_waits_for_the_other_blocks_barrier_and_readers() {
    let alone = set_up(1, 1).replace(SYNC_CLUSTER, "bar.sync 0;");
    pair(64)
        .run(&[&alone, &expect(256), MULTICAST])
        .fails(Kind::Barrier, 3, "in another block");

    let round = |parity| [&expect(256), MULTICAST, &wait("full", parity), PASS_ON].concat();
    let run = |between: &str| {
        pair(64).run(&[
            &set_up(1, 2),
            &round("0"),
            between,
            &round("1"),
            SYNC_CLUSTER,
        ])
    };
    let hand_back = "bar.sync 0; setp.lt.u32 %p1, %t, 2; @%p1 mapa.shared::cluster.u32 %r2, empty, %t; \
        @%p1 mbarrier.arrive.shared::cluster.b64 _, [%r2];";
    run(&(hand_back.to_owned() + &wait("empty", "0"))).passes();
    run("bar.sync 0;").fails(Kind::Race, 4, "may still be");
}

#[test]
fn a_barrier_of_the_cluster_that_cannot_fill_is_named() {
    let parted = "setp.lt.u32 %p1, %t, 32; @%p1 bra ON; bar.sync 0; ON:";
    pair(64)
        .run(&[parted, SYNC_CLUSTER])
        .fails(Kind::Barrier, 1, "never be complete");
}

#[test]
fn code_for_an_older_card_has_none_of_this() {
    for (code, name) in [
        ("mov.u32 %r1, %cluster_ctarank;", "`%cluster_ctarank`"),
        ("barrier.cluster.arrive;", "`barrier.cluster.arrive`"),
        ("elect.sync _|%p1, -1;", "`elect.sync`"),
    ] {
        crate::support::run(1, 32, code).fails(Kind::Unsupported, 1, name);
    }
}
