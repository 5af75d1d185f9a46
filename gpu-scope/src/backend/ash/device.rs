//! A watched device: its real functions, its queues and its query pools.

use std::{
    ffi::{CStr, c_void},
    sync::{Arc, OnceLock, PoisonError, RwLock, RwLockReadGuard, Weak},
    time::Duration,
};

use ash::{ext::debug_utils, vk};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{buffer, submit::Submissions};
use crate::{
    Capabilities, Config, Support, Timing,
    backend::{
        sets::Sets,
        vulkan::{PhysicalDevice, dispatch_table, host::Host},
    },
    lock::Lock,
    profiler::{
        Reach, Shared,
        driver::{ClockSample, DeviceFacts, Driver, Progress, Queries, QueryKind, Read, Values},
        new_queue_id,
        slots::SET_SIZE,
    },
};

static DEVICES: RwLock<Vec<Arc<Watched>>> = RwLock::new(Vec::new());

pub(super) struct Queue {
    pub handle: vk::Queue,
    pub id: u32,
    pub name: Arc<str>,
    pub family: u32,
}

pub(super) struct Watched {
    /// With the `KHR` functions in the places of core ones that the device lacks.
    pub real: ash::Device,
    pub labels: Option<debug_utils::Device>,
    pub host: Host,
    pub queues: Vec<Queue>,
    pub families: Vec<vk::QueueFamilyProperties>,
    pub query_pools: Sets<vk::QueryPool>,
    pub pool_families: Lock<FxHashMap<vk::CommandPool, u32>>,
    pub multiview_passes: Lock<FxHashSet<vk::RenderPass>>,
    pub submissions: Lock<Submissions>,
    profiler: OnceLock<Weak<Shared>>,
    facts: DeviceFacts,
    dispatch_table: usize,
    /// Read-locked around each call that the program does not know of.
    alive: RwLock<bool>,
    _loader: ash::Entry,
}

impl Watched {
    /// # Safety
    ///
    /// As for `Instrumented::new`.
    pub unsafe fn new(
        entry: &ash::Entry,
        instance: &ash::Instance,
        physical: vk::PhysicalDevice,
        device: &ash::Device,
        info: &vk::DeviceCreateInfo<'_>,
        config: &Config,
    ) -> Arc<Self> {
        // SAFETY: the handles are alive and belong together, and `info` is as valid as it was for
        // making the device. `alive` stops every use of `host` once the device is destroyed.
        unsafe {
            let physical = PhysicalDevice::describe(instance, physical, true);
            let find = |name: &CStr| instance.get_device_proc_addr(device.handle(), name.as_ptr());
            let core_or_khr = |name: &CStr| {
                let khr =
                    || find(CStr::from_bytes_with_nul(&[name.to_bytes(), b"KHR\0"].concat()).ok()?);
                find(name)
                    .or_else(khr)
                    .map_or(std::ptr::null(), |function| function as *const c_void)
            };
            let real = ash::Device::load_with(core_or_khr, device.handle());
            let has_labels = entry
                .get_instance_proc_addr(instance.handle(), c"vkCmdBeginDebugUtilsLabelEXT".as_ptr())
                .is_some()
                && find(c"vkCmdBeginDebugUtilsLabelEXT").is_some();
            let host = Host::new(instance, &real, enables_host_reset(info));

            let mut queues = Vec::new();
            let requests = slice(info.p_queue_create_infos, info.queue_create_info_count);
            // Protected queues cannot write timestamps.
            for request in requests.iter().filter(|request| request.flags.is_empty()) {
                let family = request.queue_family_index;
                let kind = physical
                    .families
                    .get(family as usize)
                    .map_or("other", |family| kind_of(family.queue_flags));
                queues.extend((0..request.queue_count).map(|index| Queue {
                    handle: real.get_device_queue(family, index),
                    id: new_queue_id(),
                    name: format!("GPU {kind} queue {family}.{index}").into(),
                    family,
                }));
            }
            let max_sets = config.max_query_sets.unwrap_or(64);
            let can_time = queues
                .iter()
                .any(|queue| timestamp_bits(&physical.families, queue.family, &host) > 0);
            Arc::new(Self {
                facts: DeviceFacts {
                    info: Arc::new(physical.info("ash (Vulkan)".into())),
                    capabilities: capabilities(has_labels, can_time, &host),
                    period: physical.properties.limits.timestamp_period.into(),
                    max_sets,
                    reads_submit: false,
                },
                labels: has_labels.then(|| debug_utils::Device::new(instance, device)),
                real,
                host,
                queues,
                families: physical.families,
                query_pools: Sets::new(max_sets),
                pool_families: Lock::default(),
                multiview_passes: Lock::default(),
                submissions: Lock::default(),
                profiler: OnceLock::new(),
                dispatch_table: dispatch_table(device.handle()),
                alive: RwLock::new(true),
                _loader: entry.clone(),
            })
        }
    }

