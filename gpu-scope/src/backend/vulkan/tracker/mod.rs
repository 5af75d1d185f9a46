//! The tracker, which follows a device's command buffers from their recording to their completion.
//!
//! Correct queries depend on facts that a `vk::CommandBuffer` does not tell: its queue family, the
//! render pass that it is in, and when it is submitted or reset. Rather than have the program report
//! those, we hand it a function table whose hooks note them in passing.

mod command_buffer;
pub(crate) mod command_pool;
mod commands;
mod device;
mod driver;
mod hooks;
mod mirror;
mod queries;
mod queue;
mod submit;

use super::structs;
pub(crate) use command_buffer::CommandBuffer;
pub(crate) use commands::QueueLabels;
pub(crate) use device::TrackedDevice;
pub(crate) use driver::TrackerDriver;
pub(crate) use hooks::hooked_instance;
