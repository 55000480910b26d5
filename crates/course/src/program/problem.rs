//! A `[[problem]]` whose parts are known to fit together.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail, ensure};
use toml::{Spanned, Table};
use warpbook_device::sim::Architecture;

use super::{
    Files,
    element::Element,
    format::{Amount, ArrayTable, Lines, Memory, ProblemTable},
    function::{Function, Sort, is_name},
    matrix::MatrixTable,
    values::{Value, Values},
};
use crate::{Source, Unit, suggest};

/// As in `harness/common.h`.
const MOST_ARRAYS: usize = 32;

pub(crate) struct Problem {
    /// The same for no two problems.
    pub(crate) family: &'static str,
    /// The text of `problem.cu`.
    pub(crate) answer: Source,
    pub(crate) function: Function,
    /// Whether the student writes `main`, which must print what `function` prints.
    pub(crate) is_whole_program: bool,
    pub(crate) make: Option<Function>,
    /// The name of the function that works out a timed case's answer on the card.
    pub(crate) answer_on_card: Option<String>,
    /// In the order of the function's parameters.
    pub(crate) arrays: Vec<Array>,
    pub(crate) simulator: Values,
    pub(crate) gpu: Values,
    pub(crate) size: Vec<String>,
    /// The dimensions that follow when `--size` sets those of `size`.
    pub(crate) with_size: Vec<(String, Amount)>,
    pub(crate) matrix: Option<MatrixTable>,
    pub(crate) cases: Vec<Values>,
    pub(crate) work: Option<(Amount, Unit)>,
    pub(crate) architecture: Architecture,
    /// The lowest compute capability of a card that can run its stages.
    pub(crate) oldest_card: u32,
    pub(crate) links: Vec<String>,
    /// Whether its baseline does other work, such as a copy, and so leaves no answer to check.
    pub(crate) has_yardstick: bool,
    /// The places of the arrays that `--picture` draws.
    pub(crate) picture: Vec<usize>,
}

pub(crate) struct Array {
    pub name: String,
    /// The elements' type in C++.
    pub spelling: String,
    pub element: Element,
    pub is_output: bool,
    pub memory: Memory,
    pub table: ArrayTable,
}

