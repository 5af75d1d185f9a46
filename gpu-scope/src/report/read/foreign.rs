//! Other tools' events, whose nesting is known only from their times.

use std::{cmp::Reverse, num::NonZeroU64};

use rustc_hash::FxHashMap;

use crate::{
    Timing, Trace,
    trace::{Interval, Loss, Record},
};

/// Far above the ids of our own scopes, and still exact in a viewer's `f64`.
pub(super) const FIRST_ID: u64 = 1 << 52;

/// Whether the category is one that tools give to work on a GPU.
pub(super) fn is_gpu_category(category: &[u8]) -> bool {
    let known = ["kernel", "gpu_memcpy", "gpu_memset", "gpu_user_annotation"];
    (known.iter()).any(|name| category.eq_ignore_ascii_case(name.as_bytes()))
}

#[derive(Default)]
pub(super) struct Foreign {
    spans: Vec<Span>,
    /// `B` and `E` events: the track, the time, and for a `B` its position in `spans`.
    edges: Vec<(u32, u64, Option<u32>)>,
    /// Spans in a file that lists each parent just before its children.
    listed: Vec<Span>,
}

#[derive(Clone, Copy)]
struct Span {
    record: u32,
    track: u32,
    start: u64,
    /// `None` until an `E` is found.
    end: Option<u64>,
    on_gpu: bool,
}

impl Foreign {
    pub fn add(&mut self, record: usize, track: u32, start: u64, end: Option<u64>, on_gpu: bool) {
        if end.is_none() {
            self.edges
                .push((track, start, Some(self.spans.len() as u32)));
        }
        self.spans.push(Span {
            record: record as u32,
            track,
            start,
            end,
            on_gpu,
        });
    }

    pub fn add_listed(&mut self, record: usize, track: u32, span: Interval) {
        self.add(record, track, span.start, Some(span.end), true);
        self.listed.extend(self.spans.pop());
    }

    pub fn end(&mut self, track: u32, at: u64) {
        self.edges.push((track, at, None));
    }

    /// Gives the records their times and parents. An end may overshoot its parent's by `slack`.
    pub fn finish(mut self, trace: &mut Trace, slack: u64) {
        self.edges.sort_by_key(|&(_, at, _)| at);
        let mut open: FxHashMap<u32, Vec<u32>> = FxHashMap::default();
        for (track, at, begun) in self.edges {
            let open = open.entry(track).or_default();
            if let Some(span) = begun {
                open.push(span);
            } else if let Some(span) = open.pop() {
                self.spans[span as usize].end = Some(at);
            } else {
                trace.add_loss(Loss::Unfinished, 1);
            }
        }
        let never_ended = open.values().map(Vec::len).sum::<usize>();
        trace.add_loss(Loss::Unfinished, never_ended as u64);

        let end = |span: &Span| Reverse(span.end.unwrap_or(u64::MAX));
        (self.spans).sort_by_key(|span| (span.track, span.start, end(span)));
        for spans in [&self.spans, &self.listed] {
            for on_track in spans.chunk_by(|a, b| a.track == b.track) {
                nest(on_track, &mut trace.records, slack);
            }
        }
    }
}

fn nest(spans: &[Span], records: &mut [Record], slack: u64) {
    let mut around: Vec<(u64, Interval)> = Vec::new();
    for span in spans {
        let own = Interval {
            start: span.start,
            end: span.end.unwrap_or(u64::MAX),
        };
        // The midpoint tells a child that overshoots from a sibling that starts a hair early.
        let holds = |outer: Interval| {
            (outer.start..outer.end).contains(&own.start.midpoint(own.end))
                && own.end <= outer.end.saturating_add(slack)
        };
        while around.pop_if(|(_, outer)| !holds(*outer)).is_some() {}

        let record = &mut records[span.record as usize];
        record.parent = around.last().and_then(|&(id, _)| NonZeroU64::new(id));
        around.push((record.id, own));
        match (span.end, span.on_gpu) {
            (None, _) => record.timing = Timing::CutOff,
            (Some(_), false) => record.cpu = Some(own),
            (Some(_), true) => {
                (record.gpu, record.busy) = (Some(own), own.len());
                record.timing = Timing::Measured;
            }
        }
    }
}
