//! Running a kernel on the simulator, and making sense of what it did.

use std::time::Instant;

use warpbook_device::{
    Shape,
    sim::{self, Effects, Footprint, Kind, Mirror, Usage},
};

use super::Turn;
use crate::serve::{
    Health, Progress, Runtime,
    allocations::{Allocations, Space},
    call::{Outcome, Stop},
    client::{Client, FILLER},
    code::Code,
    mistakes,
    modules::Kernel,
};

/// Pinned memory up to this size can be reached through any pointer. A larger piece gets its mirror
/// only once it is a kernel's argument, since most are used for copies alone.
const ALWAYS_MIRRORED: usize = 16 << 20;

/// A rehearsal copies all memory and runs slow code, so only a kernel's first small launches get one.
const MOST_REHEARSALS: u32 = 2;
const MOST_BYTES_TO_REHEARSE: usize = 16 << 20;
const MOST_THREADS_TO_REHEARSE: u64 = 1 << 16;
/// The instructions of a warp that a rehearsal may take, shared out among its blocks.
const REHEARSAL_BUDGET: u64 = 1 << 21;

pub struct Launch {
    pub kernel: Kernel,
    pub name: String,
    pub shape: Shape,
    pub cluster: Option<[u32; 3]>,
    pub arguments: Vec<Vec<u8>>,
    pub is_cooperative: bool,
}

/// The program, as the simulator sees it during a launch.
pub(super) struct Bridge<'a, 'b> {
    pub client: &'a mut Client<'b>,
    pub allocations: &'a Allocations,
    pub progress: &'a mut dyn FnMut(u64),
    pub trouble: Option<Stop>,
}

impl sim::Host for Bridge<'_, '_> {
    fn mirror(&mut self, address: u64) -> Option<Mirror> {
        let allocation = self
            .allocations
            .around(address)
            .filter(|it| it.freed.is_none() && self.trouble.is_none())?;
        let buffer = allocation.buffer?;
        let contents = self
            .client
            .read_at(allocation.start, allocation.bytes as u64);
        let contents = contents.map_err(|stop| self.trouble = Some(stop)).ok()?;
        Some(Mirror::new(
            buffer,
            allocation.start,
            allocation.reach(),
            contents,
        ))
    }

    fn progress(&mut self, blocks: u64) {
        (self.progress)(blocks);
    }
}

fn product(size: [u32; 3]) -> u64 {
    size.map(u64::from).into_iter().fold(1, u64::saturating_mul)
}

