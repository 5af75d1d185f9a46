//! What a native device is underneath: its API, its queue, and RenderDoc's key for it.
//!
//! As in `hal.rs`, a glob import hides the stand-in for each back end that the program has on.
#![allow(dead_code, unused_imports, reason = "either side is unused")]

use wgpu::hal::{
    Api,
    api::{Noop as Dx12, Noop as Gles, Noop as Metal, Noop as Vulkan},
};

use super::wgpu;

/// `None` for a back end of the program's own.
pub fn backend(device: &wgpu::Device) -> Option<wgpu::Backend> {
    use wgpu::hal::api::*;

    backend_if::<Vulkan>(device)
        .or_else(|| backend_if::<Metal>(device))
        .or_else(|| backend_if::<Dx12>(device))
        .or_else(|| backend_if::<Gles>(device))
}

fn backend_if<A: Api>(device: &wgpu::Device) -> Option<wgpu::Backend> {
    // SAFETY: the hal device is not used.
    unsafe { device.as_hal::<A>() }.map(|_| A::VARIANT)
}

/// Unique among live queues, whatever their instance. `None` for a back end of the program's own.
pub fn queue_address(queue: &wgpu::Queue) -> Option<usize> {
    use wgpu::hal::api::*;

    address_if::<Vulkan>(queue)
        .or_else(|| address_if::<Metal>(queue))
        .or_else(|| address_if::<Dx12>(queue))
        .or_else(|| address_if::<Gles>(queue))
}

fn address_if<A: Api>(queue: &wgpu::Queue) -> Option<usize> {
    // SAFETY: the hal queue is not used.
    unsafe { queue.as_hal::<A>() }.map(|hal| std::ptr::from_ref::<A::Queue>(&hal).addr())
}

/// The OpenGL context or the `ID3D12Device`; 0 for other devices.
#[cfg(wgpu_vulkan)]
pub fn capture_target(device: &wgpu::Device) -> usize {
    use wgpu::hal::api::*;

    // SAFETY: the hal devices are only read. An `ID3D12Device` is a transparent interface pointer.
    unsafe {
        if let Some(gl) = device.as_hal::<Gles>() {
            return gl.context().raw_context().addr();
        }
        device.as_hal::<Dx12>().map_or(0, |dx12| {
            std::mem::transmute_copy::<_, *const ()>(dx12.raw_device()).addr()
        })
    }
}

/// RenderDoc does not exist on other systems.
#[cfg(not(wgpu_vulkan))]
pub fn capture_target(_: &wgpu::Device) -> usize {
    0
}

/// What the stand-in has in place of the methods of OpenGL's and DX12's devices.
trait NoHandles {
    fn context(&self) -> &Self {
        self
    }

    fn raw_context(&self) -> *const () {
        std::ptr::null()
    }

    fn raw_device(&self) -> &usize {
        &0
    }
}

impl NoHandles for wgpu::hal::noop::Context {}
