//! Decodes what the blocks of a cluster do together.

use super::builder::Builder;
use super::{ClusterStep, Op, ZERO};
use crate::ptx::{Opcode, Operand, Type};

impl<'a> Builder<'_, '_, 'a> {
    /// `barrier.cluster`. Even a relaxed arrival orders what came before it.
    pub fn cluster_barrier(&mut self, opcode: &mut Opcode) -> Option<()> {
        opcode.take("cluster");
        opcode.take("aligned");
        opcode.choose(&["release", "relaxed", "acquire"]);
        if opcode.choose(&["arrive", "wait"])? == "arrive" {
            self.emit(Op::Cluster(ClusterStep::Arrive), [], []);
        } else {
            self.emit(Op::Cluster(ClusterStep::Wait), [], []);
            self.emit(Op::Cluster(ClusterStep::Pass), [], []);
        }
        Some(())
    }

    /// `mapa` and `getctarank`.
    pub fn cluster_address(&mut self, opcode: &mut Opcode, operands: &[Operand<'a>]) -> Option<()> {
        opcode.space();
        let (result, address, step, rank) = match (opcode.name, operands) {
            ("mapa", [result, address, rank]) => {
                (result, address, ClusterStep::Map, self.word(rank)?)
            }
            ("getctarank", [result, address]) => (result, address, ClusterStep::Rank, ZERO),
            _ => return None,
        };
        let ([low, _], outputs) = (self.source(address, Type::U64)?, self.destination(result)?);
        self.emit(Op::Cluster(step), [low, rank], outputs);
        Some(())
    }
}
