//! The statistics of one scope path.

use std::{fmt, time::Duration};

use super::Summary;
use crate::{
    Color, Timing,
    trace::{Invocations, Record},
};

/// Statistics over a set of durations.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Times {
    count: std::num::NonZeroU64,
    total: u64,
    median: u64,
    p95: u64,
    max: u64,
}

impl Times {
    /// Reorders the nanoseconds.
    pub(super) fn of(nanos: &mut [u64]) -> Option<Self> {
        let count = std::num::NonZeroU64::new(nanos.len() as u64)?;
        let len = nanos.len();
        let mut nth = |rank: usize| *nanos.select_nth_unstable(rank).1;
        Some(Self {
            count,
            median: nth((len - 1) / 2).midpoint(nth(len / 2)),
            p95: nth(len - 1 - len / 20),
            max: nth(len - 1),
            total: nanos.iter().copied().fold(0, u64::saturating_add),
        })
    }

    /// How many there are; never zero.
    pub fn count(&self) -> u64 {
        self.count.get()
    }

    /// Their sum.
    pub fn total(&self) -> Duration {
        Duration::from_nanos(self.total)
    }

    /// Their mean.
    pub fn mean(&self) -> Duration {
        Duration::from_nanos(self.total / self.count)
    }

    /// Their median.
    pub fn median(&self) -> Duration {
        Duration::from_nanos(self.median)
    }

    /// The shortest that at least 95% of them do not exceed.
    pub fn p95(&self) -> Duration {
        Duration::from_nanos(self.p95)
    }

    /// The longest.
    pub fn max(&self) -> Duration {
        Duration::from_nanos(self.max)
    }
}

#[derive(Clone, Debug)]
pub(super) struct Node {
    pub name: Box<str>,
    pub parent: Option<u32>,
    pub depth: u32,
    pub color: Option<Color>,
    pub count: u32,
    pub gpu: Option<Times>,
    pub cpu: Option<Times>,
    pub self_time: u64,
    /// Boxed, because formatted names can make a million rows that have none.
    pub extras: Option<Box<Extras>>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub(super) struct Extras {
    pub wall: Option<Times>,
    derived: bool,
    span: u64,
    bytes: Rate,
    items: Rate,
    invocations: Option<Invocations>,
    untimed: Vec<(Timing, u64)>,
}

/// An amount, and the GPU time of just those scopes that stated one.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Rate {
    amount: f64,
    nanos: f64,
}

impl Rate {
    fn per_second(self) -> Option<f64> {
        (self.nanos > 0.0).then(|| self.amount * 1e9 / self.nanos)
    }
}

impl Extras {
    pub fn add(&mut self, record: &Record) {
        if let Some(more) = record.invocations {
            let sum = self.invocations.get_or_insert_default();
            sum.vertex = sum.vertex.saturating_add(more.vertex);
            sum.fragment = sum.fragment.saturating_add(more.fragment);
            sum.compute = sum.compute.saturating_add(more.compute);
        }
        let Some(span) = record.gpu else {
            match (self.untimed).binary_search_by_key(&record.timing, |&(timing, _)| timing) {
                Ok(at) => self.untimed[at].1 += 1,
                Err(at) => self.untimed.insert(at, (record.timing, 1)),
            }
            return;
        };
        self.derived |= record.timing == Timing::Derived;
        self.span = self.span.saturating_add(span.len());
        for (rate, amount) in [
            (&mut self.bytes, record.bytes),
            (&mut self.items, record.items),
        ] {
            if let Some(amount) = amount {
                rate.amount += amount as f64;
                rate.nanos += record.busy as f64;
            }
        }
    }

    pub fn boxed(mut self) -> Option<Box<Self>> {
        if !self.derived {
            self.span = 0;
        }
        (self != Self::default()).then(|| Box::new(self))
    }
}

/// All scopes of a [`Summary`] that have the same path.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    pub(super) summary: &'a Summary,
    pub(super) node: &'a Node,
}

impl<'a> Row<'a> {
    /// The last name of the path.
    pub fn name(&self) -> &'a str {
        &self.node.name
    }

    /// The names from the root down to this scope.
    pub fn path(&self) -> Vec<&'a str> {
        let upwards = std::iter::successors(Some(*self), Self::parent);
        let mut path: Vec<_> = upwards.map(|row| row.name()).collect();
        path.reverse();
        path
    }

    fn parent(&self) -> Option<Row<'a>> {
        self.node.parent.map(|parent| self.summary.row(parent))
    }

    /// Zero for a root.
    pub fn depth(&self) -> usize {
        self.node.depth as usize
    }

    /// The colour of the first of these scopes.
    pub fn color(&self) -> Option<Color> {
        self.node.color
    }

    /// The number of scopes, with a time or without.
    pub fn count(&self) -> u64 {
        self.node.count.into()
    }

    /// The GPU times of those that have one. Derived times leave out their gaps.
    pub fn gpu(&self) -> Option<Times> {
        self.node.gpu
    }

    /// The times that recording took.
    pub fn cpu(&self) -> Option<Times> {
        self.node.cpu
    }

    /// The [wall-clock times](crate::trace::TracedScope::wall_time), which are no GPU times.
    pub fn wall(&self) -> Option<Times> {
        self.extras()?.wall
    }

    /// The part of the total that no scope inside accounts for. Like [`share`](Self::share), it is
    /// GPU time, unless the summary [has none at all](Summary::gpu_busy): then it is CPU time.
    pub fn self_time(&self) -> Option<Duration> {
        self.times()
            .map(|_| Duration::from_nanos(self.node.self_time))
    }

    /// The total as a fraction of the time in which any scope ran. Scopes that run side by side
    /// can add up to more than 1.
    pub fn share(&self) -> Option<f64> {
        let (total, busy) = (self.times()?.total, self.summary.busy);
        (busy > 0).then(|| total as f64 / busy as f64)
    }

    /// If any of the GPU times is derived: their total with the gaps left in.
    pub fn derived_span(&self) -> Option<Duration> {
        let extras = self.extras().filter(|extras| extras.derived)?;
        Some(Duration::from_nanos(extras.span))
    }

    /// The `bytes` option per second of GPU time.
    pub fn bytes_per_second(&self) -> Option<f64> {
        self.extras()?.bytes.per_second()
    }

    /// The `items` option per second of GPU time.
    pub fn items_per_second(&self) -> Option<f64> {
        self.extras()?.items.per_second()
    }

    /// The sum of the pipeline statistics.
    pub fn invocations(&self) -> Option<Invocations> {
        self.extras()?.invocations
    }

    /// How many have no GPU time, by reason.
    pub fn untimed(&self) -> impl Iterator<Item = (Timing, u64)> + use<'a> {
        let extras = self.extras().into_iter();
        extras.flat_map(|extras| extras.untimed.iter().copied())
    }

    /// The times that the summary is about.
    pub(super) fn times(&self) -> Option<Times> {
        match self.summary.gpu_busy() {
            Some(_) => self.gpu(),
            None => self.cpu(),
        }
    }

    fn extras(&self) -> Option<&'a Extras> {
        self.node.extras.as_deref()
    }
}

impl fmt::Debug for Row<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Row")
            .field("path", &self.path())
            .field("count", &self.count())
            .field("gpu", &self.gpu())
            .field("cpu", &self.cpu())
            .finish_non_exhaustive()
    }
}
