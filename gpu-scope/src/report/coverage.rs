//! How much time spans cover: self times, and busy time in all.

use super::paths::Paths;
use crate::{
    Timing,
    trace::{Interval, Side},
};

pub(super) struct Coverage {
    /// For each record, the part of its time that nothing inside it accounts for.
    pub self_times: Vec<u64>,
    /// The time during which any scope was running, and from the first to the last.
    pub busy: u64,
    pub extent: u64,
}

impl Coverage {
    pub fn new(paths: &Paths<'_>, side: Side) -> Self {
        let records = paths.records;
        let time = |at: usize| paths.time(at, side).unwrap_or(0);
        // For each record, the nearest ancestor with a time, and whether a solid one surrounds it.
        let mut holders: Vec<Option<u32>> = vec![None; records.len()];
        let mut surrounded = vec![false; records.len()];
        let mut spans = Vec::new();
        for at in paths.forest.parents_first().filter(|&at| paths.kept[at]) {
            if let Some(parent) = paths.forest.parent(at) {
                let span = side.span(&records[parent]);
                holders[at] = span.map(|_| parent as u32).or(holders[parent]);
                surrounded[at] =
                    surrounded[parent] || span.is_some_and(|s| s.len() == time(parent));
            }
            spans.extend(side.span(&records[at]).map(|span| (span, at as u32)));
        }
        spans.sort_by_key(|(span, _)| span.start);

        let mut self_times: Vec<u64> = (0..records.len()).map(time).collect();
        let mut counted_until = vec![0; records.len()];
        let (mut busy, mut busy_until) = (0u64, 0);
        for &(span, at) in &spans {
            let at = at as usize;
            let solid = span.len() == time(at);
            if solid {
                busy += advance(&mut busy_until, span);
            }
            let Some(holder) = holders[at].map(|holder| holder as usize) else {
                continue;
            };
            let outer = &records[holder];
            let spans_tracks = side == Side::Gpu && outer.timing == Timing::Derived;
            if !spans_tracks && side.track(outer) != side.track(&records[at]) {
                continue;
            }
            let bounds = side.span(outer).unwrap_or(span);
            let inside = Interval {
                start: span.start.clamp(bounds.start, bounds.end),
                end: span.end.clamp(bounds.start, bounds.end),
            };
            let covered = match solid {
                true => advance(&mut counted_until[holder], inside),
                false => time(at).min(inside.len()),
            };
            self_times[holder] = self_times[holder].saturating_sub(covered);
        }

        // Work that has no scope of its own, such as unlabelled passes, lies somewhere in the gappy
        // span around it.
        for &(span, at) in &spans {
            if span.len() != time(at as usize) && !surrounded[at as usize] {
                busy = busy.saturating_add(self_times[at as usize]);
            }
        }
        let end = spans.iter().map(|(span, _)| span.end).max().unwrap_or(0);
        let extent = end - spans.first().map_or(0, |(span, _)| span.start);
        let busy = busy.min(extent);
        // A scope around the warm-up still spans it, but that was no idle time.
        let outermost = spans
            .iter()
            .filter(|(_, at)| holders[*at as usize].is_none());
        let warm_up = outermost.map(|&(_, at)| paths.skipped_inside(at as usize, side));
        Self {
            self_times,
            busy,
            extent: warm_up.fold(extent, u64::saturating_sub).max(busy),
        }
    }
}

/// The part of the span after `until`, which moves to the span's end.
fn advance(until: &mut u64, span: Interval) -> u64 {
    let new = span.end.saturating_sub(span.start.max(*until));
    *until = span.end.max(*until);
    new
}
