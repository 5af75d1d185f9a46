//! A tracked device, as the profiler sees it.

use std::{sync::Arc, time::Duration};

use super::device::TrackedDevice;
use crate::{
    Capabilities, Config, Support, Timing,
    backend::{
        hardware,
        vulkan::{PhysicalDevice, host::Host},
    },
    gpu::{ClockSample, DeviceFacts, Driver, Progress, Queries, QueryKind, Read, Values},
};

pub(crate) struct TrackerDriver(pub Arc<TrackedDevice>);

impl Driver for TrackerDriver {
    fn facts(&self) -> &DeviceFacts {
        &self.0.facts
    }

    fn add_set(&self, _: QueryKind, index: u32) -> Result<(), Timing> {
        // SAFETY: sets are added for a scope on one of the device's command buffers, so it is alive.
        unsafe { self.0.add_query_pool(index) }.map_err(|_| Timing::OutOfQueries)
    }

    fn reset(&self, queries: &Queries) {
        self.0.queries.lend(queries);
    }

    fn poll(&self, wait: Option<Duration>) -> Progress {
        let progress = self.0.wait(wait.unwrap_or_default());
        if wait.is_some() && progress == Progress::Done {
            let pools: Vec<_> = self.0.pools.lock().values().cloned().collect();
            for pool in &pools {
                pool.give_up_on_bypassed();
            }
        }
        progress
    }

    fn poll_quietly(&self) {
        self.0.complete_finished();
    }

    fn read(&self, queries: &[Queries]) -> Box<dyn Read> {
        let alive = self.0.while_alive().ok_or(Timing::DeviceLost);
        let values: Values = alive.and_then(|_alive| self.0.queries.read(queries));
        Box::new(values)
    }

    fn capture_target(&self) -> usize {
        self.0.capture_target
    }

    fn calibrate(&self) -> Option<ClockSample> {
        let bits = self.0.families.iter().map(|family| family.timestamp_bits);
        let _alive = self.0.while_alive()?;
        self.0.queries.host.calibrate(bits.max()?)
    }
}

pub(crate) fn facts(
    physical: &PhysicalDevice,
    has_labels: bool,
    timers: Support,
    host: &Host,
    config: &Config,
) -> DeviceFacts {
    let labels = Support::YES.needs(
        has_labels,
        "the instance lacks VK_EXT_debug_utils; enable gpu_scope::vulkan::wanted_instance_extensions",
    );
    let info = physical.info("ash (Vulkan)".into());
    let is_tiled = hardware::is_tiled(physical.properties.vendor_id, &info.adapter);
    let capabilities = Capabilities {
        pass_timers: timers,
        encoder_timers: timers,
        in_pass_timers: timers,
        in_render_pass_timers: hardware::render_pass_timers(timers, is_tiled),
        host_reset: Support::YES.needs(
            host.can_reset(),
            "the feature hostQueryReset is off, so transfer-only queues get no times; see gpu_scope::vulkan::wanted_features",
        ),
        calibrated_clock: Support::YES.needs(
            host.can_calibrate(),
            "the device lacks VK_EXT_calibrated_timestamps; enable gpu_scope::vulkan::wanted_device_extensions",
        ),
        pipeline_statistics: Support::no("they are counted on wgpu's passes only"),
        ..Capabilities::all(labels)
    };
    DeviceFacts {
        info: Arc::new(info),
        capabilities,
        period: physical.properties.limits.timestamp_period.into(),
        max_sets: (config.max_query_sets)
            .unwrap_or(hardware::default_max_sets(hardware::Api::Vulkan)),
        reads_submit: false,
        has_own_tree: false,
        is_tracked: true,
    }
}
