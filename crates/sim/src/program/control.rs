//! Decodes the instructions that jump, or that wait for other threads.

use super::builder::{Builder, Named};
use super::{Barrier, Callee, Collective, Op, Register, Shuffle, Vote, ZERO};
use crate::memory::address::{self, Area};

use crate::ptx::{Opcode, Operand, Type};

impl<'a> Builder<'_, '_, 'a> {
    fn label(&mut self, name: &'a str) -> Option<usize> {
        let Named::Label(label) = self.look_up(name)? else {
            return None;
        };
        Some(label)
    }

    pub fn jump(&mut self, opcode: &mut Opcode, operands: &[Operand<'a>]) -> Option<()> {
        opcode.take("uni");
        let (op, inputs) = match (opcode.name, operands) {
            ("bra", &[Operand::Name(label, 0)]) => (Op::Branch(self.label(label)?), vec![]),
            ("brx", [index, Operand::Name(list, 0)]) if opcode.take("idx") => {
                let Named::Targets(labels) = self.look_up(list)? else {
                    return None;
                };
                let targets = labels.iter().take(4096).map(|label| self.label(label));
                (
                    Op::Switch(targets.collect::<Option<_>>()?),
                    vec![self.word(index)?],
                )
            }
            ("ret", []) => (Op::Return, vec![]),
            ("exit", []) => (Op::Exit, vec![]),
            ("trap" | "brkpt", []) => (Op::Trap, vec![]),
            _ => return None,
        };
        self.emit(op, inputs, []);
        Some(())
    }

    pub fn call(&mut self, opcode: &mut Opcode, operands: &[Operand<'a>]) -> Option<()> {
        opcode.take("uni");
        let (results, operands) = match operands {
            [Operand::List(results), rest @ ..] => (&results[..], rest),
            _ => (&[][..], operands),
        };
        let target @ &Operand::Name(name, 0) = operands.first()? else {
            return None;
        };
        let mut inputs = Vec::new();
        let callee = match (self.look_up(name), name) {
            (None, "malloc") => Callee::Allocate,
            (None, "free") => Callee::Free,
            (None, "vprintf") => Callee::Print,
            (None, "__assertfail") => Callee::FailAssertion,
            (None, _) => {
                self.emit(
                    Op::Unsupported(format!("the function `{name}`").into()),
                    [],
                    [],
                );
                return Some(());
            }
            (Some(Named::Address(address)), _) => {
                let (Area::Function, function) = address::split(address)? else {
                    return None;
                };
                self.function.callees.insert(function);
                Callee::Function(function)
            }
            _ => {
                inputs.extend(self.source(target, Type::U64)?);
                Callee::Pointer
            }
        };
        self.linker.program.uses_heap |= matches!(callee, Callee::Allocate | Callee::Free);
        if let Some(Operand::List(arguments)) = operands.get(1) {
            inputs.extend(self.passed(arguments)?);
        }
        let outputs = self.passed(results)?;
        self.emit(Op::Call(callee), inputs, outputs);
        Some(())
    }

    /// The rows of a call's arguments or results, which may take 4 KiB.
    fn passed(&mut self, operands: &[Operand<'a>]) -> Option<Vec<Register>> {
        let mut rows = Vec::new();
        for operand in operands {
            let &Operand::Name(name, 0) = operand else {
                return None;
            };
            match self.look_up(name)? {
                Named::Local(variable, start) => {
                    rows.extend(start / 4..(start + variable.bytes).div_ceil(4))
                }
                _ => rows.extend(self.destination(operand)?),
            }
            (rows.len() <= 1024).then_some(())?;
        }
        Some(rows)
    }

    pub fn barrier(&mut self, opcode: &mut Opcode, operands: &[Operand<'a>]) -> Option<()> {
        opcode.take("cta");
        let aligned = opcode.take("aligned") || opcode.name == "bar";
        let action = opcode.choose(&["sync", "arrive", "red"])?;
        let vote = opcode.look_up(&[("and", Vote::All), ("or", Vote::Any), ("popc", Vote::Count)]);
        let (outputs, numbers, predicate) = match (action, operands) {
            ("red", [result, numbers @ .., predicate]) => {
                (self.destination(result)?, numbers, self.word(predicate)?)
            }
            _ => (Vec::new(), operands, ZERO),
        };
        let threads = numbers
            .get(1)
            .map_or(Some(ZERO), |threads| self.word(threads))?;
        let inputs = [self.word(numbers.first()?)?, threads, predicate];
        self.emit(
            Op::Barrier(Barrier {
                waits: action != "arrive",
                aligned,
                vote,
                is_of_warpgroup: false,
            }),
            inputs,
            outputs,
        );
        Some(())
    }

    pub fn collective(&mut self, opcode: &mut Opcode, operands: &[Operand<'a>]) -> Option<()> {
        use Shuffle::{Butterfly, Down, Index, Up};
        opcode.take("warp");
        opcode.take("sync").then_some(())?;
        let (mask, operands) = operands.split_last()?;
        let mut inputs = vec![self.word(mask)?];
        let collective = match (opcode.name, operands) {
            ("elect", [_]) => Collective::Elect,
            ("bar", []) => Collective::Synchronize,
            ("shfl", [_, value, lane, bounds]) => {
                inputs.extend([self.word(value)?, self.word(lane)?, self.word(bounds)?]);
                let modes = [
                    ("up", Up),
                    ("down", Down),
                    ("bfly", Butterfly),
                    ("idx", Index),
                ];
                Collective::Shuffle(opcode.look_up(&modes)?)
            }
            ("vote", [_, predicate]) => {
                inputs.push(self.word(predicate)?);
                let modes = [
                    ("all", Vote::All),
                    ("any", Vote::Any),
                    ("uni", Vote::Uniform),
                    ("ballot", Vote::Ballot),
                ];
                Collective::Vote(opcode.look_up(&modes)?)
            }
            ("match", [_, value]) => {
                let ty = opcode.only_type()?;
                let [low, high] = self.source(value, ty)?;
                inputs.extend([low, if ty.bits == 64 { high } else { ZERO }]);
                if opcode.choose(&["any", "all"])? == "any" {
                    Collective::MatchAny
                } else {
                    Collective::MatchAll
                }
            }
            ("redux", [_, value]) => {
                inputs.push(self.word(value)?);
                let operation = ["add", "min", "max", "and", "or", "xor"]
                    .into_iter()
                    .find(|o| opcode.take(o))?;
                Collective::Reduce(operation, opcode.only_type().filter(|ty| ty.is_integer())?)
            }
            _ => return None,
        };
        let outputs = operands
            .first()
            .map_or(Some(Vec::new()), |results| self.destinations(results))?;
        self.emit(Op::Collective(collective), inputs, outputs);
        Some(())
    }
}
