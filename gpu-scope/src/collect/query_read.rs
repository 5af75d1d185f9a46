//! One read of the queries of completed runs: which slots to ask for, and what their values mean.

use std::sync::Arc;

use super::{
    by_run::RunScopes,
    clock::{Clock, Measurement},
    outcome::Outcome,
    results::Results,
    unfinished::Unfinished,
};
use crate::{
    Timing,
    gpu::{Execution, Queries, QueryKind, Run, SET_SIZE, Values},
    id::ScopeId,
    journal::Plan,
    trace::{Interval, Invocations, Loss},
};

pub(super) struct CompletedRun {
    /// Keeps the slots until they have been read.
    pub run: Arc<Run>,
    pub scopes: RunScopes,
    pub execution: Execution,
    pub seen_done: u64,
}

/// Where one scope's timestamps stand.
#[derive(Clone, Copy)]
enum Reading {
    NoTimestamps,
    Wanted {
        slot: u32,
        stride: u32,
        /// The work cannot have run before this.
        recorded: u64,
    },
    Measured(Measurement),
    Failed(Timing),
}

#[derive(Default)]
pub(crate) struct QueryRead {
    number: u64,
    queries: Vec<Queries>,
    /// Each with its number of readings.
    runs: Vec<(CompletedRun, usize)>,
    /// One for each scope: by run, and in each run first the logged scopes and then the taped ones.
    readings: Vec<Reading>,
    /// How many scopes each stretch had when the slots were chosen.
    stretch_lens: Vec<usize>,
    /// The scopes with statistics, whose values follow all timestamps.
    counted: Vec<ScopeId>,
}

impl QueryRead {
    pub fn queries(&self) -> &[Queries] {
        &self.queries
    }

    pub(super) fn number(&self) -> u64 {
        self.number
    }

    /// Chooses the slots. A scope that never closed left a slot unwritten, and reading that can hang.
    pub(super) fn fill(
        &mut self,
        number: u64,
        runs: impl Iterator<Item = CompletedRun>,
        unfinished: &Unfinished,
    ) {
        self.number = number;
        let mut statistics = Vec::new();
        for run in runs {
            let first = self.readings.len();
            let submitted = run.execution.submitted.unwrap_or(0);
            for &id in &run.scopes.logged {
                let Some((plan, end, statistics_slot)) = unfinished.closed(id) else {
                    self.readings.push(Reading::Failed(Timing::Unclosed));
                    continue;
                };
                self.ask(plan, end.max(submitted));
                if let Some(slot) = statistics_slot {
                    self.counted.push(id);
                    extend(&mut statistics, QueryKind::Statistics, slot, 1);
                }
            }
            for taped in &run.scopes.taped {
                let before = self.readings.len();
                for entry in taped.stretch.entries() {
                    match entry.end() {
                        Some(end) => self.ask(entry.plan(), end.max(submitted)),
                        None => self.readings.push(Reading::Failed(Timing::Unclosed)),
                    }
                }
                self.stretch_lens.push(self.readings.len() - before);
            }
            self.runs.push((run, self.readings.len() - first));
        }
        self.queries.append(&mut statistics);
    }

    /// Turns the values into readings, and teaches the clock.
    pub(super) fn interpret(
        &mut self,
        values: &Values,
        clock: &mut Clock,
        last_values: &mut LastValues,
        unfinished: &mut Unfinished,
    ) {
        let mut values = match values {
            Ok(values) => &values[..],
            Err(reason) => return self.fail(*reason),
        };
        let mut readings = self.readings.iter_mut();
        for (run, count) in &self.runs {
            let mut is_proven = false;
            for reading in readings.by_ref().take(*count) {
                if let Reading::Wanted {
                    slot,
                    stride,
                    recorded,
                } = *reading
                {
                    let cpu = Interval {
                        start: recorded.min(run.seen_done),
                        end: run.seen_done,
                    };
                    let measure = |ticks| {
                        let is_stale = last_values.repeats(slot, slot + stride, ticks);
                        let measurement = clock.measure(ticks, run.execution.valid_bits, cpu)?;
                        if is_stale {
                            return Err(Timing::Stale);
                        }
                        Ok(measurement)
                    };
                    let measured = take_ticks(&mut values, stride).and_then(measure);
                    *reading = measured.map_or_else(Reading::Failed, Reading::Measured);
                    is_proven |= measured.is_ok();
                }
            }
            if is_proven {
                run.run.note_proven();
            }
        }
        clock.observe(self.readings.iter().filter_map(Reading::measurement));
        for (&id, counts) in self.counted.iter().zip(values.as_chunks().0) {
            if let [Ok(vertex), Ok(fragment), Ok(compute)] = *counts {
                let counted = Invocations {
                    vertex,
                    fragment,
                    compute,
                };
                unfinished.add_invocations(id, counted);
            }
        }
    }

