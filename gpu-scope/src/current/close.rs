//! Closing scopes.

use std::sync::Arc;

use super::{Current, Frame, Gone, note_gone, registry, session::LogPosition, with, with_lane};
use crate::{
    Color, Timing,
    capture::Capture,
    profiler::{Shared, inbox::Closing, run::Token},
    recorder::{Commands, Kind, LabelStyle, Nesting, Place},
    scope::Name,
};

/// All that closing a scope needs, so that it can be done on any thread. Dropping it closes the
/// scope without its recorder.
#[derive(Debug)]
pub struct Opened {
    /// Zero once it is closed, or if it never opened.
    pub(super) id: u64,
    pub(super) profiler: u64,
    pub(super) place: Place,
    pub(super) position: LogPosition,
    pub(super) end_slot: Option<u32>,
    pub(super) labels: u32,
    pub(super) padded: bool,
    pub(super) padded_inside: bool,
    pub(super) has_statistics: bool,
    pub(super) is_taped: bool,
}

impl Opened {
    /// Stands for a scope that was not opened.
    pub const NONE: Self = Self {
        id: 0,
        profiler: 0,
        place: Place::GROUP,
        position: LogPosition::FIRST,
        end_slot: None,
        labels: 0,
        padded: false,
        padded_inside: false,
        has_statistics: false,
        is_taped: false,
    };

    /// Whether there is anything to close.
    #[inline(always)]
    pub fn is_open(&self) -> bool {
        !cfg!(feature = "off") && self.id != 0
    }

    /// This thread's innermost scope on a recorder that ends before the scope's guard does. Its
    /// labels are left to the recorder, and its guard has to call `forget_if_closed`.
    #[cfg(has_ash)]
    pub(crate) fn innermost_on(place: Place) -> Option<Self> {
        let is_there = |frame: &&Frame| frame.place == place && !frame.is_copy;
        let reopen = |frame: &Frame| {
            let mut opened = Self::NONE;
            (opened.id, opened.profiler) = (frame.lineage.id, frame.lineage.profiler);
            (opened.place, opened.end_slot) = (place, frame.end_slot);
            opened.is_taped = frame.taped.is_some();
            opened
        };
        with(|current| current.stack.iter().rfind(is_there).map(reopen)).flatten()
    }

    /// `place` is that of the guard's recorder now. Returns whether the scope is still to be closed.
    #[cfg(has_ash)]
    #[inline]
    pub(crate) fn forget_if_closed(&mut self, place: Place) -> bool {
        if self.place != place && self.place.kind.records_work() {
            let is_it = |frame: &Frame| frame.lineage.id == self.id && !frame.is_copy;
            if with(|current| current.stack.iter().any(is_it)) == Some(false) {
                self.id = 0;
            }
        }
        self.id != 0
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
    close(&mut NoRecorder, opened);
}

#[inline]
pub(crate) fn close<C: Commands>(commands: &mut C, opened: &mut Opened) {
    let id = std::mem::take(&mut opened.id);
    if with_lane(|current| current.close_in_lane(commands, id)) == Some(Some(())) {
        return (0..opened.labels).for_each(|_| commands.pop_label());
    }
    close_in_full(commands, id, opened);
}

#[inline(never)]
fn close_in_full<C: Commands>(commands: &mut C, id: u64, opened: &Opened) {
    // The recorder may have been swapped for another, or have ended, while the scope was open.
    let reachable = opened.place.kind == Kind::Group || commands.place() == opened.place;
    if reachable && opened.has_statistics {
        commands.end_statistics();
    }
    let capture = with(|current| current.close(commands, id, opened, reachable));
    if reachable {
        for _ in 0..opened.labels + u32::from(opened.padded) {
            commands.pop_label();
        }
        if opened.padded_inside {
            commands.push_label(&mut String::new(), Color::rgb(0, 0, 0), LabelStyle::PLAIN);
        }
    }
    // Only now, so that the end of a queue label is within the capture.
    if let Some(Some(capture)) = capture {
        drop(capture);
        Capture::end_if_submitted(registry::find(opened.profiler).as_deref());
    }
}

impl Current {
    #[inline]
    fn close<C: Commands>(
        &mut self,
        commands: &mut C,
        id: u64,
        opened: &Opened,
        reachable: bool,
    ) -> Option<Arc<Capture>> {
        let frame = match self
            .stack
            .iter()
            .rposition(|frame| frame.lineage.id == id && !frame.is_copy)
        {
            Some(top) if top + 1 == self.stack.len() => self.stack.pop(),
            position => position.map(|position| self.stack.remove(position)),
        };
        let (mut capture, mut taped) = (None, None);
        match frame {
            Some(frame) => {
                (capture, taped) = (frame.capture, frame.taped);
                if let Name::Formatted(name) = frame.name {
                    self.recycle_name(name);
                }
            }
            None => note_gone(Gone::Scope(id)),
        }

        if let Some(index) = self.sessions.index_for_id(opened.profiler) {
            let session = &mut self.sessions[index];
            let mut failure = None;
            if !reachable && (opened.end_slot.is_some() || opened.has_statistics) {
                failure = Some(Timing::Unclosed);
            } else if let Some(slot) = opened.end_slot {
                failure = commands.obstacle();
                let driver = session.profiler.as_deref().and_then(Shared::driver_as);
                if let (None, Some(driver)) = (failure, driver) {
                    commands.write_timestamp(driver, slot);
                }
            }
            // Once a recorder has no scope open, it may be submitted at any moment.
            let encloses = |top: &Frame| {
                let is_same = top.place == opened.place && top.lineage.profiler == opened.profiler;
                is_same && top.has_recorder() && !top.is_copy
            };
            let outermost = !self.stack.last().is_some_and(encloses);
            let (at, is_taped) = (self.ticker.now(), opened.is_taped);
            match taped.filter(|spot| spot.tape == self.reel.number && failure.is_none()) {
                Some(spot) => self.reel.tape.close(spot.word, at),
                None => session.close(
                    opened.position,
                    Closing {
                        id,
                        at,
                        failure,
                        is_taped,
                    },
                ),
            }
            if outermost {
                session.hand_over();
            }
        }
        if self.stack.is_empty() {
            self.sessions.release_unused();
        }
        capture
    }
}

/// What a grouping scope is recorded on.
pub(super) struct NoRecorder;

impl Commands for NoRecorder {
    type Driver = ();

    fn place(&self) -> Place {
        Place::GROUP
    }

    fn label_style(&self, _: Option<&()>) -> LabelStyle {
        LabelStyle {
            tagged: false,
            nesting: Nesting::InPassesOnly,
        }
    }

    fn push_label(&mut self, _: &mut String, _: Color, _: LabelStyle) {}

    fn pop_label(&mut self) {}

    fn insert_label(&mut self, _: &mut String, _: Color, _: LabelStyle) {}

    fn timestamp_slots(&self, _: &(), _: Option<bool>) -> Result<u32, Timing> {
        Err(Timing::NothingTimed)
    }

    fn write_timestamp(&mut self, _: &(), _: u32) {}

    fn watch(&mut self, _: Token) {}
}
