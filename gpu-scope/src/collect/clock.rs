//! Checks timestamps and places them on the CPU's timeline.
//!
//! CPU time is GPU time plus an offset that drifts. The offset is kept as a line through *knots*,
//! each with an error bound. Knots come from calibration where the driver has it. Otherwise they come
//! from bracketing: work runs after it was recorded, and before it was seen to be done.
//!
//! The timestamps of one read take three steps. `measure` refuses impossible pairs. `observe` learns
//! from all the others together, and `place` then gives each its span. The part of the line that has
//! been used never moves, and a correction is spread out, so that spans keep their order and length.

use std::{collections::VecDeque, time::Duration};

use crate::{
    Timing,
    gpu::ClockSample,
    trace::{ClockInfo, ClockMethod, Interval},
    warn::warn_once,
};

/// How fast two clocks are taken to part, beyond the last knot.
const DRIFT: f64 = 100e-6;
/// How far that rate is taken to wander, between two knots.
const WANDER: f64 = 2e-6;
/// The steepest correction, and so the most by which one changes a duration.
const MAX_SLEW: f64 = 1e-3;
/// In nanoseconds. A larger correction is a jump of either clock, and is taken at once.
const JUMP: f64 = 1e6;
/// In nanoseconds. Allows for coarse clocks: browsers round both of theirs to 100 µs.
const SLACK: f64 = 250e3;
const MAX_KNOTS: usize = 4096;

#[derive(Clone, Copy, Debug, Default)]
struct Knot {
    gpu: f64,
    offset: f64,
    error: f64,
}

/// A straight piece of the line. Nearly every time is on the same piece as the one before it.
#[derive(Clone, Copy, Debug, Default)]
struct Piece {
    /// The GPU times that it covers.
    from: f64,
    to: f64,
    knot: Knot,
    offset_slope: f64,
    error_slope: f64,
}

impl Piece {
    #[inline]
    fn covers(&self, gpu: f64) -> bool {
        self.from <= gpu && gpu < self.to
    }

    #[inline]
    fn at(&self, gpu: f64) -> Knot {
        let distance = gpu - self.knot.gpu;
        Knot {
            gpu,
            offset: self.knot.offset + self.offset_slope * distance,
            error: self.knot.error + self.error_slope * distance,
        }
    }
}

/// Plausible GPU times, in nanoseconds from the clock's origin, and the CPU times that bound them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Measurement {
    start: f64,
    end: f64,
    earliest: f64,
    latest: f64,
}

impl Measurement {
    /// The offsets under which it lies between its CPU times.
    fn offsets(&self) -> (f64, f64) {
        (self.earliest - self.start, self.latest - self.end)
    }
}

#[derive(Debug)]
pub(crate) struct Clock {
    period: f64,
    method: ClockMethod,
    distrusts_calibration: bool,
    /// The tick at GPU time zero. Subtracting it as an integer keeps large counters exact.
    origin: Option<u64>,
    knots: VecDeque<Knot>,
    /// The last piece that was used, if the knots have not changed since.
    piece: Piece,
    /// The line up to here has been used, so it must stay as it is.
    placed_until: f64,
    last_jump: f64,
    worst_error: f64,
}

impl Clock {
    pub fn new(period: f64) -> Self {
        Self {
            period,
            method: ClockMethod::Bracketed,
            distrusts_calibration: false,
            origin: None,
            knots: VecDeque::new(),
            piece: Piece::default(),
            placed_until: f64::MIN,
            last_jump: f64::MIN,
            worst_error: 0.0,
        }
    }

    pub fn method(&self) -> ClockMethod {
        self.method
    }

    pub fn distrusts_calibration(&self) -> bool {
        self.distrusts_calibration
    }

    pub fn add_sample(&mut self, sample: ClockSample, method: ClockMethod) {
        let unwanted = match method {
            ClockMethod::Calibrated => self.distrusts_calibration,
            ClockMethod::Bracketed => self.method == ClockMethod::Calibrated,
        };
        if unwanted || sample.tick == 0 {
            return;
        }
        self.method = method;
        let cpu = (sample.earliest as f64 + sample.latest as f64) / 2.0;
        let gpu = self.unwrap(sample.tick, sample.valid_bits, cpu);
        let error = sample.latest.saturating_sub(sample.earliest) as f64 / 2.0 + self.period;
        let knot = Knot {
            gpu,
            offset: cpu - gpu,
            error,
        };
        // A bracket that waited behind other work says less than is known already.
        let vague = self.estimate(gpu).is_some_and(|known| {
            known.error < error && (known.offset - knot.offset).abs() <= error
        });
        if method == ClockMethod::Calibrated || !vague {
            self.steer(knot);
        }
    }

