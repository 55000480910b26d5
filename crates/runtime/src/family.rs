//! Ending the processes that a program leaves behind.
//!
//! A process group of its own would cut a program off from the terminal's input and from Ctrl-C.
//! So its processes are told from those of other runs by a mark in their environment.

use std::{
    fs,
    process::{self, Command},
    sync::atomic::{AtomicU64, Ordering},
};

use nix::{
    sys::{prctl, signal, wait},
    unistd::Pid,
};

const MARK: &str = "WARPBOOK_RUN";

/// The processes that descend from one command.
pub(crate) struct Family {
    /// The entry that their environments have.
    entry: String,
}

impl Family {
    pub fn of(command: &mut Command) -> Self {
        static COUNT: AtomicU64 = AtomicU64::new(0);
        let number = COUNT.fetch_add(1, Ordering::Relaxed);
        let value = format!("{}.{number}", process::id());
        command.env(MARK, &value);
        let entry = format!("{MARK}={value}");
        Self { entry }
    }

    pub fn end(&self) {
        let is_member = |pid: &Pid| {
            let environment = fs::read(format!("/proc/{pid}/environ")).unwrap_or_default();
            let mut entries = environment.split(|&byte| byte == 0);
            entries.any(|entry| entry == self.entry.as_bytes())
        };
        // One may start another just before it dies, so this goes on until none is found.
        let kill = |pid: &Pid| signal::kill(*pid, signal::SIGKILL).is_ok();
        while processes().filter(is_member).filter(kill).count() > 0 {}
    }
}

/// Every process of the machine.
pub(crate) fn processes() -> impl Iterator<Item = Pid> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| Some(Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)))
}

/// Makes this process the parent of whatever its children leave behind, so that
/// [`end_descendants`] finds that too.
pub fn adopt_orphans() {
    let _ = prctl::set_child_subreaper(true);
}

/// Kills every process that descends from this one, compilers and programs alike. It is for the end
/// of a whole command.
pub fn end_descendants() {
    adopt_orphans();
    let parent = format!("\nPPid:\t{}\n", process::id());
    let is_child = |pid: &Pid| {
        fs::read_to_string(format!("/proc/{pid}/status")).is_ok_and(|it| it.contains(&parent))
    };
    // Each round's orphans become our children, and are the next round.
    loop {
        let children = Vec::from_iter(processes().filter(is_child));
        if children.is_empty() {
            return;
        }
        for child in children {
            if signal::kill(child, signal::SIGKILL) == Err(nix::errno::Errno::EPERM) {
                return;
            }
            let _ = wait::waitpid(child, None);
        }
    }
}

#[cfg(test)]
mod tests {
    use std::{
        io::{BufRead, BufReader, Read, Write},
        process::Stdio,
    };

    use super::*;

    #[test]
    fn the_end_of_one_family_spares_another() {
        let start = |script| {
            let mut command = Command::new("sh");
            command.args(["-c", script]);
            let family = Family::of(command.stdin(Stdio::piped()).stdout(Stdio::piped()));
            (family, command.spawn().unwrap())
        };
        let (_, mut other) = start("read word; echo $word");
        let (family, mut leaver) = start("setsid sh -c 'echo begun; sleep 30; echo alive' &");
        let (mut output, mut text) = (BufReader::new(leaver.stdout.take().unwrap()), String::new());
        output.read_line(&mut text).unwrap();
        leaver.wait().unwrap();

        family.end();
        output.read_to_string(&mut text).unwrap();
        assert_eq!(text, "begun\n");
        other.stdin.take().unwrap().write_all(b"spared\n").unwrap();
        assert_eq!(other.wait_with_output().unwrap().stdout, b"spared\n");
    }
}
