//! A tracked device: its real functions, and all that is ours on it.

use std::{
    ffi::{CStr, CString, c_void},
    sync::{
        Arc, OnceLock, RwLockReadGuard, Weak,
        atomic::{AtomicBool, AtomicI64, Ordering::Relaxed},
    },
    time::Duration,
};

use ash::{ext::debug_utils, prelude::VkResult, vk};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    command_pool::CommandPool,
    driver,
    queries::QueryPools,
    queue::Queue,
    structs::{Features, slice},
};
use crate::{
    Config, Support,
    backend::{
        hardware,
        vulkan::{PhysicalDevice, dispatch_table, host::Host},
    },
    gpu::DeviceFacts,
    hub::{Hub, Reach},
    id::ProfilerId,
    lock::{Lock, LockGuard, SharedLock},
    trace::Names,
};

static DEVICES: SharedLock<Vec<Arc<TrackedDevice>>> = SharedLock::new(Vec::new());

/// `vkCmdEndRendering2`, which is newer than ash.
pub(super) type EndRendering2 = unsafe extern "system" fn(vk::CommandBuffer, *const c_void);

pub(crate) struct TrackedDevice {
    pub real: ash::Device,
    pub get_proc_addr: vk::PFN_vkGetDeviceProcAddr,
    pub(super) end_rendering2: Option<EndRendering2>,
    pub labels: Option<debug_utils::Device>,
    /// RenderDoc's key for the instance.
    pub capture_target: usize,
    pub facts: DeviceFacts,
    pub queries: QueryPools,
    pub queues: Vec<Queue>,
    pub families: Vec<Family>,
    pub pools: Lock<FxHashMap<vk::CommandPool, Arc<CommandPool>>>,
    /// `None` where the multiview feature is off, and so all render passes are such.
    single_view_passes: Option<Lock<FxHashSet<vk::RenderPass>>>,
    /// Suspensions less resumptions of render passes, in what has not been submitted yet.
    pub suspensions: AtomicI64,
    /// The program has submitted scopes out of our sight.
    pub is_bypassed: AtomicBool,
    pub is_lost: AtomicBool,
    hub: OnceLock<(ProfilerId, Weak<Hub>)>,
    dispatch_table: usize,
    /// Read-locked around each call that is not within one of the program's own.
    alive: SharedLock<bool>,
    _loader: ash::Entry,
}

#[derive(Clone, Copy, Default)]
pub(crate) struct Family {
    pub flags: vk::QueueFlags,
    /// Zero where timestamps cannot be used.
    pub timestamp_bits: u32,
}

impl Family {
    fn new(properties: &vk::QueueFamilyProperties, host: &Host, may_time: bool) -> Self {
        let mut family = Self {
            flags: properties.queue_flags,
            timestamp_bits: 0,
        };
        if may_time && (family.resets_queries() || host.can_reset()) {
            family.timestamp_bits = properties.timestamp_valid_bits;
        }
        family
    }

    pub fn resets_queries(self) -> bool {
        self.flags
            .intersects(vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE)
    }
}

