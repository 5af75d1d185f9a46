//! The CPU's timeline.

use std::{
    sync::{
        LazyLock,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use web_time::Instant;

/// Shared by all profilers, so that their traces can be joined.
static ORIGIN: LazyLock<Instant> = LazyLock::new(Instant::now);

/// Nanoseconds since the first call.
#[inline]
pub(crate) fn now() -> u64 {
    nanos(ORIGIN.elapsed())
}

#[inline]
pub(crate) fn nanos(duration: Duration) -> u64 {
    let whole = duration.as_secs().saturating_mul(1_000_000_000);
    whole.saturating_add(duration.subsec_nanos().into())
}

/// As [`now`], but from the CPU's counter where that is quicker. It is never ahead of `now`, at most
/// a fraction of a microsecond behind, and never goes back.
///
/// `STEP` makes the clock coarser, in tests.
#[derive(Default)]
pub(crate) struct Ticker<const STEP: u64 = 1> {
    /// The latest time from the clock, and the tick from which the counter adds to it.
    anchor: Anchor,
    /// The ticks between that reading and the anchor's tick, during which time stands still. A
    /// clock moves in steps, of 100 ns on Windows; a ticker that ran on within one would get ahead
    /// of it, and go back at the next reading.
    pause: u64,
    /// The clock's step in nanoseconds, or more. Zero until it is known.
    step: u64,
    /// For this many ticks after it, the counter alone is used.
    window: u64,
    /// Nanoseconds per tick, times 2³².
    scale: u64,
    /// Where the current measurement of the scale began.
    base: Anchor,
}

#[derive(Clone, Copy, Default)]
struct Anchor {
    tick: u64,
    time: u64,
}

/// Short, so that neither a wrong scale nor a core whose counter is off can do much harm.
const WINDOW_TICKS: u64 = 1 << 17;
/// A reading that took more ticks than this was interrupted.
const MAX_READING_TICKS: u64 = 600;
/// With a coarser clock the counter is not used.
const MAX_STEP_NANOS: u64 = 400;
const MEASURE_FOR_NANOS: u64 = 5_000_000;

/// The latest scale that any thread has measured, and the same if it agreed with the one before.
static MEASURED: AtomicU64 = AtomicU64::new(0);
static TRUSTED: AtomicU64 = AtomicU64::new(0);

impl<const STEP: u64> Ticker<STEP> {
    #[inline]
    pub fn now(&mut self) -> u64 {
        self.estimate().unwrap_or_else(|| self.paused_or_exact())
    }

    fn clock() -> u64 {
        now() / STEP * STEP
    }

    /// Reading the clock during the pause would start another, and keep a busy thread off the counter.
    fn paused_or_exact(&mut self) -> u64 {
        let since_reading = counter().wrapping_sub(self.anchor.tick.wrapping_sub(self.pause));
        if since_reading < self.pause {
            return self.anchor.time;
        }
        self.estimate().unwrap_or_else(|| self.exact())
    }

    /// From the counter alone, if that can be trusted just now.
    #[inline]
    fn estimate(&self) -> Option<u64> {
        let elapsed = counter().wrapping_sub(self.anchor.tick);
        (elapsed < self.window).then(|| self.anchor.time + ((elapsed * self.scale) >> 32))
    }

    /// For times that are compared with other threads'.
    pub fn exact(&mut self) -> u64 {
        let before = counter();
        let time = Self::clock();
        let tick = counter();
        self.anchor = Anchor { tick, time };
        (self.window, self.pause) = (0, 0);
        if !(1..=MAX_READING_TICKS).contains(&tick.wrapping_sub(before)) {
            return time;
        }
        if self.base.tick == 0 || time >= self.base.time + MEASURE_FOR_NANOS {
            self.measure_scale();
        }
        self.scale = TRUSTED.load(Relaxed);
        if self.scale != 0 && self.step != 0 {
            self.window = WINDOW_TICKS;
            self.pause = (self.step << 32).div_ceil(self.scale);
            self.anchor.tick = tick.wrapping_add(self.pause);
        }
        time
    }

    #[cold]
    fn measure_scale(&mut self) {
        if self.step == 0 {
            self.step = Self::measure_step().unwrap_or(0);
        }
        let base = std::mem::replace(&mut self.base, self.anchor);
        if base.tick == 0 {
            return;
        }
        let ticks = self.anchor.tick.wrapping_sub(base.tick);
        let rate = (self.anchor.time - base.time) as f64 / ticks as f64;
        let scale = (rate.min(100.0) * (1_u64 << 32) as f64) as u64;
        let agrees = MEASURED.swap(scale, Relaxed).abs_diff(scale) < scale >> 12;
        // A little slow, so that the next exact time is never earlier.
        TRUSTED.store(if agrees { scale - (scale >> 11) } else { 0 }, Relaxed);
    }

    /// The least that the clock is seen to move.
    fn measure_step() -> Option<u64> {
        let readings: [u64; 32] = std::array::from_fn(|_| Self::clock());
        let moves = readings.windows(2).map(|pair| pair[1] - pair[0]);
        moves
            .filter(|step| (1..=MAX_STEP_NANOS).contains(step))
            .min()
    }
}

/// Zero where there is none.
#[inline]
#[allow(unsafe_code)]
fn counter() -> u64 {
    #[cfg(all(target_arch = "x86_64", not(miri)))]
    // SAFETY: every x86-64 CPU has the instruction, and it touches no memory.
    return unsafe { std::arch::x86_64::_rdtsc() };
    #[cfg(not(all(target_arch = "x86_64", not(miri))))]
    0
}

#[test]
fn the_ticker_stays_just_behind_the_clock() {
    assert_stays_just_behind::<1>();
}

#[test]
fn the_ticker_does_not_get_ahead_of_a_coarse_clock() {
    assert_stays_just_behind::<100>();
    assert_stays_just_behind::<MAX_STEP_NANOS>();
}

#[cfg(test)]
fn assert_stays_just_behind<const STEP: u64>() {
    let now = Ticker::<STEP>::clock;
    let (mut ticker, mut last) = (Ticker::<STEP>::default(), 0);
    let mut estimates = 0;
    let (least, most) = (
        now() + 20 * MEASURE_FOR_NANOS,
        now() + 4000 * MEASURE_FOR_NANOS,
    );
    // Where there is a counter, the test goes on until the ticker has used it.
    while last < least || counter() != 0 && estimates < 1000 {
        assert!(last < most, "the counter was used only {estimates} times");
        let before = now();
        let estimate = ticker.estimate();
        let time = estimate.unwrap_or_else(|| ticker.now());
        let after = now();
        assert!(last <= time && time <= after, "{last} {time} {after}");
        assert!(before <= time + 1_000 + 2 * STEP, "{before} {time}");
        estimates += u32::from(estimate.is_some());
        last = time;
    }
}
