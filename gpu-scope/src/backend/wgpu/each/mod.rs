//! The back end for one wgpu version.

mod compat;
mod device;
pub mod driver;
pub mod engine;
pub mod gpu;
#[cfg(wgpu_vulkan)]
mod hal;
mod passes;
#[allow(unsafe_code)]
mod probes;
mod readback;
mod recorders;
#[cfg(not(wgpu_vulkan))]
#[path = "no_vulkan.rs"]
mod vulkan;
#[cfg(wgpu_vulkan)]
#[allow(unsafe_code)]
mod vulkan;

use super::{VERSION, wgpu};
