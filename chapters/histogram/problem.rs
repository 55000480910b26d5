//! The histogram's inputs, and the CPU's answer.

use std::fmt;

use anyhow::Result;
use rand::Rng;
use rand_distr::weighted::WeightedAliasIndex;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use warpbook_course::{
    Hardware, Large, Mismatch, Panel, Problem, Size, Unit, ceiling::Ceiling, compare::Array,
    random_values,
};

/// The chapter's own options.
#[derive(clap::Args, Clone, Serialize, Deserialize)]
pub struct Options {
    /// Number of bins, 1 to 4096
    #[arg(
        long,
        value_name = "N",
        default_value_t = 8,
        allow_negative_numbers = true
    )]
    #[arg(value_parser = clap::value_parser!(u16).range(1..=4096))]
    pub bins: u16,
    /// How the values fall into the bins
    #[arg(long, value_name = "KIND", default_value = "uniform")]
    pub distribution: Distribution,
}

/// How the values fall into the bins.
#[derive(clap::ValueEnum, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Distribution {
    /// Any int is as likely as any other
    Uniform,
    /// All values are the same
    Equal,
    /// The k-th bin gets 1/k as many as the first
    Zipf,
}

/// So many values, to be counted into so many bins.
#[derive(PartialEq)]
pub struct Histogram {
    n: usize,
    bin_count: usize,
    distribution: Distribution,
}

/// The values, with the CPU's counts.
pub struct Input {
    pub values: Vec<i32>,
    pub bin_count: usize,
    answer: Vec<u32>,
}

/// The values on which a remainder most often goes wrong.
const EXTREMES: [i32; 6] = [-1, i32::MIN, i32::MAX, 0, i32::MIN + 1, i32::MAX - 1];

impl Problem for Histogram {
    type Options = Options;
    type Input = Input;
    type Output = Vec<u32>;

    const UNIT: Unit = Unit::Bytes;
    const CEILING: Option<(Ceiling, f64)> = Some((Ceiling::Read, 1.0));

    fn awkward() -> Vec<Self> {
        use Distribution::{Equal, Uniform, Zipf};
        let cases = [
            (1, 8, Uniform),
            (9, 5, Uniform),
            (45, 7, Uniform),
            (258, 1, Uniform),
            (700, 200, Uniform),
            (1283, 257, Zipf),
            (515, 4096, Uniform),
            (2999, 4093, Uniform),
            // More in one bin than sixteen bits hold, and more than one sweep of any grid.
            (140_003, 33, Equal),
            (41_002, 1000, Uniform),
        ];
        Vec::from(cases.map(|(n, bin_count, distribution)| Self {
            n,
            bin_count,
            distribution,
        }))
    }

    fn large() -> Vec<Large<Self>> {
        // Times the number of blocks that fill a large card, this n leaves 32 bits.
        vec![Large::Whole(Self {
            n: 4_200_003,
            bin_count: 13,
            distribution: Distribution::Uniform,
        })]
    }

    fn default_size(hardware: Hardware) -> Size {
        Size::from(match hardware {
            Hardware::Simulator => 1 << 17,
            Hardware::Gpu => 1 << 26,
        })
    }

    fn small_size() -> Size {
        Size::from(4096)
    }

    fn new(options: &Options, size: &Size, hardware: Hardware) -> Result<Self> {
        let limit = match hardware {
            Hardware::Simulator => 1 << 24,
            // An int index then has room to step past the end.
            Hardware::Gpu => 1 << 30,
        };
        Ok(Self {
            n: size.count(limit, hardware)?,
            bin_count: options.bins.into(),
            distribution: options.distribution,
        })
    }

    fn dimensions(&self) -> Vec<(&'static str, usize)> {
        vec![("n", self.n), ("bin_count", self.bin_count)]
    }

    fn steps(&self) -> u64 {
        self.n as u64
    }

    fn work(&self) -> f64 {
        (self.n * size_of::<i32>()) as f64
    }

    fn bytes(&self) -> usize {
        (self.n + self.bin_count) * size_of::<i32>()
    }

    fn generate(&self, seed: u64) -> Input {
        let values = match self.distribution {
            Distribution::Uniform => {
                let mut values: Vec<i32> = random_values(seed, self.n, Rng::random);
                let places = values.iter_mut().step_by(7);
                places
                    .zip(EXTREMES)
                    .for_each(|(value, extreme)| *value = extreme);
                values
            }
            Distribution::Equal => random_values(seed, 1, Rng::random).repeat(self.n),
            Distribution::Zipf => {
                let weights = (1..=self.bin_count).map(|rank| 1.0 / rank as f64).collect();
                let bins = WeightedAliasIndex::new(weights).expect("there is a bin, with a weight");
                random_values(seed, self.n, |random| random.sample(&bins) as i32)
            }
        };
        let (answer, bin_count) = (count(&values, self.bin_count), self.bin_count);
        Input {
            values,
            bin_count,
            answer,
        }
    }

    fn verify(&self, input: &Input, bins: &Vec<u32>) -> Result<(), Mismatch> {
        Array::Flat("bins").equals(bins, &input.answer)
    }

    fn exhibit(&self, input: &Input, bins: &Vec<u32>) -> Vec<Panel> {
        let bin_of = |value: &i32| value.rem_euclid(self.bin_count as i32);
        let their_bins: Vec<i32> = input.values.iter().map(bin_of).collect();
        let inputs = [
            Panel::input("values", 1, &input.values),
            Panel::input("falls in bin", 1, &their_bins),
        ];
        [inputs, Panel::exact("bins", 1, bins, &input.answer)].concat()
    }
}

/// The CPU's histogram: one for each piece of the values, then their sum.
fn count(values: &[i32], bin_count: usize) -> Vec<u32> {
    let count_piece = |piece: &[i32]| {
        let mut bins = vec![0; bin_count];
        for value in piece {
            bins[value.rem_euclid(bin_count as i32) as usize] += 1;
        }
        bins
    };
    let add =
        |left: Vec<u32>, right: Vec<u32>| left.iter().zip(right).map(|(a, b)| a + b).collect();
    let pieces = values.par_chunks(1 << 18).map(count_piece);
    pieces.reduce(|| vec![0; bin_count], add)
}

impl fmt::Display for Histogram {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "n = {}, bin_count = {}, ", self.n, self.bin_count)?;
        self.distribution.serialize(&mut *f)?;
        f.write_str(" values")
    }
}
