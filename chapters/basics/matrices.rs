//! Four things to do with a matrix, and the CPU's answer to each.

use std::{fmt, marker::PhantomData};

use anyhow::Result;
use rayon::prelude::*;
use warpbook_course::{
    Hardware, Large, Mismatch, NoOptions, Panel, Problem, Size, Unit, ceiling::Ceiling,
    compare::Array,
};

use super::{default_size, element_count, quarters};

/// A matrix of these sides, to which the operation `O` is applied.
#[derive(PartialEq)]
pub struct Matrix<O> {
    rows: usize,
    columns: usize,
    operation: PhantomData<O>,
}

/// The matrix's elements, and a bias for each column.
pub struct Input {
    pub rows: usize,
    pub columns: usize,
    pub values: Vec<f32>,
    pub bias: Vec<f32>,
}

impl Input {
    /// An array as large as the matrix, with `element(i)` at each index.
    fn tabulate(&self, element: impl Fn(usize) -> f32 + Send + Sync) -> Vec<f32> {
        let indices = (0..self.values.len()).into_par_iter();
        indices.map(element).collect()
    }
}

/// What a stage makes of its matrix.
pub trait Operation: PartialEq + Send + Sync + 'static {
    /// Its name in a report, which keeps unlike stages from being compared.
    const NAME: &str;
    /// The bytes that are read or written for each byte of the matrix.
    const TRAFFIC: f64 = 2.0;
    /// The arrays that hold the matrix column by column.
    const STORED_BY_COLUMNS: &[&str] = &[];

    /// The output array, as findings name its elements.
    fn array(input: &Input) -> Array<'static>;

    /// The CPU's answer.
    fn answer(input: &Input) -> Vec<f32>;

    /// The arrays as they lie in memory, with the answer and `got` last.
    fn exhibit(input: &Input, got: &[f32]) -> Vec<Panel>;
}

/// The panels of a matrix that has so many elements to a line, with its bias.
fn biased(input: &Input, line: usize, outputs: [Panel; 2]) -> Vec<Panel> {
    let inputs = [
        Panel::input("in", line, &input.values),
        Panel::input("bias", 1, &input.bias),
    ];
    [inputs, outputs].concat()
}

/// Adding the bias to a matrix that is stored row by row.
#[derive(PartialEq)]
pub struct BiasByRows;

impl Operation for BiasByRows {
    const NAME: &str = "bias by rows";

    fn array(input: &Input) -> Array<'static> {
        Array::Matrix("out", input.columns)
    }

    fn answer(input: &Input) -> Vec<f32> {
        input.tabulate(|i| input.values[i] + input.bias[i % input.columns])
    }

    fn exhibit(input: &Input, got: &[f32]) -> Vec<Panel> {
        let line = input.columns;
        biased(
            input,
            line,
            Panel::exact("out", line, got, &Self::answer(input)),
        )
    }
}

/// Adding the bias to a matrix that is stored column by column.
#[derive(PartialEq)]
pub struct BiasByColumns;

impl Operation for BiasByColumns {
    const NAME: &str = "bias by columns";
    const STORED_BY_COLUMNS: &[&str] = &["in", "out"];

    fn array(_: &Input) -> Array<'static> {
        Array::Flat("out")
    }

    fn answer(input: &Input) -> Vec<f32> {
        input.tabulate(|i| input.values[i] + input.bias[i / input.rows])
    }

    fn exhibit(input: &Input, got: &[f32]) -> Vec<Panel> {
        let line = input.rows;
        biased(
            input,
            line,
            Panel::exact("out", line, got, &Self::answer(input)),
        )
    }
}

/// Swapping rows for columns.
#[derive(PartialEq)]
pub struct Transpose;

impl Operation for Transpose {
    const NAME: &str = "transpose";
    const STORED_BY_COLUMNS: &[&str] = &["out"];

