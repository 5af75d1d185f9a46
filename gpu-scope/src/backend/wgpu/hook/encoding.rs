//! The hook's functions on command buffers, which turn markers and tags into labels and queries.
//!
//! wgpu encodes one command buffer at a time on a thread, and gives each pass a buffer of its own.

use std::{
    cell::{Cell, RefCell},
    sync::Arc,
};

use ash::vk;

use super::{HookedDevice, pools, with_nul};
use crate::{
    Color,
    backend::{
        vulkan::{dispatch_table, label_color},
        wgpu::{
            marker::{Kind, Message, Stamp},
            tag::{self, PassStamps, Path},
        },
    },
};

type Query = (vk::QueryPool, u32);

thread_local! {
    /// The device that this thread used last, so that finding it again takes no lock.
    static RECENT: RefCell<Option<Arc<HookedDevice>>> = const { RefCell::new(None) };
    static BUFFER: RefCell<Buffer> = const { RefCell::new(Buffer::new(vk::CommandBuffer::null())) };
    static SAW_MARKER: Cell<bool> = const { Cell::new(false) };
}

/// What is open in the command buffer that a thread is encoding.
struct Buffer {
    handle: vk::CommandBuffer,
    pass: Option<TaggedPass>,
    labels_in_pass: u32,
    /// Those begun less those ended. The two ends of one lie in different buffers if a pass is between.
    labels_on_encoder: i32,
    /// A scope's statistics query. There is none while the whole pass has one.
    statistics: Option<Query>,
}

#[derive(Clone, Copy)]
struct TaggedPass {
    /// How many labels its tag became.
    labels: u32,
    /// The program's own groups that are open in it.
    groups: u32,
    last_timestamp: Stamp,
    statistics: Option<Query>,
}

impl Buffer {
    const fn new(handle: vk::CommandBuffer) -> Self {
        Self {
            handle,
            pass: None,
            labels_in_pass: 0,
            labels_on_encoder: 0,
            statistics: None,
        }
    }
}

/// Whether a marker that `encode` gives to wgpu gets this far.
pub(crate) fn sees_marker(encode: impl FnOnce()) -> bool {
    SAW_MARKER.set(false);
    encode();
    SAW_MARKER.get()
}

/// As `HookedDevice::of`, for a handle that is not null.
#[inline(always)]
pub(super) unsafe fn with_device<T>(
    handle: impl vk::Handle + Copy,
    mut action: impl FnMut(&HookedDevice) -> T,
) -> Option<T> {
    let table = unsafe { dispatch_table(handle) };
    let with_recent = |recent: &RefCell<Option<Arc<HookedDevice>>>| {
        let recent = recent.try_borrow().ok()?;
        recent
            .as_deref()
            .filter(|it| it.has(table))
            .map(&mut action)
    };
    if let Ok(Some(result)) = RECENT.try_with(with_recent) {
        return Some(result);
    }
    let device = unsafe { HookedDevice::of(handle) }?;
    let _ = RECENT.try_with(|recent| {
        recent
            .try_borrow_mut()
            .map(|mut it| *it = Some(device.clone()))
    });
    Some(action(&device))
}

/// A command buffer that is recording, and its device.
struct Encoding<'a> {
    device: &'a HookedDevice,
    buffer: &'a mut Buffer,
}

