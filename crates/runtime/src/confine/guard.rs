//! The thread that keeps a confined process within its caps.
//!
//! It measures, and does not leave the caps to resource limits: root is exempt from the one on
//! threads, and a process that dies of the others looks like one that the machine has killed.

use std::{
    fs,
    os::unix::process::ExitStatusExt,
    path::Path,
    process::{Child, ExitStatus},
    sync::mpsc::{self, RecvTimeoutError},
    thread::{self, JoinHandle},
    time::{Duration, Instant},
};

use anyhow::{Context, Result, anyhow, bail, ensure};
use nix::{
    errno::Errno,
    sys::{
        resource::{self, Resource},
        signal::{self, Signal},
        wait::{self, Id, WaitPidFlag},
    },
    unistd::{self, Pid, SysconfVar},
};
use procfs_core::{FromRead, process::Stat};

use super::{Alarm, Breach, Cap, Cell, Role, entry::Lifeline};
use crate::family;

pub(super) const MOST_FILES: usize = 256;

/// The time between two looks.
const STEP: Duration = Duration::from_millis(20);
/// The unit of the times in `/proc`.
const TICK: Duration = Duration::from_millis(10);
/// A process that has not used up its time after this many times as long is on a machine that is too
/// busy to judge it.
const CLOCK_ALLOWANCE: u32 = 20;

pub(crate) struct Guard {
    cell: Cell,
    leader: Pid,
    alarm: Alarm,
    /// The thread ends when this is dropped.
    running: mpsc::Sender<()>,
    thread: JoinHandle<Result<()>>,
    _lifeline: Lifeline,
}

impl Guard {
    /// Watches a new process. What the calling thread does from now on counts as work for it.
    pub fn start(child: &Child, cell: Cell, lifeline: Lifeline, alarm: Alarm) -> Result<Self> {
        let server = format!("/proc/{}", fs::read_link("/proc/thread-self")?.display());
        let before = stat(&server).context("cannot read /proc")?;
        let leader = Pid::from_raw(child.id() as i32);
        let meter = Meter {
            cell: cell.clone(),
            leader,
            server,
            before,
            work: Duration::ZERO,
            sleep: Duration::ZERO,
        };
        let ((running, ended), own_alarm) = (mpsc::channel(), alarm.clone());
        let thread = thread::Builder::new().spawn(move || {
            let outcome = meter.watch(&own_alarm, &ended);
            let _ = signal::killpg(leader, Signal::SIGKILL);
            outcome
        })?;
        Ok(Self {
            cell,
            leader,
            alarm,
            running,
            thread,
            _lifeline: lifeline,
        })
    }

    /// Waits for the process to end, and ends all that it has started. It is not reaped, so that
    /// its number is still its own.
    pub fn finish(self) -> Result<Cell> {
        let flags = WaitPidFlag::WEXITED | WaitPidFlag::WNOWAIT;
        while wait::waitid(Id::Pid(self.leader), flags) == Err(Errno::EINTR) {}
        drop(self.running);
        self.thread
            .join()
            .map_err(|_| anyhow!("a program's guard broke off"))??;
        if self.cell.is_overfull() {
            self.alarm.raise(Cap::Files);
        }
        Ok(self.cell)
    }
}

impl Cell {
    fn is_overfull(&self) -> bool {
        let sizes = Vec::from_iter(sizes(&self.folder).take(MOST_FILES + 1));
        sizes.len() > MOST_FILES
            || sizes.into_iter().fold(0, u64::saturating_add) > self.caps.files()
    }

    /// Says whose fault it is that a process ended as it did. An error is the machine's.
    pub fn blame(&self, alarm: &Alarm, status: Option<ExitStatus>) -> Result<Option<Breach>> {
        let failure = status.filter(|it| !it.success());
        let (None, Some(failure)) = (alarm.cause(), failure) else {
            return Ok(alarm.cause().map(|cap| Breach::new(cap, self)));
        };
        let needs = [
            (Resource::RLIMIT_AS, "-v", self.caps.memory()),
            (Resource::RLIMIT_DATA, "-d", self.caps.memory()),
            (Resource::RLIMIT_FSIZE, "-f", self.caps.files()),
        ];
        for (resource, option, needed) in needs {
            ensure!(
                resource::getrlimit(resource)?.0 > needed,
                "a process failed, perhaps for this machine's low `ulimit {option}`; raise it above {} MiB",
                needed >> 20
            );
        }
        match failure.signal().and_then(|it| Signal::try_from(it).ok()) {
            Some(Signal::SIGXFSZ) => Ok(Some(Breach::new(Cap::Files, self))),
            Some(Signal::SIGKILL | Signal::SIGXCPU) => bail!(
                "a process was killed, and not by Warpbook; see whether this machine is short of \
                 memory, or limits processor time (`ulimit -t`)"
            ),
            _ => Ok(None),
        }
    }
}

