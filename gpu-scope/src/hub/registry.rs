//! The process's live profilers, and the installed one.

use std::sync::{Arc, Weak};

use super::Hub;
use crate::{
    id::ProfilerId,
    journal::notices::{self, Notice},
    lock::Lock,
};

static INSTALLED: Lock<Option<Arc<Hub>>> = Lock::new(None);
static LIVE: Lock<Vec<(ProfilerId, Weak<Hub>)>> = Lock::new(Vec::new());

/// Returns the profiler that was installed before.
pub(crate) fn install(hub: Option<Arc<Hub>>) -> Option<Arc<Hub>> {
    let previous = std::mem::replace(&mut *INSTALLED.lock(), hub);
    notices::post(Notice::Installed);
    previous
}

pub(crate) fn installed() -> Option<Arc<Hub>> {
    INSTALLED.lock().clone()
}

pub(super) fn register(hub: &Arc<Hub>) {
    let mut live = LIVE.lock();
    live.retain(|(_, hub)| hub.strong_count() > 0);
    live.push((hub.id(), Arc::downgrade(hub)));
}

pub(crate) fn find(id: ProfilerId) -> Option<Arc<Hub>> {
    let live = LIVE.lock();
    let (_, hub) = live.iter().find(|(known, _)| *known == id)?;
    hub.upgrade()
}
