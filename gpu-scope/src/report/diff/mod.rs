//! Compares two traces, path by path. docs/analysis.md explains the method.

mod change;
mod print;
mod samples;
mod shift;
#[cfg(test)]
mod tests;

use change::Entry;
pub use change::{Change, Verdict};
use rustc_hash::FxHashMap;
use samples::{Sample, Source};
use shift::{ShiftTest, median};

use super::{Grouping, Times, paths::depth_first, text};
use crate::{Trace, trace::Side};

/// The most that GPU clocks are taken to move all scopes by from one run to the next.
const MAX_DRIFT: f64 = 0.04;
/// Below these, a change is within what placement in memory and the timestamps themselves cause.
const FLOOR_NANOS: u64 = 1000;
const FLOOR_NANOS_PER_CALL: u64 = 250;

/// What counts as a change.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct DiffOptions {
    threshold: f64,
    grouping: Grouping,
}

impl Default for DiffOptions {
    fn default() -> Self {
        Self {
            threshold: 5.0,
            grouping: Grouping::default(),
        }
    }
}

impl DiffOptions {
    /// Changes of up to this many percent are let through. The default is 5.
    pub fn threshold(mut self, percent: f64) -> Self {
        self.threshold = percent;
        self
    }

    /// How the scopes of both traces are gathered into paths.
    pub fn grouping(mut self, grouping: Grouping) -> Self {
        self.grouping = grouping;
        self
    }
}

/// Why two traces cannot be compared.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DiffError {
    /// The threshold is negative or not finite.
    #[error("the threshold must be a number of percent, zero or more")]
    Threshold,
    /// The base trace, or the new one, has no scopes, or none after the warm-up.
    #[error("the {} trace has no scopes to compare", if *base { "base" } else { "new" })]
    #[non_exhaustive]
    Empty {
        /// Whether it is the base trace.
        base: bool,
    },
    /// One trace has GPU times and the other has none.
    #[error("the {} trace has no GPU times, but the other has", if *base { "base" } else { "new" })]
    #[non_exhaustive]
    NoGpuTimes {
        /// Whether the base trace is the one without.
        base: bool,
    },
}

/// The change in each scope path between two traces, told apart from noise. It prints as a table.
///
/// ```no_run
/// use gpu_scope::{Trace, report::{Diff, DiffOptions}};
///
/// let (base, new) = (Trace::load("base.json")?, Trace::load("new.json")?);
/// let diff = Diff::new(&base, &new, DiffOptions::default().threshold(3.0))?;
/// assert!(diff.regressions().next().is_none(), "{diff}");
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug)]
pub struct Diff {
    /// Parents come before their children.
    entries: Vec<Entry>,
    order: Vec<u32>,
    warnings: Vec<String>,
    threshold: f64,
    needed: usize,
    /// The logarithm of the factor that most scopes moved by, as far as it is forgiven.
    drift: f64,
    on_gpu: bool,
}

impl Diff {
    /// Compares GPU times, or CPU times if neither trace has any.
    ///
    /// # Errors
    ///
    /// See [`DiffError`].
    pub fn new(base: &Trace, new: &Trace, options: DiffOptions) -> Result<Self, DiffError> {
        if !(0.0..f64::INFINITY).contains(&options.threshold) {
            return Err(DiffError::Threshold);
        }
        let mut sources = [base, new].map(|trace| Source::new(trace, options.grouping));
        if let Some(nth) = sources.iter().position(|s| s.summary.scopes == 0) {
            return Err(DiffError::Empty { base: nth == 0 });
        }
        if sources[0].side != sources[1].side {
            let base = sources[0].side == Side::Cpu;
            return Err(DiffError::NoGpuTimes { base });
        }

        let (entries, paths) = match_paths(&sources);
        let shared = || paths.iter().filter_map(|&[base, new]| Some([base?, new?]));
        let fewest = |pair: &[u32; 2]| {
            let count = |nth: usize| sources[nth].summary.row(pair[nth]).count();
            count(0).min(count(1)) as usize
        };
        let test = ShiftTest::new(shared().filter(|pair| fewest(pair) > 1).count());
        let repeated: Vec<_> = shared()
            .filter(|pair| fewest(pair) >= test.needed)
            .collect();
        for (nth, source) in sources.iter_mut().enumerate() {
            source.mark_runs(repeated.iter().map(|pair| pair[nth]));
        }

        let parent = |at: u32| entries[at as usize].parent;
        let mut diff = Self {
            order: depth_first((0..entries.len() as u32).collect(), parent),
            entries,
            warnings: warnings(&sources),
            threshold: options.threshold,
            needed: test.needed,
            drift: 0.0,
            on_gpu: sources[0].side == Side::Gpu,
        };
        for (entry, paths) in diff.entries.iter_mut().zip(&paths) {
            measure(entry, *paths, &sources, &test);
        }
        diff.judge(samples::timer_tick(&sources));
        diff.blame();
        let resized = diff.changes().find(|change| change.entry.resized);
        if let Some(path) = resized.map(|change| change.path().join(" > ")) {
            diff.warnings.push(format!(
                "the work differs: {path} states other bytes or items than before"
            ));
        }
        if shared().next().is_none() {
            diff.warnings
                .push("the traces have no scope in common".into());
        }
        Ok(diff)
    }

