//! Frames, where presents are out of sight.
//!
//! From version 28, wgpu gets `vkQueuePresentKHR` through the surface's instance, which is not our
//! view. But each submission that uses a surface's texture signals a semaphore for the present to wait
//! on, and wgpu names those. The first such submission of a frame stands in for its present.

use ash::vk::{self, Handle};

use crate::{
    backend::vulkan::{
        structs::slice,
        tracker::{TrackedDevice, hooks},
    },
    lock::Lock,
};

/// The first semaphore of each swapchain image.
static SEMAPHORES: Lock<Vec<(vk::Device, vk::Semaphore)>> = Lock::new(Vec::new());

pub(super) fn note_name(
    device: &TrackedDevice,
    info: &vk::DebugUtilsObjectNameInfoEXT<'_>,
    name: &[u8],
) {
    if info.object_type == vk::ObjectType::SEMAPHORE
        && name.starts_with(b"SwapchainImageSemaphore")
        && name.ends_with(b" present semaphore 0")
        && !device.next.has_present()
    {
        let semaphore = Handle::from_raw(info.object_handle);
        SEMAPHORES.lock().push((device.real.handle(), semaphore));
    }
}

pub(super) unsafe extern "system" fn destroy_semaphore(
    device: vk::Device,
    semaphore: vk::Semaphore,
    allocator: *const vk::AllocationCallbacks<'_>,
) {
    SEMAPHORES.lock().retain(|&it| it != (device, semaphore));
    unsafe { hooks::objects::destroy_semaphore(device, semaphore, allocator) }
}

pub(super) unsafe extern "system" fn submit(
    queue: vk::Queue,
    count: u32,
    batches: *const vk::SubmitInfo<'_>,
    fence: vk::Fence,
) -> vk::Result {
    let result = unsafe { hooks::queues::submit(queue, count, batches, fence) };
    if result == vk::Result::SUCCESS
        && let Some(device) = TrackedDevice::of_queue(queue)
        && unsafe { signals_present(device.real.handle(), slice(batches, count)) }
    {
        device.note_present();
    }
    result
}

unsafe fn signals_present(device: vk::Device, batches: &[vk::SubmitInfo<'_>]) -> bool {
    let known = SEMAPHORES.lock();
    let mut signalled = batches.iter().flat_map(|batch| unsafe {
        slice(batch.p_signal_semaphores, batch.signal_semaphore_count)
    });
    signalled.any(|&semaphore| known.contains(&(device, semaphore)))
}
