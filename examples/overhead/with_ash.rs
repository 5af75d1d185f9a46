//! Frames on raw Vulkan. The scopes are empty: it is their own cost that is measured.

use std::fmt;

use anyhow::{Context as _, Result, ensure};
use ash::{ext::debug_utils, vk};
use gpu_scope::{Level, gpu_scope};

use crate::{cost::Cost, rounds::Rounds, vulkan_context::Context};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contender {
    Nothing,
    ByHand,
    Timers,
    Labels,
    Off,
}

impl fmt::Display for Contender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Nothing => "no scopes (whole cost)",
            Self::ByHand => "hand-written",
            Self::Timers => "gpu-scope",
            Self::Labels => "gpu-scope, labels only",
            Self::Off => "gpu-scope, off",
        })
    }
}

#[gpu_scope("step")]
fn step(_cmd: vk::CommandBuffer) {}

pub fn run(scopes: u32, rounds: usize) -> Result<Rounds<Contender>> {
    use Contender::*;
    let context = Context::new()?;
    let _active = context.vulkan.profiler().enter();
    let mut bench = Bench::new(&context, scopes)?;
    Rounds::run(
        &[Nothing, ByHand, Timers, Labels, Off],
        |_| Nothing,
        (rounds, scopes),
        |contender| bench.frame(contender),
    )
}

struct Bench<'a> {
    context: &'a Context,
    labels: debug_utils::Device,
    /// Two timestamps for the frame, then two for each scope.
    pool: vk::QueryPool,
    ticks: Vec<u64>,
    period: f64,
    scopes: u32,
}

impl<'a> Bench<'a> {
    fn new(context: &'a Context, scopes: u32) -> Result<Self> {
        let missing = context.vulkan.profiler().capabilities().labels.why_not();
        ensure!(missing.is_none(), "the benchmark needs labels: {missing:?}");
        let info = vk::QueryPoolCreateInfo::default()
            .query_type(vk::QueryType::TIMESTAMP)
            .query_count(2 + 2 * scopes);
        let (instance, device) = (&context.instance, context.vulkan.device());
        // SAFETY: the physical device comes from this instance.
        let properties = unsafe { instance.get_physical_device_properties(context.physical) };
        Ok(Self {
            context,
            labels: debug_utils::Device::new(instance, device),
            // SAFETY: the device is alive, and outlives the pool.
            pool: unsafe { device.create_query_pool(&info, None) }?,
            ticks: vec![0; info.query_count as usize],
            period: properties.limits.timestamp_period.into(),
            scopes,
        })
    }

    fn frame(&mut self, contender: Contender) -> Result<Cost> {
        gpu_scope::set_level(match contender {
            Contender::Labels => Level::Labels,
            Contender::Off => Level::Off,
            _ => Level::Timers,
        });
        let Context { queue, cmd, .. } = *self.context;
        let (device, pool) = (self.context.vulkan.device(), self.pool);
        let queries = match contender {
            Contender::ByHand => self.ticks.len(),
            _ => 2,
        };
        let mut cost = Cost::default();
        // SAFETY: the previous frame has completed. Each query is reset, written once, and read
        // after the queue has gone idle.
        unsafe {
            let stamp = |query| {
                device.cmd_write_timestamp(cmd, vk::PipelineStageFlags::BOTTOM_OF_PIPE, pool, query)
            };
            device.begin_command_buffer(cmd, &Default::default())?;
            cost.count(|| {
                device.reset_query_pool(pool, 0, queries as u32);
                stamp(0);
                for index in 1..=self.scopes {
                    match contender {
                        Contender::Nothing => {}
                        Contender::ByHand => {
                            let label = vk::DebugUtilsLabelEXT::default()
                                .label_name(c"step")
                                .color([0.5; 4]);
                            self.labels.cmd_begin_debug_utils_label(cmd, &label);
                            stamp(2 * index);
                            stamp(2 * index + 1);
                            self.labels.cmd_end_debug_utils_label(cmd);
                        }
                        _ => step(cmd),
                    }
                }
                stamp(1);
            });
            cost.record = cost.cpu;
            cost.count(|| {
                device.end_command_buffer(cmd)?;
                let submit = vk::SubmitInfo::default().command_buffers(std::slice::from_ref(&cmd));
                device.queue_submit(queue, &[submit], vk::Fence::null())
            })?;
            device.queue_wait_idle(queue)?;
            let (ticks, flags) = (&mut self.ticks[..queries], vk::QueryResultFlags::TYPE_64);
            cost.count(|| device.get_query_pool_results(pool, 0, ticks, flags))?;
        }
        let (pairs, _) = self.ticks[..queries].as_chunks();
        let mut times = (pairs.iter()).map(|[start, end]| (end - start) as f64 * self.period);
        cost.gpu = times.next().context("the frame has no time")?;
        cost.reported = times.sum();
        if !matches!(contender, Contender::Nothing | Contender::ByHand) {
            let trace = cost.count(|| self.context.vulkan.profiler().collect());
            let times = trace.scopes().filter_map(|scope| scope.gpu_time());
            let timed = times.clone().count();
            ensure!(
                contender != Contender::Timers || timed == self.scopes as usize,
                "{contender} timed {timed} of {} scopes",
                self.scopes
            );
            cost.reported = times.map(|time| time.as_nanos() as f64).sum();
            cost.count(|| drop(trace));
        }
        Ok(cost)
    }
}

impl Drop for Bench<'_> {
    fn drop(&mut self) {
        let device = self.context.vulkan.device();
        // SAFETY: each frame was waited for.
        unsafe { device.destroy_query_pool(self.pool, None) }
    }
}
