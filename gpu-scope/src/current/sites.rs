//! The call sites that this thread has used, found with no lock.

use std::{panic::Location, ptr};

use rustc_hash::FxHashMap;

use super::frame::color_at;
use crate::{
    Color,
    capture::Capture,
    profiler::{
        Shared,
        site::{self, Site},
    },
};

/// The addresses and lengths of a site's parts, which are cheaper to compare than their text.
type Key = (usize, usize, usize, usize);

const SHORTCUT_BITS: u32 = 8;

pub(super) struct KnownSite {
    key: Key,
    pub site: Site,
    /// Its fixed name, in a buffer to which a back end may add.
    pub label: String,
    pub plain_len: usize,
    /// The profiler's id and the depth that it was last used with, and the colour there.
    color: (u64, u32, Color),
}

impl KnownSite {
    #[inline]
    pub fn color_at(&mut self, depth: u32, profiler: &Shared) -> Color {
        if (self.color.0, self.color.1) != (profiler.id, depth) {
            self.color = (
                profiler.id,
                depth,
                color_at(depth, self.site.category, Some(profiler)),
            );
        }
        self.color.2
    }
}

pub(super) struct KnownSites {
    all: Vec<KnownSite>,
    indices: FxHashMap<Key, usize>,
    /// A guess at the index, for each hash of a location.
    shortcuts: [u16; 1 << SHORTCUT_BITS],
}

impl Default for KnownSites {
    fn default() -> Self {
        Self {
            all: Vec::new(),
            indices: FxHashMap::default(),
            shortcuts: [0; 1 << SHORTCUT_BITS],
        }
    }
}

impl KnownSites {
    #[inline(always)]
    pub fn get(
        &mut self,
        location: &'static Location<'static>,
        name: Option<&'static str>,
        category: Option<&'static str>,
    ) -> Option<&mut KnownSite> {
        let parts = |text: Option<&str>| text.map_or((0, 0), |it| (it.as_ptr().addr(), it.len()));
        let (address, name_at, category_at) =
            (ptr::from_ref(location).addr(), parts(name), parts(category));
        let key = (
            address,
            name_at.0,
            category_at.0,
            name_at.1 ^ category_at.1.rotate_left(16),
        );
        let hash = (address as u32).wrapping_mul(0x9e37_79b9) >> (32 - SHORTCUT_BITS);
        let mut index = usize::from(self.shortcuts[hash as usize]);
        if self.all.get(index).is_none_or(|known| known.key != key) {
            index = self.look_up(key, (location, name, category));
            self.shortcuts[hash as usize] = index as u16;
        }
        self.all.get_mut(index)
    }

    #[cold]
    fn look_up(&mut self, key: Key, parts: site::Parts) -> usize {
        *self.indices.entry(key).or_insert_with(|| {
            let name = parts.1.unwrap_or_default();
            self.all.push(KnownSite {
                key,
                site: site::register(parts),
                label: name.into(),
                plain_len: plain_len(name),
                color: (0, 0, Color::rgb(0, 0, 0)),
            });
            self.all.len() - 1
        })
    }
}

/// A name's length; or more than any limit, if it needs mending or starts a capture.
#[inline]
pub(super) fn plain_len(name: &str) -> usize {
    match name.bytes().any(|byte| byte == 0) || Capture::is_wanted(name) {
        true => usize::MAX,
        false => name.len(),
    }
}
