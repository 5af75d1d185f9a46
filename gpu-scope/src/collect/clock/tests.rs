//! The clock's arithmetic, for counters of any width and period that drift.

use proptest::{collection::vec, prelude::*};

use super::Clock;
use crate::{
    gpu::ClockSample,
    tests::seeded,
    trace::{ClockMethod, Interval},
};

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn work_is_placed_within_the_stated_error(
        valid_bits in prop_oneof![Just(64_u32), 36..64_u32],
        period in prop_oneof![Just(1.0), 0.5..90.0],
        first_tick: u64,
        drift in -80e-6..80e-6_f64,
        is_calibrated: bool,
        // In nanoseconds: a pause, the wait in the queue, the work, and the wait to be polled.
        frames in vec((0..2_000_000_000_u64, 0..5_000_000_u64, 0..20_000_000_u64, 0..5_000_000_u64), 1..40),
    ) {
        let mask = u64::MAX >> (64 - valid_bits);
        let tick_at = |time: u64| {
            first_tick.wrapping_add((time as f64 * (1.0 + drift) / period) as u64) & mask
        };
        let sample = |time: u64| ClockSample {
            tick: tick_at(time),
            valid_bits,
            earliest: time - 700,
            latest: time + 2300,
        };
        let (mut clock, mut now, mut last_end) = (Clock::new(period), 1_000_000_000, 0);
        for (pause, queued, work, polled) in frames {
            let recorded = now + pause + 10_000;
            let (start, end) = (recorded + queued, recorded + queued + work);
            now = end + polled;
            let ticks = (tick_at(start), tick_at(end));
            prop_assume!(![ticks.0, ticks.1].iter().any(|tick| [0, u64::MAX].contains(tick)));
            if is_calibrated {
                clock.add_sample(sample(recorded), ClockMethod::Calibrated);
                clock.add_sample(sample(now), ClockMethod::Calibrated);
            }
            let cpu = Interval { start: recorded, end: now };
            let measurement = clock.measure(ticks, valid_bits, cpu).unwrap();
            clock.observe([&measurement].into_iter());
            let placed = clock.place(&measurement).unwrap();

            let info = clock.take_info().unwrap();
            let (error, tick) = (info.error.as_nanos() as u64, period.ceil() as u64 + 1);
            prop_assert!(placed.start.abs_diff(start) <= error + tick, "{placed:?} {start} {error}");
            prop_assert!(placed.end.abs_diff(end) <= error + tick, "{placed:?} {end} {error}");
            prop_assert!(placed.len().abs_diff(work) <= work / 900 + 2 * tick);
            prop_assert!(last_end <= placed.start);
            prop_assert_eq!(info.method == ClockMethod::Calibrated, is_calibrated);
            prop_assert!(!is_calibrated || error <= 10_000);
            last_end = placed.end;
        }
    }
}
