//! Finds the helpers that only wrap an `asm` statement.
//!
//! C++ has no words for Hopper's instructions, so kernels give each a small function. Its own line
//! is the same for every use, and a finding says more if it names the call.

use super::{Function, Line, Location, NO_LINE, Op, Program};
use std::collections::HashSet;

/// The most lines that do something in a wrapper, as in one that starts a copy, commits and waits.
const WRAPPER_LINES: usize = 3;

/// The most lines with any code, in one that is not inlined. Its loads and stores may be mere
/// traffic with its stack there, so they tell nothing.
const CALLED_WRAPPER_LINES: usize = 8;

/// Takes the lines from a wrapper that is really called, so that it counts as a header's function does.
pub fn hide_if_wrapper(function: &mut Function) {
    if function.is_kernel || !function.code.iter().any(|it| needs_assembly(&it.op)) {
        return;
    }
    let lines: HashSet<_> = function
        .code
        .iter()
        .map(|it| it.line)
        .filter(|&it| it != NO_LINE)
        .collect();
    if lines.len() <= CALLED_WRAPPER_LINES {
        function.code.iter_mut().for_each(|it| it.line = NO_LINE);
    }
}

impl Program {
    /// The call of the inlined wrapper that a location is in, or else the location itself.
    pub fn outside_wrapper(&self, location: Location) -> Location {
        let call = self.callers[location.line as usize];
        let is_inside = |line: Line| {
            let callers = std::iter::successors(Some(line), |&it| Some(self.callers[it as usize]));
            callers
                .skip(1)
                .take_while(|&it| it != NO_LINE)
                .any(|it| it == call)
        };
        let code = || self.functions.iter().flat_map(|function| &function.code);
        let deeds = code().filter(|it| has_effect(&it.op) && is_inside(it.line));
        let others: HashSet<_> = deeds
            .map(|it| it.line)
            .filter(|&it| it != location.line)
            .collect();
        let is_assembly = code().any(|it| it.line == location.line && needs_assembly(&it.op));
        let allowed = if is_assembly { WRAPPER_LINES - 1 } else { 0 };
        match call != NO_LINE && others.len() <= allowed {
            true => Location {
                line: call,
                ..location
            },
            false => location,
        }
    }
}

fn has_effect(op: &Op) -> bool {
    !matches!(
        op,
        Op::Move
            | Op::Compute(..)
            | Op::Special(_)
            | Op::LocalAddress { .. }
            | Op::Branch(_)
            | Op::Trap
            | Op::Nothing
    )
}

fn needs_assembly(op: &Op) -> bool {
    matches!(
        op,
        Op::BulkCopy(_)
            | Op::Product(_)
            | Op::ExpectBytes(_)
            | Op::Arrive { .. }
            | Op::TestPhase(_)
    )
}
