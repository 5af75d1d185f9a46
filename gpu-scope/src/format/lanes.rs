//! Spreads the spans of each thread and queue over lanes on which they nest.
//!
//! Perfetto drops a slice that overlaps another on its track without nesting. Here a span goes
//! under an ancestor that has room for it, and otherwise takes its subtree to the first lane that
//! is free. Spans of earlier batches are remembered as a bounded number of solid blocks.

use std::{cmp::Reverse, num::NonZeroU64};

use rustc_hash::FxHashMap;

use crate::trace::{Forest, Interval, Record, Side, Trace};

/// Past these, the least useful half is forgotten. That costs further lanes, never a wrong one.
const MAX_TRACKS: usize = 4096;
const MAX_LANES: usize = 1024;
const MAX_BLOCKS: usize = 256;
/// How far up a span looks for an ancestor with room.
const MAX_CLIMB: usize = 16;

/// A lane that has just come into use. Lanes are numbered from 0, across all tracks.
pub(crate) struct NewLane {
    pub id: u32,
    pub side: Side,
    pub track: u32,
    /// Its position within its track, and the id of that track's first lane.
    pub rank: usize,
    pub first: u32,
}

impl NewLane {
    pub fn name(&self, trace: &Trace) -> String {
        self.side.lane_name(trace, self.track, self.rank)
    }
}

#[derive(Default)]
pub(crate) struct Lanes {
    tracks: FxHashMap<(Side, u32), Track>,
    next_id: u32,
    uses: u64,
    /// For the caller to drain.
    pub opened: Vec<NewLane>,
}

#[derive(Default)]
struct Track {
    lanes: Vec<Lane>,
    last_use: u64,
}

#[derive(Default)]
struct Lane {
    id: u32,
    /// Earlier batches: sorted and disjoint.
    blocks: Vec<Block>,
    /// This batch's outermost spans: sorted and disjoint.
    fresh: Vec<Block>,
}

#[derive(Clone, Copy)]
struct Block {
    span: Interval,
    parent: Option<NonZeroU64>,
}

/// Where a span of the current batch went.
#[derive(Clone, Copy)]
struct Seat {
    track: u32,
    lane: u32,
    rank: u32,
    /// What is left of the span after the children placed so far.
    room: Interval,
}

impl Lanes {
    /// The lane of each record that has a span on this side.
    pub fn assign(&mut self, side: Side, records: &[Record], forest: &Forest) -> Vec<Option<u32>> {
        let mut spans = Vec::with_capacity(records.len());
        spans.extend(forest.parents_first().filter_map(|at| {
            let record = &records[at];
            Some((side.track(record), side.span(record)?, at as u32))
        }));
        // Stable, so that a parent stays ahead of a child with the same span.
        spans.sort_by_key(|&(track, span, _)| (track, span.start, Reverse(span.end)));

        let mut seats: Vec<Option<Seat>> = vec![None; records.len()];
        for spans in spans.chunk_by(|a, b| a.0 == b.0) {
            let track = spans[0].0;
            let key = (side, track);
            let mut lanes = std::mem::take(&mut self.track(key).lanes);
            for &(_, span, at) in spans {
                let nested = nest(at as usize, track, span, forest, &mut seats, &lanes);
                let (rank, lane) = nested.unwrap_or_else(|| {
                    let free = lanes.iter().position(|lane| lane.is_free(span));
                    let rank = free.unwrap_or_else(|| self.open(side, track, &mut lanes));
                    if span.len() > 0 {
                        let parent = records[at as usize].parent;
                        lanes[rank].fresh.push(Block { span, parent });
                    }
                    (rank as u32, lanes[rank].id)
                });
                seats[at as usize] = Some(Seat {
                    track,
                    lane,
                    rank,
                    room: span,
                });
            }
            lanes.iter_mut().for_each(Lane::end_batch);
            self.track(key).lanes = lanes;
        }
        seats.iter().map(|seat| seat.map(|s| s.lane)).collect()
    }

    /// The lane for points in time on a thread.
    pub fn first_of_thread(&mut self, thread: u32) -> u32 {
        self.first_of(Side::Cpu, thread)
    }

    /// The lane for a queue's loose work.
    pub fn first_of_queue(&mut self, queue: u32) -> u32 {
        self.first_of(Side::Gpu, queue)
    }

    fn first_of(&mut self, side: Side, track: u32) -> u32 {
        let key = (side, track);
        let mut lanes = std::mem::take(&mut self.track(key).lanes);
        if lanes.is_empty() {
            self.open(side, track, &mut lanes);
        }
        let id = lanes[0].id;
        self.track(key).lanes = lanes;
        id
    }

