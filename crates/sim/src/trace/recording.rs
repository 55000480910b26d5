//! The traces of a program's launches, and how they share the room that there is.

use super::Trace;
use std::collections::HashMap;
use std::sync::Arc;

/// The room of all launches together. A step takes one unit, which is at most 16 bytes of JSON.
const ROOM: u32 = 200_000;
/// Launches of a kernel that has run before get room only while more than this is left, so that a
/// loop of launches leaves some for the kernels after it.
const RESERVE: u32 = 60_000;
/// Of further launches, only the first with a finding is kept.
const MOST_LAUNCHES: usize = 64;

/// The traces of some launches, in their order.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Recording {
    /// The launches that were kept.
    pub launches: Vec<Trace>,
    /// How many others there were.
    pub left_out: usize,
    /// The number of each array, by the address of its declaration.
    ids: HashMap<usize, usize>,
}

impl Recording {
    /// The [`Survey::trace`](crate::Survey::trace) for the next launch: half of what is left.
    pub fn room_for(&self, kernel: &str) -> u32 {
        let left = ROOM.saturating_sub(self.launches.iter().map(|it| it.size).sum());
        match self.launches.iter().any(|it| it.kernel == kernel) {
            _ if self.launches.len() >= MOST_LAUNCHES => 0,
            true => left.saturating_sub(RESERVE) / 2,
            false => left / 2,
        }
    }

    /// Adds a launch of `kernel`. Gives its place among the launches, if it is kept.
    pub fn add(&mut self, kernel: &str, mut trace: Trace) -> Option<usize> {
        let place = self.launches.len();
        if place > MOST_LAUNCHES || place == MOST_LAUNCHES && trace.suspects.is_empty() {
            self.left_out += 1;
            return None;
        }
        kernel.clone_into(&mut trace.kernel);
        for array in &mut trace.arrays {
            let (address, next) = (Arc::as_ptr(&array.declaration).addr(), self.ids.len());
            array.id = *self.ids.entry(address).or_insert(next);
        }
        self.launches.push(trace);
        Some(place)
    }
}
