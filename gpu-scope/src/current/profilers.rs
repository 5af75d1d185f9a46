//! Which profiler a thread's scopes go to.

use std::{rc::Rc, sync::Arc};

use crate::{
    hub::{Hub, registry},
    id::ProfilerId,
};

/// Counted apart by each thread, so that threads do not contend for the count.
pub(super) type LocalHub = Rc<Arc<Hub>>;

/// One call of `enter`. Visits need not end in order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Visit(u64);

#[derive(Default)]
pub(super) struct Profilers {
    entered: Vec<(Visit, LocalHub)>,
    installed: Option<LocalHub>,
    held: Vec<LocalHub>,
    visits: u64,
}

impl Profilers {
    pub fn entered(&self) -> Option<&LocalHub> {
        self.entered.last().map(|(_, hub)| hub)
    }

    /// This thread's profiler, or else the process's.
    pub fn ambient(&self) -> Option<&LocalHub> {
        self.entered().or(self.installed.as_ref())
    }

    /// `None` for a profiler that is gone.
    pub fn find(&self, id: Option<ProfilerId>) -> Option<LocalHub> {
        let id = id?;
        let mut at_hand = self.ambient().into_iter().chain(&self.held);
        let hub = at_hand.find(|hub| hub.id() == id);
        hub.cloned().or_else(|| registry::find(id).map(Rc::new))
    }

    /// For a profiler that a scope names. It is held until the thread has no scope open.
    pub fn hold(&mut self, hub: &Arc<Hub>) -> LocalHub {
        if let Some(held) = self.held.iter().find(|held| held.id() == hub.id()) {
            return held.clone();
        }
        self.held.push(Rc::new(hub.clone()));
        self.held[self.held.len() - 1].clone()
    }

    pub fn release_held(&mut self) {
        self.held.clear();
    }

    pub fn enter(&mut self, hub: Arc<Hub>) -> Visit {
        self.visits += 1;
        self.entered.push((Visit(self.visits), Rc::new(hub)));
        Visit(self.visits)
    }

    /// Returns the profiler, for the caller to drop.
    pub fn leave(&mut self, visit: Visit) -> Option<LocalHub> {
        let index = self.entered.iter().rposition(|(it, _)| *it == visit)?;
        Some(self.entered.remove(index).1)
    }

    pub fn set_installed(&mut self, hub: Option<Arc<Hub>>) {
        self.installed = hub.map(Rc::new);
    }
}
