//! Scopes that another profiler opened and timed, as records of ours.

use std::{num::NonZeroU64, sync::Arc};

use rustc_hash::FxHashMap;

use super::{Shared, busy::Busy, output::Words, run::Execution};
use crate::{
    Timing, Trace,
    trace::{ClockInfo, ClockMethod, Interval, Record, Text},
};

/// In a list of these, parents come before their children.
pub(crate) struct Foreign<'a> {
    pub id: u64,
    pub parent: Option<NonZeroU64>,
    pub name: &'a str,
    /// `None` if no timestamps were written for it.
    pub ticks: Option<(u64, u64)>,
}

impl Shared {
    /// Adds scopes that were recorded and ran within `cpu`. `source` names their thread.
    pub fn add_foreign(
        &self,
        source: &str,
        scopes: &[Foreign<'_>],
        cpu: Interval,
        execution: Execution,
    ) {
        let mut collector = self.collector.lock();
        let clock = &mut collector.clock;
        let measurements: Vec<_> = (scopes.iter())
            .map(|scope| Some(clock.measure(scope.ticks?, execution.valid_bits, cpu)))
            .collect();
        // Nothing tells whether these were submitted, so they are no evidence against calibration.
        if clock.method() == ClockMethod::Bracketed {
            clock.observe(measurements.iter().flatten().flatten());
        }
        let spans = (measurements.into_iter())
            .map(|measurement| measurement.map(|measurement| clock.place(&measurement?)));
        let records = records(scopes, spans, execution.queue);
        let info = clock.take_info();

        let thread_name = &Arc::from(source);
        for output in collector.pending.results.outputs() {
            output.trace().clock = ClockInfo::worst(output.trace().clock, info);
            for (record, scope) in records.iter().zip(scopes) {
                let words = Words {
                    name: scope.name,
                    category: None,
                    file: "",
                    thread_name,
                };
                output.push(record, words);
            }
        }
    }
}

/// A trace of scopes whose ticks are nanoseconds. It starts at the first of them.
pub(crate) fn trace_of(source: &str, scopes: &[Foreign<'_>]) -> Trace {
    /// A counter that is this far along is a driver's way to say "no value".
    const IMPOSSIBLE: u64 = u64::MAX - u32::MAX as u64;
    let is_sound = |&(start, end): &(u64, u64)| 0 < start && start <= end && end < IMPOSSIBLE;
    let sound = scopes
        .iter()
        .filter_map(|scope| scope.ticks.filter(is_sound));
    let origin = sound.map(|(start, _)| start).min().unwrap_or(0);
    let place = |ticks| match is_sound(&ticks) {
        true => Ok(Interval {
            start: ticks.0 - origin,
            end: ticks.1 - origin,
        }),
        false => Err(Timing::Invalid),
    };

    let mut trace = Trace::default();
    let spans = scopes.iter().map(|scope| scope.ticks.map(place));
    for (record, scope) in records(scopes, spans, 0).into_iter().zip(scopes) {
        let name = trace.add_text(scope.name);
        trace.records.push(Record { name, ..record });
    }
    trace.threads.insert(0, source.into());
    trace.queues.insert(0, "GPU".into());
    trace
}

/// A scope with no timestamps derives its time from those inside it.
fn records(
    scopes: &[Foreign<'_>],
    spans: impl Iterator<Item = Option<Result<Interval, Timing>>>,
    queue: u32,
) -> Vec<Record> {
    #[derive(Default)]
    struct Inside {
        busy: Busy,
        has_gaps: bool,
    }
    let mut inside = FxHashMap::<u64, Inside>::default();
    let spans: Vec<_> = spans.collect();
    let record = |(scope, span): (&Foreign<'_>, Option<Result<Interval, Timing>>)| {
        let mut own = inside.remove(&scope.id).unwrap_or_default();
        let (timing, time) = match (span, own.busy.total()) {
            (Some(Ok(span)), _) => (Timing::Measured, Some((span, span.len()))),
            (Some(Err(reason)), _) => (reason, None),
            (None, _) if own.has_gaps => (Timing::Incomplete, None),
            (None, Some(total)) => (Timing::Derived, Some(total)),
            (None, None) => (Timing::Unknown, None),
        };
        if let Some(parent) = scope.parent {
            let around = inside.entry(parent.get()).or_default();
            match (timing, time) {
                (Timing::Measured, Some((span, _))) => around.busy.add(span),
                (Timing::Derived, _) => around.busy.add_all(&own.busy),
                _ => around.has_gaps |= timing != Timing::Unknown,
            }
        }
        Record {
            parent: scope.parent,
            queue,
            gpu: time.map(|(span, _)| span),
            busy: time.map_or(0, |(_, busy)| busy),
            ..Record::new(scope.id, Text::default(), timing)
        }
    };
    let mut records: Vec<_> = scopes.iter().zip(spans).rev().map(record).collect();
    records.reverse();
    records
}
