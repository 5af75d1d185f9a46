//! Finds a record by its id.

use rustc_hash::FxHashMap;

const PAGE: u64 = 16;
const ABSENT: u32 = u32::MAX;

/// A map from ids to positions. Ids come in runs, and keeping neighbours together spares the cache
/// miss that a plain hash map has for each of a million scopes.
#[derive(Default)]
pub(crate) struct Positions {
    page_numbers: FxHashMap<u64, u32>,
    pages: Vec<[u32; PAGE as usize]>,
}

impl Positions {
    #[inline]
    pub fn insert(&mut self, id: u64, position: usize) {
        let page = *self.page_numbers.entry(id / PAGE).or_insert_with(|| {
            self.pages.push([ABSENT; PAGE as usize]);
            self.pages.len() as u32 - 1
        });
        self.pages[page as usize][(id % PAGE) as usize] = position as u32;
    }

    #[inline]
    pub fn get(&self, id: u64) -> Option<usize> {
        let page = *self.page_numbers.get(&(id / PAGE))?;
        let position = self.pages[page as usize][(id % PAGE) as usize];
        (position != ABSENT).then_some(position as usize)
    }
}
