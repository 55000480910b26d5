//! A chapter's table: times from a GPU, or counts from the simulator.

use comfy_table::{CellAlignment, Table, presets};
use serde_json::Value;

use super::{STRONG, WIDTH, explain::COLUMNS, figure, figures, printable};
use crate::{Report, Row, Timing, Verdict};

/// A table in the workbook's style. Columns that are empty throughout are left out.
pub fn table(headings: &[impl AsRef<str>], rows: &[Vec<String>]) -> String {
    let filled = |&at: &usize| {
        rows.iter()
            .any(|row| row.get(at).is_some_and(|it| !it.is_empty()))
    };
    let kept: Vec<usize> = (0..headings.len()).filter(filled).collect();
    let mut table = Table::new();
    table
        .load_preset(presets::NOTHING)
        .set_style(comfy_table::TableComponent::HeaderLines, '─');
    table.set_header(kept.iter().map(|&at| headings[at].as_ref()));
    for row in rows {
        table.add_row(
            kept.iter()
                .map(|&at| printable(row.get(at).map_or("", String::as_str))),
        );
    }
    for (column, &at) in table.column_iter_mut().zip(&kept) {
        let is_figure = |cell: &String| {
            cell.is_empty()
                || cell.starts_with(|c: char| c.is_ascii_digit() || c == '-' || c == '±')
        };
        if rows.iter().all(|row| row.get(at).is_none_or(is_figure)) {
            column.set_cell_alignment(CellAlignment::Right);
        }
    }
    let last = kept.len().saturating_sub(1);
    for gap in [2, 1] {
        for (at, column) in table.column_iter_mut().enumerate() {
            column.set_padding((0, if at == last { 0 } else { gap }));
        }
        if table.lines().all(|line| line.chars().count() <= WIDTH) {
            break;
        }
    }
    table.trim_fmt() + "\n"
}

/// The title, the table, the smaller tables and the notes.
pub(super) fn summary(report: &Report) -> String {
    let simulated = report.device == "simulator";
    let exercises = || report.stages.iter().filter(|row| row.file.is_some());
    let problems: Vec<&str> = exercises()
        .filter_map(|row| row.problem.as_deref())
        .collect();
    // The title names the problem that most rows ran, and a note names that of any other row.
    let is_usual =
        |&problem: &&str| 2 * problems.iter().filter(|&&it| it == problem).count() > problems.len();
    let usual = problems.iter().copied().find(is_usual);

    let mut title = format!(
        "{STRONG}{}{STRONG:#} on the {}, {} mode",
        report.chapter, report.device, report.mode
    );
    if let Some(problem) = usual {
        title += &format!(": {problem}");
    }
    let main = if simulated {
        counts(report)
    } else if figures::names(report).is_empty() {
        times(report)
    } else {
        figures::table(report)
    };
    let main = main.lines().map(colour_verdict).collect::<String>();
    let notes = notes(report, simulated, usual);
    let notes = notes.iter().map(|note| {
        let style = textwrap::Options::new(WIDTH).subsequent_indent("  ");
        textwrap::fill(&printable(note), style) + "\n"
    });
    let parts = [title + "\n", main]
        .into_iter()
        .chain(
            details(&report.stages)
                .into_iter()
                .map(|(headings, rows)| table(&headings, &rows)),
        )
        .chain([notes.collect()]);
    parts
        .filter(|part| !part.is_empty())
        .collect::<Vec<String>>()
        .join("\n")
}

/// Colour goes on after the layout, to which its codes would count as width.
fn colour_verdict(line: &str) -> String {
    let mut verdicts = [
        Verdict::Pass,
        Verdict::Fail,
        Verdict::Todo,
        Verdict::Skipped,
    ]
    .into_iter();
    let coloured = verdicts
        .find_map(|it| Some(line.strip_suffix(&it.to_string())?.to_owned() + &super::verdict(it)));
    coloured.unwrap_or_else(|| line.to_owned()) + "\n"
}

fn whole(number: Option<u64>) -> String {
    number.map(|number| number.to_string()).unwrap_or_default()
}

