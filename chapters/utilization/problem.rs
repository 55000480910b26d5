//! The self-play workload: its options, its positions, and the CPU's answers.

use std::fmt;

use anyhow::{Result, ensure};
use clap::value_parser;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use warpbook_course::{
    Hardware, Large, Mismatch, Panel, Problem, Size, Unit,
    compare::{Array, Expected},
};

use super::{
    game::{Board, COLUMNS},
    model::{self, Answer, Layer},
};

/// The chapter's own options.
#[derive(clap::Args, Clone, PartialEq, Serialize, Deserialize)]
#[command(about = None, long_about = None, allow_negative_numbers = true)]
pub struct Options {
    /// Positions that a worker sends at once, from `batched` on; 1 to 1024
    #[arg(long, value_name = "N", default_value_t = 8)]
    #[arg(value_parser = value_parser!(u16).range(1..=1024))]
    pub batch: u16,
    /// Random games that the CPU plays out before each request; 0 to 10000
    #[arg(long, value_name = "N", default_value_t = 250)]
    #[arg(value_parser = value_parser!(u32).range(..=10_000))]
    pub playouts: u32,
    /// Layers of the network, a launch each; 1 to 32
    #[arg(long, value_name = "N", default_value_t = 8)]
    #[arg(value_parser = value_parser!(u16).range(1..=32))]
    pub layers: u16,
    /// Outputs of each layer but the last; 32 to 2048
    #[arg(long, value_name = "N", default_value_t = 256)]
    #[arg(value_parser = value_parser!(u16).range(32..=2048))]
    pub width: u16,
    /// How long a GPU measures each row, after a warm-up; 0.2 to 300
    #[arg(long, value_name = "S", default_value_t = 2.0, value_parser = window)]
    pub seconds: f64,
    /// Whether `workers` uses threads or processes [default: both on a GPU, else threads]
    #[arg(long, value_name = "KIND", hide_possible_values = true)]
    pub spawn: Option<Spawn>,
    /// The number of workers, where the list of devices decides it and not `--threads`.
    #[arg(skip)]
    pub workers: Option<usize>,
}

fn window(text: &str) -> Result<f64> {
    let seconds = text.parse()?;
    ensure!((0.2..=300.0).contains(&seconds), "it is not in 0.2..=300");
    Ok(seconds)
}

/// What a worker is.
#[derive(clap::ValueEnum, Clone, Copy, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Spawn {
    /// A thread of one process, with a stream of its own
    Threads,
    /// A process, with a CUDA context of its own
    Processes,
}

/// So many games, each of which asks for one position's scores.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct SelfPlay {
    pub(super) games: usize,
    pub(super) options: Options,
}

/// The network, with the CPU's answer for each game.
pub struct Input {
    pub(super) problem: SelfPlay,
    pub(super) seed: u64,
    pub(super) layers: Vec<Layer>,
    answers: Vec<Answer>,
}

/// Scores that a worker was given and found wrong.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Wrong {
    pub(super) game: usize,
    /// As bits, since JSON has no NaN.
    pub(super) scores: Vec<u32>,
}

impl Input {
    fn expected(&self, game: usize) -> impl Iterator<Item = Expected> {
        let answer = &self.answers[game];
        (0..COLUMNS).map(|index| Expected {
            index,
            value: answer.scores[index],
            tolerance: answer.tolerance,
        })
    }

    /// Whether these are the scores of this game's position.
    pub(super) fn accepts(&self, game: usize, scores: &[f32]) -> bool {
        let answer = &self.answers[game];
        let near = |(&got, right): (&f32, &f64)| (f64::from(got) - right).abs() <= answer.tolerance;
        scores.iter().zip(&answer.scores).all(near)
    }
}

impl SelfPlay {
    /// One of the instances that kernels are checked on.
    fn checked((games, layers, width, batch): (usize, u16, u16, u16)) -> Self {
        let options = Options {
            batch,
            playouts: 7,
            layers,
            width,
            seconds: 0.0,
            spawn: None,
            workers: None,
        };
        Self { games, options }
    }

