//! The state behind all handles to one profiler, and the pump that moves results along.

use std::{
    any::Any,
    sync::{
        Arc,
        atomic::{AtomicBool, AtomicU64, Ordering::Relaxed},
    },
    time::Duration,
};

use super::{
    Config, FlushError,
    collector::Collector,
    driver::{Driver, Progress},
    inbox::Inbox,
    outlet::Outlet,
    output::Output,
    run::Ledger,
};
use crate::{
    Level, Trace, level,
    lock::Lock,
    time,
    trace::{ClockMethod, Loss, Names},
    warn::warn_once,
};

/// Intervals, in nanoseconds. Clocks part by up to a microsecond between two calibrations.
const CALIBRATE_EVERY: u64 = 10_000_000;
const BRACKET_EVERY: u64 = 1_000_000_000;
const STREAM_EVERY: u64 = 20_000_000;
/// The slots that may wait to be read before that is done unasked.
const MAX_BACKLOG: usize = 4096;
/// After this many deliveries of finished work the device is taken never to rest, and is read anyway.
const MAX_PUT_OFF: u32 = 4;

/// What a pump may do to the device.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Reach {
    /// Nothing that the host program could notice: safe on any thread, at any moment.
    Quiet,
    /// The same where nobody is held up, so a read may wait.
    Background,
    /// Submit work too, which only happens within one of the host program's own calls.
    Submit,
    /// Submit, and wait for the GPU.
    Wait,
}

pub(crate) struct Shared {
    pub id: u64,
    pub config: Config,
    pub max_sets: u32,
    announces: bool,
    pub driver: Box<dyn Driver>,
    pub ledger: Arc<Ledger>,
    pub inbox: Inbox,
    pub collector: Lock<Collector>,
    pub queues: Names,
    pub outlet: Outlet,
    pub streaming: AtomicBool,
    next_calibration: AtomicU64,
    next_bracket: AtomicU64,
    next_stream: AtomicU64,
}

