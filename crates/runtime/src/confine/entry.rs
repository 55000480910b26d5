//! What a new process does to itself between the fork and the exec.
#![expect(
    unsafe_code,
    reason = "only a hook before the exec can confine a child alone"
)]

use std::{
    env,
    ffi::OsStr,
    io::{self, PipeReader, PipeWriter},
    os::{fd::AsRawFd, unix::process::CommandExt},
    process::Command,
};

use anyhow::Result;
use landlock::{PathBeneath, RulesetCreated, RulesetCreatedAttr};
use nix::{
    errno::Errno,
    fcntl::{self, OFlag},
    libc,
    sys::{
        resource::{self, Resource},
        stat::Mode,
    },
    unistd,
};
use seccompiler::BpfProgram;

use super::{Cell, Role, calls, paths};

/// All that is passed on of our environment, which may hold an autograder's secrets.
const SETTINGS: [&str; 4] = [
    "PATH",
    "LD_LIBRARY_PATH",
    "CUDA_VISIBLE_DEVICES",
    "CUDA_DEVICE_ORDER",
];
/// A program yields to its guard, however many threads it starts.
const NICENESS: i32 = 5;
/// The `libc` crate lacks this command of `fcntl`.
const F_SETSIG: i32 = 10;

/// A pipe that only we hold. When it closes, the kernel kills the process's whole group. So nothing
/// outlives us, even if we are killed with no chance to tidy up.
pub(crate) struct Lifeline(PipeReader, PipeWriter);

/// Makes `command` start its process inside `cell`.
pub(crate) fn prepare(command: &mut Command, cell: &Cell) -> Result<Lifeline> {
    let passed = SETTINGS
        .iter()
        .filter_map(|it| Some((it.into(), env::var_os(it)?)));
    let own = command.get_envs();
    let own = own.filter_map(|(name, value)| Some((name.to_owned(), value.map(OsStr::to_owned)?)));
    let settings = Vec::from_iter(passed.chain(own));
    command.env_clear().envs(settings).current_dir(&cell.folder);

    let (reader, writer) = io::pipe()?;
    let lifeline = Lifeline(reader, writer);
    let ends = [lifeline.0.as_raw_fd(), lifeline.1.as_raw_fd()];
    let (role, limits) = (cell.role, limits(cell));
    let mut walls = match cell.caps.has_walls {
        true => Some((paths::rules(cell)?, calls::filter(role)?)),
        false => None,
    };
    let enter = move || {
        unistd::setsid()?;
        for &(resource, most) in &limits {
            let (soft, _) = resource::getrlimit(resource)?;
            resource::setrlimit(resource, most.min(soft), most.min(soft))?;
        }
        let is_tied = ends.into_iter().try_for_each(tie);
        if role != Role::Compiler {
            // SAFETY: the call takes no pointer.
            unsafe { libc::nice(NICENESS) };
        }
        match walls.take() {
            Some((rules, filter)) => is_tied.and_then(|()| wall_in(role, rules, filter)),
            // A kernel that only imitates Linux may have no lifeline either.
            None => Ok(()),
        }
    };
    // SAFETY: all was made before the fork. The hook makes system calls, and takes no lock.
    unsafe { command.pre_exec(enter) };
    Ok(lifeline)
}

/// The kernel's own limits. Memory and time lie well above the caps, for when the guard is paused.
fn limits(cell: &Cell) -> Vec<(Resource, u64)> {
    let mut limits = vec![
        (Resource::RLIMIT_CORE, 0),
        (Resource::RLIMIT_NOFILE, 1024),
        (Resource::RLIMIT_FSIZE, cell.caps.files().saturating_add(1)),
        (Resource::RLIMIT_CPU, cell.seconds().saturating_add(60)),
    ];
    // The driver reserves addresses by the terabyte, and each thread takes some that it never uses.
    let addresses = cell.caps.memory().saturating_mul(4).saturating_add(8 << 30);
    limits.extend((cell.role != Role::OnCard).then_some((Resource::RLIMIT_AS, addresses)));
    limits
}

/// Asks for SIGKILL to this process's group when the other end of this pipe closes.
fn tie(end: i32) -> io::Result<()> {
    let steps = [
        (libc::F_SETOWN, -unistd::getpid().as_raw()),
        (F_SETSIG, libc::SIGKILL),
        (libc::F_SETFL, libc::O_ASYNC),
    ];
    for (command, value) in steps {
        // SAFETY: these commands take a number.
        Errno::result(unsafe { libc::fcntl(end, command, value) })?;
    }
    Ok(())
}

fn wall_in(role: Role, mut rules: RulesetCreated, filter: BpfProgram) -> io::Result<()> {
    // Whoever started us may have left files open, and Landlock only looks at new ones.
    let flags = libc::CLOSE_RANGE_CLOEXEC;
    // SAFETY: the call takes no pointer, and closes nothing before the exec.
    Errno::result(unsafe { libc::syscall(libc::SYS_close_range, 3, u32::MAX, flags) })?;
    if role == Role::OnCard {
        // The driver reads its own map of memory, and names its threads.
        let own = fcntl::open(
            c"/proc/self",
            OFlag::O_PATH | OFlag::O_CLOEXEC,
            Mode::empty(),
        )?;
        rules = rules
            .add_rule(PathBeneath::new(own, paths::CHANGE))
            .map_err(last_error)?;
    }
    // Root then has no more rights than a file's owner. Landlock keeps the exec from restoring them.
    caps::clear(None, caps::CapSet::Permitted).map_err(last_error)?;
    rules.restrict_self().map_err(last_error)?;

    // Freeing memory may take a lock.
    let filter = filter.leak();
    for step in filter.iter_mut().filter(|it| it.k == calls::ITSELF) {
        step.k = std::process::id();
    }
    seccompiler::apply_filter(filter).map_err(last_error)
}

/// Only the system's number for an error reaches the parent.
fn last_error<Error>(_: Error) -> io::Error {
    io::Error::last_os_error()
}
