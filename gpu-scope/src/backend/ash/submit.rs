//! Submissions: resetting their queries beforehand, and learning when they have completed.

use std::{sync::Arc, time::Duration};

use ash::{prelude::VkResult, vk};
use rustc_hash::FxHashMap;

use super::{
    buffer::{self, Buffer},
    device::Watched,
};
use crate::{
    Timing,
    profiler::{
        Reach,
        driver::{Progress, Queries},
        run::{Execution, Run, Token},
    },
    time,
    trace::Loss,
    warn::warn_once,
};

struct InFlight {
    /// Shared with whoever waits for it, so that it is not used again meanwhile.
    fence: Arc<vk::Fence>,
    reset_commands: Option<(u32, vk::CommandBuffer)>,
    tokens: Vec<Token>,
    runs: Vec<Arc<Run>>,
    execution: Execution,
}

#[derive(Default)]
pub(super) struct Submissions {
    in_flight: Vec<InFlight>,
    /// Signalled, or never used.
    spare_fences: Vec<Arc<vk::Fence>>,
    /// By queue family: the pool for reset commands, and its idle buffers.
    reset_pools: FxHashMap<u32, (vk::CommandPool, Vec<vk::CommandBuffer>)>,
    device_lost: bool,
}

impl Submissions {
    /// # Safety
    ///
    /// None of the submissions is pending.
    pub unsafe fn destroy(self, device: &ash::Device) {
        // SAFETY: these objects are ours, and unused by the caller's promise.
        unsafe {
            let fences = self
                .spare_fences
                .iter()
                .chain(self.in_flight.iter().map(|flight| &flight.fence));
            fences.for_each(|fence| device.destroy_fence(**fence, None));
            self.reset_pools
                .values()
                .for_each(|&(pool, _)| device.destroy_command_pool(pool, None));
        }
        self.in_flight
            .into_iter()
            .flat_map(|flight| flight.tokens)
            .for_each(|token| token.fail(Timing::DeviceLost));
    }
}

impl Watched {
    /// Runs the program's submission, which `submit` makes with the fence that it is given.
    ///
    /// # Safety
    ///
    /// The caller is inside the program's own valid call, and so has the queue and the buffers.
    pub unsafe fn submit(
        &self,
        queue: vk::Queue,
        handles: impl Iterator<Item = vk::CommandBuffer>,
        users_fence: vk::Fence,
        submit: impl FnOnce(vk::Fence) -> vk::Result,
    ) -> vk::Result {
        let buffers = with_scopes(handles);
        let queue = self
            .queues
            .iter()
            .find(|known| known.handle == queue)
            .filter(|_| !buffers.is_empty());
        let Some(queue) = queue else {
            return submit(users_fence);
        };
        let runs = self.runs_of(&buffers);

        // SAFETY: the queue is the caller's. No pending command uses these runs' queries: they are
        // leased to these buffers, which have none if they allow simultaneous use.
        let (result, flight) = unsafe {
            let reset_commands = self.reset_queries(queue.handle, queue.family, &runs);
            let fence = self.take_fence();
            let submitted = time::now();
            let ours = fence.as_deref().copied().unwrap_or_default();
            let has_fence = users_fence != vk::Fence::null();
            let result = submit(if has_fence { users_fence } else { ours });
            // A fence also covers all earlier submissions. Reset commands need one in any case.
            let is_fenced = !has_fence && result == vk::Result::SUCCESS
                || self.real.queue_submit(queue.handle, &[], ours).is_ok();
            let execution = Execution {
                queue: queue.id,
                valid_bits: self.timestamp_bits(queue.family),
                submitted,
            };
            let flight = fence.ok().map(|fence| {
                let reset_commands = reset_commands.ok().flatten();
                InFlight {
                    fence,
                    reset_commands,
                    tokens: Vec::new(),
                    runs,
                    execution,
                }
            });
            (
                result,
                flight.map(|flight| (flight, is_fenced && reset_commands.is_ok(), is_fenced)),
            )
        };

        // After any other failure the buffers are as they were, and may be submitted again.
        let is_taken = matches!(result, vk::Result::SUCCESS | vk::Result::ERROR_DEVICE_LOST);
        let mut tokens = if is_taken {
            take_tokens(&buffers)
        } else {
            Vec::new()
        };
        match flight {
            Some((mut flight, is_readable, true)) => {
                if is_readable {
                    flight.tokens = std::mem::take(&mut tokens);
                }
                self.submissions.lock().in_flight.push(flight);
            }
            Some((flight, _, false)) => self.submissions.lock().spare_fences.push(flight.fence),
            None => {}
        }
        for token in tokens {
            token.run().inspect(|run| run.forfeit_slots());
            token.fail(if result == vk::Result::SUCCESS {
                Timing::Unreadable
            } else {
                Timing::DeviceLost
            });
        }
        self.complete_finished();
        self.profiler()
            .inspect(|profiler| profiler.nudge(Reach::Submit));
        result
    }

