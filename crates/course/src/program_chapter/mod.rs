//! Program chapters: a `chapter.toml`, a `problem.cu` and solutions, with no Rust.

mod handout;
pub(crate) mod matrix_option;
pub(crate) mod options;
mod slots;

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::Arc,
};

use anyhow::{Context, Result, bail, ensure};

use crate::{
    Chapter, Role, Solution, Source, Stage,
    program::{
        Files, Problem,
        format::{ChapterTable, Lines, ProblemTable},
        function,
    },
    suggest, with_goals,
};

/// A program chapter whose files have been read and checked.
pub struct ProgramChapter {
    /// The chapter, like any other.
    pub chapter: &'static Chapter,
    /// The chapter that it follows, if it does not come last.
    after: Option<String>,
    /// The text of `chapter.toml`.
    text: String,
}

impl ProgramChapter {
    /// The names of the program chapters among `files`.
    pub fn names(files: &Files) -> impl Iterator<Item = &str> {
        let paths = files.keys();
        paths.filter_map(|it| it.strip_prefix("chapters/")?.strip_suffix("/chapter.toml"))
    }

    /// Reads the chapter of this name. An error names the file and the line.
    pub fn load(name: &str, files: &Files) -> Result<Self> {
        ensure!(is_plain(name), "rename chapters/{name}: {PLAIN}");
        let file = format!("chapters/{name}/chapter.toml");
        let text = Source::decode(
            &file,
            files
                .get(&file)
                .with_context(|| format!("there is no {file}"))?,
        )
        .text;
        let solutions = solutions(name, files)?;
        let read = || -> Result<(ChapterTable, Vec<Stage>)> {
            let table: ChapterTable = toml::from_str(&text)?;
            let stages = stages(name, &table, Lines(&text), &solutions, files)?;
            Ok((table, with_goals(stages, &text)?))
        };
        let (table, stages) = read().context(file)?;
        Ok(Self {
            chapter: slots::chapter(name, table.about, stages)?,
            after: table.after,
            text,
        })
    }

    /// Puts each of `programs` in its place among `chapters`.
    pub fn arrange(programs: &[Self], chapters: &mut Vec<&'static Chapter>) {
        let mut waiting = Vec::from_iter(programs);
        while !waiting.is_empty() {
            let leads = |it: &Self, other: &Self| other.after.as_deref() == Some(it.chapter.name);
            let is_ready = |it: &&Self| !waiting.iter().any(|other| leads(other, it));
            let next = waiting.remove(waiting.iter().position(is_ready).unwrap_or(0));
            let before = chapters
                .iter()
                .position(|it| Some(it.name) == next.after.as_deref());
            chapters.insert(before.map_or(chapters.len(), |at| at + 1), next.chapter);
        }
    }
}

const PLAIN: &str = "a name begins with a letter, and has only small letters, digits, - and _";

fn is_plain(name: &str) -> bool {
    function::is_name(&name.replace('-', "_")) && name == name.to_lowercase()
}

/// The chapter's solutions in the order of their numbers, each with its stage's name.
fn solutions(chapter: &str, files: &Files) -> Result<Vec<(String, Solution)>> {
    let (folder, mut found) = (format!("solutions/{chapter}/"), Vec::new());
    for (path, bytes) in files {
        let Some(stem) = path
            .strip_prefix(&folder)
            .and_then(|it| it.strip_suffix(".cu"))
        else {
            continue;
        };
        let parts = stem.split_once('_').filter(|(_, name)| is_plain(name));
        let parts = parts
            .and_then(|(number, name)| Some((number.parse::<u32>().ok()?, name.replace('_', "-"))));
        let (number, name) =
            parts.with_context(|| format!("name {path} like 01_first_try.cu: {PLAIN}"))?;
        ensure!(
            found.iter().all(|(_, known, _)| *known != name),
            "two files in {folder} are the stage `{name}`; rename one"
        );
        let text = Source::decode(path, bytes).text;
        check_markers(path, &text)?;
        let solution = Solution {
            path: format!("{chapter}/{stem}.cu").leak(),
            text: text.leak(),
        };
        found.push((number, name, solution));
    }
    ensure!(
        !found.is_empty(),
        "{chapter} has no stage; add a file like {folder}01_first_try.cu"
    );
    found.sort_by_key(|(number, ..)| *number);
    Ok(Vec::from_iter(
        found
            .into_iter()
            .map(|(_, name, solution)| (name, solution)),
    ))
}

