//! The benchmark's kernels. They are written in PTX, so that it needs no compiler.

/// The names of two kernels that differ only in their barriers.
pub const PLAIN_BARRIER: &str = "__syncthreads";
pub const MEMORY_BARRIER: &str = "cuda::barrier";
pub const THREADS: u32 = 256;

/// A kernel of 256 threads a block: `%t` in the block, `%i` in the grid, reading 64 Ki words of
/// `%in` and `%other`. Its `step` runs `steps` times, counting in `%k`, and `%sum` is stored at the end.
fn kernel(steps: u32, step: &str) -> String {
    format!(
        ".entry bench(.param .u64 input, .param .u64 other, .param .u64 output) {{
        .reg .pred %p, %q; .reg .b32 %t, %i, %k, %sum, %x, %y, %z, %w, %r<8>, %a<8>, %b<8>, %c<8>; .reg .b64 %in, %other, %out, %d<4>;
        .shared .align 16 .b8 left[4096]; .shared .align 16 .b8 right[1024]; .shared .b64 gate;
        ld.param.u64 %in, [input]; ld.param.u64 %other, [other]; ld.param.u64 %out, [output];
        mov.u32 %t, %tid.x; mad.lo.s32 %i, %ctaid.x, {THREADS}, %t;
        mov.u32 %k, 0; mov.f32 %sum, 0.0; mov.f32 %x, 0.0; mov.f32 %y, 0.0; mov.f32 %z, 0.0;
        STEP: mad.lo.s32 %r0, %k, {THREADS}, %i; and.b32 %r0, %r0, 16383; mul.wide.u32 %d0, %r0, 4;
        add.s64 %d1, %in, %d0;
        {step}
        add.s32 %k, %k, 1; setp.lt.u32 %p, %k, {steps}; @%p bra STEP;
        mul.wide.u32 %d0, %i, 4; add.s64 %d0, %out, %d0; st.global.f32 [%d0+1024], %sum; ret; }}"
    )
}

fn unrolled(count: u32, line: impl Fn(u32) -> String) -> String {
    (0..count).map(line).collect()
}

/// Every kernel, with its name.
pub fn all() -> Vec<(&'static str, String)> {
    let mut all = Vec::from(chapters());
    all.extend([
        ("bitonic sort", kernel(2, &bitonic_sort())),
        ("mma", kernel(16, &tensor_tile(&mma()))),
        (
            PLAIN_BARRIER,
            kernel(64, &rotation(|_| "bar.sync 0;".to_owned())),
        ),
        (MEMORY_BARRIER, kernel(64, &rotation(arrive_and_wait))),
    ]);
    all
}

