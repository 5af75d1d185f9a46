//! What threads share: the live profilers, the installed one, and scopes that ended out of sight.

use std::{
    collections::VecDeque,
    num::NonZeroU64,
    sync::{
        Arc, Weak,
        atomic::{AtomicU64, Ordering},
    },
};

use crate::{lock::Lock, profiler::Shared};

/// Changes whenever threads have to look here again.
static GENERATION: AtomicU64 = AtomicU64::new(1);
static INSTALLED: Lock<Option<Arc<Shared>>> = Lock::new(None);
static PROFILERS: Lock<Vec<(u64, Weak<Shared>)>> = Lock::new(Vec::new());
/// The latest ones, oldest first.
static GONE: Lock<VecDeque<Gone>> = Lock::new(VecDeque::new());

/// Something that may still be on some thread's stack, though it is over.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Gone {
    /// Its guard moved to another thread, and was dropped there.
    Scope(u64),
    /// Its recorder is no more, so a scope that is still open on it had its guard leaked.
    Run(u64),
}

#[inline]
pub(super) fn generation() -> u64 {
    GENERATION.load(Ordering::Acquire)
}

pub(crate) fn install(profiler: Option<Arc<Shared>>) {
    let previous = std::mem::replace(&mut *INSTALLED.lock(), profiler);
    GENERATION.fetch_add(1, Ordering::Release);
    super::with(super::Current::refresh);
    drop(previous);
}

pub(super) fn installed() -> Option<Arc<Shared>> {
    INSTALLED.lock().clone()
}

pub(crate) fn register(profiler: &Arc<Shared>) {
    let mut profilers = PROFILERS.lock();
    profilers.retain(|(_, profiler)| profiler.strong_count() > 0);
    profilers.push((profiler.id, Arc::downgrade(profiler)));
}

pub(super) fn find(id: u64) -> Option<Arc<Shared>> {
    PROFILERS
        .lock()
        .iter()
        .find(|(known, _)| *known == id)?
        .1
        .upgrade()
}

pub(crate) fn note_gone(what: Gone) {
    let mut gone = GONE.lock();
    if gone.len() == 512 {
        gone.pop_front();
    }
    gone.push_back(what);
    GENERATION.fetch_add(1, Ordering::Release);
}

pub(super) fn is_gone(scope: u64, run: Option<NonZeroU64>) -> bool {
    let run = Gone::Run(run.map_or(0, NonZeroU64::get));
    GONE.lock()
        .iter()
        .rev()
        .any(|&gone| gone == Gone::Scope(scope) || gone == run)
}
