//! Gives each estimate a verdict, with allowance for what the samples cannot show.

use super::{
    DiffOptions, DiffTime, Verdict,
    change::{ComparedPath, Comparison},
    samples,
    shift::median,
    source::{BASE, NEW, Source, Sources},
};

/// The most that GPU clocks are taken to move all scopes by from one run to the next.
const MAX_DRIFT: f64 = 0.04;
/// Below these, a change is within what placement in memory and the timestamps themselves cause.
const FLOOR_NANOS: u64 = 1000;
const FLOOR_NANOS_PER_CALL: u64 = 250;
/// The same for wall time, in which one wake-up of a thread takes about this long.
const WALL_FLOOR_NANOS: u64 = 10_000;

/// A whole run of a program can be slower on the host through the core, the memory and the
/// neighbours that it happens to get. One trace a side cannot show that, so host time is allowed to
/// move by this much, plus so many times the samples' spread, up to a limit.
const HOST_NOISE: f64 = 0.10;
const HOST_NOISE_PER_SPREAD: f64 = 3.0;
const MAX_HOST_NOISE: f64 = 0.5;

/// Logarithms of the factor that most scopes' GPU times moved by.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct CommonShift {
    pub found: f64,
    /// The part that is put down to the clock speed.
    pub forgiven: f64,
}

impl CommonShift {
    /// `most` is the logarithm of what may be forgiven.
    fn of(paths: &[ComparedPath], most: f64) -> Self {
        let innermost = paths
            .iter()
            .filter(|path| path.is_innermost && !path.is_housekeeping);
        let on_gpu = innermost.map(|path| path.time(DiffTime::Gpu));
        let mut moves: Vec<f64> = on_gpu
            .clone()
            .filter_map(|c| Some(c.shift?.estimate))
            .collect();
        // With fewer, a change in the code could pass for a change in the clocks.
        if moves.len() >= 5 {
            let found = median(&mut moves);
            let forgiven = found.clamp(-most, most);
            return Self { found, forgiven };
        }
        let mut moves: Vec<f64> = on_gpu.filter_map(Comparison::log_change).collect();
        let all_beyond = |sign: f64| moves.iter().all(|log| log * sign > MAX_DRIFT.ln_1p());
        if moves.len() < 3 || !(all_beyond(1.0) || all_beyond(-1.0)) {
            return Self::default();
        }
        Self {
            found: median(&mut moves),
            forgiven: 0.0,
        }
    }

    pub fn is_beyond_clocks(&self) -> bool {
        self.found.abs() > MAX_DRIFT.ln_1p()
    }
}

pub(super) fn judge(
    paths: &mut [ComparedPath],
    whole: &mut ComparedPath,
    sources: &Sources<'_>,
    options: DiffOptions,
) -> CommonShift {
    let limit = (options.threshold / 100.0).ln_1p();
    let sees_runs = sources.has_several_runs();
    // Between several runs, the clock's drift is part of the noise that the intervals take in.
    let most_drift = if sees_runs { 0.0 } else { MAX_DRIFT.ln_1p() };
    let common = CommonShift::of(paths, most_drift.min(limit));
    let totals = |time: fn(&Source<'_>) -> u64| {
        let sides = sources.sides.each_ref();
        sides.map(|side| side.iter().map(|source| time(source) as f64).sum())
    };
    let judge = Judge {
        options,
        limit,
        drift: common.forgiven,
        tick: samples::timer_tick(sources),
        sees_runs,
        busy: totals(|source| source.whole(DiffTime::Gpu)),
        wall: totals(|source| source.whole(DiffTime::Wall)),
        in_repetitions: totals(|source| source.time_in_repetitions()),
    };
    for path in paths {
        judge.give_verdicts(path);
        judge.mark_minor(path);
    }
    judge.give_verdicts(whole);
    common
}

struct Judge {
    options: DiffOptions,
    /// The logarithm of the threshold.
    limit: f64,
    drift: f64,
    tick: u64,
    /// Whether the intervals take in the noise between runs.
    sees_runs: bool,
    /// What shares are of, by side.
    busy: [f64; 2],
    wall: [f64; 2],
    in_repetitions: [f64; 2],
}