    /// Every path of either trace, depth first.
    pub fn changes(&self) -> impl ExactSizeIterator<Item = Change<'_>> + Clone {
        self.order.iter().map(|&at| self.change(at))
    }

    /// The paths that are slower of their own accord: not those that only contain such a path.
    pub fn regressions(&self) -> impl Iterator<Item = Change<'_>> + Clone {
        (self.changes()).filter(|change| change.verdict() == Verdict::Slower && change.is_cause())
    }

    /// Reasons to doubt the comparison, such as a different adapter or driver.
    pub fn warnings(&self) -> impl Iterator<Item = &str> {
        self.warnings.iter().map(String::as_str)
    }

    fn change(&self, at: u32) -> Change<'_> {
        Change {
            diff: self,
            entry: &self.entries[at as usize],
        }
    }

    fn judge(&mut self, tick: u64) {
        let limit = (self.threshold / 100.0).ln_1p();
        let mut is_leaf = vec![true; self.entries.len()];
        for parent in self.entries.iter().filter_map(|entry| entry.parent) {
            is_leaf[parent as usize] = false;
        }
        let mut moves: Vec<f64> = (self.entries.iter().zip(is_leaf))
            .filter_map(|(entry, is_leaf)| Some(entry.shift.filter(|_| is_leaf)?.estimate))
            .collect();
        // With fewer, a change in the code could pass for a change in the clocks.
        if moves.len() >= 5 {
            let most = limit.min(MAX_DRIFT.ln_1p());
            self.drift = median(&mut moves).clamp(-most, most);
        }

        for entry in &mut self.entries {
            let (Some(shift), [Some(base), _]) = (entry.shift, entry.medians) else {
                continue;
            };
            let floor = (entry.calls[0] * FLOOR_NANOS_PER_CALL)
                .max(FLOOR_NANOS)
                .max(tick);
            // Half a nanosecond covers the rounding in the logarithms.
            let matters = |log: f64| base.max(1) as f64 * log.exp_m1().abs() + 0.5 >= floor as f64;
            let beyond = |log: f64, limit: f64| {
                let up = log - self.drift.max(0.0) > limit + 1e-9;
                let down = self.drift.min(0.0) - log > limit + 1e-9;
                (i8::from(up) - i8::from(down)) * i8::from(matters(log))
            };
            let [low, high] = [shift.low, shift.high].map(|log| beyond(log, 2.0 * limit));
            entry.verdict = match beyond(shift.estimate, limit) {
                1 if shift.low > self.drift.max(0.0) => Verdict::Slower,
                -1 if shift.high < self.drift.min(0.0) => Verdict::Faster,
                0 if low == 0 && high == 0 => Verdict::Unchanged,
                _ => Verdict::TooNoisy,
            };
        }
    }

    /// A change is a path's own unless like changes inside it make up half of it.
    fn blame(&mut self) {
        for verdict in [Verdict::Slower, Verdict::Faster] {
            let mut inside = vec![0.0; self.entries.len()];
            for (at, entry) in self.entries.iter_mut().enumerate().rev() {
                let mut explained = inside[at];
                if let Some(shift) = entry.shift.filter(|_| entry.verdict == verdict) {
                    let own =
                        entry.base_total as f64 * (shift.estimate - self.drift).exp_m1().abs();
                    entry.cause = explained <= own / 2.0;
                    explained = own.max(explained);
                }
                if let Some(parent) = entry.parent {
                    inside[parent as usize] += explained;
                }
            }
        }
    }
}

