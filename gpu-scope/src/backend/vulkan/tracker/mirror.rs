//! Mirrors: mapped buffers into which the queue copies a batch's query results.
//!
//! They are for where the host cannot read the queries itself. Lavapipe's `vkGetQueryPoolResults` waits
//! until the device is idle. And a buffer for simultaneous use may run again before the host has looked.

use std::sync::atomic::{AtomicPtr, Ordering::Relaxed};

use ash::{prelude::VkResult, vk};

use super::TrackedDevice;
use crate::gpu::{Queries, Values};

pub(super) struct Mirror {
    buffer: vk::Buffer,
    memory: vk::DeviceMemory,
    words: AtomicPtr<u64>,
    capacity: usize,
}

impl Mirror {
    /// A spare one that has room for these queries, or else a new one.
    ///
    /// # Safety
    ///
    /// The device is alive, and the spares are its own.
    pub unsafe fn take(
        device: &TrackedDevice,
        spares: &mut Vec<Self>,
        all: &[Queries],
    ) -> VkResult<Self> {
        let needed = all.iter().map(Queries::values).sum::<usize>();
        if let Some(index) = spares.iter().position(|spare| spare.capacity >= needed) {
            return Ok(spares.swap_remove(index));
        }
        // The program needs its allocations, of which many drivers allow only 4,096.
        let most = device
            .physical
            .properties
            .limits
            .max_memory_allocation_count
            / 16;
        let count = |made| (made < most).then_some(made + 1);
        if device
            .mirrors
            .fetch_update(Relaxed, Relaxed, count)
            .is_err()
        {
            return Err(vk::Result::ERROR_TOO_MANY_OBJECTS);
        }
        let capacity = needed.next_power_of_two().max(64);
        let info = vk::BufferCreateInfo::default()
            .size(8 * capacity as u64)
            .usage(vk::BufferUsageFlags::TRANSFER_DST);
        // SAFETY: by the caller's promise. What is destroyed has not been used.
        unsafe {
            let mut mirror = Self {
                buffer: device.real.create_buffer(&info, None)?,
                memory: vk::DeviceMemory::null(),
                words: AtomicPtr::default(),
                capacity,
            };
            mirror
                .map(device)
                .inspect_err(|_| mirror.destroy(&device.real))?;
            Ok(mirror)
        }
    }

    unsafe fn map(&mut self, tracked: &TrackedDevice) -> VkResult<()> {
        let device = &tracked.real;
        let wanted = vk::MemoryPropertyFlags::HOST_VISIBLE | vk::MemoryPropertyFlags::HOST_COHERENT;
        // SAFETY: the buffer is new, and gets memory of a type and size that it asks for.
        unsafe {
            let needs = device.get_buffer_memory_requirements(self.buffer);
            let (index, _) = (0..)
                .zip(tracked.memory.memory_types_as_slice())
                .filter(|(index, _)| needs.memory_type_bits >> index & 1 == 1)
                .find(|(_, kind)| kind.property_flags.contains(wanted))
                .ok_or(vk::Result::ERROR_OUT_OF_DEVICE_MEMORY)?;
            let info = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index(index);
            self.memory = device.allocate_memory(&info, None)?;
            device.bind_buffer_memory(self.buffer, self.memory, 0)?;
            let words = device.map_memory(self.memory, 0, vk::WHOLE_SIZE, Default::default())?;
            self.words = AtomicPtr::new(words.cast());
        }
        Ok(())
    }

    /// # Safety
    ///
    /// `commands` is recording, outside a render pass, and will run after commands that write all these
    /// queries. The mirror was taken for them.
    pub unsafe fn record_copy(
        &self,
        tracked: &TrackedDevice,
        commands: vk::CommandBuffer,
        all: &[Queries],
    ) {
        let device = &tracked.real;
        let mut flags = vk::QueryResultFlags::TYPE_64;
        let written = [vk::MemoryBarrier::default()
            .src_access_mask(vk::AccessFlags::TRANSFER_WRITE)
            .dst_access_mask(vk::AccessFlags::HOST_READ)];
        // SAFETY: by the caller's promises.
        unsafe {
            // Barriers that order nothing on the device hide none of the program's own hazards from
            // the validation layer.
            let barrier = |stage| {
                let (host, flags) = (vk::PipelineStageFlags::HOST, vk::DependencyFlags::empty());
                device.cmd_pipeline_barrier(commands, stage, host, flags, &written, &[], &[]);
            };
            if tracked.reading_waits {
                // Lavapipe finishes its work at any barrier. Mesa 22 skips one that is a buffer's first
                // command. Its queue has graphics.
                device.cmd_set_line_width(commands, 1.0);
                barrier(vk::PipelineStageFlags::ALL_COMMANDS);
            } else {
                flags |= vk::QueryResultFlags::WAIT;
            }
            let mut offset = 0;
            for queries in all {
                if let Some((pool, first)) =
                    tracked.queries.locate(queries.kind, queries.slots.start)
                {
                    let count = queries.slots.len() as u32;
                    let stride = 8 * queries.kind.values_per_slot() as u64;
                    device.cmd_copy_query_pool_results(
                        commands,
                        pool,
                        first,
                        count,
                        self.buffer,
                        offset,
                        stride,
                        flags,
                    );
                }
                offset += 8 * queries.values() as u64;
            }
            barrier(vk::PipelineStageFlags::TRANSFER);
        }
    }

    /// # Safety
    ///
    /// The device is alive, and the copy of these queries has completed.
    pub unsafe fn read(&self, all: &[Queries]) -> Values {
        let needed = all.iter().map(Queries::values).sum();
        // SAFETY: by the caller's promises, and the mirror was taken for as many words.
        let words = unsafe { std::slice::from_raw_parts_mut(self.words.load(Relaxed), needed) };
        // Left zero, which is no valid timestamp, in case a later copy skips a query.
        Ok(words
            .iter_mut()
            .map(|word| Ok(std::mem::take(word)))
            .collect())
    }

    /// # Safety
    ///
    /// No pending command uses the mirror, and no method is called after this one.
    pub unsafe fn destroy(&self, device: &ash::Device) {
        // SAFETY: by the caller's promise.
        unsafe {
            device.destroy_buffer(self.buffer, None);
            device.free_memory(self.memory, None);
        }
    }
}
