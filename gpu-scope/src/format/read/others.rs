//! Other tools' events, whose nesting is known only from their times.
//!
//! Names of tracks may come last in a file, so events are only gathered while it is read. At its end
//! they are paired, given their roles, and nested.

use std::{cmp::Reverse, num::NonZeroU64};

use rustc_hash::FxHashMap;

use super::{
    GpuEvents, ZERO, halves,
    roles::{Role, Roles},
    tracks::Tracks,
};
use crate::{
    Timing, Trace,
    trace::{Interval, Loss, Record, Side},
};

/// Far above the ids of our own scopes, and still exact in a viewer's `f64`. The id of another
/// tool's event is this plus its position among the records.
pub(super) const FIRST_ID: u64 = Record::FIRST_FOREIGN_ID;

/// What events nest within.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Stack {
    pub track: u32,
    /// One asynchronous operation on the track, or 0.
    pub operation: u32,
}

#[derive(Clone, Copy)]
pub(super) struct Span {
    pub record: u32,
    pub stack: Stack,
    pub start: u64,
    /// `None` until an end event is found.
    pub end: Option<u64>,
    pub role: Role,
    /// A hash of the arguments that tie it to its half on the other side.
    pub link: u64,
}

impl Span {
    pub fn interval(&self) -> Interval {
        Interval {
            start: self.start,
            end: self.end.unwrap_or(u64::MAX),
        }
    }
}

/// A begin event or an end event.
#[derive(Clone, Copy)]
struct Edge {
    stack: Stack,
    /// A hash of an asynchronous event's name, or 0.
    name: u64,
    at: u64,
    /// Its position in the file, among the edges.
    nth: u32,
    /// For a begin event, its position in `spans`.
    begins: Option<u32>,
}

/// An event with just wgpu-profiler's keys.
struct Listed {
    record: u32,
    /// `None` if it is not sound.
    span: Option<Interval>,
}

#[derive(Default)]
pub(super) struct OtherEvents {
    spans: Vec<Span>,
    edges: Vec<Edge>,
    /// In the file's order.
    listed: Vec<Listed>,
}

impl OtherEvents {
    pub fn add(&mut self, span: Span, name: u64) {
        if span.end.is_none() {
            self.add_edge(span.stack, name, span.start, Some(self.spans.len() as u32));
        }
        self.spans.push(span);
    }

    pub fn add_listed(&mut self, record: usize, span: Option<Interval>) {
        let record = record as u32;
        self.listed.push(Listed { record, span });
    }

    pub fn end(&mut self, stack: Stack, name: u64, at: u64) {
        self.add_edge(stack, name, at, None);
    }

    fn add_edge(&mut self, stack: Stack, name: u64, at: u64, begins: Option<u32>) {
        self.edges.push(Edge {
            stack,
            name,
            at,
            nth: self.edges.len() as u32,
            begins,
        });
    }

    /// Gives the records their times and parents. An end may overshoot its parent's by `slack`.
    pub fn finish(
        mut self,
        trace: &mut Trace,
        tracks: &mut Tracks,
        choice: &GpuEvents,
        slack: u64,
    ) -> Result<(), String> {
        let unpaired = self.pair_edges();
        trace.add_loss(Loss::Unfinished, unpaired);
        if self.spans.is_empty() && self.listed.is_empty() {
            if *choice != GpuEvents::Guess {
                let text = "--gpu-events has no effect on a trace with no events from other tools";
                trace.assumptions.insert(text.into());
            }
            return Ok(());
        }

        let mut roles = Roles::new(choice);
        if roles.is_wgpu_profiler(self.looks_like_wgpu_profiler()) {
            self.take_listed_as_work(&mut trace.records);
        } else {
            self.take_listed_as_ordinary(&mut trace.records);
            self.assign_roles(trace, tracks, &mut roles);
            self.spans.sort_by_key(|span| {
                let end = Reverse(span.interval().end);
                (span.stack, span.role.is_on_gpu(), span.start, end)
            });
        }
        // So far, only gpu-scope's own scopes have their times.
        let has_own_work = trace.records.iter().any(|record| record.gpu.is_some());
        trace.assumptions.extend(roles.assumptions(has_own_work)?);

        let mut surplus = halves::take_repeated(&mut self.spans, tracks);
        if !surplus.is_empty() {
            let text = "Work that is listed both on its stream and on a combined track counts once";
            trace.assumptions.insert(text.into());
        }
        for span in &self.spans {
            let side = set_time(&mut trace.records[span.record as usize], span);
            tracks.mark_used(span.stack.track, side);
        }
        nest(&self.spans, &mut trace.records, slack);
        nest_in_annotations(&self.spans, tracks, &mut trace.records, slack);
        surplus.extend(halves::join(&self.spans, trace)?);

        surplus.sort_unstable();
        trace
            .records
            .retain(|record| surplus.binary_search(&record.id).is_err());
        Ok(())
    }