/// The cells that open a row. Unrolling is shown only where it tells two rows apart.
fn opening(report: &Report, row: &Row) -> Vec<String> {
    let swept = |choice: fn(&Row) -> Option<u32>| {
        let mut rows = report.stages.iter();
        rows.any(|it| it.name == row.name && choice(it) != choice(row))
    };
    // A card does not tell what a program has launched, so its rows show what was asked for.
    let shows_choice = row.reason.is_some() || swept(|it| it.parameters.threads);
    let threads = row.parameters.threads.filter(|_| shows_choice);
    let unroll = row
        .parameters
        .unroll
        .filter(|_| swept(|it| it.parameters.unroll));
    vec![
        row.name.clone(),
        whole(row.threads.or(threads.map(u64::from))),
        whole(unroll.map(u64::from)),
        whole(row.blocks),
    ]
}

/// A count in at most five characters.
fn compact(count: u64) -> String {
    match count as f64 {
        ..1e4 => count.to_string(),
        count @ ..999.5e3 => figure(count / 1e3) + "k",
        count @ ..999.5e6 => figure(count / 1e6) + "M",
        count => figure(count / 1e9) + "G",
    }
}

fn counts(report: &Report) -> String {
    let hottest: super::explain::Column = ("hottest\naddress", |it| it.hottest_atomic);
    let [
        instructions,
        _,
        sectors,
        shared,
        conflicts,
        atomics,
        shared_atomics,
        _,
        divergent,
        barriers,
    ] = COLUMNS;
    let used = |(_, count): &super::explain::Column| {
        report
            .stages
            .iter()
            .any(|row| row.counters.is_some_and(|it| count(&it) > 0))
    };
    // The most telling first, since only so many fit.
    let columns = [
        instructions,
        sectors,
        atomics,
        hottest,
        shared_atomics,
        shared,
        conflicts,
        barriers,
        divergent,
    ];
    let mut columns: Vec<_> = columns.into_iter().filter(used).collect();
    let tall = if columns.is_empty() { "" } else { "\n" };
    loop {
        let headings = ["stage", "threads", "unroll", "blocks"]
            .map(|it| format!("{tall}{it}"))
            .into_iter();
        let headings = headings
            .chain(columns.iter().map(|it| it.0.to_owned()))
            .chain([format!("{tall}verdict")]);
        let rows = report.stages.iter().map(|row| {
            let cells = columns.iter().map(|(_, count)| {
                row.counters
                    .map(|it| compact(count(&it)))
                    .unwrap_or_default()
            });
            opening(report, row)
                .into_iter()
                .chain(cells)
                .chain([row.verdict.to_string()])
                .collect()
        });
        let text = table(&headings.collect::<Vec<_>>(), &rows.collect::<Vec<_>>());
        if text.lines().all(|line| line.chars().count() <= WIDTH) || columns.pop().is_none() {
            return text;
        }
    }
}

fn times(report: &Report) -> String {
    let unit = report
        .stages
        .iter()
        .find_map(|row| row.timing.as_ref())
        .map(|it| it.unit);
    let rate = format!(
        "rate\n{}",
        unit.map(|unit| unit.to_string()).unwrap_or_default()
    );
    let headings = [
        "\nstage",
        "\nthreads",
        "\nunroll",
        "\nblocks",
        "kernels\nms",
        "total\nms",
        "\nspread",
        "with\ncopies",
        &rate,
        "speed-\nup",
        "\nshare",
        "\nverdict",
    ];
    let mut rows = Vec::new();
    for row in &report.stages {
        if !row.variants.is_empty() {
            rows.push(
                [
                    opening(report, row),
                    time_cells(None),
                    vec![row.verdict.to_string()],
                ]
                .concat(),
            );
        }
        for (variant, timing) in row.timings() {
            rows.push(match variant {
                "" => [
                    opening(report, row),
                    time_cells(timing),
                    vec![row.verdict.to_string()],
                ]
                .concat(),
                _ => [
                    vec![format!("  {variant}")],
                    vec![String::new(); 3],
                    time_cells(timing),
                ]
                .concat(),
            });
        }
    }
    table(&headings, &rows)
}

