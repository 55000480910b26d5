//! The cases of a card's size, on which an index overflows or a fixed array is too short.
//!
//! They can take a slow but right kernel longer than anyone would wait, and a sample of blocks does
//! not behave like the whole grid. So a finding counts only if the kernel must be to blame for it.

use anyhow::Result;

use super::trial::{Trial, usual_exam};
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
/// Blocks that end give their instructions back, so that a launch can use its budget so many times.
const REUSE: u64 = 4;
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

/// What is wrong on one large case, with a kernel that has these `habits` on the `typical` one.
pub(super) fn findings(
    trial: &Trial,
    large: &Large<Box<dyn Case>>,
    typical: &dyn Case,
    habits: &Habits,
) -> Result<Vec<Finding>> {
    let mut exam = Exam::default();
    let (case, manner) = match large {
        Large::Whole(case) => {
            exam.survey.multiprocessors = MULTIPROCESSORS;
            (&**case, "on a large card")
        }
        Large::Sampled(case) if !habits.cooperates => {
            exam.survey.sample = Some(SAMPLE);
            (&**case, "in a sample of the blocks")
        }
        Large::Crowded(case) if habits.cooperates => {
            (&**case, "with more blocks than the card holds at once")
        }
        Large::Sampled(_) | Large::Crowded(_) => return Ok(Vec::new()),
    };
    let ample = habits.ample_for(case).saturating_add(LEAST_BUDGET);
    let is_affordable = ample <= MOST_BUDGET;
    exam.budget = match large {
        Large::Sampled(_) => SAMPLE_BUDGET,
        _ if !is_affordable => LEAST_BUDGET,
        Large::Whole(_) => ample,
        Large::Crowded(_) => {
            // With long turns, blocks that wait for nobody end one by one. So a right kernel gets
            // its ample share, and one that hangs is found after a quarter of it.
            exam.survey.block_turn = ample;
            ample / REUSE
        }
    };
    let attempt = trial.examine(case, exam)?;

    let is_to_blame = |kind: Kind| match (large, kind) {
        (_, Kind::Unsupported) => false,
        (Large::Sampled(_), _) if cooperates(&attempt.profile) => false,
        // Uneven work may lie in a launch that the answer needs, and that was cut short.
        (Large::Sampled(_), Kind::WrongResult) => habits.is_even,
        (Large::Sampled(_), Kind::Timeout) => {
            habits.is_even && ample / blocks(&attempt) <= exam.budget
        }
        // The more threads wait for one lock, the longer each of them takes.
        (Large::Whole(_), Kind::Timeout) if habits.waits => false,
        (_, Kind::Timeout) => habits.is_even && is_affordable,
        _ => true,
    };
    let mut findings = attempt.findings.clone();
    findings.retain(|it| is_to_blame(it.kind));
    for finding in &mut findings {
        finding.input = Some(format!("{}, {manner}", case.describe()));
    }
    let may_overflow = |it: &&mut Finding| matches!(it.kind, Kind::WrongResult | Kind::OutOfBounds);
    if let Some(finding) = findings.iter_mut().find(may_overflow)
        && let Some(line) = new_overflow(trial, case, exam, typical)?
    {
        let message = "at this size, a product here no longer fits an `int`".to_owned();
        let cure = "make one factor 64 bits wide before you multiply, as in `(size_t)row * n`";
        finding.trace_to(line, message, cure);
    }
    Ok(findings)
}

/// The blocks of an attempt's largest launch.
fn blocks(attempt: &Attempt) -> u64 {
    let grid = attempt.notebook.widest.map_or([1; 3], |shape| shape.grid);
    grid.map(u64::from).iter().product::<u64>().max(1)
}

/// The first line on which a product overflows in `case`, and not in the `typical` one.
fn new_overflow(
    trial: &Trial,
    case: &dyn Case,
    exam: Exam,
    typical: &dyn Case,
) -> Result<Option<u32>> {
    let overflows = |case, mut exam: Exam| {
        (exam.survey.effort, exam.survey.overflows) = (true, true);
        trial.examine(case, exam).map(|attempt| attempt.overflows)
    };
    let usual = overflows(typical, usual_exam(typical))?;
    Ok(overflows(case, exam)?.difference(&usual).next().copied())
}
