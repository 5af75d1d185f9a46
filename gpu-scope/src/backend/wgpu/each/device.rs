//! Opening a device, and finding out what it gives.

use wgpu::{Backend, Features};

use super::{VERSION, compat, driver::WgpuDriver, hooked::Hooked, vulkan, wgpu};
use crate::{
    Capabilities, Config, Profiler, Support, WgpuAdapter, WgpuDevice,
    backend::wgpu::{
        api::{Sealed, SendUnlessWasm},
        seen,
    },
    capture,
    current::{LabelStyle, Nesting},
    gpu::{Execution, new_queue_id},
    trace::DeviceInfo,
};

const TIMERS: Features = Features::TIMESTAMP_QUERY
    .union(Features::TIMESTAMP_QUERY_INSIDE_ENCODERS)
    .union(Features::TIMESTAMP_QUERY_INSIDE_PASSES);

impl Sealed for wgpu::Adapter {}

#[diagnostic::do_not_recommend]
impl WgpuAdapter for wgpu::Adapter {
    type Descriptor<'a> = wgpu::DeviceDescriptor<'a>;
    type Device = wgpu::Device;
    type Queue = wgpu::Queue;
    type Error = wgpu::RequestDeviceError;

    fn open_device(
        &self,
        descriptor: &Self::Descriptor<'_>,
    ) -> impl Future<Output = Result<(wgpu::Device, wgpu::Queue), Self::Error>> + SendUnlessWasm
    {
        let mut descriptor = descriptor.clone();
        async move {
            if cfg!(feature = "off") {
                return self.request_device(&descriptor).await;
            }
            descriptor.required_features |= self.features() & TIMERS;
            let (device, queue) = match vulkan::open_hooked(self, &descriptor) {
                Some(hooked) => hooked,
                None => self.request_device(&descriptor).await?,
            };
            Description::of(&device, Some(self.get_info()));
            Ok((device, queue))
        }
    }
}

impl Sealed for wgpu::Device {}

#[diagnostic::do_not_recommend]
impl WgpuDevice for wgpu::Device {
    type Queue = wgpu::Queue;

    fn start_profiler(&self, queue: &wgpu::Queue, config: Config) -> Profiler {
        let queue_id = new_queue_id();
        let driver = WgpuDriver::new(self, queue, queue_id, &config, None);
        Profiler::start(Box::new(driver), [(queue_id, "GPU".into())].into(), config)
    }
}

pub struct Description {
    pub backend: Backend,
    pub info: DeviceInfo,
    pub labels: Support,
    pub style: LabelStyle,
    pub valid_bits: u32,
    /// Nanoseconds per tick, before wgpu's optional normalisation. Known on Vulkan.
    pub raw_period: f32,
    /// Reading a query waits for all the device's work, whichever way it is read.
    pub reads_wait: bool,
}

impl Description {
    /// Also notes the device for scopes that have no profiler.
    pub fn of(device: &wgpu::Device, adapter: Option<wgpu::AdapterInfo>) -> Self {
        let adapter = adapter.or_else(|| compat::adapter_info(device));
        let backend = adapter
            .as_ref()
            .map_or_else(|| usual_backend(device), |adapter| adapter.backend);
        let (name, driver) = adapter
            .map(|adapter| {
                (
                    adapter.name,
                    format!("{} {}", adapter.driver, adapter.driver_info),
                )
            })
            .unwrap_or_default();
        let nesting = if backend == Backend::Gl {
            Nesting::Padded
        } else {
            Nesting::Plain
        };
        let mut description = Self {
            backend,
            info: DeviceInfo {
                adapter: name,
                driver: driver.trim().into(),
                api: format!("wgpu {VERSION} ({backend:?})"),
            },
            labels: Support::YES.needs(
                backend != Backend::BrowserWebGpu || !compat::BROWSER_DROPS_LABELS,
                "before version 29, wgpu passes no debug groups on to the browser",
            ),
            style: LabelStyle {
                as_markers: false,
                nesting,
            },
            valid_bits: 64,
            raw_period: 1.0,
            reads_wait: false,
        };
        vulkan::describe(device, &mut description);
        seen::note(description.style);
        description
    }

    pub fn execution(&self, queue: u32) -> Execution {
        Execution {
            queue,
            valid_bits: self.valid_bits,
            submitted: None,
        }
    }

    pub fn capabilities(
        &self,
        features: Features,
        host: Option<&Hooked>,
        config: &Config,
    ) -> Capabilities {
        let has = |feature| features.contains(feature);
        let hooked = Support::YES
            .needs(
                self.backend == Backend::Vulkan,
                "only wgpu's Vulkan back end allows it",
            )
            .needs(
                self.style.as_markers,
                "the device does not come from gpu_scope::request_device",
            );
        let timers = Support::YES
            .needs(
                has(Features::TIMESTAMP_QUERY),
                "the device lacks Features::TIMESTAMP_QUERY, which gpu_scope::request_device adds if the adapter has it",
            )
            .needs(
                self.backend != Backend::Gl || !capture::renderdoc_is_attached(),
                "RenderDoc is attached, and cannot replay OpenGL captures that hold timestamps",
            );
        let host_reset = hooked
            .needs(
                host.is_some_and(Hooked::can_reset),
                "the driver lacks VK_EXT_host_query_reset",
            )
            .needs(
                host.and_then(Hooked::pools).is_some(),
                "the instance discards labels, in which queries travel",
            );
        Capabilities {
            labels: self.labels,
            labels_across_passes: self.labels.needs(self.style.nesting != Nesting::InPassesOnly, seen::FRAGILE_DRIVER),
            colors: hooked.why_not().map_or(self.labels, Support::no),
            pass_timers: timers,
            encoder_timers: timers.needs(
                has(Features::TIMESTAMP_QUERY_INSIDE_ENCODERS) && self.backend != Backend::BrowserWebGpu,
                "the device lacks Features::TIMESTAMP_QUERY_INSIDE_ENCODERS, so times derive from passes",
            ),
            in_pass_timers: timers.needs(
                has(Features::TIMESTAMP_QUERY_INSIDE_PASSES),
                "the device lacks Features::TIMESTAMP_QUERY_INSIDE_PASSES",
            ),
            host_reset,
            calibrated_clock: hooked.needs(host.is_some_and(Hooked::can_calibrate), "the driver lacks VK_EXT_calibrated_timestamps"),
            pipeline_statistics: Support::YES
                .needs(config.pipeline_statistics, "they are not asked for; see Config::pipeline_statistics")
                .needs(has(Features::PIPELINE_STATISTICS_QUERY), "the device lacks Features::PIPELINE_STATISTICS_QUERY"),
        }
    }
}

/// For a device that is not Vulkan's, in versions that do not tell.
fn usual_backend(device: &wgpu::Device) -> Backend {
    let is_webgpu = || format!("{device:?}").contains("WebGPU");
    if cfg!(target_family = "wasm") && is_webgpu() {
        Backend::BrowserWebGpu
    } else if cfg!(target_vendor = "apple") {
        Backend::Metal
    } else if cfg!(windows) {
        Backend::Dx12
    } else {
        Backend::Gl
    }
}
