//! A queue, and our fences and command buffers on it.

use std::{
    collections::VecDeque,
    sync::{Arc, MutexGuard},
};

use ash::{prelude::VkResult, vk};

use super::device::Family;
use crate::{
    Timing,
    gpu::{Execution, Run, new_queue_id},
    hub::Token,
    lock::{Lock, LockGuard},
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
}

#[derive(Default)]
struct State {
    /// In the order of submission, which is also the order in which their fences signal.
    in_flight: VecDeque<Flight>,
    /// Signalled, or never used.
    spare_fences: Vec<Arc<vk::Fence>>,
    /// Null until it is needed.
    command_pool: vk::CommandPool,
    spare_commands: Vec<vk::CommandBuffer>,
}

/// One of the program's submissions, with ours around it.
pub(crate) struct Flight {
    /// Shared with whoever waits for it, so that it is not used again meanwhile.
    pub fence: Arc<vk::Fence>,
    pub own_commands: [Option<vk::CommandBuffer>; 2],
    pub tokens: Vec<Token>,
    /// Keeps their slots from being lent again.
    pub _runs: Vec<Arc<Run>>,
    pub execution: Execution,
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

    /// For a fence whose submission failed.
    pub fn give_back(&self, fence: Arc<vk::Fence>) {
        self.state.lock().spare_fences.push(fence);
    }

    /// Records a command buffer of our own and submits it. It has to end up in a flight.
    ///
    /// # Safety
    ///
    /// `device` is this queue's and alive, no other thread uses the queue, `record` records valid
    /// commands, and `fence` is null or unsignalled.
    pub unsafe fn submit_own(
        &self,
        device: &ash::Device,
        fence: vk::Fence,
        record: impl FnOnce(vk::CommandBuffer),
    ) -> VkResult<vk::CommandBuffer> {
        let once = vk::CommandBufferBeginInfo::default()
            .flags(vk::CommandBufferUsageFlags::ONE_TIME_SUBMIT);
        // SAFETY: by the caller's promises. Only whoever has the queue records from its pool.
        unsafe {
            let commands = [self.take_commands(device)?];
            device.begin_command_buffer(commands[0], &once)?;
            record(commands[0]);
            device.end_command_buffer(commands[0])?;
            let batch = vk::SubmitInfo::default().command_buffers(&commands);
            device.queue_submit(self.handle, &[batch], fence)?;
            Ok(commands[0])
        }
    }

    unsafe fn take_commands(&self, device: &ash::Device) -> VkResult<vk::CommandBuffer> {
        let mut state = self.state.lock();
        if let Some(commands) = state.spare_commands.pop() {
            return Ok(commands);
        }
        // SAFETY: as for `submit_own`.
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

    pub fn launch(&self, flight: Flight) {
        self.state.lock().in_flight.push_back(flight);
    }

    /// The fence that signals when all that we know of is done.
    pub fn last_fence(&self) -> Option<Arc<vk::Fence>> {
        Some(self.state.lock().in_flight.back()?.fence.clone())
    }

    /// Ends flights, oldest first, for as long as `outcome` has one for their fence.
    pub fn land(&self, outcome: impl Fn(vk::Fence) -> Option<Result<(), Timing>>) {
        let mut state = self.state.lock();
        while let Some(outcome) = state.in_flight.front().and_then(|it| outcome(*it.fence))
            && let Some(flight) = state.in_flight.pop_front()
        {
            state.spare_fences.push(flight.fence);
            state
                .spare_commands
                .extend(flight.own_commands.into_iter().flatten());
            // Settled under the lock, so that whoever finds no flight left finds its runs.
            for token in flight.tokens {
                match outcome {
                    Ok(()) => token.complete(flight.execution),
                    Err(reason) => token.fail(reason),
                }
            }
        }
    }

    /// Completes runs that are known to be over, without waiting for their flight's fence.
    pub fn complete_early(&self, runs: &[Arc<Run>]) {
        let is_over = |token: &mut Token| {
            token
                .run()
                .is_some_and(|its| runs.iter().any(|run| Arc::ptr_eq(run, its)))
        };
        for flight in &mut self.state.lock().in_flight {
            let execution = flight.execution;
            for token in flight.tokens.extract_if(.., is_over) {
                token.complete(execution);
            }
        }
    }

    /// # Safety
    ///
    /// `device` is this queue's, nothing is pending on it, and nobody waits for its fences.
    pub unsafe fn destroy(&self, device: &ash::Device) {
        self.land(|_| Some(Err(Timing::DeviceLost)));
        let state = std::mem::take(&mut *self.state.lock());
        // SAFETY: these objects are ours, and unused by the caller's promise.
        unsafe {
            for fence in &state.spare_fences {
                device.destroy_fence(**fence, None);
            }
            device.destroy_command_pool(state.command_pool, None);
        }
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
