//! Scopes on wgpu's queue, which hold all that is submitted while they are open.
//!
//! A tracker sees those submissions by itself. Without one, each end of the scope is a timestamp in
//! a submission of our own. The two are one run, whose token waits in the open scope and then goes
//! with the second, so that neither slot is read before both have been written.

use std::{
    iter,
    panic::{AssertUnwindSafe, catch_unwind, resume_unwind},
    sync::atomic::{AtomicU64, Ordering::Relaxed},
};

use super::{driver::WgpuDriver, gpu::Gpu, recorders::Watch, resolved::write_blanks, wgpu};
use crate::{
    RawRecorder, Recorder, Scope, Timing,
    api::recorder::Sealed,
    critical::{self, Critical},
    current::{self, Commands, GroupCommands, Key, Opened, Place},
    expansion::queues::Queue,
    gpu::{Driver, QueryKind},
    hub::{Hub, Token},
    level,
};

impl Queue for wgpu::Queue {
    fn open(&self, scope: &mut Scope, opened: &mut Opened) {
        let Some(hub) = current::profiler_for(&scope.options) else {
            return scope.open_group(opened);
        };
        let commands = QueueCommands::opening(self, &hub);
        // Another profiler may be installed meanwhile, which the choice would not hold for.
        scope.options.hub = Some(hub);
        // Its end needs no recorder, so it always comes.
        scope.options.is_detached = false;
        match commands {
            Ok(mut commands) => {
                let _submits_at_end = Critical::begin();
                scope.open(&mut commands, opened);
                *opened.kept = commands.token.map(|token| Box::new(token) as _);
            }
            Err(reason) => scope.open_group_because(reason, opened),
        }
    }

    fn close(opened: &mut Opened) {
        let token = opened.kept.take().and_then(|kept| kept.downcast().ok());
        let mut commands = QueueCommands {
            run_key: None,
            token: token.map(|token| *token),
            is_closing: true,
        };
        let _submits_at_end = Critical::begin();
        current::close(&mut commands, opened);
        // The scope got no slots, so there is nothing to wait for.
        if let Some(token) = commands.token
            && let Some(hub) = token.hub()
            && let Some(driver) = hub.driver_as::<WgpuDriver>()
        {
            driver.complete(token);
        }
    }
}

/// One end of a scope on the profiler's own queue. wgpu has no labels there.
struct QueueCommands {
    /// `None` if the scope is to start no run.
    run_key: Option<Key>,
    token: Option<Token>,
    is_closing: bool,
}

impl QueueCommands {
    /// Fails with the reason of the grouping scope that stands in.
    fn opening(queue: &wgpu::Queue, hub: &Hub) -> Result<Self, Timing> {
        // Scopes on a queue end one by one, so no two share a run.
        static NEXT_RUN: AtomicU64 = AtomicU64::new(0);

        let gpu = hub.driver_as::<WgpuDriver>().and_then(WgpuDriver::gpu);
        if !gpu.is_some_and(|gpu| is_same(queue, &gpu.queue)) {
            return Err(Timing::OtherDevice);
        }
        let facts = hub.facts();
        let has_timers = facts.capabilities.pass_timers.is_available() && level().has_timers();
        if facts.has_own_tree || !(facts.is_tracked || has_timers) {
            return Err(Timing::NothingTimed);
        }
        Ok(Self {
            run_key: (!facts.is_tracked).then(|| Key(NEXT_RUN.fetch_add(1, Relaxed))),
            token: None,
            is_closing: false,
        })
    }
}

impl Commands for QueueCommands {
    type Driver = WgpuDriver;

    fn place(&self) -> Place {
        Place::Queue(Key::ONLY_QUEUE)
    }

    fn run_key(&self) -> Option<Key> {
        self.run_key
    }

    fn timestamp_slots(&self, _: &WgpuDriver, _: Option<bool>) -> Result<u32, Timing> {
        Ok(1)
    }

    fn write_timestamp(&mut self, driver: &WgpuDriver, slot: u32) {
        // With no token the first timestamp has failed, and the slots may be another scope's.
        let Some(token) = self.token.take() else {
            return;
        };
        let is_forked = token.hub().is_some_and(|hub| hub.is_forked());
        let Some(gpu) = driver.gpu().filter(|_| !is_forked) else {
            return token.fail(Timing::Unclosed);
        };
        let Some(commands) = record_timestamp(driver, &gpu, slot) else {
            return token.fail(gpu.failure());
        };
        if self.is_closing {
            let watch = Watch(Some(token));
            commands.on_submitted_work_done(move || watch.complete());
        } else {
            self.token = Some(token);
        }
        critical::later(move || submit(&gpu, commands));
    }

    /// A capture's token is dropped, as by a grouping scope.
    fn watch(&mut self, token: Token) {
        if token.run().is_some() {
            self.token = Some(token);
        }
    }
}

fn record_timestamp(driver: &WgpuDriver, gpu: &Gpu, slot: u32) -> Option<wgpu::CommandBuffer> {
    let mut query = None;
    driver.timestamp(slot, false, |set, index| query = Some((set.clone(), index)));
    let (set, index) = query?;
    let on_encoder = driver.facts().capabilities.encoder_timers.is_available();
    write_blanks(
        gpu,
        &set,
        QueryKind::Timestamp,
        iter::once(index),
        on_encoder,
    )
}

/// wgpu puts the pending `write_buffer`s first, so they come before the timestamp.
fn submit(gpu: &Gpu, commands: wgpu::CommandBuffer) {
    let submitted = catch_unwind(AssertUnwindSafe(|| gpu.queue.submit([commands])));
    // A callback's panic on top of the one that ends the scope would abort the program.
    if let Err(callback_panic) = submitted
        && !std::thread::panicking()
    {
        resume_unwind(callback_panic);
    }
}

/// Before version 31 wgpu compares numbers, which each of its instances gives out by itself.
fn is_same(queue: &wgpu::Queue, other: &wgpu::Queue) -> bool {
    #[cfg(not(target_family = "wasm"))]
    if super::identity::queue_address(queue) != super::identity::queue_address(other) {
        return false;
    }
    queue == other
}

/// Not on the queue itself, or the attribute would choose a parameter that is `&mut` to one.
#[diagnostic::do_not_recommend]
impl Recorder for &wgpu::Queue {
    type Raw = Self;

    #[inline]
    fn raw_recorder(&mut self) -> &mut Self {
        self
    }
}

impl RawRecorder for &wgpu::Queue {}

impl Sealed for &wgpu::Queue {
    fn open_scope(&mut self, scope: &mut Scope, opened: &mut Opened) {
        wgpu::Queue::open(self, scope, opened);
    }

    fn close_scope(&mut self, opened: &mut Opened) {
        wgpu::Queue::close(opened);
    }

    fn insert_marker(&mut self, scope: &mut Scope) {
        scope.insert(&mut GroupCommands(None));
    }
}