fn time_cells(timing: Option<&Timing>) -> Vec<String> {
    let Some(timing) = timing else {
        return vec![String::new(); 7];
    };
    let time = |ms: f64| {
        if ms < 0.1 {
            format!("{ms:.3}")
        } else {
            figure(ms)
        }
    };
    let kernels: Vec<String> = timing.kernels.iter().map(|it| time(it.median_ms)).collect();
    let kernels: Vec<String> = kernels.chunks(3).map(|line| line.join("+")).collect();
    vec![
        kernels.join("+\n"),
        figure(timing.median_ms),
        format!("±{:.1}%", timing.spread * 100.0),
        timing.with_copies_ms.map(figure).unwrap_or_default(),
        figure(timing.rate),
        timing.speedup.map(|it| time(it) + "x").unwrap_or_default(),
        timing
            .share
            .map(|it| format!("{:.0}%", it * 100.0))
            .unwrap_or_default(),
    ]
}

/// A value that the host code reported. A dash stands for one that could not be measured.
pub fn cell(value: &Value) -> String {
    match value {
        Value::Null => "-".to_owned(),
        Value::String(text) => text.clone(),
        Value::Number(number) if number.is_f64() => figure(number.as_f64().unwrap_or_default()),
        other => other.to_string(),
    }
}

/// The headings and the cells of a table for each set of columns that the host code reported.
pub fn details<'a>(
    rows: impl IntoIterator<Item = &'a Row>,
) -> Vec<(Vec<&'a str>, Vec<Vec<String>>)> {
    let mut groups: Vec<(Vec<&str>, Vec<Vec<String>>)> = Vec::new();
    for row in rows {
        for detail in &row.details {
            let headings: Vec<&str> = ["stage"]
                .into_iter()
                .chain(detail.keys().map(String::as_str))
                .collect();
            let cells = detail.values().map(cell);
            let cells = [row.name.clone()].into_iter().chain(cells).collect();
            match groups.iter_mut().find(|group| group.0 == headings) {
                Some(group) => group.1.push(cells),
                None => groups.push((headings, vec![cells])),
            }
        }
    }
    groups
}

fn notes(report: &Report, simulated: bool, usual: Option<&str>) -> Vec<String> {
    // Neighbours with the same remarks share a note.
    let mut remarks: Vec<(Vec<&str>, String)> = Vec::new();
    for row in &report.stages {
        let mut about = row.notes.clone();
        about.extend(row.reason.iter().map(|reason| format!("skipped: {reason}")));
        about.extend(
            row.problem
                .clone()
                .filter(|it| Some(it.as_str()) != usual && row.file.is_some()),
        );
        about.extend(row.timing.iter().filter(|_| simulated).map(|it| {
            format!(
                "{} ms, {} {}",
                figure(it.median_ms),
                figure(it.rate),
                it.unit
            )
        }));
        if row.verdict == Verdict::Todo {
            about.extend(
                row.file
                    .iter()
                    .map(|file| format!("fill in the TODO in {file}")),
            );
        }
        match (remarks.last_mut(), about.join("; ")) {
            (_, about) if about.is_empty() => {}
            (Some((names, last)), about) if *last == about => names.push(&row.name),
            (_, about) => remarks.push((vec![&row.name], about)),
        }
    }
    let notes = remarks.into_iter().map(|(mut names, about)| {
        names.dedup();
        format!("{}: {about}", names.join(", "))
    });
    let mut notes: Vec<String> = notes.collect();
    let yardsticks = report
        .stages
        .iter()
        .filter_map(|row| row.timing.as_ref()?.share_of.as_deref());
    let mut yardsticks: Vec<&str> = yardsticks.collect();
    yardsticks.dedup();
    if !yardsticks.is_empty() {
        notes.push(format!(
            "Times are medians in ms. Share is of {}.",
            yardsticks.join(", or ")
        ));
    }
    if simulated && report.stages.iter().any(|row| row.counters.is_some()) {
        notes.push("The simulator counts, and only a GPU can time. --explain shows the counts line by line.".to_owned());
    }
    notes
}
