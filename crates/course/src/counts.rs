//! The names that a technique goal's formula may use, and their values after a run.

use anyhow::{Context, Result};
use wildmatch::WildMatch;

use crate::{Profile, suggest};

/// The numbers of one run on the simulator.
pub(crate) struct Counts<'a> {
    pub profile: &'a Profile,
    pub steps: u64,
    named: Vec<(String, f64)>,
}

impl<'a> Counts<'a> {
    pub(crate) fn new(profile: &'a Profile, dimensions: Vec<(&str, usize)>, steps: u64) -> Self {
        let dimensions = dimensions.into_iter();
        let mut named: Vec<_> = dimensions
            .map(|(name, value)| (name.to_owned(), value as f64))
            .collect();
        // The counters go by the names that `--json` gives them.
        if let serde_json::Value::Object(counters) = serde_json::json!(profile.total) {
            named.extend(
                counters
                    .into_iter()
                    .filter_map(|(name, count)| Some((name, count.as_f64()?))),
            );
        }
        Self {
            profile,
            steps,
            named,
        }
    }

    /// A dimension, a counter, or for a pattern such as `div.*` how often a thread executed an
    /// instruction whose opcode fits it.
    pub(crate) fn get(&self, name: &str) -> Result<f64> {
        if name.contains(['.', '*']) {
            let pattern = WildMatch::new(name);
            let fitting = self
                .profile
                .opcodes
                .iter()
                .filter(|(opcode, _)| pattern.matches(opcode));
            return Ok(fitting.map(|(_, count)| count).sum::<u64>() as f64);
        }
        let found = self.named.iter().find(|(known, _)| known == name);
        found.map(|&(_, value)| value).with_context(|| {
            let names: Vec<&str> = self.named.iter().map(|(known, _)| known.as_str()).collect();
            format!(
                "`{name}` is neither a dimension nor a count. {}",
                suggest(name, &names)
            )
        })
    }
}
