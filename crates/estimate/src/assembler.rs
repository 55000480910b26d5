//! What NVIDIA's assembler says that a kernel needs, and how many of its blocks fit therefore.

use std::collections::HashMap;

use crate::Card;

/// Each of a multiprocessor's schedulers has so many registers, which warps get in whole units.
pub const SCHEDULERS: u32 = 4;
const REGISTERS: u32 = 16_384;
const REGISTER_UNIT: u32 = 256;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Resources {
    pub registers: u32,
    pub shared_bytes: u32,
    /// The bytes of all instructions that spill a register, and of all that fetch one back.
    pub spill_stores: u32,
    pub spill_loads: u32,
}

/// Each kernel's resources by its mangled name, from the log of `ptxas -v`.
pub fn read(log: &str) -> HashMap<String, Resources> {
    let entries = log.split("Compiling entry function '").skip(1);
    let kernels = entries.filter_map(|entry| {
        let (symbol, rest) = entry.split_once('\'')?;
        let before = |words| rest.split_once(words)?.0.rsplit(' ').next()?.parse().ok();
        let resources = Resources {
            registers: before(" registers")?,
            shared_bytes: before(" bytes smem").unwrap_or(0),
            spill_stores: before(" bytes spill stores").unwrap_or(0),
            spill_loads: before(" bytes spill loads").unwrap_or(0),
        };
        Some((symbol.to_owned(), resources))
    });
    kernels.collect()
}

impl Resources {
    /// The shared memory that a block takes.
    pub fn shared_with(self, card: &Card, dynamic: u32) -> u32 {
        (self.shared_bytes + card.reserved_shared()).saturating_add(dynamic)
    }

    /// How many blocks one multiprocessor holds. It is 0 if the card would refuse the launch.
    pub fn resident_blocks(self, card: &Card, threads: u32, dynamic_shared: u32) -> u32 {
        let warps = threads.div_ceil(32).max(1);
        let per_warp = (32 * self.registers.max(1)).next_multiple_of(REGISTER_UNIT);
        let by_registers = REGISTERS / per_warp * SCHEDULERS / warps;
        let by_shared = card.each.shared_kib * 1024 / self.shared_with(card, dynamic_shared).max(1);
        let by_threads = card.each.threads / 32 / warps;
        by_registers
            .min(by_shared)
            .min(by_threads)
            .min(card.each.blocks)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn registers_and_shared_memory_limit_the_blocks() {
        let log = "ptxas info    : Compiling entry function 'wide' for 'sm_90'
ptxas         .     8 bytes stack frame, 12 bytes spill stores, 20 bytes spill loads
ptxas info    : Used 65 registers, used 1 barriers, 4096 bytes smem
ptxas info    : Compiling entry function 'slim' for 'sm_90'
ptxas info    : Used 12 registers, used 0 barriers";
        let (kernels, card) = (read(log), Card::default());
        let (wide, slim) = (kernels["wide"], kernels["slim"]);
        assert_eq!((wide.spill_stores, wide.spill_loads), (12, 20));
        assert_eq!((wide.shared_bytes, slim.shared_bytes), (4096, 0));
        assert_eq!(wide.resident_blocks(&card, 256, 0), 3);
        assert_eq!(wide.resident_blocks(&card, 1024, 0), 0);
        assert_eq!(slim.resident_blocks(&card, 256, 0), 8);
        assert_eq!(slim.resident_blocks(&card, 32, 0), 32);
        assert_eq!(slim.resident_blocks(&card, 256, 100 << 10), 2);
    }
}
