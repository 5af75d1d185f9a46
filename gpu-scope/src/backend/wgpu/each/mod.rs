//! The back end for one wgpu version.

mod bracket;
mod compat;
mod device;
pub mod driver;
pub mod engine;
pub mod gpu;
#[cfg(wgpu_vulkan)]
mod hal;
#[cfg(wgpu_vulkan)]
#[allow(unsafe_code)]
mod hooked;
#[cfg(not(target_family = "wasm"))]
#[allow(unsafe_code)]
mod identity;
mod idle_dispatch;
mod passes;
#[allow(unsafe_code)]
mod probes;
mod queue;
mod readback;
mod recorders;
mod resolved;
#[cfg(not(wgpu_vulkan))]
#[path = "no_vulkan.rs"]
mod vulkan;
#[cfg(wgpu_vulkan)]
#[allow(unsafe_code)]
mod vulkan;

#[cfg(not(wgpu_vulkan))]
use vulkan as hooked;

use super::{VERSION, wgpu};
