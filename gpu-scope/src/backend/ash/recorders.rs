//! Scopes on command buffers and queues.

use std::sync::Arc;

use ash::vk::{self, Handle as _};

use super::{
    buffer::{Buffer, Spot},
    device::Watched,
    driver::AshDriver,
    pool,
};
use crate::{
    Color, RawRecorder, Recorder, Scope, Timing,
    backend::vulkan::label_color,
    current::{self, Opened},
    expansion::recorders::{Automatic, Handle},
    profiler::run::Token,
    recorder::{Commands, Kind, LabelStyle, Nesting, Place, Sealed, raw_recorder},
    warn::warn_once,
};

const NO_LABELS: LabelStyle = LabelStyle {
    nesting: Nesting::InPassesOnly,
    ..LabelStyle::PLAIN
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
    /// On one that is not recording yet, it is a grouping scope.
    fn open_scope(&mut self, scope: &mut Scope, opened: &mut Opened) {
        pool::with(*self, |buffer| match buffer {
            Some(mut buffer) if buffer.is_recording() => current::open(&mut buffer, scope, opened),
            Some(_) => current::open_group(scope, opened),
            None => open_on_stranger(*self, scope, opened),
        })
    }

    fn close_scope(&mut self, opened: &mut Opened) {
        pool::with(*self, |buffer| {
            let is_open = opened.forget_if_closed(buffer.map_or(Place::GROUP, Buffer::place));
            match buffer {
                Some(mut buffer) if is_open => current::close(&mut buffer, opened),
                // Dropping it closes it, if need be.
                _ => *opened = Opened::NONE,
            }
        });
    }

    fn insert_marker(&mut self, scope: &mut Scope) {
        pool::with(*self, |buffer| match buffer {
            Some(mut buffer) if buffer.is_recording() => current::mark(&mut buffer, scope),
            _ => current::mark(&mut Stranger, scope),
        });
    }
}

#[cold]
fn open_on_stranger(handle: vk::CommandBuffer, scope: &mut Scope, opened: &mut Opened) {
    // Stands in for a buffer that the function has yet to allocate.
    if handle.is_null() {
        return current::open_group(scope, opened);
    }
    warn_once!(
        "a command buffer was not allocated through gpu_scope::vulkan::Instrumented::device, \
         so its scopes get no labels and no times"
    );
    current::open(&mut Stranger, scope, opened);
}

/// A command buffer that may not be recording, so that nothing can be written to it.
struct Stranger;

impl Commands for Stranger {
    type Driver = AshDriver;

    fn place(&self) -> Place {
        Place::GROUP
    }

    fn label_style(&self, _: Option<&AshDriver>) -> LabelStyle {
        NO_LABELS
    }

    fn push_label(&mut self, _: &mut String, _: Color, _: LabelStyle) {}

    fn pop_label(&mut self) {}

    fn insert_label(&mut self, _: &mut String, _: Color, _: LabelStyle) {}

    fn timestamp_slots(&self, _: &AshDriver, _: Option<bool>) -> Result<u32, Timing> {
        Err(Timing::Bypassed)
    }

    fn write_timestamp(&mut self, _: &AshDriver, _: u32) {}

    fn obstacle(&self) -> Option<Timing> {
        Some(Timing::Bypassed)
    }

    fn watch(&mut self, _: Token) {}
}

impl Commands for &Buffer {
    type Driver = AshDriver;

    #[inline]
    fn place(&self) -> Place {
        Buffer::place(self)
    }

    #[inline]
    fn belongs_to(&self, driver: &AshDriver) -> bool {
        Arc::ptr_eq(&self.device, &driver.0)
    }

    #[inline]
    fn label_style(&self, _: Option<&AshDriver>) -> LabelStyle {
        match self.spot() {
            Spot::SecondariesOnly => NO_LABELS,
            _ => LabelStyle::PLAIN,
        }
    }

    #[inline(always)]
    fn push_label(&mut self, name: &mut String, color: Color, _: LabelStyle) {
        with_label(name, color, |label| self.begin_label(label));
    }

