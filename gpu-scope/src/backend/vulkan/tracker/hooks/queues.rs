//! Hooks on submissions.

use ash::vk;

use super::GONE;
use crate::backend::vulkan::tracker::{device::TrackedDevice, structs::slice};

unsafe fn submit(
    queue: vk::Queue,
    handles: impl Iterator<Item = vk::CommandBuffer>,
    fence: vk::Fence,
    call: impl FnOnce(&ash::Device, vk::Fence) -> vk::Result,
) -> vk::Result {
    let tracked =
        TrackedDevice::of_queue(queue).or_else(|| unsafe { TrackedDevice::of_untracked(queue) });
    let Some(tracked) = tracked else { return GONE };
    let call = |fence| call(&tracked.real, fence);
    match tracked.queue(queue) {
        Some(queue) => unsafe { tracked.submit(queue, handles, fence, call) },
        None => call(fence),
    }
}

pub(super) unsafe extern "system" fn queue_submit(
    queue: vk::Queue,
    count: u32,
    batches: *const vk::SubmitInfo<'_>,
    fence: vk::Fence,
) -> vk::Result {
    unsafe {
        let handles = slice(batches, count)
            .iter()
            .flat_map(|batch| slice(batch.p_command_buffers, batch.command_buffer_count));
        submit(queue, handles.copied(), fence, |real, fence| {
            (real.fp_v1_0().queue_submit)(queue, count, batches, fence)
        })
    }
}

pub(super) unsafe extern "system" fn queue_submit2(
    queue: vk::Queue,
    count: u32,
    batches: *const vk::SubmitInfo2<'_>,
    fence: vk::Fence,
) -> vk::Result {
    unsafe {
        let handles = slice(batches, count)
            .iter()
            .flat_map(|it| slice(it.p_command_buffer_infos, it.command_buffer_info_count))
            .map(|info| info.command_buffer);
        submit(queue, handles, fence, |real, fence| {
            (real.fp_v1_3().queue_submit2)(queue, count, batches, fence)
        })
    }
}
