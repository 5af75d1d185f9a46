//! A hooked device: the functions that come after ours, and all that is ours on it.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering::Relaxed},
};

use ash::{ext::debug_utils, vk};

use super::{pools::Pools, queue::QueueState};
use crate::{
    backend::vulkan::dispatch_table,
    lock::{Lock, SharedLock},
};

static DEVICES: SharedLock<Vec<Arc<HookedDevice>>> = SharedLock::new(Vec::new());

/// It does not keep the device alive.
pub(crate) struct HookedDevice {
    pub(super) next: ash::Device,
    pub(super) get_proc_addr: vk::PFN_vkGetDeviceProcAddr,
    /// `None` if the real instance lacks the extension.
    pub(super) labels: Option<debug_utils::DeviceFn>,
    pub(super) dispatch_table: usize,
    pub(super) pools: Lock<Pools>,
    pub(super) queue: Lock<QueueState>,
    is_destroyed: AtomicBool,
}

impl HookedDevice {
    /// # Safety
    ///
    /// `instance` has just made `device` from `info`.
    pub(super) unsafe fn register(
        instance: &ash::Instance,
        has_labels: bool,
        device: vk::Device,
        info: &vk::DeviceCreateInfo<'_>,
    ) {
        let hooked = unsafe {
            let next = ash::Device::load(instance.fp_v1_0(), device);
            Self {
                labels: has_labels.then(|| debug_utils::Device::new(instance, &next).fp().clone()),
                queue: Lock::new(QueueState::new(instance, device, info)),
                next,
                get_proc_addr: instance.fp_v1_0().get_device_proc_addr,
                dispatch_table: dispatch_table(device),
                pools: Lock::default(),
                is_destroyed: AtomicBool::new(false),
            }
        };
        DEVICES.write().push(Arc::new(hooked));
    }

    /// # Safety
    ///
    /// `handle` is a live device, queue or command buffer, or is null.
    pub unsafe fn of(handle: impl vk::Handle + Copy) -> Option<Arc<Self>> {
        if handle.is_null() {
            return None;
        }
        let table = unsafe { dispatch_table(handle) };
        DEVICES
            .read()
            .iter()
            .find(|device| device.has(table))
            .cloned()
    }

    /// Whether objects with this dispatch table are the device's.
    #[inline]
    pub(super) fn has(&self, table: usize) -> bool {
        self.dispatch_table == table && !self.is_destroyed.load(Relaxed)
    }

    /// Whether labels reach the driver.
    pub fn has_labels(&self) -> bool {
        self.labels.is_some()
    }

    /// # Safety
    ///
    /// The device is about to be destroyed, so all its work has completed.
    pub(super) unsafe fn shut_down(&self) {
        self.is_destroyed.store(true, Relaxed);
        DEVICES
            .write()
            .retain(|device| !std::ptr::eq(&**device, self));
        unsafe {
            self.pools.lock().destroy(&self.next);
            self.queue.lock().destroy(&self.next);
        }
    }
}
