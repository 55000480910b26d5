//! What counts, and for how much.

use anyhow::{Context, Result, ensure};

use crate::{
    exercise::{self, Exercise},
    library,
};

const HEAVIEST: f64 = 1e6;

/// The options that choose what counts.
#[derive(clap::Args)]
#[group(id = "scheme")]
pub struct Arguments {
    /// The chapters and stages that count [default: all, or all of the course's]
    #[arg(long, value_name = "CHAPTER[/STAGE],...", value_delimiter = ',')]
    stages: Vec<String>,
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
}

impl Arguments {
    /// The scheme that the options describe. No workbook's settings have a part in it.
    pub fn resolve(&self) -> Result<Scheme> {
        ensure!(
            (0.0..=1.0).contains(&self.technique_credit),
            "--technique-credit takes a share from 0 to 1"
        );
        let mut named = Vec::new();
        for name in &self.stages {
            named.extend(exercise::select(name)?.into_iter().map(|it| it.name));
        }
        let chosen = exercise::all().into_iter();
        let is_usual =
            |it: &Exercise| library::course().is_none_or(|course| course.has(it.chapter.name));
        let chosen =
            chosen.filter(|it| named.is_empty() && is_usual(it) || named.contains(&it.name));
        let mut items: Vec<Item> = chosen
            .map(|exercise| Item {
                exercise,
                weight: 1.0,
            })
            .collect();

        let weights = (0..self.weights.len()).map(|index| self.weight(index));
        let mut weights = weights.collect::<Result<Vec<_>>>()?;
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
