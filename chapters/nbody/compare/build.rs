//! A folder of programs, built from the C++ versions.

use std::{
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

use anyhow::{Context, Result, ensure};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use warpbook_course::{Finding, Kind, Mode, Row, Solution, Source, Verdict, write_atomically};

use super::{
    report::Entry,
    subject::Subject,
    toolchain::{Model, Toolchain},
};
use crate::nbody::simulation::integrator::Scheme;

const MANIFEST: &str = "compare.json";
const NO_COMPILER: &str =
    "there is no C++ compiler: install g++ and gcc-offload-nvptx, or NVIDIA's HPC SDK for nvc++";

/// One way to write the loop, and how to build it.
pub struct Version {
    /// The name for `--stage`.
    pub name: &'static str,
    /// Its finished file.
    pub solution: Solution,
    model: Model,
}

pub const fn version(name: &'static str, solution: Solution, model: Model) -> Version {
    Version {
        name,
        solution,
        model,
    }
}

/// What a folder of programs holds. An entry that passes so far has a program.
#[derive(Serialize, Deserialize)]
pub struct Build {
    /// Absent for leapfrog.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub scheme: Option<Scheme>,
    pub mode: Mode,
    pub compiler: Option<String>,
    pub notes: Vec<String>,
    pub entries: Vec<Entry>,
    /// The text of each version, for findings to quote.
    texts: BTreeMap<String, String>,
}

/// Where an entry's program lies in its folder.
pub fn program(folder: &Path, entry: &Entry) -> PathBuf {
    folder.join(format!("{}-{}", entry.row.name, entry.root()))
}

impl Build {
    /// Builds each version from its source, with the exact root and for leapfrog with a relaxed one.
    pub fn new<S: Subject>(
        toolchain: Option<&Toolchain>,
        sources: &[(&Version, Source)],
        mode: Mode,
        folder: &Path,
    ) -> Result<Self> {
        let builds = sources.par_iter().with_max_len(1);
        let builds =
            builds.map(|(version, source)| entries::<S>(toolchain, version, source, folder));
        Ok(Self {
            scheme: Some(S::SCHEME).filter(|&it| it != Scheme::Leapfrog),
            mode,
            compiler: toolchain.map(|it| it.version.clone()),
            notes: toolchain.map(|it| it.limits(S::SCHEME)).unwrap_or_default(),
            entries: builds.collect::<Result<Vec<_>>>()?.concat(),
            texts: (sources.iter())
                .map(|(version, source)| (version.name.to_owned(), source.text.clone()))
                .collect(),
        })
    }

    /// Makes `folder` ready for a build, unless it holds anything but an earlier one.
    pub fn claim(folder: &Path) -> Result<()> {
        let context = || format!("cannot build in {}", folder.display());
        fs::create_dir_all(folder).with_context(context)?;
        let is_empty = fs::read_dir(folder).with_context(context)?.next().is_none();
        ensure!(
            is_empty || folder.join(MANIFEST).exists(),
            "{} holds other files; give --build a new or empty folder",
            folder.display()
        );
        // Until the build has ended, the folder is ours but cannot be run.
        write_atomically(&folder.join(MANIFEST), b"")
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        write_atomically(&folder.join(MANIFEST), &serde_json::to_vec_pretty(self)?)
    }

    pub fn load(folder: &Path) -> Result<Self> {
        let path = folder.join(MANIFEST);
        let read = || -> Result<Self> {
            Ok(serde_json::from_str(
                &Source::decode("", &fs::read(&path)?).text,
            )?)
        };
        let cure = "make the folder with `nbody compare --build DIR`";
        let mut build = read().with_context(|| format!("cannot use {}; {cure}", path.display()))?;
        for Entry { row, .. } in &mut build.entries {
            row.source.text = build.texts.get(&row.name).cloned().unwrap_or_default();
        }
        Ok(build)
    }
}

fn entries<S: Subject>(
    toolchain: Option<&Toolchain>,
    version: &Version,
    source: &Source,
    folder: &Path,
) -> Result<Vec<Entry>> {
    let mut row = Row {
        name: version.name.to_owned(),
        file: Some(source.file.clone()),
        source: source.clone(),
        ..Row::default()
    };
    if source.is_same_code(&version.solution.stub()) {
        row.verdict = Verdict::Todo;
        return Ok(vec![Entry::new(row, false)]);
    }
    let Some(toolchain) = toolchain else {
        return Ok(vec![Entry::new(row.skip(NO_COMPILER.to_owned()), false)]);
    };

    let scratch = tempfile::tempdir()?;
    let [text, driver, header] =
        ["version.cpp", "driver.cpp", S::HEADER.0].map(|name| scratch.path().join(name));
    fs::write(&text, &source.text)?;
    fs::write(&driver, include_str!("driver.cpp"))?;
    fs::write(&header, S::HEADER.1)?;

    let mut entries = Vec::new();
    for relaxed in [false, true] {
        let mut entry = Entry::new(row.clone(), relaxed);
        let program = program(folder, &entry);
        let kind = (S::SCHEME, version.model, relaxed);
        if let Some(mut command) = toolchain.command(kind, [&text, &driver], &program) {
            let output = command.output().context("cannot start the C++ compiler")?;
            if !output.status.success() {
                // The fault is the file's only if the finished version builds here.
                fs::write(&text, version.solution.text)?;
                let control = command.output()?;
                ensure!(
                    control.status.success(),
                    "the C++ compiler cannot build even the finished `{}` here ({}): {}",
                    version.name,
                    control.status,
                    first_error(&String::from_utf8_lossy(&control.stderr)).1
                );
                fs::remove_file(&program)?;
                let finding = finding(&output.stderr, source, S::FUNCTION);
                entry.row.fail(finding);
                entries.push(entry);
                break;
            }
            entries.push(entry);
        }
    }
    Ok(entries)
}

/// The first error in the compiler's log, placed in the student's file.
fn finding(log: &[u8], source: &Source, function: &str) -> Finding {
    let log = String::from_utf8_lossy(log);
    let (line, message) = first_error(&log);
    let line = line.or(source.line_of(function)).unwrap_or(1);
    Finding::new(Kind::Compile, &source.file, line, message.to_owned(), "")
}

fn first_error(log: &str) -> (Option<u32>, &str) {
    let is_error = |line: &&str| line.contains("error") || line.contains("undefined reference");
    let error = log.lines().find(is_error).unwrap_or(log.trim());
    let line = error.split_once("version.cpp").and_then(|(_, rest)| {
        let rest = rest.strip_prefix(':').or(rest.strip_prefix("\", line "))?;
        rest.split(':').next()?.parse().ok()
    });
    let message = error.split_once("error: ").map_or(error, |(_, rest)| rest);
    (line, message)
}

#[cfg(test)]
mod tests {
    use super::first_error;

    #[test]
    fn an_error_is_placed_in_either_compilers_words() {
        let gnu = "/t/version.cpp: In function 'f':\n/t/version.cpp:12:5: error: no 'x'\n";
        assert_eq!(first_error(gnu), (Some(12), "no 'x'"));
        let nvidia = "\"/t/version.cpp\", line 7: error: no \"x\"\n";
        assert_eq!(first_error(nvidia), (Some(7), "no \"x\""));
        let linker = "driver.cpp:(.text+0x1): undefined reference to `gravity'";
        assert_eq!(first_error(linker), (None, linker));
    }
}
