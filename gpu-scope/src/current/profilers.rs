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
pub(crate) enum Visit {
    Numbered(u64),
    /// Made while the thread's state was out of reach, in place of this profiler.
    Stateless(Option<ProfilerId>),
}

#[derive(Default)]
pub(super) struct Profilers {
    entered: Vec<(Visit, LocalHub)>,
    installed: Option<LocalHub>,
    /// The latest one that was neither of those.
    other: Option<LocalHub>,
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

    /// `None` for a profiler that has ended.
    pub fn find(&self, id: Option<ProfilerId>) -> Option<LocalHub> {
        let id = id?;
        let mut at_hand = self.ambient().into_iter().chain(&self.other);
        let hub = at_hand.find(|hub| hub.id() == id && !hub.has_ended());
        hub.cloned().or_else(|| registry::find(id).map(Rc::new))
    }

    /// For a profiler that a scope names, or that its recorder belongs to.
    pub fn use_other(&mut self, hub: &Arc<Hub>) -> LocalHub {
        self.other.take_if(|other| other.id() != hub.id());
        self.other
            .get_or_insert_with(|| Rc::new(hub.clone()))
            .clone()
    }

    pub fn enter(&mut self, hub: Arc<Hub>) -> Visit {
        self.visits += 1;
        let visit = Visit::Numbered(self.visits);
        self.entered.push((visit, Rc::new(hub)));
        visit
    }

    pub fn leave(&mut self, visit: Visit) {
        self.entered.retain(|(it, _)| *it != visit);
    }

    pub fn set_installed(&mut self, hub: Option<Arc<Hub>>) {
        self.installed = hub.map(Rc::new);
    }
}
