//! Running one block of a grid, and writing down all that its warps do.
//!
//! Nothing is checked meanwhile, and nothing is concluded here. Whoever asks for a [`Transcript`] chooses
//! the blocks, and reads each event's instruction in the module's [listing](crate::Module::listing).

mod leap;
mod listing;
mod scribe;

pub use leap::Leap;
pub use listing::{Deed, Step, Storage, Word};
pub(crate) use scribe::Scribe;

use crate::Machine;
use crate::execute::Core;
use crate::fault::Flow;
use crate::memory::address::{self, Area};
use crate::schedule::Scheduler;
use crate::thread::BlockIndex;
use std::collections::BTreeMap;
use std::ops::Range;

/// The part of a launch to write down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Excerpt {
    /// The block's number. Numbers run along x first, then y, then z. The rest of its cluster runs too.
    pub block: u64,
    /// The block is cut off after about so many instructions.
    pub work: u64,
    /// Its warps [leap](Leap) over the rest of a loop in which they have taken about so many.
    pub loop_work: u64,
}

impl Excerpt {
    /// An excerpt with these fields.
    pub fn new(block: u64, work: u64, loop_work: u64) -> Excerpt {
        Excerpt {
            block,
            work,
            loop_work,
        }
    }
}

/// What one block did.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Transcript {
    /// Each warp's part.
    pub warps: Vec<WarpTranscript>,
    /// The patterns that its touches refer to.
    pub patterns: Vec<LanePattern>,
    /// The size of each array that it touched.
    pub array_bytes: BTreeMap<(Storage, u32), u32>,
    /// Whether it came to its end.
    pub has_ended: bool,
    /// The instructions that it took, counted as [`Excerpt::work`] counts them.
    pub work: u64,
    /// The mistake that stopped it, if one did.
    pub fault: Option<String>,
}

/// What one warp did, in order.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct WarpTranscript {
    /// Each step that it came to, as a place in the listing.
    pub events: Vec<u32>,
    /// Its accesses to memory.
    pub touches: Vec<Touch>,
    /// The turns of long loops that it left out.
    pub leaps: Vec<Leap>,
}

/// One request to one array.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Touch {
    /// The number of its event.
    pub event: u32,
    /// The kind of memory.
    pub storage: Storage,
    /// The array's number, which for a buffer is the same in every launch.
    pub array: u32,
    /// Its lowest byte in the array.
    pub start: u32,
    /// Its place in [`Transcript::patterns`].
    pub pattern: u32,
    /// Whether it only reads.
    pub is_read: bool,
    /// How many of its lanes have left memory with another value.
    pub alterations: u8,
}

/// How the addresses of a request lie to each other.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct LanePattern {
    /// A bit for each lane that takes part.
    pub lanes: u32,
    /// The bytes of each.
    pub bytes: u32,
    /// How far each lane's first byte is above the lowest.
    pub offsets: [u32; 32],
}

/// The [number](Touch::array) of the buffer that a pointer leads into, and the byte there.
pub fn target_of(pointer: u64) -> Option<(u32, u32)> {
    let (Area::Buffer, slot) = address::split(pointer)? else {
        return None;
    };
    let byte = pointer.checked_sub(address::base(Area::Buffer, slot))?;
    Some((slot as u32, byte.try_into().ok()?))
}

impl Machine {
    /// The bytes of a range that the array of this [number](Touch::array) has, if it is a buffer.
    pub fn peek(&self, array: u32, range: Range<usize>) -> Vec<u8> {
        let Some(store) = self.buffers.get(array as usize) else {
            return Vec::new();
        };
        let end = range.end.min(store.array.bytes as usize);
        let mut bytes = vec![0; end.saturating_sub(range.start)];
        store.read(end - bytes.len()..end, &mut bytes);
        bytes
    }
}

/// Runs the excerpt's block until it ends or its work is done. Tells how many blocks have ended.
pub(crate) fn run(core: &mut Core, excerpt: Excerpt) -> Flow<u64> {
    let cluster = core.plan.clusters.around(BlockIndex(excerpt.block));
    let mut scheduler = Scheduler::new(std::iter::once(cluster));
    while core.budget.spent() < excerpt.work && scheduler.advance(core)? {}
    if let Some(scribe) = &mut core.listeners.scribe {
        scribe.close(scheduler.ended() > 0, core.budget.spent());
    }
    Ok(scheduler.ended())
}
