//! The queries and the clock of a hooked device, which are reached from the host.

use std::sync::Arc;

use ash::ext;

#[allow(unused_imports, reason = "for stand-ins")]
use super::hal::Absent;
use super::{
    compat,
    hal::{HAS_VULKAN, Vulkan},
    wgpu,
};
pub(crate) use crate::backend::wgpu::hook::LentPools;
use crate::{
    Timing,
    backend::{
        vulkan::host::Host,
        wgpu::hook::{self, HookedDevice},
    },
    gpu::{ClockSample, Queries, QueryKind, Values},
};

pub struct Hooked {
    hooked: Arc<HookedDevice>,
    host: Host,
    pools: Arc<LentPools>,
    /// Whether the hook can be told to write queries.
    has_queries: bool,
    /// Keeps the Vulkan device alive.
    _device: wgpu::Device,
}

impl Hooked {
    pub fn new(device: &wgpu::Device, max_sets: u32) -> Option<Self> {
        // SAFETY: the hal device is only read, and `Self` keeps it alive. `open_hooked` switches on
        // host resets whenever it adds their extension.
        let (hooked, host) = unsafe {
            let hal = device.as_hal::<Vulkan>().filter(|_| HAS_VULKAN)?;
            let (instance, raw) = (hal.shared_instance().raw_instance(), hal.raw_device());
            let extensions = hal.enabled_device_extensions();
            let host_reset = extensions.contains(&ext::host_query_reset::NAME);
            (
                HookedDevice::of(raw.handle())?,
                Host::new(instance, raw, host_reset),
            )
        };
        Some(Self {
            has_queries: host.can_reset() && markers_reach_hook(device),
            hooked,
            host,
            pools: Arc::new(LentPools::new(max_sets)),
            _device: device.clone(),
        })
    }

    /// `None` if queries have to go through wgpu.
    pub fn pools(&self) -> Option<&Arc<LentPools>> {
        self.has_queries.then_some(&self.pools)
    }

    pub fn can_reset(&self) -> bool {
        self.host.can_reset()
    }

    pub fn can_calibrate(&self) -> bool {
        self.host.can_calibrate()
    }

    pub fn is_left_alone(&self) -> bool {
        self.hooked.is_left_alone()
    }

    pub fn is_idle(&self) -> Option<bool> {
        self.hooked.is_idle()
    }

    pub fn add_pool(&self, kind: QueryKind, index: u32) -> Result<(), Timing> {
        // SAFETY: `self` keeps the device alive. Slots are leased only for what it is capable of.
        unsafe { self.pools.add(&self.hooked, kind, index) }.ok_or(Timing::OutOfQueries)
    }

    pub fn reset(&self, queries: &Queries) {
        self.host.reset(self.pools.handles(), queries);
        self.pools.issue_tickets(queries);
    }

    pub fn read(&self, all: &[Queries]) -> Values {
        let mut values = self.host.read(self.pools.handles(), all)?;
        if values.iter().any(Result::is_err) {
            let timestamps = all.iter().take_while(|it| it.kind == QueryKind::Timestamp);
            let slots = timestamps.flat_map(|queries| queries.slots.clone());
            for (value, slot) in values.iter_mut().zip(slots) {
                *value = value.map_err(|_| self.pools.why_unwritten(slot));
            }
        }
        Ok(values)
    }

    pub fn calibrate(&self, valid_bits: u32) -> Option<ClockSample> {
        self.host.calibrate(valid_bits)
    }
}

/// wgpu can be told to discard all labels, and not every version shows its flags.
fn markers_reach_hook(device: &wgpu::Device) -> bool {
    hook::sees_marker(|| {
        compat::without_errors(device, || {
            let mut encoder = device.create_command_encoder(&Default::default());
            encoder.insert_debug_marker("gpu-scope");
            encoder.finish()
        });
    })
}
