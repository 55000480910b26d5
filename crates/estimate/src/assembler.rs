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
    /// A thread's local memory.
    pub stack_bytes: u32,
    /// The spills in the kernel's own code, and the most in any function that it calls.
    pub spilled: Spilled,
    pub spilled_in_calls: Spilled,
}

/// How many instructions spill a register, and how many fetch one back.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Spilled {
    pub stores: f64,
    pub loads: f64,
}

/// The number before the first of these words.
fn number_before(text: &str, words: &str) -> Option<u32> {
    text.split_once(words)?.0.rsplit(' ').next()?.parse().ok()
}

fn spilled(text: &str) -> Spilled {
    let registers = |words| f64::from(number_before(text, words).unwrap_or(0) / 4);
    Spilled {
        stores: registers(" bytes spill stores"),
        loads: registers(" bytes spill loads"),
    }
}

/// Each kernel's resources by its mangled name, from the log of `ptxas -v`.
pub fn read(log: &str) -> HashMap<String, Resources> {
    let entries = log.split("Compiling entry function '").skip(1);
    let kernels = entries.filter_map(|entry| {
        let (symbol, rest) = entry.split_once('\'')?;
        let before = |words| number_before(rest, words);
        let called = rest.split("Function properties").skip(2).map(spilled);
        let resources = Resources {
            registers: before(" registers")?,
            shared_bytes: before(" bytes smem").unwrap_or(0),
            stack_bytes: before(" bytes stack frame").unwrap_or(0),
            spilled: spilled(rest),
            spilled_in_calls: (called.max_by(|a, b| a.stores.total_cmp(&b.stores)))
                .unwrap_or_default(),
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
ptxas info    : Function properties for wide
ptxas         .     8 bytes stack frame, 12 bytes spill stores, 20 bytes spill loads
ptxas info    : Used 65 registers, used 1 barriers, 4096 bytes smem
ptxas info    : Function properties for helper
ptxas         .     64 bytes stack frame, 64 bytes spill stores, 64 bytes spill loads
ptxas info    : Compiling entry function 'slim' for 'sm_90'
ptxas info    : Used 12 registers, used 0 barriers";
        let (kernels, card) = (read(log), Card::default());
        let (wide, slim) = (kernels["wide"], kernels["slim"]);
        assert_eq!((wide.spilled.stores, wide.spilled.loads), (3.0, 5.0));
        assert_eq!((wide.stack_bytes, wide.spilled_in_calls.stores), (8, 16.0));
        assert_eq!((wide.shared_bytes, slim.shared_bytes), (4096, 0));
        assert_eq!(wide.resident_blocks(&card, 256, 0), 3);
        assert_eq!(wide.resident_blocks(&card, 1024, 0), 0);
        assert_eq!(slim.resident_blocks(&card, 256, 0), 8);
        assert_eq!(slim.resident_blocks(&card, 32, 0), 32);
        assert_eq!(slim.resident_blocks(&card, 256, 100 << 10), 2);
    }
}