    #[inline]
    fn pop_label(&mut self) {
        self.end_label();
    }

    fn insert_label(&mut self, name: &mut String, color: Color, _: LabelStyle) {
        if let Some(labels) = self
            .device
            .labels
            .as_ref()
            .filter(|_| self.spot() != Spot::SecondariesOnly)
        {
            // SAFETY: the buffer is recording, on this thread by the constructor's contract.
            with_label(name, color, |label| unsafe {
                labels.cmd_insert_debug_utils_label(self.handle, label)
            });
        }
    }

    #[inline(always)]
    fn timestamp_slots(&self, _: &AshDriver, _: Option<bool>) -> Result<u32, Timing> {
        self.bar().map_or(Ok(1), Err)
    }

    #[inline(always)]
    fn write_timestamp(&mut self, driver: &AshDriver, slot: u32) {
        if let Some((pool, index)) = driver.0.queries.locate(slot) {
            // Both stamps wait for the work before them, so that a scope's time is its own.
            let stage = vk::PipelineStageFlags::BOTTOM_OF_PIPE;
            // SAFETY: the buffer is recording where timestamps are allowed, on the pool's device.
            // The query is leased to this recording, and is reset before each run.
            unsafe {
                self.device
                    .real
                    .cmd_write_timestamp(self.handle, stage, pool, index)
            }
        }
    }

    #[inline]
    fn obstacle(&self) -> Option<Timing> {
        self.spot().obstacle()
    }

    fn watch(&mut self, token: Token) {
        let mut recording = self.recording.lock();
        recording.runs.extend(token.run().cloned());
        recording.tokens.push(token);
    }
}

raw_recorder!(vk::Queue, |queue| &mut QueueLabels(
    *queue,
    Watched::of_queue(*queue)
));

struct QueueLabels(vk::Queue, Option<Arc<Watched>>);

impl QueueLabels {
    fn labels(&self) -> Option<&ash::ext::debug_utils::Device> {
        self.1.as_ref()?.labels.as_ref()
    }
}

impl Commands for QueueLabels {
    type Driver = AshDriver;

    fn place(&self) -> Place {
        Place {
            kind: Kind::Queue,
            key: self.0.as_raw(),
        }
    }

    fn label_style(&self, _: Option<&AshDriver>) -> LabelStyle {
        LabelStyle::PLAIN
    }

    fn push_label(&mut self, name: &mut String, color: Color, _: LabelStyle) {
        if let Some(labels) = self.labels() {
            // SAFETY: the queue is the device's, and this thread's by the constructor's contract.
            with_label(name, color, |label| unsafe {
                labels.queue_begin_debug_utils_label(self.0, label)
            });
        }
    }

    fn pop_label(&mut self) {
        if let Some(labels) = self.labels() {
            // SAFETY: as in `push_label`, which opened this label.
            unsafe { labels.queue_end_debug_utils_label(self.0) }
        }
    }

    fn insert_label(&mut self, name: &mut String, color: Color, _: LabelStyle) {
        if let Some(labels) = self.labels() {
            // SAFETY: as in `push_label`.
            with_label(name, color, |label| unsafe {
                labels.queue_insert_debug_utils_label(self.0, label)
            });
        }
    }

    fn timestamp_slots(&self, _: &AshDriver, _: Option<bool>) -> Result<u32, Timing> {
        Err(Timing::NothingTimed)
    }

    fn write_timestamp(&mut self, _: &AshDriver, _: u32) {}

    fn watch(&mut self, _: Token) {}
}

#[inline(always)]
fn with_label(name: &mut String, color: Color, emit: impl FnOnce(&vk::DebugUtilsLabelEXT<'_>)) {
    let len = name.len();
    name.push('\0');
    emit(&vk::DebugUtilsLabelEXT {
        p_label_name: name.as_ptr().cast(),
        color: label_color(color),
        ..Default::default()
    });
    name.truncate(len);
}
