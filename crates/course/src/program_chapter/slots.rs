//! Fitting stages that are read at run time into a [`Chapter`].

use std::sync::{
    OnceLock,
    atomic::{AtomicUsize, Ordering},
};

use anyhow::{Context, Result};

use crate::{Chapter, Stage};

const MOST_CHAPTERS: usize = 64;

/// A [`Chapter`] gets its stages from a plain function, which can hold no data. So each chapter
/// that is read at run time takes one of these slots, and the function that reads that slot.
static SLOTS: [OnceLock<Vec<Stage>>; MOST_CHAPTERS] = [const { OnceLock::new() }; MOST_CHAPTERS];

macro_rules! readers {
    ($($slot:literal)*) => { [$(|| SLOTS[$slot].get().cloned().unwrap_or_default()),*] };
}

const READERS: [fn() -> Vec<Stage>; MOST_CHAPTERS] = readers!(
    0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32 33 34 35
    36 37 38 39 40 41 42 43 44 45 46 47 48 49 50 51 52 53 54 55 56 57 58 59 60 61 62 63
);

/// A chapter with these stages, which lasts as long as the process.
pub(crate) fn chapter(name: &str, about: String, stages: Vec<Stage>) -> Result<&'static Chapter> {
    static TAKEN: AtomicUsize = AtomicUsize::new(0);
    let slot = TAKEN.fetch_add(1, Ordering::Relaxed);
    let reader = READERS.get(slot);
    let reader =
        reader.with_context(|| format!("the limit is {MOST_CHAPTERS} program chapters"))?;
    SLOTS[slot].get_or_init(|| stages);
    Ok(Box::leak(Box::new(Chapter {
        name: name.to_owned().leak(),
        about: about.leak(),
        stages: *reader,
    })))
}
