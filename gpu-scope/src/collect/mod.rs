//! The collector, which joins scopes, the fates of their runs and their timestamps into traces. It
//! takes in the log, chooses the queries to read, and applies their values.

mod busy;
mod by_run;
mod clock;
mod derive;
mod execution;
#[cfg(feature = "wgpu-profiler")]
pub(crate) mod import;
mod outcome;
mod query_read;
mod results;
mod rolling;
mod trace_builder;
mod unfinished;

use std::{
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
    task::Poll,
};

use clock::Clock;
use execution::Executions;
use query_read::{CompletedRun, LastValues, QueryRead};
use results::Results;
pub use rolling::PathStats;
use unfinished::Unfinished;

use crate::{
    Color, Timing,
    gpu::{DeviceFacts, Fate, Read, Run, Values},
    id::{ProfilerId, ScopeId},
    journal::{Executed, Limits, Log, LogItem},
};

/// After this many deliveries of completed runs the device is taken never to rest, and is read anyway.
const MAX_PUT_OFF: u32 = 4;

/// A read that the device has been asked for.
pub(crate) struct ReadUnderWay {
    read: QueryRead,
    source: Box<dyn Read>,
    values: Poll<Values>,
}

impl ReadUnderWay {
    pub fn new(read: QueryRead, source: Box<dyn Read>) -> Self {
        Self {
            read,
            source,
            values: Poll::Pending,
        }
    }

    pub fn poll(&mut self) {
        self.values = self.source.poll();
    }
}

pub(crate) struct Collector {
    limit: usize,
    unfinished: Unfinished,
    results: Results,
    clock: Clock,
    last_values: LastValues,
    /// Runs whose queries have yet to be read.
    completed: Vec<CompletedRun>,
    /// How many calls of `ingest` have added to `completed`.
    deliveries: u32,
    reads_under_way: Vec<ReadUnderWay>,
    /// The numbers of the reads that have been taken and not yet applied.
    unapplied: Vec<u64>,
    reads_taken: u64,
    is_device_lost: bool,
    executions: Executions,
    fates: Vec<(Arc<Run>, Fate)>,
    executed: Vec<Arc<Executed>>,
    released: Vec<ScopeId>,
    spare_log: Log,
    spare_read: QueryRead,
}

impl Collector {
    pub fn new(
        profiler: ProfilerId,
        facts: &DeviceFacts,
        limit: usize,
        limits: Limits,
        palette: &[Color],
    ) -> Self {
        Self {
            limit,
            unfinished: Unfinished::default(),
            results: Results::new(limit, facts.is_tracked, palette),
            clock: Clock::new(facts.period),
            last_values: LastValues::default(),
            completed: Vec::new(),
            deliveries: 0,
            reads_under_way: Vec::new(),
            unapplied: Vec::new(),
            reads_taken: 0,
            is_device_lost: false,
            executions: Executions::new(profiler, limits),
            fates: Vec::new(),
            executed: Vec::new(),
            released: Vec::new(),
            spare_log: Log::default(),
            spare_read: QueryRead::default(),
        }
    }

