//! A program's report as text. It goes to standard error, so that standard output is the program's.

use std::{collections::HashMap, io::Write, path::Path};

use warpbook_course::{
    Source,
    present::{self, BAD, Diagnostic, GOOD, OPEN, Quote, STRONG, WIDTH, printable},
};
use warpbook_runtime::{Finding, Launch, Recipe, Report, Verdict};

use crate::text;

const MOST_TABLES: usize = 20;

pub fn print(report: &Report, recipe: &Recipe, explain: bool) {
    let texts = Texts::of(report, recipe);
    let mut parts = Vec::new();
    if explain {
        parts.extend(tables(&report.launches, &texts));
    }
    parts.extend(report.findings.iter().map(|it| draw(it, &texts) + "\n"));
    let notes = report.notes.iter().map(|note| {
        let lines = text::wrap(&printable(note), WIDTH - 6).join("\n      ");
        format!("{STRONG}note:{STRONG:#} {lines}\n")
    });
    parts.push(notes.collect::<String>() + &verdict(report));
    let _ = writeln!(anstream::stderr(), "\n{}", parts.join("\n"));
}

/// The files that a report names.
struct Texts(HashMap<String, String>);

impl Texts {
    fn of(report: &Report, recipe: &Recipe) -> Self {
        let mut texts: HashMap<_, _> = recipe
            .files
            .iter()
            .map(|it| (it.name.clone(), it.text.clone()))
            .collect();
        let quoted = report
            .findings
            .iter()
            .flat_map(|it| it.places().map(|it| &it.file).chain([&it.file]));
        let counted = report
            .launches
            .iter()
            .flat_map(|it| it.lines.keys())
            .map(|it| &it.file);
        for file in quoted.chain(counted) {
            let read = || Source::read(Path::new(file), file).unwrap_or_default().text;
            texts.entry(file.clone()).or_insert_with(read);
        }
        Self(texts)
    }

    fn get(&self, file: &str) -> &str {
        self.0.get(file).map_or("", String::as_str)
    }
}

fn draw(finding: &Finding, texts: &Texts) -> String {
    let quote = |file, line, column, label| Quote {
        file,
        source: texts.get(file),
        line,
        column,
        label,
    };
    let mut diagnostic = Diagnostic::default();
    diagnostic.kind = finding.kind.to_string();
    diagnostic.message = &finding.message;
    diagnostic
        .quotes
        .push(quote(&finding.file, finding.line, finding.column, ""));
    diagnostic.quotes.extend(
        finding
            .places()
            .map(|it| quote(&it.file, it.line, None, &it.message)),
    );
    diagnostic
        .notes
        .extend(finding.launch.iter().map(|it| ("launch", it.as_str())));
    diagnostic.cure = &finding.cure;
    diagnostic.draw(WIDTH)
}

/// A table for each launch. Those that are alike in every count share one.
fn tables(launches: &[Launch], texts: &Texts) -> Vec<String> {
    let mut distinct: Vec<(&Launch, usize)> = Vec::new();
    let mut left_out = 0;
    for launch in launches {
        match distinct.iter().position(|(known, _)| *known == launch) {
            Some(at) => distinct[at].1 += 1,
            None if distinct.len() < MOST_TABLES => distinct.push((launch, 1)),
            None => left_out += 1,
        }
    }
    let table = |(launch, times): (&Launch, usize)| {
        let lines = launch.lines.iter().map(|(site, counts)| {
            let code = texts
                .get(&site.file)
                .lines()
                .nth((site.line as usize).wrapping_sub(1));
            (site.line, code.unwrap_or_default(), Some(counts))
        });
        let (name, file, line) = (
            printable(&launch.spelling()),
            printable(&launch.site.file),
            launch.site.line,
        );
        let times = match times {
            1 => String::new(),
            _ => format!(", each of {times} times"),
        };
        format!(
            "{STRONG}{name}{STRONG:#} at {file}:{line}{times}\n{}",
            present::counts_by_line(lines, launch.counters)
        )
    };
    let rest = (left_out > 0).then(|| format!("--json has the other {left_out} launches too.\n"));
    distinct.into_iter().map(table).chain(rest).collect()
}

fn verdict(report: &Report) -> String {
    let (style, word) = match report.verdict {
        Verdict::Pass => (GOOD, "pass"),
        _ if report.is_unsupported() => (OPEN, "not checked"),
        _ => (BAD, "fail"),
    };
    let mut facts = Vec::new();
    if !report.findings.is_empty() {
        facts.push(text::count(report.findings.len(), "finding"));
    }
    match report.launches.len() {
        0 => {}
        1 => facts.push("1 launch".to_owned()),
        count => facts.push(format!("{count} launches")),
    }
    facts.push(match report.exit_code {
        Some(code) => format!("exit status {code}"),
        None => "the program was not run to its end".to_owned(),
    });
    format!(
        "{style}{word}{style:#} on the {}: {}",
        printable(&report.device),
        facts.join(", ")
    )
}
