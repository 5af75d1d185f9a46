//! Turns threads' logs and settled runs into results.

use std::{sync::Arc, sync::atomic::Ordering::Relaxed, task::Poll};

use super::{
    Config,
    batch::{Batch, Completed, LastValues},
    clock::Clock,
    driver::Read,
    inbox::{Inbox, Log, Mailbox},
    node::Handle,
    output::Output,
    pending::Pending,
    results::Results,
    run::{Fate, Run},
};
use crate::{
    Timing,
    trace::{ClockInfo, Loss},
};

pub(crate) struct Collector {
    pub pending: Pending,
    pub clock: Clock,
    completed: Vec<Completed>,
    /// How many calls of `ingest` have added to those.
    pub deliveries: u32,
    reads: Vec<(Batch, Box<dyn Read>)>,
    /// The numbers of the batches that have been taken and not yet applied.
    outstanding: Vec<u64>,
    pub next_batch: u64,
    last_values: LastValues,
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
    batch: Batch,
}

impl Collector {
    pub fn new(config: &Config, period: f64) -> Self {
        let collected = Output::new(config.max_pending, Loss::NotCollected);
        Self {
            pending: Pending::new(config.max_pending, Results::new(collected)),
            clock: Clock::new(period),
            completed: Vec::new(),
            deliveries: 0,
            reads: Vec::new(),
            outstanding: Vec::new(),
            next_batch: 0,
            last_values: LastValues::default(),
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
            .ingest(&mut self.scratch.logs, &mut self.scratch.fresh);
        for (_, mut log) in self.scratch.logs.drain(..) {
            log.clear();
            self.scratch.spare_logs.push(log);
        }
        for (loss, count) in inbox.losses.lock().drain(..) {
            self.pending
                .results
                .outputs()
                .for_each(|output| output.trace().add_loss(loss, count));
        }
        let before = self.completed.len();
        for (run, fate) in settled.drain(..) {
            let scopes = self.pending.take_run(run.id);
            match fate {
                Fate::Done { execution, seen } if !self.device_lost => {
                    // Scopes with no slots take memory too, for as long as they wait to be read.
                    inbox.backlog.fetch_add(scopes.len(), Relaxed);
                    self.completed.push(Completed {
                        _run: run,
                        scopes,
                        execution,
                        seen,
                    });
                }
                Fate::Failed(reason) if !self.device_lost => self.pending.fail(scopes, reason),
                _ => self.pending.fail(scopes, Timing::DeviceLost),
            }
        }
        self.scratch.settled = settled;
        self.deliveries = (self.deliveries).saturating_add((self.completed.len() > before).into());
        self.pending.expire_surplus();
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
        (self.next_batch, self.deliveries) = (self.next_batch + 1, 0);
        self.outstanding.push(batch.number);
        batch.fill(self.completed.drain(..), &self.pending);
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
            let (mut batch, _) = self.reads.remove(index);
            batch.apply(
                &values,
                &mut self.clock,
                &mut self.last_values,
                &mut self.pending,
            );
            let info = self.clock.take_info();
            for output in self.pending.results.outputs() {
                output.trace().clock = ClockInfo::worst(output.trace().clock, info);
            }
            self.outstanding.retain(|&number| number != batch.number);
            self.scratch.batch = batch;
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
        if mailboxes.iter().any(|mailbox| mailbox.log.lock().len() > 0) {
            // All are locked at once, so that no child is seen without its parent on another thread.
            let logs: Vec<_> = mailboxes.iter().map(|mailbox| mailbox.log.lock()).collect();
            for (mailbox, mut log) in mailboxes.iter().zip(logs).filter(|(_, log)| log.len() > 0) {
                let empty = self.scratch.spare_logs.pop().unwrap_or_default();
                let taken = std::mem::replace(&mut *log, empty);
                self.scratch.logs.push((mailbox.clone(), taken));
            }
        }
        mailboxes.retain(|mailbox| Arc::strong_count(mailbox) > 1 || mailbox.log.lock().len() > 0);
        self.scratch.spare_logs.truncate(mailboxes.len());
    }
}
