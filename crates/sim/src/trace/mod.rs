//! What a launch records only on request: which lanes ran each line, and what they touched.
//!
//! A kernel repeats a few [`Form`]s of request all over its arrays, so a step is only the number of
//! a form and the byte at which it starts. Serialised, these types are what `warpbook show` draws.

mod recording;
mod suspects;
mod tracer;

pub use recording::Recording;
pub(crate) use tracer::Tracer;

use crate::memory::Array;
use crate::{Counters, Module, Shape, Site};
use serde::Serialize;
use std::sync::Arc;
use suspects::Suspect;

/// The steps of one launch, as far as there was room for them.
#[derive(Clone, Debug, Serialize)]
pub struct Trace {
    kernel: String,
    shape: Shape,
    /// The other fields name a line by its place here. A library's kernel has none.
    sites: Vec<Option<Site>>,
    /// These cover the whole launch, even if the steps do not.
    #[serde(skip)]
    counts: Vec<(usize, Counters)>,
    arrays: Vec<TracedArray>,
    forms: Vec<Form>,
    blocks: Vec<TracedBlock>,
    suspects: Vec<Suspect>,
    is_cut: bool,
    is_unoptimised: bool,
    /// How much of its room it has used.
    #[serde(skip)]
    size: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
enum Memory {
    Global,
    Shared,
    Constant,
    /// A thread's own array, which is only ever there for a suspect.
    Local,
}

#[derive(Clone, Debug, Serialize)]
struct TracedArray {
    /// What tells it from any other, in all launches of a recording.
    #[serde(skip)]
    declaration: Arc<Array>,
    /// The same as a number, once the trace is in a recording.
    id: usize,
    name: String,
    memory: Memory,
    bytes: u32,
    /// The size of an element.
    element: u32,
    /// The length of each dimension, if it is declared with several.
    dimensions: Vec<u32>,
    /// The length of a row, if it is a matrix that the kernel sees as a flat array.
    columns: Option<usize>,
    /// How many bytes after the start of bank 0 a shared array begins.
    skew: u32,
}

/// What some lanes of a warp do on a line.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
struct Form {
    site: usize,
    lanes: u32,
    /// None if they only run the line.
    touch: Option<Touch>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
struct Touch {
    array: usize,
    verb: Verb,
    /// The bytes of each lane.
    bytes: u32,
    /// For each lane that takes part, how far it is from the step's start.
    offsets: Vec<u32>,
    /// The bank conflicts in shared memory, and the sectors elsewhere.
    cost: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
enum Verb {
    Reads,
    Writes,
    Updates,
}

#[derive(Clone, Debug, Serialize)]
struct TracedBlock {
    index: u64,
    /// The line of each barrier that the whole block has passed.
    barriers: Vec<usize>,
    runs: Vec<Run>,
}

/// A warp, the number of barriers behind it, and its steps until another warp took over.
#[derive(Clone, Debug, Serialize)]
struct Run(usize, usize, Vec<(usize, u32)>);

impl Trace {
    /// The counts of each line, which is given by its number in this trace.
    pub fn counts(&self) -> &[(usize, Counters)] {
        &self.counts
    }

    /// The lines that it names.
    pub fn sites(&self) -> impl Iterator<Item = &Site> {
        self.sites.iter().flatten()
    }

    /// Replaces each line, such as by the same under the name that the user has for its file.
    pub fn rename_sites(&mut self, rename: impl Fn(Option<&Site>) -> Option<Site>) {
        for site in &mut self.sites {
            *site = rename(site.as_ref());
        }
    }

    /// Takes the arrays' dimensions from the `-G` build, since the optimiser flattens them.
    pub fn adopt_dimensions(&mut self, unoptimised: &Module) {
        let declared = unoptimised.0.shared.iter().chain(&unoptimised.0.variables);
        for declared in declared.map(|it| &it.array).filter(|it| it.element > 0) {
            let is_it =
                |it: &&mut TracedArray| (&it.name, it.bytes) == (&declared.name, declared.bytes);
            for array in self.arrays.iter_mut().filter(is_it) {
                array.element = declared.element;
                array.dimensions = several(declared.dimensions.as_deref());
            }
        }
    }

    /// Makes matrices of the global arrays for whose names `columns` gives the length of a row.
    pub fn set_rows(&mut self, columns: impl Fn(&str) -> Option<usize>) {
        let is_global = |it: &&mut TracedArray| it.memory == Memory::Global;
        for array in self.arrays.iter_mut().filter(is_global) {
            array.columns = columns(&array.name).filter(|&it| it > 0);
        }
    }
}

/// The lengths of an array's dimensions, if there are several and all are known.
fn several(lengths: Option<&[u32]>) -> Vec<u32> {
    let lengths = lengths.filter(|it| it.len() > 1 && !it.contains(&0));
    lengths.unwrap_or_default().to_vec()
}
