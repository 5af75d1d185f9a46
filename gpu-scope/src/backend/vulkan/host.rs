//! Reading and resetting queries, and reading the GPU's clock, from the host.

use std::{ffi::CStr, mem::transmute};

use ash::vk;

use crate::{
    Timing,
    gpu::{ClockSample, Queries, QueryKind, Sets, Values},
    time,
    trace::DeviceInfo,
};

/// The calls on one device. Whoever makes one stops using it when the device is destroyed.
pub(crate) struct Host {
    device: vk::Device,
    get_results: vk::PFN_vkGetQueryPoolResults,
    reset: Option<vk::PFN_vkResetQueryPool>,
    calibrate: Option<vk::PFN_vkGetCalibratedTimestampsKHR>,
}

impl Host {
    /// # Safety
    ///
    /// `device` belongs to `instance`, and `host_reset` tells whether it has that feature on. No
    /// method is called after the device has been destroyed, nor with pools of another device.
    pub unsafe fn new(instance: &ash::Instance, device: &ash::Device, host_reset: bool) -> Self {
        // SAFETY: a function is null unless its extension or version is on, and has the type that
        // goes with its name.
        unsafe {
            let find = |names: [&CStr; 2]| {
                names
                    .iter()
                    .find_map(|name| instance.get_device_proc_addr(device.handle(), name.as_ptr()))
            };
            let reset = find([c"vkResetQueryPoolEXT", c"vkResetQueryPool"]).filter(|_| host_reset);
            let calibrate = find([
                c"vkGetCalibratedTimestampsEXT",
                c"vkGetCalibratedTimestampsKHR",
            ]);
            Self {
                device: device.handle(),
                get_results: device.fp_v1_0().get_query_pool_results,
                reset: transmute::<vk::PFN_vkVoidFunction, Option<vk::PFN_vkResetQueryPool>>(reset),
                calibrate: transmute::<
                    vk::PFN_vkVoidFunction,
                    Option<vk::PFN_vkGetCalibratedTimestampsKHR>,
                >(calibrate),
            }
        }
    }

    pub fn can_reset(&self) -> bool {
        self.reset.is_some()
    }

    pub fn can_calibrate(&self) -> bool {
        self.calibrate.is_some()
    }

    /// No pending command may use the queries.
    pub fn reset(&self, pools: &Sets<vk::QueryPool>, queries: &Queries) {
        if let (Some(reset), Some((&pool, first))) =
            (self.reset, pools.locate(queries.kind, queries.slots.start))
        {
            // SAFETY: the range lies within the pool, and its leaseholder is the only user.
            unsafe { reset(self.device, pool, first, queries.slots.len() as u32) }
        }
    }

    /// Never waits. The queries have been reset since their last use, so one that is available
    /// holds a fresh value.
    pub fn read(&self, pools: &Sets<vk::QueryPool>, all: &[Queries]) -> Values {
        let mut values = Vec::with_capacity(all.iter().map(Queries::values).sum());
        // Each slot's values are followed by its availability.
        let mut raw = [0_u64; 1024];
        for queries in all {
            let (&pool, mut first) = pools
                .locate(queries.kind, queries.slots.start)
                .ok_or(Timing::Unreadable)?;
            let width = queries.kind.values_per_slot() + 1;
            let mut left = queries.slots.len();
            while left > 0 {
                let count = left.min(raw.len() / width);
                let raw = &mut raw[..count * width];
                // Lavapipe misplaces the availability of statistics that were never written.
                raw.fill(0);
                let flags = vk::QueryResultFlags::TYPE_64 | vk::QueryResultFlags::WITH_AVAILABILITY;
                let (size, data, stride) =
                    (size_of_val(raw), raw.as_mut_ptr().cast(), 8 * width as u64);
                // SAFETY: the range lies within the pool, and `raw` has room for it at this stride.
                match unsafe {
                    (self.get_results)(
                        self.device,
                        pool,
                        first,
                        count as u32,
                        size,
                        data,
                        stride,
                        flags,
                    )
                } {
                    vk::Result::SUCCESS | vk::Result::NOT_READY => {}
                    vk::Result::ERROR_DEVICE_LOST => return Err(Timing::DeviceLost),
                    _ => return Err(Timing::Unreadable),
                }
                push_available(&mut values, queries.kind, raw);
                first += count as u32;
                left -= count;
            }
        }
        Ok(values)
    }

    /// The tightest of a few readings. Our own clock brackets each, so it does not matter which
    /// of the system's clocks that is.
    pub fn calibrate(&self, valid_bits: u32) -> Option<ClockSample> {
        let calibrate = self.calibrate?;
        let domain =
            vk::CalibratedTimestampInfoEXT::default().time_domain(vk::TimeDomainEXT::DEVICE);
        let samples = (0..3).filter_map(|_| {
            let (mut tick, mut deviation, earliest) = (0, 0, time::now());
            // SAFETY: one domain is given, with room for one result. Every driver has this domain.
            let result = unsafe { calibrate(self.device, 1, &domain, &mut tick, &mut deviation) };
            (result == vk::Result::SUCCESS).then(|| ClockSample {
                tick,
                valid_bits,
                earliest,
                latest: time::now(),
            })
        });
        samples.min_by_key(|sample| sample.latest - sample.earliest)
    }
}

/// In `raw`, each slot's values are followed by its availability.
#[inline]
fn push_available(values: &mut Vec<Result<u64, Timing>>, kind: QueryKind, raw: &[u64]) {
    match kind {
        QueryKind::Timestamp => {
            let (slots, _) = raw.as_chunks();
            values.extend(
                slots
                    .iter()
                    .map(|&[tick, is_there]| if_available(tick, is_there)),
            );
        }
        QueryKind::Statistics => {
            for [counts @ .., is_there] in raw.as_chunks::<4>().0 {
                values.extend(counts.map(|count| if_available(count, *is_there)));
            }
        }
    }
}

/// A query that has been reset stays unavailable if its commands do not run.
#[inline]
fn if_available(value: u64, availability: u64) -> Result<u64, Timing> {
    if availability == 0 {
        return Err(Timing::NotSubmitted);
    }
    Ok(value)
}

/// Lavapipe's `vkGetQueryPoolResults` waits until the device is idle.
pub(crate) fn reading_waits(device: &DeviceInfo) -> bool {
    device.adapter.starts_with("llvmpipe")
}
