//! Decodes `wgmma`, the product that four warps start together and wait for later.

use super::builder::Builder;
use super::{Barrier, Collective, Op, Product};
use crate::lanes::Lanes;
use crate::ptx::{Class, Opcode, Operand, Type};

impl<'a> Builder<'_, '_, 'a> {
    pub fn warpgroup(&mut self, opcode: &mut Opcode, operands: &[Operand<'a>]) -> Option<()> {
        (opcode.take("sync") && opcode.take("aligned")).then_some(())?;
        // Each of these waits for all lanes of the warp. A fence does no more than that here.
        let everyone = self.linker.literal(Lanes::ALL.mask());
        self.emit(Op::Collective(Collective::Synchronize), [everyone], []);
        match (
            opcode.choose(&["mma_async", "fence", "commit_group", "wait_group"])?,
            operands,
        ) {
            ("mma_async", _) => self.start_product(opcode, operands)?,
            ("fence", []) => {}
            ("commit_group", []) => self.emit(Op::CommitProducts, [], []),
            ("wait_group", &[Operand::Integer(groups)]) => {
                let inputs = [0, 128, 0].map(|word| self.linker.literal(word));
                let barrier = Barrier {
                    waits: true,
                    aligned: false,
                    vote: None,
                    is_of_warpgroup: true,
                };
                self.emit(Op::Barrier(barrier), inputs, []);
                self.emit(Op::AwaitProducts(groups.try_into().ok()?), [], []);
            }
            _ => return None,
        }
        Some(())
    }

    fn start_product(&mut self, opcode: &mut Opcode, operands: &[Operand<'a>]) -> Option<()> {
        let (&[sum, factor, other_factor], [d, a, b, adds, settings @ ..]) =
            (&opcode.types[..], operands)
        else {
            return None;
        };
        let is_known = |ty: Type| !ty.is_integer() && !ty.paired && ty.bits <= 32;
        (factor == other_factor && is_known(factor) && is_known(sum)).then_some(())?;
        let (columns, depth) = opcode.take_prefixed("m64n")?.split_once('k')?;
        let (columns, depth): (u32, u32) = (columns.parse().ok()?, depth.parse().ok()?);
        let outputs = self.destinations(d)?;
        let fits = (8..=256).contains(&columns)
            && columns.is_multiple_of(8)
            && depth == 256 / factor.bits
            && outputs.len() as u32 * 64 == columns * sum.bits;
        fits.then_some(())?;

        let is_a_in_registers = a.members().len() == 4;
        let mut settings = settings.iter().map(|it| it.literal(Type::U64));
        let negates = settings.next()?? != settings.next()??;
        let mut is_transposed = |may_be: bool| match may_be && factor.class != Class::TensorFloat {
            true => Some(settings.next()?? != 0),
            false => Some(false),
        };
        let product = Product {
            factor,
            sum,
            is_a_in_registers,
            are_transposed: [is_transposed(!is_a_in_registers)?, is_transposed(true)?],
            negates,
        };

        let mut inputs = vec![self.source(adds, Type::PREDICATE)?[0]];
        inputs.extend(self.source(b, Type::U64)?);
        if is_a_in_registers {
            for member in a.members() {
                inputs.push(self.word(member)?);
            }
        } else {
            inputs.extend(self.source(a, Type::U64)?);
        }
        inputs.extend(&outputs);
        self.linker.program.has_pipelines = true;
        self.emit(Op::Product(product), inputs, outputs);
        Some(())
    }
}
