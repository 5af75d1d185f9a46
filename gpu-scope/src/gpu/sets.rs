//! A device's query sets, found by slot without a lock.

use std::sync::OnceLock;

use super::{QueryKind, SET_SIZE};

pub(crate) struct Sets<T>([Box<[OnceLock<T>]>; 2]);

impl<T> Sets<T> {
    pub fn new(capacity: u32) -> Self {
        Self([(); 2].map(|()| (0..capacity).map(|_| OnceLock::new()).collect()))
    }

    pub fn insert(&self, kind: QueryKind, index: u32, set: T) {
        if let Some(place) = self.0[kind as usize].get(index as usize) {
            place.get_or_init(|| set);
        }
    }

    /// The set that holds this slot, and the slot's index in it.
    #[inline]
    pub fn locate(&self, kind: QueryKind, slot: u32) -> Option<(&T, u32)> {
        let set = self.0[kind as usize]
            .get((slot / SET_SIZE) as usize)?
            .get()?;
        Some((set, slot % SET_SIZE))
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.0.iter().flatten().filter_map(OnceLock::get)
    }
}
