//! The further ways into a workbook, which a handout has only if asked: a container and notebooks.

use std::path::Path;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use super::{Files, record::Record};
use crate::{course::files_below, exercise::Exercise};

const NOTEBOOKS: &str = "notebooks/";
const WHEELS: &str = "wheels/README.md";

const CONTAINER: [(&str, &str); 3] = [
    ("Dockerfile", include_str!("routes/Dockerfile")),
    (".dockerignore", "*\n!wheels\n"),
    (
        ".devcontainer/devcontainer.json",
        include_str!("routes/devcontainer.json"),
    ),
];

/// The options that add them.
#[derive(Clone, Copy, clap::Args)]
pub struct Routes {
    /// Add a Dockerfile and a devcontainer, for macOS and Windows
    #[arg(long)]
    container: bool,
    /// Add a notebook of each chapter, for Colab and Jupyter
    #[arg(long)]
    notebooks: bool,
}

impl Routes {
    /// These, and those that were handed out before.
    pub fn and_those_in(self, record: &Record) -> Self {
        Self {
            container: self.container || CONTAINER.iter().any(|(file, _)| record.lists(file)),
            notebooks: self.notebooks || record.lists(NOTEBOOKS),
        }
    }

    /// Their files, for a workbook of these exercises.
    pub fn files(self, exercises: &[Exercise]) -> Result<Files> {
        let mut texts = Vec::new();
        if self.container {
            texts.extend(CONTAINER);
        }
        if self.container || self.notebooks {
            texts.push((WHEELS, include_str!("routes/wheels.md")));
        }
        let texts = texts.into_iter();
        let mut files = Files::from_iter(texts.map(|(file, it)| (file.into(), filled(it).into())));
        if self.notebooks {
            for stages in exercises.chunk_by(|a, b| a.chapter.name == b.chapter.name) {
                let file = format!("{NOTEBOOKS}{}.ipynb", stages[0].chapter.name);
                files.insert(file, notebook(stages)?.into());
            }
        }
        Ok(files)
    }

    /// What is left to do for the workbook in `root`.
    pub fn reminder(self, root: &Path) -> &'static str {
        let files = files_below(&root.join("wheels")).unwrap_or_default();
        match (self.container || self.notebooks) && !files.iter().any(|it| it.ends_with(".whl")) {
            true => "\nBefore you hand it out, copy Warpbook's wheels into its folder wheels/.\n",
            false => "",
        }
    }
}

fn filled(template: &str) -> String {
    template.replace("@VERSION@", env!("CARGO_PKG_VERSION"))
}

/// The template, with a lesson and a stub for each of one chapter's stages.
fn notebook(stages: &[Exercise]) -> Result<String> {
    let chapter = stages[0].chapter;
    let template = filled(include_str!("routes/chapter.ipynb")).replace("@CHAPTER@", chapter.name);
    let mut notebook: Value = serde_json::from_str(&template)?;
    let cells = notebook["cells"].as_array_mut().context("no cells")?;
    let place = cells.iter().position(|cell| cell["id"] == "stages");
    let place = place.context("the notebook has no place for the stages")?;

    let own = stages.iter().enumerate().flat_map(|(index, exercise)| {
        let (name, stub) = (&exercise.name, exercise.solution.stub());
        [
            cell(format!("title-{index}"), "markdown", &format!("## {name}")),
            cell(
                format!("lesson-{index}"),
                "code",
                &format!("%lesson {name}"),
            ),
            cell(
                format!("stub-{index}"),
                "code",
                &format!("%%check {name}\n{}", stub.trim_end()),
            ),
        ]
    });
    cells.splice(place..=place, own);
    Ok(serde_json::to_string_pretty(&notebook)? + "\n")
}

fn cell(id: String, kind: &str, source: &str) -> Value {
    let lines = Vec::from_iter(source.split_inclusive('\n'));
    let mut cell = json!({"cell_type": kind, "id": id, "metadata": {}, "source": lines});
    if kind == "code" {
        cell["execution_count"] = Value::Null;
        cell["outputs"] = json!([]);
    }
    cell
}
