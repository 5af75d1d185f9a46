//! Locks that outlive panics, and keep the host program's code out while they are held.
//!
//! A panic in the host program must not turn into a second one here, so poison is ignored.

use std::{
    ops::{Deref, DerefMut},
    sync::{Mutex, MutexGuard, PoisonError, RwLock, RwLockReadGuard, RwLockWriteGuard},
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
