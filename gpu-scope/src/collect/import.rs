//! Scopes that another profiler opened and timed, as records of ours.

use rustc_hash::FxHashMap;

use super::{
    clock::Clock, derive::Derivation, outcome::Outcome, results::Results,
    trace_builder::TraceBuilder,
};
use crate::{
    Timing, Trace,
    gpu::Execution,
    id::ScopeId,
    journal::{Plan, Site, Thread},
    trace::{ClockMethod, Interval, Loss, Record, Text},
};

/// In a list of these, parents come before their children.
pub(crate) struct ImportedScope<'a> {
    pub id: ScopeId,
    pub parent: Option<ScopeId>,
    pub name: &'a str,
    /// `None` if no timestamps were written for it.
    pub ticks: Option<(u64, u64)>,
}

/// `None` for a scope with no timestamps, which derives its time from its children.
pub(crate) type Span = Option<Result<Interval, Timing>>;

/// Scopes from the profiler's own device.
pub(crate) struct Import<'a> {
    /// Stands for the thread's name.
    pub source: &'a str,
    pub scopes: &'a [ImportedScope<'a>],
    /// The scopes were recorded and ran within this time.
    pub cpu: Interval,
    pub execution: Execution,
}

impl Import<'_> {
    pub(super) fn add_to(&self, clock: &mut Clock, results: &mut Results) {
        let mut measure = |ticks| clock.measure(ticks, self.execution.valid_bits, self.cpu);
        let ticks = self.scopes.iter().map(|scope| scope.ticks);
        let measurements: Vec<_> = ticks.map(|ticks| ticks.map(&mut measure)).collect();
        // Nothing tells whether these were submitted, so they are no evidence against calibration.
        if clock.method() == ClockMethod::Bracketed {
            clock.observe(measurements.iter().flatten().flatten());
        }
        let mut place = |measurement: Result<_, Timing>| clock.place(&measurement?);
        let spans: Vec<_> = measurements.iter().map(|it| it.map(&mut place)).collect();
        let records = records(self.scopes, &spans, self.execution.queue);
        results.note_clock(clock.take_info());
        for builder in results.builders() {
            push_all(builder, self.source, self.scopes, &records);
        }
    }
}

/// A trace of scopes from no known device, with a span for each that has ticks.
pub(crate) fn trace_of(source: &str, scopes: &[ImportedScope<'_>], spans: &[Span]) -> Trace {
    let mut builder = TraceBuilder::new(usize::MAX, Loss::NotCollected);
    push_all(&mut builder, source, scopes, &records(scopes, spans, 0));
    let mut trace = builder.take();
    trace.queues.insert(0, "GPU".into());
    trace
}

fn push_all(to: &mut TraceBuilder, source: &str, scopes: &[ImportedScope<'_>], records: &[Record]) {
    let site = Site::new(None, None, None);
    let id = site.register();
    let thread = Thread {
        number: 0,
        name: source.into(),
    };
    for (scope, record) in scopes.iter().zip(records) {
        to.push(record, id, &site, scope.name, &thread);
    }
}

fn records(scopes: &[ImportedScope<'_>], spans: &[Span], queue: u32) -> Vec<Record> {
    let mut derivations = FxHashMap::<ScopeId, Derivation>::default();
    let mut records = Vec::with_capacity(scopes.len());
    for (scope, &span) in scopes.iter().zip(spans).rev() {
        let plan = match span {
            Some(_) => Plan::Measure { slot: 0, stride: 1 },
            None => Plan::Derive(Timing::NothingTimed),
        };
        let own = Outcome {
            span: span.and_then(Result::ok),
            failure: span.and_then(Result::err),
            ..Outcome::default()
        };
        let mut inside = derivations.remove(&scope.id).unwrap_or_default();
        let time = inside.time(own, plan);
        if let Some(parent) = scope.parent {
            let around = derivations.entry(parent).or_default();
            around.add_with_inside(&time, &inside, false);
        }
        // The other profiler gives no reason for a scope with no timestamps.
        let timing = match time.timing {
            Timing::NothingTimed => Timing::Unknown,
            reason if span.is_none() && !reason.has_time() => Timing::Incomplete,
            timing => timing,
        };
        records.push(Record {
            parent: scope.parent.map(|parent| parent.0),
            queue,
            gpu: time.span,
            busy: time.busy,
            ..Record::new(scope.id.0.get(), Text::default(), timing)
        });
    }
    records.reverse();
    records
}