#[inline(always)]
unsafe fn encode<T>(
    handle: vk::CommandBuffer,
    mut action: impl FnMut(&mut Encoding<'_>) -> T,
) -> Option<T> {
    let with_buffer = |device: &HookedDevice| {
        BUFFER.with(|latest| {
            // Any other buffer is one that the program records itself, through wgpu's hal.
            let (mut latest, mut other) = (latest.try_borrow_mut(), Buffer::new(handle));
            let latest = latest.as_deref_mut().ok().filter(|it| it.handle == handle);
            let buffer = latest.unwrap_or(&mut other);
            action(&mut Encoding { device, buffer })
        })
    };
    unsafe { with_device(handle, with_buffer) }
}

impl Encoding<'_> {
    #[inline(always)]
    fn obey(&mut self, name: &[u8], message: Message) {
        let Message { kind, color, stamp } = message;
        match kind {
            Kind::BeginOnEncoder => {
                self.buffer.labels_on_encoder += 1;
                self.begin_label(name, color);
                self.write_timestamp(stamp);
            }
            Kind::BeginInPass => {
                self.buffer.labels_in_pass += 1;
                self.begin_label(name, color);
                self.write_timestamp(stamp);
            }
            Kind::EndOnEncoder => {
                self.buffer.labels_on_encoder -= 1;
                self.write_timestamp(stamp);
                self.end_labels(1);
            }
            Kind::EndInPass => {
                let count = self.buffer.labels_in_pass.min(1);
                self.buffer.labels_in_pass -= count;
                self.write_timestamp(stamp);
                self.end_labels(count);
            }
            Kind::Insert => {
                if let Some(labels) = &self.device.labels {
                    self.emit(labels.cmd_insert_debug_utils_label_ext, name, color);
                }
            }
            Kind::Timestamp => self.write_timestamp(stamp),
            Kind::BeginStatistics if !self.is_counting() => {
                self.buffer.statistics = self.begin_query(stamp);
            }
            Kind::BeginStatistics => {}
            Kind::EndStatistics => self.end_scopes_statistics(),
        }
    }

    fn begin_pass(&mut self, path: Path<'_>, stamps: PassStamps) {
        let labels = self.begin_path(path);
        self.write_timestamp(stamps.timestamps);
        self.buffer.pass = Some(TaggedPass {
            labels,
            groups: 0,
            last_timestamp: Stamp {
                query: stamps.timestamps.query + 1,
                ..stamps.timestamps
            },
            statistics: self.begin_query(stamps.statistics),
        });
    }

    /// Outermost first. Returns how many there are.
    fn begin_path(&self, mut path: Path<'_>) -> u32 {
        let Some((name, color)) = path.next() else {
            return 0;
        };
        let outer: Vec<_> = path.collect();
        for &(name, color) in outer.iter().rev() {
            self.begin_label(name, color);
        }
        self.begin_label(name, color);
        outer.len() as u32 + 1
    }

    /// Also ends what scopes have left open in it.
    fn end_pass(&mut self) {
        self.end_scopes_statistics();
        let left_open = std::mem::take(&mut self.buffer.labels_in_pass);
        self.end_labels(left_open);
        if let Some(pass) = self.buffer.pass.take() {
            self.end_query(pass.statistics);
            self.write_timestamp(pass.last_timestamp);
            self.end_labels(pass.labels);
        }
    }

    fn is_counting(&self) -> bool {
        let of_pass = self.buffer.pass.and_then(|pass| pass.statistics);
        of_pass.or(self.buffer.statistics).is_some()
    }

    fn end_scopes_statistics(&mut self) {
        let query = self.buffer.statistics.take();
        self.end_query(query);
    }

    #[inline(always)]
    fn begin_label(&self, name: &[u8], color: Color) {
        if let Some(labels) = &self.device.labels {
            self.emit(labels.cmd_begin_debug_utils_label_ext, name, color);
        }
    }

    #[inline]
    fn emit(&self, function: vk::PFN_vkCmdBeginDebugUtilsLabelEXT, name: &[u8], color: Color) {
        with_nul(name, |p_label_name| {
            let label = vk::DebugUtilsLabelEXT {
                p_label_name,
                color: label_color(color),
                ..Default::default()
            };
            unsafe { function(self.buffer.handle, &label) }
        });
    }

    #[inline(always)]
    fn end_labels(&self, count: u32) {
        if let Some(labels) = &self.device.labels {
            for _ in 0..count {
                unsafe { (labels.cmd_end_debug_utils_label_ext)(self.buffer.handle) }
            }
        }
    }

    #[inline(always)]
    fn write_timestamp(&self, stamp: Stamp) {
        if let Some((pool, index)) = pools::redeem(self.device, stamp) {
            // Both of a scope's wait for the work before them, so that its time is its own.
            let stage = vk::PipelineStageFlags::BOTTOM_OF_PIPE;
            unsafe {
                self.device
                    .next
                    .cmd_write_timestamp(self.buffer.handle, stage, pool, index)
            }
        }
    }

    fn begin_query(&self, stamp: Stamp) -> Option<Query> {
        let (pool, index) = pools::redeem(self.device, stamp)?;
        let flags = vk::QueryControlFlags::empty();
        unsafe {
            self.device
                .next
                .cmd_begin_query(self.buffer.handle, pool, index, flags)
        };
        Some((pool, index))
    }

    fn end_query(&self, query: Option<Query>) {
        if let Some((pool, index)) = query {
            unsafe {
                self.device
                    .next
                    .cmd_end_query(self.buffer.handle, pool, index)
            }
        }
    }
}

