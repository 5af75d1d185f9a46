//! Reading the arrays and chains in Vulkan's structures.

use std::ffi::c_void;

use ash::vk;

/// # Safety
///
/// `items` points to `count` items, unless that is zero.
pub(crate) unsafe fn slice<'a, T>(items: *const T, count: u32) -> &'a [T] {
    if count == 0 {
        return &[];
    }
    // SAFETY: by the caller's promise.
    unsafe { std::slice::from_raw_parts(items, count as usize) }
}

/// # Safety
///
/// `next` is a valid chain of Vulkan structures, which outlives the result.
pub(crate) unsafe fn find_in_chain<'a, T: vk::TaggedStructure>(
    mut next: *const c_void,
) -> Option<&'a T> {
    // SAFETY: every structure begins with its type and the next one, and its type tells the rest.
    unsafe {
        while let Some(base) = next.cast::<vk::BaseInStructure<'_>>().as_ref() {
            if base.s_type == T::STRUCTURE_TYPE {
                return next.cast::<T>().as_ref();
            }
            next = base.p_next.cast();
        }
    }
    None
}

/// The features that a device was made with, as far as they matter here.
pub(crate) struct Features {
    pub host_reset: bool,
    pub multiview: bool,
    pub dynamic_rendering: bool,
    /// More than one for a device group.
    pub physical_devices: u32,
}

impl Features {
    /// # Safety
    ///
    /// `info` is valid.
    pub unsafe fn of(info: &vk::DeviceCreateInfo<'_>) -> Self {
        // SAFETY: by the caller's promise.
        unsafe {
            let next = info.p_next;
            let host_reset = find_in_chain::<vk::PhysicalDeviceHostQueryResetFeatures<'_>>(next);
            let multiview = find_in_chain::<vk::PhysicalDeviceMultiviewFeatures<'_>>(next);
            let of_1_1 = find_in_chain::<vk::PhysicalDeviceVulkan11Features<'_>>(next);
            let of_1_2 = find_in_chain::<vk::PhysicalDeviceVulkan12Features<'_>>(next);
            let of_1_3 = find_in_chain::<vk::PhysicalDeviceVulkan13Features<'_>>(next);
            let rendering = find_in_chain::<vk::PhysicalDeviceDynamicRenderingFeatures<'_>>(next);
            let group = find_in_chain::<vk::DeviceGroupDeviceCreateInfo<'_>>(next);
            Self {
                physical_devices: group.map_or(1, |it| it.physical_device_count),
                host_reset: host_reset.is_some_and(|it| it.host_query_reset != 0)
                    || of_1_2.is_some_and(|it| it.host_query_reset != 0),
                dynamic_rendering: rendering.is_some_and(|it| it.dynamic_rendering != 0)
                    || of_1_3.is_some_and(|it| it.dynamic_rendering != 0),
                multiview: multiview.is_some_and(|it| it.multiview != 0)
                    || of_1_1.is_some_and(|it| it.multiview != 0),
            }
        }
    }
}
