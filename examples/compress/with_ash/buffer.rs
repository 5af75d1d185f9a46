//! A named Vulkan buffer with memory of its own.

use anyhow::{Context as _, Result, ensure};
use ash::vk::{self, MemoryPropertyFlags};

use super::context::Context;

#[derive(Clone, Copy)]
pub enum Location {
    Device,
    Host,
}

pub struct Buffer {
    device: ash::Device,
    pub handle: vk::Buffer,
    memory: vk::DeviceMemory,
    size: u64,
}

impl Buffer {
    pub fn new(context: &Context, name: &str, size: u64, location: Location) -> Result<Self> {
        let device = context.vulkan.device();
        let info = vk::BufferCreateInfo::default().size(size).usage(
            vk::BufferUsageFlags::STORAGE_BUFFER
                | vk::BufferUsageFlags::TRANSFER_SRC
                | vk::BufferUsageFlags::TRANSFER_DST,
        );
        // SAFETY: the memory is allocated to this buffer's requirements.
        let (handle, memory) = unsafe {
            let handle = device.create_buffer(&info, None)?;
            let needs = device.get_buffer_memory_requirements(handle);
            let memory_type = memory_type(context, needs.memory_type_bits, location)
                .with_context(|| format!("the GPU has no memory for the {name} buffer"))?;
            let info = vk::MemoryAllocateInfo::default()
                .allocation_size(needs.size)
                .memory_type_index(memory_type);
            let memory = device.allocate_memory(&info, None)?;
            device.bind_buffer_memory(handle, memory, 0)?;
            (handle, memory)
        };
        context.vulkan.set_name(handle, name);
        context.vulkan.set_name(memory, name);
        Ok(Self {
            device: device.clone(),
            handle,
            memory,
            size,
        })
    }

    /// Lends out the first `size` bytes.
    ///
    /// # Safety
    ///
    /// The buffer is at [`Location::Host`], and the GPU is not using it.
    pub unsafe fn map<T>(&mut self, size: u64, access: impl FnOnce(&mut [u8]) -> T) -> Result<T> {
        ensure!(size <= self.size, "the buffer is too small");
        let flags = vk::MemoryMapFlags::empty();
        // SAFETY: the range is within coherent memory that nothing else uses until it is unmapped.
        unsafe {
            let start = self.device.map_memory(self.memory, 0, size, flags)?;
            let result = access(std::slice::from_raw_parts_mut(start.cast(), size as usize));
            self.device.unmap_memory(self.memory);
            Ok(result)
        }
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: every submit is waited for, and the device outlives its buffers.
        unsafe {
            self.device.destroy_buffer(self.handle, None);
            self.device.free_memory(self.memory, None);
        }
    }
}

fn memory_type(context: &Context, allowed: u32, location: Location) -> Option<u32> {
    let instance = context.vulkan.instance();
    // SAFETY: the physical device comes from this instance.
    let memory = unsafe { instance.get_physical_device_memory_properties(context.physical) };
    let mappable = MemoryPropertyFlags::HOST_VISIBLE | MemoryPropertyFlags::HOST_COHERENT;
    let best_first = match location {
        Location::Device => [MemoryPropertyFlags::DEVICE_LOCAL, Default::default()],
        Location::Host => [mappable | MemoryPropertyFlags::HOST_CACHED, mappable],
    };
    best_first.into_iter().find_map(|wanted| {
        (0..memory.memory_type_count).find(|&index| {
            let flags = memory.memory_types[index as usize].property_flags;
            allowed & (1 << index) != 0 && flags.contains(wanted)
        })
    })
}
