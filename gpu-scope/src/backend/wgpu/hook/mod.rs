//! The hook: the Vulkan functions that wgpu calls in place of the driver's, on devices from
//! `request_device`.
//!
//! Such a device is opened through a second view of the program's instance, whose `vkCreateDevice`
//! and `vkGetDeviceProcAddr` are ours. wgpu keeps an encoder's commands until `finish`, and then
//! encodes them all on the thread that calls it. So the hook runs after the scopes have closed, and
//! knows only what travels in the text of a marker (`marker`) or of a pass's label (`tag`). It turns
//! those into coloured labels and queries (`encoding`). The queries are from pools of its own
//! (`pools`), of which wgpu knows nothing.
//!
//! The view claims to have `VK_EXT_debug_utils`, so that the text arrives in release builds too.
//!
//! Each function here is called with the arguments of a valid Vulkan call, which is what makes its
//! `unsafe` blocks sound. wgpu holds locks meanwhile, so none of them may warn.
#![allow(clippy::undocumented_unsafe_blocks)]

mod device;
mod encoding;
mod pools;
mod queue;

use std::{
    ffi::{CStr, c_char},
    mem::transmute,
};

use ash::vk;
pub(crate) use device::HookedDevice;
pub(crate) use encoding::sees_marker;
pub(crate) use pools::LentPools;

use super::tag;
use crate::{
    backend::vulkan::{dispatch_table, with_device_functions},
    lock::Lock,
};

/// The real instances behind the views. One that is gone stays until another takes its address.
static INSTANCES: Lock<Vec<Instance>> = Lock::new(Vec::new());

#[derive(Clone)]
struct Instance {
    dispatch_table: usize,
    real: ash::Instance,
    has_labels: bool,
}

/// A copy of `instance` whose devices get the hook.
///
/// # Safety
///
/// `instance` is alive, and outlives the result and its devices. `has_labels` if it has
/// `VK_EXT_debug_utils`.
pub(crate) unsafe fn hooked_instance(instance: &ash::Instance, has_labels: bool) -> ash::Instance {
    let dispatch_table = unsafe { dispatch_table(instance.handle()) };
    let mut instances = INSTANCES.lock();
    instances.retain(|known| known.dispatch_table != dispatch_table);
    instances.push(Instance {
        dispatch_table,
        real: instance.clone(),
        has_labels,
    });
    with_device_functions(instance, create_device, get_device_proc_addr)
}

unsafe extern "system" fn create_device(
    physical: vk::PhysicalDevice,
    info: *const vk::DeviceCreateInfo<'_>,
    allocator: *const vk::AllocationCallbacks<'_>,
    device: *mut vk::Device,
) -> vk::Result {
    unsafe {
        let is_its = |instance: &&Instance| instance.dispatch_table == dispatch_table(physical);
        let Some(instance) = INSTANCES.lock().iter().find(is_its).cloned() else {
            return vk::Result::ERROR_INITIALIZATION_FAILED;
        };
        let result = (instance.real.fp_v1_0().create_device)(physical, info, allocator, device);
        if result == vk::Result::SUCCESS {
            HookedDevice::register(&instance.real, instance.has_labels, *device, &*info);
        }
        result
    }
}

unsafe extern "system" fn get_device_proc_addr(
    device: vk::Device,
    name: *const c_char,
) -> vk::PFN_vkVoidFunction {
    unsafe {
        let Some(hooked) = HookedDevice::of(device) else {
            let next = INSTANCES.lock().last()?.real.fp_v1_0().get_device_proc_addr;
            return next(device, name);
        };
        let text = CStr::from_ptr(name).to_bytes();
        let function = |address| transmute::<*const (), vk::PFN_vkVoidFunction>(address);
        match hook(text) {
            Some(hook) => function(hook),
            None if hooked.labels.is_none() && stub(text).is_some() => function(stub(text)?),
            None => (hooked.get_proc_addr)(device, name),
        }
    }
}

