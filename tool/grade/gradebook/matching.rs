//! Which hand-in is whose in a gradebook. Where there is any doubt, it is nobody's.

use std::collections::{BTreeMap, BTreeSet};

use super::layout::{Layout, System, plain};
use crate::grade::handin::{Id, Submission};

/// For each submission its rows, of which a group has several, or why it has none.
pub fn rows_of(
    class: &[Submission],
    rows: &[Vec<String>],
    layout: &Layout,
) -> Vec<Result<Vec<usize>, &'static str>> {
    let mut by_id: BTreeMap<Id, Vec<usize>> = BTreeMap::new();
    let mut by_name: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    let mut by_group: BTreeMap<String, Vec<usize>> = BTreeMap::new();
    let students = rows.iter().enumerate().skip(1);
    for (at, row) in students.filter(|it| layout.is_students(it.1)) {
        if let Some(id) = layout.id(row) {
            by_id.entry(id).or_default().push(at);
        }
        for name in names_of(row, layout) {
            by_name.entry(name).or_default().push(at);
        }
        for group in BTreeSet::from_iter(layout.groups.iter().map(|&it| plain(&row[it]))) {
            by_group.entry(group).or_default().push(at);
        }
    }
    by_group.remove("");

    let found = class.iter().map(|submission| {
        let name = plain(&submission.owner);
        // Moodle names a group's folder by the group's number, which may be a student's too.
        if let Some(members) = by_group.get(&name) {
            return Ok(members.clone());
        }
        let rows = match (&submission.id, layout.system) {
            (Some(id @ Id::Canvas(_)), System::Canvas)
            | (Some(id @ Id::Moodle(_)), System::Worksheet) => by_id.get(id),
            _ => by_name.get(&name),
        };
        match rows.map(Vec::as_slice) {
            Some(&[only]) => Ok(vec![only]),
            Some(_) => Err("several rows could be theirs"),
            None => Err("no row is theirs"),
        }
    });
    let found = Vec::from_iter(found);

    let mut claims = vec![0; rows.len()];
    (found.iter().flatten().flatten()).for_each(|&row| claims[row] += 1);
    let is_alone = |rows: &[usize]| rows.iter().all(|&row| claims[row] == 1);
    let found = found.into_iter().map(|rows| match rows {
        Ok(rows) if !is_alone(&rows) => Err("another hand-in fits the same row"),
        rows => rows,
    });
    found.collect()
}

/// What a folder of this student's may be called, in [`plain`] form.
fn names_of(row: &[String], layout: &Layout) -> BTreeSet<String> {
    let parts = layout.names.iter().flat_map(|&at| row[at].split(','));
    let parts = Vec::from_iter(parts.map(plain));
    let mut names = BTreeSet::from([parts.concat(), parts.iter().rev().cloned().collect()]);
    names.extend(layout.id(row).map(|id| parts.concat() + id.text()));
    for alias in layout.aliases.iter().map(|&at| &row[at]) {
        names.insert(plain(alias));
        names.extend(alias.split_once('@').map(|it| plain(it.0)));
    }
    names.remove("");
    names
}
