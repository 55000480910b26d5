//! The cases of a card's size, on which an index overflows or a fixed array is too short.
//!
//! They can take a slow but right kernel longer than anyone would wait, and a sample of blocks does
//! not behave like the whole grid. So a finding counts only if the kernel must be to blame for it.

use anyhow::Result;

use super::trial::Trial;
use crate::{
    Finding, Kind, Large, Profile, attempt::Attempt, counts::imbalance, experiment::Case, run::Exam,
};

/// An H100's.
const MULTIPROCESSORS: u32 = 132;
/// A sample ends once its blocks have taken so many warp instructions.
const SAMPLE: u64 = 500_000;
/// A launch is endless if it takes this many times what the typical case led us to expect.
const ALLOWANCE: f64 = 4.0;
/// A thin case has few steps, but a kernel may still work through whole tiles of padding.
const LEAST_GROWTH: f64 = 32.0;
/// The budgets, in warp instructions.
const LEAST_BUDGET: u64 = 12_000_000;
const SAMPLE_BUDGET: u64 = 64_000_000;
const MOST_BUDGET: u64 = 256_000_000;
/// Above this imbalance, a kernel's first and last blocks say nothing of each other's work.
const EVEN: f64 = 1.5;

/// What the typical case showed of a kernel's ways.
pub(super) struct Habits {
    instructions: u64,
    steps: u64,
    is_even: bool,
    waits: bool,
    cooperates: bool,
}

impl Habits {
    pub(super) fn of(attempt: &Attempt, case: &dyn Case) -> Self {
        let profile = &attempt.profile;
        Self {
            instructions: profile.total.instructions,
            steps: case.steps(),
            is_even: imbalance(attempt.efforts.values()) < EVEN,
            waits: waits(profile),
            cooperates: cooperates(profile),
        }
    }

    /// The warp instructions that are ample for all of `case`.
    fn ample_for(&self, case: &dyn Case) -> u64 {
        let growth = case.steps() as f64 / self.steps.max(1) as f64;
        (ALLOWANCE * self.instructions as f64 * growth.max(LEAST_GROWTH)) as u64
    }
}

/// Whether threads may wait for each other by a flag or a lock.
fn waits(profile: &Profile) -> bool {
    let signs = [
        "membar",
        "fence",
        ".volatile",
        ".acquire",
        ".relaxed",
        ".cas",
        ".exch",
    ];
    let mut opcodes = profile.opcodes.keys();
    opcodes.any(|opcode| signs.iter().any(|sign| opcode.contains(sign)))
}

/// Whether a block's result may depend on other blocks.
fn cooperates(profile: &Profile) -> bool {
    profile.total.global_atomics > 0 || waits(profile)
}

/// What is wrong on one large case.
pub(super) fn findings(
    trial: &Trial,
    large: &Large<Box<dyn Case>>,
    habits: &Habits,
) -> Result<Vec<Finding>> {
    let (mut findings, is_endless) = match large {
        Large::Sampled(_) if habits.cooperates => return Ok(Vec::new()),
        Large::Crowded(_) if !habits.cooperates => return Ok(Vec::new()),
        Large::Sampled(case) => sample(trial, &**case, habits)?,
        Large::Crowded(case) => whole(trial, &**case, habits, Exam::default())?,
        Large::Whole(case) => {
            let (findings, is_endless) = whole(trial, &**case, habits, on_a_card())?;
            // The more threads wait for one lock, the longer each of them takes.
            (findings, is_endless && !habits.waits)
        }
    };
    findings.retain(|it| match it.kind {
        Kind::Timeout => is_endless,
        kind => kind != Kind::Unsupported,
    });
    for input in findings.iter_mut().filter_map(|it| it.input.as_mut()) {
        *input += match large {
            Large::Whole(_) => ", on a large card",
            Large::Sampled(_) => ", in a sample of the blocks",
            Large::Crowded(_) => ", with more blocks than the card holds at once",
        };
    }
    Ok(findings)
}

fn on_a_card() -> Exam {
    let mut exam = Exam::default();
    exam.survey.multiprocessors = MULTIPROCESSORS;
    exam
}

/// The findings, and whether a timeout among them would mean an endless loop.
fn whole(
    trial: &Trial,
    case: &dyn Case,
    habits: &Habits,
    mut exam: Exam,
) -> Result<(Vec<Finding>, bool)> {
    let ample = habits.ample_for(case).saturating_add(LEAST_BUDGET);
    let is_affordable = ample <= MOST_BUDGET;
    exam.budget = if is_affordable { ample } else { LEAST_BUDGET };
    Ok((
        trial.examine(case, exam)?.findings,
        is_affordable && habits.is_even,
    ))
}

/// The same for a sample of the blocks.
fn sample(trial: &Trial, case: &dyn Case, habits: &Habits) -> Result<(Vec<Finding>, bool)> {
    let mut exam = Exam::default();
    (exam.budget, exam.survey.sample) = (SAMPLE_BUDGET, Some(SAMPLE));
    let mut attempt = trial.examine(case, exam)?;
    // Uneven work may lie in a launch that the answer needs, and that was cut short.
    attempt
        .findings
        .retain(|it| habits.is_even || it.kind != Kind::WrongResult);
    if cooperates(&attempt.profile) {
        return Ok((Vec::new(), false));
    }
    let grid = attempt.notebook.widest.map_or([1; 3], |shape| shape.grid);
    let ample = habits.ample_for(case) / grid.map(u64::from).iter().product::<u64>().max(1);
    Ok((attempt.findings, ample <= SAMPLE_BUDGET && habits.is_even))
}
