//! Call sites: the part of a scope that is the same each time, known by a small number.

use std::{panic::Location, sync::LazyLock};

use rustc_hash::FxHashMap;

use super::rolling::hash_name;
use crate::lock::Lock;

#[derive(Clone, Copy, Debug)]
pub(crate) struct Site {
    pub number: u32,
    pub location: &'static Location<'static>,
    /// `None` if it is formatted.
    pub name: Option<&'static str>,
    pub name_hash: u64,
    pub category: Option<&'static str>,
}

/// The location, the fixed name and the category.
pub(crate) type Parts = (
    &'static Location<'static>,
    Option<&'static str>,
    Option<&'static str>,
);

/// All of a site is static, so these grow no further than the program's own text.
static NUMBERS: LazyLock<Lock<FxHashMap<Parts, Site>>> = LazyLock::new(Lock::default);
static ALL: Lock<Vec<Site>> = Lock::new(Vec::new());

pub(crate) fn register(key @ (location, name, category): Parts) -> Site {
    *NUMBERS.lock().entry(key).or_insert_with(|| {
        let mut all = ALL.lock();
        let site = Site {
            number: all.len() as u32,
            location,
            name,
            name_hash: hash_name(name.unwrap_or_default()),
            category,
        };
        all.push(site);
        site
    })
}

/// A copy of the sites, to be read with no lock.
#[derive(Debug, Default)]
pub(crate) struct Sites(Vec<Site>);

impl Sites {
    #[inline]
    pub fn get(&mut self, number: u32) -> Option<&Site> {
        if number as usize >= self.0.len() {
            self.catch_up();
        }
        self.0.get(number as usize)
    }

    #[cold]
    fn catch_up(&mut self) {
        self.0.extend(&ALL.lock()[self.0.len()..]);
    }
}
