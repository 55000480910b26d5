//! The listener that makes a launch's [`Profile`].

use crate::listen::{Action, Event, Haul, Issue, Occurrence};
use crate::memory::{ArrayId, Home, PerArray};
use crate::program::{Line, Program, Role};
use crate::ptx::Space;
use crate::{Counters, Profile};

pub struct Counts {
    lines: Vec<Counters>,
    opcodes: Vec<u64>,
    /// How many atomics each word of global memory has had.
    atomics: PerArray<Vec<u32>>,
}

impl Counts {
    pub fn new(program: &Program) -> Counts {
        Counts {
            lines: vec![Counters::default(); program.sites.len()],
            opcodes: vec![0; program.opcodes.len()],
            atomics: PerArray::default(),
        }
    }

    #[inline(always)]
    pub fn instruction(&mut self, issue: Issue) {
        if let Some(opcode) = issue.instruction.opcode {
            self.opcodes[opcode as usize] += u64::from(issue.executing.count());
            let counters = &mut self.lines[issue.line as usize];
            counters.instructions += 1;
            counters.thread_instructions += u64::from(issue.present.count());
        }
    }

    #[inline(always)]
    pub fn occurrence(&mut self, line: Line, occurrence: Occurrence) {
        let counters = &mut self.lines[line as usize];
        match occurrence {
            Occurrence::Divergence => counters.divergent_branches += 1,
            Occurrence::BarrierArrival => counters.barriers += 1,
            Occurrence::Shuffle => counters.shuffles += 1,
        }
    }

    #[inline(always)]
    pub fn access(&mut self, event: &Event) {
        let Home::Stored(array, space @ (Space::Global | Space::Shared)) = event.home else {
            return;
        };
        let (counters, request) = (
            &mut self.lines[event.here.location.line as usize],
            event.request,
        );
        match (event.action, space) {
            _ if event.access.role == Role::Observation => {}
            (Action::Read | Action::Test { .. }, Space::Global) => {
                counters.global_load_requests += 1;
                counters.global_load_sectors += u64::from(request.sectors());
            }
            (Action::Read | Action::Test { .. }, _) => {
                counters.shared_loads += 1;
                counters.bank_conflicts += u64::from(request.bank_conflicts());
            }
            (Action::Write { .. } | Action::Copy { .. }, Space::Global) => {
                counters.global_store_requests += 1;
                counters.global_store_sectors += u64::from(request.sectors());
            }
            (Action::Write { .. } | Action::Copy { .. }, _) => {
                counters.shared_stores += 1;
                counters.bank_conflicts += u64::from(request.bank_conflicts());
            }
            (Action::Update { .. } | Action::Arrive { .. }, _) => self.atomic(event, array, space),
        }
    }

    /// A bulk copy is no warp's request, so only its sectors count.
    pub fn bulk_copy(&mut self, line: Line, haul: Haul) {
        let counters = &mut self.lines[line as usize];
        counters.global_load_sectors += haul.loaded.sectors;
        counters.global_store_sectors += haul.stored.sectors;
    }

    /// Adds what another core has counted of other blocks.
    pub fn merge(&mut self, other: &Counts) {
        self.lines
            .iter_mut()
            .zip(&other.lines)
            .for_each(|(own, &more)| *own += more);
        self.opcodes
            .iter_mut()
            .zip(&other.opcodes)
            .for_each(|(own, more)| *own += more);
    }

    pub fn profile(&self, program: &Program) -> Profile {
        let mut profile = Profile::default();
        for (site, &counters) in program.sites.iter().zip(&self.lines) {
            profile.total += counters;
            if let Some(site) = site.as_ref().filter(|_| counters.instructions > 0) {
                *profile.lines.entry(site.clone()).or_default() += counters;
            }
        }
        let executed = program
            .opcodes
            .iter()
            .zip(&self.opcodes)
            .filter(|&(_, &count)| count > 0);
        profile.opcodes = executed
            .map(|(opcode, &count)| (opcode.clone(), count))
            .collect();
        profile
    }

    fn atomic(&mut self, event: &Event, array: ArrayId, space: Space) {
        let (counters, request) = (
            &mut self.lines[event.here.location.line as usize],
            event.request,
        );
        let threads = request.lanes.count();
        counters.atomic_collisions += u64::from(threads - request.places());
        if space == Space::Shared {
            counters.shared_atomics += u64::from(threads);
            return;
        }
        counters.global_atomics += u64::from(threads);
        let offsets = request.lanes.into_iter().map(|lane| request.offset(lane));
        self.heat(event.here.location.line, array, event.array.bytes, offsets);
    }

    /// Counts atomics towards the hottest address, given their offsets in an array of `bytes`.
    pub fn heat(
        &mut self,
        line: Line,
        array: ArrayId,
        bytes: u32,
        offsets: impl Iterator<Item = u32>,
    ) {
        let hits = self
            .atomics
            .get_or_insert_with(array, || vec![0; bytes.div_ceil(4) as usize]);
        let hottest = &mut self.lines[line as usize].hottest_atomic;
        for offset in offsets {
            let count = &mut hits[offset as usize / 4];
            *count = count.saturating_add(1);
            *hottest = (*hottest).max((*count).into());
        }
    }
}
