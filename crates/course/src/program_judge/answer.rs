//! A case's inputs, and what `problem.cu` makes of them. The student's program is never near.

use std::sync::{Arc, Mutex, PoisonError};

use anyhow::{Result, anyhow, bail, ensure};
use bytes::Bytes;
use tempfile::TempDir;
use warpbook_device::Properties;
use warpbook_runtime::{Array, Confinement, Program, Recipe, SourceFile};

use super::{
    authors_recipe,
    exchange::Exchange,
    findings::in_problem_file,
    harness::{self, Place},
    scratch,
};
use crate::{
    Mismatch, compare,
    experiment::Case as _,
    program::{Problem, case::Case, problem},
};

/// Stages share answers, which at a card's size take longer than the stages. Past this many bytes,
/// those that are kept make way for the next.
const MOST_KEPT: usize = 64 << 20;
/// How far a printed fraction may be off, as a share of its size.
const PRINTED_TOLERANCE: f64 = 1e-4;

static KEPT: Mutex<Vec<Arc<Answer>>> = Mutex::new(Vec::new());

pub(crate) struct Answer {
    pub case: Case,
    seed: u64,
    /// The arrays as the function gets them.
    pub given: Vec<Array>,
    /// The outputs as it must leave them, each at its array's place.
    expected: Vec<Option<Bytes>>,
    printed: String,
}

/// The answers to these cases of one problem.
pub(crate) fn answers(cases: &[Case], seed: u64) -> Result<Vec<Arc<Answer>>> {
    let is_small = cases.iter().all(|it| it.bytes() <= MOST_KEPT);
    let mut built = None;
    let mut work_out = |case: &Case| {
        let reference = match &mut built {
            Some(reference) => reference,
            none => none.insert(Reference::build(&case.problem, is_small)?),
        };
        reference.answer(case, seed, reference.inputs(case, seed)?)
    };
    let answers = cases.iter().map(|it| kept(it, seed, || work_out(it)));
    answers.collect()
}

/// The answer to the case that `card` is to time, which may be too much work for the CPU.
pub(crate) fn timed_answer(case: &Case, seed: u64, card: &Properties) -> Result<Arc<Answer>> {
    kept(case, seed, || {
        let on_the_cpu = Reference::build(&case.problem, false)?;
        let given = on_the_cpu.inputs(case, seed)?;
        match &case.problem.answer_on_card {
            Some(name) => {
                Reference::build_for(card, &case.problem, name)?.answer(case, seed, given)
            }
            None => on_the_cpu.answer(case, seed, given),
        }
    })
}

/// The answer that is kept for this case, or else a new one, which is then kept.
fn kept(case: &Case, seed: u64, work_out: impl FnOnce() -> Result<Answer>) -> Result<Arc<Answer>> {
    let kept = || KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    let is_it = |it: &&Arc<Answer>| it.seed == seed && it.case.is_same(case);
    if let Some(answer) = kept().iter().find(is_it) {
        return Ok(answer.clone());
    }
    if kept().iter().map(|it| it.case.bytes()).sum::<usize>() > MOST_KEPT {
        kept().clear();
    }
    let answer = Arc::new(work_out()?);
    kept().push(answer.clone());
    Ok(answer)
}

/// Arrays like a case's inputs, with no answer. Plain random values are few, and are to be repeated.
pub(crate) fn lookalike_inputs(case: &Case, seed: u64) -> Result<Vec<Array>> {
    let few = drawn(case, seed, 1 << 20)?;
    match case.problem.make {
        Some(_) => Reference::build(&case.problem, false)?.made(case, seed, few),
        None => Ok(few),
    }
}

/// The arrays before any maker has run, each with at most so many random values.
fn drawn(case: &Case, seed: u64, most: usize) -> Result<Vec<Array>> {
    let (Case { problem, values }, mut given) = (case, Vec::new());
    for (place, (array, layout)) in problem.arrays.iter().zip(case.layouts()).enumerate() {
        let own_seed = seed.wrapping_mul(64).wrapping_add(place as u64);
        let contents = match values.file(place, array)? {
            Some(bytes) => Some(bytes.into_owned()),
            None if problem.has_values(array) => Some(array.element.random(
                own_seed,
                layout.length.min(most),
                layout.range,
            )),
            None => None,
        };
        given.push(Array::new(layout.bytes, contents));
    }
    Ok(given)
}

