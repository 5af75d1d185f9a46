//! Hooks on other code's labels and names.

use ash::vk;

use super::{GONE, queues::device_of, with_buffer};
use crate::backend::vulkan::{color_of_label, label_color, tracker::TrackedDevice};

pub(super) unsafe extern "system" fn set_name(
    device: vk::Device,
    info: *const vk::DebugUtilsObjectNameInfoEXT<'_>,
) -> vk::Result {
    TrackedDevice::of_device(device).map_or(GONE, |tracked| unsafe {
        tracked.objects.note_name(&*info);
        tracked.next.set_name.get()(device, info)
    })
}

pub(super) unsafe extern "system" fn begin_label(
    handle: vk::CommandBuffer,
    label: *const vk::DebugUtilsLabelEXT<'_>,
) {
    unsafe {
        with_buffer(handle, |device, buffer| {
            let begun =
                buffer.and_then(|it| it.draft(|drafting| drafting.begin_foreign_label(&*label)));
            begun.unwrap_or_else(|| device.next.begin_label.get()(handle, label));
        });
    }
}

pub(super) unsafe extern "system" fn end_label(handle: vk::CommandBuffer) {
    unsafe {
        with_buffer(handle, |device, buffer| {
            let ended = buffer.and_then(|it| it.draft(|drafting| drafting.end_foreign_label()));
            ended.unwrap_or_else(|| device.next.end_label.get()(handle));
        });
    }
}

pub(super) unsafe extern "system" fn begin_queue_label(
    handle: vk::Queue,
    label: *const vk::DebugUtilsLabelEXT<'_>,
) {
    unsafe {
        let Some(device) = device_of(handle) else {
            return;
        };
        let mut label = *label;
        let name = label.label_name_as_c_str().unwrap_or_default();
        let queue = device.queue(handle);
        if let Some(color) =
            queue.and_then(|it| device.begin_queue_label(it, name, color_of_label(label.color)))
        {
            label.color = label_color(color);
        }
        device.next.begin_queue_label.get()(handle, &label);
    }
}

pub(super) unsafe extern "system" fn end_queue_label(handle: vk::Queue) {
    unsafe {
        let Some(device) = device_of(handle) else {
            return;
        };
        device
            .queue(handle)
            .inspect(|queue| device.end_queue_label(queue));
        device.next.end_queue_label.get()(handle);
    }
}
