//! Submissions: resetting their queries beforehand, and learning when they have completed.

use std::{
    sync::{Arc, atomic::Ordering::Relaxed},
    time::Duration,
};

use ash::{prelude::VkResult, vk};

use super::{
    command_buffer::CommandBuffer,
    command_pool,
    device::TrackedDevice,
    queries::QueryPools,
    queue::{Flight, Queue},
};
use crate::{
    Timing,
    gpu::{Execution, Progress, Queries, Run},
    hub::{Reach, Token},
    journal::LogItem,
    time,
    trace::Loss,
    warn::warn_once,
};

/// The scopes in one submission.
#[derive(Default)]
struct Submission {
    buffers: Vec<Arc<CommandBuffer>>,
    /// Of the buffers that run for the first time, each with the index of its buffer.
    tokens: Vec<(usize, Token)>,
    first_runs: Vec<Arc<Run>>,
    repeated_runs: Vec<Arc<Run>>,
    repeated_buffers: u64,
    /// Some run's first results may still be in its queries.
    has_unread: bool,
}

impl Submission {
    fn of(handles: impl Iterator<Item = vk::CommandBuffer>) -> Self {
        let mut submission = Self::default();
        for primary in handles.filter_map(command_pool::find) {
            submission
                .buffers
                .extend_from_slice(&primary.recording.lock().secondaries);
            submission.buffers.push(primary);
        }
        for (index, buffer) in submission.buffers.iter().enumerate() {
            let mut recording = buffer.recording.lock();
            if recording.tokens.is_empty() && !recording.runs.is_empty() {
                submission.repeated_runs.extend_from_slice(&recording.runs);
                submission.repeated_buffers += 1;
                submission.has_unread |= !std::mem::replace(&mut recording.is_repeated, true);
            } else {
                submission.first_runs.extend_from_slice(&recording.runs);
                submission
                    .tokens
                    .extend(recording.tokens.drain(..).map(|token| (index, token)));
            }
        }
        submission
    }

    fn has_runs(&self) -> bool {
        !self.first_runs.is_empty() || !self.repeated_runs.is_empty()
    }

    /// After a failure that leaves the buffers as they were, to be submitted again.
    fn put_back(&mut self) {
        for (index, token) in self.tokens.drain(..) {
            self.buffers[index].recording.lock().tokens.push(token);
        }
    }

    /// Leaves those of a debugger capture.
    fn take_run_tokens(&mut self) -> Vec<Token> {
        let of_runs = self
            .tokens
            .extract_if(.., |(_, token)| token.run().is_some());
        of_runs.map(|(_, token)| token).collect()
    }
}

impl TrackedDevice {
    /// Runs the program's submission, which `submit` makes with the fence that it is given.
    ///
    /// # Safety
    ///
    /// The caller is inside the program's own valid call, and so has the queue and the buffers.
    pub unsafe fn submit(
        &self,
        queue: &Queue,
        handles: impl Iterator<Item = vk::CommandBuffer>,
        users_fence: vk::Fence,
        submit: impl FnOnce(vk::Fence) -> vk::Result,
    ) -> vk::Result {
        let hub = self.hub();
        let mut submission = Submission::of(handles);
        // `is_idle` has to know of all work on a device with mirrors.
        let result = if submission.has_runs() || self.queries.mirrors.is_some() {
            let _turn = queue.take_turn();
            // SAFETY: by the caller's promise, or by the turn where the queue is shared.
            unsafe { self.submit_tracked(queue, &mut submission, users_fence, submit) }
        } else {
            submit(users_fence)
        };
        self.note_loss(&result.result());
        if !is_taken(result) {
            submission.put_back();
            return result;
        }
        for buffer in &submission.buffers {
            buffer.note_submitted();
        }
        self.complete_finished();
        if let Some(hub) = hub {
            if submission.repeated_buffers > 0 {
                warn_once!(
                    "a command buffer with scopes is submitted again; only its first run is timed, \
                     so record it anew to time each"
                );
            }
            for _ in 0..submission.repeated_buffers {
                hub.log(LogItem::Lost(Loss::Resubmitted), "");
            }
            hub.nudge(Reach::Submit);
        }
        result
    }

