//! What recording threads and tokens leave for the collector.

use std::{
    num::NonZeroU64,
    ops::Range,
    panic::Location,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use super::{
    run::{Fate, Run},
    tape::Stretch,
};
use crate::{
    Color, Timing,
    lock::Lock,
    trace::{Loss, MarkKind},
};

/// How a scope is to get its GPU time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Plan {
    /// From the timestamps in `slot` and `slot + stride`.
    Measure {
        slot: u32,
        stride: u32,
    },
    /// From what is inside; with nothing timed there, it has no time for this reason.
    Derive(Timing),
    Untimed(Timing),
}

/// What the trace shows of a scope.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Shown {
    Whole,
    /// Below the timer depth: timed only for the sake of an ancestor that derives its time.
    WithoutTime,
    /// An unlabelled pass, which only gives its time to the scope around it.
    Not,
}

/// A scope as its thread recorded it.
#[derive(Clone, Debug)]
pub(crate) struct Opening {
    pub id: u64,
    pub parent: Option<NonZeroU64>,
    /// The nearest ancestor that derives its time; zero for none.
    pub heir: u64,
    /// The key of its parent's path.
    pub parent_path: u64,
    pub name: Range<u32>,
    pub location: &'static Location<'static>,
    pub category: Option<&'static str>,
    pub color: Color,
    pub bytes: Option<u64>,
    pub items: Option<u64>,
    pub start: u64,
    pub end: Option<u64>,
    pub run: Option<NonZeroU64>,
    pub plan: Plan,
    pub statistics_slot: Option<u32>,
    pub shown: Shown,
    /// A measured scope on the same recorder encloses it.
    pub covered: bool,
    /// A pass, whose end nobody sees: its recording lasts as long as that of the scopes in it.
    pub is_pass: bool,
}

/// The end of a scope whose opening had already been handed over.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Closing {
    pub id: u64,
    pub at: u64,
    /// Why its second timestamp was not written.
    pub failure: Option<Timing>,
    /// The scope is on a tape that its thread has left behind.
    pub is_taped: bool,
}

/// A stretch of tape on which a run's scopes are about to be written.
#[derive(Debug)]
pub(crate) struct Reservation {
    pub stretch: Stretch,
    pub run: u64,
    /// The heir of all its scopes; zero for none.
    pub heir: u64,
    /// The labelled pass that they are in; zero for none.
    pub pass: u64,
    /// The number of scopes on the run's previous stretch, which is now complete.
    pub previous: u32,
}

#[derive(Clone, Debug)]
pub(crate) struct Marking {
    pub kind: MarkKind,
    pub name: Range<u32>,
    pub at: u64,
}

/// One thread's events, with parents before their children.
#[derive(Debug, Default)]
pub(crate) struct Log {
    pub openings: Vec<Opening>,
    pub closings: Vec<Closing>,
    pub marks: Vec<Marking>,
    pub reservations: Vec<Reservation>,
    pub text: String,
}

impl Log {
    #[inline]
    pub fn len(&self) -> usize {
        self.openings.len() + self.closings.len() + self.marks.len() + self.reservations.len()
    }

    #[inline]
    pub fn add_text(&mut self, text: &str) -> Range<u32> {
        let start = self.text.len() as u32;
        self.text.push_str(text);
        start..self.text.len() as u32
    }

    pub fn text(&self, range: &Range<u32>) -> &str {
        self.text
            .get(range.start as usize..range.end as usize)
            .unwrap_or_default()
    }

    /// Moves all of `other` to the end of this log. Both keep their capacity.
    #[inline]
    pub fn take_from(&mut self, other: &mut Log) {
        let base = self.add_text(&other.text).start;
        let shift = |name: &mut Range<u32>| *name = name.start + base..name.end + base;
        other
            .openings
            .iter_mut()
            .for_each(|opening| shift(&mut opening.name));
        self.openings.append(&mut other.openings);
        if !other.closings.is_empty() || !other.marks.is_empty() {
            other
                .marks
                .iter_mut()
                .for_each(|mark| shift(&mut mark.name));
            self.closings.append(&mut other.closings);
            self.marks.append(&mut other.marks);
        }
        self.reservations.append(&mut other.reservations);
        other.text.clear();
    }

    pub fn clear(&mut self) {
        self.openings.clear();
        self.closings.clear();
        self.marks.clear();
        self.reservations.clear();
        self.text.clear();
    }
}

/// Locked only by its thread and, briefly, by the collector. Aligned so that threads share no
/// cache line.
#[derive(Debug)]
#[repr(align(128))]
pub(crate) struct Mailbox {
    pub thread: u32,
    pub thread_name: Arc<str>,
    pub log: Lock<Log>,
}

#[derive(Default)]
pub(crate) struct Inbox {
    pub mailboxes: Lock<Vec<Arc<Mailbox>>>,
    pub settled: Lock<Vec<(Arc<Run>, Fate)>>,
    pub losses: Lock<Vec<(Loss, u64)>>,
    /// Roughly the slots and scopes that settled runs hold.
    pub backlog: AtomicUsize,
}

impl Inbox {
    pub fn settle(&self, run: Arc<Run>, fate: Fate) {
        // A run without slots still takes memory, so it counts too.
        let mut weight = 16;
        run.for_each_lease(|lease| weight += lease.slots.len());
        self.backlog.fetch_add(weight, Relaxed);
        self.settled.lock().push((run, fate));
    }

    pub fn count(&self, loss: Loss) {
        let mut losses = self.losses.lock();
        match losses.iter_mut().find(|(kind, _)| *kind == loss) {
            Some((_, count)) => *count += 1,
            None => losses.push((loss, 1)),
        }
    }
}
