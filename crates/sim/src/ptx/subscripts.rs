//! The inner subscripts of arrays with several dimensions, in code that is not optimised.
//!
//! There `tile[y][x]` is the array plus `y` times the size of a row, plus `x` times the size of an
//! element. A pointer that was made of `&tile[y][0]` may roam over later rows, and so is left alone.

use super::{Function, Operand, Statement};
use std::collections::HashMap;

/// The most subscripts of one access that are checked.
const RANK_LIMIT: usize = 4;

/// An index into a row.
#[derive(Clone, Copy)]
pub struct Subscript<'a> {
    /// The registers with the row's address, and with the index times `step`.
    pub row: &'a str,
    pub offset: &'a str,
    pub row_bytes: u32,
    pub step: u32,
}

/// An address that was last moved by an index.
struct Indexed<'a> {
    step: u32,
    /// The file and the line where that happened.
    place: [u32; 2],
    subscripts: Vec<Subscript<'a>>,
}

/// The subscripts of each statement that accesses memory, by its index. `is_variable` tells whether
/// the source has a name for a register.
pub fn find<'a>(
    function: &Function<'a>,
    is_variable: impl Fn(&str) -> bool,
) -> HashMap<usize, Vec<Subscript<'a>>> {
    let (mut steps, mut addresses) = (HashMap::<&str, u32>::new(), HashMap::<&str, Indexed>::new());
    let (mut found, mut place) = (HashMap::new(), [0; 2]);
    for (index, statement) in function.body.iter().enumerate() {
        let (opcode, operands) = match statement {
            Statement::Location([file, line @ (1..), _], _) => {
                place = [*file, *line];
                continue;
            }
            Statement::Instruction {
                guard: None,
                opcode,
                operands: Some(operands),
            } => (*opcode, &operands[..]),
            _ => continue,
        };
        match (opcode, operands) {
            ("cvt.s64.s32" | "cvt.u64.u32", &[Operand::Name(result, _), _]) => {
                _ = steps.insert(result, 1)
            }
            ("shl.b64", &[Operand::Name(result, _), _, Operand::Integer(shift @ 0..31)]) => {
                _ = steps.insert(result, 1 << shift)
            }
            // The compiler scales by a power of two with a shift, so such a product is the source's own.
            (
                "mul.lo.s64",
                &[
                    Operand::Name(result, _),
                    _,
                    Operand::Integer(step @ 1..0x8000_0000),
                ],
            ) if step.count_ones() > 1 => _ = steps.insert(result, step as u32),
            (
                "add.s64",
                &[
                    Operand::Name(result, _),
                    Operand::Name(row, 0),
                    Operand::Name(offset, 0),
                ],
            ) => {
                let Some(&step) = steps.get(offset) else {
                    continue;
                };
                let is_row = |outer: &&Indexed| {
                    outer.place == place
                        && outer.step > step
                        && outer.step.is_multiple_of(step)
                        && outer.subscripts.len() < RANK_LIMIT
                };
                let outer = addresses
                    .get(row)
                    .filter(is_row)
                    .filter(|_| !is_variable(row));
                let subscripts = outer.map_or(Vec::new(), |outer| {
                    [
                        &outer.subscripts[..],
                        &[Subscript {
                            row,
                            offset,
                            row_bytes: outer.step,
                            step,
                        }],
                    ]
                    .concat()
                });
                addresses.insert(
                    result,
                    Indexed {
                        step,
                        place,
                        subscripts,
                    },
                );
            }
            _ => {
                let address = accessed(opcode, operands, &function.body[index..])
                    .and_then(|name| addresses.get(name));
                if let Some(address) = address.filter(|it| !it.subscripts.is_empty()) {
                    found.insert(index, address.subscripts.clone());
                }
            }
        }
    }
    found
}

/// The register with the address that an instruction accesses, or hands to an atomic function.
fn accessed<'a>(opcode: &str, operands: &[Operand<'a>], rest: &[Statement]) -> Option<&'a str> {
    if opcode == "st.param.b64" {
        let call = rest.iter().take(16).find_map(|statement| match statement {
            Statement::Instruction {
                opcode, operands, ..
            } if opcode.starts_with("call") => operands.as_ref(),
            _ => None,
        })?;
        let is_atomic = call
            .iter()
            .any(|it| matches!(it, Operand::Name(name, _) if name.contains("tomic")));
        return match operands {
            &[_, Operand::Name(pointer, 0)] if is_atomic => Some(pointer),
            _ => None,
        };
    }
    operands.iter().find_map(|operand| match operand {
        Operand::Address(address) => match **address {
            Operand::Name(pointer, _) => Some(pointer),
            _ => None,
        },
        _ => None,
    })
}
