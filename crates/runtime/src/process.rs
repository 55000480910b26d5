//! The program's process: its arguments, its three streams, and its end.

use std::{
    ffi::OsString,
    io::{self, Read, Write},
    os::unix::{net::UnixStream, process::CommandExt},
    path::PathBuf,
    process::{Child, Command, ExitStatus, Stdio},
    sync::{Arc, Condvar, Mutex, PoisonError},
    thread::{self, JoinHandle},
};

use anyhow::{Context, Result};
use command_fds::{CommandFdExt, FdMapping};

use crate::{
    confine::{self, Alarm, Breach, Cap, Cell, Guard},
    family::Family,
};

/// The descriptor on which the client finds its channel.
pub(crate) const CHANNEL: i32 = 99;
/// How much of each output stream is captured, in MiB.
pub(crate) const MOST_OUTPUT_MIB: u64 = 16;

/// How to call a program.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct Invocation {
    /// Its `argv[0]`.
    pub name: OsString,
    /// The rest of its arguments.
    pub arguments: Vec<OsString>,
    /// Its standard input. Without one, it shares ours, or has an empty one if it is confined.
    pub input: Option<Input>,
    /// Whether its output goes into the report, and not to ours. A confined program's always does.
    pub capture: bool,
    /// The folder that it starts in. Without one, that is ours, or a new one if it is confined. A
    /// confined program can read and write there, and nowhere else.
    pub folder: Option<PathBuf>,
}

/// Our standard input, kept as it arrives so that several runs can each have all of it.
#[derive(Clone, Default)]
pub struct Input(Arc<(Mutex<Recording>, Condvar)>);

#[derive(Default)]
struct Recording {
    bytes: Vec<u8>,
    /// How far a run has come. Nothing is read ahead of that, since the input may have no end.
    wanted: usize,
    has_ended: bool,
}

impl Input {
    /// An input that has nothing in it.
    pub fn empty() -> Self {
        let input = Self::default();
        input.change(|it| it.has_ended = true);
        input
    }

    /// Starts to read standard input.
    pub fn record() -> Self {
        let input = Self::default();
        let writer = input.clone();
        thread::spawn(move || {
            let mut piece = [0; 1 << 16];
            loop {
                writer.once(|it| it.wanted >= it.bytes.len(), |_| ());
                let length = io::stdin().read(&mut piece).unwrap_or(0);
                writer.change(|it| {
                    it.bytes.extend(&piece[..length]);
                    it.has_ended = length == 0;
                });
                if length == 0 {
                    return;
                }
            }
        });
        input
    }

    fn change(&self, change: impl FnOnce(&mut Recording)) {
        change(&mut self.0.0.lock().unwrap_or_else(PoisonError::into_inner));
        self.0.1.notify_all();
    }

    fn once<T>(&self, ready: impl Fn(&Recording) -> bool, look: impl FnOnce(&Recording) -> T) -> T {
        let guard = self.0.0.lock().unwrap_or_else(PoisonError::into_inner);
        let guard = self.0.1.wait_while(guard, |it| !ready(it));
        look(&guard.unwrap_or_else(PoisonError::into_inner))
    }

    fn replay(&self, mut to: impl Write) {
        let mut sent = 0;
        loop {
            self.change(|it| it.wanted = it.wanted.max(sent));
            let has_news = |it: &Recording| it.bytes.len() > sent || it.has_ended;
            let news = self.once(has_news, |it| it.bytes[sent..].to_vec());
            if news.is_empty() || to.write_all(&news).is_err() {
                return;
            }
            sent += news.len();
        }
    }
}

pub(crate) struct Running {
    child: Child,
    family: Family,
    guard: Option<Guard>,
    pub alarm: Alarm,
    was_killed: bool,
    outputs: Vec<JoinHandle<(String, bool)>>,
}

pub(crate) struct Ended {
    /// It has none if we ended it.
    pub status: Option<ExitStatus>,
    pub breach: Option<Breach>,
    pub stdout: String,
    pub stderr: String,
    pub notes: Vec<String>,
}

