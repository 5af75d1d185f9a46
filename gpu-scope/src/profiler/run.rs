//! Runs: what one thread records on one recorder, the slots that it holds, and its fate.

use std::{
    ops::Range,
    sync::{
        Arc, Weak,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use super::{
    Shared,
    driver::{Driver, Queries, QueryKind},
    slots::Slots,
};
use crate::{Timing, current, lock::Lock, time, warn::warn_once};

/// A profiler's query slots of both kinds.
pub(crate) struct Ledger {
    state: Lock<LedgerState>,
    /// Held while a set is made, so that other threads' leases and returns carry on meanwhile.
    growth: Lock<Option<Timing>>,
    _needed_by_commands: Option<Arc<dyn Send + Sync>>,
}

impl Ledger {
    pub fn new(driver: &dyn Driver) -> Arc<Self> {
        Arc::new(Self {
            state: Lock::default(),
            growth: Lock::default(),
            _needed_by_commands: driver.needed_by_commands(),
        })
    }
}

#[derive(Debug, Default)]
struct LedgerState {
    slots: [Slots; 2],
    /// Lists of finished runs, kept for their capacity.
    spare: Vec<Vec<Queries>>,
}

/// Its slots go back to the ledger when the last owner lets go: the token, the collector, or a
/// Vulkan command buffer that can be submitted again.
pub(crate) struct Run {
    pub id: u64,
    ledger: Arc<Ledger>,
    leases: Lock<Vec<Queries>>,
}

impl Run {
    pub fn new(ledger: &Arc<Ledger>) -> Arc<Self> {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let leases = ledger.state.lock().spare.pop().unwrap_or_default();
        Arc::new(Self {
            id: NEXT_ID.fetch_add(1, Relaxed),
            ledger: ledger.clone(),
            leases: Lock::new(leases),
        })
    }

    /// Takes between `least` and `most` more slots, making a query set if need be.
    pub fn lease(
        &self,
        driver: &dyn Driver,
        kind: QueryKind,
        (least, most): (u32, u32),
        max_sets: u32,
    ) -> Result<Range<u32>, Timing> {
        let take = || {
            let slots = &mut self.ledger.state.lock().slots[kind as usize];
            let reset = |slots| driver.reset(&Queries { kind, slots });
            slots.lease(least, most, reset)
        };
        let slots = loop {
            if let Some(slots) = take() {
                break slots;
            }
            let mut failure = self.ledger.growth.lock();
            if let Some(slots) = take() {
                break slots;
            }
            if let Some(reason) = *failure {
                return Err(reason);
            }
            let sets = self.ledger.state.lock().slots.each_ref().map(Slots::sets);
            if sets.iter().sum::<u32>() >= max_sets {
                warn_once!(
                    "all {max_sets} query sets are in use, so some scopes get labels only; \
                     see Config::max_query_sets"
                );
                return Err(Timing::OutOfQueries);
            }
            match driver.add_set(kind, sets[kind as usize]) {
                Ok(()) => self.ledger.state.lock().slots[kind as usize].add_set(),
                Err(reason) => *failure = Some(reason),
            }
        };
        self.leases.lock().push(Queries {
            kind,
            slots: slots.clone(),
        });
        Ok(slots)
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
        for lease in leases.drain(..) {
            state.slots[lease.kind as usize].give_back(&lease.slots);
        }
        if state.spare.len() < 256 {
            state.spare.push(leases);
        }
    }
}

/// Where and when a run was executed.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Execution {
    pub queue: u32,
    pub valid_bits: u32,
    /// Zero where the API does not tell.
    pub submitted: u64,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Fate {
    Done { execution: Execution, seen: u64 },
    Failed(Timing),
}

/// Travels with a recorder's commands. Dropping it says that they will never run.
#[derive(Default)]
pub(crate) struct Token {
    run: Option<(Arc<Run>, Weak<Shared>)>,
    /// What has to last until these commands have run, such as a debugger capture.
    _kept: Option<Box<dyn Send + Sync>>,
}

impl Token {
    pub fn for_run(run: Arc<Run>, profiler: &Arc<Shared>) -> Self {
        Self {
            run: Some((run, Arc::downgrade(profiler))),
            _kept: None,
        }
    }

    pub fn keeping(kept: impl Send + Sync + 'static) -> Self {
        Self {
            run: None,
            _kept: Some(Box::new(kept)),
        }
    }

    pub fn run(&self) -> Option<&Arc<Run>> {
        self.run.as_ref().map(|(run, _)| run)
    }

    pub fn profiler(&self) -> Option<Arc<Shared>> {
        self.run.as_ref()?.1.upgrade()
    }

    pub fn complete(mut self, execution: Execution) {
        self.settle(Fate::Done {
            execution,
            seen: time::now(),
        });
    }

    pub fn fail(mut self, reason: Timing) {
        self.settle(Fate::Failed(reason));
    }

    fn settle(&mut self, fate: Fate) {
        let Some((run, profiler)) = self.run.take() else {
            return;
        };
        if matches!(fate, Fate::Failed(_)) {
            current::note_gone(current::Gone::Run(run.id));
        }
        if let Some(profiler) = profiler.upgrade() {
            profiler.inbox.settle(run, fate);
        }
    }
}

impl Drop for Token {
    fn drop(&mut self) {
        self.settle(Fate::Failed(Timing::NotSubmitted));
    }
}
