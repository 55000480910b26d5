//! Compiling in a child process, with limits.
//!
//! An NVRTC call cannot be interrupted, a few lines of templates can keep it busy for ever, and an
//! `#include` through a macro reads any file. So the child gets a bound on its time and memory,
//! and loses the right to open files before it sees the source.
//!
//! A file is at fault only if it is known to have reached one of our bounds. A child that ends in
//! any other way, or at a lower bound of the machine's, gives an error and no verdict.

use std::{io, process::Command, time::Duration};

use serde::{Deserialize, Serialize};

use super::{
    Compiled, Compiler, Rejection, Request, Target,
    headers::{self, Header},
    log::{is_stricter_than_nvcc, tells_of_no_memory},
    nvrtc::Nvrtc,
};
use crate::{
    Error, Result,
    child::{self, Breakdown, Child, Parent},
};

/// The child role that [`serve`] plays.
pub const ROLE: &str = "compiler";

const MEMORY_GIB: u64 = 2;
/// The limit is on processor time, so that a busy machine gives the same verdict. This many times
/// as long on the clock ends a child that is stuck, or whose system cannot limit that.
const CLOCK_ALLOWANCE: u64 = 12;
const LARGEST_IMAGE_MIB: usize = 16;

type Verdict = Result<Compiled, Rejection>;

#[derive(Serialize, Deserialize)]
struct Job {
    compiler: Compiler,
    request: Request,
    headers: Vec<Header>,
}

/// Which of our bounds the machine lets the child reach.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Granted {
    time: bool,
    memory: bool,
}

impl Granted {
    const NOTHING: Self = Self {
        time: false,
        memory: false,
    };
}

/// What the child sends, in this order.
#[derive(Serialize, Deserialize)]
enum News {
    Confined(Granted),
    Done(Verdict),
}

impl Job {
    fn seconds(&self) -> u64 {
        match self.request.target {
            Target::Gpu(_) => 60,
            Target::Simulator | Target::SimulatorDebug => 10,
        }
    }

    fn run(&self, nvrtc: &Nvrtc) -> Result<Verdict> {
        let mut options = self.compiler.options(&self.request);
        let mut verdict = nvrtc.compile(&self.request, &options, &self.headers)?;
        if matches!(&verdict, Err(Rejection::Errors(log)) if is_stricter_than_nvcc(log)) {
            options.push("--device-as-default-execution-space".to_owned());
            verdict = nvrtc.compile(&self.request, &options, &self.headers)?;
        }
        Ok(match verdict {
            Ok(compiled) if compiled.image.len() > LARGEST_IMAGE_MIB << 20 => Err(
                Rejection::Limit(format!("made more than {LARGEST_IMAGE_MIB} MiB of code")),
            ),
            verdict => verdict,
        })
    }

    /// NVRTC reports a want of memory like a mistake in the source.
    fn judge(&self, granted: Granted, verdict: Verdict) -> Result<Verdict> {
        match verdict {
            Err(Rejection::Errors(log)) if tells_of_no_memory(&log) => self.starved(granted),
            verdict => Ok(verdict),
        }
    }

    /// Says whose fault it is that the child gave no verdict.
    fn blame(&self, granted: Granted, breakdown: Breakdown) -> Result<Verdict> {
        match &breakdown {
            _ if granted.time && is_overdue(&breakdown) => Ok(self.past_our_limits()),
            Breakdown::Ended {
                last_words: Some(words),
                ..
            } if tells_of_no_memory(words) => self.starved(granted),
            Breakdown::Ended { .. } => Err(Error::Setup(format!(
                "the compiler broke down: {breakdown}. Try again; if it recurs, see whether this \
                 machine is short of memory, or limits it or processor time (`ulimit -a`)"
            ))),
            _ => Err(Error::during("run the compiler")(breakdown)),
        }
    }

    fn starved(&self, granted: Granted) -> Result<Verdict> {
        if granted.memory {
            return Ok(self.past_our_limits());
        }
        Err(Error::Setup(format!(
            "the compiler ran out of memory, of which this machine gives it less than the usual \
             {MEMORY_GIB} GiB; see `ulimit -v`"
        )))
    }

    fn past_our_limits(&self) -> Verdict {
        Err(Rejection::Limit(format!(
            "did not finish within {} s and {MEMORY_GIB} GiB of memory",
            self.seconds()
        )))
    }
}

pub(super) fn compile(compiler: &Compiler, request: &Request) -> Result<Verdict> {
    let job = Job {
        compiler: compiler.clone(),
        request: request.clone(),
        headers: headers::for_source(compiler, &request.source)?,
    };
    match child::command(ROLE) {
        Some(command) => supervise(command, &job),
        None => job.judge(Granted::NOTHING, job.run(&Nvrtc::load(&compiler.library)?)?),
    }
}

fn supervise(command: Command, job: &Job) -> Result<Verdict> {
    let patience = Duration::from_secs(job.seconds() * CLOCK_ALLOWANCE);
    let mut child = Child::start(command, job).map_err(Error::during("start the compiler"))?;
    let mut granted = Granted::NOTHING;
    loop {
        match child.answer(patience) {
            Ok(News::Confined(limits)) => granted = limits,
            Ok(News::Done(verdict)) => return job.judge(granted, verdict),
            Err(breakdown) => return job.blame(granted, breakdown),
        }
    }
}

/// The child's side: compiles one job.
pub fn serve() -> io::Result<()> {
    Parent::serve(|job: Job, _| {
        let tell = |news| Parent::answer(&news).map_err(Error::during("answer for the compiler"));
        let nvrtc = Nvrtc::load(&job.compiler.library)?;
        let granted = confine(job.seconds()).map_err(Error::during("limit the compiler"))?;
        tell(News::Confined(granted))?;
        tell(News::Done(job.run(&nvrtc)?))
    })
}

#[cfg(unix)]
fn confine(seconds: u64) -> io::Result<Granted> {
    use rlimit::Resource;
    // A cluster may have set a lower limit already, which cannot be raised.
    let lower = |resource: Resource, soft: u64, hard: u64| {
        let hard = hard.min(resource.get_hard()?);
        resource.set(soft.min(hard), hard).map(|()| hard)
    };
    lower(Resource::CORE, 0, 0)?;
    lower(Resource::AS, MEMORY_GIB << 30, MEMORY_GIB << 30)?;
    lower(Resource::NOFILE, 0, 0)?;
    // The soft limit sends SIGXCPU. The hard one sends SIGKILL, as anyone else might.
    let time = lower(Resource::CPU, seconds, seconds + 5)? > seconds;
    // Asking for most of the memory, without touching it, tells whether it is to be had.
    let mut most = Vec::<u8>::new();
    let memory = most
        .try_reserve_exact((MEMORY_GIB << 30) as usize / 4 * 3)
        .is_ok();
    std::hint::black_box(most);
    Ok(Granted { time, memory })
}

#[cfg(not(unix))]
fn confine(_seconds: u64) -> io::Result<Granted> {
    Ok(Granted {
        time: true,
        memory: false,
    })
}

/// Whether the child was ended for taking too long.
#[cfg(unix)]
fn is_overdue(breakdown: &Breakdown) -> bool {
    use std::os::unix::process::ExitStatusExt;
    const SIGXCPU: i32 = 24;
    matches!(breakdown, Breakdown::Ended { status, .. } if status.signal() == Some(SIGXCPU))
}

#[cfg(not(unix))]
fn is_overdue(breakdown: &Breakdown) -> bool {
    matches!(breakdown, Breakdown::Silent(_))
}
