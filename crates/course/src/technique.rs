//! Technique goals: a stage's idea, stated as a bound on the simulator's counts.

use std::fmt;

use anyhow::Result;
use serde::{Deserialize, Serialize};

use crate::{
    Formula, Profile, Source,
    counts::{Counts, costliest_line, kernel_in},
    number::figure,
};

/// A limit on a figure.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Bound {
    /// The figure may not be larger.
    AtMost(f64),
    /// The figure may not be smaller.
    AtLeast(f64),
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::AtMost(limit) => write!(f, "at most {limit}"),
            Self::AtLeast(limit) => write!(f, "at least {limit}"),
        }
    }
}

/// A bound that every honest use of a stage's idea meets, and that the previous stage misses.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Technique {
    /// What is counted, such as "global sectors loaded per 1000 multiply-adds".
    pub figure: String,
    /// The figure, from the counts and dimensions of one run at the simulator's default size.
    pub value: Formula,
    /// The limit on it.
    pub bound: Bound,
    /// What to do when it is missed.
    pub cure: String,
}

impl Technique {
    pub(crate) fn judge(&self, counts: &Counts) -> Result<Attainment> {
        let value = self.value.evaluate(|name| counts.get(name))?;
        Ok(Attainment::new(&self.figure, value, self.bound))
    }

    /// The line of `source` to look at first when the goal is missed, if there is one.
    pub(crate) fn place(&self, profile: &Profile, source: &Source) -> Option<u32> {
        costliest_line(profile, &self.value).or_else(|| source.line_of(kernel_in(&self.value)?))
    }
}

/// How a kernel did against a technique goal.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attainment {
    /// What was counted.
    pub figure: String,
    /// The kernel's figure.
    pub value: f64,
    /// The goal.
    #[serde(flatten)]
    pub bound: Bound,
    /// Whether it was met.
    pub met: bool,
}

impl Attainment {
    pub(crate) fn new(figure: &str, value: f64, bound: Bound) -> Self {
        // A ratio of two counts that are both zero; JSON has neither NaN nor infinity.
        let value = if value.is_nan() {
            0.0
        } else {
            value.clamp(f64::MIN, f64::MAX)
        };
        Self {
            figure: figure.to_owned(),
            value,
            bound,
            met: match bound {
                Bound::AtMost(limit) => value <= limit,
                Bound::AtLeast(limit) => value >= limit,
            },
        }
    }
}

impl fmt::Display for Attainment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} {}; the goal is {}",
            figure(self.value),
            self.figure,
            self.bound
        )
    }
}
