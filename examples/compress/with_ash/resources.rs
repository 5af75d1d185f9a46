//! The plan's buffers and pipelines, made with ash, and the commands that use them.

use anyhow::Result;
use ash::vk;

use super::{
    buffer::{Buffer, Location},
    context::Context,
    pipelines,
};
use crate::plan::{Block, Kernel, Storage};

pub struct Resources {
    device: ash::Device,
    buffers: Vec<Buffer>,
    pub upload: Buffer,
    pub readback: Buffer,
    set_layout: vk::DescriptorSetLayout,
    descriptor_pool: vk::DescriptorPool,
    set: vk::DescriptorSet,
    layout: vk::PipelineLayout,
    pipelines: Vec<vk::Pipeline>,
}

impl Resources {
    pub fn new(context: &Context) -> Result<Self> {
        let vulkan = &context.vulkan;
        let device = vulkan.device();
        let buffers = (Storage::ALL.iter())
            .map(|storage| Buffer::new(context, storage.name(), storage.size(), Location::Device))
            .collect::<Result<Vec<_>>>()?;

        let bindings = Storage::ALL.map(|storage| {
            vk::DescriptorSetLayoutBinding::default()
                .binding(storage as u32)
                .descriptor_type(vk::DescriptorType::STORAGE_BUFFER)
                .descriptor_count(1)
                .stage_flags(vk::ShaderStageFlags::COMPUTE)
        });
        let pool_sizes = [vk::DescriptorPoolSize::default()
            .ty(vk::DescriptorType::STORAGE_BUFFER)
            .descriptor_count(bindings.len() as u32)];
        let contents: Vec<_> = (buffers.iter())
            .map(|buffer| {
                vk::DescriptorBufferInfo::default()
                    .buffer(buffer.handle)
                    .range(vk::WHOLE_SIZE)
            })
            .collect();

        // SAFETY: every handle comes from this device, and the pool has room for the one set.
        unsafe {
            let info = vk::DescriptorSetLayoutCreateInfo::default().bindings(&bindings);
            let set_layouts = [device.create_descriptor_set_layout(&info, None)?];
            let info = vk::PipelineLayoutCreateInfo::default().set_layouts(&set_layouts);
            let layout = device.create_pipeline_layout(&info, None)?;

            let info = vk::DescriptorPoolCreateInfo::default()
                .max_sets(1)
                .pool_sizes(&pool_sizes);
            let descriptor_pool = device.create_descriptor_pool(&info, None)?;
            let info = vk::DescriptorSetAllocateInfo::default()
                .descriptor_pool(descriptor_pool)
                .set_layouts(&set_layouts);
            let set = device.allocate_descriptor_sets(&info)?[0];
            let writes = Storage::ALL.map(|storage| {
                vk::WriteDescriptorSet::default()
                    .dst_set(set)
                    .dst_binding(storage as u32)
                    .descriptor_type(vk::DescriptorType::STORAGE_BUFFER)
                    .buffer_info(std::slice::from_ref(&contents[storage as usize]))
            });
            device.update_descriptor_sets(&writes, &[]);
            vulkan.set_name(set, "storage");
            vulkan.set_name(layout, "kernels");

            Ok(Self {
                device: device.clone(),
                buffers,
                upload: Buffer::new(context, "upload", Storage::Input.size(), Location::Host)?,
                readback: Buffer::new(context, "readback", Storage::Output.size(), Location::Host)?,
                set_layout: set_layouts[0],
                descriptor_pool,
                set,
                layout,
                pipelines: pipelines::create(vulkan, layout)?,
            })
        }
    }

    pub fn buffer(&self, storage: Storage) -> &Buffer {
        &self.buffers[storage as usize]
    }

    pub fn copy(&self, cmd: vk::CommandBuffer, from: &Buffer, to: &Buffer, size: u64) {
        let region = vk::BufferCopy::default().size(size);
        // SAFETY: `cmd` is recording, and the plan sizes both buffers for the largest block.
        unsafe { (self.device).cmd_copy_buffer(cmd, from.handle, to.handle, &[region]) };
        self.barrier(cmd);
    }

    pub fn clear(&self, cmd: vk::CommandBuffer, storage: Storage) {
        let buffer = self.buffer(storage).handle;
        // SAFETY: `cmd` is recording.
        unsafe { (self.device).cmd_fill_buffer(cmd, buffer, 0, vk::WHOLE_SIZE, 0) };
        self.barrier(cmd);
    }

    pub fn dispatch(&self, cmd: vk::CommandBuffer, kernel: Kernel, block: &Block) {
        let device = &self.device;
        let compute = vk::PipelineBindPoint::COMPUTE;
        // SAFETY: `cmd` is recording, and the kernels stay within their buffers.
        unsafe {
            device.cmd_bind_pipeline(cmd, compute, self.pipelines[kernel as usize]);
            device.cmd_bind_descriptor_sets(cmd, compute, self.layout, 0, &[self.set], &[]);
            device.cmd_dispatch(cmd, kernel.workgroups(block), 1, 1);
        }
        self.barrier(cmd);
    }

    /// Each command needs the results of the one before, so one barrier serves them all.
    fn barrier(&self, cmd: vk::CommandBuffer) {
        let work = vk::PipelineStageFlags::COMPUTE_SHADER | vk::PipelineStageFlags::TRANSFER;
        let next = work | vk::PipelineStageFlags::HOST;
        let barrier = vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::MEMORY_WRITE)
            .dst_access_mask(vk::AccessFlags::MEMORY_READ | vk::AccessFlags::MEMORY_WRITE);
        let flags = vk::DependencyFlags::empty();
        // SAFETY: `cmd` is recording.
        unsafe { (self.device).cmd_pipeline_barrier(cmd, work, next, flags, &[barrier], &[], &[]) };
    }
}

impl Drop for Resources {
    fn drop(&mut self) {
        let device = &self.device;
        // SAFETY: every submit is waited for, and the device outlives these objects.
        unsafe {
            for &pipeline in &self.pipelines {
                device.destroy_pipeline(pipeline, None);
            }
            device.destroy_pipeline_layout(self.layout, None);
            device.destroy_descriptor_pool(self.descriptor_pool, None);
            device.destroy_descriptor_set_layout(self.set_layout, None);
        }
    }
}