    /// Gives each scope its outcome, and leaves this empty for another read.
    pub(super) fn conclude(
        &mut self,
        clock: &mut Clock,
        unfinished: &mut Unfinished,
        results: &mut Results,
    ) {
        let mut readings = &self.readings[..];
        let mut stretch_lens = self.stretch_lens.iter();
        for (run, _) in self.runs.drain(..) {
            let own = readings.split_off(..run.scopes.logged.len());
            for (&id, reading) in run.scopes.logged.iter().zip(own.unwrap_or_default()) {
                unfinished.conclude(id, reading.outcome(&run, clock), results);
            }
            for (taped, &len) in run.scopes.taped.iter().zip(&mut stretch_lens) {
                let own = readings.split_off(..len).unwrap_or_default();
                let outcomes = own.iter().map(|reading| reading.outcome(&run, clock));
                unfinished.conclude_stretch(taped, outcomes, results);
            }
            unfinished.recycle(run.scopes);
        }
        debug_assert!(readings.is_empty(), "each reading has its scope");
        results.count(Loss::Inconsistent, readings.len() as u64);
        self.queries.clear();
        self.readings.clear();
        self.stretch_lens.clear();
        self.counted.clear();
    }

    #[inline]
    fn ask(&mut self, plan: Plan, recorded: u64) {
        let Plan::Measure { slot, stride } = plan else {
            return self.readings.push(Reading::NoTimestamps);
        };
        self.readings.push(Reading::Wanted {
            slot,
            stride,
            recorded,
        });
        extend(&mut self.queries, QueryKind::Timestamp, slot, 2 * stride);
    }

    fn fail(&mut self, reason: Timing) {
        for reading in &mut self.readings {
            // On a lost device, a scope that needed no timestamps has not run either.
            if matches!(reading, Reading::Wanted { .. }) || reason == Timing::DeviceLost {
                *reading = Reading::Failed(reason);
            }
        }
    }
}

impl Reading {
    #[inline]
    fn measurement(&self) -> Option<&Measurement> {
        match self {
            Self::Measured(measurement) => Some(measurement),
            _ => None,
        }
    }

    #[inline(always)]
    fn outcome(&self, run: &CompletedRun, clock: &mut Clock) -> Outcome {
        let mut outcome = Outcome {
            queue: run.execution.queue,
            seen_done: run.seen_done,
            ..Outcome::default()
        };
        match self {
            Self::Measured(measurement) => match clock.place(measurement) {
                Ok(span) => outcome.span = Some(span),
                Err(reason) => outcome.failure = Some(reason),
            },
            Self::Failed(reason) => outcome.failure = Some(*reason),
            Self::NoTimestamps | Self::Wanted { .. } => {}
        }
        outcome
    }
}

/// Each slot's last value. Reading the same value again means that the write never happened.
#[derive(Default)]
pub(super) struct LastValues(Vec<u64>);

impl LastValues {
    #[inline]
    fn repeats(&mut self, first: u32, second: u32, ticks: (u64, u64)) -> bool {
        if self.0.len() <= second as usize {
            let slots = (second + 1).next_multiple_of(SET_SIZE);
            self.0.resize(slots as usize, 0);
        }
        let mut repeats =
            |slot: u32, tick| std::mem::replace(&mut self.0[slot as usize], tick) == tick;
        repeats(first, ticks.0) | repeats(second, ticks.1)
    }
}

#[inline]
fn take_ticks(values: &mut &[Result<u64, Timing>], stride: u32) -> Result<(u64, u64), Timing> {
    let stride = stride as usize;
    let own = values.split_off(..2 * stride).ok_or(Timing::Unreadable)?;
    Ok((own[0]?, own[stride]?))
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
