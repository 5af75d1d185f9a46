//! Scopes that start and end a debugger capture.

use crate::{
    capture::Capture,
    critical,
    hub::{Hub, registry},
    id::ProfilerId,
};

/// Whether this scope starts the capture. A later one of the name ends it instead, if its work has
/// been submitted.
#[inline]
pub(super) fn start_if_named(name: &str, hub: Option<&Hub>) -> bool {
    if !Capture::is_wanted_for(name) {
        return false;
    }
    let has_started = Capture::start(hub.map(Hub::driver));
    if !has_started {
        end_if_submitted(hub.map(Hub::id));
    }
    has_started
}

/// It polls the device, which runs the program's callbacks.
#[cold]
pub(super) fn end_if_submitted(profiler: Option<ProfilerId>) {
    critical::later(move || {
        let hub = profiler.and_then(registry::find);
        Capture::end_if_submitted(hub.as_deref().map(Hub::driver));
    });
}
