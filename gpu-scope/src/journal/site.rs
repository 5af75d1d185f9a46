//! Sites: the part of a scope that is the same each time, known by a small number.

use std::{panic::Location, sync::LazyLock};

use rustc_hash::FxHashMap;

use super::hash_name;
use crate::lock::Lock;

/// All of a site is static, so these tables grow no further than the program's own text.
static IDS: LazyLock<Lock<FxHashMap<Site, SiteId>>> = LazyLock::new(Lock::default);
static BY_ID: Lock<Vec<Site>> = Lock::new(Vec::new());

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Site {
    /// `None` for a scope that gpu-scope did not open.
    pub location: Option<&'static Location<'static>>,
    /// `None` if the name is formatted, and so travels with each scope.
    pub name: Option<&'static str>,
    pub name_hash: u64,
    pub category: Option<&'static str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct SiteId(pub(super) u32);

impl Site {
    #[cold]
    pub fn new(
        location: Option<&'static Location<'static>>,
        name: Option<&'static str>,
        category: Option<&'static str>,
    ) -> Self {
        Self {
            location,
            name,
            name_hash: hash_name(name.unwrap_or_default()),
            category,
        }
    }

    pub fn register(self) -> SiteId {
        *IDS.lock().entry(self).or_insert_with(|| {
            let mut by_id = BY_ID.lock();
            by_id.push(self);
            SiteId(by_id.len() as u32 - 1)
        })
    }

    /// The name of one of the site's scopes, and its hash.
    #[inline]
    pub fn name_of<'a>(&self, formatted: &'a str) -> (&'a str, u64) {
        match self.name {
            Some(fixed) => (fixed, self.name_hash),
            None => (formatted, hash_name(formatted)),
        }
    }
}

impl SiteId {
    #[inline]
    pub fn index(self) -> usize {
        self.0 as usize
    }
}

/// A copy of all sites, to be read with no lock.
#[derive(Debug, Default)]
pub(crate) struct Sites(Vec<Site>);

impl Sites {
    /// `None` only for an id that `register` never gave out.
    #[inline]
    pub fn get(&mut self, id: SiteId) -> Option<&Site> {
        if id.index() >= self.0.len() {
            self.catch_up();
        }
        self.0.get(id.index())
    }

    #[cold]
    fn catch_up(&mut self) {
        self.0.extend(&BY_ID.lock()[self.0.len()..]);
    }
}
