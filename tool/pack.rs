//! `warpbook pack`: the one file that a student uploads.

use std::{fs, path::PathBuf};

use anyhow::{Context, Result, ensure};
use warpbook_course::present::{self, printable};

use crate::{archive::Archive, progress::Progress, text};

/// The usual name of the file.
pub const FILE: &str = "handin.zip";

/// The options of `pack`.
#[derive(clap::Args)]
pub struct Arguments {
    /// The file to write [default: handin.zip in the workbook's folder]
    #[arg(long, value_name = "FILE.zip")]
    out: Option<PathBuf>,
}

/// Packs the kernel of each stage that was handed out, and says how each stands.
pub fn run(arguments: &Arguments) -> Result<()> {
    let mut progress = Progress::find()?;
    // Handing in must not wait for a compiler that cannot be had.
    if let Err(error) = progress.catch_up() {
        text::warn(&format!("some files are packed unchecked: {error:#}"));
    }
    let root = progress.workbook.root()?;
    let (mut archive, mut rows, mut packed) = (Archive::new("pack"), Vec::new(), 0);
    for exercise in &progress.exercises {
        let file = exercise.file();
        let row = match exercise.read(&progress.workbook) {
            Ok(_) => {
                let bytes = fs::read(root.join(&file));
                archive.add(
                    &file,
                    &bytes.with_context(|| format!("cannot read {file}"))?,
                )?;
                packed += 1;
                let verdict = progress.verdict(exercise).map(|it| it.to_string());
                [verdict.unwrap_or_else(|| "unchecked".to_owned()), file]
            }
            Err(error) => {
                text::warn(&format!("{} is left out: {error:#}", exercise.name));
                ["missing".to_owned(), String::new()]
            }
        };
        rows.push([&[exercise.name.clone()][..], &row].concat());
    }
    ensure!(packed > 0, "there is no kernel to pack");
    // This tells the grader which stages were handed out.
    let settings = toml::to_string(&progress.workbook.settings)?;
    archive.add("warpbook.toml", settings.as_bytes())?;

    let path = (arguments.out.clone()).unwrap_or_else(|| root.join(FILE));
    archive.save(&path)?;
    let here = std::env::current_dir().unwrap_or_default();
    let shown = path.strip_prefix(here).unwrap_or(&path).to_string_lossy();
    present::print(&format!(
        "{}\n{}\n\nUpload {}, which holds {} and warpbook.toml. After a change, pack again.\n",
        present::table(&["stage", "state", "file"], &rows),
        progress.bar(),
        printable(&shown),
        text::count(packed, "kernel file"),
    ))
}