    /// Returns the number of edges that have no partner.
    fn pair_edges(&mut self) -> u64 {
        let mut edges = std::mem::take(&mut self.edges);
        // Asynchronous spans that share an id need not nest, so their names decide first.
        edges = self.pair_by(edges, |edge| (edge.stack, edge.name));
        // Processes often reuse each other's ids, so only what is left is paired across them.
        edges = self.pair_by(edges, |edge| {
            let Stack { track, operation } = edge.stack;
            ((operation == 0).then_some(track), operation, edge.name)
        });
        // An end may also have no name, or another one.
        self.pair_by(edges, |edge| edge.stack).len() as u64
    }

    /// Pairs edges that have the same key, and returns the rest.
    fn pair_by<K: Ord>(&mut self, mut edges: Vec<Edge>, key: fn(&Edge) -> K) -> Vec<Edge> {
        edges.sort_unstable_by_key(|edge| (key(edge), edge.at, edge.nth));
        let mut unpaired = Vec::new();
        let mut open: Vec<Edge> = Vec::new();
        for edges in edges.chunk_by(|a, b| key(a) == key(b)) {
            for &edge in edges {
                if edge.begins.is_some() {
                    open.push(edge);
                } else if let Some(span) = open.pop().and_then(|begin| begin.begins) {
                    self.spans[span as usize].end = Some(edge.at);
                } else {
                    unpaired.push(edge);
                }
            }
            unpaired.append(&mut open);
        }
        unpaired
    }

    /// wgpu-profiler lists each parent just before its children. CPU profilers that use the same
    /// keys write a scope when it ends, so after its children, or write other events too.
    fn looks_like_wgpu_profiler(&self) -> bool {
        let mut parents_first = 0;
        for pair in self.listed.windows(2) {
            if let (Some(a), Some(b)) = (pair[0].span, pair[1].span) {
                parents_first += i64::from(a.contains(b)) - i64::from(b.contains(a));
            }
        }
        parents_first >= 0 && self.spans.is_empty()
    }

    fn take_listed_as_work(&mut self, records: &mut [Record]) {
        // wgpu-profiler passes on what the driver gave, unwritten and reversed timestamps too.
        let is_written =
            |span: &Interval| span.start != ZERO || (1..60e9 as u64).contains(&span.len());
        for listed in std::mem::take(&mut self.listed) {
            let record = &mut records[listed.record as usize];
            match listed.span.filter(is_written) {
                Some(span) => self.add_whole(listed.record, record.queue, span, Role::Work),
                None => record.timing = Timing::Invalid,
            }
        }
    }

    fn take_listed_as_ordinary(&mut self, records: &mut [Record]) {
        for listed in std::mem::take(&mut self.listed) {
            let record = &mut records[listed.record as usize];
            match listed.span {
                Some(span) => self.add_whole(listed.record, record.thread, span, Role::Cpu),
                None => record.timing = Timing::CutOff,
            }
        }
    }

    fn add_whole(&mut self, record: u32, track: u32, span: Interval, role: Role) {
        self.spans.push(Span {
            record,
            stack: Stack {
                track,
                operation: 0,
            },
            start: span.start,
            end: Some(span.end),
            role,
            link: 0,
        });
    }

