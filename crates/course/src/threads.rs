//! The threads that check stages side by side.

use std::{env, error::Error, sync::OnceLock, thread};

use anyhow::{Result, anyhow};
use warpbook_device::allowance;

/// The address space that one thread's stack, heap and checks may come to.
const BYTES_EACH: u64 = 256 << 20;

/// Starts rayon's threads, no more than the machine has room for. Left to itself, rayon would
/// start one for each core of a crowded login node, and panic if it could not.
pub(crate) fn start() -> Result<()> {
    static FAILURE: OnceLock<Option<String>> = OnceLock::new();
    let failure = FAILURE.get_or_init(|| {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let limit = allowance::address_space().filter(|_| env::var("RAYON_NUM_THREADS").is_err());
        // Zero leaves the choice to rayon.
        let count = limit.map_or(0, |bytes| ((bytes / BYTES_EACH) as usize).clamp(1, cores));
        let started = rayon::ThreadPoolBuilder::new()
            .num_threads(count)
            .build_global();
        // An error with no source only says that the threads are running already.
        Some(started.err()?.source()?.to_string())
    });
    failure.as_ref().map_or(Ok(()), |cause| {
        Err(anyhow!(
            "this machine will not start a thread for each core: {cause}; set RAYON_NUM_THREADS \
             lower, or raise `ulimit -u`"
        ))
    })
}
