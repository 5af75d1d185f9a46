//! All that differs between wgpu versions.

use std::{
    pin::pin,
    task::{Context, Poll, Waker},
};

#[cfg(wgpu_vulkan)]
use super::hal;
use super::wgpu;
#[cfg(wgpu_vulkan)]
use crate::backend::wgpu::settings::Settings;
use crate::{critical::Critical, current::KeyPin};

/// Resolving a query that was never written can hang the GPU on Vulkan.
pub const RESOLVE_NEEDS_WRITTEN: bool = since!(30 { false } else { true });

/// After a timed pass has failed validation, wgpu's Vulkan back end writes that pass's last timestamp at
/// the end of some later pass, whether or not the query set is still there.
pub const WRITES_STALE_TIMESTAMPS: bool = since!(30 { false } else { true });

/// Reading a buffer that is not mapped is a panic rather than an error.
pub const MAPPED_RANGE_PANICS: bool = since!(30 { false } else { true });

/// Debug groups are dropped before they reach WebGPU.
pub const BROWSER_DROPS_LABELS: bool = since!(29 { false } else { true });

/// Metal claims timestamps on encoders without asking the GPU.
pub const METAL_ALWAYS_CLAIMS_ENCODER_TIMERS: bool = since!(30 { false } else { true });

pub fn adapter_info(_device: &wgpu::Device) -> Option<wgpu::AdapterInfo> {
    since!(29 { Some(_device.adapter_info()) } else { None })
}

/// The most views that a pass on this device can have.
pub fn max_views(device: &wgpu::Device) -> u32 {
    let has_multiview = device.features().contains(wgpu::Features::MULTIVIEW);
    let limit: u32 = since!(28 { device.limits().max_multiview_view_count } else { 32 });
    if has_multiview { limit.clamp(1, 32) } else { 1 }
}

pub fn is_multiview(descriptor: &wgpu::RenderPassDescriptor<'_>) -> bool {
    since!(28 { descriptor.multiview_mask.is_some() } else {
        // The layers of the attachments decide it, and only their texture tells those.
        let colors = descriptor.color_attachments.iter().flatten().map(|color| color.view);
        let depth = descriptor.depth_stencil_attachment.iter().map(|depth| depth.view);
        colors.chain(depth).any(|view| view.texture().depth_or_array_layers() > 1)
    })
}

pub fn pin_encoder(_encoder: &wgpu::CommandEncoder) -> KeyPin {
    since!(31 {
        // An encoder is known by its address, which the next one would get.
        #[cfg(not(target_family = "wasm"))]
        if let Some(core) = _encoder.as_core() {
            return Some(std::sync::Arc::downgrade(&core) as _);
        }
        None
    } else { None })
}

/// Whether a pass is known to be open on the encoder, which any command would then spoil.
#[inline]
pub fn is_locked(_encoder: &wgpu::CommandEncoder) -> bool {
    since!(31 {
        // Beside ours and the encoder's own, only an open pass holds a reference.
        #[cfg(not(target_family = "wasm"))]
        if let Some(core) = _encoder.as_core() {
            return std::sync::Arc::strong_count(&core) > 2;
        }
        false
    } else { false })
}

pub fn mapped_range(slice: wgpu::BufferSlice<'_>) -> Option<wgpu::BufferView> {
    since!(30 { slice.get_mapped_range().ok() } else { Some(slice.get_mapped_range()) })
}

/// Keeps errors from the program's own handler, which panics by default. `None` if there was one.
///
/// The action must not submit or poll: the errors of the program's callbacks would be caught too.
pub fn without_errors<T>(device: &wgpu::Device, action: impl FnOnce() -> T) -> Option<T> {
    let _critical = Critical::begin();
    let filters = [
        wgpu::ErrorFilter::Validation,
        wgpu::ErrorFilter::OutOfMemory,
    ];
    let [_outer, _inner] = filters.map(|filter| device.push_error_scope(filter));
    let result = action();
    let errors = since!(28 { [_inner.pop(), _outer.pop()] } else {
        [device.pop_error_scope(), device.pop_error_scope()]
    });
    // Ready at once, except in browsers, where errors do not panic.
    let failed = errors.map(|error| {
        matches!(
            pin!(error).poll(&mut Context::from_waker(Waker::noop())),
            Poll::Ready(Some(_))
        )
    });
    (failed == [false, false]).then_some(result)
}

#[cfg(wgpu_vulkan)]
pub fn instance_settings(_instance: &hal::InstanceShared) -> Settings {
    Settings::of(&since!(30 { format!("{_instance:?}") } else { String::new() }))
}

