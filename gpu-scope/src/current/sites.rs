//! The call sites that this thread has used, found with no lock.

use std::{panic::Location, ptr};

use rustc_hash::FxHashMap;

use crate::{
    capture::Capture,
    profiler::site::{self, Site},
};

pub(super) struct KnownSite {
    pub site: Site,
    /// Its fixed name, in a buffer to which a back end may add.
    pub label: String,
    /// Its fixed name needs no mending, and starts no capture.
    pub is_plain: bool,
}

/// By a mix of addresses, which is cheaper to hash than the text behind them.
#[derive(Default)]
pub(super) struct KnownSites(FxHashMap<usize, KnownSite>);

impl KnownSites {
    #[inline]
    pub fn get(
        &mut self,
        location: &'static Location<'static>,
        name: Option<&'static str>,
        category: Option<&'static str>,
    ) -> &mut KnownSite {
        let address = |text: Option<&str>| text.map_or(0, |text| text.as_ptr().addr());
        let key = ptr::from_ref(location).addr() ^ address(category).rotate_left(20);
        let known = (self.0.entry(key)).or_insert_with(|| look_up(location, name, category));
        let same = |a: Option<&str>, b: Option<&str>| a.map(ptr::from_ref) == b.map(ptr::from_ref);
        let site = &known.site;
        if !(ptr::eq(site.location, location)
            && same(site.name, name)
            && same(site.category, category))
        {
            *known = look_up(location, name, category);
        }
        known
    }
}

#[cold]
fn look_up(
    location: &'static Location<'static>,
    name: Option<&'static str>,
    category: Option<&'static str>,
) -> KnownSite {
    KnownSite {
        // With this thread's addresses, since equal text can be at several.
        site: Site {
            location,
            name,
            category,
            ..site::register((location, name, category))
        },
        label: name.unwrap_or_default().into(),
        is_plain: name.is_none_or(is_plain),
    }
}

#[inline]
pub(super) fn is_plain(name: &str) -> bool {
    name.bytes().all(|byte| byte != 0) && !Capture::is_wanted(name)
}
