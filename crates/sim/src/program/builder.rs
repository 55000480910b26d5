//! Walks a function's statements: scopes, declarations, labels and lines.

use super::link::{Linker, TooLarge};
use super::{
    CODE_LIMIT, Function, Instruction, Line, NO_LINE, Op, Register, flow, mbarrier, membership,
    registers, speculation, waits, wrappers,
};
use crate::ptx::{self, Operand, Position, Space, Statement};
use std::collections::{BTreeSet, HashMap};
use std::ops::Range;

/// The most bytes of parameters and local memory in one frame, for each thread, as on a GPU.
const LOCAL_LIMIT: u32 = 512 << 10;
/// The deepest nest of inlined calls that is followed.
const INLINING_LIMIT: usize = 64;
/// Until [`registers::compact`] has run, registers are numbered from here.
pub const VIRTUAL: Register = LOCAL_LIMIT / 4;

/// What a name stands for.
#[derive(Clone, Copy)]
pub enum Named<'s, 'a> {
    /// Its low row, and its size in bytes, which is 0 for a predicate. A high row may follow.
    Register(Register, u32),
    /// A parameter or local variable, and the byte of the frame where it starts.
    Local(&'s ptx::Variable<'a>, u32),
    Address(u64),
    /// An index into [`Builder::labels`].
    Label(usize),
    Targets(&'s [&'a str]),
}

#[derive(Default)]
struct Scope<'s, 'a> {
    names: HashMap<&'a str, Named<'s, 'a>>,
    /// The prefixes of numbered registers, and the size of those.
    families: HashMap<&'a str, u32>,
    /// The bytes of the frame that were taken when it opened.
    outer_bytes: u32,
}

pub struct Builder<'l, 's, 'a> {
    pub linker: &'l mut Linker<'a>,
    pub function: Function,
    /// The guard of the PTX instruction being decoded.
    pub guard: Option<(Register, bool)>,
    /// Whether the next instruction begins a loop that must not be unrolled.
    is_rolled: bool,
    /// The flag that `add.cc` and its kin pass on.
    pub carry: Register,
    /// The one variable in which the compiler has packed all local arrays, and its start.
    pub depot: Option<(&'s ptx::Variable<'a>, u32)>,
    /// Where in the depot those arrays start.
    pub depot_starts: BTreeSet<u32>,
    /// The index of each local array, by its start in the frame and its size.
    pub arrays: HashMap<(u32, u32), usize>,
    scopes: Vec<Scope<'s, 'a>>,
    /// The instruction that each label stands before.
    labels: Vec<usize>,
    line: Line,
    /// The line that each position was last found to belong to.
    inlined: HashMap<Position, Line>,
    /// The inlined calls that the code is in, as the debug sections tell: their ends and lines.
    calls: Vec<(&'a str, Line)>,
    local_bytes: u32,
    next_register: Register,
}

impl<'l, 's, 'a> Builder<'l, 's, 'a> {
    pub fn build(
        linker: &'l mut Linker<'a>,
        source: &'s ptx::Function<'a>,
    ) -> Result<Function, TooLarge> {
        let &ptx::Function {
            name,
            is_kernel,
            max_threads,
            cluster,
            needs_cluster,
            max_cluster,
            ..
        } = source;
        linker.shared_end = 0;
        let mut builder = Builder {
            linker,
            function: Function {
                name: name.to_owned(),
                is_kernel,
                max_threads,
                cluster,
                needs_cluster,
                max_cluster,
                ..Function::default()
            },
            guard: None,
            is_rolled: false,
            carry: VIRTUAL,
            depot: None,
            depot_starts: source.body.iter().filter_map(depot_start).collect(),
            arrays: HashMap::new(),
            scopes: Vec::new(),
            labels: Vec::new(),
            line: NO_LINE,
            inlined: HashMap::new(),
            calls: Vec::new(),
            local_bytes: 0,
            next_register: VIRTUAL + 1,
        };
        builder.open(&source.body);
        for result in &source.results {
            let rows = builder.declare_local(result)?;
            builder.function.results.extend(rows);
        }
        for parameter in &source.parameters {
            let rows = builder.declare_local(parameter)?;
            builder.function.parameters.extend(rows);
            builder.function.parameter_bytes.push(parameter.bytes);
        }
        let mut subscripts = builder.subscripts(source);
        for (index, statement) in source.body.iter().enumerate() {
            for subscript in subscripts.remove(&index).unwrap_or_default() {
                builder.check_subscript(subscript);
            }
            builder.statement(statement, &source.body[index + 1..])?;
            if builder.linker.is_full() {
                return Err(format!("{CODE_LIMIT} instructions"));
            }
        }
        builder.emit(Op::Return, [], []);

        let Builder {
            linker,
            mut function,
            labels,
            next_register,
            ..
        } = builder;
        for target in function
            .code
            .iter_mut()
            .flat_map(|instruction| instruction.op.targets())
        {
            *target = labels[*target];
        }
        registers::drop_unread_results(&mut function);
        registers::find_polls(&mut function);
        registers::find_guesses(&mut function, &linker.swaps);
        mbarrier::find_waits(&mut function.code);
        let blocks = flow::blocks(&mut function.code);
        let is_brief = registers::brevity(&function, &blocks, next_register);
        speculation::separate_checks(&mut function, &blocks, &linker.program.opcodes, is_brief);
        let blocks = flow::blocks(&mut function.code);
        flow::rank(&mut function.code, &blocks);
        waits::find(&mut function);
        membership::find_assumptions(&mut function);
        registers::compact(
            &mut function,
            &blocks,
            next_register,
            !linker.program.is_for_excerpts,
        );
        registers::place_literals(&mut function, &linker.literal_rows);
        if linker.program.is_for_hopper {
            wrappers::hide_if_wrapper(&mut function);
        }
        Ok(function)
    }

