//! The race detector, on known idioms and against a brute-force oracle.

use crate::support::{related_line, run, seeded};
use proptest::prelude::*;
use warpbook_sim::Kind;

#[test]
fn threads_may_all_store_one_value() {
    let body = "st.shared.u32 [TILE], 9; ld.shared.u32 %r1, [TILE]; st.u32 [%out], %r1;";
    assert_eq!(run(3, 64, body).passes()[0], 9);
    run(1, 2, "st.u32 [%out], %t;").fails(Kind::Race, 1, "`out[0]`");
    run(2, 1, "st.u32 [%out], 0;\nred.add.u32 [%out], 0;").fails(Kind::Race, 1, "of block 1");
}

#[test]
fn a_lock_orders_its_holders_only_with_a_wide_enough_fence() {
    let body = "TRY: atom.cas.b32 %r1, [%out+4], 0, 1; setp.ne.u32 %p1, %r1, 0; @%p1 bra TRY; FENCE
        ld.u32 %r2, [%out]; add.s32 %r2, %r2, 1;
        st.u32 [%out], %r2; FENCE atom.exch.b32 %r1, [%out+4], 0;";
    assert_eq!(
        run(5, 64, &body.replace("FENCE", "membar.gl;")).passes()[0],
        320
    );
    assert_eq!(
        run(1, 64, &body.replace("FENCE", "membar.cta;")).passes()[0],
        64
    );
    run(2, 64, &body.replace("FENCE", "membar.cta;")).fails(Kind::Race, 2, "of block 1");
    let only_released = body.replacen("FENCE", "", 1).replace("FENCE", "membar.gl;");
    run(2, 64, &only_released).fails(Kind::Race, 2, "no fence");
    assert_eq!(
        related_line(run(1, 64, &body.replace("FENCE", "")).fails(Kind::Race, 2, "`out[0]`")),
        3
    );
}

#[test]
fn the_last_block_may_read_what_the_others_wrote() {
    let body = "st.u32 [%mine+4], %i; bar.sync 0; setp.eq.u32 %p1, %t, 0; mov.u32 %r1, 0;
        @%p1 atom.ORDER.gpu.add.u32 %r1, [%out], 1; setp.eq.u32 %p2, %r1, 3; bar.red.or.pred %p3, 0, %p2;
        @%p3 ld.u32 %r2, [%mine+-508];";
    run(4, 64, &body.replace("ORDER", "acq_rel")).passes();
    run(4, 64, &body.replace("ORDER", "relaxed")).fails(Kind::Race, 3, "`out[65]`");
}

#[test]
fn the_last_ticket_holder_may_reset_the_counter() {
    let body = "atom.add.u32 %r1, [%out], 1;\nsetp.eq.u32 %p1, WHO, 7; @%p1 st.u32 [%out], 0;";
    assert_eq!(run(8, 1, &body.replace("WHO", "%r1")).passes()[0], 0);
    run(8, 1, &body.replace("WHO", "%b")).fails(Kind::Race, 2, "`out[0]`");
}

#[test]
fn a_plain_read_may_make_the_first_guess_of_a_swap() {
    let body = "ld.u32 %r1, [%out];
        TRY: mov.u32 %r2, %r1; add.s32 %r3, %r2, 1; atom.cas.b32 %r1, [%out], %r2, %r3;
        setp.ne.u32 %p1, %r1, %r2; @%p1 bra TRY;";
    assert_eq!(run(2, 64, body).passes()[0], 128);
    run(2, 64, &format!("{body}\nld.u32 %r4, [%out];")).fails(Kind::Race, 4, "`out[0]`");
}

#[test]
fn a_read_in_the_middle_of_a_loop_is_remembered() {
    let body =
        "setp.eq.u32 %p1, %b, 1; @%p1 st.u32 [%in+OFFSET], 0; @%p1 exit; add.s64 %d1, %in, 400;
        LOOP: ld.u32 %r1, [%d1]; add.s64 %d1, %d1, -8; setp.ne.u64 %p2, %d1, %in; @%p2 bra LOOP;";
    run(2, 1, &body.replace("OFFSET", "200")).fails(Kind::Race, 1, "`in[50]`");
    run(2, 1, &body.replace("OFFSET", "204")).passes();
}

