//! What the functions of a module share: symbols, literals, lines and opcodes.

use super::builder::Builder;
use super::layout::{Layout, RESERVED_BYTES};
use super::{CODE_LIMIT, LITERAL, Line, NO_LINE, Program, RESERVED_SHARED, Register, Variable};
use crate::lanes::Row;
use crate::memory::Array;
use crate::memory::address::{self, Area};
use crate::ptx::debug::{self, Declarations};
use crate::ptx::{self, Source, Space, Statement};
use crate::{Architecture, MEMORY_LIMIT, Site};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

/// The limit that a module is past.
pub type TooLarge = String;

/// The width of all banks of shared memory together.
const BANK_BYTES: u32 = 128;

/// How a module fits into a whole program.
pub struct Placement<'p> {
    /// Whether a file is the program's own, and not a library's header.
    pub own: &'p dyn Fn(&str) -> bool,
    /// Gives a variable its buffer, if there is room.
    pub slot: &'p mut dyn FnMut(&Variable) -> Option<usize>,
}

pub struct Linker<'a> {
    placement: Option<Placement<'a>>,
    pub program: Program,
    pub declarations: Declarations<'a>,
    /// The address of each variable and function of the module.
    pub symbols: HashMap<&'a str, u64>,
    /// The functions that wrap a compare-and-swap, such as `atomicCAS` and `__usAtomicCAS`.
    pub swaps: HashSet<usize>,
    /// The files whose lines findings and counts name, by number.
    own_files: HashMap<u32, String>,
    /// The values of each literal, and the reverse.
    pub literal_rows: Vec<Row>,
    literals: HashMap<Row, Register>,
    lines: HashMap<(u32, u32, Line), Line>,
    opcodes: HashMap<&'a str, u32>,
    /// The bytes of static shared arrays so far in the scope being read.
    pub shared_end: u32,
    /// Only a module for Hopper has one.
    layout: Option<Layout>,
    /// The instructions so far, those with very many operands counting as several.
    pub size: usize,
}

/// Decodes a module.
pub fn link<'a>(
    source: &Source<'a>,
    placement: Option<Placement<'a>>,
    is_for_excerpts: bool,
) -> Result<Program, TooLarge> {
    let own_files = match &placement {
        Some(Placement { own, .. }) => {
            let files = source.files.clone().into_iter();
            files.filter(|(_, name)| own(name)).collect()
        }
        None => main_file(source).into_iter().collect(),
    };
    let is_for_hopper = source.target >= Architecture::Hopper.number();
    let mut linker = Linker {
        program: Program {
            is_linked: placement.is_some(),
            is_for_hopper,
            is_for_excerpts,
            sites: vec![None],
            callers: vec![NO_LINE],
            is_unoptimised: source.sections.contains_key(".debug_info"),
            ..Program::default()
        },
        declarations: debug::declarations(source),
        symbols: HashMap::new(),
        swaps: HashSet::new(),
        own_files,
        placement,
        literal_rows: Vec::new(),
        literals: HashMap::new(),
        lines: HashMap::new(),
        opcodes: HashMap::new(),
        shared_end: 0,
        layout: is_for_hopper.then(|| Layout::new(source)),
        size: 0,
    };
    linker.literal(0);
    for function in &source.functions {
        for (name, declared) in ptx::shapes::infer(function, linker.program.is_unoptimised) {
            linker
                .declarations
                .in_memory
                .entry((name, 0))
                .or_insert(declared);
        }
    }
    let reserved = Array {
        name: "reserved shared memory".into(),
        bytes: RESERVED_BYTES,
        ..Array::default()
    };
    let fixed = [Arc::default(), Arc::new(reserved)];
    linker.program.shared.extend(fixed.map(|array| Variable {
        array,
        ..Variable::default()
    }));
    linker.symbols.insert(
        "%reserved_smem_offset_1",
        address::base(Area::Shared, RESERVED_SHARED),
    );
    for (index, function) in source.functions.iter().enumerate() {
        linker
            .symbols
            .insert(function.name, address::base(Area::Function, index));
        linker
            .swaps
            .extend(function.name.contains("tomicCAS").then_some(index));
    }
    for variable in &source.variables {
        let address = linker.allocate(variable)?;
        linker.symbols.insert(variable.name, address);
    }
    source
        .variables
        .iter()
        .for_each(|variable| linker.relocate(variable));

    for function in &source.functions {
        let function = Builder::build(&mut linker, function)?;
        linker.program.functions.push(function);
    }
    let variables = linker.program.variables.iter();
    if !linker.program.is_linked
        && variables
            .map(|variable| u64::from(variable.array.bytes))
            .sum::<u64>()
            > MEMORY_LIMIT as u64
    {
        return Err(format!("{} MiB of variables", MEMORY_LIMIT >> 20));
    }
    Ok(linker.program)
}

/// The file in which the first kernel begins. Its number varies: `-G` counts headers first.
fn main_file(source: &Source) -> Option<(u32, String)> {
    let kernels = source
        .functions
        .iter()
        .filter(|function| function.is_kernel);
    kernels
        .flat_map(|kernel| &kernel.body)
        .find_map(|statement| match statement {
            Statement::Location([file, ..], _) => Some((*file, source.files.get(file)?.clone())),
            _ => None,
        })
}

