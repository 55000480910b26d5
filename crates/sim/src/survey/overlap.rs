//! How much arithmetic a warp does while the tensor cores work for it.

use super::seat;
use crate::listen::Issue;
use crate::program::{Op, Program};
use std::ops::Range;

pub struct Overlap {
    /// For each of the program's opcodes, whether it works on floats.
    has_floats: Vec<bool>,
    /// For each warp, the groups of products that it has committed and not waited for.
    under_way: Vec<u32>,
    pub products: u64,
    pub instructions: u64,
}

impl Overlap {
    pub fn new(program: &Program) -> Overlap {
        let has_floats = |opcode: &String| {
            [".f16", ".f32", ".f64", ".bf16"]
                .iter()
                .any(|it| opcode.contains(it))
        };
        Overlap {
            has_floats: program.opcodes.iter().map(has_floats).collect(),
            under_way: Vec::new(),
            products: 0,
            instructions: 0,
        }
    }

    pub fn start_block(&mut self, warps: Range<usize>) {
        seat(&mut self.under_way, warps).fill(0);
    }

    pub fn instruction(&mut self, warp: usize, issue: Issue) {
        let groups = &mut self.under_way[warp];
        match issue.instruction.op {
            _ if issue.executing.is_empty() => {}
            Op::Product(_) => self.products += u64::from(issue.warp.0.is_multiple_of(4)),
            Op::CommitProducts => *groups += 1,
            Op::AwaitProducts(left) => *groups = left.min(*groups),
            Op::Compute(..) if *groups > 0 => {
                let opcode = issue.instruction.opcode;
                self.instructions +=
                    u64::from(opcode.is_some_and(|it| self.has_floats[it as usize]));
            }
            _ => {}
        }
    }
}
