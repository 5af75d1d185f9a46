//! A real wgpu device with a profiler, and some work to give it.

use std::sync::LazyLock;

use gpu_scope::{Config, Profiler, Trace};
use wgpu::Features;

/// How the device is opened, and so which timestamps it has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tier {
    /// Through `gpu_scope::request_device`.
    Hooked,
    /// A plain device with timestamps everywhere.
    InPasses,
    /// A plain device with timestamps on encoders and at the boundaries of passes.
    Encoders,
    /// A plain device with timestamps at the boundaries of passes, as on Apple GPUs.
    PassBoundaries,
    /// A plain device with no timestamps.
    Untimed,
}

impl Tier {
    /// Every tier.
    pub const ALL: [Self; 5] = [
        Self::Hooked,
        Self::InPasses,
        Self::Encoders,
        Self::PassBoundaries,
        Self::Untimed,
    ];
    /// The two ways in which results are read: from the host, and by a resolve.
    pub const READERS: [Self; 2] = [Self::Hooked, Self::InPasses];

    fn features(self) -> Features {
        match self {
            Self::Hooked | Self::Untimed => Features::empty(),
            Self::PassBoundaries => Features::TIMESTAMP_QUERY,
            Self::Encoders => {
                Self::PassBoundaries.features() | Features::TIMESTAMP_QUERY_INSIDE_ENCODERS
            }
            Self::InPasses => Self::Encoders.features() | Features::TIMESTAMP_QUERY_INSIDE_PASSES,
        }
    }
}

const SHADER: &str = "
    var<workgroup> sum: atomic<u32>;
    @compute @workgroup_size(64)
    fn main(@builtin(local_invocation_index) index: u32) { atomicAdd(&sum, index); }";

/// The adapter that wgpu's variables choose. Labels are on in release builds too.
pub fn adapter() -> wgpu::Adapter {
    // One for the process, since each instance starts the validation layer's log afresh.
    static INSTANCE: LazyLock<wgpu::Instance> = LazyLock::new(|| {
        let mut options = wgpu::InstanceDescriptor::new_without_display_handle();
        options.backends = wgpu::Backends::PRIMARY;
        options.flags = wgpu::InstanceFlags::DEBUG;
        wgpu::Instance::new(options.with_env())
    });
    pollster::block_on(INSTANCE.request_adapter(&Default::default()))
        .expect("there is an adapter; ./tests/run.sh installs a software one")
}

/// A pipeline for the one entry point in this WGSL.
pub fn compute_pipeline(device: &wgpu::Device, source: &str) -> wgpu::ComputePipeline {
    let module = device.create_shader_module(wgpu::ShaderModuleDescriptor {
        label: None,
        source: wgpu::ShaderSource::Wgsl(source.into()),
    });
    device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
        label: None,
        layout: None,
        module: &module,
        entry_point: None,
        compilation_options: Default::default(),
        cache: None,
    })
}

/// A device of its own, so that tests do not disturb each other.
pub struct Gpu {
    /// The device.
    pub device: wgpu::Device,
    /// Its queue.
    pub queue: wgpu::Queue,
    /// Not entered: see [`Gpu::trace`].
    pub profiler: Profiler,
    /// Runs 64 invocations in each workgroup, and binds nothing.
    pub pipeline: wgpu::ComputePipeline,
}

impl Gpu {
    /// With the default limits.
    pub fn new(tier: Tier) -> Self {
        Self::with(tier, Features::empty(), Config::default())
    }

    /// With further features, and a configuration.
    pub fn with(tier: Tier, features: Features, config: Config) -> Self {
        let adapter = adapter();
        let descriptor = wgpu::DeviceDescriptor {
            required_features: tier.features() | features,
            required_limits: adapter.limits(),
            ..Default::default()
        };
        let (device, queue) = match tier {
            Tier::Hooked => pollster::block_on(gpu_scope::request_device(&adapter, &descriptor)),
            _ => pollster::block_on(adapter.request_device(&descriptor)),
        }
        .unwrap();
        let pipeline = compute_pipeline(&device, SHADER);
        let profiler = Profiler::with_config(&device, &queue, config);
        Self {
            device,
            queue,
            profiler,
            pipeline,
        }
    }

    /// One `Rgba8Unorm` pixel to render to.
    pub fn pixel(&self) -> wgpu::TextureView {
        let texture = self.device.create_texture(&wgpu::TextureDescriptor {
            label: None,
            size: wgpu::Extent3d::default(),
            mip_level_count: 1,
            sample_count: 1,
            dimension: wgpu::TextureDimension::D2,
            format: wgpu::TextureFormat::Rgba8Unorm,
            usage: wgpu::TextureUsages::RENDER_ATTACHMENT,
            view_formats: &[],
        });
        texture.create_view(&Default::default())
    }

    /// A new encoder.
    pub fn encoder(&self) -> wgpu::CommandEncoder {
        self.device.create_command_encoder(&Default::default())
    }

    /// Records one dispatch.
    pub fn dispatch(&self, pass: &mut wgpu::ComputePass<'_>, workgroups: u32) {
        pass.set_pipeline(&self.pipeline);
        pass.dispatch_workgroups(workgroups, 1, 1);
    }

    /// Records a pass with one small dispatch, which gpu-scope does not see begin.
    pub fn work(&self, encoder: &mut wgpu::CommandEncoder) {
        self.dispatch(&mut encoder.begin_compute_pass(&Default::default()), 4);
    }

    /// Records on a new encoder, and submits it.
    pub fn submit(&self, record: impl FnOnce(&mut wgpu::CommandEncoder)) {
        let mut encoder = self.encoder();
        record(&mut encoder);
        self.queue.submit([encoder.finish()]);
    }

    /// Runs `work` with the profiler entered, and flushes.
    pub fn trace(&self, work: impl FnOnce()) -> Trace {
        let _active = self.profiler.enter();
        work();
        self.profiler.flush().unwrap()
    }
}
