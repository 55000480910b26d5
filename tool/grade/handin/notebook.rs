//! The kernels in a notebook, which is where a student on Colab keeps them.

use std::collections::BTreeMap;

use serde::Deserialize;
use warpbook_course::Source;

use crate::exercise::{self, Exercise};

#[derive(Deserialize)]
struct Notebook {
    cells: Vec<Cell>,
}

#[derive(Deserialize)]
struct Cell {
    cell_type: String,
    source: Lines,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Lines {
    Joined(String),
    Apart(Vec<String>),
}

/// The text of each `%%check` cell that was worked on, by its stage's file. Of two cells for one
/// stage the later counts, as when all are run.
pub fn kernels(bytes: &[u8]) -> serde_json::Result<BTreeMap<String, String>> {
    let notebook: Notebook = serde_json::from_str(&Source::decode("", bytes).text)?;
    let (all, mut kernels) = (exercise::all(), BTreeMap::new());
    for cell in notebook.cells.iter().filter(|it| it.cell_type == "code") {
        let text = match &cell.source {
            Lines::Joined(text) => text.clone(),
            Lines::Apart(lines) => lines.concat(),
        };
        let (magic, code) = text.trim_start().split_once('\n').unwrap_or_default();
        let ["%%check", name, ..] = Vec::from_iter(magic.split_whitespace())[..] else {
            continue;
        };
        let is_named = |it: &&Exercise| it.name == name || it.stage.name == name;
        // An empty line stands for the magic, so that a finding's line is the cell's.
        let source = Source::decode("", format!("\n{code}").as_bytes());
        if let [stage] = Vec::from_iter(all.iter().filter(is_named))[..]
            && !source.is_same_code(&stage.solution.stub())
        {
            kernels.insert(stage.file(), source.text);
        }
    }
    Ok(kernels)
}