    pub fn register(self: &Arc<Self>, profiler: &Arc<Shared>) {
        self.profiler.get_or_init(|| Arc::downgrade(profiler));
        if !cfg!(feature = "off") {
            DEVICES
                .write()
                .unwrap_or_else(PoisonError::into_inner)
                .push(self.clone());
        }
    }

    pub fn find(matches: impl Fn(&Watched) -> bool) -> Option<Arc<Self>> {
        DEVICES
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .iter()
            .rfind(|device| matches(device))
            .cloned()
    }

    pub fn of_device(handle: vk::Device) -> Option<Arc<Self>> {
        Self::find(|device| device.real.handle() == handle)
    }

    pub fn of_queue(handle: vk::Queue) -> Option<Arc<Self>> {
        Self::find(|device| device.queues.iter().any(|queue| queue.handle == handle))
    }

    /// For a handle that we have not seen made, but whose calls still have to reach the driver.
    ///
    /// # Safety
    ///
    /// `handle` is a live queue or command buffer.
    pub unsafe fn of_stranger(handle: impl vk::Handle) -> Option<Arc<Self>> {
        // SAFETY: by the caller's promise.
        let table = unsafe { dispatch_table(handle) };
        Self::find(|device| device.dispatch_table == table)
    }

    pub fn profiler(&self) -> Option<Arc<Shared>> {
        self.profiler.get()?.upgrade()
    }

    pub fn while_alive(&self) -> Option<RwLockReadGuard<'_, bool>> {
        Some(self.alive.read().unwrap_or_else(PoisonError::into_inner)).filter(|alive| **alive)
    }

    /// Zero where timestamps cannot be used.
    pub fn timestamp_bits(&self, family: u32) -> u32 {
        timestamp_bits(&self.families, family, &self.host)
    }

    /// Takes the last results, and destroys all that is ours.
    ///
    /// # Safety
    ///
    /// The device is about to be destroyed, so the program's work on it has completed.
    pub unsafe fn shut_down(self: &Arc<Self>) {
        // Our own empty submissions come after the program's, so it may not have waited for them.
        self.wait(Duration::from_secs(5));
        self.profiler()
            .inspect(|profiler| profiler.read_completed());
        buffer::forget(|buffer| Arc::ptr_eq(&buffer.device, self));
        DEVICES
            .write()
            .unwrap_or_else(PoisonError::into_inner)
            .retain(|device| !Arc::ptr_eq(device, self));
        *self.alive.write().unwrap_or_else(PoisonError::into_inner) = false;
        let submissions = std::mem::take(&mut *self.submissions.lock());
        // SAFETY: nothing pending uses these objects, and `alive` keeps us from using them again.
        unsafe {
            submissions.destroy(&self.real);
            self.query_pools
                .iter()
                .for_each(|&pool| self.real.destroy_query_pool(pool, None));
        }
        self.profiler()
            .inspect(|profiler| profiler.pump(Reach::Quiet));
    }
}

pub(super) struct AshDriver(pub Arc<Watched>);

impl Driver for AshDriver {
    fn facts(&self) -> &DeviceFacts {
        &self.0.facts
    }

