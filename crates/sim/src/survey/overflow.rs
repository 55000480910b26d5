//! The lines on which a product of two 32-bit integers does not fit an `int`.
//!
//! That is no fault in itself, since hashes do it on purpose. It is a lead when a kernel goes wrong
//! at just the size at which a line begins to overflow.

use crate::Site;
use crate::listen::Issue;
use crate::program::{Line, Program};
use std::collections::BTreeSet;

pub struct Overflows {
    /// For each of the program's opcodes, whether it keeps the low half of such a product.
    truncates: Vec<bool>,
    lines: BTreeSet<Line>,
}

impl Overflows {
    pub fn new(program: &Program) -> Overflows {
        let truncates = |opcode: &String| {
            (opcode.starts_with("mul.lo.") || opcode.starts_with("mad.lo."))
                && opcode.ends_with("32")
        };
        Overflows {
            truncates: program.opcodes.iter().map(truncates).collect(),
            lines: BTreeSet::new(),
        }
    }

    pub fn instruction(&mut self, issue: Issue) {
        // Each operand has a row for its low word, and one for its high word.
        if let (Some(opcode), &[left, _, right, ..]) =
            (issue.instruction.opcode, &*issue.instruction.inputs)
            && self.truncates[opcode as usize]
        {
            let (left, right) = (&issue.frame[left].values, &issue.frame[right].values);
            let overflows = |lane: usize| {
                (left[lane] as i32)
                    .checked_mul(right[lane] as i32)
                    .is_none()
            };
            if issue.executing.into_iter().any(overflows) {
                self.lines.insert(issue.line);
            }
        }
    }

    pub fn sites(&self, program: &Program) -> Vec<Site> {
        self.lines
            .iter()
            .filter_map(|&line| program.site(line))
            .collect()
    }
}
