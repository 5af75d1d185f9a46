//! The graphics APIs. Each depends on the core, and the core on none of them.

#[cfg(has_ash)]
#[allow(unsafe_code)]
pub(crate) mod ash;
#[cfg(any(has_ash, has_wgpu))]
mod hardware;
#[cfg(any(has_ash, wgpu_vulkan))]
#[allow(unsafe_code)]
mod vulkan;
pub(crate) mod wgpu;
