//! Raw Vulkan through ash.
//!
//! Correct queries depend on facts that a `vk::CommandBuffer` does not tell: its queue family, the
//! render pass that it is in, and when it is submitted or reset. Rather than have the program report
//! those, we hand it an `ash::Device` whose functions note them in passing.

mod buffer;
mod device;
mod hooks;
mod recorders;
mod submit;

use std::{
    ffi::{CStr, CString},
    fmt,
    sync::Arc,
};

use ash::{ext, khr, vk};

use crate::{Config, Profiler};
use device::{AshDriver, Watched};

/// Those of the `available` instance extensions that are worth enabling: the one for labels.
pub fn wanted_instance_extensions(available: &[vk::ExtensionProperties]) -> Vec<&'static CStr> {
    first_listed(available, &[ext::debug_utils::NAME])
        .into_iter()
        .collect()
}

/// Those of the `available` device extensions that are worth enabling: for a calibrated clock, and
/// for resetting queries from the host.
pub fn wanted_device_extensions(available: &[vk::ExtensionProperties]) -> Vec<&'static CStr> {
    let clock = first_listed(
        available,
        &[
            ext::calibrated_timestamps::NAME,
            khr::calibrated_timestamps::NAME,
        ],
    );
    clock
        .into_iter()
        .chain(first_listed(available, &[ext::host_query_reset::NAME]))
        .collect()
}

/// The feature that is worth enabling, `hostQueryReset`, for `push_next` on the device's create
/// info. Every Vulkan 1.2 device has it.
///
/// If you pass `PhysicalDeviceVulkan12Features`, set `host_query_reset` there instead.
pub fn wanted_features() -> vk::PhysicalDeviceHostQueryResetFeatures<'static> {
    vk::PhysicalDeviceHostQueryResetFeatures::default().host_query_reset(true)
}

fn first_listed(
    available: &[vk::ExtensionProperties],
    names: &[&'static CStr],
) -> Option<&'static CStr> {
    let is_listed = |name: &&CStr| {
        available
            .iter()
            .any(|extension| extension.extension_name_as_c_str() == Ok(name))
    };
    names.iter().copied().find(is_listed)
}

/// A Vulkan device on whose command buffers and queues scopes work, and its profiler.
///
/// ```no_run
/// # use ash::vk;
/// use gpu_scope::{Config, gpu_scope, vulkan::Instrumented};
///
/// #[gpu_scope("clear")]
/// fn clear(device: &ash::Device, commands: vk::CommandBuffer) {}
///
/// # fn run(entry: ash::Entry, instance: ash::Instance, physical: vk::PhysicalDevice, info: vk::DeviceCreateInfo) -> ash::prelude::VkResult<()> {
/// // SAFETY: the device is new, and from here on is used only through `vulkan`.
/// let vulkan = unsafe {
///     let device = instance.create_device(physical, &info, None)?;
///     Instrumented::new(&entry, &instance, physical, &device, &info, Config::default())
/// };
/// let device = vulkan.device();
/// let _active = vulkan.profiler().enter();
/// // Record, submit and destroy as before. There is nothing else to call.
/// # Ok(()) }
/// ```
///
/// A scope on a `vk::Queue` is a grouping scope with a queue label, which debuggers show as one node
/// over all the submissions inside it.
#[derive(Clone)]
pub struct Instrumented {
    device: ash::Device,
    instance: ash::Instance,
    watched: Arc<Watched>,
    profiler: Profiler,
}

impl Instrumented {
    /// Whatever the instance or the device lacks is left out, and
    /// [`Profiler::capabilities`] says why.
    ///
    /// # Safety
    ///
    /// - `device` has just been made from `entry`, `instance`, `physical_device` and `create_info`,
    ///   and the instance is for Vulkan 1.1 or later.
    /// - From now on, render passes, command pools and command buffers are made, recorded, submitted
    ///   and destroyed, and the device is destroyed, only through [`device`](Self::device), or
    ///   through extension loaders made from [`instance`](Self::instance).
    /// - Opening or closing a scope or a marker on a command buffer or a queue, and naming an object,
    ///   count as Vulkan calls on that handle: it is valid, and no other thread is using it.
    pub unsafe fn new(
        entry: &ash::Entry,
        instance: &ash::Instance,
        physical_device: vk::PhysicalDevice,
        device: &ash::Device,
        create_info: &vk::DeviceCreateInfo<'_>,
        config: Config,
    ) -> Self {
        // SAFETY: by the caller's promises.
        let watched = unsafe {
            Watched::new(
                entry,
                instance,
                physical_device,
                device,
                create_info,
                &config,
            )
        };
        let queues = watched
            .queues
            .iter()
            .map(|queue| (queue.id, queue.name.clone()))
            .collect();
        let profiler = Profiler::start(Box::new(AshDriver(watched.clone())), queues, config);
        watched.register(profiler.shared());
        let instance = if cfg!(feature = "off") {
            instance.clone()
        } else {
            hooks::hooked_instance(instance)
        };
        // SAFETY: the device is alive and belongs to the instance.
        let device = unsafe { ash::Device::load(instance.fp_v1_0(), device.handle()) };
        Self {
            device,
            instance,
            watched,
            profiler,
        }
    }

    /// The device to use from now on. Destroying it also destroys the profiler's query pools.
    pub fn device(&self) -> &ash::Device {
        &self.device
    }

    /// The instance to make device extension loaders from, such as `khr::dynamic_rendering::Device`.
    pub fn instance(&self) -> &ash::Instance {
        &self.instance
    }

    /// The profiler for this device.
    pub fn profiler(&self) -> &Profiler {
        &self.profiler
    }

    /// Names a buffer, an image, a pipeline or any other object of this device, for debuggers.
    pub fn set_name(&self, object: impl vk::Handle, name: &str) {
        let info = vk::DebugUtilsObjectNameInfoEXT::default().object_handle(object);
        let name = CString::new(name.replace('\0', "\u{FFFD}")).unwrap_or_default();
        let alive = self
            .watched
            .while_alive()
            .filter(|_| info.object_handle != 0 && !cfg!(feature = "off"));
        if let (Some(labels), Some(_alive)) = (&self.watched.labels, alive) {
            // SAFETY: the device is alive, and the constructor's contract covers the object.
            let _ = unsafe { labels.set_debug_utils_object_name(&info.object_name(&name)) };
        }
    }
}

impl fmt::Debug for Instrumented {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Instrumented")
            .field("profiler", &self.profiler)
            .finish_non_exhaustive()
    }
}
