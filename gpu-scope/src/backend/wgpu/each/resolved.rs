//! Queries that go through wgpu: in its query sets, and resolved into a buffer.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use wgpu::PipelineStatisticsTypes as Statistics;

use super::{
    compat,
    gpu::{AnyThread, Gpu, any_thread},
    readback::{QueryRange, Readback},
    wgpu,
};
use crate::{
    Timing, critical,
    gpu::{Queries, QueryKind, SET_SIZE, Sets},
};

pub struct Resolved {
    sets: Sets<AnyThread<wgpu::QuerySet>>,
    gpu: Arc<Gpu>,
    is_vulkan: bool,
    has_encoder_timers: bool,
    has_timed_passes: AtomicBool,
}

impl Resolved {
    pub fn new(gpu: &Arc<Gpu>, max_sets: u32, is_vulkan: bool, has_encoder_timers: bool) -> Self {
        Self {
            gpu: gpu.clone(),
            sets: Sets::new(max_sets),
            is_vulkan,
            has_encoder_timers,
            has_timed_passes: AtomicBool::new(false),
        }
    }

    /// The set that holds this slot, and the slot's index in it.
    #[inline]
    pub fn locate(&self, kind: QueryKind, slot: u32) -> Option<(&AnyThread<wgpu::QuerySet>, u32)> {
        self.sets.locate(kind, slot)
    }

    /// Whether the set is first written by a submission. A failed submission completes its tokens too,
    /// and would otherwise have us resolve blank queries. From version 30 wgpu skips those, unless the
    /// submission had valid command buffers too: so rare that only the set made at the start is worth it.
    pub fn primes(&self, kind: QueryKind, index: u32) -> bool {
        let is_first = kind == QueryKind::Timestamp && index == 0;
        self.is_vulkan && (compat::RESOLVE_NEEDS_WRITTEN || is_first)
    }

    pub fn add_set(&self, kind: QueryKind, index: u32) -> Result<(), Timing> {
        if self.locate(kind, index * SET_SIZE).is_some() {
            return Ok(());
        }
        let create = || create_set(&self.gpu, kind, SET_SIZE);
        let set = self
            .gpu
            .budget
            .make_set(create)?
            .ok_or(Timing::OutOfQueries)?;
        if self.primes(kind, index) {
            // Ends before starts, so that no pair can pass for a time.
            let order = (1..SET_SIZE).step_by(2).chain((0..SET_SIZE).step_by(2));
            let blanks = write_blanks(&self.gpu, &set, kind, order, self.has_encoder_timers);
            let (blanks, gpu) = (blanks.ok_or(Timing::OutOfQueries)?, self.gpu.clone());
            critical::later(move || _ = gpu.queue.submit([blanks]));
        }
        self.sets.insert(kind, index, any_thread(set));
        Ok(())
    }

    pub fn read(&self, queries: &[Queries]) -> Result<Readback, Timing> {
        let mut ranges = Vec::with_capacity(queries.len());
        for queries in queries {
            let located = self.locate(queries.kind, queries.slots.start);
            let (set, first) = located.ok_or(Timing::Unreadable)?;
            ranges.push(QueryRange {
                set,
                queries: first..first + queries.slots.len() as u32,
                values: queries.values(),
            });
        }
        Readback::start(&self.gpu, &ranges)
    }

    /// Says that a query has gone into a pass's descriptor. Only those are written late.
    pub fn note_timed_pass(&self) {
        self.has_timed_passes.store(true, Relaxed);
    }

    /// Leaks the sets, and with them the device, if wgpu may yet write to them without knowing it.
    pub fn keep_if_stale_writes_can_come(&self) {
        if compat::WRITES_STALE_TIMESTAMPS && self.is_vulkan && self.has_timed_passes.load(Relaxed)
        {
            for set in self.sets.iter() {
                std::mem::forget(set.clone());
            }
        }
    }
}

pub fn create_set(gpu: &Gpu, kind: QueryKind, count: u32) -> Option<wgpu::QuerySet> {
    let ty = match kind {
        QueryKind::Timestamp => wgpu::QueryType::Timestamp,
        QueryKind::Statistics => wgpu::QueryType::PipelineStatistics(
            Statistics::VERTEX_SHADER_INVOCATIONS
                | Statistics::FRAGMENT_SHADER_INVOCATIONS
                | Statistics::COMPUTE_SHADER_INVOCATIONS,
        ),
    };
    let descriptor = wgpu::QuerySetDescriptor {
        label: Some("gpu-scope"),
        ty,
        count,
    };
    compat::without_errors(&gpu.device, || gpu.device.create_query_set(&descriptor))
}

/// Commands that write these queries in order, with no work in between.
pub fn write_blanks(
    gpu: &Gpu,
    set: &wgpu::QuerySet,
    kind: QueryKind,
    queries: impl Iterator<Item = u32>,
    has_encoder_timers: bool,
) -> Option<wgpu::CommandBuffer> {
    compat::without_errors(&gpu.device, || {
        let mut encoder = gpu.device.create_command_encoder(&Default::default());
        if kind == QueryKind::Statistics {
            let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor::default());
            for query in queries {
                pass.begin_pipeline_statistics_query(set, query);
                pass.end_pipeline_statistics_query();
            }
        } else if has_encoder_timers {
            for query in queries {
                encoder.write_timestamp(set, query);
            }
        } else {
            // A pass each, since wgpu resets all that lies between a pass's two queries.
            for query in queries {
                let timestamp_writes = Some(wgpu::ComputePassTimestampWrites {
                    query_set: set,
                    beginning_of_pass_write_index: Some(query),
                    end_of_pass_write_index: None,
                });
                let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
                    label: None,
                    timestamp_writes,
                });
                gpu.idle_dispatch.add_to(&mut pass, &gpu.device);
            }
        }
        encoder.finish()
    })
}
