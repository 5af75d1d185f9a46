//! Turns threads' logs and settled runs into results.

use std::{sync::Arc, sync::atomic::Ordering::Relaxed, task::Poll};

use super::{
    Config,
    clock::{Clock, Measurement},
    driver::{Queries, QueryKind, Read, Values},
    inbox::{Inbox, Log, Mailbox, Plan},
    output::Output,
    pending::{Handle, Outcome, Pending},
    run::{Execution, Fate, Run},
    slots::SET_SIZE,
};
use crate::{
    Timing,
    trace::{Interval, Invocations, Loss},
};

/// A run whose commands have completed. It keeps its slots until they have been read.
struct Completed {
    _run: Arc<Run>,
    scopes: Vec<Handle>,
    execution: Execution,
    seen: u64,
}

/// One scope's share of a read.
struct Request {
    scope: Handle,
    run: u32,
    /// The first slot, the stride, and where their values begin.
    timestamps: Option<(u32, u32, usize)>,
    /// Where its values begin, counted from the first statistic.
    statistics: Option<usize>,
    recorded: u64,
}

/// Completed runs that are read together.
#[derive(Default)]
pub(crate) struct Batch {
    number: u64,
    runs: Vec<Completed>,
    requests: Vec<Request>,
    pub queries: Vec<Queries>,
    timestamp_values: usize,
}

pub(crate) struct Collector {
    pub pending: Pending,
    pub clock: Clock,
    completed: Vec<Completed>,
    reads: Vec<(Batch, Box<dyn Read>)>,
    /// The numbers of the batches that have been taken and not yet applied.
    outstanding: Vec<u64>,
    pub next_batch: u64,
    /// Each slot's last value. Reading it again means that the write never happened.
    previous: Vec<u64>,
    device_lost: bool,
    scratch: Scratch,
}

/// Kept for their capacity.
#[derive(Default)]
struct Scratch {
    settled: Vec<(Arc<Run>, Fate)>,
    logs: Vec<(Arc<Mailbox>, Log)>,
    spare_logs: Vec<Log>,
    fresh: Vec<Handle>,
    measurements: Vec<Option<Result<Measurement, Timing>>>,
    batch: Batch,
}

impl Collector {
    pub fn new(config: &Config, period: f64) -> Self {
        let collected = Output::new(config.max_pending, Loss::NotCollected);
        Self {
            pending: Pending::new(config.max_pending, collected),
            clock: Clock::new(period),
            completed: Vec::new(),
            reads: Vec::new(),
            outstanding: Vec::new(),
            next_batch: 0,
            previous: Vec::new(),
            device_lost: false,
            scratch: Scratch::default(),
        }
    }

    pub fn ingest(&mut self, inbox: &Inbox) {
        // Fates first: a run's scopes are handed over before it can settle.
        let mut settled = std::mem::take(&mut self.scratch.settled);
        std::mem::swap(&mut settled, &mut *inbox.settled.lock());
        self.take_logs(inbox);
        self.pending
            .ingest(&self.scratch.logs, &mut self.scratch.fresh);
        for (_, mut log) in self.scratch.logs.drain(..) {
            log.clear();
            self.scratch.spare_logs.push(log);
        }
        for (loss, count) in inbox.losses.lock().drain(..) {
            self.pending
                .outputs()
                .for_each(|output| output.trace().add_loss(loss, count));
        }
        for (run, fate) in settled.drain(..) {
            let scopes = self.pending.take_run(run.id);
            match fate {
                Fate::Done { execution, seen } if !self.device_lost => {
                    self.completed.push(Completed {
                        _run: run,
                        scopes,
                        execution,
                        seen,
                    });
                }
                Fate::Failed(reason) if !self.device_lost => self.fail(scopes, reason),
                _ => self.fail(scopes, Timing::DeviceLost),
            }
        }
        self.scratch.settled = settled;
        if self.completed.is_empty() {
            inbox.backlog.store(0, Relaxed);
        }
        if self.device_lost {
            self.pending.fail_runs(Timing::DeviceLost);
        }
    }

    /// The slots to read next. The batch must come back through `await_read`.
    pub fn take_batch(&mut self) -> Option<Batch> {
        if self.completed.is_empty() {
            return None;
        }
        let mut batch = std::mem::take(&mut self.scratch.batch);
        batch.number = self.next_batch;
        self.next_batch += 1;
        self.outstanding.push(batch.number);
        batch.runs.append(&mut self.completed);
        batch.timestamp_values = 0;

        let mut statistics = Vec::new();
        let mut statistics_values = 0;
        for (index, run) in batch.runs.iter().enumerate() {
            for &scope in &run.scopes {
                let Some(opening) = self.pending.opening(scope) else {
                    continue;
                };
                let mut request = Request {
                    scope,
                    run: index as u32,
                    timestamps: None,
                    statistics: None,
                    recorded: opening.end.unwrap_or(0).max(run.execution.submitted),
                };
                // A scope that never ended left slots unwritten, and reading those can hang.
                if let (Plan::Measure { slot, stride }, Some(_)) = (opening.plan, opening.end) {
                    request.timestamps = Some((slot, stride, batch.timestamp_values));
                    batch.timestamp_values += 2 * stride as usize;
                    extend(&mut batch.queries, QueryKind::Timestamp, slot, 2 * stride);
                }
                if let (Some(slot), Some(_)) = (opening.statistics_slot, opening.end) {
                    request.statistics = Some(statistics_values);
                    statistics_values += QueryKind::Statistics.values_per_slot();
                    extend(&mut statistics, QueryKind::Statistics, slot, 1);
                }
                batch.requests.push(request);
            }
        }
        batch.queries.append(&mut statistics);
        Some(batch)
    }

