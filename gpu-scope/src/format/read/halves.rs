//! Makes one scope of what another tool writes as several events: a launch on the CPU and its work
//! on the GPU, or the same work on two tracks.

use std::num::NonZeroU64;

use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    check_depth,
    others::{FIRST_ID, Span},
    roles::Role,
    tracks::Tracks,
};
use crate::{
    Timing, Trace,
    trace::{Forest, Record, enclosed_work},
};

/// Takes out the work that a stream holds too, and returns the ids of its records.
pub(super) fn take_repeated(spans: &mut Vec<Span>, tracks: &Tracks) -> Vec<u64> {
    if spans.iter().all(|span| span.role != Role::RepeatedWork) {
        return Vec::new();
    }
    // The tracks may name the same work differently, so only its device and its time identify it.
    let work = |span: &Span| {
        let process = tracks.names(span.stack.track).process;
        let device = process.rsplit_once('/').map_or("", |parts| parts.0);
        (device, span.interval())
    };
    let on_streams = spans.iter().filter(|span| span.role == Role::WorkHalf);
    let on_streams: FxHashSet<_> = on_streams.map(work).collect();
    // With no stream to hold it, a copy can still be on both `stream:all` and `memcpy`.
    let mut first_tracks = FxHashMap::default();
    let mut repeated = Vec::new();
    spans.retain(|span| {
        if span.role != Role::RepeatedWork {
            return true;
        }
        let track = span.stack.track;
        let is_repeat = on_streams.contains(&work(span))
            || *first_tracks.entry(work(span)).or_insert(track) != track;
        if is_repeat {
            repeated.push(FIRST_ID + u64::from(span.record));
        }
        !is_repeat
    });
    repeated
}

/// Joins GPU events to the CPU events that they are named after, and derives the annotations' times.
/// Returns the ids of the records that are left over.
pub(super) fn join(spans: &[Span], trace: &mut Trace) -> Result<Vec<u64>, String> {
    let mut joined_to = FxHashMap::default();
    for launch in launches(spans, trace) {
        join_one(&launch, &mut trace.records, &mut joined_to);
    }
    if !joined_to.is_empty() {
        for record in &mut trace.records {
            let joined = record.parent.and_then(|parent| joined_to.get(&parent));
            record.parent = joined.copied().or(record.parent);
        }
    }
    let left_over = joined_to.keys().map(|id| id.get()).collect();
    derive_times(&mut trace.records, &left_over)?;
    Ok(left_over.into_iter().collect())
}

/// A CPU event, and the GPU events that it caused.
struct Launch<'a> {
    cpu: &'a Span,
    gpu: Vec<&'a Span>,
}

fn launches<'a>(spans: &'a [Span], trace: &Trace) -> Vec<Launch<'a>> {
    let is_half = |span: &&Span| {
        use Role::{CpuHalf, RepeatedWork, StreamAnnotation, WorkHalf};
        let roles = [CpuHalf, WorkHalf, RepeatedWork, StreamAnnotation];
        span.end.is_some() && roles.contains(&span.role)
    };
    let name = |span: &Span| trace.text(trace.records[span.record as usize].name);
    let mut halves: Vec<&Span> = spans.iter().filter(is_half).collect();
    let mut launches = Vec::new();
    // Links are surer than names alone, but a tool may write them on one side only.
    for uses_links in [true, false] {
        let key = |span: &Span| (name(span), uses_links.then_some(span.link));
        halves.sort_by_key(|span| (key(span), span.role.is_on_gpu(), span.start));
        let mut single = Vec::new();
        for alike in halves.chunk_by(|a, b| key(a) == key(b)) {
            let (cpu, gpu) = alike.split_at(alike.partition_point(|s| !s.role.is_on_gpu()));
            if cpu.is_empty() || gpu.is_empty() {
                single.extend(alike);
            } else {
                pair_up(cpu, gpu, &mut launches);
            }
        }
        halves = single;
    }
    launches
}

/// Both lists are in order of time.
fn pair_up<'a>(cpu: &[&'a Span], gpu: &[&'a Span], launches: &mut Vec<Launch<'a>>) {
    let first = launches.len();
    launches.extend(cpu.iter().map(|&cpu| Launch {
        cpu,
        gpu: Vec::new(),
    }));
    // The GPU may be several launches behind, so where the numbers agree the order decides.
    let is_one_to_one = cpu.len() == gpu.len();
    for (nth, &span) in gpu.iter().enumerate() {
        let begun = cpu.partition_point(|launch| launch.start <= span.start);
        let latest = begun.saturating_sub(1);
        let launch = if is_one_to_one { nth } else { latest };
        launches[first + launch].gpu.push(span);
    }
}

fn join_one(
    launch: &Launch<'_>,
    records: &mut [Record],
    joined_to: &mut FxHashMap<NonZeroU64, NonZeroU64>,
) {
    let at = launch.cpu.record as usize;
    let Some(id) = NonZeroU64::new(records[at].id) else {
        return;
    };
    for span in &launch.gpu {
        let half = records[span.record as usize];
        let scope = &mut records[at];
        let own = span.interval();
        scope.gpu = Some(scope.gpu.map_or(own, |others| others.hull(own)));
        scope.queue = half.queue;
        scope.timing = Timing::Derived;
        if span.role.is_work() && launch.gpu.len() > 1 {
            // One span could not say when each piece of work ran.
            records[span.record as usize].parent = Some(id);
            continue;
        }
        scope.timing = half.timing;
        scope.busy = half.busy;
        scope.bytes = scope.bytes.or(half.bytes);
        joined_to.extend(NonZeroU64::new(half.id).map(|half| (half, id)));
    }
}

/// A derived time is the union of the work under it.
fn derive_times(records: &mut [Record], left_over: &FxHashSet<u64>) -> Result<(), String> {
    let is_derived = |record: &Record| record.id >= FIRST_ID && record.timing == Timing::Derived;
    if !records.iter().any(is_derived) {
        return Ok(());
    }
    let forest = Forest::new(records);
    check_depth(&forest)?;
    let is_work =
        |record: &Record| record.timing == Timing::Measured && !left_over.contains(&record.id);
    let bounds = |at: usize| records[at].gpu.filter(|_| is_derived(&records[at]));
    let work = |at: usize| records[at].gpu.filter(|_| is_work(&records[at]));
    for (at, busy) in enclosed_work(&forest, bounds, work) {
        records[at].busy += busy;
    }
    Ok(())
}
