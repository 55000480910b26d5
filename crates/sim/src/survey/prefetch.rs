//! Whether a warp has work to do between asking global memory for a value and needing it.
//!
//! A load is needed at the first instruction that reads its register, other than a move. An
//! asynchronous copy is needed when the warp waits for it. One that is never needed does not count.
//! A bulk load counts as one word, which is needed when the warp that started it tests its barrier.

use super::seat;
use crate::listen::Issue;
use crate::program::{BulkCopy, Op, Program, Register, Route};
use std::collections::{HashMap, VecDeque};
use std::ops::Range;

/// A load is early if so many instructions that multiply come before its use.
const ENOUGH_PRODUCTS: u64 = 16;

pub struct Prefetch {
    /// For each of the program's opcodes, whether it multiplies floats.
    multiplies: Vec<bool>,
    /// Whether copies report to a barrier in memory. The simulator then completes them at once,
    /// and cannot tell when they are needed, so they count as early.
    has_unseen_waits: bool,
    warps: Vec<UnderWay>,
    awaited: u64,
    early: u64,
}

/// What one warp has asked for. Times are in products.
#[derive(Default)]
struct UnderWay {
    now: u64,
    /// For each register that waits for a load, when that began.
    registers: Vec<Option<u64>>,
    /// The registers of the load that is being executed.
    loading: Vec<Register>,
    copies: VecDeque<Transfer>,
    /// For each barrier's address, when the bulk loads began that report to it.
    bulk_loads: HashMap<u32, Vec<u64>>,
    /// The number of groups of copies that have been committed.
    groups: u64,
}

/// An asynchronous copy.
struct Transfer {
    group: u64,
    began: u64,
    words: u64,
}

impl UnderWay {
    fn take(&mut self, register: Register) -> Option<u64> {
        self.registers.get_mut(register as usize)?.take()
    }

    fn put(&mut self, register: Register, began: u64) {
        let register = register as usize;
        self.registers
            .resize(self.registers.len().max(register + 1), None);
        self.registers[register] = Some(began);
    }
}

impl Prefetch {
    pub fn new(program: &Program) -> Prefetch {
        let multiplies = |opcode: &String| {
            let is_float = opcode.contains(".f") || opcode.contains(".bf");
            is_float
                && ["fma", "mul", "mma", "wmma.mma"]
                    .iter()
                    .any(|it| opcode.starts_with(it))
        };
        Prefetch {
            multiplies: program.opcodes.iter().map(multiplies).collect(),
            has_unseen_waits: program
                .opcodes
                .iter()
                .any(|it| it.starts_with("cp.async.mbarrier")),
            warps: Vec::new(),
            awaited: 0,
            early: 0,
        }
    }

    pub fn start_block(&mut self, warps: Range<usize>) {
        seat(&mut self.warps, warps).fill_with(UnderWay::default);
    }

    pub fn instruction(&mut self, warp: usize, issue: Issue) {
        if issue.executing.is_empty() {
            return;
        }
        let (state, instruction) = (&mut self.warps[warp], issue.instruction);
        let (inputs, outputs, now) = (&instruction.inputs, &instruction.outputs, state.now);
        let mut need = |words: u64, is_early: bool| {
            self.awaited += words;
            self.early += words * u64::from(is_early);
        };
        state.loading.clear();
        if let Op::Move = instruction.op {
            for (&from, &to) in inputs.iter().zip(outputs) {
                let began = state.take(from);
                state.take(to);
                began.into_iter().for_each(|began| state.put(to, began));
            }
            return;
        }
        for began in inputs.iter().filter_map(|&input| state.take(input)) {
            need(1, now - began >= ENOUGH_PRODUCTS);
        }
        for &output in outputs {
            state.take(output);
        }
        let word = |input: usize| issue.frame[inputs[input]].values[issue.executing.first()];
        match instruction.op {
            Op::Load(_) => state.loading.extend_from_slice(outputs),
            Op::CopyAsync { to, .. } => state.copies.push_back(Transfer {
                group: state.groups,
                began: now,
                words: (to.bytes / 4).into(),
            }),
            Op::BulkCopy(BulkCopy {
                route: Route::Load, ..
            }) => {
                state.bulk_loads.entry(word(4)).or_default().push(now);
            }
            Op::TestPhase(access) => {
                let barrier = word(0).wrapping_add(access.offset as u32);
                for began in state.bulk_loads.remove(&barrier).unwrap_or_default() {
                    need(1, now - began >= ENOUGH_PRODUCTS);
                }
            }
            Op::CommitCopies => state.groups += 1,
            Op::AwaitCopies(pending) => {
                let is_due = |copy: &&Transfer| copy.group + u64::from(pending) < state.groups;
                let due = state.copies.iter().take_while(is_due).count();
                for copy in state.copies.drain(..due) {
                    need(
                        copy.words,
                        self.has_unseen_waits || now - copy.began >= ENOUGH_PRODUCTS,
                    );
                }
            }
            // Registers are numbered within a call.
            Op::Call(_) | Op::Return => state.registers.clear(),
            _ => {}
        }
        state.now += u64::from(
            instruction
                .opcode
                .is_some_and(|it| self.multiplies[it as usize]),
        );
    }

    /// The instruction that the warp is executing reads global memory.
    pub fn global_read(&mut self, warp: usize) {
        let state = &mut self.warps[warp];
        while let Some(register) = state.loading.pop() {
            state.put(register, state.now);
        }
    }

    /// The words that were needed, and those of them that were asked for early.
    pub fn finish(self) -> (u64, u64) {
        (self.awaited, self.early)
    }
}
