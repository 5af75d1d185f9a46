//! Samples, and which of them can be compared.

use std::collections::BTreeMap;

use super::{
    compare::Series,
    source::{BASE, Source, Sources},
};
use crate::trace::Percentiles;

/// All that one path did within one repetition.
#[derive(Clone, Copy)]
pub(super) struct Sample {
    pub nanos: u64,
    pub calls: u64,
    /// The repetition's `bytes` or `items`, or else the path's.
    pub size: Option<u64>,
}

impl Sample {
    pub fn of(nanos: u64) -> Self {
        Self {
            nanos,
            calls: 1,
            size: None,
        }
    }

    /// The median of each figure.
    pub fn typical(samples: &[Self]) -> Option<Self> {
        let middle = |pick: fn(&Self) -> Option<u64>| {
            let mut values: Vec<u64> = samples.iter().filter_map(pick).collect();
            Some(Percentiles::of(&mut values)?.median)
        };
        Some(Self {
            nanos: middle(|sample| Some(sample.nanos))?,
            calls: middle(|sample| Some(sample.calls))?,
            size: middle(|sample| sample.size),
        })
    }
}

/// The interquartile range over the median.
pub(super) fn spread(nanos: &[u64]) -> f64 {
    let mut sorted = nanos.to_vec();
    sorted.sort_unstable();
    let quartile = |nth: usize| sorted.get(sorted.len() * nth / 4).copied().unwrap_or(0);
    (quartile(3) - quartile(1)) as f64 / quartile(2).max(1) as f64
}

/// The step of a coarse timer, or 0: the smallest change between neighbouring scopes of a path,
/// provided that nearly all times are multiples of it.
pub(super) fn timer_tick(sources: &Sources<'_>) -> u64 {
    /// Placing times on the CPU's clock moves them by this much.
    const ROUNDING: u64 = 2;
    /// Browsers have the coarsest timers.
    const COARSEST: u64 = 100_000;
    let series = sources.all().flat_map(Source::series);
    let steps = series
        .clone()
        .flat_map(|times| times.clone().zip(times.skip(1)));
    let steps = steps.map(|(a, b)| a.abs_diff(b));
    let Some(tick) = steps
        .filter(|step| (ROUNDING + 1..=COARSEST).contains(step))
        .min()
    else {
        return 0;
    };
    let times = series.flatten();
    let strays = times
        .clone()
        .filter(|time| (time % tick).min(tick - time % tick) > tick / 50);
    if strays.count() * 10 >= times.count() {
        return 0;
    }
    tick + 2 * ROUNDING + 1
}

/// Keeps the size that took the most time, such as whole blocks beside a short last one, if every
/// trace has enough of it. Then drops each trace's warm-up.
pub(super) fn keep_comparable(series: &mut Series, needed: usize) {
    let mut time_by_size = BTreeMap::new();
    for sample in series[BASE].iter().flatten() {
        *time_by_size.entry(sample.size).or_default() += u128::from(sample.nanos);
    }
    let main = time_by_size
        .into_iter()
        .max_by_key(|&(_, time): &(_, u128)| time);
    let is_main = |sample: &Sample| Some(sample.size) == main.map(|(size, _)| size);
    let enough = |samples: &Vec<Sample>| {
        samples.iter().filter(|sample| is_main(sample)).count() >= needed.max(samples.len() / 3)
    };
    let by_size = series.iter().flatten().all(enough);
    for samples in series.iter_mut().flatten() {
        samples.retain(|sample| !by_size || is_main(sample));
        samples.drain(..warm_up(samples).min(samples.len().saturating_sub(needed)));
    }
}

/// The first tenth, and up to a third for as long as samples are well above the median.
fn warm_up(samples: &[Sample]) -> usize {
    let median = Sample::typical(samples).map_or(0, |typical| typical.nanos);
    let slow = samples
        .iter()
        .take_while(|sample| sample.nanos > median.saturating_add(median / 8));
    slow.take(samples.len() / 3)
        .count()
        .max(samples.len().div_ceil(10))
}
