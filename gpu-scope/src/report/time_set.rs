//! Sets of points in time.

use crate::trace::Interval;

/// Intervals that are sorted, not empty, and do not touch.
#[derive(Clone, Debug, Default)]
pub(super) struct TimeSet(Vec<Interval>);

impl FromIterator<Interval> for TimeSet {
    fn from_iter<I: IntoIterator<Item = Interval>>(intervals: I) -> Self {
        let mut all: Vec<_> = intervals.into_iter().filter(|i| i.len() > 0).collect();
        all.sort_by_key(|interval| interval.start);
        Interval::join_sorted(&mut all);
        Self(all)
    }
}

impl TimeSet {
    pub fn iter(&self) -> impl Iterator<Item = Interval> {
        self.0.iter().copied()
    }

    /// The intervals between neighbours.
    pub fn gaps(&self) -> impl Iterator<Item = Interval> {
        self.0.windows(2).map(|pair| Interval {
            start: pair[0].end,
            end: pair[1].start,
        })
    }

    pub fn total(&self) -> u64 {
        self.iter().map(Interval::len).sum()
    }

    pub fn union(&self, other: &Self) -> Self {
        self.iter().chain(other.iter()).collect()
    }

    pub fn within(&self, other: &Self) -> Self {
        self.without(&self.without(other))
    }

    pub fn total_within(&self, span: Interval) -> u64 {
        let first = self.0.partition_point(|own| own.end <= span.start);
        let overlapping = self.0[first..]
            .iter()
            .take_while(|own| own.start < span.end);
        overlapping.map(|own| own.within(span).len()).sum()
    }

    #[cfg(feature = "report")]
    pub fn overlaps(&self, span: Interval) -> bool {
        let next = self.0.partition_point(|own| own.end <= span.start);
        self.0.get(next).is_some_and(|own| own.start < span.end)
    }

    pub fn without(&self, other: &Self) -> Self {
        let mut left = Vec::new();
        for Interval { mut start, end } in self.iter() {
            let first = other.0.partition_point(|hole| hole.end <= start);
            for hole in other.0[first..].iter().take_while(|hole| hole.start < end) {
                if start < hole.start {
                    let end = hole.start;
                    left.push(Interval { start, end });
                }
                start = hole.end;
            }
            if start < end {
                left.push(Interval { start, end });
            }
        }
        Self(left)
    }
}
