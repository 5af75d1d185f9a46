//! The hook's query pools, and the tickets that let it write to them.
//!
//! The hook is told what to write by text, and text can be copied: an engine may keep a pass's label
//! and use it again, or record a scope on another device's encoder. So no text is trusted.
//!
//! - Resetting a query gives it a new *ticket*. Writing it takes that ticket and uses it up, so a
//!   query is written only once, and only after a reset.
//! - A pool is destroyed only with its device. Profilers borrow pools, and pass them on.

use std::sync::{
    Arc, OnceLock,
    atomic::{AtomicU32, AtomicU64, AtomicUsize, Ordering::Relaxed},
};

use ash::vk::{self, Handle};

use super::HookedDevice;
use crate::{
    Timing,
    backend::wgpu::marker::{SECRET, Stamp},
    gpu::{Queries, QueryKind, SET_SIZE, Sets},
    lock::Lock,
};

/// A stamp has 24 bits for its query, and as many for its ticket.
const STAMP_BITS: u32 = 24;
const MAX_POOLS: usize = (1 << STAMP_BITS) / SET_SIZE as usize;
/// In place of a ticket.
const USED: u32 = u32::MAX;
const USED_ON_OTHER_DEVICE: u32 = u32::MAX - 1;

/// Each pool in the process has an entry, which the hook finds by its number with no lock.
static ENTRIES: [OnceLock<Box<Entry>>; MAX_POOLS] = [const { OnceLock::new() }; MAX_POOLS];
static TAKEN: Lock<[bool; MAX_POOLS]> = Lock::new([false; MAX_POOLS]);

struct Entry {
    pool: AtomicU64,
    /// The dispatch table of the pool's device; zero once that is gone.
    device: AtomicUsize,
    tickets: [AtomicU32; SET_SIZE as usize],
}

/// The pool and the index of a query that is now the caller's to write.
#[inline]
pub(super) fn redeem(device: &HookedDevice, stamp: Stamp) -> Option<(vk::QueryPool, u32)> {
    let entry = ENTRIES.get((stamp.query / SET_SIZE) as usize)?.get()?;
    let index = stamp.query % SET_SIZE;
    let is_own = entry.device.load(Relaxed) == device.dispatch_table;
    let used = if is_own { USED } else { USED_ON_OTHER_DEVICE };
    let ticket = &entry.tickets[index as usize];
    let is_valid = ticket
        .compare_exchange(stamp.ticket, used, Relaxed, Relaxed)
        .is_ok();
    (is_valid && is_own).then(|| (Handle::from_raw(entry.pool.load(Relaxed)), index))
}

struct Pool {
    handle: vk::QueryPool,
    kind: QueryKind,
    number: usize,
    entry: &'static Entry,
}

impl Pool {
    /// # Safety
    ///
    /// The device is alive, and has the feature for this kind of query.
    unsafe fn new(device: &HookedDevice, kind: QueryKind) -> Option<Self> {
        use vk::QueryPipelineStatisticFlags as Counted;
        let info = vk::QueryPoolCreateInfo::default().query_count(SET_SIZE);
        let info = match kind {
            QueryKind::Timestamp => info.query_type(vk::QueryType::TIMESTAMP),
            QueryKind::Statistics => info
                .query_type(vk::QueryType::PIPELINE_STATISTICS)
                .pipeline_statistics(
                    Counted::VERTEX_SHADER_INVOCATIONS
                        | Counted::FRAGMENT_SHADER_INVOCATIONS
                        | Counted::COMPUTE_SHADER_INVOCATIONS,
                ),
        };
        let mut taken = TAKEN.lock();
        let number = taken.iter().position(|&is_taken| !is_taken)?;
        let handle = unsafe { device.next.create_query_pool(&info, None) }.ok()?;
        taken[number] = true;
        let entry = ENTRIES[number].get_or_init(|| {
            Box::new(Entry {
                pool: AtomicU64::new(0),
                device: AtomicUsize::new(0),
                tickets: [const { AtomicU32::new(USED) }; SET_SIZE as usize],
            })
        });
        entry.pool.store(handle.as_raw(), Relaxed);
        entry.device.store(device.dispatch_table, Relaxed);
        Some(Self {
            handle,
            kind,
            number,
            entry,
        })
    }

    fn void_tickets(&self) {
        for ticket in &self.entry.tickets {
            ticket.store(USED, Relaxed);
        }
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        self.void_tickets();
        TAKEN.lock()[self.number] = false;
    }
}

/// All of a device's pools. One that is shared is lent.
#[derive(Default)]
pub(super) struct Pools(Vec<Arc<Pool>>);

impl Pools {
    /// # Safety
    ///
    /// `device` is theirs, and all its work has completed.
    pub unsafe fn destroy(&mut self, device: &ash::Device) {
        for pool in self.0.drain(..) {
            pool.entry.device.store(0, Relaxed);
            unsafe { device.destroy_query_pool(pool.handle, None) };
        }
    }
}

/// The pools that one profiler has borrowed, by its slots. Its runs keep them from being passed on.
pub(crate) struct LentPools {
    pools: Sets<Arc<Pool>>,
    handles: Sets<vk::QueryPool>,
}

impl LentPools {
    pub fn new(max_sets: u32) -> Self {
        Self {
            pools: Sets::new(max_sets),
            handles: Sets::new(max_sets),
        }
    }

    pub fn handles(&self) -> &Sets<vk::QueryPool> {
        &self.handles
    }

    /// # Safety
    ///
    /// The device is alive, is the same each time, and has the feature for this kind of query.
    pub unsafe fn add(&self, device: &HookedDevice, kind: QueryKind, index: u32) -> Option<()> {
        let all = &mut device.pools.lock().0;
        let is_spare = |pool: &&Arc<Pool>| pool.kind == kind && Arc::strong_count(pool) == 1;
        let pool = match all.iter().find(is_spare) {
            Some(spare) => spare.clone(),
            None => {
                let new = Arc::new(unsafe { Pool::new(device, kind) }?);
                all.push(new.clone());
                new
            }
        };
        pool.void_tickets();
        self.handles.insert(kind, index, pool.handle);
        self.pools.insert(kind, index, pool);
        Some(())
    }

    /// For queries that have just been reset.
    pub fn issue_tickets(&self, queries: &Queries) {
        static ISSUED: AtomicU32 = AtomicU32::new(0);
        let serial = ISSUED.fetch_add(1, Relaxed).wrapping_add(*SECRET);
        // Never that of `Stamp::NONE`.
        let new = 1 + serial % ((1 << STAMP_BITS) - 1);
        if let Some((pool, first)) = self.pools.locate(queries.kind, queries.slots.start) {
            for ticket in &pool.entry.tickets[first as usize..][..queries.slots.len()] {
                ticket.store(new, Relaxed);
            }
        }
    }

    #[inline]
    pub fn stamp(&self, kind: QueryKind, slot: u32) -> Stamp {
        let Some((pool, index)) = self.pools.locate(kind, slot) else {
            return Stamp::NONE;
        };
        Stamp {
            query: pool.number as u32 * SET_SIZE + index,
            ticket: pool.entry.tickets[index as usize].load(Relaxed),
        }
    }

    /// Why a timestamp that was asked for has not been written.
    pub fn why_unwritten(&self, slot: u32) -> Timing {
        match self.stamp(QueryKind::Timestamp, slot).ticket {
            USED_ON_OTHER_DEVICE => Timing::OtherDevice,
            _ => Timing::NotSubmitted,
        }
    }
}
