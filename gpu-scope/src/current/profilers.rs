//! Which profiler a thread's scopes go to.

use std::sync::Arc;

use crate::{
    hub::{Hub, registry},
    id::ProfilerId,
};

/// One call of `enter`. Visits need not end in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Visit(u64);

#[derive(Default)]
pub(super) struct Profilers {
    entered: Vec<(Visit, Arc<Hub>)>,
    installed: Option<Arc<Hub>>,
    /// Named by scopes that may still be open, which keep them alive.
    held: Vec<Arc<Hub>>,
    visits: u64,
}

impl Profilers {
    pub fn entered(&self) -> Option<&Arc<Hub>> {
        self.entered.last().map(|(_, hub)| hub)
    }

    /// This thread's profiler, or else the process's.
    pub fn ambient(&self) -> Option<&Arc<Hub>> {
        self.entered().or(self.installed.as_ref())
    }

    /// `None` for a profiler that is gone.
    pub fn find(&self, id: Option<ProfilerId>) -> Option<Arc<Hub>> {
        let id = id?;
        let mut at_hand = self.ambient().into_iter().chain(&self.held);
        let hub = at_hand.find(|hub| hub.id() == id);
        hub.cloned().or_else(|| registry::find(id))
    }

    pub fn hold(&mut self, hub: &Arc<Hub>) {
        if !self.held.iter().any(|held| Arc::ptr_eq(held, hub)) {
            self.held.push(hub.clone());
        }
    }

    pub fn release_held(&mut self) {
        self.held.clear();
    }

    pub fn enter(&mut self, hub: Arc<Hub>) -> Visit {
        self.visits += 1;
        self.entered.push((Visit(self.visits), hub));
        Visit(self.visits)
    }

    /// Returns the profiler, for the caller to drop.
    pub fn leave(&mut self, visit: Visit) -> Option<Arc<Hub>> {
        let index = self.entered.iter().rposition(|(it, _)| *it == visit)?;
        Some(self.entered.remove(index).1)
    }

    pub fn set_installed(&mut self, hub: Option<Arc<Hub>>) {
        self.installed = hub;
    }
}