    pub fn complete_finished(&self) {
        // Held beyond the locks, which it would take if it ended with the last token.
        let _profiler = self.profiler();
        let Some(_alive) = self.while_alive() else {
            return;
        };
        let mut submissions = self.submissions.lock();
        let Submissions {
            in_flight,
            spare_fences,
            reset_pools,
            device_lost,
        } = &mut *submissions;
        let mut is_over = |flight: &mut InFlight| {
            // SAFETY: the fence is ours, and the device is alive.
            let status = unsafe { self.real.get_fence_status(*flight.fence) };
            *device_lost |= status == Err(vk::Result::ERROR_DEVICE_LOST);
            *device_lost || status == Ok(true)
        };
        let over: Vec<_> = in_flight.extract_if(.., &mut is_over).collect();
        for flight in &over {
            spare_fences.push(flight.fence.clone());
            if let Some((family, commands)) = flight.reset_commands {
                reset_pools
                    .entry(family)
                    .and_modify(|(_, idle)| idle.push(commands));
            }
        }
        let device_lost = *device_lost;
        // Settled before unlocking, so that whoever finds no submission left finds its runs.
        for flight in over {
            for token in flight.tokens {
                if device_lost {
                    token.fail(Timing::DeviceLost)
                } else {
                    token.complete(flight.execution)
                }
            }
        }
    }

    pub fn wait(&self, timeout: Duration) -> Progress {
        self.wait_for(|_| true, timeout)
    }

    fn wait_for(&self, wanted: impl Fn(&InFlight) -> bool, timeout: Duration) -> Progress {
        let mut progress = Progress::Done;
        if let Some(_alive) = self.while_alive().filter(|_| !timeout.is_zero()) {
            let fence_of = |flight: &InFlight| wanted(flight).then(|| flight.fence.clone());
            let held: Vec<_> = self
                .submissions
                .lock()
                .in_flight
                .iter()
                .filter_map(fence_of)
                .collect();
            let fences: Vec<vk::Fence> = held.iter().map(|fence| **fence).collect();
            // SAFETY: the device is alive, and `held` keeps the fences from being reset.
            let wait = || unsafe {
                self.real
                    .wait_for_fences(&fences, true, time::nanos(timeout))
            };
            if !fences.is_empty() && wait() == Err(vk::Result::TIMEOUT) {
                progress = Progress::TimedOut;
            }
        }
        self.complete_finished();
        if self.submissions.lock().device_lost {
            Progress::DeviceLost
        } else {
            progress
        }
    }

    /// Counts the buffers that have run before, and has their first results read.
    fn runs_of(&self, buffers: &[Arc<Buffer>]) -> Vec<Arc<Run>> {
        let (mut runs, mut earlier) = (Vec::new(), Vec::new());
        for buffer in buffers {
            let recording = buffer.recording.lock();
            runs.extend(recording.runs.iter().cloned());
            if recording.tokens.is_empty() {
                warn_once!(
                    "a command buffer with scopes is submitted again; only its first run is timed"
                );
                self.profiler()
                    .inspect(|profiler| profiler.inbox.count(Loss::Resubmitted));
                earlier.extend(
                    recording
                        .runs
                        .iter()
                        .filter(|_| !buffer.is_simultaneous())
                        .map(|run| run.id),
                );
            }
        }
        if !earlier.is_empty() {
            // The program has waited for that work, so our fence behind it is about to signal.
            let ran_them =
                |flight: &InFlight| flight.runs.iter().any(|run| earlier.contains(&run.id));
            self.wait_for(ran_them, Duration::from_millis(100));
            self.profiler()
                .inspect(|profiler| profiler.read_completed());
        }
        runs
    }

