//! Runs: what one thread records on one recorder, the slots that it holds, and its fate.

use std::{
    ops::Range,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU32, Ordering::Relaxed},
    },
};

use rustc_hash::FxHashSet;

use super::{Driver, Queries, QueryKind, Stock};
use crate::{Timing, id::RunId, lock::Lock};

const MAX_SPARE_LISTS: usize = 256;

/// A profiler's runs, and the stock that they lease from.
pub(crate) struct Ledger {
    state: Lock<LedgerState>,
    stock: Arc<Stock>,
}

#[derive(Default)]
struct LedgerState {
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
            stock: driver.shared_stock().unwrap_or_default(),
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
}

/// A run's slots go back to the stock when its last owner lets go: the token, the collector, a
/// submission in flight, or a Vulkan command buffer that can be submitted again.
pub(crate) struct Run {
    id: RunId,
    ledger: Arc<Ledger>,
    leases: Lock<Vec<Queries>>,
    is_proven: AtomicBool,
    is_submitted: AtomicBool,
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
            is_submitted: AtomicBool::new(false),
        })
    }

    pub fn id(&self) -> RunId {
        self.id
    }

    /// Takes between `least` and `most` more slots, making a query set if need be.
    pub fn lease(
        self: &Arc<Self>,
        driver: &dyn Driver,
        kind: QueryKind,
        least: u32,
        most: u32,
    ) -> Result<Range<u32>, Timing> {
        let slots = self.ledger.stock.lease(driver, kind, least, most)?;
        let lease = Queries {
            kind,
            slots: slots.clone(),
        };
        driver.note_lease(self, &lease);
        self.leases.lock().push(lease);
        Ok(slots)
    }

    /// Says that the tracker has seen it submitted, and will tell its fate in its token's place.
    pub fn note_submitted(&self) {
        self.is_submitted.store(true, Relaxed);
    }

    pub fn is_submitted(&self) -> bool {
        self.is_submitted.load(Relaxed)
    }

    /// Says that one of its timestamps has been seen.
    pub fn note_proven(&self) {
        self.is_proven.store(true, Relaxed);
    }

    pub fn note_settled(&self) {
        self.ledger.state.lock().unsettled.remove(&self.id);
    }

    /// Gives back the end of a lease, which no command uses.
    pub fn give_back_unused(&self, unused: Queries) {
        let ends_so =
            |it: &&mut Queries| it.kind == unused.kind && it.slots.end == unused.slots.end;
        let mut leases = self.leases.lock();
        if let Some(lease) = leases.iter_mut().rfind(ends_so) {
            lease.slots.end = unused.slots.start;
            self.ledger.stock.give_back([unused]);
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
        let is_unproven = !leases.is_empty() && !*self.is_proven.get_mut();
        self.ledger.stock.give_back(leases.drain(..));
        let mut state = self.ledger.state.lock();
        state.has_unproven |= is_unproven;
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
