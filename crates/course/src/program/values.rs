//! The values of a problem's dimensions in one case, and the arrays that follow from them.

use std::{borrow::Cow, collections::BTreeMap, fmt};

use anyhow::{Context, Result, bail, ensure};
use npyz::{NpyHeader, Order};

use super::{format::Amount, function::is_name, matrix::Matrix, problem::Array};
use crate::suggest;

/// The names that no dimension can have: each becomes an option, and a key of a case.
pub(crate) const TAKEN: [&str; 20] = [
    "stage", "exercise", "solution", "kernel", "device", "size", "threads", "unroll", "seed",
    "explain", "once", "json", "csv", "hidden", "help", "version", "from", "picture", "estimate",
    "matrix",
];

/// No card holds an array of more elements.
const LONGEST: f64 = (1u64 << 40) as f64;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Value {
    Number(f64),
    Word(String),
}

impl Value {
    pub fn new(name: &str, value: &toml::Value) -> Result<Self> {
        Ok(match value {
            toml::Value::Integer(number) => Self::Number(*number as f64),
            toml::Value::Float(number) if number.is_finite() => Self::Number(*number),
            toml::Value::String(word) if is_name(&word.replace('-', "_")) => {
                Self::Word(word.clone())
            }
            _ => bail!("give `{name}` a number, or one word in quotes"),
        })
    }
}

impl fmt::Display for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(number) => number.fmt(f),
            Self::Word(word) => word.fmt(f),
        }
    }
}

#[derive(Clone, Default, PartialEq)]
pub(crate) struct Values {
    /// In the order of `simulator`.
    pub dimensions: Vec<(String, Value)>,
    /// The name and the contents of each `.npy` file, by its array's place.
    pub files: BTreeMap<usize, (String, &'static [u8])>,
    /// The matrix that `--matrix` names.
    pub matrix: Option<Matrix>,
    /// The dimensions that make no difference to this case, and so do not describe it.
    pub idle: Vec<String>,
    pub is_hidden: bool,
}

/// An array's formulas, worked out.
pub(crate) struct Layout {
    pub length: usize,
    pub bytes: usize,
    pub range: [f64; 2],
    pub tolerance: f64,
    pub columns: Option<usize>,
}

impl Values {
    pub fn new(table: &toml::Table) -> Result<Self> {
        let dimensions = table.iter().map(|(name, value)| {
            ensure!(
                is_name(name),
                "name `{name}` with letters, digits and _ alone"
            );
            ensure!(
                !TAKEN.contains(&name.as_str()),
                "`{name}` means something else in every chapter; rename the dimension"
            );
            Ok((name.clone(), Value::new(name, value)?))
        });
        Ok(Self {
            dimensions: dimensions.collect::<Result<_>>()?,
            ..Self::default()
        })
    }

    pub fn place(&self, name: &str) -> Result<usize> {
        let names = Vec::from_iter(self.dimensions.iter().map(|(name, _)| name.as_str()));
        let place = names.iter().position(|it| *it == name);
        place.with_context(|| {
            format!(
                "`simulator` has no dimension `{name}`. {}",
                suggest(name, &names)
            )
        })
    }

    pub fn get(&self, name: &str) -> Option<&Value> {
        Some(&self.dimensions[self.place(name).ok()?].1)
    }

    pub fn set(&mut self, name: &str, value: Value) -> Result<()> {
        let place = self.place(name)?;
        match (&mut self.dimensions[place].1, value) {
            (Value::Number(_), Value::Word(word)) => {
                bail!("`{name}` takes a number, and not `{word}`")
            }
            (Value::Word(_), Value::Number(number)) => {
                bail!("`{name}` takes a word, and not {number}")
            }
            (old, new) => *old = new,
        }
        Ok(())
    }

    pub fn number(&self, name: &str) -> Result<f64> {
        match self.dimensions[self.place(name)?].1 {
            Value::Number(number) => Ok(number),
            Value::Word(_) => bail!("`{name}` is a word, where a number is needed"),
        }
    }