pub(super) unsafe extern "system" fn begin_buffer(
    handle: vk::CommandBuffer,
    info: *const vk::CommandBufferBeginInfo<'_>,
) -> vk::Result {
    // This also forgets a buffer whose commands failed validation halfway.
    let _ = BUFFER.with(|latest| {
        latest
            .try_borrow_mut()
            .map(|mut it| *it = Buffer::new(handle))
    });
    let begin = |device: &HookedDevice| unsafe {
        (device.next.fp_v1_0().begin_command_buffer)(handle, info)
    };
    unsafe { with_device(handle, begin) }.unwrap_or(vk::Result::ERROR_DEVICE_LOST)
}

pub(super) unsafe extern "system" fn end_buffer(handle: vk::CommandBuffer) -> vk::Result {
    let end = |encoding: &mut Encoding<'_>| {
        // A pass has ended its label by now. This one is a group that copies a pass's, and ends later.
        let is_group = encoding.buffer.pass.is_some();
        encoding.end_pass();
        if is_group {
            encoding.begin_label(b"", Color::rgb(0, 0, 0));
        }
        let Encoding { device, buffer } = encoding;
        if device.has_labels() {
            device
                .queue
                .lock()
                .note_labels(handle, buffer.labels_on_encoder);
        }
        unsafe { (device.next.fp_v1_0().end_command_buffer)(handle) }
    };
    unsafe { encode(handle, end) }.unwrap_or(vk::Result::ERROR_DEVICE_LOST)
}

pub(super) unsafe extern "system" fn end_render_pass(handle: vk::CommandBuffer) {
    unsafe {
        encode(handle, |encoding| {
            encoding.end_scopes_statistics();
            encoding.device.next.cmd_end_render_pass(handle);
        });
    }
}

pub(super) unsafe extern "system" fn begin_label(
    handle: vk::CommandBuffer,
    label: *const vk::DebugUtilsLabelEXT<'_>,
) {
    unsafe {
        encode(handle, |encoding| {
            if let Some(pass) = &mut encoding.buffer.pass {
                pass.groups += 1;
            } else if let Some((path, stamps)) = tag::split(text_of(label)) {
                return encoding.begin_pass(path, stamps);
            }
            if let Some(labels) = &encoding.device.labels {
                (labels.cmd_begin_debug_utils_label_ext)(handle, label);
            }
        });
    }
}

pub(super) unsafe extern "system" fn end_label(handle: vk::CommandBuffer) {
    unsafe {
        encode(handle, |encoding| {
            match &mut encoding.buffer.pass {
                Some(pass) if pass.groups == 0 => return encoding.end_pass(),
                Some(pass) => pass.groups -= 1,
                None => {}
            }
            encoding.end_labels(1);
        });
    }
}

pub(super) unsafe extern "system" fn insert_label(
    handle: vk::CommandBuffer,
    label: *const vk::DebugUtilsLabelEXT<'_>,
) {
    unsafe {
        encode(handle, |encoding| {
            if let Some((name, message)) = Message::split(text_of(label)) {
                return encoding.obey(name, message);
            }
            SAW_MARKER.set(true);
            if let Some(labels) = &encoding.device.labels {
                (labels.cmd_insert_debug_utils_label_ext)(handle, label);
            }
        });
    }
}

#[inline]
unsafe fn text_of<'a>(label: *const vk::DebugUtilsLabelEXT<'a>) -> &'a [u8] {
    unsafe { (*label).label_name_as_c_str() }
        .unwrap_or_default()
        .to_bytes()
}
