//! The book's tables, in Markdown.

use std::collections::HashSet;

use warpbook::catalogue;
use warpbook_course::{
    Row, Timing,
    present::{self, figure},
};

use super::{Page, record::Record, targets};

/// What stands for the tables of a chapter that the results lack.
const UNMEASURED: &str =
    "The book has no times for this chapter yet. With a card, its command prints your own.\n";

/// Every table.
pub fn all(record: &Record) -> Vec<Page> {
    let commands = record.runs.iter().map(|run| format!("{}\n", run.command));
    let mut pages = vec![
        (
            "targets.md".to_owned(),
            markdown(&targets::HEADINGS, &targets::rows(record)),
        ),
        ("setting.md".to_owned(), setting(record)),
        ("commands.txt".to_owned(), commands.collect()),
    ];
    for chapter in catalogue() {
        let rows = record.rows(chapter.name);
        let table = |shown: &[&Row]| match rows.is_empty() {
            true => UNMEASURED.to_owned(),
            false => stages(record, shown),
        };
        pages.push((format!("{}.md", chapter.name), table(&Vec::from_iter(rows))));
        for stage in chapter.exercises() {
            let at = rows.iter().position(|row| row.name == stage.name);
            let shown = at.map(|at| with_rivals(rows, at)).unwrap_or_default();
            pages.push((format!("{}/{}.md", chapter.name, stage.name), table(&shown)));
        }
    }
    pages
}

/// A stage's row, with that of the stage before if the two can be compared, and with the library's
/// if that is its yardstick or has the same details to show.
fn with_rivals(rows: &[Row], at: usize) -> Vec<&Row> {
    let own = &rows[at];
    let by_events = |row: &Row| row.timing.as_ref().map(|it| !it.kernels.is_empty());
    let before = rows[..at].iter().rfind(|row| row.file.is_some());
    let before =
        before.filter(|row| row.problem == own.problem && by_events(row) == by_events(own));
    let yardstick = own.timing.as_ref().and_then(|it| it.share_of.as_ref());
    let library = rows.iter().find(|row| {
        let details = row.details.first().zip(own.details.first());
        let is_alike = details.is_some_and(|(its, ours)| its.keys().eq(ours.keys()));
        let is_yardstick = row.details.is_empty() && yardstick == Some(&row.name);
        row.file.is_none() && (is_alike || is_yardstick)
    });
    before.into_iter().chain([own]).chain(library).collect()
}

fn setting(record: &Record) -> String {
    let mut rows = vec![
        vec!["card".to_owned(), record.card.clone()],
        vec!["driver".to_owned(), record.driver.clone()],
        vec!["NVRTC".to_owned(), record.compiler.clone()],
    ];
    let commits = record.commits();
    rows.extend(commits.iter().map(|(commit, chapters)| {
        let name = match commits.len() {
            1 => "commit".to_owned(),
            _ => format!("commit of {}", chapters.join(", ")),
        };
        vec![name, commit.to_string()]
    }));
    rows.extend(record.ceilings.iter().map(|(kind, &rate)| {
        vec![
            kind.name().to_owned(),
            format!("{} {}", figure(rate), kind.unit()),
        ]
    }));
    markdown(&["setting", "value"], &rows)
}

fn stages(record: &Record, rows: &[&Row]) -> String {
    let first = rows.iter().find_map(|row| row.timing.as_ref());
    let extra: Vec<&str> = first
        .iter()
        .flat_map(|it| it.figures.keys())
        .map(String::as_str)
        .collect();
    let line = |name: String, timing: &Timing| -> Vec<String> {
        let figures = extra.iter().map(|&name| {
            timing
                .figures
                .get(name)
                .map(present::cell)
                .unwrap_or_default()
        });
        let usual = [
            name,
            figure(timing.median_ms),
            timing.with_copies_ms.map(figure).unwrap_or_default(),
            format!("{} {}", figure(timing.rate), timing.unit),
            timing
                .speedup
                .map(|it| format!("{}×", figure(it)))
                .unwrap_or_default(),
            timing
                .share
                .map(|it| format!("{:.0}%", it * 100.0))
                .unwrap_or_default(),
        ];
        usual.into_iter().chain(figures).collect()
    };
    let (mut lines, mut problems) = (Vec::new(), Vec::new());
    for row in rows {
        for (variant, timing) in row.timings() {
            let name = if variant.is_empty() {
                row.name.clone()
            } else {
                format!("{}, {variant}", row.name)
            };
            lines.extend(timing.map(|timing| line(name, timing)));
            let problem = timing.and(row.problem.clone());
            problems.extend(problem.filter(|it| !problems.contains(it)));
        }
    }
    if lines.is_empty() {
        return "`warpbook bench` does not time this stage.\n".to_owned();
    }
    // A ceiling's name is followed by its figure, which the book gives once, with the setting.
    let mut yardsticks: Vec<&str> = rows
        .iter()
        .filter_map(|row| row.timing.as_ref()?.share_of.as_ref()?.split(", ").next())
        .collect();
    let mut named = HashSet::new();
    yardsticks.retain(|it| named.insert(*it));
    let share =
        (!yardsticks.is_empty()).then(|| format!(" Share is of {}.", yardsticks.join(", or ")));

    let usual = ["stage", "ms", "with copies", "rate", "speed-up", "share"].into_iter();
    let headings: Vec<String> = usual
        .chain(extra.iter().copied())
        .map(|it| it.replace('_', " "))
        .collect();
    let mut text = markdown(&Vec::from_iter(headings.iter().map(String::as_str)), &lines);
    for (headings, cells) in present::details(rows.iter().copied()) {
        text += &format!("\n{}", markdown(&headings, &cells));
    }
    let caption = format!(
        "{}: {}.{}",
        record.card,
        problems.join("; "),
        share.unwrap_or_default()
    );
    format!("{text}\n<small>{}</small>\n", escaped(&caption))
}

/// A table without the columns that are empty throughout.
pub fn markdown(headings: &[&str], rows: &[Vec<String>]) -> String {
    let kept: Vec<usize> = (0..headings.len())
        .filter(|&at| rows.iter().any(|row| !row[at].is_empty()))
        .collect();
    let line = |cell: &dyn Fn(usize) -> String| {
        format!(
            "|{}\n",
            kept.iter()
                .map(|&at| format!(" {} |", cell(at)))
                .collect::<String>()
        )
    };
    let is_figure = |at: usize| {
        rows.iter()
            .all(|row| !row[at].starts_with(char::is_alphabetic))
    };
    let rule = line(&|at| if is_figure(at) { "---:" } else { "---" }.to_owned());
    let body: String = rows
        .iter()
        .map(|row| line(&|at| escaped(&row[at])))
        .collect();
    line(&|at| escaped(headings[at])) + &rule + &body
}

fn escaped(text: &str) -> String {
    text.replace('&', "&amp;")
        .replace('<', "&lt;")
        .replace('|', "&#124;")
        .replace('\n', " ")
}
