//! The generations of cards that a machine can pose as.

use crate::{ARCHITECTURE, SHARED_LIMIT};
use std::str::FromStr;

/// A generation of cards. It settles the limits of a launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Architecture {
    /// `compute_80`, as an A100.
    #[default]
    Ampere,
    /// `compute_90a`, as an H100.
    Hopper,
}

impl Architecture {
    /// Its compute capability, as in `90` for 9.0.
    pub const fn number(self) -> u32 {
        match self {
            Architecture::Ampere => ARCHITECTURE,
            Architecture::Hopper => 90,
        }
    }

    /// What follows `sm_` or `compute_` in its name.
    pub const fn suffix(self) -> &'static str {
        match self {
            Architecture::Ampere => "80",
            Architecture::Hopper => "90a",
        }
    }

    /// The most bytes of shared memory, static and dynamic together, that a block may have.
    pub const fn shared_limit(self) -> u32 {
        match self {
            Architecture::Ampere => SHARED_LIMIT,
            Architecture::Hopper => 227 << 10,
        }
    }

    /// The most blocks of a cluster. Without leave from the host, a card allows only 8.
    pub const fn cluster_limit(self) -> u32 {
        match self {
            Architecture::Ampere => 1,
            Architecture::Hopper => 16,
        }
    }

    /// How many blocks one multiprocessor holds at a time.
    pub fn resident_blocks(self, threads: u32, shared_bytes: u32) -> u32 {
        let by_threads = 64 / threads.div_ceil(32).max(1);
        let by_memory = self.shared_limit() / shared_bytes.max(1);
        by_threads.min(by_memory).min(32)
    }
}

impl FromStr for Architecture {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        let mut all = [Architecture::Ampere, Architecture::Hopper].into_iter();
        let found = all.find(|it| name.strip_prefix("sm_") == Some(it.suffix()));
        found.ok_or_else(|| {
            format!("the simulator cannot pose as `{name}`; write `sm_80`, or `sm_90a` for Hopper")
        })
    }
}