/// The descriptor as wgpu's `request_device` would check and adjust it, which
/// `create_device_from_hal` does not. `None` leaves the request to wgpu.
#[cfg(wgpu_vulkan)]
pub fn accepted<'a>(
    adapter: &wgpu::Adapter,
    descriptor: &wgpu::DeviceDescriptor<'a>,
    _settings: Settings,
) -> Option<wgpu::DeviceDescriptor<'a>> {
    #[allow(unused_mut, reason = "older versions adjust nothing")]
    let mut accepted = descriptor.clone();
    since!(31 {
        let mut core = descriptor.map_label(|label| label.map(std::borrow::Cow::Borrowed));
        adapter.as_core()?.validate_device_descriptor(&mut core).ok()?;
        accepted.required_features = core.required_features;
        accepted.required_limits = core.required_limits;
        Some(accepted)
    } else {
        since!(30 {
            if _settings.is_strict {
                accepted.required_limits.zero_native_only();
            }
        } else {});
        let features = accepted.required_features;
        let is_experimental = features.intersects(wgpu::Features::all_experimental_mask());
        let is_allowed = adapter.features().contains(features)
            && (!is_experimental || accepted.experimental_features.is_enabled())
            && accepted.required_limits.check_limits(&adapter.limits());
        is_allowed.then_some(accepted)
    })
}

#[cfg(wgpu_vulkan)]
#[allow(unsafe_code)]
pub mod raw {
    use std::ffi::CStr;

    use wgpu::{Features, InstanceFlags, MemoryBudgetThresholds, MemoryHints};

    #[allow(unused_imports, reason = "for stand-ins")]
    use super::hal::Absent;
    use super::{Settings, hal, wgpu};

    /// # Safety
    ///
    /// `instance` has the same handle as `like`, which `keep_alive` keeps alive.
    pub unsafe fn instance_view(
        like: &hal::InstanceShared,
        instance: ash::Instance,
        settings: Settings,
        has_labels: bool,
        keep_alive: hal::DropCallback,
    ) -> Option<hal::Instance> {
        let android_sdk = settings.android_sdk;
        let budget = MemoryBudgetThresholds {
            for_resource_creation: settings.for_resource_creation,
            for_device_loss: settings.for_device_loss,
        };
        let mut flags = InstanceFlags::empty();
        // wgpu asks for the labels' extension exactly when it has this flag, the only one devices read.
        flags.set(InstanceFlags::DEBUG, has_labels);
        // For `describe`, which sees only the view.
        flags.set(InstanceFlags::DISCARD_HAL_LABELS, settings.discards_labels);
        let (entry, version) = (like.entry().clone(), like.instance_api_version());
        let mut extensions = like.extensions().to_vec();
        // The hook stands in for the extension where the real instance lacks it.
        if !extensions.contains(&ash::ext::debug_utils::NAME) {
            extensions.push(ash::ext::debug_utils::NAME);
        }
        // SAFETY: the settings are the real instance's. With a callback, hal does not destroy it.
        let view = unsafe {
            since!(31 {
                hal::absent! { FromRaw: [unsafe] fn from_raw(
                    _: ash::Entry, _: ash::Instance, _: u32, _: u32, _: Option<()>, _: Vec<&CStr>,
                    _: InstanceFlags, _: MemoryBudgetThresholds, _: bool, _: impl Sized,
                    _: Option<()>,
                    _: Option<hal::DropCallback>,
                ) -> Result<hal::StandIn, ()>; }
                use crate::backend::wgpu::settings::Swapchain;
                use wgpu::wgt::VulkanSwapchainKind as Kind;
                let swapchains = match settings.swapchain {
                    Swapchain::Native => Kind::Native,
                    Swapchain::DxgiFromHwnd => Kind::DxgiFromHwnd,
                    Swapchain::DxgiFromVisual => Kind::DxgiFromVisual,
                };
                hal::Instance::from_raw(
                    entry, instance, version, android_sdk, None, extensions, flags, budget, false,
                    swapchains, None, Some(keep_alive),
                )
            } else {
                hal::absent! { FromRaw: [unsafe] fn from_raw(
                    _: ash::Entry, _: ash::Instance, _: u32, _: u32, _: Option<()>, _: Vec<&CStr>,
                    _: InstanceFlags, _: MemoryBudgetThresholds, _: bool,
                    _: Option<hal::DropCallback>,
                ) -> Result<hal::StandIn, ()>; }
                hal::Instance::from_raw(
                    entry, instance, version, android_sdk, None, extensions, flags, budget, false,
                    Some(keep_alive),
                )
            })
        };
        view.ok()
    }

    /// # Safety
    ///
    /// The adapter has all that `descriptor` and `amend` ask for.
    pub unsafe fn open(
        adapter: &hal::Adapter,
        descriptor: &wgpu::DeviceDescriptor<'_>,
        amend: Box<hal::CreateDeviceCallback<'_>>,
    ) -> Option<hal::OpenDevice<hal::Vulkan>> {
        let (features, hints) = (descriptor.required_features, &descriptor.memory_hints);
        // SAFETY: by the caller's promise.
        let device = unsafe {
            since!(29 {
                hal::absent! { Open: [unsafe] fn open_with_callback(
                    &self, _: Features, _: &wgpu::Limits, _: &MemoryHints, _: impl Sized,
                ) -> Result<hal::OpenDevice<hal::Vulkan>, ()>; }
                adapter.open_with_callback(features, &descriptor.required_limits, hints, Some(amend))
            } else {
                hal::absent! { Open: [unsafe] fn open_with_callback(
                    &self, _: Features, _: &MemoryHints, _: impl Sized,
                ) -> Result<hal::OpenDevice<hal::Vulkan>, ()>; }
                adapter.open_with_callback(features, hints, Some(amend))
            })
        };
        device.ok()
    }
}