/// What a process has used so far.
struct Meter {
    cell: Cell,
    leader: Pid,
    /// The folder in `/proc` of our thread that works for it.
    server: String,
    /// That thread's figures at the start.
    before: Stat,
    work: Duration,
    sleep: Duration,
}

impl Meter {
    fn watch(mut self, alarm: &Alarm, ended: &mpsc::Receiver<()>) -> Result<()> {
        let allowed = Duration::from_secs(self.cell.seconds()).saturating_mul(CLOCK_ALLOWANCE);
        let (mut clock, mut last) = (Duration::ZERO, Instant::now());
        while alarm.cause().is_none() && ended.recv_timeout(STEP) == Err(RecvTimeoutError::Timeout)
        {
            // A pause, as after Ctrl-Z, counts as a few steps however long it lasts.
            let step = std::mem::replace(&mut last, Instant::now())
                .elapsed()
                .min(5 * STEP);
            clock += step;
            if let Some(cap) = self.look(step) {
                alarm.raise(cap);
            }
            ensure!(
                clock < allowed,
                "this machine is too busy: a process was still waiting for its turn after {} s",
                clock.as_secs()
            );
        }
        Ok(())
    }

    fn members(&self) -> Vec<Pid> {
        match self.cell.caps.has_walls && self.cell.role != Role::Compiler {
            true => vec![self.leader],
            false => family::processes()
                .filter(|&it| unistd::getsid(Some(it)) == Ok(self.leader))
                .collect(),
        }
    }

    fn look(&mut self, step: Duration) -> Option<Cap> {
        let (caps, server) = (&self.cell.caps, stat(&self.server)?);
        let is_awake = |it: &Stat| matches!(it.state, 'R' | 'D');
        let mut ticks =
            (server.utime + server.stime).saturating_sub(self.before.utime + self.before.stime);
        let (mut threads, mut pages, mut awake) = (0, 0, is_awake(&server));
        for member in self.members() {
            let Some(whole) = stat(&format!("/proc/{member}")) else {
                continue;
            };
            threads += whole.num_threads as u64;
            if threads > caps.threads {
                return Some(Cap::Threads);
            }
            ticks += whole.utime + whole.stime + (whole.cutime + whole.cstime) as u64;
            // A process whose first thread has ended shows no memory, but its other threads do.
            let tasks = fs::read_dir(format!("/proc/{member}/task"))
                .into_iter()
                .flatten()
                .flatten();
            let tasks = Vec::from_iter(tasks.filter_map(|it| stat(it.path().to_str()?)));
            pages += tasks.iter().map(|it| it.rss).fold(whole.rss, u64::max);
            awake |= tasks.iter().any(is_awake);
        }
        let work = TICK.saturating_mul(ticks as u32);
        if !awake && work == self.work {
            self.sleep += step;
        }
        self.work = work;

        let ours = match self.cell.role {
            Role::OnSimulator => server.rss.saturating_sub(self.before.rss),
            Role::Compiler | Role::OnCard => 0,
        };
        let page = unistd::sysconf(SysconfVar::PAGE_SIZE).ok()?? as u64;
        if pages.max(ours) * page > caps.memory() {
            Some(Cap::Memory)
        } else if (self.work + self.sleep).as_secs() >= self.cell.seconds() {
            Some(Cap::Time)
        } else {
            self.cell.is_overfull().then_some(Cap::Files)
        }
    }
}

/// The size of each file in a folder.
pub(super) fn sizes(folder: &Path) -> impl Iterator<Item = u64> + use<> {
    let files = fs::read_dir(folder).into_iter().flatten().flatten();
    files.filter_map(|it| Some(it.metadata().ok()?.len()))
}

fn stat(folder: &str) -> Option<Stat> {
    Stat::from_file(format!("{folder}/stat")).ok()
}