/// A marker that is mistyped or lacks its partner would hand out a solution, or half a stub.
fn check_markers(path: &str, text: &str) -> Result<()> {
    use crate::source::{BEGIN, END};
    let mut open = None;
    for (number, line) in (1..).zip(text.lines()) {
        let capitals = line.to_uppercase();
        if capitals.contains("BEGIN SOLUTION") || capitals.contains("END SOLUTION") {
            let wanted = if open.is_none() { BEGIN } else { END };
            ensure!(
                line.trim() == wanted,
                "{path}: line {number}: expected `{wanted}`, alone on its line"
            );
            open = open.xor(Some(number));
        }
    }
    match open {
        Some(number) => bail!("{path}: line {number}: close this region with `{END}`"),
        None => Ok(()),
    }
}

fn stages(
    chapter: &str,
    table: &ChapterTable,
    lines: Lines,
    solutions: &[(String, Solution)],
    files: &Files,
) -> Result<Vec<Stage>> {
    let names = Vec::from_iter(solutions.iter().map(|(name, _)| name.as_str()));
    let (mut exercises, mut baselines) = (BTreeMap::new(), Vec::<Stage>::new());
    for entry in &table.problem {
        let problem = Arc::new(Problem::new(
            entry,
            lines,
            &format!("chapters/{chapter}"),
            files,
        )?);
        let table = entry.get_ref();
        let mut add = |name: &str| {
            let place = names.iter().position(|it| *it == name).with_context(|| {
                format!(
                    "solutions/{chapter}/ has no stage `{name}`. {}",
                    suggest(name, &names)
                )
            })?;
            let stage = exercise(name, solutions[place].1, table, &problem);
            ensure!(
                exercises.insert(place, stage).is_none(),
                "`{name}` has two problems; name it in the `stages` of just one"
            );
            Ok(())
        };
        match &table.stages {
            Some(listed) => listed
                .iter()
                .try_for_each(|it| lines.on(it, |name| add(name)))?,
            None => lines.on(entry, |_| names.iter().copied().try_for_each(add))?,
        }
        if let Some(library) = table.yardstick.as_ref().or(table.library.as_ref()) {
            baselines.push(lines.on(library, |name| {
                ensure!(is_plain(name), PLAIN);
                ensure!(
                    table.library.is_none() || table.yardstick.is_none(),
                    "give either `library` or `yardstick`"
                );
                ensure!(
                    !problem.is_whole_program,
                    "a whole program is not timed, so remove the row `{name}`"
                );
                let is_taken =
                    names.contains(&name.as_str()) || baselines.iter().any(|it| it.name == *name);
                ensure!(!is_taken, "another row is named `{name}`; rename this one");
                Ok(Stage::of_program(name, Role::Library, &problem))
            })?);
        }
    }
    if let Some(place) = (0..names.len()).find(|it| !exercises.contains_key(it)) {
        bail!("add `{}` to the `stages` of a [[problem]]", names[place]);
    }
    Ok(exercises.into_values().chain(baselines).collect())
}

fn exercise(name: &str, solution: Solution, table: &ProblemTable, problem: &Arc<Problem>) -> Stage {
    let mut stage = Stage::of_program(name, Role::Exercise(solution), problem);
    // The stub decides, since a handout has nothing else.
    let stub = solution.stub();
    if let Some(threads) = table.threads.filter(|_| stub.contains("THREADS")) {
        stage = stage.threads_among(
            threads,
            BTreeSet::from_iter((32..=1024).step_by(32).chain([threads])),
        );
    }
    if let Some(unroll) = table.unroll.filter(|_| stub.contains("UNROLL")) {
        stage = stage.unroll(unroll, 1..=unroll.max(64));
    }
    stage
}