    fn array(_: &Input) -> Array<'static> {
        Array::Flat("out")
    }

    fn answer(input: &Input) -> Vec<f32> {
        let Input { rows, columns, .. } = *input;
        input.tabulate(|i| input.values[i % rows * columns + i / rows])
    }

    fn exhibit(input: &Input, got: &[f32]) -> Vec<Panel> {
        let [expected, got] = Panel::exact("out", input.rows, got, &Self::answer(input));
        vec![
            Panel::input("in", input.columns, &input.values),
            expected,
            got,
        ]
    }
}

/// Summing each row.
#[derive(PartialEq)]
pub struct RowSums;

impl Operation for RowSums {
    const NAME: &str = "row sums";
    const TRAFFIC: f64 = 1.0;

    fn array(_: &Input) -> Array<'static> {
        Array::Flat("sums")
    }

    fn answer(input: &Input) -> Vec<f32> {
        let rows = input.values.par_chunks(input.columns);
        rows.map(|row| row.iter().sum()).collect()
    }

    fn exhibit(input: &Input, got: &[f32]) -> Vec<Panel> {
        let [expected, got] = Panel::exact("sums", 1, got, &Self::answer(input));
        vec![
            Panel::input("in", input.columns, &input.values),
            expected,
            got,
        ]
    }
}

impl<O> Matrix<O> {
    fn with_sides((rows, columns): (usize, usize)) -> Self {
        Self {
            rows,
            columns,
            operation: PhantomData,
        }
    }
}

impl<O: Operation> Problem for Matrix<O> {
    type Options = NoOptions;
    type Input = Input;
    type Output = Vec<f32>;

    const UNIT: Unit = Unit::Bytes;
    const CEILING: Option<(Ceiling, f64)> = Some((Ceiling::Read, O::TRAFFIC));

    fn awkward() -> Vec<Self> {
        let sides = [(2, 3), (1, 40), (45, 1), (32, 32), (37, 70), (99, 33)];
        Vec::from(sides.map(Self::with_sides))
    }

    fn large() -> Vec<Large<Self>> {
        vec![Large::Whole(Self::with_sides((2051, 2053)))]
    }

    fn default_size(hardware: Hardware) -> Size {
        default_size(hardware)
    }

    fn small_size() -> Size {
        Size::from(64 * 64)
    }

    /// The size counts elements, as in the other stages. The matrix is as near square as can be.
    fn new(_: &NoOptions, size: &Size, hardware: Hardware) -> Result<Self> {
        let elements = element_count(size, hardware)?;
        let rows = elements.isqrt();
        Ok(Self::with_sides((rows, elements / rows)))
    }

    fn dimensions(&self) -> Vec<(&'static str, usize)> {
        let Self { rows, columns, .. } = *self;
        vec![
            ("rows", rows),
            ("columns", columns),
            ("elements", rows * columns),
        ]
    }

    fn columns(&self, array: &str) -> Option<usize> {
        let by_columns = O::STORED_BY_COLUMNS.contains(&array);
        let line = if by_columns { self.rows } else { self.columns };
        ["in", "out"].contains(&array).then_some(line)
    }

    fn steps(&self) -> u64 {
        (self.rows * self.columns) as u64
    }

    fn work(&self) -> f64 {
        (self.rows * self.columns * size_of::<f32>()) as f64
    }

    fn bytes(&self) -> usize {
        (2 * self.rows + 1) * self.columns * size_of::<f32>()
    }

    fn generate(&self, seed: u64) -> Input {
        Input {
            rows: self.rows,
            columns: self.columns,
            values: quarters(seed, self.rows * self.columns),
            bias: quarters(!seed, self.columns),
        }
    }

    fn verify(&self, input: &Input, output: &Vec<f32>) -> Result<(), Mismatch> {
        O::array(input).equals(output, &O::answer(input))
    }

    fn exhibit(&self, input: &Input, output: &Vec<f32>) -> Vec<Panel> {
        O::exhibit(input, output)
    }
}

impl<O: Operation> fmt::Display for Matrix<O> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{}, rows = {}, columns = {}",
            O::NAME,
            self.rows,
            self.columns
        )
    }
}