    fn shapes(&self) -> impl Iterator<Item = (usize, usize)> {
        model::shapes(self.options.layers.into(), self.options.width.into())
    }

    fn weights(&self) -> usize {
        self.shapes()
            .map(|(inputs, outputs)| inputs * outputs)
            .sum()
    }
}

impl Problem for SelfPlay {
    type Options = Options;
    type Input = Input;
    /// The workers check each answer as it comes, and hand back the first wrong one.
    type Output = Option<Wrong>;

    const UNIT: Unit = Unit::Requests;

    fn awkward() -> Vec<Self> {
        let cases = [
            (1, 1, 32, 1),
            (6, 2, 33, 3),
            // A worker gets full batches and then a short one, and a batch ends inside a group.
            (29, 2, 70, 3),
            (53, 2, 129, 11),
            (3, 3, 261, 17),
        ];
        Vec::from(cases.map(Self::checked))
    }

    fn large() -> Vec<Large<Self>> {
        // The widest layers that the options allow.
        vec![Large::Whole(Self::checked((5, 2, 2048, 2)))]
    }

    fn default_size(hardware: Hardware) -> Size {
        Size::from(match hardware {
            Hardware::Simulator => 30,
            // A prime, so that no place in a batch holds the same game twice running.
            Hardware::Gpu => 1021,
        })
    }

    fn new(options: &Options, size: &Size, hardware: Hardware) -> Result<Self> {
        let (most_games, most_steps) = match hardware {
            Hardware::Simulator => (1 << 12, 1 << 30),
            // The CPU works out every answer beforehand.
            Hardware::Gpu => (1 << 16, 1 << 37),
        };
        let problem = Self {
            games: size.count(most_games, hardware)?,
            options: options.clone(),
        };
        ensure!(
            problem.steps() <= most_steps,
            "--size {size} is too large for {hardware} with this network: the limit is {}",
            most_steps / problem.weights() as u64
        );
        Ok(problem)
    }

    fn dimensions(&self) -> Vec<(&'static str, usize)> {
        vec![("games", self.games), ("weights", self.weights())]
    }

    fn steps(&self) -> u64 {
        self.games as u64 * self.weights() as u64
    }

    fn work(&self) -> f64 {
        self.games as f64
    }

    fn bytes(&self) -> usize {
        self.weights() * size_of::<f32>()
    }

    fn generate(&self, seed: u64) -> Input {
        let options = &self.options;
        let layers = model::random(seed, options.layers.into(), options.width.into());
        let answer = |game| model::evaluate(&layers, Board::think(seed, game, options.playouts));
        Input {
            problem: self.clone(),
            seed,
            answers: (0..self.games).into_par_iter().map(answer).collect(),
            layers,
        }
    }

    fn verify(&self, input: &Input, wrong: &Option<Wrong>) -> Result<(), Mismatch> {
        let Some(Wrong { game, scores }) = wrong else {
            return Ok(());
        };
        let scores: &[f32] = bytemuck::cast_slice(scores);
        let verdict = Array::Flat("out").is_close(scores, COLUMNS, input.expected(*game));
        verdict.map_err(|mismatch| Mismatch {
            message: format!("in game {game}'s last layer, {}", mismatch.message),
            ..mismatch
        })
    }

    /// Even the smallest network has too many weights to show.
    fn exhibit(&self, input: &Input, wrong: &Option<Wrong>) -> Vec<Panel> {
        let panels = wrong.iter().flat_map(|Wrong { game, scores }| {
            Panel::output::<f32>(
                "out",
                1,
                bytemuck::cast_slice(scores),
                input.expected(*game),
            )
        });
        panels.collect()
    }
}

impl fmt::Display for SelfPlay {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Options {
            layers,
            width,
            playouts,
            ..
        } = self.options;
        let games = self.games;
        write!(
            f,
            "{games} games, {playouts} playouts, network {layers} x {width}"
        )
    }
}
