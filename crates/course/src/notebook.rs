//! The notes that are kept while a host function runs.

use std::{collections::HashMap, time::Duration};

use warpbook_device::{Device, Observations, Shape, Site};

use crate::{Detail, stopwatch::Lap};

/// Finds the line that last stored to a byte of an array.
pub(crate) type Writer = Box<dyn Fn(usize) -> Option<Site> + Send>;

/// What a host function did, on all its devices and streams.
#[derive(Default)]
pub(crate) struct Notebook {
    pub devices: Vec<Device>,
    /// The launch with the most threads.
    pub widest: Option<Shape>,
    /// The time of the uploads and downloads.
    pub copying: Duration,
    pub timed: Vec<Timed>,
    pub details: Vec<Detail>,
    pub notes: Vec<String>,
    /// For each downloaded array, by name.
    pub writers: HashMap<String, Writer>,
}

/// One piece of work that was repeated and timed.
pub(crate) struct Timed {
    /// Its name, if the stage has several.
    pub variant: String,
    pub laps: Vec<Lap>,
    /// What else the host code measured meanwhile.
    pub figures: Detail,
}

impl Notebook {
    pub(crate) fn enter_launch(&mut self, shape: Shape) {
        let threads = |shape: &Shape| -> u128 {
            let sides = shape.grid.iter().chain(&shape.block);
            sides.map(|&side| u128::from(side)).product()
        };
        self.widest = [shape].into_iter().chain(self.widest).max_by_key(threads);
    }

    pub(crate) fn enter_laps(&mut self, variant: &str, laps: Vec<Lap>, figures: Detail) {
        self.timed.push(Timed {
            variant: variant.to_owned(),
            laps,
            figures,
        });
    }

    /// What each simulator saw.
    pub(crate) fn observations(&self) -> impl Iterator<Item = Observations> {
        self.devices.iter().map(Device::take_observations)
    }
}
