//! Splits a trace's wall time into busy and idle time. Skipped warm-up is neither.

use super::{
    coverage::UnplacedWork,
    idle::{self, Charge},
    paths::Paths,
    time_set::TimeSet,
};
use crate::{
    Trace,
    trace::{Interval, Record, Side},
};

#[derive(Clone, Debug, Default)]
pub(super) struct WallTime {
    pub total: u64,
    /// The time during which any scope or loose work was running. Never more than `total`.
    pub busy: u64,
    /// The part of `busy` in which work outside every scope was running.
    pub outside: u64,
    /// The part of `busy` that belongs to scopes, but lies in the span of none in this trace.
    pub in_no_row: u64,
    /// The part of `busy` that only derived times tell of, though a tracker gave it a place.
    pub in_other_traces: u64,
    /// The GPU's idle time by cause, largest first. These add up to `total - busy`.
    pub idle: Vec<Charge>,
    /// Whether some work has no known place, so that its gaps could only be shared out.
    pub is_idle_estimated: bool,
    /// What `total` leaves out.
    #[cfg_attr(not(feature = "report"), allow(dead_code))]
    pub warm_up: TimeSet,
    /// What `total` is the length of.
    #[cfg_attr(not(feature = "report"), allow(dead_code))]
    pub counted: TimeSet,
}

impl WallTime {
    pub fn new(trace: &Trace, paths: &Paths<'_>, side: Side, unplaced: &[UnplacedWork]) -> Self {
        let records = paths.records;
        let [held, outside] = [false, true].map(|is_outside| loose_work(trace, is_outside));
        let mut in_scopes = paths.warm_up.kept_spans(records, |r| side.solid_span(r));
        let mut warm_up = paths.warm_up.duration(records, side);
        let mut in_no_row = TimeSet::default();
        if held.total() > 0 {
            in_no_row = held.without(&records.iter().filter_map(|record| record.gpu).collect());
            // Work that a derived time holds goes with its scope. All other goes by when it ran.
            let kept = paths.warm_up.kept_spans(records, |record| record.gpu);
            in_scopes = in_scopes.union(&held.within(&kept));
            warm_up = warm_up.union(&held.within(&paths.warm_up.skipped_spans(records)));
        }
        let warm_up = warm_up.without(&in_scopes);
        let whole: TimeSet = extent(trace, paths).into_iter().collect();
        let counted = whole.without(&warm_up);
        let gaps = counted.without(&in_scopes).without(&held).without(&outside);

        let unplaced = unplaced.iter().filter(|work| paths.kept[work.record]);
        let owners = unplaced.clone().map(|work| &records[work.record]);
        let (around, unplaced) = if trace.is_tracked {
            work_in_other_traces(owners, &gaps)
        } else {
            let nanos = unplaced.map(|work| work.nanos).fold(0, u64::saturating_add);
            // Only a part of a joined trace may have had a tracker.
            let nanos = nanos.saturating_sub(held.total());
            (owners.filter_map(|owner| side.span(owner)).collect(), nanos)
        };
        let sure_gaps = gaps.without(&around);
        let unsure_gaps = gaps.without(&sure_gaps);
        let unplaced = unplaced.min(unsure_gaps.total());

        let mut idle = Vec::new();
        if side == Side::Gpu {
            idle = idle::charge(trace, paths, &sure_gaps, &unsure_gaps, unplaced);
        }
        Self {
            total: counted.total(),
            busy: counted.total() - gaps.total() + unplaced,
            outside: outside.within(&counted).total(),
            in_no_row: in_no_row.within(&counted).total(),
            in_other_traces: if trace.is_tracked { unplaced } else { 0 },
            idle,
            is_idle_estimated: unplaced > 0 && unplaced < unsure_gaps.total(),
            warm_up,
            counted,
        }
    }
}

/// A tracker gives all work a place, but an earlier batch may have taken it. Then a derived time is
/// more than what ran in its span. Gives those spans, and the least that is missing from them.
fn work_in_other_traces<'a>(
    derived: impl Iterator<Item = &'a Record>,
    gaps: &TimeSet,
) -> (TimeSet, u64) {
    let mut lacks: Vec<(Interval, u64)> = Vec::new();
    for record in derived {
        let Some(span) = record.gpu else { continue };
        let seen = span.len() - gaps.total_within(span);
        let missing = record.busy.saturating_sub(seen);
        // Less may be rounding between the clocks.
        if missing > record.busy / 100 {
            lacks.push((span, missing));
        }
    }
    lacks.sort_unstable();
    // Spans that overlap may lack the same work.
    lacks.dedup_by(|next, kept| {
        let overlaps = next.0.start < kept.0.end;
        if overlaps {
            *kept = (kept.0.hull(next.0), kept.1.max(next.1));
        }
        overlaps
    });
    let missing = lacks.iter().map(|lack| lack.1).fold(0, u64::saturating_add);
    (lacks.into_iter().map(|lack| lack.0).collect(), missing)
}

fn loose_work(trace: &Trace, is_outside: bool) -> TimeSet {
    let all = trace.loose_work.iter();
    let chosen = all.filter(|work| work.is_outside == is_outside);
    chosen.map(|work| work.span).collect()
}

/// From the first thing that counts to the last.
fn extent(trace: &Trace, paths: &Paths<'_>) -> Option<Interval> {
    let hull_of = |kept: bool| {
        let records = paths.records.iter().zip(&paths.kept);
        let chosen = records.filter(|record| *record.1 == kept);
        chosen.filter_map(|r| r.0.extent()).reduce(Interval::hull)
    };
    let loose = trace.loose_work.iter().map(|work| work.span);
    let scopes = hull_of(true).or(loose.clone().reduce(Interval::hull))?;
    // The marks, calls and work that come before the first scope that counts belong to its warm-up.
    let starts_with_warm_up = hull_of(false).is_some_and(|skipped| skipped.start < scopes.start);
    let marks = trace.marks.iter().map(|mark| Interval {
        start: mark.at,
        end: mark.at,
    });
    let calls = trace.host_events.iter().map(|event| event.span);
    let mut whole = marks.chain(calls).chain(loose).fold(scopes, Interval::hull);
    if starts_with_warm_up {
        whole.start = scopes.start;
    }
    Some(whole)
}
