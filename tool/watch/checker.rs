//! Checking in the background, so that keys and further saves never wait.

use std::{
    panic::{self, AssertUnwindSafe},
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicU64, Ordering},
        mpsc::Sender,
    },
    thread,
};

use anyhow::{Result, anyhow};
use indicatif::ProgressBar;
use warpbook_course::{Devices, Mode, Row, Session, Settings, Source, Task, Verdict};
use warpbook_device::Compiler;

use super::{Event, comparison, estimates::Estimates};
use crate::exercise::Exercise;

/// News of a check.
pub enum Answer {
    /// The verdict. The small cases' comes first. The large cases' and a GPU's may follow.
    Verdict(Box<Row>),
    /// After a pass, the figures beside the solution's.
    Comparison(String),
    /// The machine or Warpbook failed, and not the kernel.
    Trouble(String),
}

/// Starts checks, and numbers them. Only the latest counts.
#[derive(Clone)]
pub struct Checker {
    /// The simulator without its large cases, and with them.
    quick: Arc<Session>,
    thorough: Arc<Session>,
    /// The GPU if there is one. It is locked, since two measurements would slow each other.
    best_device: Arc<Mutex<Session>>,
    estimates: Arc<Estimates>,
    latest: Arc<AtomicU64>,
    events: Sender<Event>,
}

impl Checker {
    /// A checker that sends its answers to `events`.
    pub fn new(events: Sender<Event>) -> Result<Self> {
        let compiler = Compiler::find()?;
        let measured = Settings {
            devices: Devices::default().resolve(),
            ..Settings::default()
        };
        let simulator = || Session::new(compiler.clone(), Settings::default());
        Ok(Self {
            quick: Arc::new(simulator()?.quick()),
            thorough: Arc::new(simulator()?),
            best_device: Arc::new(Mutex::new(
                Session::new(compiler.clone(), measured)?.quick(),
            )),
            estimates: Arc::new(Estimates::new(&compiler)),
            latest: Arc::default(),
            events,
        })
    }

    /// Makes the checks under way stale.
    pub fn cancel(&self) {
        self.latest.fetch_add(1, Ordering::Relaxed);
    }

    /// Whether the check with this number still counts.
    pub fn is_latest(&self, number: u64) -> bool {
        number == self.latest.load(Ordering::Relaxed)
    }

    /// Begins to check `source`. A pass is compared with the solutions of both stages.
    pub fn start(&self, exercise: &Exercise, previous: Option<Exercise>, source: Source) {
        let (checker, exercise) = (self.clone(), exercise.clone());
        let number = self.latest.load(Ordering::Relaxed);
        let started = thread::Builder::new().spawn(move || {
            let work = || checker.check(number, &exercise, previous.as_ref(), source);
            let outcome = panic::catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| {
                let name = &exercise.name;
                Err(anyhow!(
                    "Warpbook itself failed; `warpbook check {name}` shows where"
                ))
            });
            if let Err(error) = outcome {
                checker.send(number, Answer::Trouble(format!("{error:#}")));
            }
        });
        if let Err(error) = started {
            self.send(
                number,
                Answer::Trouble(format!("cannot start a thread: {error}")),
            );
        }
    }

    fn check(
        &self,
        number: u64,
        exercise: &Exercise,
        previous: Option<&Exercise>,
        source: Source,
    ) -> Result<()> {
        let task = exercise.task(source);
        let mut row = self.quick.check(&task)?;
        self.send(number, Answer::Verdict(Box::new(row.clone())));
        if row.is_right() && self.is_latest(number) {
            row = self.thorough.check(&task)?;
            self.send(number, Answer::Verdict(Box::new(row.clone())));
        }

        let session = (self.best_device.lock()).unwrap_or_else(PoisonError::into_inner);
        let on_gpu = !session.device().is_simulator();
        let gpu_has_a_say = on_gpu && (row.verdict == Verdict::Skipped || row.is_unsupported());
        if !self.is_latest(number) || !(row.verdict == Verdict::Pass || gpu_has_a_say) {
            return Ok(());
        }
        let solutions = [Some(exercise), previous].into_iter().flatten();
        let mut tasks: Vec<Task> = solutions.map(|it| it.task(it.solution.source())).collect();
        // The stage before is held to this one's goals, to show what the new idea changed.
        for other in &mut tasks {
            (other.stage.techniques).clone_from(&exercise.stage.techniques);
        }
        tasks.extend(on_gpu.then(|| task.clone()));
        let silent = ProgressBar::hidden();
        let mut rows = (session.report(exercise.chapter, Mode::Exercise, &tasks, &silent)?).stages;
        let row = rows.pop_if(|_| on_gpu).unwrap_or(row);
        let figures = comparison::describe(&row, &rows, &session.device().name);
        self.send(number, Answer::Verdict(Box::new(row)));
        if on_gpu {
            self.send(number, Answer::Comparison(figures));
            return Ok(());
        }
        let with = |more: &str| Answer::Comparison(format!("{}\n\n{more}", figures.trim_end()));
        self.send(number, with("Estimating the time on a card...\n"));
        // A handout has only the stub in the solution's place.
        let solution = rows[0].is_right().then_some(&tasks[0]);
        if self.is_latest(number) {
            self.send(number, with(&self.estimates.describe(&task, solution)));
        }
        Ok(())
    }

    fn send(&self, number: u64, answer: Answer) {
        // Nobody listens once the student has quit.
        let _ = self.events.send(Event::Answer(number, Box::new(answer)));
    }
}
