//! A wgpu device, as the profiler drives it.

use std::{sync::Arc, task::Poll, time::Duration};

use wgpu::{Backend, PipelineStatisticsTypes as Statistics};

#[cfg(wgpu_vulkan)]
use super::vulkan::Direct;
use super::{
    compat,
    device::Description,
    engine::Engine,
    gpu::{AnyThread, Gpu, any_thread},
    readback::{Readback, Stretch},
    wgpu,
};
#[cfg(wgpu_vulkan)]
use crate::backend::vulkan::host;
use crate::{
    Config, Support, Timing,
    backend::sets::Sets,
    profiler::{
        awaiting::Signal,
        driver::{
            Announcement, ClockSample, DeviceFacts, Driver, Progress, Queries, QueryKind, Read,
            Values,
        },
        run::Execution,
        slots::SET_SIZE,
    },
    recorder::LabelStyle,
    time,
};

pub struct WgpuDriver {
    #[cfg(wgpu_vulkan)]
    pub direct: Option<Direct>,
    pub sets: Sets<AnyThread<wgpu::QuerySet>>,
    /// With one, there are no `sets`.
    pub engine: Option<Arc<dyn Engine>>,
    gpu: Arc<Gpu>,
    pub facts: DeviceFacts,
    pub style: LabelStyle,
    pub execution: Execution,
    /// The most views that a render pass can have.
    pub max_views: u32,
    backend: Backend,
    reads_wait: bool,
}

impl WgpuDriver {
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue, queue_id: u32, config: &Config) -> Self {
        let description = Description::of(device, None);
        let is_scarce = matches!(description.backend, Backend::Metal | Backend::BrowserWebGpu);
        let max_sets = config
            .max_query_sets
            .unwrap_or(if is_scarce { 16 } else { 64 });
        #[cfg(wgpu_vulkan)]
        let direct = Direct::new(device, max_sets, description.labels.is_available());
        #[cfg(wgpu_vulkan)]
        let reach = direct
            .as_ref()
            .map(|direct| (direct.can_calibrate(), description.raw_period));
        #[cfg(not(wgpu_vulkan))]
        let reach = None::<(bool, f32)>;
        // A submission would not help: there it waits for the one before it.
        #[cfg(wgpu_vulkan)]
        let reads_wait =
            description.backend == Backend::Vulkan && host::reading_waits(&description.info);
        #[cfg(not(wgpu_vulkan))]
        let reads_wait = false;
        let (calibrates, period) = reach.unzip();
        Self {
            #[cfg(wgpu_vulkan)]
            direct,
            sets: Sets::new(max_sets),
            engine: None,
            gpu: Arc::new(Gpu::new(device, queue)),
            style: description.style,
            execution: Execution {
                queue: queue_id,
                valid_bits: description.valid_bits,
                submitted: 0,
            },
            max_views: compat::max_views(device),
            backend: description.backend,
            reads_wait,
            facts: DeviceFacts {
                capabilities: description.capabilities(device.features(), calibrates, config),
                info: Arc::new(description.info),
                period: period
                    .unwrap_or_else(|| queue.get_timestamp_period())
                    .into(),
                max_sets,
                reads_submit: reach.is_none(),
            },
        }
    }

    #[allow(dead_code, reason = "an engine is tied to one wgpu version")]
    pub fn use_engine(&mut self, engine: Arc<dyn Engine>, name: &str) {
        let facts = &mut self.facts;
        Arc::make_mut(&mut facts.info).api += &format!(", timed by {name}");
        let own_queries_only = Support::no("another timing engine owns the queries");
        facts.capabilities.host_reset = own_queries_only;
        facts.capabilities.pipeline_statistics = own_queries_only;
        facts.reads_submit = false;
        self.engine = Some(engine);
    }

    fn create_set(&self, kind: QueryKind, count: u32) -> Option<wgpu::QuerySet> {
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
        compat::without_errors(&self.gpu.device, || {
            self.gpu.device.create_query_set(&descriptor)
        })
    }

    /// Records commands that write these queries in order, with no work in between.
    fn write_blanks(
        &self,
        set: &wgpu::QuerySet,
        kind: QueryKind,
        queries: impl Iterator<Item = u32>,
    ) -> wgpu::CommandBuffer {
        let mut encoder = self
            .gpu
            .device
            .create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
        if kind == QueryKind::Statistics {
            let mut pass = encoder.begin_compute_pass(&wgpu::ComputePassDescriptor::default());
            for query in queries {
                pass.begin_pipeline_statistics_query(set, query);
                pass.end_pipeline_statistics_query();
            }
        } else if self.facts.capabilities.encoder_timers.is_available() {
            queries.for_each(|query| encoder.write_timestamp(set, query));
        } else {
            // A pass each, since wgpu resets all that lies between a pass's two queries.
            for query in queries {
                let timestamp_writes = Some(wgpu::ComputePassTimestampWrites {
                    query_set: set,
                    beginning_of_pass_write_index: Some(query),
                    end_of_pass_write_index: None,
                });
                encoder.begin_compute_pass(&wgpu::ComputePassDescriptor {
                    label: None,
                    timestamp_writes,
                });
            }
        }
        encoder.finish()
    }
}

impl Driver for WgpuDriver {
    fn facts(&self) -> &DeviceFacts {
        &self.facts
    }

    fn wants_announcements(&self) -> bool {
        self.engine.is_some()
    }

    fn announce(&self, scope: Announcement<'_>) {
        if let Some(engine) = &self.engine {
            engine.announce(scope);
        }
    }

