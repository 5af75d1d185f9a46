//! A wgpu device, as the profiler drives it.

use std::{sync::Arc, task::Poll, time::Duration};

use wgpu::{Backend, PipelineStatisticsTypes as Statistics};

use super::{
    compat,
    device::Description,
    engine::Engine,
    gpu::{AnyThread, Gpu, any_thread},
    padding::Padding,
    readback::{QueryRange, Readback},
    vulkan::HostQueries,
    wgpu,
};
use crate::{
    Config, Support, Timing,
    backend::{hardware, wgpu::budget::Share},
    current::LabelStyle,
    gpu::{
        Announcement, ClockSample, DeviceFacts, Driver, Execution, Progress, Queries, QueryKind,
        Read, SET_SIZE, Sets, Values,
    },
    hub::Token,
    time,
};

/// Who owns the queries, and how they are read.
enum Strategy {
    /// Our sets, resolved into a buffer through wgpu.
    Resolved,
    /// Our sets on a hooked device, reset and read from the host.
    Host(HostQueries),
    /// Another engine's sets. A hooked device still calibrates the clock.
    Engine(Arc<dyn Engine>, Option<HostQueries>),
}

pub struct WgpuDriver {
    strategy: Strategy,
    sets: Sets<AnyThread<wgpu::QuerySet>>,
    gpu: Arc<Gpu>,
    facts: DeviceFacts,
    style: LabelStyle,
    execution: Execution,
    max_views: u32,
    backend: Backend,
    reads_wait: bool,
    capture_target: usize,
    padding: AnyThread<Padding>,
    /// Dropped after the sets.
    budget: Share,
}

impl WgpuDriver {
    pub fn new(device: &wgpu::Device, queue: &wgpu::Queue, queue_id: u32, config: &Config) -> Self {
        let description = Description::of(device, None);
        let api = description.api();
        let max_sets = (config.max_query_sets).unwrap_or(hardware::default_max_sets(api));
        let host = HostQueries::new(device, max_sets, description.labels.is_available());
        let period = match host {
            Some(_) => description.raw_period,
            None => queue.get_timestamp_period(),
        };
        Self {
            sets: Sets::new(max_sets),
            gpu: Arc::new(Gpu::new(device, queue)),
            style: description.style,
            execution: Execution {
                queue: queue_id,
                valid_bits: description.valid_bits,
                submitted: None,
            },
            max_views: compat::max_views(device),
            backend: description.backend,
            reads_wait: description.reads_wait,
            capture_target: description.capture_target,
            padding: any_thread(Padding::new(hardware::skips_empty_passes(api))),
            budget: Share::new(api),
            facts: DeviceFacts {
                capabilities: description.capabilities(device.features(), host.as_ref(), config),
                info: Arc::new(description.info),
                period: period.into(),
                max_sets,
                reads_submit: host.is_none(),
                has_own_tree: false,
            },
            strategy: host.map_or(Strategy::Resolved, Strategy::Host),
        }
    }

    #[allow(dead_code, reason = "an engine is tied to one wgpu version")]
    pub fn with_engine(mut self, engine: Arc<dyn Engine>, name: &str) -> Self {
        let facts = &mut self.facts;
        Arc::make_mut(&mut facts.info).api += &format!(", timed by {name}");
        let own_queries_only = Support::no("another timing engine owns the queries");
        facts.capabilities.host_reset = own_queries_only;
        facts.capabilities.pipeline_statistics = own_queries_only;
        facts.reads_submit = false;
        facts.has_own_tree = true;
        self.reads_wait = false;
        self.strategy = match self.strategy {
            Strategy::Host(host) => Strategy::Engine(engine, Some(host)),
            _ => Strategy::Engine(engine, None),
        };
        self
    }

    #[inline]
    pub fn style(&self) -> LabelStyle {
        self.style
    }

    #[allow(dead_code, reason = "an engine is tied to one wgpu version")]
    pub fn execution(&self) -> Execution {
        self.execution
    }

    /// The most views that a render pass can have.
    #[inline]
    pub fn max_views(&self) -> u32 {
        self.max_views
    }

    #[inline]
    pub fn host_queries(&self) -> Option<&HostQueries> {
        match &self.strategy {
            Strategy::Host(host) => Some(host),
            _ => None,
        }
    }

    /// Has `write` record the timestamp that this slot stands for.
    #[inline(always)]
    pub fn timestamp(&self, slot: u32, in_pass: bool, mut write: impl FnMut(&wgpu::QuerySet, u32)) {
        if let Strategy::Engine(engine, _) = &self.strategy {
            engine.timestamp(slot, in_pass, &mut write);
        } else if let Some((set, index)) = self.sets.locate(QueryKind::Timestamp, slot) {
            write(set, index);
        }
    }

    /// The first of two queries for a pass's descriptor.
    pub fn pass_queries(&self, slot: u32) -> Option<(AnyThread<wgpu::QuerySet>, u32)> {
        if let Strategy::Engine(engine, _) = &self.strategy {
            let (set, index) = engine.pass_queries(slot)?;
            return Some((any_thread(set), index));
        }
        let (set, index) = self.sets.locate(QueryKind::Timestamp, slot)?;
        Some((set.clone(), index))
    }

    pub fn statistics_query(&self, slot: u32) -> Option<(&AnyThread<wgpu::QuerySet>, u32)> {
        self.sets.locate(QueryKind::Statistics, slot)
    }

    /// Takes the token of commands that have completed.
    pub fn complete(&self, token: Token) {
        match &self.strategy {
            Strategy::Engine(engine, _) => engine.hold(token),
            _ => token.complete(self.execution),
        }
    }

