//! Divergence, forward progress, and the operations of a whole warp.

use crate::support::{related_line, run, run_with};
use warpbook_sim::Kind;

#[test]
fn lanes_reconverge_wherever_the_code_lies() {
    let body = "and.b32 %r1, %t, 3; setp.eq.u32 %p1, %r1, 0; @%p1 bra FAR;
        JOIN: add.s32 %r1, %r1, -1; setp.gt.s32 %p2, %r1, 0; @%p2 bra JOIN;
        activemask.b32 %r2; st.u32 [%mine], %r2; ret;
        FAR: bra JOIN;";
    assert_eq!(run(1, 32, body).passes()[..32], [u32::MAX; 32]);
}

#[test]
fn lanes_that_continue_wait_for_the_rest_of_the_iteration() {
    let body = "mov.u32 %r1, 0; mov.u32 %r2, -1;
        HEAD: activemask.b32 %r3; and.b32 %r2, %r2, %r3; add.s32 %r1, %r1, 1; setp.gt.u32 %p1, %r1, 9; @%p1 bra END;
        setp.eq.u32 %p2, %r1, %t; @%p2 bra HEAD; bra HEAD;
        END: st.u32 [%mine], %r2;";
    assert_eq!(run(1, 32, body).passes()[..32], [u32::MAX; 32]);
}

#[test]
fn recursion_may_go_to_a_different_depth_in_each_lane() {
    let triangle = ".func (.param .b32 sum) triangle(.param .b32 n) { .reg .b32 a, b; .reg .pred p;
        ld.param.u32 a, [n]; setp.eq.u32 p, a, 0; @p bra DONE;
        { .param .b32 m; .param .b32 r; sub.s32 b, a, 1; st.param.b32 [m], b; call (r), triangle, (m); ld.param.b32 b, [r]; }
        add.s32 a, a, b; DONE: st.param.b32 [sum], a; ret; }";
    let body = "mov.u64 %d1, triangle; call (%r1), %d1, (%t), prototype; st.u32 [%mine], %r1;";
    assert_eq!(
        run_with(triangle, 1, 40, body).passes()[..40],
        Vec::from_iter((0..40).map(|n| n * (n + 1) / 2))
    );
}

#[test]
fn shuffles_votes_and_matches_give_each_lane_its_result() {
    type OfLane = fn(u32) -> u32;
    let cases: [(&str, OfLane); 8] = [
        ("shfl.sync.down.b32 %r1, %t, 3, 31, -1;", |t| {
            if t < 29 { t + 3 } else { t }
        }),
        ("shfl.sync.up.b32 %r1, %t, 1, 0x1800, -1;", |t| {
            if t % 8 > 0 { t - 1 } else { t }
        }),
        ("shfl.sync.bfly.b32 %r1, %t, 5, 31, -1;", |t| t ^ 5),
        ("shfl.sync.idx.b32 %r1, %t, 2, 0x101f, -1;", |t| {
            t / 16 * 16 + 2
        }),
        (
            "setp.lt.u32 %p1, %t, 3; vote.sync.ballot.b32 %r1, !%p1, -1;",
            |_| !7,
        ),
        (
            "shr.u32 %r2, %t, 2; match.any.sync.b32 %r1, %r2, -1;",
            |t| 15 << (t & !3),
        ),
        (
            "shr.u32 %r2, %t, 1; match.any.sync.b32 %r3, %r2, -1; redux.sync.add.u32 %r1, %t, %r3;",
            |t| 2 * (t | 1) - 1,
        ),
        (
            "setp.lt.u32 %p1, %t, 3; bar.red.popc.u32 %r1, 0, %p1;",
            |_| 3,
        ),
    ];
    for (code, expected) in cases {
        let run = run(1, 32, &format!("{code} st.u32 [%mine], %r1;"));
        assert_eq!(
            run.passes()[..32],
            Vec::from_iter((0..32).map(expected)),
            "{code}"
        );
    }
}

#[test]
fn lanes_meet_at_different_shuffles() {
    let body =
        "setp.lt.u32 %p1, %t, 16; @%p1 shfl.sync.bfly.b32 %r1, 100, 16, 31, -1; @%p1 bra END;
        shfl.sync.bfly.b32 %r1, 200, 16, 31, -1; END: st.u32 [%mine], %r1;";
    assert_eq!(run(1, 32, body).passes()[15..17], [200, 100]);
}

#[test]
fn a_mask_must_match_the_lanes() {
    run(1, 32, "bar.warp.sync 0xffff;").fails(Kind::WarpMask, 1, "lane 16");
    let absent = run(
        1,
        32,
        "setp.ge.u32 %p1, %t, 8; @%p1 bra ON;\nbar.warp.sync -1;\nON: bar.sync 0;",
    );
    assert_eq!(
        related_line(absent.fails(Kind::WarpMask, 2, "lane 8 never")),
        3
    );
    let shuffle = "shfl.sync.down.b32 %r1, %t, 1, 31, -1;\nsetp.lt.u32 %p1, %t, LIMIT; @%p1 st.u32 [%mine], %r1;";
    run(1, 20, &shuffle.replace("LIMIT", "19")).passes();
    run(1, 20, &shuffle.replace("LIMIT", "20")).fails(Kind::WarpMask, 1, "lane 20");
}

