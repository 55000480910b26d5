//! Running one block of a grid, and writing down all that its warps do.
//!
//! Nothing is checked meanwhile, and nothing is concluded here. Whoever asks for a [`Transcript`] chooses
//! the blocks, and reads each event's instruction in the module's [listing](crate::Module::listing).

mod leap;
mod listing;

pub use leap::Leap;
pub use listing::{Deed, Step, Storage, Word};

use crate::execute::Core;
use crate::fault::{Flow, Limit};
use crate::lanes;
use crate::listen::{Action, Event, Issue};
use crate::memory::{Home, Request};
use crate::program::{Location, Program, Role};
use crate::schedule::Scheduler;
use crate::thread::ClusterIndex;
use crate::warp::{Path, Warp};
use leap::{Loop, Turn};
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
    /// For each step that has turned out to be the head of a loop, that loop.
    loops: Vec<Option<Box<Loop>>>,
    /// Whether the next instruction begins another turn of its loop.
    has_turned: bool,
    /// For each step, its last request and the place of that one's pattern.
    latest: Vec<Option<(Request, u32)>>,
    transcript: Transcript,
}

impl Scribe {
    pub fn new(program: &Arc<Program>, warps: usize) -> Box<Scribe> {
        let steps = program.functions.iter().map(|it| it.code.len()).sum();
        Box::new(Scribe {
            program: program.clone(),
            starts: listing::starts(program, |function| function.code.len()),
            loops: (0..steps).map(|_| None).collect(),
            has_turned: false,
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
        let step = start + place(&function.code, instruction) as u32;
        self.transcript.warps[issue.warp.0].events.push(step);
        if let (false, Some(entered)) = (
            std::mem::take(&mut self.has_turned),
            &mut self.loops[step as usize],
        ) {
            entered.enter(issue.warp.0);
        }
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

    /// A path has come back to the head of a loop, and is about to run.
    #[inline(never)]
    pub fn turn(&mut self, warp: &mut Warp, path: &Path, excerpt: Excerpt) {
        let (frame, warps) = (&mut warp.frames[path.frame], &mut self.transcript.warps);
        let start = self.starts[place(&self.program.functions, frame.function)];
        let turn = Turn {
            program: &self.program,
            frame,
            head: path.at,
            warp: warp.index.0,
            lanes: path.lanes,
            event: warps[warp.index.0].events.len() as u32,
        };
        let this = self.loops[start as usize + path.at]
            .get_or_insert_with(|| Box::new(Loop::new(warps.len())));
        let leap = this.turn(turn, excerpt.loop_work / warps.len() as u64);
        warps[warp.index.0].leaps.extend(leap);
        self.has_turned = true;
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
    if core.plan.scene.program.has_pipelines || core.plan.clusters.size() > 1 {
        return Err(Limit::Excerpt.at(Location::default()));
    }
    let mut scheduler = Scheduler::new(std::iter::once(ClusterIndex(excerpt.block)));
    while core.budget.spent() < excerpt.work && scheduler.advance(core)? {}
    if let Some(scribe) = &mut core.listeners.scribe {
        (scribe.transcript.has_ended, scribe.transcript.work) =
            (scheduler.ended() > 0, core.budget.spent());
    }
    Ok(scheduler.ended())
}
