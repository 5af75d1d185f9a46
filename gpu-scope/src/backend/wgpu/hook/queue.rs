//! The hook's functions on submissions: they end the labels that scopes could not, and note how to tell
//! that the queue is idle.

use std::{mem::transmute, time::Duration};

use ash::vk;
use rustc_hash::FxHashMap;

use super::{HookedDevice, encoding::with_device};
use crate::{
    backend::vulkan::structs::{find_in_chain, slice},
    time,
};

pub(super) struct QueueState {
    family: u32,
    /// For each ended buffer in which it is not zero: our labels begun, less those ended.
    open_labels: FxHashMap<vk::CommandBuffer, i32>,
    /// A buffer that ends one label, and its pool.
    label_end: Option<(vk::CommandBuffer, vk::CommandPool)>,
    /// What wgpu's timeline semaphore reaches when the latest submission is done.
    last_signal: Option<(vk::Semaphore, u64)>,
    read_counter: Option<vk::PFN_vkGetSemaphoreCounterValue>,
    /// When `is_left_alone` was first asked after the latest submission.
    first_asked: Option<u64>,
}

impl QueueState {
    /// # Safety
    ///
    /// `instance` has made `device` from `info`.
    pub unsafe fn new(
        instance: &ash::Instance,
        device: vk::Device,
        info: &vk::DeviceCreateInfo<'_>,
    ) -> Self {
        unsafe {
            let queues = slice(info.p_queue_create_infos, info.queue_create_info_count);
            let names = [
                c"vkGetSemaphoreCounterValueKHR",
                c"vkGetSemaphoreCounterValue",
            ];
            let find =
                |name: &&std::ffi::CStr| instance.get_device_proc_addr(device, name.as_ptr());
            Self {
                family: queues.first().map_or(0, |queue| queue.queue_family_index),
                open_labels: FxHashMap::default(),
                label_end: None,
                last_signal: None,
                first_asked: None,
                read_counter: transmute::<
                    vk::PFN_vkVoidFunction,
                    Option<vk::PFN_vkGetSemaphoreCounterValue>,
                >(names.iter().find_map(find)),
            }
        }
    }

    pub fn note_labels(&mut self, buffer: vk::CommandBuffer, open: i32) {
        if open == 0 {
            self.open_labels.remove(&buffer);
        } else {
            self.open_labels.insert(buffer, open);
        }
    }

    /// The batch's buffers and some of ours, if it leaves labels open. A scope does that when its
    /// encoder is finished before it ends, and a debugger would show all later work inside it.
    unsafe fn with_label_ends(
        &mut self,
        device: &HookedDevice,
        batch: &vk::SubmitInfo<'_>,
    ) -> Option<Vec<vk::CommandBuffer>> {
        let buffers = unsafe { slice(batch.p_command_buffers, batch.command_buffer_count) };
        let open: i32 = buffers
            .iter()
            .filter_map(|buffer| self.open_labels.remove(buffer))
            .sum();
        let open = usize::try_from(open).ok().filter(|&open| open > 0)?;
        if self.label_end.is_none() {
            self.label_end = unsafe { record_label_end(device, self.family) };
        }
        let (end, _) = self.label_end?;
        Some([buffers, &vec![end; open]].concat())
    }

    /// # Safety
    ///
    /// `device` is this queue's, and all its work has completed.
    pub unsafe fn destroy(&mut self, device: &ash::Device) {
        if let Some((_, pool)) = self.label_end.take() {
            unsafe { device.destroy_command_pool(pool, None) }
        }
    }
}

impl HookedDevice {
    /// Whether all submitted work is done, if that can be told. It runs none of wgpu's callbacks.
    pub fn is_idle(&self) -> Option<bool> {
        // While this is locked, the semaphore is alive, and so its device is.
        let queue = self.queue.lock();
        let ((semaphore, last), mut reached) = (queue.last_signal?, 0);
        let result = unsafe { queue.read_counter?(self.next.handle(), semaphore, &mut reached) };
        (result == vk::Result::SUCCESS).then_some(reached >= last)
    }

    /// Whether the program has been asking for a while without submitting, and so may never poll.
    pub fn is_left_alone(&self) -> bool {
        const PATIENCE: Duration = Duration::from_millis(100);
        let now = time::now();
        let first_asked = *self.queue.lock().first_asked.get_or_insert(now);
        now.saturating_sub(first_asked) >= time::nanos(PATIENCE)
    }
}

unsafe fn record_label_end(
    device: &HookedDevice,
    family: u32,
) -> Option<(vk::CommandBuffer, vk::CommandPool)> {
    let (next, labels) = (&device.next, device.labels.as_ref()?);
    unsafe {
        let info = vk::CommandPoolCreateInfo::default().queue_family_index(family);
        let pool = next.create_command_pool(&info, None).ok()?;
        let record = || {
            let info = vk::CommandBufferAllocateInfo::default().command_pool(pool);
            let buffer = next.allocate_command_buffers(&info.command_buffer_count(1))?[0];
            let often = vk::CommandBufferUsageFlags::SIMULTANEOUS_USE;
            next.begin_command_buffer(buffer, &vk::CommandBufferBeginInfo::default().flags(often))?;
            (labels.cmd_end_debug_utils_label_ext)(buffer);
            next.end_command_buffer(buffer).map(|()| (buffer, pool))
        };
        record()
            .inspect_err(|_| next.destroy_command_pool(pool, None))
            .ok()
    }
}

/// wgpu lists its own semaphore last.
unsafe fn last_signal(batch: &vk::SubmitInfo<'_>) -> Option<(vk::Semaphore, u64)> {
    unsafe {
        let timeline = find_in_chain::<vk::TimelineSemaphoreSubmitInfo<'_>>(batch.p_next)?;
        let semaphores = slice(batch.p_signal_semaphores, batch.signal_semaphore_count);
        let values = slice(
            timeline.p_signal_semaphore_values,
            timeline.signal_semaphore_value_count,
        );
        Some((*semaphores.last()?, *values.last()?))
    }
}

pub(super) unsafe extern "system" fn submit(
    queue: vk::Queue,
    count: u32,
    batches: *const vk::SubmitInfo<'_>,
    fence: vk::Fence,
) -> vk::Result {
    let submit = |device: &HookedDevice| unsafe {
        let next = device.next.fp_v1_0().queue_submit;
        // wgpu submits one batch at a time.
        let [batch] = slice(batches, count) else {
            return next(queue, count, batches, fence);
        };
        let mut state = device.queue.lock();
        state.last_signal = last_signal(batch).filter(|_| fence == vk::Fence::null());
        state.first_asked = None;
        let buffers = state.with_label_ends(device, batch);
        drop(state);
        match &buffers {
            Some(buffers) => next(queue, 1, &batch.command_buffers(buffers), fence),
            None => next(queue, 1, batch, fence),
        }
    };
    unsafe { with_device(queue, submit) }.unwrap_or(vk::Result::ERROR_DEVICE_LOST)
}

pub(super) unsafe extern "system" fn destroy_semaphore(
    device: vk::Device,
    semaphore: vk::Semaphore,
    allocator: *const vk::AllocationCallbacks<'_>,
) {
    unsafe {
        with_device(device, |hooked| {
            hooked
                .queue
                .lock()
                .last_signal
                .take_if(|signal| signal.0 == semaphore);
            (hooked.next.fp_v1_0().destroy_semaphore)(device, semaphore, allocator);
        });
    }
}
