//! The host code's variables: where each lies, and how large it is.

use std::collections::HashMap;

use addr2line::gimli::{self, AttributeValue, DebuggingInformationEntry, Operation, UnitRef};

use super::{Frame, Reader};

/// No real type is nested deeper.
const DEEPEST_TYPE: usize = 32;

#[derive(Clone, Debug)]
pub(crate) struct Variable {
    pub name: String,
    pub start: u64,
    pub bytes: u64,
    /// For a pointer or an array of pointers, the size of what they point to, or 0 for `void`.
    pub target_bytes: Option<u64>,
}

#[derive(Default)]
pub(super) struct Index {
    globals: Vec<Variable>,
    /// By their function's first instruction, and by what their `start` counts from.
    locals: HashMap<(u64, Base), Vec<Variable>>,
}

/// A function with a widely aligned variable, such as a tensor map, rounds its stack down. Its
/// variables then lie at no fixed distance from the beginning of its frame.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Base {
    Frame,
    StackPointer,
    FramePointer,
}

impl Base {
    /// The base that a local variable's location names, and the distance from there.
    fn of(location: Operation<Reader>) -> Option<(Self, i64)> {
        match location {
            Operation::FrameOffset { offset } => Some((Self::Frame, offset)),
            Operation::RegisterOffset {
                register, offset, ..
            } if cfg!(target_arch = "x86_64") => match register {
                gimli::X86_64::RSP => Some((Self::StackPointer, offset)),
                gimli::X86_64::RBP => Some((Self::FramePointer, offset)),
                _ => None,
            },
            _ => None,
        }
    }
}

type Entry<'a> = DebuggingInformationEntry<Reader<'a>>;

impl Index {
    /// Variables only make findings better, so what cannot be read is left out.
    pub fn new(dwarf: &gimli::Dwarf<Reader>) -> Self {
        let (mut index, mut headers) = (Self::default(), dwarf.units());
        while let Ok(Some(header)) = headers.next() {
            if let Ok(unit) = dwarf.unit(header) {
                index.add(unit.unit_ref(dwarf));
            }
        }
        index
    }

    fn add<'a>(&mut self, unit: UnitRef<Reader<'a>>) {
        // The functions that the current entry lies in, each with its depth in the tree.
        let mut functions: Vec<(isize, u64)> = Vec::new();
        let mut entries = unit.entries();
        while let Ok(Some(entry)) = entries.next_dfs() {
            functions.retain(|(depth, _)| *depth < entry.depth());
            match (entry.tag(), entry.attr_value(gimli::DW_AT_location)) {
                (gimli::DW_TAG_subprogram, _) => {
                    let first = entry.attr_value(gimli::DW_AT_low_pc);
                    let first = first.and_then(|it| unit.attr_address(it).ok()?);
                    functions.push((entry.depth(), first.unwrap_or(0)));
                }
                (
                    gimli::DW_TAG_variable | gimli::DW_TAG_formal_parameter,
                    Some(AttributeValue::Exprloc(location)),
                ) => {
                    let mut steps = location.operations(unit.encoding());
                    let (list, start) = match (steps.next(), steps.next(), functions.last()) {
                        (Ok(Some(Operation::Address { address })), Ok(None), _) => {
                            (&mut self.globals, address)
                        }
                        (Ok(Some(step)), Ok(None), Some(&(_, function))) => {
                            let Some((base, offset)) = Base::of(step) else {
                                continue;
                            };
                            (
                                self.locals.entry((function, base)).or_default(),
                                offset as u64,
                            )
                        }
                        _ => continue,
                    };
                    list.extend(describe(unit, entry, start));
                }
                _ => {}
            }
        }
    }

    pub fn find(&self, address: u64, stack: &[Frame]) -> Option<Variable> {
        let frames = stack.windows(2).flat_map(|pair| {
            let (frame, caller) = (pair[0], pair[1]);
            let bases = [
                (Base::Frame, caller.stack_pointer),
                (Base::StackPointer, frame.stack_pointer),
                (Base::FramePointer, frame.frame_pointer),
            ];
            let list = move |(base, at)| Some((self.locals.get(&(frame.function, base))?, at));
            bases.into_iter().filter_map(list)
        });
        let mut all = frames
            .chain([(&self.globals, 0)])
            .flat_map(|(list, base)| list.iter().map(move |it| (it, base.wrapping_add(it.start))));
        let (variable, start) = all.find(|(it, start)| address.wrapping_sub(*start) < it.bytes)?;
        Some(Variable {
            start,
            ..variable.clone()
        })
    }
}

fn describe<'a>(unit: UnitRef<Reader<'a>>, entry: &Entry<'a>, start: u64) -> Option<Variable> {
    let name = unit
        .attr_string(entry.attr_value(gimli::DW_AT_name)?)
        .ok()?;
    let mut its_type = type_of(unit, entry)?;
    let bytes = size(unit, &its_type, DEEPEST_TYPE)?;
    if its_type.tag() == gimli::DW_TAG_array_type {
        its_type = type_of(unit, &its_type)?;
    }
    let target = || type_of(unit, &its_type).and_then(|it| size(unit, &it, DEEPEST_TYPE));
    Some(Variable {
        name: name.to_string_lossy().into_owned(),
        start,
        bytes,
        target_bytes: (its_type.tag() == gimli::DW_TAG_pointer_type).then(|| target().unwrap_or(0)),
    })
}

/// An entry's type, without `typedef`, `const` and their like.
fn type_of<'a>(unit: UnitRef<Reader<'a>>, entry: &Entry<'a>) -> Option<Entry<'a>> {
    use gimli::{DW_TAG_const_type, DW_TAG_restrict_type, DW_TAG_typedef, DW_TAG_volatile_type};
    let step = |entry: &Entry<'a>| match entry.attr_value(gimli::DW_AT_type)? {
        AttributeValue::UnitRef(offset) => unit.entry(offset).ok(),
        _ => None,
    };
    let wrappers = [
        DW_TAG_typedef,
        DW_TAG_const_type,
        DW_TAG_volatile_type,
        DW_TAG_restrict_type,
    ];
    let mut chain = std::iter::successors(step(entry), step).take(DEEPEST_TYPE);
    chain.find(|it| !wrappers.contains(&it.tag()))
}

/// An array whose length is only known at run time has no size.
fn size<'a>(unit: UnitRef<Reader<'a>>, its_type: &Entry<'a>, depth: usize) -> Option<u64> {
    if its_type.tag() != gimli::DW_TAG_array_type {
        return its_type.attr_value(gimli::DW_AT_byte_size)?.udata_value();
    }
    let mut bytes = size(unit, &type_of(unit, its_type)?, depth.checked_sub(1)?)?;
    let mut tree = unit.entries_tree(Some(its_type.offset())).ok()?;
    let mut dimensions = tree.root().ok()?.children();
    while let Some(dimension) = dimensions.next().ok()? {
        let last = dimension
            .entry()
            .attr_value(gimli::DW_AT_upper_bound)?
            .udata_value()?;
        bytes = bytes.checked_mul(last.checked_add(1)?)?;
    }
    Some(bytes)
}
