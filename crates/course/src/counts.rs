//! The names that a technique goal's formula may use, and their values after a run.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use serde::Serialize;
use warpbook_device::sim::{Effort, Survey};
use wildmatch::WildMatch;

use crate::{Formula, Profile, suggest};

/// Each kernel's effort, by its name.
pub(crate) type Efforts = BTreeMap<String, Effort>;

/// The numbers of one run on the simulator.
pub(crate) struct Counts<'a> {
    pub profile: &'a Profile,
    pub steps: u64,
    named: Vec<(String, f64)>,
    efforts: &'a Efforts,
}

impl<'a> Counts<'a> {
    pub(crate) fn new(
        profile: &'a Profile,
        efforts: &'a Efforts,
        dimensions: Vec<(&str, usize)>,
        steps: u64,
    ) -> Self {
        let dimensions = dimensions
            .into_iter()
            .map(|(name, value)| (name.to_owned(), value as f64));
        let counters = fields(profile.total).chain(measures(&Vec::from_iter(efforts.values())));
        Self {
            profile,
            steps,
            named: dimensions.chain(counters).collect(),
            efforts,
        }
    }

    /// The same counts, with further names.
    pub(crate) fn with(mut self, figures: Vec<(String, f64)>) -> Self {
        self.named.splice(..0, figures);
        self
    }

    /// A dimension or a count; for `chain in sum`, that measure of one kernel; or for a pattern
    /// such as `div.*`, how often a thread executed an instruction whose opcode fits it.
    pub(crate) fn get(&self, name: &str) -> Result<f64> {
        if let Some((measure, kernel)) = name.split_once(" in ") {
            let effort = self.efforts.get(kernel).with_context(|| {
                let kernels = Vec::from_iter(self.efforts.keys().map(String::as_str));
                format!(
                    "no kernel `{kernel}` is launched. {}",
                    suggest(kernel, &kernels)
                )
            })?;
            return look_up(measure, &Vec::from_iter(measures(&[effort])));
        }
        if name.contains(['.', '*']) {
            let pattern = WildMatch::new(name);
            let opcodes = self.profile.opcodes.iter();
            let fitting = opcodes.filter(|(opcode, _)| pattern.matches(opcode));
            return Ok(fitting.map(|(_, count)| count).sum::<u64>() as f64);
        }
        look_up(name, &self.named)
    }
}

/// The line that adds most to the counters in `formula`, if it has any.
pub(crate) fn costliest_line(profile: &Profile, formula: &Formula) -> Option<u32> {
    let shares = profile.lines.iter().map(|(site, counters)| {
        let named = fields(counters).filter(|(name, _)| formula.names().contains(name));
        (named.map(|(_, count)| count as u64).sum::<u64>(), site.line)
    });
    let (_, line) = shares.filter(|&(share, _)| share > 0).max()?;
    Some(line)
}

/// The kernel that `formula` is about, if it names one.
pub(crate) fn kernel_in(formula: &Formula) -> Option<&str> {
    let mut names = formula.names().iter();
    names.find_map(|name| Some(name.split_once(" in ")?.1))
}

/// What the simulator must measure for the sake of these formulas.
pub(crate) fn survey_for<'a>(formulas: impl Iterator<Item = &'a Formula>) -> Survey {
    let mut survey = Survey::default();
    survey.effort = true;
    for name in formulas.flat_map(Formula::names) {
        survey.chain |= name.starts_with("chain");
        survey.prefetch |= name.starts_with("early_loads") || name.starts_with("awaited_loads");
    }
    survey
}

/// The busiest thread's instructions over the average thread's, in the kernel where that is worst.
pub(crate) fn imbalance<'a>(efforts: impl Iterator<Item = &'a Effort>) -> f64 {
    let ratios = efforts.map(|it| it.busiest_thread as f64 / it.average_thread.max(1) as f64);
    ratios.fold(0.0, f64::max)
}

/// The measures of some kernels together.
fn measures(efforts: &[&Effort]) -> impl Iterator<Item = (String, f64)> + use<> {
    let mut total = Effort::default();
    efforts.iter().for_each(|&&effort| total += effort);
    fields(total).chain([("imbalance".to_owned(), imbalance(efforts.iter().copied()))])
}

/// Counters go by the names that `--json` gives them.
fn fields(counters: impl Serialize) -> impl Iterator<Item = (String, f64)> {
    let fields = serde_json::json!(counters)
        .as_object()
        .cloned()
        .unwrap_or_default();
    (fields.into_iter()).filter_map(|(name, count)| Some((name, count.as_f64()?)))
}

fn look_up(name: &str, named: &[(String, f64)]) -> Result<f64> {
    let found = named.iter().find(|(known, _)| known == name);
    found.map(|&(_, value)| value).with_context(|| {
        let names: Vec<&str> = named.iter().map(|(known, _)| known.as_str()).collect();
        format!(
            "`{name}` is neither a dimension nor a count. {}",
            suggest(name, &names)
        )
    })
}
