//! What the model knows of a card.

use anyhow::{Context, Result, ensure};
use serde::Deserialize;
use warpbook_device::Properties;

/// The cards that are built in. The first is the default.
const BUILT_IN: [(&str, &str); 3] = [
    ("h100", include_str!("../cards/h100.toml")),
    ("t4", include_str!("../cards/t4.toml")),
    (
        "rtx4060-laptop",
        include_str!("../cards/rtx4060-laptop.toml"),
    ),
];

/// No number in a card's file is outside this.
const PLAUSIBLE: std::ops::RangeInclusive<f64> = 0.001..=100_000.0;

/// A card's properties. `cards/measure.cu` shows what each number means, by measuring it.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Card {
    /// The name by which it was chosen.
    #[serde(skip)]
    pub id: String,
    /// Its name in full.
    pub name: String,
    /// Whether estimates have been compared with its real times.
    #[serde(default)]
    pub validated: bool,
    /// The compute capability as one number: 90 for sm_90.
    pub architecture: u32,
    pub(crate) multiprocessors: u32,
    pub(crate) ghz: f64,
    memory_gib: f64,
    pub(crate) l2_mib: f64,
    pub(crate) each: Room,
    pub(crate) lanes: Lanes,
    pub(crate) gb_per_s: Bandwidths,
    pub(crate) per_ns: Rates,
    pub(crate) cycles: Latencies,
    pub(crate) microseconds: Overheads,
}

/// What one multiprocessor holds. Its L1 cache gets what shared memory leaves of `l1_kib`.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Room {
    pub threads: u32,
    pub blocks: u32,
    pub shared_kib: u32,
    pub l1_kib: u32,
}

/// The results that one multiprocessor gives in a cycle.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Lanes {
    pub fp32: f64,
    pub integer: f64,
    pub fp64: f64,
    pub special: f64,
    /// Multiply-adds of 16-bit factors, by `mma`.
    pub tensor: f64,
    /// The same by `wgmma`, if it has that.
    pub warpgroup: Option<f64>,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Bandwidths {
    pub memory: f64,
    pub l2: f64,
    pub pinned: f64,
    /// Pinned copies in both directions at once, together.
    pub both_ways: f64,
    pub pageable: f64,
    pub prefetch: f64,
    pub fault: f64,
}

/// What the whole card gets through in a nanosecond.
#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Rates {
    /// Requests to the L2 cache, each for a part of one line.
    pub loads: f64,
    pub stores: f64,
    /// Scattered loads that go on to memory.
    pub misses: f64,
    /// Sectors that atomics update.
    pub atomics: f64,
    /// Further turns of a request, for lanes that have the same address.
    pub repeats: f64,
    /// Turns of atomics on one line.
    pub hot_line: f64,
    /// Blocks that start.
    pub blocks: f64,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Latencies {
    pub shared: f64,
    pub l1: f64,
    pub l2: f64,
    pub memory: f64,
    /// From the end of a block to the start of the next in its place.
    pub block: f64,
    /// What the L1 cache takes to look up each line of a request.
    pub line: f64,
}

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Overheads {
    pub launch: f64,
    pub graph_node: f64,
    /// A copy that the host waits for, until its next work has reached the card.
    pub fetch: Option<f64>,
}

impl Card {
    /// The names of the built-in cards. The first is the default.
    pub fn names() -> [&'static str; 3] {
        BUILT_IN.map(|(id, _)| id)
    }

    /// The built-in card of this name.
    pub fn built_in(name: &str) -> Option<Self> {
        let (id, text) = BUILT_IN.iter().find(|it| it.0.eq_ignore_ascii_case(name))?;
        Some(Self::parse(id, text).expect("a test reads every built-in card"))
    }

    /// The card that `text` describes.
    pub fn parse(id: &str, text: &str) -> Result<Self> {
        check_numbers(&toml::from_str(text)?)?;
        Ok(Self {
            id: id.to_owned(),
            ..toml::from_str(text)?
        })
    }

    /// What host code is told of it, by the simulator that poses as it.
    pub fn properties(&self) -> Properties {
        Properties {
            name: self.name.clone(),
            architecture: self.architecture,
            multiprocessors: self.multiprocessors,
            threads_per_multiprocessor: self.each.threads,
            shared_per_block: self.each.shared_kib * 1024 - self.reserved_shared(),
            memory: (self.memory_gib * f64::from(1 << 30)) as usize,
            ..Properties::simulator()
        }
    }

    /// The shared memory that the driver takes for each block.
    pub(crate) fn reserved_shared(&self) -> u32 {
        if self.architecture >= 80 { 1024 } else { 0 }
    }

    pub(crate) fn l2_bytes(&self) -> f64 {
        self.l2_mib * f64::from(1 << 20)
    }
}

impl Default for Card {
    fn default() -> Self {
        Self::built_in(BUILT_IN[0].0).expect("it is in the list")
    }
}

fn check_numbers(table: &toml::Table) -> Result<()> {
    table.iter().try_for_each(|(key, value)| {
        let number = value.as_float().or(value.as_integer().map(|it| it as f64));
        ensure!(
            number.is_none_or(|it| PLAUSIBLE.contains(&it)),
            "`{key}` must be from {} to {}",
            PLAUSIBLE.start(),
            PLAUSIBLE.end()
        );
        let inner = value.as_table().map_or(Ok(()), check_numbers);
        inner.with_context(|| format!("in `{key}`"))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_first_card_claims_to_be_validated() {
        let cards = Card::names().map(|name| Card::built_in(name).unwrap());
        assert_eq!(cards.map(|it| it.validated), [true, false, false]);
    }

    #[test]
    fn a_number_that_would_be_divided_by_cannot_be_zero() {
        let text = BUILT_IN[0].1.replace("fp64 = 64", "fp64 = 0");
        let error = format!("{:#}", Card::parse("mine", &text).unwrap_err());
        assert!(error.starts_with("in `lanes`: `fp64` must be"), "{error}");
    }
}
