//! Turns the scopes of a path into samples that can be compared.

use std::collections::BTreeMap;

use super::super::{Grouping, Summary, Times, paths::Paths, text};
use crate::{Trace, trace::Side};

/// One of the two traces.
pub(super) struct Source<'a> {
    pub trace: &'a Trace,
    pub paths: Paths<'a>,
    pub summary: Summary,
    pub side: Side,
    /// For each record: the nearest ancestor, or itself, that samples are summed over.
    runs: Vec<Option<u32>>,
}

/// All that one path did within one run.
#[derive(Clone, Copy)]
pub(super) struct Sample {
    pub nanos: u64,
    pub calls: u64,
    /// The run's `bytes` or `items`, or else the path's.
    pub size: Option<u64>,
}

impl<'a> Source<'a> {
    pub fn new(trace: &'a Trace, grouping: Grouping) -> Self {
        let paths = Paths::new(trace, grouping);
        let summary = Summary::of_paths(trace, &paths);
        Self {
            trace,
            paths,
            side: summary.gpu_busy().map_or(Side::Cpu, |_| Side::Gpu),
            summary,
            runs: vec![None; trace.len()],
        }
    }

    /// Makes each scope of these paths a run, unless it is inside one.
    pub fn mark_runs(&mut self, paths: impl Iterator<Item = u32>) {
        for path in paths {
            for at in self.paths.members(path as usize) {
                self.runs[at] = Some(at as u32);
            }
        }
        for at in self.paths.forest.parents_first() {
            let outer = self.paths.forest.parent(at).and_then(|up| self.runs[up]);
            self.runs[at] = outer.or(self.runs[at]);
        }
    }

    /// In order of time. A run in which one of the path's scopes has no time gives no sample.
    pub fn samples(&self, path: u32, per_run: bool) -> Vec<Sample> {
        let records = &self.trace.records;
        let size = |at: usize| records[at].bytes.or(records[at].items);
        let mut runs = BTreeMap::new();
        for at in self.paths.members(path as usize) {
            let run = self.runs[at]
                .filter(|_| per_run)
                .map_or(at, |run| run as usize);
            let began = records[run].cpu.or(records[run].gpu).map(|span| span.start);
            let sum = runs.entry((began, run)).or_insert(Some(Sample {
                nanos: 0,
                calls: 0,
                size: size(run).or(size(at)),
            }));
            *sum = (sum.zip(self.paths.time(at, self.side))).map(|(sum, nanos)| Sample {
                nanos: sum.nanos.saturating_add(nanos),
                calls: sum.calls + 1,
                ..sum
            });
        }
        runs.into_values().flatten().collect()
    }

    fn times(&self, path: usize) -> impl Iterator<Item = u64> + Clone {
        (self.paths.members(path)).filter_map(|at| self.paths.time(at, self.side))
    }
}

/// The step of a coarse timer, or 0: the smallest change between neighbouring scopes of a path,
/// provided that nearly all times are multiples of it.
pub(super) fn timer_tick(sources: &[Source<'_>; 2]) -> u64 {
    /// Placing times on the CPU's clock moves them by this much.
    const ROUNDING: u64 = 2;
    /// Browsers have the coarsest timers.
    const COARSEST: u64 = 100_000;
    let series = (sources.iter()).flat_map(|s| (0..s.paths.list.len()).map(|path| s.times(path)));
    let steps = (series.clone()).flat_map(|times| times.clone().zip(times.skip(1)));
    let steps = steps.map(|(a, b)| a.abs_diff(b));
    let Some(tick) = steps
        .filter(|step| (ROUNDING + 1..=COARSEST).contains(step))
        .min()
    else {
        return 0;
    };
    let times = series.flatten();
    let strays = (times.clone()).filter(|time| (time % tick).min(tick - time % tick) > tick / 50);
    match strays.count() * 10 < times.count() {
        true => tick + 2 * ROUNDING + 1,
        false => 0,
    }
}

/// Keeps the size that took the most time, such as whole blocks beside a short last one, if both
/// sides have enough of it. Then drops the warm-up.
pub(super) fn keep_comparable(sides: &mut [Vec<Sample>; 2], needed: usize) {
    let mut time_by_size = BTreeMap::new();
    for sample in &sides[0] {
        *time_by_size.entry(sample.size).or_default() += u128::from(sample.nanos);
    }
    let main = time_by_size
        .into_iter()
        .max_by_key(|&(_, time): &(_, u128)| time);
    let is_main = |sample: &Sample| Some(sample.size) == main.map(|(size, _)| size);
    let enough = |side: &Vec<Sample>| {
        side.iter().filter(|sample| is_main(sample)).count() >= needed.max(side.len() / 3)
    };
    let by_size = sides.iter().all(enough);
    for side in sides {
        side.retain(|sample| !by_size || is_main(sample));
        side.drain(..warm_up(side).min(side.len().saturating_sub(needed)));
    }
}

/// The first tenth, and up to a third for as long as samples are well above the median.
fn warm_up(samples: &[Sample]) -> usize {
    let mut nanos: Vec<u64> = samples.iter().map(|sample| sample.nanos).collect();
    let median = Times::of(&mut nanos).map_or(0, |times| text::nanos(times.median()));
    let slow = samples
        .iter()
        .take_while(|sample| sample.nanos > median.saturating_add(median / 8));
    (slow.take(samples.len() / 3).count()).max(samples.len().div_ceil(10))
}
