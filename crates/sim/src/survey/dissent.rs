//! The comparisons of floats that come out differently for a few threads than for the rest.
//!
//! That is no fault in itself. It is a lead when an output is right up to the first value that such
//! a thread has stored, and wrong there.

use super::seat;
use crate::Site;
use crate::lanes;
use crate::listen::{Event, Issue};
use crate::memory::{ArrayId, PerArray};
use crate::program::{Line, NO_LINE, Op, Program};
use std::collections::BTreeMap;
use std::ops::Range;

/// The first thread, in the order of an array that it stores to, for which a comparison differs.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Dissent {
    /// The comparison.
    pub site: Site,
    /// The array's name.
    pub array: String,
    /// The array's 4-byte words that the thread has stored.
    pub words: Vec<usize>,
}

/// How often one thread has made one comparison, and how often that held.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Tally {
    made: u32,
    held: u32,
}

/// Threads are numbered in the order in which their blocks start.
type Thread = usize;

pub struct Comparisons {
    /// For each of the program's opcodes, whether it compares floats.
    compares: Vec<bool>,
    /// For each warp that has a seat, its first thread.
    first_threads: Vec<Thread>,
    threads: usize,
    /// By the comparison's line and rank.
    tallies: BTreeMap<(Line, u32), Vec<Tally>>,
    /// An array's name, and the thread that last stored to each of its words.
    writers: PerArray<(String, BTreeMap<usize, Thread>)>,
}

impl Comparisons {
    pub fn new(program: &Program) -> Comparisons {
        let compares = |opcode: &String| opcode.starts_with("setp.") && opcode.contains(".f");
        Comparisons {
            compares: program.opcodes.iter().map(compares).collect(),
            first_threads: Vec::new(),
            threads: 0,
            tallies: BTreeMap::new(),
            writers: PerArray::default(),
        }
    }

    pub fn start_block(&mut self, warps: Range<usize>) {
        for first in seat(&mut self.first_threads, warps) {
            *first = self.threads;
            self.threads += 32;
        }
    }

    /// The math library's own comparisons have no line, and are left out.
    pub fn instruction(&mut self, warp: usize, issue: Issue) {
        let instruction = issue.instruction;
        if let (Op::Compute(formula, _), Some(opcode)) = (&instruction.op, instruction.opcode)
            && self.compares[opcode as usize]
            && instruction.line != NO_LINE
        {
            let key = (instruction.line, instruction.rank);
            let tallies = self.tallies.entry(key).or_default();
            tallies.resize(self.threads, Tally::default());
            for lane in issue.executing {
                let word = |input: usize| {
                    let register = instruction.inputs.get(input);
                    register.map_or(0, |&register| issue.frame[register].values[lane])
                };
                let operands = [0, 2, 4, 6].map(|low| lanes::join(word(low), word(low + 1)));
                let tally = &mut tallies[self.first_threads[warp] + lane];
                tally.made += 1;
                tally.held += (formula.scalar)(operands) as u32 & 1;
            }
        }
    }

    pub fn global_write(&mut self, warp: usize, array: ArrayId, event: &Event) {
        let unwritten = || (event.array.name.clone(), BTreeMap::new());
        let (_, writers) = self.writers.get_or_insert_with(array, unwritten);
        for lane in event.request.lanes {
            let start = event.request.offset(lane) as usize;
            for word in start / 4..(start + event.request.bytes as usize).div_ceil(4) {
                writers.insert(word, self.first_threads[warp] + lane);
            }
        }
    }

    pub fn dissents(&self, program: &Program) -> Vec<Dissent> {
        let mut dissents = Vec::new();
        for (_, (array, writers)) in self.writers.entries() {
            for (&(line, _), tallies) in &self.tallies {
                if let Some(site) = program.site(line)
                    && let Some(odd) = first_odd_one(writers, tallies)
                {
                    let its_own = writers.iter().filter(|&(_, &thread)| thread == odd);
                    dissents.push(Dissent {
                        site,
                        array: array.clone(),
                        words: its_own.map(|(&word, _)| word).collect(),
                    });
                }
            }
        }
        dissents
    }
}

/// The first writer that compared as often as most others, with other outcomes. The array's very
/// first writer must be like most, or there would be nothing right to set it against.
fn first_odd_one(writers: &BTreeMap<usize, Thread>, tallies: &[Tally]) -> Option<Thread> {
    let tally = |thread: Thread| tallies.get(thread).copied().unwrap_or_default();
    let usual = tally(*writers.values().next()?);
    let mut threads = writers.values().copied();
    let alike = threads.clone().filter(|&it| tally(it) == usual).count();
    let odd = threads.find(|&it| tally(it) != usual)?;
    (2 * alike > writers.len() && tally(odd).made == usual.made).then_some(odd)
}
