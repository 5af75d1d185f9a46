//! Opens a Vulkan device with what gpu-scope can make use of, and hands it to gpu-scope.

use std::ffi::CStr;

use anyhow::{Context as _, Result};
use ash::vk;
use gpu_scope::{
    Config,
    vulkan::{self, Instrumented},
};

const NO_ADAPTER: &str =
    "found no GPU adapter for Vulkan 1.2; install a driver, or a software one such as lavapipe";

pub struct Context {
    pub vulkan: Instrumented,
    pub queue: vk::Queue,
    pub cmd: vk::CommandBuffer,
    command_pool: vk::CommandPool,
    pub physical: vk::PhysicalDevice,
    /// Unlike `vulkan.instance()`, it gives functions that gpu-scope does not see.
    pub instance: ash::Instance,
    /// Keeps the Vulkan loader in memory.
    _entry: ash::Entry,
}

impl Context {
    pub fn new() -> Result<Self> {
        // SAFETY: this loads the system's Vulkan loader.
        let entry = unsafe { ash::Entry::load() }.context(NO_ADAPTER)?;
        let instance = create_instance(&entry).context(NO_ADAPTER)?;
        let (physical, queue_family) = choose_device(&instance).context(NO_ADAPTER)?;

        // SAFETY: `physical` comes from `instance`.
        let available = unsafe { instance.enumerate_device_extension_properties(physical) }?;
        let extensions = pointers(vulkan::wanted_device_extensions(&available));
        let mut features = vulkan::wanted_features();
        let queues = [vk::DeviceQueueCreateInfo::default()
            .queue_family_index(queue_family)
            .queue_priorities(&[1.0])];
        let info = vk::DeviceCreateInfo::default()
            .queue_create_infos(&queues)
            .enabled_extension_names(&extensions)
            .push_next(&mut features);

        // SAFETY: the device is made from these very arguments, and from here on it is used and
        // destroyed only through `vulkan.device()`.
        unsafe {
            let device = instance.create_device(physical, &info, None)?;
            let vulkan = Instrumented::new(
                &entry,
                &instance,
                physical,
                &device,
                &info,
                Config::default(),
            );
            let queue = vulkan.device().get_device_queue(queue_family, 0);
            vulkan.set_name(queue, "compute");
            let (command_pool, cmd) = create_command_buffer(&vulkan, queue_family)?;
            Ok(Self {
                vulkan,
                queue,
                cmd,
                command_pool,
                physical,
                instance,
                _entry: entry,
            })
        }
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: the other objects are gone, and gpu-scope's go with the device.
        unsafe {
            let device = self.vulkan.device();
            device.destroy_command_pool(self.command_pool, None);
            device.destroy_device(None);
            self.instance.destroy_instance(None);
        }
    }
}

fn create_instance(entry: &ash::Entry) -> Result<ash::Instance> {
    // SAFETY: no layer is named.
    let available = unsafe { entry.enumerate_instance_extension_properties(None) }?;
    let extensions = pointers(vulkan::wanted_instance_extensions(&available));
    let application = vk::ApplicationInfo::default()
        .application_name(c"compress")
        .api_version(vk::API_VERSION_1_2);
    let info = vk::InstanceCreateInfo::default()
        .application_info(&application)
        .enabled_extension_names(&extensions);
    // SAFETY: the extensions are available, and their names are static.
    Ok(unsafe { entry.create_instance(&info, None) }?)
}

/// The most capable device, and a queue family on it that computes.
fn choose_device(instance: &ash::Instance) -> Option<(vk::PhysicalDevice, u32)> {
    // SAFETY: the instance is alive.
    let devices = unsafe { instance.enumerate_physical_devices() }.ok()?;
    let usable = devices.into_iter().filter_map(|physical| {
        // SAFETY: `physical` comes from `instance`.
        let (properties, families) = unsafe {
            (
                instance.get_physical_device_properties(physical),
                instance.get_physical_device_queue_family_properties(physical),
            )
        };
        let family = families
            .iter()
            .position(|family| family.queue_flags.contains(vk::QueueFlags::COMPUTE))?;
        let rank = match properties.device_type {
            vk::PhysicalDeviceType::DISCRETE_GPU => 0,
            vk::PhysicalDeviceType::CPU => 2,
            _ => 1,
        };
        (properties.api_version >= vk::API_VERSION_1_2).then_some((rank, physical, family as u32))
    });
    let (_, physical, family) = usable.min_by_key(|&(rank, ..)| rank)?;
    Some((physical, family))
}

fn create_command_buffer(
    vulkan: &Instrumented,
    queue_family: u32,
) -> Result<(vk::CommandPool, vk::CommandBuffer)> {
    let info = vk::CommandPoolCreateInfo::default()
        .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER)
        .queue_family_index(queue_family);
    // SAFETY: the device has a queue of this family.
    let pool = unsafe { vulkan.device().create_command_pool(&info, None) }?;
    let info = vk::CommandBufferAllocateInfo::default()
        .command_pool(pool)
        .command_buffer_count(1);
    // SAFETY: the pool comes from this device.
    let cmd = unsafe { vulkan.device().allocate_command_buffers(&info) }?[0];
    vulkan.set_name(cmd, "block");
    Ok((pool, cmd))
}

fn pointers(names: impl IntoIterator<Item = &'static CStr>) -> Vec<*const std::ffi::c_char> {
    names.into_iter().map(CStr::as_ptr).collect()
}
