//! The table as CSV.

use anyhow::Result;
use serde_json::{Value, json};

use crate::{Counters, Estimate, Report, Row, Timing};

/// A user's text as a CSV field that no spreadsheet takes for a formula.
pub fn csv_text(text: &str) -> String {
    let acts =
        text.trim_start().starts_with(['=', '+', '-', '@']) || text.starts_with(['\t', '\r']);
    if acts {
        format!("'{text}")
    } else {
        text.to_owned()
    }
}

/// A record for each row, and for each variant of a row that has them.
pub fn csv(report: &Report) -> Result<String> {
    csv_with(report, None)
}

/// The same, with two more columns if there is an estimate or none for each row.
pub(crate) fn csv_with(report: &Report, estimates: Option<&[Option<&Estimate>]>) -> Result<String> {
    let record = |place: usize, row, variant, timing| {
        let mut fields = record(report, row, variant, timing);
        if let Some(estimate) = estimates.map(|all| all.get(place).copied().flatten()) {
            fields.push(("estimated_ms".to_owned(), json!(estimate.map(|it| it.ms))));
            fields.push((
                "estimated_limit".to_owned(),
                json!(estimate.map(|it| it.limit)),
            ));
        }
        fields
    };
    let mut writer = csv::Writer::from_writer(Vec::new());
    let blank = Row::default();
    let header = record(0, &blank, "", None);
    writer.write_record(header.iter().map(|(name, _)| name))?;
    for (place, row) in report.stages.iter().enumerate() {
        for (variant, timing) in row.timings() {
            let fields = record(place, row, variant, timing)
                .into_iter()
                .map(|(_, value)| match value {
                    Value::Null => String::new(),
                    Value::String(text) => csv_text(&text),
                    number => number.to_string(),
                });
            writer.write_record(fields)?;
        }
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

fn record(
    report: &Report,
    row: &Row,
    variant: &str,
    timing: Option<&Timing>,
) -> Vec<(String, Value)> {
    let findings = row
        .findings
        .iter()
        .map(|it| format!("{}:{}", it.kind, it.line));
    let fields = json!({
        "chapter": report.chapter,
        "device": report.device,
        "mode": report.mode,
        "stage": row.name,
        "variant": variant,
        "verdict": row.verdict,
        "findings": findings.collect::<Vec<_>>().join(" "),
        "file": row.file,
        "problem": row.problem,
        "threads": row.threads,
        "blocks": row.blocks,
        "unroll": row.parameters.unroll,
        "median_ms": timing.map(|it| it.median_ms),
        "spread": timing.map(|it| it.spread),
        "with_copies_ms": timing.and_then(|it| it.with_copies_ms),
        "rate": timing.map(|it| it.rate),
        "unit": timing.map(|it| it.unit),
        "speedup": timing.and_then(|it| it.speedup),
        "share": timing.and_then(|it| it.share),
    });
    let entries = |object: Value| object.as_object().cloned().unwrap_or_default().into_iter();
    let counters = json!(row.counters);
    let counts =
        entries(json!(Counters::default())).map(|(name, _)| (name.clone(), counters[name].clone()));
    let figures = super::figures::names(report).into_iter().map(|name| {
        let value = timing.and_then(|it| it.figures.get(name));
        (name.to_owned(), json!(value))
    });
    entries(fields).chain(counts).chain(figures).collect()
}
