//! Tickets, which let a query be written by whoever is told of it in text.
//!
//! Text can be copied: an engine may keep a pass's label and use it again, or record a scope on another
//! device's encoder. So resetting a query gives it a new ticket, and writing it uses that up. A query is
//! thus written only once, only after a reset, and only on its own device.

use std::{
    collections::BTreeMap,
    hash::{BuildHasher, RandomState},
    ops::Range,
    sync::{
        Arc, LazyLock, Weak,
        atomic::{AtomicU32, Ordering::Relaxed},
    },
};

use super::TrackedDevice;
use crate::{
    Timing,
    gpu::{Queries, QueryKind, Run, SET_SIZE, Sets},
    lock::Lock,
};

const TICKET_BITS: u32 = 24;
/// In place of a ticket.
const USED: u32 = u32::MAX;
const USED_ON_OTHER_DEVICE: u32 = u32::MAX - 1;

/// By their first slots: the end of each lease, and its run.
type Leases = BTreeMap<u32, (u32, Weak<Run>)>;

pub(crate) struct Tickets {
    sets: Sets<Box<[AtomicU32]>>,
    /// By the kind of query.
    leases: Lock<[Leases; 2]>,
}

impl Tickets {
    pub(super) fn new(max_sets: u32) -> Self {
        Self {
            sets: Sets::new(max_sets),
            leases: Lock::default(),
        }
    }

    pub(super) fn add_set(&self, kind: QueryKind, index: u32) {
        let tickets = (0..SET_SIZE).map(|_| AtomicU32::new(USED));
        self.sets.insert(kind, index, tickets.collect());
    }

    /// For queries that have just been reset. No ticket is zero.
    pub(super) fn issue(&self, queries: &Queries) {
        static ISSUED: LazyLock<AtomicU32> =
            LazyLock::new(|| AtomicU32::new(RandomState::new().hash_one(0) as u32));
        let new = 1 + ISSUED.fetch_add(1, Relaxed) % ((1 << TICKET_BITS) - 1);
        if let Some((set, first)) = self.sets.locate(queries.kind, queries.slots.start) {
            for ticket in &set[first as usize..][..queries.slots.len()] {
                ticket.store(new, Relaxed);
            }
        }
    }

    /// Zero for a slot that does not exist.
    #[inline]
    pub fn of(&self, kind: QueryKind, slot: u32) -> u32 {
        let located = self.sets.locate(kind, slot);
        located.map_or(0, |(set, index)| set[index as usize].load(Relaxed))
    }

    /// Whether the query is now the caller's to write.
    #[inline]
    pub fn redeem(&self, kind: QueryKind, slot: u32, ticket: u32) -> bool {
        let is_valid = self.replace(kind, slot, ticket, USED);
        if !is_valid && ticket != 0 {
            tell_its_device(kind, slot, ticket);
        }
        is_valid
    }

    /// Why a timestamp that was asked for has not been written.
    pub fn why_unwritten(&self, slot: u32) -> Timing {
        match self.of(QueryKind::Timestamp, slot) {
            USED_ON_OTHER_DEVICE => Timing::OtherDevice,
            _ => Timing::NotSubmitted,
        }
    }

    /// The text tells only a slot, so this is how a submission finds its runs.
    pub fn note_lease(&self, run: &Arc<Run>, queries: &Queries) {
        let leases = &mut self.leases.lock()[queries.kind as usize];
        while let Some((&stale, _)) = leases.range(queries.slots.clone()).next() {
            leases.remove(&stale);
        }
        leases.insert(
            queries.slots.start,
            (queries.slots.end, Arc::downgrade(run)),
        );
    }

    /// The lease that has this slot, and its run.
    pub(super) fn lease_of(&self, kind: QueryKind, slot: u32) -> Option<(Range<u32>, Arc<Run>)> {
        let leases = &self.leases.lock()[kind as usize];
        let (&start, (end, run)) = leases.range(..=slot).next_back()?;
        Some((start..*end, run.upgrade()?)).filter(|(slots, _)| slots.contains(&slot))
    }

    #[inline]
    fn replace(&self, kind: QueryKind, slot: u32, ticket: u32, with: u32) -> bool {
        self.sets.locate(kind, slot).is_some_and(|(set, index)| {
            let exchanged = set[index as usize].compare_exchange(ticket, with, Relaxed, Relaxed);
            exchanged.is_ok()
        })
    }
}

#[cold]
fn tell_its_device(kind: QueryKind, slot: u32, ticket: u32) {
    TrackedDevice::find(|device| {
        let tickets = &device.queries.tickets;
        tickets.replace(kind, slot, ticket, USED_ON_OTHER_DEVICE)
    });
}
