//! Building and running a stranger's code so that it can harm nothing.
//!
//! Two walls go up between the fork and the exec (`entry`): Landlock decides which files a process
//! can open (`paths`), and seccomp which system calls it can make (`calls`). Neither needs root or a
//! namespace. A thread of ours then keeps it within its caps (`guard`).

mod breach;
mod calls;
mod entry;
mod guard;
mod paths;

use std::{
    fs,
    path::{Path, PathBuf},
    thread,
};

use anyhow::{Context, Result, anyhow, ensure};
use serde::{Deserialize, Serialize};

pub(crate) use self::{
    breach::{Alarm, Breach, Cap},
    entry::prepare,
    guard::Guard,
    paths::installed_under,
};

/// What a program and its compilers may use. One that reaches a cap is ended, and gets a finding.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Confinement {
    /// The time of a run: the program's work, the simulator's work for it, and its sleep. Waiting
    /// for a busy machine does not count.
    pub seconds: u64,
    /// The same for each call of a compiler.
    pub build_seconds: u64,
    /// The memory of a compiler or a program. The simulator may take as much again for it.
    pub memory_mib: u64,
    /// The threads at any one time.
    pub threads: u64,
    /// The size of all files in its folder.
    pub files_mib: u64,
    has_walls: bool,
}

impl Confinement {
    /// The walls and the usual caps. The error says what this machine lacks for them.
    pub fn new() -> Result<Self> {
        // Both walls hold for one thread, so a thread that then ends can try them out.
        let trial = thread::Builder::new().spawn(|| -> Result<()> {
            let closed = paths::ruleset().and_then(|it| Ok(it.restrict_self()?));
            ensure!(
                closed.is_ok() && fs::read_dir("/").is_err(),
                "Landlock is not available: it needs Linux 5.13 or later, with `landlock` among the \
                 security modules, and a container must allow its system calls"
            );
            seccompiler::apply_filter(&calls::filter(Role::Compiler)?)
                .context("seccomp is not available")
        });
        let outcome = trial.context("cannot start a thread")?.join();
        outcome.map_err(|_| anyhow!("the trial of Landlock and seccomp broke off"))??;
        ensure!(
            Path::new("/proc/thread-self/stat").exists(),
            "/proc is not mounted"
        );
        Ok(Self {
            has_walls: true,
            ..Self::caps_only()
        })
    }

    /// The usual caps and no walls. This stops accidents, and not malice.
    pub fn caps_only() -> Self {
        Self {
            seconds: 60,
            build_seconds: 120,
            memory_mib: 2048,
            threads: 256,
            files_mib: 256,
            has_walls: false,
        }
    }

    /// Whether files, the network and other processes are out of reach.
    pub fn has_walls(&self) -> bool {
        self.has_walls
    }

    pub(crate) fn memory(&self) -> u64 {
        self.memory_mib.saturating_mul(1 << 20)
    }

    fn files(&self) -> u64 {
        self.files_mib.saturating_mul(1 << 20)
    }
}

/// What a confined process is, which decides what it needs.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Role {
    /// nvcc or g++. They start further processes, but run none of the stranger's code.
    Compiler,
    OnSimulator,
    /// A program with NVIDIA's driver in it.
    OnCard,
}

/// The confinement of one process and all that it starts.
#[derive(Clone)]
pub(crate) struct Cell {
    caps: Confinement,
    role: Role,
    /// The files and folders that it can read and execute.
    readable: Vec<PathBuf>,
    /// The folder that it starts in, and the only one that it can write.
    folder: PathBuf,
}

impl Cell {
    /// The caps are on top of what the files that are in `folder` already need: room for them
    /// there, and in memory for two copies besides.
    pub fn new(caps: &Confinement, role: Role, readable: Vec<PathBuf>, folder: &Path) -> Self {
        let (mut caps, folder) = (caps.clone(), folder.to_owned());
        let given = guard::sizes(&folder).sum::<u64>() >> 20;
        caps.files_mib = caps.files_mib.saturating_add(given);
        caps.memory_mib = caps.memory_mib.saturating_add(3 * given);
        Self {
            caps,
            role,
            readable,
            folder,
        }
    }

    fn seconds(&self) -> u64 {
        match self.role {
            Role::Compiler => self.caps.build_seconds,
            Role::OnSimulator | Role::OnCard => self.caps.seconds,
        }
    }
}
