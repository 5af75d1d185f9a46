//! A thread's open scopes.

use std::ops::Deref;

use super::{Key, Name, Place, name::SpareNames, rules::Lineage};
use crate::{
    Color,
    capture::Capture,
    id::{RunId, ScopeId},
    journal::{
        TapeSpot,
        notices::{self, Notice},
    },
};

/// The part of its surroundings that an open scope keeps.
#[derive(Clone, Copy, Debug)]
pub(super) struct Whereabouts {
    pub place: Place,
    /// `None` for a grouping scope. A pass's own key, where its encoder is unknown.
    pub encoder: Option<Key>,
    pub run: Option<RunId>,
    /// The profiler was named explicitly, for this scope or for one around it on its encoder.
    pub names_profiler: bool,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct OpenScope {
    pub parent: Option<ScopeId>,
    pub lineage: Lineage,
    /// How many passes this thread had begun. Passes are not on the stack, so this orders the two.
    pub passes_before: u64,
    pub at: Whereabouts,
    /// `None` if the name is formatted: see `Stack::name_of`.
    pub fixed_name: Option<&'static str>,
    pub color: Color,
    /// Its label is open on its recorder.
    pub is_labelled: bool,
    /// It stands in for a scope that is open on another thread or task.
    pub is_copy: bool,
    pub end_slot: Option<u32>,
    pub tape_spot: Option<TapeSpot>,
    pub holds_capture: bool,
}

impl OpenScope {
    #[inline]
    pub fn is(&self, id: ScopeId) -> bool {
        self.lineage.id == Some(id) && !self.is_copy
    }
}

/// Oldest first. Scopes on different recorders need not nest.
#[derive(Clone, Default)]
pub(super) struct Stack {
    scopes: Vec<OpenScope>,
    /// Kept apart, so that a scope with a fixed name is plain data.
    formatted_names: Vec<(Option<ScopeId>, String)>,
}

impl Stack {
    /// Comes before `push`, which can then build its scope in place.
    #[inline(always)]
    pub fn make_room(&mut self) {
        self.scopes.reserve(1);
    }

    #[inline(always)]
    pub fn push(&mut self, scope: OpenScope, name: &mut Name) {
        // Cannot fail after `make_room`, and spares the compiler the case in which the stack grows.
        assert!(self.scopes.len() < self.scopes.capacity());
        self.scopes.push(scope);
        if let Name::Formatted(name) = name {
            self.formatted_names
                .push((scope.lineage.id, std::mem::take(name)));
        }
    }

    /// False if the scope is on another thread's stack.
    #[inline(always)]
    pub fn remove(&mut self, id: ScopeId, spares: &mut SpareNames) -> bool {
        if !self.last().is_some_and(|open| open.is(id)) && !self.move_to_top(id) {
            return false;
        }
        if let Some(open) = self.scopes.pop()
            && open.fixed_name.is_none()
            && let Some(index) = self.formatted_names.iter().rposition(|it| it.0 == Some(id))
        {
            spares.recycle(self.formatted_names.remove(index).1);
        }
        true
    }

    #[cold]
    fn move_to_top(&mut self, id: ScopeId) -> bool {
        let Some(index) = self.iter().rposition(|open| open.is(id)) else {
            return false;
        };
        self.scopes[index..].rotate_left(1);
        true
    }

    pub fn name_of(&self, scope: &OpenScope) -> &str {
        let mut names = self.formatted_names.iter();
        let formatted = names.rfind(|(id, _)| *id == scope.lineage.id);
        formatted.map_or(scope.fixed_name.unwrap_or_default(), |(_, name)| name)
    }

    /// The scope at `innermost` and its ancestors, as indices.
    pub fn ancestry(&self, innermost: Option<usize>) -> impl Iterator<Item = usize> {
        std::iter::successors(innermost, |&index| {
            let is_parent = |open: &OpenScope| open.lineage.id == self[index].parent;
            self[..index].iter().rposition(is_parent)
        })
    }

    /// Scopes that ended out of this thread's sight must not adopt later ones.
    pub fn drop_ended(&mut self, spares: &mut SpareNames) {
        for index in (0..self.len()).rev() {
            let open = self[index];
            let Some(id) = open.lineage.id.filter(|_| !open.is_copy) else {
                continue;
            };
            let is_dropped = |run| notices::is_recent(Notice::RunDropped(run));
            let is_leaked = open.at.run.is_some_and(is_dropped);
            if is_leaked || notices::is_recent(Notice::ScopeClosed(id)) {
                self.remove(id, spares);
            }
            if is_leaked && open.holds_capture {
                Capture::release();
            }
        }
    }

    /// Stand-ins for the open scopes, for another thread or task.
    pub fn copy(&self) -> Self {
        let mut copy = self.clone();
        for open in &mut copy.scopes {
            open.is_copy = true;
        }
        copy
    }

    /// For scopes from another thread, whose count of passes means nothing here.
    pub fn set_passes_before(&mut self, passes: u64) {
        for open in &mut self.scopes {
            open.passes_before = passes;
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
