//! A queue, and our fences and command buffers on it.

use std::{
    collections::VecDeque,
    sync::{Arc, MutexGuard, atomic::AtomicBool},
};

use ash::{prelude::VkResult, vk};

use super::{
    device::{Family, TrackedDevice},
    flight::{Completion, Flight},
    mirror::Mirror,
};
use crate::{
    Timing,
    gpu::{Execution, Queries, new_queue_id},
    lock::{Lock, LockGuard},
    time,
};

/// From `VK_KHR_internally_synchronized_queues`, which is newer than ash.
const INTERNALLY_SYNCHRONIZED: vk::DeviceQueueCreateFlags = vk::DeviceQueueCreateFlags::from_raw(4);

pub(crate) struct Queue {
    pub handle: vk::Queue,
    pub id: u32,
    pub name: Arc<str>,
    pub family: Family,
    family_index: u32,
    /// Only for a queue that several threads may submit to at once.
    turn: Option<Lock<()>>,
    state: Lock<State>,
    /// For each of other code's labels that is open on it, whether that is adopted.
    pub(super) labels: Lock<Vec<bool>>,
    /// Its latest work was submitted with timers off.
    pub(super) was_untimed: AtomicBool,
}

#[derive(Default)]
struct State {
    /// In the order of submission, which is also the order in which they complete.
    in_flight: VecDeque<Flight>,
    /// Signalled, or never used.
    spare_fences: Vec<Arc<vk::Fence>>,
    /// Null until it is needed.
    command_pool: vk::CommandPool,
    spare_commands: Vec<vk::CommandBuffer>,
    spare_mirrors: Vec<Mirror>,
}

impl Queue {
    /// # Safety
    ///
    /// `device` is alive, and was made with `request`.
    pub unsafe fn all(
        device: &ash::Device,
        request: &vk::DeviceQueueCreateInfo<'_>,
        families: &[Family],
    ) -> impl Iterator<Item = Self> {
        let family_index = request.queue_family_index;
        let family = families
            .get(family_index as usize)
            .copied()
            .unwrap_or_default();
        (0..request.queue_count).map(move |index| {
            let info = vk::DeviceQueueInfo2::default()
                .flags(request.flags)
                .queue_family_index(family_index)
                .queue_index(index);
            // SAFETY: by the caller's promise. Flags came with Vulkan 1.1, as did the second call.
            let handle = unsafe {
                if request.flags.is_empty() {
                    device.get_device_queue(family_index, index)
                } else {
                    device.get_device_queue2(&info)
                }
            };
            Self {
                handle,
                id: new_queue_id(),
                name: format!("GPU {} queue {family_index}.{index}", kind_of(family)).into(),
                family,
                family_index,
                turn: request
                    .flags
                    .contains(INTERNALLY_SYNCHRONIZED)
                    .then(Lock::default),
                state: Lock::default(),
                labels: Lock::default(),
                was_untimed: AtomicBool::new(false),
            }
        })
    }

