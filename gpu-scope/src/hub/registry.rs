//! The process's live profilers, and the installed one.

use std::sync::Arc;

use super::{Hold, Hub};
use crate::{id::ProfilerId, journal::notices, lock::Lock, warn::warn_once};

static INSTALLED: Lock<Option<Arc<Hold>>> = Lock::new(None);
static LIVE: Lock<Vec<Arc<Hub>>> = Lock::new(Vec::new());

pub(crate) fn install(hold: Option<Arc<Hold>>) {
    let previous = std::mem::replace(&mut *INSTALLED.lock(), hold.clone());
    // A profiler that ends with this has no device left in use.
    if let (Some(previous), Some(new)) = (&previous, &hold)
        && !Arc::ptr_eq(previous, new)
        && Arc::strong_count(previous) > 1
        && new.hub().facts().reads_submit
    {
        warn_once!(
            "a profiler is installed in the place of another. If that one is for another wgpu device, \
             enter it while recording there: wgpu refuses queries from the wrong device"
        );
    }
    notices::post();
}

pub(crate) fn installed() -> Option<Arc<Hub>> {
    INSTALLED.lock().as_ref().map(|hold| hold.hub().clone())
}

pub(super) fn register(hub: &Arc<Hub>) {
    LIVE.lock().push(hub.clone());
}

pub(super) fn unregister(id: ProfilerId) {
    LIVE.lock().retain(|hub| hub.id() != id);
    notices::post();
}

pub(crate) fn find(id: ProfilerId) -> Option<Arc<Hub>> {
    LIVE.lock().iter().find(|hub| hub.id() == id).cloned()
}
