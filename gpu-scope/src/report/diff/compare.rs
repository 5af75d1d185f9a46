//! Turns the samples of both sides into an estimate of their difference.

use super::{
    DiffTime, Verdict,
    change::Comparison,
    samples::{self, Sample},
    shift::{Shift, ShiftTest},
    source::{BASE, NEW, Sources, Unit},
    student::StudentTest,
};

/// The chance of calling any path slower when none is, and likewise faster.
const FALSE_ALARM_RATE: f64 = 0.05;
/// Lower, since runs often differ by more than the threshold, which then stops no false alarm.
const FALSE_ALARM_RATE_OF_RUNS: f64 = 0.02;

/// For each side, the samples of each of its traces.
pub(super) type Series = [Vec<Vec<Sample>>; 2];

pub(super) struct Method {
    pub within_trace: ShiftTest,
    /// With several traces a side, each is reduced to one sample.
    between_traces: Option<TestOfRuns>,
}

struct TestOfRuns {
    by_rank: ShiftTest,
    /// For too few traces to rank.
    student: StudentTest,
}

impl Method {
    /// The rate of false alarms is shared among the paths that could raise one (Bonferroni).
    pub fn new(sources: &Sources<'_>, rows: usize) -> Self {
        let counts = (0..rows).filter_map(|row| sources.fewest_scopes(row));
        let repeating = counts.clone().filter(|&count| count > 1).count();
        let between_traces = sources.has_several_runs().then(|| {
            let level = FALSE_ALARM_RATE_OF_RUNS / counts.count().max(1) as f64;
            TestOfRuns {
                by_rank: ShiftTest::new(level),
                student: StudentTest::new(level, sources.all().count()),
            }
        });
        Self {
            within_trace: ShiftTest::new(FALSE_ALARM_RATE / repeating.max(1) as f64),
            between_traces,
        }
    }

    /// The samples that each side needs.
    pub fn needed(&self) -> usize {
        match self.between_traces {
            Some(_) => 2,
            None => self.within_trace.needed,
        }
    }

    pub fn compare_path(&self, sources: &Sources<'_>, row: usize, time: DiffTime) -> Comparison {
        let series = |unit| {
            let of_side = |side: usize| {
                sources.sides[side]
                    .iter()
                    .map(move |s| s.samples(row, time, unit))
            };
            [BASE, NEW].map(|side| Vec::from_iter(of_side(side)))
        };
        let is_on = |side: usize| sources.sides[side].iter().any(|s| s.count(row).is_some());
        let chosen = if self.between_traces.is_some() {
            series(Unit::RepetitionOrTrace)
        } else {
            let repetitions = series(Unit::Repetition);
            let is_short = |samples: &Vec<Sample>| samples.len() < self.needed();
            if is_on(BASE) && is_on(NEW) && repetitions.iter().flatten().any(is_short) {
                series(Unit::Scope)
            } else {
                repetitions
            }
        };
        let mut comparison = self.compare(chosen);
        if !is_on(BASE) {
            comparison.verdict = Verdict::Added;
        } else if !is_on(NEW) {
            comparison.verdict = Verdict::Removed;
        }
        comparison
    }

    /// The verdict is only the one that holds if there is no shift to judge.
    pub fn compare(&self, mut series: Series) -> Comparison {
        let totals = series.each_ref().map(|side| {
            let nanos = side.iter().flatten().map(|sample| sample.nanos);
            nanos.fold(0, u64::saturating_add)
        });
        let mut counts = series
            .each_ref()
            .map(|side| side.iter().map(Vec::len).sum());
        samples::keep_comparable(&mut series, self.within_trace.needed);
        let mut sides = series.each_ref().map(|side| side.concat());
        if self.between_traces.is_some() {
            sides = series.map(|side| side.iter().filter_map(|s| Sample::typical(s)).collect());
            counts = sides.each_ref().map(Vec::len);
        }

        let typical = sides.each_ref().map(|side| Sample::typical(side));
        let nanos = sides.map(|side| Vec::from_iter(side.iter().map(|sample| sample.nanos)));
        let resized = match typical.map(|sample| sample?.size) {
            [Some(base), Some(new)] => base.abs_diff(new) > base / 20,
            _ => false,
        };
        Comparison {
            samples: counts,
            medians: typical.map(|sample| Some(sample?.nanos)),
            calls: typical.map(|sample| sample.map_or(0, |sample| sample.calls)),
            totals,
            shift: self.shift(&nanos[BASE], &nanos[NEW]),
            spread: samples::spread(&nanos[BASE]).max(samples::spread(&nanos[NEW])),
            resized,
            verdict: if counts.contains(&0) {
                Verdict::NoTime
            } else {
                Verdict::TooFewSamples
            },
            ..Comparison::default()
        }
    }

    fn shift(&self, base: &[u64], new: &[u64]) -> Option<Shift> {
        match &self.between_traces {
            None => self.within_trace.shift(base, new),
            Some(test) => test
                .by_rank
                .shift(base, new)
                .or_else(|| test.student.shift(base, new)),
        }
    }
}
