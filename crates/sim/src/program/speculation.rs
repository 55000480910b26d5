//! Keeps the optimiser's extra reads from counting as races.
//!
//! It turns `t == 0 ? total : 0` into a load by every thread and a selection, and three neighbouring
//! loads into a vector of four. Such a load is not checked for races itself. An [`Op::Observe`]
//! checks the lanes and words whose values are in fact needed.

use super::{Access, Function, Instruction, LITERAL, Op, Register, Role, Strength, ZERO};
use std::collections::{HashMap, HashSet};
use std::ops::Range;

/// The most instructions that are searched for the readers of one load.
const SEARCH_LIMIT: usize = 512;

/// Which lanes need a value.
#[derive(Clone, Copy, PartialEq)]
enum Need {
    Never,
    /// Those in which a predicate has a value, as read by the instruction at an index.
    If(Register, bool, usize),
    Always,
}

impl Need {
    fn or(self, other: Need) -> Need {
        match (self, other) {
            (Need::Never, need) | (need, Need::Never) => need,
            (Need::If(p, a, i), Need::If(q, b, j)) if (p, a) == (q, b) => Need::If(p, a, i.min(j)),
            _ => Need::Always,
        }
    }
}

/// `is_brief` tells whether a register is of no use outside its basic block.
pub fn separate_checks(
    function: &mut Function,
    blocks: &[Range<usize>],
    opcodes: &[String],
    is_brief: impl Fn(Register) -> bool,
) {
    let mut checks = HashMap::<usize, Vec<Instruction>>::new();

    for block in blocks {
        let mut needs = HashMap::<Register, Need>::new();
        // A check must not move past anything that creates order.
        let mut horizon = block.end;
        for index in block.clone().rev() {
            let instruction = &function.code[index];
            let may_be_early =
                matches!(instruction.op, Op::Load(_)) && instruction.inputs[0] >= LITERAL;
            let (is_guarded, registers) =
                (instruction.guard.is_some(), instruction.outputs.clone());
            let need_of = |output| match is_brief(output) {
                true if !is_guarded => needs.remove(&output).unwrap_or(Need::Never),
                false if !is_guarded && may_be_early => {
                    need_beyond(&mut function.code, opcodes, index, output)
                }
                _ => Need::Always,
            };
            let outputs: Vec<_> = registers.into_iter().map(need_of).collect();
            let instruction = &mut function.code[index];
            let mut need = Need::Always;
            match instruction.op {
                Op::Move | Op::Compute(..) => {
                    need = outputs.iter().copied().fold(Need::Never, Need::or)
                }
                Op::Load(Access {
                    strength: Strength::Weak,
                    ..
                }) => {
                    for (place, check) in split(instruction, index, &outputs, horizon) {
                        checks.entry(place).or_default().push(check);
                    }
                }
                Op::Store(_) | Op::Special(_) => {}
                _ => horizon = index,
            }
            let inputs = instruction
                .inputs
                .iter()
                .enumerate()
                .map(|(position, &input)| {
                    let condition =
                        condition(instruction, opcodes, position).filter(|_| need != Need::Never);
                    (
                        input,
                        condition
                            .map_or(need, |(predicate, value)| Need::If(predicate, value, index)),
                    )
                });
            for (input, need) in
                inputs.chain(instruction.guard.map(|(guard, _)| (guard, Need::Always)))
            {
                needs
                    .entry(input)
                    .and_modify(|known| *known = known.or(need))
                    .or_insert(need);
            }
        }
    }
    insert(&mut function.code, checks);
}