#[test]
fn a_load_races_only_where_its_value_is_needed() {
    let load =
        "setp.eq.u32 %p1, %t, 0; @%p1 st.shared.u32 [TILE+12], 1; setp.eq.u32 %p2, %t, READER;\n";
    for usage in [
        "ld.shared.u32 %r1, [TILE+12]; add.s32 %r2, %r1, 1; selp.b32 %r3, %r2, 0, %p2; st.u32 [%mine], %r3;",
        "ld.shared.u32 %r1, [TILE+12]; bra ON; ON: selp.b32 %r3, %r1, 0, %p2; st.u32 [%mine], %r3;",
        "ld.shared.u32 %r1, [TILE+12]; setp.eq.u32 %p3, %r1, 0; and.pred %p4, %p2, %p3; @%p4 trap;",
    ] {
        run(1, 2, &format!("{load}{usage}").replace("READER", "0")).passes();
        run(1, 2, &format!("{load}{usage}").replace("READER", "1")).fails(
            Kind::Race,
            2,
            "`tile[3]`",
        );
    }
    let vector = "st.shared.u32 [%cell], 0; bar.sync 0; st.shared.u32 [%cell+8], 1;
        ld.shared.v4.u32 {%r1, %r2, %r3, %r4}, [TILE]; st.u32 [%mine], USED;";
    run(1, 2, &vector.replace("USED", "%r2")).passes();
    run(1, 2, &vector.replace("USED", "%r4")).fails(Kind::Race, 2, "`tile[3]`");
}

#[test]
fn volatile_does_not_order_a_warp() {
    let body = "st.volatile.shared.u32 [%cell], %t;\nld.volatile.shared.u32 %r1, [TILE+4]; setp.eq.u32 %p1, %r1, 0; @%p1 trap;";
    run(1, 32, body).fails(Kind::Race, 2, "`tile[1]`");
}

#[test]
fn a_block_atomic_is_not_atomic_between_blocks() {
    run(1, 64, "red.cta.add.u32 [%out], 1;").passes();
    run(2, 64, "red.cta.add.u32 [%out], 1;").fails(Kind::Race, 1, "`out[0]`");
}

#[test]
fn a_named_barrier_orders_only_those_who_take_part() {
    let body = "shr.u32 %r1, %t, 5; setp.eq.u32 %p0, %r1, 0; setp.eq.u32 %p1, %r1, 1; st.shared.u32 [%cell], %t;
        @%p0 bar.arrive 1, 64; @%p1 bar.sync 1, 64;
        @%p1 ld.shared.u32 %r2, [%cell+SIDE]; bar.sync 0;";
    run(1, 96, &body.replace("SIDE", "-128")).passes();
    run(1, 96, &body.replace("SIDE", "128")).fails(Kind::Race, 3, "`tile[64]`");
}

#[test]
fn an_asynchronous_copy_must_be_waited_for() {
    let body = "mad.wide.u32 %d1, %t, 16, %in; mad.lo.s32 %r1, %t, 16, TILE;
        cp.async.cg.shared.global [%r1], [%d1+4080], 16, 6; cp.async.commit_group; cp.async.commit_group;
        cp.async.wait_group GROUPS; ld.shared.v4.u32 {%r2, %r3, %r4, %r5}, [%r1]; st.v4.u32 [%out], {%r2, %r3, %r4, %r5};";
    assert_eq!(
        run(1, 1, &body.replace("GROUPS", "1")).passes()[..4],
        [1020, 1021, 0, 0]
    );
    run(1, 1, &body.replace("GROUPS", "2")).fails(Kind::Race, 3, "asynchronous copy");
}

#[test]
fn a_barrier_in_memory_orders_those_who_wait_for_its_phase() {
    let body = ".shared .b64 gate; mbarrier.init.shared.b64 [gate], 64; bar.sync 0;
        st.shared.u32 [%cell], %t; mbarrier.arrive.shared.b64 %d1, [gate];
        WAIT: mbarrier.test_wait.shared.b64 %p1, [gate], %d1; @!%p1 bra WAIT;
        xor.b32 %r1, %cell, 128; ld.shared.u32 %r1, [%r1]; st.u32 [%mine], %r1;";
    assert_eq!(run(2, 64, body).passes()[1], 33);
    let hasty = run(2, 64, &body.replace("@!%p1 bra WAIT;", ""));
    assert_eq!(related_line(hasty.fails(Kind::Race, 4, "`tile[32]`")), 2);
}

const BLOCKS: usize = 2;
const THREADS: usize = 64;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Action {
    Read,
    Write,
    Atomic,
}

#[derive(Clone, Debug)]
enum Event {
    Access {
        thread: usize,
        action: Action,
        offset: usize,
        bytes: usize,
    },
    SyncWarp {
        warp: usize,
        mask: u32,
    },
    Barrier,
}

