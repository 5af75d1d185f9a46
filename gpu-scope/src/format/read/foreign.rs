//! Other tools' events, whose nesting is known only from their times.

use std::{cmp::Reverse, num::NonZeroU64};

use super::ZERO;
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

/// What events nest within: a track, and one asynchronous operation on it or 0.
type Stack = (u32, u64);

#[derive(Default)]
pub(super) struct Foreign {
    spans: Vec<Span>,
    /// `B` and `E` events: the stack, the time, and for a `B` its position in `spans`.
    edges: Vec<(Stack, u64, Option<u32>)>,
    /// Events with wgpu-profiler's keys, in the file's order: the record, and its span if sound.
    listed: Vec<(u32, Option<Interval>)>,
}

#[derive(Clone, Copy)]
struct Span {
    record: u32,
    stack: Stack,
    start: u64,
    /// `None` until an `E` is found.
    end: Option<u64>,
    on_gpu: bool,
}

impl Foreign {
    pub fn add(&mut self, record: usize, stack: Stack, start: u64, end: Option<u64>, on_gpu: bool) {
        if end.is_none() {
            self.edges
                .push((stack, start, Some(self.spans.len() as u32)));
        }
        self.spans.push(Span {
            record: record as u32,
            stack,
            start,
            end,
            on_gpu,
        });
    }

    pub fn add_listed(&mut self, record: usize, span: Option<Interval>) {
        self.listed.push((record as u32, span));
    }

    pub fn end(&mut self, stack: Stack, at: u64) {
        self.edges.push((stack, at, None));
    }

    /// Gives the records their times and parents. An end may overshoot its parent's by `slack`.
    pub fn finish(mut self, trace: &mut Trace, slack: u64) {
        self.finish_listed(trace, slack);
        self.edges.sort_by_key(|&(stack, at, _)| (stack, at));
        let mut open = Vec::new();
        for edges in self.edges.chunk_by(|a, b| a.0 == b.0) {
            for &(_, at, begun) in edges {
                if let Some(span) = begun {
                    open.push(span);
                } else if let Some(span) = open.pop() {
                    self.spans[span as usize].end = Some(at);
                } else {
                    trace.add_loss(Loss::Unfinished, 1);
                }
            }
            trace.add_loss(Loss::Unfinished, open.drain(..).len() as u64);
        }
        drop(self.edges);

        let end = |span: &Span| Reverse(span.end.unwrap_or(u64::MAX));
        (self.spans).sort_by_key(|span| (span.stack, span.start, end(span)));
        nest(&self.spans, &mut trace.records, slack);
    }

    /// wgpu-profiler lists each parent just before its children. CPU profilers that use the same
    /// keys write a scope when it ends, so after its children, or write other events too.
    fn finish_listed(&mut self, trace: &mut Trace, slack: u64) {
        let listed = std::mem::take(&mut self.listed);
        let holds = |a: Interval, b: Interval| i64::from(a.start <= b.start && b.end <= a.end);
        let parents_first: i64 = (listed.windows(2))
            .filter_map(|pair| pair[0].1.zip(pair[1].1))
            .map(|(a, b)| holds(a, b) - holds(b, a))
            .sum();
        let on_gpu = parents_first >= 0 && self.spans.is_empty();
        // It passes on what the driver gave, unwritten and reversed timestamps too.
        let unwritten =
            |span: &Interval| span.start == ZERO && !(1..60e9 as u64).contains(&span.len());

        for (at, span) in listed {
            let record = &mut trace.records[at as usize];
            let stack = (if on_gpu { record.queue } else { record.thread }, 0);
            match span.filter(|span| !(on_gpu && unwritten(span))) {
                Some(span) => self.add(at as usize, stack, span.start, Some(span.end), on_gpu),
                None if on_gpu => record.timing = Timing::Invalid,
                None => record.timing = Timing::CutOff,
            }
        }
        if on_gpu {
            nest(&std::mem::take(&mut self.spans), &mut trace.records, slack);
        }
    }
}

/// Parents come before their children, and each stack's spans stand together.
fn nest(spans: &[Span], records: &mut [Record], slack: u64) {
    let mut around: Vec<(u64, Interval)> = Vec::new();
    let mut stack = None;
    for span in spans {
        if stack.replace(span.stack) != Some(span.stack) {
            around.clear();
        }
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
