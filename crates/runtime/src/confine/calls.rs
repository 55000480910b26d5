//! The system calls that a confined process can make, as a filter for seccomp.
//!
//! Any other fails as if the kernel lacked it, so that the C library falls back on an older one.
//! There is no way to reach the network or another process, to change a file's owner, mode or
//! times, or to leave the process group.

use std::{collections::BTreeMap, env};

use anyhow::{Context, Result};
use nix::libc::*;
use seccompiler::{
    BpfProgram, SeccompAction, SeccompCmpArgLen, SeccompCmpOp, SeccompCondition, SeccompFilter,
    SeccompRule,
};

use super::Role;

/// Stands in a filter for the process's own number, which is not known before the fork.
pub(super) const ITSELF: u32 = 0x7e57_51d0;

#[rustfmt::skip]
const HARMLESS: &[c_long] = &[
    // Files that are open already, and looking at names.
    SYS_read, SYS_readv, SYS_pread64, SYS_write, SYS_writev, SYS_pwrite64, SYS_lseek, SYS_close,
    SYS_dup, SYS_dup3, SYS_pipe2, SYS_eventfd2, SYS_ppoll, SYS_pselect6, SYS_ftruncate, SYS_fsync,
    SYS_fstat, SYS_newfstatat, SYS_statx, SYS_fstatfs, SYS_statfs, SYS_faccessat, SYS_faccessat2,
    SYS_readlinkat, SYS_getdents64, SYS_getcwd, SYS_chdir, SYS_umask,
    // Landlock rules on these.
    SYS_execve, SYS_unlinkat, SYS_mkdirat,
    // The channel.
    SYS_sendto, SYS_recvfrom,
    // Memory.
    SYS_brk, SYS_munmap, SYS_mremap, SYS_mprotect, SYS_madvise,
    // Threads and signals.
    SYS_futex, SYS_set_robust_list, SYS_set_tid_address, SYS_rseq, SYS_sched_yield,
    SYS_sched_getaffinity, SYS_getcpu, SYS_rt_sigaction, SYS_rt_sigprocmask, SYS_rt_sigreturn,
    SYS_sigaltstack, SYS_restart_syscall, SYS_exit, SYS_exit_group,
    // Time, and facts about itself.
    SYS_clock_gettime, SYS_clock_getres, SYS_clock_nanosleep, SYS_nanosleep, SYS_gettimeofday,
    SYS_setitimer, SYS_times, SYS_getrusage, SYS_getrandom, SYS_getpid, SYS_getppid, SYS_gettid,
    SYS_getuid, SYS_geteuid, SYS_getgid, SYS_getegid, SYS_uname, SYS_sysinfo,
];

/// Older forms of the same, which only x86 has.
#[cfg(target_arch = "x86_64")]
#[rustfmt::skip]
const OLDER: &[c_long] = &[
    SYS_access, SYS_alarm, SYS_arch_prctl, SYS_dup2, SYS_getpgrp, SYS_lstat, SYS_mkdir, SYS_pause,
    SYS_pipe, SYS_poll, SYS_readlink, SYS_select, SYS_stat, SYS_time, SYS_unlink,
];
#[cfg(not(target_arch = "x86_64"))]
const OLDER: &[c_long] = &[];

#[cfg(target_arch = "x86_64")]
const COMPILERS: &[c_long] = &[SYS_mmap, SYS_wait4, SYS_vfork, SYS_rename];
/// Elsewhere the C library makes `vfork` of `clone`, and `rename` of `renameat`.
#[cfg(not(target_arch = "x86_64"))]
const COMPILERS: &[c_long] = &[SYS_mmap, SYS_wait4, SYS_renameat];

#[rustfmt::skip]
const DRIVERS: &[c_long] = &[
    SYS_mmap, SYS_ioctl, SYS_bind, SYS_listen, SYS_setsockopt, SYS_get_mempolicy, SYS_set_mempolicy,
    SYS_mbind, SYS_sched_get_priority_max, SYS_sched_get_priority_min,
];

/// A call is allowed if these bits of this argument have this value.
struct Case {
    call: c_long,
    argument: u8,
    bits: c_int,
    value: c_int,
}

fn cases(role: Role) -> Vec<Case> {
    const ALL: c_int = -1;
    let mut cases = Vec::new();
    let mut allow = |call, argument, bits, values: &[c_int]| {
        cases.extend(values.iter().map(|&value| Case {
            call,
            argument,
            bits,
            value,
        }));
    };

    // Before Linux 6.2, Landlock lets a file be emptied that is not opened for writing. And a file
    // with no name would be out of the guard's sight.
    let nameless = O_TMPFILE & !O_DIRECTORY;
    allow(SYS_openat, 2, nameless | O_TRUNC, &[0]);
    allow(SYS_openat, 2, nameless | O_ACCMODE, &[O_WRONLY, O_RDWR]);
    // Its other commands can aim signals at any process, or lock the system's files.
    let commands = [F_DUPFD, F_DUPFD_CLOEXEC, F_GETFD, F_SETFD, F_GETFL, F_SETFL];
    allow(SYS_fcntl, 1, ALL, &commands);
    allow(
        SYS_prctl,
        0,
        ALL,
        &[PR_SET_NAME, PR_GET_NAME, PR_SET_PDEATHSIG],
    );
    allow(SYS_prlimit64, 0, ALL, &[0]);
    allow(SYS_getpgid, 0, ALL, &[0]);
    allow(SYS_kill, 0, ALL, &[ITSELF as c_int]);
    allow(SYS_tgkill, 0, ALL, &[ITSELF as c_int]);
    match role {
        Role::Compiler => allow(SYS_clone, 0, CLONE_NEWUSER, &[0]),
        Role::OnSimulator | Role::OnCard => allow(SYS_clone, 0, CLONE_THREAD, &[CLONE_THREAD]),
    }
    match role {
        Role::Compiler => {}
        // Shared memory can be held without counting as the process's.
        Role::OnSimulator => allow(SYS_mmap, 3, MAP_SHARED, &[0]),
        // The driver listens for other processes of the same program. It cannot connect to anything.
        Role::OnCard => allow(SYS_socket, 1, 0xf, &[SOCK_SEQPACKET]),
    }
    cases
}

pub(super) fn filter(role: Role) -> Result<BpfProgram> {
    let own = match role {
        Role::Compiler => COMPILERS,
        Role::OnSimulator => &[],
        Role::OnCard => DRIVERS,
    };
    let whole = [HARMLESS, OLDER, own].concat();
    let mut rules = BTreeMap::from_iter(whole.into_iter().map(|call| (call, Vec::new())));
    let condition = |argument, bits: c_int, value: c_int| {
        let test = SeccompCmpOp::MaskedEq((bits as u32).into());
        SeccompCondition::new(
            argument,
            SeccompCmpArgLen::Dword,
            test,
            (value as u32).into(),
        )
    };
    for case in cases(role) {
        let mut conditions = vec![condition(case.argument, case.bits, case.value)?];
        if case.call == SYS_socket {
            conditions.push(condition(0, -1, AF_UNIX)?);
        }
        rules
            .entry(case.call)
            .or_default()
            .push(SeccompRule::new(conditions)?);
    }
    let processor = env::consts::ARCH.try_into();
    let processor = processor.context("there is no seccomp filter for this processor")?;
    let refusal = SeccompAction::Errno(ENOSYS as u32);
    Ok(SeccompFilter::new(rules, refusal, SeccompAction::Allow, processor)?.try_into()?)
}
