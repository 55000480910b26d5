//! The shapes and values of the matrices.

use std::fmt;

use anyhow::{Result, ensure};
use rand::{Rng, rngs::StdRng};
use serde::{Deserialize, Serialize};
use warpbook_course::{
    Hardware, Large, Mismatch, Panel, Problem, Size, Unit, ceiling::Ceiling, random_values,
};

use super::answer::Answer;

/// The most multiply-adds that the simulator takes on.
const MOST_SIMULATED: u64 = 1 << 32;

/// The chapter's own options.
#[derive(clap::Args, Clone, Serialize, Deserialize)]
pub struct Options {
    /// How the values of the two matrices vary
    #[arg(long, value_name = "KIND", default_value = "uniform")]
    pub distribution: Distribution,
}

/// How the values of the two matrices vary.
#[derive(clap::ValueEnum, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Distribution {
    /// Evenly between -1 and 1
    Uniform,
    /// The same, times a power of two from 2^-20 to 2^20
    Wide,
}

impl Distribution {
    fn draw(self, random: &mut StdRng) -> f32 {
        // Rounded from a double, so that small values too use every bit of a float.
        let value = random.random_range(-1.0..1.0f64) as f32;
        match self {
            Self::Uniform => value,
            Self::Wide => value * 2f32.powi(random.random_range(-20..=20)),
        }
    }
}

/// The product of an m x k and a k x n matrix.
#[derive(PartialEq)]
pub struct Product {
    sides: [usize; 3],
    distribution: Distribution,
}

impl Product {
    fn multiply_adds(&self) -> u64 {
        self.sides.iter().map(|&side| side as u64).product()
    }
}

/// The two matrices, row-major, with what the CPU knows of their product.
pub struct Input {
    /// m, n and k.
    pub sides: [usize; 3],
    /// m x k values.
    pub a: Vec<f32>,
    /// k x n values.
    pub b: Vec<f32>,
    pub(super) answer: Answer,
}

impl Problem for Product {
    type Options = Options;
    type Input = Input;
    type Output = Vec<f32>;

    const UNIT: Unit = Unit::Flops;
    const CEILING: Option<(Ceiling, f64)> = Some((Ceiling::Fp32, 1.0));

    fn awkward() -> Vec<Self> {
        use Distribution::{Uniform, Wide};
        let cases = [
            ([1, 1, 1], Uniform),
            ([2, 3, 2], Uniform),
            ([5, 3, 7], Uniform),
            ([18, 35, 19], Uniform),
            ([37, 17, 45], Uniform),
            // Rows of a that suit wide loads, and rows of b that do not.
            ([6, 7, 20], Uniform),
            // Longer than any block, and many times round a ring of buffers.
            ([2, 3, 1027], Uniform),
            // Whole tiles of a, but not of b.
            ([128, 20, 16], Wide),
            ([67, 259, 10], Uniform),
            ([197, 131, 34], Uniform),
        ];
        Vec::from(cases.map(|(sides, distribution)| Self {
            sides,
            distribution,
        }))
    }

    fn large() -> Vec<Large<Self>> {
        let of = |sides| Self {
            sides,
            distribution: Distribution::Uniform,
        };
        // As deep as a card's default, and then with more elements than a float can number.
        vec![
            Large::Whole(of([17, 19, 4096])),
            Large::Sampled(of([3001, 2999, 1])),
        ]
    }

    fn default_size(hardware: Hardware) -> Size {
        match hardware {
            // One of the largest tiles for each multiprocessor.
            Hardware::Simulator => Size::from([256, 256, 64]),
            Hardware::Gpu => Size::from(4096),
        }
    }

    fn short_size() -> Size {
        Size::from(2048)
    }

    fn small_size() -> Size {
        Size::from(64)
    }

    fn new(options: &Options, size: &Size, hardware: Hardware) -> Result<Self> {
        let longest = match hardware {
            Hardware::Simulator => 1 << 12,
            // An int can then index any of the matrices.
            Hardware::Gpu => 1 << 15,
        };
        let product = Self {
            sides: size.sides(longest, hardware)?,
            distribution: options.distribution,
        };
        ensure!(
            hardware == Hardware::Gpu || product.multiply_adds() <= MOST_SIMULATED,
            "--size {size} is too large for {hardware}: the limit is {MOST_SIMULATED} for m x n x k"
        );
        Ok(product)
    }

    fn dimensions(&self) -> Vec<(&'static str, usize)> {
        ["m", "n", "k"].into_iter().zip(self.sides).collect()
    }

    fn columns(&self, array: &str) -> Option<usize> {
        let [_, n, k] = self.sides;
        match array {
            "a" => Some(k),
            "b" | "c" => Some(n),
            _ => None,
        }
    }

    fn steps(&self) -> u64 {
        // A thin product still takes whole tiles, and their padding must not look like an endless
        // loop. A tiled kernel's warp does about 32 multiply-adds in what counts as one step.
        let [m, n, k] = self.sides.map(|side| side as u64);
        let in_whole_tiles = m.next_multiple_of(128) * n.next_multiple_of(128) * k;
        self.multiply_adds().max(in_whole_tiles / 32)
    }

    fn work(&self) -> f64 {
        2.0 * self.multiply_adds() as f64
    }

    fn bytes(&self) -> usize {
        // The tensor-core stages keep a high and a low copy of a and b.
        let [m, n, k] = self.sides;
        (3 * (m * k + k * n) + m * n) * size_of::<f32>()
    }

    fn generate(&self, seed: u64) -> Input {
        let [m, n, k] = self.sides;
        let draw = |random: &mut StdRng| self.distribution.draw(random);
        let a = random_values(seed, m * k, draw);
        let b = random_values(!seed, k * n, draw);
        Input {
            sides: self.sides,
            answer: Answer::new(&a, &b, self.sides, seed),
            a,
            b,
        }
    }

    fn verify(&self, input: &Input, c: &Vec<f32>) -> Result<(), Mismatch> {
        input.answer.verify(&input.a, &input.b, c)
    }

    fn verify_sample(&self, input: &Input, c: &Vec<f32>) -> Result<(), Mismatch> {
        input.answer.verify_where_set(&input.a, &input.b, c)
    }

    fn exhibit(&self, input: &Input, c: &Vec<f32>) -> Vec<Panel> {
        let [_, n, k] = self.sides;
        let inputs = [
            Panel::input("a", k, &input.a),
            Panel::input("b", n, &input.b),
        ];
        [inputs, Panel::output("c", n, c, input.answer.known())].concat()
    }
}

impl fmt::Display for Product {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [m, n, k] = self.sides;
        write!(f, "m = {m}, n = {n}, k = {k}, ")?;
        self.distribution.serialize(&mut *f)?;
        f.write_str(" values")
    }
}
