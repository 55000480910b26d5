//! What a rate is counted in, and the card's limits on it.

use std::fmt;

use serde::{Deserialize, Serialize};

/// The unit of a rate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Unit {
    /// Input bytes.
    #[serde(rename = "GB/s")]
    Bytes,
    /// Floating-point operations; a multiply-add is two.
    #[serde(rename = "TFLOP/s")]
    Flops,
    /// Ordered pairs of bodies, N^2.
    #[serde(rename = "Gpairs/s")]
    Pairs,
    /// Requests answered.
    #[serde(rename = "requests/s")]
    Requests,
}

impl Unit {
    /// How many items a second make one of this unit.
    pub fn scale(self) -> f64 {
        match self {
            Self::Bytes | Self::Pairs => 1e9,
            Self::Flops => 1e12,
            Self::Requests => 1.0,
        }
    }

    /// The rate of `work` items in `milliseconds`.
    pub fn rate(self, work: f64, milliseconds: f64) -> f64 {
        work / self.scale() / (milliseconds / 1e3)
    }
}

impl fmt::Display for Unit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// A limit of the card.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ceiling {
    /// Reading global memory.
    Read,
    /// Single-precision multiply-adds, without tensor cores.
    Fp32,
    /// Double-precision multiply-adds, without tensor cores.
    Fp64,
}

impl Ceiling {
    /// The unit in which [`measure`](crate::ceiling::measure) gives it.
    pub fn unit(self) -> Unit {
        match self {
            Self::Read => Unit::Bytes,
            Self::Fp32 | Self::Fp64 => Unit::Flops,
        }
    }

    /// Its name in a table.
    pub fn name(self) -> &'static str {
        match self {
            Self::Read => "read ceiling",
            Self::Fp32 => "FP32 ceiling",
            Self::Fp64 => "FP64 ceiling",
        }
    }
}
