//! `warpbook stubs`: keeps the repository's `kernels/` the image of its `solutions/`.

use std::{collections::BTreeSet, fs, path::Path, process::ExitCode};

use anyhow::{Context, Result, ensure};
use warpbook_course::{Source, Workbook, present, source::stub_of};

use crate::{
    course::{self, Origin},
    handout, library,
    reset::{holds, restore, set_aside},
};

/// The options of `stubs`.
#[derive(clap::Args)]
pub struct Arguments {
    /// Change nothing, and fail if kernels/ is not what solutions/ generates. With --from, run each
    /// solution and each stub instead
    #[arg(long)]
    check: bool,
    #[command(flatten)]
    pub origin: Origin,
}

/// Generates or checks the stubs. It reads `solutions/` from disk, so it needs no rebuild.
pub fn run(arguments: &Arguments) -> Result<ExitCode> {
    let workbook = match library::course() {
        Some(course) if arguments.check => return course::proof::run(course),
        Some(course) => Workbook::open(&course.folder)?,
        None => Workbook::find()?,
    };
    let root = workbook.root()?;
    ensure!(
        arguments.check || !root.join(handout::RECORD).exists(),
        "this is a handout, and not Warpbook's repository; `warpbook reset` puts a stub back"
    );
    let solutions = files_below(&root.join("solutions"))?;
    let mut report = String::new();
    for path in &solutions {
        let (file, solution) = (format!("kernels/{path}"), format!("solutions/{path}"));
        let stub = stub_of(&Source::read(&root.join(&solution), &solution)?.text);
        if !holds(root, &file, &stub) {
            report += &match arguments.check {
                true => format!("{file} is not the stub of {solution}\n"),
                false => restore(root, &file, &stub)?,
            };
        }
    }
    for path in files_below(&root.join("kernels"))?.difference(&solutions) {
        let file = format!("kernels/{path}");
        report += &match arguments.check {
            true => format!("{file} has no solution\n"),
            false => format!(
                "{file} has no solution; it is now {}\n",
                set_aside(root, &file)?.as_deref().unwrap_or("gone")
            ),
        };
    }
    let drifted = arguments.check && !report.is_empty();
    if drifted {
        report += "`cargo run -- stubs` generates them again.\n";
    }
    present::print(&report)?;
    Ok(ExitCode::from(u8::from(drifted)))
}

fn files_below(folder: &Path) -> Result<BTreeSet<String>> {
    let mut files = BTreeSet::new();
    let entries = fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()));
    for entry in entries? {
        let entry = entry?;
        let name = entry.file_name().to_string_lossy().into_owned();
        if entry.file_type()?.is_dir() {
            let inner = files_below(&entry.path())?;
            files.extend(inner.iter().map(|path| format!("{name}/{path}")));
        } else {
            files.insert(name);
        }
    }
    Ok(files)
}
