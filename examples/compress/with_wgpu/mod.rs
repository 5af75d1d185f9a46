//! The compressor on wgpu: opens a profiled device, and submits one encoder for each block.

mod resources;
mod stages;
mod timer;

use std::sync::mpsc;

use anyhow::{Context, Result};
use gpu_scope::{Profiler, Trace, gpu_scope};
use wgpu::util::DeviceExt;

use crate::{Compressor, Timer, job::Job, plan::Block};
use resources::Resources;
use timer::Engine;

pub struct WgpuCompressor {
    device: wgpu::Device,
    queue: wgpu::Queue,
    engine: Engine,
    resources: Resources,
}

impl WgpuCompressor {
    pub async fn new(timer: Timer) -> Result<Self> {
        let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle();
        // Without this flag, a release build sends no labels to the driver.
        descriptor.flags |= wgpu::InstanceFlags::DEBUG;
        let instance = wgpu::Instance::new(descriptor.with_env());
        let adapter = wgpu::util::initialize_adapter_from_env_or_default(&instance, None)
            .await
            .context(
                "found no GPU adapter; install a driver, or a software one such as lavapipe",
            )?;

        // In place of `adapter.request_device`: this adds timestamps and colours.
        let (device, queue) = gpu_scope::request_device(&adapter, &Default::default())
            .await
            .with_context(|| format!("cannot open {}", adapter.get_info().name))?;

        Ok(Self {
            engine: Engine::new(timer, &device, &queue)?,
            resources: Resources::new(&device),
            device,
            queue,
        })
    }

    fn run_block(&self, block: &Block) -> Result<Vec<u8>> {
        let staged = self
            .device
            .create_buffer_init(&wgpu::util::BufferInitDescriptor {
                label: Some("upload"),
                contents: &block.input(),
                usage: wgpu::BufferUsages::MAP_WRITE | wgpu::BufferUsages::COPY_SRC,
            });
        let mut encoder = self.device.create_command_encoder(&Default::default());
        stages::record_block(&mut encoder, &self.resources, block, &staged);
        self.queue.submit([encoder.finish()]);
        self.read(&self.resources.readback, block.output_size())
    }

    fn read(&self, buffer: &wgpu::Buffer, size: u64) -> Result<Vec<u8>> {
        let (sender, mapped) = mpsc::channel();
        buffer.map_async(wgpu::MapMode::Read, ..size, move |result| {
            sender.send(result).ok();
        });
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        mapped.recv()?.context("cannot read from the GPU")?;
        let bytes = buffer.get_mapped_range(..size)?.to_vec();
        buffer.unmap();
        Ok(bytes)
    }
}

impl Compressor for WgpuCompressor {
    fn profiler(&self) -> &Profiler {
        self.engine.profiler()
    }

    // With no encoder among its parameters, this scope groups whatever is recorded inside it.
    #[gpu_scope]
    fn compress(&mut self, job: &mut Job, trace: &mut Trace) -> Result<()> {
        while let Some(block) = job.next_block()? {
            let output = self.run_block(&block)?;
            job.write_block(&block, &output)?;
            trace.append(self.engine.collect(&self.device, &self.queue)?);
        }
        Ok(())
    }
}
