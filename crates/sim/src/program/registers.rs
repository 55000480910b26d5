//! Passes over a function's registers.

use super::builder::VIRTUAL;
use super::{Access, Callee, Function, Instruction, LITERAL, Op, Register, Scope, Strength};
use crate::lanes::Row;
use crate::ptx::Space;
use std::collections::{HashMap, HashSet};
use std::ops::Range;

pub fn reads(instruction: &Instruction) -> impl Iterator<Item = Register> {
    let guard = instruction.guard.map(|(predicate, _)| predicate);
    instruction
        .inputs
        .iter()
        .copied()
        .chain(guard)
        .filter(|&register| register < LITERAL)
}

/// Drops the results of atomics that nothing reads. A thread learns nothing from such a one.
pub fn drop_unread_results(function: &mut Function) {
    let is_atomic = |instruction: &Instruction| matches!(instruction.op, Op::Atomic(_));
    if function.code.iter().any(is_atomic) {
        let read: HashSet<_> = function.code.iter().flat_map(reads).collect();
        let is_unread = |output: &Register| *output >= VIRTUAL && !read.contains(output);
        for instruction in function
            .code
            .iter_mut()
            .filter(|i| is_atomic(i) && i.outputs.iter().all(is_unread))
        {
            instruction.outputs = Box::new([]);
        }
    }
}

/// Marks the volatile loads whose value may decide a branch. Those read flags, and may meet
/// another warp's volatile store; the others read data, for which `volatile` orders nothing.
pub fn find_polls(function: &mut Function) {
    let is_volatile =
        |i: &Instruction| matches!(i.op, Op::Load(access) if access.strength == Strength::Volatile);
    if !function.code.iter().any(is_volatile) {
        return;
    }
    // A value that is returned, or put aside in memory, cannot be followed and so may decide one.
    let decides = |instruction: &&Instruction| match instruction.op {
        Op::Store(access) => access.strength == Strength::Weak && access.space != Space::Global,
        ref op => op.jumps(),
    };
    let deciding = function
        .code
        .iter()
        .filter(decides)
        .flat_map(reads)
        .chain(function.results.clone())
        .collect();
    trace_back(&mut function.code, deciding, |_, load| {
        if load.strength == Strength::Volatile {
            load.strength = Strength::Poll;
        }
        true
    });
}

/// Lets the loads that only make a first guess for a compare-and-swap meet other threads' atomics,
/// since the comparison catches a stale one. Under `-G` it is a call of one of `swaps`.
pub fn find_guesses(function: &mut Function, swaps: &HashSet<usize>) {
    let guess = |instruction: &Instruction| match &instruction.op {
        Op::Atomic(atomic) if atomic.operation == "cas" => Some(instruction.inputs[2]),
        Op::Call(Callee::Function(callee)) if swaps.contains(callee) => {
            instruction.inputs.get(2).copied()
        }
        _ => None,
    };
    let guesses = function.code.iter().filter_map(guess).collect();
    trace_back(&mut function.code, guesses, |_, load| {
        load.strength = Strength::Atomic(Scope::Device);
        false
    });
}

/// Visits the loads that the values of `wanted` may come from, with their indices. The visitor tells whether to go on
/// to where a load's address comes from.
pub fn trace_back(
    code: &mut [Instruction],
    mut wanted: Vec<Register>,
    mut visit: impl FnMut(usize, &mut Access) -> bool,
) {
    let mut writers = HashMap::<Register, Vec<usize>>::new();
    for (index, instruction) in code.iter().enumerate().filter(|_| !wanted.is_empty()) {
        instruction
            .outputs
            .iter()
            .for_each(|&output| writers.entry(output).or_default().push(index));
    }
    while let Some(register) = wanted.pop() {
        for index in writers.remove(&register).unwrap_or_default() {
            let goes_on = match &mut code[index].op {
                Op::Load(access) => visit(index, access),
                Op::Atomic(_) | Op::Arrive { .. } | Op::TestPhase(_) => false,
                _ => true,
            };
            wanted.extend(reads(&code[index]).filter(|_| goes_on));
        }
    }
}

/// Where a register is used.
#[derive(Clone, Copy)]
struct Life {
    block: usize,
    last: usize,
    /// Whether it is set before it is read, and used in one block only.
    brief: bool,
    row: Option<Register>,
}

/// The place of a register among those that have no row yet.
fn slot(register: Register) -> Option<usize> {
    (VIRTUAL..LITERAL)
        .contains(&register)
        .then(|| (register - VIRTUAL) as usize)
}

fn lives(function: &Function, blocks: &[Range<usize>], end: Register) -> Vec<Option<Life>> {
    let mut lives: Vec<Option<Life>> = vec![None; (end - VIRTUAL) as usize];
    for (block, range) in blocks.iter().enumerate() {
        for last in range.clone() {
            let instruction = &function.code[last];
            let writes = instruction
                .outputs
                .iter()
                .map(|&output| (output, instruction.guard.is_none()));
            for (register, brief) in reads(instruction).map(|input| (input, false)).chain(writes) {
                if let Some(slot) = slot(register) {
                    let life = lives[slot].get_or_insert(Life {
                        block,
                        last,
                        brief,
                        row: None,
                    });
                    *life = Life {
                        last,
                        brief: life.brief && life.block == block,
                        ..*life
                    };
                }
            }
        }
    }
    lives
}

/// A test of whether a register is set before it is read, and used in one block only.
pub fn brevity(
    function: &Function,
    blocks: &[Range<usize>],
    end: Register,
) -> impl Fn(Register) -> bool + use<> {
    let lives = lives(function, blocks, end);
    move |register| {
        slot(register)
            .and_then(|slot| lives[slot])
            .is_some_and(|life| life.brief)
    }
}

/// Gives each register its row. PTX has a new register for every value, so unrolled code names
/// thousands; letting the brief ones share rows keeps a warp's frame in the processor's cache.
pub fn compact(function: &mut Function, blocks: &[Range<usize>], end: Register, may_share: bool) {
    let mut lives = lives(function, blocks, end);
    let mut free = Vec::new();
    let mut names: HashMap<_, _> = function
        .names
        .extract_if(|&register, _| register >= VIRTUAL)
        .collect();
    for (index, instruction) in function.code.iter_mut().enumerate() {
        let mut ended = Vec::new();
        let guard = instruction.guard.iter_mut().map(|(predicate, _)| predicate);
        for register in instruction
            .inputs
            .iter_mut()
            .chain(guard)
            .chain(&mut instruction.outputs)
        {
            let Some(life) = slot(*register).and_then(|slot| lives[slot].as_mut()) else {
                continue;
            };
            let row = *life.row.get_or_insert_with(|| {
                life.brief.then(|| free.pop()).flatten().unwrap_or_else(|| {
                    function.rows += 1;
                    function.rows as Register - 1
                })
            });
            if !life.brief {
                function
                    .names
                    .extend(names.remove(register).map(|name| (row, name)));
            } else if may_share && life.last == index && !ended.contains(&row) {
                ended.push(row);
            }
            *register = row;
        }
        free.append(&mut ended);
    }
}

/// Gives each literal that the function uses a row, at the end of its frame.
pub fn place_literals(function: &mut Function, values: &[Row]) {
    let mut rows = HashMap::new();
    for input in function
        .code
        .iter_mut()
        .flat_map(|instruction| &mut instruction.inputs)
    {
        if let Some(literal) = input.checked_sub(LITERAL) {
            *input = *rows.entry(literal).or_insert_with(|| {
                function.literals.push(values[literal as usize]);
                function.rows += 1;
                function.rows as Register - 1
            });
        }
    }
}
