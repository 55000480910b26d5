//! The folder that a student works in, and its settings.

use std::{
    env, fmt,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::{Solution, Source, write_atomically};

const SETTINGS_FILE: &str = "warpbook.toml";
/// What `warpbook init` and `warpbook update` handed out. Only a handout has this file.
const RECORD: &str = "warpbook.lock";
const FORMAT: u32 = 1;

/// Where the chapter binaries take their kernels from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// The student's files in kernels/
    Exercise,
    /// The finished files in solutions/
    Solution,
}

impl fmt::Display for Mode {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The contents of `warpbook.toml`. A fresh clone has no such file, and gets the defaults.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct WorkbookSettings {
    /// The version of this format.
    pub format: u32,
    /// What the chapter binaries run unless told otherwise.
    pub mode: Mode,
    /// Whether the solutions may be run and shown here.
    pub solutions: bool,
    /// The chapters that were handed out, if not all. A single stage is `CHAPTER/STAGE`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chapters: Option<Vec<String>>,
}

impl Default for WorkbookSettings {
    fn default() -> Self {
        Self {
            format: FORMAT,
            mode: Mode::Solution,
            solutions: true,
            chapters: None,
        }
    }
}

impl WorkbookSettings {
    /// Whether any of this chapter was handed out.
    pub fn includes(&self, chapter: &str) -> bool {
        self.lists(|name| name.split('/').next() == Some(chapter))
    }

    /// Whether this stage was handed out.
    pub fn includes_stage(&self, chapter: &str, stage: &str) -> bool {
        self.lists(|name| name == chapter || name.split_once('/') == Some((chapter, stage)))
    }

    fn lists(&self, is_meant: impl Fn(&str) -> bool) -> bool {
        (self.chapters.as_ref()).is_none_or(|names| names.iter().any(|name| is_meant(name)))
    }
}

/// A folder with `kernels/` in it.
#[derive(Clone, Debug)]
pub struct Workbook {
    /// The folder, or `None` outside any workbook, where only the built-in solutions can run.
    pub root: Option<PathBuf>,
    /// Its settings.
    pub settings: WorkbookSettings,
}

impl Workbook {
    /// The workbook around the current folder.
    pub fn find() -> Result<Self> {
        let here = env::current_dir().context("cannot tell the current folder")?;
        let is_root =
            |folder: &&Path| folder.join(SETTINGS_FILE).exists() || folder.join("kernels").is_dir();
        match here.ancestors().find(is_root) {
            Some(root) => Self::open(root),
            None => Ok(Self {
                root: None,
                settings: WorkbookSettings::default(),
            }),
        }
    }

    /// The workbook in this folder.
    pub fn open(root: &Path) -> Result<Self> {
        Ok(Self {
            root: Some(root.to_owned()),
            settings: read_settings(root)?,
        })
    }

    /// The workbook's folder, or an error that says how to get one.
    pub fn root(&self) -> Result<&Path> {
        (self.root.as_deref()).context(
            "there is no kernels/ here or in a folder above; go to your workbook, or make one with `warpbook init DIR`",
        )
    }

    /// Writes the settings.
    pub fn save(&self) -> Result<()> {
        let text = toml::to_string(&self.settings)?;
        write_atomically(&self.root()?.join(SETTINGS_FILE), text.as_bytes())
    }

    /// Refuses to go on in a workbook that was handed out without solutions.
    pub fn must_allow_solutions(&self) -> Result<()> {
        ensure!(
            self.settings.solutions,
            "the solutions are turned off in this workbook"
        );
        Ok(())
    }

    /// Refuses a chapter that was not handed out.
    pub fn must_have(&self, chapter: &str) -> Result<()> {
        ensure!(
            self.settings.includes(chapter),
            "{chapter} is not in this workbook yet; `warpbook update --chapters {chapter}` adds it"
        );
        Ok(())
    }

    /// Refuses a stage that was not handed out.
    pub fn must_have_stage(&self, chapter: &str, stage: &str) -> Result<()> {
        self.must_have(chapter)?;
        ensure!(
            self.settings.includes_stage(chapter, stage),
            "{chapter}/{stage} is not in this workbook yet; `warpbook update --chapters {chapter}/{stage}` adds it"
        );
        Ok(())
    }

    /// A stage's kernel file. A solution that is not on disk comes from the binary.
    pub fn source(&self, solution: &Solution, mode: Mode) -> Result<Source> {
        match mode {
            Mode::Exercise => {
                let file = format!("kernels/{}", solution.path);
                let path = self.root()?.join(&file);
                if !path.exists() {
                    let chapter = solution.path.split('/').next().unwrap_or_default();
                    self.must_have(chapter)?;
                    bail!("{file} is missing; `warpbook update` restores its stub");
                }
                Source::read(&path, file)
            }
            Mode::Solution => {
                self.must_allow_solutions()?;
                let built_in = solution.source();
                let path = self.root.as_ref().map(|root| root.join(&built_in.file));
                match path.filter(|path| path.exists()) {
                    Some(path) => Source::read(&path, built_in.file),
                    None => Ok(built_in),
                }
            }
        }
    }
}

/// The settings in `root`. Where they are silent, a handout stays a handout.
fn read_settings(root: &Path) -> Result<WorkbookSettings> {
    let (path, is_handout) = (root.join(SETTINGS_FILE), root.join(RECORD).exists());
    if !path.exists() {
        return match is_handout {
            true => as_handed_out(root).with_context(|| {
                format!(
                    "{} is missing, and {RECORD} does not tell what it held; restore it, or make \
                     it with the two lines `format = {FORMAT}` and `mode = \"exercise\"`",
                    path.display()
                )
            }),
            false => Ok(WorkbookSettings::default()),
        };
    }
    let read = || -> Result<WorkbookSettings> {
        let mut table: toml::Table = Source::read(&path, SETTINGS_FILE)?.text.parse()?;
        if is_handout {
            table
                .entry("mode")
                .or_insert(Mode::Exercise.to_string().into());
        }
        match table.get("format") {
            Some(format) if format.as_integer() == Some(FORMAT.into()) => Ok(table.try_into()?),
            Some(format) => {
                bail!("it has format {format}, and this Warpbook reads format {FORMAT}")
            }
            None => bail!("it lacks the line `format = {FORMAT}`"),
        }
    };
    read().with_context(|| {
        let without = match is_handout {
            true => "the settings that this workbook was handed out with",
            false => "solution mode, until you run `warpbook mode exercise`",
        };
        format!(
            "cannot use {}; mend it, or delete it, which leaves your kernels as they are and \
             gives {without}",
            path.display()
        )
    })
}

/// The settings that go with the files that a handout's record lists.
fn as_handed_out(root: &Path) -> Result<WorkbookSettings> {
    let record: serde_json::Value = Source::read(&root.join(RECORD), RECORD)?.text.parse()?;
    let files = record["files"].as_object().context("it lists no files")?;
    let chapter =
        |file: &String| Some(file.strip_prefix("kernels/")?.split_once('/')?.0.to_owned());
    let mut chapters: Vec<String> = files.keys().filter_map(chapter).collect();
    chapters.dedup();
    Ok(WorkbookSettings {
        format: FORMAT,
        mode: Mode::Exercise,
        solutions: files.keys().any(|file| file.starts_with("solutions/")),
        chapters: Some(chapters),
    })
}
