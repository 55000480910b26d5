//! How well the estimates of a record agree with its times.

use warpbook_course::present::{self, figure};

use super::record::{Entry, Record};

/// The goals: this share of the estimates is within `NEAR` times, and all are within `FAR` times.
const SHARE: f64 = 0.8;
const NEAR: f64 = 1.5;
const FAR: f64 = 3.0;

const SUMMARY: [&str; 6] = [
    "",
    "estimated",
    "within 1.5 times",
    "within 3 times",
    "worst",
    "pairs in the right order",
];
const DETAILS: [&str; 5] = [
    "stage or kernel",
    "measured ms",
    "estimated ms",
    "ratio",
    "limit",
];

struct Score {
    /// For each estimate, how many times too long or too short it is.
    errors: Vec<f64>,
    timed: usize,
    /// For each two of a chapter whose times differ by `NEAR` times, whether the estimates agree.
    orders: Vec<bool>,
}

impl Score {
    fn of(entries: &[&Entry]) -> Self {
        let made = entries
            .iter()
            .filter_map(|it| Some((it.stage.split('/').next(), it.measured_ms, it.estimated_ms?)));
        let pairs = made
            .clone()
            .flat_map(|fast| made.clone().map(move |slow| (fast, slow)));
        let apart = pairs.filter(|(fast, slow)| fast.0 == slow.0 && slow.1 >= NEAR * fast.1);
        Self {
            orders: apart.map(|(fast, slow)| fast.2 < slow.2).collect(),
            errors: made
                .map(|(_, real, ours)| (ours / real).max(real / ours))
                .collect(),
            timed: entries.len(),
        }
    }

    fn within(&self, times: f64) -> usize {
        self.errors.iter().filter(|&&it| it <= times).count()
    }

    fn meets_the_goals(&self) -> bool {
        self.within(NEAR) as f64 >= SHARE * self.errors.len() as f64
            && self.within(FAR) == self.errors.len()
            && !self.orders.contains(&false)
    }

    fn cells(&self, name: &str) -> Vec<String> {
        let right = self.orders.iter().filter(|&&it| it).count();
        vec![
            name.to_owned(),
            format!("{} of {}", self.errors.len(), self.timed),
            self.within(NEAR).to_string(),
            self.within(FAR).to_string(),
            format!(
                "{:.2} times",
                self.errors.iter().copied().fold(1.0, f64::max)
            ),
            format!("{right} of {}", self.orders.len()),
        ]
    }
}

/// The score of the stages, and that of the further kernels if there are any.
fn scores(record: &Record) -> impl Iterator<Item = (&str, Score)> {
    let (stages, others): (Vec<_>, Vec<_>) =
        record.entries.iter().partition(|it| it.kernel.is_none());
    let groups = [("the stages", stages), ("other kernels", others)].into_iter();
    groups
        .filter(|(_, it)| !it.is_empty())
        .map(|(name, it)| (name, Score::of(&it)))
}

pub fn meets_the_goals(record: &Record) -> bool {
    scores(record).all(|(_, it)| it.meets_the_goals())
}

fn summary(record: &Record) -> Vec<Vec<String>> {
    scores(record).map(|(name, it)| it.cells(name)).collect()
}

fn details(record: &Record) -> Vec<Vec<String>> {
    let row = |it: &Entry| {
        vec![
            Vec::from_iter([&it.stage].into_iter().chain(&it.kernel).cloned()).join("/"),
            figure(it.measured_ms),
            it.estimated_ms.map(figure).unwrap_or_default(),
            (it.estimated_ms
                .map(|ms| format!("{:.2}", ms / it.measured_ms)))
            .unwrap_or_default(),
            it.estimated_ms
                .map_or("no estimate", |_| &it.remark)
                .to_owned(),
        ]
    };
    record.entries.iter().map(row).collect()
}

pub fn text(record: &Record) -> String {
    let details = present::table(&DETAILS, &details(record));
    format!(
        "{details}\n{}\n",
        present::table(&SUMMARY, &summary(record))
    )
}

pub fn markdown(record: &Record) -> String {
    format!(
        "{}\n<details><summary>Every time and its estimate</summary>\n\n{}\n</details>\n",
        crate::bench::markdown(&SUMMARY, &summary(record)),
        crate::bench::markdown(&DETAILS, &details(record))
    )
}

#[test]
fn an_estimate_is_as_wrong_when_too_short_as_when_too_long() {
    let entry = |stage: &str, measured_ms, estimated_ms| Entry {
        stage: stage.to_owned(),
        kernel: None,
        measured_ms,
        estimated_ms,
        remark: String::new(),
    };
    let entries = [
        entry("a/fast", 1.0, Some(2.0)),
        entry("a/slow", 4.0, Some(1.0)),
        entry("a/unknown", 9.0, None),
        entry("b/apart", 100.0, Some(110.0)),
    ];
    let score = Score::of(&entries.each_ref());
    assert_eq!(
        score.cells("")[1..],
        ["3 of 4", "1", "2", "4.00 times", "0 of 1"]
    );
    assert!(!score.meets_the_goals());
}
