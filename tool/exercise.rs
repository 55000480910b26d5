//! The stages that have a kernel to write, across all chapters, and the names that choose them.

use anyhow::{Result, anyhow, bail};
use warpbook_course::{
    Chapter, Mode, Solution, Source, Stage, Task, Workbook, WorkbookSettings, suggest,
};

use crate::library;

/// A stage that has a kernel to write.
#[derive(Clone)]
pub struct Exercise {
    /// Its full name, such as `histogram/base`.
    pub name: String,
    /// Its chapter.
    pub chapter: &'static Chapter,
    /// The stage.
    pub stage: Stage,
    /// Its solution. A course's handout has only the stub in its place.
    pub solution: Solution,
}

impl Exercise {
    /// The student's file, from the workbook's folder.
    pub fn file(&self) -> String {
        format!("kernels/{}", self.solution.path)
    }

    /// The lesson's file, from the workbook's folder.
    pub fn lesson_file(&self) -> String {
        format!("book/src/{}.md", self.solution.path.trim_end_matches(".cu"))
    }

    /// Whether a workbook with these settings has it.
    pub fn is_in(&self, settings: &WorkbookSettings) -> bool {
        settings.includes_stage(self.chapter.name, &self.stage.name)
    }

    /// Refuses it if it was not handed out.
    pub fn must_be_in(&self, workbook: &Workbook) -> Result<()> {
        workbook.must_have_stage(self.chapter.name, &self.stage.name)
    }

    /// Reads the student's file.
    pub fn read(&self, workbook: &Workbook) -> Result<Source> {
        workbook.source(&self.solution, Mode::Exercise)
    }

    /// The task of judging `source` as this stage.
    pub fn task(&self, source: Source) -> Task {
        Task::new(&self.stage, source)
    }
}

/// Every exercise, in the order in which to work through them.
pub fn all() -> Vec<Exercise> {
    let stages = library::chapters().iter().flat_map(|&chapter| {
        (chapter.stages)().into_iter().filter_map(move |stage| {
            Some(Exercise {
                name: format!("{}/{}", chapter.name, stage.name),
                chapter,
                solution: stage.solution()?,
                stage,
            })
        })
    });
    stages.collect()
}

/// The exercises that were handed out in this workbook.
pub fn handed_out(workbook: &Workbook) -> Result<Vec<Exercise>> {
    for name in workbook.settings.chapters.iter().flatten() {
        released(name).map_err(|error| error.context("mend `chapters` in warpbook.toml"))?;
    }
    let mut exercises = all();
    exercises.retain(|it| it.is_in(&workbook.settings));
    Ok(exercises)
}

/// Checks a name in the list of what is handed out: a chapter, or `CHAPTER/STAGE`.
pub fn released(name: &str) -> Result<()> {
    match name.split_once('/') {
        Some((name, stage)) => chapter(name)?.stage(stage).map(drop),
        None => chapter(name).map(drop),
    }
}

/// The chapter of this name.
pub fn chapter(name: &str) -> Result<&'static Chapter> {
    let names: Vec<&str> = library::chapters().iter().map(|it| it.name).collect();
    let found = library::chapters()
        .iter()
        .copied()
        .find(|it| it.name == name);
    found.ok_or_else(|| anyhow!("there is no chapter `{name}`. {}", suggest(name, &names)))
}

/// A name or a path as it was typed, without what a shell's completion adds to it.
pub fn plain_name(typed: &str) -> String {
    let name = typed.replace('\\', "/");
    let name = name.trim_start_matches("./").trim_start_matches("kernels/");
    name.trim_end_matches('/').to_owned()
}

/// The exercises that `typed` names: a chapter, `CHAPTER/STAGE`, a kernel's file, or a stage that
/// only one chapter has.
pub fn select(typed: &str) -> Result<Vec<Exercise>> {
    let (name, all) = (plain_name(typed), all());
    let those = |test: &dyn Fn(&Exercise) -> bool| -> Vec<Exercise> {
        all.iter().filter(|it| test(it)).cloned().collect()
    };
    let found = those(&|it| [it.chapter.name, &it.name, it.solution.path].contains(&&*name));
    if !found.is_empty() {
        return Ok(found);
    }
    if let Some((chapter_name, stage)) = name.split_once('/') {
        chapter(chapter_name)?.stage(stage)?;
        bail!("`{name}` is a baseline, and has no kernel to write");
    }
    let found = those(&|it| it.stage.name == name);
    match found.len() {
        1 => Ok(found),
        0 => {
            let chapters = library::chapters().iter().map(|it| it.name);
            let mut names: Vec<&str> = chapters.collect();
            for exercise in &all {
                if !names.contains(&&*exercise.stage.name) {
                    names.push(&exercise.stage.name);
                }
            }
            let choices = suggest(&name, &names);
            bail!("there is no chapter or stage `{typed}`. {choices}")
        }
        _ => bail!("`{typed}` could be any of {}", names(&found)),
    }
}

/// The one exercise that `typed` names.
pub fn one(typed: &str) -> Result<Exercise> {
    match &select(typed)?[..] {
        [only] => Ok(only.clone()),
        several => bail!("name one stage of `{typed}`: {}", names(several)),
    }
}

fn names(exercises: &[Exercise]) -> String {
    let names: Vec<&str> = exercises.iter().map(|it| it.name.as_str()).collect();
    names.join(", ")
}
