//! A passing kernel's estimated time on a card, beside the solution's.

use std::{
    collections::HashMap,
    sync::{Mutex, PoisonError},
};

use warpbook_course::{Card, Estimate, Estimator, Settings, Task, present};
use warpbook_device::Compiler;

/// Makes estimates for the default card, and each solution's only once.
pub struct Estimates {
    compiler: Compiler,
    /// By the solution's file.
    solutions: Mutex<HashMap<String, Option<Estimate>>>,
}

impl Estimates {
    pub fn new(compiler: &Compiler) -> Self {
        Self {
            compiler: compiler.clone(),
            solutions: Mutex::default(),
        }
    }

    /// The table. Trouble with the machine costs only the estimate, and is given in its place.
    pub fn describe(&self, yours: &Task, solution: Option<&Task>) -> String {
        // A new one each time, since it keeps inputs of a card's size.
        let card = Card::default();
        let estimator = Estimator::new(&card, &self.compiler, &Settings::default());
        let estimate =
            |task| (estimator.estimate(task)).unwrap_or_else(|it| Err(format!("{it:#}")));
        let mut known = self
            .solutions
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        let solution = solution.and_then(|task| {
            let entry = known.entry(task.source.file.clone());
            entry.or_insert_with(|| estimate(task).ok()).clone()
        });
        present::estimate_beside(&card, &estimate(yours), solution.as_ref())
    }
}
