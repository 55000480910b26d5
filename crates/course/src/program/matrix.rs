//! A problem's key `matrix`, with which a user's sparse matrix fills some of a case's arrays.

use std::{iter, ptr};

use anyhow::{Context, Result, ensure};
use bytemuck::cast_slice;
use serde::Deserialize;
use sprs::CsMat;

use super::{
    Problem,
    element::Element,
    matrix_market::{MOST, MarketFile},
    values::{Value, Values},
};

/// The option that names the file.
pub(crate) const OPTION: &str = "matrix";

#[derive(Clone, Deserialize, PartialEq)]
#[serde(deny_unknown_fields)]
pub(crate) struct MatrixTable {
    format: Format,
    /// Those for the rows, the columns, and the entries. For ELL the last is the slots in a row.
    pub dimensions: Vec<String>,
    /// One for each of the format's parts. The last, which is the values, may be left out.
    arrays: Vec<String>,
    /// Whether each row is divided by its Euclidean length, so that one tolerance suits any matrix.
    #[serde(default)]
    scaled: bool,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Format {
    Csr,
    Coo,
    Ell,
}

#[derive(Clone, Copy, PartialEq)]
enum Part {
    Starts,
    Rows,
    Columns,
    Values,
}

impl Format {
    fn parts(self) -> &'static [Part] {
        match self {
            Self::Csr => &[Part::Starts, Part::Columns, Part::Values],
            Self::Coo => &[Part::Rows, Part::Columns, Part::Values],
            Self::Ell => &[Part::Columns, Part::Values],
        }
    }
}

impl MatrixTable {
    /// Refuses names that `problem` lacks, or that are of the wrong type.
    pub fn check(&self, problem: &Problem) -> Result<()> {
        ensure!(
            self.dimensions.len() == 3,
            "name three `dimensions`: for the rows, the columns and the entries"
        );
        for name in &self.dimensions {
            problem.simulator.number(name)?;
        }
        let parts = self.format.parts().len();
        ensure!(
            [parts - 1, parts].contains(&self.arrays.len()),
            "this format has {parts} `arrays`, of which the last, the values, may be left out"
        );
        for (name, part) in self.parts() {
            let (types, words) = match part {
                Part::Values => (&[Element::F32, Element::F64][..], "float or double"),
                _ => (&[Element::I32][..], "int"),
            };
            ensure!(
                (problem.array(name)).is_some_and(|(_, it)| types.contains(&it.element)),
                "`{name}` must be one of the function's arrays, of type {words}"
            );
        }
        Ok(())
    }

    /// Those that only the maker takes, if the matrix replaces all that it makes.
    fn idle_dimensions(&self, problem: &Problem) -> Vec<String> {
        let parameters = problem.make.iter().flat_map(|it| &it.parameters);
        let (arrays, numbers): (Vec<_>, Vec<_>) = parameters.partition(|it| it.element().is_some());
        if !arrays.iter().all(|it| self.arrays.contains(&it.name)) {
            return Vec::new();
        }
        let used = problem.function.parameters.iter().map(|it| &it.name);
        let used = Vec::from_iter(used.chain(&self.dimensions));
        let names = numbers.into_iter().map(|it| &it.name);
        names.filter(|it| !used.contains(it)).cloned().collect()
    }

    fn parts(&self) -> impl Iterator<Item = (&str, Part)> {
        let names = self.arrays.iter().map(String::as_str);
        names.zip(self.format.parts().iter().copied())
    }
}

/// A file's matrix in a case.
#[derive(Clone)]
pub(crate) struct Matrix {
    pub path: &'static str,
    csr: &'static CsMat<f64>,
    table: MatrixTable,
}

impl PartialEq for Matrix {
    fn eq(&self, other: &Self) -> bool {
        ptr::eq(self.csr, other.csr) && self.table == other.table
    }
}

