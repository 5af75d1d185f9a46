//! The compressor on raw Vulkan: submits one command buffer for each block.

mod buffer;
mod context;
mod pipelines;
mod resources;
mod stages;

use anyhow::Result;
use ash::vk;
use gpu_scope::{Profiler, Trace, gpu_scope};

use crate::{Compressor, job::Job, plan::Block};
use context::Context;
use resources::Resources;

pub struct AshCompressor {
    // Fields are dropped in this order: the resources before their device.
    resources: Resources,
    context: Context,
}

impl AshCompressor {
    pub fn new() -> Result<Self> {
        let context = Context::new()?;
        Ok(Self {
            resources: Resources::new(&context)?,
            context,
        })
    }

    fn run_block(&mut self, block: &Block) -> Result<Vec<u8>> {
        let device = self.context.vulkan.device();
        let Context { queue, cmd, .. } = self.context;
        let gpu = &mut self.resources;
        let once = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);

        // SAFETY: every block is waited for, so the GPU uses neither `cmd` nor a buffer while the
        // host does.
        unsafe {
            let fill = |bytes: &mut [u8]| bytes.copy_from_slice(&block.input());
            gpu.upload.map(block.input_size(), fill)?;

            device.begin_command_buffer(cmd, &once)?;
            stages::record_block(cmd, gpu, block);
            device.end_command_buffer(cmd)?;

            let commands = [cmd];
            let submit = vk::SubmitInfo::default().command_buffers(&commands);
            device.queue_submit(queue, &[submit], vk::Fence::null())?;
            device.queue_wait_idle(queue)?;

            gpu.readback
                .map(block.output_size(), |bytes| bytes.to_vec())
        }
    }
}

impl Compressor for AshCompressor {
    fn profiler(&self) -> &Profiler {
        self.context.vulkan.profiler()
    }

    // A scope on the queue is one node in the debugger, however many submits it holds.
    #[gpu_scope(on = self.context.queue)]
    fn compress(&mut self, job: &mut Job, trace: &mut Trace) -> Result<()> {
        while let Some(block) = job.next_block()? {
            let output = self.run_block(&block)?;
            job.write_block(&block, &output)?;
            trace.append(self.profiler().collect());
        }
        Ok(())
    }
}
