//! Estimates as text. They stand apart from the table of results, so that nobody takes them for times.

use std::collections::BTreeSet;

use warpbook_estimate::{Card, Estimate, KernelEstimate};

use super::{STRONG, WIDTH, figure, printable, table};
use crate::{Estimated, Row};

const HEADINGS: [&str; 5] = [
    "estimated ms",
    "limit",
    "registers",
    "spilled bytes",
    "occupancy",
];

/// The figures of a kernel, under [`HEADINGS`].
fn cells(kernel: &KernelEstimate) -> [String; 5] {
    [
        figure(kernel.ms),
        kernel.limit.to_string(),
        kernel.registers.to_string(),
        kernel.spill_bytes.to_string(),
        percent(kernel.occupancy),
    ]
}

/// The same for a whole stage, with the resources of its longest kernel.
fn stage_cells(estimate: &Estimate) -> [String; 5] {
    let longest = estimate.kernels.iter().max_by(|a, b| a.ms.total_cmp(&b.ms));
    let mut cells = longest.map(cells).unwrap_or_default();
    (cells[0], cells[1]) = (figure(estimate.ms), estimate.limit.to_string());
    cells
}

fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

fn lines(estimate: &Estimate) -> String {
    let lines = estimate.lines.iter();
    Vec::from_iter(lines.map(|it| format!("{} ({})", it.line, percent(it.share)))).join(", ")
}

fn caveat(card: &Card) -> &'static str {
    match card.validated {
        true => "from a model, and not measured",
        false => "from a model that was never compared with this card",
    }
}

fn wrapped(text: &str) -> String {
    textwrap::fill(
        &printable(text),
        textwrap::Options::new(WIDTH).subsequent_indent("  "),
    ) + "\n"
}

/// The estimates of a report's rows. A single one also shows its kernels and quotes its lines.
pub fn estimates(card: &Card, rows: &[(&Row, &Estimated)]) -> String {
    let mut text = format!(
        "\n{STRONG}Estimates for the {}{STRONG:#}, {}\n",
        printable(&card.name),
        caveat(card)
    );
    let made = Vec::from_iter(
        rows.iter()
            .filter_map(|&(row, it)| Some((row, it.as_ref().ok()?))),
    );
    let is_swept = |row: &Row| rows.iter().filter(|it| it.0.name == row.name).count() > 1;
    let swept = |row: &Row, value: Option<u32>| {
        value
            .filter(|_| is_swept(row))
            .map(|it| it.to_string())
            .unwrap_or_default()
    };
    for group in made.chunk_by(|a, b| a.1.problem == b.1.problem) {
        let table_rows = group.iter().map(|&(row, estimate)| {
            let (threads, unroll) = (row.parameters.threads, row.parameters.unroll);
            let names = [row.name.clone(), swept(row, threads), swept(row, unroll)];
            let costliest = estimate.lines.first().map(|it| it.line.to_string());
            [
                &names[..],
                &stage_cells(estimate),
                &[costliest.unwrap_or_default()],
            ]
            .concat()
        });
        let headings = [&["stage", "threads", "unroll"][..], &HEADINGS, &["line"]].concat();
        let table = table(&headings, &Vec::from_iter(table_rows));
        text += &format!(
            "\nWith {}:\n{}\n",
            printable(&group[0].1.problem),
            table.trim_end()
        );
    }
    if let [(row, estimate)] = made[..] {
        text += &in_detail(row, estimate);
    }
    text += "\n";
    for limit in BTreeSet::from_iter(made.iter().map(|it| it.1.limit)) {
        text += &wrapped(limit.advice());
    }
    for (row, estimated) in rows {
        if let Err(reason) = estimated {
            text += &wrapped(&format!("{} has no estimate: {reason}.", row.name));
        }
    }
    if rows.is_empty() {
        text += "Only a kernel that gives right answers gets an estimate.\n";
    }
    text
}

fn in_detail(row: &Row, estimate: &Estimate) -> String {
    let mut text = String::new();
    if estimate.kernels.len() > 1 {
        let kernels = estimate
            .kernels
            .iter()
            .map(|it| [&[it.name.clone(), it.launches.to_string()][..], &cells(it)].concat());
        let headings = [&["kernel", "launches"][..], &HEADINGS].concat();
        text += &format!(
            "\n{}\n",
            table(&headings, &Vec::from_iter(kernels)).trim_end()
        );
    }
    if !estimate.lines.is_empty() {
        text += "\nThe lines that cost most:\n";
    }
    for it in &estimate.lines {
        let source = row
            .source
            .text
            .lines()
            .nth((it.line as usize).saturating_sub(1));
        let source = printable(source.unwrap_or_default().trim());
        text += &format!(
            "{:>5} {:>4} | {source:.width$}\n",
            percent(it.share),
            it.line,
            width = WIDTH - 13
        );
    }
    text
}

/// A student's estimate beside the solution's, if there is one.
pub fn estimate_beside(card: &Card, yours: &Estimated, solution: Option<&Estimate>) -> String {
    let yours = match yours {
        Ok(estimate) => estimate,
        Err(reason) => return format!("There is no estimate of a card's time: {reason}.\n"),
    };
    let (own, theirs) = (
        stage_cells(yours),
        solution.map(stage_cells).unwrap_or_default(),
    );
    let rows = HEADINGS.into_iter().zip(own).zip(theirs);
    let mut rows =
        Vec::from_iter(rows.map(|((heading, own), theirs)| vec![heading.to_owned(), own, theirs]));
    rows.push(vec!["costliest lines".to_owned(), lines(yours)]);
    format!(
        "An estimate for the {}, {}:\n{}\n{}\n",
        card.name,
        yours.problem,
        table(&["", "yours", "solution"], &rows).trim_end(),
        yours.limit.advice()
    )
}
