//! A program's problem as the rest of this crate sees it: sizes, options and cases.

use std::{any::Any, ops::RangeInclusive, sync::Arc};

use anyhow::{Context, Result, bail, ensure};

use super::{
    matrix,
    problem::Problem,
    values::{Layout, Value, Values},
};
use crate::{
    Hardware, Large, Run, Size, Unit,
    experiment::{self, Experiment, Inputs, Wrong},
    rate::Ceiling,
};

/// The simulator would take minutes over more.
const MOST_SIMULATED_MIB: usize = 64;
/// The bytes of a case that has something to show, and is small enough to draw.
const DRAWABLE: RangeInclusive<usize> = 1 << 10..=128 << 10;

/// A problem with a value for each dimension.
#[derive(Clone)]
pub(crate) struct Case {
    pub problem: Arc<Problem>,
    pub values: Values,
}

impl Case {
    pub fn new(problem: &Arc<Problem>, values: &Values) -> Self {
        Self {
            problem: problem.clone(),
            values: values.clone(),
        }
    }

    /// The program's case that hides behind `case`.
    pub fn of(case: &dyn experiment::Case) -> Result<&Self> {
        case.problem()
            .downcast_ref()
            .context("this is not a program's case")
    }

    /// Every case has been admitted, so no array is left out.
    pub fn layouts(&self) -> Vec<Layout> {
        let arrays = self.problem.arrays.iter();
        arrays
            .filter_map(|it| self.values.layout(it).ok())
            .collect()
    }
}

impl Problem {
    fn usual(&self, hardware: Hardware) -> &Values {
        match hardware {
            Hardware::Simulator => &self.simulator,
            Hardware::Gpu => &self.gpu,
        }
    }
}

impl Experiment for Arc<Problem> {
    fn family(&self) -> &'static str {
        self.family
    }

    fn ceiling(&self) -> Option<(Ceiling, f64)> {
        None
    }

    fn awkward(&self) -> Vec<Box<dyn experiment::Case>> {
        let shown = self.cases.iter().filter(|it| !it.is_hidden);
        let cases = shown.chain([&self.simulator]);
        cases.map(|it| Box::new(Case::new(self, it)) as _).collect()
    }

    fn large(&self) -> Vec<Large<Box<dyn experiment::Case>>> {
        Vec::new()
    }

    fn default_size(&self, hardware: Hardware) -> Size {
        let sides = self
            .size
            .iter()
            .filter_map(|it| self.usual(hardware).number(it).ok());
        Size(sides.map(|it| it as usize).collect())
    }

    fn short_size(&self) -> Size {
        self.default_size(Hardware::Gpu)
    }

    fn small(&self, _: &serde_json::Value) -> Result<Box<dyn experiment::Case>> {
        let drawable = (self.awkward().into_iter()).filter(|it| DRAWABLE.contains(&it.bytes()));
        let largest = drawable.max_by_key(|it| it.bytes());
        Ok(largest.unwrap_or_else(|| Box::new(Case::new(self, &self.simulator))))
    }

    fn case(
        &self,
        options: &serde_json::Value,
        size: &Size,
        hardware: Hardware,
    ) -> Result<Box<dyn experiment::Case>> {
        let mut values = self.usual(hardware).clone();
        if *size != self.default_size(hardware) {
            ensure!(
                [1, self.size.len()].contains(&size.0.len()),
                "--size {size}: give one number, or one for each of {}",
                self.size.join(" x ")
            );
            for (name, &side) in self.size.iter().zip(size.0.iter().cycle()) {
                values.set(name, Value::Number(side as f64))?;
            }
            for (name, amount) in &self.with_size {
                values.set(name, Value::Number(values.reckon(amount)?))?;
            }
        }
        for name in self.options().into_keys() {
            match &options[name] {
                serde_json::Value::String(word) => values.set(name, Value::Word(word.clone()))?,
                other => {
                    (other.as_f64()).map_or(Ok(()), |it| values.set(name, Value::Number(it)))?
                }
            }
        }
        let admit = |values: &Values| {
            self.admit(values)?;
            let bytes = experiment::Case::bytes(&Case::new(self, values));
            ensure!(
                hardware == Hardware::Gpu || bytes <= MOST_SIMULATED_MIB << 20,
                "{values} is too large for the simulator: the limit is {MOST_SIMULATED_MIB} MiB of arrays"
            );
            Ok(())
        };
        match options[matrix::OPTION].as_str() {
            Some(path) => self.fill_from_matrix(&mut values, path, admit)?,
            None => admit(&values)?,
        }
        Ok(Box::new(Case::new(self, &values)))
    }
}

impl experiment::Case for Case {
    fn problem(&self) -> &dyn Any {
        self
    }

    fn is_same(&self, other: &dyn experiment::Case) -> bool {
        Self::of(other)
            .is_ok_and(|it| Arc::ptr_eq(&it.problem, &self.problem) && it.values == self.values)
    }

    fn describe(&self) -> String {
        self.values.to_string()
    }

    /// They need not be whole numbers, so goals get them from [`Problem::judge`].
    fn dimensions(&self) -> Vec<(&'static str, usize)> {
        Vec::new()
    }

    fn columns(&self, array: &str) -> Option<usize> {
        let (_, array) = self.problem.array(array)?;
        self.values.layout(array).ok()?.columns
    }

    fn steps(&self) -> u64 {
        self.layouts().iter().map(|it| it.length as u64).sum()
    }

    fn work(&self) -> (f64, Unit) {
        let work = self.problem.work.as_ref();
        let given = work.and_then(|(amount, unit)| Some((self.values.reckon(amount).ok()?, *unit)));
        given.unwrap_or((self.bytes() as f64, Unit::Bytes))
    }

    fn bytes(&self) -> usize {
        self.layouts().iter().map(|it| it.bytes).sum()
    }

    fn defines(&self) -> Vec<(String, String)> {
        Vec::new()
    }

    fn attempt(&self, _: &Run, _: &Inputs) -> Result<Result<(), Wrong>> {
        bail!("a program's stage has its host code in its own file")
    }
}