    /// Keeps other threads' submissions away from our command pool, and flights in their order.
    pub fn take_turn(&self) -> Option<LockGuard<MutexGuard<'_, ()>>> {
        self.turn.as_ref().map(Lock::lock)
    }

    /// An unsignalled fence, for a flight.
    ///
    /// # Safety
    ///
    /// `device` is this queue's, and alive.
    pub unsafe fn take_fence(&self, device: &ash::Device) -> VkResult<Arc<vk::Fence>> {
        let spare = &mut self.state.lock().spare_fences;
        // SAFETY: by the caller's promise, and nobody waits for a fence that only the list holds.
        unsafe {
            match spare.iter().position(|fence| Arc::strong_count(fence) == 1) {
                Some(index) => {
                    device.reset_fences(&[*spare[index]])?;
                    Ok(spare.swap_remove(index))
                }
                None => device.create_fence(&Default::default(), None).map(Arc::new),
            }
        }
    }

    /// # Safety
    ///
    /// `device` is this queue's, and alive.
    pub(super) unsafe fn take_mirror(
        &self,
        device: &TrackedDevice,
        all: &[Queries],
    ) -> VkResult<Mirror> {
        // SAFETY: by the caller's promise.
        unsafe { Mirror::take(device, &mut self.state.lock().spare_mirrors, all) }
    }

    /// Records a command buffer of our own. It has to end up in a flight.
    ///
    /// # Safety
    ///
    /// `device` is this queue's and alive, no other thread uses the queue, and `record` records valid
    /// commands.
    pub unsafe fn record_own(
        &self,
        device: &ash::Device,
        record: impl FnOnce(vk::CommandBuffer),
    ) -> VkResult<vk::CommandBuffer> {
        let once = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: by the caller's promises. Only whoever has the queue records from its pool.
        unsafe {
            let commands = self.take_commands(device)?;
            device.begin_command_buffer(commands, &once)?;
            record(commands);
            device.end_command_buffer(commands).map(|()| commands)
        }
    }

    unsafe fn take_commands(&self, device: &ash::Device) -> VkResult<vk::CommandBuffer> {
        let mut state = self.state.lock();
        if let Some(commands) = state.spare_commands.pop() {
            return Ok(commands);
        }
        // SAFETY: as for `record_own`.
        unsafe {
            if state.command_pool == vk::CommandPool::null() {
                let info = vk::CommandPoolCreateInfo::default()
                    .flags(vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER)
                    .queue_family_index(self.family_index);
                state.command_pool = device.create_command_pool(&info, None)?;
            }
            let info = vk::CommandBufferAllocateInfo::default()
                .command_pool(state.command_pool)
                .command_buffer_count(1);
            Ok(device.allocate_command_buffers(&info)?[0])
        }
    }

    /// For work that is submitted now.
    pub fn execution(&self) -> Execution {
        Execution {
            queue: self.id,
            valid_bits: self.family.timestamp_bits,
            submitted: Some(time::now()),
        }
    }

    pub(super) fn add_flight(&self, flight: Flight) {
        self.state.lock().in_flight.push_back(flight);
    }

    /// For a flight whose submission failed.
    pub(super) fn cancel(&self, flight: Flight) {
        self.state.lock().recycle(flight);
    }

    pub fn has_flights(&self) -> bool {
        !self.state.lock().in_flight.is_empty()
    }

    /// The last of our fences to signal.
    pub fn last_fence(&self) -> Option<Arc<vk::Fence>> {
        let state = self.state.lock();
        state
            .in_flight
            .iter()
            .rev()
            .find_map(|flight| match &flight.completion {
                Completion::Fence(fence) => Some(fence.clone()),
                _ => None,
            })
    }

    /// Ends flights, oldest first, for as long as `outcome` has one for them. The device is alive, or
    /// every outcome is an error.
    pub(super) fn land(
        &self,
        device: &TrackedDevice,
        outcome: impl Fn(&Completion) -> Option<Result<(), Timing>>,
    ) {
        let mut state = self.state.lock();
        while let Some(outcome) = state
            .in_flight
            .front()
            .and_then(|it| outcome(&it.completion))
            && let Some(mut flight) = state.in_flight.pop_front()
        {
            // Under the lock, so that whoever finds no flight left finds its scopes.
            flight.deliver(device, outcome);
            state.recycle(flight);
        }
    }

    pub(super) fn for_each_flight(&self, visit: impl FnMut(&mut Flight)) {
        self.state.lock().in_flight.iter_mut().for_each(visit);
    }

    /// # Safety
    ///
    /// `device` is this queue's, nothing is pending on it, and nobody waits for its fences.
    pub unsafe fn destroy(&self, device: &TrackedDevice) {
        self.land(device, |_| Some(Err(Timing::DeviceLost)));
        let state = std::mem::take(&mut *self.state.lock());
        // SAFETY: these objects are ours, and unused by the caller's promise.
        unsafe {
            for fence in &state.spare_fences {
                device.real.destroy_fence(**fence, None);
            }
            for mirror in &state.spare_mirrors {
                mirror.destroy(&device.real);
            }
            device.real.destroy_command_pool(state.command_pool, None);
        }
    }
}

impl State {
    fn recycle(&mut self, flight: Flight) {
        if let Completion::Fence(fence) = flight.completion {
            self.spare_fences.push(fence);
        }
        self.spare_commands.extend(flight.own_commands);
        let mirrors = flight
            .sections
            .into_iter()
            .filter_map(|section| section.mirror);
        self.spare_mirrors.extend(mirrors);
    }
}

fn kind_of(family: Family) -> &'static str {
    let kinds = [
        (vk::QueueFlags::GRAPHICS, "graphics"),
        (vk::QueueFlags::COMPUTE, "compute"),
        (vk::QueueFlags::VIDEO_DECODE_KHR, "video decode"),
        (vk::QueueFlags::VIDEO_ENCODE_KHR, "video encode"),
        (vk::QueueFlags::OPTICAL_FLOW_NV, "optical flow"),
        (vk::QueueFlags::TRANSFER, "transfer"),
    ];
    let kind = kinds.iter().find(|(flag, _)| family.flags.contains(*flag));
    kind.map_or("other", |(_, name)| name)
}
