//! What checking and measuring a program chapter's stage share: its file is built with a generated
//! `main`, and what it leaves is compared with what `problem.cu` does in a process of its own.

pub(crate) mod answer;
pub(crate) mod exchange;
pub(crate) mod findings;
pub(crate) mod harness;
pub(crate) mod picture;

use std::sync::OnceLock;

use anyhow::{Context, Result};
use tempfile::TempDir;
use warpbook_runtime::{Confinement, Recipe, SourceFile};

use self::harness::Place;
use crate::{
    Task,
    program::{Problem, function::Function},
};

/// The warp instructions after which a launch in which no block ends counts as endless.
pub(crate) const PATIENCE: u64 = 20_000_000;

static CONFINEMENT: OnceLock<Confinement> = OnceLock::new();

/// Confines each stage's program that this process builds from now on, in any session. It cannot be
/// undone or changed. A chapter's own `problem.cu` stays free.
pub fn confine_programs(confinement: Confinement) {
    CONFINEMENT.get_or_init(|| confinement);
}

pub(crate) fn scratch() -> Result<TempDir> {
    tempfile::tempdir().context("cannot make a temporary folder")
}

/// The recipe of a program that calls the function `name` of `problem.cu` on a card.
pub(crate) fn authors_recipe(problem: &Problem, name: &str) -> Recipe {
    let (mut recipe, source) = (Recipe::default(), &problem.answer);
    (recipe.files).push(SourceFile::apart(&source.file, "cu", &source.text));
    let function = Function {
        name: name.to_owned(),
        ..problem.function.clone()
    };
    harness::add(&mut recipe, problem, &function, Place::Card);
    recipe
}

/// The recipe of a student's program. It holds nothing of `problem.cu`.
pub(crate) fn recipe(problem: &Problem, task: &Task, place: Place) -> Recipe {
    let mut recipe = Recipe::default();
    recipe.files.push(SourceFile::apart(
        &task.source.file,
        "cu",
        &task.source.text,
    ));
    if !problem.is_whole_program {
        harness::add(&mut recipe, problem, &problem.function, place);
    }
    let macros = [
        ("THREADS", task.parameters.threads),
        ("UNROLL", task.parameters.unroll),
    ];
    let defines = macros
        .into_iter()
        .filter_map(|(name, value)| Some(format!("{name}={}", value?)));
    recipe.defines.extend(defines);
    recipe.architecture = problem.architecture;
    recipe.confinement = CONFINEMENT.get().cloned();
    if matches!(place, Place::Simulator) {
        // Host code can loop for ever too.
        (recipe.confinement).get_or_insert_with(Confinement::caps_only);
    }
    recipe
}
