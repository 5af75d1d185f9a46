//! Locks that outlive panics, and keep the host program's code out while they are held.
//!
//! A panic in the host program must not turn into a second one here, so poison is ignored.

use std::{
    cell::Cell,
    ops::{Deref, DerefMut},
    sync::{
        Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use crate::critical::Critical;

#[derive(Debug, Default)]
pub(crate) struct Lock<T>(Mutex<T>);

impl<T> Lock<T> {
    pub const fn new(value: T) -> Self {
        Self(Mutex::new(value))
    }

    pub fn get_mut(&mut self) -> &mut T {
        self.0.get_mut().unwrap_or_else(PoisonError::into_inner)
    }

    #[inline]
    pub fn lock(&self) -> LockGuard<MutexGuard<'_, T>> {
        LockGuard::new(self.0.lock())
    }
}

/// A lock for what is read often and written seldom.
#[derive(Debug, Default)]
pub(crate) struct SharedLock<T>(RwLock<T>);

impl<T> SharedLock<T> {
    pub const fn new(value: T) -> Self {
        Self(RwLock::new(value))
    }

    #[inline]
    pub fn read(&self) -> LockGuard<RwLockReadGuard<'_, T>> {
        LockGuard::new(self.0.read())
    }

    pub fn write(&self) -> LockGuard<RwLockWriteGuard<'_, T>> {
        LockGuard::new(self.0.write())
    }
}

/// Threads are spread over this many locks, so that they seldom contend.
pub(crate) const SHARDS: usize = 16;

thread_local! {
    pub(crate) static SHARD: Cell<usize> = {
        static THREADS: AtomicUsize = AtomicUsize::new(0);
        Cell::new(THREADS.fetch_add(1, Relaxed) % SHARDS)
    };
}

#[inline]
pub(crate) fn own_shard() -> usize {
    SHARD.try_with(Cell::get).unwrap_or(0)
}

/// A value that all threads read all the time, until it is taken away. Each shard has a clone,
/// since even readers contend for one lock.
#[cfg(has_wgpu)]
pub(crate) struct Revocable<T>([Aligned<SharedLock<Option<T>>>; SHARDS]);

/// So that threads share no cache line.
#[cfg(has_wgpu)]
#[repr(align(128))]
struct Aligned<T>(T);

#[cfg(has_wgpu)]
impl<T: Clone> Revocable<T> {
    pub fn new(value: T) -> Self {
        Self(std::array::from_fn(|_| {
            Aligned(SharedLock::new(Some(value.clone())))
        }))
    }

    #[inline]
    pub fn read(&self) -> LockGuard<RwLockReadGuard<'_, Option<T>>> {
        self.0[own_shard()].0.read()
    }

    pub fn take(&self) -> Option<T> {
        let taken = self.0.iter().map(|shard| shard.0.write().take());
        taken.fold(None, Option::or)
    }
}

pub(crate) struct LockGuard<G> {
    guard: G,
    /// Last, so that the lock is free before the section ends.
    _critical: Critical,
}

impl<G> LockGuard<G> {
    #[inline]
    fn new(guard: Result<G, PoisonError<G>>) -> Self {
        Self {
            guard: guard.unwrap_or_else(PoisonError::into_inner),
            _critical: Critical::begin(),
        }
    }
}

impl<G: Deref> Deref for LockGuard<G> {
    type Target = G::Target;

    #[inline]
    fn deref(&self) -> &G::Target {
        &self.guard
    }
}

impl<G: DerefMut> DerefMut for LockGuard<G> {
    #[inline]
    fn deref_mut(&mut self) -> &mut G::Target {
        &mut self.guard
    }
}
