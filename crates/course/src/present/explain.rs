//! A kernel's source with the simulator's counts beside each line.

use super::{STRONG, printable};
use crate::{Counters, Row};

/// A heading, and the count that stands under it.
pub type Column = (&'static str, fn(&Counters) -> u64);

/// The counts that tables show.
pub const COLUMNS: [Column; 10] = [
    ("warp\ninstr.", |it| it.instructions),
    ("global\nrequests", |it| {
        it.global_load_requests + it.global_store_requests
    }),
    ("global\nsectors", |it| {
        it.global_load_sectors + it.global_store_sectors
    }),
    ("shared\naccesses", |it| it.shared_loads + it.shared_stores),
    ("bank\nconflicts", |it| it.bank_conflicts),
    ("global\natomics", |it| it.global_atomics),
    ("shared\natomics", |it| it.shared_atomics),
    ("atomic\ncollisions", |it| it.atomic_collisions),
    ("divergent\nbranches", |it| it.divergent_branches),
    ("\nbarriers", |it| it.barriers),
];

/// The row's source with its counts, under a heading.
pub(super) fn annotated(row: &Row) -> String {
    let mut heading = format!(
        "{STRONG}{}{STRONG:#}, line by line",
        printable(&row.source.file)
    );
    if row.timing.is_none() {
        heading += &format!(" on {}", row.problem.as_deref().unwrap_or_default());
    }
    let lines = (1..).zip(row.source.text.lines()).map(|(number, code)| {
        let counted = row.lines.iter().find(|it| it.line == number);
        (number, code, counted.map(|it| &it.counters))
    });
    format!(
        "{heading}\n{}",
        counts_by_line(lines, row.counters.unwrap_or_default())
    )
}

/// Numbered lines of code, with a column for each count that is not zero throughout.
pub fn counts_by_line<'a>(
    lines: impl Iterator<Item = (u32, &'a str, Option<&'a Counters>)>,
    total: Counters,
) -> String {
    let columns: Vec<&Column> = COLUMNS
        .iter()
        .filter(|(_, count)| count(&total) > 0)
        .collect();
    let cells = |cell: &dyn Fn(&Column) -> String| -> String {
        let padded = columns.iter().map(|column| {
            let heading = column.0.lines().map(str::len).max().unwrap_or(0);
            let width = heading.max(column.1(&total).to_string().len());
            format!("{:>width$} ", cell(column))
        });
        padded.collect()
    };
    let counts = |counters: Option<&Counters>| {
        cells(&|(_, count)| {
            counters
                .map(count)
                .filter(|&n| n > 0)
                .map(|n| n.to_string())
                .unwrap_or_default()
        })
    };

    let mut text = String::new();
    for half in 0..2 {
        text += cells(&|(heading, _)| heading.lines().nth(half).unwrap_or_default().to_owned())
            .trim_end();
        text += "\n";
    }
    for (number, code, counters) in lines {
        let code = printable(code);
        text += format!("{}{number:>4} | {code}", counts(counters)).trim_end();
        text += "\n";
    }
    text + &counts(Some(&total)) + "     | in all\n"
}
