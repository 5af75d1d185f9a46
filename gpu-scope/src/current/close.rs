//! Closing scopes.

use super::{
    Commands, Current, GroupCommands, Place, fast_path::FastPath, labels::OpenLabels,
    with_fast_path,
};
use crate::{
    Timing,
    capture::Capture,
    hub::{Hub, registry},
    id::{ProfilerId, ScopeId},
    journal::{
        Closing, LogItem, TapeSpot,
        notices::{self, Notice},
    },
};

/// An open scope, or none. Dropping it closes the scope without its recorder.
#[derive(Debug)]
pub struct Opened(Option<CloseInfo>);

/// All that closing a scope needs, so that any thread can do it.
#[derive(Clone, Copy, Debug)]
pub(super) struct CloseInfo {
    pub id: ScopeId,
    pub profiler: Option<ProfilerId>,
    pub place: Place,
    /// `None` also if the scope's label writes its timestamps.
    pub end_slot: Option<u32>,
    /// `None` if the scope went through the log.
    pub tape_spot: Option<TapeSpot>,
    pub labels: OpenLabels,
    pub has_statistics: bool,
    pub holds_capture: bool,
    pub is_detached: bool,
}

impl Opened {
    pub const NONE: Self = Self(None);

    #[inline(always)]
    pub fn is_open(&self) -> bool {
        !cfg!(feature = "off") && self.0.is_some()
    }

    #[inline(always)]
    pub(super) fn begin(&mut self, info: CloseInfo) {
        debug_assert!(self.0.is_none(), "a scope would be left open");
        self.0 = Some(info);
    }

    /// Closes the scope without its recorder, which takes no command for this reason.
    pub(crate) fn give_up(&mut self, reason: Timing) {
        close(&mut GroupCommands(Some(reason)), self);
    }

    /// This thread's innermost scope on a recorder that ends before the scope's guard does. The
    /// labels are left to the recorder, and the guard has to call `forget_if_closed`.
    #[cfg(has_ash)]
    pub(crate) fn innermost_on(place: Place) -> Option<Self> {
        let find = |current: &mut Current| {
            let mut scopes = current.stack.iter();
            let open = scopes.rfind(|open| open.at.place == place && !open.is_copy)?;
            Some(Self(Some(CloseInfo {
                id: open.lineage.id?,
                profiler: open.lineage.profiler,
                place,
                end_slot: open.end_slot,
                tape_spot: open.tape_spot,
                labels: OpenLabels::NONE,
                has_statistics: false,
                holds_capture: open.holds_capture,
                is_detached: false,
            })))
        };
        super::with(find).flatten()
    }

    /// `place` is where the guard's recorder is now.
    #[cfg(has_ash)]
    #[inline]
    pub(crate) fn forget_if_closed(&mut self, place: Place) {
        if let Some(info) = &self.0
            && info.place != place
            && info.place.work_key().is_some()
            && super::with(|current| current.stack.iter().any(|open| open.is(info.id)))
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
    close(&mut GroupCommands(None), opened);
}

#[inline]
pub(crate) fn close<C: Commands>(commands: &mut C, opened: &mut Opened) {
    let Some(info) = &opened.0 else {
        return;
    };
    // The recorder may have been swapped for another, or have ended, while the scope was open.
    let is_reachable = info.place == Place::Group || commands.place() == info.place;
    if is_reachable && info.has_statistics {
        commands.end_statistics();
    }
    with_fast_path(|fast_path, current| match fast_path.innermost(current) {
        Some((cached, open)) if open.is(info.id) => {
            current.close(commands, Some(&cached.hub), info, is_reachable);
        }
        _ => close_afresh(fast_path, current, commands, info, is_reachable),
    });
    if is_reachable {
        info.labels.end(commands);
    }
    // Only now, so that the end of a queue label is within the capture.
    if info.holds_capture {
        let hub = info.profiler.and_then(registry::find);
        Capture::release();
        Capture::end_if_submitted(hub.as_deref().map(Hub::driver));
    }
    opened.0 = None;
}

/// A detached scope can still derive its time. Any other is a gap in its ancestors' times.
#[cold]
fn why_unreachable(commands: &impl Commands, info: &CloseInfo) -> Timing {
    match (commands.place(), commands.obstacle()) {
        _ if !info.is_detached => Timing::Unclosed,
        (Place::Group, reason) => reason.unwrap_or(Timing::Unclosed),
        _ => Timing::RecorderReplaced,
    }
}

#[inline(never)]
fn close_afresh<C: Commands>(
    fast_path: &mut FastPath,
    current: &mut Current,
    commands: &mut C,
    info: &CloseInfo,
    is_reachable: bool,
) {
    fast_path.end();
    let hub = current.profilers.find(info.profiler);
    current.close(
        commands,
        hub.as_deref().map(AsRef::as_ref),
        info,
        is_reachable,
    );
    current.release_named();
}

impl Current {
    #[inline(always)]
    fn close<C: Commands>(
        &mut self,
        commands: &mut C,
        hub: Option<&Hub>,
        info: &CloseInfo,
        is_reachable: bool,
    ) {
        if !self.stack.remove(info.id, &mut self.spare_names) {
            notices::post(Notice::ScopeClosed(info.id));
        }
        if let Some(hub) = hub {
            let mut failure = None;
            if !is_reachable && (info.end_slot.is_some() || info.has_statistics) {
                failure = Some(why_unreachable(commands, info));
            } else if let Some(slot) = info.end_slot {
                failure = commands.obstacle();
                if let (None, Some(driver)) = (failure, commands.driver(hub)) {
                    commands.write_timestamp(driver, slot);
                }
            }
            let at = self.ticker.now();
            match info.tape_spot {
                Some(spot) => self.runs.close_on_tape(spot, Closing { at, failure }),
                None => hub.log(LogItem::Closed(info.id, Closing { at, failure }), ""),
            }
        }
    }
}
