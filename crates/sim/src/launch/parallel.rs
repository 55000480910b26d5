//! Runs a launch's blocks on several threads, when that gives just what one thread would.
//!
//! Most kernels' blocks have nothing to do with each other, but that shows only afterwards. So each
//! thread runs its share of the blocks on a core of its own, which writes to a draft of memory. The
//! drafts are adopted if no core found anything, and none touched a byte that another wrote.
//! Otherwise they are thrown away, and the launch runs in order as if nothing had happened. Every
//! finding therefore comes from the ordered run, and the number of threads changes only the time.

use super::journal::{self, Journal};
use super::{Plan, new_core};
use crate::Host;
use crate::budget::Budget;
use crate::counts::Counts;
use crate::execute::Core;
use crate::fault::{Fault, Mistake};
use crate::footprint::Recorder;
use crate::memory::{ArrayId, Originals, Store, address};
use crate::schedule::Scheduler;
use crate::thread::ClusterIndex;
use crate::unset::Origins;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// The work after which it pays to start a thread.
const WORTH_A_THREAD: u64 = 20_000;
/// The most atomics that a core keeps in its journal.
const JOURNAL_LIMIT: usize = 1 << 22;

/// What a machine has learnt of a kernel from its earlier launches.
#[derive(Clone, Copy, Debug, Default)]
pub struct Experience {
    /// The work of a warp in the last one.
    work_per_warp: Option<u64>,
    is_entangled: bool,
}

impl Experience {
    pub fn note(&mut self, plan: &Plan, work: u64) {
        self.work_per_warp = Some(work / plan.blocks() / plan.warps() as u64);
    }

    fn is_promising(self, plan: &Plan) -> bool {
        let warps = plan.blocks().saturating_mul(plan.warps() as u64);
        let is_long = |work: u64| work.saturating_mul(warps) > 2 * WORTH_A_THREAD;
        !self.is_entangled && self.work_per_warp.is_none_or(is_long)
    }
}

/// Why an attempt is given up.
enum Setback {
    /// A block needs memory of the host that has not been fetched, or has a wild pointer.
    Address(u64),
    Other,
}

/// What a core has done with its share of the blocks.
struct Share {
    copies: Vec<(ArrayId, Store)>,
    counts: Counts,
    footprints: Recorder,
    journal: Journal,
    work: u64,
    /// The work of its longest block, and whether any needed more than one turn.
    longest: u64,
    has_taken_turns: bool,
}

/// What the threads of an attempt have in common.
struct Attempt<'t> {
    plan: &'t Plan,
    originals: Originals<'t>,
    origins: &'t Origins,
    threads: usize,
    /// Whether the host will ask for the launch's footprints.
    wants_footprints: bool,
    /// How many clusters have been taken, and how many blocks have ended.
    taken: AtomicU64,
    ended: AtomicU64,
    is_given_up: AtomicBool,
}

/// Runs the whole launch on up to so many threads, or else changes nothing. Tells which.
pub fn run(
    core: &mut Core,
    origins: &Origins,
    threads: usize,
    experience: &mut Experience,
) -> bool {
    let plan = core.plan;
    let threads = plan.clusters.count().min(threads as u64) as usize;
    let program = &plan.scene.program;
    let needs_one_core =
        program.uses_heap || program.has_bulk_updates || core.listeners.surveyor.is_some();
    let is_traced = (core.listeners.tracer.as_ref()).is_some_and(|it| it.is_recording());
    if threads < 2 || needs_one_core || is_traced || !experience.is_promising(plan) {
        return false;
    }
    let mut fetched = Vec::new();
    let work = loop {
        let (originals, host) = core.memory.originals();
        let attempt = Attempt {
            plan,
            originals,
            origins,
            threads,
            wants_footprints: host.is_some(),
            taken: AtomicU64::new(0),
            ended: AtomicU64::new(0),
            is_given_up: AtomicBool::new(false),
        };
        match attempt.run(host) {
            Ok(shares) => break adopt(shares, core),
            Err(Setback::Address(address))
                if !fetched.contains(&address) && core.memory.locate_in_host(address).is_some() =>
            {
                fetched.push(address);
            }
            Err(_) => break None,
        }
    };
    match work {
        Some(work) => experience.note(plan, work),
        None => experience.is_entangled = true,
    }
    work.is_some()
}

