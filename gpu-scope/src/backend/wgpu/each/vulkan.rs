//! What wgpu's Vulkan back end gives beyond wgpu's own interface.

use std::sync::{Arc, atomic::Ordering::Relaxed};

use ash::{ext, vk};

#[allow(unused_imports, reason = "for stand-ins")]
use super::hal::Absent;
use super::{
    VERSION, compat,
    device::Description,
    hal::{CreateDeviceCallback, HAS_VULKAN, Vulkan},
    wgpu,
};
use crate::{
    Support, Timing,
    backend::{
        hardware,
        vulkan::{
            PhysicalDevice, dispatch_table,
            host::{self, Host},
        },
        wgpu::{
            hook::{self, counting::CountedPass, stamps::NumberedPool},
            mesa, seen,
        },
    },
    current::Nesting,
    gpu::{ClockSample, Queries, QueryKind, Sets, Values},
};

/// Opens the device through a second view of the same instance, in which the hooks are. The user's
/// own instance and adapter stay as they are.
///
/// `None` on other back ends, and whenever wgpu's own `request_device` has an error to give.
pub fn open_hooked(
    adapter: &wgpu::Adapter,
    descriptor: &wgpu::DeviceDescriptor<'_>,
) -> Option<(wgpu::Device, wgpu::Queue)> {
    // SAFETY: the hal adapter is only read. The view keeps the adapter, and with it the real
    // instance, alive. The device is opened on the same physical device, with what wgpu
    // accepts and with extensions that it lists.
    unsafe {
        let theirs = adapter.as_hal::<Vulkan>().filter(|_| HAS_VULKAN)?;
        let real = theirs.shared_instance();
        let settings = compat::instance_settings(real);
        let descriptor = &compat::accepted(adapter, descriptor, settings)?;
        let has_labels = real.extensions().contains(&ext::debug_utils::NAME);
        let instance = hook::hooked_instance(real.entry(), real.raw_instance(), has_labels);
        let keep_alive = KeepAlive::new(adapter);
        let keep_alive = Box::new(|| drop(keep_alive));
        let view = compat::raw::instance_view(real, instance, settings, has_labels, keep_alive)?;
        // The view falls back to native swapchains if it cannot start DXGI.
        if compat::instance_settings(view.shared_instance()).swapchain != settings.swapchain {
            return None;
        }
        let ours = view.expose_adapter(theirs.raw_physical_device())?.adapter;

        let lists = |name| ours.physical_device_capabilities().supports_extension(name);
        let extras = [
            ext::calibrated_timestamps::NAME,
            ext::host_query_reset::NAME,
        ];
        let mut host_reset =
            vk::PhysicalDeviceHostQueryResetFeatures::default().host_query_reset(true);
        let host_reset = &mut host_reset;
        let amend: Box<CreateDeviceCallback<'_>> = Box::new(move |device| {
            for name in extras {
                if lists(name) && !device.extensions.contains(&name) {
                    device.extensions.push(name);
                }
            }
            // The extension guarantees the feature. The struct outlives the device's creation.
            if lists(ext::host_query_reset::NAME) {
                host_reset.p_next = device.create_info.p_next.cast_mut();
                device.create_info.p_next = std::ptr::from_mut(host_reset).cast();
            }
        });
        let device = compat::raw::open(&ours, descriptor, amend)?;
        adapter.create_device_from_hal(device, descriptor).ok()
    }
}

