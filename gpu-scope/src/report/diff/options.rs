//! What counts as a change, and why a comparison can be refused.

use crate::report::Grouping;

/// The two kinds of time that a [`Diff`](super::Diff) compares.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum DiffTime {
    /// The time on the GPU; or on the CPU, if no trace has a GPU time.
    #[default]
    Gpu,
    /// The time during which a scope was open, or its work was under way.
    Wall,
}

impl DiffTime {
    pub(super) const BOTH: [Self; 2] = [Self::Gpu, Self::Wall];

    /// What `--time` calls it.
    pub(super) fn flag(self) -> &'static str {
        match self {
            Self::Gpu => "gpu",
            Self::Wall => "wall",
        }
    }

    pub(super) fn other(self) -> Self {
        match self {
            Self::Gpu => Self::Wall,
            Self::Wall => Self::Gpu,
        }
    }
}

/// What counts as a change.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct DiffOptions {
    pub(super) threshold: f64,
    pub(super) min_share: f64,
    pub(super) time: DiffTime,
    pub(super) grouping: Grouping,
}

impl Default for DiffOptions {
    fn default() -> Self {
        Self {
            threshold: 5.0,
            min_share: 0.0,
            time: DiffTime::default(),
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

    /// A scope that takes less than this many percent of the time, before and after, is never a
    /// regression. The wall time of a scope that repeats is held against that of all repetitions, so
    /// set-up does not count. The default is 0.
    pub fn min_share(mut self, percent: f64) -> Self {
        self.min_share = percent;
        self
    }

    /// Which time decides the verdicts and the regressions. The other is shown beside it.
    pub fn time(mut self, time: DiffTime) -> Self {
        self.time = time;
        self
    }

    /// How the scopes of all traces are gathered into paths.
    pub fn grouping(mut self, grouping: Grouping) -> Self {
        self.grouping = grouping;
        self
    }

    pub(super) fn check(&self) -> Result<(), DiffError> {
        if !(0.0..f64::INFINITY).contains(&self.threshold) {
            return Err(DiffError::Threshold);
        }
        if !(0.0..=100.0).contains(&self.min_share) {
            return Err(DiffError::MinShare);
        }
        Ok(())
    }
}

/// Why traces cannot be compared.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum DiffError {
    /// The threshold is negative or not finite.
    #[error("the threshold must be a number of percent, zero or more")]
    Threshold,
    /// The least share is not from 0 to 100.
    #[error("the least share must be a number of percent, from 0 to 100")]
    MinShare,
    /// A base trace, or a new one, has no scopes, or none after the warm-up; or a side has no trace.
    #[error("the {} trace has no scopes to compare", if *base { "base" } else { "new" })]
    #[non_exhaustive]
    Empty {
        /// Whether it is on the base side.
        base: bool,
    },
    /// One trace has GPU times and another has none, so only their wall times can be compared.
    #[error(
        "the {} trace has no GPU times, but the other has; only wall times can be compared",
        if *base { "base" } else { "new" }
    )]
    #[non_exhaustive]
    NoGpuTimes {
        /// Whether the one without is on the base side.
        base: bool,
    },
}
