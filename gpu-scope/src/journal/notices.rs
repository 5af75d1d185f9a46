//! News that makes some thread's own state out of date. Looking for news costs a thread one load.

use std::sync::{
    LazyLock,
    atomic::{AtomicU64, Ordering},
};

use rustc_hash::FxHashSet;

use crate::{id::ScopeId, lock::Lock};

static POSTED: AtomicU64 = AtomicU64::new(0);
/// Scopes whose guard and stack have parted. Whichever of the two ends first adds the scope, and the
/// other removes it.
static PARTED: LazyLock<Lock<FxHashSet<ScopeId>>> = LazyLock::new(Lock::default);

/// Has every thread look again at the installed profiler, and at its open scopes.
pub(crate) fn post() {
    POSTED.fetch_add(1, Ordering::Release);
}

/// How many notices there have been.
#[inline]
pub(crate) fn posted() -> u64 {
    POSTED.load(Ordering::Acquire)
}

/// For a guard that has ended out of its stack's sight, or a stack that has ended before its guard.
pub(crate) fn note_parted(scope: ScopeId) {
    let mut parted = PARTED.lock();
    if !parted.remove(&scope) {
        parted.insert(scope);
        post();
    }
}

/// Whether the guard of a scope on the caller's stack has ended. The answer is given only once.
pub(crate) fn take_ended(scope: ScopeId) -> bool {
    PARTED.lock().remove(&scope)
}
