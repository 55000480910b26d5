//! What a chapter gives to a run on the simulator, and what it learns besides the report.

use std::collections::BTreeMap;

use bytes::Bytes;
use warpbook_device::{
    Profile, Site,
    sampler::SharedSampler,
    sim::{Effort, Machine, Recording, Survey},
};

use crate::Chart;

/// One of the arrays that a generated `main` allocates for the student's function.
#[derive(Clone)]
#[non_exhaustive]
pub struct Array {
    /// Its size.
    pub bytes: usize,
    /// What it starts with, unless it starts unset.
    pub contents: Option<Bytes>,
}

impl Array {
    /// An array with these fields.
    pub fn new(bytes: usize, contents: Option<Vec<u8>>) -> Self {
        let contents = contents.map(Bytes::from);
        Self { bytes, contents }
    }
}

/// The terms of one run, and afterwards its outcome.
#[derive(Default)]
#[non_exhaustive]
pub struct Exam {
    /// The arrays that the program receives.
    pub arrays: Vec<Array>,
    /// How many instructions of a warp may pass with no block ending, if not the usual many.
    pub patience: Option<u64>,
    /// What to measure in each launch.
    pub survey: Survey,
    /// If there is one, the simulator poses as its card, and runs only the blocks that it chooses.
    /// An array's contents may then be short, and are repeated.
    pub sampler: Option<SharedSampler>,
    /// The counts of all launches together.
    pub profile: Profile,
    /// Each kernel's effort, by its name without template arguments.
    pub efforts: BTreeMap<String, Effort>,
    /// The launches' steps, if the survey asks for them.
    pub recording: Recording,
    /// If there is one, the copies, launches and waits go into it.
    pub chart: Option<Chart>,
    /// The arrays as the program returned them, if it came that far.
    pub returned: Option<Vec<Vec<u8>>>,
    /// Where the program has the arrays, once it has received them.
    pub(crate) addresses: Option<Vec<u64>>,
    /// The device's memory at the end.
    pub(crate) machine: Option<Machine>,
}

impl Exam {
    /// One that keeps a recording and a chart.
    pub fn recorded() -> Self {
        let mut exam = Self {
            chart: Some(Chart::default()),
            ..Self::default()
        };
        exam.survey.trace = Some(0);
        exam
    }

    /// The line of a kernel that last stored to a byte of an array on the device.
    pub fn writer(&self, array: usize, byte: usize) -> Option<Site> {
        let start = self.addresses.as_ref()?.get(array)?;
        self.machine
            .as_ref()?
            .last_writer(start.wrapping_add(byte as u64))
    }
}
