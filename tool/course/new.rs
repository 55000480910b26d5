//! `warpbook new`: a course folder with one small chapter, to copy from.

use std::path::PathBuf;

use anyhow::{Result, ensure};
use include_dir::{Dir, include_dir};
use warpbook_course::{present, write_atomically};

use crate::text;

static TEMPLATE: Dir = include_dir!("$CARGO_MANIFEST_DIR/tool/course/template");

/// The options of `new`.
#[derive(clap::Args)]
pub struct Arguments {
    /// The folder to write it in
    #[arg(value_name = "DIR")]
    folder: PathBuf,
}

/// Writes the course.
pub fn run(Arguments { folder }: &Arguments) -> Result<()> {
    let (files, shown) = (warpbook::files_of(".", &TEMPLATE), text::shell_word(folder));
    ensure!(
        !folder.exists() || folder.is_dir(),
        "{shown} is a file; choose a new folder"
    );
    for path in files.keys().map(|it| folder.join(&it[2..])) {
        ensure!(
            path.symlink_metadata().is_err(),
            "{} exists, and `new` overwrites nothing; choose a new folder",
            path.display()
        );
    }
    for (path, bytes) in &files {
        write_atomically(&folder.join(path), bytes)?;
    }
    present::print(&format!(
        "Wrote a course in {shown}, with the chapter `reverse` to copy from. To check it, and to hand it \
         out:\n\n    warpbook stubs --check --from {shown}\n    warpbook init handout --from {shown}\n"
    ))
}