    pub fn numbers(&self) -> impl Iterator<Item = (&str, f64)> {
        self.dimensions
            .iter()
            .filter_map(|(name, value)| match value {
                Value::Number(number) => Some((name.as_str(), *number)),
                Value::Word(_) => None,
            })
    }

    pub fn reckon(&self, amount: &Amount) -> Result<f64> {
        match amount {
            Amount::Number(number) => Ok(*number),
            Amount::Formula(formula) => formula.evaluate(|name| self.number(name)),
        }
    }

    pub fn layout(&self, array: &Array) -> Result<Layout> {
        let Array {
            name,
            element,
            table,
            ..
        } = array;
        let count = |key: &str, amount: &Amount| {
            let count = self.reckon(amount)?;
            ensure!(
                count.fract() == 0.0 && (0.0..=LONGEST).contains(&count),
                "`{name}` gets the {key} {count}, which must be a whole number from 0 to 2^40"
            );
            Ok(count as usize)
        };
        let length = count("length", &table.length)?;
        let range = match &table.values {
            Some([lowest, highest]) => [self.reckon(lowest)?, self.reckon(highest)?],
            None if element.is_integer() => [0.0, 100.0],
            None => [0.0, 1.0],
        };
        ensure!(
            length == 0 || range[0] <= range[1] && range.iter().all(|&it| element.holds(it)),
            "`{name}` cannot take values from {} to {}; give the lowest first, and keep to its type",
            range[0],
            range[1]
        );
        let tolerance = table.tolerance.as_ref().map(|it| self.reckon(it));
        let columns = table.columns.as_ref().map(|it| count("columns", it));
        Ok(Layout {
            length,
            bytes: length * element.bytes(),
            range,
            tolerance: tolerance.transpose()?.unwrap_or(element.usual_tolerance()),
            columns: columns.transpose()?.filter(|&it| it > 0),
        })
    }

    pub fn has_file(&self, place: usize, array: &Array) -> bool {
        self.files.contains_key(&place) || self.matrix.iter().any(|it| it.fills(&array.name))
    }

    /// The elements in the file of the array at `place`, if it has one.
    pub fn file(&self, place: usize, array: &Array) -> Result<Option<Cow<'static, [u8]>>> {
        let matrix = self.matrix.as_ref();
        if let Some(bytes) = matrix.and_then(|it| it.contents(&array.name, array.element)) {
            return Ok(Some(bytes.into()));
        }
        let Some((file, contents)) = self.files.get(&place) else {
            return Ok(None);
        };
        let (mut rest, name) = (*contents, &array.name);
        let header = NpyHeader::from_reader(&mut rest);
        let header = header
            .with_context(|| format!("{file} is not a .npy file; write it with numpy.save"))?;
        let (found, wanted) = (header.dtype().descr(), array.element.numpy_name());
        ensure!(
            found.trim_matches('\'') == wanted && header.order() == Order::C,
            "{file} holds {found} in {:?} order; for `{name}`, save numpy.ascontiguousarray(a, '{wanted}')",
            header.order()
        );
        let Layout { length, bytes, .. } = self.layout(array)?;
        ensure!(
            rest.len() == bytes,
            "{file} has {} elements, and the case's dimensions give `{name}` {length}",
            rest.len() / array.element.bytes()
        );
        Ok(Some(rest.into()))
    }
}

impl fmt::Display for Values {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let dimensions = self
            .dimensions
            .iter()
            .filter(|(name, _)| !self.idle.contains(name))
            .map(|(name, value)| format!("{name} = {value}"));
        let files = self.files.values().map(|(file, _)| file.clone());
        let files = files.chain(self.matrix.iter().map(|it| it.path.to_owned()));
        f.write_str(&Vec::from_iter(dimensions.chain(files)).join(", "))
    }
}