impl<'a> Linker<'a> {
    pub fn is_full(&self) -> bool {
        // One statement can add a few dozen lines.
        self.size.max(2 * self.program.sites.len()) >= CODE_LIMIT
    }

    /// Makes room for a global, constant or shared variable, and gives its address.
    pub fn allocate(&mut self, variable: &ptx::Variable<'a>) -> Result<u64, TooLarge> {
        let array = self.array(variable, 0, variable.bytes);
        let (space, initial) = (variable.space, variable.initial.bytes.clone());
        let mut entry = Variable {
            array,
            initial,
            symbol: variable.name.to_owned(),
            ..Variable::default()
        };
        let (area, table, limit) = match space {
            Space::Shared => (
                Area::Shared,
                &mut self.program.shared,
                address::SHARED_ARRAYS,
            ),
            Space::Constant => (
                Area::Constant,
                &mut self.program.variables,
                address::INDICES,
            ),
            _ => (Area::Global, &mut self.program.variables, address::INDICES),
        };
        let start = self
            .layout
            .as_ref()
            .filter(|_| space == Space::Shared)
            .map(|it| it.start(variable));
        entry.phase = start.unwrap_or(0);
        if space == Space::Shared && variable.bytes == 0 {
            if table[0].array.name.is_empty() {
                table[0] = entry;
            }
            return Ok(address::base(area, 0) + u64::from(table[0].phase));
        } else if space == Space::Shared && start.is_none() {
            entry.phase = self.shared_end.next_multiple_of(variable.align) % BANK_BYTES;
            self.shared_end = entry.phase + variable.bytes % BANK_BYTES;
        }
        if table.len() == limit {
            return Err(format!("{limit} arrays in one kind of memory"));
        }
        entry.index = match &mut self.placement {
            Some(placement) if space != Space::Shared => {
                (placement.slot)(&entry).ok_or("its memory, with its variables")?
            }
            _ => table.len(),
        };
        let address = address::base(area, entry.index) + u64::from(entry.phase);
        table.push(entry);
        Ok(address)
    }

    /// Describes the `bytes` of `variable` that begin at `start`.
    pub fn array(&self, variable: &ptx::Variable, start: u32, bytes: u32) -> Arc<Array> {
        let mut array = Array {
            bytes,
            ..Array::default()
        };
        if let Some(declared) = self.declarations.in_memory.get(&(variable.name, start)) {
            array.name = declared.name.clone();
            array.element = declared.element;
            array.dimensions = Some(declared.dimensions.clone());
        } else if !matches!(variable.space, Space::Local | Space::Parameter) {
            array.name = debug::demangle(variable.name).to_owned();
            // A wider alignment may only be there for the sake of vector accesses.
            array.element = if variable.align <= 4 {
                variable.align
            } else {
                0
            };
        }
        Arc::new(array)
    }

    /// Fills in the addresses among a variable's initial values.
    fn relocate(&mut self, variable: &ptx::Variable) {
        let Some((Area::Global | Area::Constant, index)) =
            address::split(self.symbols[variable.name])
        else {
            return;
        };
        let mut variables = self.program.variables.iter_mut();
        let Some(Variable { initial, .. }) = variables.find(|known| known.index == index) else {
            return;
        };
        for (&position, symbol) in &variable.initial.symbols {
            let place = initial
                .get_mut(position..)
                .and_then(<[u8]>::first_chunk_mut);
            if let (Some(place), Some(address)) = (place, self.symbols.get(symbol)) {
                *place = u64::from_le_bytes(*place)
                    .wrapping_add(*address)
                    .to_le_bytes();
            }
        }
    }

    /// The row that holds `value` in every lane.
    pub fn literal(&mut self, value: u32) -> Register {
        self.row([value; 32])
    }

    /// The row that holds these values.
    pub fn row(&mut self, values: Row) -> Register {
        *self.literals.entry(values).or_insert_with(|| {
            self.literal_rows.push(values);
            LITERAL + self.literal_rows.len() as u32 - 1
        })
    }

    /// The given line, if it is in one of the program's own files.
    pub fn line(&mut self, file: u32, line: u32) -> Line {
        self.inlined_line(file, line, NO_LINE)
    }

    /// The same, as inlined at `caller`. A line of any other file counts as the caller.
    pub fn inlined_line(&mut self, file: u32, line: u32, caller: Line) -> Line {
        match self.own_files.get(&file) {
            Some(name) if line > 0 => {
                *self.lines.entry((file, line, caller)).or_insert_with(|| {
                    self.program.callers.push(caller);
                    self.program.sites.push(Some(Site {
                        file: name.clone(),
                        line,
                    }));
                    self.program.sites.len() as Line - 1
                })
            }
            _ => caller,
        }
    }

    pub fn opcode(&mut self, text: &'a str) -> u32 {
        *self.opcodes.entry(text).or_insert_with(|| {
            self.program.opcodes.push(text.to_owned());
            self.program.opcodes.len() as u32 - 1
        })
    }
}
