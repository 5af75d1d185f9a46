//! The sites that this thread has used, found with no lock.

use std::{panic::Location, ptr};

use rustc_hash::FxHashMap;

use super::rules;
use crate::{
    Color,
    hub::Hub,
    id::ProfilerId,
    journal::{Site, SiteId},
};

const GUESS_BITS: u32 = 8;

/// Where a site's parts are in memory, and their lengths: cheaper to compare than their text.
type Addresses = (usize, usize, usize, usize);

pub(super) struct KnownSite {
    addresses: Addresses,
    pub id: SiteId,
    pub site: Site,
    /// The fixed name, in a buffer to which a back end may add.
    pub label: String,
    /// The profiler and the depth that the site was last used with, and its colour there.
    last_color: Option<(Option<ProfilerId>, u32, Color)>,
}

impl KnownSite {
    /// Remembers `rules::color`.
    #[inline(always)]
    pub fn color_at(&mut self, depth: u32, hub: Option<&Hub>) -> Color {
        let profiler = hub.map(Hub::id);
        if let Some((last_profiler, last_depth, color)) = self.last_color
            && (last_profiler, last_depth) == (profiler, depth)
        {
            return color;
        }
        let color = rules::color(depth, self.site.category, hub);
        self.last_color = Some((profiler, depth, color));
        color
    }
}

pub(super) struct KnownSites {
    all: Vec<KnownSite>,
    indices: FxHashMap<Addresses, usize>,
    /// A guess at the index, for each hash of a location.
    guesses: [u16; 1 << GUESS_BITS],
}

impl Default for KnownSites {
    fn default() -> Self {
        Self {
            all: Vec::new(),
            indices: FxHashMap::default(),
            guesses: [0; 1 << GUESS_BITS],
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
    ) -> &mut KnownSite {
        let address = |text: Option<&str>| text.map_or(0, |text| text.as_ptr().addr());
        let len = |text: Option<&str>| text.map_or(0, str::len);
        let lengths = len(name) ^ len(category).rotate_left(16);
        let at = ptr::from_ref(location).addr();
        let addresses = (at, address(name), address(category), lengths);
        let hash = ((at as u32).wrapping_mul(0x9e37_79b9) >> (32 - GUESS_BITS)) as usize;
        let guess = usize::from(self.guesses[hash]);
        if guess < self.all.len() && self.all[guess].addresses == addresses {
            return &mut self.all[guess];
        }
        self.look_up(addresses, hash, Site::new(Some(location), name, category))
    }

    #[cold]
    fn look_up(&mut self, addresses: Addresses, hash: usize, site: Site) -> &mut KnownSite {
        let index = *self.indices.entry(addresses).or_insert_with(|| {
            self.all.push(KnownSite {
                addresses,
                id: site.register(),
                site,
                label: site.name.unwrap_or_default().into(),
                last_color: None,
            });
            self.all.len() - 1
        });
        self.guesses[hash] = index as u16;
        &mut self.all[index]
    }
}