    fn track(&mut self, key: (Side, u32)) -> &mut Track {
        if self.tracks.len() >= MAX_TRACKS && !self.tracks.contains_key(&key) {
            let mut uses: Vec<u64> = self.tracks.values().map(|track| track.last_use).collect();
            let median = *uses.select_nth_unstable(MAX_TRACKS / 2).1;
            self.tracks.retain(|_, track| track.last_use > median);
        }
        self.uses += 1;
        let track = self.tracks.entry(key).or_default();
        track.last_use = self.uses;
        track
    }

    fn open(&mut self, side: Side, track: u32, lanes: &mut Vec<Lane>) -> usize {
        if lanes.len() == MAX_LANES {
            lanes.truncate(MAX_LANES / 2);
        }
        let id = self.next_id;
        let rank = lanes.len();
        self.next_id = id.wrapping_add(1);
        lanes.push(Lane {
            id,
            ..Lane::default()
        });
        self.opened.push(NewLane {
            id,
            side,
            track,
            rank,
            first: lanes[0].id,
        });
        rank
    }
}

/// Takes room for the span inside its nearest ancestor that has some; gives the rank and the lane.
fn nest(
    at: usize,
    track: u32,
    span: Interval,
    forest: &Forest,
    seats: &mut [Option<Seat>],
    lanes: &[Lane],
) -> Option<(u32, u32)> {
    for ancestor in forest.ancestors(at).take(MAX_CLIMB) {
        let Some(seat) = seats[ancestor].as_mut().filter(|seat| seat.track == track) else {
            continue;
        };
        let Some(lane) = lanes
            .get(seat.rank as usize)
            .filter(|lane| lane.id == seat.lane)
        else {
            continue;
        };
        if span.end > seat.room.end {
            continue;
        }
        if span.len() == 0 {
            return Some((seat.rank, seat.lane));
        }
        if span.start >= seat.room.start && !lane.cuts_a_block(span) {
            seat.room.start = span.end;
            return Some((seat.rank, seat.lane));
        }
    }
    None
}

impl Lane {
    /// Whole blocks may lie inside the span: that is how a late parent lands above its children.
    fn is_free(&self, span: Interval) -> bool {
        let after_fresh = self
            .fresh
            .last()
            .is_none_or(|last| last.span.end <= span.start);
        span.len() == 0 || (after_fresh && !self.cuts_a_block(span))
    }

    fn cuts_a_block(&self, span: Interval) -> bool {
        [span.start, span.end].into_iter().any(|point| {
            let next = self.blocks.partition_point(|block| block.span.end <= point);
            self.blocks
                .get(next)
                .is_some_and(|block| block.span.start < point)
        })
    }

    fn end_batch(&mut self) {
        if self.fresh.is_empty() {
            return;
        }
        let mut blocks = std::mem::take(&mut self.fresh);
        blocks.append(&mut self.blocks);
        blocks.sort_by_key(|block| (block.span.start, Reverse(block.span.end)));
        blocks.dedup_by(|inner, outer| inner.span.end <= outer.span.end);
        if blocks.len() > MAX_BLOCKS {
            close_gaps(&mut blocks);
        }
        blocks.shrink_to_fit();
        self.blocks = blocks;
    }
}

/// Keeps the gaps in which a later span is most likely to start: the recent ones, and then those
/// between children of different parents, where a parent that is still open begins.
fn close_gaps(blocks: &mut Vec<Block>) {
    let recent = blocks.len() - MAX_BLOCKS / 4;
    let worth = |at: usize| {
        let before = blocks[at - 1];
        let after = blocks[at];
        let width = after.span.start - before.span.end;
        (at >= recent, before.parent != after.parent, width, at)
    };
    let mut gaps: Vec<_> = (1..blocks.len()).map(worth).collect();
    let threshold = *gaps.select_nth_unstable(blocks.len() - MAX_BLOCKS / 2).1;
    let mut kept = vec![blocks[0]];
    for (at, &block) in blocks.iter().enumerate().skip(1) {
        match kept.last_mut() {
            Some(last) if worth(at) < threshold => {
                last.span.end = block.span.end;
                last.parent = block.parent;
            }
            _ => kept.push(block),
        }
    }
    *blocks = kept;
}

#[cfg(test)]
mod tests {
    use proptest::{collection::vec, prelude::*, test_runner::RngSeed};

    use super::*;

