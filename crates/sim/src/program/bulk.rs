//! Decodes `cp.async.bulk` and `cp.reduce.async.bulk`, with and without a tensor map.

use super::builder::Builder;
use super::operands::Value;
use super::{BulkCopy, Op, Route, ZERO};
use crate::ptx::{Opcode, Operand, Type};

const SPACES: [&str; 4] = ["global", "shared", "shared::cta", "shared::cluster"];
const UPDATES: [&str; 8] = ["add", "min", "max", "inc", "dec", "and", "or", "xor"];

impl<'a> Builder<'_, '_, 'a> {
    pub fn bulk(&mut self, opcode: &mut Opcode, operands: &[Operand<'a>]) -> Option<()> {
        match (
            opcode.choose(&["commit_group", "wait_group", "prefetch"]),
            operands,
        ) {
            (Some("commit_group"), []) => self.emit(Op::CommitStores, [], []),
            (Some("wait_group"), &[Operand::Integer(groups)]) => {
                opcode.take("read");
                self.emit(Op::AwaitStores(groups.try_into().ok()?), [], []);
            }
            (Some("prefetch"), _) => opcode.drop_modifiers(),
            (None, [target, source, rest @ ..]) => self.bulk_copy(opcode, target, source, rest)?,
            _ => return None,
        }
        Some(())
    }

    fn bulk_copy(
        &mut self,
        opcode: &mut Opcode,
        target: &Operand<'a>,
        source: &Operand<'a>,
        rest: &[Operand<'a>],
    ) -> Option<()> {
        let route = match (opcode.choose(&SPACES)?, opcode.choose(&SPACES)?) {
            ("global", "global") => return None,
            ("global", _) => Route::Store,
            (_, "global") => Route::Load,
            _ => Route::Send,
        };
        let (tile, other, completion) = match route {
            Route::Store => (source, target, "bulk_group"),
            _ => (target, source, "mbarrier::complete_tx::bytes"),
        };
        opcode.take(completion).then_some(())?;
        opcode.take("L2::cache_hint");
        let mut update = None;
        if route == Route::Store && opcode.take("reduce") {
            let operation = UPDATES.into_iter().find(|it| opcode.take(it))?;
            opcode.take("noftz");
            update = Some((operation, opcode.only_type()));
            self.linker.program.has_bulk_updates = true;
        }
        let rank = if opcode.take("tensor") {
            opcode.take("tile");
            opcode.look_up(&[("1d", 1), ("2d", 2), ("3d", 3), ("4d", 4), ("5d", 5)])?
        } else {
            0
        };
        let Operand::Address(other) = other else {
            return None;
        };
        let (other, coordinates) = other.members().split_first()?;
        (coordinates.len() == rank).then_some(())?;

        let mut rest = rest.iter();
        let size = if rank == 0 {
            self.word(rest.next()?)?
        } else {
            ZERO
        };
        let barrier = match route {
            Route::Store => [ZERO; 2],
            _ => self.pointer(rest.next()?)?,
        };
        let is_multicast = route == Route::Load && opcode.take("multicast::cluster");
        let mask = if is_multicast {
            self.word(rest.next()?)?
        } else {
            ZERO
        };
        let addresses = [self.pointer(tile)?, self.source(other, Type::U64)?, barrier];
        let mut inputs = [addresses.as_flattened(), &[mask, size]].concat();
        for coordinate in coordinates {
            inputs.push(self.word(coordinate)?);
        }
        self.linker.program.has_pipelines = true;
        self.emit(
            Op::BulkCopy(BulkCopy {
                route,
                is_multicast,
                update,
            }),
            inputs,
            [],
        );
        Some(())
    }

    /// The whole of `[base + offset]`.
    fn pointer(&mut self, operand: &Operand<'a>) -> Option<Value> {
        let Operand::Address(address) = operand else {
            return None;
        };
        self.source(address, Type::U64)
    }
}
