//! Opens a Vulkan device with a queue for each kind of work, and hands it to gpu-scope.

use std::{collections::BTreeSet, ffi::CStr};

use anyhow::{Context as _, Result};
use ash::vk::{self, QueueFlags};
use gpu_scope::{
    Config,
    vulkan::{self, Instrumented},
};

const NO_ADAPTER: &str =
    "found no GPU adapter for Vulkan 1.2; install a driver, or a software one such as lavapipe";

pub struct Context {
    pub vulkan: Instrumented,
    /// The queue family for each ability that was asked for.
    pub families: Vec<u32>,
    pub memory: vk::PhysicalDeviceMemoryProperties,
}

impl Context {
    pub fn new(abilities: &[QueueFlags]) -> Result<Self> {
        // SAFETY: each handle is used with the one that it came from. The device is made from the
        // arguments that gpu-scope is given, and is then used only through `vulkan.device()`.
        unsafe {
            let entry = ash::Entry::load().context(NO_ADAPTER)?;
            let available = entry.enumerate_instance_extension_properties(None)?;
            let extensions = pointers(vulkan::wanted_instance_extensions(&available));
            let application = vk::ApplicationInfo::default().api_version(vk::API_VERSION_1_2);
            let info = vk::InstanceCreateInfo::default()
                .application_info(&application)
                .enabled_extension_names(&extensions);
            let instance = entry.create_instance(&info, None).context(NO_ADAPTER)?;

            let physical = choose_device(&instance).context(NO_ADAPTER)?;
            let offered = instance.get_physical_device_queue_family_properties(physical);
            let families: Vec<_> = (abilities.iter())
                .map(|&ability| choose_family(&offered, ability))
                .collect();
            let request = |&family| {
                vk::DeviceQueueCreateInfo::default()
                    .queue_family_index(family)
                    .queue_priorities(&[1.0])
            };
            let distinct = BTreeSet::from_iter(&families);
            let queues: Vec<_> = distinct.into_iter().map(request).collect();

            let available = instance.enumerate_device_extension_properties(physical)?;
            let extensions = pointers(vulkan::wanted_device_extensions(&available));
            let mut features = vk::PhysicalDeviceVulkan12Features::default()
                .timeline_semaphore(true)
                // Without it, a transfer-only queue gets no times.
                .host_query_reset(true);
            let info = vk::DeviceCreateInfo::default()
                .queue_create_infos(&queues)
                .enabled_extension_names(&extensions)
                .push_next(&mut features);
            let device = instance.create_device(physical, &info, None)?;
            let config = Config::default();
            Ok(Self {
                vulkan: Instrumented::new(&entry, &instance, physical, &device, &info, config),
                families,
                memory: instance.get_physical_device_memory_properties(physical),
            })
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: the stages borrow this, so they are gone. gpu-scope's objects go with the device.
        unsafe {
            self.vulkan.device().destroy_device(None);
            self.vulkan.instance().destroy_instance(None);
        }
    }
}

fn choose_device(instance: &ash::Instance) -> Option<vk::PhysicalDevice> {
    // SAFETY: the instance is alive, and the physical devices come from it.
    let (devices, describe) = unsafe {
        let describe = |physical| (physical, instance.get_physical_device_properties(physical));
        (instance.enumerate_physical_devices().ok()?, describe)
    };
    let (physical, _) = (devices.into_iter().map(describe))
        .filter(|(_, properties)| properties.api_version >= vk::API_VERSION_1_2)
        .min_by_key(|(_, properties)| match properties.device_type {
            vk::PhysicalDeviceType::DISCRETE_GPU => 0,
            vk::PhysicalDeviceType::CPU => 2,
            _ => 1,
        })?;
    Some(physical)
}

/// The family that can do this and least else. Video queues are left alone.
fn choose_family(families: &[vk::QueueFamilyProperties], ability: QueueFlags) -> u32 {
    let general = QueueFlags::GRAPHICS | QueueFlags::COMPUTE | QueueFlags::TRANSFER;
    let ordinary = general | QueueFlags::SPARSE_BINDING | QueueFlags::PROTECTED;
    (0..)
        .zip(families.iter().map(|family| family.queue_flags))
        .filter(|&(_, flags)| flags.contains(ability))
        .filter(|&(_, flags)| ordinary.contains(flags) || flags.contains(QueueFlags::COMPUTE))
        .min_by_key(|&(_, flags)| (flags & general).as_raw().count_ones())
        .map_or(0, |(index, _)| index)
}

fn pointers(names: Vec<&'static CStr>) -> Vec<*const std::ffi::c_char> {
    names.into_iter().map(CStr::as_ptr).collect()
}
