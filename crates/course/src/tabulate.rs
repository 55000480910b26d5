//! Writing what the check and the measurement found into the report's rows.

use warpbook_device::Shape;

use crate::{
    Role, Row, Task, Timing, Verdict,
    attempt::Account,
    characters,
    check::{Checked, Evidence},
    measure::Measured,
    number::figure,
    report::LineCounts,
};

/// The row of `task`. With `explain` it keeps the counts of each line.
pub(crate) fn row(task: &Task, checked: Checked, measured: Option<Measured>, explain: bool) -> Row {
    let mut row = Row {
        name: task.stage.name.clone(),
        file: task.stage.solution().map(|_| task.source.file.clone()),
        parameters: task.parameters,
        source: task.source.clone(),
        ..Row::default()
    };
    match checked {
        Checked::Skipped(reason) => row = row.skip(reason),
        Checked::Todo => row.verdict = Verdict::Todo,
        Checked::Tried(evidence) => enter_evidence(&mut row, *evidence, explain),
    }
    match measured {
        Some(Measured {
            skipped: Some(reason),
            ..
        }) => row = row.skip(reason),
        Some(measured) => enter_measured(&mut row, task, measured),
        None => {}
    }
    row
}

fn enter_evidence(row: &mut Row, evidence: Evidence, explain: bool) {
    (row.goals, row.printed, row.notes) = (evidence.goals, evidence.printed.0, evidence.notes);
    for finding in evidence.findings.in_order() {
        row.fail(finding);
    }
    characters::explain(row);
    if let Some((account, profile)) = evidence.counted {
        enter_account(row, account);
        row.counters = Some(profile.total);
        let lines = profile.lines.into_iter().filter(|_| explain);
        let lines = lines.map(|(site, counters)| LineCounts {
            line: site.line,
            counters,
        });
        row.lines = lines.collect();
    }
}

fn enter_measured(row: &mut Row, task: &Task, measured: Measured) {
    for finding in measured.findings {
        row.fail(finding);
    }
    if let Some(account) = measured.account {
        let (case, largest) = (account.problem.clone(), task.stage.largest);
        enter_account(row, account);
        if let Role::Cpu = task.stage.role {
            (row.notes).push(format!("{case} (its size is capped at {largest})"));
        }
    }
    row.variants = measured.timings;
    row.timing = row.variants.last().map(|last| last.timing.clone());
    row.variants.retain(|variant| !variant.name.is_empty());

    if let Some((limit, (kind, each))) = measured.ceiling.zip(task.stage.ceiling()) {
        let name = format!("the {}, {} {}", kind.name(), figure(limit), kind.unit());
        for timing in timings(row) {
            let items = timing.rate * timing.unit.scale();
            timing.share = Some(items * each / (limit * kind.unit().scale()));
            timing.share_of = Some(name.clone());
        }
    }
}

/// A later account takes the place of an earlier one, but the remarks add up.
fn enter_account(row: &mut Row, account: Account) {
    let volume = |sides: [u32; 3]| sides.map(u64::from).iter().product();
    (row.problem, row.bytes) = (Some(account.problem), Some(account.bytes));
    row.threads = account.widest.map(|Shape { block, .. }| volume(block));
    row.blocks = account.widest.map(|Shape { grid, .. }| volume(grid));
    row.details = account.details;
    for note in account.notes {
        if !row.notes.contains(&note) {
            row.notes.push(note);
        }
    }
}

fn timings(row: &mut Row) -> impl Iterator<Item = &mut Timing> {
    let variants = row.variants.iter_mut().map(|variant| &mut variant.timing);
    variants.chain(&mut row.timing)
}

/// Sets each rate against the first stage's and the library's, on the same problem.
pub(crate) fn relate(tasks: &[Task], rows: &mut [Row]) {
    for at in 0..rows.len() {
        let family = tasks[at].stage.experiment.family();
        let first = |wanted: fn(&Role) -> bool| {
            let peers = tasks.iter().zip(&*rows);
            let mut peers = peers.filter(|(task, _)| {
                wanted(&task.stage.role) && task.stage.experiment.family() == family
            });
            peers.find_map(|(_, row)| {
                Some((
                    row.name.clone(),
                    row.variants
                        .first()
                        .map(|it| &it.timing)
                        .or(row.timing.as_ref())?
                        .rate,
                ))
            })
        };
        let exercise = first(|role| matches!(role, Role::Exercise(_)));
        let library = first(|role| matches!(role, Role::Library));
        for timing in timings(&mut rows[at]) {
            timing.speedup = exercise.as_ref().map(|(_, rate)| timing.rate / rate);
            if let Some((name, rate)) = &library {
                (timing.share, timing.share_of) = (Some(timing.rate / rate), Some(name.clone()));
            }
        }
    }
}