impl Shared {
    pub fn new(driver: Box<dyn Driver>, queues: Names, config: Config) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(1);
        let facts = driver.facts();
        Self {
            id: NEXT_ID.fetch_add(1, Relaxed),
            max_sets: facts.max_sets,
            announces: driver.wants_announcements(),
            collector: Lock::new(Collector::new(&config, facts.period)),
            config,
            ledger: Ledger::new(&*driver),
            driver,
            inbox: Inbox::default(),
            queues,
            outlet: Outlet::default(),
            streaming: AtomicBool::new(false),
            next_calibration: AtomicU64::new(0),
            next_bracket: AtomicU64::new(0),
            next_stream: AtomicU64::new(0),
        }
    }

    #[inline]
    pub fn driver_as<D: Any>(&self) -> Option<&D> {
        (&*self.driver as &dyn Any).downcast_ref()
    }

    /// Costs nothing in builds with no second timing engine.
    #[inline]
    pub fn announces(&self) -> bool {
        cfg!(feature = "wgpu-profiler") && self.announces
    }

    pub fn pump(&self, reach: Reach) {
        self.driver.poll_quietly();
        self.calibrate();
        let may_submit = matches!(reach, Reach::Submit | Reach::Wait);
        let may_read = may_submit || !self.driver.facts().reads_submit;
        let may_wait = matches!(reach, Reach::Background | Reach::Wait);
        let would_wait = !may_wait && self.driver.read_would_wait(may_submit);
        let batch = {
            let mut collector = self.collector.lock();
            collector.ingest(&self.inbox);
            let is_due = !would_wait || collector.deliveries >= MAX_PUT_OFF;
            (may_read && is_due)
                .then(|| collector.take_batch())
                .flatten()
        };
        let read = batch.map(|batch| {
            self.inbox.backlog.store(0, Relaxed);
            let read = self.driver.read(&batch.queries);
            (batch, read)
        });
        let mut collector = self.collector.lock();
        if let Some((batch, read)) = read {
            collector.await_read(batch, read);
        }
        collector.apply_finished_reads();
        if collector.pending.results.collected.is_full() && !self.streaming.load(Relaxed) {
            warn_once!(
                "{} finished scopes have not been collected, so further ones are only counted; \
                 call Profiler::collect or see Config::max_pending_scopes",
                self.config.max_pending
            );
        }
        let streamed = collector
            .pending
            .results
            .streamed
            .as_mut()
            .map_or(0, |output| output.trace().len());
        drop(collector);
        self.outlet.offer(self, streamed);
    }

    /// Keeps slots, the clock and the sinks moving in a program that seldom collects.
    pub fn nudge(&self, reach: Reach) {
        // What can be done quietly, the sinks' thread does.
        let streams = reach != Reach::Quiet
            && self.streaming.load(Relaxed)
            && due(&self.next_stream, STREAM_EVERY);
        if streams || self.inbox.backlog.load(Relaxed) >= MAX_BACKLOG {
            self.pump(reach);
        } else {
            self.calibrate();
        }
    }

    pub fn poll(&self, wait: Option<Duration>) -> Progress {
        let progress = self.driver.poll(wait);
        if progress == Progress::DeviceLost {
            self.collector.lock().lose_device();
        }
        progress
    }

    /// Waits until all work submitted so far has its results.
    pub fn finish_submitted(&self, timeout: Duration) -> Result<(), FlushError> {
        if cfg!(target_family = "wasm") {
            return Err(FlushError::CannotWait);
        }
        let deadline = time::now().saturating_add(time::nanos(timeout));
        let wait = || {
            let left = deadline.checked_sub(time::now()).map(Duration::from_nanos);
            match left.map(|left| self.poll(Some(left))) {
                None | Some(Progress::TimedOut) => Err(FlushError::TimedOut(timeout)),
                Some(_) => Ok(()),
            }
        };
        wait()?;
        self.bracket();
        self.pump(Reach::Wait);
        // Another thread's poll may have taken tokens that it has yet to complete. They cannot be
        // told from those of unsubmitted work, so they get a moment and no more.
        if !self.collector.lock().pending.waiting.is_empty() {
            std::thread::sleep(Duration::from_millis(2));
            self.pump(Reach::Wait);
        }
        let last = self.collector.lock().next_batch;
        while !self.collector.lock().has_applied(last) {
            wait()?;
            self.pump(Reach::Quiet);
            // Another thread may be in the middle of a read.
            std::thread::yield_now();
        }
        Ok(())
    }

    /// Reads what has completed, before its queries are reset for another run of the same commands.
    #[cfg(has_ash)]
    pub fn read_completed(&self) {
        self.pump(Reach::Quiet);
        let (last, deadline) = (self.collector.lock().next_batch, time::now() + 100_000_000);
        while !self.collector.lock().has_applied(last) && time::now() < deadline {
            std::thread::yield_now();
        }
    }

    pub fn calibrate(&self) {
        if self.times()
            && due(&self.next_calibration, CALIBRATE_EVERY)
            && let Some(sample) = self.driver.calibrate()
        {
            self.collector
                .lock()
                .clock
                .add_sample(sample, ClockMethod::Calibrated);
        }
    }

    /// Blocks, so it is for moments when the queue is likely to be idle.
    pub fn bracket(&self) {
        if self.times()
            && self.collector.lock().clock.method() == ClockMethod::Bracketed
            && due(&self.next_bracket, BRACKET_EVERY)
            && let Some(sample) = self.driver.bracket()
        {
            self.collector
                .lock()
                .clock
                .add_sample(sample, ClockMethod::Bracketed);
        }
    }

    pub fn take_collected(&self) -> Trace {
        let mut collector = self.collector.lock();
        collector.pending.results.rolling.warn_if_full();
        self.describe(collector.pending.results.collected.take())
    }

    pub fn start_streaming(&self) {
        let output = || Output::new(self.config.max_pending, Loss::SinkBehind);
        self.collector
            .lock()
            .pending
            .results
            .streamed
            .get_or_insert_with(output);
        self.streaming.store(true, Relaxed);
    }

    pub fn take_streamed(&self) -> Option<Trace> {
        let mut collector = self.collector.lock();
        let output = collector.pending.results.streamed.as_mut()?;
        (!output.trace().is_blank()).then(|| self.describe(output.take()))
    }

    /// Ends every scope that is left, and takes the stream's tail.
    pub fn take_last_streamed(&self) -> Option<Trace> {
        self.pump(Reach::Background);
        self.collector.lock().pending.fail_all(time::now());
        self.take_streamed()
    }

    fn describe(&self, mut trace: Trace) -> Trace {
        trace.device = Some(self.driver.facts().info.clone());
        if !trace.is_blank() {
            trace.queues.clone_from(&self.queues);
        }
        trace
    }

    fn times(&self) -> bool {
        level() == Level::Timers && self.driver.facts().capabilities.pass_timers.is_available()
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        if *self.streaming.get_mut() {
            let last = self.take_last_streamed();
            self.outlet.close(last, self.config.flush_timeout);
        }
    }
}

/// True for one caller in each interval.
fn due(next: &AtomicU64, interval: u64) -> bool {
    let (now, planned) = (time::now(), next.load(Relaxed));
    now >= planned
        && next
            .compare_exchange(planned, now + interval, Relaxed, Relaxed)
            .is_ok()
}
