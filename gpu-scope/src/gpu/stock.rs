//! A device's query slots. On a tracked device, the tracker and all profilers share them.

use std::ops::Range;

use super::{Queries, QueryKind, slots::Slots};
use crate::{Timing, lock::Lock, warn::warn_once};

/// Whoever owns a device's query sets.
pub(crate) trait SetMaker {
    fn max_sets(&self) -> u32;

    /// Makes the query set with this index, or says why it could not.
    fn add_set(&self, kind: QueryKind, index: u32) -> Result<(), Timing>;

    /// Readies slots that nothing uses any more for their next use.
    fn reset(&self, _queries: &Queries) {}

    /// Whether other profilers can use up the room for sets, and so can also make room again.
    fn shares_sets(&self) -> bool {
        false
    }
}

#[derive(Default)]
pub(crate) struct Stock {
    /// By the kind of query.
    slots: Lock<[Slots; 2]>,
    /// Held while a set is made, so that other threads' leases and returns carry on meanwhile.
    /// Holds the reason once the driver has failed to make a set.
    growth: Lock<Option<Timing>>,
}

impl Stock {
    /// Takes between `least` and `most` neighbouring slots, making a query set if need be.
    pub fn lease(
        &self,
        maker: &dyn SetMaker,
        kind: QueryKind,
        least: u32,
        most: u32,
    ) -> Result<Range<u32>, Timing> {
        let take = || {
            let reset = |slots| maker.reset(&Queries { kind, slots });
            self.slots.lock()[kind as usize].lease(least, most, reset)
        };
        if let Some(slots) = take() {
            return Ok(slots);
        }
        let mut failure = self.growth.lock();
        loop {
            if let Some(slots) = take() {
                return Ok(slots);
            }
            if let Some(reason) = *failure {
                return Err(reason);
            }
            let sets = self.slots.lock().each_ref().map(Slots::sets);
            let max_sets = maker.max_sets();
            if sets.iter().sum::<u32>() >= max_sets {
                warn_once!(
                    "all {max_sets} query sets are in use, so some scopes get labels only; \
                     collect more often, reset command buffers that have run, or raise Config::max_query_sets"
                );
                return Err(Timing::OutOfQueries);
            }
            match maker.add_set(kind, sets[kind as usize]) {
                Ok(()) => self.slots.lock()[kind as usize].add_set(),
                Err(reason @ Timing::OutOfQueries) if maker.shares_sets() => return Err(reason),
                Err(reason) => *failure = Some(reason),
            }
        }
    }

    pub fn give_back(&self, leases: impl IntoIterator<Item = Queries>) {
        let mut slots = self.slots.lock();
        for lease in leases {
            slots[lease.kind as usize].give_back(lease.slots);
        }
    }
}
