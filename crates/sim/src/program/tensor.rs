//! Decodes the tensor cores' instructions.
//!
//! The layout of a `wmma` fragment is not specified. Here it is that of two `mma` of shape
//! 16 x 8 side by side, so `wmma` needs no operations of its own.

use super::access::weak;
use super::builder::Builder;
use super::{Access, Check, Collective, Op, Register, ZERO};
use crate::lanes::{self, Lanes};
use crate::ptx::{Class, Opcode, Operand, Type};

const HALF: Type = Type::new(Class::Float, 16);

impl<'a> Builder<'_, '_, 'a> {
    /// `ldmatrix`: eight lanes for each matrix load a row of it, and the warp deals the rows out.
    pub fn load_matrix(&mut self, opcode: &mut Opcode, operands: &[Operand<'a>]) -> Option<()> {
        let [matrices, address] = operands else {
            return None;
        };
        let outputs = self.destinations(matrices)?;
        let mut access = matrix_rows(opcode, outputs.len())?;
        let (address, words) = (self.address(address, &mut access)?, self.temporaries::<4>());
        self.emit(Op::Load(access), address, words);
        let inputs = [&[self.linker.literal(Lanes::ALL.mask())], &words[..]].concat();
        self.emit(
            Op::Collective(Collective::Deal {
                transpose: opcode.take("trans"),
            }),
            inputs,
            outputs,
        );
        Some(())
    }

    /// `stmatrix`, which does the reverse.
    pub fn store_matrix(&mut self, opcode: &mut Opcode, operands: &[Operand<'a>]) -> Option<()> {
        let [address, matrices] = operands else {
            return None;
        };
        let mut access = matrix_rows(opcode, matrices.members().len())?;
        let (address, words) = (self.address(address, &mut access)?, self.temporaries::<4>());
        let mut inputs = vec![self.linker.literal(Lanes::ALL.mask())];
        inputs.extend(self.pack(matrices.members(), Type::U32)?);
        let transpose = opcode.take("trans");
        self.emit(
            Op::Collective(Collective::Collect { transpose }),
            inputs,
            words,
        );
        self.emit(Op::Store(access), [&address[..], &words].concat(), []);
        Some(())
    }

    /// `mma`
    pub fn multiply(&mut self, opcode: &mut Opcode, operands: &[Operand<'a>]) -> Option<()> {
        let (&[sum, factor, other_factor, addend], [d, a, b, c]) = (&opcode.types[..], operands)
        else {
            return None;
        };
        ["sync", "aligned", "row", "col"]
            .iter()
            .all(|modifier| opcode.take(modifier))
            .then_some(())?;
        let depth = opcode.look_up(&[("m16n8k4", 4), ("m16n8k8", 8), ("m16n8k16", 16)])?;
        let known = |ty: Type| !ty.is_integer() && !ty.paired && ty.bits <= 32;
        (factor == other_factor && sum == addend && known(factor) && known(sum)).then_some(())?;

        // A fragment has 1/32 of its matrix's bits, in registers of 32.
        let mut inputs = vec![self.linker.literal(Lanes::ALL.mask())];
        for (fragment, elements, ty) in [
            (a, 16 * depth, factor),
            (b, 8 * depth, factor),
            (c, 128, sum),
        ] {
            (fragment.members().len() * 1024 == elements * ty.bits as usize).then_some(())?;
            for member in fragment.members() {
                inputs.push(self.word(member)?);
            }
        }
        let outputs = self
            .destinations(d)
            .filter(|outputs| outputs.len() == c.members().len())?;
        self.emit(
            Op::Collective(Collective::Multiply { depth, factor, sum }),
            inputs,
            outputs,
        );
        Some(())
    }

    /// `wmma`, for results of 16 x 16.
    pub fn fragments(&mut self, opcode: &mut Opcode, operands: &[Operand<'a>]) -> Option<()> {
        (opcode.take("sync") && opcode.take("aligned")).then_some(())?;
        let depth = opcode.look_up(&[("m16n16k16", 16), ("m16n16k8", 8)])?;
        let by_rows = opcode.choose(&["row", "col"])? == "row";
        if opcode.take("mma") {
            opcode.choose(&["row", "col"]);
            return self.multiply_fragments(opcode, operands, depth);
        }
        let is_store = opcode.choose(&["load", "store"])? == "store";
        let matrix = opcode.choose(&["a", "b", "c", "d"])?;
        let ty = opcode
            .only_type()
            .filter(|ty| !ty.is_integer() && [16, 32].contains(&ty.bits))?;
        let (registers, address) = (
            operands.get(usize::from(is_store))?,
            operands.get(usize::from(!is_store))?,
        );
        let mut access = weak(opcode.space(), ty.bits / 8);
        let base = self.address(address, &mut access)?;
        access.is_short = false;
        let is_deep = (matrix, by_rows) == ("a", true) || (matrix, by_rows) == ("b", false);
        let stride = self.source(
            operands
                .get(2)
                .unwrap_or(&Operand::Integer(if is_deep { depth as i64 } else { 16 })),
            Type::U32,
        )?;

        self.emit(
            Op::Check(Check::Tile(access)),
            [base, stride].as_flattened(),
            [],
        );

        // No one can know which lane touches which element, so the warp acts as one.
        let everyone = self.linker.literal(Lanes::ALL.mask());
        self.emit(Op::Collective(Collective::Synchronize), [everyone], []);
        let packed = 32 / u64::from(ty.bits);
        for (register, index) in registers.members().iter().zip(0..8) {
            let mut word = if is_store {
                self.source(register, Type::U32)?
            } else {
                [ZERO; 2]
            };
            for member in 0..packed {
                let place = element_of(matrix, index, member, packed);
                // For each lane, the bytes for each step of the stride, and the bytes beyond those.
                let [outer, inner] = [by_rows, !by_rows].map(|is_row| {
                    let index = |(row, column)| if is_row { row } else { column } as u32;
                    [
                        self.linker
                            .row(lanes::row(|lane| index(place(lane as u64)) * access.bytes)),
                        ZERO,
                    ]
                });
                let start = self.evaluate("add.s64", &[base, inner])?;
                let address = self.evaluate("mad.wide.u32", &[outer, stride, start])?;
                let shift = self.constant(16 * member);
                if is_store {
                    let [value, _] = self.evaluate("shr.u32", &[word, shift])?;
                    self.emit(Op::Store(access), [address[0], address[1], value], []);
                } else {
                    let [value] = self.temporaries();
                    self.emit(Op::Load(access), address, [value]);
                    let placed = self.evaluate("shl.b32", &[[value, ZERO], shift])?;
                    word = self.evaluate("or.b32", &[word, placed])?;
                }
            }
            if !is_store {
                self.assign(register, word)?;
            }
        }
        self.emit(Op::Collective(Collective::Synchronize), [everyone], []);
        Some(())
    }

    fn multiply_fragments(
        &mut self,
        opcode: &Opcode,
        operands: &[Operand<'a>],
        depth: usize,
    ) -> Option<()> {
        let (sum, factor) = match opcode.types[..] {
            [sum, addend] if sum == addend => (sum, HALF),
            [sum, factor, _, addend] if sum == addend => (sum, factor),
            _ => return None,
        };
        let [d, a, b, c] = operands else { return None };
        let [a, b, c] = [a, b, c].map(|fragment| {
            fragment
                .members()
                .iter()
                .map(|member| self.word(member))
                .collect::<Option<Vec<Register>>>()
        });
        let (a, b, c, d) = (a?, b?, c?, self.destinations(d)?);
        let fits = depth as u32 * factor.bits == 256
            && [Type::F32, HALF].contains(&sum)
            && c.len() as u32 * 4 == sum.bits;
        (fits && !factor.is_integer() && !factor.paired && d.len() == c.len()).then_some(())?;
        for ((b, c), d) in b
            .get(..4)?
            .chunks(2)
            .zip(c.chunks(c.len() / 2))
            .zip(d.chunks(d.len() / 2))
        {
            let inputs = [&[self.linker.literal(Lanes::ALL.mask())], a.get(..4)?, b, c].concat();
            self.emit(
                Op::Collective(Collective::Multiply { depth, factor, sum }),
                inputs,
                d,
            );
        }
        Some(())
    }
}

/// Takes the modifiers of an `ldmatrix` or `stmatrix` of `count` matrices, and gives its access.
fn matrix_rows(opcode: &mut Opcode, count: usize) -> Option<Access> {
    let declared = opcode.look_up(&[("x1", 1), ("x2", 2), ("x4", 4)])?;
    let is_usual = ["sync", "aligned", "m8n8"]
        .iter()
        .all(|modifier| opcode.take(modifier));
    (declared == count && is_usual).then(|| Access {
        lanes: Lanes::below(8 * count),
        ..weak(opcode.space(), 16)
    })
}

/// For each lane, the row and column of one `member` of one register of a fragment.
fn element_of(
    matrix: &str,
    register: u64,
    member: u64,
    packed: u64,
) -> impl Fn(u64) -> (u64, u64) + use<> {
    let (is_left, is_right) = (matrix == "a", matrix == "b");
    // The factors of half precision have eight registers, of which the last four repeat.
    let (low, high, element) = (register % 2, register / 2 % 2, register * packed + member);
    move |lane| {
        let (group, part) = (lane / 4, lane % 4);
        let inner = |tile: u64| (4 * tile + part) * packed + member;
        if is_left {
            (group + 8 * low, inner(high))
        } else if is_right {
            (inner(low), group + 8 * high)
        } else {
            (
                group + 8 * (element / 2 % 2),
                8 * (element / 4) + 2 * part + element % 2,
            )
        }
    }
}