    /// Puts the submission between the resets that it needs and a fence of ours.
    unsafe fn submit_tracked(
        &self,
        queue: &Queue,
        submission: &mut Submission,
        users_fence: vk::Fence,
        submit: impl FnOnce(vk::Fence) -> vk::Result,
    ) -> vk::Result {
        // SAFETY: the queue is the caller's. The fence is unsignalled, and only one submission that
        // succeeds is given it.
        unsafe {
            let reset = self.reset_queries(queue, submission);
            let fence = queue.take_fence(&self.real);
            let ours = fence.as_deref().copied().unwrap_or_default();
            let mirrors = self
                .queries
                .mirrors
                .as_ref()
                .filter(|_| !submission.first_runs.is_empty());
            let carries_ours = users_fence == vk::Fence::null() && mirrors.is_none();

            let execution = execution_on(queue);
            let result = submit(if carries_ours { ours } else { users_fence });
            // A fence also covers all earlier submissions.
            let closing = match (result, mirrors) {
                (vk::Result::SUCCESS, Some(mirrors)) => {
                    let leases = leases(&submission.first_runs);
                    let copy = |commands| {
                        mirrors.record_copy(&self.real, &self.queries, commands, &leases)
                    };
                    queue.submit_own(&self.real, ours, copy).map(Some)
                }
                (vk::Result::SUCCESS, None) if carries_ours => Ok(None),
                _ => self
                    .real
                    .queue_submit(queue.handle, &[], ours)
                    .map(|()| None),
            };
            self.note_loss(&closing);

            let mut tokens = Vec::new();
            if is_taken(result) {
                tokens = submission.take_run_tokens();
            }
            let is_lost = result == vk::Result::ERROR_DEVICE_LOST || self.is_lost.load(Relaxed);
            if is_lost || reset.is_err() || fence.is_err() || closing.is_err() {
                give_up(std::mem::take(&mut tokens), is_lost);
            }
            match (fence, closing) {
                (Ok(fence), Ok(copy)) => {
                    submission.first_runs.append(&mut submission.repeated_runs);
                    queue.launch(Flight {
                        fence,
                        own_commands: [reset.ok().flatten(), copy],
                        tokens,
                        _runs: std::mem::take(&mut submission.first_runs),
                        execution,
                    });
                }
                (Ok(fence), Err(_)) => queue.give_back(fence),
                (Err(_), _) => {}
            }
            result
        }
    }

    /// Returns the command buffer that does it, if one is needed.
    unsafe fn reset_queries(
        &self,
        queue: &Queue,
        submission: &Submission,
    ) -> VkResult<Option<vk::CommandBuffer>> {
        let from_host = self.queries.host.can_reset();
        let mut dirty = leases(&submission.repeated_runs);
        // With mirrors, the queue copies the first results out before it gets to a reset command.
        if !dirty.is_empty() && self.queries.mirrors.is_none() {
            if submission.has_unread {
                self.read_first_results(&submission.repeated_runs);
            }
            if from_host {
                for lease in dirty.drain(..) {
                    self.queries.reset_from_host(&lease);
                }
            }
        }
        if !from_host {
            dirty.append(&mut leases(&submission.first_runs));
        }
        if dirty.is_empty() {
            return Ok(None);
        }
        // SAFETY: the queue is the caller's, and has timestamps, so it can reset them if the host
        // cannot. Commands on one query run in the order of their submission to it.
        unsafe {
            let reset = |commands| self.queries.record_reset(&self.real, commands, &dirty);
            queue
                .submit_own(&self.real, vk::Fence::null(), reset)
                .map(Some)
        }
    }

    /// A buffer with timestamps does not allow simultaneous use, so its earlier run is over.
    fn read_first_results(&self, runs: &[Arc<Run>]) {
        let has_slots = |run: &&Arc<Run>| !leases(std::slice::from_ref(run)).is_empty();
        let over: Vec<_> = runs.iter().filter(has_slots).cloned().collect();
        for queue in &self.queues {
            queue.complete_early(&over);
        }
        if let Some(hub) = self.hub() {
            hub.read_completed();
        }
    }