    fn add_set(&self, kind: QueryKind, index: u32) -> Result<(), Timing> {
        let _alive = self.0.while_alive().ok_or(Timing::DeviceLost)?;
        let info = vk::QueryPoolCreateInfo::default()
            .query_type(vk::QueryType::TIMESTAMP)
            .query_count(SET_SIZE);
        // SAFETY: the device is alive.
        let pool = unsafe { self.0.real.create_query_pool(&info, None) }
            .map_err(|_| Timing::OutOfQueries)?;
        self.0.query_pools.insert(kind, index, pool);
        Ok(())
    }

    fn poll(&self, wait: Option<Duration>) -> Progress {
        self.0.wait(wait.unwrap_or_default())
    }

    fn poll_quietly(&self) {
        self.0.complete_finished();
    }

    fn read(&self, queries: &[Queries]) -> Box<dyn Read> {
        let alive = self.0.while_alive().ok_or(Timing::DeviceLost);
        let values: Values =
            alive.and_then(|_alive| self.0.host.read(&self.0.query_pools, queries));
        Box::new(values)
    }

    fn calibrate(&self) -> Option<ClockSample> {
        let _alive = self.0.while_alive()?;
        self.0.host.calibrate(
            self.0
                .families
                .iter()
                .map(|family| family.timestamp_valid_bits)
                .max()?,
        )
    }
}

/// # Safety
///
/// `items` points to `count` items, unless that is zero.
pub(super) unsafe fn slice<'a, T>(items: *const T, count: u32) -> &'a [T] {
    if count == 0 {
        return &[];
    }
    // SAFETY: by the caller's promise.
    unsafe { std::slice::from_raw_parts(items, count as usize) }
}

/// # Safety
///
/// `next` is a valid chain of Vulkan structures, which outlives the result.
pub(super) unsafe fn find_in_chain<'a, T: vk::TaggedStructure>(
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

unsafe fn enables_host_reset(info: &vk::DeviceCreateInfo<'_>) -> bool {
    // SAFETY: the caller passes a valid create info.
    unsafe {
        let single = find_in_chain::<vk::PhysicalDeviceHostQueryResetFeatures<'_>>(info.p_next);
        let of_1_2 = find_in_chain::<vk::PhysicalDeviceVulkan12Features<'_>>(info.p_next);
        single
            .map(|it| it.host_query_reset)
            .or(of_1_2.map(|it| it.host_query_reset))
            == Some(vk::TRUE)
    }
}

fn timestamp_bits(families: &[vk::QueueFamilyProperties], family: u32, host: &Host) -> u32 {
    let Some(family) = families.get(family as usize) else {
        return 0;
    };
    // Other queues cannot reset queries by command.
    let resets = family
        .queue_flags
        .intersects(vk::QueueFlags::GRAPHICS | vk::QueueFlags::COMPUTE);
    if resets || host.can_reset() {
        family.timestamp_valid_bits
    } else {
        0
    }
}

fn kind_of(flags: vk::QueueFlags) -> &'static str {
    let kinds = [
        (vk::QueueFlags::GRAPHICS, "graphics"),
        (vk::QueueFlags::COMPUTE, "compute"),
        (vk::QueueFlags::TRANSFER, "transfer"),
    ];
    kinds
        .iter()
        .find(|(flag, _)| flags.contains(*flag))
        .map_or("other", |(_, name)| name)
}

fn capabilities(has_labels: bool, can_time: bool, host: &Host) -> Capabilities {
    let labels = Support::YES.needs(
        has_labels,
        "the instance lacks VK_EXT_debug_utils; enable gpu_scope::vulkan::wanted_instance_extensions",
    );
    let timers = Support::YES.needs(
        can_time,
        "none of the device's queues can write and reset timestamps",
    );
    Capabilities {
        pass_timers: timers,
        encoder_timers: timers,
        in_pass_timers: timers,
        host_reset: Support::YES.needs(
            host.can_reset(),
            "the feature hostQueryReset is off, so transfer-only queues get no times; see gpu_scope::vulkan::wanted_features",
        ),
        calibrated_clock: Support::YES.needs(
            host.can_calibrate(),
            "the device lacks VK_EXT_calibrated_timestamps; enable gpu_scope::vulkan::wanted_device_extensions",
        ),
        pipeline_statistics: Support::no("they are counted on wgpu's passes only"),
        ..Capabilities::all(labels)
    }
}
