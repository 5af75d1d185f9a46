//! The tracker's functions, which take notes and pass their call on. Only a submission is changed:
//! it may get a fence of ours, and command buffers of ours before and after it.
//!
//! All are called with the arguments of a valid Vulkan call, which is what makes each `unsafe`
//! block sound: it hands them to the real function, or reads what that function would read.
#![allow(clippy::undocumented_unsafe_blocks)]

mod commands;
mod objects;
mod queues;

use std::{
    ffi::{CStr, c_char},
    mem::transmute,
};

use ash::vk;

use super::device::{EndRendering2, TrackedDevice};
use crate::{backend::vulkan::with_device_functions, lock::Lock};

/// The loader's entry point, for those devices of a hooked instance that are not tracked.
static FALLBACK: Lock<Option<vk::PFN_vkGetDeviceProcAddr>> = Lock::new(None);

/// Returned for a device that has been destroyed.
const GONE: vk::Result = vk::Result::ERROR_DEVICE_LOST;

pub(crate) fn hooked_instance(instance: &ash::Instance) -> ash::Instance {
    *FALLBACK.lock() = Some(instance.fp_v1_0().get_device_proc_addr);
    with_device_functions(
        instance,
        instance.fp_v1_0().create_device,
        get_device_proc_addr,
    )
}

unsafe extern "system" fn get_device_proc_addr(
    device: vk::Device,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    let Some(tracked) = TrackedDevice::of_device(device) else {
        let fallback = (*FALLBACK.lock())?;
        return unsafe { fallback(device, name) };
    };
    let real = unsafe { (tracked.get_proc_addr)(device, name) }?;
    let name = unsafe { CStr::from_ptr(name) }.to_bytes();
    match hook(name) {
        Some(hook) => unsafe { transmute::<*const (), vk::PFN_vkVoidFunction>(hook) },
        None => Some(real),
    }
}

/// Each cast checks the hook against the type that goes with its name.
fn hook(name: &[u8]) -> Option<*const ()> {
    use {commands::*, objects::*, queues::*};
    Some(match name.strip_suffix(b"KHR").unwrap_or(name) {
        b"vkDestroyDevice" => destroy_device as vk::PFN_vkDestroyDevice as _,
        b"vkCreateCommandPool" => create_pool as vk::PFN_vkCreateCommandPool as _,
        b"vkResetCommandPool" => reset_pool as vk::PFN_vkResetCommandPool as _,
        b"vkDestroyCommandPool" => destroy_pool as vk::PFN_vkDestroyCommandPool as _,
        b"vkAllocateCommandBuffers" => allocate_buffers as vk::PFN_vkAllocateCommandBuffers as _,
        b"vkFreeCommandBuffers" => free_buffers as vk::PFN_vkFreeCommandBuffers as _,
        b"vkCreateRenderPass" => create_render_pass as vk::PFN_vkCreateRenderPass as _,
        b"vkCreateRenderPass2" => create_render_pass2 as vk::PFN_vkCreateRenderPass2 as _,
        b"vkDestroyRenderPass" => destroy_render_pass as vk::PFN_vkDestroyRenderPass as _,
        b"vkBeginCommandBuffer" => begin_buffer as vk::PFN_vkBeginCommandBuffer as _,
        b"vkEndCommandBuffer" => end_buffer as vk::PFN_vkEndCommandBuffer as _,
        b"vkResetCommandBuffer" => reset_buffer as vk::PFN_vkResetCommandBuffer as _,
        b"vkCmdExecuteCommands" => execute_commands as vk::PFN_vkCmdExecuteCommands as _,
        b"vkCmdBeginRenderPass" => begin_render_pass as vk::PFN_vkCmdBeginRenderPass as _,
        b"vkCmdBeginRenderPass2" => begin_render_pass2 as vk::PFN_vkCmdBeginRenderPass2 as _,
        b"vkCmdNextSubpass" => next_subpass as vk::PFN_vkCmdNextSubpass as _,
        b"vkCmdNextSubpass2" => next_subpass2 as vk::PFN_vkCmdNextSubpass2 as _,
        b"vkCmdEndRenderPass" => end_render_pass as vk::PFN_vkCmdEndRenderPass as _,
        b"vkCmdEndRenderPass2" => end_render_pass2 as vk::PFN_vkCmdEndRenderPass2 as _,
        b"vkCmdBeginRendering" => begin_rendering as vk::PFN_vkCmdBeginRendering as _,
        b"vkCmdEndRendering" => end_rendering as vk::PFN_vkCmdEndRendering as _,
        b"vkCmdEndRendering2" | b"vkCmdEndRendering2EXT" => end_rendering2 as EndRendering2 as _,
        b"vkQueueSubmit" => queue_submit as vk::PFN_vkQueueSubmit as _,
        b"vkQueueSubmit2" => queue_submit2 as vk::PFN_vkQueueSubmit2 as _,
        _ => return None,
    })
}
