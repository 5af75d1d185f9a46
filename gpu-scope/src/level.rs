//! The process-wide switch.

use std::sync::atomic::{AtomicU8, Ordering::Relaxed};

use crate::warn::warn_once;

/// How much is recorded. It starts as `GPU_SCOPE` says (`off`, `labels`, `timers` or `all`), or
/// as [`Timers`](Self::Timers).
///
/// ```
/// if gpu_scope::level() == gpu_scope::Level::Timers {
///     gpu_scope::set_level(gpu_scope::Level::Labels);
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Level {
    /// Nothing. The arguments of the macros are not evaluated.
    Off = 0,
    /// Debug labels and CPU times.
    Labels = 1,
    /// Debug labels, CPU times and GPU times.
    Timers = 2,
    /// As `Timers`, and the labels and passes of other code become scopes too. That takes ash, or a
    /// Vulkan device from [`request_device`](crate::request_device).
    All = 3,
}

impl Level {
    #[inline(always)]
    pub(crate) fn has_timers(self) -> bool {
        self as u8 >= Self::Timers as u8
    }
}

const UNREAD: u8 = u8::MAX;
static LEVEL: AtomicU8 = AtomicU8::new(UNREAD);

#[cfg(test)]
thread_local! {
    /// Tests share a process, so they must not set the process's level.
    pub(crate) static OF_THIS_TEST: std::cell::Cell<Option<Level>> = const { std::cell::Cell::new(None) };
}

/// Sets how much is recorded from now on, on all threads. Scopes that are open end as they began.
///
/// ```
/// gpu_scope::set_level(gpu_scope::Level::Off);
/// assert_eq!(gpu_scope::level(), gpu_scope::Level::Off);
/// ```
pub fn set_level(level: Level) {
    LEVEL.store(level as u8, Relaxed);
}

/// How much is being recorded. Always [`Level::Off`] with the `off` feature.
#[inline(always)]
pub fn level() -> Level {
    if cfg!(feature = "off") {
        return Level::Off;
    }
    #[cfg(test)]
    if let Some(level) = OF_THIS_TEST.get() {
        return level;
    }
    match LEVEL.load(Relaxed) {
        0 => Level::Off,
        1 => Level::Labels,
        2 => Level::Timers,
        3 => Level::All,
        _ => read_variable(),
    }
}

/// False if the level is known not to be `All`. It never reads the variable.
#[inline(always)]
pub(crate) fn may_be_all() -> bool {
    LEVEL.load(Relaxed) >= Level::All as u8
}

#[cold]
fn read_variable() -> Level {
    let value = std::env::var_os("GPU_SCOPE").unwrap_or_default();
    let initial = match value.to_string_lossy().trim().to_ascii_lowercase().as_str() {
        "off" => Level::Off,
        "labels" => Level::Labels,
        "timers" | "" => Level::Timers,
        "all" => Level::All,
        _ => {
            warn_once!(
                "GPU_SCOPE is {value:?}, but must be off, labels, timers or all; using timers"
            );
            Level::Timers
        }
    };
    // A `set_level` that came in between wins.
    let _ = LEVEL.compare_exchange(UNREAD, initial as u8, Relaxed, Relaxed);
    level()
}