impl Problem {
    /// Checks a table of the chapter in `folder`. An error names its line.
    pub(crate) fn new(
        entry: &Spanned<ProblemTable>,
        lines: Lines,
        folder: &str,
        files: &Files,
    ) -> Result<Self> {
        let (table, file) = (entry.get_ref(), format!("{folder}/problem.cu"));
        let answer = files
            .get(&file)
            .with_context(|| format!("write the answer in {file}, which is missing"))?;
        let function = lines.on(entry, |_| match (&table.function, &table.prints) {
            (Some(function), None) | (None, Some(function)) => Ok(function.clone()),
            _ => bail!("give the problem either `function` or `prints`"),
        })?;
        let simulator = lines.on(&table.simulator, Values::new)?;
        let mut problem = Self {
            family: format!("{folder} {:?}", entry.span()).leak(),
            answer: Source::decode(file, answer),
            is_whole_program: table.prints.is_some(),
            make: table.make.as_ref().map(|it| it.get_ref().clone()),
            answer_on_card: table.answer_on_card.as_ref().map(|it| it.get_ref().clone()),
            arrays: arrays(table, &function, lines)?,
            function: function.get_ref().clone(),
            gpu: simulator.clone(),
            size: Vec::from_iter(simulator.numbers().map(|(name, _)| name.to_owned()).take(1)),
            with_size: Vec::new(),
            matrix: table.matrix.as_ref().map(|it| it.get_ref().clone()),
            simulator,
            cases: Vec::new(),
            work: None,
            architecture: Architecture::default(),
            oldest_card: 0,
            links: table.links.clone(),
            has_yardstick: table.yardstick.is_some(),
            picture: Vec::new(),
        };
        lines.on(&function, |it| problem.can_call(it, false))?;
        if let Some(make) = &table.make {
            lines.on(make, |it| problem.can_call(it, true))?;
        }
        if let Some(name) = &table.answer_on_card {
            lines.on(name, |name| {
                ensure!(
                    is_name(name),
                    "give only the name of a function of problem.cu"
                );
                Ok(())
            })?;
        }
        for name in table.arrays.keys() {
            lines.on(name, |it| problem.check_array(it))?;
        }
        for name in &table.picture {
            let place = lines.on(name, |name| {
                let found = problem.array(name);
                let found = found.filter(|(_, it)| it.table.columns.is_some());
                Ok(found
                    .with_context(|| format!("a picture needs an array `{name}` with `columns`"))?
                    .0)
            })?;
            problem.picture.push(place);
        }
        if let Some(name) = &table.architecture {
            problem.architecture = lines.on(name, |it| it.parse().map_err(anyhow::Error::msg))?;
            problem.oldest_card = problem.architecture.number();
        }
        if let Some(size) = &table.size {
            let is_number = |name: &String| problem.simulator.number(name).map(drop);
            lines.on(size, |it| it.iter().try_for_each(is_number))?;
            problem.size = size.get_ref().clone();
        }
        for (name, amount) in &table.with_size {
            let usual = &problem.simulator;
            lines.on(amount, |it| usual.number(name).and(usual.reckon(it)))?;
            (problem.with_size).push((name.clone(), amount.get_ref().clone()));
        }
        if let Some(matrix) = &table.matrix {
            lines.on(matrix, |it| it.check(&problem))?;
        }
        for (amount, unit) in [(&table.bytes, Unit::Bytes), (&table.flops, Unit::Flops)] {
            let Some(amount) = amount else { continue };
            lines.on(amount, |it| {
                ensure!(
                    problem.work.is_none(),
                    "give `bytes` or `flops`, and not both"
                );
                problem.simulator.reckon(it)
            })?;
            problem.work = Some((amount.get_ref().clone(), unit));
        }

        lines.on(&table.simulator, |_| problem.admit(&problem.simulator))?;
        let case = |entry| lines.on(entry, |it| problem.case(it, folder, files));
        let gpu = table.gpu.as_ref().map(case).transpose()?;
        problem.cases = table.cases.iter().map(case).collect::<Result<_>>()?;
        problem.gpu = gpu.unwrap_or(problem.gpu);
        Ok(problem)
    }

    /// The first problem of this `chapter.toml`, with this `problem.cu`.
    #[cfg(test)]
    pub(crate) fn of_texts(toml: &str, answer: &'static str) -> Result<Self> {
        let table: super::format::ChapterTable = toml::from_str(toml)?;
        let files = Files::from([("chapters/t/problem.cu".to_owned(), answer.as_bytes())]);
        Self::new(&table.problem[0], Lines(toml), "chapters/t", &files)
    }

    pub(crate) fn array(&self, name: &str) -> Option<(usize, &Array)> {
        self.arrays
            .iter()
            .enumerate()
            .find(|(_, it)| it.name == name)
    }

    /// Whether every parameter is an array or a dimension of its sort.
    fn can_call(&self, function: &Function, has_seed: bool) -> Result<()> {
        for parameter in &function.parameters {
            let name = &parameter.name;
            match (parameter.sort, self.simulator.get(name)) {
                (Sort::Input(_) | Sort::Output(_), None) => ensure!(
                    self.array(name)
                        .is_some_and(|(_, it)| it.spelling == parameter.spelling),
                    "`{name}` must be one of the function's arrays, with the same type"
                ),
                (Sort::Number(_), Some(Value::Number(_))) | (Sort::Word, Some(Value::Word(_))) => {}
                (Sort::Number(_), None) if has_seed && name == "seed" => {}
                (_, None) => bail!("`{name}` is no dimension; give it a value in `simulator`"),
                (_, Some(value)) => bail!(
                    "`{name}` is {value} in `simulator`, which does not fit `{}`; change one of them",
                    parameter.full_type()
                ),
            }
        }
        Ok(())
    }

    fn check_array(&self, name: &str) -> Result<()> {
        let (_, array) = self.array(name).context("there is no such array")?;
        if let Some(used) = &array.table.used {
            ensure!(
                self.array(used)
                    .is_some_and(|(_, it)| it.is_output && it.element.is_integer()),
                "`used` must name an output of integers, and `{used}` is none"
            );
        }
        self.simulator.layout(array).map(drop)
    }

