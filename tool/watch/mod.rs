//! Watch mode: shows one stage, and checks it on every save.

mod checker;
mod comparison;
mod estimates;
mod picture;
mod saves;
mod terminal;
mod view;

use std::{
    sync::mpsc::{self, RecvTimeoutError},
    time::Duration,
};

use anyhow::{Context, Result};
use crossterm::event::KeyCode;
use warpbook_course::{Row, Verdict};

use crate::{
    exercise::{self, Exercise},
    lesson::Lesson,
    progress::Progress,
};
use checker::{Answer, Checker};
use picture::Painter;
use saves::Saves;
use terminal::Terminal;

/// The options of watch mode.
#[derive(clap::Args)]
pub struct Arguments {
    /// Begin at this chapter or stage [default: the first unfinished one]
    #[arg(long, value_name = "CHAPTER[/STAGE]")]
    stage: Option<String>,
    /// Look for a save every MS milliseconds
    #[arg(
        long,
        value_name = "MS",
        default_value_t = 100,
        num_args = 0..=1,
        default_missing_value = "500",
        value_parser = clap::value_parser!(u64).range(10..=60_000)
    )]
    poll: u64,
    /// Check only when you press r
    #[arg(long, conflicts_with = "poll")]
    manual: bool,
}

/// Something that watch mode must answer.
enum Event {
    Key(KeyCode),
    Resized,
    Quit,
    /// News of the check with this number.
    Answer(u64, Box<Answer>),
    /// What has become of the page that was asked for.
    Picture(String),
}

/// What fills the middle of the screen.
#[derive(Clone, Copy, PartialEq)]
enum Page {
    Stage,
    Diff,
    /// All stages, with the cursor on this one.
    List(usize),
}

/// Where the check of the current file stands.
enum Outcome {
    Checking,
    Judged(Box<Row>),
    /// The file could not be checked at all.
    Trouble(String),
}

struct Watch {
    progress: Progress,
    checker: Checker,
    painter: Painter,
    manual: bool,
    exercise: Exercise,
    lesson: Lesson,
    saves: Saves,
    outcome: Outcome,
    /// The student's figures beside the solution's, after a pass.
    comparison: Option<String>,
    hints_shown: usize,
    /// Whether a hint is newer than the outcome, and so the thing to keep in sight.
    hint_is_newest: bool,
    /// A remark that lasts until the next key.
    notice: Option<String>,
    page: Page,
    /// The first line in sight, once the student has scrolled.
    scroll: Option<usize>,
}

/// Runs until the student quits.
pub fn run(arguments: &Arguments) -> Result<()> {
    let mut progress = Progress::find()?;
    let chosen = arguments
        .stage
        .as_deref()
        .map(exercise::select)
        .transpose()?;
    Terminal::must_exist()?;
    // A file that cannot be checked now says why once its stage is opened.
    let _ = progress.catch_up();
    let exercise = first_stage(&mut progress, chosen)?;

    // The compiler may need a download, which shows its progress on the ordinary screen.
    let (sender, events) = mpsc::channel();
    let mut watch = Watch {
        checker: Checker::new(sender.clone())?,
        painter: Painter::new(sender.clone()),
        manual: arguments.manual,
        lesson: Lesson::of(&exercise),
        exercise: exercise.clone(),
        saves: Saves::default(),
        outcome: Outcome::Checking,
        comparison: None,
        hints_shown: 0,
        hint_is_newest: false,
        notice: progress.damage.take(),
        page: Page::Stage,
        scroll: None,
        progress,
    };
    let terminal = Terminal::take_over(sender)?;
    watch.open(exercise);

    let mut top = terminal.draw(|width| watch.frame(width))?;
    loop {
        match events.recv_timeout(Duration::from_millis(arguments.poll)) {
            Ok(Event::Quit | Event::Key(KeyCode::Char('q'))) => break,
            Ok(Event::Key(key)) => watch.press(key, top),
            Ok(Event::Answer(number, answer)) => watch.hear(number, *answer),
            Ok(Event::Picture(news)) => watch.notice = Some(news),
            Ok(Event::Resized) => {}
            Err(RecvTimeoutError::Timeout) if watch.was_saved() => watch.check(),
            Err(RecvTimeoutError::Timeout) => continue,
            Err(RecvTimeoutError::Disconnected) => break,
        }
        top = terminal.draw(|width| watch.frame(width))?;
    }
    drop(terminal);
    warpbook_course::present::print(&(watch.progress.bar() + "\n"))
}

/// The first unfinished stage among those chosen, or else of the whole workbook.
fn first_stage(progress: &mut Progress, chosen: Option<Vec<Exercise>>) -> Result<Exercise> {
    let first = match &chosen {
        Some(chosen) => (chosen.iter())
            .filter(|it| it.is_in(&progress.workbook.settings))
            .find(|it| progress.verdict(it) != Some(Verdict::Pass))
            .or(chosen.first()),
        None => progress.first_unfinished().or(progress.exercises.last()),
    };
    let first =
        first.context("this workbook has no chapters; `warpbook update --help` adds one")?;
    first.must_be_in(&progress.workbook)?;
    Ok(first.clone())
}

