//! Which stage a file is meant for, by its name, its folder and the kernels in it.

use std::{collections::HashSet, path::Path};

use super::paths::last_name;
use crate::{
    exercise::{self, Exercise},
    library,
};

/// How well a file's name tells a stage.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Naming {
    /// Only its folder or archive does, as in `02_guard/main.cu`.
    Folder,
    /// It has the stage's name, as `my_guard.cu` has.
    Name,
    /// It has the stage's number too, as `02_Guard (1).cu` has.
    NumberAndName,
}

/// What a stage's file is known by.
pub struct Target {
    pub exercise: Exercise,
    pub stub: String,
    number: Option<u32>,
    /// The file's name without number, ending and punctuation.
    letters: String,
}

/// Every stage, whether it counts or not: a file of last week's is not one that was not understood.
pub struct Stages {
    pub all: Vec<Target>,
    /// The names of the files in `kernels/` that are no stage's.
    others: HashSet<&'static str>,
}

impl Stages {
    pub fn new() -> Self {
        let all = Vec::from_iter(exercise::all().into_iter().map(Target::new));
        let is_a_stages = |path: &str| all.iter().any(|it| it.exercise.solution.path == path);
        let others = library::stubs()
            .map(|it| it.0)
            .filter(|it| !is_a_stages(it));
        Self {
            others: others.map(last_name).collect(),
            all,
        }
    }

    /// Whether a workbook has a file of this name that belongs to no stage.
    pub fn is_no_stages(&self, path: &str) -> bool {
        self.others.contains(last_name(path))
    }

    /// Whether this name begins with a stage's number and name.
    pub fn opens_with_one(&self, name: &str) -> bool {
        name.starts_with(|c: char| c.is_ascii_digit())
            && self.meant_by(name, "").first().map(|it| it.1) == Some(Naming::NumberAndName)
    }

    /// The stages that the file at `path` is most likely meant for. There are several only where
    /// chapters share a file name, and neither its folder nor its `text` decides.
    pub fn meant_by(&self, path: &str, text: &str) -> Vec<(&Target, Naming)> {
        let is_usual = |it: &&Target| Path::new(path).ends_with(it.exercise.solution.path);
        if let Some(target) = self.all.iter().find(is_usual) {
            return vec![(target, Naming::NumberAndName)];
        }
        let (name, everywhere) = (words(last_name(path)), words(path));
        let folder = words(path.rsplit('/').nth(1).unwrap_or_default());
        let rated = self.all.iter().filter_map(|it| {
            let by_folder =
                || (it.naming(&folder)? == Naming::NumberAndName).then_some(Naming::Folder);
            let naming = it.naming(&name).or_else(by_folder)?;
            // A stage's name alone may be there by chance, as in `naive_add.cu`.
            if naming < Naming::NumberAndName && !it.fits(text) {
                return None;
            }
            let chapter = words(it.exercise.chapter.name).concat();
            let is_in_chapter = starts_of(&chapter, &everywhere).next().is_some();
            let merit = (naming, is_in_chapter, it.fits(text), it.letters.len());
            Some((it, merit))
        });
        let rated = Vec::from_iter(rated);
        let best = rated.iter().map(|it| it.1).max();
        let meant = rated.into_iter().filter(|it| Some(it.1) == best);
        meant.map(|(target, merit)| (target, merit.0)).collect()
    }
}

impl Target {
    fn new(exercise: Exercise) -> Self {
        let words = words(last_name(exercise.solution.path).trim_end_matches(".cu"));
        let number = words.first().and_then(|it| it.parse().ok());
        Self {
            stub: exercise.solution.stub(),
            letters: words[usize::from(number.is_some())..].concat(),
            number,
            exercise,
        }
    }

    fn naming(&self, name: &[String]) -> Option<Naming> {
        let namings = starts_of(&self.letters, name).map(|start| {
            let before = start.checked_sub(1).and_then(|at| name[at].parse().ok());
            match before == self.number {
                true => Naming::NumberAndName,
                false => Naming::Name,
            }
        });
        namings.max()
    }

    /// Whether the text has the name of each function that this stage asks for.
    pub fn fits(&self, text: &str) -> bool {
        let stage = &self.exercise.stage;
        let kernels = stage.signatures.iter().map(|signature| {
            let head = signature.split(['(', '<']).next().unwrap_or(signature);
            head.rsplit(' ').next().unwrap_or(head)
        });
        (kernels.chain(stage.function_name())).all(|name| text.contains(name))
    }
}

/// The runs of letters and the runs of digits in a name, in lower case.
fn words(name: &str) -> Vec<String> {
    let characters = Vec::from_iter(name.replace("%20", " ").to_lowercase().chars());
    let kind = |c: &char| (c.is_alphabetic(), c.is_ascii_digit());
    let runs = characters.chunk_by(|a, b| kind(a) == kind(b));
    let words = runs.filter(|run| run[0].is_alphanumeric());
    words.map(String::from_iter).collect()
}

/// Each place at which one word, or several in a row, spell `letters`.
fn starts_of<'a>(letters: &'a str, words: &'a [String]) -> impl Iterator<Item = usize> + 'a {
    (0..words.len()).filter(move |&start| {
        let rests = (words[start..].iter()).scan(letters, |rest, word| {
            *rest = rest.strip_prefix(word.as_str())?;
            Some(*rest)
        });
        rests.last() == Some("")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_tells_its_stage_however_it_was_changed() {
        let stages = Stages::new();
        let meant = |path: &str, text: &str| {
            let meant = stages.meant_by(path, text).into_iter();
            Vec::from_iter(meant.map(|it| it.0.exercise.name.as_str())).join(" ")
        };
        for target in &stages.all {
            assert_eq!(meant(&target.exercise.file(), ""), target.exercise.name);
        }
        for (path, text, stage) in [
            ("02_guard.cu.txt", "", "basics/guard"),
            ("Copy of 2-GUARD%20(1).cu", "", "basics/guard"),
            ("08_Shuffle.cu", "", "basics/shuffle"),
            ("04_GridStride.cu", "", "basics/grid-stride"),
            ("05_shared (1).cu", "", "histogram/shared"),
            ("basics/shared.cu", "void transpose(", "basics/shared"),
            ("naive_add.cu", "void add(", ""),
            ("my_naive.cu", "void attend_all(", "attention/naive"),
            ("tree_of_mine.cu", "void add(", ""),
            ("02_guard.zip/main.cu", "void add(", "basics/guard"),
            ("01_naive-1.cu", "void gravity(", "nbody/naive"),
            ("safeguard.cu", "void add(", ""),
        ] {
            assert_eq!(meant(path, text), stage, "{path}");
        }
    }
}
