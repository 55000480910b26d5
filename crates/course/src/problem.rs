//! What a stage must compute: its inputs, and the CPU's answer.

use std::fmt;

use anyhow::Result;
use rand::{SeedableRng, rngs::StdRng};
use rayon::prelude::*;
use serde::{Deserialize, Serialize, de::DeserializeOwned};

use crate::{Hardware, Mismatch, Panel, Size, Unit, rate::Ceiling};

/// One instance of a chapter's problem, such as "1000 values in 8 bins". It displays as just that.
pub trait Problem: fmt::Display + PartialEq + Sized + Send + Sync + 'static {
    /// The chapter's own command-line options.
    type Options: clap::Args + DeserializeOwned;
    /// What the host function gets, together with whatever `verify` needs.
    type Input: Send + Sync;
    /// What the host function returns.
    type Output;

    /// The unit of the table's rate.
    const UNIT: Unit;
    /// The card's limit that bounds this problem, and how many of its bytes or flops one of the
    /// unit's items stands for.
    const CEILING: Option<(Ceiling, f64)> = None;

    /// Small instances that expose mistakes. They are tried from the smallest up, and every
    /// stage must pass them all.
    fn awkward() -> Vec<Self>;

    /// Instances of a card's size, on which an index overflows or a fixed array is too short. They
    /// are tried last, and each should take the simulator well under a second.
    fn large() -> Vec<Large<Self>> {
        Vec::new()
    }

    /// The measured size without `--size`. Technique goals are judged at the simulator's.
    fn default_size(hardware: Hardware) -> Size;

    /// The measured size without `--size` on a card whose driver ends a kernel after about 2 s.
    /// Such a card may be a hundred times slower than the best.
    fn short_size() -> Size {
        Self::default_size(Hardware::Gpu)
    }

    /// The size that `warpbook show` draws without `--size`: a few blocks' worth.
    fn small_size() -> Size {
        Self::default_size(Hardware::Simulator)
    }

    /// The instance of this size, or an error that names the limit.
    fn new(options: &Self::Options, size: &Size, hardware: Hardware) -> Result<Self>;

    /// The numbers that describe this instance, by the names that its goals' formulas use.
    fn dimensions(&self) -> Vec<(&'static str, usize)> {
        Vec::new()
    }

    /// How many elements a row of this array has in memory, if it is a matrix.
    fn columns(&self, _array: &str) -> Option<usize> {
        None
    }

    /// The number of elementary steps: values, multiply-adds or pairs.
    fn steps(&self) -> u64;

    /// The number of the unit's items: bytes, flops, pairs or requests.
    fn work(&self) -> f64;

    /// The device memory that the inputs and outputs take.
    fn bytes(&self) -> usize;

    /// Macros that this instance needs in the kernel file.
    fn defines(&self) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    /// Seeded random inputs.
    fn generate(&self, seed: u64) -> Self::Input;

    /// Compares an output with the CPU's answer.
    fn verify(&self, input: &Self::Input, output: &Self::Output) -> Result<(), Mismatch>;

    /// Compares what a [sample of the blocks](Large::Sampled) has stored with the CPU's answer.
    fn verify_sample(&self, _input: &Self::Input, _output: &Self::Output) -> Result<(), Mismatch> {
        Ok(())
    }

    /// The input, the answer and a wrong output, in that order, to show side by side. Only a small
    /// instance is asked.
    fn exhibit(&self, _input: &Self::Input, _output: &Self::Output) -> Vec<Panel> {
        Vec::new()
    }
}

/// A large instance, and how the simulator is to get through it.
#[non_exhaustive]
pub enum Large<P> {
    /// Every block runs, and the simulator poses as a large card.
    Whole(P),
    /// Of the first launch that is too long only some blocks run, and no launch after it.
    /// This cannot judge a kernel whose blocks work together, through atomics or flags.
    Sampled(P),
    /// For just such a kernel, every block runs on the simulator's own small card.
    Crowded(P),
}

impl<P> Large<P> {
    pub(crate) fn map<Q>(self, convert: impl FnOnce(P) -> Q) -> Large<Q> {
        match self {
            Self::Whole(problem) => Large::Whole(convert(problem)),
            Self::Sampled(problem) => Large::Sampled(convert(problem)),
            Self::Crowded(problem) => Large::Crowded(convert(problem)),
        }
    }
}

/// The options of a chapter that has none of its own.
#[derive(clap::Args, Clone, Serialize, Deserialize)]
pub struct NoOptions {}

/// `count` values from `draw`, made on all cores. They depend on the seed alone.
pub fn random_values<T>(seed: u64, count: usize, draw: impl Fn(&mut StdRng) -> T + Sync) -> Vec<T>
where
    T: bytemuck::Zeroable + Send,
{
    const CHUNK: usize = 1 << 16;
    let mut values: Vec<T> = bytemuck::zeroed_vec(count);
    let chunks = values.par_chunks_mut(CHUNK).enumerate();
    chunks.for_each(|(index, chunk)| {
        let key: [u64; 4] = [seed, index as u64, count as u64, 0];
        let mut random = StdRng::from_seed(bytemuck::cast(key));
        chunk.fill_with(|| draw(&mut random));
    });
    values
}
