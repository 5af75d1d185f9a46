//! What keeps a profiler running.
//!
//! Threads, tokens and sinks keep a hub's memory, at times that the program cannot know. So a hub
//! does not end as it is freed, but when the last of the program's own holds on it goes: a handle,
//! the installation or a `Parent`. It then ends its stream and lets go of the device. What is left
//! is plain memory, which any thread may free, even as it ends.

use std::sync::Arc;

use super::Hub;
use crate::critical;

pub(crate) struct Hold(Arc<Hub>);

impl Hold {
    pub(super) fn new(hub: Arc<Hub>) -> Arc<Self> {
        let hold = Arc::new(Self(hub));
        hold.0.hold.get_or_init(|| Arc::downgrade(&hold));
        hold
    }

    /// `None` if the profiler has ended.
    pub fn on(hub: &Hub) -> Option<Arc<Self>> {
        hub.hold.get()?.upgrade()
    }

    #[inline]
    pub fn hub(&self) -> &Arc<Hub> {
        &self.0
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        let hub = self.0.clone();
        critical::later(move || hub.end());
    }
}
