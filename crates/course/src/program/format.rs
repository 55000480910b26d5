//! The tables of `chapter.toml`, as they are written.

use std::collections::BTreeMap;

use anyhow::{Context, Error, Result, bail};
use serde::{Deserialize, de::IgnoredAny};
use toml::{Spanned, Table, Value};

use super::{function::Function, matrix::MatrixTable};
use crate::Formula;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ChapterTable {
    pub about: String,
    pub after: Option<String>,
    pub problem: Vec<Spanned<ProblemTable>>,
    /// [`with_goals`](crate::with_goals) reads these.
    #[serde(default, rename = "goal")]
    _goals: IgnoredAny,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ProblemTable {
    pub stages: Option<Vec<Spanned<String>>>,
    pub function: Option<Spanned<Function>>,
    pub prints: Option<Spanned<Function>>,
    #[serde(default)]
    pub arrays: BTreeMap<Spanned<String>, ArrayTable>,
    #[serde(default)]
    pub memory: Memory,
    pub simulator: Spanned<Table>,
    pub gpu: Option<Spanned<Table>>,
    pub size: Option<Spanned<Vec<String>>>,
    #[serde(default)]
    pub with_size: BTreeMap<String, Spanned<Amount>>,
    pub matrix: Option<Spanned<MatrixTable>>,
    #[serde(default)]
    pub cases: Vec<Spanned<Table>>,
    pub bytes: Option<Spanned<Amount>>,
    pub flops: Option<Spanned<Amount>>,
    pub make: Option<Spanned<Function>>,
    pub answer_on_card: Option<Spanned<String>>,
    pub architecture: Option<Spanned<String>>,
    pub threads: Option<u32>,
    pub unroll: Option<u32>,
    pub library: Option<Spanned<String>>,
    pub yardstick: Option<Spanned<String>>,
    #[serde(default)]
    pub links: Vec<String>,
    #[serde(default)]
    pub picture: Vec<Spanned<String>>,
}

#[derive(Clone, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ArrayTable {
    pub length: Amount,
    pub values: Option<[Amount; 2]>,
    pub memory: Option<Memory>,
    pub tolerance: Option<Amount>,
    pub columns: Option<Amount>,
    pub used: Option<String>,
}

/// Where an array lies. The generated `main` has the same names.
#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Memory {
    #[default]
    Device,
    Host,
    Pinned,
    Managed,
}

/// A number, or a formula on the dimensions.
#[derive(Clone, Deserialize)]
#[serde(try_from = "Value")]
pub(crate) enum Amount {
    Number(f64),
    Formula(Formula),
}

impl TryFrom<Value> for Amount {
    type Error = Error;

    fn try_from(value: Value) -> Result<Self> {
        Ok(match value {
            Value::Integer(number) => Self::Number(number as f64),
            Value::Float(number) => Self::Number(number),
            Value::String(text) => match text.parse() {
                Ok(number) if f64::is_finite(number) => Self::Number(number),
                _ => Self::Formula(text.parse()?),
            },
            _ => bail!("write a number, or a formula in quotes"),
        })
    }
}

/// The text of the file, for errors that name a line of it.
#[derive(Clone, Copy)]
pub(crate) struct Lines<'a>(pub &'a str);

impl Lines<'_> {
    /// Does `work` on an entry, and adds the entry's line to an error.
    pub fn on<T, U>(self, entry: &Spanned<T>, work: impl FnOnce(&T) -> Result<U>) -> Result<U> {
        let line = || self.0[..entry.span().start].matches('\n').count() + 1;
        work(entry.get_ref()).with_context(|| format!("line {}", line()))
    }
}