impl Problem {
    /// Whether an array starts with values in every case.
    pub(crate) fn has_values(&self, array: &problem::Array) -> bool {
        !array.is_output || array.table.values.is_some() || self.is_made(array)
    }

    fn is_made(&self, array: &problem::Array) -> bool {
        self.make
            .iter()
            .flat_map(|it| &it.parameters)
            .any(|it| it.name == array.name)
    }
}

/// `problem.cu`, built to give inputs and answers.
struct Reference {
    program: Program,
    device: Properties,
    _folder: TempDir,
}

impl Reference {
    /// Only small cases get a limit on time. At a card's size, a right answer may take minutes.
    fn build(problem: &Problem, is_small: bool) -> Result<Self> {
        let (folder, mut recipe, source) = (scratch()?, Recipe::default(), &problem.answer);
        recipe
            .files
            .push(SourceFile::apart(&source.file, "cpp", &source.text));
        recipe.confinement = is_small.then(Confinement::caps_only);
        harness::add(&mut recipe, problem, &problem.function, Place::Cpu);
        let built = Program::build_for_the_host(&recipe, folder.path())?;
        Ok(Self {
            program: built.map_err(|it| anyhow!(in_problem_file(&it, source)))?,
            device: Properties::simulator(),
            _folder: folder,
        })
    }

    /// Its answers are those of the function `name`, on `card`.
    fn build_for(card: &Properties, problem: &Problem, name: &str) -> Result<Self> {
        let (folder, mut recipe) = (scratch()?, authors_recipe(problem, name));
        // This lets `problem.cu` leave out its libraries, which a machine may lack.
        recipe.defines.push("ANSWER_ON_CARD".to_owned());
        let built = Program::build(&recipe, card, folder.path())?;
        Ok(Self {
            program: built.map_err(|it| anyhow!(in_problem_file(&it, &problem.answer)))?,
            device: card.clone(),
            _folder: folder,
        })
    }

    fn inputs(&self, case: &Case, seed: u64) -> Result<Vec<Array>> {
        self.made(case, seed, drawn(case, seed, usize::MAX)?)
    }

    /// The arrays as the problem's maker leaves them, if it has one.
    fn made(&self, case: &Case, seed: u64, mut given: Vec<Array>) -> Result<Vec<Array>> {
        let Case { problem, values } = case;
        if problem.make.is_some() {
            let is_made = |place| {
                let array = &problem.arrays[place];
                problem.is_made(array) && !values.has_file(place, array)
            };
            let (made, _) = self.run(case, "make", seed, &given, is_made)?;
            for (array, made) in given.iter_mut().zip(made).filter(|(_, it)| it.is_some()) {
                array.contents = made;
            }
        }
        Ok(given)
    }

    fn answer(&self, case: &Case, seed: u64, given: Vec<Array>) -> Result<Answer> {
        let (expected, printed) = self.run(case, "answer", seed, &given, |place| {
            case.problem.arrays[place].is_output
        })?;
        Ok(Answer {
            case: case.clone(),
            seed,
            given,
            expected,
            printed,
        })
    }

    /// The `wanted` arrays after the task, and what it printed.
    fn run(
        &self,
        case: &Case,
        task: &str,
        seed: u64,
        arrays: &[Array],
        wanted: impl Fn(usize) -> bool,
    ) -> Result<(Vec<Option<Bytes>>, String)> {
        let folder = scratch()?;
        let is_needed = |place| task != "make" || case.problem.is_made(&case.problem.arrays[place]);
        let exchange = Exchange::new(folder.path(), arrays, is_needed)?;
        let invocation = harness::invocation(case, &exchange.path, task, Some(seed as u32));
        let report = self.program.run_on(&self.device, &invocation)?;
        if let Some(breach) = report.findings.first() {
            bail!(
                "{} gives no answer: {}",
                case.problem.answer.file,
                breach.message
            );
        }
        let on = match case.values.is_hidden {
            true => "a hidden case".to_owned(),
            false => format!("{}. {}", case.describe(), report.stderr.trim()),
        };
        ensure!(
            report.exit_code == Some(0),
            "{} broke down with status {}; check its indices against the arrays' lengths, for {on}",
            case.problem.answer.file,
            report.exit_code.unwrap_or_default()
        );
        let arrays =
            (0..arrays.len()).map(|place| wanted(place).then(|| exchange.map(place)).transpose());
        Ok((arrays.collect::<Result<_>>()?, report.stdout))
    }
}

