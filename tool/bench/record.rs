//! The file that `warpbook bench` writes.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use warpbook_course::{Report, Row, Source, Timing, ceiling::Ceiling, write_atomically};

use super::targets;

/// The version of this format.
pub const SCHEMA: u32 = 1;

/// One run of the benchmark. What could not be measured is an `Err` with the reason.
#[derive(Serialize, Deserialize)]
pub struct Record {
    pub schema: u32,
    pub card: String,
    pub driver: String,
    pub compiler: String,
    pub commit: Option<String>,
    pub ceilings: BTreeMap<Ceiling, f64>,
    pub cub: Result<Vec<Peer>, String>,
    pub runs: Vec<Measurement>,
}

/// A chapter's command line, and what it reported.
#[derive(Serialize, Deserialize)]
pub struct Measurement {
    pub command: String,
    pub report: Result<Report, String>,
    /// The commit that was measured. Without one, it is the record's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
}

/// CUB's time for one number of bins.
#[derive(Serialize, Deserialize)]
pub struct Peer {
    pub bins: u32,
    pub median_ms: f64,
    pub rate: f64,
}

impl Record {
    pub fn read(path: &Path) -> Result<Self> {
        Self::parse(path).with_context(|| format!("cannot use {}", path.display()))
    }

    fn parse(path: &Path) -> Result<Self> {
        let record: Self = serde_json::from_str(&Source::decode("", &fs::read(path)?).text)?;
        ensure!(
            record.schema == SCHEMA,
            "it has schema {}, not {SCHEMA}",
            record.schema
        );
        Ok(record)
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        write_atomically(path, (serde_json::to_string(self)? + "\n").as_bytes())
    }

    /// Puts a run in the place of any earlier one of its command, and in the benchmark's order.
    pub fn add(&mut self, run: Measurement) {
        self.runs.retain(|it| it.command != run.command);
        self.runs.push(run);
        let order = targets::commands();
        (self.runs).sort_by_key(|run| order.iter().position(|it| *it == run.command));
    }

    /// Each commit that was measured, with the chapters that have figures from it.
    pub fn commits(&self) -> Vec<(&str, Vec<&str>)> {
        let mut commits: Vec<(&str, Vec<&str>)> = Vec::new();
        for run in &self.runs {
            let Some(commit) = run.commit.as_deref().or(self.commit.as_deref()) else {
                continue;
            };
            let chapter = targets::chapter_of(&run.command);
            match commits.iter_mut().find(|(it, _)| *it == commit) {
                Some((_, chapters)) if chapters.contains(&chapter) => {}
                Some((_, chapters)) => chapters.push(chapter),
                None => commits.push((commit, vec![chapter])),
            }
        }
        commits
    }

    /// The rows that a command gave.
    pub fn rows(&self, command: &str) -> &[Row] {
        let run = self.runs.iter().find(|run| run.command == command);
        run.and_then(|run| run.report.as_ref().ok())
            .map_or(&[], |report| &report.stages)
    }

    /// The timing of a stage in a command's report.
    pub fn timing(&self, command: &str, stage: &str) -> Option<&Timing> {
        self.rows(command)
            .iter()
            .find(|row| row.name == stage)?
            .timing
            .as_ref()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_new_run_replaces_its_command_and_the_others_keep_their_commit() {
        let stored = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/bench.json");
        let mut record = Record::read(&stored).unwrap();
        let (runs, first) = (record.runs.len(), record.commit.clone().unwrap());
        record.add(Measurement {
            command: "basics".to_owned(),
            report: Err("no card".to_owned()),
            commit: Some("abc".to_owned()),
        });

        assert_eq!(record.runs.len(), runs);
        assert!(record.rows("basics").is_empty());
        let commits = record.commits();
        assert_eq!(commits[0], ("abc", vec!["basics"]));
        assert_eq!(commits[1].0, first);
        assert!(!commits[1].1.contains(&"basics"));
    }
}
