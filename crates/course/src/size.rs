//! The value of `--size`, and the kind of device that limits it.

use std::{fmt, str::FromStr};

use anyhow::{Result, bail, ensure};
use serde::{Deserialize, Serialize};
use warpbook_device::Properties;

/// The kind of device, which decides default sizes and limits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hardware {
    /// The built-in simulator.
    Simulator,
    /// A real card.
    Gpu,
}

impl Hardware {
    /// The kind of this device.
    pub fn of(device: &Properties) -> Self {
        if device.is_simulator() {
            Self::Simulator
        } else {
            Self::Gpu
        }
    }
}

impl fmt::Display for Hardware {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Simulator => "the simulator",
            Self::Gpu => "a GPU",
        })
    }
}

/// One positive number, or several joined by `x`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Size(pub(crate) Vec<usize>);

impl Size {
    /// The size as a single count, of at most `limit`.
    pub fn count(&self, limit: usize, hardware: Hardware) -> Result<usize> {
        ensure!(
            self.0.len() == 1,
            "--size {self}: this problem's size is one number"
        );
        Ok(self.sides::<1>(limit, hardware)?[0])
    }

    /// The size as `N` sides, each of at most `limit`. One number stands for all of them.
    pub fn sides<const N: usize>(&self, limit: usize, hardware: Hardware) -> Result<[usize; N]> {
        ensure!(
            self.0.iter().all(|&side| side <= limit),
            "--size {self} is too large for {hardware}: the limit is {limit}"
        );
        match (&self.0[..], self.0[..].try_into()) {
            (_, Ok(sides)) => Ok(sides),
            (&[side], _) => Ok([side; N]),
            _ => bail!("--size {self}: give one number, or {N} joined by x"),
        }
    }

    /// The same size, with no side above `largest`.
    pub fn capped(&self, largest: usize) -> Self {
        Self(self.0.iter().map(|&side| side.min(largest)).collect())
    }
}

impl From<usize> for Size {
    fn from(count: usize) -> Self {
        Self(vec![count])
    }
}

impl<const N: usize> From<[usize; N]> for Size {
    fn from(sides: [usize; N]) -> Self {
        Self(sides.to_vec())
    }
}

impl FromStr for Size {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let side = |digits: &str| match digits.trim().parse::<usize>() {
            Ok(0) => Err("the smallest size is 1".to_owned()),
            Ok(side) => Ok(side),
            Err(cause) => Err(format!("{cause}; a size is like 4096, or 512x256x128")),
        };
        let sides = text.split(['x', 'X']).map(side);
        sides.collect::<Result<_, _>>().map(Self)
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sides: Vec<String> = self.0.iter().map(usize::to_string).collect();
        f.write_str(&sides.join("x"))
    }
}