/// Lives as long as a hooked device does.
struct KeepAlive(#[expect(dead_code, reason = "held for its drop")] wgpu::Adapter);

impl KeepAlive {
    fn new(adapter: &wgpu::Adapter) -> Self {
        seen::HOOKED_DEVICES.fetch_add(1, Relaxed);
        Self(adapter.clone())
    }
}

impl Drop for KeepAlive {
    fn drop(&mut self) {
        seen::HOOKED_DEVICES.fetch_sub(1, Relaxed);
    }
}

/// Fills in what is particular to Vulkan. Does nothing for other devices.
pub fn describe(device: &wgpu::Device, description: &mut Description) {
    // SAFETY: the hal device is only read. wgpu makes its instance for the version that it reports.
    let (hal, physical) = unsafe {
        let Some(hal) = device.as_hal::<Vulkan>().filter(|_| HAS_VULKAN) else {
            return;
        };
        let instance = hal.shared_instance();
        description.capture_target = dispatch_table(instance.raw_instance().handle());
        let has_properties2 = instance.instance_api_version() >= vk::API_VERSION_1_1;
        let physical = PhysicalDevice::describe(
            instance.raw_instance(),
            hal.raw_physical_device(),
            has_properties2,
        );
        (hal, physical)
    };
    let instance = hal.shared_instance();
    description.backend = wgpu::Backend::Vulkan;
    description.info = physical.info(format!("wgpu {VERSION} (Vulkan)"));
    if let Some(family) = physical.families.get(hal.queue_family_index() as usize) {
        description.valid_bits = family.timestamp_valid_bits;
    }
    description.is_tiled =
        hardware::is_tiled(physical.properties.vendor_id, &description.info.adapter);
    description.raw_period = physical.properties.limits.timestamp_period;
    description.labels = Support::YES
        .needs(
            instance.extensions().contains(&ext::debug_utils::NAME),
            "the instance lacks wgpu::InstanceFlags::DEBUG; add that flag, or set WGPU_DEBUG=1 if the program reads it",
        )
        .needs(
            !compat::instance_settings(instance).discards_labels,
            "the instance has wgpu::InstanceFlags::DISCARD_HAL_LABELS; remove that flag",
        );
    description.style.tagged = hook::is_hooked(hal.raw_device());
    let is_fragile = description.labels.is_available() && mesa::is_fragile(&physical);
    description.style.nesting = if is_fragile {
        Nesting::InPassesOnly
    } else {
        Nesting::Plain
    };
    description.reads_wait = host::reading_waits(&description.info);
}

/// Direct access to the queries and the clock of a hooked device.
pub struct HostQueries {
    raw: ash::Device,
    host: Host,
    pools: Sets<vk::QueryPool>,
    /// wgpu does not know of the commands that the hook adds, so each run keeps these alive.
    owned: Arc<Sets<OwnedSet>>,
    has_labels: bool,
    /// Keeps `raw` alive.
    _device: wgpu::Device,
}

impl HostQueries {
    pub fn new(device: &wgpu::Device, max_sets: u32, has_labels: bool) -> Option<Self> {
        // SAFETY: the hal device is only read, and `Self` keeps it alive. `open_hooked` switches on
        // host resets whenever it adds their extension.
        unsafe {
            let hal = device
                .as_hal::<Vulkan>()
                .filter(|hal| HAS_VULKAN && hook::is_hooked(hal.raw_device()))?;
            let host_reset = hal
                .enabled_device_extensions()
                .contains(&ext::host_query_reset::NAME);
            let host = Host::new(
                hal.shared_instance().raw_instance(),
                hal.raw_device(),
                host_reset,
            );
            let (raw, pools) = (hal.raw_device().clone(), Sets::new(max_sets));
            drop(hal);
            host.can_reset().then(|| Self {
                raw,
                host,
                pools,
                owned: Arc::new(Sets::new(max_sets)),
                has_labels: has_labels && labels_reach_hook(device),
                _device: device.clone(),
            })
        }
    }

    pub fn can_calibrate(&self) -> bool {
        self.host.can_calibrate()
    }

    pub fn adopt(
        &self,
        kind: QueryKind,
        index: u32,
        create: impl FnOnce() -> Option<wgpu::QuerySet>,
    ) -> Result<wgpu::QuerySet, Timing> {
        let (set, pool) = hook::claim_pool(&self.raw, create);
        match (set, pool) {
            (Some(set), Some(pool)) => {
                self.pools.insert(kind, index, pool);
                let device = self.raw.handle();
                let can_number = self.has_labels && kind == QueryKind::Timestamp;
                // SAFETY: the set is kept with it, and outlives it. Slots are reset when leased.
                let numbered = can_number
                    .then(|| unsafe { NumberedPool::new(device, pool) })
                    .flatten();
                self.owned.insert(
                    kind,
                    index,
                    OwnedSet {
                        device,
                        pool,
                        numbered,
                        _set: set.clone(),
                    },
                );
                Ok(set)
            }
            _ => {
                // SAFETY: `self` keeps the device alive.
                pool.inspect(|&pool| unsafe { hook::release_pool(self.raw.handle(), pool) });
                Err(Timing::OutOfQueries)
            }
        }
    }

    pub fn needed_by_commands(&self) -> Arc<dyn Send + Sync> {
        self.owned.clone()
    }

    /// What a label calls this slot, if it can.
    #[inline]
    pub fn number_of(&self, slot: u32) -> Option<u32> {
        let (set, index) = self.owned.locate(QueryKind::Timestamp, slot)?;
        Some(set.numbered.as_ref()?.number(index))
    }

    /// The pass has to keep the result, and the run that holds both slots, while its commands can run.
    pub fn count_pass(&self, timestamp: u32, statistics: u32) -> Option<Box<dyn Send + Sync>> {
        let locate = |kind, slot| {
            self.pools
                .locate(kind, slot)
                .map(|(&pool, index)| (pool, index))
        };
        let timestamp = locate(QueryKind::Timestamp, timestamp)?;
        let statistics = locate(QueryKind::Statistics, statistics)?;
        // SAFETY: `self` keeps the device alive, and leased slots have been reset.
        let counted = unsafe { CountedPass::new(self.raw.handle(), timestamp, statistics) };
        Some(Box::new(counted))
    }

    pub fn reset(&self, queries: &Queries) {
        self.host.reset(&self.pools, queries);
    }

    pub fn read(&self, queries: &[Queries]) -> Values {
        self.host.read(&self.pools, queries)
    }

    pub fn calibrate(&self, valid_bits: u32) -> Option<ClockSample> {
        self.host.calibrate(valid_bits)
    }
}

/// Labels that wgpu discards would take their timestamps along, and not every version shows its flags.
fn labels_reach_hook(device: &wgpu::Device) -> bool {
    hook::sees_marker(|| {
        compat::without_errors(device, || {
            let mut encoder =
                device.create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
            encoder.insert_debug_marker("gpu-scope");
            encoder.finish()
        });
    })
}

/// A query set whose resets the hook drops.
struct OwnedSet {
    device: vk::Device,
    pool: vk::QueryPool,
    /// `None` if labels cannot name it.
    numbered: Option<NumberedPool>,
    _set: wgpu::QuerySet,
}

impl Drop for OwnedSet {
    fn drop(&mut self) {
        // SAFETY: the set keeps the device alive.
        unsafe { hook::release_pool(self.device, self.pool) }
    }
}
