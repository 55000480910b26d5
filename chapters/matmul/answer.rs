//! The CPU's answer, in double precision, at a cost that grows only like the matrices' area.
//!
//! A small product is worked out whole. Of a large one, the CPU works out a sample, and uses
//! Freivalds' check to find the one row outside the sample that is most worth working out too.

use rand::{Rng, SeedableRng, rngs::StdRng};
use rayon::prelude::*;
use warpbook_course::{
    Mismatch,
    compare::{Array, Expected},
};

/// A sample takes about this many multiply-adds at most.
const SAMPLE_STEPS: usize = 1 << 26;
/// And so many rows and columns.
const SAMPLE_SIDE: usize = 512;

/// What is known of c = a b.
pub struct Answer {
    sides: [usize; 3],
    sample: Vec<Expected>,
    /// A random weight for each column.
    weights: Vec<f64>,
    /// The weighted sum of each row of c, found as a (b weights).
    row_sums: Vec<f64>,
}

impl Answer {
    pub fn new(a: &[f32], b: &[f32], sides @ [m, n, k]: [usize; 3], seed: u64) -> Self {
        let mut random = StdRng::seed_from_u64(seed);
        let per_side = (SAMPLE_STEPS / k).isqrt().min(SAMPLE_SIDE);
        let rows = spread(m, per_side, &mut random);
        let columns = spread(n, per_side, &mut random);
        let weights: Vec<f64> = (0..n).map(|_| random.random_range(1.0..2.0)).collect();
        Self {
            sides,
            sample: crossings(a, b, sides, &rows, &columns),
            row_sums: times(a, &times(b, &weights)),
            weights,
        }
    }

    pub fn verify(&self, a: &[f32], b: &[f32], c: &[f32]) -> Result<(), Mismatch> {
        let [m, n, _] = self.sides;
        let array = Array::Matrix("c", n);
        array.is_close(c, m * n, self.sample.iter().copied())?;
        if self.sample.len() == m * n {
            return Ok(());
        }
        let sums = times(c, &self.weights);
        let miss = |row: &usize| (sums[*row] - self.row_sums[*row]).abs();
        let suspect = (0..m).max_by(|left, right| miss(left).total_cmp(&miss(right)));
        let columns = Vec::from_iter(0..n);
        let row = crossings(a, b, self.sides, suspect.as_slice(), &columns);
        array.is_close(c, m * n, row)
    }

    /// Compares only the elements that have been stored.
    pub fn verify_where_set(&self, a: &[f32], b: &[f32], c: &[f32]) -> Result<(), Mismatch> {
        let [_, n, k] = self.sides;
        let answer = |index: usize| {
            let terms =
                (0..k).map(|p| f64::from(a[index / n * k + p]) * f64::from(b[p * n + index % n]));
            let (value, squares) = terms.fold((0.0, 0.0), |(sum, squares), term| {
                (sum + term, squares + term * term)
            });
            Expected {
                index,
                value,
                tolerance: slack(k) * f64::sqrt(squares),
            }
        };
        Array::Matrix("c", n).is_close_where_set(c, SAMPLE_STEPS / k, answer)
    }

    /// The answers that have been worked out: all of them, if the product is small.
    pub fn known(&self) -> impl Iterator<Item = Expected> {
        self.sample.iter().copied()
    }

    /// The distance of `c` from the answer over the answer's length, both taken over the sample.
    pub fn relative_error(&self, c: &[f32]) -> f64 {
        let (mut distance, mut length) = (0.0, 0.0);
        for expected in &self.sample {
            distance += (f64::from(c[expected.index]) - expected.value).powi(2);
            length += expected.value.powi(2);
        }
        (distance / length).sqrt()
    }
}

