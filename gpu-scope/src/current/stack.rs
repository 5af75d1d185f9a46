//! A thread's open scopes.

use std::{ops::Deref, sync::Arc};

use super::{Key, Name, Place, rules::Lineage};
use crate::{
    Color,
    capture::Capture,
    id::{RunId, ScopeId},
    journal::{
        TapeSpot,
        notices::{self, Notice},
    },
};

#[derive(Clone, Debug)]
pub(super) struct OpenScope {
    pub parent: Option<ScopeId>,
    pub lineage: Lineage,
    /// Orders the scope among the passes that this thread has begun: see `Stack::passes_begun`.
    pub passes_before: u64,
    pub place: Place,
    /// `None` for a grouping scope.
    pub encoder: Option<Key>,
    pub name: Name,
    pub color: Color,
    /// Its label is open on its recorder.
    pub is_labelled: bool,
    /// Its profiler was named explicitly.
    pub names_profiler: bool,
    /// It stands in for a scope that is open on another thread or task.
    pub is_copy: bool,
    pub run: Option<RunId>,
    pub end_slot: Option<u32>,
    pub tape_spot: Option<TapeSpot>,
    pub capture: Option<Arc<Capture>>,
}

impl OpenScope {
    #[inline]
    pub fn is(&self, id: ScopeId) -> bool {
        self.lineage.id == Some(id) && !self.is_copy
    }
}

/// Oldest first. Scopes on different recorders need not nest.
#[derive(Default)]
pub(super) struct Stack {
    scopes: Vec<OpenScope>,
    passes_begun: u64,
}

impl Stack {
    #[inline(always)]
    pub fn push(&mut self, scope: impl FnOnce() -> OpenScope) {
        // `extend` makes room first, so that the scope is built in place.
        self.scopes.extend(std::iter::once_with(scope));
    }

    /// Returns what the scope owned. `None` if it is on another thread's stack.
    #[inline(always)]
    pub fn remove(&mut self, id: ScopeId) -> Option<(Name, Option<Arc<Capture>>)> {
        if !self.last()?.is(id) {
            let index = self.iter().rposition(|open| open.is(id))?;
            self.scopes[index..].rotate_left(1);
        }
        self.scopes.pop().map(|scope| (scope.name, scope.capture))
    }

    /// Passes are not on the stack. A pass is inside the scopes that had fewer passes before them.
    #[inline]
    pub fn passes_begun(&self) -> u64 {
        self.passes_begun
    }

    /// Returns the pass's number, from 1.
    pub fn begin_pass(&mut self) -> u64 {
        self.passes_begun += 1;
        self.passes_begun
    }

    /// The scope at `innermost` and its ancestors, as indices.
    pub fn ancestry(&self, innermost: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(innermost, |&index| {
            let is_parent = |open: &OpenScope| open.lineage.id == self[index].parent;
            self[..index].iter().rposition(is_parent)
        })
    }

    /// Scopes that ended out of this thread's sight must not adopt later ones.
    pub fn drop_ended(&mut self) {
        self.scopes.retain(|open| {
            let closed = open.lineage.id.map(Notice::ScopeClosed);
            let dropped = open.run.map(Notice::RunDropped);
            open.is_copy || !closed.into_iter().chain(dropped).any(notices::is_recent)
        });
    }

    /// Stand-ins for the open scopes, for another thread or task.
    pub fn copies(&self) -> Vec<OpenScope> {
        let copy = |open: &OpenScope| OpenScope {
            is_copy: true,
            capture: None,
            ..open.clone()
        };
        self.iter().map(copy).collect()
    }

    pub fn swap(&mut self, scopes: &mut Vec<OpenScope>) {
        std::mem::swap(&mut self.scopes, scopes);
    }

    /// For scopes from another thread, whose count of passes means nothing here.
    pub fn count_as_just_opened(&mut self) {
        for open in &mut self.scopes {
            open.passes_before = self.passes_begun;
        }
    }
}

impl Deref for Stack {
    type Target = [OpenScope];

    #[inline]
    fn deref(&self) -> &[OpenScope] {
        &self.scopes
    }
}
