//! The key that draws the student's file, as `warpbook show` does, and opens the page in a browser.

use std::{
    panic::{self, AssertUnwindSafe},
    path::PathBuf,
    sync::mpsc::Sender,
    thread::{self, JoinHandle},
};

use anyhow::{Result, anyhow};
use warpbook_course::{Settings, Workbook};

use super::Event;
use crate::{exercise::Exercise, show};

/// From the workbook's folder. Each page takes the place of the last.
const FILE: &str = ".warpbook/show.html";

/// Draws one page at a time, in the background.
pub struct Painter {
    events: Sender<Event>,
    work: Option<JoinHandle<()>>,
}

impl Painter {
    /// A painter that tells `events` when a page is done.
    pub fn new(events: Sender<Event>) -> Self {
        Self { events, work: None }
    }

    /// Begins to draw, unless it is at work already. Gives what to tell the student meanwhile.
    pub fn start(&mut self, exercise: &Exercise, workbook: &Workbook) -> String {
        if self.work.as_ref().is_none_or(JoinHandle::is_finished) {
            let (events, exercise, workbook) =
                (self.events.clone(), exercise.clone(), workbook.clone());
            let started = thread::Builder::new().spawn(move || {
                let outcome = panic::catch_unwind(AssertUnwindSafe(|| draw(&exercise, &workbook)));
                let outcome = outcome.unwrap_or_else(|_| Err(anyhow!("Warpbook itself failed")));
                // Nobody listens once the student has quit.
                let _ = events.send(Event::Picture(announce(outcome)));
            });
            match started {
                Ok(work) => self.work = Some(work),
                Err(error) => return announce(Err(error.into())),
            }
        }
        "Drawing the page...".to_owned()
    }
}

fn draw(exercise: &Exercise, workbook: &Workbook) -> Result<PathBuf> {
    let (task, path) = (
        exercise.task(exercise.read(workbook)?),
        workbook.root()?.join(FILE),
    );
    show::of_stage(exercise, &task, Settings::default())?.write(&path)?;
    Ok(path)
}

/// Over SSH there is no browser to start, so the path is given in any case.
fn announce(outcome: Result<PathBuf>) -> String {
    match outcome {
        Ok(path) if opener::open_browser(&path).is_ok() => {
            format!("If no browser shows the page, open {}", path.display())
        }
        Ok(path) => format!("No browser would start. The page is {}", path.display()),
        Err(error) => format!("There is no page: {error:#}"),
    }
}