/// Indices below `len`: the first, the last, and one from each of `parts` equal stretches.
fn spread(len: usize, parts: usize, random: &mut StdRng) -> Vec<usize> {
    let parts = parts.min(len);
    let picks = (0..parts).map(|at| random.random_range(at * len / parts..(at + 1) * len / parts));
    let mut indices: Vec<usize> = [0].into_iter().chain(picks).chain([len - 1]).collect();
    indices.dedup();
    indices
}

/// A row-major matrix times a vector.
fn times(matrix: &[f32], vector: &[f64]) -> Vec<f64> {
    let dot = |row: &[f32]| row.iter().zip(vector).map(|(&x, y)| f64::from(x) * y).sum();
    matrix.par_chunks(vector.len()).map(dot).collect()
}

/// Roundings add up like a random walk of k steps, and so do the terms themselves. The length of
/// the terms times this is far above any order of summing's error, and far below one term.
fn slack(k: usize) -> f64 {
    8.0 * f64::from(f32::EPSILON) * ((k as f64).sqrt() + 4.0)
}

/// The elements of a b where these rows and columns cross.
fn crossings(
    a: &[f32],
    b: &[f32],
    [_, n, k]: [usize; 3],
    rows: &[usize],
    columns: &[usize],
) -> Vec<Expected> {
    let one_row = |&row: &usize| {
        let mut totals = vec![(0.0, 0.0); columns.len()];
        for (&left, b_row) in a[row * k..][..k].iter().zip(b.chunks(n)) {
            for ((sum, squares), &column) in totals.iter_mut().zip(columns) {
                let term = f64::from(left) * f64::from(b_row[column]);
                *sum += term;
                *squares += term * term;
            }
        }
        let totals = totals.into_iter().zip(columns);
        totals.map(move |((value, squares), column)| Expected {
            index: row * n + column,
            value,
            tolerance: slack(k) * f64::sqrt(squares),
        })
    };
    rows.par_iter().flat_map_iter(one_row).collect()
}

#[cfg(test)]
mod tests {
    use warpbook_course::{Hardware, Problem};

    use super::*;
    use crate::matmul::{Distribution, Input, Options, Product};

    /// An input, and its product summed in single precision from left to right.
    fn multiplied(sides @ [m, n, k]: [usize; 3], distribution: Distribution) -> (Input, Vec<f32>) {
        let product = Product::new(&Options { distribution }, &sides.into(), Hardware::Gpu);
        let input = product.unwrap().generate(5);
        let element = |at| (0..k).fold(0.0, |sum, p| sum + term(&input, at, p));
        let c = (0..m * n).into_par_iter().map(element).collect();
        (input, c)
    }

    fn term(input: &Input, at: usize, p: usize) -> f32 {
        let [_, n, k] = input.sides;
        input.a[at / n * k + p] * input.b[p * n + at % n]
    }

    #[test]
    fn single_precision_passes_with_the_error_that_it_is_known_for() {
        for distribution in [Distribution::Uniform, Distribution::Wide] {
            for sides in [[90, 70, 1], [60, 50, 9], [9, 30, 1 << 15]] {
                let (Input { a, b, answer, .. }, c) = multiplied(sides, distribution);
                answer.verify(&a, &b, &c).unwrap();
                assert!((1e-8..1e-5).contains(&answer.relative_error(&c)));
            }
        }
    }

    #[test]
    fn one_term_missing_from_one_element_outside_the_sample_is_found() {
        let (input, mut c) = multiplied([150, 8, 1 << 15], Distribution::Uniform);
        let Input { a, b, answer, .. } = &input;
        let sampled = |at: &usize| answer.sample.iter().any(|it| it.index == *at);
        let at = (700..c.len()).find(|at| !sampled(at)).unwrap();
        let mut terms = (0..).map(|p| term(&input, at, p));
        c[at] -= terms.find(|it| (0.1..0.3).contains(&it.abs())).unwrap();

        let wrong = answer.verify(a, b, &c).unwrap_err();
        assert_eq!(wrong.byte, at * size_of::<f32>());
    }
}
