//! The memory that the system allows this process, which a cluster or an autograder may set low.

use crate::{Error, Result};

/// With less, NVRTC, the simulator and their threads may not all fit.
const LEAST_MIB: u64 = 512;

/// The bytes of address space that this process may use, if `ulimit -v` or `-d` sets a limit.
pub fn address_space() -> Option<u64> {
    #[cfg(unix)]
    {
        let resources = [rlimit::Resource::AS, rlimit::Resource::DATA].into_iter();
        let limits = resources.filter_map(|resource| resource.get_soft().ok());
        limits.filter(|&limit| limit != rlimit::INFINITY).min()
    }
    #[cfg(not(unix))]
    None
}

/// Refuses a limit under which an allocation would fail sooner or later, which aborts a process.
pub(crate) fn must_suffice() -> Result<()> {
    match address_space().map(|bytes| bytes >> 20) {
        Some(mib) if mib < LEAST_MIB => Err(Error::Setup(format!(
            "this machine allows a process only {mib} MiB of memory, and Warpbook needs \
             {LEAST_MIB} MiB; raise `ulimit -v` and `ulimit -d`"
        ))),
        _ => Ok(()),
    }
}
