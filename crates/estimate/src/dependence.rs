//! Which registers' values come from which steps, whatever way the branches go.

use rustc_hash::FxHashSet;
use warpbook_device::sim::excerpt::{Step, Word};

pub fn registers(words: &[Word]) -> impl Iterator<Item = u32> {
    words.iter().filter_map(|word| match word {
        Word::Register(register) => Some(*register),
        _ => None,
    })
}

/// A set of a module's registers.
pub struct Registers(Vec<bool>);

impl Registers {
    /// How many the steps have.
    pub fn count(steps: &[Step]) -> usize {
        let used = steps.iter().flat_map(|it| {
            let written = it.outputs.iter().copied();
            registers(&it.inputs).chain(it.guard).chain(written)
        });
        used.max().map_or(0, |last| last as usize + 1)
    }

    /// The results of some steps, and all that is worked out from those.
    pub fn after(steps: &[Step], is_source: impl Fn(&Step) -> bool) -> Self {
        let mut set = Self(vec![false; Self::count(steps)]);
        set.grow(steps.iter(), |set, step| {
            (is_source(step) || set.has_any(registers(&step.inputs)))
                && set.add(step.outputs.iter().copied())
        });
        set
    }

    /// These registers, and all that they are worked out from.
    pub fn before(steps: &[Step], results: impl Iterator<Item = u32>) -> Self {
        let mut set = Self(vec![false; Self::count(steps)]);
        set.add(results);
        set.grow(steps.iter().rev(), |set, step| {
            set.has_any(step.outputs.iter().copied()) && set.add(registers(&step.inputs))
        });
        set
    }

    /// How many values a loop's body takes over from the turn before, and how many of those it changes.
    pub fn kept_by(body: &[Step]) -> (usize, usize) {
        let (mut kept, mut written) = (FxHashSet::default(), FxHashSet::default());
        for step in body {
            kept.extend(registers(&step.inputs).filter(|it| !written.contains(it)));
            written.extend(step.outputs.iter().copied());
        }
        (kept.len(), kept.intersection(&written).count())
    }

    pub fn has_any(&self, mut registers: impl Iterator<Item = u32>) -> bool {
        registers.any(|it| self.0[it as usize])
    }

    /// Tells whether any was new.
    fn add(&mut self, registers: impl Iterator<Item = u32>) -> bool {
        let new = registers.filter(|&it| !std::mem::replace(&mut self.0[it as usize], true));
        new.count() > 0
    }

    /// Goes through the steps again and again, until `visit` adds nothing.
    fn grow<'a>(
        &mut self,
        steps: impl Iterator<Item = &'a Step> + Clone,
        visit: impl Fn(&mut Self, &Step) -> bool,
    ) {
        while steps.clone().filter(|it| visit(self, it)).count() > 0 {}
    }
}
