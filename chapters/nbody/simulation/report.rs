//! Results as rows with named columns: for the CSV log, and for standard output.

use std::path::Path;

use anyhow::{Context, Result};
use clap::Args;
use serde_json::{Map, Value, json};
use warpbook_course::present;

use super::machine::Program;
use super::output::{tell, write_whole};

/// One result, with its columns in order.
pub type Row = Map<String, Value>;

/// Work that was done and timed.
#[derive(Clone, Copy, Debug, Default)]
pub struct Work {
    /// The number of bodies.
    pub num: usize,
    /// Time steps, or evaluations of the force.
    pub steps: u64,
    /// Interactions: N for each body that took a step.
    pub pairs: f64,
    /// Wall-clock time.
    pub seconds: f64,
}

impl Work {
    /// The columns that every row of the log begins with.
    pub fn row(self, program: &Program) -> Row {
        let rate = self.pairs / self.seconds;
        let [pair_bits, stored_bits] = program.precision.bits();
        row([
            ("exec", json!(program.name)),
            ("N", json!(self.num)),
            ("time[s]", json!(self.seconds)),
            ("step", json!(self.steps)),
            ("time_per_step[s]", json!(self.seconds / self.steps as f64)),
            ("interactions_per_sec", json!(rate)),
            ("Flop/s", json!(rate * program.scheme.flops())),
            ("FP_L", json!(pair_bits)),
            ("FP_M", json!(stored_bits)),
        ])
    }
}

/// A row of these columns.
pub fn row<const N: usize>(columns: [(&str, Value); N]) -> Row {
    columns
        .into_iter()
        .map(|(name, value)| (name.into(), value))
        .collect()
}

/// The form of the report on standard output.
#[derive(Args, Clone, Copy, Debug)]
#[command(next_help_heading = "Report")]
pub struct Format {
    /// Print the report as JSON
    #[arg(long, conflicts_with = "csv")]
    json: bool,
    /// Print the report as CSV
    #[arg(long)]
    csv: bool,
}

impl Format {
    /// Prints `rows`, or `text` if neither JSON nor CSV was asked for.
    pub fn print(self, device: &str, rows: &[Row], text: &str) -> Result<()> {
        let text = if self.json {
            format!(
                "{:#}\n",
                json!({"schema": 1, "chapter": "nbody", "device": device, "runs": rows})
            )
        } else if self.csv {
            String::from_utf8(csv(rows, true)?)?
        } else {
            present::printable(text) + "\n"
        };
        present::print(&text)
    }
}

/// `rows`, which all have the same columns, as CSV.
pub fn csv(rows: &[Row], header: bool) -> Result<Vec<u8>> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    if let Some(first) = rows.first().filter(|_| header) {
        writer.write_record(first.keys())?;
    }
    for row in rows {
        writer.write_record(row.values().map(|value| match value {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            number => number.to_string(),
        }))?;
    }
    Ok(writer.into_inner()?)
}

/// Appends `row` to the log at `path`. A log with other columns is kept under a numbered name.
pub fn append(path: &Path, row: &Row) -> Result<()> {
    let mut log = Vec::new();
    if path.exists() {
        log = std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))?;
        let mut reader = csv::Reader::from_reader(&log[..]);
        if !reader
            .headers()
            .is_ok_and(|header| header.iter().eq(row.keys()))
        {
            let kept = (1_u64..)
                .map(|k| path.with_extension(format!("{k}.csv")))
                .find(|kept| !kept.exists())
                .unwrap_or_default();
            tell(present::printable(&format!(
                "{} has other columns, and is kept as {}.",
                path.display(),
                kept.display()
            )));
            write_whole(&[(kept, std::mem::take(&mut log))])?;
        } else if !log.ends_with(b"\n") {
            log.push(b'\n');
        }
    }
    log.extend(csv(std::slice::from_ref(row), log.is_empty())?);
    write_whole(&[(path.into(), log)])
}