impl Problem {
    /// Gives `values` the matrix in the file at `path`. `admit` may refuse its size.
    pub(crate) fn fill_from_matrix(
        &self,
        values: &mut Values,
        path: &str,
        admit: impl Fn(&Values) -> Result<()>,
    ) -> Result<()> {
        let file = MarketFile::open(path)?;
        let table = self.matrix.clone().context("its problem takes no matrix")?;
        let (rows, columns, listed) =
            (file.heading.rows, file.heading.columns, file.heading.listed);
        ensure!(
            rows == columns || table.dimensions[0] != table.dimensions[1],
            "the matrix must be square, and {path} has {rows} rows and {columns} columns"
        );
        values.idle = table.idle_dimensions(self);
        let names = table.dimensions.clone();
        let mut resize = |last: usize| {
            for (name, number) in names.iter().zip([rows, columns, last]) {
                values.set(name, Value::Number(number as f64))?;
            }
            admit(values).with_context(|| path.to_owned())
        };
        // The heading is enough to refuse most matrices that are too large.
        let is_ell = table.format == Format::Ell;
        resize(if is_ell { listed / rows.max(1) } else { listed })?;

        let matrix = Matrix {
            path: &file.path,
            csr: file.matrix()?,
            table,
        };
        let width = matrix.width();
        ensure!(
            matrix.places() <= MOST,
            "{path} has a row of {width} entries, so its {rows} rows would pass the limit of {MOST} slots"
        );
        resize(if is_ell { width } else { matrix.places() })?;
        matrix.must_fit(self, values)?;
        values.matrix = Some(matrix);
        Ok(())
    }
}

impl Matrix {
    fn width(&self) -> usize {
        self.csr.max_outer_nnz()
    }

    /// Its entries, with any padding.
    fn places(&self) -> usize {
        match self.table.format {
            Format::Ell => self.csr.rows() * self.width(),
            Format::Csr | Format::Coo => self.csr.nnz(),
        }
    }

    fn must_fit(&self, problem: &Problem, values: &Values) -> Result<()> {
        let path = self.path;
        for array in &problem.arrays {
            let Some(part) = self.part(&array.name) else {
                continue;
            };
            let (name, length) = (&array.name, values.layout(array)?.length);
            let needed = match part {
                Part::Starts => self.csr.rows() + 1,
                _ => self.places(),
            };
            ensure!(
                length == needed,
                "{path} has {needed} elements for `{name}`, whose `length` in chapter.toml is {length}"
            );
            let is_too_large = |it: &f64| (*it as f32).is_infinite();
            ensure!(
                array.element != Element::F32
                    || self.table.scaled
                    || !self.csr.data().iter().any(is_too_large),
                "{path} has a value that is too large for the floats of `{name}`"
            );
        }
        Ok(())
    }

    fn part(&self, array: &str) -> Option<Part> {
        Some(self.table.parts().find(|it| it.0 == array)?.1)
    }

    pub fn fills(&self, array: &str) -> bool {
        self.part(array).is_some()
    }

    /// The bytes of that array, if it is one of the matrix's.
    pub fn contents(&self, array: &str, element: Element) -> Option<Vec<u8>> {
        let ints = |numbers: Vec<i32>| cast_slice(&numbers).to_vec();
        let rows = self.csr.outer_iterator();
        Some(match self.part(array)? {
            Part::Starts => {
                let starts = self.csr.proper_indptr();
                ints(starts.iter().map(|&it| it as i32).collect())
            }
            Part::Rows => {
                let owners = (0..)
                    .zip(rows)
                    .map(|(row, it)| iter::repeat_n(row, it.nnz()));
                ints(owners.flatten().collect())
            }
            Part::Columns => ints(self.arrange(self.csr.indices().iter().map(|&it| it as i32), -1)),
            Part::Values => {
                let values = rows.flat_map(|row| self.scale(row.data()));
                match element {
                    Element::F64 => cast_slice(&self.arrange(values, 0.0)).to_vec(),
                    _ => cast_slice(&self.arrange(values.map(|it| it as f32), 0.0)).to_vec(),
                }
            }
        })
    }

    fn scale(&self, row: &[f64]) -> Vec<f64> {
        let length = row.iter().fold(0.0, |length: f64, it| length.hypot(*it));
        let is_scaled = self.table.scaled && length > 0.0;
        let divisor = if is_scaled { length } else { 1.0 };
        row.iter().map(|it| it / divisor).collect()
    }

    /// Takes something of each entry, row after row, and puts it in the format's order.
    fn arrange<T: Copy>(&self, entries: impl Iterator<Item = T>, padding: T) -> Vec<T> {
        if self.table.format != Format::Ell {
            return entries.collect();
        }
        let (mut slots, rows) = (vec![padding; self.places()], self.csr.rows());
        let places = (self.csr.outer_iterator().enumerate())
            .flat_map(|(row, it)| (0..it.nnz()).map(move |slot| slot * rows + row));
        for (place, entry) in places.zip(entries) {
            slots[place] = entry;
        }
        slots
    }
}

#[cfg(test)]
mod tests;