    /// Where the host cannot reset: keeps the first scopes valid even if they are submitted out of
    /// our sight, which gives us the time to notice that.
    ///
    /// # Safety
    ///
    /// The device is alive, and no other thread uses its queues.
    pub unsafe fn reset_first_queries(&self) {
        let can_reset = |queue: &&Queue| queue.family.timestamp_bits > 0;
        let is_needed = !self.queries.host.can_reset() && self.facts.max_sets > 0;
        let Some(queue) = self.queues.iter().find(can_reset).filter(|_| is_needed) else {
            return;
        };
        // SAFETY: by the caller's promises.
        unsafe {
            let added = self.add_query_pool(0);
            let Ok(fence) = added.and_then(|()| queue.take_fence(&self.real)) else {
                return;
            };
            let all = [QueryPools::FIRST_SET];
            let reset = |commands| self.queries.record_reset(&self.real, commands, &all);
            match queue.submit_own(&self.real, *fence, reset) {
                Ok(commands) => queue.launch(Flight {
                    fence,
                    own_commands: [Some(commands), None],
                    tokens: Vec::new(),
                    _runs: Vec::new(),
                    execution: execution_on(queue),
                }),
                Err(_) => queue.give_back(fence),
            }
        }
        // Other queues may use them next.
        self.wait(Duration::from_secs(1));
    }

    pub fn complete_finished(&self) {
        let Some(_alive) = self.while_alive() else {
            return;
        };
        let outcome = |fence| {
            // SAFETY: the fence is ours, and the device is alive.
            let status = unsafe { self.real.get_fence_status(fence) };
            self.note_loss(&status);
            if self.is_lost.load(Relaxed) {
                Some(Err(Timing::DeviceLost))
            } else {
                (status == Ok(true)).then_some(Ok(()))
            }
        };
        for queue in &self.queues {
            queue.land(outcome);
        }
    }

    /// Whether all the work that we know of has completed.
    pub fn is_idle(&self) -> bool {
        self.complete_finished();
        self.queues.iter().all(|queue| queue.last_fence().is_none())
    }

    pub fn wait(&self, timeout: Duration) -> Progress {
        let mut result = Ok(());
        if !timeout.is_zero()
            && !self.is_lost.load(Relaxed)
            && let Some(_alive) = self.while_alive()
        {
            let held: Vec<_> = self.queues.iter().filter_map(Queue::last_fence).collect();
            let fences: Vec<vk::Fence> = held.iter().map(|fence| **fence).collect();
            if !fences.is_empty() {
                // SAFETY: the device is alive, and `held` keeps the fences from being reset.
                result = unsafe {
                    self.real
                        .wait_for_fences(&fences, true, time::nanos(timeout))
                };
            }
        }
        self.note_loss(&result);
        self.complete_finished();
        match result {
            _ if self.is_lost.load(Relaxed) => Progress::DeviceLost,
            Err(vk::Result::TIMEOUT) => Progress::TimedOut,
            _ => Progress::Done,
        }
    }
}

fn is_taken(result: vk::Result) -> bool {
    matches!(result, vk::Result::SUCCESS | vk::Result::ERROR_DEVICE_LOST)
}

fn execution_on(queue: &Queue) -> Execution {
    Execution {
        queue: queue.id,
        valid_bits: queue.family.timestamp_bits,
        submitted: Some(time::now()),
    }
}

fn leases(runs: &[Arc<Run>]) -> Vec<Queries> {
    let mut leases: Vec<Queries> = Vec::new();
    for run in runs {
        run.for_each_lease(|lease| leases.push(lease.clone()));
    }
    leases
}

/// For runs that are on their way, but whose end we will not see.
fn give_up(tokens: Vec<Token>, is_lost: bool) {
    for token in tokens {
        token.run().inspect(|run| run.forfeit_slots());
        token.fail(if is_lost {
            Timing::DeviceLost
        } else {
            Timing::Unreadable
        });
    }
}
