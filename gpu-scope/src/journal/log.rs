//! The log: locked lists through which any scope can reach the collector.
//!
//! Threads are spread over a few shards, so that they seldom contend. The collector takes all shards
//! at one moment. So it never sees a child without its parent, or a fate without its run's scopes.

use std::{ops::Range, sync::Arc};

use super::{Executed, Opening, Stretch, Thread, Ties};
use crate::{
    Timing,
    gpu::{Fate, Run},
    id::{RunId, ScopeId},
    lock::{Lock, SHARDS, own_shard},
    trace::{HostKind, Interval, Loss, MarkKind},
};

/// At about this many scopes in its shard, a thread should empty the log, since nobody else does.
const MAX_WEIGHT: usize = 4096;

pub(crate) enum LogItem {
    Opened(Logged),
    Closed(ScopeId, Closing),
    Reserved(RunId, Reservation),
    Marked(MarkKind, u64, Arc<Thread>),
    Presented(u64, Arc<Thread>),
    Called(HostKind, Interval, Arc<Thread>),
    /// The scope is not to finish before a `Released` for it.
    Claimed(ScopeId),
    Released(ScopeId),
    Executed(Arc<Executed>),
    Settled(Arc<Run>, Fate),
    Lost(Loss),
}

/// A scope that is not on a tape.
pub(crate) struct Logged {
    pub opening: Opening,
    pub ties: Ties,
    pub thread: Arc<Thread>,
    pub statistics_slot: Option<u32>,
    /// See `Options::is_detached`.
    pub is_detached: bool,
    /// Its timestamps are in submissions of their own, between which the GPU may be idle.
    pub includes_idle: bool,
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
pub(crate) struct Log([Lock<Shard>; SHARDS]);

/// Aligned so that threads share no cache line.
#[derive(Default)]
#[repr(align(128))]
struct Shard {
    /// Each with the place of its name in `names`.
    items: Vec<(LogItem, Range<usize>)>,
    names: String,
    weight: usize,
}

impl Log {
    /// `name` is the name of a mark or a call, or a scope's formatted name. Returns whether the shard is full.
    pub fn push(&self, item: LogItem, name: &str) -> bool {
        let mut shard = self.0[own_shard()].lock();
        shard.weight += match &item {
            LogItem::Executed(executed) => 16 + executed.submission.steps.list.len() / 2,
            LogItem::Reserved(..) => 16,
            LogItem::Closed(..) => 0,
            _ => 1,
        };
        let name_at = shard.names.len()..shard.names.len() + name.len();
        shard.names.push_str(name);
        shard.items.push((item, name_at));
        shard.weight >= MAX_WEIGHT
    }

    /// Visits and removes all items. `spare` is an empty log, whose room this one gets.
    pub fn drain(&self, spare: &mut Self, mut visit: impl FnMut(LogItem, &str)) {
        for (mut shard, spare) in self
            .0
            .each_ref()
            .map(Lock::lock)
            .into_iter()
            .zip(&mut spare.0)
        {
            if !shard.items.is_empty() {
                std::mem::swap(&mut *shard, spare.get_mut());
            }
        }
        for shard in spare.0.iter_mut().map(Lock::get_mut) {
            for (item, name) in shard.items.drain(..) {
                visit(item, &shard.names[name]);
            }
            shard.names.clear();
            shard.weight = 0;
        }
    }
}
