//! `warpbook solution`: a finished kernel, or how it differs from the student's.

use anstyle::{AnsiColor, Style};
use anyhow::{Result, ensure};
use similar::TextDiff;
use warpbook_course::{
    Mode, Source, Workbook,
    present::{self, printable},
    source::without_markers,
};

use crate::{
    exercise::{self, Exercise},
    library,
    progress::Progress,
};

/// The options of `solution`.
#[derive(clap::Args)]
pub struct Arguments {
    /// The stage [default: the one you are on]
    #[arg(value_name = "CHAPTER/STAGE")]
    stage: Option<String>,
    /// Show how the solution differs from your file
    #[arg(long)]
    diff: bool,
}

/// Prints the solution or the diff.
pub fn run(arguments: &Arguments) -> Result<()> {
    let workbook = Workbook::find()?;
    workbook.must_allow_solutions()?;
    let exercise = match &arguments.stage {
        // A named solution needs no workbook.
        Some(name) => exercise::one(name)?,
        None => Progress::find()?.named_or_current(None)?,
    };
    ensure!(
        !library::course().is_some_and(|it| it.has(exercise.chapter.name)),
        "a course's solutions stay with its instructor"
    );
    present::print(&match arguments.diff {
        true => diff(&exercise, &workbook)?,
        false => printable(&solution(&exercise, &workbook)?.text),
    })
}

/// The unified diff from the student's file to the solution.
pub fn diff(exercise: &Exercise, workbook: &Workbook) -> Result<String> {
    let (ours, theirs) = (solution(exercise, workbook)?, exercise.read(workbook)?);
    if ours.text == theirs.text {
        return Ok(format!("{} is the same as the solution.\n", theirs.file));
    }
    let diff = TextDiff::from_lines(&theirs.text, &ours.text);
    let diff = (diff.unified_diff().header(&theirs.file, &ours.file)).to_string();
    let coloured = |line: &str| {
        let style = match line.chars().next() {
            Some('-') => AnsiColor::Red.on_default(),
            Some('+') => AnsiColor::Green.on_default(),
            Some('@') => AnsiColor::Cyan.on_default(),
            _ => Style::new(),
        };
        format!("{style}{line}{style:#}\n")
    };
    Ok(printable(&diff).lines().map(coloured).collect())
}

fn solution(exercise: &Exercise, workbook: &Workbook) -> Result<Source> {
    let mut source = workbook.source(&exercise.solution, Mode::Solution)?;
    source.text = without_markers(&source.text);
    Ok(source)
}
