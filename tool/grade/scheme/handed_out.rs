//! Which stages were handed out, for when nobody has said which ones count.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use warpbook_course::{Workbook, WorkbookSettings};

use crate::{
    exercise::{self, Exercise},
    grade::handin::Submission,
    handout::RECORD,
    library, text,
};

/// A stage counts as handed out if one in so many hand-ins has its file. Fewer have worked ahead.
const ONE_IN: usize = 10;

/// The stages of the instructor's `handout`, else of the handout around the current folder, else
/// those that the class's own files point to, else all.
pub fn stages(handout: Option<&Path>, class: &[Submission]) -> Result<Vec<Exercise>> {
    let is_handout = |root: &Path| root.join(RECORD).exists();
    let workbook = match handout {
        Some(root) => {
            ensure!(
                is_handout(root) || root.join("warpbook.toml").exists(),
                "{} is no handout; name a folder that `warpbook init` wrote",
                root.display()
            );
            Some(Workbook::open(root)?)
        }
        None => (Workbook::find().ok()).filter(|it| it.root().is_ok_and(is_handout)),
    };
    if let Some(workbook) = workbook {
        let stages = exercise::handed_out(&workbook);
        return stages.context("if the handout has chapters of your own, name them with --from");
    }

    let shown_by = |stages: Vec<Exercise>, source: &str| {
        text::warn(&format!(
            "counting {}, which {source}; --scheme, --handout or --stages would settle it",
            in_short(&stages)
        ));
        Ok(stages)
    };
    if let Some(stages) = by_settings(class) {
        return shown_by(stages, "the hand-ins' workbooks list");
    }
    if let Some(course) = library::course() {
        return Ok(those(|it| course.has(it.chapter.name)));
    }
    match by_files(class) {
        stages if stages.is_empty() => Ok(exercise::all()),
        stages => shown_by(stages, "the hand-ins have files for"),
    }
}

/// The stages that at least half of the class's workbooks list, so that no student decides alone.
fn by_settings(class: &[Submission]) -> Option<Vec<Exercise>> {
    let settings = class.iter().filter_map(|it| it.contents.settings.as_ref());
    let settings: Vec<&WorkbookSettings> = settings.collect();
    let stages = those(|exercise| {
        let (chapter, stage) = (exercise.chapter.name, &exercise.stage.name);
        let listing = settings
            .iter()
            .filter(|it| it.includes_stage(chapter, stage));
        2 * listing.count() >= class.len().max(1)
    });
    (!stages.is_empty()).then_some(stages)
}

fn by_files(class: &[Submission]) -> Vec<Exercise> {
    let picks = || class.iter().map(|it| &it.contents.picks);
    let understood = picks().filter(|it| !it.is_empty()).count();
    those(|exercise| {
        let holding = picks().filter(|it| it.contains_key(&exercise.name));
        ONE_IN * holding.count() >= understood.max(1)
    })
}

fn those(is_wanted: impl Fn(&Exercise) -> bool) -> Vec<Exercise> {
    exercise::all().into_iter().filter(is_wanted).collect()
}

/// The stages as `--stages` takes them, with a whole chapter by its name.
fn in_short(stages: &[Exercise]) -> String {
    let chapters = stages.chunk_by(|a, b| a.chapter.name == b.chapter.name);
    let names = chapters.flat_map(|some| match some[0].chapter {
        chapter if chapter.exercises().len() == some.len() => vec![chapter.name],
        _ => some.iter().map(|it| it.name.as_str()).collect(),
    });
    Vec::from_iter(names).join(",")
}
