//! Turns the core's timestamps into wgpu-profiler's queries.

use std::{collections::VecDeque, sync::Arc};

use wgpu_30 as wgpu;
use wgpu_profiler::{GpuProfiler, GpuProfilerQuery, ProfilerCommandRecorder};

use super::{
    frame::{Frame, Tag},
    slots::SlotTicks,
};
use crate::{
    Timing,
    backend::wgpu::v30::each::{
        engine::Engine,
        gpu::{AnyThread, any_thread},
    },
    gpu::{Announcement, Execution, Queries, Values},
    hub::Token,
    lock::Lock,
    warn::warn_once,
};

pub struct State {
    /// A second handle, given up whenever the owner needs the profiler to itself.
    pub profiler: Option<Arc<GpuProfiler>>,
    /// `begin_pass_query` asks for an encoder, though it records nothing.
    idle_encoder: wgpu::CommandEncoder,
    pub current: Frame,
    /// Ended frames, oldest first.
    pub pending: VecDeque<Frame>,
    pub slots: SlotTicks,
    pub open_queries: usize,
    pub has_unresolved: bool,
}

impl State {
    pub fn shared(
        profiler: Arc<GpuProfiler>,
        device: &wgpu::Device,
        execution: Execution,
    ) -> Arc<Lock<AnyThread<Self>>> {
        Arc::new(Lock::new(any_thread(Self {
            profiler: Some(profiler),
            idle_encoder: device.create_command_encoder(&Default::default()),
            current: Frame::new(0),
            pending: VecDeque::new(),
            slots: SlotTicks::new(execution),
            open_queries: 0,
            has_unresolved: false,
        })))
    }

    /// wgpu-profiler refuses to end a frame while a query is open.
    pub fn cut_open_queries(&mut self, profiler: &GpuProfiler) {
        if std::mem::take(&mut self.open_queries) == 0 {
            return;
        }
        warn_once!(
            "a scope on an encoder or a pass was still open at WgpuProfiler::end_frame, so it gets \
             no time"
        );
        let timers = self.current.timers().rev();
        for query in timers.filter_map(|timer| timer.open_query.take()) {
            end_unwritten(profiler, query);
        }
    }

    /// For a frame whose results will never come.
    pub fn give_up(&mut self, mut frame: Frame) {
        for timer in frame.timers() {
            self.slots.fill(timer, Err(Timing::Unreadable));
        }
        self.slots.release();
    }

    pub fn next_frame(&mut self) -> Frame {
        let next = Frame::new(self.current.number + 1);
        std::mem::replace(&mut self.current, next)
    }

    /// The profiler, the slot's scope in the current frame, and whether the slot is that one's end.
    fn find(&self, slot: u32) -> Option<(Arc<GpuProfiler>, usize, bool)> {
        let slot = self
            .slots
            .get(slot)
            .filter(|slot| slot.frame == self.current.number)?;
        Some((self.profiler.clone()?, slot.scope, slot.is_end))
    }

    /// An unlabelled pass goes by the name of the scope around it.
    fn name(&self, scope: usize) -> String {
        let name = self
            .current
            .lineage(scope)
            .find_map(|scope| scope.name.clone());
        name.unwrap_or_default()
    }

    /// Tracy needs the times in the order that a tree gives them.
    fn adopt(&mut self, scope: usize, query: GpuProfilerQuery) -> GpuProfilerQuery {
        self.has_unresolved = true;
        let parent = self
            .current
            .lineage(scope)
            .find_map(|scope| scope.timer.as_ref()?.open_query.as_ref());
        let mut query = query.with_parent(parent);
        query.label = Tag::Scope(scope).label();
        query
    }