    /// The case that differs from `simulator` as `table` says.
    fn case(&self, table: &Table, folder: &str, files: &Files) -> Result<Values> {
        let mut values = self.simulator.clone();
        for (name, value) in table {
            if name == "hidden" {
                values.is_hidden = value.as_bool().context("`hidden` is true or false")?;
            } else if let Some((place, _)) = self.array(name) {
                let file = value
                    .as_str()
                    .with_context(|| format!("give `{name}` a .npy file, in quotes"))?;
                let path = format!("{folder}/{file}");
                let bytes = files
                    .get(&path)
                    .with_context(|| format!("there is no file {path}"))?;
                values.files.insert(place, (file.to_owned(), bytes));
            } else {
                values.set(name, Value::new(name, value)?)?;
            }
        }
        self.admit(&values).map(|()| values)
    }

    /// Refuses values that give no arrays, or that the functions cannot take.
    pub(crate) fn admit(&self, values: &Values) -> Result<()> {
        let functions = [&self.function].into_iter().chain(&self.make);
        for parameter in functions.flat_map(|it| &it.parameters) {
            let name = &parameter.name;
            if let (Sort::Number(element), Some(&Value::Number(value))) =
                (parameter.sort, values.get(name))
            {
                let spelling = &parameter.spelling;
                ensure!(
                    element.holds(value),
                    "`{name}` is {value}, which its type `{spelling}` cannot hold"
                );
            }
        }
        for (place, array) in self.arrays.iter().enumerate() {
            values.layout(array)?;
            values.file(place, array)?;
        }
        Ok(())
    }

    /// Each dimension, with the words that it may be. A number has none.
    pub(crate) fn options(&self) -> BTreeMap<&str, BTreeSet<&str>> {
        let mut options: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
        let cases = [&self.simulator, &self.gpu].into_iter().chain(&self.cases);
        for (name, value) in cases.flat_map(|it| &it.dimensions) {
            let words = options.entry(name).or_default();
            if let Value::Word(word) = value {
                words.insert(word);
            }
        }
        options
    }
}

/// The function's pointers, each with its entry in `arrays`.
fn arrays(table: &ProblemTable, function: &Spanned<Function>, lines: Lines) -> Result<Vec<Array>> {
    let pointers = function.get_ref().parameters.iter();
    let pointers = Vec::from_iter(pointers.filter_map(|it| Some((it, it.element()?))));
    let names = Vec::from_iter(pointers.iter().map(|(it, _)| it.name.as_str()));
    for name in table.arrays.keys() {
        lines.on(name, |name| {
            let is_known = is_name(name) && names.contains(&name.as_str());
            ensure!(
                is_known,
                "the function has no pointer `{name}`. {}",
                suggest(name, &names)
            );
            Ok(())
        })?;
    }
    lines.on(function, |_| {
        ensure!(
            names.len() <= MOST_ARRAYS,
            "the limit is {MOST_ARRAYS} arrays"
        );
        let has_output = pointers
            .iter()
            .any(|(it, _)| matches!(it.sort, Sort::Output(_)));
        match table.prints {
            Some(_) => ensure!(
                names.is_empty(),
                "a whole program's arguments cannot be arrays"
            ),
            None => ensure!(
                has_output,
                "the function needs an output: a pointer without `const`"
            ),
        }
        let arrays = pointers.iter().map(|&(parameter, element)| {
            let name = &parameter.name;
            let entry = table.arrays.get(name.as_str()).with_context(|| {
                format!(
                    "`{name}` has no length; add a line like `arrays.{name} = {{ length = \"n\" }}`"
                )
            })?;
            Ok(Array {
                name: name.clone(),
                spelling: parameter.spelling.clone(),
                element,
                is_output: matches!(parameter.sort, Sort::Output(_)),
                memory: entry.memory.unwrap_or(table.memory),
                table: entry.clone(),
            })
        });
        arrays.collect()
    })
}
