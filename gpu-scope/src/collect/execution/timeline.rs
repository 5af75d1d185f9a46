//! Placing a submission's timestamps on the CPU's timeline.
//!
//! The clock checks and places the earliest and the latest. The others lie in proportion between those.

use super::Moment;
use crate::{
    Timing,
    collect::clock::{Clock, is_marker, mask_of},
    journal::Executed,
    trace::Interval,
};

pub(super) struct Timeline<'a> {
    ticks: Result<&'a [Result<u64, Timing>], Timing>,
    mask: u64,
    line: Result<Line, Timing>,
}

#[derive(Clone, Copy)]
struct Line {
    first_tick: u64,
    start: u64,
    nanos_per_tick: f64,
}

impl<'a> Timeline<'a> {
    pub fn of(executed: &'a Executed, clock: &mut Clock) -> Self {
        let ticks = executed.ticks.as_deref().map_err(|&reason| reason);
        let execution = executed.submission.execution;
        let mask = mask_of(execution.valid_bits);
        let cpu = Interval {
            start: executed.submission.time().min(executed.seen),
            end: executed.seen,
        };
        let line = ticks.and_then(|ticks| {
            let (first, last) = extremes(ticks, mask).ok_or(Timing::Invalid)?;
            let measurement = clock.measure((first, last), execution.valid_bits, cpu)?;
            clock.observe([&measurement].into_iter());
            let span = clock.place(&measurement)?;
            Ok(Line {
                first_tick: first,
                start: span.start,
                nanos_per_tick: span.len() as f64 / (last.wrapping_sub(first) & mask).max(1) as f64,
            })
        });
        Self { ticks, mask, line }
    }

    /// Of the step with this index.
    #[inline]
    pub fn moment(&self, index: usize) -> Moment {
        let (tick, line) = (self.ticks?[index]?, self.line?);
        if is_marker(tick, self.mask) {
            return Err(Timing::Invalid);
        }
        let elapsed = tick.wrapping_sub(line.first_tick) & self.mask;
        Ok(line.start + (elapsed as i64 as f64 * line.nanos_per_tick + 0.5) as i64 as u64)
    }
}

/// The counter may wrap, so ticks are compared by their distance from one of them.
fn extremes(ticks: &[Result<u64, Timing>], mask: u64) -> Option<(u64, u64)> {
    let mut valid = ticks
        .iter()
        .flatten()
        .filter(|&&tick| !is_marker(tick, mask));
    let &origin = valid.next()?;
    let unused_bits = mask.leading_zeros();
    let (mut least, mut most) = (0, 0);
    for tick in valid {
        let distance = (tick.wrapping_sub(origin) << unused_bits) as i64 >> unused_bits;
        (least, most) = (distance.min(least), distance.max(most));
    }
    Some((
        origin.wrapping_add_signed(least),
        origin.wrapping_add_signed(most),
    ))
}
