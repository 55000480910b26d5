//! Decodes `mbarrier`, on which `cuda::barrier` and `cuda::pipeline` are built.

use super::access::{scope, weak};
use super::builder::Builder;
use super::{Access, Instruction, Op, Register, Role, Scope, Strength, ZERO};
use crate::ptx::{Opcode, Operand, Space, Type};

/// One of the operations that count bytes.
type Counting = fn(Access) -> Op;

/// How arrivals and tests touch a barrier's eight bytes.
fn atomic(space: Space) -> Access {
    Access {
        strength: Strength::Atomic(Scope::Block),
        ..weak(space, 8)
    }
}

/// Marks the arrivals of `arrive_and_wait`: with nothing but arithmetic in between, they are followed
/// by a test of their own phase and a branch on it.
pub fn find_waits(code: &mut [Instruction]) {
    for index in 0..code.len() {
        let (Op::Arrive { .. }, &[_, phase]) = (&code[index].op, &code[index].outputs[..]) else {
            continue;
        };
        let is_arithmetic =
            |it: &&Instruction| matches!(it.op, Op::Move | Op::Compute(..) | Op::Special(_));
        let mut rest = code[index + 1..]
            .iter()
            .take(16)
            .filter(|it| !is_arithmetic(it));
        let is_test = |it: &Instruction| matches!(it.op, Op::TestPhase(_)) && it.inputs[2] == phase;
        let is_branch = |it: &Instruction| matches!(it.op, Op::Branch(_)) && it.guard.is_some();
        let is_wait = rest.next().is_some_and(is_test) && rest.next().is_some_and(is_branch);
        if let Op::Arrive { waits, .. } = &mut code[index].op {
            *waits = is_wait;
        }
    }
}

impl<'a> Builder<'_, '_, 'a> {
    pub fn memory_barrier(
        &mut self,
        opcode: &mut Opcode,
        mut operands: &[Operand<'a>],
    ) -> Option<()> {
        let space = opcode.space();
        opcode.choose(&["release", "acquire", "relaxed"]);
        scope(opcode);
        let counting: [(_, Counting); 2] = [
            ("expect_tx", Op::ExpectBytes),
            ("complete_tx", Op::DeliverBytes),
        ];
        if let Some(op) = opcode.look_up(&counting) {
            let [.., address, bytes] = operands else {
                return None;
            };
            self.count_bytes(op, space, address, bytes)?;
            if operands.len() == 2 {
                return Some(());
            }
            operands = &operands[..2];
        }
        match (
            opcode.choose(&[
                "init",
                "inval",
                "arrive",
                "arrive_drop",
                "test_wait",
                "try_wait",
            ])?,
            operands,
        ) {
            ("init", [address, count]) => {
                let mut access = weak(space, 8);
                let ([low, high], count) = (self.address(address, &mut access)?, self.word(count)?);
                self.emit(Op::SetUpBarrier(access), [low, high, count, count], []);
            }
            ("inval", [_]) => {}
            ("test_wait" | "try_wait", [result, address, known, ..]) => {
                let mut access = atomic(space);
                let ([low, high], known) = (
                    self.address(address, &mut access)?,
                    self.source(known, Type::U64)?,
                );
                let phase = if opcode.take("parity") {
                    let top = self.constant(31);
                    self.evaluate("shl.b32", &[known, top])?[0]
                } else {
                    known[1]
                };
                let outputs = self.destination(result)?;
                self.emit(Op::TestPhase(access), [low, high, phase], &outputs[..1]);
            }
            (action @ ("arrive" | "arrive_drop"), [state, address, count @ ..]) => {
                opcode.take("noComplete");
                let count = self.word(count.first().unwrap_or(&Operand::Integer(1)))?;
                let dropped = if action == "arrive" { ZERO } else { count };
                let outputs = self.destination(state)?;
                self.arrival(address, space, [count, dropped], outputs)?;
            }
            _ => return None,
        }
        Some(())
    }

    /// `cp.async.mbarrier.arrive`. The copies are completed at once, and the barrier is told.
    pub fn arrival_of_copies(
        &mut self,
        opcode: &mut Opcode,
        operands: &[Operand<'a>],
    ) -> Option<()> {
        opcode.take("arrive").then_some(())?;
        self.emit(Op::CommitCopies, [], []);
        self.emit(Op::AwaitCopies(0), [], []);
        let [count, _] = self.constant(opcode.take("noinc").into());
        self.arrival(operands.first()?, opcode.space(), [count, ZERO], Vec::new())
    }

    /// `st.async`. It is a plain store here, which its barrier then puts before those who wait.
    pub fn store_and_deliver(
        &mut self,
        opcode: &mut Opcode,
        operands: &[Operand<'a>],
    ) -> Option<()> {
        let [_, values, barrier] = operands else {
            return None;
        };
        opcode.take("mbarrier::complete_tx::bytes").then_some(())?;
        let bytes = values.members().len() as i64 * i64::from(opcode.only_type()?.bits / 8);
        self.store(opcode, operands)?;
        self.count_bytes(
            Op::DeliverBytes,
            Space::Shared,
            barrier,
            &Operand::Integer(bytes),
        )
    }

    fn count_bytes(
        &mut self,
        op: Counting,
        space: Space,
        barrier: &Operand<'a>,
        bytes: &Operand<'a>,
    ) -> Option<()> {
        let mut access = Access {
            role: Role::Observation,
            ..atomic(space)
        };
        let ([low, high], bytes) = (self.address(barrier, &mut access)?, self.word(bytes)?);
        self.emit(op(access), [low, high, bytes], []);
        Some(())
    }

    fn arrival(
        &mut self,
        address: &Operand<'a>,
        space: Space,
        counts: [Register; 2],
        outputs: Vec<Register>,
    ) -> Option<()> {
        let mut access = atomic(space);
        let address = self.address(address, &mut access)?;
        self.emit(
            Op::Arrive {
                access,
                waits: false,
            },
            [address, counts].as_flattened(),
            outputs,
        );
        Some(())
    }
}