    fn create_resolvable_set(&self, kind: QueryKind) -> Option<wgpu::QuerySet> {
        let set = self.create_set(kind, SET_SIZE)?;
        // A failed submission completes its tokens too, and would have us resolve blank queries.
        if compat::RESOLVE_NEEDS_WRITTEN && self.backend == Backend::Vulkan {
            // Ends before starts, so that no pair can pass for a time.
            let order = (1..SET_SIZE).step_by(2).chain((0..SET_SIZE).step_by(2));
            let prime = || {
                self.gpu
                    .queue
                    .submit([self.write_blanks(&set, kind, order)])
            };
            compat::without_errors(&self.gpu.device, prime)?;
        }
        Some(set)
    }

    fn read_from_host(&self, host: &HostQueries, queries: &[Queries]) -> Values {
        let values = host.read(queries)?;
        let is_blank = !values.is_empty() && values.iter().all(Option::is_none);
        if is_blank && self.gpu.is_lost() {
            return Err(Timing::DeviceLost);
        }
        Ok(values)
    }

    fn start_readback(&self, queries: &[Queries]) -> Result<Readback, Timing> {
        let mut ranges = Vec::with_capacity(queries.len());
        for queries in queries {
            let located = self.sets.locate(queries.kind, queries.slots.start);
            let (set, first) = located.ok_or(Timing::Unreadable)?;
            ranges.push(QueryRange {
                set,
                queries: first..first + queries.slots.len() as u32,
                values: queries.values(),
            });
        }
        Readback::start(&self.gpu, &ranges)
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
                self.padding.add_to(&mut pass, &self.gpu.device);
            }
        }
        encoder.finish()
    }
}

impl Driver for WgpuDriver {
    #[inline]
    fn facts(&self) -> &DeviceFacts {
        &self.facts
    }

    fn announce(&self, scope: Announcement<'_>) {
        if let Strategy::Engine(engine, _) = &self.strategy {
            engine.announce(scope);
        }
    }

    fn add_set(&self, kind: QueryKind, index: u32) -> Result<(), Timing> {
        let set = match &self.strategy {
            Strategy::Resolved => {
                let create = || self.create_resolvable_set(kind);
                self.budget.make_set(create)?.ok_or(Timing::OutOfQueries)
            }
            Strategy::Host(host) => host.adopt(kind, index, || self.create_set(kind, SET_SIZE)),
            Strategy::Engine(..) => return Ok(()),
        };
        // A lost device hands out invalid sets without an error.
        if self.gpu.is_lost() {
            return Err(Timing::DeviceLost);
        }
        self.sets.insert(kind, index, any_thread(set?));
        Ok(())
    }

    fn needed_by_commands(&self) -> Option<Arc<dyn Send + Sync>> {
        self.host_queries().map(HostQueries::needed_by_commands)
    }

    fn reset(&self, queries: &Queries) {
        if let Some(host) = self.host_queries() {
            host.reset(queries);
        }
    }

    fn poll(&self, wait: Option<Duration>) -> Progress {
        self.gpu.poll(wait).err().unwrap_or(Progress::Done)
    }

    fn release_submitted(&self) {
        self.poll(Some(Duration::from_secs(10)));
    }

    #[cfg(target_family = "wasm")]
    fn drop_when_idle(&self, signal: Box<dyn Send>) {
        if self.backend == Backend::BrowserWebGpu {
            self.gpu.queue.on_submitted_work_done(|| drop(signal));
        }
    }

    fn read_would_wait(&self, may_poll: bool) -> bool {
        let is_busy = |status: wgpu::PollStatus| !status.is_queue_empty();
        self.reads_wait && (!may_poll || self.gpu.poll(None).is_ok_and(is_busy))
    }

    fn read(&self, queries: &[Queries]) -> Box<dyn Read> {
        // A lost device reports its work as done, and here no timestamp would tell otherwise.
        if !self.facts.capabilities.pass_timers.is_available() && self.gpu.is_lost() {
            return Box::new(Values::Err(Timing::DeviceLost));
        }
        match &self.strategy {
            Strategy::Engine(engine, _) => Box::new(engine.read(queries)),
            Strategy::Host(host) => Box::new(self.read_from_host(host, queries)),
            Strategy::Resolved if queries.is_empty() => Box::new(Values::Ok(Vec::new())),
            Strategy::Resolved => match self.start_readback(queries) {
                Ok(readback) => Box::new(readback),
                Err(reason) => Box::new(Values::Err(reason)),
            },
        }
    }

    fn shares_sets(&self) -> bool {
        self.budget.is_limited()
    }

    fn capture_target(&self) -> usize {
        self.capture_target
    }

    fn calibrate(&self) -> Option<ClockSample> {
        match &self.strategy {
            Strategy::Host(host) | Strategy::Engine(_, Some(host)) => {
                host.calibrate(self.execution.valid_bits)
            }
            _ => None,
        }
    }

    fn bracket(&self) -> Option<ClockSample> {
        const TRIES: u32 = 3;
        const PATIENCE: Option<Duration> = Some(Duration::from_millis(25));
        // wgpu may normalise what it resolves, but not what is read directly.
        let same_ticks = f64::from(self.gpu.queue.get_timestamp_period()) == self.facts.period;
        if cfg!(target_family = "wasm") || !same_ticks || self.poll(PATIENCE) != Progress::Done {
            return None;
        }
        let _permit = self.budget.borrow()?;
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
            if self.poll(PATIENCE) != Progress::Done {
                return None;
            }
            windows.push((earliest, time::now()));
        }
        let all = QueryRange {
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
