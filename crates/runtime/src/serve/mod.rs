//! The stand-in runtime: it answers a running program's calls, one at a time.
//!
//! Work runs on the simulator as soon as it is asked for (`work`), so nothing ever waits. Whether a
//! card would have been free to run it in another order is decided apart from that: `order` gives
//! each piece of work a vector clock, and `hazards` looks for two pieces that touch the same bytes
//! and that no clock orders. So a race is found on every run.

mod allocations;
mod call;
mod calls;
mod capture;
mod client;
mod clock;
mod code;
mod graph;
mod hazards;
mod journal;
mod mistakes;
mod modules;
mod order;
mod usage;
mod work;

use std::{
    collections::{HashMap, HashSet},
    os::unix::net::UnixStream,
    panic::{self, AssertUnwindSafe},
    rc::Rc,
    time::Duration,
};

use anyhow::{Result, bail};
use warpbook_device::{Site, sim::Machine};

pub(crate) use self::mistakes::TIMES;
pub use self::usage::{chart::Chart, usage_names};
use self::{
    allocations::Allocations,
    call::{Call, Outcome, Stop},
    capture::Captures,
    client::{Client, Request},
    code::Code,
    graph::Graphs,
    hazards::Hazards,
    journal::Journal,
    mistakes::Mistake,
    modules::Modules,
    order::Order,
    usage::Usage,
};
use crate::{
    Exam,
    build::Build,
    confine::{Alarm, Cap},
    debug::Symbols,
};

/// The number of simulated devices.
pub const DEVICES: usize = 4;
/// The bytes of device and managed memory, which the devices share.
pub const MEMORY: usize = 4 << 30;

/// How far a launch has come.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Progress<'a> {
    /// The kernel's name.
    pub kernel: &'a str,
    /// How many blocks have ended. It equals `blocks` in the last news of a launch.
    pub ended: u64,
    /// How many the grid has.
    pub blocks: u64,
    /// The time since the launch began.
    pub elapsed: Duration,
}

/// What CUDA keeps for each host thread.
#[derive(Default)]
struct Thread {
    device: usize,
    last_error: Code,
}

/// What a kernel's fault has done to the program's context.
#[derive(Clone, Copy, PartialEq)]
enum Health {
    Sound,
    /// The host has not waited since the fault, so it cannot know yet.
    Faulted(Code),
    /// Every call now returns this code.
    Sticky(Code),
}

struct Runtime<'a> {
    client: Client<'a>,
    alarm: Alarm,
    build: &'a Build,
    symbols: Symbols<'a>,
    progress: &'a mut dyn FnMut(Progress),
    exam: &'a mut Exam,
    machine: Machine,
    modules: Modules,
    allocations: Allocations,
    order: Order,
    hazards: Hazards,
    graphs: Graphs,
    captures: Captures,
    threads: HashMap<u64, Thread>,
    /// Pairs of a device and another whose memory its kernels may use.
    peers: HashSet<(usize, usize)>,
    /// Values that the program has set and may ask for again, and that change nothing else.
    settings: HashMap<(&'static str, u64), u64>,
    health: Health,
    /// What kernels have printed since the host last waited.
    printed: String,
    /// For each line of a kernel that touches memory, the last launch in which it did.
    last_launches: HashMap<Site, (String, Rc<call::Origin>)>,
    /// The clock of the callback that is running.
    callback: Option<clock::Clock>,
    last_handle: u64,
    journal: Journal,
    usage: Usage,
    sampled: work::Sampled,
}

/// Serves a program until it ends, or until going on would be of no use.
pub(crate) fn serve<'a>(
    (channel, alarm): (&'a UnixStream, Alarm),
    build: &'a Build,
    symbols: Symbols<'a>,
    explain: bool,
    progress: &'a mut dyn FnMut(Progress),
    exam: &'a mut Exam,
) -> Result<Journal> {
    let mut runtime = Runtime {
        client: Client::new(channel),
        alarm,
        build,
        symbols,
        progress,
        exam,
        // Pinned memory that kernels use is mirrored there too.
        machine: Machine::for_program(2 * MEMORY),
        modules: Modules::default(),
        allocations: Allocations::default(),
        order: Order::new(build.has_unseen_waits),
        hazards: Hazards::default(),
        graphs: Graphs::default(),
        captures: Captures::default(),
        threads: HashMap::new(),
        peers: HashSet::new(),
        settings: HashMap::new(),
        health: Health::Sound,
        printed: String::new(),
        last_launches: HashMap::new(),
        callback: None,
        last_handle: 0x7000_0000,
        journal: Journal::new(explain),
        usage: Usage::default(),
        sampled: work::Sampled::default(),
    };
    if runtime.exam.sampler.is_some() {
        runtime.machine = Machine::for_excerpts(2 * MEMORY);
    }
    runtime.machine.pose_as(build.architecture);
    if build.confinement.is_some() {
        // The guard counts this thread's time, which is then the same with any number of cores.
        runtime.machine.use_threads(1);
    }
    runtime.serve_to_the_end()?;
    runtime.add_last_notes();
    runtime.journal.usage = runtime.usage.figures();
    runtime.exam.machine = Some(runtime.machine);
    Ok(runtime.journal)
}

