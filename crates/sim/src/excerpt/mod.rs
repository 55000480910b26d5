//! Running one block of a grid, and writing down all that its warps do.
//!
//! Nothing is checked meanwhile, and nothing is concluded here. Whoever asks for a [`Transcript`] chooses
//! the blocks, and reads each event's instruction in the module's [listing](crate::Module::listing).

mod listing;

pub use listing::{Deed, Step, Storage, Word};

use crate::execute::Core;
use crate::fault::Flow;
use crate::lanes;
use crate::listen::{Action, Event, Issue};
use crate::memory::{Home, Request};
use crate::program::{Program, Role};
use crate::schedule::Scheduler;
use crate::thread::BlockIndex;
use std::collections::BTreeMap;
use std::sync::Arc;

/// The part of a launch to write down.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Excerpt {
    /// The block's number. Numbers run along x first, then y, then z.
    pub block: u64,
    /// The block is cut off after about so many instructions.
    pub work: u64,
}

impl Excerpt {
    /// An excerpt with these fields.
    pub fn new(block: u64, work: u64) -> Excerpt {
        Excerpt { block, work }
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
    /// For each event that compares two values, its number and what its first lane compared.
    pub comparisons: Vec<(u32, [u64; 2])>,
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

/// The listener that makes a [`Transcript`].
pub(crate) struct Scribe {
    program: Arc<Program>,
    /// Where each function begins in the listing.
    starts: Vec<u32>,
    /// For each of the program's opcodes, whether it compares.
    compares: Vec<bool>,
    /// For each step, its last request and the place of that one's pattern.
    latest: Vec<Option<(Request, u32)>>,
    transcript: Transcript,
}

impl Scribe {
    pub fn new(program: &Arc<Program>, warps: usize) -> Box<Scribe> {
        let steps = program.functions.iter().map(|it| it.code.len()).sum();
        let opcodes = program.opcodes.iter();
        Box::new(Scribe {
            program: program.clone(),
            starts: listing::starts(program, |function| function.code.len()),
            compares: opcodes.map(|it| it.starts_with("setp")).collect(),
            latest: vec![None; steps],
            transcript: Transcript {
                warps: vec![WarpTranscript::default(); warps],
                ..Transcript::default()
            },
        })
    }

    #[inline(never)]
    pub fn instruction(&mut self, issue: Issue) {
        let (function, instruction) = (issue.frame.function, issue.instruction);
        let start = self.starts[place(&self.program.functions, function)];
        let warp = &mut self.transcript.warps[issue.warp.0];
        if instruction
            .opcode
            .is_some_and(|it| self.compares[it as usize])
            && !issue.executing.is_empty()
            && let [a, a_high, b, b_high, ..] = *instruction.inputs
        {
            let word = |register: u32| issue.frame[register].values[issue.executing.first()];
            let values = [(a, a_high), (b, b_high)];
            let values = values.map(|(low, high)| lanes::join(word(low), word(high)));
            warp.comparisons.push((warp.events.len() as u32, values));
        }
        let step = start + place(&function.code, instruction) as u32;
        warp.events.push(step);
    }

    #[inline(never)]
    pub fn access(&mut self, event: &Event) {
        let (transcript, request) = (&mut self.transcript, event.request);
        let warp = &mut transcript.warps[event.here.warp.0];
        let (Some(&step), false) = (warp.events.last(), event.access.role == Role::Observation)
        else {
            return;
        };
        let (storage, array) = match event.home {
            Home::Stored(id, space) => (Storage::of(space), id.0 as u32),
            Home::Local { frame, array } => (Storage::Local, (frame << 10 | array) as u32),
        };
        let pattern = match &self.latest[step as usize] {
            Some((last, pattern)) if last.has_pattern_of(request) => *pattern,
            _ => {
                let pattern = transcript.patterns.len() as u32;
                transcript.patterns.push(LanePattern {
                    lanes: request.lanes.mask(),
                    bytes: request.bytes,
                    offsets: lanes::row(|lane| request.offset(lane) - request.start),
                });
                self.latest[step as usize] = Some((request.clone(), pattern));
                pattern
            }
        };
        transcript
            .array_bytes
            .insert((storage, array), event.array.bytes);
        warp.touches.push(Touch {
            event: warp.events.len() as u32 - 1,
            storage,
            array,
            start: request.start,
            pattern,
            is_read: matches!(event.action, Action::Read | Action::Test { .. }),
        });
    }

    pub fn finish(self) -> Transcript {
        self.transcript
    }
}

/// The index of an `item` that is one of `items`.
fn place<T>(items: &[T], item: &T) -> usize {
    (std::ptr::from_ref(item).addr() - items.as_ptr().addr()) / size_of::<T>()
}

/// Runs the excerpt's block until it ends or its work is done. Tells how many blocks have ended.
pub(crate) fn run(core: &mut Core, excerpt: Excerpt) -> Flow<u64> {
    let mut scheduler = Scheduler::new(std::iter::once(BlockIndex(excerpt.block)));
    while core.budget.spent() < excerpt.work && scheduler.advance(core)? {}
    if let Some(scribe) = &mut core.listeners.scribe {
        (scribe.transcript.has_ended, scribe.transcript.work) =
            (scheduler.ended() > 0, core.budget.spent());
    }
    Ok(scheduler.ended())
}
