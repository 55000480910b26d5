//! A simulator that poses as a card, and leaves it to a [`Sampler`] which blocks of a launch run.

use std::{
    ops::Range,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use warpbook_sim::{
    Module,
    excerpt::{Excerpt, Transcript},
};

use crate::{Properties, Shape};

/// Hears of all work that a card would do.
pub trait Sampler: Send {
    /// The card to pose as.
    fn properties(&self) -> Properties;

    /// How many blocks of the kernel with this mangled name one multiprocessor holds.
    fn resident_blocks(&self, symbol: &str, threads: u32, dynamic_shared: u32) -> u32;

    /// Forgets the work so far, since what counts begins now.
    fn restart(&mut self);

    /// Takes the next piece of work. Pieces are numbered from 0. This one waits for those in
    /// `after`, or without that for all. An error says why going on is of no use.
    fn add(&mut self, work: Work, after: Option<&[usize]>) -> Result<(), String>;
}

/// A sampler that a simulator and its owner both use.
#[derive(Clone)]
pub struct SharedSampler(pub Arc<Mutex<dyn Sampler>>);

impl SharedSampler {
    /// The sampler, for this thread alone.
    pub fn lock(&self) -> MutexGuard<'_, dyn Sampler + 'static> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A piece of a card's work.
pub enum Work<'a> {
    /// A kernel.
    Launch(Launch<'a>),
    /// Setting so many bytes.
    Fill(u64),
    /// Moving so many bytes.
    Copy(Route, u64),
}

/// A launch of which nothing has run yet.
pub struct Launch<'a> {
    /// The kernel's name in the source.
    pub name: &'a str,
    /// Its mangled name.
    pub symbol: &'a str,
    /// The code that it is in.
    pub module: &'a Module,
    /// Its grid, block and dynamic shared memory.
    pub shape: Shape,
    /// The bytes of each argument.
    pub arguments: &'a [Vec<u8>],
    /// Whether a graph launches it.
    pub is_in_graph: bool,
    /// The way to run it.
    pub blocks: &'a mut dyn Blocks,
}

/// A launch's blocks, and the memory that they work on.
pub trait Blocks {
    /// Runs one.
    fn run(&mut self, excerpt: Excerpt) -> Transcript;

    /// What an array in a transcript has of this range, if it is a buffer.
    fn peek(&self, array: u32, range: Range<usize>) -> Vec<u8>;
}

/// The way that bytes take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// From ordinary host memory to the card.
    Send,
    /// The other way, which the host waits for.
    Fetch,
    /// From pinned memory to the card.
    Upload,
    /// From the card to pinned memory.
    Download,
    /// Within the card.
    Within,
    /// Managed pages, moved ahead of their use.
    Prefetch,
    /// Managed pages, moved when a kernel touches them.
    Fault,
}