/// Events of a few threads that are in the same warp, in the same block, or in neither.
fn events(masks: &'static [u32]) -> impl Strategy<Value = Vec<Event>> {
    let thread = prop::sample::select(&[0, 1, 2, 1, 2, 33, 34, 64][..]);
    let action =
        prop::sample::select(&[Action::Read, Action::Read, Action::Write, Action::Atomic][..]);
    let access = (
        thread,
        action,
        0..16usize,
        prop::sample::select(&[1, 4, 8][..]),
    )
        .prop_map(|(thread, action, offset, bytes)| {
            let bytes = if action == Action::Atomic { 4 } else { bytes };
            Event::Access {
                thread,
                action,
                offset: offset / bytes * bytes,
                bytes,
            }
        });
    let sync_warp = (0..2usize, prop::sample::select(masks))
        .prop_map(|(warp, mask)| Event::SyncWarp { warp, mask });
    prop::collection::vec(
        prop_oneof![4 => access, 2 => sync_warp, 1 => Just(Event::Barrier)],
        1..16,
    )
}

/// Whether any two accesses race, by carrying forward the set of threads that each one precedes.
fn oracle(events: &[Event], is_shared: bool) -> bool {
    events.iter().enumerate().any(|(index, first)| {
        let &Event::Access {
            thread: owner,
            action,
            offset,
            bytes,
        } = first
        else {
            return false;
        };
        let block = u128::from(u64::MAX) << (owner / THREADS * THREADS);
        let mut informed = 1u128 << owner;
        events[index + 1..].iter().any(|event| {
            let group = match *event {
                Event::Access {
                    thread,
                    action: other,
                    offset: start,
                    bytes: size,
                } => {
                    let meets = offset < start + size
                        && start < offset + bytes
                        && (!is_shared || block >> thread & 1 == 1);
                    return meets
                        && (action != other || action == Action::Write)
                        && informed >> thread & 1 == 0;
                }
                Event::SyncWarp { warp, mask } => u128::from(mask) << (32 * warp),
                Event::Barrier => block,
            };
            informed |= if informed & group != 0 { group } else { 0 };
            false
        })
    })
}

/// Whether the simulator finds a race. Every store has a value of its own.
fn detects(events: &[Event], is_shared: bool) -> bool {
    let base = if is_shared { "TILE" } else { "%out" };
    let code = events.iter().zip(1u64..).map(|(event, serial)| match *event {
        Event::Access { thread, action, offset, bytes } => {
            let (place, bits, value) = (format!("[{base}+{offset}]"), 8 * bytes, serial * 0x0101_0101_0101_0101);
            let access = match action {
                Action::Read => format!("ld.u{bits} %d1, {place}"),
                Action::Write => format!("st.u{bits} {place}, {value}"),
                Action::Atomic => format!("red.or.b32 {place}, 0"),
            };
            format!("setp.eq.u32 %p1, %i, {thread}; @%p1 {access};\n")
        }
        Event::SyncWarp { warp, mask } => format!(
            "sub.s32 %r1, %i, {}; shr.u32 %r1, {mask}, %r1; and.b32 %r1, %r1, 1; setp.eq.u32 %p1, %r1, 1; @%p1 bar.warp.sync {mask};\n",
            32 * warp
        ),
        Event::Barrier => "bar.sync 0;\n".to_owned(),
    });
    let findings = run(BLOCKS as u32, THREADS as u32, &String::from_iter(code))
        .outcome
        .findings;
    assert!(
        findings.iter().all(|finding| finding.kind == Kind::Race),
        "{findings:?}"
    );
    !findings.is_empty()
}

proptest! {
    #![proptest_config(seeded(2000))]

    #[test]
    fn it_is_exact_for_barriers_and_whole_warps(events in events(&[u32::MAX]), is_shared: bool) {
        prop_assert_eq!(detects(&events, is_shared), oracle(&events, is_shared));
    }

    #[test]
    fn it_raises_no_false_alarm_for_parts_of_warps(events in events(&[0b011, 0b110, 0b111]), is_shared: bool) {
        let found = detects(&events, is_shared);
        prop_assert!(!found || oracle(&events, is_shared));
        // It can miss a race only where three threads have read or updated one place.
        let accesses = events.iter().filter(|event| matches!(event, Event::Access { .. })).count();
        prop_assert!(accesses > 3 || found == oracle(&events, is_shared));
    }
}