impl TrackedDevice {
    /// # Safety
    ///
    /// As for `Instrumented::new`, and `instance` has no hooks.
    pub unsafe fn new(
        entry: &ash::Entry,
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        device: vk::Device,
        info: &vk::DeviceCreateInfo<'_>,
        config: &Config,
    ) -> Self {
        // SAFETY: the handles are alive and belong together, and `info` is as valid as it was for
        // making the device. `alive` stops every use of `host` once the device is destroyed.
        unsafe {
            let find = |name: &CStr| instance.get_device_proc_addr(device, name.as_ptr());
            let on_both = |of_instance: &CStr, of_device: &CStr| {
                let found = entry.get_instance_proc_addr(instance.handle(), of_instance.as_ptr());
                found.is_some() && find(of_device).is_some()
            };
            // A `KHR` name is found only if its extension is on. A core name may be found even
            // though the instance's version rules it out.
            let real = ash::Device::load_with(
                |name| {
                    let khr = [name.to_bytes(), b"KHR\0"].concat();
                    let khr = CStr::from_bytes_with_nul(&khr).ok().and_then(find);
                    khr.or_else(|| find(name))
                        .map_or(std::ptr::null(), |it| it as *const c_void)
                },
                device,
            );
            let is_1_1 = on_both(c"vkGetPhysicalDeviceProperties2", c"vkTrimCommandPool");
            let begin_label = c"vkCmdBeginDebugUtilsLabelEXT";
            let has_labels = on_both(begin_label, begin_label);
            let described = PhysicalDevice::describe(instance, physical, is_1_1);
            let features = Features::of(info);
            let host = Host::new(instance, &real, features.host_reset);
            let end_rendering2 = find(c"vkCmdEndRendering2KHR")
                .or_else(|| find(c"vkCmdEndRendering2EXT"))
                .or_else(|| find(c"vkCmdEndRendering2"))
                .map(|it| std::mem::transmute::<unsafe extern "system" fn(), EndRendering2>(it));

            let may_time = hardware::can_time_device_group(features.physical_devices);
            let families: Vec<_> = described
                .families
                .iter()
                .map(|properties| Family::new(properties, &host, may_time))
                .collect();
            let queues: Vec<_> = slice(info.p_queue_create_infos, info.queue_create_info_count)
                .iter()
                .flat_map(|request| Queue::all(&real, request, &families))
                .collect();
            let timers = Support::YES
                .needs(
                    may_time,
                    "the device is a group of several physical devices",
                )
                .needs(
                    queues.iter().any(|queue| queue.family.timestamp_bits > 0),
                    "none of the device's queues can write and reset timestamps",
                );
            let facts = driver::facts(&described, has_labels, timers, &host, config);
            let memory = instance.get_physical_device_memory_properties(physical);
            Self {
                queries: QueryPools::new(host, &facts, memory),
                labels: has_labels.then(|| debug_utils::Device::new(instance, &real)),
                get_proc_addr: instance.fp_v1_0().get_device_proc_addr,
                end_rendering2,
                capture_target: dispatch_table(instance.handle()),
                real,
                facts,
                queues,
                families,
                pools: Lock::default(),
                single_view_passes: features.multiview.then(Lock::default),
                suspensions: AtomicI64::new(0),
                is_bypassed: AtomicBool::new(false),
                is_lost: AtomicBool::new(false),
                hub: OnceLock::new(),
                dispatch_table: dispatch_table(device),
                alive: SharedLock::new(true),
                _loader: entry.clone(),
            }
        }
    }

    pub fn register(self: &Arc<Self>, hub: &Arc<Hub>) {
        self.hub.get_or_init(|| (hub.id(), Arc::downgrade(hub)));
        let mut devices = DEVICES.write();
        devices.push(self.clone());
    }

    pub fn of_device(handle: vk::Device) -> Option<Arc<Self>> {
        Self::find(|device| device.real.handle() == handle)
    }

    pub fn of_queue(handle: vk::Queue) -> Option<Arc<Self>> {
        Self::find(|device| device.queue(handle).is_some())
    }

    /// For a handle that we have not seen made, but whose calls still have to reach the driver.
    ///
    /// # Safety
    ///
    /// `handle` is a live queue or command buffer.
    pub unsafe fn of_untracked(handle: impl vk::Handle) -> Option<Arc<Self>> {
        // SAFETY: by the caller's promise.
        let table = unsafe { dispatch_table(handle) };
        Self::find(|device| device.dispatch_table == table)
    }

    fn find(matches: impl Fn(&TrackedDevice) -> bool) -> Option<Arc<Self>> {
        let devices = DEVICES.read();
        devices.iter().rfind(|device| matches(device)).cloned()
    }

    /// The name of each queue's track.
    pub fn queue_names(&self) -> Names {
        self.queues
            .iter()
            .map(|queue| (queue.id, queue.name.clone()))
            .collect()
    }

