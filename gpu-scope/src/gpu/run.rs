//! Runs: what one thread records on one recorder, the slots that it holds, and its fate.

use std::{
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
    },
};

use rustc_hash::FxHashSet;

use super::{Driver, Queries, QueryKind, slots::Slots};
use crate::{Timing, id::RunId, lock::Lock, warn::warn_once};

const MAX_SPARE_LISTS: usize = 256;

/// A profiler's query slots of both kinds.
pub(crate) struct Ledger {
    state: Lock<LedgerState>,
    /// Held while a set is made, so that other threads' leases and returns carry on meanwhile.
    /// Holds the reason once the driver has failed to make a set.
    growth: Lock<Option<Timing>>,
    _needed_by_commands: Option<Arc<dyn Send + Sync>>,
}

#[derive(Default)]
struct LedgerState {
    slots: [Slots; 2],
    unsettled: FxHashSet<RunId>,
    /// Some run with slots has gone, and none of its timestamps was seen.
    has_unproven: bool,
    /// The emptied lists of finished runs, kept for their capacity.
    spare_lists: Vec<Vec<Queries>>,
}

impl Ledger {
    pub fn new(driver: &dyn Driver) -> Arc<Self> {
        Arc::new(Self {
            state: Lock::default(),
            growth: Lock::default(),
            _needed_by_commands: driver.needed_by_commands(),
        })
    }

    pub fn has_runs(self: &Arc<Self>) -> bool {
        Arc::strong_count(self) > 1
    }

    /// Whether the commands of every run with slots are known to have run.
    pub fn all_ran(self: &Arc<Self>) -> bool {
        !self.has_runs() && !self.state.lock().has_unproven
    }

    pub fn has_settled(&self, run: RunId) -> bool {
        !self.state.lock().unsettled.contains(&run)
    }

    fn lease(
        &self,
        driver: &dyn Driver,
        kind: QueryKind,
        least: u32,
        most: u32,
    ) -> Result<Range<u32>, Timing> {
        let take = || {
            let reset = |slots| driver.reset(&Queries { kind, slots });
            self.state.lock().slots[kind as usize].lease(least, most, reset)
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
            let sets = self.state.lock().slots.each_ref().map(Slots::sets);
            let max_sets = driver.facts().max_sets;
            if sets.iter().sum::<u32>() >= max_sets {
                warn_once!(
                    "all {max_sets} query sets are in use, so some scopes get labels only; \
                     collect more often, reset command buffers that have run, or raise Config::max_query_sets"
                );
                return Err(Timing::OutOfQueries);
            }
            match driver.add_set(kind, sets[kind as usize]) {
                Ok(()) => self.state.lock().slots[kind as usize].add_set(),
                Err(reason @ Timing::OutOfQueries) if driver.shares_sets() => return Err(reason),
                Err(reason) => *failure = Some(reason),
            }
        }
    }
}

/// A run's slots go back to the ledger when its last owner lets go: the token, the collector, or a
/// Vulkan command buffer that can be submitted again.
pub(crate) struct Run {
    id: RunId,
    ledger: Arc<Ledger>,
    leases: Lock<Vec<Queries>>,
    is_proven: AtomicBool,
}

impl Run {
    pub fn new(ledger: &Arc<Ledger>) -> Arc<Self> {
        let id = RunId::unique();
        let mut state = ledger.state.lock();
        state.unsettled.insert(id);
        Arc::new(Self {
            id,
            ledger: ledger.clone(),
            leases: Lock::new(state.spare_lists.pop().unwrap_or_default()),
            is_proven: AtomicBool::new(false),
        })
    }

    pub fn id(&self) -> RunId {
        self.id
    }

    /// Takes between `least` and `most` more slots, making a query set if need be.
    pub fn lease(
        &self,
        driver: &dyn Driver,
        kind: QueryKind,
        least: u32,
        most: u32,
    ) -> Result<Range<u32>, Timing> {
        let slots = self.ledger.lease(driver, kind, least, most)?;
        self.leases.lock().push(Queries {
            kind,
            slots: slots.clone(),
        });
        Ok(slots)
    }

    /// Says that one of its timestamps has been seen.
    pub fn note_proven(&self) {
        self.is_proven.store(true, Relaxed);
    }

    pub fn note_settled(&self) {
        self.ledger.state.lock().unsettled.remove(&self.id);
    }

    /// Gives back the end of a lease, which no command uses.
    #[cfg(has_ash)]
    pub fn give_back_unused(&self, unused: Queries) {
        let ends_so =
            |it: &&mut Queries| it.kind == unused.kind && it.slots.end == unused.slots.end;
        let mut leases = self.leases.lock();
        if let Some(lease) = leases.iter_mut().rfind(ends_so) {
            lease.slots.end = unused.slots.start;
            self.ledger.state.lock().slots[unused.kind as usize].give_back(unused.slots);
        }
    }

    pub fn for_each_lease(&self, visit: impl FnMut(&Queries)) {
        self.leases.lock().iter().for_each(visit);
    }

    /// Keeps the slots out of use for good, when nothing can tell whether they will be written.
    pub fn forfeit_slots(&self) {
        self.leases.lock().clear();
    }
}

impl Drop for Run {
    fn drop(&mut self) {
        let mut leases = std::mem::take(&mut *self.leases.lock());
        let mut state = self.ledger.state.lock();
        state.has_unproven |= !leases.is_empty() && !*self.is_proven.get_mut();
        for lease in leases.drain(..) {
            state.slots[lease.kind as usize].give_back(lease.slots);
        }
        if state.spare_lists.len() < MAX_SPARE_LISTS {
            state.spare_lists.push(leases);
        }
    }
}

/// Where and when a run was executed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Execution {
    pub queue: u32,
    pub valid_bits: u32,
    /// `None` where the API does not tell.
    pub submitted: Option<u64>,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Fate {
    /// `seen` is when the CPU learned that the commands had completed.
    Done {
        execution: Execution,
        seen: u64,
    },
    Failed(Timing),
}

/// A number for a queue's track that no other queue in the process has.
pub(crate) fn new_queue_id() -> u32 {
    static NEXT: AtomicU32 = AtomicU32::new(0);
    NEXT.fetch_add(1, Relaxed)
}
