//! Decodes the instructions that touch memory.

use super::builder::{Builder, Named, is_stack_pointer};
use super::operands::Value;
use super::{Access, Atomic, Cache, Check, Op, Register, Role, Scope, Strength, ZERO};
use crate::alu::{self, Spread};
use crate::lanes::Lanes;
use crate::ptx::debug::Declared;
use crate::ptx::subscripts::Subscript;
use crate::ptx::{self, Opcode, Operand, Space, Type};
use std::collections::HashMap;
use std::sync::Arc;

/// Takes the opcode's scope. That of a cluster counts as the device's.
pub fn scope(opcode: &mut Opcode) -> Scope {
    match opcode.choose(&["cta", "cluster", "gpu", "gl", "sys"]) {
        Some("cta") => Scope::Block,
        _ => Scope::Device,
    }
}

/// A plain access by every lane.
pub fn weak(space: Space, bytes: u32) -> Access {
    Access {
        space,
        bytes,
        offset: 0,
        is_short: false,
        strength: Strength::Weak,
        cache: Cache::Usual,
        acquires: false,
        lanes: Lanes::ALL,
        role: Role::Whole,
    }
}

impl<'a> Builder<'_, '_, 'a> {
    pub fn load(&mut self, opcode: &mut Opcode, operands: &[Operand<'a>]) -> Option<()> {
        let [values, address, ..] = operands else {
            return None;
        };
        let (ty, members) = (opcode.only_type()?, values.members());
        let mut access = self.access(opcode, ty, members.len())?;
        if let Some(words) = self.rows_at(address, access.bytes) {
            words.iter().for_each(|&row| _ = self.name_row(row));
            return self.unpack(members, ty, &words);
        }
        let address = self.address(address, &mut access)?;
        let count = access.bytes.div_ceil(4) as usize;
        let registers: Option<Vec<_>> = members
            .iter()
            .map(|member| self.destination(member))
            .collect();
        let registers = registers?.concat();
        if ty.bits >= 32 && registers.len() == count {
            self.emit(Op::Load(access), address, registers);
            return Some(());
        }
        let words = &self.temporaries::<4>()[..count];
        self.emit(Op::Load(access), address, words);
        self.unpack(members, ty, words)
    }

    pub fn store(&mut self, opcode: &mut Opcode, operands: &[Operand<'a>]) -> Option<()> {
        let [address, values, ..] = operands else {
            return None;
        };
        if opcode.take("async") {
            return self.store_and_deliver(opcode, operands);
        }
        let (ty, members) = (opcode.only_type()?, values.members());
        let mut access = self.access(opcode, ty, members.len())?;
        let words = self.pack(members, ty)?;
        if let Some(rows) = self.rows_at(address, access.bytes) {
            self.emit(Op::Move, words, rows);
        } else {
            let address = self.address(address, &mut access)?;
            self.emit(Op::Store(access), [&address[..], &words].concat(), []);
        }
        Some(())
    }

    /// `atom` and `red`.
    pub fn atomic(&mut self, opcode: &mut Opcode, operands: &[Operand<'a>]) -> Option<()> {
        let (outputs, operands) = match opcode.name {
            "atom" => (self.destination(operands.first()?)?, &operands[1..]),
            _ => (Vec::new(), operands),
        };
        let ty = opcode.only_type()?;
        let mut access = self.access(opcode, ty, 1)?;
        let Strength::Atomic(scope) = access.strength else {
            return None;
        };
        let operations = [
            "add", "min", "max", "and", "or", "xor", "inc", "dec", "exch", "cas",
        ];
        let operation = operations
            .into_iter()
            .find(|operation| opcode.take(operation))?;
        opcode.take("noftz");
        let address = self.address(operands.first()?, &mut access)?;
        let first = self.source(operands.get(1)?, ty)?;
        let second = if operation == "cas" {
            self.source(operands.get(2)?, ty)?
        } else {
            [ZERO; 2]
        };
        // NVIDIA's documents let the block that draws the last ticket read on with no fence.
        access.acquires |=
            matches!(operation, "inc" | "dec") || operation == "add" && first != [ZERO; 2];
        // A single-precision sum flushes subnormals in global memory, and not in shared memory.
        let updates = [
            alu::update(operation, ty, ty == Type::F32)?,
            alu::update(operation, ty, false)?,
        ];
        let spread = match operation {
            "add" if ty.is_integer() => Spread::Upward,
            "and" | "or" | "xor" | "exch" => Spread::InPlace,
            _ => Spread::Everywhere,
        };
        let op = Op::Atomic(Arc::new(Atomic {
            access,
            scope,
            operation,
            spread,
            updates,
        }));
        self.emit(op, [address, first, second].as_flattened(), outputs);
        Some(())
    }

    /// `cp.async` and its waits.
    pub fn copy(&mut self, opcode: &mut Opcode, operands: &[Operand<'a>]) -> Option<()> {
        opcode.take("async").then_some(())?;
        if opcode.take("bulk") {
            return self.bulk(opcode, operands);
        } else if opcode.take("mbarrier") {
            return self.arrival_of_copies(opcode, operands);
        }
        match (
            opcode.choose(&["commit_group", "wait_group", "wait_all"]),
            operands,
        ) {
            (Some("commit_group"), []) => self.emit(Op::CommitCopies, [], []),
            (Some("wait_group"), &[Operand::Integer(groups)]) => {
                self.emit(Op::AwaitCopies(groups.try_into().ok()?), [], []);
            }
            (Some("wait_all"), []) => {
                self.emit(Op::CommitCopies, [], []);
                self.emit(Op::AwaitCopies(0), [], []);
            }
            (
                None,
                [
                    target,
                    source,
                    size @ Operand::Integer(bytes @ (4 | 8 | 16)),
                    rest @ ..,
                ],
            ) => {
                let rest = &rest[..rest
                    .len()
                    .saturating_sub(opcode.take("L2::cache_hint").into())];
                opcode.drop_cache_hints();
                let mut from = weak(opcode.space(), *bytes as u32);
                let mut to = weak(opcode.space(), *bytes as u32);
                let (target, source) = (
                    self.address(target, &mut to)?,
                    self.address(source, &mut from)?,
                );
                let mut read = self.source(rest.first().unwrap_or(size), Type::U32)?;
                if let [Operand::Name(name, _) | Operand::Not(name)] = rest
                    && let Some(Named::Register(_, 0)) = self.look_up(name)
                {
                    let all = self.constant(*bytes as u64);
                    read = self.evaluate("selp.b32", &[[ZERO; 2], all, read])?;
                }
                self.emit(
                    Op::CopyAsync { to, from },
                    [&target[..], &source, &read[..1]].concat(),
                    [],
                );
            }
            _ => return None,
        }
        Some(())
    }

    /// The subscripts that each statement of a function relies on, by the statement's index.
    pub fn subscripts(&self, source: &ptx::Function<'a>) -> HashMap<usize, Vec<Subscript<'a>>> {
        let variables = &self.linker.declarations.in_registers;
        let is_variable =
            |register: &str| variables.contains_key(&(source.name.to_owned(), register.to_owned()));
        match self.linker.program.is_unoptimised {
            true => ptx::subscripts::find(source, is_variable),
            false => HashMap::new(),
        }
    }

    pub fn check_subscript(&mut self, subscript: Subscript<'a>) -> Option<()> {
        let row = self.source(&Operand::Name(subscript.row, 0), Type::U64)?;
        let offset = self.source(&Operand::Name(subscript.offset, 0), Type::U64)?;
        let check = Check::Subscript {
            row_bytes: subscript.row_bytes,
            step: subscript.step,
        };
        self.emit(Op::Check(check), [row, offset].as_flattened(), []);
        Some(())
    }

    /// Takes the modifiers of an access to `count` values. A release is a fence and an access.
    fn access(&mut self, opcode: &mut Opcode, ty: Type, count: usize) -> Option<Access> {
        let declared = opcode.look_up(&[("v2", 2), ("v4", 4)]).unwrap_or(1);
        let bytes = declared as u32 * ty.bits / 8;
        (declared == count && ty.bits >= 8 && bytes <= 16).then_some(())?;
        let caches = [
            ("nc", Cache::ReadOnly),
            ("cg", Cache::Bypassed),
            ("cv", Cache::Bypassed),
        ];
        let cache = opcode.look_up(&caches).unwrap_or(Cache::Usual);
        opcode.drop_cache_hints();
        let scope = scope(opcode);
        let ordering = opcode.choose(&[
            "weak", "volatile", "relaxed", "acquire", "release", "acq_rel",
        ]);
        if let Some("release" | "acq_rel") = ordering {
            self.emit(Op::Fence(scope), [], []);
        }
        let strength = match ordering {
            None if matches!(opcode.name, "atom" | "red") => Strength::Atomic(scope),
            None | Some("weak") => Strength::Weak,
            Some("volatile") => Strength::Volatile,
            Some(_) => Strength::Atomic(scope),
        };
        Some(Access {
            strength,
            cache,
            acquires: matches!(ordering, Some("acquire" | "acq_rel")),
            ..weak(opcode.space(), bytes)
        })
    }

    /// The base of `[base + offset]`. The offset goes into `access`.
    pub fn address(&mut self, operand: &Operand<'a>, access: &mut Access) -> Option<Value> {
        let base = self.base(operand, access)?;
        access.is_short = base[1] == ZERO;
        Some(base)
    }

    fn base(&mut self, operand: &Operand<'a>, access: &mut Access) -> Option<Value> {
        let Operand::Address(address) = operand else {
            return None;
        };
        let Operand::Name(base, offset) = **address else {
            return self.source(address, Type::U64);
        };
        if is_stack_pointer(base)
            && let Some(&last) = self.depot_starts.last()
            && self
                .depot
                .is_some_and(|(depot, _)| offset >= depot.bytes.into())
        {
            return self.depot_address(last, offset - i64::from(last));
        }
        if is_stack_pointer(base)
            && let Some((start, _)) = self.variable_at(offset)
        {
            return self.depot_address(start, offset - i64::from(start));
        }
        access.offset = offset;
        self.source(&Operand::Name(base, 0), Type::U64)
    }

    /// The small variable that a byte of the depot is part of and its start, if the debug sections tell.
    fn variable_at(&self, offset: i64) -> Option<(u32, &Declared)> {
        let ((depot, _), offset) = (self.depot?, u32::try_from(offset).ok()?);
        let variables = &self.linker.declarations.in_memory;
        (0..=offset).rev().take(256).find_map(|start| {
            let declared = variables.get(&(depot.name, start))?;
            (offset - start < declared.bytes()).then_some((start, declared))
        })
    }

    /// Notes which small variable of the depot a row is part of, if the debug sections tell.
    fn name_row(&mut self, row: Register) -> Option<()> {
        let (_, start) = self.depot?;
        let (_, declared) = self.variable_at((4 * row).checked_sub(start)?.into())?;
        let (name, (file, line)) = (declared.name.as_str().into(), declared.position);
        self.function
            .names
            .insert(row, (name, self.linker.line(file, line)));
        Some(())
    }

    /// The rows that an address names, if it is a fixed place in the frame and they are whole.
    fn rows_at(&mut self, operand: &Operand<'a>, bytes: u32) -> Option<Vec<Register>> {
        let Operand::Address(address) = operand else {
            return None;
        };
        let Operand::Name(base, offset) = **address else {
            return None;
        };
        let (variable, start) = match self.look_up(base)? {
            Named::Local(variable, start) => (variable, start),
            _ => self.depot.filter(|_| is_stack_pointer(base))?,
        };
        let offset = u32::try_from(offset)
            .ok()
            .filter(|&offset| offset < variable.bytes)?;
        let fits = bytes >= 4 && offset + bytes <= variable.bytes && offset.is_multiple_of(bytes);
        let first = (start + offset) / 4;
        fits.then(|| (first..first + bytes / 4).collect())
    }
}
