//! How much of a scope's span the work anywhere under it fills.
//!
//! Taking each piece of work to each of its ancestors would cost depth times pieces. So each scope
//! hands the union of its work up, and the smaller of two unions is merged into the larger.

use std::collections::BTreeMap;

use rustc_hash::FxHashMap;

use super::{Forest, Interval};

/// For each record that has `bounds`: its position, and the time within them in which any of its
/// descendants' `work` ran.
pub(crate) fn enclosed_work(
    forest: &Forest,
    bounds: impl Fn(usize) -> Option<Interval>,
    work: impl Fn(usize) -> Option<Interval>,
) -> Vec<(usize, u64)> {
    let holders = forest.nearest_ancestors(|at| bounds(at).is_some());
    let mut gathered: FxHashMap<u32, Union> = FxHashMap::default();
    let mut enclosed = Vec::new();
    for at in forest.parents_first().rev() {
        let mut inside = Union::default();
        if let Some(bounds) = bounds(at) {
            inside = gathered.remove(&(at as u32)).unwrap_or_default();
            enclosed.push((at, inside.time_within(bounds)));
        }
        if let Some(holder) = holders[at] {
            let union = gathered.entry(holder).or_default();
            union.merge(inside);
            if let Some(span) = work(at) {
                union.insert(span);
            }
        }
    }
    enclosed
}

#[derive(Default)]
struct Union {
    /// The end for each start. No two intervals touch.
    ends: BTreeMap<u64, u64>,
    total: u64,
}

impl Union {
    fn insert(&mut self, mut span: Interval) {
        while let Some((&start, &end)) = self.ends.range(..=span.end).next_back()
            && end >= span.start
        {
            self.ends.remove(&start);
            self.total -= end - start;
            span = span.hull(Interval { start, end });
        }
        self.ends.insert(span.start, span.end);
        self.total += span.len();
    }

    fn merge(&mut self, mut other: Self) {
        if other.ends.len() > self.ends.len() {
            std::mem::swap(self, &mut other);
        }
        for (start, end) in other.ends {
            self.insert(Interval { start, end });
        }
    }

    /// Work seldom sticks out of the scope around it, so this visits only what does.
    fn time_within(&self, bounds: Interval) -> u64 {
        let early = self.ends.range(..bounds.start);
        let late = self.ends.range(bounds.start..).rev();
        let mut total = self.total;
        for (&start, &end) in early.chain(late.take_while(|&(_, &end)| end > bounds.end)) {
            let span = Interval { start, end };
            total -= span.len() - span.within(bounds).len();
        }
        total
    }
}
