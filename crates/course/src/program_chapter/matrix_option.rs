//! `--matrix`, which runs a program chapter's stages on a user's own sparse matrix.

use std::{collections::BTreeSet, io::Write};

use anyhow::Result;
use clap::Arg;

use crate::{Arguments, Settings, Stage, Task, present, program::matrix::OPTION};

/// The option, if a problem takes a matrix. The file gives the size, so no other option may.
pub(super) fn option(stages: &[Stage]) -> Option<Arg> {
    let problems = stages.iter().flat_map(|it| &it.program);
    let given = (problems.flat_map(|it| &it.matrix)).flat_map(|it| &it.dimensions);
    let given = BTreeSet::from_iter(given.map(|name| format!("dimension {name}")));
    (!given.is_empty()).then(|| {
        (Arg::new(OPTION).long(OPTION).value_name("FILE.mtx"))
            .help("Use the sparse matrix in this Matrix Market file for the measured run")
            .conflicts_with("size")
            .conflicts_with_all(given)
    })
}

/// Takes the matrix out of these settings.
pub(crate) fn forget(settings: &mut Settings) {
    if let Some(path) = settings.options.get_mut(OPTION) {
        path.take();
    }
}

/// With a matrix, leaves out the tasks that `admit` refuses, and says so. It is an error if one of
/// those was asked for by name, or if none is left.
pub(crate) fn choose(
    tasks: Vec<Task>,
    arguments: &Arguments,
    settings: &Settings,
    admit: impl Fn(&Task) -> Result<()>,
) -> Result<Vec<Task>> {
    if !settings.options[OPTION].is_string() {
        return Ok(tasks);
    }
    let (mut chosen, mut refused) = (Vec::new(), Vec::new());
    for task in tasks {
        match admit(&task) {
            Ok(()) => chosen.push(task),
            Err(cause) => refused.push((task.stage.name, cause)),
        }
    }
    for (name, cause) in refused {
        if chosen.is_empty() || arguments.stages.contains(&name) {
            return Err(cause);
        }
        let cause = present::printable(&format!("{cause:#}"));
        let _ = writeln!(anstream::stderr(), "`{name}` is left out: {cause}");
    }
    Ok(chosen)
}
