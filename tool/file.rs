//! `warpbook file`: where a stage's kernel is, for an editor or a notebook.

use anyhow::Result;
use warpbook_course::present;

use crate::progress::Progress;

/// The options of `file`.
#[derive(clap::Args)]
pub struct Arguments {
    /// The stage [default: the one you are on]
    #[arg(value_name = "CHAPTER/STAGE")]
    stage: Option<String>,
}

/// Prints the file's whole path.
pub fn run(arguments: &Arguments) -> Result<()> {
    let mut progress = Progress::find()?;
    let exercise = progress.named_or_current(arguments.stage.as_deref())?;
    exercise.must_be_in(&progress.workbook)?;
    let path = progress.workbook.root()?.join(exercise.file());
    present::print(&format!("{}\n", path.display()))
}
