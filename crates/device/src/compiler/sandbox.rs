//! Compiling in a child process, with limits.
//!
//! An NVRTC call cannot be interrupted, a few lines of templates can keep it busy for ever, and an
//! `#include` through a macro reads any file. So the child gets a bound on its time and memory,
//! and loses the right to open files before it sees the source.

use std::{io, process::Command, time::Duration};

use serde::{Deserialize, Serialize};

use super::{
    Compiled, Compiler, Rejection, Request, Target,
    headers::{self, Header},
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
/// as long on the clock ends a child on a system that cannot limit that.
const CLOCK_ALLOWANCE: u64 = 12;
const LARGEST_IMAGE_MIB: usize = 16;

type Verdict = Result<Compiled, Rejection>;

#[derive(Serialize, Deserialize)]
struct Job {
    compiler: Compiler,
    request: Request,
    headers: Vec<Header>,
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
}

/// Whether all that NVRTC took for host code is generic lambdas and `constexpr` functions, which
/// nvcc accepts. A helper that merely lacks `__device__` stays the mistake that it is there.
fn is_stricter_than_nvcc(log: &str) -> bool {
    let complaints = log.split("without execution space annotations").skip(1);
    let mut quoted = complaints.filter_map(|it| it.lines().nth(1)).peekable();
    quoted.peek().is_some() && quoted.all(|it| it.contains("auto") || it.contains("constexpr"))
}

pub(super) fn compile(compiler: &Compiler, request: &Request) -> Result<Verdict> {
    let job = Job {
        compiler: compiler.clone(),
        request: request.clone(),
        headers: headers::for_source(compiler, &request.source)?,
    };
    match child::command(ROLE) {
        Some(command) => supervise(command, &job),
        None => job.run(&Nvrtc::load(&compiler.library)?),
    }
}

fn supervise(command: Command, job: &Job) -> Result<Verdict> {
    let patience = Duration::from_secs(job.seconds() * CLOCK_ALLOWANCE);
    match Child::start(command, job).and_then(|mut child| child.answer(patience)) {
        Ok(verdict) => Ok(verdict),
        Err(Breakdown::Failed(cause)) => Err(Error::Setup(cause)),
        Err(Breakdown::Channel(cause)) => Err(Error::during("run the compiler")(cause)),
        Err(Breakdown::Ended { .. } | Breakdown::Silent(_)) => Ok(Err(Rejection::Limit(format!(
            "did not finish within {} s and {MEMORY_GIB} GiB of memory",
            job.seconds()
        )))),
    }
}

/// The child's side: compiles one job.
pub fn serve() -> io::Result<()> {
    Parent::serve(|job: Job, _| {
        let nvrtc = Nvrtc::load(&job.compiler.library)?;
        confine(job.seconds()).map_err(Error::during("limit the compiler"))?;
        Parent::answer(&job.run(&nvrtc)?).map_err(Error::during("send the compiler's answer"))
    })
}

#[cfg(unix)]
fn confine(seconds: u64) -> io::Result<()> {
    use rlimit::Resource;
    let limits = [
        (Resource::CORE, 0),
        (Resource::CPU, seconds),
        (Resource::AS, MEMORY_GIB << 30),
        (Resource::NOFILE, 0),
    ];
    limits.into_iter().try_for_each(|(resource, limit)| {
        // A cluster may have set a lower limit already, which cannot be raised.
        let limit = limit.min(resource.get_hard()?);
        resource.set(limit, limit)
    })
}

#[cfg(not(unix))]
fn confine(_seconds: u64) -> io::Result<()> {
    Ok(())
}
