//! Claims, which keep a grouping scope from finishing while loose work may yet be given to it.

use std::sync::{Arc, Weak};

use super::Hub;
use crate::{
    id::ScopeId,
    journal::{LogItem, Owner},
    lock::Lock,
};

pub(crate) struct Claim {
    scope: ScopeId,
    hub: Weak<Hub>,
}

impl Claim {
    /// No pump here or on the drop: both happen under the tracker's locks.
    pub fn new(hub: &Arc<Hub>, scope: ScopeId) -> Arc<Self> {
        hub.log.push(LogItem::Claimed(scope), "");
        let hub = Arc::downgrade(hub);
        Arc::new(Self { scope, hub })
    }

    pub fn is_on(&self, scope: ScopeId) -> bool {
        self.scope == scope
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        if let Some(hub) = self.hub.upgrade().filter(|hub| !hub.has_ended()) {
            hub.log.push(LogItem::Released(self.scope), "");
        }
    }
}

/// The open scopes on a profiler's queues, oldest first, each with its queue's key.
#[derive(Default)]
pub(super) struct QueueScopes(Lock<Vec<(u64, Owner)>>);

impl Hub {
    pub fn add_queue_scope(&self, queue: u64, scope: Owner) {
        self.queue_scopes.0.lock().push((queue, scope));
    }

    /// Comes before the scope's end is logged, so that no claim comes after that.
    pub fn remove_queue_scope(&self, id: ScopeId) {
        self.queue_scopes
            .0
            .lock()
            .retain(|(_, scope)| scope.id != id);
    }

    pub fn claim_queue_scopes(
        self: &Arc<Self>,
        queue: u64,
        mut take: impl FnMut(Owner, Arc<Claim>),
    ) {
        for (_, scope) in self.queue_scopes.0.lock().iter().filter(|it| it.0 == queue) {
            take(*scope, Claim::new(self, scope.id));
        }
    }
}
