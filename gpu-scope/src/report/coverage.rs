//! Self times: the part of each scope's time that nothing inside it accounts for.
//!
//! A child need not lie within its parent: it may be on another command buffer, and run long before.
//! So work is taken off every ancestor that it overlaps, and off none that it does not.
//!
//! A span is *solid* if it was busy throughout. A derived span with gaps says only how much of it was
//! busy. What its scopes do not explain of that is *unplaced* work, such as unlabelled passes:
//! its amount is known, but not its place. A span that also holds the work of scopes outside its
//! subtree is not solid either, and that work is no part of its self time. One that includes
//! idle time says nothing of how much was busy, so only the scopes inside it count.

use crate::trace::{Forest, Interval, Record, Side, enclosed_work};

pub(super) struct Coverage {
    /// For each record.
    pub self_times: Vec<u64>,
    /// The unplaced work that no solid span surrounds.
    pub unplaced: Vec<UnplacedWork>,
}

pub(super) struct UnplacedWork {
    pub record: usize,
    pub nanos: u64,
}

impl Coverage {
    /// Only the records that `counts` accepts are taken off their ancestors.
    pub fn new(
        records: &[Record],
        forest: &Forest,
        side: Side,
        counts: impl Fn(usize) -> bool,
    ) -> Self {
        let own_time = |record| side.own_time(record).unwrap_or(0);
        let mut coverage = Self {
            self_times: records.iter().map(own_time).collect(),
            unplaced: Vec::new(),
        };
        let takes_all = |at: usize| side.takes_in_all_tracks(&records[at]);
        let tree = TimedTree::new(records, forest, side, |at| !takes_all(at));
        coverage.take_off_solid_work(&tree, &counts);
        let has_gaps = |at: usize| side.span(&records[at]) != side.solid_span(&records[at]);
        if !(0..records.len()).any(|at| takes_all(at) || has_gaps(at)) {
            return coverage;
        }

        let bounds = |at: usize| side.span(&records[at]).filter(|_| takes_all(at));
        let work = |at: usize| side.solid_span(&records[at]).filter(|_| counts(at));
        for (at, covered) in enclosed_work(forest, bounds, work) {
            coverage.self_times[at] = coverage.self_times[at].saturating_sub(covered);
        }
        let tree = TimedTree::new(records, forest, side, |_| true);
        for at in forest.parents_first().rev().filter(|&at| counts(at)) {
            if let Some(span) = side.span(&records[at])
                && side.solid_span(&records[at]).is_none()
                && !records[at].includes_idle
            {
                coverage.take_off_unplaced_work(&tree, at, span, &counts);
            }
        }
        coverage
    }

    /// For the scopes that hold one track. The nearest usually stands for all that is inside it.
    fn take_off_solid_work(&mut self, tree: &TimedTree<'_>, counts: impl Fn(usize) -> bool) {
        let TimedTree { records, side, .. } = *tree;
        let mut solids: Vec<(Interval, usize)> = Vec::new();
        for at in (0..records.len()).filter(|&at| tree.holders[at].is_some() && counts(at)) {
            solids.extend(side.solid_span(&records[at]).map(|span| (span, at)));
        }
        solids.sort_by_key(|(span, _)| span.start);

        let mut counted_until = vec![0; records.len()];
        for (span, at) in solids {
            for (holder, bounds) in tree.holders_of(at) {
                let covered = span.within(bounds).count_after(&mut counted_until[holder]);
                self.self_times[holder] = self.self_times[holder].saturating_sub(covered);
                let holder_stands_for_it = bounds.contains(span)
                    && counts(holder)
                    && side.solid_span(&records[holder]).is_some();
                if holder_stands_for_it {
                    break;
                }
            }
        }
    }

    /// Descendants have to come first, so that the record's self time is final.
    fn take_off_unplaced_work(
        &mut self,
        tree: &TimedTree<'_>,
        record: usize,
        span: Interval,
        counts: impl Fn(usize) -> bool,
    ) {
        let mut nanos = self.self_times[record];
        for (holder, bounds) in tree.holders_of(record) {
            if nanos == 0 {
                return;
            }
            let inside = nanos.min(span.within(bounds).len());
            self.self_times[holder] = self.self_times[holder].saturating_sub(inside);
            if counts(holder) && tree.side.solid_span(&tree.records[holder]).is_some() {
                nanos -= inside;
            }
        }
        if nanos > 0 {
            self.unplaced.push(UnplacedWork { record, nanos });
        }
    }
}

/// The tree of the records that have a span on one side.
struct TimedTree<'a> {
    records: &'a [Record],
    side: Side,
    /// For each record, the nearest ancestor in the tree.
    holders: Vec<Option<u32>>,
}

impl<'a> TimedTree<'a> {
    fn new(
        records: &'a [Record],
        forest: &Forest,
        side: Side,
        keep: impl Fn(usize) -> bool,
    ) -> Self {
        let holders = forest.nearest_ancestors(|at| side.span(&records[at]).is_some() && keep(at));
        Self {
            records,
            side,
            holders,
        }
    }

    /// The ancestors whose time can hold the record's, nearest first, with their spans.
    fn holders_of(&self, at: usize) -> impl Iterator<Item = (usize, Interval)> {
        let above = |&at: &u32| self.holders[at as usize];
        std::iter::successors(self.holders[at], above).filter_map(move |holder| {
            let record = &self.records[holder as usize];
            let span = self.side.span(record)?;
            let can_hold = self.side.can_hold(record, &self.records[at]);
            can_hold.then_some((holder as usize, span))
        })
    }
}
