//! The fast path: a cache of the latest scope's surroundings.
//!
//! Working out surroundings searches the stack, the passes and the runs. The answer also holds for
//! the scope's siblings and for the scopes inside it on the same recorder, so it is kept for them.
//! Such scopes are *ordinary* if they have a label and fit on the tape; they take no lock.
//!
//! The cache holds no rule of its own. It ends when a scope is not ordinary, when a scope closes out
//! of order, and whenever the thread's state is reached through `with`.

use std::sync::Arc;

use super::{Current, Place, surroundings::Surroundings};
use crate::id::ScopeId;

#[derive(Default)]
pub(super) struct FastPath(Option<Surroundings>);

impl FastPath {
    /// Whether scopes with these surroundings may be ordinary.
    pub fn suits(around: &Surroundings, current: &Current) -> bool {
        #[cfg(test)]
        if !probe::IS_ON.get() {
            return false;
        }
        let (Ok(_), Some(hub), Some(ambient)) =
            (around.run, &around.hub, current.profilers.ambient())
        else {
            return false;
        };
        // Only the ambient profiler is certain to be the next scope's too, and may be kept alive.
        let is_ambient = Arc::ptr_eq(hub, ambient) && !around.names_profiler;
        // The collector can give a scope invocation counts or another parent only if it is logged.
        let is_amended_later = hub.config().pipeline_statistics || hub.facts().has_own_tree;
        is_ambient && !is_amended_later
    }

    /// The surroundings of a new scope at this place, if they are the cached ones.
    #[inline(always)]
    pub fn for_opening(&self, place: Place, current: &Current) -> Option<&Surroundings> {
        let around = self.0.as_ref()?;
        debug_assert!(around.stack_len <= current.stack.len());
        let has_room = current.stack.len() < around.stack_len + around.levels;
        (around.place == place && has_room && !current.has_notices()).then_some(around)
    }

    /// The surroundings of this scope, if it is the innermost one and opened with the cached ones.
    #[inline(always)]
    pub fn for_closing(&self, id: ScopeId, current: &Current) -> Option<&Surroundings> {
        let around = self.0.as_ref()?;
        let innermost = current.stack.get(around.stack_len..)?.last()?;
        innermost.is(id).then_some(around)
    }

    pub fn start(&mut self, around: Surroundings) {
        self.0 = Some(around);
    }

    #[inline]
    pub fn end(&mut self) {
        self.0 = None;
    }
}

/// Lets a test switch the fast path off on its thread, and see how often it is left.
#[cfg(test)]
pub(crate) mod probe {
    use std::cell::Cell;

    thread_local! {
        pub static IS_ON: Cell<bool> = const { Cell::new(true) };
        pub static SURVEYS: Cell<usize> = const { Cell::new(0) };
    }
}
