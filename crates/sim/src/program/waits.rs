//! Tells a wait on a volatile flag from a mere look at one.
//!
//! Since sm_70 a lane may wait for another lane of its warp. Code that looks once, and trusts the
//! other lane to have been there already, counts on lockstep and is a race.

use super::registers::{reads, trace_back};
use super::{Function, Instruction, Op, Strength};
use std::collections::HashSet;
use std::ops::RangeInclusive;

/// The most loops of a function that are looked into.
const LOOP_LIMIT: usize = 256;

/// Marks the polls that decide when their loop ends. The code must have its ranks.
pub fn find(function: &mut Function) {
    let code = &mut function.code;
    let is_poll =
        |it: &Instruction| matches!(it.op, Op::Load(access) if access.strength == Strength::Poll);
    let polls = Vec::from_iter(code.iter().filter(|it| is_poll(it)).map(|it| it.rank));
    if polls.is_empty() {
        return;
    }
    let mut waits = HashSet::new();
    let loops = loops(code)
        .into_iter()
        .filter(|ranks| polls.iter().any(|poll| ranks.contains(poll)));
    for ranks in Vec::from_iter(loops.take(LOOP_LIMIT)) {
        let is_inside = |index: usize| code.get(index).is_some_and(|it| ranks.contains(&it.rank));
        let leaves = |&(index, it): &(usize, &Instruction)| match it.op {
            Op::Branch(target) => is_inside(index) && !(is_inside(target) && is_inside(index + 1)),
            _ => false,
        };
        let exits = code
            .iter()
            .enumerate()
            .filter(leaves)
            .flat_map(|(_, it)| reads(it))
            .collect();
        let mut found = Vec::new();
        trace_back(code, exits, |index, _| {
            found.push(index);
            false
        });
        waits.extend(
            found
                .into_iter()
                .filter(|&index| ranks.contains(&code[index].rank)),
        );
    }
    // A value that is returned cannot be followed, so it may end the caller's loop.
    trace_back(code, function.results.clone(), |index, _| {
        waits.insert(index);
        false
    });
    // The optimiser often takes the first look out of the loop.
    let waits = waits.into_iter().map(|index| &code[index]);
    let lines: HashSet<_> = waits.filter(|it| is_poll(it)).map(|it| it.line).collect();
    for instruction in code
        .iter_mut()
        .filter(|it| is_poll(it) && lines.contains(&it.line))
    {
        if let Op::Load(access) = &mut instruction.op {
            access.strength = Strength::Wait;
        }
    }
}

/// The ranks of each loop.
fn loops(code: &[Instruction]) -> Vec<RangeInclusive<u32>> {
    let head = |from: &Instruction| match from.op {
        Op::Branch(target) => code.get(target).filter(|head| head.rank <= from.rank),
        _ => None,
    };
    code.iter()
        .filter_map(head)
        .map(|head| head.rank..=head.loop_end)
        .collect()
}