#[test]
fn a_block_may_wait_for_a_later_one() {
    let body = "setp.eq.u32 %p1, %b, 3; @%p1 bra GO;
        WAIT: ld.volatile.u32 %r1, [%mine+4]; setp.eq.u32 %p2, %r1, 0; @%p2 bra WAIT;
        GO: selp.b32 %r1, 0, %r1, %p1; add.s32 %r1, %r1, 1; st.volatile.u32 [%mine], %r1;";
    assert_eq!(run(4, 1, body).passes()[..4], [4, 3, 2, 1]);
}

#[test]
fn a_lane_that_spins_on_changing_values_lets_the_others_run() {
    let body = "setp.eq.u32 %p1, %t, 1; @%p1 bra SET;
        WAIT: atom.add.u32 %r1, [%out], 2; and.b32 %r1, %r1, 1; setp.eq.u32 %p2, %r1, 0; @%p2 bra WAIT;
        SET: @%p1 red.or.b32 [%out], 1;";
    assert_eq!(run(1, 2, body).passes()[0] % 2, 1);
}

#[test]
fn tensor_cores_multiply_matrices_from_shared_memory() {
    // tile[w] = w as floats: A is rows of 8 from word 0, and the transpose of B rows of 8 from 128.
    let body = "cvt.rn.f32.u32 %r1, %t; st.shared.u32 [%cell], %r1; bar.sync 0; setp.ge.u32 %p1, %t, 32; @%p1 exit;
        and.b32 %r1, %t, 15; shr.u32 %r2, %t, 4; mad.lo.s32 %r1, %r1, 32, TILE; mad.lo.s32 %r1, %r2, 16, %r1;
        ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%r4, %r5, %r6, %r7}, [%r1];
        and.b32 %r1, %t, 7; shr.u32 %r2, %t, 3; mad.lo.s32 %r1, %r1, 32, TILE; mad.lo.s32 %r1, %r2, 16, %r1;
        ldmatrix.sync.aligned.m8n8.x2.shared.b16 {%r8, %r9}, [%r1+512];
        mma.sync.aligned.m16n8k8.row.col.f32.tf32.tf32.f32 {%r10, %r11, %r12, %r13}, {%r4, %r5, %r6, %r7}, {%r8, %r9}, {0, 0, 0, 0f3F800000};
        mad.wide.u32 %d1, %t, 8, %out; st.v2.u32 [%d1], {%r10, %r11}; st.v2.u32 [%d1+256], {%r12, %r13};";
    let entry = |i: u32| {
        (0..8)
            .map(|k| (i / 8 * 8 + k) * (128 + i % 8 * 8 + k))
            .sum::<u32>()
            + u32::from(i >= 64 && i % 2 == 1)
    };
    assert_eq!(
        run(1, 256, body).passes()[..128],
        Vec::from_iter((0..128).map(|i| (entry(i) as f32).to_bits()))
    );
}

#[test]
fn fragments_are_multiplied_in_either_layout() {
    let body = "cvt.rn.f32.u32 %r1, %t; st.shared.u32 [%cell], %r1; bar.sync 0; setp.ge.u32 %p1, %t, 32; @%p1 exit;
        wmma.load.a.sync.aligned.row.m16n16k8.shared.tf32 {%r1, %r2, %r3, %r4}, [TILE];
        wmma.load.b.sync.aligned.LAYOUT.m16n16k8.shared.tf32 {%r5, %r6, %r7, %r8}, [TILE], 16;
        wmma.load.c.sync.aligned.row.m16n16k8.f32 SUMS, [%out];
        wmma.mma.sync.aligned.row.LAYOUT.m16n16k8.f32.tf32.tf32.f32 SUMS, {%r1, %r2, %r3, %r4}, {%r5, %r6, %r7, %r8}, SUMS;
        wmma.store.d.sync.aligned.row.m16n16k8.f32 [%out], SUMS, 16;"
        .replace("SUMS", "{%r10, %r11, %r12, %r13, %r14, %r15, %r16, %r17}");
    for (layout, down, across) in [("row", 16, 1), ("col", 1, 16)] {
        let entry = |i: u32| {
            (0..8)
                .map(|k| (i / 16 * 8 + k) * (k * down + i % 16 * across))
                .sum::<u32>()
        };
        let expected = Vec::from_iter((0..256).map(|i| (entry(i) as f32).to_bits()));
        assert_eq!(
            run(1, 256, &body.replace("LAYOUT", layout)).passes()[..256],
            expected
        );
    }
}

#[test]
fn a_barrier_cannot_span_more_blocks_than_the_card_holds() {
    let body = "setp.ne.u32 %p1, %t, 0; @%p1 bra ON; red.add.u32 [%out], 1;
        WAIT: ld.volatile.u32 %r1, [%out]; setp.lt.u32 %p1, %r1, %nctaid.x; @%p1 bra WAIT; ON: bar.sync 0;";
    assert_eq!(run(8, 1024, body).passes()[0], 8);
    run(9, 1024, body).fails(Kind::Timeout, 2, "only 8 of the 9");
}
