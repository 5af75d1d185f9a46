//! What a diff found for one path.

use std::{fmt, ops::RangeInclusive, time::Duration};

use super::{Diff, shift::Shift};

/// What happened to a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Verdict {
    /// It takes longer by more than the threshold, and noise does not explain that.
    Slower,
    /// Likewise, but shorter.
    Faster,
    /// It is within the threshold, and the noise could not hide a change of twice that.
    Unchanged,
    /// The samples vary too much to tell.
    TooNoisy,
    /// There are too few samples to tell.
    TooFewSamples,
    /// It has no time in one trace or both.
    NoTime,
    /// It is only in the new trace.
    Added,
    /// It is only in the base trace.
    Removed,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Slower => "slower",
            Self::Faster => "faster",
            Self::Unchanged => "unchanged",
            Self::TooNoisy => "too noisy",
            Self::TooFewSamples => "too few samples",
            Self::NoTime => "no time",
            Self::Added => "added",
            Self::Removed => "removed",
        })
    }
}

/// Pairs are for the base trace and the new one.
#[derive(Clone, Debug)]
pub(super) struct Entry {
    pub name: Box<str>,
    pub parent: Option<u32>,
    pub depth: u32,
    pub samples: [usize; 2],
    pub medians: [Option<u64>; 2],
    /// How many scopes a typical sample sums.
    pub calls: [u64; 2],
    pub base_total: u64,
    pub shift: Option<Shift>,
    pub resized: bool,
    pub verdict: Verdict,
    pub cause: bool,
}

impl Entry {
    pub fn new(name: &str, parent: Option<u32>, depth: u32) -> Self {
        Self {
            name: name.into(),
            parent,
            depth,
            samples: [0; 2],
            medians: [None; 2],
            calls: [0; 2],
            base_total: 0,
            shift: None,
            resized: false,
            verdict: Verdict::NoTime,
            cause: false,
        }
    }
}

/// One path of a [`Diff`].
///
/// A sample is the path's total within one run: one frame, say, or whichever outermost scope
/// repeats often enough.
///
/// ```
/// fn complain(diff: &gpu_scope::report::Diff) {
///     for change in diff.regressions() {
///         println!("{}: {:?}, was {:?}", change.name(), change.after(), change.before());
///     }
/// }
/// ```
#[derive(Clone, Copy)]
pub struct Change<'a> {
    pub(super) diff: &'a Diff,
    pub(super) entry: &'a Entry,
}

impl<'a> Change<'a> {
    /// The last name of the path.
    pub fn name(&self) -> &'a str {
        &self.entry.name
    }

    /// The names from the root down to this scope.
    pub fn path(&self) -> Vec<&'a str> {
        let parent = |change: &Self| change.entry.parent.map(|at| self.diff.change(at));
        let upwards = std::iter::successors(Some(*self), parent);
        let mut path: Vec<_> = upwards.map(|change| change.name()).collect();
        path.reverse();
        path
    }

    /// What happened.
    pub fn verdict(&self) -> Verdict {
        self.entry.verdict
    }

    /// Whether it is slower or faster of its own accord, and not through a scope inside it.
    pub fn is_cause(&self) -> bool {
        self.entry.cause
    }

    /// The median sample of the base trace.
    pub fn before(&self) -> Option<Duration> {
        self.entry.medians[0].map(Duration::from_nanos)
    }

    /// The median sample of the new trace.
    pub fn after(&self) -> Option<Duration> {
        self.entry.medians[1].map(Duration::from_nanos)
    }

    /// The change in percent; above zero is slower. With too few samples it is only that of the
    /// medians.
    pub fn percent(&self) -> Option<f64> {
        match (self.entry.shift, self.entry.medians) {
            (Some(shift), _) => Some(percent(shift.estimate)),
            (None, [Some(base @ 1..), Some(new)]) => Some((new as f64 / base as f64 - 1.0) * 100.0),
            _ => None,
        }
    }

    /// The changes in percent that the samples do not rule out.
    pub fn interval(&self) -> Option<RangeInclusive<f64>> {
        (self.entry.shift).map(|shift| percent(shift.low)..=percent(shift.high))
    }
}

pub(super) fn percent(log: f64) -> f64 {
    log.exp_m1() * 100.0
}

impl fmt::Debug for Change<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Change")
            .field("path", &self.path())
            .field("verdict", &self.verdict())
            .field("percent", &self.percent())
            .finish_non_exhaustive()
    }
}
