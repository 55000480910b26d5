//! No text makes the parser or the simulator panic, hang or take all memory.

use crate::support::{launch, module, seeded, shape};
use proptest::prelude::*;
use proptest::sample::Index;
use warpbook_sim::{Kind, Module};

const OUTSIDE: &str = ".const .align 4 .b8 table[8] = {1, 2}; .global .u64 pointer = generic(table)+4;
    .extern .shared .align 16 .b8 extra[];
    .func (.param .b32 r) twice(.param .align 8 .b8 v[8]) { .reg .b32 a; ld.param.u8 a, [v+1]; st.param.b32 [r], a; ret; }
    .section .debug_abbrev { .b8 1, 52, 0, 3, 8, 58, 11, 59, 11, 73, 19, 2, 10, 0, 0, 2, 36, 0, 11, 11, 0, 0, 0 }
    .section .debug_info { .b32 40 .b8 2, 0 .b32 .debug_abbrev .b8 8, 1, 120, 0, 1, 1 .b32 30 .b8 9, 3 .b64 table .b8 2, 4, 0 }";

/// A correct kernel that uses a little of everything.
const BODY: &str = ".local .align 8 .b8 __local_depot0[32]; .reg .b64 %SP; cvta.local.u64 %SP, __local_depot0;
    add.u64 %d1, %SP, 8; st.v2.u16 [%d1+4], {1, 2}; ld.s16 %d2, [%SP+12]; ld.const.u8 %h1, [table+1];
    st.shared.u32 [%cell], %t; bar.sync 0; ld.volatile.shared.v2.u32 {%r1, %r2}, [TILE+8];
    mov.u32 %r3, 0; LOOP: add.cc.u32 %r3, %r3, 1; madc.hi.u32 %r4, %r1, %r2, %r3; setp.lt.and.u32 %p1|%p2, %r3, 3, 1; @%p1 bra LOOP;
    cvt.rn.f32.s32 %r5, %r4; fma.rm.ftz.f32 %r5, %r5, 0f3F800000, 1.5e-3; cvt.rz.f16x2.f32 %r6, %r5, %r5; bfi.b32 %r7, %r6, %t, 4, 8;
    { .param .b64 a; .param .b32 b; st.param.b64 [a], %d2; call.uni (b), twice, (a); ld.param.b32 %r8, [b]; call vprintf, (a, a); }
    shfl.sync.bfly.b32 %r9|%p3, %r8, 1, 31, -1; match.all.sync.b64 %r10|%p4, %d2, -1; redux.sync.min.s32 %r11, %t, -1;
    membar.gl; atom.acq_rel.gpu.cas.b64 %d3, [%out+512], 0, 1; bar.red.and.pred %p5, 1, 64, !%p3; bar.warp.sync -1;
    ldmatrix.sync.aligned.m8n8.x2.trans.shared.b16 {%r12, %r13}, [TILE];
    mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%r14, %r15}, {%r12, %r13}, {%r6}, {0, 0}; bar.sync 0;
    cp.async.ca.shared.global [%cell], [%in+4], 4, 3; cp.async.wait_all;
    LIST: .branchtargets A, B; and.b32 %r16, %t, 1; brx.idx %r16, LIST; A: mov.b64 {%r17, _}, %d3; B: st.u32 [%mine], %r14;";

const ODDITIES: [&str; 22] = [
    "",
    "0",
    "-1",
    "3",
    "64",
    "4294967295",
    "2147483648",
    "9223372036854775807",
    "{",
    "}",
    "[",
    "\"",
    "/*",
    "é",
    "b8",
    "f64",
    "pred",
    "v4",
    "%d1",
    "%p1",
    "%r23",
    "LOOP",
];

/// Cuts text into words and the marks between them.
fn pieces(text: &str) -> Vec<&str> {
    let is_word = |byte: &u8| byte.is_ascii_alphanumeric() || b"%_".contains(byte);
    let chunks = text.as_bytes().chunk_by(|a, b| is_word(a) && is_word(b));
    chunks
        .map(|chunk| std::str::from_utf8(chunk).unwrap())
        .collect()
}

/// Parses and runs `text`. Whatever comes of it must be explained.
fn survive(text: &str) {
    let (findings, finished) = match Module::parse(text) {
        Ok(module) => {
            let outcome = launch(&module, shape(2, 64), &[1; 64], 20_000).outcome;
            (outcome.findings, outcome.finished)
        }
        Err(finding) => (vec![finding], false),
    };
    assert!(finished || !findings.is_empty());
    assert!(
        findings
            .iter()
            .all(|finding| !finding.message.is_empty() && !finding.cure.is_empty())
    );
}

#[test]
fn the_sample_is_correct() {
    launch(
        &Module::parse(&module(OUTSIDE, BODY)).unwrap(),
        shape(2, 64),
        &[1; 64],
        20_000,
    )
    .passes();
}

#[test]
fn huge_declarations_are_refused() {
    let kind = |outside, body: &str| {
        Module::parse(&module(outside, body))
            .err()
            .map(|finding| finding.kind)
    };
    assert_eq!(
        kind(".global .b64 huge[4000000000][4000000000];", ""),
        Some(Kind::Unsupported)
    );
    assert_eq!(
        kind("", ".local .b8 huge[4000000000];"),
        Some(Kind::Unsupported)
    );
    assert_eq!(kind(".const .b8 one[65536];", ""), None);
    assert_eq!(
        kind(".const .b8 one[65536]; .const .b8 two[1];", ""),
        Some(Kind::Compile)
    );
    assert_eq!(kind("", &"{".repeat(100_000)), Some(Kind::Compile));
    assert_eq!(kind("", ".reg .b64 %many<4000000000>;"), None);
    let hungry = Module::parse(&module(
        ".func f() { .local .b8 big[500000]; call f; }",
        "call f;",
    ))
    .unwrap();
    launch(&hungry, shape(1, 1), &[], u64::MAX).fails(Kind::Unsupported, 1, "MiB");
}

proptest! {
    #![proptest_config(seeded(3000))]

    #[test]
    fn any_text_is_survived(text in "\\PC{0,40}") {
        survive(&text);
    }

    #[test]
    fn any_edit_of_a_kernel_is_survived(edits in prop::collection::vec(any::<(Index, Index, bool)>(), 1..4), end: Index) {
        let text = module(OUTSIDE, BODY);
        let mut pieces = pieces(&text);
        let words = Vec::from_iter((0..pieces.len()).filter(|&index| !" .,;\n".contains(pieces[index])));
        for (place, source, is_odd) in edits {
            pieces[*place.get(&words)] = if is_odd { *source.get(&ODDITIES) } else { pieces[*source.get(&words)] };
        }
        survive(&pieces.concat());
        survive(&pieces[..end.index(pieces.len())].concat());
    }
}
