//! The figures that only some rows of a summary have. Formatted names can make a million rows, so
//! a row takes no memory for those that it lacks.

use super::Times;
use crate::{
    Timing,
    trace::{Invocations, Record},
};

#[derive(Clone, Debug, Default)]
pub(super) struct Extras {
    pub wall: ByRow<Times>,
    pub derived_span: ByRow<u64>,
    pub bytes_per_second: ByRow<f64>,
    pub items_per_second: ByRow<f64>,
    pub invocations: ByRow<Invocations>,
    pub untimed: ByRow<(Timing, u32)>,
}

/// Any number of values for each row, sorted by row.
#[derive(Clone, Debug)]
pub(super) struct ByRow<T>(Vec<(u32, T)>);

impl<T> Default for ByRow<T> {
    fn default() -> Self {
        Self(Vec::new())
    }
}

impl<T: Copy> ByRow<T> {
    fn add(&mut self, row: u32, values: impl IntoIterator<Item = T>) {
        self.0.extend(values.into_iter().map(|value| (row, value)));
    }

    pub fn all(&self, row: u32) -> impl Iterator<Item = T> {
        let from = &self.0[self.0.partition_point(|entry| entry.0 < row)..];
        (from.iter()).map_while(move |&(of, value)| (of == row).then_some(value))
    }

    pub fn get(&self, row: u32) -> Option<T> {
        self.all(row).next()
    }
}

impl Extras {
    /// Rows have to come in order.
    pub fn add<'a>(&mut self, row: u32, records: impl Iterator<Item = &'a Record>) {
        let mut sums = Sums::default();
        records.for_each(|record| sums.add(record));
        self.wall.add(row, Times::of(&mut sums.wall));
        self.derived_span
            .add(row, sums.derived.then_some(sums.span));
        self.bytes_per_second.add(row, sums.bytes.per_second());
        self.items_per_second.add(row, sums.items.per_second());
        self.invocations.add(row, sums.invocations);
        self.untimed.add(row, sums.untimed);
    }

    pub fn all_untimed(&self) -> impl Iterator<Item = (Timing, u32)> {
        self.untimed.0.iter().map(|&(_, untimed)| untimed)
    }
}

#[derive(Default)]
struct Sums {
    wall: Vec<u64>,
    derived: bool,
    span: u64,
    bytes: Rate,
    items: Rate,
    invocations: Option<Invocations>,
    untimed: Vec<(Timing, u32)>,
}

impl Sums {
    fn add(&mut self, record: &Record) {
        self.wall.extend(record.wall.map(u64::from));
        if let Some(more) = record.invocations {
            let sum = self.invocations.get_or_insert_default();
            sum.vertex = sum.vertex.saturating_add(more.vertex);
            sum.fragment = sum.fragment.saturating_add(more.fragment);
            sum.compute = sum.compute.saturating_add(more.compute);
        }
        match record.gpu {
            Some(span) => {
                self.derived |= record.timing == Timing::Derived;
                self.span = self.span.saturating_add(span.len());
                self.bytes.add(record.bytes, record.busy);
                self.items.add(record.items, record.busy);
            }
            // Other tools' CPU scopes were never meant to have a GPU time.
            None if record.timing == Timing::Unknown && record.cpu.is_some() => {}
            None => match self.untimed.binary_search_by_key(&record.timing, |u| u.0) {
                Ok(at) => self.untimed[at].1 += 1,
                Err(at) => self.untimed.insert(at, (record.timing, 1)),
            },
        }
    }
}

/// An amount, and the GPU time of just those scopes that stated one.
#[derive(Default)]
struct Rate {
    amount: f64,
    nanos: f64,
}

impl Rate {
    fn add(&mut self, amount: Option<u64>, nanos: u64) {
        if let Some(amount) = amount {
            self.amount += amount as f64;
            self.nanos += nanos as f64;
        }
    }

    fn per_second(&self) -> Option<f64> {
        (self.nanos > 0.0).then(|| self.amount * 1e9 / self.nanos)
    }
}
