//! For how long any of some intervals was running, in bounded memory.
//!
//! Intervals arrive in any order and may overlap: a measured scope's comes on top of those of all the
//! scopes inside it. When there are too many, old neighbours with the least time between them are
//! folded into one piece, which keeps its place on the timeline and its share of busy time. So an
//! interval that arrives later still replaces all that lies within it. Only where one ends inside a
//! folded piece is the piece's busy time taken to be spread evenly.

use crate::trace::Interval;

/// This many of the latest pieces are never folded, and the older ones are folded into as many.
const KEPT: usize = 2048;

#[derive(Clone, Copy, Debug)]
struct Piece {
    span: Interval,
    busy: u64,
}

impl Piece {
    /// The two overlap, touch or are neighbours.
    #[inline]
    fn join(self, other: Self) -> Self {
        let span = self.span.hull(other.span);
        let overlap = (self.span.len() + other.span.len()).saturating_sub(span.len());
        let counted_twice = self.busy_in(overlap).min(other.busy_in(overlap));
        let busy = self.busy + other.busy - counted_twice;
        Self { span, busy }
    }

    #[inline]
    fn busy_in(self, len: u64) -> u64 {
        if self.busy == self.span.len() {
            return len;
        }
        (u128::from(len) * u128::from(self.busy) / u128::from(self.span.len())) as u64
    }
}

#[derive(Debug, Default)]
pub(super) struct Busy(Vec<Piece>);

impl Busy {
    #[inline]
    pub fn add(&mut self, span: Interval) {
        let busy = span.len();
        self.0.push(Piece { span, busy });
    }

    pub fn add_all(&mut self, other: &Self) {
        self.0.extend_from_slice(&other.0);
    }

    pub fn total(&mut self) -> u64 {
        self.join_overlapping();
        self.0.iter().map(|piece| piece.busy).sum()
    }

    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// For between two runs, since a run's scopes arrive in no order and overlap each other.
    #[inline]
    pub fn fold_if_full(&mut self) {
        if self.0.len() >= 4 * KEPT {
            self.fold();
        }
    }

    fn join_overlapping(&mut self) {
        self.0
            .sort_by_key(|piece| (piece.span.start, !piece.span.end));
        self.0.dedup_by(|next, last| {
            let overlaps = next.span.start <= last.span.end;
            if overlaps {
                *last = last.join(*next);
            }
            overlaps
        });
    }

    #[cold]
    fn fold(&mut self) {
        self.join_overlapping();
        if self.0.len() <= 2 * KEPT {
            return;
        }
        let latest = self.0.split_off(self.0.len() - KEPT);
        let gap = |last: &Piece, next: &Piece| next.span.start - last.span.end;
        let mut gaps: Vec<_> = self.0.windows(2).map(|it| gap(&it[0], &it[1])).collect();
        let mut surplus = self.0.len() - KEPT;
        let widest = *gaps.select_nth_unstable(surplus - 1).1;
        self.0.dedup_by(|next, last| {
            let folds = surplus > 0 && gap(last, next) <= widest;
            if folds {
                *last = last.join(*next);
                surplus -= 1;
            }
            folds
        });
        self.0.extend(latest);
    }
}

#[test]
fn a_parent_that_arrives_after_its_many_children_counts_once() {
    const CHILDREN: u64 = 50_000;
    let interval = |start, len| Interval {
        start,
        end: start + len,
    };
    let mut busy = Busy::default();
    let parents = [0, 1 << 30, 1 << 31].map(|start| interval(start, CHILDREN * 100));
    for parent in parents {
        for child in 0..CHILDREN {
            busy.add(interval(parent.start + child * 100, 10 + child % 50));
        }
        busy.fold_if_full();
    }
    let one_parents_children: u64 = (0..CHILDREN).map(|child| 10 + child % 50).sum();
    assert_eq!(busy.total(), 3 * one_parents_children);
    assert!(busy.0.len() < 4 * KEPT);

    busy.add(parents[0]);
    busy.add(parents[2]);
    assert_eq!(busy.total(), 2 * parents[0].len() + one_parents_children);
}
