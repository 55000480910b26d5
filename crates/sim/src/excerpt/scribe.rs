//! The listener that makes a [`Transcript`].

use super::leap::{Loop, Turn};
use super::{Excerpt, LanePattern, Storage, Touch, Transcript, WarpTranscript, listing};
use crate::lanes;
use crate::launch::Plan;
use crate::listen::{Action, Event, Issue};
use crate::memory::swizzle::PIECE;
use crate::memory::{Home, Request, Seat};
use crate::program::{Op, Program, Role};
use crate::thread::BlockIndex;
use crate::warp::{Path, Warp};
use std::sync::Arc;

pub struct Scribe {
    program: Arc<Program>,
    excerpt: Excerpt,
    /// The seat of the excerpt's block, and whether it is that block's turn.
    seat: Option<usize>,
    is_listening: bool,
    /// Warps that hand work to one another by phases would lose count of them in a leap.
    may_leap: bool,
    /// Where each function begins in the listing.
    starts: Vec<u32>,
    /// For each step that has turned out to be the head of a loop, that loop.
    loops: Vec<Option<Box<Loop>>>,
    /// Whether the next instruction begins another turn of its loop.
    has_turned: bool,
    is_in_bulk_copy: bool,
    /// For each step, its last request and the place of that one's pattern.
    latest: Vec<Option<(Request, u32)>>,
    transcript: Transcript,
}

impl Scribe {
    pub fn for_plan(plan: &Plan) -> Option<Box<Scribe>> {
        let (excerpt, program) = (plan.terms.survey.excerpt?, &plan.scene.program);
        let steps = program.functions.iter().map(|it| it.code.len()).sum();
        Some(Box::new(Scribe {
            program: program.clone(),
            excerpt,
            seat: None,
            is_listening: false,
            may_leap: !program.has_pipelines && plan.clusters.size() == 1,
            starts: listing::starts(program, |function| function.code.len()),
            loops: (0..steps).map(|_| None).collect(),
            has_turned: false,
            is_in_bulk_copy: false,
            latest: vec![None; steps],
            transcript: Transcript {
                warps: vec![WarpTranscript::default(); plan.warps()],
                ..Transcript::default()
            },
        }))
    }

    pub fn start_block(&mut self, seat: &Seat, block: BlockIndex) {
        if block.0 == self.excerpt.block {
            self.seat = Some(seat.number);
        }
    }

    pub fn resume_block(&mut self, seat: &Seat) {
        self.is_listening = self.seat == Some(seat.number);
    }

    #[inline(never)]
    pub fn instruction(&mut self, issue: Issue) {
        if !self.is_listening {
            return;
        }
        let (function, instruction) = (issue.frame.function, issue.instruction);
        let start = self.starts[place(&self.program.functions, function)];
        let step = start + place(&function.code, instruction) as u32;
        self.transcript.warps[issue.warp.0].events.push(step);
        self.is_in_bulk_copy = matches!(instruction.op, Op::BulkCopy(_));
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
        let counts = event.access.role != Role::Observation || self.is_in_bulk_copy;
        let Some(&step) = warp.events.last().filter(|_| counts && self.is_listening) else {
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
                let make = if self.is_in_bulk_copy {
                    in_pieces
                } else {
                    by_lanes
                };
                transcript.patterns.push(make(request));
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
            alterations: event.action.altered().count() as u8,
        });
    }

    /// A path has come back to the head of a loop, and is about to run.
    #[inline(never)]
    pub fn turn(&mut self, warp: &mut Warp, path: &Path) {
        if !self.may_leap {
            return;
        }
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
        let leap = this.turn(turn, self.excerpt.loop_work / warps.len() as u64);
        warps[warp.index.0].leaps.extend(leap);
        self.has_turned = true;
    }

    pub fn close(&mut self, has_ended: bool, work: u64) {
        (self.transcript.has_ended, self.transcript.work) = (has_ended, work);
    }

    pub fn finish(self) -> Transcript {
        self.transcript
    }
}

fn by_lanes(request: &Request) -> LanePattern {
    LanePattern {
        lanes: request.lanes.mask(),
        bytes: request.bytes,
        offsets: lanes::row(|lane| request.offset(lane) - request.start),
    }
}

/// A bulk copy's request is one lane's, and far wider. It counts as if lanes took a piece each.
fn in_pieces(request: &Request) -> LanePattern {
    let count = request.bytes.div_ceil(PIECE);
    LanePattern {
        lanes: (1 << count) - 1,
        bytes: PIECE,
        offsets: lanes::row(|lane| lane as u32 % count * PIECE),
    }
}

/// The index of an `item` that is one of `items`.
fn place<T>(items: &[T], item: &T) -> usize {
    (std::ptr::from_ref(item).addr() - items.as_ptr().addr()) / size_of::<T>()
}