    fn add_set(&self, kind: QueryKind, index: u32) -> Result<(), Timing> {
        if self.engine.is_some() {
            return Ok(());
        }
        let create = || self.create_set(kind, SET_SIZE);
        let plain = || {
            let set = create().ok_or(Timing::OutOfQueries)?;
            // A failed submission completes its tokens too, and would have us resolve blank queries.
            if compat::RESOLVE_NEEDS_WRITTEN && self.backend == Backend::Vulkan {
                // Ends before starts, so that no pair can pass for a time.
                let order = (1..SET_SIZE).step_by(2).chain((0..SET_SIZE).step_by(2));
                let prime = || (self.gpu.queue).submit([self.write_blanks(&set, kind, order)]);
                compat::without_errors(&self.gpu.device, prime).ok_or(Timing::OutOfQueries)?;
            }
            Ok(set)
        };
        #[cfg(wgpu_vulkan)]
        let set = self
            .direct
            .as_ref()
            .map_or_else(plain, |direct| direct.adopt(kind, index, create));
        #[cfg(not(wgpu_vulkan))]
        let set = plain();
        // A lost device hands out invalid sets without an error.
        if self.gpu.is_lost() {
            return Err(Timing::DeviceLost);
        }
        self.sets.insert(kind, index, any_thread(set?));
        Ok(())
    }

    #[cfg(wgpu_vulkan)]
    fn needed_by_commands(&self) -> Option<Arc<dyn Send + Sync>> {
        Some(self.direct.as_ref()?.owned.clone())
    }

    #[cfg(wgpu_vulkan)]
    fn reset(&self, queries: &Queries) {
        self.direct.as_ref().inspect(|direct| direct.reset(queries));
    }

    fn poll(&self, wait: Option<Duration>) -> Progress {
        self.gpu.poll(wait).err().unwrap_or(Progress::Done)
    }

    fn release_submitted(&self) {
        self.poll(Some(Duration::from_secs(10)));
    }

    fn drop_when_idle(&self, signal: Signal) {
        if self.backend == Backend::BrowserWebGpu {
            self.gpu.queue.on_submitted_work_done(|| drop(signal));
        }
    }

    fn read_would_wait(&self, may_poll: bool) -> bool {
        let is_busy = |status: wgpu::PollStatus| !status.is_queue_empty();
        self.reads_wait
            && self.engine.is_none()
            && (!may_poll || self.gpu.poll(None).is_ok_and(is_busy))
    }

    fn read(&self, queries: &[Queries]) -> Box<dyn Read> {
        // A lost device reports its work as done, and here no timestamp would tell otherwise.
        if !self.facts.capabilities.pass_timers.is_available() && self.gpu.is_lost() {
            return Box::new(Values::Err(Timing::DeviceLost));
        }
        if let Some(engine) = &self.engine {
            return Box::new(engine.read(queries));
        }
        #[cfg(wgpu_vulkan)]
        if let Some(direct) = &self.direct {
            let values = direct.read(queries);
            let is_blank = values
                .as_ref()
                .is_ok_and(|values| values.iter().all(Option::is_none));
            let is_lost = is_blank && !queries.is_empty() && self.gpu.is_lost();
            return Box::new(if is_lost {
                Err(Timing::DeviceLost)
            } else {
                values
            });
        }
        let locate = |queries: &Queries| {
            let (set, first) = self.sets.locate(queries.kind, queries.slots.start)?;
            Some(Stretch {
                set,
                queries: first..first + queries.slots.len() as u32,
                values: queries.values(),
            })
        };
        let stretches: Option<Vec<_>> = queries.iter().map(locate).collect();
        match stretches.ok_or(Timing::Unreadable) {
            Ok(stretches) if stretches.is_empty() => Box::new(Values::Ok(Vec::new())),
            stretches => {
                match stretches.and_then(|stretches| Readback::start(&self.gpu, &stretches)) {
                    Ok(readback) => Box::new(readback),
                    Err(reason) => Box::new(Values::Err(reason)),
                }
            }
        }
    }

    #[cfg(wgpu_vulkan)]
    fn calibrate(&self) -> Option<ClockSample> {
        self.direct.as_ref()?.calibrate(self.execution.valid_bits)
    }

    fn bracket(&self) -> Option<ClockSample> {
        const TRIES: u32 = 3;
        const PATIENCE: Option<Duration> = Some(Duration::from_millis(25));
        // wgpu may normalise what it resolves, but not what is read directly.
        let same_ticks = f64::from(self.gpu.queue.get_timestamp_period()) == self.facts.period;
        if cfg!(target_family = "wasm") || !same_ticks || self.poll(PATIENCE) != Progress::Done {
            return None;
        }
        let set = self.create_set(QueryKind::Timestamp, 2 * TRIES)?;
        let mut windows = Vec::new();
        for attempt in 0..TRIES {
            let earliest = compat::without_errors(&self.gpu.device, || {
                let commands =
                    self.write_blanks(&set, QueryKind::Timestamp, 2 * attempt..2 * attempt + 2);
                let earliest = time::now();
                self.gpu.queue.submit([commands]);
                earliest
            })?;
            (self.poll(PATIENCE) == Progress::Done).then_some(())?;
            windows.push((earliest, time::now()));
        }
        let all = Stretch {
            set: &set,
            queries: 0..2 * TRIES,
            values: 2 * TRIES as usize,
        };
        let mut readback = Readback::start(&self.gpu, &[all]).ok()?;
        self.poll(PATIENCE);
        let Poll::Ready(Ok(ticks)) = readback.poll() else {
            return None;
        };
        let samples =
            ticks
                .into_iter()
                .step_by(2)
                .zip(windows)
                .filter_map(|(tick, (earliest, latest))| {
                    Some(ClockSample {
                        tick: tick?,
                        valid_bits: self.execution.valid_bits,
                        earliest,
                        latest,
                    })
                });
        samples.min_by_key(|sample| sample.latest - sample.earliest)
    }
}