    /// From the host, or else by commands of our own, which are thus outside every render pass.
    unsafe fn reset_queries(
        &self,
        queue: vk::Queue,
        family: u32,
        runs: &[Arc<Run>],
    ) -> VkResult<Option<(u32, vk::CommandBuffer)>> {
        let mut leases: Vec<Queries> = Vec::new();
        runs.iter()
            .for_each(|run| run.for_each_lease(|lease| leases.push(lease.clone())));
        if self.host.can_reset() || leases.is_empty() {
            leases
                .iter()
                .for_each(|lease| self.host.reset(&self.query_pools, lease));
            return Ok(None);
        }
        let mut submissions = self.submissions.lock();
        // SAFETY: the lock guards the pool, the buffer is idle, and the queue is the caller's. Query
        // commands on one queue run in the order of their submission.
        unsafe {
            let (pool, idle) = match submissions.reset_pools.entry(family) {
                std::collections::hash_map::Entry::Occupied(entry) => entry.into_mut(),
                std::collections::hash_map::Entry::Vacant(entry) => {
                    let flags = vk::CommandPoolCreateFlags::RESET_COMMAND_BUFFER;
                    let info = vk::CommandPoolCreateInfo::default()
                        .flags(flags)
                        .queue_family_index(family);
                    entry.insert((self.real.create_command_pool(&info, None)?, Vec::new()))
                }
            };
            let allocate = vk::CommandBufferAllocateInfo::default()
                .command_pool(*pool)
                .command_buffer_count(1);
            let commands = match idle.pop() {
                Some(commands) => commands,
                None => self.real.allocate_command_buffers(&allocate)?[0],
            };
            self.real
                .begin_command_buffer(commands, &vk::CommandBufferBeginInfo::default())?;
            for lease in &leases {
                if let Some((&pool, first)) = self.query_pools.locate(lease.kind, lease.slots.start)
                {
                    self.real
                        .cmd_reset_query_pool(commands, pool, first, lease.slots.len() as u32);
                }
            }
            self.real.end_command_buffer(commands)?;
            drop(submissions);
            let batch = vk::SubmitInfo::default().command_buffers(std::slice::from_ref(&commands));
            self.real.queue_submit(queue, &[batch], vk::Fence::null())?;
            Ok(Some((family, commands)))
        }
    }

    unsafe fn take_fence(&self) -> VkResult<Arc<vk::Fence>> {
        let spare = &mut self.submissions.lock().spare_fences;
        // SAFETY: the caller's device is alive, and nobody waits for a fence that only the list holds.
        unsafe {
            match spare.iter().position(|fence| Arc::strong_count(fence) == 1) {
                Some(index) => self
                    .real
                    .reset_fences(&[*spare[index]])
                    .map(|()| spare.swap_remove(index)),
                None => self
                    .real
                    .create_fence(&vk::FenceCreateInfo::default(), None)
                    .map(Arc::new),
            }
        }
    }
}

/// Those of the buffers, and of the secondaries that they execute, that hold scopes.
fn with_scopes(handles: impl Iterator<Item = vk::CommandBuffer>) -> Vec<Arc<Buffer>> {
    let mut buffers: Vec<_> = handles.filter_map(buffer::find).collect();
    let mut index = 0;
    while let Some(buffer) = buffers.get(index).cloned() {
        buffers.extend(buffer.recording.lock().secondaries.iter().cloned());
        index += 1;
    }
    buffers.retain(|buffer| {
        let recording = buffer.recording.lock();
        !recording.runs.is_empty() || !recording.tokens.is_empty()
    });
    buffers
}

/// The tokens of runs. Those of a capture are let go, since the work is now in it.
fn take_tokens(buffers: &[Arc<Buffer>]) -> Vec<Token> {
    let mut tokens = Vec::new();
    for buffer in buffers {
        let mut recording = buffer.recording.lock();
        tokens.append(&mut recording.tokens);
        if recording.one_time {
            recording.runs.clear();
        }
    }
    tokens.retain(|token| token.run().is_some());
    tokens
}
