//! Scopes on command buffers and queues.

use ash::vk::{self, Handle as _};

use crate::{
    RawRecorder, Recorder, Scope, Timing,
    api::recorder::{Sealed, raw_recorder},
    backend::vulkan::tracker::{CommandBuffer, QueueLabels, command_pool},
    current::{self, GroupCommands, Opened, Place},
    expansion::recorders::{Automatic, Handle},
    warn::warn_once,
};

macro_rules! handle {
    ($type:ty) => {
        #[diagnostic::do_not_recommend]
        impl Handle for $type {
            type Raw = Self;

            #[inline]
            fn to_bits(self) -> u64 {
                self.as_raw()
            }

            #[inline]
            fn from_bits(bits: u64) -> Self {
                Self::from_raw(bits)
            }
        }
    };
}

handle!(vk::CommandBuffer);
handle!(vk::Queue);

impl Automatic for vk::CommandBuffer {}

#[diagnostic::do_not_recommend]
impl Recorder for vk::CommandBuffer {
    type Raw = Self;

    #[inline]
    fn raw_recorder(&mut self) -> &mut Self {
        self
    }
}

impl RawRecorder for vk::CommandBuffer {}

impl Sealed for vk::CommandBuffer {
    /// On a buffer that is not recording yet, the scope is a grouping scope until that begins.
    fn open_scope(&mut self, scope: &mut Scope, opened: &mut Opened) {
        command_pool::with(*self, |buffer| match buffer {
            Some(mut buffer) if buffer.is_recording() => scope.open(&mut buffer, opened),
            Some(_) => {
                scope.open_group(opened);
                current::own_buffer::wait_for(opened, self.as_raw());
            }
            None => open_on_untracked(*self, scope, opened),
        })
    }

    fn close_scope(&mut self, opened: &mut Opened) {
        command_pool::with(*self, |buffer| {
            opened.forget_if_closed(buffer.map_or(Place::Group, CommandBuffer::place));
            match (buffer, opened.group_id()) {
                (Some(mut buffer), None) => current::close(&mut buffer, opened),
                (Some(buffer), Some(id)) => {
                    if current::own_buffer::has_joined(id, buffer.place()) {
                        buffer.leave_group(id);
                    }
                    current::close(&mut GroupCommands(None), opened);
                }
                // Dropping the old value closes the scope.
                (None, _) => *opened = Opened::NONE,
            }
        });
    }

    fn insert_marker(&mut self, scope: &mut Scope) {
        command_pool::with(*self, |buffer| match buffer {
            Some(mut buffer) if buffer.is_recording() => scope.insert(&mut buffer),
            _ => scope.insert(&mut GroupCommands(None)),
        });
    }
}

#[cold]
fn open_on_untracked(handle: vk::CommandBuffer, scope: &mut Scope, opened: &mut Opened) {
    // Stands in for a buffer that the function has yet to allocate.
    if handle.is_null() {
        return scope.open_group(opened);
    }
    warn_once!(
        "a command buffer was not allocated through gpu_scope::vulkan::Instrumented::device, \
         so its scopes get no labels and no times"
    );
    scope.open_group_because(Timing::Bypassed, opened);
}

raw_recorder!(vk::Queue, |queue| &mut QueueLabels::new(*queue));