/// How far a time has to move.
struct Bar {
    /// The logarithm of a common shift that is taken off first.
    drift: f64,
    /// The logarithm of what the whole interval has to exceed.
    noise: f64,
    floor_nanos: u64,
}

impl Judge {
    fn give_verdicts(&self, path: &mut ComparedPath) {
        let [gpu, wall] = &mut path.times;
        let per_call = gpu.calls[BASE] * FLOOR_NANOS_PER_CALL;
        let bar = Bar {
            drift: self.drift,
            noise: 0.0,
            floor_nanos: per_call.max(FLOOR_NANOS).max(self.tick),
        };
        gpu.verdict = self.verdict(gpu, &bar);

        let per_call = wall.calls[BASE] * FLOOR_NANOS_PER_CALL;
        let mut bar = Bar {
            drift: 0.0,
            noise: 0.0,
            floor_nanos: per_call.max(WALL_FLOOR_NANOS).max(self.tick),
        };
        wall.verdict = self.verdict(wall, &bar);
        if self.may_be_host_noise(wall, gpu) {
            bar.noise = host_noise(wall, gpu).ln_1p();
            wall.verdict = self.verdict(wall, &bar);
        }
    }

    /// GPU times hardly differ between runs, so they vouch for a change that they make up half of.
    fn may_be_host_noise(&self, wall: &Comparison, gpu: &Comparison) -> bool {
        let is_vouched_for = wall.has_changed()
            && wall.verdict == gpu.verdict
            && gpu.growth().abs() >= wall.growth().abs() / 2.0;
        !self.sees_runs && !is_vouched_for
    }

    fn mark_minor(&self, path: &mut ComparedPath) {
        // A long set-up must not make all that comes after it look small.
        let whole_wall = if path.repeats {
            self.in_repetitions
        } else {
            self.wall
        };
        for (comparison, whole) in path.times.iter_mut().zip([self.busy, whole_wall]) {
            let is_under = |side| share(comparison, whole, side) < self.options.min_share;
            comparison.is_under_min_share = is_under(BASE) && is_under(NEW);
            comparison.is_minor = comparison.is_under_min_share;
        }

        // Among many small host scopes, some are always slower for a whole run.
        let [gpu, wall] = &mut path.times;
        if !path.is_repetition && self.may_be_host_noise(wall, gpu) {
            let change = wall.log_change().map_or(0.0, f64::exp_m1);
            let added = share(wall, whole_wall, BASE) * change.abs();
            wall.is_minor |= added < self.options.threshold / 2.0;
        }
    }

    fn verdict(&self, comparison: &Comparison, bar: &Bar) -> Verdict {
        let (Some(shift), Some(base)) = (comparison.shift, comparison.medians[BASE]) else {
            return comparison.verdict;
        };
        let up = bar.drift.max(0.0);
        let down = bar.drift.min(0.0);
        // Half a nanosecond covers the rounding in the logarithms.
        let matters =
            |log: f64| base.max(1) as f64 * log.exp_m1().abs() + 0.5 >= bar.floor_nanos as f64;
        let is_beyond = |log: f64, limit: f64| {
            matters(log) && (log - up > limit + 1e-9 || down - log > limit + 1e-9)
        };
        if !is_beyond(shift.estimate, self.limit) {
            let twice = 2.0 * self.limit;
            if !is_beyond(shift.low, twice) && !is_beyond(shift.high, twice) {
                return Verdict::Unchanged;
            }
        } else if shift.low > up + bar.noise {
            return Verdict::Slower;
        } else if shift.high < down - bar.noise {
            return Verdict::Faster;
        }
        Verdict::TooNoisy
    }
}

/// The fraction by which the wall time may differ between two runs of the same code.
fn host_noise(wall: &Comparison, gpu: &Comparison) -> f64 {
    let on_gpu = gpu.totals[BASE] as f64 / wall.totals[BASE].max(1) as f64;
    let least = (HOST_NOISE * (1.0 - on_gpu)).max(MAX_DRIFT);
    MAX_HOST_NOISE.min(least + HOST_NOISE_PER_SPREAD * wall.spread)
}

/// In percent.
fn share(comparison: &Comparison, whole: [f64; 2], side: usize) -> f64 {
    100.0 * comparison.totals[side] as f64 / whole[side].max(1.0)
}
