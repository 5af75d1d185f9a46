//! Traces written out by hand, for tests.

use std::num::NonZeroU64;

use super::{Interval, Record, Timing, Trace};

impl Trace {
    /// Adds a scope with no times; a `parent` of 0 makes a root.
    pub(crate) fn sketch(&mut self, id: u64, parent: u64, name: &str) -> &mut Record {
        let name = self.add_text(name);
        self.records.push(Record {
            parent: NonZeroU64::new(parent),
            ..Record::new(id, name, Timing::LabelsOnly)
        });
        self.records.last_mut().unwrap()
    }
}

impl Record {
    pub(crate) fn recorded(&mut self, start: u64, end: u64) -> &mut Self {
        self.cpu = Some(Interval { start, end });
        self
    }

    pub(crate) fn ran(&mut self, start: u64, end: u64) -> &mut Self {
        self.gpu = Some(Interval { start, end });
        self.busy = end - start;
        self.timing = Timing::Measured;
        self
    }

    pub(crate) fn derived(&mut self, start: u64, end: u64, busy: u64) -> &mut Self {
        self.ran(start, end);
        self.busy = busy;
        self.timing = Timing::Derived;
        self
    }
}
