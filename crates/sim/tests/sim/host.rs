//! Buffers, variables and refused launches.

use crate::support::{module, shape};
use warpbook_sim::{Kind, MEMORY_LIMIT, Machine, MemoryError, Module, Shape};

fn launch(machine: &mut Machine, module: &Module, input: u64, output: u64) {
    let arguments = [input, output].map(|address| address.to_le_bytes().to_vec());
    assert_eq!(
        machine
            .launch(module, "test", shape(1, 1), &arguments, 1000)
            .findings,
        []
    );
}

#[test]
fn buffers_are_bounded_and_start_unset() {
    let mut machine = Machine::default();
    let buffer = machine.alloc("buffer", 1, 6).unwrap();
    machine.write(buffer + 1, &[1, 2]).unwrap();
    machine.fill(buffer + 4, 1, 9).unwrap();
    let mut bytes = [0; 6];
    assert_eq!(machine.read(buffer, &mut bytes), Ok(None));
    assert_eq!((bytes, buffer % 256), ([255, 1, 2, 255, 9, 255], 0));
    assert!(matches!(
        machine.write(buffer + 5, &[0, 0]),
        Err(MemoryError::OutOfRange { .. })
    ));
    assert!(matches!(
        machine.alloc("huge", 1, MEMORY_LIMIT),
        Err(MemoryError::TooLarge { .. })
    ));
    machine.free(buffer);
    assert!(machine.read(buffer, &mut bytes).is_err());
}

#[test]
fn an_unset_value_is_followed_from_launch_to_launch() {
    let copy = Module::parse(&module("", "ld.u32 %r1, [%in];\nst.u32 [%out], %r1;")).unwrap();
    let mut machine = Machine::default();
    let [first, second, third] =
        ["first", "second", "third"].map(|name| machine.alloc(name, 4, 4).unwrap());
    launch(&mut machine, &copy, first, second);
    launch(&mut machine, &copy, second, third);
    let finding = machine.read(third, &mut [0; 4]).unwrap().unwrap();
    assert!(
        finding.message.contains("`first[0]`") && finding.message.ends_with("`third[0]`"),
        "{finding}"
    );
    assert_eq!(machine.last_writer(third).unwrap().line, 2);
    machine.fill(third, 4, 0).unwrap();
    assert_eq!(
        (machine.read(third, &mut [0; 4]), machine.last_writer(third)),
        (Ok(None), None)
    );
}

#[test]
fn each_machine_has_its_own_variables() {
    let variables = ".global .u32 count = 5; .global .u64 pointer = generic(count);";
    let body = "ld.global.u64 %d1, [pointer]; atom.add.u32 %r1, [%d1], 1; st.u8 [%out], %r1;";
    let count = Module::parse(&module(variables, body)).unwrap();
    let mut machines = [Machine::default(), Machine::default()];
    for (machine, expected) in [(0, 5), (0, 6), (1, 5)] {
        let (machine, mut byte) = (&mut machines[machine], [0]);
        let out = machine.alloc("out", 1, 1).unwrap();
        launch(machine, &count, out, out);
        machine.read(out, &mut byte).unwrap();
        assert_eq!(byte, [expected]);
    }
}

#[test]
fn a_launch_that_a_driver_would_refuse_is_refused() {
    let kind = |body: &str, kernel, shape, arguments: usize| {
        let module = Module::parse(&module("", body)).unwrap();
        let outcome =
            Machine::default().launch(&module, kernel, shape, &vec![vec![0; 8]; arguments], 1000);
        outcome.findings.first().map(|finding| finding.kind)
    };
    let one = shape(1, 1);
    assert_eq!(kind("", "test", one, 2), None);
    assert_eq!(kind("", "other", one, 2), Some(Kind::Signature));
    assert_eq!(kind("", "test", one, 3), Some(Kind::Signature));
    assert_eq!(kind("", "test", shape(0, 1), 2), Some(Kind::Signature));
    assert_eq!(
        kind(
            "",
            "test",
            Shape {
                block: [64, 32, 1],
                ..one
            },
            2
        ),
        Some(Kind::Signature)
    );
    assert_eq!(
        kind(
            "",
            "test",
            Shape {
                shared_bytes: u32::MAX,
                ..one
            },
            2
        ),
        Some(Kind::Signature)
    );
    assert_eq!(
        kind(".shared .b8 big[49152]; mov.u32 %r1, big;", "test", one, 2),
        Some(Kind::Compile)
    );
    assert_eq!(
        kind(
            "",
            "test",
            Shape {
                grid: [i32::MAX as u32, 65535, 65535],
                ..one
            },
            2
        ),
        Some(Kind::Timeout)
    );
}

#[test]
fn machines_and_modules_can_move_between_threads() {
    let (module, mut machine) = (Module::parse(&module("", "")).unwrap(), Machine::default());
    std::thread::scope(|scope| _ = scope.spawn(|| launch(&mut machine, &module, 0, 0)));
}

#[test]
fn repeats_read_the_same_whether_or_not_they_wait_for_their_use() {
    let pattern = Vec::from_iter((0..3000).map(|it: u32| (it % 251) as u8));
    let mut expected = pattern.repeat(7)[..20_001].to_vec();
    expected[4090..8200].fill(9);
    for mut machine in [Machine::default(), Machine::for_excerpts(1 << 20)] {
        let [from, to] = ["from", "to"].map(|name| machine.alloc(name, 1, 20_001).unwrap());
        machine.write_repeats(from, pattern.clone().into()).unwrap();
        machine.fill(from + 4090, 4110, 9).unwrap();
        machine.copy(to, from, 20_001).unwrap();
        for address in [from, to] {
            let mut bytes = vec![0; 20_000];
            machine.read(address + 1, &mut bytes).unwrap();
            assert_eq!(bytes, expected[1..]);
        }
    }
}