    fn assign_roles(&mut self, trace: &Trace, tracks: &Tracks, roles: &mut Roles<'_>) {
        let mut known = FxHashMap::default();
        for span in &mut self.spans {
            let category = trace.text(trace.records[span.record as usize].category);
            span.role = *known
                .entry((span.stack.track, category))
                .or_insert_with(|| roles.of(category, &tracks.names(span.stack.track)));
        }
    }
}

/// Returns the side that the record is on.
fn set_time(record: &mut Record, span: &Span) -> Side {
    if span.end.is_none() {
        record.timing = Timing::CutOff;
        return Side::Cpu;
    }
    if !span.role.is_on_gpu() {
        record.cpu = Some(span.interval());
        return Side::Cpu;
    }
    record.gpu = Some(span.interval());
    record.queue = span.stack.track;
    record.timing = Timing::Derived;
    if span.role.is_work() {
        record.timing = Timing::Measured;
        record.busy = span.interval().len();
    }
    Side::Gpu
}

/// Puts annotations inside each other, and outermost work inside them.
fn nest_in_annotations(spans: &[Span], tracks: &Tracks, records: &mut [Record], slack: u64) {
    for role in [Role::StreamAnnotation, Role::DeviceAnnotation] {
        if spans.iter().all(|span| span.role != role) {
            continue;
        }
        let is_free_work =
            |span: &Span| span.role.is_work() && records[span.record as usize].parent.is_none();
        let mut members: Vec<&Span> = spans.iter().collect();
        members.retain(|span| span.role == role || is_free_work(span));
        let group = |span: &Span| match role {
            Role::DeviceAnnotation => tracks.process(span.stack.track),
            _ => span.stack.track.into(),
        };
        members.sort_by_key(|span| {
            let end = Reverse(span.interval().end);
            (group(span), span.start, end, span.role.is_work())
        });
        let mut around = Around::new(slack);
        for members in members.chunk_by(|a, b| group(a) == group(b)) {
            around.open.clear();
            for span in members {
                let record = &mut records[span.record as usize];
                if span.role == role {
                    record.parent = around.enter(record.id, span.interval());
                } else {
                    record.parent = around.holder_of(span.interval());
                }
            }
        }
    }
}

/// Nests CPU events, and work. Parents come before their children, and a stack's spans stand together.
fn nest(spans: &[Span], records: &mut [Record], slack: u64) {
    let mut around = Around::new(slack);
    let mut stack = None;
    for span in spans {
        if span.role.is_on_gpu() && !span.role.is_work() {
            continue;
        }
        let own = Some((span.stack, span.role.is_on_gpu()));
        if stack != own {
            stack = own;
            around.open.clear();
        }
        let record = &mut records[span.record as usize];
        if span.role == Role::Kernel {
            record.parent = around.holder_of(span.interval());
        } else {
            record.parent = around.enter(record.id, span.interval());
        }
    }
}

/// The spans that are open at some point of a walk through time, outermost first.
struct Around {
    open: Vec<(u64, Interval)>,
    slack: u64,
}

impl Around {
    fn new(slack: u64) -> Self {
        Self {
            open: Vec::new(),
            slack,
        }
    }

    /// Opens the span, and returns its parent.
    fn enter(&mut self, id: u64, span: Interval) -> Option<NonZeroU64> {
        while self.open.last().is_some_and(|o| !self.holds(o.1, span)) {
            self.open.pop();
        }
        let parent = self.open.last().and_then(|&(id, _)| NonZeroU64::new(id));
        self.open.push((id, span));
        parent
    }

    /// The innermost open span that holds this one. Those that it sticks out of stay open.
    fn holder_of(&mut self, span: Interval) -> Option<NonZeroU64> {
        while self.open.pop_if(|open| open.1.end <= span.start).is_some() {}
        let holder = self.open.iter().rfind(|open| self.holds(open.1, span))?;
        NonZeroU64::new(holder.0)
    }

    /// The midpoint tells a child that overshoots from a sibling that starts a hair early.
    fn holds(&self, outer: Interval, inner: Interval) -> bool {
        (outer.start..outer.end).contains(&inner.start.midpoint(inner.end))
            && inner.end <= outer.end.saturating_add(self.slack)
    }
}
