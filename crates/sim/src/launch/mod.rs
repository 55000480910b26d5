//! One launch of a kernel, from the host's call to what it is told of the outcome.

mod clusters;
mod journal;
mod parallel;
mod plan;

pub use clusters::Clusters;
pub use journal::Journal;
pub use parallel::Experience;
pub use plan::{Plan, Terms};

use crate::counts::Counts;
use crate::excerpt::{self, Scribe};
use crate::execute::{Core, Output, Phases};
use crate::fault::{self, Fault, Flow, Mistake, Refusal, wording};
use crate::footprint::Recorder;
use crate::listen::Listeners;
use crate::memory::{Contents, Memory, Patterns};
use crate::program::Program;
use crate::race::Detector;
use crate::schedule::Scheduler;
use crate::sites::SiteId;
use crate::survey::{self, Surveyor};
use crate::thread::ClusterIndex;
use crate::trace::Tracer;
use crate::unset::{Origins, Tracker};
use crate::{Effects, Host, Outcome, Shape};
use std::sync::Arc;

/// What the host asks for.
pub struct Launch<'o> {
    pub program: &'o Arc<Program>,
    /// The kernel's mangled name.
    pub kernel: &'o str,
    pub shape: Shape,
    /// The sides of a cluster, if the launch gives them.
    pub cluster: Option<[u32; 3]>,
    pub arguments: &'o [Vec<u8>],
    /// The buffer in which `grid.sync()` counts blocks, or 0.
    pub workspace: u64,
    pub terms: Terms,
}

/// What a machine lends to a launch.
pub struct Loan<'l> {
    pub contents: Contents<'l>,
    pub origins: &'l mut Origins,
    /// The machine's number for each line of the program.
    pub site_ids: Arc<[SiteId]>,
    /// What it knows of each of the program's functions, as a kernel.
    pub experience: &'l mut [Experience],
    /// The most threads that the launch may use.
    pub threads: usize,
    /// The program that makes the launch, if it is a whole program's.
    pub host: Option<&'l mut dyn Host>,
}

pub fn run(launch: &Launch, loan: Loan) -> Effects {
    let kernel = launch.program.kernel(launch.kernel);
    let plan = kernel
        .ok_or(Refusal::NoKernel)
        .and_then(|kernel| Plan::new(launch, kernel, loan.site_ids));
    let plan = match plan {
        Ok(plan) => plan,
        Err(refusal) => {
            let site = kernel
                .and_then(|kernel| launch.program.site(launch.program.functions[kernel].line));
            let mut effects = Effects::default();
            effects
                .outcome
                .findings
                .push(wording::refusal(refusal, launch.kernel, site));
            effects.transcript.fault = Some(effects.outcome.findings[0].message.clone());
            return effects;
        }
    };
    let wants_footprints = loan.host.is_some();
    let host = loan.host.map(|host| host as &mut dyn Host);
    let memory = Memory::new(&plan.scene.program, loan.contents, host);
    let mut core = new_core(&plan, memory, loan.origins, wants_footprints);
    let experience = &mut loan.experience[plan.scene.kernel];
    let ended = if let Some(excerpt) = plan.terms.survey.excerpt {
        excerpt::run(&mut core, excerpt)
    } else if let Some(work) = plan.terms.survey.sample {
        survey::run_sample(&mut core, work)
    } else if parallel::run(&mut core, loan.origins, loan.threads, experience) {
        Ok(plan.blocks())
    } else {
        let ended = run_in_order(&mut core).map(|()| plan.blocks());
        experience.note(&plan, core.budget.spent());
        ended
    };
    let is_partial = ended.as_ref().is_ok_and(|&blocks| blocks < plan.blocks());
    let (mut effects, origins) = conclude(core, ended.err().map(|fault| *fault));
    let stop = (effects.outcome.findings.last()).filter(|_| !effects.outcome.finished);
    effects.transcript.fault = stop.map(|it| it.message.clone());
    loan.origins.append(origins);
    Effects {
        is_partial,
        ..effects
    }
}

fn new_core<'a>(
    plan: &'a Plan,
    memory: Memory<'a>,
    origins: &'a Origins,
    wants_footprints: bool,
) -> Core<'a> {
    Core {
        plan,
        memory,
        budget: plan.terms.budget.clone(),
        unset: Tracker::new(&plan.scene, origins),
        listeners: Listeners {
            races: Detector::new(plan),
            counts: Counts::new(&plan.scene.program),
            footprints: wants_footprints.then(Recorder::default),
            tracer: Tracer::for_plan(plan),
            surveyor: Surveyor::for_plan(plan),
            scribe: Scribe::for_plan(plan),
            signals: 0,
        },
        output: Output::new(plan.terms.output),
        journal: None,
        patterns: Patterns::default(),
        phases: Phases::default(),
        frame_bytes: 0,
    }
}

fn run_in_order(core: &mut Core) -> Flow {
    let mut scheduler = Scheduler::new((0..core.plan.clusters.count()).map(ClusterIndex));
    while scheduler.advance(core)? {
        if let Some(host) = core.memory.host() {
            host.progress(scheduler.ended());
        }
    }
    Ok(())
}

/// Hands memory back to the machine, and gathers what each part has found. The origins are
/// those of the unset values that stay in memory.
fn conclude(core: Core, stop: Option<Fault>) -> (Effects, Origins) {
    let Core {
        plan: Plan { scene, .. },
        memory,
        unset,
        listeners,
        output,
        ..
    } = core;
    let footprints = listeners
        .footprints
        .map(|recorder| recorder.finish(memory.buffers(), scene));
    memory.finish();
    let wild_address = match stop {
        Some(Fault::Thread(_, Mistake::Wild { address, .. })) => Some(address),
        _ => None,
    };
    let finished = stop.is_none();
    let (unset_use, origins) = unset.finish();
    let faults = fault::causes(listeners.races.finish(), unset_use, stop);
    let mut tracer = listeners.tracer;
    if let Some(tracer) = &mut tracer {
        tracer.suspect(&faults);
    }
    let mut effects = Effects {
        outcome: Outcome {
            findings: faults
                .into_iter()
                .map(|it| wording::fault(it, scene))
                .collect(),
            profile: listeners.counts.profile(&scene.program),
            printed: output.text,
            finished,
        },
        footprints: footprints.unwrap_or_default(),
        wild_address,
        overflows: (listeners.surveyor.as_ref())
            .map_or_else(Vec::new, |it| it.overflows(&scene.program)),
        dissents: (listeners.surveyor.as_ref())
            .map_or_else(Vec::new, |it| it.dissents(&scene.program)),
        effort: listeners.surveyor.map(|it| it.finish()).unwrap_or_default(),
        is_partial: false,
        trace: None,
        transcript: listeners.scribe.map(|it| it.finish()).unwrap_or_default(),
    };
    effects.trace = tracer.map(|mut tracer| {
        tracer.name_suspects(&effects.outcome.findings, &origins);
        tracer.finish(&effects.outcome.profile)
    });
    (effects, origins)
}
