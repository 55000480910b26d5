//! Arithmetic, against known values and against itself.

use crate::support::{launch, module, seeded, shape};
use proptest::prelude::*;
use warpbook_sim::Module;

/// Runs `code` on each triple, which is in `%d1` to `%d3`, and gives `%d0`. The threads run as one
/// warp, or each `alone`.
fn evaluate(code: &str, triples: &[[u64; 3]], alone: bool) -> Vec<u64> {
    let body = format!(
        "mad.wide.u32 %d4, %i, 24, %in; ld.u64 %d1, [%d4]; ld.u64 %d2, [%d4+8]; ld.u64 %d3, [%d4+16];
        {code}; mad.wide.u32 %d4, %i, 8, %out; st.u64 [%d4], %d0;"
    );
    let count = triples.len() as u32;
    let shape = if alone {
        shape(count, 1)
    } else {
        shape(1, count)
    };
    let run = launch(
        &Module::parse(&module("", &body)).unwrap(),
        shape,
        bytemuck::cast_slice(triples),
        1 << 20,
    );
    bytemuck::pod_collect_to_vec(&run.passes()[..2 * triples.len()])
}

/// The code for one instruction whose result has at most 32 bits, or else 64.
fn instruction(opcode: &str, operands: usize, is_wide: bool) -> String {
    let sources = ["%d1", "%d2", "%d3"][..operands].join(", ");
    match is_wide {
        true => format!("{opcode} %d0, {sources}"),
        false if opcode.starts_with("setp") => {
            format!("{opcode} %p1, {sources}; selp.b64 %d0, 1, 0, %p1")
        }
        false => format!("{opcode} %r1, {sources}; cvt.u64.u32 %d0, %r1"),
    }
}

#[test]
fn edge_values_are_those_of_the_isa() {
    const ONE: u64 = 0x3f80_0000;
    const TINY: u64 = 0x3080_0000;
    let narrow: &[(&str, &[u64], u64)] = &[
        ("add.sat.s32", &[0x7fff_ffff, 1], 0x7fff_ffff),
        ("div.s32", &[0x8000_0000, 0xffff_ffff], 0x8000_0000),
        ("rem.s32", &[-7i32 as u64, 3], 0xffff_ffff),
        ("shr.s32", &[0x8000_0000, 40], 0xffff_ffff),
        ("bfe.s32", &[0xf0, 4, 4], 0xffff_ffff),
        ("bfind.s32", &[0xffff_fff0], 3),
        ("prmt.b32", &[0x0403_8001, 0x0807_0605, 0x7940], 0x08ff_0501),
        ("shf.l.wrap.b32", &[0x8000_0000, 1, 33], 3),
        ("dp4a.s32.u32", &[0xff02, 0x0304, 10], 15),
        ("add.rp.f32", &[ONE, TINY], ONE + 1),
        ("sub.rz.f32", &[ONE, TINY], ONE - 1),
        ("sub.rm.f32", &[ONE, ONE], 0x8000_0000),
        ("mul.rz.f32", &[0x7f00_0000, 0x7f00_0000], 0x7f7f_ffff),
        ("add.ftz.f32", &[1, 1], 0),
        ("sub.f32", &[0x7f80_0000, 0x7f80_0000], 0x7fff_ffff),
        ("min.f32", &[0x7fc0_0000, ONE], ONE),
        ("cvt.rni.s32.f32", &[0x4020_0000], 2),
        ("cvt.rzi.u32.f32", &[0xbf80_0000], 0),
        ("cvt.rn.f16.f32", &[0x477f_f000], 0x7c00),
        ("cvt.rn.f16.f32", &[0x3300_0001], 1),
        (
            "cvt.rn.bf16x2.f32",
            &[0x3f80_8000, 0x3f81_8000],
            0x3f80_3f82,
        ),
        ("cvt.rna.tf32.f32", &[0x3f80_1000], 0x3f80_2000),
        ("cvt.rn.f32.u64", &[(1 << 60) + (1 << 36) + 1], 0x5d80_0001),
        (
            "fma.rn.f16x2",
            &[0x4000_3c00, 0x4000_3c00, 0x3c00_0000],
            0x4500_3c00,
        ),
    ];
    let wide: &[(&str, &[u64], u64)] = &[
        ("mul.hi.u64", &[u64::MAX, u64::MAX], u64::MAX - 1),
        ("mul.rp.f64", &[1, 1], 1),
        (
            "div.rp.f64",
            &[1f64.to_bits(), 3f64.to_bits()],
            (1f64 / 3.0).to_bits() + 1,
        ),
        ("sqrt.rm.f64", &[2f64.to_bits()], 2f64.sqrt().to_bits() - 1),
    ];
    for (cases, is_wide) in [(narrow, false), (wide, true)] {
        for &(opcode, operands, expected) in cases {
            let triple = std::array::from_fn(|index| operands.get(index).copied().unwrap_or(0));
            let results = evaluate(
                &instruction(opcode, operands.len(), is_wide),
                &[triple; 2],
                false,
            );
            assert_eq!(results, [expected; 2], "{opcode} {operands:x?}");
        }
    }
}

#[test]
fn a_carry_passes_from_word_to_word() {
    let code = "mov.b64 {%r1, %r2}, %d1; mov.b64 {%r3, %r4}, %d2;
        sub.cc.u32 %r1, %r1, %r3; subc.u32 %r2, %r2, %r4; mov.b64 %d0, {%r1, %r2}";
    assert_eq!(
        evaluate(code, &[[1 << 32, 1, 0], [9, 2, 0]], false),
        [u32::MAX.into(), 7]
    );
}

