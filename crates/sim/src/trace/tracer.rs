//! The listener that makes a launch's [`Trace`].

use super::{Form, Memory, Run, Touch, Trace, TracedArray, TracedBlock, Verb, several};
use crate::launch::Plan;
use crate::listen::{Action, Event, Issue, Synchronisation};
use crate::memory::{Array, Home, Seat};
use crate::program::{Line, Location, Op, Role};
use crate::ptx::Space;
use crate::thread::{BlockIndex, WarpIndex};
use crate::{Profile, Site, fault::Scene};
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

/// The room that something new takes, where a step takes 1. A form takes 1 more for each lane.
const RUN_SIZE: u32 = 1;
const ENTRY_SIZE: u32 = 8;

/// The block in a seat.
#[derive(Default)]
struct Seated {
    /// Its place in the trace.
    place: usize,
    /// Each warp, line and set of lanes that has been recorded since the last barrier.
    visits: HashSet<(usize, Line, u32)>,
    /// The line of the barrier that was reached last.
    barrier: Line,
}

pub struct Tracer {
    pub(super) trace: Trace,
    room: u32,
    scene: Scene,
    /// What a block has of each of the program's shared arrays.
    shared: Vec<Arc<Array>>,
    seats: Vec<Seated>,
    /// The seat of the running block.
    seat: usize,
    sites: HashMap<Option<Site>, usize>,
    lines: HashMap<Line, usize>,
    /// By the address of its declaration, which the trace keeps from being reused.
    arrays: HashMap<usize, usize>,
    forms: HashMap<Form, usize>,
}

impl Tracer {
    /// One for this launch, if it has been asked for.
    pub fn for_plan(plan: &Plan) -> Option<Box<Tracer>> {
        let room = plan.terms.survey.trace?;
        let trace = Trace {
            kernel: plan.scene.kernel().name.clone(),
            shape: plan.scene.shape,
            sites: Vec::new(),
            counts: Vec::new(),
            arrays: Vec::new(),
            forms: Vec::new(),
            blocks: Vec::new(),
            suspects: Vec::new(),
            is_cut: room == 0,
            is_unoptimised: plan.scene.program.is_unoptimised,
            size: 0,
        };
        Some(Box::new(Tracer {
            trace,
            room,
            scene: plan.scene.clone(),
            shared: plan.shared.clone(),
            seats: Vec::new(),
            seat: 0,
            sites: HashMap::new(),
            lines: HashMap::new(),
            arrays: HashMap::new(),
            forms: HashMap::new(),
        }))
    }

    /// Whether it still takes steps. For as long as it does, it must hear of all blocks.
    #[inline(always)]
    pub fn is_recording(&self) -> bool {
        !self.trace.is_cut
    }

    /// Whether that may be the launch that it traces.
    pub(super) fn is_of(&self, other: &Scene) -> bool {
        Arc::ptr_eq(&self.scene.program, &other.program)
            && (self.scene.kernel, self.scene.shape) == (other.kernel, other.shape)
    }

    pub fn start_block(&mut self, seat: &Seat, block: BlockIndex) {
        if !self.take_room(ENTRY_SIZE) {
            return;
        }
        let seats = self.seats.len().max(seat.number + 1);
        self.seats.resize_with(seats, Seated::default);
        self.seats[seat.number] = Seated {
            place: self.trace.blocks.len(),
            ..Seated::default()
        };
        self.trace.blocks.push(TracedBlock {
            index: block.0,
            barriers: Vec::new(),
            runs: Vec::new(),
        });
    }

    pub fn resume_block(&mut self, seat: &Seat) {
        self.seat = seat.number;
    }

    /// A line is recorded once for each set of lanes that runs it between two barriers.
    #[inline(never)]
    pub fn instruction(&mut self, issue: Issue) {
        if !self.is_recording() || issue.instruction.opcode.is_none() {
            return;
        }
        let seated = &mut self.seats[self.seat];
        let lanes = match issue.instruction.op {
            // Its guard only says where the lanes go.
            Op::Branch(_) => issue.present,
            Op::Barrier(_) => {
                seated.barrier = issue.line;
                issue.executing
            }
            _ => issue.executing,
        };
        let visit = (issue.warp.0, issue.line, lanes.mask());
        if !lanes.is_empty() && seated.visits.insert(visit) {
            let form = Form {
                site: self.line(issue.line),
                lanes: lanes.mask(),
                touch: None,
            };
            self.step(issue.warp, form, 0);
        }
    }