    /// Empties the log. `backlog` is roughly the slots and scopes that wait for a read.
    pub fn ingest(&mut self, log: &Log, backlog: &AtomicUsize) {
        let results = &mut self.results;
        log.drain(&mut self.spare_log, |item, name| match item {
            LogItem::Opened(logged) => self.unfinished.add_logged(logged, name, results),
            LogItem::Closed(id, closing) => self.unfinished.add_closing(id, closing),
            LogItem::Reserved(run, taped) => self.unfinished.add_taped(run, taped),
            LogItem::Marked(kind, at, thread) => results.add_mark(kind, name, at, &thread),
            LogItem::Presented(at, thread) => results.add_present(at, thread),
            LogItem::Called(kind, span, thread) => results.add_call(kind, name, span, &thread),
            LogItem::Claimed(id) => self.unfinished.add_claim(id),
            LogItem::Released(id) => self.released.push(id),
            LogItem::Executed(executed) => self.executed.push(executed),
            LogItem::Settled(run, fate) => self.fates.push((run, fate)),
            LogItem::Lost(loss) => results.count(loss, 1),
        });
        self.unfinished.connect(results);
        // The log's shards are in no order, and a label can span submissions.
        self.executed.sort_by_key(|it| it.submission.time());
        for executed in self.executed.drain(..) {
            let (clock, unfinished) = (&mut self.clock, &mut self.unfinished);
            self.executions
                .take_in(&executed, clock, unfinished, results);
        }
        for id in self.released.drain(..) {
            self.unfinished.release(Some(id), results);
        }
        let completed_before = self.completed.len();
        for (run, fate) in self.fates.drain(..) {
            let scopes = self.unfinished.take_run(run.id());
            match fate {
                _ if self.is_device_lost => {
                    self.unfinished.fail(scopes, Timing::DeviceLost, results)
                }
                Fate::Failed(reason) => self.unfinished.fail(scopes, reason, results),
                Fate::Done { execution, seen } => {
                    backlog.fetch_add(scopes.len(), Relaxed);
                    self.completed.push(CompletedRun {
                        run,
                        scopes,
                        execution,
                        seen_done: seen,
                    });
                }
            }
        }
        if self.completed.is_empty() {
            backlog.store(0, Relaxed);
        } else if self.completed.len() > completed_before {
            self.deliveries = self.deliveries.saturating_add(1);
        }
        self.unfinished.expire_surplus(self.limit, results);
        if self.is_device_lost {
            self.unfinished.fail_runs(Timing::DeviceLost, results);
        }
    }

    /// The next read, which has to come back through `return_reads`. One that `would_wait` for the
    /// device is put off for a while.
    pub fn take_read(&mut self, would_wait: bool) -> Option<QueryRead> {
        if self.completed.is_empty() || would_wait && self.deliveries < MAX_PUT_OFF {
            return None;
        }
        let mut read = std::mem::take(&mut self.spare_read);
        read.fill(self.reads_taken, self.completed.drain(..), &self.unfinished);
        self.unapplied.push(self.reads_taken);
        self.reads_taken += 1;
        self.deliveries = 0;
        Some(read)
    }

    /// The reads that have begun. Polling one calls the device, so it is done with no lock held.
    pub fn take_reads_under_way(&mut self) -> Vec<ReadUnderWay> {
        std::mem::take(&mut self.reads_under_way)
    }

    /// Applies those that have finished. Their sources stay in the list, to be dropped with no lock held.
    pub fn return_reads(&mut self, reads: &mut Vec<ReadUnderWay>) {
        let is_lost = self.is_device_lost;
        let pending = reads.extract_if(.., |it| it.values.is_pending() && !is_lost);
        self.reads_under_way.extend(pending);
        for ReadUnderWay { read, values, .. } in reads {
            let lost = Err(Timing::DeviceLost);
            let values = match values {
                Poll::Ready(values) => values,
                Poll::Pending => &lost,
            };
            let (clock, unfinished) = (&mut self.clock, &mut self.unfinished);
            read.interpret(values, clock, &mut self.last_values, unfinished);
            read.conclude(clock, unfinished, &mut self.results);
            self.results.note_clock(clock.take_info());
            self.unapplied.retain(|&number| number != read.number());
            self.spare_read = std::mem::take(read);
        }
        self.results.warn_if_uncollected();
    }

    pub fn reads_taken(&self) -> u64 {
        self.reads_taken
    }

    /// Whether the first `count` reads have all been applied.
    pub fn has_applied(&self, count: u64) -> bool {
        self.unapplied.iter().all(|&number| number >= count)
    }

    pub fn waits_for_runs(&self) -> bool {
        self.unfinished.waits_for_runs()
    }

    pub fn lose_device(&mut self) {
        self.is_device_lost = true;
    }

    /// Ends every scope that is left.
    pub fn fail_all(&mut self, now: u64) {
        self.results.release_first_present();
        self.executions.fail_open_labels(&mut self.results);
        self.unfinished.fail_all(now, &mut self.results);
    }

    pub fn clock(&mut self) -> &mut Clock {
        &mut self.clock
    }

    pub fn results(&mut self) -> &mut Results {
        &mut self.results
    }

    #[cfg(feature = "wgpu-profiler")]
    pub fn import(&mut self, import: &import::Import<'_>) {
        import.add_to(&mut self.clock, &mut self.results);
    }

    #[cfg(feature = "wgpu-profiler")]
    pub fn move_beneath(&mut self, id: ScopeId, parent: ScopeId) {
        self.unfinished.move_beneath(id, parent);
    }
}