    pub fn queue(&self, handle: vk::Queue) -> Option<&Queue> {
        self.queues.iter().find(|queue| queue.handle == handle)
    }

    #[inline]
    pub fn is_timed_by(&self, hub: &Hub) -> bool {
        self.hub.get().is_some_and(|&(id, _)| id == hub.id())
    }

    pub fn hub(&self) -> Option<Arc<Hub>> {
        self.hub.get()?.1.upgrade().filter(|hub| !hub.has_ended())
    }

    /// The device's own profiler, unless that is the one offered.
    pub fn profiler_in_place_of(&self, offered: &Hub) -> Option<Arc<Hub>> {
        if self.is_timed_by(offered) {
            return None;
        }
        self.hub()
    }

    pub fn while_alive(&self) -> Option<LockGuard<RwLockReadGuard<'_, bool>>> {
        Some(self.alive.read()).filter(|alive| **alive)
    }

    /// # Safety
    ///
    /// The device is alive, and `object` is its own and not in use on another thread.
    pub unsafe fn set_name(&self, object: impl vk::Handle, name: &str) {
        let info = vk::DebugUtilsObjectNameInfoEXT::default().object_handle(object);
        if let Some(labels) = self.labels.as_ref().filter(|_| info.object_handle != 0) {
            let name = CString::new(name.replace('\0', "\u{FFFD}")).unwrap_or_default();
            // SAFETY: by the caller's promise.
            let _ = unsafe { labels.set_debug_utils_object_name(&info.object_name(&name)) };
        }
    }

    /// # Safety
    ///
    /// The device is alive, and none of the pool's slots has been lent yet.
    pub unsafe fn add_query_pool(&self, index: u32) -> VkResult<()> {
        // SAFETY: by the caller's promises.
        unsafe {
            let pool = self.queries.add(&self.real, index)?;
            self.set_name(pool, "gpu-scope timestamps");
        }
        Ok(())
    }

    pub fn note_loss<T>(&self, result: &VkResult<T>) {
        if matches!(result, Err(vk::Result::ERROR_DEVICE_LOST)) {
            self.is_lost.store(true, Relaxed);
        }
    }

    pub fn note_render_pass(&self, pass: vk::RenderPass, is_single_view: bool) {
        if let Some(passes) = &self.single_view_passes {
            if is_single_view {
                passes.lock().insert(pass);
            } else {
                passes.lock().remove(&pass);
            }
        }
    }

    /// As on a tile-based GPU. False if it has no timers anywhere, which is another reason.
    pub fn times_all_but_render_passes(&self) -> bool {
        let capabilities = &self.facts.capabilities;
        capabilities.in_render_pass_timers != capabilities.in_pass_timers
    }

    /// True too for one that was made out of our sight.
    pub fn may_be_multiview(&self, pass: vk::RenderPass) -> bool {
        self.single_view_passes
            .as_ref()
            .is_some_and(|passes| !passes.lock().contains(&pass))
    }

    /// Takes the last results, and destroys all that is ours.
    ///
    /// # Safety
    ///
    /// The device is about to be destroyed, so the program's work on it has completed.
    pub unsafe fn shut_down(self: &Arc<Self>) {
        // Some of our own submissions come after the program's, so it has not waited for them.
        self.wait(Duration::from_secs(5));
        let hub = self.hub();
        if let Some(hub) = &hub {
            hub.read_completed();
        }
        let pools = std::mem::take(&mut *self.pools.lock());
        for pool in pools.values() {
            pool.free_all();
        }
        DEVICES.write().retain(|device| !Arc::ptr_eq(device, self));
        *self.alive.write() = false;
        // SAFETY: nothing pending uses these objects, and `alive` keeps us from using them again.
        unsafe {
            for queue in &self.queues {
                queue.destroy(&self.real);
            }
            self.queries.destroy(&self.real);
        }
        if let Some(hub) = &hub {
            hub.pump(Reach::Quiet);
        }
    }
}