    #[inline(never)]
    pub fn access(&mut self, event: &Event) {
        let Home::Stored(_, space) = event.home else {
            return;
        };
        if !self.is_recording() || event.access.role == Role::Observation {
            return;
        }
        let request = event.request;
        let (memory, cost) = match space {
            Space::Shared => (Memory::Shared, request.bank_conflicts()),
            Space::Constant => (Memory::Constant, request.sectors()),
            _ => (Memory::Global, request.sectors()),
        };
        let lanes = request.lanes.into_iter();
        let touch = Touch {
            array: self.array(event.array, memory, request.bytes),
            verb: match event.action {
                Action::Read | Action::Test { .. } => Verb::Reads,
                Action::Write { .. } | Action::Copy { .. } => Verb::Writes,
                Action::Update { .. } | Action::Arrive { .. } => Verb::Updates,
            },
            bytes: request.bytes,
            offsets: lanes.map(|it| request.offset(it) - request.start).collect(),
            cost,
        };
        let form = Form {
            site: self.line(event.here.location.line),
            lanes: request.lanes.mask(),
            touch: Some(touch),
        };
        self.step(event.here.warp, form, request.start);
    }

    pub fn synchronisation(&mut self, step: Synchronisation) {
        if matches!(step, Synchronisation::Barrier(_)) && self.take_room(1) {
            let site = self.line(self.seats[self.seat].barrier);
            let seated = &mut self.seats[self.seat];
            seated.visits.clear();
            self.trace.blocks[seated.place].barriers.push(site);
        }
    }

    pub fn finish(mut self, profile: &Profile) -> Trace {
        for (site, &counters) in &profile.lines {
            let site = self.site(Some(site.clone()));
            self.trace.counts.push((site, counters));
        }
        self.trace
    }

    fn step(&mut self, warp: WarpIndex, form: Form, start: u32) {
        let known = self.forms.get(&form).copied();
        let lanes = form.touch.as_ref().map_or(0, |it| it.offsets.len() as u32);
        if !self.take_room(1 + known.map_or(ENTRY_SIZE + lanes, |_| 0)) {
            return;
        }
        let number = known.unwrap_or_else(|| {
            self.forms.insert(form.clone(), self.trace.forms.len());
            self.trace.forms.push(form);
            self.trace.forms.len() - 1
        });
        let block = &mut self.trace.blocks[self.seats[self.seat].place];
        let now = (warp.0, block.barriers.len());
        match block.runs.last_mut() {
            Some(Run(warp, phase, steps)) if (*warp, *phase) == now => steps.push((number, start)),
            _ => {
                block.runs.push(Run(now.0, now.1, vec![(number, start)]));
                self.trace.size += RUN_SIZE;
            }
        }
    }

    /// Once something has not fitted nothing more does, so that the trace has no holes.
    fn take_room(&mut self, size: u32) -> bool {
        self.trace.is_cut |= self.trace.size + size > self.room;
        self.trace.size += size * u32::from(self.is_recording());
        self.is_recording()
    }

    /// The number in the trace of one of the program's lines.
    pub(super) fn line(&mut self, line: Line) -> usize {
        if let Some(&known) = self.lines.get(&line) {
            return known;
        }
        let number = self.site(self.scene.site(Location::at(line)));
        self.lines.insert(line, number);
        number
    }

    fn site(&mut self, site: Option<Site>) -> usize {
        *self.sites.entry(site).or_insert_with_key(|site| {
            self.trace.sites.push(site.clone());
            self.trace.sites.len() - 1
        })
    }

    /// The number in the trace of an array, to which an access of `width` bytes went.
    pub(super) fn array(&mut self, array: &Arc<Array>, memory: Memory, width: u32) -> usize {
        let entry = self.arrays.entry(Arc::as_ptr(array).addr());
        *entry.or_insert_with(|| {
            let shared = self.shared.iter().position(|it| Arc::ptr_eq(it, array));
            self.trace.size += ENTRY_SIZE;
            self.trace.arrays.push(TracedArray {
                declaration: array.clone(),
                id: 0,
                name: array.name.clone(),
                memory: shared.map_or(memory, |_| Memory::Shared),
                bytes: array.bytes,
                element: array.element_bytes(width),
                dimensions: several(array.dimensions.as_deref()),
                columns: None,
                skew: shared.map_or(0, |it| self.scene.program.shared[it].phase % 128),
            });
            self.trace.arrays.len() - 1
        })
    }
}
