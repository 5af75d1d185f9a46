//! Closing scopes.

use std::sync::Arc;

use super::{Commands, Current, NoRecorder, Place, labels::OpenLabels, with_fast_path};
use crate::{
    Timing,
    capture::Capture,
    hub::{Hub, registry},
    id::{ProfilerId, ScopeId},
    journal::{
        Closing, Event, TapeSpot,
        notices::{self, Notice},
    },
};

/// An open scope, or none. Dropping it closes the scope without its recorder.
#[derive(Debug)]
pub struct Opened(Option<Ending>);

/// All that closing a scope needs, so that any thread can do it.
#[derive(Clone, Copy, Debug)]
pub(super) struct Ending {
    pub id: ScopeId,
    pub profiler: Option<ProfilerId>,
    pub place: Place,
    /// `None` also if the scope's label writes its timestamps.
    pub end_slot: Option<u32>,
    /// `None` if the scope went through the log.
    pub tape_spot: Option<TapeSpot>,
    pub labels: OpenLabels,
    pub has_statistics: bool,
}

impl Opened {
    pub const NONE: Self = Self(None);

    #[inline(always)]
    pub fn is_open(&self) -> bool {
        !cfg!(feature = "off") && self.0.is_some()
    }

    #[inline(always)]
    pub(super) fn begin(&mut self, ending: Ending) {
        debug_assert!(self.0.is_none(), "a scope would be left open");
        self.0 = Some(ending);
    }

    /// This thread's innermost scope on a recorder that ends before the scope's guard does. The
    /// labels are left to the recorder, and the guard has to call `forget_if_closed`.
    #[cfg(has_ash)]
    pub(crate) fn innermost_on(place: Place) -> Option<Self> {
        let find = |current: &mut Current| {
            let mut scopes = current.stack.iter();
            let open = scopes.rfind(|open| open.place == place && !open.is_copy)?;
            Some(Self(Some(Ending {
                id: open.lineage.id?,
                profiler: open.lineage.profiler,
                place,
                end_slot: open.end_slot,
                tape_spot: open.tape_spot,
                labels: OpenLabels::NONE,
                has_statistics: false,
            })))
        };
        super::with(find).flatten()
    }

    /// `place` is where the guard's recorder is now.
    #[cfg(has_ash)]
    #[inline]
    pub(crate) fn forget_if_closed(&mut self, place: Place) {
        if let Some(ending) = &self.0
            && ending.place != place
            && ending.place.work_key().is_some()
            && super::with(|current| current.stack.iter().any(|open| open.is(ending.id)))
                == Some(false)
        {
            self.0 = None;
        }
    }
}

impl Drop for Opened {
    #[inline]
    fn drop(&mut self) {
        if self.is_open() {
            close_without_recorder(self);
        }
    }
}

fn close_without_recorder(opened: &mut Opened) {
    close(&mut NoRecorder(None), opened);
}

#[inline]
pub(crate) fn close<C: Commands>(commands: &mut C, opened: &mut Opened) {
    let Some(ending) = &opened.0 else {
        return;
    };
    // The recorder may have been swapped for another, or have ended, while the scope was open.
    let is_reachable = ending.place == Place::Group || commands.place() == ending.place;
    if is_reachable && ending.has_statistics {
        commands.end_statistics();
    }
    let capture = with_fast_path(|fast_path, current| {
        let found;
        let hub = match fast_path.for_closing(ending.id, current) {
            Some(around) => around.hub.as_deref(),
            None => {
                fast_path.end();
                found = current.profilers.find(ending.profiler);
                found.as_deref()
            }
        };
        current.close(commands, hub, ending, is_reachable)
    });
    if is_reachable {
        ending.labels.end(commands);
    }
    let profiler = ending.profiler;
    opened.0 = None;
    // Only now, so that the end of a queue label is within the capture.
    if let Some(Some(capture)) = capture {
        let hub = profiler.and_then(registry::find);
        drop(capture);
        Capture::end_if_submitted(hub.as_deref().map(Hub::driver));
    }
}

impl Current {
    /// Returns the capture that the scope started.
    #[inline(always)]
    fn close<C: Commands>(
        &mut self,
        commands: &mut C,
        hub: Option<&Hub>,
        ending: &Ending,
        is_reachable: bool,
    ) -> Option<Arc<Capture>> {
        if let Some(hub) = hub {
            let mut failure = None;
            if !is_reachable && (ending.end_slot.is_some() || ending.has_statistics) {
                failure = Some(Timing::Unclosed);
            } else if let Some(slot) = ending.end_slot {
                failure = commands.obstacle();
                if let (None, Some(driver)) = (failure, hub.driver_as()) {
                    commands.write_timestamp(driver, slot);
                }
            }
            let at = self.ticker.now();
            match ending.tape_spot {
                Some(spot) => self.runs.close_on_tape(spot, Closing { at, failure }),
                None => hub.log(Event::Closed(ending.id, Closing { at, failure }), ""),
            }
        }
        let Some((name, capture)) = self.stack.remove(ending.id) else {
            notices::post(Notice::ScopeClosed(ending.id));
            return None;
        };
        self.spare_names.recycle(name);
        capture
    }
}
