//! The CPU's timeline.

use std::{sync::LazyLock, time::Duration};

use web_time::Instant;

/// Shared by all profilers, so that their traces can be joined.
static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);

/// Nanoseconds since the first call.
#[inline]
pub(crate) fn now() -> u64 {
    nanos(ORIGIN.elapsed())
}

#[inline]
pub(crate) fn nanos(duration: Duration) -> u64 {
    (duration.as_secs().saturating_mul(1_000_000_000))
        .saturating_add(duration.subsec_nanos().into())
}
