//! Hooks on submitting, presenting and waiting.

use std::{ffi::c_void, sync::Arc};

use ash::vk;

use super::{GONE, Next, name_of};
use crate::{
    backend::vulkan::tracker::{device::TrackedDevice, structs::slice, submit::Batch},
    trace::HostKind,
};

pub(super) unsafe fn device_of(queue: vk::Queue) -> Option<Arc<TrackedDevice>> {
    TrackedDevice::of_queue(queue).or_else(|| unsafe { TrackedDevice::of_untracked(queue) })
}

unsafe fn submit_batches<B: Batch>(
    (queue, name): (vk::Queue, &str),
    batches: &[B],
    fence: vk::Fence,
    call: impl FnOnce(&Next, &[B], vk::Fence) -> vk::Result,
) -> vk::Result {
    let Some(device) = (unsafe { device_of(queue) }) else {
        return GONE;
    };
    let call = |batches: &[B], fence| call(&device.next, batches, fence);
    device.note_call(HostKind::Submit, name, || match device.queue(queue) {
        Some(queue) => unsafe { device.submit(queue, batches, fence, call) },
        None => call(batches, fence),
    })
}

pub(crate) unsafe extern "system" fn submit(
    queue: vk::Queue,
    count: u32,
    batches: *const vk::SubmitInfo<'_>,
    fence: vk::Fence,
) -> vk::Result {
    unsafe {
        submit_batches(
            (queue, name_of::submit),
            slice(batches, count),
            fence,
            |next, all, fence| next.submit.get()(queue, all.len() as u32, all.as_ptr(), fence),
        )
    }
}

pub(super) unsafe extern "system" fn submit2(
    queue: vk::Queue,
    count: u32,
    batches: *const vk::SubmitInfo2<'_>,
    fence: vk::Fence,
) -> vk::Result {
    unsafe {
        submit_batches(
            (queue, name_of::submit2),
            slice(batches, count),
            fence,
            |next, all, fence| next.submit2.get()(queue, all.len() as u32, all.as_ptr(), fence),
        )
    }
}

pub(super) unsafe extern "system" fn present(
    queue: vk::Queue,
    info: *const vk::PresentInfoKHR<'_>,
) -> vk::Result {
    let Some(device) = (unsafe { device_of(queue) }) else {
        return GONE;
    };
    let call = || unsafe { device.next.present.get()(queue, info) };
    let result = device.note_call(HostKind::Submit, name_of::present, call);
    if matches!(result, vk::Result::SUCCESS | vk::Result::SUBOPTIMAL_KHR) {
        device.note_present();
    }
    result
}

/// Defines the hook for a call that waits, given its device and whether it can block.
macro_rules! wait {
    ($name:ident($($argument:ident: $type:ty),*), $device:expr, $can_block:expr) => {
        pub(super) unsafe extern "system" fn $name($($argument: $type),*) -> vk::Result {
            unsafe {
                let Some(device) = $device else { return GONE };
                let call = || device.next.$name.get()($($argument),*);
                if !$can_block {
                    return call();
                }
                device.note_call(HostKind::Wait, name_of::$name, call)
            }
        }
    };
}

wait!(wait_for_queue(queue: vk::Queue), device_of(queue), true);
wait!(wait_for_device(device: vk::Device), TrackedDevice::of_device(device), true);
wait!(
    wait_for_fences(
        device: vk::Device, count: u32, fences: *const vk::Fence, all: vk::Bool32, timeout: u64
    ),
    TrackedDevice::of_device(device),
    timeout > 0
);
wait!(
    wait_for_semaphores(device: vk::Device, info: *const vk::SemaphoreWaitInfo<'_>, timeout: u64),
    TrackedDevice::of_device(device),
    timeout > 0
);
wait!(
    acquire(
        device: vk::Device, swapchain: vk::SwapchainKHR, timeout: u64, semaphore: vk::Semaphore,
        fence: vk::Fence, index: *mut u32
    ),
    TrackedDevice::of_device(device),
    timeout > 0
);
wait!(
    acquire2(device: vk::Device, info: *const vk::AcquireNextImageInfoKHR<'_>, index: *mut u32),
    TrackedDevice::of_device(device),
    (*info).timeout > 0
);
wait!(
    read_queries(
        device: vk::Device, pool: vk::QueryPool, first: u32, count: u32, size: usize,
        data: *mut c_void, stride: vk::DeviceSize, flags: vk::QueryResultFlags
    ),
    TrackedDevice::of_device(device),
    flags.contains(vk::QueryResultFlags::WAIT)
);
