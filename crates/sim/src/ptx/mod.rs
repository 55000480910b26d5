//! PTX as it is written: its tokens, its syntax tree and its debug sections.

pub mod debug;
mod lexer;
mod opcode;
mod parser;
pub mod shapes;
pub mod subscripts;
mod variables;

pub use opcode::{Class, Opcode, Type};
pub use parser::parse;

use std::collections::BTreeMap;

/// A module.
#[derive(Debug, Default)]
pub struct Source<'a> {
    /// The number of its `.target`, as in 90 for `sm_90a`.
    pub target: u32,
    /// The names given by `.file`.
    pub files: BTreeMap<u32, String>,
    pub variables: Vec<Variable<'a>>,
    /// The functions that have a body.
    pub functions: Vec<Function<'a>>,
    pub sections: BTreeMap<&'a str, Data<'a>>,
}

/// A state space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Space {
    Generic,
    Global,
    Constant,
    Shared,
    Local,
    Parameter,
    Register,
}

/// Bytes, some of which stand for the address of a symbol.
#[derive(Debug, Default)]
pub struct Data<'a> {
    /// Where a symbol stands, these hold the number added to it.
    pub bytes: Vec<u8>,
    /// The symbols, by their position in `bytes`.
    pub symbols: BTreeMap<usize, &'a str>,
}

/// A declared variable, parameter or register.
#[derive(Debug)]
pub struct Variable<'a> {
    pub name: &'a str,
    pub space: Space,
    pub align: u32,
    /// Zero for an array of unknown length.
    pub bytes: u32,
    /// Whether it is declared as `name<count>`, which stands for `name0`, `name1` and so on.
    pub numbered: bool,
    pub initial: Data<'a>,
}

/// A kernel or a device function.
#[derive(Debug)]
pub struct Function<'a> {
    pub name: &'a str,
    pub is_kernel: bool,
    pub results: Vec<Variable<'a>>,
    pub parameters: Vec<Variable<'a>>,
    /// The most threads of a block, from `__launch_bounds__`.
    pub max_threads: Option<u64>,
    /// The sides of a cluster, from `__cluster_dims__`, and whether it has that attribute at all.
    pub cluster: Option<[u32; 3]>,
    pub needs_cluster: bool,
    /// The most blocks of a cluster, from `__launch_bounds__`.
    pub max_cluster: Option<u32>,
    pub body: Vec<Statement<'a>>,
}

/// A file's number, a line and a column.
pub type Position = [u32; 3];

/// One item of a function's body.
#[derive(Debug)]
pub enum Statement<'a> {
    Open,
    Close,
    Label(&'a str),
    /// The loop that begins here must not be unrolled.
    Rolled,
    Declare(Variable<'a>),
    /// A `.loc`, and the call that it was inlined at.
    Location(Position, Option<Position>),
    /// A named list of labels, for `brx.idx`.
    Targets(&'a str, Vec<&'a str>),
    Instruction {
        guard: Option<Operand<'a>>,
        opcode: &'a str,
        /// `None` if they have a form that the parser does not know.
        operands: Option<Vec<Operand<'a>>>,
    },
}

/// An instruction's operand.
#[derive(Clone, Debug, PartialEq)]
pub enum Operand<'a> {
    /// A register, label or symbol, and a number added to it.
    Name(&'a str, i64),
    /// `!p`
    Not(&'a str),
    Integer(i64),
    /// The bits of an `f32`.
    Single(u32),
    Double(f64),
    /// `[name + offset]`. In `[map, {x, y}]` it holds the list of all three.
    Address(Box<Operand<'a>>),
    /// `{a, b}`, `(a, b)` or `a|b`
    List(Vec<Operand<'a>>),
}

impl Operand<'_> {
    /// The members of a list; any other operand is a list of one.
    pub fn members(&self) -> &[Self] {
        match self {
            Operand::List(members) => members,
            single => std::slice::from_ref(single),
        }
    }

    /// The bits of a literal, where a value of type `ty` is wanted.
    pub fn literal(&self, ty: Type) -> Option<u64> {
        let float = ty.class == Class::Float;
        Some(match *self {
            Operand::Integer(value) if ty == Type::PREDICATE => u64::from(value != 0),
            Operand::Integer(value) => value as u64,
            Operand::Single(bits) if float && ty.bits == 64 => {
                f64::from(f32::from_bits(bits)).to_bits()
            }
            Operand::Single(bits) => bits.into(),
            Operand::Double(value) if ty.bits == 32 => (value as f32).to_bits().into(),
            Operand::Double(value) => value.to_bits(),
            _ => return None,
        })
    }
}