    /// Checks a pair of timestamps from work that ran within `cpu`.
    #[inline]
    pub fn measure(
        &mut self,
        ticks: (u64, u64),
        valid_bits: u32,
        cpu: Interval,
    ) -> Result<Measurement, Timing> {
        let mask = mask_of(valid_bits);
        let is_marker = |tick| is_marker(tick, mask);
        let elapsed = ticks.1.wrapping_sub(ticks.0) & mask;
        let (earliest, latest) = (cpu.start as i64 as f64, cpu.end as i64 as f64);
        let duration = elapsed as i64 as f64 * self.period;
        let longest = (latest - earliest) * (1.0 + MAX_SLEW) + SLACK;
        if is_marker(ticks.0) || is_marker(ticks.1) || elapsed > mask / 2 || duration > longest {
            return Err(Timing::Invalid);
        }
        let start = self.unwrap(ticks.0, valid_bits, (earliest + latest) / 2.0);
        Ok(Measurement {
            start,
            end: start + duration,
            earliest,
            latest,
        })
    }

    /// Learns from the measurements of one read, before they are placed.
    pub fn observe<'a>(&mut self, read: impl Iterator<Item = &'a Measurement> + Clone) {
        let first = read.clone().next();
        self.piece = first
            .and_then(|it| self.piece_at(it.start))
            .unwrap_or_default();
        if !read.clone().any(|measurement| self.admits(measurement)) {
            // Work from before a jump is expected to disagree.
            let recent = read
                .clone()
                .filter(|measurement| measurement.latest > self.last_jump);
            let Some(witness) = recent.last() else { return };
            if self.method == ClockMethod::Calibrated {
                warn_once!(
                    "the driver's clock calibration puts GPU work where it cannot have run; \
                     bracketing timestamps instead"
                );
                self.distrusts_calibration = true;
                self.method = ClockMethod::Bracketed;
            }
            let (low, high) = witness.offsets();
            let knot = Knot {
                gpu: witness.end,
                offset: low,
                error: (high - low).abs(),
            };
            self.restart(knot);
            self.narrow(read, true);
        } else if self.method == ClockMethod::Bracketed {
            self.narrow(read, false);
        }
    }

    /// Fails for a measurement that contradicts the others.
    #[inline]
    pub fn place(&mut self, measurement: &Measurement) -> Result<Interval, Timing> {
        let mut locate = |gpu: f64| {
            if !self.piece.covers(gpu) {
                self.piece = self.piece_at(gpu).ok_or(Timing::Invalid)?;
            }
            Ok(self.piece.at(gpu))
        };
        let (start, end) = (locate(measurement.start)?, locate(measurement.end)?);
        if !fits(&start, measurement) {
            return Err(Timing::Invalid);
        }
        self.placed_until = larger(self.placed_until, measurement.end);
        self.worst_error = larger(self.worst_error, larger(start.error, end.error));
        let [start, end] = [start, end].map(|at| (at.gpu + at.offset + 0.5) as i64);
        // Moved whole where it would begin before the timeline does.
        let early = start.min(0);
        Ok(Interval {
            start: start.abs_diff(early),
            end: end.max(start).abs_diff(early),
        })
    }

    /// The method, and the worst error among what has been placed since the last call.
    pub fn take_info(&mut self) -> Option<ClockInfo> {
        let error = std::mem::take(&mut self.worst_error);
        let error = (error > 0.0).then(|| Duration::from_nanos(error.ceil() as u64))?;
        Some(ClockInfo {
            method: self.method,
            error,
        })
    }

    /// GPU time for a tick that was taken near `cpu`, however often the counter has wrapped.
    #[inline]
    fn unwrap(&mut self, tick: u64, valid_bits: u32, cpu: f64) -> f64 {
        let ticks = tick.wrapping_sub(*self.origin.get_or_insert(tick));
        if valid_bits >= 64 {
            return ticks as i64 as f64 * self.period;
        }
        let expected = self
            .knots
            .back()
            .map_or(0, |knot| ((cpu - knot.offset) / self.period) as i64);
        let unused = 64 - valid_bits.max(1);
        let beyond = ticks.wrapping_sub(expected as u64);
        expected.wrapping_add((beyond << unused) as i64 >> unused) as f64 * self.period
    }

    fn estimate(&self, gpu: f64) -> Option<Knot> {
        let known = Some(self.piece).filter(|piece| piece.covers(gpu));
        Some(known.or_else(|| self.piece_at(gpu))?.at(gpu))
    }

    fn piece_at(&self, gpu: f64) -> Option<Piece> {
        let level = |from: f64, to: f64, knot: Knot, error_slope: f64| Piece {
            from,
            to,
            knot,
            offset_slope: 0.0,
            error_slope,
        };
        let passed = self.knots.partition_point(|knot| knot.gpu <= gpu);
        let Some(index) = passed.checked_sub(1) else {
            let &first = self.knots.front()?;
            return Some(level(f64::MIN, first.gpu, first, -DRIFT));
        };
        let before = self.knots[index];
        let Some(&after) = self.knots.get(passed) else {
            return Some(level(before.gpu, f64::MAX, before, DRIFT));
        };
        // The error is largest halfway between two knots.
        let (length, middle) = (after.gpu - before.gpu, (before.gpu + after.gpu) / 2.0);
        let slope = (after.error - before.error) / length;
        let half = if gpu < middle {
            level(before.gpu, middle, before, slope + WANDER)
        } else {
            level(middle, after.gpu, after, slope - WANDER)
        };
        Some(Piece {
            offset_slope: (after.offset - before.offset) / length,
            ..half
        })
    }

    fn admits(&self, measurement: &Measurement) -> bool {
        self.estimate(measurement.start)
            .is_some_and(|knot| fits(&knot, measurement))
    }

    /// Keeps the offset within what the measurements allow, and moves it no further than that.
    fn narrow<'a>(&mut self, read: impl Iterator<Item = &'a Measurement> + Clone, afresh: bool) {
        let agreeing = read.filter(|measurement| self.admits(measurement));
        let gpu = agreeing
            .clone()
            .map(|measurement| measurement.end)
            .fold(f64::MIN, f64::max);
        let Some(known) = self.estimate(gpu) else {
            return;
        };
        let (mut low, mut high) = (known.offset - known.error, known.offset + known.error);
        for measurement in agreeing {
            let (offsets, drift) = (measurement.offsets(), DRIFT * (gpu - measurement.start));
            // Anything known afresh is only a guess at the low end, so drift cannot loosen it.
            low = low.max(offsets.0 - if afresh { 0.0 } else { drift });
            high = high.min(offsets.1 + drift);
        }
        let offset = known.offset.min(high).max(low);
        let error = (offset - low).abs().max((high - offset).abs()) + self.period;
        let knot = Knot { gpu, offset, error };
        if afresh {
            self.restart(knot)
        } else {
            self.steer(knot)
        }
    }

    fn steer(&mut self, target: Knot) {
        self.piece = Piece::default();
        let Some(mut last) = self.knots.back().copied() else {
            return self.restart(target);
        };
        let correction = target.offset - last.offset;
        let elapsed = target.gpu - last.gpu;
        if correction.abs() > JUMP + last.error + MAX_SLEW * elapsed.max(0.0) {
            self.last_jump = target.gpu + target.offset;
            return self.restart(target);
        }
        if let Some(used) = self
            .estimate(self.placed_until)
            .filter(|used| used.gpu > last.gpu)
        {
            if self.method == ClockMethod::Calibrated && elapsed > 0.0 {
                // What was placed beyond the last knot missed this much of the real drift.
                let share = ((used.gpu - last.gpu) / elapsed).min(1.0);
                self.worst_error = self.worst_error.max(correction.abs() * share);
            }
            self.knots.push_back(used);
            last = used;
        }
        if target.gpu > last.gpu {
            let most = MAX_SLEW * (target.gpu - last.gpu);
            let applied = correction.clamp(-most, most);
            self.knots.push_back(Knot {
                gpu: target.gpu,
                offset: last.offset + applied,
                error: target.error + (correction - applied).abs(),
            });
        }
        let surplus = self.knots.len().saturating_sub(MAX_KNOTS);
        self.knots.drain(..surplus);
    }

    fn restart(&mut self, knot: Knot) {
        self.piece = Piece::default();
        self.knots.clear();
        self.knots.push_back(knot);
        self.placed_until = f64::MIN;
    }
}

#[inline]
pub(super) fn mask_of(valid_bits: u32) -> u64 {
    u64::MAX >> (64 - valid_bits.clamp(1, 64))
}

/// Whether this is what drivers give for a timestamp that they have not taken.
#[inline]
pub(super) fn is_marker(tick: u64, mask: u64) -> bool {
    tick & mask == 0 || tick == u64::MAX
}

/// Quicker than `f64::max`, which has to allow for NaN.
#[inline]
fn larger(a: f64, b: f64) -> f64 {
    if a < b { b } else { a }
}

#[inline]
fn fits(knot: &Knot, measurement: &Measurement) -> bool {
    let (low, high) = measurement.offsets();
    let room = knot.error + SLACK + MAX_SLEW * (measurement.end - measurement.start);
    low - room <= knot.offset && knot.offset <= high + room
}

#[cfg(test)]
mod tests;
