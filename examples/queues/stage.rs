//! One stage of a frame. Filling a buffer stands in for its work, since every queue can do that.

use anyhow::{Context as _, Result};
use ash::vk;
use gpu_scope::{gpu_scope, scope};

use crate::context::Context;

const STEPS: u32 = 4;

pub struct Stage<'a> {
    device: &'a ash::Device,
    name: &'static str,
    queue: vk::Queue,
    pool: vk::CommandPool,
    /// Its value is the last frame that this stage has finished.
    finished: vk::Semaphore,
    buffer: vk::Buffer,
    memory: vk::DeviceMemory,
    size: u64,
}

impl<'a> Stage<'a> {
    pub fn new(context: &'a Context, name: &'static str, family: u32, size: u64) -> Result<Self> {
        let device = context.vulkan.device();
        // SAFETY: the device has a queue of this family, and the memory is what the buffer asks for.
        let stage = unsafe {
            let usage = vk::BufferUsageFlags::TRANSFER_DST;
            let info = vk::BufferCreateInfo::default().size(size).usage(usage);
            let buffer = device.create_buffer(&info, None)?;
            let needs = device.get_buffer_memory_requirements(buffer);
            let local = vk::MemoryPropertyFlags::DEVICE_LOCAL;
            let (memory_type, _) = (0..)
                .zip(context.memory.memory_types_as_slice())
                .filter(|(index, _)| needs.memory_type_bits >> index & 1 == 1)
                .find(|(_, kind)| kind.property_flags.contains(local))
                .context("the GPU has no memory of its own for a buffer")?;
            let info = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index(memory_type);
            let memory = device.allocate_memory(&info, None)?;
            device.bind_buffer_memory(buffer, memory, 0)?;

            let pool = vk::CommandPoolCreateInfo::default().queue_family_index(family);
            let mut timeline =
                vk::SemaphoreTypeCreateInfo::default().semaphore_type(vk::SemaphoreType::TIMELINE);
            let semaphore = vk::SemaphoreCreateInfo::default().push_next(&mut timeline);
            Self {
                device,
                name,
                queue: device.get_device_queue(family, 0),
                pool: device.create_command_pool(&pool, None)?,
                finished: device.create_semaphore(&semaphore, None)?,
                buffer,
                memory,
                size,
            }
        };
        context.vulkan.set_name(stage.buffer, name);
        context.vulkan.set_name(stage.finished, name);
        Ok(stage)
    }

    /// Frames count from one. The work starts once `previous` has finished the same frame.
    pub fn submit(&self, frame: u64, previous: Option<&Stage<'_>>) -> Result<()> {
        let info = vk::CommandBufferAllocateInfo::default()
            .command_pool(self.pool)
            .command_buffer_count(1);
        let once = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        let awaited = previous.map(|stage| stage.finished);
        let (waits, frames) = (awaited.as_slice(), [frame]);
        let mut values = vk::TimelineSemaphoreSubmitInfo::default()
            .wait_semaphore_values(&frames[..waits.len()])
            .signal_semaphore_values(&frames);
        // SAFETY: the command buffer is new, and the objects outlive its run.
        unsafe {
            let commands = self.device.allocate_command_buffers(&info)?;
            self.device.begin_command_buffer(commands[0], &once)?;
            self.record(commands[0]);
            self.device.end_command_buffer(commands[0])?;
            let batch = vk::SubmitInfo::default()
                .wait_semaphores(waits)
                .wait_dst_stage_mask(&[vk::PipelineStageFlags::ALL_COMMANDS][..waits.len()])
                .command_buffers(&commands)
                .signal_semaphores(std::slice::from_ref(&self.finished))
                .push_next(&mut values);
            Ok((self.device).queue_submit(self.queue, &[batch], vk::Fence::null())?)
        }
    }

    #[gpu_scope("{}", self.name, category = self.name)]
    fn record(&self, cmd: vk::CommandBuffer) {
        let (device, transfer) = (self.device, vk::PipelineStageFlags::TRANSFER);
        let in_order = [vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::TRANSFER_WRITE)
            .dst_access_mask(vk::AccessFlags::TRANSFER_WRITE)];
        let flags = vk::DependencyFlags::empty();
        for step in 0..STEPS {
            scope!(cmd, "fill", bytes = self.size);
            // SAFETY: `cmd` is recording, for the only queue that uses the buffer.
            unsafe {
                device.cmd_pipeline_barrier(cmd, transfer, transfer, flags, &in_order, &[], &[]);
                device.cmd_fill_buffer(cmd, self.buffer, 0, vk::WHOLE_SIZE, step);
            }
        }
    }
}

impl Drop for Stage<'_> {
    fn drop(&mut self) {
        // SAFETY: the device is idle, or lost, by the time that they are destroyed.
        unsafe {
            let _ = self.device.device_wait_idle();
            self.device.destroy_command_pool(self.pool, None);
            self.device.destroy_semaphore(self.finished, None);
            self.device.destroy_buffer(self.buffer, None);
            self.device.free_memory(self.memory, None);
        }
    }
}