/// The calls and the error codes, as lines of C++ for the client.
pub(crate) fn client_tables() -> String {
    let calls = calls::forwarded().map(|name| format!("CALL({name})\n"));
    let errors = code::ALL
        .iter()
        .map(|(code, name, text)| format!("ERROR({}, {name:?}, {text:?})\n", *code as u32));
    calls.chain(errors).collect()
}

impl Runtime<'_> {
    fn serve_to_the_end(&mut self) -> Result<()> {
        // Nothing is asked of the program yet, so this ends only with the program.
        let ending = panic::catch_unwind(AssertUnwindSafe(|| self.serve_until_answer()));
        match ending {
            _ if self.alarm.cause().is_some() => {}
            Ok(Err(Stop::Gone)) => return Ok(()),
            Ok(_) if self.journal.has_findings() => {}
            Ok(_) => self
                .journal
                .add(mistakes::garbled(self.build.files.nowhere())),
            Err(_) => bail!("the stand-in runtime broke down"),
        }
        self.journal.was_cut_short = true;
        Ok(())
    }

    /// Stops a confined program before we would take more memory for it than it may have.
    fn afford(&self, bytes: u64) -> Outcome {
        if self
            .build
            .confinement
            .as_ref()
            .is_some_and(|it| bytes > it.memory())
        {
            self.alarm.raise(Cap::Memory);
        }
        self.alarm.cause().map_or(Ok(()), |_| Err(Stop::GiveUp))
    }

    /// Serves calls until the client answers the last command.
    fn serve_until_answer(&mut self) -> Outcome<u64> {
        let mut next = self.client.answer();
        while let Err(Stop::Interrupted(request)) = next {
            next = self
                .serve_call(*request)
                .and_then(|()| self.client.answer());
        }
        next
    }

    fn serve_call(&mut self, request: Request) -> Outcome {
        self.afford(0)?;
        let device = self.thread(request.thread).device;
        let mut call = Call::new(request, device, &self.symbols);
        let code = match calls::dispatch(self, &mut call) {
            Ok(()) => Code::Success,
            Err(Stop::Says(code)) => code,
            Err(Stop::Fails(code, mistake)) => {
                if let Some(mistake) = mistake {
                    self.record_failure(&call, code, *mistake);
                }
                self.thread(call.thread).last_error = code;
                code
            }
            Err(other) => return Err(other),
        };
        self.usage.called(&call, &self.build.files);
        self.update_watch()?;
        self.client.finish(code, &call.results)
    }

    fn record_failure(&mut self, call: &Call, code: Code, mistake: Mistake) {
        let files = &self.build.files;
        let is_dropped = call.origin.is_launch()
            || call.origin.site().is_some_and(|site| {
                files.with_text(&site.file, |text| {
                    crate::debug::is_bare_call(text, site.line, &call.origin.name)
                })
            });
        let finding = mistake.at(&call.origin, files);
        self.journal
            .add_failure(finding, call.thread, code, !is_dropped);
    }

    /// Records a mistake that no return code tells the program of.
    fn report(&mut self, origin: &call::Origin, mistake: Mistake) {
        self.journal.add(mistake.at(origin, &self.build.files));
    }

    fn thread(&mut self, number: u64) -> &mut Thread {
        self.threads.entry(number).or_default()
    }

    /// A number for a stream, an event, a graph or a node. None is given out twice.
    fn new_handle(&mut self) -> u64 {
        self.last_handle += 16;
        self.last_handle
    }

    /// The host waits for all that is before `clock`. It then sees what kernels have printed, and
    /// learns of a fault.
    fn wait(&mut self, call: &Call, clock: &clock::Clock) -> Outcome {
        self.chart_wait(call, clock);
        self.order.host_learns(call.thread, clock);
        self.usage.waited();
        self.client.print(&std::mem::take(&mut self.printed))?;
        match self.health {
            Health::Sound => Ok(()),
            Health::Faulted(code) | Health::Sticky(code) => {
                self.health = Health::Sticky(code);
                Err(Stop::Fails(code, None))
            }
        }
    }

    /// Tells the client which of the host's bytes the device may still be using.
    fn update_watch(&mut self) -> Outcome {
        let view = self
            .callback
            .as_ref()
            .unwrap_or(self.order.known_to_any_thread());
        for change in self.hazards.watch_changes(view) {
            self.client
                .watch(&change.ranges, change.set, change.clear)?;
        }
        self.hazards
            .forget(|stamp| self.order.is_known_to_all_threads(stamp));
        Ok(())
    }

    fn add_last_notes(&mut self) {
        if !self.printed.is_empty() && !self.journal.was_cut_short {
            self.journal.notes.push(mistakes::LOST_OUTPUT.to_owned());
        }
        if !self.journal.has_findings() {
            self.journal
                .notes
                .extend(mistakes::leak(self.allocations.leaked().collect()));
        }
    }
}
