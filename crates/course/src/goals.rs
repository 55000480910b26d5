//! Reading the `[[goal]]` tables of a chapter, and handing each to its stages.

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use toml::Spanned;
use warpbook_device::sim::Effort;

use crate::{
    Bound, Formula, Profile, Stage, Technique,
    counts::{Counts, Efforts},
    suggest,
};

/// The file may hold other tables too.
#[derive(Deserialize)]
struct File {
    #[serde(default)]
    goal: Vec<Spanned<Table>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Table {
    stages: Vec<String>,
    figure: String,
    value: Formula,
    at_most: Option<f64>,
    at_least: Option<f64>,
    cure: String,
}

/// The stages, with the goals that the TOML `text` gives them. An error names its line.
pub fn with_goals<Stages: AsMut<[Stage]>>(mut stages: Stages, text: &str) -> Result<Stages> {
    for table in toml::from_str::<File>(text)?.goal {
        let line = text[..table.span().start].matches('\n').count() + 1;
        let given = give(table.into_inner(), stages.as_mut());
        given.with_context(|| format!("in the goal on line {line}"))?;
    }
    Ok(stages)
}

fn give(table: Table, stages: &mut [Stage]) -> Result<()> {
    let technique = Technique {
        figure: table.figure,
        value: table.value,
        bound: match (table.at_most, table.at_least) {
            (Some(limit), None) if limit.is_finite() => Bound::AtMost(limit),
            (None, Some(limit)) if limit.is_finite() => Bound::AtLeast(limit),
            _ => bail!("give a number as either `at_most` or `at_least`"),
        },
        cure: table.cure,
    };
    for name in &table.stages {
        let Some(stage) = stages.iter_mut().find(|stage| stage.name == *name) else {
            let names: Vec<&str> = stages.iter().map(|stage| stage.name.as_str()).collect();
            bail!("there is no stage `{name}`. {}", suggest(name, &names));
        };
        // A trial on no counts finds a mistyped name now, and not in a student's check.
        if let Some(problem) = &stage.program {
            problem.try_goal(&technique)?;
        } else if let Some(case) = stage.experiment.awkward().first() {
            let kernels = stage
                .kernel_names()
                .map(|it| (it.to_owned(), Effort::default()));
            let (profile, efforts) = (Profile::default(), Efforts::from_iter(kernels));
            technique.judge(&Counts::new(&profile, &efforts, case.dimensions(), 0))?;
        }
        stage.techniques.push(technique.clone());
    }
    Ok(())
}
