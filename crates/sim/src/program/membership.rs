//! Finds the code that takes `__activemask()` for a fixed set of lanes.
//!
//! That mask names whichever lanes happen to run together. Right code asks where it stands among
//! them, as when the lowest is elected to store a sum. Code that stores the outcome of a warp
//! operation, and never relates the mask to its own lane, must be counting on who is there.

use super::registers::reads;
use super::{Collective, Function, Instruction, Op, Register, Special, Vote};
use crate::ptx::{Space, Type};
use std::collections::{HashMap, HashSet};

/// Turns each such [`Special::ActiveMask`] into a [`Special::AssumedMask`].
pub fn find_assumptions(function: &mut Function) {
    let code = &function.code;
    let results = |test: &dyn Fn(&Instruction) -> bool| {
        Vec::from_iter(
            code.iter()
                .filter(|it| test(it))
                .flat_map(|it| it.outputs.iter().copied()),
        )
    };
    let masks = results(&|it| matches!(it.op, Op::Special(Special::ActiveMask)));
    if masks.is_empty() {
        return;
    }
    let is_arithmetic = |it: &Instruction| matches!(it.op, Op::Move | Op::Compute(..));
    let names_lanes = |it: &Instruction| {
        matches!(
            it.op,
            Op::Collective(
                Collective::Vote(Vote::Ballot) | Collective::MatchAny | Collective::MatchAll
            )
        )
    };
    let members = derived(code, masks, |it| is_arithmetic(it) || names_lanes(it));
    let mut own =
        results(&|it| matches!(it.op, Op::Special(Special::Thread(_) | Special::OfLane(_))));
    own.extend(function.parameters.iter().filter(|_| !function.is_kernel));
    let own_lane = derived(code, own, is_arithmetic);
    let is_returned = function
        .results
        .iter()
        .any(|result| members.contains(result));
    if is_returned || code.iter().any(|it| may_relate(it, &members, &own_lane)) {
        return;
    }

    let outcomes = results(&|it| {
        let combines = matches!(
            it.op,
            Op::Collective(
                Collective::Vote(Vote::Ballot) | Collective::Shuffle(_) | Collective::Reduce(..)
            )
        );
        combines && members.contains(&it.inputs[0])
    });
    let outcomes = derived(code, outcomes, is_arithmetic);
    let stores_one = |it: &Instruction| {
        matches!(it.op, Op::Store(_) | Op::Atomic(_))
            && it.inputs[2..].iter().any(|value| outcomes.contains(value))
    };
    if code.iter().any(stores_one) {
        for instruction in &mut function.code {
            if let Op::Special(special @ Special::ActiveMask) = &mut instruction.op {
                *special = Special::AssumedMask;
            }
        }
    }
}

/// Whether an instruction relates the `members` to its own lane, or takes them out of sight.
fn may_relate(
    instruction: &Instruction,
    members: &HashSet<Register>,
    own_lane: &HashSet<Register>,
) -> bool {
    let any_of = |inputs: &[Register], set: &HashSet<Register>| {
        inputs.iter().any(|input| set.contains(input))
    };
    let inputs = &instruction.inputs;
    match &instruction.op {
        Op::Compute(formula, _) => {
            // Joining two conditions relates nothing.
            let operands = inputs.chunks(2).zip(&formula.operands);
            let mut numbers = operands
                .filter(|&(_, &ty)| ty != Type::PREDICATE)
                .map(|(rows, _)| rows);
            numbers.clone().any(|rows| any_of(rows, members))
                && numbers.any(|rows| any_of(rows, own_lane))
        }
        Op::Collective(Collective::Shuffle(_)) => any_of(&inputs[1..], members),
        Op::Store(access) => {
            matches!(access.space, Space::Local | Space::Generic) && any_of(inputs, members)
        }
        Op::Call(_) => any_of(inputs, members),
        _ => false,
    }
}

/// These registers, and all that instructions which `pass_on` values make of them.
fn derived(
    code: &[Instruction],
    mut pending: Vec<Register>,
    pass_on: impl Fn(&Instruction) -> bool,
) -> HashSet<Register> {
    let mut readers = HashMap::<Register, Vec<&Instruction>>::new();
    for instruction in code.iter().filter(|it| pass_on(it)) {
        reads(instruction).for_each(|input| readers.entry(input).or_default().push(instruction));
    }
    let mut found = HashSet::new();
    while let Some(register) = pending.pop() {
        found.insert(register);
        pending.extend(
            readers
                .remove(&register)
                .into_iter()
                .flatten()
                .flat_map(|it| &it.outputs),
        );
    }
    found
}