/// Each cast checks the function against the type that goes with its name.
fn hook(name: &[u8]) -> Option<*const ()> {
    use {encoding::*, queue::*};
    Some(match name {
        b"vkDestroyDevice" => destroy_device as vk::PFN_vkDestroyDevice as _,
        b"vkSetDebugUtilsObjectNameEXT" => set_name as vk::PFN_vkSetDebugUtilsObjectNameEXT as _,
        b"vkBeginCommandBuffer" => begin_buffer as vk::PFN_vkBeginCommandBuffer as _,
        b"vkEndCommandBuffer" => end_buffer as vk::PFN_vkEndCommandBuffer as _,
        b"vkCmdEndRenderPass" => end_render_pass as vk::PFN_vkCmdEndRenderPass as _,
        b"vkCmdBeginDebugUtilsLabelEXT" => begin_label as vk::PFN_vkCmdBeginDebugUtilsLabelEXT as _,
        b"vkCmdEndDebugUtilsLabelEXT" => end_label as vk::PFN_vkCmdEndDebugUtilsLabelEXT as _,
        b"vkCmdInsertDebugUtilsLabelEXT" => {
            insert_label as vk::PFN_vkCmdInsertDebugUtilsLabelEXT as _
        }
        b"vkQueueSubmit" => submit as vk::PFN_vkQueueSubmit as _,
        b"vkDestroySemaphore" => destroy_semaphore as vk::PFN_vkDestroySemaphore as _,
        _ => return None,
    })
}

/// The rest of the extension that the view claims, for code that reaches through wgpu's hal.
fn stub(name: &[u8]) -> Option<*const ()> {
    extern "system" fn on_queue(_: vk::Queue, _: *const vk::DebugUtilsLabelEXT<'_>) {}
    extern "system" fn end_on_queue(_: vk::Queue) {}
    extern "system" fn set_tag(
        _: vk::Device,
        _: *const vk::DebugUtilsObjectTagInfoEXT<'_>,
    ) -> vk::Result {
        vk::Result::SUCCESS
    }
    Some(match name {
        b"vkQueueBeginDebugUtilsLabelEXT" => {
            on_queue as vk::PFN_vkQueueBeginDebugUtilsLabelEXT as _
        }
        b"vkQueueInsertDebugUtilsLabelEXT" => {
            on_queue as vk::PFN_vkQueueInsertDebugUtilsLabelEXT as _
        }
        b"vkQueueEndDebugUtilsLabelEXT" => {
            end_on_queue as vk::PFN_vkQueueEndDebugUtilsLabelEXT as _
        }
        b"vkSetDebugUtilsObjectTagEXT" => set_tag as vk::PFN_vkSetDebugUtilsObjectTagEXT as _,
        _ => return None,
    })
}

unsafe extern "system" fn destroy_device(
    device: vk::Device,
    allocator: *const vk::AllocationCallbacks<'_>,
) {
    unsafe {
        if let Some(hooked) = HookedDevice::of(device) {
            hooked.shut_down();
            (hooked.next.fp_v1_0().destroy_device)(device, allocator);
        }
    }
}

/// wgpu also names a pass's command buffer after its label.
unsafe extern "system" fn set_name(
    device: vk::Device,
    info: *const vk::DebugUtilsObjectNameInfoEXT<'_>,
) -> vk::Result {
    let set = |hooked: &HookedDevice| unsafe {
        let set = hooked.labels.as_ref()?.set_debug_utils_object_name_ext;
        let name = (*info).object_name_as_c_str().unwrap_or_default();
        let Some((mut path, _)) = tag::split(name.to_bytes()) else {
            return Some(set(device, info));
        };
        let (name, _) = path.next()?;
        Some(with_nul(name, |p_object_name| {
            set(
                device,
                &vk::DebugUtilsObjectNameInfoEXT {
                    p_object_name,
                    ..*info
                },
            )
        }))
    };
    let result = unsafe { encoding::with_device(device, set) };
    result.flatten().unwrap_or(vk::Result::SUCCESS)
}

#[inline]
fn with_nul<T>(name: &[u8], action: impl FnOnce(*const c_char) -> T) -> T {
    if name.len() < 128 {
        let mut short = [0; 128];
        short[..name.len()].copy_from_slice(name);
        action(short.as_ptr().cast())
    } else {
        action([name, &[0]].concat().as_ptr().cast())
    }
}