    fn statement(
        &mut self,
        statement: &'s Statement<'a>,
        rest: &'s [Statement<'a>],
    ) -> Result<(), TooLarge> {
        match statement {
            Statement::Open => self.open(rest),
            Statement::Close => {
                self.local_bytes = self.scopes.pop().map_or(0, |scope| scope.outer_bytes)
            }
            Statement::Declare(variable) => self.declare(variable)?,
            Statement::Targets(name, labels) => self.bind(name, Named::Targets(labels)),
            Statement::Location(position, caller) => self.locate(*position, *caller),
            Statement::Rolled => self.is_rolled = true,
            Statement::Label(name) => {
                self.follow_inlining(name);
                if let Some(Named::Label(label)) = self.look_up(name) {
                    // Lanes reconverge at branches, so falling into a label must be one too.
                    let last = self.function.code.last();
                    if !last.is_some_and(|last| last.op.jumps() && last.guard.is_none()) {
                        self.emit(Op::Branch(label), [], []);
                    }
                    self.labels[label] = self.function.code.len();
                }
            }
            Statement::Instruction {
                guard,
                opcode,
                operands,
            } => {
                let start = self.function.code.len();
                let decoded = operands
                    .as_ref()
                    .and_then(|operands| self.decode(guard, opcode, operands));
                if decoded.is_none() {
                    self.function.code.truncate(start);
                    self.emit(
                        Op::Unsupported(format!("the instruction `{opcode}`").into()),
                        [],
                        [],
                    );
                } else if self.function.code.len() == start {
                    self.emit(Op::Nothing, [], []);
                }
                self.function.code[start].opcode = Some(self.linker.opcode(opcode));
                self.guard = None;
            }
        }
        Ok(())
    }

    /// Opens a scope, whose labels are known before they are reached.
    fn open(&mut self, body: &[Statement<'a>]) {
        self.scopes.push(Scope {
            outer_bytes: self.local_bytes,
            ..Scope::default()
        });
        let mut depth = 0;
        for statement in body {
            match statement {
                Statement::Open => depth += 1,
                Statement::Close if depth == 0 => break,
                Statement::Close => depth -= 1,
                Statement::Label(name) if depth == 0 => {
                    self.bind(name, Named::Label(self.labels.len()));
                    self.labels.push(0);
                }
                _ => {}
            }
        }
    }

    /// Moves to the innermost line of the main file that `position` was inlined into.
    fn locate(&mut self, position @ [file, line, _]: Position, caller: Option<Position>) {
        if line == 0 && caller.is_none() {
            return;
        }
        let caller = match caller {
            Some(caller @ [file, line, _]) => match self.inlined.get(&caller) {
                Some(&known) => known,
                None => self.linker.line(file, line),
            },
            None => self.innermost_call(),
        };
        self.line = self.linker.inlined_line(file, line, caller);
        self.inlined.insert(position, self.line);
        if self.function.line == NO_LINE {
            self.function.line = self.line;
        }
    }

    fn innermost_call(&self) -> Line {
        self.calls.last().map_or(NO_LINE, |&(_, line)| line)
    }

    /// Leaves the inlined calls that end at a label, and enters those that begin there.
    fn follow_inlining(&mut self, label: &str) {
        if let Some(ended) = self.calls.iter().position(|&(end, _)| end == label) {
            self.calls.truncate(ended);
        }
        for call in self
            .linker
            .declarations
            .inlined
            .remove(label)
            .unwrap_or_default()
        {
            if call.end != label && self.calls.len() < INLINING_LIMIT {
                let (file, line) = call.position;
                let line = self.linker.inlined_line(file, line, self.innermost_call());
                self.calls.push((call.end, line));
            }
        }
    }

    fn declare(&mut self, variable: &'s ptx::Variable<'a>) -> Result<(), TooLarge> {
        match (variable.space, self.scopes.last_mut()) {
            (Space::Register, Some(scope)) if variable.numbered => {
                scope.families.insert(variable.name, variable.bytes);
            }
            (Space::Register, _) => {
                let register = self.named_register(variable.name, variable.bytes);
                self.bind(variable.name, register);
            }
            (Space::Local | Space::Parameter, _) => _ = self.declare_local(variable)?,
            _ => {
                let address = self.linker.allocate(variable)?;
                self.bind(variable.name, Named::Address(address));
            }
        }
        Ok(())
    }

    /// Gives a variable its rows at the bottom of the frame.
    fn declare_local(
        &mut self,
        variable: &'s ptx::Variable<'a>,
    ) -> Result<Range<Register>, TooLarge> {
        let start = self.local_bytes.next_multiple_of(variable.align.max(4));
        self.local_bytes = start.saturating_add(variable.bytes);
        if self.local_bytes > LOCAL_LIMIT || self.function.parameters.len() > VIRTUAL as usize {
            return Err(format!(
                "{} KiB of local memory for a thread",
                LOCAL_LIMIT >> 10
            ));
        }
        let rows = start / 4..self.local_bytes.div_ceil(4);
        self.function.rows = self.function.rows.max(rows.end as usize + 1);
        match variable.space {
            Space::Register => {
                self.bind(variable.name, Named::Register(rows.start, variable.bytes))
            }
            _ => self.bind(variable.name, Named::Local(variable, start)),
        }
        if variable.name.starts_with("__local_depot") {
            self.depot = Some((variable, start));
        }
        Ok(rows)
    }

    fn bind(&mut self, name: &'a str, meaning: Named<'s, 'a>) {
        if let Some(scope) = self.scopes.last_mut() {
            scope.names.insert(name, meaning);
        }
    }

    pub fn look_up(&mut self, name: &'a str) -> Option<Named<'s, 'a>> {
        let family = name.trim_end_matches(|c: char| c.is_ascii_digit());
        for depth in (0..self.scopes.len()).rev() {
            if let Some(&named) = self.scopes[depth].names.get(name) {
                return Some(named);
            }
            if let Some(&bytes) = self.scopes[depth]
                .families
                .get(family)
                .filter(|_| family != name)
            {
                let register = self.named_register(name, bytes);
                self.scopes[depth].names.insert(name, register);
                return Some(register);
            }
        }
        self.linker
            .symbols
            .get(name)
            .map(|&address| Named::Address(address))
    }

    fn named_register(&mut self, name: &str, bytes: u32) -> Named<'s, 'a> {
        let [low, _] = self.temporaries();
        let registers = &self.linker.declarations.in_registers;
        if !registers.is_empty()
            && let Some(declared) = registers.get(&(self.function.name.clone(), name.to_owned()))
        {
            let (variable, (file, line)) = (declared.name.as_str().into(), declared.position);
            self.function
                .names
                .insert(low, (variable, self.linker.line(file, line)));
        }
        Named::Register(low, bytes)
    }

    pub fn temporaries<const COUNT: usize>(&mut self) -> [Register; COUNT] {
        std::array::from_fn(|_| {
            self.next_register += 1;
            self.next_register - 1
        })
    }

    pub fn emit(
        &mut self,
        mut op: Op,
        inputs: impl Into<Box<[Register]>>,
        outputs: impl Into<Box<[Register]>>,
    ) {
        let (inputs, outputs, guard, line) = (inputs.into(), outputs.into(), self.guard, self.line);
        self.linker.size += 1 + (inputs.len() + outputs.len() + op.targets().len()) / 32;
        let instruction = Instruction {
            op,
            guard,
            inputs,
            outputs,
            line,
            opcode: None,
            rank: 0,
            loop_end: 0,
            is_rolled: std::mem::take(&mut self.is_rolled),
        };
        self.function.code.push(instruction);
    }
}

/// Whether a register points at the depot, in the generic or in the local space.
pub fn is_stack_pointer(name: &str) -> bool {
    name == "%SP" || name == "%SPL"
}

/// The compiler takes the address of a whole local variable, and of nothing else, with
/// `add.u64 result, %SP, start`.
fn depot_start(statement: &Statement) -> Option<u32> {
    let Statement::Instruction {
        opcode, operands, ..
    } = statement
    else {
        return None;
    };
    stack_offset(opcode, operands.as_deref()?)
}

/// The `start` of such an instruction.
pub fn stack_offset(opcode: &str, operands: &[Operand]) -> Option<u32> {
    match (opcode, operands) {
        ("add.u64", &[_, Operand::Name(base, 0), Operand::Integer(start)])
            if is_stack_pointer(base) =>
        {
            start.try_into().ok()
        }
        _ => None,
    }
}