#[test]
fn a_fused_product_is_rounded_once() {
    // The sum is just above a tie of `f32`, and exactly on it once rounded to `f64`.
    let [a, b, c] = [1.0 + 2f32.powi(-12), 1.0 + 2f32.powi(-12), 2f32.powi(-60)];
    let triple = [a, b, c].map(|value| value.to_bits().into());
    assert_ne!(
        a.mul_add(b, c),
        (f64::from(a) * f64::from(b) + f64::from(c)) as f32
    );
    assert_eq!(
        evaluate(&instruction("fma.rn.f32", 3, false), &[triple; 2], false)[0],
        a.mul_add(b, c).to_bits().into()
    );
}

/// The opcodes that have a form for a whole warp: operands, whether the result has 64 bits, names.
const FAST: [(usize, bool, &str); 6] = [
    (
        1,
        false,
        "neg.s32 not.b32 rcp.rn.f32 sqrt.rn.f32 rsqrt.approx.f32 rsqrt.approx.ftz.f32 neg.f32 abs.f32 \
        cvt.rn.f32.s32 cvt.rn.f32.u32 cvt.rzi.s32.f32 cvt.rn.f32.f64 cvt.rna.tf32.f32 cvt.u32.u64 \
        abs.s32 popc.b32 clz.b32 brev.b32 cvt.u32.u16 cvt.u16.u32 cvt.f32.f16 cvt.f32.bf16 \
        cvt.rn.bf16.f32 cvt.sat.f32.f32 ex2.approx.f32 ex2.approx.ftz.f32",
    ),
    (
        1,
        true,
        "cvt.s64.s32 cvt.u64.u32 cvt.f64.f32 cvt.rn.f64.s32 rcp.rn.f64 sqrt.rn.f64 rsqrt.approx.f64 neg.f64",
    ),
    (
        2,
        false,
        "add.s32 sub.s32 mul.lo.s32 mul.hi.s32 mul.hi.u32 div.s32 rem.s32 div.u32 rem.u32 min.s32 max.s32 \
        min.u32 max.u32 and.b32 or.b32 xor.b32 shl.b32 shr.u32 shr.s32 add.f32 sub.f32 mul.f32 div.rn.f32 min.f32 \
        max.f32 setp.lt.s32 setp.ge.u32 setp.le.s64 setp.gt.u64 setp.ne.b32 setp.eq.f32 setp.neu.f32 setp.ge.f32 \
        and.b16 setp.lt.s16 setp.ge.u16 setp.geu.f32 setp.gtu.f32 setp.leu.f32 setp.ltu.f32 setp.lt.f64 setp.neu.f64 \
        cvt.rn.bf16x2.f32",
    ),
    (
        2,
        true,
        "mul.wide.s32 mul.wide.u32 add.s64 sub.s64 mul.lo.s64 and.b64 or.b64 shl.b64 shr.u64 add.f64 sub.f64 \
        mul.f64 div.rn.f64 xor.b64 shr.s64",
    ),
    (
        3,
        false,
        "mad.lo.s32 selp.b32 fma.rn.f32 shf.l.wrap.b32 shf.r.wrap.b32 bfe.u32",
    ),
    (3, true, "selp.b64 fma.rn.f64 mad.wide.s32 mad.wide.u32"),
];

fn awkward_bits() -> impl Strategy<Value = u64> {
    let edges = &[
        0,
        1,
        31,
        32,
        0x7f_ffff,
        0x3f80_0000,
        0x7f7f_ffff,
        0x7f80_0000,
        0x7fff_ffff,
        0x8000_0000,
        u32::MAX,
    ][..];
    let word = || {
        prop_oneof![
            prop::sample::select(edges),
            any::<u32>(),
            0x3f00_0000..0x4100_0000u32
        ]
    };
    (word(), word()).prop_map(|(low, high)| u64::from(high) << 32 | u64::from(low))
}

proptest! {
    #![proptest_config(seeded(8))]

    #[test]
    fn a_warp_computes_what_its_lanes_would_alone(triples in prop::collection::vec([awkward_bits(), awkward_bits(), awkward_bits()], 128)) {
        for (operands, is_wide, opcodes) in FAST {
            for opcode in opcodes.split_whitespace() {
                let is_nan = |bits| is_wide && opcode.contains("f64") && f64::from_bits(bits).is_nan();
                let [together, alone] = [false, true].map(|alone| evaluate(&instruction(opcode, operands, is_wide), &triples, alone));
                for ((together, alone), triple) in together.into_iter().zip(alone).zip(&triples) {
                    prop_assert!(together == alone || is_nan(together) && is_nan(alone), "{opcode} {triple:x?}: {together:x} or {alone:x}");
                }
            }
        }
    }

    #[test]
    fn directed_roundings_are_neighbours_around_the_nearest(triples in prop::collection::vec([awkward_bits(), awkward_bits(), awkward_bits()], 128)) {
        for (name, operands) in [("add", 2), ("mul", 2), ("div", 2), ("sqrt", 1), ("fma", 3)] {
            let [down, nearest, up] = ["rm", "rn", "rp"].map(|mode| evaluate(&instruction(&format!("{name}.{mode}.f64"), operands, true), &triples, false));
            for index in 0..triples.len() {
                let [down, nearest, up] = [&down, &nearest, &up].map(|results| f64::from_bits(results[index]));
                let is_bracketed = (nearest == down || nearest == up) && (up == down || up == down.next_up());
                prop_assert!(is_bracketed || nearest.is_nan(), "{name} {:x?}", triples[index]);
            }
        }
    }
}