impl Watch {
    fn open(&mut self, exercise: Exercise) {
        self.progress.go_to(&exercise);
        self.lesson = Lesson::of(&exercise);
        self.exercise = exercise;
        self.hints_shown = 0;
        self.show(Page::Stage);
        self.save();
        self.check();
    }

    fn was_saved(&mut self) -> bool {
        !self.manual
            && self
                .saves
                .settled(&self.exercise.read(&self.progress.workbook))
    }

    fn check(&mut self) {
        let source = self.exercise.read(&self.progress.workbook);
        self.saves.checked(&source);
        (self.comparison, self.hint_is_newest) = (None, false);
        self.checker.cancel();
        self.outcome = match source {
            Ok(source) => {
                self.checker.start(&self.exercise, self.previous(), source);
                Outcome::Checking
            }
            Err(error) => Outcome::Trouble(format!("{error:#}")),
        };
        if !matches!(self.page, Page::List(_)) {
            self.show(Page::Stage);
        }
    }

    fn hear(&mut self, number: u64, answer: Answer) {
        match answer {
            _ if !self.checker.is_latest(number) => {}
            Answer::Verdict(row) => {
                self.progress.record(&self.exercise, &row);
                self.outcome = Outcome::Judged(row);
                self.save();
            }
            Answer::Comparison(text) => self.comparison = Some(text),
            Answer::Trouble(cause) if self.passed() => self.comparison = Some(cause),
            Answer::Trouble(cause) => self.outcome = Outcome::Trouble(cause),
        }
    }

    /// Acts on a key. `top` is the first line in sight.
    fn press(&mut self, key: KeyCode, top: usize) {
        self.notice = None;
        let step = match key {
            KeyCode::Up | KeyCode::Char('k') => -1,
            KeyCode::Down | KeyCode::Char('j') => 1,
            KeyCode::PageUp => -10,
            KeyCode::PageDown | KeyCode::Char(' ') => 10,
            _ => 0,
        };
        match (self.page, key) {
            (Page::List(at), _) if step != 0 => {
                let last = self.progress.exercises.len() - 1;
                self.page = Page::List(at.saturating_add_signed(step).min(last));
            }
            _ if step != 0 => self.scroll = Some(top.saturating_add_signed(step)),
            (Page::List(at), KeyCode::Enter) => self.open(self.progress.exercises[at].clone()),
            (_, KeyCode::Esc)
            | (Page::List(_), KeyCode::Char('l'))
            | (Page::Diff, KeyCode::Char('d')) => self.show(Page::Stage),
            (_, KeyCode::Char('l')) => self.show(Page::List(self.position())),
            (_, KeyCode::Char('d')) if self.offers_diff() => self.show(Page::Diff),
            (_, KeyCode::Char('h')) => self.hint(),
            (_, KeyCode::Char('n')) => self.next(),
            (_, KeyCode::Char('s')) => {
                self.notice = Some(self.painter.start(&self.exercise, &self.progress.workbook));
            }
            (_, KeyCode::Char('r')) => self.check(),
            _ => {}
        }
    }

    fn hint(&mut self) {
        self.hints_shown = (self.hints_shown + 1).min(self.lesson.hints.len());
        self.hint_is_newest = true;
        self.show(Page::Stage);
    }

    fn next(&mut self) {
        let notice = match (
            self.progress.verdict(&self.exercise),
            self.progress.first_unfinished(),
        ) {
            (Some(Verdict::Pass | Verdict::Skipped), Some(next)) => return self.open(next.clone()),
            (_, None) => "That was the last unfinished stage.",
            _ => "This stage has not passed yet. To leave it for now, press l and pick another.",
        };
        self.notice = Some(notice.to_owned());
    }

    fn show(&mut self, page: Page) {
        (self.page, self.scroll) = (page, None);
    }

    fn save(&mut self) {
        if let Err(error) = self.progress.save() {
            self.notice = Some(format!("{error:#}"));
        }
    }

    fn position(&self) -> usize {
        let mut exercises = self.progress.exercises.iter();
        (exercises.position(|it| it.name == self.exercise.name)).unwrap_or(0)
    }

    /// The stage before this one in its chapter.
    fn previous(&self) -> Option<Exercise> {
        let before = self.progress.exercises[..self.position()].last();
        (before.filter(|it| it.chapter.name == self.exercise.chapter.name)).cloned()
    }

    fn row(&self) -> Option<&Row> {
        match &self.outcome {
            Outcome::Judged(row) => Some(row),
            Outcome::Checking | Outcome::Trouble(_) => None,
        }
    }

    fn passed(&self) -> bool {
        self.row().is_some_and(|row| row.verdict == Verdict::Pass)
    }

    fn offers_diff(&self) -> bool {
        self.passed() && self.progress.workbook.settings.solutions
    }
}
