//! The union of GPU intervals, from which a derived time comes.

use crate::trace::Interval;

/// Past this many separate intervals, the older half is reduced to its sum.
const MAX_INTERVALS: usize = 4096;

#[derive(Debug, Default)]
pub(crate) struct Busy {
    span: Option<Interval>,
    intervals: Vec<Interval>,
    /// The length of the intervals that are no longer kept.
    folded: u64,
}

impl Busy {
    pub fn add(&mut self, interval: Interval) {
        self.span = Some(self.span.map_or(interval, |span| hull(span, interval)));
        match self.intervals.last_mut() {
            Some(last) if touch(*last, interval) => *last = hull(*last, interval),
            _ => self.intervals.push(interval),
        }
        if self.intervals.len() >= 2 * MAX_INTERVALS {
            self.merge();
            let surplus = self.intervals.len().saturating_sub(MAX_INTERVALS);
            self.folded += self
                .intervals
                .drain(..surplus)
                .map(Interval::len)
                .sum::<u64>();
        }
    }

    pub fn add_all(&mut self, other: &Busy) {
        if let Some(span) = other.span {
            self.span = Some(self.span.map_or(span, |own| hull(own, span)));
        }
        other
            .intervals
            .iter()
            .for_each(|&interval| self.add(interval));
        self.folded += other.folded;
    }

    /// From the first start to the last end, and how much of that was busy.
    pub fn total(&mut self) -> Option<(Interval, u64)> {
        let span = self.span?;
        self.merge();
        let busy = self.folded
            + self
                .intervals
                .iter()
                .map(|interval| interval.len())
                .sum::<u64>();
        Some((span, busy.min(span.len())))
    }

    pub fn clear(&mut self) {
        self.intervals.clear();
        (self.span, self.folded) = (None, 0);
    }

    fn merge(&mut self) {
        self.intervals.sort_unstable();
        self.intervals.dedup_by(|next, kept| {
            let joins = touch(*kept, *next);
            if joins {
                *kept = hull(*kept, *next);
            }
            joins
        });
    }
}

fn touch(a: Interval, b: Interval) -> bool {
    a.start <= b.end && b.start <= a.end
}

fn hull(a: Interval, b: Interval) -> Interval {
    Interval {
        start: a.start.min(b.start),
        end: a.end.max(b.end),
    }
}
