//! Results, findings and counts are the same for any number of threads.

use crate::support::{WORDS, module, shape};
use warpbook_sim::{Call, Host, Interrupt, Kind, Machine, Mirror, Module};

/// Enough work in each block for further threads to be started, and to get some blocks.
const BUSY: &str =
    "mov.u32 %r20, 0; BUSY: add.s32 %r20, %r20, 1; setp.lt.u32 %p7, %r20, 1000; @%p7 bra BUSY;";

/// Kernels for 32 blocks of 32 threads, and the first finding of each.
#[rustfmt::skip]
const KERNELS: [(&str, Option<Kind>); 17] = [
    // Blocks that keep to themselves.
    ("ld.u32 %r1, [%in+8]; st.shared.u32 [%cell], %i; bar.sync 0; ld.shared.u32 %r2, [TILE+4];\nadd.s32 %r1, %r1, %r2; st.u32 [%mine], %r1;", None),
    ("mad.wide.u32 %d1, %i, 4, %in; ld.u32 %r1, [%d1]; mul.lo.s32 %r1, %r1, 3; st.u32 [%d1], %r1;", None),
    ("mov.u32 %r1, %clock; st.u32 [%mine], %r1;", None),
    // Each has one byte of a word, written on a line of its choice.
    ("cvt.u64.u32 %d1, %b; add.s64 %d1, %d1, %out; and.b32 %r1, %b, 1; setp.eq.u32 %p1, %r1, 0; @%p1 st.u8 [%d1], %b;\n@!%p1 st.u8 [%d1], %b;", None),
    // The order of these atomics decides the rounding, and which line has the hottest.
    ("st.u32 [%mine], 0; cvt.rn.f32.u32 %r1, %i; rcp.rn.f32 %r1, %r1; setp.gt.u32 %p1, %i, 0; @%p1 red.add.f32 [%in], %r1;\n@%p1 red.add.f32 [%in], 0.1;", None),
    ("atom.add.u32 %r1, [%in], 1; st.u32 [%mine], %r1;", None),
    ("st.u32 [%out], 7;", None),
    ("{ .param .b64 a; st.param.b64 [a], text; call vprintf, (a, a); }", None),
    // Mistakes that only the last block makes, or only two that are far apart.
    ("st.u32 [%mine+4], 1;", Some(Kind::OutOfBounds)),
    ("st.u32 [%mine], 1; setp.eq.u32 %p1, %i, 1023;\n@%p1 ld.u32 %r1, [%out];", Some(Kind::Race)),
    ("setp.eq.u32 %p1, %i, 0; @%p1 ld.u32 %r1, [%in]; setp.eq.u32 %p1, %i, 1023;\n@%p1 st.u32 [%in], 5;", Some(Kind::Race)),
    // By the last blocks, a core has read `in` so often that it no longer notes where.
    ("setp.eq.u32 %p1, %i, 0; @%p1 st.u32 [%in], 5; mov.u32 %r1, 0; MORE: ld.u32 %r2, [%in+8]; add.s32 %r1, %r1, %r2; setp.lt.u32 %p1, %r1, 1600; @%p1 bra MORE;\nsetp.gt.u32 %p1, %b, 27; @%p1 ld.u32 %r1, [%in];", Some(Kind::Race)),
    ("rem.u32 %r1, %i, 1023; mad.wide.u32 %d1, %r1, 4, %out; st.u32 [%d1], %i;", Some(Kind::Race)),
    ("red.add.u32 [%in], 1; setp.eq.u32 %p1, %i, 1023;\n@%p1 ld.u32 %r1, [%in];", Some(Kind::Race)),
    ("setp.lt.u32 %p1, %i, 1023; @%p1 mov.u32 %r1, 1;\nst.u32 [%mine], %r1;", Some(Kind::Uninitialized)),
    ("setp.eq.u32 %p1, %i, 1023; STAY: @%p1 bra STAY;", Some(Kind::Timeout)),
    ("mov.u32 %r1, 0; MORE: add.s32 %r1, %r1, 1; setp.lt.u32 %p1, %r1, 20000; @%p1 bra MORE;", Some(Kind::Timeout)),
];

struct Idle;

impl Host for Idle {
    fn mirror(&mut self, _: u64) -> Option<Mirror> {
        None
    }

    fn progress(&mut self, _: u64) {}
}

/// All that the host can learn of a launch, in words, and the kind of its first finding.
fn observe(body: &str, threads: usize, is_hosted: bool) -> (String, Option<Kind>) {
    let text = module(".global .b8 text[2] = {33};", &format!("{BUSY}\n{body}"));
    let (module, mut machine) = (Module::parse(&text).unwrap(), Machine::default());
    machine.use_threads(threads);
    let buffers = ["in", "out"].map(|name| machine.alloc(name, 4, 4 * WORDS).unwrap());
    let input = Vec::from_iter(0..WORDS as u32);
    machine
        .write(buffers[0], bytemuck::cast_slice(&input))
        .unwrap();
    let arguments = buffers.map(|address| address.to_le_bytes().to_vec());
    let (outcome, footprints) = if is_hosted {
        let effects = machine.run(
            &Call::new(&module, "test", shape(32, 32), &arguments),
            &mut Idle,
        );
        (effects.outcome, effects.footprints)
    } else {
        (
            machine.launch(&module, "test", shape(32, 32), &arguments, 400_000),
            Vec::new(),
        )
    };
    let (mut seen, mut findings) = (format!("{outcome:?} {footprints:?}"), outcome.findings);
    for buffer in buffers {
        let mut bytes = vec![0; 4 * WORDS];
        findings.extend(machine.read(buffer, &mut bytes).unwrap());
        let writers = (0..WORDS as u64)
            .map(|word| machine.last_writer(buffer + 4 * word).map(|site| site.line));
        seen += &format!("{findings:?} {bytes:?} {:?}", Vec::from_iter(writers));
    }
    (seen, findings.first().map(|finding| finding.kind))
}

#[test]
fn the_number_of_threads_changes_nothing() {
    for (body, kind) in KERNELS {
        // A program's launch would be patient with an endless loop for seconds.
        for is_hosted in [false, kind != Some(Kind::Timeout)] {
            let alone = observe(body, 1, is_hosted);
            assert_eq!(alone.1, kind, "{body}");
            for threads in [2, 7] {
                assert!(
                    observe(body, threads, is_hosted) == alone,
                    "{threads} threads: {body}"
                );
            }
        }
    }
}

#[test]
fn another_thread_can_end_a_launch_that_has_no_budget() {
    let module = Module::parse(&module("", "STAY: bra STAY;")).unwrap();
    let (mut machine, interrupt) = (Machine::default(), Interrupt::default());
    machine.heed(interrupt.clone());
    let raiser = std::thread::spawn(move || interrupt.raise());
    let arguments = [vec![0; 8], vec![0; 8]];
    let outcome = machine.launch(&module, "test", shape(32, 32), &arguments, u64::MAX);
    raiser.join().unwrap();
    assert_eq!(outcome.findings[0].kind, Kind::Timeout);
}
