//! What bulk copies move, and which ones a card would refuse.

use super::{Job, PASS_ON, expect, fetch, job, set_up, wait};
use crate::support::Run;
use warpbook_sim::{Kind, TensorMap, Tiling};

fn load(job: &Job, corner: &str) -> Run {
    job.run(&[
        &set_up(1, 1),
        &expect(1024),
        &fetch(corner),
        &wait("full", "0"),
        PASS_ON,
    ])
}

const FILL: &str = "add.u32 %r1, %t, 1; st.shared.u32 [%word], %r1; fence.proxy.async; bar.sync 0;";

#[test]
fn a_box_is_filled_with_zeros_past_the_edges() {
    let run = load(&job(256), "-4, 28");
    for (index, &word) in (0..256).zip(run.passes()) {
        let (row, column) = (28 + index / 32, index % 32 - 4);
        let is_inside = row < 32 && column >= 0;
        assert_eq!(word as i32, if is_inside { 32 * row + column } else { 0 });
    }
}

#[test]
fn each_swizzle_moves_pieces_within_its_span() {
    for (swizzle, words) in [(1, 8), (2, 16), (3, 32)] {
        let mut job = job(256);
        (job.tiling.swizzle, job.tiling.box_sides) = (swizzle, vec![words, 256 / words]);
        for (index, &word) in (0..256).zip(load(&job, "0, 0").passes()) {
            let plain = index ^ (index / 32 % (words / 4) * 4);
            assert_eq!(
                word,
                plain / words * 32 + plain % words,
                "{swizzle} {index}"
            );
        }
    }
}

#[test]
fn a_store_is_clipped_and_may_add() {
    let job = Job {
        maps_output: true,
        ..job(256)
    };
    let store = "@%p0 cp.reduce.async.bulk.tensor.2d.global.shared::cta.add.bulk_group [%map, {16, 30}], [%smem];";
    let run = job.run(&[FILL, store, store]);
    for (index, &word) in (0..).zip(run.passes()) {
        let is_inside = index / 32 >= 30 && index % 32 >= 16;
        assert_eq!(
            word,
            if is_inside {
                2 * (index - 30 * 32 - 16 + 1)
            } else {
                0
            }
        );
    }
}

#[test]
fn copies_are_counted_in_bytes_and_sectors() {
    let mut job = job(256);
    job.survey.effort = true;
    let store = "@%p0 cp.async.bulk.global.shared::cta.bulk_group [%out], [%smem], 48;";
    let (run, effort) = job.measure(&[
        &set_up(1, 1),
        &expect(1024),
        &fetch("0, 28"),
        &wait("full", "0"),
        store,
    ]);
    assert_eq!(run.passes()[10..13], [28 * 32 + 10, 28 * 32 + 11, 0]);
    assert_eq!(
        (
            effort.bulk_copies,
            effort.bulk_load_bytes,
            effort.bulk_store_bytes
        ),
        (2, 512, 48)
    );
    let total = run.outcome.profile.total;
    assert_eq!(
        (
            total.global_load_sectors,
            total.global_store_sectors,
            total.global_load_requests
        ),
        (16, 2, 0)
    );
}

#[test]
fn a_load_is_early_if_products_come_before_its_wait() {
    let mut job = job(32);
    (job.survey.effort, job.survey.prefetch) = (true, true);
    for (products, early) in [(0, 0), (16, 1)] {
        let work = "mul.f32 %r1, %t, %t;".repeat(products);
        let (_, effort) = job.measure(&[
            &set_up(1, 1),
            &expect(1024),
            &fetch("0, 0"),
            &work,
            &wait("full", "0"),
        ]);
        assert_eq!((effort.awaited_loads, effort.early_loads), (1, early));
    }
}

#[test]
fn unset_bytes_are_followed_through_a_store() {
    let run = job(32).run(&[
        FILL,
        "@%p0 cp.async.bulk.global.shared::cta.bulk_group [%out], [%smem], 144;",
    ]);
    run.fails(Kind::Uninitialized, 2, "reaches `out[32]`");
}

#[test]
fn copies_that_a_card_refuses_are_named() {
    let plain = |operands: &str| {
        format!(
            "@%p0 cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes {operands};"
        )
    };
    let local =
        ".local .align 64 .b8 copy[128]; cvta.local.u64 %map, copy;".to_owned() + &fetch("0, 0");
    for (copy, kind, words) in [
        (
            plain("[%smem], [%in], 24, [full]"),
            Kind::Misaligned,
            "24 bytes",
        ),
        (
            plain("[%smem], [%in+8], 16, [full]"),
            Kind::Misaligned,
            "`in[2]`",
        ),
        (
            plain("[%smem], [%in+16], 4096, [full]"),
            Kind::OutOfBounds,
            "`in` has 4096 bytes",
        ),
        (
            plain("[%smem+8176], [%in], 32, [full]"),
            Kind::OutOfBounds,
            "`memory` has 8192",
        ),
        (
            plain("[%smem], [%in], 16, [%smem+64]"),
            Kind::Barrier,
            "before that has been set up",
        ),
        (
            fetch("0, 0").replace("[%smem]", "[%smem+64]"),
            Kind::Misaligned,
            "multiple of 128",
        ),
        (fetch("2, 0"), Kind::Misaligned, "element 2"),
        (
            fetch("0").replace("2d", "1d"),
            Kind::OutOfBounds,
            "2-dimensional",
        ),
        (
            fetch("0, 0").replace("%map", "%in"),
            Kind::OutOfBounds,
            "has not made",
        ),
        (local, Kind::OutOfBounds, "local or shared memory"),
    ] {
        job(32).run(&[&set_up(1, 1), &copy]).fails(kind, 2, words);
    }
}

#[test]
fn blocks_race_through_their_bulk_stores() {
    let fill = FILL.replace("%t, 1", "%i, 1");
    let job = Job {
        blocks: 2,
        ..job(32)
    };
    let run = job.run(&[
        &fill,
        "@%p0 cp.async.bulk.global.shared::cta.bulk_group [%out], [%smem], 128;",
    ]);
    run.fails(Kind::Race, 2, "`out[0]`");
}

#[test]
fn a_map_is_checked_as_the_driver_does() {
    let refusal = |change: fn(&mut Tiling)| {
        let mut tiling = job(1).tiling;
        tiling.address = 256;
        change(&mut tiling);
        TensorMap::tiled(&tiling).unwrap_err().to_string()
    };
    assert!(refusal(|it| it.strides[0] = 40).starts_with("`globalStrides[0]` is 40"));
    assert!(refusal(|it| it.box_sides[1] = 257).starts_with("`boxDim[1]` is 257"));
    assert!(refusal(|it| it.box_sides[0] = 6).contains("a multiple of 4"));
    assert!(refusal(|it| it.swizzle = 2).contains("at most 16"));
    assert!(refusal(|it| it.fill = 1).contains("no NaN"));
    assert!(refusal(|it| it.dimensions.clear()).starts_with("`tensorRank` is 0"));
    assert_eq!(TensorMap::from_bytes(&[0; 128]), None);
}