    pub fn await_read(&mut self, batch: Batch, read: Box<dyn Read>) {
        self.reads.push((batch, read));
    }

    pub fn apply_finished_reads(&mut self) {
        let mut index = 0;
        while let Some((_, read)) = self.reads.get_mut(index) {
            let values = match read.poll() {
                Poll::Ready(values) => values,
                Poll::Pending if self.device_lost => Err(Timing::DeviceLost),
                Poll::Pending => {
                    index += 1;
                    continue;
                }
            };
            let (batch, _) = self.reads.remove(index);
            self.apply(batch, &values);
        }
    }

    /// Whether every batch numbered below `number` has been applied.
    pub fn has_applied(&self, number: u64) -> bool {
        self.outstanding
            .iter()
            .all(|&outstanding| outstanding >= number)
    }

    pub fn lose_device(&mut self) {
        self.device_lost = true;
    }

    fn take_logs(&mut self, inbox: &Inbox) {
        let mut mailboxes = inbox.mailboxes.lock();
        // All are locked at once, so that no child is seen without its parent on another thread.
        let mut logs: Vec<_> = mailboxes.iter().map(|mailbox| mailbox.log.lock()).collect();
        for (mailbox, log) in mailboxes
            .iter()
            .zip(&mut logs)
            .filter(|(_, log)| log.len() > 0)
        {
            let empty = self.scratch.spare_logs.pop().unwrap_or_default();
            self.scratch
                .logs
                .push((mailbox.clone(), std::mem::replace(&mut **log, empty)));
        }
        drop(logs);
        mailboxes.retain(|mailbox| Arc::strong_count(mailbox) > 1 || mailbox.log.lock().len() > 0);
        self.scratch.spare_logs.truncate(mailboxes.len());
    }

    fn fail(&mut self, scopes: Vec<Handle>, reason: Timing) {
        for &scope in &scopes {
            self.pending.settle(
                scope,
                Outcome {
                    failure: Some(reason),
                    ..Outcome::default()
                },
            );
        }
        self.pending.recycle(scopes);
    }

    fn apply(&mut self, mut batch: Batch, values: &Values) {
        let mut measurements = std::mem::take(&mut self.scratch.measurements);
        measurements.extend(batch.requests.iter().map(|request| {
            let (slot, stride, at) = request.timestamps?;
            let run = &batch.runs[request.run as usize];
            let ticks = values
                .as_ref()
                .map_err(|&reason| reason)
                .and_then(|values| {
                    let value = |at: usize| {
                        values
                            .get(at)
                            .copied()
                            .flatten()
                            .ok_or(Timing::NotSubmitted)
                    };
                    Ok((value(at)?, value(at + stride as usize)?))
                });
            Some(ticks.and_then(|ticks| {
                let stale = self.repeats(slot, ticks.0) | self.repeats(slot + stride, ticks.1);
                let cpu = Interval {
                    start: request.recorded.min(run.seen),
                    end: run.seen,
                };
                let measurement = self.clock.measure(ticks, run.execution.valid_bits, cpu)?;
                if stale {
                    Err(Timing::Stale)
                } else {
                    Ok(measurement)
                }
            }))
        }));
        self.clock.observe(measurements.iter().flatten().flatten());

        for (request, measurement) in batch.requests.drain(..).zip(measurements.drain(..)) {
            let run = &batch.runs[request.run as usize];
            let placed = measurement.map(|measurement| self.clock.place(&measurement?));
            let failure = placed.and_then(Result::err);
            let statistics = request.statistics.filter(|_| failure.is_none());
            let invocations = statistics.and_then(|at| {
                let values = values.as_ref().ok()?.get(batch.timestamp_values + at..)?;
                let &[vertex, fragment, compute] = values.first_chunk()?;
                Some(Invocations {
                    vertex: vertex?,
                    fragment: fragment?,
                    compute: compute?,
                })
            });
            let gpu = placed.and_then(Result::ok);
            let (queue, seen_done) = (run.execution.queue, run.seen);
            self.pending.settle(
                request.scope,
                Outcome {
                    gpu,
                    failure,
                    queue,
                    seen_done,
                    invocations,
                },
            );
        }

        let info = self.clock.take_info();
        for output in self.pending.outputs() {
            output.trace().clock = crate::trace::ClockInfo::worst(output.trace().clock, info);
        }
        batch
            .runs
            .drain(..)
            .for_each(|run| self.pending.recycle(run.scopes));
        batch.queries.clear();
        self.outstanding.retain(|&number| number != batch.number);
        (self.scratch.measurements, self.scratch.batch) = (measurements, batch);
    }

    fn repeats(&mut self, slot: u32, tick: u64) -> bool {
        let slot = slot as usize;
        if self.previous.len() <= slot {
            self.previous
                .resize((slot + 1).next_multiple_of(SET_SIZE as usize), 0);
        }
        std::mem::replace(&mut self.previous[slot], tick) == tick
    }
}

fn extend(list: &mut Vec<Queries>, kind: QueryKind, first: u32, count: u32) {
    match list.last_mut() {
        Some(last) if last.slots.end == first && !first.is_multiple_of(SET_SIZE) => {
            last.slots.end += count
        }
        _ => list.push(Queries {
            kind,
            slots: first..first + count,
        }),
    }
}
