//! The one definition of the median and the 95th percentile.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Percentiles {
    /// Of an even number of samples, halfway between the middle two.
    pub median: u64,
    /// The smallest sample that at least 95% of the samples do not exceed.
    pub p95: u64,
    pub max: u64,
}

impl Percentiles {
    /// Reorders the samples. `None` if there are none.
    pub fn of(samples: &mut [u64]) -> Option<Self> {
        if let [only] = *samples {
            return Some(Self {
                median: only,
                p95: only,
                max: only,
            });
        }
        let len = samples.len();
        let last = len.checked_sub(1)?;
        let mut nth = |rank: usize| *samples.select_nth_unstable(rank).1;
        Some(Self {
            median: nth(last / 2).midpoint(nth(len / 2)),
            p95: nth(last - len / 20),
            max: nth(last),
        })
    }
}
