//! Asking for the host's memory beforehand, since an allocation that fails later ends the process.

use std::hint::black_box;

use anyhow::{Result, ensure};
use indicatif::HumanBytes;

/// Refuses `what` if the system will not grant so many bytes. None of them is touched or kept.
pub fn ensure_room(bytes: u64, what: &str) -> Result<()> {
    let mut trial = Vec::<u8>::new();
    let granted = usize::try_from(bytes).is_ok_and(|bytes| trial.try_reserve_exact(bytes).is_ok());
    // Or else the compiler may drop the request, and take it as granted.
    black_box(trial);
    ensure!(
        granted,
        "{what} would need {} of memory, which is more than this process can get",
        HumanBytes(bytes)
    );
    Ok(())
}