impl Runtime<'_> {
    pub(super) fn launch(&mut self, launch: &Launch, turn: &Turn) -> Outcome {
        self.add_mirrors(launch)?;
        self.refresh_managed_variables(&launch.kernel)?;
        let mut call = sim::Call::new(
            &launch.kernel.module,
            &launch.kernel.registered.symbol,
            launch.shape,
            &launch.arguments,
        );
        call.cluster = launch.cluster;
        if launch.is_cooperative {
            call.workspace = self.machine.alloc("the grid's barrier", 4, 8)?;
            self.machine.fill(call.workspace, 8, 0)?;
        }
        if let Some(sampler) = self.exam.sampler.clone() {
            return self.sample_launch(&sampler, launch, call, turn);
        }
        let room = (self.exam.survey.trace).map(|_| self.exam.recording.room_for(&launch.name));
        call.survey.trace = room;
        let (rehearsed, rehearsal) = self.rehearse(launch, &call)?;
        call.patience = self.exam.patience.unwrap_or(call.patience);
        call.survey = self.exam.survey;
        call.survey.trace = room;
        let mut effects = self.simulate(launch, &call, sim::Machine::run)?;
        self.machine.free(call.workspace);

        let files = &self.build.files;
        let profile = std::mem::take(&mut effects.outcome.profile);
        let lines = profile.lines.iter();
        let lines = lines.filter_map(|(site, counts)| Some((files.site(site)?, *counts)));
        let profile = sim::Profile {
            lines: lines.collect(),
            ..profile
        };
        self.exam.profile.merge(&profile);
        let bare_name = launch.name.split('<').next().unwrap_or_default();
        *self.exam.efforts.entry(bare_name.to_owned()).or_default() += effects.effort;
        let record = crate::Launch {
            kernel: launch.name.clone(),
            grid: launch.shape.grid,
            block: launch.shape.block,
            site: turn
                .by
                .origin
                .site()
                .cloned()
                .unwrap_or_else(|| files.nowhere()),
            counters: profile.total,
            lines: profile.lines,
        };
        self.usage.launched(launch, &record.counters, turn.moment());
        self.printed += &effects.outcome.printed;
        // The trace must be of the build whose findings are reported.
        let rehearsal = rehearsal.filter(|_| !rehearsed.is_empty());
        if let Some(trace) = rehearsal.or(effects.trace.take()) {
            self.keep_trace(trace, launch, &record);
        }
        let ending = self.judge(&effects, rehearsed, &record, turn);
        for footprint in effects.footprints {
            let lines = footprint.lines.iter().map(|(site, _)| site.clone());
            self.last_launches
                .extend(lines.map(|site| (site, (record.spelling(), turn.by.origin.clone()))));
            self.follow(footprint, launch, turn)?;
        }
        self.journal.add_launch(record);
        ending
    }

    fn add_mirrors(&mut self, launch: &Launch) -> Outcome {
        let words = launch
            .arguments
            .iter()
            .flat_map(|it| it.as_chunks().0)
            .map(|it| u64::from_ne_bytes(*it));
        let passed =
            Vec::from_iter(words.filter_map(|it| Some(self.allocations.around(it)?.start)));
        for start in std::mem::take(&mut self.allocations.unmirrored) {
            match self
                .allocations
                .around(start)
                .filter(|it| it.freed.is_none() && it.buffer.is_none())
            {
                Some(it)
                    if it.space == Space::Managed
                        || it.bytes <= ALWAYS_MIRRORED
                        || passed.contains(&start) =>
                {
                    self.afford((self.machine.bytes_in_use() + it.bytes) as u64)?;
                    let buffer =
                        self.machine
                            .alloc_mirror(&it.name, it.element_bytes, it.bytes, FILLER)?;
                    self.allocations.add_mirror(start, buffer);
                }
                Some(_) => self.allocations.unmirrored.push(start),
                None => {}
            }
        }
        Ok(())
    }

    fn simulate(
        &mut self,
        launch: &Launch,
        call: &sim::Call,
        way: fn(&mut sim::Machine, &sim::Call, &mut dyn sim::Host) -> Effects,
    ) -> Outcome<Effects> {
        let (began, blocks) = (Instant::now(), product(launch.shape.grid));
        let mut tell = |ended| {
            if self.alarm.cause().is_some() {
                // This leaves the launch at once, for `serve_to_the_end`, and prints nothing.
                std::panic::resume_unwind(Box::new(()));
            }
            (self.progress)(Progress {
                kernel: &launch.name,
                ended,
                blocks,
                elapsed: began.elapsed(),
            })
        };
        let mut bridge = Bridge {
            client: &mut self.client,
            allocations: &self.allocations,
            progress: &mut tell,
            trouble: None,
        };
        let effects = way(&mut self.machine, call, &mut bridge);
        (bridge.progress)(blocks);
        bridge.trouble.map_or(Ok(effects), Err)
    }

    /// The mistakes that only the unoptimised build shows, such as an index past a local array.
    fn rehearse(
        &mut self,
        launch: &Launch,
        call: &sim::Call,
    ) -> Outcome<(Vec<sim::Finding>, Option<sim::Trace>)> {
        let blocks = product(launch.shape.grid);
        let count = self
            .modules
            .rehearsals
            .entry(launch.kernel.function)
            .or_default();
        let is_small = blocks.saturating_mul(product(launch.shape.block))
            <= MOST_THREADS_TO_REHEARSE
            && self.machine.bytes_in_use() <= MOST_BYTES_TO_REHEARSE;
        if !is_small || *count == MOST_REHEARSALS {
            return Ok(Default::default());
        }
        *count += 1;
        let Some(module) = self.unoptimised(&launch.kernel) else {
            return Ok(Default::default());
        };
        let mut call = call.clone();
        (call.module, call.patience) = (&module, REHEARSAL_BUDGET / blocks);
        let effects = self.simulate(launch, &call, sim::Machine::rehearse)?;
        let mut findings = effects.outcome.findings;
        findings.retain(|it| {
            matches!(
                it.kind,
                Kind::OutOfBounds | Kind::Race | Kind::Uninitialized
            ) && effects.wild_address.is_none()
        });
        Ok((findings, effects.trace))
    }

    /// Records a launch's findings. A fault ruins the context, as it does on a card.
    fn judge(
        &mut self,
        effects: &Effects,
        rehearsed: Vec<sim::Finding>,
        record: &crate::Launch,
        turn: &Turn,
    ) -> Outcome {
        let (files, seen) = (&self.build.files, &effects.outcome.findings);
        // The optimised build's lines are less exact, so the rehearsal's word on a kind comes first.
        let news = seen
            .iter()
            .filter(|it| rehearsed.iter().all(|known| known.kind != it.kind));
        for finding in rehearsed.iter().chain(news) {
            let wild = effects
                .wild_address
                .filter(|_| finding.kind == Kind::OutOfBounds);
            let stray = wild.and_then(|address| {
                mistakes::stray_pointer(&turn.by.what, address, self.allocations.around(address))
            });
            let kernel_line = finding.site.as_ref().and_then(|it| files.site(it));
            let mut finding = match stray {
                Some(mistake) => mistake
                    .and(kernel_line.as_ref(), "the kernel uses it here")
                    .at(&turn.by.origin, files),
                None => mistakes::of_kernel(finding.clone(), &turn.by.origin, files),
            };
            finding.launch = Some(record.spelling());
            self.journal
                .add(mistakes::with_short_copy(finding, &self.allocations));
        }
        if effects.outcome.finished {
            return Ok(());
        }
        let has = |kind| seen.iter().any(|it| it.kind == kind);
        self.health = Health::Faulted(match seen.iter().find(|it| it.kind == Kind::Assert) {
            Some(it) if it.message.contains("trap") => Code::LaunchFailure,
            Some(_) => Code::Assert,
            None if has(Kind::Misaligned) => Code::MisalignedAddress,
            None if has(Kind::OutOfBounds) => Code::IllegalAddress,
            // A card would hang, or do what the simulator cannot.
            None => {
                self.client.print(&std::mem::take(&mut self.printed))?;
                return Err(Stop::GiveUp);
            }
        });
        Ok(())
    }

    /// Checks a kernel's use of one buffer, and brings what it wrote to a mirror back to the host.
    fn follow(&mut self, footprint: Footprint, launch: &Launch, turn: &Turn) -> Outcome {
        let Footprint {
            buffer,
            usage,
            ranges,
            lines,
            ..
        } = footprint;
        let Some(allocation) = self.allocations.in_buffer(buffer).cloned() else {
            return Ok(());
        };
        let lines = lines
            .into_iter()
            .filter_map(|(site, hull)| Some((self.build.files.site(&site)?, hull)));
        let (lines, device) = (Vec::from_iter(lines), launch.kernel.device);
        if allocation.is_visible_to_host() {
            if usage != Usage::Read {
                let at = |base: u64, offset: usize| base + offset as u64;
                let pieces = ranges.iter().map(|it| {
                    (
                        at(allocation.start, it.start)..at(allocation.start, it.end),
                        at(buffer, it.start),
                    )
                });
                self.bring_to_host(
                    &Vec::from_iter(pieces),
                    (allocation.start, buffer),
                    &turn.by.origin,
                )?;
            }
        } else if allocation.device != device && !self.peers.contains(&(device, allocation.device))
        {
            let mistake = mistakes::other_devices_memory(&turn.by.what, device, &allocation);
            self.report(
                &turn.by.origin,
                mistake.and(
                    lines.first().map(|(site, _)| site),
                    "the kernel uses it here",
                ),
            );
            self.health = Health::Faulted(Code::IllegalAddress);
        }
        self.usage.touched(&allocation, &ranges, device);
        self.touch(&allocation, usage, ranges, lines, turn);
        Ok(())
    }
}