/// Which lanes need the value that the instruction at `start` gives to a register, judging by the
/// instructions that it can reach. A predicate counts only if it is settled by then.
fn need_beyond(
    code: &mut [Instruction],
    opcodes: &[String],
    start: usize,
    register: Register,
) -> Need {
    let (mut need, mut seen, mut pending) = (Need::Never, HashSet::new(), vec![start + 1]);
    let mut written = HashSet::<Register>::new();
    while let Some(index) = pending.pop() {
        let Some(instruction) = code.get_mut(index).filter(|_| seen.insert(index)) else {
            continue;
        };
        for (position, _) in instruction
            .inputs
            .iter()
            .enumerate()
            .filter(|(_, input)| **input == register)
        {
            let conditional = |(predicate, value)| Need::If(predicate, value, start + 1);
            need = need
                .or(condition(instruction, opcodes, position).map_or(Need::Always, conditional));
        }
        if need == Need::Always || seen.len() > SEARCH_LIMIT {
            return Need::Always;
        }
        written.extend(&instruction.outputs);
        let is_guarded = instruction.guard.is_some();
        if is_guarded || !instruction.outputs.contains(&register) {
            pending.extend(&*instruction.op.targets());
            pending.extend((is_guarded || !instruction.op.jumps()).then_some(index + 1));
        }
    }
    match need {
        Need::If(predicate, ..) if !written.contains(&predicate) => need,
        _ => Need::Always,
    }
}

/// The predicate, and its value, for which an instruction's result depends on one of its inputs.
fn condition(
    instruction: &Instruction,
    opcodes: &[String],
    position: usize,
) -> Option<(Register, bool)> {
    let (opcode, operand) = (opcodes[instruction.opcode? as usize].as_str(), position / 2);
    match (opcode, &instruction.inputs[..], operand) {
        ("and.pred" | "or.pred", &[a, _, b, _], _) => Some(([b, a][operand], opcode == "and.pred")),
        (_, &[_, _, _, _, predicate, _], 0 | 1) if opcode.starts_with("selp") => {
            Some((predicate, operand == 0))
        }
        _ => None,
    }
}

/// The checks that take the place of a load's own, each with the index that it goes before.
fn split(
    load: &mut Instruction,
    index: usize,
    words: &[Need],
    horizon: usize,
) -> Vec<(usize, Instruction)> {
    let (Op::Load(access), &[low, high]) = (&mut load.op, &load.inputs[..]) else {
        return Vec::new();
    };
    let check = |access, predicate, value| Instruction {
        op: Op::Observe(
            Access {
                role: Role::Observation,
                ..access
            },
            value,
        ),
        inputs: Box::new([low, high, predicate]),
        outputs: Box::new([]),
        guard: None,
        opcode: None,
        line: load.line,
        rank: 0,
        is_rolled: false,
        loop_end: 0,
    };
    let checks = match words.iter().copied().fold(Need::Never, Need::or) {
        // The optimiser dares to load early only from an address that it knows to be valid.
        Need::If(predicate, value, place) if low >= LITERAL && place <= horizon => {
            vec![(place, check(*access, predicate, value))]
        }
        _ if words.contains(&Need::Never) && !load.outputs.contains(&low) => {
            let needed = words
                .iter()
                .zip((0..).step_by(4))
                .filter(|(need, _)| **need != Need::Never);
            let word = |offset| Access {
                bytes: 4,
                offset: access.offset.wrapping_add(offset),
                ..*access
            };
            needed
                .map(|(_, offset)| (index + 1, check(word(offset), ZERO, false)))
                .collect()
        }
        _ => Vec::new(),
    };
    if !checks.is_empty() {
        access.role = Role::Speculation;
    }
    checks
}

fn insert(code: &mut Vec<Instruction>, mut checks: HashMap<usize, Vec<Instruction>>) {
    if checks.is_empty() {
        return;
    }
    let mut moved_to = Vec::new();
    for (index, instruction) in std::mem::take(code).into_iter().enumerate() {
        code.extend(checks.remove(&index).unwrap_or_default());
        moved_to.push(code.len());
        code.push(instruction);
    }
    for target in code
        .iter_mut()
        .flat_map(|instruction| instruction.op.targets())
    {
        *target = moved_to[*target];
    }
}
