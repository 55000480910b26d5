//! A problem and its host function with their types hidden, so that any stages fit in one list.

use std::{
    any::{Any, type_name},
    sync::{Arc, Mutex, PoisonError},
};

use anyhow::Result;
use clap::{Args, Command, FromArgMatches};

use crate::{
    Hardware, Large, Mismatch, Problem, Run, Size, Unit, exhibit::side_by_side, rate::Ceiling,
};

/// The most bytes of an instance that is shown beside its wrong result.
const EXHIBITED_BYTES: usize = 4 << 10;

/// A stage's host code: upload, launch, download.
pub type Host<P> = fn(&Run, &<P as Problem>::Input) -> Result<<P as Problem>::Output>;

/// Makes the cases of one stage.
pub(crate) trait Experiment: Send + Sync {
    /// Stages of one family solve the same problem, so their rates can be compared.
    fn family(&self) -> &'static str;
    fn ceiling(&self) -> Option<(Ceiling, f64)>;
    fn awkward(&self) -> Vec<Box<dyn Case>>;
    fn large(&self) -> Vec<Large<Box<dyn Case>>>;
    fn default_size(&self, hardware: Hardware) -> Size;
    fn short_size(&self) -> Size;
    /// A case that is small enough to draw.
    fn small(&self, options: &serde_json::Value) -> Result<Box<dyn Case>>;
    /// The case of this size. `options` are the chapter's own, or null for their defaults.
    fn case(
        &self,
        options: &serde_json::Value,
        size: &Size,
        hardware: Hardware,
    ) -> Result<Box<dyn Case>>;
}

impl dyn Experiment {
    /// The case on which counts are taken and goals are judged.
    pub(crate) fn typical(&self) -> Result<Box<dyn Case>> {
        let size = self.default_size(Hardware::Simulator);
        self.case(&serde_json::Value::Null, &size, Hardware::Simulator)
    }
}

/// One instance of a problem, with the host function that solves it.
pub(crate) trait Case: Send + Sync {
    fn problem(&self) -> &dyn Any;
    fn is_same(&self, other: &dyn Case) -> bool;
    fn describe(&self) -> String;
    fn dimensions(&self) -> Vec<(&'static str, usize)>;
    fn columns(&self, array: &str) -> Option<usize>;
    fn steps(&self) -> u64;
    fn work(&self) -> (f64, Unit);
    fn bytes(&self) -> usize;
    fn defines(&self) -> Vec<(String, String)>;
    /// Runs the host function and checks its output.
    fn attempt(&self, run: &Run, inputs: &Inputs) -> Result<Result<(), Wrong>>;
}

/// An output that is not the answer.
pub(crate) struct Wrong {
    pub mismatch: Mismatch,
    /// The input, the answer and the output side by side, if they are small.
    pub exhibit: Option<String>,
}

type Shared = Arc<dyn Any + Send + Sync>;

/// Generates inputs, and keeps the last, since at full size that takes longer than the kernels.
pub(crate) struct Inputs {
    seed: u64,
    last: Mutex<Option<(Shared, Shared)>>,
}

impl Inputs {
    pub(crate) fn new(seed: u64) -> Self {
        Self {
            seed,
            last: Mutex::new(None),
        }
    }

    fn of<P: Problem>(&self, problem: &Arc<P>) -> Arc<P::Input> {
        let last = || self.last.lock().unwrap_or_else(PoisonError::into_inner);
        let kept = last().take();
        let kept = kept.filter(|(other, _)| other.downcast_ref::<P>() == Some(problem));
        let kept = kept.and_then(|(_, input)| input.downcast().ok());
        let input = kept.unwrap_or_else(|| Arc::new(problem.generate(self.seed)));
        *last() = Some((problem.clone(), input.clone()));
        input
    }
}

pub(crate) struct Typed<P: Problem>(pub Host<P>);

impl<P: Problem> Typed<P> {
    fn boxed(&self, problem: P) -> Box<dyn Case> {
        Box::new(TypedCase {
            problem: Arc::new(problem),
            host: self.0,
        })
    }
}

impl<P: Problem> Experiment for Typed<P> {
    fn family(&self) -> &'static str {
        type_name::<P>()
    }

    fn ceiling(&self) -> Option<(Ceiling, f64)> {
        P::CEILING
    }

    fn awkward(&self) -> Vec<Box<dyn Case>> {
        let mut problems = P::awkward();
        problems.sort_by_key(P::bytes);
        problems.into_iter().map(|it| self.boxed(it)).collect()
    }

    fn large(&self) -> Vec<Large<Box<dyn Case>>> {
        let boxed = |large: Large<P>| large.map(|it| self.boxed(it));
        P::large().into_iter().map(boxed).collect()
    }

    fn default_size(&self, hardware: Hardware) -> Size {
        P::default_size(hardware)
    }

    fn short_size(&self) -> Size {
        P::short_size()
    }

    fn small(&self, options: &serde_json::Value) -> Result<Box<dyn Case>> {
        self.case(options, &P::small_size(), Hardware::Simulator)
    }

    fn case(
        &self,
        options: &serde_json::Value,
        size: &Size,
        hardware: Hardware,
    ) -> Result<Box<dyn Case>> {
        let options: P::Options = if options.is_null() {
            let nothing = P::Options::augment_args(Command::new("")).try_get_matches_from([""])?;
            FromArgMatches::from_arg_matches(&nothing)?
        } else {
            serde_json::from_value(options.clone())?
        };
        Ok(self.boxed(P::new(&options, size, hardware)?))
    }
}

struct TypedCase<P: Problem> {
    problem: Arc<P>,
    host: Host<P>,
}

impl<P: Problem> Case for TypedCase<P> {
    fn problem(&self) -> &dyn Any {
        &*self.problem
    }

    fn is_same(&self, other: &dyn Case) -> bool {
        other.problem().downcast_ref::<P>() == Some(&self.problem)
    }

    fn describe(&self) -> String {
        self.problem.to_string()
    }

    fn dimensions(&self) -> Vec<(&'static str, usize)> {
        self.problem.dimensions()
    }

    fn columns(&self, array: &str) -> Option<usize> {
        self.problem.columns(array)
    }

    fn steps(&self) -> u64 {
        self.problem.steps()
    }

    fn work(&self) -> (f64, Unit) {
        (self.problem.work(), P::UNIT)
    }

    fn bytes(&self) -> usize {
        self.problem.bytes()
    }

    fn defines(&self) -> Vec<(String, String)> {
        let defines = self.problem.defines().into_iter();
        defines
            .map(|(name, value)| (name.to_owned(), value))
            .collect()
    }

    fn attempt(&self, run: &Run, inputs: &Inputs) -> Result<Result<(), Wrong>> {
        let input = inputs.of(&self.problem);
        let output = (self.host)(run, &input)?;
        let verdict = match run.is_sampled() {
            true => self.problem.verify_sample(&input, &output),
            false => self.problem.verify(&input, &output),
        };
        let exhibit = || side_by_side(&self.problem.exhibit(&input, &output));
        Ok(verdict.map_err(|mismatch| Wrong {
            mismatch,
            exhibit: (self.bytes() <= EXHIBITED_BYTES).then(exhibit).flatten(),
        }))
    }
}
