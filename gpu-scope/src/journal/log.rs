//! The log: one locked list for each profiler, through which any scope can reach the collector.
//!
//! All threads write to the same list. So a parent always comes before its children, and a run's
//! scopes before the run's fate.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use super::{Opening, Stretch, Thread, Ties};
use crate::{
    Timing,
    gpu::{Fate, Run},
    id::{RunId, ScopeId},
    trace::{Loss, MarkKind},
};

pub(crate) enum LogItem {
    Opened(Logged),
    Closed(ScopeId, Closing),
    /// With the number of scopes on the run's previous stretch, which is now complete.
    Reserved(RunId, Reservation, usize),
    Marked(MarkKind, u64, Arc<Thread>),
}

/// A scope that is not on a tape.
pub(crate) struct Logged {
    pub opening: Opening,
    pub ties: Ties,
    pub thread: Arc<Thread>,
    pub statistics_slot: Option<u32>,
}

/// A stretch of tape, with what all the scopes that will be written on it share.
pub(crate) struct Reservation {
    pub stretch: Stretch,
    pub ties: Ties,
    pub thread: Arc<Thread>,
}

/// The end of a scope's recording.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Closing {
    pub at: u64,
    /// Why the second timestamp was not written.
    pub failure: Option<Timing>,
}

#[derive(Default)]
pub(crate) struct Log {
    /// Each with the place of its name in `names`.
    items: Vec<(LogItem, Range<usize>)>,
    names: String,
    fates: Vec<(Arc<Run>, Fate)>,
    losses: BTreeMap<Loss, u64>,
    weight: usize,
}

impl Log {
    /// `name` is a mark's name or a scope's formatted name, and otherwise empty.
    pub fn push(&mut self, item: LogItem, name: &str) {
        self.weight += match item {
            LogItem::Opened(_) | LogItem::Marked(..) => 1,
            LogItem::Reserved(..) => 64,
            LogItem::Closed(..) => 0,
        };
        let start = self.names.len();
        self.names.push_str(name);
        self.items.push((item, start..self.names.len()));
    }

    pub fn push_fate(&mut self, run: Arc<Run>, fate: Fate) {
        self.fates.push((run, fate));
    }

    pub fn count(&mut self, loss: Loss) {
        *self.losses.entry(loss).or_default() += 1;
    }

    /// Roughly how many scopes the items stand for.
    pub fn weight(&self) -> usize {
        self.weight
    }

    pub fn drain_items(&mut self, mut visit: impl FnMut(LogItem, &str)) {
        for (item, name) in self.items.drain(..) {
            visit(item, &self.names[name]);
        }
        self.names.clear();
        self.weight = 0;
    }

    pub fn drain_fates(&mut self) -> impl Iterator<Item = (Arc<Run>, Fate)> {
        self.fates.drain(..)
    }

    pub fn take_losses(&mut self) -> BTreeMap<Loss, u64> {
        std::mem::take(&mut self.losses)
    }
}
