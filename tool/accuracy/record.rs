//! The file that `warpbook accuracy` writes.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use warpbook_course::{Card, Source};

/// The version of this format.
const SCHEMA: u32 = 1;

/// One comparison of a card's model with a GPU.
#[derive(Serialize, Deserialize)]
pub struct Record {
    schema: u32,
    card: String,
    pub device: String,
    pub entries: Vec<Entry>,
}

/// A kernel file that was timed.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    /// As `CHAPTER/STAGE`.
    pub stage: String,
    /// The file's name, unless it is the stage's solution.
    pub kernel: Option<String>,
    pub measured_ms: f64,
    pub estimated_ms: Option<f64>,
    /// The estimate's limit, or why there is no estimate.
    pub remark: String,
}

impl Record {
    pub fn new(card: &Card, device: String) -> Self {
        Self {
            schema: SCHEMA,
            card: card.id.clone(),
            device,
            entries: Vec::new(),
        }
    }

    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display().to_string();
        let record: Self = serde_json::from_str(&Source::read(path, &name)?.text)
            .with_context(|| format!("{name} is not a result of `warpbook accuracy`"))?;
        let schema = record.schema;
        ensure!(schema == SCHEMA, "{name} has schema {schema}, not {SCHEMA}");
        Ok(record)
    }

    pub fn time_of(&self, stage: &str, kernel: Option<&str>) -> Option<f64> {
        let is_wanted = |it: &&Entry| it.stage == stage && it.kernel.as_deref() == kernel;
        Some(self.entries.iter().find(is_wanted)?.measured_ms)
    }
}