impl Answer {
    /// Compares the arrays that a function has left. A mismatch comes with its array's place.
    pub fn verify(&self, got: &[Vec<u8>]) -> Result<(), (usize, Mismatch)> {
        let problem = &self.case.problem;
        for (place, (array, layout)) in problem.arrays.iter().zip(self.case.layouts()).enumerate() {
            let (name, got) = (&array.name, &got[place]);
            let shape = layout.columns.map_or(compare::Array::Flat(name), |it| {
                compare::Array::Matrix(name, it)
            });
            let outcome = match (&self.expected[place], &self.given[place].contents) {
                (Some(answer), _) => {
                    let used = self.used(array).map_or(layout.length, |it| it.min(layout.length));
                    let bytes = used * array.element.bytes();
                    array.element.compare(shape, &got[..bytes], &answer[..bytes], layout.tolerance)
                }
                (None, Some(input)) => array.element.compare(shape, got, input, 0.0).map_err(|it| Mismatch {
                    message: format!("the input `{name}` was changed, and {}", it.message),
                    cure: "leave an input as it is, and write to an output or to memory of your own",
                    ..it
                }),
                (None, None) => Ok(()),
            };
            outcome.map_err(|it| (place, it))?;
        }
        Ok(())
    }

    /// How many of an output's elements count, if not all.
    fn used(&self, array: &problem::Array) -> Option<usize> {
        let (place, count) = self.case.problem.array(array.table.used.as_ref()?)?;
        Some(count.element.first(self.expected[place].as_ref()?)? as usize)
    }

    /// Says how a whole program's output differs from the answer, if it does.
    pub fn misprint(&self, printed: &str) -> Option<String> {
        misprint(printed, &self.printed)
    }
}

fn misprint(printed: &str, answer: &str) -> Option<String> {
    let is_same = |(got, answer): (&str, &str)| match (got.parse::<f64>(), answer.parse::<f64>()) {
        (Ok(got), Ok(value)) if answer.contains('.') => {
            (got - value).abs() <= PRINTED_TOLERANCE * value.abs().max(1.0)
        }
        _ => got == answer,
    };
    let is_alike = |got: &str, answer: &str| {
        let (got, answer) = (got.split_whitespace(), answer.split_whitespace());
        got.clone().count() == answer.clone().count() && got.zip(answer).all(is_same)
    };
    let lines = |text| str::lines(text).map(str::trim).filter(|it| !it.is_empty());
    let (mut got, mut wanted) = (lines(printed), lines(answer));
    loop {
        return match (got.next(), wanted.next()) {
            (Some(got), Some(answer)) if is_alike(got, answer) => continue,
            (Some(got), Some(answer)) => Some(format!(
                "the program prints `{got:.200}` in the place of `{answer:.200}`"
            )),
            (Some(got), None) => Some(format!(
                "the program prints `{got:.200}` after the end of the answer"
            )),
            (None, Some(answer)) => Some(format!(
                "the program ends before it has printed `{answer:.200}`"
            )),
            (None, None) => None,
        };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_answer_on_the_card_needs_none_of_the_libraries() {
        let toml = r#"about = "x"
            [[problem]]
            function = "void clear(int* out, int n)"
            arrays.out = { length = "n" }
            simulator = { n = 20 }
            answer_on_card = "exactly"
            links = ["absent"]"#;
        let answer = "#ifndef ANSWER_ON_CARD\n#include <absent.h>\n#endif
            void exactly(int* out, int n) { cudaMemset(out, 0, 4 * n); }";
        let problem = Problem::of_texts(toml, answer).unwrap();
        let build = |name| Reference::build_for(&Properties::simulator(), &problem, name).err();

        assert_eq!(build("exactly").map(|it| it.to_string()), None);
        assert!(build("other").unwrap().to_string().contains("`other"));
    }

    #[test]
    fn printed_fractions_may_be_near_and_all_else_must_be_equal() {
        let answer = "sum 100000\nmean 0.5000\n";
        assert_eq!(misprint(" sum  100000\n\nmean 0.50001", answer), None);
        for wrong in [
            "sum 100001\nmean 0.5",
            "sum 100000\nmean nan",
            "sum 100000",
            "sum 100000\nmean 0.5\nok",
        ] {
            assert!(misprint(wrong, answer).is_some(), "{wrong}");
        }
    }
}
