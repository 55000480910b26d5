//! The sum of two arrays.

use std::fmt;

use anyhow::Result;
use warpbook_course::{
    Hardware, Large, Mismatch, NoOptions, Panel, Problem, Size, Unit, ceiling::Ceiling,
    compare::Array,
};

use super::{default_size, element_count, quarters};

/// Two arrays to add, whose length is a multiple of `MULTIPLE`.
#[derive(PartialEq)]
pub struct Vectors<const MULTIPLE: usize> {
    n: usize,
}

/// The two arrays.
pub struct Input {
    pub a: Vec<f32>,
    pub b: Vec<f32>,
}

impl Input {
    fn answer(&self) -> Vec<f32> {
        self.a.iter().zip(&self.b).map(|(a, b)| a + b).collect()
    }
}

impl<const MULTIPLE: usize> Vectors<MULTIPLE> {
    fn at_least(n: usize) -> Self {
        Self {
            n: n.next_multiple_of(MULTIPLE),
        }
    }
}

impl<const MULTIPLE: usize> Problem for Vectors<MULTIPLE> {
    type Options = NoOptions;
    type Input = Input;
    type Output = Vec<f32>;

    const UNIT: Unit = Unit::Bytes;
    /// One element is written for every two that are read.
    const CEILING: Option<(Ceiling, f64)> = Some((Ceiling::Read, 1.5));

    fn awkward() -> Vec<Self> {
        // The last takes more than two sweeps of the threads that the simulator holds at once.
        Vec::from([5, 257, 1000, 1280, 20_011].map(Self::at_least))
    }

    fn large() -> Vec<Large<Self>> {
        // Times the number of blocks that fill a large card, this leaves 32 bits.
        vec![Large::Whole(Self::at_least(4_200_003))]
    }

    fn default_size(hardware: Hardware) -> Size {
        default_size(hardware)
    }

    fn small_size() -> Size {
        Size::from(1000)
    }

    fn new(_: &NoOptions, size: &Size, hardware: Hardware) -> Result<Self> {
        element_count(size, hardware).map(Self::at_least)
    }

    fn dimensions(&self) -> Vec<(&'static str, usize)> {
        vec![("elements", self.n)]
    }

    fn steps(&self) -> u64 {
        self.n as u64
    }

    fn work(&self) -> f64 {
        (2 * self.n * size_of::<f32>()) as f64
    }

    fn bytes(&self) -> usize {
        3 * self.n * size_of::<f32>()
    }

    fn generate(&self, seed: u64) -> Input {
        Input {
            a: quarters(seed, self.n),
            b: quarters(!seed, self.n),
        }
    }

    fn verify(&self, input: &Input, c: &Vec<f32>) -> Result<(), Mismatch> {
        Array::Flat("c").equals(c, &input.answer())
    }

    fn exhibit(&self, input: &Input, c: &Vec<f32>) -> Vec<Panel> {
        let [expected, got] = Panel::exact("c", 1, c, &input.answer());
        vec![
            Panel::input("a", 1, &input.a),
            Panel::input("b", 1, &input.b),
            expected,
            got,
        ]
    }
}

impl<const MULTIPLE: usize> fmt::Display for Vectors<MULTIPLE> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "n = {}", self.n)
    }
}