/// The inner loops of the book's chapters, as the compiler unrolls them.
fn chapters() -> [(&'static str, String); 4] {
    let histogram = "ld.global.u32 %r1, [%d1]; rem.s32 %r1, %r1, 251; add.s32 %r1, %r1, 251; rem.s32 %r1, %r1, 251;
        mul.wide.s32 %d2, %r1, 4; add.s64 %d2, %out, %d2; atom.global.add.u32 %r2, [%d2], 1;";
    let naive = unrolled(4, |p| {
        format!(
            "ld.global.f32 %r2, [%d2+{}]; ld.global.f32 %r3, [%d3+{}]; fma.rn.f32 %sum, %r2, %r3, %sum;",
            4 * p,
            1024 * p
        )
    });
    let naive = format!(
            "and.b32 %r1, %i, 4080; mad.lo.s32 %r1, %r1, 4, %k; mul.wide.u32 %d2, %r1, 16; add.s64 %d2, %in, %d2;
        and.b32 %r1, %t, 15; mad.lo.s32 %r1, %k, 1024, %r1; mul.wide.u32 %d3, %r1, 4; add.s64 %d3, %other, %d3;
        {naive}"
);
    let products = unrolled(16, |p| {
        format!(
            "ld.shared.f32 %r2, [%r4+{}]; ld.shared.f32 %r3, [%r5+{}]; fma.rn.f32 %sum, %r2, %r3, %sum;",
            4 * p,
            64 * p
        )
    });
    let tiled = format!(
        "ld.global.f32 %r1, [%d1]; mad.lo.s32 %r2, %t, 4, left; st.shared.f32 [%r2], %r1;
        ld.global.f32 %r1, [%d1+4096]; mad.lo.s32 %r2, %t, 4, right; st.shared.f32 [%r2], %r1; bar.sync 0;
        and.b32 %r4, %t, 240; mad.lo.s32 %r4, %r4, 4, left; and.b32 %r5, %t, 15; mad.lo.s32 %r5, %r5, 4, right;
        {products} bar.sync 0;"
    );
    let pulls = unrolled(256, |body| {
        format!(
            "ld.shared.v4.f32 {{%r1, %r2, %r3, %r4}}, [left+{}];
            sub.f32 %r1, %r1, %w; sub.f32 %r2, %r2, %w; sub.f32 %r3, %r3, %w;
            fma.rn.f32 %r5, %r1, %r1, 0.01; fma.rn.f32 %r5, %r2, %r2, %r5; fma.rn.f32 %r5, %r3, %r3, %r5;
            rsqrt.approx.f32 %r5, %r5; mul.f32 %r4, %r4, %r5; sub.f32 %sum, %sum, %r4;
            mul.f32 %r5, %r5, %r5; mul.f32 %r4, %r4, %r5;
            fma.rn.f32 %x, %r4, %r1, %x; fma.rn.f32 %y, %r4, %r2, %y; fma.rn.f32 %z, %r4, %r3, %z;",
            16 * body
        )
    });
    let gravity = format!(
        "mul.wide.u32 %d2, %r0, 16; add.s64 %d2, %in, %d2; ld.global.v4.f32 {{%w, %r2, %r3, %r4}}, [%d2];
        mad.lo.s32 %r1, %t, 16, left; st.shared.v4.f32 [%r1], {{%w, %r2, %r3, %r4}}; bar.sync 0; {pulls} bar.sync 0;"
    );
    [
        ("histogram", kernel(64, histogram)),
        ("naive matmul", kernel(64, &naive)),
        ("tiled matmul", kernel(32, &tiled)),
        ("gravity", kernel(1, &gravity)),
    ]
}

/// Sorts a key of each thread in shared memory. Half of the lanes compare, and some of those swap.
fn bitonic_sort() -> String {
    format!(
        "ld.global.u32 %r1, [%d1]; mad.lo.s32 %x, %t, 4, left; st.shared.u32 [%x], %r1; bar.sync 0;
        mov.u32 %y, 2; MERGE: shr.u32 %z, %y, 1;
        PAIR: xor.b32 %r1, %t, %z; setp.le.u32 %p, %r1, %t; @%p bra MEET;
        mad.lo.s32 %r1, %r1, 4, left; ld.shared.u32 %r2, [%x]; ld.shared.u32 %r3, [%r1];
        and.b32 %r4, %t, %y; setp.eq.s32 %p, %r4, 0; setp.gt.u32 %q, %r2, %r3; xor.pred %p, %p, %q; @%p bra MEET;
        st.shared.u32 [%x], %r3; st.shared.u32 [%r1], %r2;
        MEET: bar.sync 0; shr.u32 %z, %z, 1; setp.ne.s32 %p, %z, 0; @%p bra PAIR;
        shl.b32 %y, %y, 1; setp.le.u32 %p, %y, {THREADS}; @%p bra MERGE;
        ld.shared.u32 %sum, [%x];"
    )
}

/// Loads a tile of halves into shared memory, and adds `products` of its parts to `%c0` to `%c7`.
fn tensor_tile(products: &str) -> String {
    let zeros = unrolled(8, |sum| format!("mov.f32 %c{sum}, 0.0;"));
    format!(
        "mul.wide.u32 %d2, %r0, 16; add.s64 %d2, %in, %d2; ld.global.v4.u32 {{%r1, %r2, %r3, %r4}}, [%d2];
        mad.lo.s32 %r5, %t, 16, left; st.shared.v4.u32 [%r5], {{%r1, %r2, %r3, %r4}}; bar.sync 0;
        {zeros} {products} add.f32 %sum, %sum, %c0; bar.sync 0;"
    )
}

fn mma() -> String {
    let product = "mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32";
    let steps = unrolled(4, |step| {
        format!(
            "ldmatrix.sync.aligned.m8n8.x4.shared.b16 {{%a0, %a1, %a2, %a3}}, [%r6+{}];
            ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {{%b0, %b1, %b2, %b3}}, [%r6+{}];
            {product} {{%c0, %c1, %c2, %c3}}, {{%a0, %a1, %a2, %a3}}, {{%b0, %b1}}, {{%c0, %c1, %c2, %c3}};
            {product} {{%c4, %c5, %c6, %c7}}, {{%a0, %a1, %a2, %a3}}, {{%b2, %b3}}, {{%c4, %c5, %c6, %c7}};",
            512 * step,
            512 * step + 2048
        )
    });
    format!("and.b32 %r6, %t, 31; mad.lo.s32 %r6, %r6, 16, left; {steps}")
}

/// Each thread takes its neighbour's value, sixteen times. `barrier` is given a number of its own.
fn rotation(barrier: impl Fn(u32) -> String) -> String {
    let rounds = unrolled(16, |round| {
        let (first, second) = (barrier(2 * round), barrier(2 * round + 1));
        format!("st.shared.u32 [%x], %sum; {first} ld.shared.u32 %sum, [%y]; {second}")
    });
    format!(
        "mad.lo.s32 %x, %t, 4, left; add.s32 %y, %t, 1; rem.u32 %y, %y, {THREADS}; mad.lo.s32 %y, %y, 4, left;
        mov.u32 %sum, %t; or.b32 %r1, %t, %k; setp.eq.s32 %p, %r1, 0;
        @%p mbarrier.init.shared.b64 [gate], {THREADS}; bar.sync 0; {rounds}"
    )
}

/// `arrive_and_wait`, as the compiler writes it, but for the sleep after many tests.
fn arrive_and_wait(label: u32) -> String {
    let test = "mbarrier.test_wait.shared.b64 %q, [%r1], %d2; selp.b32 %r2, 1, 0, %q;";
    format!(
        "mov.u64 %d3, gate; cvt.u32.u64 %r1, %d3; mbarrier.arrive.shared.b64 %d2, [%r1]; mov.u64 %d3, %globaltimer;
        {test} setp.ne.s32 %p, %r2, 0; @%p bra OPEN{label}; mov.u32 %r3, 0;
        WAIT{label}: setp.ge.s32 %p, %r3, 16; @%p bra TEST{label}; add.s32 %r3, %r3, 1;
        TEST{label}: {test} setp.eq.s32 %p, %r2, 0; @%p bra WAIT{label}; OPEN{label}:"
    )
}
