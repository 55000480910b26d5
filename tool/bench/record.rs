//! The file that `warpbook bench` writes.

use std::{collections::BTreeMap, fs, path::Path};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use warpbook_course::{Report, Row, Source, Timing, ceiling::Ceiling};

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
        let record: Self = serde_json::from_str(&Source::decode("", &fs::read(path)?).text)?;
        ensure!(
            record.schema == SCHEMA,
            "it has schema {}, not {SCHEMA}",
            record.schema
        );
        Ok(record)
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
