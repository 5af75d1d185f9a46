//! The fast path: a cache of the latest scope's surroundings.
//!
//! Working out surroundings searches the stack, the passes and the runs. The answer also holds for
//! the scope's siblings and for the scopes inside it on the same recorder, so it is kept for them.
//! Such scopes are *ordinary* if they have a label and fit on the tape; they take no lock.
//!
//! The cache decides nothing about a scope. It ends when a scope is not ordinary, when a scope closes out
//! of order, and whenever the thread's state is reached through `with`.

use std::sync::Arc;

use super::{
    Current, Place,
    runs::{RunIndex, Runs},
    stack::OpenScope,
    surroundings::Surroundings,
};
use crate::{capture::Capture, hub::Hub};

/// Surroundings in which scopes can be ordinary: they have a profiler and a run.
pub(super) struct Cached {
    pub around: Surroundings,
    pub hub: Arc<Hub>,
    pub run: RunIndex,
}

#[derive(Default)]
pub(super) struct FastPath(Option<Cached>);

impl FastPath {
    /// Whether scopes with these surroundings can be ordinary.
    fn suits(around: &Surroundings) -> bool {
        // A profiler that one scope names is not its siblings' too.
        let Some(hub) = around.hub().filter(|_| !around.at.names_profiler) else {
            return false;
        };
        // The collector can give a scope invocation counts or another parent only if it is logged.
        let is_amended_later = hub.config().pipeline_statistics || hub.facts().has_own_tree;
        !is_amended_later && !Capture::is_requested()
    }

    /// Caches the surroundings, or gives them back if no scope can be ordinary there.
    pub fn start(&mut self, around: Surroundings, runs: &mut Runs) -> Option<Surroundings> {
        let is_on = Self::suits(&around);
        #[cfg(test)]
        let is_on = is_on && crate::tests::HAS_FAST_PATH.get();
        if is_on && let (Ok(run), Some(hub)) = (around.run, &around.hub) {
            let hub = Arc::clone(hub);
            runs.tie(run, around.ties);
            self.0 = Some(Cached { around, hub, run });
            return None;
        }
        Some(around)
    }

    #[inline(always)]
    pub fn cached(&self) -> Option<&Cached> {
        self.0.as_ref()
    }

    /// Whether a new scope at this place has the cached surroundings.
    #[inline(always)]
    pub fn serves(&self, place: Place, current: &Current) -> bool {
        self.0.as_ref().is_some_and(|Cached { around, .. }| {
            debug_assert!(around.stack_len <= current.stack.len());
            around.at.place == place
                && current.stack.len() < around.stack_len + around.levels
                && !current.has_notices()
        })
    }

    /// The innermost open scope, if it opened with the cached surroundings.
    #[inline(always)]
    pub fn innermost<'a>(&self, current: &'a Current) -> Option<(&Cached, &'a OpenScope)> {
        let cached = self.0.as_ref()?;
        let innermost = current.stack.last()?;
        (current.stack.len() > cached.around.stack_len).then_some((cached, innermost))
    }

    #[inline]
    pub fn end(&mut self) {
        self.0 = None;
    }
}
