//! The tracker's functions, which take notes and pass their call on.
//!
//! All are called with the arguments of a valid Vulkan call, which is what makes each `unsafe`
//! block sound: it hands them to the next function, or reads what that function would read.
#![allow(clippy::undocumented_unsafe_blocks, clippy::too_many_arguments)]

pub(crate) mod commands;
mod labels;
pub(crate) mod objects;
mod pipelines;
pub(crate) mod queues;
mod table;
mod work;

use std::{
    ffi::{CStr, c_char},
    mem::transmute,
    sync::atomic::Ordering::Relaxed,
};

use ash::vk;
pub(super) use table::Next;
use table::name_of;

use super::{CommandBuffer, TrackedDevice, command_pool};
use crate::{backend::vulkan::with_device_functions, lock::Lock};

type Allocator<'a> = *const vk::AllocationCallbacks<'a>;

/// The loader's entry point, for those devices of a hooked instance that are not tracked.
static FALLBACK: Lock<Option<vk::PFN_vkGetDeviceProcAddr>> = Lock::new(None);

/// Returned for a device that has been destroyed.
const GONE: vk::Result = vk::Result::ERROR_DEVICE_LOST;

/// A copy of the instance that gives out hooks for its tracked devices.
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
    match TrackedDevice::of_device(device) {
        Some(tracked) => unsafe { tracked.function(CStr::from_ptr(name)) },
        None => unsafe { (*FALLBACK.lock())?(device, name) },
    }
}

impl TrackedDevice {
    /// What the caller is to use for this Vulkan function.
    ///
    /// # Safety
    ///
    /// The device is alive.
    pub unsafe fn function(&self, name: &CStr) -> vk::PFN_vkVoidFunction {
        let real = unsafe { (self.get_proc_addr)(self.real.handle(), name.as_ptr()) }?;
        let name = name.to_string_lossy();
        if let Some(hook) = self.next.hook(&name, real as *const ()) {
            return unsafe { transmute::<*const (), vk::PFN_vkVoidFunction>(hook) };
        }
        if table::may_be_work(&name) {
            self.has_unknown_commands.store(true, Relaxed);
        }
        Some(real)
    }
}

/// Gives the action a command buffer's device, and the buffer unless it was allocated out of our sight.
#[inline(always)]
unsafe fn with_buffer<T>(
    handle: vk::CommandBuffer,
    action: impl Fn(&TrackedDevice, Option<&CommandBuffer>) -> T,
) -> Option<T> {
    command_pool::with(
        handle,
        #[inline(always)]
        |buffer| match buffer {
            Some(buffer) => Some(action(&buffer.device, Some(buffer))),
            None => unsafe { with_untracked(handle, &action) },
        },
    )
}

#[cold]
unsafe fn with_untracked<T>(
    handle: vk::CommandBuffer,
    action: &dyn Fn(&TrackedDevice, Option<&CommandBuffer>) -> T,
) -> Option<T> {
    unsafe { TrackedDevice::of_untracked(handle) }.map(|device| action(&device, None))
}