/// Starts a process, in `cell` if there is one. It talks to us over `channel` if there is one.
pub(crate) fn start(
    mut command: Command,
    invocation: &Invocation,
    cell: Option<Cell>,
    channel: Option<UnixStream>,
) -> Result<Running> {
    let family = Family::of(&mut command);
    command.arg0(&invocation.name).args(&invocation.arguments);
    if let Some(folder) = &invocation.folder {
        command.current_dir(folder);
    }
    if invocation.input.is_some() {
        command.stdin(Stdio::piped());
    } else if cell.is_some() {
        command.stdin(Stdio::null());
    }
    if invocation.capture || cell.is_some() {
        command.stdout(Stdio::piped()).stderr(Stdio::piped());
    }
    let lifeline = cell.as_ref().map(|it| confine::prepare(&mut command, it));
    let lifeline = lifeline.transpose().context("cannot confine a process")?;
    // This comes after the confinement, which lets no earlier descriptor through.
    let mapping = channel.map(|it| FdMapping {
        parent_fd: it.into(),
        child_fd: CHANNEL,
    });
    if let Some(mapping) = mapping {
        command.fd_mappings(vec![mapping])?;
    }
    let mut child = command.spawn().with_context(|| {
        format!(
            "cannot start {} (if the temporary folder forbids programs, set TMPDIR to another)",
            command.get_program().display()
        )
    })?;

    let alarm = Alarm::default();
    let guard = cell.zip(lifeline);
    let guard = guard.map(|(cell, lifeline)| Guard::start(&child, cell, lifeline, alarm.clone()));
    let guard = guard
        .transpose()
        .context("cannot watch a confined process")?;
    if let (Some(input), Some(pipe)) = (invocation.input.clone(), child.stdin.take()) {
        thread::spawn(move || input.replay(pipe));
    }
    let heard = || guard.as_ref().map(|_| alarm.clone());
    let outputs = [
        child.stdout.take().map(|pipe| capture(pipe, heard())),
        child.stderr.take().map(|pipe| capture(pipe, heard())),
    ];
    let outputs = outputs.into_iter().flatten().collect();
    Ok(Running {
        child,
        family,
        guard,
        alarm,
        was_killed: false,
        outputs,
    })
}

/// Reads a stream to its end. It gives the text up to the limit, and whether there was more.
fn capture(
    mut pipe: impl Read + Send + 'static,
    alarm: Option<Alarm>,
) -> JoinHandle<(String, bool)> {
    thread::spawn(move || {
        let mut bytes = Vec::new();
        let _ = pipe
            .by_ref()
            .take(MOST_OUTPUT_MIB << 20)
            .read_to_end(&mut bytes);
        let has_more = pipe.read_exact(&mut [0]).is_ok();
        if let Some(alarm) = alarm.filter(|_| has_more) {
            alarm.raise(Cap::Output);
        }
        let _ = io::copy(&mut pipe, &mut io::sink());
        (String::from_utf8_lossy(&bytes).into_owned(), has_more)
    })
}

impl Running {
    pub fn kill(&mut self) {
        self.was_killed = true;
        let _ = self.child.kill();
    }

    pub fn finish(mut self) -> Result<Ended> {
        let cell = self.guard.map(Guard::finish);
        let status = self.child.wait().context("cannot wait for the program")?;
        // Otherwise a child of the program would keep its output open.
        self.family.end();
        let mut outputs = self
            .outputs
            .into_iter()
            .map(|it| it.join().unwrap_or_default());
        let [(stdout, cut_out), (stderr, cut_err)] =
            [(); 2].map(|()| outputs.next().unwrap_or_default());
        let cut = format!("only the first {MOST_OUTPUT_MIB} MiB of the output were kept");
        let status = Some(status).filter(|_| !self.was_killed);
        let breach = match cell.transpose()? {
            Some(cell) => cell.blame(&self.alarm, status)?,
            None => None,
        };
        Ok(Ended {
            status: status.filter(|_| breach.is_none()),
            breach,
            stdout,
            stderr,
            notes: Vec::from_iter((cut_out || cut_err).then_some(cut)),
        })
    }
}
