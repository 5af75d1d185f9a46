//! Splits a trace's wall time into busy and idle time. Skipped warm-up is neither.

use super::{
    coverage::LooseWork,
    idle::{self, Charge},
    paths::Paths,
    time_set::TimeSet,
};
use crate::{
    Trace,
    trace::{Interval, Side},
};

#[derive(Clone, Debug, Default)]
pub(super) struct WallTime {
    pub total: u64,
    /// The time during which any scope was running. Never more than `total`.
    pub busy: u64,
    /// The GPU's idle time by cause, largest first. These add up to `total - busy`.
    pub idle: Vec<Charge>,
    /// Whether some work has no known place, so that its gaps could only be shared out.
    pub is_idle_estimated: bool,
    /// What `total` leaves out.
    #[cfg_attr(not(feature = "report"), allow(dead_code))]
    pub warm_up: TimeSet,
}

impl WallTime {
    pub fn new(trace: &Trace, paths: &Paths<'_>, side: Side, loose: &[LooseWork]) -> Self {
        let records = paths.records;
        let solid = paths.warm_up.busy(records, side);
        let warm_up = paths.warm_up.duration(records, side).without(&solid);
        let whole: TimeSet = extent(trace, paths).into_iter().collect();
        let counted = whole.without(&warm_up);
        let gaps = counted.without(&solid);

        let loose = loose.iter().filter(|work| paths.kept[work.record]);
        let around_loose = loose.clone().map(|work| side.span(&records[work.record]));
        let sure_gaps = gaps.without(&around_loose.flatten().collect());
        let unsure_gaps = gaps.without(&sure_gaps);
        let loose = loose.map(|work| work.nanos).fold(0, u64::saturating_add);
        let loose = loose.min(unsure_gaps.total());

        let mut idle = Vec::new();
        if side == Side::Gpu {
            idle = idle::charge(trace, paths, &sure_gaps, &unsure_gaps, loose);
        }
        Self {
            total: counted.total(),
            busy: solid.total() + loose,
            idle,
            is_idle_estimated: loose > 0 && loose < unsure_gaps.total(),
            warm_up,
        }
    }
}

/// From the first thing that counts to the last.
fn extent(trace: &Trace, paths: &Paths<'_>) -> Option<Interval> {
    let hull_of = |kept: bool| {
        let records = paths.records.iter().zip(&paths.kept);
        let chosen = records.filter(|record| *record.1 == kept);
        chosen.filter_map(|r| r.0.extent()).reduce(Interval::hull)
    };
    let scopes = hull_of(true)?;
    // The marks and calls that come before the first scope that counts belong to its warm-up.
    let starts_with_warm_up = hull_of(false).is_some_and(|skipped| skipped.start < scopes.start);
    let marks = trace.marks.iter().map(|mark| Interval {
        start: mark.at,
        end: mark.at,
    });
    let calls = trace.host_events.iter().map(|event| event.span);
    let mut whole = marks.chain(calls).fold(scopes, Interval::hull);
    if starts_with_warm_up {
        whole.start = scopes.start;
    }
    Some(whole)
}
