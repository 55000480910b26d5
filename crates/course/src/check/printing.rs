//! Choosing the one input whose `printf` output a student sees.

use anyhow::Result;

use super::trial::Trial;
use crate::{Source, attempt::Attempt, experiment::Case, source::without_comments};

/// The macro by which a file chooses the input.
const CHOICE: &str = "PRINT_INPUT";
/// A failing input of more bytes than this prints too much to be of help.
const SMALL_BYTES: usize = 32 << 10;

/// Keeps the output of the first small input that fails, or else of the first that prints.
#[derive(Default)]
pub(crate) struct Printed(pub String);

impl Printed {
    /// Takes note of an attempt at `cases[index]`.
    pub(super) fn offer(
        &mut self,
        cases: &[Box<dyn Case>],
        index: usize,
        attempt: &Attempt,
        is_first_failure: bool,
    ) {
        let is_better = is_first_failure && cases[index].bytes() <= SMALL_BYTES;
        if !attempt.printed.is_empty() && (self.0.is_empty() || is_better) {
            self.0 = heading(cases, index) + &attempt.printed;
        }
    }

    /// Takes note of the measured case, which counts only if no other has printed.
    pub(super) fn offer_last(&mut self, case: &dyn Case, attempt: &Attempt) {
        if self.0.is_empty() && !attempt.printed.is_empty() {
            self.0 = format!("[{}]\n{}", case.describe(), attempt.printed);
        }
    }

    /// Lets the file have its own choice, if it makes one.
    pub(super) fn obey(
        &mut self,
        source: &Source,
        cases: &[Box<dyn Case>],
        trial: &Trial,
    ) -> Result<()> {
        let Some(choice) = choice(source) else {
            return Ok(());
        };
        self.0 = match choice.parse::<usize>() {
            Ok(number) if (1..=cases.len()).contains(&number) => {
                heading(cases, number - 1) + &trial.run(&*cases[number - 1])?.printed
            }
            _ => {
                let list = (1..).zip(cases);
                let list = list.map(|(number, case)| format!("{number}: {}\n", case.describe()));
                format!(
                    "[nothing, since {CHOICE} must be one of these numbers]\n{}",
                    String::from_iter(list)
                )
            }
        };
        Ok(())
    }
}

fn heading(cases: &[Box<dyn Case>], index: usize) -> String {
    let (number, count, case) = (index + 1, cases.len(), cases[index].describe());
    format!("[input {number} of {count}: {case}]\n")
}

/// What the file defines the macro as.
pub(crate) fn choice(source: &Source) -> Option<String> {
    without_comments(&source.text).lines().find_map(|line| {
        let mut words = line.trim_start().strip_prefix('#')?.split_whitespace();
        (words.next()? == "define" && words.next()? == CHOICE).then(|| words.collect())
    })
}