/// The union of both trees, and each entry's path in either trace.
fn match_paths(sources: &[Source<'_>; 2]) -> (Vec<Entry>, Vec<[Option<u32>; 2]>) {
    let (mut entries, mut paths) = (Vec::new(), Vec::new());
    let mut known = FxHashMap::default();
    for (nth, source) in sources.iter().enumerate() {
        let mut entry_of = vec![0u32; source.paths.list.len()];
        for &at in &source.summary.shown {
            let path = &source.paths.list[at as usize];
            let parent = path.parent.map(|parent| entry_of[parent as usize]);
            let entry = *known.entry((parent, &path.name)).or_insert_with(|| {
                entries.push(Entry::new(&path.name, parent, path.depth));
                paths.push([None; 2]);
                entries.len() as u32 - 1
            });
            entry_of[at as usize] = entry;
            paths[entry as usize][nth] = Some(at);
        }
    }
    (entries, paths)
}

fn measure(
    entry: &mut Entry,
    paths: [Option<u32>; 2],
    sources: &[Source<'_>; 2],
    test: &ShiftTest,
) {
    let samples = |per_run| {
        [0, 1].map(|nth| paths[nth].map_or(Vec::new(), |path| sources[nth].samples(path, per_run)))
    };
    let enough = |sides: &[Vec<Sample>; 2]| sides.iter().all(|side| side.len() >= test.needed);
    let mut sides = samples(true);
    if !enough(&sides) && !paths.contains(&None) {
        sides = samples(false);
    }
    entry.samples = sides.each_ref().map(Vec::len);
    entry.base_total = (sides[0].iter().map(|sample| sample.nanos)).fold(0, u64::saturating_add);
    samples::keep_comparable(&mut sides, test.needed);

    let column = |pick: fn(&Sample) -> Option<u64>| {
        (sides.each_ref()).map(|side| side.iter().filter_map(pick).collect::<Vec<_>>())
    };
    let middle = |mut values: Vec<u64>| Times::of(&mut values).map(|t| text::nanos(t.median()));
    let nanos = column(|sample| Some(sample.nanos));
    entry.shift = enough(&sides).then(|| test.shift(&nanos[0], &nanos[1]));
    entry.medians = nanos.map(middle);
    entry.calls = column(|sample| Some(sample.calls)).map(|calls| middle(calls).unwrap_or(0));
    if let [Some(base), Some(new)] = column(|sample| sample.size).map(middle) {
        entry.resized = base.abs_diff(new) > base / 20;
    }
    entry.verdict = match paths {
        [None, _] => Verdict::Added,
        [_, None] => Verdict::Removed,
        _ if entry.samples.contains(&0) => Verdict::NoTime,
        _ => Verdict::TooFewSamples,
    };
}

fn warnings(sources: &[Source<'_>; 2]) -> Vec<String> {
    let mut warnings = Vec::new();
    match sources.each_ref().map(|source| source.trace.device()) {
        [Some(base), Some(new)] => {
            for (what, base, new) in [
                ("adapter", &base.adapter, &new.adapter),
                ("driver", &base.driver, &new.driver),
                ("API", &base.api, &new.api),
            ] {
                if base != new {
                    warnings.push(format!("the {what} differs: {base} before, {new} now"));
                }
            }
        }
        [None, None] => {}
        _ => warnings.push("only one trace names its adapter and driver".into()),
    }
    for (which, source) in ["base", "new"].into_iter().zip(sources) {
        warnings.extend(source.trace.losses().map(|(loss, count)| {
            format!("the {which} trace lost {count}: {}", loss.explanation())
        }));
    }
    warnings
}
