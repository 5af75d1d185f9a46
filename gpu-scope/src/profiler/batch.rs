//! Completed runs that are read together: which slots to read, and what their values mean.

use std::sync::Arc;

use super::{
    clock::{Clock, Measurement},
    driver::{Queries, QueryKind, Values},
    inbox::Plan,
    node::{Handle, Outcome},
    pending::Pending,
    run::{Execution, Run},
    slots::SET_SIZE,
    waiting::RunScopes,
};
use crate::{
    Timing,
    trace::{Interval, Invocations},
};

/// A run whose commands have completed. It keeps its slots until they have been read.
pub(crate) struct Completed {
    pub _run: Arc<Run>,
    pub scopes: RunScopes,
    pub execution: Execution,
    pub seen: u64,
}

/// A pair of timestamps to read.
struct Pair {
    slot: u32,
    stride: u32,
    /// The work cannot have run before this.
    recorded: u64,
}

/// All its lists are in one order: by run, and in each first the nodes and then the stretches.
#[derive(Default)]
pub(crate) struct Batch {
    pub number: u64,
    pub queries: Vec<Queries>,
    /// With the number of pairs in each.
    runs: Vec<(Completed, usize)>,
    pairs: Vec<Pair>,
    /// For each node, whether it has a pair; for each stretch, the number of its scopes.
    shares: Vec<usize>,
    /// The nodes with statistics, whose values follow all timestamps.
    counted: Vec<Handle>,
    measurements: Vec<Result<Measurement, Timing>>,
}

/// Each slot's last value. Reading it again means that the write never happened.
#[derive(Default)]
pub(crate) struct LastValues(Vec<u64>);

impl Batch {
    pub fn fill(&mut self, runs: impl Iterator<Item = Completed>, pending: &Pending) {
        let mut statistics = Vec::new();
        for run in runs {
            let (first, submitted) = (self.pairs.len(), run.execution.submitted);
            for &node in &run.scopes.nodes {
                // A scope that never ended left slots unwritten, and reading those can hang.
                let ended = (pending.opening(node)).and_then(|it| Some((it, it.end?)));
                let has_pair = ended.is_some_and(|(it, end)| self.ask(it.plan, end.max(submitted)));
                self.shares.push(has_pair.into());
                if let Some(slot) = ended.and_then(|(opening, _)| opening.statistics_slot) {
                    self.counted.push(node);
                    extend(&mut statistics, QueryKind::Statistics, slot, 1);
                }
            }
            for taped in &run.scopes.stretches {
                let mut count = 0;
                for written in taped.stretch.entries() {
                    match written.end() {
                        Some(end) => _ = self.ask(written.plan(), end.max(submitted)),
                        None => written.set_failure(Timing::Unclosed),
                    }
                    count += 1;
                }
                self.shares.push(count);
            }
            self.runs.push((run, self.pairs.len() - first));
        }
        self.queries.append(&mut statistics);
    }

    /// Finishes its scopes, and leaves it empty.
    pub fn apply(
        &mut self,
        values: &Values,
        clock: &mut Clock,
        last: &mut LastValues,
        pending: &mut Pending,
    ) {
        match values {
            Ok(values) => {
                let statistics = self.measure(values, clock, last);
                self.count(statistics, pending);
            }
            Err(reason) => self.measurements.resize(self.pairs.len(), Err(*reason)),
        }
        clock.observe(self.measurements.iter().flatten());

        // A scope that needed no timestamps has not run either, if the device was lost.
        let lost = values
            .as_ref()
            .err()
            .filter(|it| **it == Timing::DeviceLost);
        let (mut measurements, mut shares) = (self.measurements.iter(), self.shares.iter());
        for (run, _) in self.runs.drain(..) {
            let mut outcome = |has_pair: bool| {
                let measurement = has_pair.then(|| measurements.next()).flatten();
                let placed = measurement.map(|it| clock.place(it.as_ref().map_err(|&why| why)?));
                Outcome {
                    gpu: placed.and_then(Result::ok),
                    failure: placed.map_or(lost.copied(), Result::err),
                    queue: run.execution.queue,
                    seen_done: run.seen,
                }
            };
            for (&node, &share) in run.scopes.nodes.iter().zip(&mut shares) {
                pending.settle(node, outcome(share == 1));
            }
            for (taped, &count) in run.scopes.stretches.iter().zip(&mut shares) {
                let outcome_of = |plan: Plan| outcome(matches!(plan, Plan::Measure { .. }));
                pending.settle_stretch(taped, count, outcome_of);
            }
            pending.waiting.recycle(run.scopes);
        }
        self.queries.clear();
        self.pairs.clear();
        self.shares.clear();
        self.counted.clear();
        self.measurements.clear();
    }

    /// Says whether the plan has timestamps.
    #[inline]
    fn ask(&mut self, plan: Plan, recorded: u64) -> bool {
        let Plan::Measure { slot, stride } = plan else {
            return false;
        };
        self.pairs.push(Pair {
            slot,
            stride,
            recorded,
        });
        extend(&mut self.queries, QueryKind::Timestamp, slot, 2 * stride);
        true
    }

    /// Returns the values that follow the timestamps.
    fn measure<'a>(
        &mut self,
        mut values: &'a [Option<u64>],
        clock: &mut Clock,
        last: &mut LastValues,
    ) -> &'a [Option<u64>] {
        let mut pairs = &self.pairs[..];
        for (run, count) in &self.runs {
            let own = pairs.split_off(..*count).unwrap_or_default();
            self.measurements.extend(own.iter().map(|pair| {
                let stride = pair.stride as usize;
                let own = values.split_off(..2 * stride).ok_or(Timing::Unreadable)?;
                let ticks = own[0].zip(own[stride]).ok_or(Timing::NotSubmitted)?;
                let is_stale = last.repeats(pair, ticks);
                let cpu = Interval {
                    start: pair.recorded.min(run.seen),
                    end: run.seen,
                };
                let measurement = clock.measure(ticks, run.execution.valid_bits, cpu)?;
                if is_stale {
                    Err(Timing::Stale)
                } else {
                    Ok(measurement)
                }
            }));
        }
        values
    }

    fn count(&self, values: &[Option<u64>], pending: &mut Pending) {
        for (&node, counts) in self.counted.iter().zip(values.as_chunks().0) {
            if let [Some(vertex), Some(fragment), Some(compute)] = *counts {
                pending.count(
                    node,
                    Invocations {
                        vertex,
                        fragment,
                        compute,
                    },
                );
            }
        }
    }
}

impl LastValues {
    #[inline]
    fn repeats(&mut self, pair: &Pair, ticks: (u64, u64)) -> bool {
        let (first, second) = (pair.slot as usize, (pair.slot + pair.stride) as usize);
        if self.0.len() <= second {
            (self.0).resize((second + 1).next_multiple_of(SET_SIZE as usize), 0);
        }
        let mut repeats =
            |slot: usize, tick: u64| std::mem::replace(&mut self.0[slot], tick) == tick;
        repeats(first, ticks.0) | repeats(second, ticks.1)
    }
}

#[inline]
fn extend(list: &mut Vec<Queries>, kind: QueryKind, first: u32, count: u32) {
    match list.last_mut() {
        Some(last) if last.slots.end == first && !first.is_multiple_of(SET_SIZE) => {
            last.slots.end += count;
        }
        _ => list.push(Queries {
            kind,
            slots: first..first + count,
        }),
    }
}
