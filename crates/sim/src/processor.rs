//! The boundary to the processor that the simulator runs on.

/// Does `work` with the processor's wide vector instructions, where a build for any x86-64 would
/// not dare to use them. That reaches only as far as inlining does, which is why the closure and
/// the loops over lanes that it calls are marked `#[inline(always)]`. Results are the same either way.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
#[allow(
    unsafe_code,
    reason = "only the running processor can tell which instructions it has"
)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    use std::arch::is_x86_feature_detected as has;
    use std::sync::LazyLock;

    static IS_RECENT: LazyLock<bool> = LazyLock::new(|| {
        has!("avx2")
            && has!("fma")
            && has!("bmi1")
            && has!("bmi2")
            && has!("lzcnt")
            && has!("popcnt")
    });

    #[target_feature(enable = "avx2,fma,bmi1,bmi2,lzcnt,popcnt")]
    fn on_a_recent_processor<T>(work: impl FnOnce() -> T) -> T {
        work()
    }

    #[cold]
    #[inline(never)]
    fn on_an_old_processor<T>(work: impl FnOnce() -> T) -> T {
        work()
    }

    if *IS_RECENT {
        // SAFETY: the processor has every feature that the function is compiled for.
        unsafe { on_a_recent_processor(work) }
    } else {
        on_an_old_processor(work)
    }
}

/// Does `work`. On other processors, any build may use the vector instructions.
#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
pub fn vectorised<T>(work: impl FnOnce() -> T) -> T {
    work()
}