    fn timestamp(&mut self, slot: u32, recorder: &mut Timestamps<'_>) {
        let Some((profiler, scope, is_end)) = self.find(slot) else {
            return;
        };
        if !is_end {
            let query = self.adopt(scope, profiler.begin_query(self.name(scope), recorder));
            if let Some(timer) = &mut self.current.scopes[scope].timer {
                timer.open_query = Some(query);
                self.open_queries += 1;
            }
        } else if let Some(timer) = &mut self.current.scopes[scope].timer
            && let Some(query) = timer.open_query.take()
        {
            profiler.end_query(recorder, query);
            timer.is_whole = true;
            self.open_queries -= 1;
        }
    }

    /// Nobody sees a pass end, so its query ends at once. The pass writes both timestamps itself.
    fn pass_queries(&mut self, slot: u32) -> Option<(wgpu::QuerySet, u32)> {
        let (profiler, scope, _) = self.find(slot)?;
        let query = profiler.begin_pass_query(self.name(scope), &mut self.idle_encoder);
        let queries = query.compute_pass_timestamp_writes().and_then(|writes| {
            Some((
                writes.query_set.clone(),
                writes.beginning_of_pass_write_index?,
            ))
        });
        end_unwritten(&profiler, self.adopt(scope, query));
        self.current.scopes[scope].timer.as_mut()?.is_whole = true;
        queries
    }

    fn announce(&mut self, scope: Announcement<'_>) {
        let index = self.current.note(scope);
        if let Some(timer) = &self.current.scopes[index].timer {
            self.slots.assign(timer, self.current.number, index);
        }
        if self.profiler.is_none() {
            // Not kept, since no frame may ever end again.
            let frame = self.next_frame();
            self.give_up(frame);
        }
    }
}

impl Engine for Lock<AnyThread<State>> {
    fn announce(&self, scope: Announcement<'_>) {
        self.lock().announce(scope);
    }

    fn timestamp(&self, slot: u32, in_pass: bool, write: &mut dyn FnMut(&wgpu::QuerySet, u32)) {
        self.lock()
            .timestamp(slot, &mut Timestamps { in_pass, write });
    }

    fn pass_queries(&self, slot: u32) -> Option<(wgpu::QuerySet, u32)> {
        self.lock().pass_queries(slot)
    }

    fn take_completed(&self, token: Token) {
        self.lock().slots.take_completed(token);
    }

    fn read(&self, queries: &[Queries]) -> Values {
        self.lock().slots.read(queries)
    }
}

/// Adds a query that takes no timestamps and no Tracy zone, and only carries the frame's number.
pub fn number_frame(profiler: &mut GpuProfiler, number: u64) {
    let set_timers = |profiler: &mut GpuProfiler, enabled| {
        let mut settings = profiler.settings().clone();
        let before = std::mem::replace(&mut settings.enable_timer_queries, enabled);
        // Settings that were valid stay so.
        let _ = profiler.change_settings(settings);
        before
    };
    let before = set_timers(profiler, false);
    let mut nothing = Timestamps {
        in_pass: false,
        write: &mut |_, _| {},
    };
    let query = profiler.begin_query(Tag::Frame(number).label(), &mut nothing);
    end_unwritten(profiler, query);
    set_timers(profiler, before);
}

fn end_unwritten(profiler: &GpuProfiler, query: GpuProfilerQuery) {
    let mut nothing = Timestamps {
        in_pass: false,
        write: &mut |_, _| {},
    };
    profiler.end_query(&mut nothing, query);
}

/// A recorder that takes timestamps only: the core writes the labels, which have colours.
struct Timestamps<'a> {
    in_pass: bool,
    write: &'a mut dyn FnMut(&wgpu::QuerySet, u32),
}

impl ProfilerCommandRecorder for Timestamps<'_> {
    fn is_pass(&self) -> bool {
        self.in_pass
    }

    fn write_timestamp(&mut self, set: &wgpu::QuerySet, index: u32) {
        (self.write)(set, index);
    }

    fn push_debug_group(&mut self, _: &str) {}

    fn pop_debug_group(&mut self) {}
}
