//! News that makes some thread's own state out of date. Looking for news costs a thread one load.

use std::{
    collections::VecDeque,
    sync::atomic::{AtomicU64, Ordering},
};

use crate::{
    id::{RunId, ScopeId},
    lock::Lock,
};

const KEPT: usize = 512;

static POSTED: AtomicU64 = AtomicU64::new(0);
/// Oldest first.
static LATEST: Lock<VecDeque<Notice>> = Lock::new(VecDeque::new());

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Notice {
    /// The scope's guard moved to another thread, and was dropped there.
    ScopeClosed(ScopeId),
    /// The run's recorder is gone, so a scope that is still open on it had its guard leaked.
    RunDropped(RunId),
    /// A profiler was installed or uninstalled.
    Installed,
}

pub(crate) fn post(notice: Notice) {
    let mut latest = LATEST.lock();
    if latest.len() == KEPT {
        latest.pop_front();
    }
    latest.push_back(notice);
    POSTED.fetch_add(1, Ordering::Release);
}

/// How many notices there have been.
#[inline]
pub(crate) fn posted() -> u64 {
    POSTED.load(Ordering::Acquire)
}

pub(crate) fn is_recent(notice: Notice) -> bool {
    LATEST.lock().contains(&notice)
}
