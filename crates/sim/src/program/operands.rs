//! Turns operands into rows.

use super::builder::{Builder, Named};
use super::{LocalArray, Op, Register, Special, ZERO};
use crate::MULTIPROCESSORS;
use crate::alu::wide::{self, Wide};
use crate::alu::{self, Formula};
use crate::memory::address::{self, Area};
use crate::ptx::{self, Class, Opcode, Operand, Type};

/// The low and the high word of a value.
pub type Value = [Register; 2];

impl<'s, 'a> Builder<'_, 's, 'a> {
    pub fn constant(&mut self, value: u64) -> Value {
        [value as u32, (value >> 32) as u32].map(|word| self.linker.literal(word))
    }

    /// Where an operand of type `ty` can be read.
    pub fn source(&mut self, operand: &Operand<'a>, ty: Type) -> Option<Value> {
        let (name, offset) = match *operand {
            Operand::Name(name, offset) => (name, offset),
            Operand::Not(name) => {
                let predicate = self.source(&Operand::Name(name, 0), ty)?;
                return self.evaluate("not.pred", &[predicate]);
            }
            Operand::List(ref members) if members.len() == 1 => {
                return self.source(&members[0], ty);
            }
            _ => return Some(self.constant(operand.literal(ty)?)),
        };
        match self.look_up(name) {
            Some(Named::Register(low, bytes)) => {
                let value = [low, if bytes > 4 { low + 1 } else { ZERO }];
                if offset == 0 {
                    return Some(value);
                }
                let offset = self.constant(offset as u64);
                self.evaluate("add.s64", &[value, offset])
            }
            Some(Named::Address(address)) => {
                match address::split(address)? {
                    (Area::Shared, index) => self.function.shared.insert(index),
                    (Area::Function, index) => self.function.callees.insert(index),
                    _ => false,
                };
                Some(self.constant(address.wrapping_add_signed(offset)))
            }
            Some(Named::Local(variable, start)) => {
                self.local_address(variable, start, 0..variable.bytes, offset)
            }
            Some(_) => None,
            None => {
                let value = self.temporaries();
                let special = special(name)?;
                self.linker.program.uses_workspace |= matches!(special, Special::Workspace(_));
                let op = match name.contains("cluster") && !self.linker.program.is_for_hopper {
                    true => Op::Unsupported(format!("the special register `{name}`").into()),
                    false => Op::Special(special),
                };
                self.emit(op, [], value);
                Some(value)
            }
        }
    }

    /// The low word of an operand.
    pub fn word(&mut self, operand: &Operand<'a>) -> Option<Register> {
        Some(self.source(operand, Type::U32)?[0])
    }

    /// The one or two rows of a register that is written.
    pub fn destination(&mut self, operand: &Operand<'a>) -> Option<Vec<Register>> {
        let &[Operand::Name(name, 0)] = operand.members() else {
            return None;
        };
        match self.look_up(name) {
            Some(Named::Register(low, bytes)) => Some((low..=low + u32::from(bytes > 4)).collect()),
            _ => (name == "_").then(|| self.temporaries::<2>().into()),
        }
    }

    /// The low row of each register of a list that is written.
    pub fn destinations(&mut self, operand: &Operand<'a>) -> Option<Vec<Register>> {
        operand
            .members()
            .iter()
            .map(|member| Some(self.destination(member)?[0]))
            .collect()
    }

    pub fn assign(&mut self, destination: &Operand<'a>, value: Value) -> Option<()> {
        let outputs = self.destination(destination)?;
        self.emit(Op::Move, &value[..outputs.len()], outputs);
        Some(())
    }

    /// Emits a formula on values that are at hand.
    pub fn apply(&mut self, formula: Formula, wide: Option<Wide>, operands: &[Value]) -> Value {
        let result = self.temporaries();
        self.emit(
            Op::Compute(Box::new(formula), wide),
            operands.as_flattened(),
            result,
        );
        result
    }

    /// Emits an arithmetic instruction on values that are at hand.
    pub fn evaluate(&mut self, opcode: &str, operands: &[Value]) -> Option<Value> {
        let formula = alu::formula(&mut Opcode::new(opcode))?;
        let [low, high] = self.temporaries();
        let outputs = if formula.result.bits == 64 {
            vec![low, high]
        } else {
            vec![low]
        };
        let result = [low, outputs.get(1).copied().unwrap_or(ZERO)];
        self.emit(
            Op::Compute(Box::new(formula), wide::find(opcode)),
            operands.as_flattened(),
            outputs,
        );
        Some(result)
    }

    /// The words of a vector whose members have type `ty`.
    pub fn pack(&mut self, members: &[Operand<'a>], ty: Type) -> Option<Vec<Register>> {
        let mut words = Vec::new();
        for (index, member) in members.iter().enumerate() {
            let value = self.source(member, ty)?;
            match (index as u32).wrapping_mul(ty.bits) % 32 {
                0 => words.extend(&value[..ty.bits.div_ceil(32) as usize]),
                start => {
                    let field = [start, ty.bits].map(|number| self.constant(number.into()));
                    let word = [words.pop()?, ZERO];
                    words.push(self.evaluate("bfi.b32", &[value, word, field[0], field[1]])?[0]);
                }
            }
        }
        Some(words)
    }

    /// Sets each member of a vector from `words`, extending it to the size of its register.
    pub fn unpack(&mut self, members: &[Operand<'a>], ty: Type, words: &[Register]) -> Option<()> {
        for (index, member) in members.iter().enumerate() {
            let (word, start) = (
                index * ty.bits as usize / 32,
                index as u64 * u64::from(ty.bits) % 32,
            );
            let mut value = [
                *words.get(word)?,
                if ty.bits == 64 {
                    *words.get(word + 1)?
                } else {
                    ZERO
                },
            ];
            if ty.bits < 32 || (ty.bits == 32 && self.destination(member)?.len() == 2) {
                let extract = move |[word, ..]: [u64; 4]| ty.integer(word >> start) as u64;
                let formula = Formula::new(Type::U64, &[Type::U32], extract);
                let others = u64::from(32 - ty.bits);
                let operands = [value, self.constant(others - start), self.constant(others)];
                let wide = wide::extract(ty.class == Class::Signed);
                value = self.apply(
                    formula.spreading(alu::Spread::Traced),
                    Some(wide),
                    &operands,
                );
            }
            self.assign(member, value)?;
        }
        Some(())
    }

    /// The address of byte `offset` of the array that starts at `start` of the depot.
    pub fn depot_address(&mut self, start: u32, offset: i64) -> Option<Value> {
        let (depot, depot_start) = self.depot.filter(|(depot, _)| start <= depot.bytes)?;
        let declared = self.linker.declarations.in_memory.get(&(depot.name, start));
        let next = self.depot_starts.range(start + 1..).next().copied();
        let end = match declared.map(|declared| declared.bytes()) {
            Some(bytes @ 1..) => start.saturating_add(bytes),
            _ => next.unwrap_or(depot.bytes),
        };
        self.local_address(depot, depot_start, start..end.min(depot.bytes), offset)
    }

    /// The address of byte `offset` of the array that is `part` of a variable.
    fn local_address(
        &mut self,
        variable: &ptx::Variable,
        variable_start: u32,
        part: std::ops::Range<u32>,
        offset: i64,
    ) -> Option<Value> {
        let (start, bytes) = (variable_start + part.start, part.end - part.start);
        let array = *self.arrays.entry((start, bytes)).or_insert_with(|| {
            let array = self.linker.array(variable, part.start, bytes);
            // Where an array lies in an unoptimised frame is chance. The optimiser aligns it for its accesses.
            let phase = if self.linker.program.is_unoptimised {
                start % 4
            } else {
                start
            };
            self.function.arrays.push(LocalArray {
                array,
                start,
                phase,
            });
            self.function.arrays.len() - 1
        });
        let address = self.temporaries();
        self.emit(Op::LocalAddress { array, offset }, [], address);
        (array < address::LOCAL_ARRAYS).then_some(address)
    }
}

fn special(name: &str) -> Option<Special> {
    if let Some((register, axis)) = name.split_once('.') {
        let axis = ["x", "y", "z"].iter().position(|&name| name == axis)?;
        return Some(match register {
            "%tid" => Special::Thread(axis),
            "%ntid" => Special::BlockSize(axis),
            "%ctaid" => Special::Block(axis),
            "%nctaid" => Special::GridSize(axis),
            "%clusterid" => Special::Cluster(axis),
            "%nclusterid" => Special::Clusters(axis),
            "%cluster_ctaid" => Special::Member(axis),
            "%cluster_nctaid" => Special::Members(axis),
            _ => return None,
        });
    }
    Some(match name {
        "%cluster_ctarank" => Special::Rank,
        "%cluster_nctarank" => Special::Ranks,
        "%is_explicit_cluster" => Special::HasClusters,
        "%warpid" => Special::Warp,
        "%smid" => Special::Multiprocessor,
        "%dynamic_smem_size" => Special::DynamicSharedBytes,
        "%clock" | "%clock64" | "%globaltimer" | "%globaltimer_lo" => Special::Clock,
        "%laneid" => Special::OfLane(|lane| lane),
        "%lanemask_eq" => Special::OfLane(|lane| 1 << lane),
        "%lanemask_lt" => Special::OfLane(|lane| !(u32::MAX << lane)),
        "%lanemask_le" => Special::OfLane(|lane| !(u32::MAX << 1 << lane)),
        "%lanemask_gt" => Special::OfLane(|lane| u32::MAX << 1 << lane),
        "%lanemask_ge" => Special::OfLane(|lane| u32::MAX << lane),
        "WARP_SZ" => Special::OfLane(|_| 32),
        "%nwarpid" => Special::OfLane(|_| 64),
        "%nsmid" => Special::OfLane(|_| MULTIPROCESSORS),
        // The driver sets these only for a cooperative launch.
        "%envreg1" => Special::Workspace(32),
        "%envreg2" => Special::Workspace(0),
        _ => return None,
    })
}
