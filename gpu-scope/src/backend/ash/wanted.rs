//! The extensions and features that are worth enabling.

use std::ffi::CStr;

use ash::{ext, khr, vk};

/// Those of the `available` instance extensions that are worth enabling: `VK_EXT_debug_utils` for
/// labels and names, and the one that [`wanted_device_extensions`] need on Vulkan 1.0.
///
/// ```no_run
/// # fn run(entry: ash::Entry) -> ash::prelude::VkResult<()> { unsafe {
/// let available = entry.enumerate_instance_extension_properties(None)?;
/// let wanted = gpu_scope::vulkan::wanted_instance_extensions(&available);
/// let names: Vec<_> = wanted.iter().map(|name| name.as_ptr()).collect();
/// let info = ash::vk::InstanceCreateInfo::default().enabled_extension_names(&names);
/// let instance = entry.create_instance(&info, None)?;
/// # Ok(()) } }
/// ```
pub fn wanted_instance_extensions(available: &[vk::ExtensionProperties]) -> Vec<&'static CStr> {
    let wanted = [
        ext::debug_utils::NAME,
        khr::get_physical_device_properties2::NAME,
    ];
    listed(available, wanted).collect()
}

/// Those of the `available` device extensions that are worth enabling: for a calibrated clock, and
/// for resetting queries from the host.
///
/// ```no_run
/// # use ash::vk;
/// # fn run(instance: ash::Instance, physical: vk::PhysicalDevice, queues: &[vk::DeviceQueueCreateInfo]) -> ash::prelude::VkResult<()> { unsafe {
/// let available = instance.enumerate_device_extension_properties(physical)?;
/// let wanted = gpu_scope::vulkan::wanted_device_extensions(&available);
/// let names: Vec<_> = wanted.iter().map(|name| name.as_ptr()).collect();
/// let mut features = gpu_scope::vulkan::wanted_features();
/// let info = vk::DeviceCreateInfo::default()
///     .queue_create_infos(queues)
///     .enabled_extension_names(&names)
///     .push_next(&mut features);
/// let device = instance.create_device(physical, &info, None)?;
/// # Ok(()) } }
/// ```
pub fn wanted_device_extensions(available: &[vk::ExtensionProperties]) -> Vec<&'static CStr> {
    let clocks = [
        ext::calibrated_timestamps::NAME,
        khr::calibrated_timestamps::NAME,
    ];
    let clock = listed(available, clocks).take(1);
    let reset = listed(available, [ext::host_query_reset::NAME]);
    clock.chain(reset).collect()
}

/// The feature that is worth enabling, `hostQueryReset`, for `push_next` on the device's create
/// info.
///
/// Every Vulkan 1.2 device has it, and so has an older one that lists `VK_EXT_host_query_reset`.
/// If you pass `PhysicalDeviceVulkan12Features`, set `host_query_reset` there instead.
///
/// ```
/// let mut features = gpu_scope::vulkan::wanted_features();
/// let info = ash::vk::DeviceCreateInfo::default().push_next(&mut features);
/// ```
pub fn wanted_features() -> vk::PhysicalDeviceHostQueryResetFeatures<'static> {
    vk::PhysicalDeviceHostQueryResetFeatures::default().host_query_reset(true)
}

fn listed<const N: usize>(
    available: &[vk::ExtensionProperties],
    names: [&'static CStr; N],
) -> impl Iterator<Item = &'static CStr> {
    names.into_iter().filter(|&name| {
        available
            .iter()
            .any(|extension| extension.extension_name_as_c_str() == Ok(name))
    })
}
