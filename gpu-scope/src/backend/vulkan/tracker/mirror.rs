//! Copies of the query pools in mapped memory, for lavapipe.
//!
//! Its `vkGetQueryPoolResults` waits until the device is idle, which stalls a render loop and
//! never returns while a submission waits for the host. So there the queue copies the results out.

use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use ash::{prelude::VkResult, vk};

use super::queries::QueryPools;
use crate::{
    Timing,
    backend::vulkan::host::{if_available, reading_waits},
    gpu::{DeviceFacts, Queries, QueryKind, SET_SIZE, Sets, Values},
};

/// A query's value and its availability.
type SlotResult = [u64; 2];
const STRIDE: u64 = size_of::<SlotResult>() as u64;

struct Mirror {
    buffer: vk::Buffer,
    memory: vk::DeviceMemory,
    slots: AtomicPtr<SlotResult>,
}

pub(crate) struct Mirrors {
    sets: Sets<Mirror>,
    memory: vk::PhysicalDeviceMemoryProperties,
}

impl Mirrors {
    pub fn if_needed(
        facts: &DeviceFacts,
        memory: vk::PhysicalDeviceMemoryProperties,
    ) -> Option<Self> {
        reading_waits(&facts.info).then(|| Self {
            sets: Sets::new(facts.max_sets),
            memory,
        })
    }

    /// # Safety
    ///
    /// `device` is ours and alive, and `index` is below the limit on sets.
    pub unsafe fn add(&self, device: &ash::Device, index: u32) -> VkResult<()> {
        if self
            .sets
            .locate(QueryKind::Timestamp, index * SET_SIZE)
            .is_some()
        {
            return Ok(());
        }
        let info = vk::BufferCreateInfo::default()
            .size(STRIDE * u64::from(SET_SIZE))
            .usage(vk::BufferUsageFlags::TRANSFER_DST);
        // SAFETY: by the caller's promise. What is destroyed has not been used.
        unsafe {
            let mut mirror = Mirror {
                buffer: device.create_buffer(&info, None)?,
                memory: vk::DeviceMemory::null(),
                slots: AtomicPtr::default(),
            };
            self.map(device, &mut mirror)
                .inspect_err(|_| mirror.destroy(device))?;
            self.sets.insert(QueryKind::Timestamp, index, mirror);
        }
        Ok(())
    }

    unsafe fn map(&self, device: &ash::Device, mirror: &mut Mirror) -> VkResult<()> {
        let wanted = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        // SAFETY: the buffer is new, and gets memory of a type and size that it asks for.
        unsafe {
            let needs = device.get_buffer_memory_requirements(mirror.buffer);
            let (index, _) = (0..)
                .zip(self.memory.memory_types_as_slice())
                .filter(|(index, _)| needs.memory_type_bits >> index & 1 == 1)
                .find(|(_, kind)| kind.property_flags.contains(wanted))
                .ok_or(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)?;
            let info = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index(index);
            mirror.memory = device.allocate_memory(&info, None)?;
            device.bind_buffer_memory(mirror.buffer, mirror.memory, 0)?;
            let slots = device.map_memory(mirror.memory, 0, vk::WHOLE_SIZE, Default::default())?;
            mirror.slots = AtomicPtr::new(slots.cast());
        }
        Ok(())
    }

    /// # Safety
    ///
    /// `commands` is recording, outside a render pass, and will run after the leases' own commands.
    pub unsafe fn record_copy(
        &self,
        device: &ash::Device,
        pools: &QueryPools,
        commands: vk::CommandBuffer,
        leases: &[Queries],
    ) {
        let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WITH_AVAILABILITY;
        let written = [vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::TRANSFER_WRITE)
            .dst_access_mask(vk::AccessFlags::HOST_READ)];
        // SAFETY: by the caller's promise; a lease lies within one pool, and so within its mirror.
        unsafe {
            // Lavapipe finishes its work at any barrier. Ones that order nothing on the device
            // hide none of the program's own hazards from the validation layer.
            let barrier = |stage| {
                let (host, flags) = (vk::PipelineStageFlags::HOST, vk::DependencyFlags::empty());
                device.cmd_pipeline_barrier(commands, stage, host, flags, &written, &[], &[]);
            };
            // Mesa 22 skips a barrier that is a buffer's first command. Its queue has graphics.
            device.cmd_set_line_width(commands, 1.0);
            barrier(vk::PipelineStageFlags::ALL_COMMANDS);
            for lease in leases {
                let mirror = self.sets.locate(lease.kind, lease.slots.start);
                if let Some(((mirror, _), (pool, first))) =
                    mirror.zip(pools.locate(lease.slots.start))
                {
                    let (count, offset) = (lease.slots.len() as u32, STRIDE * u64::from(first));
                    let to = mirror.buffer;
                    device.cmd_copy_query_pool_results(
                        commands, pool, first, count, to, offset, STRIDE, flags,
                    );
                }
            }
            barrier(vk::PipelineStageFlags::TRANSFER);
        }
    }

    /// The device is alive, and the copy of these queries has completed.
    pub fn read(&self, all: &[Queries]) -> Values {
        let mut values = Vec::with_capacity(all.iter().map(Queries::values).sum());
        for queries in all {
            let located = self.sets.locate(queries.kind, queries.slots.start);
            let (mirror, first) = located.ok_or(Timing::Unreadable)?;
            // SAFETY: the range lies within the mapping, and is written again only under another
            // lease, after it has been read.
            let slots = unsafe {
                let first = mirror.slots.load(Relaxed).add(first as usize);
                std::slice::from_raw_parts(first, queries.slots.len())
            };
            values.extend(
                slots
                    .iter()
                    .map(|&[value, available]| if_available(value, available)),
            );
        }
        Ok(values)
    }

    /// # Safety
    ///
    /// No pending command uses the mirrors, and no method is called after this one.
    pub unsafe fn destroy(&self, device: &ash::Device) {
        for mirror in self.sets.iter() {
            // SAFETY: by the caller's promise.
            unsafe { mirror.destroy(device) }
        }
    }
}

impl Mirror {
    unsafe fn destroy(&self, device: &ash::Device) {
        // SAFETY: the caller has no further use for them.
        unsafe {
            device.destroy_buffer(self.buffer, None);
            device.free_memory(self.memory, None);
        }
    }
}
