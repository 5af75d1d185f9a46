//! The part of opening that scopes and passes share: from a spec and a plan to an `Opening`.

use super::{
    Name, Options,
    rules::{Child, Lineage},
    sites::KnownSites,
};
use crate::{
    capture::Capture,
    hub::Hub,
    id::{ScopeId, ScopeIds},
    journal::{Opening, Plan, Shown},
    time::Ticker,
};

pub(super) struct Draft<'a> {
    pub opening: Opening,
    pub child: Child,
    /// The buffer for the label of a scope whose name is fixed.
    pub fixed_label: &'a mut String,
}

/// Gives a thread's scopes their sites, ids and times.
#[derive(Default)]
pub(super) struct Drafter {
    sites: KnownSites,
    ids: ScopeIds,
    ticker: Ticker,
}

impl Drafter {
    /// Also tidies the name, and starts the capture that it asks for.
    #[inline(always)]
    pub fn draft(
        &mut self,
        above: &Lineage,
        hub: Option<&Hub>,
        options: &Options,
        name: &mut Name,
        plan: Plan,
        shown: Shown,
    ) -> Draft<'_> {
        name.tidy(hub);
        let starts_capture = Capture::start_if_named(name.as_str(), || hub.map(Hub::driver));
        let start = self.ticker.now();
        let category = options.category.or(above.category);
        let known = self.sites.get(options.location, name.fixed(), category);
        let color = options
            .color
            .unwrap_or_else(|| known.color_at(above.child_depth, hub));
        let child = Child {
            name_hash: known.site.name_of(name.formatted()).1,
            id: self.ids.next(),
            profiler: hub.map(Hub::id),
            category,
            plan,
            starts_capture,
        };
        let (parent, parent_path) = above.as_parent_in(child.profiler);
        let opening = Opening {
            id: child.id,
            parent,
            parent_path,
            site: known.id,
            color,
            plan,
            shown,
            is_covered: above.is_covered,
            start,
            bytes: options.bytes,
            items: options.items,
        };
        Draft {
            opening,
            child,
            fixed_label: &mut known.label,
        }
    }

    pub fn unused_id(&mut self) -> ScopeId {
        self.ids.next()
    }

    #[inline]
    pub fn time(&mut self) -> u64 {
        self.ticker.now()
    }

    /// For a time that is compared with other threads'. It also corrects the times that follow.
    pub fn exact_time(&mut self) -> u64 {
        self.ticker.exact()
    }
}
