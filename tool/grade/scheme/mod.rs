//! What counts, and for how much.

pub mod file;
mod handed_out;

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use warpbook_course::Properties;

use super::{handin::Submission, marks::rounded};
use crate::{
    exercise::{self, Exercise},
    text,
};

const HEAVIEST: f64 = 1e6;

/// A scheme file, or the options that it stands for.
#[derive(clap::Args)]
#[group(skip)]
pub struct Arguments {
    /// Take the stages, weights, technique credit and seed from this file of `warpbook scheme`
    #[arg(
        long,
        value_name = "FILE",
        conflicts_with_all = ["stages", "handout", "weights", "technique_credit", "seed"]
    )]
    scheme: Option<PathBuf>,
    #[command(flatten)]
    choices: Choices,
}

/// The options that choose what counts.
#[derive(clap::Args)]
struct Choices {
    /// The chapters and stages that count [default: those that were handed out]
    #[arg(long, value_name = "CHAPTER[/STAGE],...", value_delimiter = ',')]
    stages: Vec<String>,
    /// Count the stages of this workbook, which is your copy of the handout
    #[arg(long, value_name = "DIR", conflicts_with = "stages")]
    handout: Option<PathBuf>,
    /// Points for a stage, or for each stage of a chapter; a bare number goes with the entry of
    /// --stages at the same place [default: 1 each]
    #[arg(
        long,
        value_name = "NAME=POINTS,...",
        value_delimiter = ',',
        allow_hyphen_values = true
    )]
    weights: Vec<String>,
    /// The share of its points for a right kernel that misses only its technique goal
    #[arg(
        long,
        value_name = "SHARE",
        default_value_t = 0.5,
        allow_negative_numbers = true
    )]
    technique_credit: f64,
    /// Seed of the random inputs [default: 1 for `grade`, and otherwise a random one]
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
}

/// A stage that counts.
pub struct Item {
    /// The stage.
    pub exercise: Exercise,
    /// The points for a pass.
    pub weight: f64,
}

/// The stages that count, in the course's order.
pub struct Scheme {
    /// The stages.
    pub items: Vec<Item>,
    /// The share of its points that a missed technique goal leaves a stage.
    pub technique_credit: f64,
    /// The seed of the inputs, which no student is told.
    pub seed: u64,
}

impl Item {
    /// Whether the simulator can run the stage. If not, it counts for nobody.
    pub fn can_run(&self) -> bool {
        let stage = &self.exercise.stage;
        stage.runs_on(&Properties::simulator()).is_ok()
    }
}

impl Scheme {
    /// The most points that a student can get.
    pub fn out_of(&self) -> f64 {
        let counted = self.items.iter().filter(|it| it.can_run());
        rounded(counted.map(|item| rounded(item.weight)).sum())
    }

    /// How much it counts, such as `2 stages for 3 points`.
    pub fn extent(&self) -> String {
        let (stages, points) = (text::count(self.items.len(), "stage"), self.out_of());
        let plural = if points == 1.0 { "" } else { "s" };
        format!("{stages} for {points} point{plural}")
    }
}

impl Arguments {
    /// The scheme to mark this class by. `usual_seed` is for when nothing gives one.
    pub fn resolve(&self, class: &[Submission], usual_seed: u64) -> Result<Scheme> {
        match &self.scheme {
            Some(path) => file::read(path),
            None => self.choices.resolve(class, usual_seed),
        }
    }
}

impl Choices {
    fn resolve(&self, class: &[Submission], usual_seed: u64) -> Result<Scheme> {
        ensure!(
            (0.0..=1.0).contains(&self.technique_credit),
            "--technique-credit takes a share from 0 to 1"
        );
        let weights = (0..self.weights.len()).map(|index| self.weight(index));
        let mut weights = weights.collect::<Result<Vec<_>>>()?;
        let mut named = Vec::new();
        for name in &self.stages {
            named.extend(exercise::select(name)?);
        }
        if named.is_empty() {
            named = handed_out::stages(self.handout.as_deref(), class)?;
            // A weight for what would not count at all says that it does.
            for (_, exercises, _) in &weights {
                if !(exercises.iter()).any(|it| named.iter().any(|known| known.name == it.name)) {
                    named.extend(exercises.clone());
                }
            }
        }
        let mut items = items_of(|exercise| {
            let is_named = named.iter().any(|it| it.name == exercise.name);
            is_named.then_some(1.0)
        });

        // A stage's own weight overrides its chapter's, in whichever order they were given.
        weights.sort_by_key(|(_, exercises, _)| exercises.len() == 1);
        for (name, exercises, weight) in weights {
            let is_meant =
                |item: &&mut Item| exercises.iter().any(|it| it.name == item.exercise.name);
            let meant: Vec<&mut Item> = items.iter_mut().filter(is_meant).collect();
            ensure!(
                !meant.is_empty(),
                "--weights names `{name}`, which --stages leaves out"
            );
            meant.into_iter().for_each(|item| item.weight = weight);
        }
        Ok(Scheme {
            items,
            technique_credit: self.technique_credit,
            seed: self.seed.unwrap_or(usual_seed),
        })
    }

    fn weight(&self, index: usize) -> Result<(&str, Vec<Exercise>, f64)> {
        let entry = self.weights[index].as_str();
        let by_place = (self.stages.get(index)).filter(|_| self.stages.len() == self.weights.len());
        let (name, points) = (entry.split_once('='))
            .or(by_place.map(|name| (name.as_str(), entry)))
            .with_context(|| {
                format!("write `{entry}` as NAME=POINTS, or give one weight for each of --stages")
            })?;
        let weight = points.trim().parse().ok();
        let weight = weight.filter(|it| (0.0..=HEAVIEST).contains(it));
        let weight: f64 = weight.with_context(|| {
            format!("a weight is a number from 0 to {HEAVIEST}, not `{points}`")
        })?;
        Ok((name, exercise::select(name.trim())?, weight.abs()))
    }
}

/// The stages that are given a weight, in the course's order.
fn items_of(weight_of: impl Fn(&Exercise) -> Option<f64>) -> Vec<Item> {
    let items = exercise::all().into_iter().filter_map(|exercise| {
        let weight = weight_of(&exercise)?;
        Some(Item { exercise, weight })
    });
    items.collect()
}
