//! Reading the GPU's clock where the driver cannot: a timestamp is submitted, and waited for.

use std::{sync::Arc, task::Poll, time::Duration};

use super::{
    gpu::Gpu,
    readback::{QueryRange, Readback},
    resolved::{create_set, write_blanks},
};
use crate::{
    gpu::{ClockSample, QueryKind, Read},
    time,
};

const TRIES: u32 = 3;
const PATIENCE: Option<Duration> = Some(Duration::from_millis(25));

/// The tightest of a few tries. `None` if the queue is busy.
pub fn bracket(gpu: &Arc<Gpu>, valid_bits: u32, has_encoder_timers: bool) -> Option<ClockSample> {
    gpu.poll(PATIENCE).ok()?;
    let _permit = gpu.budget.borrow()?;
    let set = create_set(gpu, QueryKind::Timestamp, 2 * TRIES)?;
    let mut windows = Vec::new();
    for attempt in 0..TRIES {
        let queries = 2 * attempt..2 * attempt + 2;
        let commands = write_blanks(gpu, &set, QueryKind::Timestamp, queries, has_encoder_timers)?;
        let earliest = time::now();
        gpu.queue.submit([commands]);
        gpu.poll(PATIENCE).ok()?;
        windows.push((earliest, time::now()));
    }
    let all = QueryRange {
        set: &set,
        queries: 0..2 * TRIES,
        values: 2 * TRIES as usize,
    };
    let mut readback = Readback::start(gpu, &[all]).ok()?;
    gpu.poll(PATIENCE).ok()?;
    let Poll::Ready(Ok(ticks)) = readback.poll() else {
        return None;
    };
    let mut samples = Vec::new();
    for (tick, (earliest, latest)) in ticks.into_iter().step_by(2).zip(windows) {
        samples.push(ClockSample {
            tick: tick.ok()?,
            valid_bits,
            earliest,
            latest,
        });
    }
    samples
        .into_iter()
        .min_by_key(|sample| sample.latest - sample.earliest)
}
