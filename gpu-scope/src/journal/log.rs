//! The log: one locked list for each profiler, through which any scope can reach the collector.
//!
//! All threads write to the same list. So a parent always comes before its children, and a run's
//! scopes before the run's fate.

use std::{collections::BTreeMap, ops::Range, sync::Arc};

use super::{Opening, Stretch, Thread, Ties};
use crate::{
    Timing,
    gpu::{Fate, Run},
    id::ScopeId,
    trace::{Loss, MarkKind},
};

pub(crate) enum Event {
    Opened {
        opening: Opening,
        ties: Ties,
        thread: Arc<Thread>,
        statistics_slot: Option<u32>,
    },
    Closed(ScopeId, Closing),
    /// Scopes with these ties are about to be written on this stretch of tape.
    Reserved {
        stretch: Stretch,
        ties: Ties,
        thread: Arc<Thread>,
        /// How many scopes are on the run's previous stretch, which is now complete.
        previous_len: usize,
    },
    Marked {
        kind: MarkKind,
        at: u64,
        thread: Arc<Thread>,
    },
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
    events: Vec<(Event, Range<usize>)>,
    names: String,
    fates: Vec<(Arc<Run>, Fate)>,
    losses: BTreeMap<Loss, u64>,
    weight: usize,
}

impl Log {
    /// `name` is a mark's name or a scope's formatted name, and otherwise empty.
    pub fn push(&mut self, event: Event, name: &str) {
        self.weight += match event {
            Event::Opened { .. } | Event::Marked { .. } => 1,
            Event::Reserved { .. } => 64,
            Event::Closed(..) => 0,
        };
        let start = self.names.len();
        self.names.push_str(name);
        self.events.push((event, start..self.names.len()));
    }

    pub fn push_fate(&mut self, run: Arc<Run>, fate: Fate) {
        self.fates.push((run, fate));
    }

    pub fn count(&mut self, loss: Loss) {
        *self.losses.entry(loss).or_default() += 1;
    }

    /// Roughly how many scopes the events stand for.
    pub fn weight(&self) -> usize {
        self.weight
    }

    pub fn drain_events(&mut self, mut visit: impl FnMut(Event, &str)) {
        for (event, name) in self.events.drain(..) {
            visit(event, &self.names[name]);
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