    /// Each scope is `(id, parent, start, end)`.
    fn assign(lanes: &mut Lanes, scopes: &[(u64, u64, u64, u64)]) -> Vec<u32> {
        let mut trace = Trace::default();
        for &(id, parent, start, end) in scopes {
            trace.sketch(id, parent, "").ran(start, end);
        }
        let assigned = lanes.assign(Side::Gpu, &trace.records, &Forest::new(&trace.records));
        assigned.into_iter().map(Option::unwrap).collect()
    }

    #[test]
    fn an_overlapping_span_takes_its_subtree_to_another_lane() {
        let scopes = [(1, 0, 0, 10), (2, 0, 5, 15), (3, 2, 12, 14), (4, 0, 15, 20)];
        assert_eq!(assign(&mut Lanes::default(), &scopes), [0, 1, 1, 0]);
    }

    #[test]
    fn neither_a_stranger_nor_a_child_that_sticks_out_nests() {
        let scopes = [(1, 0, 0, 10), (2, 0, 1, 2), (3, 1, 5, 11), (4, 1, 0, 5)];
        assert_eq!(assign(&mut Lanes::default(), &scopes), [0, 1, 1, 0]);
    }

    #[test]
    fn a_long_open_root_lands_above_its_children() {
        let mut lanes = Lanes::default();
        for batch in 0..200 {
            let parent = if batch < 20 { 0 } else { 1 };
            let ids = batch * 100..(batch + 1) * 100;
            let scopes: Vec<_> = ids.map(|n| (n + 2, parent, n * 9, n * 9 + 8)).collect();
            assert!(assign(&mut lanes, &scopes).iter().all(|&lane| lane == 0));
            assert!(lanes.tracks[&(Side::Gpu, 0)].lanes[0].blocks.len() <= MAX_BLOCKS);
        }
        assert_eq!(assign(&mut lanes, &[(1, 0, 18_000, 179_999)]), [0]);
    }

    #[test]
    fn memory_is_bounded_for_many_threads_and_many_overlaps() {
        let mut lanes = Lanes::default();
        for thread in 0..10_000 {
            assert_eq!(lanes.first_of_thread(thread), thread);
        }
        assert!(lanes.tracks.len() <= MAX_TRACKS);
        let scopes: Vec<_> = (1..=2000).map(|n| (n, n - 1, n, n + 5000)).collect();
        assert!(assign(&mut lanes, &scopes).is_sorted_by(|a, b| a < b));
        assert!(lanes.tracks[&(Side::Gpu, 0)].lanes.len() <= MAX_LANES);
    }

    proptest! {
        #![proptest_config(ProptestConfig {
            cases: 96,
            rng_seed: RngSeed::Fixed(1),
            failure_persistence: None,
            ..ProptestConfig::default()
        })]

        #[test]
        fn spans_on_a_lane_always_nest(
            raw in vec((0..500u64, 0..1000u64, 0..12u32, 0..4u64), 1..500),
            horizon in prop_oneof![Just(1u64), Just(30)],
            batch in 1..200usize,
        ) {
            let scopes: Vec<_> = (1..).zip(raw).map(|(id, (parent, start, scale, len))| {
                let start = start * horizon;
                (id, parent, start, start + (len << (scale * scale / 12)))
            }).collect();
            let mut lanes = Lanes::default();
            let assigned: Vec<_> = scopes.chunks(batch).flat_map(|c| assign(&mut lanes, c)).collect();
            for (a, lane_a) in scopes.iter().zip(&assigned) {
                for (b, lane_b) in scopes.iter().zip(&assigned) {
                    let crosses = a.2 < b.2 && b.2 < a.3 && a.3 < b.3;
                    assert!(!crosses || lane_a != lane_b, "{a:?} crosses {b:?}");
                }
            }
        }

        #[test]
        fn a_nested_tree_needs_one_lane_however_it_is_batched(
            steps in vec((any::<bool>(), 0..3u64), 1..200),
            batch in 1..50usize,
        ) {
            let (mut now, mut open, mut closed) = (0, Vec::new(), Vec::new());
            let closes = std::iter::repeat_n((false, 1), steps.len());
            for (id, (opens, wait)) in (1..).zip(steps.into_iter().chain(closes)) {
                now += wait;
                if opens {
                    open.push((id, now));
                } else if let Some((id, start)) = open.pop() {
                    closed.push((id, open.last().map_or(0, |parent| parent.0), start, now));
                }
            }
            let mut lanes = Lanes::default();
            for scopes in closed.chunks(batch) {
                prop_assert!(assign(&mut lanes, scopes).iter().all(|&lane| lane == 0));
            }
        }
    }
}