impl Attempt<'_> {
    fn run(&self, mut host: Option<&mut (dyn Host + '_)>) -> Result<Vec<Share>, Setback> {
        std::thread::scope(|scope| {
            let (mut helpers, mut started) = (Vec::new(), 1);
            let own = self.run_share(|work| {
                if started < self.threads && work >= WORTH_A_THREAD {
                    // A thread that the system refuses leaves more to the others.
                    let spawn = |_| {
                        std::thread::Builder::new()
                            .spawn_scoped(scope, || self.run_share(|_| ()))
                            .ok()
                    };
                    helpers.extend((started..self.threads).filter_map(spawn));
                    started = self.threads;
                }
                if let Some(host) = &mut host {
                    host.progress(self.ended.load(Relaxed));
                }
            });
            let joined = helpers.into_iter().map(|helper| {
                helper
                    .join()
                    .unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            });
            let mut shares = Vec::from_iter(std::iter::once(own).chain(joined));
            shares.sort_by_key(|share| !matches!(share, Err(Setback::Address(_))));
            shares.into_iter().collect()
        })
    }

    /// The clusters that one thread takes: a stretch at a time, and shorter ones towards the end.
    fn clusters(&self) -> impl Iterator<Item = ClusterIndex> {
        let count = self.plan.clusters.count();
        let length = move |taken: u64| ((count - taken) / (4 * self.threads as u64)).max(1);
        let take = move || {
            let advance = |taken| (taken < count).then(|| taken + length(taken));
            let first = self.taken.fetch_update(Relaxed, Relaxed, advance).ok()?;
            Some(first..first + length(first))
        };
        std::iter::from_fn(take).flatten().map(ClusterIndex)
    }

    /// Runs blocks until there are none left. `after_turn` hears of the core's work so far.
    fn run_share(&self, mut after_turn: impl FnMut(u64)) -> Result<Share, Setback> {
        let budget = &self.plan.terms.budget;
        let mut core = new_core(self.plan, self.originals.draft(), self.origins, true);
        if !self.wants_footprints {
            core.listeners.footprints = Some(Recorder::rough());
        }
        core.journal = Some(Journal::default());
        // An endless loop will be run again in order, so it gets little time here.
        core.budget = Budget::patient(budget.allowance() / 8);
        let mut scheduler = Scheduler::new(self.clusters());
        let (mut longest, mut has_taken_turns) = (0, false);
        let setback = loop {
            let ended = scheduler.ended();
            match scheduler.advance(&mut core).map_err(|fault| *fault) {
                Ok(true) => {}
                Ok(false) => break None,
                Err(Fault::Thread(_, Mistake::Wild { address, .. }))
                    if address::split(address).is_none() =>
                {
                    break Some(Setback::Address(address));
                }
                Err(_) => break Some(Setback::Other),
            }
            self.ended.fetch_add(scheduler.ended() - ended, Relaxed);
            has_taken_turns |= scheduler.ended() == ended;
            longest = longest.max(core.budget.clock());
            if self.is_given_up.load(Relaxed)
                || !keeps_to_itself(&core)
                || !budget.would_last(core.budget.spent(), 0)
            {
                break Some(Setback::Other);
            }
            after_turn(core.budget.spent());
        };
        if let Some(setback) = setback {
            self.is_given_up.store(true, Relaxed);
            return Err(setback);
        }
        Ok(Share {
            copies: core.memory.into_copies(),
            counts: core.listeners.counts,
            footprints: core.listeners.footprints.unwrap_or_default(),
            journal: core.journal.unwrap_or_default(),
            work: core.budget.spent(),
            longest,
            has_taken_turns,
        })
    }
}

/// Whether a core has found nothing, and has done nothing whose place among the blocks matters.
fn keeps_to_itself(core: &Core) -> bool {
    let has_signals = core
        .listeners
        .footprints
        .as_ref()
        .is_some_and(|it| it.has_signals);
    // A kernel that does little but atomics would only be run twice.
    let atomics = core.journal.as_ref().map_or(0, Journal::updates);
    let is_journal_short = atomics < JOURNAL_LIMIT && atomics as u64 <= core.budget.spent() / 2;
    let has_found = core.listeners.races.has_found() || core.unset.has_found();
    is_journal_short
        && !has_signals
        && !has_found
        && !core.unset.has_escaped()
        && core.output.text.is_empty()
}

/// Makes the shares' results the core's own and gives their work, if an ordered run would agree.
fn adopt(shares: Vec<Share>, core: &mut Core) -> Option<u64> {
    let work = shares.iter().map(|share| share.work).sum();
    let longest = shares.iter().map(|share| share.longest).max()?;
    let unrefunded = longest.saturating_mul(core.plan.resident_blocks as u64);
    // Blocks that take turns make their atomics in no simple order.
    let is_order_unknown = shares.iter().any(|share| share.has_taken_turns)
        && shares.iter().any(|share| share.journal.updates() > 0);
    if !core.budget.would_last(work, unrefunded)
        || is_order_unknown
        || shares.iter().any(|share| share.journal.is_incomplete())
    {
        return None;
    }
    let mut footprints = Recorder::default();
    for share in &shares {
        footprints.merge_if_apart(&share.footprints)?;
    }
    if footprints.mixes_atomics() {
        return None;
    }

    let mut journals = Vec::new();
    for share in shares {
        for (array, copy) in &share.copies {
            for range in share.footprints.written(*array) {
                core.memory[*array].adopt(copy, range);
            }
        }
        core.listeners.counts.merge(&share.counts);
        journals.push(share.journal);
    }
    journal::replay(
        &journals,
        core.plan,
        &mut core.memory,
        &mut core.listeners.counts,
    );
    if let Some(wanted) = &mut core.listeners.footprints {
        *wanted = footprints;
    }
    Some(work)
}
